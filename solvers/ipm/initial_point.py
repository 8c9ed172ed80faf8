"""The point at which the central path starts. It scales with the targets, the features and the costs."""

import numpy as np

from svmbench.model.problem import Problem
from svmbench.model.standard_form import StandardForm
from svmbench.numerics.arrays import Array, U

from ..common.cost_scale import compute_relative_cost
from .step_loops import ALPHA, BOUND_DISTANCE, LINEAR_TERM, RIDGE, WEIGHT, XI, S

INITIAL_ALPHA_FRACTION = 0.2  # of the cost
MAX_ALPHA_FRACTION = 0.8  # of the cost; a fixed sum that needs more is reached only as the path converges
# If a fixed sum needs every α at its bound, its rounding error could otherwise leave no feasible point.
BOUND_RELAXATION = 64 * U
# With `l2` and a moderate C most rows end with s = 0, and a small initial s saves a step. With a large C it adds some.
SMALL_INITIAL_S, MODERATE_COST_THRESHOLD = 0.3, 100.0


def initialize_variables(V: Array, problem: Problem, alpha_scale: float) -> None:
    """Fill the iterate and the problem's fields of `V`.

    Unless its sums are fixed, α is at most `alpha_scale` times the weight, for margins of size 1.
    """
    form = problem.form
    V[LINEAR_TERM], margin_scale = form.linear_terms, 1.0
    if problem.loss == "hard":
        V[WEIGHT], V[ALPHA], V[S], V[BOUND_DISTANCE] = 1, alpha_scale, 1, 1
        return
    if form.is_paired:
        V[LINEAR_TERM] -= compute_target_offset(problem) * form.signs
        if form.linear_term_errors is not None:
            V[LINEAR_TERM] += form.linear_term_errors
        margin_scale = float(np.abs(V[LINEAR_TERM]).mean()) or 1.0
    mean_cost = float(form.costs.sum()) / len(form.costs)
    np.divide(form.costs, mean_cost, V[WEIGHT])
    if problem.loss == "l2":
        V[ALPHA] = min(alpha_scale, INITIAL_ALPHA_FRACTION * mean_cost) * margin_scale * V[WEIGHT]
        V[BOUND_DISTANCE], V[RIDGE] = 1, form.ridge
        if form.has_unit_margins and compute_relative_cost(problem) < MODERATE_COST_THRESHOLD:
            margin_scale = SMALL_INITIAL_S
    elif form.sum_fraction:
        fractions = _compute_feasible_fractions(form)
        if form.excludes_zero:
            margin_scale = _estimate_margin_scale(problem, fractions * form.costs)
        V[ALPHA] = np.minimum(fractions, MAX_ALPHA_FRACTION) * form.costs
        V[BOUND_DISTANCE], V[XI] = (1 + BOUND_RELAXATION) * form.costs - V[ALPHA], margin_scale
    else:
        alpha = min(alpha_scale * margin_scale, INITIAL_ALPHA_FRACTION * mean_cost)
        V[ALPHA], V[BOUND_DISTANCE] = alpha * V[WEIGHT], (mean_cost - alpha) * V[WEIGHT]
        V[XI] = margin_scale * (alpha / mean_cost) / INITIAL_ALPHA_FRACTION
    V[S] = margin_scale


def compute_target_offset(problem: Problem) -> float:
    """Return the part of b that the path omits: the weighted mean target, if a free intercept can absorb it."""
    form = problem.form
    if not form.is_paired or problem.intercept != "free":
        return 0.0
    return float(form.costs / form.costs.sum() @ (form.signs * form.linear_terms))


def _compute_feasible_fractions(form: StandardForm) -> Array:
    """Return the ratios α / u, constant within a sign, that satisfy the fixed sums."""
    fractions = np.empty(len(form.signs))
    for variables in form.sign_groups:
        fractions[variables] = form.sum_by_sign / form.upper_bounds[variables].sum()
    return fractions


def _estimate_margin_scale(problem: Problem, alpha: Array) -> float:
    """With p = 0, only the data sets a scale: the mean and the spread of the margins of w(α), for a feasible α."""
    form = problem.form
    w = form.compute_dual_coef(alpha) @ problem.X
    decisions = problem.X @ w
    groups = (decisions[variables] for variables in form.sign_groups)
    spread = max(float(np.abs(group - group.mean()).mean()) for group in groups)  # a variance could overflow
    return float(w @ w / alpha.sum()) + spread or 1.0
