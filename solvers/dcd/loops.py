"""The compiled passes over the rows.

Row i has one variable β_i in [LOWER, UPPER], and the dual is Σ (t_i β_i − ε |β_i| − ½ d_i β_i²) − ½‖w‖². Its entries
of X are `values[START:END]`, in the columns `columns[START:END]`. For a dense X, `columns` is empty.
"""

from typing import Any

import numpy as np

from svmbench.numerics.arrays import Array
from svmbench.numerics.jit import compile_function, compile_reassociated, compile_subroutine
from svmbench.numerics.simd import prefetch_element

# The fields of a row of `table`, which fill one cache line.
BETA, TARGET, LOWER, UPPER, RIDGE, INVERSE_CURVATURE, START, END = range(8)
FIELD_COUNT = 8
# The entries of `state`. B_CURVATURE is 1 for a penalized b, and otherwise 0. A row is shrunk if its slope holds it at
# a bound by more than SHRINK_THRESHOLD, which is SHRINK_FRACTION of the largest violation.
B, BETA_SUM, OBJECTIVE, SHRINK_THRESHOLD, SWEEP_COUNT, WORK, SHRINK_FRACTION, EPSILON, PENALTY, B_CURVATURE = range(10)
STATE_SIZE = 10

RELAXATION = 1.3  # multiplies each step; any factor below 2 ascends
PRIORITY_FACTOR, MIN_PRIORITY_FACTOR = 4.0, 2.0  # times the mean gain: to get more sweeps, and to continue them
ROW_WORK = 24  # the cost of visiting a row, in units of one stored entry of X
DENSE_ENTRY_WORK = 0.25

compile_inlined = compile_subroutine(forceinline=True, fastmath={"contract"})
compile_pass = compile_function(_nrt=False, fastmath={"contract"})


@compile_subroutine(forceinline=True, fastmath={"contract", "reassoc", "nsz"})
def _dot_dense(values: Array, start: Any, length: Any, w: Array) -> float:
    total = 0.0
    for k in range(length):
        total += values[start + k] * w[k]
    return total


@compile_inlined
def _get_entry_range(table: Array, i: Any) -> tuple[Any, Any]:
    """Unsigned indices avoid the check for negative ones."""
    return np.uint64(np.int64(table[i, START])), np.uint64(np.int64(table[i, END]))


@compile_inlined
def _dot_row(columns: Any, values: Array, start: Any, end: Any, w: Array) -> float:
    if not len(columns):
        return _dot_dense(values, start, end - start, w)
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    k, sum0, sum1, sum2, sum3 = start, 0.0, 0.0, 0.0, 0.0
    while k + four <= end:
        sum0 += values[k] * w[columns[k]]
        sum1 += values[k + one] * w[columns[k + one]]
        sum2 += values[k + two] * w[columns[k + two]]
        sum3 += values[k + three] * w[columns[k + three]]
        k += four
    while k < end:
        sum0 += values[k] * w[columns[k]]
        k += one
    return (sum0 + sum1) + (sum2 + sum3)


@compile_inlined
def _add_row(columns: Any, values: Array, start: Any, end: Any, factor: float, w: Array) -> None:
    if len(columns):
        for k in range(start, end):
            w[columns[k]] += factor * values[k]
    else:
        for k in range(end - start):
            w[k] += factor * values[start + k]


@compile_inlined
def _prefetch_row(columns: Any, values: Array, start: Any, end: Any) -> None:
    for k in range(np.int64(start), np.int64(end), 16):
        prefetch_element(values, k)
        prefetch_element(values, k + 8)
        if len(columns):
            prefetch_element(columns, k)


@compile_inlined
def _compute_row_terms(table: Array, i: Any, beta: float, residual: float, epsilon: float) -> tuple[float, float]:
    """Return the row's loss and its term of the duality gap, for `residual` = t − f(x)."""
    ridge = table[i, RIDGE]
    bound = table[i, UPPER] if residual > 0 else -table[i, LOWER]
    slack = max(abs(residual) - epsilon, 0.0)
    loss = (slack * slack / (2 * ridge) if bound else 0.0) if ridge else bound * slack
    return loss, loss + epsilon * abs(beta) - beta * (residual - ridge * beta / 2)


@compile_inlined
def _compute_violation(table: Array, i: Any, residual: float, epsilon: float) -> float:
    """Return the largest slope of the dual in a feasible direction of β_i. It is negative if no direction ascends."""
    beta = table[i, BETA]
    slope = residual - table[i, RIDGE] * beta
    upward = slope - (epsilon if beta >= 0 else -epsilon) if beta < table[i, UPPER] else -np.inf
    downward = -slope - (epsilon if beta <= 0 else -epsilon) if beta > table[i, LOWER] else -np.inf
    return max(upward, downward)


@compile_reassociated
def fill_table(
    indptr: Any, values: Array, targets: Array, signs: Array, bounds: Array, ridge: Array, is_paired: bool, table: Array
) -> tuple[float, float]:
    """Store ‖x‖² in INVERSE_CURVATURE, and return its sum and its maximum."""
    norm_sum = max_norm = 0.0
    for i in range(len(table)):
        squared_norm = 0.0
        for k in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            squared_norm += values[k] * values[k]
        norm_sum, max_norm = norm_sum + squared_norm, max(max_norm, squared_norm)
        table[i, BETA], table[i, TARGET], table[i, RIDGE] = 0, targets[i], ridge[i]
        table[i, LOWER] = -bounds[i] if is_paired or signs[i] < 0 else 0.0
        table[i, UPPER] = bounds[i] if signs[i] > 0 else 0.0
        table[i, INVERSE_CURVATURE], table[i, START], table[i, END] = squared_norm, indptr[i], indptr[i + 1]
    return norm_sum, max_norm


@compile_inlined
def _shuffle_rows(rows: Any, seed: int) -> None:
    """Fisher and Yates's shuffle, with Knuth's 64-bit linear congruential generator."""
    state = np.uint64(seed) * np.uint64(0x9E3779B97F4A7C15)
    for k in range(1, len(rows)):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        j = ((state >> np.uint64(32)) * np.uint64(k + 1)) >> np.uint64(32)
        rows[k], rows[j] = rows[j], rows[k]


@compile_subroutine(fastmath={"contract"})
def _sweep_rows(
    columns: Any,
    values: Array,
    table: Array,
    w: Array,
    state: Array,
    rows: Any,
    priority_rows: Any,
    priority_gain: float,
) -> tuple[int, int, float, float, float]:
    """Update each of `rows` once, in random order.

    The rows that are not shrunk move to the front of `rows`. Those whose step raises the dual by more than
    `priority_gain` are written to `priority_rows`. Return the number of each, the sum of the gains, the sum of the
    rows' terms of the gap, and the largest violation.
    """
    state[SWEEP_COUNT] += 1
    _shuffle_rows(rows, int(state[SWEEP_COUNT]))
    b, beta_sum, epsilon, penalty = state[B], state[BETA_SUM], state[EPSILON], state[PENALTY]
    shrink_threshold, last = state[SHRINK_THRESHOLD], len(rows) - 1
    kept_count = priority_count = entry_count = update_count = np.uint64(0)
    gain_sum = gap = max_violation = 0.0
    for position in range(len(rows)):
        prefetch_element(table, FIELD_COUNT * np.int64(rows[np.uint64(min(position + 12, last))]))
        start, end = _get_entry_range(table, rows[np.uint64(min(position + 4, last))])
        _prefetch_row(columns, values, start, end)
        i = rows[kept_count] = rows[position]
        start, end = _get_entry_range(table, i)
        residual = table[i, TARGET] - b - _dot_row(columns, values, start, end, w)
        violation = _compute_violation(table, i, residual, epsilon)
        kept_count += np.uint64(violation >= -shrink_threshold)
        entry_count += end - start
        if not violation > 0:
            continue
        beta, step_size = table[i, BETA], RELAXATION * table[i, INVERSE_CURVATURE]
        new_beta = beta + step_size * (residual - table[i, RIDGE] * beta)
        new_beta -= min(max(new_beta, -step_size * epsilon), step_size * epsilon)  # the proximal step of ε |β|
        table[i, BETA] = new_beta = min(max(new_beta, table[i, LOWER]), table[i, UPPER])
        change = new_beta - beta
        _add_row(columns, values, start, end, change, w)
        b, beta_sum = b + penalty * change, beta_sum + change
        gain = abs(change) * (violation - abs(change) / table[i, INVERSE_CURVATURE] / 2)
        priority_rows[priority_count] = i
        priority_count += np.uint64(gain > priority_gain)
        gain_sum, max_violation = gain_sum + gain, max(max_violation, violation)
        gap += _compute_row_terms(table, i, beta, residual, epsilon)[1]
        entry_count, update_count = entry_count + end - start, update_count + np.uint64(1)
    state[B], state[BETA_SUM] = b, beta_sum
    state[OBJECTIVE] += gain_sum
    state[WORK] += (1.0 if len(columns) else DENSE_ENTRY_WORK) * entry_count + ROW_WORK * (last + 2.0 + update_count)
    return int(np.int64(kept_count)), int(np.int64(priority_count)), gain_sum, gap, max_violation


@compile_pass
def run_epochs(
    columns: Any, values: Array, table: Array, w: Array, state: Array, rows: Any, buffer: Any, gap: float, work: float
) -> None:
    """Sweep over `rows` until their estimated relative gap is at most `gap`, or `state[WORK]` reaches `work`.

    After each sweep, the rows with the largest gains get more sweeps, for as long as those gain more per row. Nearly
    equal rows, which exchange β in small steps, would otherwise set the rate of all. `buffer` is longer than `rows`.
    """
    priority_gain = np.inf
    while True:
        state[B] += state[PENALTY] * (state[BETA_SUM] - state[B_CURVATURE] * state[B])  # the multiplier's step
        row_count, priority_count, gain, estimated_gap, max_violation = _sweep_rows(
            columns, values, table, w, state, rows, buffer, priority_gain
        )
        state[SHRINK_THRESHOLD] = state[SHRINK_FRACTION] * max_violation
        if state[WORK] >= work or not estimated_gap > gap * abs(state[OBJECTIVE]):
            return
        mean_gain, rows, visit_count = gain / len(rows), rows[:row_count], 0
        priority_gain = PRIORITY_FACTOR * mean_gain
        while priority_count > 1 and visit_count <= row_count:
            visit_count += priority_count
            min_gain = MIN_PRIORITY_FACTOR * mean_gain * priority_count
            priority_count, _, gain, _, _ = _sweep_rows(
                columns, values, table, w, state, buffer[:priority_count], buffer[-1:], np.inf
            )
            if not gain > min_gain:
                break


@compile_pass
def balance_beta(table: Array, beta: Array, beta_sum: float) -> None:
    """Make the sum of `beta` 0. The free entries move first, since the dual has no slope in them."""
    for moves_bounded in False, True:
        for i in range(len(beta)):
            low, high = (0.0, table[i, UPPER]) if beta[i] > 0 else (table[i, LOWER], 0.0)
            if low < beta[i] < high or (moves_bounded and beta[i] * beta_sum > 0):
                unclipped = beta[i] - beta_sum
                beta[i] = min(max(unclipped, low), high)
                beta_sum = beta[i] - unclipped
                if not beta_sum:
                    return


@compile_pass
def evaluate_rows(
    columns: Any, values: Array, table: Array, beta: Array, w: Array, b: float, epsilon: float, violations: Array
) -> tuple[float, float]:
    """Return the sum of the losses of (w, b), and that of the rows' terms of the gap to `beta`."""
    loss_sum = gap = 0.0
    for i in range(len(table)):
        start, end = _get_entry_range(table, i)
        residual = table[i, TARGET] - b - _dot_row(columns, values, start, end, w)
        violations[i] = _compute_violation(table, i, residual, epsilon)
        loss, gap_term = _compute_row_terms(table, i, beta[i], residual, epsilon)
        loss_sum, gap = loss_sum + loss, gap + gap_term
    return loss_sum, gap
