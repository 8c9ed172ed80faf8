"""The intervals of b and ρ that minimise P for a given w."""

from math import inf
from typing import NamedTuple

import numpy as np

from ..certificate.margins import Margins
from ..model.levels import TIE_TOLERANCE, find_level_interval
from ..model.problem import Problem
from ..numerics.arrays import Array


class BestOffsets(NamedTuple):
    """`central_excess` is s f − p − ρ inside both intervals. Where they have width, no variable is on the margin."""

    b_interval: tuple[float, float]
    rho_interval: tuple[float, float]
    central_excess: Array


def find_best_offsets(problem: Problem, margins: Margins, b: float, has_loss: bool = True) -> BestOffsets:
    """`b` must be one of the best. `has_loss` is false if the model has no slack at all."""
    if problem.form.sum_fraction:
        return _find_best_levels(problem, margins, b)
    is_piecewise_linear = problem.loss == "l1" or not has_loss
    low, high = (
        _find_best_intercepts(problem, margins, b) if is_piecewise_linear and problem.intercept == "free" else (b, b)
    )
    return BestOffsets((low, high), (0.0, 0.0), margins.excess + problem.form.signs * ((low + high) / 2 - b))


def get_central_value(interval: tuple[float, float]) -> float:
    """The midpoint, or the finite end of an unbounded interval."""
    return float(np.mean([end for end in interval if abs(end) < inf] or [0.0]))


def _find_best_intercepts(problem: Problem, margins: Margins, b: float) -> tuple[float, float]:
    form = problem.form
    breakpoints = (b - form.signs * margins.excess)[form.active_variables]
    order = np.argsort(breakpoints)
    rows = form.active_variables[order]
    positive_costs, negative_costs = (np.where(form.signs[rows] == sign, form.costs[rows], 0) for sign in (1, -1))
    # After a breakpoint, the slope of the loss in b is the cost of the negative rows up to it, minus that of the
    # positive rows after it. The sums are separate, since one huge cost in a running total would absorb the others.
    negative_sum = np.cumsum(negative_costs, dtype=np.longdouble)
    positive_sum = np.append(np.cumsum(positive_costs[:0:-1], dtype=np.longdouble)[::-1], 0)
    low = breakpoints[order[np.argmax(negative_sum >= positive_sum * (1 - TIE_TOLERANCE))]]
    high = breakpoints[order[np.argmax(negative_sum > positive_sum * (1 + TIE_TOLERANCE))]]
    return (float(low), float(high)) if _has_width(low, high, margins) else (b, b)


def _find_best_levels(problem: Problem, margins: Margins, b: float) -> BestOffsets:
    """With a fixed sum for each sign, P separates into one term for each sign's level ρ − s b."""
    form, central_excess = problem.form, margins.excess.copy()
    changes = []  # the interval by which each sign's level can change
    for variables in form.sign_groups:
        low, high = find_level_interval(margins.excess[variables], form.costs[variables], form.sum_by_sign)
        changes.append((low, high) if _has_width(low, high, margins) else ((low + high) / 2,) * 2)
        # If all of a sign's variables are at their upper bound, its level has no maximum.
        central_excess[variables] -= (low + high) / 2 if high < inf else low + (np.abs(margins.excess).max() or 1)
    if not form.has_rho:
        ((low, high),) = changes
        return BestOffsets((b - high, b - low), (0.0, 0.0), central_excess)
    (positive_low, positive_high), (negative_low, negative_high) = changes
    b_interval = b + (negative_low - positive_high) / 2, b + (negative_high - positive_low) / 2
    rho_low, rho_high = (margins.rho + (positive + negative) / 2 for positive, negative in zip(*changes, strict=True))
    max_rho = 0.0 if form.is_paired else inf
    return BestOffsets(b_interval, (min(rho_low, max_rho), min(rho_high, max_rho)), central_excess)


def _has_width(low: float, high: float, margins: Margins) -> bool:
    return bool(high - low > 4 * np.median(margins.resolution))
