"""The Hessian of the dual on many variables, solved by preconditioned conjugate gradients and never stored whole.

It applies only where the rows are linearly independent, which it tests by solving for a random residual.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from ..kernels.expansion import KernelExpansion
from ..kernels.fast_expansion import estimate_expansion
from ..model.problem import Problem
from ..numerics.arrays import Array, Indices, Matrix
from ..numerics.resources import get_free_memory
from .reduced_hessian import ReducedHessian, SumConstraints, get_constraint_ids

ITERATIVE_THRESHOLD_ROWS = 2000  # up to this, a rank-revealing factorisation takes under a second
MAX_ITERATIONS = 400
RELATIVE_TOLERANCE = 1e-6
MAX_CHANGES = 50  # in the variables of a reused factor; each can add an iteration or two
PANEL_WIDTH = 256
NEGLIGIBLE_ENTRY = 1e-15  # products of smaller entries can be subnormal in float32, which is slow
FACTOR_COST_IN_PRODUCTS = 200  # the preconditioner may take as many operations as this many products with H
# The preconditioner's types, the faster first. A pivot below this fraction of the diagonal may be a rounding error.
MIN_RELATIVE_PIVOTS = {np.float32: 1e-3, np.float64: 1e-11}


@dataclass(frozen=True, eq=False)
class PartialCholesky:
    """H / `scale` ≈ L diag(I, `diagonal`) Lᵀ on `variables`, which is exact on the leading columns of H.

    Each of `panels` is the inverse of a diagonal block of L, and the part of L below that block.
    """

    variables: Indices
    panels: list[tuple[NDArray[Any], NDArray[Any]]]
    diagonal: Array
    scale: float  # the largest entry of H

    @staticmethod
    def from_problem(problem: Problem, variables: Indices, rank: int, dtype: type[Any]) -> PartialCholesky | None:
        """Return None if a pivot is too small."""
        rows, ridge = problem.form.rows[variables], problem.form.ridge[variables]
        constant_feature, m = float(problem.intercept == "penalized"), len(variables)
        diagonal = problem.k.diagonal(problem.X)[rows] + constant_feature + ridge
        scale = diagonal.max()
        diagonal, min_pivot = diagonal / scale, MIN_RELATIVE_PIVOTS[dtype]
        panels: list[tuple[NDArray[Any], NDArray[Any]]] = []
        for start in range(0, min(max(rank, 1), m), PANEL_WIDTH):
            width = min(PANEL_WIDTH, m - start)
            columns = problem.gram(rows[start:], rows[start : start + width])
            columns += constant_feature
            columns[np.diag_indices(width)] += ridge[start : start + width]
            columns /= scale
            columns[np.abs(columns) < NEGLIGIBLE_ENTRY] = 0
            columns = columns.astype(dtype, copy=False)
            for _, below in panels:
                remaining = below[start - m :]
                columns -= remaining @ remaining[:width].T
            block, status = linalg.lapack.dpotrf(columns[:width], lower=True)
            if status or not block.diagonal().min() ** 2 > min_pivot:
                return None
            inverse = linalg.lapack.dtrtri(block, lower=True)[0].astype(dtype)
            panels.append((inverse, below := columns[width:] @ inverse.T))
            diagonal = diagonal[width:] - np.einsum("ij,ij->i", below, below)
        return PartialCholesky(variables, panels, diagonal, scale) if np.all(diagonal > min_pivot) else None

    def solve(self, residual: Array) -> Array:
        size = np.abs(residual).max() or 1.0  # float32 has a narrow range
        x, start = (residual / size).astype(self.panels[0][0].dtype), 0
        for inverse, below in self.panels:
            stop = start + len(inverse)
            x[start:stop] = inverse @ x[start:stop]
            x[stop:] -= below @ x[start:stop]
            start = stop
        x[start:] /= self.diagonal
        for inverse, below in reversed(self.panels):
            start, stop = start - len(inverse), start
            x[start:stop] = (x[start:stop] - x[stop:] @ below) @ inverse
        return np.asarray(x.astype(np.float64) * (size / self.scale))


@dataclass(frozen=True, eq=False)
class IterativeHessian(SumConstraints):
    """H on `variables`. `factor` may be that of somewhat different variables, which only costs iterations.

    `sensitivity` is the largest entry of the step for a standard normal residual, and `iteration_count` what that took.
    """

    problem: Problem
    variables: Indices
    fixes_total: bool
    factor: PartialCholesky
    sensitivity: float = np.inf
    iteration_count: int = 0

    @staticmethod
    def from_problem(problem: Problem, variables: Indices, fixes_total: bool) -> IterativeHessian | None:
        """Return None unless the rows are linearly independent."""
        m = len(variables)
        if m > problem.feature_dimension:
            return None
        affordable_rank = np.sqrt(FACTOR_COST_IN_PRODUCTS * _count_product_operations(problem, m) / m)
        rank = int(min(affordable_rank, get_free_memory() / 2 / (8 * m)))
        shuffled = np.random.default_rng(0).permutation(variables)
        factors = (PartialCholesky.from_problem(problem, shuffled, rank, dtype) for dtype in MIN_RELATIVE_PIVOTS)
        if (factor := next(filter(None, factors), None)) is None:
            return None
        ridge, constraint_ids = problem.form.ridge[variables], get_constraint_ids(problem, variables, fixes_total)
        return IterativeHessian(ridge, constraint_ids, problem, variables, fixes_total, factor).test_independence()

    def test_independence(self) -> IterativeHessian | None:
        """Return a copy with its `sensitivity`, or None if the rows may be dependent."""
        # No step can remove a residual's part in the null space, and a random residual has such a part of order 1.
        residual = np.random.default_rng(0).normal(size=len(self.variables))
        step, iteration_count = self._solve(residual, RELATIVE_TOLERANCE)
        if not np.abs(self.reduce_residual(residual - self.multiply(step))).max() <= 10 * RELATIVE_TOLERANCE:
            return None
        return replace(self, sensitivity=float(np.abs(step).max()), iteration_count=iteration_count)

    def replace_variables(self, variables: Indices) -> IterativeHessian:
        constraint_ids = get_constraint_ids(self.problem, variables, self.fixes_total)
        return replace(
            self, ridge=self.problem.form.ridge[variables], constraint_ids=constraint_ids, variables=variables
        )

    def select_rows(self, indices: Indices) -> IterativeHessian:
        return self.replace_variables(self.variables[indices])

    @property
    def step_cost(self) -> float:
        """The approximate operation count of `compute_newton_step`."""
        change_count = len(np.setxor1d(self.variables, self.factor.variables))
        return (self.iteration_count + change_count) * _count_product_operations(self.problem, len(self.variables))

    def multiply(self, step: Array) -> Array:
        """Return H step."""
        problem = self.problem
        if not step.any():
            return np.zeros(len(step))
        if problem.kernel == "linear":
            products = self._X @ (step @ self._X)
        elif problem.kernel == "precomputed":
            products = (problem.X @ np.bincount(self._rows, step, problem.n))[self._rows]
        else:
            products = estimate_expansion(KernelExpansion(problem.k, self._X, self._X, step))[0]
        constant_term = step.sum() if problem.intercept == "penalized" else 0.0
        return np.asarray(products + constant_term + self.ridge * step)

    def compute_newton_step(self, residual: Array, resolution: Array) -> Array:
        """Return a step that reduces `residual`, up to a change in b, by RELATIVE_TOLERANCE or below `resolution`."""
        tolerance = RELATIVE_TOLERANCE * np.abs(self.reduce_residual(residual)).max()
        return self._solve(residual, np.maximum(tolerance, resolution / 32))[0]

    def _solve(self, residual: Array, tolerance: Array | float) -> tuple[Array, int]:
        """Projected conjugate gradients, whose every direction preserves the sums. Also returns the iteration count."""
        step, direction, previous_product = np.zeros(len(residual)), np.zeros(len(residual)), 1.0
        iteration_count = 0
        while iteration_count < MAX_ITERATIONS:
            residual = residual - self.membership @ (self._projection @ residual)
            if not np.any(np.abs(residual) > tolerance):
                break
            preconditioned = self._precondition(residual)
            # The preconditioner's rounding errors would change the sums.
            preconditioned -= self.membership @ (preconditioned @ self.membership / self.membership.sum(axis=0))
            product = float(residual @ preconditioned)
            direction, previous_product = preconditioned + product / previous_product * direction, product
            change = self.multiply(direction)
            if not (curvature := direction @ change) > 0:
                break
            step += product / curvature * direction
            residual = residual - product / curvature * change
            iteration_count += 1
        return self._set_pivot_entry(step), iteration_count

    @cached_property
    def _projection(self) -> Array:
        """(constraints, rows): gives the multipliers that make a preconditioned residual preserve the sums."""
        solved = np.array([self._precondition(column) for column in self.membership.T]).reshape(-1, len(self.variables))
        return np.asarray(np.linalg.solve(solved @ self.membership, solved))

    def _precondition(self, residual: Array) -> Array:
        """A variable that `factor` lacks is only scaled."""
        values = np.zeros(len(self.problem.form.rows))
        values[self.variables] = residual
        solved = self.factor.solve(values[self.factor.variables])
        values /= self.factor.scale
        values[self.factor.variables] = solved
        return values[self.variables]

    @cached_property
    def _rows(self) -> Indices:
        return self.problem.form.rows[self.variables]

    @cached_property
    def _X(self) -> Matrix:
        return self.problem.X[self._rows]


type Hessian = ReducedHessian | IterativeHessian


def build_hessian(
    problem: Problem, variables: Indices, fixes_total: bool = False, previous: Hessian | None = None
) -> Hessian | None:
    """Return None if the rows may be dependent, and their matrix does not fit in memory.

    With `fixes_total`, steps also preserve Σα. The factor of `previous` is reused if its variables are nearly the same.
    """
    if isinstance(previous, IterativeHessian) and len(np.setxor1d(variables, previous.factor.variables)) <= MAX_CHANGES:
        reused = previous.replace_variables(variables)
        if np.isin(variables, previous.variables).all():  # a subset of independent rows
            return reused
        if hessian := reused.test_independence():
            return hessian
    if len(variables) > ITERATIVE_THRESHOLD_ROWS and (
        hessian := IterativeHessian.from_problem(problem, variables, fixes_total)
    ):
        return hessian
    return ReducedHessian.from_problem(problem, variables, fixes_total)


def _count_product_operations(problem: Problem, row_count: int) -> float:
    """In units of one operation of a matrix product. A pass over a stored matrix is limited by memory bandwidth."""
    row_length = float(problem.X.size / problem.n)
    if problem.kernel == "linear":
        return 100 * row_count * row_length
    if problem.kernel == "precomputed":
        return 40.0 * problem.n**2
    return row_count**2 * (2 * row_length + 20)
