"""A working set's subproblem, whose kernel matrix fits in memory, and its copying from and to the dual."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from svmbench.kernels.tiles import allocate_gram_buffer
from svmbench.numerics.arrays import Array, Indices, U
from svmbench.numerics.jit import allow_compiled_calls, compile_loop, compile_subroutine
from svmbench.numerics.simd import MASKED, WIDTH, allocate_aligned, load_scalar

from .dual import Dual


class Subproblem(NamedTuple):
    """Maximise g·δ − ½ δᵀKδ, where δ is the change in β, over bounded variables whose sum is 0 in each group.

    With one group, each row has one variable, which stays on one side of β = 0. With two, each row has a variable for
    each side, and its δ is their sum. The variable of a group and row k has the index group · K.shape[1] + k.
    The vectors are padded with variables that are fixed, so that no loop needs a scalar remainder.
    """

    group_count: int
    K: Array  # with the ridge; float64 or float32
    diagonal: Array  # K's diagonal, slightly increased so that no pair's curvature is zero
    g: Array  # plus `g_offsets`
    g_offsets: Array  # s ρ − b; centring preserves the precision of differences between entries
    # One entry for each variable:
    lower: Array
    upper: Array
    delta: Array
    can_increase: Indices  # the index of the variable's row if it is below its upper bound, else MASKED
    can_decrease: Indices  # likewise for the lower bound

    def get_free_indices(self, size: int) -> Indices:
        indices = np.flatnonzero((self.can_increase[:size] | self.can_decrease[:size]) != MASKED)
        if self.group_count == 1:
            return indices
        second = slice(len(self.g), len(self.g) + size)
        is_free = (self.can_increase[second] | self.can_decrease[second]) != MASKED
        return np.concatenate([indices, second.start + np.flatnonzero(is_free)])


@allow_compiled_calls
def allocate_subproblem(size: int, group_count: int, dtype: DTypeLike) -> Subproblem:
    K = allocate_gram_buffer(size, dtype)
    vectors = allocate_aligned(13, K.shape[1], np.float64)
    variables = vectors[3:].reshape(5, -1)
    masks = variables[3:].view(np.int64)
    # Indexing is several times as fast as unpacking.
    return Subproblem(
        group_count, K, vectors[0], vectors[1], vectors[2], variables[0], variables[1], variables[2], masks[0], masks[1]
    )


@compile_subroutine(forceinline=True)
def _set_variable(subproblem: Subproblem, index: int, tag: int, lower: float, upper: float) -> None:
    v = np.uint64(index)
    subproblem.lower[v], subproblem.upper[v], subproblem.delta[v] = lower, upper, 0.0
    subproblem.can_increase[v] = tag if upper > 0 else MASKED
    subproblem.can_decrease[v] = tag if lower < 0 else MASKED


@compile_loop
def load_subproblem(
    dual: Dual,
    working_set: Indices,
    b: float,
    rho: float,
    unused_sum: float,
    is_new_matrix: bool,
    subproblem: Subproblem,
) -> float:
    """Copy `working_set` from `dual`. A new matrix holds only kernel values so far, possibly only the diagonal.

    `unused_sum` is τ − Σ|β|. Adding to both α of a row leaves β unchanged, so that is how the subproblem gets to use
    it. Return the part that it did not get.
    """
    size, K = len(working_set), subproblem.K
    padded_size = -(-size // WIDTH) * WIDTH
    for k in range(padded_size):
        i, tag = load_scalar(working_set, min(k, size - 1)), k if k < size else MASKED
        g, beta = load_scalar(dual.g, i), load_scalar(dual.beta, i)
        lower, upper = load_scalar(dual.lower, i), load_scalar(dual.upper, i)
        if i == dual.row_count or (dual.group_count == 2 and dual.is_paired) or (dual.group_count == 1 and rho == 0):
            side = 0.0  # both sides have the same g
        else:
            side = np.copysign(1.0, (beta if beta else g - b) if dual.is_paired else upper + lower)
        subproblem.g_offsets[k] = side * rho - b
        subproblem.g[k] = g + subproblem.g_offsets[k]
        if dual.group_count == 1:
            min_delta, max_delta = (0.0 if side > 0 else lower) - beta, (0.0 if side < 0 else upper) - beta
            _set_variable(subproblem, k, tag, min_delta, max_delta)
            continue
        added_sum = min(unused_sum, upper - abs(beta)) if unused_sum > 0 and k < size else 0.0
        unused_sum -= added_sum
        positive_alpha, negative_alpha = max(beta, 0.0) + added_sum / 2, max(-beta, 0.0) + added_sum / 2
        _set_variable(subproblem, k, tag, -positive_alpha, upper - max(beta, 0.0) - added_sum / 2)
        _set_variable(subproblem, K.shape[1] + k, tag, lower + max(-beta, 0.0) + added_sum / 2, negative_alpha)
    if is_new_matrix:
        row_count = (
            size - 1 if load_scalar(working_set, size - 1) == dual.row_count else size
        )  # without the slack variable
        max_diagonal = 0.0
        for k in range(size):
            for column in range(row_count if k < row_count else 0, padded_size):
                K[np.uint64(k), np.uint64(column)] = 0.0
            K[k, k] += load_scalar(dual.ridge, load_scalar(working_set, k))
            max_diagonal = max(max_diagonal, K[k, k])
        for k in range(padded_size):
            subproblem.diagonal[k] = (
                K[k, k] * (1 + 8 * U) + 1e-60 * max_diagonal if k < size and max_diagonal else 1e-60
            )
    return unused_sum


@compile_loop
def store_subproblem(
    dual: Dual, working_set: Indices, subproblem: Subproblem, changed_rows: Indices, changes: Array
) -> tuple[int, float, float]:
    """Copy the result to `dual`, and fill `changed_rows` and `changes`.

    Return their length, the objective gain, and the part of τ that the subproblem left unused.
    """
    changed_count, gain, unused_sum = 0, 0.0, 0.0
    for k in range(len(working_set)):
        i, delta, g = load_scalar(working_set, k), load_scalar(subproblem.delta, k), load_scalar(subproblem.g, k)
        g_offset, snap_threshold = load_scalar(subproblem.g_offsets, k), 16 * U * abs(delta)
        if dual.group_count == 2:
            v = subproblem.K.shape[1] + k
            negative_delta = load_scalar(subproblem.delta, v)
            positive_alpha = delta - load_scalar(subproblem.lower, k)
            unused_sum += 2 * max(min(positive_alpha, load_scalar(subproblem.upper, v) - negative_delta), 0.0)
            delta += negative_delta
            snap_threshold += 16 * U * abs(negative_delta)
        gain += delta * (load_scalar(dual.g, i) + g_offset + g) / 2
        if delta != 0:
            beta = load_scalar(dual.beta, i) + delta
            lower, upper = load_scalar(dual.lower, i), load_scalar(dual.upper, i)
            beta = 0.0 if abs(beta) <= snap_threshold else beta
            dual.beta[i] = (
                upper if beta >= upper - snap_threshold else lower if beta <= lower + snap_threshold else beta
            )
        if i == dual.row_count:  # the slack variable
            dual.g[i] = -load_scalar(dual.ridge, i) * load_scalar(dual.beta, i) + 0.0
        else:
            dual.g[i] = g - g_offset
            changed_rows[changed_count], changes[changed_count] = i, delta
            changed_count += delta != 0
    return changed_count, gain, unused_sum
