"""Refine a good solution to the precision of float64: guess the free rows, solve their KKT equations, and repeat.

As in iterative refinement, each iteration computes the margins accurately and the correction in plain arithmetic.
The result is not trusted: the caller computes its certificate.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from ..certificate.fixed_sums import compute_sum_residual
from ..certificate.gap import compute_zero_scale
from ..certificate.margins import compute_dual_margins, compute_margin_scale, compute_model_margins
from ..model.problem import Problem
from ..model.solution import Solution
from ..numerics.arrays import Array, Indices, U, as_dense
from ..numerics.compensated import compute_dot, compute_product
from ..numerics.progress import show_progress
from .iterative_hessian import ITERATIVE_THRESHOLD_ROWS, Hessian, IterativeHessian, build_hessian

MAX_ITERATIONS = 200
MAX_OPERATIONS = 3e11  # or those of three factorisations on the free rows, if that is more
STEP_OVERHEAD_OPERATIONS = 5e6  # the interpreter's cost for one step


class RefinementResult(NamedTuple):
    solution: Solution
    converged: bool  # the KKT conditions hold to the margins' resolution
    sensitivity: float = inf  # that of an IterativeHessian, if one showed that the free rows are independent


class _DescentResult(NamedTuple):
    step: Array  # in β = sα, on the working set
    is_blocked: bool  # a row reached a bound, or the step failed
    remaining_operations: float


@show_progress("refining")
def refine_solution(problem: Problem, start: Solution) -> RefinementResult:
    """`problem` must have no row of weight 0, and `start.alpha` must be set."""
    assert start.alpha is not None
    form = problem.form
    signs, upper_bounds, ridge = form.signs, form.upper_bounds, form.ridge
    alpha, w, b = np.clip(start.alpha, 0, upper_bounds), start.w, start.b
    margins = compute_model_margins(problem, alpha, w, b)
    previous_excess = margins.excess
    gradient = (previous_excess + ridge * alpha) / compute_margin_scale(problem, margins.rho, b)
    if w is None and count_free_variables(problem, alpha) > ITERATIVE_THRESHOLD_ROWS:
        gradient[:] = 0  # a kernel solver leaves α exactly at its bounds, and of so many rows some would snap wrongly
    alpha = _snap_to_bounds(problem, alpha, gradient)
    free_count = min(count_free_variables(problem, alpha), problem.feature_dimension)
    stable_iterations, remaining_operations, hessian = 0, max(MAX_OPERATIONS, float(free_count) ** 3), None
    for _ in range(MAX_ITERATIONS):
        zero_threshold = 8 * U * alpha.max()
        is_near_upper_bound = upper_bounds - alpha <= 8 * U * alpha
        alpha = np.where(alpha <= zero_threshold, 0, np.where(is_near_upper_bound, upper_bounds, alpha))
        free = (alpha > 0) & (alpha < upper_bounds)
        if problem.intercept == "penalized" and w is None:
            b = compute_dot(signs, alpha)[0]
        margins = compute_model_margins(problem, alpha, w, b, precise=True)
        excess, resolution = margins.excess, margins.resolution
        residual = -signs * (excess + ridge * alpha)  # the dual's gradient with respect to β = sα
        if not np.isfinite(residual).all():
            break
        if form.excludes_zero and _proves_zero_optimum(problem, alpha, margins.squared_norm):
            return RefinementResult(Solution(alpha, None if w is None else 0 * w, 0.0), converged=True)
        if constraints := _list_constraints(problem):
            shifts = np.zeros(len(alpha))
            for variables in constraints:
                shifts[variables] = (b + _compute_intercept_shift(problem, variables, alpha, residual)) - b
            b += float(np.mean([shifts[variables[0]] for variables in constraints]))  # the rest is a change in ρ
            residual, excess = residual - shifts, excess + signs * shifts
        violated = ~free & (np.where(alpha == 0, signs, -signs) * residual > resolution)
        stable_iterations = 0 if violated.any() else stable_iterations + 1
        is_stationary = stable_iterations >= 2 and np.all(np.abs(excess - previous_excess) <= resolution)
        if is_stationary or stable_iterations >= 6:
            converged = bool(np.all(np.abs(residual) <= 16 * resolution, where=free))
            if isinstance(hessian, IterativeHessian) and not form.has_rho:  # the roles do not fix Σα
                return RefinementResult(Solution(alpha, w, b), converged, hessian.sensitivity)
            return RefinementResult(Solution(alpha, w, b), converged)
        previous_excess = excess
        margin_operations = 50 * problem.X.size if w is not None else 20 * problem.n * np.count_nonzero(alpha)
        remaining_operations -= STEP_OVERHEAD_OPERATIONS + margin_operations
        if remaining_operations < 0:
            break
        rows = _select_working_set(problem, alpha, np.flatnonzero(free), np.flatnonzero(violated), residual)
        if w is not None:
            w, b, residual = _synchronize_model(problem, alpha, w, b, rows, residual)
        if len(rows) == 0:
            continue
        if (hessian := build_hessian(problem, rows, fixes_total=form.has_rho, previous=hessian)) is None:
            break
        step, is_blocked, remaining_operations = _optimize_working_set(
            problem, hessian, rows, alpha, residual[rows], resolution[rows], remaining_operations
        )
        if is_blocked:
            stable_iterations = 0
        if w is not None:
            w, b = _apply_step(problem, hessian, w, b, rows, step)
    return RefinementResult(Solution(alpha, w, b), False)


def count_free_variables(problem: Problem, alpha: Array) -> int:
    return int(np.count_nonzero((alpha > 0) & (alpha < problem.form.upper_bounds)))


def _snap_to_bounds(problem: Problem, alpha: Array, gradient: Array) -> Array:
    """Set to its bound each multiplier whose distance from it is small relative to `gradient`, and restore the sums."""
    signs, upper_bounds = problem.form.signs, problem.form.upper_bounds
    snap_distance = np.minimum(1e3 * np.abs(gradient), 0.1) * np.minimum(upper_bounds, alpha.max())
    to_zero = (gradient > 0) & (alpha < snap_distance)
    to_upper_bound = (gradient < 0) & (upper_bounds - alpha < snap_distance)
    alpha = np.where(to_zero, 0, np.where(to_upper_bound, upper_bounds, alpha))
    for variables in _list_constraints(problem):
        residual = _compute_beta_residual(problem, alpha, variables)
        direction = -np.sign(residual) * signs
        order = variables[
            np.lexsort((np.abs(gradient[variables]), ((alpha == 0) | (alpha == upper_bounds))[variables]))
        ]
        capacity = np.minimum(np.where(direction < 0, alpha, upper_bounds - alpha), abs(residual))[order]
        alpha[order] += direction[order] * np.clip(abs(residual) - (np.cumsum(capacity) - capacity), 0, capacity)
    return alpha


def _list_constraints(problem: Problem) -> list[Indices]:
    """Return each set of variables whose β have a fixed sum."""
    if problem.form.sum_fraction:
        return problem.form.sign_groups
    return [problem.form.active_variables] if problem.intercept == "free" else []


def _compute_beta_residual(problem: Problem, alpha: Array, variables: Indices) -> float:
    """Return the amount by which Σβ over one of `_list_constraints` exceeds its fixed value."""
    form = problem.form
    if form.sum_fraction:
        return float(form.signs[variables[0]] * compute_sum_residual(form, alpha, variables)[0])
    return float(compute_dot(form.signs, alpha)[0])


def _list_pivot_corrections(problem: Problem, alpha: Array, rows: Indices) -> list[tuple[int, float]]:
    """Return, for each constraint that has a variable in `rows`, the index there of the first, and its residual."""
    return [
        (int(is_member.argmax()), _compute_beta_residual(problem, alpha, variables))
        for variables in _list_constraints(problem)
        if (is_member := np.isin(rows, variables)).any()
    ]


def _proves_zero_optimum(problem: Problem, alpha: Array, model_squared_norm: float) -> bool:
    """At an optimum of 0 the margins have no scale, so they would never converge relative to their resolution."""
    if not compute_zero_scale(problem, -model_squared_norm / 2):
        return False
    return compute_zero_scale(problem, -compute_dual_margins(problem, alpha, 0.0).squared_norm) > 0


def _compute_intercept_shift(problem: Problem, variables: Indices, alpha: Array, residual: Array) -> float:
    """Return the change in b that the free `variables` imply; without any, the midpoint of what the others allow."""
    form, alpha, residual = problem.form, alpha[variables], residual[variables]
    at_zero, at_upper_bound = alpha == 0, alpha == form.upper_bounds[variables]
    if (free := ~at_zero & ~at_upper_bound).any():
        return float(np.median(residual[free]))
    can_increase = at_zero == (form.signs[variables] > 0)  # in β
    limits = residual.max(where=can_increase, initial=-np.inf), residual.min(where=~can_increase, initial=np.inf)
    return float(np.mean([limit for limit in limits if np.isfinite(limit)]))


def _select_working_set(problem: Problem, alpha: Array, free: Indices, violated: Indices, residual: Array) -> Indices:
    """Return the `free` rows by decreasing distance to a bound, then the `violated` rows of extreme `residual`."""
    distance_to_bound = np.minimum(alpha[free], problem.form.upper_bounds[free] - alpha[free])
    free = free[np.argsort(-distance_to_bound, kind="stable")]
    violated = violated[np.argsort(residual[violated])]
    # Removing a row that was added unnecessarily costs one factorisation.
    max_per_side = 4 + len(free) // 8
    if len(violated) > 2 * max_per_side:
        violated = np.concatenate([violated[:max_per_side], violated[-max_per_side:]])
    return np.concatenate([free, violated])


def _synchronize_model(
    problem: Problem, alpha: Array, w: Array, b: float, rows: Indices, residual: Array
) -> tuple[Array, float, Array]:
    """Return `w`, `b` and `residual` for the model w(α).

    `w` is stored separately because badly scaled features would magnify the rounding errors of `alpha`.
    """
    form = problem.form
    drift = compute_product(problem.X, form.compute_dual_coef(alpha), start=-w, transposed=True).values
    for pivot, beta_residual in _list_pivot_corrections(problem, alpha, rows):
        drift -= beta_residual * as_dense(problem.X[[form.rows[rows[pivot]]]])[0]
    new_w, new_b = w + drift, compute_dot(form.signs, alpha)[0] if problem.intercept == "penalized" else b
    return new_w, new_b, residual - form.spread_to_variables(problem.X @ (new_w - w)) - (new_b - b)


def _apply_step(
    problem: Problem, hessian: Hessian, w: Array, b: float, rows: Indices, step: Array
) -> tuple[Array, float]:
    """Return `w` and `b` after adding `step` to β[rows]."""
    X = problem.X[problem.form.rows[rows]]
    w_change = compute_product(X, step, transposed=True).values
    for pivot, membership in zip(hessian.pivot_rows, hessian.membership.T, strict=True):
        w_change -= compute_dot(step, membership)[0] * as_dense(X[[pivot]])[0]
    return w + w_change, b + step.sum() if problem.intercept == "penalized" else b


def _optimize_working_set(
    problem: Problem,
    full_hessian: Hessian,
    rows: Indices,
    alpha: Array,
    residual: Array,
    resolution: Array,
    remaining_operations: float,
) -> _DescentResult:
    """Improve alpha[rows] in place, fixing each row that reaches a bound."""
    signs, upper_bounds, working_alpha = problem.form.signs[rows], problem.form.upper_bounds[rows], alpha[rows]
    for pivot, beta_residual in _list_pivot_corrections(problem, alpha, rows):
        working_alpha[pivot] = np.clip(working_alpha[pivot] - signs[pivot] * beta_residual, 0, upper_bounds[pivot])
    total_step, free = np.zeros(len(rows)), np.arange(len(rows))
    hessian, in_null_space = full_hessian, False
    while len(free) and remaining_operations >= 0:
        free_residual = (residual - full_hessian.multiply(total_step))[free]
        if not in_null_space:
            step, optimal_length = hessian.compute_newton_step(free_residual, resolution[free]), 1.0
            remaining_operations -= hessian.step_cost + STEP_OVERHEAD_OPERATIONS
        elif isinstance(hessian, IterativeHessian):  # its rows are independent
            break
        else:
            # If dependent rows are off the margin, the dual increases along this step while w is unchanged.
            dependent_step = hessian.reduce_residual(free_residual)[hessian.dependent]
            dependent_step[np.abs(dependent_step) <= 2 * resolution[free][hessian.dependent]] = 0
            if not dependent_step.any():
                break
            step = hessian.compute_null_step(dependent_step)
            curvature = hessian.compute_curvature(step)
            optimal_length = float(dependent_step @ dependent_step) / curvature if curvature else np.inf
        change = signs[free] * step
        distance_to_bound = np.where(change < 0, working_alpha[free], upper_bounds[free] - working_alpha[free])
        # A bound that is exceeded only by a rounding error does not limit the step.
        max_change = distance_to_bound + 8 * U * working_alpha.max()
        max_lengths = np.divide(max_change, np.abs(change), out=np.full(len(free), np.inf), where=change != 0)
        length = min(optimal_length, max_lengths.min())
        if not np.isfinite(length) or not np.isfinite(step).all():  # the dual is unbounded, or has overflowed
            return _DescentResult(total_step, is_blocked=True, remaining_operations=-1.0)
        at_bound = (distance_to_bound <= length * np.abs(change) * (1 + 1e-9)) & (change != 0)
        at_bound &= length < optimal_length
        total_step[free] += length * step
        working_alpha[free] = np.clip(working_alpha[free] + length * change, 0, upper_bounds[free])
        working_alpha[free[at_bound]] = np.where(change < 0, 0, upper_bounds[free])[at_bound]
        if at_bound.any():
            free = free[~at_bound]
            hessian, in_null_space = full_hessian.select_rows(free), False
        elif in_null_space:
            break
        else:
            in_null_space = True
    alpha[rows] = working_alpha
    return _DescentResult(total_step, len(free) < len(rows), remaining_operations)
