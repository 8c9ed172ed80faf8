"""Turns a point of the central path into a solution, and measures its gap."""

from math import inf, nan, sqrt
from typing import NamedTuple

import numpy as np

from svmbench.certificate.gap import LINEAR_ZERO_RATIO, compute_zero_scale
from svmbench.model.levels import find_level_interval
from svmbench.model.problem import Problem
from svmbench.model.solution import Solution
from svmbench.numerics.arrays import MAX_VALUE, Array, U

from ..common.stopping import compute_certificate_if_needed
from .initial_point import compute_target_offset
from .newton import NewtonSystem
from .step_loops import ALPHA, compute_objective_terms, make_feasible

MIN_RELATIVE_MARGIN = 64 * U  # relative to the largest row norm; a smaller margin counts as infeasible


class Iterate(NamedTuple):
    gap: float
    alpha: Array
    w: Array | None = None  # None if α proves that the problem is infeasible
    b: float = 0.0
    absolute_gap: float = inf  # known only from a certificate

    def is_no_worse_than(self, other: Iterate) -> bool:
        """Near an optimum of 0, every relative gap is about 1."""
        return (self.absolute_gap, self.gap) <= (other.absolute_gap, other.gap)


def evaluate_iterate(problem: Problem, system: NewtonSystem, tol: float, radius: float) -> Iterate:
    """`radius` is the largest row norm. A gap of at most `tol` is one that the certificate confirms."""
    form = problem.form
    if form.has_unit_margins:
        return _evaluate_unit_margin_iterate(problem, system, tol, radius)
    model = system.evaluate_model(system.V[ALPHA])
    b = _find_best_intercept(problem, model.w) if form.sum_fraction else model.b + compute_target_offset(problem)
    alpha = form.compute_alpha(form.compute_dual_coef(system.V[ALPHA]))
    return _certify_iterate(problem, _make_feasible(problem, alpha) if form.is_paired else alpha, model.w, b)


def find_constant_solution(problem: Problem) -> Iterate | None:
    """Return the solution with α = 0 and w = 0, if that is optimal. The central path would only approach it."""
    form = problem.form
    if not form.is_paired or not compute_zero_scale(problem, 0.0):
        return None
    b = problem.y.max() / 2 + problem.y.min() / 2 if problem.intercept == "free" else 0.0
    return _certify_iterate(problem, np.zeros(len(form.signs)), np.zeros(problem.d), b)


def compute_zero_threshold(problem: Problem, radius: float) -> float:
    """Return the ‖w‖² below which the certificate takes the optimum to be 0."""
    form = problem.form
    return float(np.square(LINEAR_ZERO_RATIO * (form.delta + form.tau) * (radius or 1))) if form.excludes_zero else 0.0


def _certify_iterate(problem: Problem, alpha: Array, w: Array, b: float) -> Iterate:
    # These modules are slow to import, and C-SVC seldom needs them.
    from svmbench.certificate.bounds import repair_multipliers
    from svmbench.certificate.certificate import compute_certificate

    alpha = repair_multipliers(problem, alpha)
    certificate = compute_certificate(problem, Solution(alpha, w, b), residuals=False)[0]
    if certificate.defect:
        return Iterate(nan, alpha, w, b, nan)
    if certificate.zero_scale and problem.form.excludes_zero and w.any():  # then `w` is only rounding error
        return _certify_iterate(problem, alpha, np.zeros(problem.d), 0.0)
    return Iterate(certificate.gap, alpha, w, b, certificate.upper - certificate.lower)


def _find_best_intercept(problem: Problem, w: Array) -> float:
    """For fixed sums. If all α of one sign are at their bounds, b has no finite centre, and the path's b drifts."""
    form = problem.form
    excess = form.signs * form.spread_to_variables(problem.X @ w) - form.linear_terms
    levels = []  # ρ − s b
    for variables in form.sign_groups:
        low, high = find_level_interval(excess[variables], form.costs[variables], form.sum_by_sign)
        levels.append(low if high == inf else (low + high) / 2)
    return (levels[1] - levels[0]) / 2 if form.has_rho else 0.0 - levels[0]


def _make_feasible(problem: Problem, alpha: Array) -> Array:
    form, feasible_alpha = problem.form, alpha.copy()
    make_feasible(feasible_alpha, form.upper_bounds, form.signs, problem.intercept == "free")
    return feasible_alpha


def _evaluate_unit_margin_iterate(problem: Problem, system: NewtonSystem, tol: float, radius: float) -> Iterate:
    """With p = 1 no terms of the objectives cancel, so a cheap estimate can usually replace the certificate."""
    is_hard_margin = problem.loss == "hard"
    alpha = _make_feasible(problem, system.V[ALPHA])
    model = system.evaluate_model(alpha)
    w, b, squared_norm = model.w, model.b, model.squared_norm
    # A large C magnifies the rounding error of the margins, so use their lower bounds.
    margins = model.margins - 32 * U * (1 + abs(b))
    boxed = float(problem.loss == "l1")
    loss, dual_terms, alpha_sum, min_margin = compute_objective_terms(system.V, margins, alpha, boxed)
    if (
        is_hard_margin
        and dual_terms > 0
        and sqrt(model.dual_squared_norm) <= MIN_RELATIVE_MARGIN * radius * dual_terms < inf
    ):
        return Iterate(inf, alpha)
    cost_sum = problem.form.costs.sum()
    upper = inf if is_hard_margin else squared_norm / 2 + cost_sum / len(alpha) * loss
    # An offset in the data adds at most this error to the margins. Each row's cost magnifies it.
    margin_error = 16 * U * (abs(b) + radius * sqrt(squared_norm))
    sensitivity = 1.0 if is_hard_margin else 1 + cost_sum / upper
    # A model that separates the classes has no loss once it is scaled to a minimum margin of 1.
    safety_margin = margin_error if margin_error < tol / 100 else 0.0
    min_margin = np.float64(min_margin - safety_margin)  # whose square may overflow or underflow
    if min_margin > 0 and (scaled_upper := squared_norm / 2 / min_margin**2) < upper * (1 + 4 * safety_margin):
        w, b, upper = w / min_margin, b / min_margin, scaled_upper
        if safety_margin:
            sensitivity = 1.0
    if upper == inf:
        return Iterate(inf, alpha, w, b)
    gap = float(1 - np.divide(dual_terms - model.dual_squared_norm / 2, upper))
    if gap <= tol:
        # Where the terms of w(α) cancel, their rounding error can exceed w(α) itself.
        # The certificate also squares α, which can overflow or underflow.
        is_in_range = 1 / MAX_VALUE < dual_terms < MAX_VALUE
        dual_error = np.square(16 * U * radius * alpha_sum) / upper if is_in_range else inf
        error_bound = 1e-13 + margin_error * sensitivity + dual_error
        certificate = compute_certificate_if_needed(
            problem, alpha, w, b, estimated_gap=gap, error_bound=error_bound, tol=tol
        )
        if certificate is not None:
            gap = certificate.gap
    return Iterate(max(gap, 0.0) if gap > -inf else inf, alpha, w, b)
