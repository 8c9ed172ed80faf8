"""The inner loop: SMO steps on a subproblem."""

import numpy as np

from svmbench.kernels.lazy_gram import LazyGram, compute_gram_row
from svmbench.numerics.arrays import Array, U
from svmbench.numerics.jit import compile_loop, compile_subroutine
from svmbench.numerics.simd import (
    MASKED,
    WIDTH,
    approximate_power_ratio,
    broadcast_scalar,
    fma,
    get_max_tag,
    load_as_float64,
    load_scalar,
    load_vector,
    max_lanes,
    max_vectors,
    prefetch_element,
    store_vector,
    tag_lanes,
)

from .subproblem import Subproblem

OVERRELAXATION = 0.8
SCORE_SCALE = 2.0**512  # keeps the result of `approximate_power_ratio` above zero
PREFETCH_DISTANCE = 256  # values; hardware prefetching starts too late for rows this short
STEPS_PER_TURN = 4  # of one group of two; each turn costs one more pass over g


@compile_subroutine(forceinline=True)
def _prefetch_range(K: Array, start: int, length: int) -> None:
    for c in range(0, length, 512 // np.finfo(K.dtype).bits):  # unlike `itemsize`, a compile-time constant
        prefetch_element(K, start + c)


@compile_subroutine(forceinline=True)
def _compute_violation(subproblem: Subproblem, size: int, start: int) -> float:
    """Return the violation in the group whose first variable is `start`."""
    max_g = max_negated_g = broadcast_scalar(-np.inf)
    for k in range(0, size, WIDTH):
        g = load_vector(subproblem.g, k)
        max_g = max_vectors(tag_lanes(g, load_vector(subproblem.can_increase, start + k)), max_g)
        max_negated_g = max_vectors(tag_lanes(0.0 - g, load_vector(subproblem.can_decrease, start + k)), max_negated_g)
    return max_lanes(max_g) + max_lanes(max_negated_g)  # type: ignore[no-any-return]


@compile_loop
def run_smo_steps(
    subproblem: Subproblem, lazy_gram: LazyGram, size: int, reduction: float, tolerance: float, max_steps: int
) -> tuple[int, float, float]:
    """Take up to `max_steps` steps, until the violation has fallen by the factor `reduction` or to `tolerance`.

    Return the step count, the effective tolerance and the objective gain. Two groups take turns.
    """
    stride, group_count = subproblem.K.shape[1], subproblem.group_count
    for group in range(group_count):
        tolerance = max(tolerance, reduction * _compute_violation(subproblem, size, group * stride))
    step_count, gain, group, converged_count = 0, 0.0, 0, 0
    while step_count < max_steps and converged_count < group_count:
        limit = max_steps - step_count if group_count == 1 else min(max_steps - step_count, STEPS_PER_TURN)
        turn_steps, turn_gain = _run_group_steps(subproblem, lazy_gram, size, group * stride, tolerance, limit)
        converged_count = (0 if turn_steps else converged_count) + (turn_steps < limit)
        step_count, gain, group = step_count + turn_steps, gain + turn_gain, group_count - 1 - group
    return step_count, tolerance, gain


@compile_subroutine()
def _run_group_steps(
    subproblem: Subproblem, lazy_gram: LazyGram, size: int, start: int, tolerance: float, max_steps: int
) -> tuple[int, float]:
    """Take steps in the group whose first variable is `start`. Return their count and the objective gain.

    A pair's Newton step is lengthened by up to OVERRELAXATION, in proportion to the rows' similarity: any factor
    below 2 still gains, and it oscillates less.
    """
    K, diagonal, g, delta = subproblem.K, subproblem.diagonal, subproblem.g, subproblem.delta[start:]
    lower, upper = subproblem.lower[start:], subproblem.upper[start:]
    can_increase, can_decrease = subproblem.can_increase[start:], subproblem.can_decrease[start:]
    stride, prefetch_length, last_vector = K.shape[1], min(size, PREFETCH_DISTANCE), size - WIDTH
    i = j = step_count = 0
    step = gain = 0.0
    while True:
        if lazy_gram.is_row_missing[j]:
            compute_gram_row(K, j, lazy_gram)
        best = broadcast_scalar(-np.inf)
        for k in range(0, size, WIDTH):
            _prefetch_range(K, j * stride + min(k + PREFETCH_DISTANCE, last_vector), WIDTH)
            gk = fma(load_as_float64(K, j * stride + k) - load_as_float64(K, i * stride + k), step, load_vector(g, k))
            store_vector(g, k, gk)
            best = max_vectors(tag_lanes(gk, load_vector(can_increase, k)), best)
        i = get_max_tag(best)
        if step_count == max_steps or load_scalar(can_increase, i) == MASKED:
            return step_count, gain

        # A second index gives a gain of g_difference² / curvature, and a step of g_difference / curvature.
        # A score between the two saves a fifth of the steps on ill-conditioned subproblems.
        if lazy_gram.is_row_missing[i]:
            compute_gram_row(K, i, lazy_gram)
        _prefetch_range(K, i * stride, prefetch_length)
        g_i, diagonal_i = load_scalar(g, i), load_scalar(diagonal, i)
        best = broadcast_scalar(0.0)
        for k in range(0, size, WIDTH):
            _prefetch_range(K, i * stride + min(k + PREFETCH_DISTANCE, last_vector), WIDTH)
            curvature = max_vectors(
                fma(load_as_float64(K, i * stride + k), -2.0, load_vector(diagonal, k) + diagonal_i), 4 * U * diagonal_i
            )
            best = max_vectors(
                tag_lanes(
                    approximate_power_ratio(fma(load_vector(g, k), -SCORE_SCALE, g_i * SCORE_SCALE), curvature),
                    load_vector(can_decrease, k),
                ),
                best,
            )
        j = get_max_tag(best)
        _prefetch_range(K, j * stride, prefetch_length)
        violation = g_difference = g_i - load_scalar(g, j)
        if g_difference <= tolerance:
            best = broadcast_scalar(0.0)
            for k in range(0, size, WIDTH):
                best = max_vectors(tag_lanes(g_i - load_vector(g, k), load_vector(can_decrease, k)), best)
            violation = max_lanes(best)
        if violation <= tolerance or load_scalar(can_decrease, j) == MASKED or not g_difference > 0:
            return step_count, gain

        curvature = max(
            diagonal_i + load_scalar(diagonal, j) - 2 * load_scalar(K, i * stride + j),
            4 * U * (diagonal_i + load_scalar(diagonal, j)),
        )
        distance_i = load_scalar(upper, i) - load_scalar(delta, i)
        distance_j = load_scalar(delta, j) - load_scalar(lower, j)
        similarity = min(max(1 - curvature / (diagonal_i + load_scalar(diagonal, j)), 0.0), 1.0)
        step = min((1 + OVERRELAXATION * similarity) * g_difference / curvature, min(distance_i, distance_j))
        at_bound_i, at_bound_j = distance_i <= step * (1 + 16 * U), distance_j <= step * (1 + 16 * U)
        p, q = np.uint64(i), np.uint64(j)
        delta[p] = upper[p] if at_bound_i else delta[p] + step
        delta[q] = lower[q] if at_bound_j else delta[q] - step
        can_increase[p], can_decrease[p] = MASKED if at_bound_i else i, i
        can_increase[q], can_decrease[q] = j, MASKED if at_bound_j else j
        gain += step * (g_difference - step * curvature / 2)
        step_count += 1
