"""Kernel expansions that are faster than `compute_expansion`, with a looser, a priori error bound.

The bound is to first order in U, for rows of at most t terms:

1. For rbf, the exponent z = γ‖a − b‖² comes from norms and an inner product, so its error is (3t + 13) U of
   γ (‖a‖² + ‖b‖²), which is at most 3γ‖a‖² + 2z. Since K ≤ 1 and 2zK ≤ 1, that moves K by at most
   (3t + 13) (3γ‖a‖² + 1) U. exp2 adds 5 U.
2. For poly, the base is at most s = γ‖a‖‖b‖ + |coef0| in magnitude, with an error of (t + 2) U s. The power multiplies
   that relative error by the degree p, and adds p U.
3. A term of the sum is rounded at most SPAN times within its panel, and once for each panel after it.
"""

import numpy as np

from ..numerics.arrays import Array, Indices, U
from ..numerics.simd import SPAN
from .expansion import HIGHER_ORDER_FACTOR, UNDERFLOW, KernelExpansion, compute_expansion
from .parameters import build_kernel_parameters
from .tile_executor import TileExecutor

MAX_SCALED_SQUARED_NORM = 100.0  # above this γ‖a‖², cancellation would cost over two digits: use `compute_expansion`


def estimate_expansion(expansion: KernelExpansion, rows: Indices | None = None) -> tuple[Array, Array]:
    """Return the sums for `rows` of A (by default all), and a proved bound on the absolute error of each."""
    kernel, beta, m, k = expansion.kernel, expansion.beta, expansion.A.shape[0], len(expansion.beta)
    if kernel.name == "sigmoid" or k == 0:
        return compute_expansion(expansion, rows)
    a_storage, b_storage = expansion.storages
    rows, t = np.arange(m) if rows is None else rows, max(a_storage.max_row_length, b_storage.max_row_length)
    # With d · UNDERFLOW added, U times a norm also covers the products that underflow.
    norms, max_squared_norm = (
        a_storage.norms[rows] + a_storage.d * UNDERFLOW,
        b_storage.max_squared_norm + a_storage.d * UNDERFLOW,
    )
    with np.errstate(all="ignore"):
        if kernel.name == "rbf":
            cancellation = 3 * kernel.gamma * norms
            needs_accurate, max_kernel_value = cancellation > 3 * MAX_SCALED_SQUARED_NORM, 1.0
            term_error = U * ((3 * t + 13) * (cancellation + 1) + 5)
        else:
            max_kernel_value = (
                kernel.gamma * np.sqrt(norms) * np.sqrt(max_squared_norm) + abs(kernel.coef0)
            ) ** kernel.degree
            needs_accurate = np.zeros(len(rows), bool)
            term_error = kernel.degree * (U * (t + 3) * max_kernel_value + 2 * UNDERFLOW)
        term_error += U * (SPAN + k / SPAN) * max_kernel_value
        errors = HIGHER_ORDER_FACTOR * (term_error * np.abs(beta).sum() + k * UNDERFLOW)
        sums = np.zeros(m)
        executor = TileExecutor(a_storage, b_storage, build_kernel_parameters(kernel, by_norms=True))
        executor.add_weighted_sums(sums, rows[~needs_accurate], np.arange(k), beta)
        values = sums[rows]
        values[needs_accurate], errors[needs_accurate] = compute_expansion(expansion, rows[needs_accurate])
        return values, np.where(np.isfinite(values + errors), errors, np.inf)
