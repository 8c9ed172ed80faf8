"""The Newton system in the dual variables, for data with many columns.

Write w = w(γ). A step makes γ + dγ = α + dα, so eliminating dv leaves

    (Q + 1/Θ) dα + Gᵀ dλ = r − Q (α − γ),        G (α + dα) = totals,

where G, `totals` and λ are those of the `EqualityConstraints`. Q and γ are stored for the n rows.
"""

from functools import partial

import numpy as np
from scipy.linalg import blas

from svmbench.model.problem import Problem
from svmbench.numerics.arrays import Array
from svmbench.numerics.resources import require_memory

from .equalities import EqualityConstraints
from .folding import RowFolding
from .newton import ModelEvaluation, factorize_cholesky, solve_cholesky
from .step_loops import ALPHA, D_ALPHA, D_MARGIN, FIELD_COUNT, MARGIN, THETA, R


class GramSystem:
    """Factorises Q + 1/Θ."""

    derives_d_alpha = False

    def __init__(self, problem: Problem) -> None:
        n, form = problem.n, problem.form
        self.signs, self.V = form.signs[:n], np.zeros((FIELD_COUNT, len(form.signs)))
        self.folding, self.equalities = RowFolding(n, form.is_paired), EqualityConstraints(problem)
        require_memory(24 * n * n, "the Gram matrix")
        self.has_free_intercept, self.constant = problem.intercept == "free", float(problem.intercept == "penalized")
        self.X, self.centre, K = problem.X, None, problem.gram()
        if self.has_free_intercept and not problem.is_sparse and K.sum() > 0.999 * n * K.trace():
            # A common offset dominates the inner products, and a free intercept can absorb it.
            self.centre = self.X.mean(axis=0)
            self.X = self.X - self.centre
            K = self.X @ self.X.T
        K += self.constant
        K *= self.signs
        K *= self.signs[:, None]
        self.Q, self.diagonal, self.squared_norms = K.T, K.ravel()[:: n + 1], K.diagonal().copy()
        self.alpha_scale = n / (self.squared_norms.sum() or 1)
        # Centring removes the term δ · centre from w(γ).
        self.w = self.w_offset = np.zeros(problem.d) if self.centre is None else form.delta * self.centre
        self.gamma, self.applied_gamma = np.zeros(n), np.zeros(n)
        self.alpha, self.theta, self.r = self.V[ALPHA], self.V[THETA], self.V[R]
        self.d_alpha, self.d_margins = self.V[D_ALPHA], self.V[D_MARGIN]

    def factorize(self) -> None:
        folding = self.folding
        self.inverse_theta, self.alpha_offset = np.reciprocal(self.theta), folding.fold(self.alpha) - self.gamma
        self.diagonal[:] = self.squared_norms
        self.offset_margins = folding.unfold(blas.dsymv(1.0, self.Q, self.alpha_offset))
        self.diagonal += folding.fold_inverse_theta(self.inverse_theta)
        self.apply_inverse = folding.unfold_solver(partial(solve_cholesky, factorize_cholesky(self.Q)))
        if self.has_free_intercept:
            self.equalities.factorize(self.apply_inverse, self.alpha)

    def solve(self) -> None:
        equalities, d_alpha = self.equalities, self.apply_inverse(self.r - self.offset_margins)
        if self.has_free_intercept:
            self.d_multipliers = equalities.inverse_schur.dot(equalities.residual + equalities.G.dot(d_alpha))
            d_alpha -= self.d_multipliers.dot(equalities.solved_G)
        self.d_alpha[:] = d_alpha
        np.subtract(self.r, d_alpha * self.inverse_theta, self.d_margins)

    def update_model(self, length: float) -> None:
        d_gamma = self.alpha_offset + self.folding.fold(self.d_alpha)
        self.gamma += d_gamma if length == 1 else length * d_gamma
        if self.has_free_intercept:
            self.equalities.multipliers += self.d_multipliers if length == 1 else length * self.d_multipliers

    def evaluate_model(self, alpha: Array) -> ModelEvaluation:
        # Add to w only the change since the last call, and store the recomputed margins in V:
        # later steps then correct the rounding of Q, instead of repeating it.
        alpha, equalities = self.folding.fold(alpha), self.equalities
        change, dual_w = np.array([self.gamma - self.applied_gamma, alpha]) * self.signs @ self.X
        self.w, self.applied_gamma, dual_w = self.w + change, self.gamma.copy(), dual_w + self.w_offset
        penalized_b, dual_b = self.constant * (self.signs @ self.gamma), self.constant * (self.signs @ alpha)
        margins = self.folding.unfold(self.signs * (self.X @ self.w + penalized_b))
        self.V[MARGIN] = margins = margins + equalities.multipliers.dot(equalities.G)
        b = penalized_b + equalities.get_intercept()
        return ModelEvaluation(
            w=self.w,
            b=float(b if self.centre is None else b - self.w @ self.centre),
            margins=margins,
            squared_norm=self.w @ self.w + penalized_b * penalized_b,
            dual_squared_norm=dual_w @ dual_w + dual_b * dual_b,
        )
