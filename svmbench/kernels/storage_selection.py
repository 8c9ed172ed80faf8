"""The choice between dense and sparse row storage, which is independent of the input's format."""

import numpy as np

from ..numerics.arrays import Array, Matrix, as_dense, compute_squared_norms
from ..numerics.jit import compile_loop
from ..numerics.simd import WIDTH
from .functions import Kernel
from .row_storage import RowStorage, as_read_only, build_dense_storage, build_sparse_storage
from .tiles import CANCELLATION_THRESHOLD

# Below this density, the speed of sparse storage justifies the cancellation in its distances.
ACCURATE_DENSITY_THRESHOLD = 0.3
# Below this density, sparse storage is faster. AVX-512 lowers it, by making dense products faster.
FAST_DENSITY_THRESHOLD = 0.3 if WIDTH > 8 else 0.5
MAX_ALWAYS_DENSE_COLUMNS = 16  # up to this column count, dense storage is fastest at any density
MAX_DENSIFIED_VALUES = 1e8
# Roughly the K above which a sparse distance from a row of large norm is recomputed from differences.
RECOMPUTE_KERNEL_THRESHOLD = np.exp(-5)
RECOMPUTE_COST_COLUMNS = 50  # the cost of recomputing, for each non-zero, in columns of a dense tile


def select_fastest_storage(*matrices: Matrix) -> list[RowStorage]:
    """The storage in which inner products are fastest."""
    if is_dense_storage_faster(*matrices, density_threshold=FAST_DENSITY_THRESHOLD):
        return [build_dense_storage(X) for X in matrices]
    return build_sparse_storage(*matrices)


def select_accurate_storage(kernel: Kernel, storages: list[RowStorage], *matrices: Matrix) -> list[RowStorage]:
    """The storage for kernel values without `by_norms`. `storages` is the result of `select_fastest_storage`."""
    may_cancel = kernel.name == "rbf" and storages[0].is_sparse
    if may_cancel and (is_dense_storage_faster(*matrices) or _is_recomputation_costly(kernel, storages[-1], *matrices)):
        return [build_dense_storage(X) for X in matrices]
    return storages


def is_dense_storage_faster(*matrices: Matrix, density_threshold: float = ACCURATE_DENSITY_THRESHOLD) -> bool:
    d = matrices[0].shape[1]
    return bool(
        d <= MAX_ALWAYS_DENSE_COLUMNS
        or sum(map(_estimate_nonzero_count, matrices)) >= density_threshold * d * sum(X.shape[0] for X in matrices)
    )


def _estimate_nonzero_count(X: Matrix) -> float:
    if not isinstance(X, np.ndarray):
        return float(X.nnz)
    return _sample_nonzero_count(as_read_only(X), *X.shape)


@compile_loop
def _sample_nonzero_count(X: Array, n: int, d: int) -> float:
    """An estimate from at most 16 rows. Compiled, since np.count_nonzero would slow a small solve."""
    count, sampled_rows = 0, range(0, n, n // 16 + 1)
    for i in sampled_rows:
        for k in range(d):
            count += X[i * d + k] != 0
    return count * n / len(sampled_rows)


def _is_recomputation_costly(kernel: Kernel, storage: RowStorage, *matrices: Matrix) -> bool:
    """Whether so many sparse distances would cancel, and be recomputed one by one, that dense storage is faster.

    One unscaled column, such as a year, causes that. `storage` holds the last of `matrices`.
    """
    if not kernel.gamma * storage.max_squared_norm > CANCELLATION_THRESHOLD:
        return False
    X, break_even_fraction = matrices[-1], storage.d / (RECOMPUTE_COST_COLUMNS * storage.row_length)
    if break_even_fraction > 1 or storage.d * sum(matrix.shape[0] for matrix in matrices) > MAX_DENSIFIED_VALUES:
        return False
    sample = as_dense(X[:: X.shape[0] // 32 + 1])
    with np.errstate(all="ignore"):
        is_recomputed = (kernel.matrix(sample, sample) > RECOMPUTE_KERNEL_THRESHOLD) & (
            kernel.gamma * compute_squared_norms(sample) > CANCELLATION_THRESHOLD
        )
    np.fill_diagonal(is_recomputed, False)
    return bool(is_recomputed.mean() > break_even_fraction)
