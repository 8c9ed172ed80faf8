"""The Hessian of the dual on a subset of the variables, one for each of its rows, with a rank-revealing factorisation.

Steps are in β = sα. With a free intercept they must preserve Σβ, so the first row is the pivot row: its step is
minus the sum of the others, and only differences from it matter. If each sign has a fixed sum, each has a pivot row.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..model.problem import Problem
from ..numerics.arrays import Array, Indices, U, as_dense
from ..numerics.resources import MEMORY_CHECK_THRESHOLD_BYTES, get_free_memory

MATRIX_COPIES = 5  # that a factorisation holds at once
MAX_FACTORED_ENTRIES = 6.4e7  # of a matrix of features, whose QR factorisation is slow
MAX_QR_OPERATIONS = 2e9  # above this, the Gram matrix is factorised instead, although it has half the precision


class _Factorization(NamedTuple):
    """[R S]ᵀ[R S] = H, on the `basic` rows followed by the `dependent` rows."""

    basic: Indices
    dependent: Indices
    R: Array
    S: Array


def get_constraint_ids(problem: Problem, variables: Indices, fixes_total: bool) -> Array | None:
    """With `fixes_total`, steps also preserve Σα."""
    if problem.intercept != "free":
        return None
    return problem.form.signs[variables] if fixes_total else np.zeros(len(variables))


def _fits_in_memory(entry_count: float) -> bool:
    byte_count = 8 * MATRIX_COPIES * entry_count
    return byte_count <= MEMORY_CHECK_THRESHOLD_BYTES or byte_count <= get_free_memory()


@dataclass(frozen=True, eq=False)
class SumConstraints:
    """Rows with equal `constraint_ids` have a fixed sum; it is None if there is no such constraint."""

    ridge: Array
    constraint_ids: Array | None

    @property
    def has_pivot_row(self) -> bool:
        return self.constraint_ids is not None

    @property
    def pivot_rows(self) -> Indices:
        """The first row of each constraint."""
        return self._constraints[0]

    @property
    def membership(self) -> Array:
        """(rows, constraints): 1 where a row is in a constraint's sum."""
        return self._constraints[1]

    @cached_property
    def _constraints(self) -> tuple[Indices, Array]:
        if self.constraint_ids is None:
            return np.arange(0), np.empty((len(self.ridge), 0))
        distinct_ids, pivot_rows = np.unique(self.constraint_ids, return_index=True)
        return pivot_rows, (self.constraint_ids[:, None] == distinct_ids).astype(float)

    def reduce_residual(self, residual: Array) -> Array:
        """Return the part of `residual` that no change in b or ρ can remove."""
        return np.asarray(residual - self.membership @ residual[self.pivot_rows])

    def _set_pivot_entry(self, step: Array) -> Array:
        step[self.pivot_rows] = 0
        step[self.pivot_rows] = -step @ self.membership
        return step


@dataclass(frozen=True, eq=False)
class ReducedHessian(SumConstraints):
    """H = A Aᵀ + diag(ridge) if `is_factored`, else A + diag(ridge). `rounding_error` is that of A's entries."""

    A: Array
    is_factored: bool
    rounding_error: float

    @staticmethod
    def from_problem(problem: Problem, variables: Indices, fixes_total: bool = False) -> ReducedHessian | None:
        """Return None if A does not fit in memory."""
        form, has_pivot_row = problem.form, problem.intercept == "free"
        m, rows, ridge = len(variables), form.rows[variables], form.ridge[variables]
        constraint_ids = get_constraint_ids(problem, variables, fixes_total)
        constant_feature = 1.0 if problem.intercept == "penalized" else 0.0
        if problem.kernel == "linear":
            X = problem.X[rows]
            X = X[:, np.unique(X.indices)] if problem.is_sparse else X
            d = X.shape[1] + 1
            is_small = m * d <= MAX_FACTORED_ENTRIES and _fits_in_memory(m * d)
            if is_small and (m > d or (problem.loss != "l2" and m * m * d <= MAX_QR_OPERATIONS)):
                A = np.column_stack([as_dense(X), np.full(m, constant_feature)])
                return ReducedHessian(
                    ridge, constraint_ids, A - A[0] if has_pivot_row else A, True, U * np.abs(A).max()
                )
        if not _fits_in_memory(m * m):
            return None
        if problem.kernel == "linear" and has_pivot_row and not problem.is_sparse:
            X = X - X[0]
            K = X @ X.T
        else:
            K = problem.gram(rows, rows) + constant_feature
        return ReducedHessian(ridge, constraint_ids, K, False, U * np.abs(K.diagonal()).max())

    def select_rows(self, indices: Indices) -> ReducedHessian:
        A = self.A[indices] if self.is_factored else self.A[np.ix_(indices, indices)]
        constraint_ids = None if self.constraint_ids is None else self.constraint_ids[indices]
        return ReducedHessian(self.ridge[indices], constraint_ids, A, self.is_factored, self.rounding_error)

    @property
    def step_cost(self) -> float:
        """The approximate operation count of `compute_newton_step`."""
        return float(self.A.size * min(self.A.shape) * (4 if self.is_factored else 1 / 3))

    @property
    def is_well_conditioned(self) -> bool:
        """Whether `rounding_error` is so far below the differences between the rows that the rank is reliable."""
        differences = self.A - self.A[0] if self.is_factored else self.A.diagonal() - 2 * self.A[0] + self.A[0, 0]
        return bool(self.rounding_error <= 1e-11 * np.abs(differences).max())

    def multiply(self, step: Array) -> Array:
        """Return H step."""
        return self.A @ (step @ self.A if self.is_factored else step) + self.ridge * step

    def compute_curvature(self, step: Array) -> float:
        """Return stepᵀ H step, or 0 if that is below its rounding error."""
        step_norm = np.abs(step).sum()
        if self.is_factored and not self.ridge.any():
            w_change = np.linalg.norm(step @ self.A)
            return float(w_change**2) if w_change > 4 * self.rounding_error * step_norm else 0.0
        curvature = step @ self.multiply(step)
        return float(curvature) if curvature > self.rounding_error * step_norm**2 else 0.0

    def compute_newton_step(self, residual: Array, resolution: Array) -> Array:
        """Return the step that makes `residual` zero on the basic rows, up to a change in b, whatever `resolution`."""
        step = np.zeros(len(residual))
        for _ in range(3):  # iterative refinement recovers the precision that squaring the factor loses
            step += self._set_pivot_entry(self._solve(self.reduce_residual(residual - self.multiply(step))))
        return step

    def compute_null_step(self, dependent_step: Array) -> Array:
        """Return the step that leaves w unchanged and equals `dependent_step` on the dependent rows."""
        step = np.zeros(len(self.A))
        step[self.dependent], step[self.basic] = dependent_step, -self.dependence @ dependent_step
        return self._set_pivot_entry(step)

    @property
    def basic(self) -> Indices:
        return self._factorization.basic

    @property
    def dependent(self) -> Indices:
        return self._factorization.dependent

    @cached_property
    def dependence(self) -> Array:
        """(basic, dependent): each dependent row as a combination of the basic rows."""
        return np.asarray(linalg.solve_triangular(self._factorization.R, self._factorization.S, check_finite=False))

    @property
    def _uses_normal_equations(self) -> bool:
        return self.is_factored and bool(self.ridge.any())

    def _solve(self, residual: Array) -> Array:
        if self._uses_normal_equations:
            # Woodbury's identity: the Newton system of the l2 primal, of order d.
            A, R = self._normal_equations
            if self.has_pivot_row:
                residual = residual - np.average(residual, weights=1 / self.ridge)
            w_step = linalg.cho_solve((R, False), (residual / self.ridge) @ A, check_finite=False)
            return np.asarray((residual - A @ w_step) / self.ridge)
        step = np.zeros(len(residual))
        step[self.basic] = linalg.cho_solve((self._factorization.R, False), residual[self.basic], check_finite=False)
        return step

    @cached_property
    def _normal_equations(self) -> tuple[Array, Array]:
        """A, centred if there is a pivot row, and the upper Cholesky factor of I + Aᵀ diag(ridge)⁻¹ A."""
        A = self.A - np.average(self.A, axis=0, weights=1 / self.ridge) if self.has_pivot_row else self.A
        stacked = np.vstack([A / np.sqrt(self.ridge)[:, None], np.eye(A.shape[1])])
        return A, np.asarray(np.linalg.qr(stacked, mode="r"))

    @cached_property
    def _factorization(self) -> _Factorization:
        A, pivots = self.A, self.pivot_rows
        others = np.delete(np.arange(len(A)), pivots)
        membership = self.membership[others]
        if self._uses_normal_equations or not len(others):
            return _Factorization(np.arange(0), np.arange(0), np.empty((0, 0)), np.empty((0, 0)))
        if self.is_factored:
            differences = A[others] - membership @ A[pivots]
            R, order = linalg.qr(differences.T, mode="r", pivoting=True, check_finite=False)
            rank = int(np.count_nonzero(np.abs(R.diagonal()) > 16 * np.sqrt(sum(A.shape)) * self.rounding_error))
        else:
            # Subtracting the pivots' rows and columns is an update of low rank.
            pivot_block = A[np.ix_(pivots, pivots)] + np.diag(self.ridge[pivots])
            G = A[np.ix_(others, pivots)] - membership @ pivot_block / 2
            H = A[np.ix_(others, others)] - np.hstack([membership, G]) @ np.hstack([G, membership]).T
            H.flat[:: len(H) + 1] += self.ridge[others]
            min_pivot = 64 * np.sqrt(len(H)) * self.rounding_error
            R, order, rank, _ = linalg.lapack.dpstrf(H.T, tol=min_pivot, overwrite_a=True)
            # LAPACK counts from 1, and accepts the first pivot even if it is below `tol`.
            order, rank = order - 1, rank if R[0, 0] ** 2 > min_pivot else 0
        order = others[order]
        return _Factorization(order[:rank], order[rank:], np.asfortranarray(R[:rank, :rank]), R[:rank, rank:])
