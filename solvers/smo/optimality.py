"""Measures how far the dual variables are from optimal: the KKT violation, the multipliers b and ρ, and the gap."""

from typing import Any, NamedTuple

import numpy as np

from svmbench.model.problem import Problem
from svmbench.numerics.arrays import MAX_VALUE, Indices, Mask
from svmbench.numerics.jit import allow_compiled_calls, compile_loop, compile_subroutine
from svmbench.numerics.simd import load_scalar

from .dual import Dual

HARD, L1, L2 = range(3)
LOSS_CODES = {"hard": HARD, "l1": L1, "l2": L2}  # compiled loops take the loss as an integer
MARGIN_BAND = 1e-3  # relative to the size of f at the margin; the rounding error of a margin is assumed to be smaller


class OptimalityState(NamedTuple):
    """The state of the active variables. Here g includes the term in ρ."""

    max_g: float  # among the variables that can increase
    min_g: float  # among those that can decrease; the optimality condition is max_g ≤ min_g
    b: float
    rho: float  # including the margin offset
    absolute_gap: float  # primal minus dual objective
    objective: float  # the dual objective without its terms ρ Σ|β| and δ b / 2, if all variables are active
    alpha_sum: float
    free_count: int
    free_alpha_sum: float
    free_bound_sum: float  # the sum of the free rows' upper bounds on α
    margin_bound_sum: float  # the same sum over the rows inside the margin or within `margin_band` of it, for `l1`
    shrinkable_count: int  # at a bound, and in no violating pair
    lower_violator_count: int  # at a bound, and able to increase, with g well above b
    upper_violator_count: int  # at a bound, and able to decrease, with g well below b

    @property
    def violation(self) -> float:
        return self.max_g - self.min_g


@allow_compiled_calls
def estimate_relative_gap(objective: float, absolute_gap: float) -> float:
    """For a form whose optimum is not negative."""
    absolute_gap = max(absolute_gap, 0.0)
    return absolute_gap / (objective + absolute_gap) if objective > 0 and absolute_gap < np.inf else 1.0


@allow_compiled_calls
def estimate_required_violation(state: OptimalityState, gap: float, target_gap: float, loss_code: int) -> float:
    """The gap is roughly proportional to the violation, or for the loss `l2` to its square."""
    return float(0.7 * (target_gap / gap) ** (0.5 if loss_code == L2 else 1.0) * (state.max_g - state.min_g))


def estimate_update_error(state: OptimalityState, step_count: int, margin_scale: float) -> float:
    """Overestimate the error that rounding in `step_count` steps leaves in g, in units of U."""
    return float((10 + step_count**0.5) * (margin_scale + abs(state.b) + abs(state.rho)))


def estimate_gap_error(
    problem: Problem, state: OptimalityState, objective_size: float, margin_error: float, unused_sum: float
) -> float:
    """Overestimate what an error of `margin_error`, which must be within MARGIN_BAND, adds to the relative gap."""
    if not (objective_size > 0 and 1 / MAX_VALUE < state.alpha_sum < MAX_VALUE):  # the certificate squares α
        return np.inf
    # Only the errors of rows on or inside the margin affect the objectives.
    sensitivity = 3 * state.alpha_sum + state.margin_bound_sum + unused_sum
    if problem.loss == "l2":
        sensitivity += problem.form.costs.sum() * margin_error
    return float(1.5 * margin_error * sensitivity / objective_size)


@compile_subroutine(forceinline=True)
def _compute_one_sided_gradients(g: float, beta: float, lower: float, upper: float, rho: float) -> tuple[float, float]:
    """Return the slopes, with the term in ρ, just above and just below `beta`; −∞ and +∞ where it is at that bound.

    It avoids branches on `beta`, which would be mispredicted. Adding 0 turns −0 into 0.
    """
    increase_g, decrease_g = g if beta < upper else -np.inf, g if beta > lower else np.inf
    if rho == 0:
        return increase_g, decrease_g
    return increase_g + rho * np.copysign(1.0, beta + 0.0), decrease_g - rho * np.copysign(1.0, 0.0 - beta)


@compile_subroutine()
def _estimate_level(max_g: float, min_g: float, free_g_sum: float, free_count: int) -> float:
    """Return the multiplier of a sum constraint, from the g of its variables; 0 if it has none."""
    if free_count:
        return free_g_sum / free_count
    if max_g == -np.inf:
        return 0.0 if min_g == np.inf else min_g
    return max_g if min_g == np.inf else (max_g + min_g) / 2


@compile_loop
def estimate_multipliers(dual: Dual, active: Indices) -> tuple[float, float]:
    """Return ρ and b where each side's sum is fixed. Their multipliers are b − ρ and b + ρ."""
    max_positive, min_positive, max_negative, min_negative = -np.inf, np.inf, -np.inf, np.inf  # of g, for each side
    positive_g_sum, negative_g_sum, positive_count, negative_count = 0.0, 0.0, 0, 0  # of the free rows
    for k in range(len(active)):
        i = load_scalar(active, k)
        g, beta = load_scalar(dual.g, i), load_scalar(dual.beta, i)
        lower, upper = load_scalar(dual.lower, i), load_scalar(dual.upper, i)
        if beta > 0:
            min_positive = min(min_positive, g)
            if beta < upper:
                max_positive, positive_g_sum, positive_count = (
                    max(max_positive, g),
                    positive_g_sum + g,
                    positive_count + 1,
                )
        elif beta < 0:
            max_negative = max(max_negative, g)
            if beta > lower:
                min_negative, negative_g_sum, negative_count = (
                    min(min_negative, g),
                    negative_g_sum + g,
                    negative_count + 1,
                )
        else:
            max_positive = max(max_positive, g if upper > 0 else -np.inf)
            min_negative = min(min_negative, g if lower < 0 else np.inf)
    positive_level = _estimate_level(max_positive, min_positive, positive_g_sum, positive_count)
    negative_level = _estimate_level(max_negative, min_negative, negative_g_sum, negative_count)
    return (negative_level - positive_level) / 2, (negative_level + positive_level) / 2


@compile_loop
def compute_optimality_fields(
    dual: Dual,
    active: Indices,
    loss_code: int,
    rho: float,
    b: float,
    margin_offset: float,
    margin_band: float,
    is_shrinkable: Mask,
) -> tuple[Any, ...]:
    """Return the fields of an OptimalityState, as a plain tuple.

    Free rows should have g + s `rho` = `b`; the ρ of the model is `margin_offset` less. A NaN `b` is estimated.
    Entry k of `is_shrinkable` is set to whether the variable `active[k]` is at a bound and in no violating pair.
    """
    has_slack_variable = len(dual.g) > dual.row_count
    active_row_count = len(active) - has_slack_variable
    max_g, min_g = -np.inf, np.inf
    free_count, free_g_sum, free_alpha_sum, free_bound_sum = 0, 0.0, 0.0, 0.0
    for k in range(active_row_count):
        i = load_scalar(active, k)
        g, beta = load_scalar(dual.g, i), load_scalar(dual.beta, i)
        lower, upper = load_scalar(dual.lower, i), load_scalar(dual.upper, i)
        increase_g, decrease_g = _compute_one_sided_gradients(g, beta, lower, upper, rho)
        max_g, min_g = max(max_g, increase_g), min(min_g, decrease_g)
        if min(upper - beta, beta - lower, abs(beta)) > 0:  # reusing the comparisons above would make them branches
            free_count += 1
            free_g_sum += increase_g
            free_alpha_sum += abs(beta)
            free_bound_sum += max(upper, -lower)
    if has_slack_variable:
        b = load_scalar(dual.g, dual.row_count)
        max_g, min_g, is_shrinkable[active_row_count] = max(max_g, b), min(min_g, b), False
    elif np.isnan(b):
        b = _estimate_level(max_g, min_g, free_g_sum, free_count)

    absolute_gap = alpha_sum = linear_sum = residual_sum = margin_bound_sum = 0.0
    shrinkable_count = lower_violator_count = upper_violator_count = 0
    max_residual, violator_threshold, model_rho = -np.inf, (max_g - min_g) / 20, rho - margin_offset
    for k in range(active_row_count):
        i = load_scalar(active, k)
        g, beta = load_scalar(dual.g, i), load_scalar(dual.beta, i)
        lower, upper = load_scalar(dual.lower, i), load_scalar(dual.upper, i)
        increase_g, decrease_g = _compute_one_sided_gradients(g, beta, lower, upper, rho)
        is_at_bound = min(upper - beta, beta - lower, abs(beta)) <= 0
        is_shrinkable[np.uint64(k)] = is_row_shrinkable = (increase_g < min_g) & (decrease_g > max_g)
        shrinkable_count += is_row_shrinkable
        lower_violator_count += is_at_bound & (increase_g > b + violator_threshold)
        upper_violator_count += is_at_bound & (decrease_g < b - violator_threshold)

        if dual.is_paired:
            side = np.copysign(1.0, beta if beta else g - b)
            residual = side * (g - b) + model_rho  # p + ρ − s f(x) − ridge·α
            opposite_residual = 2 * model_rho - residual  # the same, for the other side
            slack = max(residual, opposite_residual)
        else:
            slack = residual = np.copysign(1.0, upper + lower) * (g - b) + model_rho
            opposite_residual = -np.inf
        alpha = abs(beta)
        alpha_sum += alpha
        linear_sum += beta * load_scalar(dual.targets, i)
        residual_sum += beta * (g - b)
        if loss_code == HARD:
            max_residual = max(max_residual, residual)
        elif loss_code == L1:
            bound = max(upper, -lower)
            absolute_gap += bound * max(slack, 0.0) - alpha * residual
            margin_bound_sum += max(np.copysign(bound, slack + margin_offset + margin_band), 0.0)
        else:
            ridge = load_scalar(dual.ridge, i)
            if residual + ridge * alpha > 0:
                absolute_gap += residual * residual / (2 * ridge)
            else:
                opposite_slack = max(opposite_residual - ridge * alpha, 0.0)
                absolute_gap += opposite_slack * opposite_slack / (2 * ridge) - alpha * (residual + ridge * alpha / 2)
    objective = (linear_sum + residual_sum) / 2
    if loss_code == HARD:
        # A hard margin has p = 1. The model is scaled to a minimum margin of 1; ‖w‖² = linear_sum − residual_sum.
        absolute_gap = np.inf
        if max_residual < 1 and linear_sum > residual_sum:
            scaled_primal = (linear_sum - residual_sum) / (2 * (1 - max_residual) ** 2)
            absolute_gap = max(scaled_primal - objective, abs(max_residual) * objective)
    return OptimalityState(
        max_g=max_g,
        min_g=min_g,
        b=b,
        rho=rho,
        absolute_gap=absolute_gap,
        objective=objective,
        alpha_sum=alpha_sum,
        free_count=free_count + has_slack_variable,
        free_alpha_sum=free_alpha_sum,
        free_bound_sum=free_bound_sum,
        margin_bound_sum=margin_bound_sum,
        shrinkable_count=shrinkable_count,
        lower_violator_count=lower_violator_count,
        upper_violator_count=upper_violator_count,
    )[:]
