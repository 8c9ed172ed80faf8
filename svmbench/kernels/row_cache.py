"""A bounded cache of kernel matrix rows, and the loops that read stored rows."""

import numpy as np
from numpy.typing import DTypeLike

from ..numerics.arrays import Array, Indices, Mask
from ..numerics.jit import compile_loop
from ..numerics.simd import allocate_aligned, load_scalar, prefetch_element, transpose_block
from .row_storage import as_read_only


class RowCache:
    """Holds up to `capacity` rows. When full, it evicts the least recently used."""

    def __init__(self, row_count: int, capacity: int, dtype: DTypeLike) -> None:
        self.row_count, self.stride = row_count, row_count // 16 * 16 + 32
        self.buffer = allocate_aligned(capacity + 1, self.stride, dtype).ravel()  # the last slot is for discarded rows
        self.values = as_read_only(self.buffer)
        self.row_to_slot = np.full(row_count + 1, -1)
        self.slot_to_row = np.full(capacity, row_count)
        self.last_used = np.zeros(capacity, np.intp)
        self.clock = 0

    def contains(self, rows: Indices) -> Mask:
        return self.row_to_slot[rows] >= 0

    def get_offsets(self, rows: Indices) -> Indices:
        """Return the offsets of cached `rows` in `buffer`, and mark them as used."""
        slots = self.row_to_slot[rows]
        self.clock += 1
        self.last_used[slots] = self.clock
        return np.asarray(slots * self.stride)

    def allocate_slots(self, rows: Indices) -> Indices:
        """Return the offsets at which to write new `rows`, then 8 more for the padding rows of the last tile."""
        evicted_slots = np.argsort(self.last_used, kind="stable")[: len(rows)]
        cached_rows = rows[: len(evicted_slots)]
        self.clock += 1
        self.row_to_slot[self.slot_to_row[evicted_slots]] = -1
        self.row_to_slot[cached_rows] = evicted_slots
        self.slot_to_row[evicted_slots] = cached_rows
        self.last_used[evicted_slots] = self.clock
        slots = np.full(len(rows) + 8, len(self.slot_to_row))
        slots[: len(evicted_slots)] = evicted_slots
        return np.asarray(slots * self.stride)


@compile_loop
def add_weighted_rows(values: Array, offsets: Indices, weights: Array, first: int, sums: Array) -> None:
    """sums += Σ_k weights[k] values[offsets[k] + first :]. Unrolled by four to overlap memory reads."""
    last = len(offsets) - 1
    for k in range(0, len(offsets), 4):
        k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
        s0 = load_scalar(offsets, k) + first
        s1 = load_scalar(offsets, k1) + first
        s2 = load_scalar(offsets, k2) + first
        s3 = load_scalar(offsets, k3) + first
        w0 = load_scalar(weights, k)
        w1 = load_scalar(weights, k1) * (k1 > k)
        w2 = load_scalar(weights, k2) * (k2 > k1)
        w3 = load_scalar(weights, k3) * (k3 > k2)
        for i in range(len(sums)):
            sums[i] += (w0 * load_scalar(values, s0 + i) + w1 * load_scalar(values, s1 + i)) + (
                w2 * load_scalar(values, s2 + i) + w3 * load_scalar(values, s3 + i)
            )


@compile_loop
def gather_submatrix(values: Array, offsets: Indices, columns: Indices, out: Array, out_offsets: Indices) -> None:
    """Fill the last rows of a symmetric matrix, and so its last columns, from the full rows at `offsets`.

    `out_offsets` has the offset of each row of `out`. Only the lower triangle is read; the rest is mirrored.
    """
    first = len(columns) - len(offsets)
    for r in range(first, len(columns)):
        offset, next_offset = (
            load_scalar(offsets, r - first),
            load_scalar(offsets, min(r - first + 1, len(offsets) - 1)),
        )
        for c in range(r + 1):
            prefetch_element(values, next_offset + load_scalar(columns, c))
            out[np.uint64(r), c] = load_scalar(values, offset + load_scalar(columns, c))
    for c in range(0, len(columns), 8):
        for r in range(max(c, first // 8 * 8), len(columns), 8):
            if r > c and r + 8 <= len(columns):
                transpose_block(out, r * out.shape[1] + c, out.shape[1], out, out_offsets, c, r)
            else:
                for i in range(r, min(r + 8, len(columns))):
                    for j in range(c, min(c + 8, i)):
                        out[j, i] = out[i, j]
