"""An active-set method for subproblems on which SMO is slow: ill-scaled rows, large C, a nearly constant kernel.

The basis is a set of variables that change together, by Newton steps; the others are fixed. A step ends at the maximum,
after which the maximal violator enters, or at a bound, whose variable leaves. RᵀR is the basis's K, plus a shift on
the entries whose variables are in one group: that changes nothing while each group's sum is 0, and makes the matrix
definite exactly when the step is unique.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from svmbench.numerics.arrays import Array, Indices, U
from svmbench.numerics.jit import compile_loop, compile_subroutine
from svmbench.numerics.simd import MASKED, WIDTH, fma, load_scalar, load_vector, store_vector
from svmbench.numerics.thread_pool import limit_blas_to_one_thread

from .subproblem import Subproblem

RANK_TOLERANCE = 1e-11  # a row is excluded from the initial basis if its relative squared residual is below this
MAX_BASIS_GROWTH = 512  # variables


class ActiveSetResult(NamedTuple):
    step_count: int
    cost_ns: float  # estimated from operation counts
    gain: float  # in the objective
    is_finished: bool  # False if the budget ran out


def run_active_set_method(subproblem: Subproblem, size: int, tolerance: float, budget_ns: float) -> ActiveSetResult:
    """Reduce the violation of `subproblem` to `tolerance`, for at most about `budget_ns`."""
    free_indices = subproblem.get_free_indices(size)
    diagonal = subproblem.diagonal[:size]
    shift = float(np.median(diagonal[diagonal > 1e-50 * diagonal.max()]))  # ignoring zero rows
    capacity = min(subproblem.group_count * size, len(free_indices) + MAX_BASIS_GROWTH)
    R, basis, m = np.empty((capacity, capacity)), np.empty(capacity, np.intp), 0
    if len(free_indices):
        groups, rows = np.divmod(free_indices, len(subproblem.g))
        scale = np.sqrt(subproblem.diagonal[rows] + shift)
        shifts = shift if subproblem.group_count == 1 else shift * (groups == groups[:, None])
        M = (subproblem.K[rows][:, rows] + shifts) / scale / scale[:, None]
        with limit_blas_to_one_thread():
            factor, order, m, _ = lapack.dpstrf(M.T, tol=RANK_TOLERANCE, lower=1, overwrite_a=1)
        order = order[:m] - 1
        R[:m, :m], basis[:m] = factor.T[:m, :m] * scale[order], free_indices[order]
    step_count, cost_ns, gain, is_finished = 0, 0.0, 0.0, False
    scratch = np.zeros((8, len(subproblem.delta)))
    while not is_finished and cost_ns < budget_ns:
        # Return to Python about every 0.1 s, so that it can handle SIGINT.
        m, batch_steps, batch_ns, batch_gain, is_finished = _run_pivots(
            subproblem, size, R, basis, m, shift, tolerance, min(budget_ns - cost_ns, 1e8), scratch[:6], scratch[6:]
        )
        step_count, cost_ns, gain = step_count + batch_steps, cost_ns + batch_ns, gain + batch_gain
    return ActiveSetResult(step_count, cost_ns, gain, is_finished)


_compile_vectorized = compile_subroutine(fastmath={"reassoc", "contract"})


@_compile_vectorized
def _substitute_forward(R: Array, m: int, v: Array) -> None:
    """v ← R⁻ᵀ v"""
    for r in range(m):
        v[r] = x = v[r] / R[r, r]
        for c in range(np.uint64(r + 1), np.uint64(m)):
            v[c] -= x * load_scalar(R, r * len(R) + np.int64(c))


@_compile_vectorized
def _compute_dot(a: Array, i: int, b: Array, j: int, count: int) -> float:
    product = 0.0
    for k in range(count):
        product += load_scalar(a, i + k) * load_scalar(b, j + k)
    return product


@_compile_vectorized
def _remove_column(R: Array, basis: Indices, m: int, k: int) -> None:
    """Delete column k of R, and make it triangular again by Givens rotations."""
    for r in range(m):
        for c in range(np.uint64(max(k, r - 1)), np.uint64(m - 1)):
            R[np.uint64(r), c] = R[np.uint64(r), c + np.uint64(1)]
    for r in range(k, m - 1):
        basis[r] = basis[r + 1]
        above, below = np.uint64(r), np.uint64(r + 1)
        length = np.sqrt(R[above, above] ** 2 + R[below, above] ** 2)
        cos, sin = R[above, above] / length, R[below, above] / length
        for c in range(above, np.uint64(m - 1)):
            R[above, c], R[below, c] = cos * R[above, c] + sin * R[below, c], cos * R[below, c] - sin * R[above, c]


@compile_subroutine()
def _select_entering(
    subproblem: Subproblem, size: int, levels: Array, counts: Array, is_excluded: Array, tolerance: float
) -> int:
    """Return a variable of a group that has none in the basis, or else the maximal violator; −1 if there is neither."""
    entering, max_violation = -1, tolerance / 2
    for group in range(subproblem.group_count):
        start, candidate, threshold = group * len(subproblem.g), -1, max_violation if counts[group] else -np.inf
        for k in range(size):
            excess, v = load_scalar(subproblem.g, k) - levels[group], start + k
            violation = max(
                excess if load_scalar(subproblem.can_increase, v) != MASKED else -np.inf,
                -excess if load_scalar(subproblem.can_decrease, v) != MASKED else -np.inf,
            )
            if violation > threshold and not load_scalar(is_excluded, v):
                threshold, candidate = violation, v
        if candidate >= 0:
            entering, max_violation = candidate, threshold if counts[group] else np.inf
    return entering


@compile_subroutine()
def _project_out(d: Array, u: Array, m: int) -> None:
    """Make d orthogonal to u, which may be zero."""
    squared_norm = _compute_dot(u, 0, u, 0, m)
    factor = _compute_dot(d, 0, u, 0, m) / squared_norm if squared_norm else 0.0
    for k in range(m):
        d[k] -= factor * u[k]


@compile_subroutine()
def _compute_direction(
    R: Array, basis: Indices, m: int, stride: int, group_count: int, d: Array, normals: Array
) -> None:
    """Replace the gradient d by the Newton direction, with each group's sum made zero to machine precision."""
    _substitute_forward(R, m, d)
    for group in range(group_count):
        for k in range(m):
            normals[group, k] = (basis[k] >= stride) == group
        _substitute_forward(R, m, normals[group])
        if group:
            _project_out(normals[1], normals[0], m)
        _project_out(d, normals[group], m)
    for k in range(m - 1, -1, -1):
        d[k] = (d[k] - _compute_dot(R, k * len(R) + k + 1, d, k + 1, m - k - 1)) / R[k, k]
    for group in range(group_count):
        largest, other_sum = -1, 0.0
        for k in range(m):
            if (basis[k] >= stride) == group and (largest < 0 or abs(d[k]) > abs(d[largest])):
                largest = k
        for k in range(m):
            if (basis[k] >= stride) == group and k != largest:
                other_sum += d[k]
        if largest >= 0:
            d[largest] = -other_sum


@compile_loop
def _run_pivots(
    subproblem: Subproblem,
    size: int,
    R: Array,
    basis: Indices,
    m: int,
    shift: float,
    tolerance: float,
    budget_ns: float,
    scratch: Array,
    normals: Array,
) -> tuple[int, int, float, float, bool]:
    """Return the new basis size m, then the fields of an ActiveSetResult."""
    K, diagonal, g, delta = subproblem.K, subproblem.diagonal, subproblem.g, subproblem.delta
    lower = subproblem.lower
    upper = subproblem.upper
    can_increase = subproblem.can_increase
    can_decrease = subproblem.can_decrease
    d, Kd, is_excluded, is_rejected = scratch[0], scratch[1], scratch[2], scratch[3]  # excluded: basic or rejected
    levels, counts = scratch[4], scratch[5]  # for each group: the g of its first basic variable, and their number
    stride = K.shape[1]
    for k in range(m):
        is_excluded[basis[k]] = 1.0
    step_count, cost_ns, gain, at_maximum = 0, 0.0, 0.0, False
    while cost_ns < budget_ns:
        cost_ns += 300 + 2 * size + 0.5 * m * m + 0.15 * m * size
        levels[0] = levels[1] = counts[0] = counts[1] = 0.0
        for k in range(m - 1, -1, -1):
            group = int(basis[k] >= stride)
            levels[group] = g[basis[k] - group * stride]
            counts[group] += 1
        entering, is_singular = -1, False
        if at_maximum or max(counts[0], counts[1]) < 2:
            entering = _select_entering(subproblem, size, levels, counts, is_excluded, tolerance)
            if entering < 0 or m == len(R):
                return m, step_count, cost_ns, gain, True
            entering_group, entering_row = divmod(entering, stride)
            for k in range(m):
                group = int(basis[k] >= stride)
                d[k] = K[entering_row, basis[k] - group * stride] + shift * (group == entering_group)
            _substitute_forward(R, m, d)
            squared_norm = diagonal[entering_row] + shift
            remainder = squared_norm - _compute_dot(d, 0, d, 0, m)
            is_singular = remainder < 8 * U * squared_norm
            d[m] = np.sqrt(max(remainder, 8 * U * squared_norm))
            for k in range(m + 1):
                R[k, m] = d[k]
            basis[m], is_excluded[entering] = entering, 1.0
            m += 1
            if not counts[entering_group]:  # it cannot move alone
                continue

        for k in range(m):
            group = int(basis[k] >= stride)
            d[k] = g[basis[k] - group * stride] - levels[group]
        _compute_direction(R, basis, m, stride, subproblem.group_count, d, normals)
        for c in range(0, size, WIDTH):
            store_vector(Kd, c, 0.0)
        for k in range(m):
            row, x = (basis[k] - stride * (basis[k] >= stride)) * stride, d[k]
            for c in range(0, size, WIDTH):
                store_vector(Kd, c, fma(load_vector(K, row + c), x, load_vector(Kd, c)))
        slope = curvature = curvature_error = 0.0
        step, blocking = np.inf, -1
        for k in range(m):
            i, group = basis[k], int(basis[k] >= stride)
            row = i - group * stride
            slope += d[k] * (g[row] - levels[group])
            curvature += d[k] * Kd[row]
            curvature_error += U * d[k] * d[k] * diagonal[row]
            step_to_bound = ((upper[i] if d[k] > 0 else lower[i]) - delta[i]) / d[k]
            if d[k] != 0 and step_to_bound < step:
                step, blocking = step_to_bound, k
        curvature = max(curvature, curvature_error)
        if not slope > 0:
            step, blocking = 0.0, -1
        elif slope / curvature < step:
            step, blocking = slope / curvature, -1

        if step > 0:
            for c in range(0, size, WIDTH):
                store_vector(g, c, fma(load_vector(Kd, c), -step, load_vector(g, c)))
            gain += step * (slope - step * curvature / 2)
        elif entering >= 0:
            is_rejected[entering] = 1.0  # rounding reversed its direction, and would do so again
        for k in range(m):
            i, change = basis[k], step * d[k] if step > 0 else 0.0
            new_delta, snap_threshold = delta[i] + change, 16 * U * abs(change)
            if d[k] > 0 and (k == blocking or new_delta >= upper[i] - snap_threshold):
                new_delta = upper[i]
            if d[k] < 0 and (k == blocking or new_delta <= lower[i] + snap_threshold):
                new_delta = lower[i]
            delta[i] = new_delta
            row = i - stride * (i >= stride)
            can_increase[i] = row if new_delta < upper[i] else MASKED
            can_decrease[i] = row if new_delta > lower[i] else MASKED
        step_count += 1
        if blocking < 0 and is_singular:
            # Only rounding ended this step, and g is now inaccurate; the outer loop can recompute it.
            return m, step_count, cost_ns, gain, True
        at_maximum = blocking < 0 or (entering >= 0 and blocking == m - 1 and not step > 0)
        if blocking >= 0:
            is_excluded[basis[blocking]] = is_rejected[basis[blocking]]
            _remove_column(R, basis, m, blocking)
            m -= 1
    return m, step_count, cost_ns, gain, False
