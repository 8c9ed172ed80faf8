"""Working set selection: the size of the next subproblem, and its variables."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from svmbench.numerics.arrays import Array, Indices, Mask
from svmbench.numerics.jit import compile_loop, compile_subroutine
from svmbench.numerics.simd import TAG_COUNT, load_scalar

from .dual import Dual
from .kernel_providers import KernelProvider, LinearKernel
from .mixed_precision import Float32Kernel
from .optimality import OptimalityState

SINGLE_SUBPROBLEM_MAX_ROWS = 1400  # up to this size, the working set is the whole problem
MIN_SIZE, STORED_KERNEL_SIZE, DEFAULT_SIZE, MAX_SIZE = 128, 512, 640, 1536  # of a working set
FLOAT32_SIZE = 896  # replaces DEFAULT_SIZE; its matrix takes as much memory


class WorkingSetSelector:
    """`is_stored` is always that of the current KernelProvider, which may change between calls."""

    def __init__(self, row_count: int, provider: KernelProvider, get_memory_limit: Callable[[], float]) -> None:
        self.row_count, self.get_memory_limit = row_count, get_memory_limit
        self.default_size = FLOAT32_SIZE if isinstance(provider, Float32Kernel) else DEFAULT_SIZE
        if self.row_count <= SINGLE_SUBPROBLEM_MAX_ROWS:
            self.target_size = self.row_count
        else:
            self.target_size = STORED_KERNEL_SIZE if provider.is_stored else self.default_size
        self.rows_by_age = np.arange(0)  # of the previous working set, newest first

    @cached_property
    def max_matrix_order(self) -> float:
        """The maximum number of rows whose full kernel matrix may be held in memory."""
        return float(min(TAG_COUNT - 1, max(MAX_SIZE, (self.get_memory_limit() / 8) ** 0.5)))

    def fits_one_subproblem(self, row_count: int, free_count: int, iteration: int, is_stored: bool) -> bool:
        """Whether one subproblem of `row_count` rows costs less than many iterations over the same rows."""
        capacity = 2.0 * self.target_size
        if is_stored:
            capacity = max(capacity, 1.6 * free_count) if iteration else 2 * capacity
        elif self.target_size == MAX_SIZE:
            capacity = max(capacity, 2 * free_count)
        return row_count <= self.target_size or (row_count <= capacity and row_count <= self.max_matrix_order)

    def select_rows(
        self, dual: Dual, rows: Indices, state: OptimalityState, group_count: int, iteration: int, is_stored: bool
    ) -> tuple[Indices, Indices]:
        """Return the working set, which ends with the slack variable if there is one, and the rest of `rows`."""
        # The maximal violators are similar to each other, so a few steps would correct them all. While there are many,
        # select from a sample instead; from a larger one if each changed row is computed and stored.
        sample_size = self.target_size * (2 if is_stored and iteration else 0.4)
        strides = 1 + int(state.lower_violator_count / sample_size), 1 + int(state.upper_violator_count / sample_size)
        working_set, other_rows = np.empty(self.target_size + 1, np.intp), np.empty(len(rows), np.intp)
        keys, is_selected = np.empty(self.target_size), np.zeros(self.row_count, bool)
        size, new_count, new_free_count = _fill_working_set(
            dual,
            rows,
            state.rho,
            group_count,
            iteration,
            strides,
            self.rows_by_age,
            working_set[:-1],
            other_rows,
            keys,
            is_selected,
        )
        working_set[size] = self.row_count  # the slack variable
        if new_free_count > 0.3 * new_count and not is_stored:  # the working set is too small for the free rows
            self.target_size = min(MAX_SIZE, self.target_size * 5 // 4 // 64 * 64)
        slack_count = len(dual.beta) - self.row_count
        return working_set[: size + slack_count], other_rows[: len(rows) - size]

    def adapt_target_size(
        self, provider: KernelProvider, iteration: int, size: int, changed_count: int, free_count: int
    ) -> None:
        """The subproblem number `iteration`, counted from 1, has changed `changed_count` of its `size` variables."""
        is_sample = iteration == 1 and not isinstance(provider, LinearKernel)
        if is_sample and changed_count > 0.85 * size and self.row_count <= self.max_matrix_order:
            # Most rows of K will be needed, and by symmetry all of them cost as much as half of them.
            self.target_size = self.row_count
        elif provider.is_stored:
            self.target_size = STORED_KERNEL_SIZE
        elif self.target_size <= self.default_size:  # while few rows change, most of a large matrix would be unused
            required_size = max(MIN_SIZE, 4 * changed_count, 3 * free_count)
            self.target_size = min(self.default_size, required_size) // 32 * 32


@compile_subroutine(forceinline=True)
def _is_free(dual: Dual, i: int) -> bool:
    beta = load_scalar(dual.beta, i)
    return bool(min(load_scalar(dual.upper, i) - beta, beta - load_scalar(dual.lower, i), abs(beta)) > 0)


@compile_loop
def _fill_working_set(
    dual: Dual,
    rows: Indices,
    rho: float,
    group_count: int,
    seed: int,
    strides: tuple[int, int],
    previous_set: Indices,
    working_set: Indices,
    other_rows: Indices,
    keys: Array,
    is_selected: Mask,
) -> tuple[int, int, int]:
    """Fill `working_set` with each direction's maximal violators in `rows`, then free variables of `previous_set`.

    With a `group_count` of 2, rows whose |β| would increase and decrease are ranked apart: each group needs pairs.
    Each direction samples about one row in strides[direction], depending on `seed`.
    Retained variables fill at most half.
    The newest variables come first, so those are retained next time. Unselected rows go to `other_rows`, in order.
    Return the size of the working set, the number of new variables, and the number of those that are free.
    `keys` is scratch space, and `is_selected` is all false on entry and on return.
    """
    retained_count = 0
    for k in range(len(previous_set)):
        i = load_scalar(previous_set, k)
        if retained_count < len(working_set) // 2 and _is_free(dual, i):
            other_rows[retained_count], is_selected[i] = i, True
            retained_count += 1

    new_count = free_count = 0
    for heap in range(2 * group_count):
        direction = heap % 2
        sign, bound = (1.0, dual.upper) if direction == 0 else (-1.0, dual.lower)
        heap_size = (len(working_set) - retained_count - new_count) // (2 * group_count - heap)
        # A min-heap of the largest keys so far.
        for k in range(heap_size):
            keys[k] = -np.inf
        min_key = -np.inf
        # A constant stride would alias with alternating labels, so a linear congruential generator varies it.
        k, random_state = -1, seed
        while True:
            random_state = (random_state * 1664525 + 1013904223) & 0xFFFFFFFF
            k += 1 + (random_state * (2 * strides[direction] - 1) >> 32)
            if k >= len(rows):
                break
            i = load_scalar(rows, k)
            beta = load_scalar(dual.beta, i)
            is_growing = sign * beta >= 0
            key = sign * load_scalar(dual.g, i) + (rho if is_growing else -rho)
            is_candidate = (beta != load_scalar(bound, i)) & ((group_count == 1) | (is_growing == (heap >= 2)))
            if (key > min_key) & is_candidate and not is_selected[np.uint64(i)]:
                node = 0
                while 2 * node + 1 < heap_size:
                    child = 2 * node + 1
                    child += load_scalar(keys, min(child + 1, heap_size - 1)) < load_scalar(keys, child)
                    if load_scalar(keys, child) >= key:
                        break
                    keys[np.uint64(node)] = load_scalar(keys, child)
                    working_set[np.uint64(new_count + node)] = load_scalar(working_set, new_count + child)
                    node = child
                keys[np.uint64(node)], working_set[np.uint64(new_count + node)] = key, i
                min_key = load_scalar(keys, 0)
        heap_start = new_count
        for k in range(heap_size):
            if load_scalar(keys, k) > -np.inf:
                i = load_scalar(working_set, heap_start + k)
                working_set[new_count], is_selected[i] = i, True
                new_count += 1
                free_count += _is_free(dual, i)

    for k in range(retained_count):
        working_set[new_count + k] = load_scalar(other_rows, k)
    other_count = 0
    for k in range(len(rows)):
        i = load_scalar(rows, k)
        other_rows[np.uint64(other_count)] = i
        other_count += not is_selected[np.uint64(i)]
        is_selected[np.uint64(i)] = False
    return new_count + retained_count, new_count, free_count
