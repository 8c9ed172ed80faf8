"""The matrix A with rows s_i (x_i, 1), for the standard form's signs s, so that A·(w, b) holds the margins s_i f(x_i).

Without an intercept, its last column is 0. For a paired form it holds only the first n variables, whose sign is +1.
"""

from typing import Any, Protocol

import numpy as np
from scipy.linalg import blas

from svmbench.model.problem import Problem
from svmbench.numerics.arrays import Array, as_dense
from svmbench.numerics.jit import compile_contracted, compile_reassociated
from svmbench.numerics.resources import require_memory
from svmbench.numerics.simd import allocate_aligned

BLAS_THRESHOLD_COLUMNS = 128  # BLAS spends more on packing narrower rows than on multiplying them
BLOCK_ROW_COUNT = 512  # rows that are multiplied at a time, so that they stay in cache


class ConstraintMatrix(Protocol):
    column_count: int
    centre: Array  # the vector that is subtracted from every x

    def multiply(self, v: Array, out: Array) -> None:
        """Write A v to `out`."""

    def multiply_transposed(self, z: Array, subtrahend: Array) -> Array:
        """Return Aᵀ z − subtrahend."""

    def build_normal_matrix(self, theta: Array, diagonal: Array) -> Array:
        """Return the lower triangle of Aᵀ Θ A + diag(diagonal), in Fortran order."""

    def extract_model(self, v: Array) -> tuple[Array, float]:
        """Return w and b in the problem's original coordinates."""


class DenseConstraintMatrix:
    """A free intercept absorbs any shift of the rows, so centre them: an offset squares the condition number."""

    def __init__(self, problem: Problem) -> None:
        n, self.column_count = problem.n, problem.d + 1
        require_memory(8 * n * self.column_count, "a copy of the data")
        self.columns, self.centre = allocate_aligned(self.column_count, n), np.zeros(problem.d)
        self.A = self.columns.T
        self.A[:, :-1] = as_dense(problem.X)
        _center_and_sign_columns(
            self.columns,
            problem.form.signs[:n].copy(),
            problem.intercept == "free",
            problem.intercept != "none",
            self.centre,
        )

    # Keyword arguments would double the cost of these calls on small problems.
    def multiply(self, v: Array, out: Array) -> None:
        blas.dgemv(1.0, self.A, v, 0.0, out, 0, 1, 0, 1, 0, True)

    def multiply_transposed(self, z: Array, subtrahend: Array) -> Array:
        return blas.dgemv(1.0, self.A, z, -1.0, subtrahend, 0, 1, 0, 1, 1)  # type: ignore[no-any-return]

    def build_normal_matrix(self, theta: Array, diagonal: Array) -> Array:
        M = np.zeros((self.column_count, self.column_count))
        if self.column_count < BLAS_THRESHOLD_COLUMNS:
            _add_dense_normal_matrix(self.columns, theta, diagonal, M)
            return M.T
        np.fill_diagonal(M, diagonal)
        sqrt_theta = np.sqrt(theta)[:, None]
        for i in range(0, len(theta), BLOCK_ROW_COUNT):
            blas.dsyrk(
                1.0,
                self.A[i : i + BLOCK_ROW_COUNT] * sqrt_theta[i : i + BLOCK_ROW_COUNT],
                1.0,
                M.T,
                trans=1,
                lower=1,
                overwrite_c=True,
            )
        return M.T

    def extract_model(self, v: Array) -> tuple[Array, float]:
        return v[:-1].copy(), v[-1] - v[:-1].dot(self.centre)


class ReflectedConstraintMatrix(DenseConstraintMatrix):
    """Other intercepts cannot absorb an offset. A Householder reflection preserves ‖v‖ and moves it to one column."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.reflector = self.columns @ problem.form.signs[: problem.n]
        k = np.abs(self.reflector).argmax()
        self.reflector[k] += np.copysign(np.linalg.norm(self.reflector), self.reflector[k])
        self.reflector /= np.linalg.norm(self.reflector) or 1
        blas.dger(-2.0, self.A @ self.reflector, self.reflector, a=self.A, overwrite_a=True)

    def extract_model(self, v: Array) -> tuple[Array, float]:
        return super().extract_model(v - 2 * (self.reflector @ v) * self.reflector)


class SparseConstraintMatrix:
    """CSR without the empty columns. The last column is not stored: it is `constants`."""

    def __init__(self, problem: Problem) -> None:
        X, self.d, signs = problem.X, problem.d, problem.form.signs[: problem.n]
        is_used = np.zeros(self.d, dtype=bool)
        is_used[X.indices] = True
        self.used_columns = np.flatnonzero(is_used)
        self.column_count, self.centre = len(self.used_columns) + 1, np.zeros(len(self.used_columns))
        # Unsigned indices avoid the compiled loops' check for negative indices.
        columns = (np.cumsum(is_used) - 1).astype(np.uint32).take(X.indices)
        values = X.data * np.repeat(signs, np.diff(X.indptr))
        constants = np.zeros(problem.n) if problem.intercept == "none" else signs.copy()
        self.arrays = X.indptr.astype(np.uint32), columns, values, constants

    def multiply(self, v: Array, out: Array) -> None:
        _multiply_sparse(*self.arrays, v, out)

    def multiply_transposed(self, z: Array, subtrahend: Array) -> Array:
        out = -subtrahend
        _multiply_sparse_transposed(*self.arrays, z, out)
        return out

    def build_normal_matrix(self, theta: Array, diagonal: Array) -> Array:
        M = np.diag(diagonal)
        _add_sparse_normal_matrix(*self.arrays, theta, M)
        return M.T

    def extract_model(self, v: Array) -> tuple[Array, float]:
        w = np.zeros(self.d)
        w[self.used_columns] = v[:-1]
        return w, v[-1]


@compile_reassociated
def _center_and_sign_columns(
    columns: Array, signs: Array, is_centred: bool, has_intercept: bool, centre: Array
) -> None:
    for j in range(len(centre)):
        total = 0.0
        for i in range(len(signs)):
            total += columns[j, i]
        mean = centre[j] = is_centred * total / len(signs)
        for i in range(len(signs)):
            columns[j, i] = signs[i] * (columns[j, i] - mean)
    for i in range(len(signs)):
        columns[len(centre), i] = has_intercept * signs[i]


@compile_reassociated
def _add_dense_normal_matrix(A: Array, theta: Array, diagonal: Array, M: Array) -> None:
    """Tiles of 3 × 4 sums stay in registers. At the edge a tile repeats the last column, and drops those sums."""
    last = len(A) - 1
    for start in range(0, len(theta), BLOCK_ROW_COUNT):
        rows = range(np.uint64(start), np.uint64(min(start + BLOCK_ROW_COUNT, len(theta))))
        for j in range(0, last + 1, 3):
            j1, j2 = min(j + 1, last), min(j + 2, last)
            for k in range(j, last + 1, 4):
                k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
                a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = 0.0
                for i in rows:
                    a, b, c = theta[i] * A[j, i], theta[i] * A[j1, i], theta[i] * A[j2, i]
                    x0, x1, x2, x3 = A[k, i], A[k1, i], A[k2, i], A[k3, i]
                    a0, a1, a2, a3 = a0 + a * x0, a1 + a * x1, a2 + a * x2, a3 + a * x3
                    b0, b1, b2, b3 = b0 + b * x0, b1 + b * x1, b2 + b * x2, b3 + b * x3
                    c0, c1, c2, c3 = c0 + c * x0, c1 + c * x1, c2 + c * x2, c3 + c * x3
                tile = a0, a1, a2, a3, b0, b1, b2, b3, c0, c1, c2, c3
                for t in range(12):
                    if j + t // 4 <= last and k + t % 4 <= last:
                        M[j + t // 4, k + t % 4] += tile[t]
    for j in range(last + 1):
        M[j, j] += diagonal[j]


@compile_contracted
def _multiply_sparse(indptr: Any, columns: Any, values: Array, constants: Array, v: Array, out: Array) -> None:
    for i in range(len(out)):
        total = constants[i] * v[-1]
        for k in range(indptr[i], indptr[i + 1]):
            total += values[k] * v[columns[k]]
        out[i] = total


@compile_contracted
def _multiply_sparse_transposed(
    indptr: Any, columns: Any, values: Array, constants: Array, z: Array, out: Array
) -> None:
    total = 0.0
    for i in range(len(z)):
        factor = z[i]
        total += factor * constants[i]
        for k in range(indptr[i], indptr[i + 1]):
            out[columns[k]] += factor * values[k]
    out[-1] += total


@compile_contracted
def _add_sparse_normal_matrix(
    indptr: Any, columns: Any, values: Array, constants: Array, theta: Array, M: Array
) -> None:
    last = len(M) - 1
    for i in range(len(theta)):
        if theta[i] == 0:
            continue
        end, constant = indptr[i + 1], constants[i]
        for k in range(indptr[i], end):
            row, factor = columns[k], theta[i] * values[k]
            for j in range(k, end):
                M[row, columns[j]] += factor * values[j]
            M[row, last] += factor * constant
        M[last, last] += theta[i] * constant * constant
