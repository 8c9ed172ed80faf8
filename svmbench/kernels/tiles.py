"""Kernel values in tiles: SPAN rows of B are packed as the columns of a panel, and combined with TILE_ROWS rows of A.

Each value comes from the same operations at any position in a tile, so results do not depend on the thread count.
The arithmetic, the workspace and any matrix that is written have the element type of the rows: float64 or float32.
"""

from math import log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..numerics.arrays import Array, Indices, U
from ..numerics.jit import allow_compiled_calls, compile_loop, compile_subroutine
from ..numerics.simd import (
    SPAN,
    WIDTH,
    allocate_aligned,
    broadcast_span,
    dot_spans,
    fma,
    load_scalar,
    load_span,
    load_vector,
    max_vectors,
    prefetch_element,
    store_vector,
    transpose_block,
)
from .parameters import LOG2_E, KernelParameters, apply_kernel_function, compute_accumulator_start
from .row_storage import BAND_WIDTH, RowStorage

TILE_ROWS = 24  # a tile has SPAN columns, one for each of the panel's points (rows of B)
CANCELLATION_THRESHOLD = (
    16.0  # above this γ‖x‖², a sparse row's distances to near neighbours are recomputed from differences
)


class Workspace(NamedTuple):
    """One thread's scratch memory."""

    panel: Array  # a row for each feature, a column for each point; if dense, in slices of WIDTH points
    feature_to_row: NDArray[np.int32]  # empty unless the panel omits absent features; those map to row 0, all zeros
    norms: Array  # of the panel's points
    accumulator_starts: Array  # the initial values of inner products with the panel's points
    weights: Array  # of the panel's points; 0 where it is padded
    tile: Array  # (TILE_ROWS, SPAN), flat
    error_bounds: Array  # shaped like `tile`: the cancellation error of each sparse distance, in units of U


def allocate_workspace(B: RowStorage) -> Workspace:
    is_compact = B.is_sparse and B.band_count == 1 and B.d > 2 * BAND_WIDTH
    panel_row_count = min(B.d, SPAN * B.max_row_length) + 1 if is_compact else B.d + 1
    memory = allocate_aligned(3 + 2 * TILE_ROWS + panel_row_count, SPAN, B.values.dtype).ravel()
    tile_offset, bounds_offset, panel_offset = 3 * SPAN, (3 + TILE_ROWS) * SPAN, (3 + 2 * TILE_ROWS) * SPAN
    return Workspace(
        panel=memory[panel_offset:],
        feature_to_row=np.zeros(B.d if is_compact else 0, np.int32),
        norms=memory[:SPAN],
        accumulator_starts=memory[SPAN : 2 * SPAN],
        weights=memory[2 * SPAN : tile_offset],
        tile=memory[tile_offset:bounds_offset],
        error_bounds=memory[bounds_offset:panel_offset],
    )


@compile_subroutine(forceinline=True)
def get_band_range(A: RowStorage, i: int, band: int) -> tuple[int, int]:
    """The range of `A.values` that holds this band of sparse row i. Adding 0 widens the int32 bounds to int64."""
    return load_scalar(A.starts, band * len(A.norms) + i) + 0, load_scalar(A.starts, band * len(A.norms) + i + 1) + 0


@compile_subroutine(forceinline=True)
def get_row_length(A: RowStorage, i: int) -> int:
    """The number of values stored in sparse row i."""
    length = 0
    for band in range(A.band_count):
        begin, end = get_band_range(A, i, band)
        length += end - begin
    return length


@compile_subroutine()
def pack_panel(B: RowStorage, columns: Indices, weights: Array, panel_start: int, workspace: Workspace) -> None:
    """Pack the panel that starts at columns[panel_start]. Call `unpack_panel` before packing another."""
    panel, feature_to_row = workspace.panel, workspace.feature_to_row
    next_panel_row = 1
    for panel_row in range(1 if len(feature_to_row) or not len(B.starts) else B.d):
        store_vector(panel, panel_row * SPAN, broadcast_span(0.0))
    store_vector(workspace.accumulator_starts, 0, broadcast_span(0.0))
    for lane in range(SPAN):
        is_column = panel_start + lane < len(columns)
        j = load_scalar(columns, panel_start + lane if is_column else panel_start)
        workspace.norms[lane] = load_scalar(B.norms, j)
        workspace.weights[lane] = load_scalar(weights, panel_start + lane) if is_column and len(weights) else 0.0
        if not len(B.starts):
            lane_offset = lane // WIDTH * WIDTH * B.d + lane % WIDTH
            for k in range(B.d):
                panel[np.uint64(lane_offset + k * WIDTH)] = load_scalar(B.values, j * B.d + k)
            continue
        for band in range(B.band_count if is_column else 0):
            begin, end = get_band_range(B, j, band)
            for k in range(begin, end):
                feature = load_scalar(B.indices, k)
                if len(feature_to_row) and load_scalar(feature_to_row, feature) == 0:
                    feature_to_row[feature] = next_panel_row
                    store_vector(panel, next_panel_row * SPAN, broadcast_span(0.0))
                    next_panel_row += 1
                panel[
                    np.uint64((load_scalar(feature_to_row, feature) if len(feature_to_row) else feature) * SPAN + lane)
                ] = load_scalar(B.values, k)


@compile_subroutine()
def unpack_panel(B: RowStorage, columns: Indices, panel_start: int, workspace: Workspace) -> None:
    """Reset the entries of `feature_to_row` that `pack_panel` set."""
    for lane in range(panel_start, panel_start + SPAN):
        if lane < len(columns) and len(workspace.feature_to_row):
            begin, end = get_band_range(B, load_scalar(columns, lane), 0)
            for k in range(begin, end):
                workspace.feature_to_row[load_scalar(B.indices, k)] = 0


@compile_subroutine(forceinline=True)
def get_tile_row_count(rows: Indices, start: int) -> int:
    """The number of rows in the tile that begins at rows[start]."""
    return min(TILE_ROWS, len(rows) - start)


@compile_subroutine(forceinline=True)
def _compute_dense_tile(
    A: RowStorage,
    rows: Indices,
    start: int,
    row_count: int,
    c: int,
    term_count: int,
    distances: bool,
    workspace: Workspace,
) -> None:
    """Squared distances or inner products for the panel's slice at column c. `term_count` is 0 for a padding slice.

    Differences are taken before squaring, so a common offset causes no cancellation.
    """
    x, d, panel, tile, last = A.values, A.d, workspace.panel, workspace.tile, start + row_count - 1
    for r in range(0, row_count, 6):
        i = start + r
        i0, i1, i2 = (
            load_scalar(rows, i) * d,
            load_scalar(rows, min(i + 1, last)) * d,
            load_scalar(rows, min(i + 2, last)) * d,
        )
        i3, i4, i5 = (
            load_scalar(rows, min(i + 3, last)) * d,
            load_scalar(rows, min(i + 4, last)) * d,
            load_scalar(rows, min(i + 5, last)) * d,
        )
        s0 = s1 = s2 = s3 = s4 = s5 = load_vector(workspace.accumulator_starts, c)
        if distances:
            for k in range(term_count):
                p = load_vector(panel, c * d + k * WIDTH)
                v = p - load_scalar(x, i0 + k)
                s0 = fma(v, v, s0)
                v = p - load_scalar(x, i1 + k)
                s1 = fma(v, v, s1)
                v = p - load_scalar(x, i2 + k)
                s2 = fma(v, v, s2)
                v = p - load_scalar(x, i3 + k)
                s3 = fma(v, v, s3)
                v = p - load_scalar(x, i4 + k)
                s4 = fma(v, v, s4)
                v = p - load_scalar(x, i5 + k)
                s5 = fma(v, v, s5)
        else:
            for k in range(term_count):
                p = load_vector(panel, c * d + k * WIDTH)
                s0 = fma(p, load_scalar(x, i0 + k), s0)
                s1 = fma(p, load_scalar(x, i1 + k), s1)
                s2 = fma(p, load_scalar(x, i2 + k), s2)
                s3 = fma(p, load_scalar(x, i3 + k), s3)
                s4 = fma(p, load_scalar(x, i4 + k), s4)
                s5 = fma(p, load_scalar(x, i5 + k), s5)
        store_vector(tile, r * SPAN + c, s0)
        store_vector(tile, (r + 1) * SPAN + c, s1)
        store_vector(tile, (r + 2) * SPAN + c, s2)
        store_vector(tile, (r + 3) * SPAN + c, s3)
        store_vector(tile, (r + 4) * SPAN + c, s4)
        store_vector(tile, (r + 5) * SPAN + c, s5)


@compile_subroutine(forceinline=True)
def _add_band_products(A: RowStorage, i: int, band: int, products: Any, workspace: Workspace) -> Any:
    """Add the inner products of the panel with one band of row i."""
    begin, end = get_band_range(A, i, band)
    if len(workspace.feature_to_row):
        for k in range(begin, end):
            products = fma(
                load_span(workspace.panel, load_scalar(workspace.feature_to_row, load_scalar(A.indices, k)) * SPAN),
                load_scalar(A.values, k),
                products,
            )
    else:
        for k in range(begin, end):
            products = fma(
                load_span(workspace.panel, load_scalar(A.indices, k) * SPAN), load_scalar(A.values, k), products
            )
    return products


@compile_subroutine(forceinline=True)
def _compute_sparse_tile(
    A: RowStorage, rows: Indices, start: int, row_count: int, distances: bool, workspace: Workspace
) -> None:
    """Inner products or, with `distances`, squared distances and their `error_bounds`."""
    tile = workspace.tile
    for band in range(A.band_count):
        for r in range(row_count):
            i = load_scalar(rows, start + r)
            accumulator = _add_band_products(
                A, i, band, load_span(tile, r * SPAN) if band else load_span(workspace.accumulator_starts, 0), workspace
            )
            if distances and band == A.band_count - 1:
                # The inner product costs a rounding for each term, the norms two, and their sum one.
                norms = load_span(workspace.norms, 0) + load_scalar(A.norms, i)
                accumulator = max_vectors(fma(accumulator, -2.0, norms), 0.0)
                store_vector(workspace.error_bounds, r * SPAN, norms * (get_row_length(A, i) + 3.0))
            store_vector(tile, r * SPAN, accumulator)


@compile_subroutine()
def _recompute_near_distances(
    A: RowStorage, i: int, B: RowStorage, columns: Indices, panel_start: int, gamma: float, workspace: Workspace, r: int
) -> None:
    """Recompute from differences the small distances in tile row r. It holds row i of A, whose norm is large."""
    # At larger distances, K is so small that its error is negligible.
    distance_threshold = (log(gamma * load_scalar(A.norms, i) / CANCELLATION_THRESHOLD) + 3) / gamma
    for lane in range(min(SPAN, len(columns) - panel_start)):
        tile_index = np.uint64(r * SPAN + lane)
        if workspace.tile[tile_index] - U * workspace.error_bounds[tile_index] < distance_threshold:
            j = load_scalar(columns, panel_start + lane)
            distance = 0.0
            for band in range(A.band_count):
                (p, p_end), (q, q_end) = get_band_range(A, i, band), get_band_range(B, j, band)
                while p < p_end or q < q_end:
                    feature_a = load_scalar(A.indices, p) if p < p_end else A.d
                    feature_b = load_scalar(B.indices, q) if q < q_end else A.d
                    difference = (load_scalar(A.values, p) if feature_a <= feature_b else 0.0) - (
                        load_scalar(B.values, q) if feature_b <= feature_a else 0.0
                    )
                    distance += difference * difference
                    p, q = p + (feature_a <= feature_b), q + (feature_b <= feature_a)
            workspace.tile[tile_index], workspace.error_bounds[tile_index] = (
                distance,
                (get_row_length(A, i) + get_row_length(B, j) + 2.0) * distance,
            )


@compile_subroutine(forceinline=True)
def compute_tile(
    A: RowStorage,
    rows: Indices,
    start: int,
    B: RowStorage,
    columns: Indices,
    panel_start: int,
    parameters: KernelParameters,
    workspace: Workspace,
) -> None:
    """Fill the tile from rows[start] with squared distances or inner products, as `parameters` requires."""
    row_count, distances = get_tile_row_count(rows, start), parameters.degree == 0 and not parameters.by_norms
    if not len(A.starts):
        for c in range(0, SPAN, WIDTH):
            _compute_dense_tile(
                A, rows, start, row_count, c, A.d if panel_start + c < len(columns) else 0, distances, workspace
            )
        return
    _compute_sparse_tile(A, rows, start, row_count, distances, workspace)
    gamma = parameters.scale * (-1 / LOG2_E)
    for r in range(row_count if distances else 0):
        if gamma * load_scalar(A.norms, load_scalar(rows, start + r)) > CANCELLATION_THRESHOLD:
            _recompute_near_distances(A, load_scalar(rows, start + r), B, columns, panel_start, gamma, workspace, r)


@compile_subroutine()
def _apply_kernel_to_tile(
    A: RowStorage,
    rows: Indices,
    start: int,
    parameters: KernelParameters,
    is_fused: bool,
    sums: Array,
    store_in_tile: bool,
    out: Array,
    starts: Indices,
    mirror_offset: int,
    workspace: Workspace,
) -> None:
    """Convert the tile to kernel values. Add their weighted sums to `sums`, unless it is empty.

    With `is_fused`, the inner products are computed here instead of read from the tile. With `store_in_tile`, the
    kernel values replace the tile's contents. Unless `mirror_offset` is negative, row r is also written at
    out[starts[start + r] + mirror_offset], where the arithmetic hides the memory latency.

    This function is not inlined, so that the exponential has all the registers.
    """
    for r in range(get_tile_row_count(rows, start)):
        i = load_scalar(rows, start + r)
        accumulator = (
            _add_band_products(A, i, 0, load_span(workspace.accumulator_starts, 0), workspace)
            if is_fused
            else load_span(workspace.tile, r * SPAN)
        )
        K = apply_kernel_function(accumulator, load_scalar(A.norms, i), parameters)
        if store_in_tile:
            store_vector(workspace.tile, r * SPAN, K)
        if mirror_offset >= 0:
            store_vector(out, load_scalar(starts, start + r) + mirror_offset, K)
            for c in range(0, SPAN, 8):
                prefetch_element(
                    out, load_scalar(starts, min(start + r + TILE_ROWS, len(rows) - 1)) + mirror_offset + c
                )
        if len(sums):
            sums[np.uint64(i)] += dot_spans(K, load_span(workspace.weights, 0))


@compile_loop
def process_tiles(
    A: RowStorage,
    rows: Indices,
    B: RowStorage,
    columns: Indices,
    parameters: KernelParameters,
    weights: Array,
    sums: Array,
    out: Array,
    starts: Indices,
    offset: int,
    symmetric: bool,
    workspace: Workspace,
) -> None:
    """Evaluate K(A[rows[r]], B[columns[c]]) for every r and c.

    Unless `sums` is empty, add Σ_c weights[c] K to sums[rows[r]].
    Unless `starts` is empty, write K to out[starts[c] + offset + r]. Up to 7 further values of r and of c are written
    too, so `starts` and `out` must be padded, as by `allocate_gram_buffer`. With `symmetric`, `columns` is a prefix
    of `rows`, and values above the diagonal are mirrored, not computed.
    """
    tile = workspace.tile
    # Short sparse rows go from products to kernel values without leaving the registers.
    is_fused = len(A.starts) > 0 and A.band_count == 1 and (parameters.degree > 0 or parameters.by_norms)
    for panel_start in range(0, len(columns), SPAN):
        pack_panel(B, columns, weights, panel_start, workspace)
        store_vector(
            workspace.accumulator_starts, 0, compute_accumulator_start(load_span(workspace.norms, 0), parameters)
        )
        output_column_count = min(SPAN, len(columns) - panel_start) if len(starts) else 0
        mirror_offset = offset + panel_start if symmetric else -1
        for start in range(panel_start if symmetric else 0, len(rows), TILE_ROWS):
            for c in range(output_column_count):  # too many streams for the hardware prefetcher
                for r in range(0, TILE_ROWS, 8):
                    prefetch_element(out, load_scalar(starts, panel_start + c) + offset + start + r)
            row_count = get_tile_row_count(rows, start)
            if not is_fused:
                compute_tile(A, rows, start, B, columns, panel_start, parameters, workspace)
            _apply_kernel_to_tile(
                A,
                rows,
                start,
                parameters,
                is_fused,
                sums,
                output_column_count > 0,
                out,
                starts,
                mirror_offset,
                workspace,
            )
            for c in range(0, output_column_count, 8):
                for r in range(0, row_count, 8):
                    transpose_block(tile, r * SPAN + c, SPAN, out, starts, panel_start + c, offset + start + r)
        unpack_panel(B, columns, panel_start, workspace)


@allow_compiled_calls
def allocate_gram_buffer(size: int, dtype: DTypeLike = np.float64) -> Array:
    """An uninitialised matrix, padded so that `process_tiles` can write a `size` × `size` matrix into it."""
    # The 16 also keeps rows from being a power of two apart, where they would compete for the same cache lines.
    return allocate_aligned(size + 8, -(-size // SPAN) * SPAN + 16, dtype)


def estimate_cost_ns(A: RowStorage) -> float:
    """The approximate time to compute one kernel value."""
    return 0.4 + A.row_length * (0.05 if A.is_sparse else 0.02)
