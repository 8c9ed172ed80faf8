"""The Newton system in the dual variables, by matrix-free conjugate gradients, for large sparse data."""

from functools import partial

import numpy as np

from svmbench.model.problem import Problem
from svmbench.numerics.arrays import Array, compute_squared_norms

from ..common.constraint_matrix import ConstraintMatrix, SparseConstraintMatrix
from .equalities import EqualityConstraints
from .folding import PairedConstraintMatrix, RowFolding
from .newton import ModelEvaluation, build_penalty_diagonal, compute_model_evaluation
from .step_loops import ALPHA, BOUND_DISTANCE, D_ALPHA, D_MARGIN, FIELD_COUNT, THETA, XI, R, S

# A solve ends when either condition holds.
RESIDUAL_REDUCTION = 0.01  # relative to the initial residual
RESIDUAL_TOLERANCE = 0.1  # relative to the distance from the optimum


class IterationLimitExceeded(Exception):
    """The conjugate gradient iterations, summed over all solves, have exceeded `max_iterations`."""


class ConjugateGradientSystem:
    """The residual is left in the equation for r alone: dv and dm follow exactly from dα."""

    derives_d_alpha = False

    def __init__(self, problem: Problem, max_iterations: float) -> None:
        form = problem.form
        self.matrix: ConstraintMatrix = SparseConstraintMatrix(problem)
        if form.is_paired:
            self.matrix = PairedConstraintMatrix(self.matrix, problem.n)
        self.V = np.zeros((FIELD_COUNT, len(form.signs)))
        self.folding, self.equalities = RowFolding(problem.n, form.is_paired), EqualityConstraints(problem)
        self.remaining_iterations = max_iterations
        self.E = build_penalty_diagonal(problem, self.matrix)
        self.v = np.zeros(self.matrix.column_count)
        self.zero = np.zeros(self.matrix.column_count)
        self.squared_norms = compute_squared_norms(problem.X) + (problem.intercept == "penalized")
        self.alpha_scale = problem.n / (self.squared_norms.sum() or 1)

    def factorize(self) -> None:
        """Set up the preconditioner, which has one block for each row, and a first direction that restores G α."""
        V, equalities = self.V, self.equalities
        self.inverse_theta = 1 / V[THETA]
        inverse_diagonal = 1 / (self.squared_norms + self.folding.fold_inverse_theta(self.inverse_theta))
        self.precondition = self.folding.unfold_solver(partial(np.multiply, inverse_diagonal))
        equalities.factorize(self.precondition, V[ALPHA])
        self.projection = equalities.inverse_schur @ equalities.solved_G
        V[D_ALPHA], self.d_multipliers = -equalities.residual.dot(self.projection), np.zeros(len(equalities.G))
        self.dv = self.E * self.matrix.multiply_transposed(V[ALPHA] + V[D_ALPHA], self.v)
        self.matrix.multiply(self.dv, V[D_MARGIN])
        self.residual_threshold = RESIDUAL_TOLERANCE**2 * (V[ALPHA] @ V[S] + V[BOUND_DISTANCE] @ V[XI])

    def solve(self) -> None:
        """Warm-start from the last direction. Iterations preserve G dα; dλ absorbs the residual along G."""
        V, G, m = self.V, self.equalities.G, self.V.shape[1]
        residual = V[R] - V[D_MARGIN] - self.inverse_theta * V[D_ALPHA]
        direction, d_margins, total_shift = np.zeros(m), np.empty(m), np.zeros(len(G))
        previous_norm, target_norm = 1.0, None
        while True:
            shift = self.projection.dot(residual)
            total_shift += shift
            residual -= shift.dot(G)
            preconditioned = self.precondition(residual)
            residual_norm = preconditioned @ residual
            target_norm = target_norm or RESIDUAL_REDUCTION**2 * residual_norm
            if not residual_norm > target_norm or residual**2 @ V[THETA] < self.residual_threshold:
                break
            self.remaining_iterations -= 1
            if self.remaining_iterations < 0:
                raise IterationLimitExceeded
            direction, previous_norm = preconditioned + residual_norm / previous_norm * direction, residual_norm
            dv = self.E * self.matrix.multiply_transposed(direction, self.zero)
            self.matrix.multiply(dv, d_margins)
            product = d_margins + self.inverse_theta * direction
            length = residual_norm / (direction @ product)
            V[D_ALPHA] += length * direction
            V[D_MARGIN] += length * d_margins
            self.dv += length * dv
            residual -= length * product
        V[D_MARGIN] += total_shift.dot(G)
        self.d_multipliers += total_shift

    def update_model(self, length: float) -> None:
        self.v += length * self.dv
        self.equalities.multipliers += length * self.d_multipliers

    def evaluate_model(self, alpha: Array) -> ModelEvaluation:
        model, equalities = compute_model_evaluation(self.matrix, self.E, self.zero, self.v, alpha), self.equalities
        margins = model.margins + equalities.multipliers.dot(equalities.G)
        return model._replace(b=model.b + equalities.get_intercept(), margins=margins)
