"""Feasible starting points: from nothing, from a user's solution, or from the optimum at another C."""

from math import fsum

import numpy as np

from svmbench.model.problem import Problem
from svmbench.model.solution import Solution
from svmbench.model.standard_form import StandardForm
from svmbench.numerics.arrays import MAX_VALUE, Array, U

GOLDEN_RATIO = (1 + 5**0.5) / 2
SNAP_THRESHOLD = 1e-12  # a multiplier this close to a bound, relative to the largest, is moved to it
KEEP_THRESHOLD_FRACTION = 0.3  # if fewer support vectors are at their bound, a larger C changes β little


def estimate_beta(problem: Problem, solution: Solution) -> Array | None:
    """Return β from the multipliers of `solution`, or else from the slacks of its w and b. It may be infeasible.

    Return None if `solution` has neither in the right shape, or if they are not finite.
    """
    form, solved = problem.form, solution.problem
    solution = solution.normalize(problem)
    if solution.dual_coef is not None and solution.dual_coef.shape == (problem.n,):
        beta = solution.dual_coef
        if solved is not None and solved.n == problem.n and solved.loss == problem.loss:
            beta = beta * select_scale_factor(solved, problem, beta)
    elif problem.kernel == "linear" and problem.loss != "hard" and np.shape(solution.w) == (problem.d,):  # type: ignore[arg-type]
        slacks = form.linear_terms - form.signs * form.spread_to_variables(problem.X @ solution.w + solution.b)
        if form.has_rho:  # at the optimum, about the fraction ν of the rows has slack
            slacks = slacks - np.quantile(slacks, 1 - 2 * form.sum_fraction)
        beta = form.compute_dual_coef(form.costs * (np.maximum(slacks, 0) if problem.loss == "l2" else slacks > 0))
    else:
        return None
    return beta if np.abs(beta).max() < MAX_VALUE else None


def select_scale_factor(solved: Problem, problem: Problem, beta: Array) -> float:
    """Return the factor that makes `beta`, which is optimal for `solved`, a good start for `problem`."""
    if problem.loss != "l1" or "C" not in problem.settings:
        return 1.0
    ratio, bounded_count = problem.C / solved.C, np.count_nonzero(np.abs(beta) >= solved.box)
    if problem.form.has_rho:  # the limit on Σα is proportional to C
        return ratio
    if ratio < 1:
        return max(ratio, min(1.0, float((problem.box / np.abs(beta)).min())))
    return ratio if bounded_count > KEEP_THRESHOLD_FRACTION * np.count_nonzero(beta) else 1.0


def build_feasible_beta(form: StandardForm, beta: Array, has_free_intercept: bool) -> Array:
    """Clip `beta` to its bounds, then correct the sum of each sign by changing few rows, the free ones first."""
    alpha = np.clip(form.compute_alpha(beta), 0, form.upper_bounds)
    snap_distance = SNAP_THRESHOLD * alpha.max()
    alpha = np.where(
        alpha <= snap_distance, 0, np.where(alpha >= form.upper_bounds - snap_distance, form.upper_bounds, alpha)
    )
    if not has_free_intercept:
        return form.compute_dual_coef(alpha)
    sums = [fsum(alpha[variables].tolist()) for variables in form.sign_groups]
    required_sum = form.sum_by_sign if form.excludes_zero else min(*sums, form.sum_by_sign or np.inf)
    for variables, alpha_sum in zip(form.sign_groups, sums, strict=True):
        is_free = (alpha[variables] > 0) & (alpha[variables] < form.upper_bounds[variables])
        variables = variables[np.argsort(variables * GOLDEN_RATIO % 1 - is_free)]  # spreads the changes evenly
        if alpha_sum < required_sum:
            alpha[variables] = _fill_to_sum(alpha[variables], form.upper_bounds[variables], required_sum)
        elif alpha_sum > required_sum:
            alpha[variables[::-1]] = _fill_to_sum(np.zeros(len(variables)), alpha[variables[::-1]], required_sum)
    return form.compute_dual_coef(alpha)


def _fill_to_sum(values: Array, bounds: Array, required_sum: float) -> Array:
    """Raise the first `values` to their `bounds`, and one more by the remainder of `required_sum`."""
    last = min(int(np.searchsorted(np.cumsum(bounds - values), required_sum - values.sum())), len(values) - 1)
    filled = np.concatenate([bounds[:last], [0.0], values[last + 1 :]])
    remainder = max(required_sum - fsum(filled.tolist()), 0.0)
    filled[last] = bounds[last] if remainder >= bounds[last] * (1 - 4 * U) else remainder
    return filled
