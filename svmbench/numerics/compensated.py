"""Sums of products in twice the working precision, each with a bound on its error.

The rounding error of every product and addition is recovered exactly and accumulated separately. The result
is then within U·|sum| + (term_count · U)² · Σ|term| of the exact sum (Ogita, Rump and Oishi's Dot2).
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic, register_jitable

from .arrays import Array, Matrix, U
from .jit import compile_function, compile_on_first_call, compile_subroutine

UNDERFLOW = 1e-305  # covers products too small for their error to be recovered
_NO_INDICES = np.empty(0, np.int32)
# Explicit signatures prevent one compilation for each combination of writable and read-only arguments.
_VECTOR, _INDICES = (types.Array(dtype, 1, "C", readonly=True) for dtype in (types.float64, types.int32))
_STRIDED = _VECTOR.copy(layout="A")


class CompensatedSums(NamedTuple):
    values: Array
    errors: Array
    sizes: Array  # Σ|term|


@intrinsic  # type: ignore[untyped-decorator]
def _fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    return types.float64(a, b, c), lambda context, builder, signature, arguments: builder.fma(*arguments)


@compile_subroutine(forceinline=True)
def two_sum(a: float, b: float) -> tuple[float, float]:
    """Knuth's TwoSum: a + b rounded, and its exact rounding error. For compiled code without `fastmath` only."""
    total = a + b
    rounded_b = total - a
    return total, (a - (total - rounded_b)) + (b - rounded_b)


@register_jitable  # type: ignore[untyped-decorator]
def _add_product(high: float, low: float, a: float, b: float) -> tuple[float, float]:
    """Add a·b to the unevaluated sum high + low."""
    product = a * b
    total, sum_error = two_sum(high, product)
    return total, low + (sum_error + _fma(a, b, -product))


@register_jitable  # type: ignore[untyped-decorator]
def _round_with_error_bound(high: float, low: float, magnitude: float, term_count: int) -> tuple[float, float]:
    """Return high + low and the bound on its error. `magnitude` is Σ|term|."""
    rounding = (term_count + 2) * U
    return high + low, 2 * U * abs(high + low) + 2 * rounding * rounding * magnitude + UNDERFLOW


@compile_on_first_call(
    (_VECTOR, _INDICES, _INDICES, types.intp, _VECTOR, types.boolean, types.float64, types.float64[:, ::1])
)
def _accumulate_product(
    data: Array, indices: Any, indptr: Any, n: int, v: Array, transposed: bool, shift: float, sums: Array
) -> None:
    """Add `shift` and X v, or Xᵀv, to sums[0]; write the error bounds to sums[1] and Σ|term| to sums[2].

    X is dense if `indptr` is empty, and CSR otherwise.
    """
    high, low, magnitude = sums[0], sums[1], sums[2]
    for k in range(len(high)):
        magnitude[k] = abs(high[k]) + abs(shift)
        high[k], low[k] = _add_product(high[k], 0.0, shift, 1.0)
    is_dense, column_count = len(indptr) == 0, len(data) // max(n, 1)
    for i in range(n):
        if transposed and v[i] == 0:
            continue
        begin, end = (
            (i * column_count, (i + 1) * column_count) if is_dense else (np.int64(indptr[i]), np.int64(indptr[i + 1]))
        )
        if transposed:
            for k in range(begin, end):
                j = k - begin if is_dense else indices[k]
                high[j], low[j] = _add_product(high[j], low[j], data[k], v[i])
                magnitude[j] += abs(data[k] * v[i])
        else:
            row_high, row_low, row_magnitude = high[i], low[i], magnitude[i]
            for k in range(begin, end):
                factor = v[k - begin if is_dense else indices[k]]
                row_high, row_low = _add_product(row_high, row_low, data[k], factor)
                row_magnitude += abs(data[k] * factor)
            high[i], low[i], magnitude[i] = row_high, row_low, row_magnitude
    for k in range(len(high)):
        high[k], low[k] = _round_with_error_bound(high[k], low[k], magnitude[k], len(v))


def compute_product(
    X: Matrix, v: Array, start: Array | float = 0.0, shift: float = 0.0, transposed: bool = False
) -> CompensatedSums:
    """start + shift + X v, or the same with Xᵀ, for dense or CSR X."""
    sums = np.empty((3, X.shape[1] if transposed else X.shape[0]))
    sums[0] = start
    if isinstance(X, np.ndarray):
        buffers = X.ravel(), _NO_INDICES, _NO_INDICES
    else:
        buffers = X.data, np.asarray(X.indices, np.int32), np.asarray(X.indptr, np.int32)
    _accumulate_product(*buffers, X.shape[0], v.ravel(), transposed, shift, sums)
    return CompensatedSums(values=sums[0], errors=sums[1], sizes=sums[2])


@compile_on_first_call((_STRIDED, _STRIDED))
def compute_dot(a: Array, b: Array) -> tuple[float, float]:
    """a·b and the bound on its error."""
    high = low = magnitude = 0.0
    for k in range(len(a)):
        high, low = _add_product(high, low, a[k], b[k])
        magnitude += abs(a[k] * b[k])
    return _round_with_error_bound(high, low, magnitude, len(a))  # type: ignore[no-any-return]


def compute_pairwise(A: Array, columns: Array, distances: bool) -> Array:
    """‖a − b‖², or a·b, for each row a of A (m, d) and each column b of `columns` (d, k)."""
    out = np.empty((len(A), columns.shape[1]))
    _fill_pairwise(A, columns, distances, out)
    return out


@compile_function()
def _fill_pairwise(A: Array, columns: Array, distances: bool, out: Array) -> None:
    k = columns.shape[1]
    low = np.empty(k)
    for i in range(len(A)):
        high = out[i]
        for j in range(k):
            high[j] = low[j] = 0.0
        for feature in range(len(columns)):
            a, b = A[i, feature], columns[feature]
            for j in range(k):
                left, right = (a - b[j], a - b[j]) if distances else (a, b[j])
                high[j], low[j] = _add_product(high[j], low[j], left, right)
        for j in range(k):
            high[j] += low[j]
