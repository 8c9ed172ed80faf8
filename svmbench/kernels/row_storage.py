"""Rows of data in the layout that kernel tiles read: dense, or CSR when most values are zero."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..numerics.arrays import Array, Matrix, as_dense
from ..numerics.compensated import two_sum
from ..numerics.jit import compile_loop, compile_subroutine

COLUMN_COMPACTION_THRESHOLD = 1 << 20  # above this column count, empty columns are dropped
BAND_WIDTH = 112  # the number of a panel's features that fit the L1 cache
BANDING_THRESHOLD_ROWS = 100  # with fewer rows, splitting into bands costs more than it saves


class RowStorage(NamedTuple):
    """Dense rows have empty `indices` and `starts`. The arrays are read-only, so loops compile for one type.

    Long sparse rows are split into `band_count` bands of BAND_WIDTH features. Band b of row i is stored as row b·n + i,
    so that a pass over one band reads memory sequentially.
    """

    values: Array  # or float32
    indices: NDArray[np.int32]
    starts: NDArray[np.int32]
    norms: Array  # ‖x‖², each within 2 U if the rows are sparse, and d U if not
    d: int
    band_count: int = 1

    @property
    def is_sparse(self) -> bool:
        return len(self.starts) > 0

    @property
    def row_length(self) -> float:
        """The mean number of values stored in one row."""
        return len(self.values) / len(self.norms)

    @property
    def row_lengths(self) -> Any:
        """The number of values stored in each row: an array, or one number if the rows are dense."""
        return np.diff(self.starts).reshape(self.band_count, -1).sum(axis=0) if self.is_sparse else self.d

    @property
    def max_row_length(self) -> int:
        """The maximum number of values stored in one row."""
        return int(self.row_lengths.max()) if self.is_sparse else self.d

    @property
    def max_squared_norm(self) -> float:
        """The largest ‖x‖²."""
        return self.norms.item(self.norms.argmax())  # `max` would measurably slow a small solve


def as_read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A flat, read-only view of a contiguous `array`."""
    view = array.ravel()
    view.setflags(write=False)
    return view


_NO_INDICES = as_read_only(np.empty(0, np.int32))


def build_dense_storage(X: Matrix) -> RowStorage:
    return _build_storage(as_dense(X), _NO_INDICES, _NO_INDICES, *X.shape)


def build_sparse_storage(*matrices: Matrix) -> list[RowStorage]:
    """The matrices in CSR form, with a common column numbering. The first one decides whether to use bands."""
    csr_buffers = [_convert_to_csr(X) if isinstance(X, np.ndarray) else (X.data, X.indices, X.indptr) for X in matrices]
    d = matrices[0].shape[1]
    if d > COLUMN_COMPACTION_THRESHOLD:
        used_columns = np.unique(np.concatenate([indices for _, indices, _ in csr_buffers]))
        csr_buffers, d = (
            [(values, used_columns.searchsorted(indices), starts) for values, indices, starts in csr_buffers],
            len(used_columns),
        )
    storages = [
        _build_storage(values, _as_int32(indices), _as_int32(starts), len(starts) - 1, d)
        for values, indices, starts in csr_buffers
    ]
    use_bands = (
        d > 2 * BAND_WIDTH
        and matrices[0].shape[0] >= BANDING_THRESHOLD_ROWS
        and storages[0].row_length * BAND_WIDTH > 8 * d
    )
    return [_split_into_bands(storage) for storage in storages] if use_bands else storages


def _split_into_bands(storage: RowStorage) -> RowStorage:
    band_count, values, indices = (
        -(-storage.d // BAND_WIDTH),
        np.empty_like(storage.values),
        np.empty_like(storage.indices),
    )
    starts = np.zeros(band_count * len(storage.norms) + 1, np.int32)
    _copy_bands(storage, storage.starts[:-1].copy(), band_count, values, indices, starts)
    return RowStorage(
        as_read_only(values), as_read_only(indices), as_read_only(starts), storage.norms, storage.d, band_count
    )


@compile_loop
def _copy_bands(
    storage: RowStorage,
    cursors: NDArray[np.int32],
    band_count: int,
    values: Array,
    indices: NDArray[np.int32],
    starts: NDArray[np.int32],
) -> None:
    count, n = np.uint64(0), len(cursors)
    for band in range(band_count):
        for i in range(n):
            k, end = np.uint64(cursors[i]), np.uint64(storage.starts[i + 1])
            while k < end and storage.indices[k] < (band + 1) * BAND_WIDTH:
                values[count], indices[count] = storage.values[k], storage.indices[k]
                count, k = count + np.uint64(1), k + np.uint64(1)
            cursors[i], starts[band * n + i + 1] = k, count


def _as_int32(indices: NDArray[Any]) -> NDArray[np.int32]:
    return as_read_only(indices.astype(np.int32, copy=False))


def _build_storage(values: Array, indices: NDArray[Any], starts: NDArray[Any], n: int, d: int) -> RowStorage:
    storage = RowStorage(as_read_only(values), indices, starts, np.empty(n), d)
    _fill_squared_norms(storage.values, starts, d, storage.norms)
    return storage


def _convert_to_csr(X: Array) -> tuple[Array, NDArray[np.int32], NDArray[np.int32]]:
    # Ten times as fast as scipy's conversion, which can take longer than the solve.
    capacity = np.count_nonzero(X != 0) + 1  # the branch-free loop also writes a zero after the last non-zero
    values, indices, starts = np.empty(capacity), np.empty(capacity, np.int32), np.zeros(len(X) + 1, np.int32)
    _copy_nonzeros(as_read_only(X), X.shape[1], values, indices, starts)
    return values[:-1], indices[:-1], starts


@compile_loop
def _copy_nonzeros(X: Array, d: int, values: Array, indices: NDArray[np.int32], starts: NDArray[np.int32]) -> None:
    count = np.uint64(0)
    for i in range(len(starts) - 1):
        for k in range(d):
            x = X[np.uint64(i * d + k)]
            values[count], indices[count] = x, k
            count += np.uint64(x != 0)
        starts[i + 1] = count


@compile_subroutine(forceinline=True, fastmath={"reassoc", "contract"})
def _sum_squares(values: Array, first: int, count: int) -> float:
    norm = 0.0
    for k in range(count):
        norm += values[np.uint64(first + k)] * values[np.uint64(first + k)]
    return norm


@compile_loop
def _fill_squared_norms(values: Array, starts: NDArray[np.int32], d: int, norms: Array) -> None:
    for i in range(len(norms)):
        if not len(starts):
            norms[i] = _sum_squares(values, i * d, d)
            continue
        norm = compensation = 0.0
        for k in range(starts[i], starts[i + 1]):
            square = values[np.uint64(k)] * values[np.uint64(k)]
            norm, rounding_error = two_sum(norm, square)
            compensation += rounding_error
        norms[i] = norm + compensation
