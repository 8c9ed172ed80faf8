"""A kernel matrix of short dense rows, in which each row is computed only when it is first needed."""

from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array, Indices, Mask
from ..numerics.jit import allow_compiled_calls, compile_loop, compile_subroutine
from ..numerics.simd import (
    SPAN,
    TAG_COUNT,
    WIDTH,
    allocate_aligned,
    broadcast_like,
    fma,
    load_scalar,
    load_span,
    load_vector,
    store_vector,
)
from .parameters import KernelParameters, apply_kernel_function, compute_accumulator_start
from .row_storage import RowStorage

MAX_FEATURE_VALUES = 50_000  # computing a row reads all of `features`, which must stay in the processor's cache


class LazyGram(NamedTuple):
    is_row_missing: Mask  # whether each row of the matrix has yet to be computed
    features: Array  # (d + 1, size), padded: a column for each point; the last row holds its accumulator start
    size: int
    parameters: KernelParameters


# For a complete matrix, by its dtype.
NO_LAZY_ROWS = {
    np.dtype(dtype): LazyGram(np.zeros(TAG_COUNT, bool), np.empty((0, 0), dtype), 0, KernelParameters(0.0, 0.0, 0))
    for dtype in (np.float32, np.float64)
}


def is_lazy_gram_cheaper(storage: RowStorage, size: int, row_fraction: float) -> bool:
    """Whether computing `row_fraction` of the rows one by one costs less than tiles for half of the matrix."""
    return (
        not storage.is_sparse
        and size * storage.d <= MAX_FEATURE_VALUES
        and row_fraction * (11 + storage.d) < 10 + 0.28 * storage.d
    )


@allow_compiled_calls
def begin_lazy_gram(storage: RowStorage, rows: Indices, parameters: KernelParameters, K: Array) -> LazyGram:
    """Write only the diagonal of the kernel matrix of `rows`. K comes from `allocate_gram_buffer`."""
    lazy_gram = LazyGram(
        np.zeros(len(K), np.bool_), allocate_aligned(storage.d + 1, K.shape[1], K.dtype), len(rows), parameters
    )
    _initialize_lazy_gram(storage, rows, lazy_gram, K)
    return lazy_gram


@compile_loop
def _initialize_lazy_gram(storage: RowStorage, rows: Indices, lazy_gram: LazyGram, K: Array) -> None:
    scale, shift, degree = lazy_gram.parameters.scale, lazy_gram.parameters.shift, lazy_gram.parameters.degree
    for c in range(-(-len(rows) // SPAN) * SPAN):
        i = load_scalar(rows, min(c, len(rows) - 1))
        for k in range(storage.d):
            lazy_gram.features[k, c] = load_scalar(storage.values, i * storage.d + k)
        lazy_gram.features[storage.d, c] = compute_accumulator_start(
            load_scalar(storage.norms, i), lazy_gram.parameters
        )
        if c < len(rows):
            lazy_gram.is_row_missing[c], K[c, c] = True, (scale * load_scalar(storage.norms, i) + shift) ** degree


@compile_subroutine()
def compute_gram_row(K: Array, i: int, lazy_gram: LazyGram) -> None:
    """Fill row i and pad it with zeros to whole vectors. K[i, i] is preserved, since callers may have added to it."""
    missing, features = lazy_gram.is_row_missing, lazy_gram.features
    size, parameters = lazy_gram.size, lazy_gram.parameters
    d, stride, start, diagonal_entry = len(features) - 1, features.shape[1], i * K.shape[1], K[i, i]
    uses_products, squared_norm = (
        parameters.degree > 0 or parameters.by_norms,
        -2 * load_scalar(features, d * stride + i),
    )
    # A whole span of differences and of their sums would not fit the registers.
    for c in range(0, 0 if uses_products else -(-size // SPAN) * SPAN, 2 * WIDTH):
        left = right = broadcast_like(load_vector(features, 0), 0.0)
        for k in range(d):
            v = load_vector(features, k * stride + c) - load_scalar(features, k * stride + i)
            left = fma(v, v, left)
            v = load_vector(features, k * stride + c + WIDTH) - load_scalar(features, k * stride + i)
            right = fma(v, v, right)
        store_vector(K, start + c, left)
        store_vector(K, start + c + WIDTH, right)
    for c in range(0, size, SPAN):
        accumulator = load_span(features, d * stride + c) if uses_products else load_span(K, start + c)
        for k in range(d if uses_products else 0):
            accumulator = fma(load_span(features, k * stride + c), load_scalar(features, k * stride + i), accumulator)
        store_vector(K, start + c, apply_kernel_function(accumulator, squared_norm, parameters))
    for c in range(size, min(size // WIDTH * WIDTH + WIDTH, stride)):
        K[i, c] = 0.0
    K[i, i], missing[i] = diagonal_entry, False


@compile_loop
def complete_gram(K: Array, lazy_gram: LazyGram) -> None:
    """Compute every row of K that is still missing."""
    for i in range(lazy_gram.size):
        if lazy_gram.is_row_missing[i]:
            compute_gram_row(K, i, lazy_gram)
