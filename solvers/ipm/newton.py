"""The Newton system of one step.

With v = (w, b) and ρ if the form has it, E the identity but for a 0 at ρ and at a free intercept, and cᵀv = δ b − τ ρ,
it is

    A dv + dα / θ = r,        E (v + dv) + c = Aᵀ (α + dα).

A system owns v, which starts at 0, and shares the variables V with the predictor-corrector loop.
"""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import blas, lapack

from svmbench.model.problem import Problem
from svmbench.numerics.arrays import Array, U
from svmbench.numerics.resources import require_memory
from svmbench.numerics.simd import allocate_aligned

from ..common.constraint_matrix import ConstraintMatrix
from .folding import PairedConstraintMatrix
from .rho_matrix import RhoConstraintMatrix
from .step_loops import D_MARGIN, FIELD_COUNT, THETA, Z


class ModelEvaluation(NamedTuple):
    w: Array
    b: float
    margins: Array  # s f(x) − ρ
    squared_norm: float  # vᵀE v
    dual_squared_norm: float  # the same for v(α) = Aᵀα − c


class NewtonSystem(Protocol):
    V: Array
    derives_d_alpha: bool  # `solve` computes only dm, from which dα is derived
    alpha_scale: float  # the magnitude of α for separable classes and large C; infinite if separation is unlikely

    def factorize(self) -> None:
        """Prepare to solve with the current θ."""

    def solve(self) -> None:
        """Compute the direction for the current r."""

    def update_model(self, length: float) -> None:
        """Move v by `length` times the last direction."""

    def evaluate_model(self, alpha: Array) -> ModelEvaluation:
        """Evaluate the current model and `alpha` directly on the data."""


class NormalEquations:
    """Eliminates dα, which leaves the normal equations (E + Aᵀ Θ A) dv = Aᵀ z − E v − c, with z = α + θ r."""

    derives_d_alpha = True
    alpha_scale = np.inf

    def __init__(self, problem: Problem, matrix: ConstraintMatrix) -> None:
        require_memory(16 * matrix.column_count**2, "the normal matrix")
        form = problem.form
        if form.is_paired:
            matrix = PairedConstraintMatrix(matrix, problem.n)
        if form.has_rho:
            matrix = RhoConstraintMatrix(matrix, form.signs)
        self.matrix, self.V = matrix, allocate_aligned(FIELD_COUNT, len(form.signs))
        self.V.fill(0)
        self.theta: Array = self.V[THETA]
        self.z, self.d_margins = self.V[Z], self.V[D_MARGIN]
        self.v, self.c = np.zeros(matrix.column_count), np.zeros(matrix.column_count)
        self.E, self.has_linear_cost = build_penalty_diagonal(problem, matrix), form.sum_fraction > 0
        if form.has_rho:
            self.E[-2:], self.c[-2:] = 0, form.sum_by_sign
        elif form.delta:
            self.c[:-1], self.c[-1] = -form.delta * matrix.centre, form.delta

    def get_row_weights(self) -> Array:
        return self.theta

    def factorize(self) -> None:
        self.L = factorize_cholesky(self.matrix.build_normal_matrix(self.get_row_weights(), self.E))
        self.gradient = self.E * self.v + self.c if self.has_linear_cost else self.E * self.v

    def solve(self) -> None:
        self.dv = solve_cholesky(self.L, self.matrix.multiply_transposed(self.z, self.gradient))
        self.matrix.multiply(self.dv, self.d_margins)

    def update_model(self, length: float) -> None:
        self.v += self.dv if length == 1 else length * self.dv

    def evaluate_model(self, alpha: Array) -> ModelEvaluation:
        return compute_model_evaluation(self.matrix, self.E, self.c, self.v, alpha)


class TruncatedNormalEquations(NormalEquations):
    """Omits from the normal matrix the rows far from the margin, whose θ is negligible. That halves its cost."""

    def __init__(self, problem: Problem, matrix: ConstraintMatrix) -> None:
        super().__init__(problem, matrix)
        # The sum of the omitted rows is never large relative to E, and is small relative to the other rows.
        self.theta_threshold = 20 / (problem.X.data @ problem.X.data + problem.n)

    def get_row_weights(self) -> Array:
        return np.where(self.theta > min(self.theta_threshold, 1e-3 * self.theta.mean()), self.theta, 0.0)


def build_penalty_diagonal(problem: Problem, matrix: ConstraintMatrix) -> Array:
    """Return the diagonal of E."""
    E = np.ones(matrix.column_count)
    E[-1] = problem.intercept != "free"
    return E


def compute_model_evaluation(matrix: ConstraintMatrix, E: Array, c: Array, v: Array, alpha: Array) -> ModelEvaluation:
    margins, dual_v = np.empty(len(alpha)), matrix.multiply_transposed(alpha, c)
    matrix.multiply(v, margins)
    return ModelEvaluation(*matrix.extract_model(v), margins, float(v.dot(E * v)), float(dual_v.dot(E * dual_v)))


def factorize_cholesky(M: Array) -> Array:
    """Factorise M, reading its lower triangle. If rounding has made M indefinite, increase its diagonal in place."""
    L, error_code = lapack.dpotrf(M, True, False)
    relative_shift = 4 * U
    while error_code and relative_shift < 1:
        np.fill_diagonal(M, M.diagonal() * (1 + relative_shift))
        L, error_code = lapack.dpotrf(M, True, False)
        relative_shift *= 8
    return L  # type: ignore[no-any-return]


def solve_cholesky(L: Array, b: Array) -> Array:
    """Return (L Lᵀ)⁻¹ b. LAPACK's dpotrs is optimised for many right-hand sides, and is slower for one."""
    return blas.dtrsv(L, blas.dtrsv(L, b, 1, 0, True), 1, 0, True, 1)  # type: ignore[no-any-return]
