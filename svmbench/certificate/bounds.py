"""Weak duality in floating point: any model bounds the optimum from above, any feasible α from below."""

from typing import NamedTuple

import numpy as np

from ..model.problem import Problem
from ..numerics.arrays import Array, U
from ..numerics.compensated import UNDERFLOW, compute_dot
from .fixed_sums import compute_sum_correction, restore_sums
from .margins import Margins

# A relative bound on the few uncompensated operations that combine the compensated sums, and on C · weight.
COMBINATION_ERROR = 12 * U
_ERROR_SIGNS = np.array([[-1.0], [0.0], [1.0]])  # one row for each field of an Interval


class Interval(NamedTuple):
    """A computed `value`, with proved bounds on the exact one."""

    low: float
    value: float
    high: float


def compute_norm_bounds(problem: Problem, margins: Margins, b: float) -> Interval:
    """Bound twice the regulariser: ‖w‖², plus b² for the penalized intercept."""
    value = margins.squared_norm + (b * b if problem.intercept == "penalized" else 0.0)
    return Interval(max(0.0, value - margins.squared_norm_error), max(0.0, value), value + margins.squared_norm_error)


def compute_min_margin_bounds(problem: Problem, margins: Margins) -> Interval:
    """Bound the minimum of s f(x) over the active rows."""
    rows = problem.active_rows
    p, excess = problem.form.linear_terms[rows], margins.excess[rows]
    errors = margins.errors[rows] + 2 * U * np.abs(excess)
    return Interval((p + (excess - errors)).min(), (p + excess).min(), (p + (excess + errors)).min())


def compute_primal_bounds(problem: Problem, margins: Margins, b: float) -> Interval:
    """Bound P of the model. For `hard`, where every linear term is 1, it is first scaled to a minimum margin of 1."""
    norm2_bounds = compute_norm_bounds(problem, margins, b)
    if problem.loss == "hard":
        # The upper bound on the margin results in the lower bound on P, and conversely.
        margin_bounds = reversed(compute_min_margin_bounds(problem, margins))
        low, value, high = (
            squared_norm / margin / margin / 2 if margin > 0 else np.inf
            for squared_norm, margin in zip(norm2_bounds, margin_bounds, strict=True)
        )
    else:
        slack_bounds = np.maximum(_ERROR_SIGNS * margins.errors - margins.excess, 0)
        loss_bounds = slack_bounds if problem.loss == "l1" else slack_bounds * slack_bounds / 2
        low, value, high = (
            squared_norm / 2 + compute_dot(problem.form.costs, losses)[0]
            for squared_norm, losses in zip(norm2_bounds, loss_bounds, strict=True)
        )
    low, high = low * (1 - COMBINATION_ERROR), high * (1 + COMBINATION_ERROR)
    if not problem.form.sum_fraction:
        return Interval(low, value, high)
    linear_term = problem.form.delta * b - problem.form.tau * margins.rho  # one of δ and τ is 0
    error = COMBINATION_ERROR * abs(linear_term) + UNDERFLOW
    rho_error = problem.form.tau * margins.errors[problem.form.active_variables].max()  # the exact best ρ may differ
    return Interval(low + linear_term - error - rho_error, value + linear_term, high + linear_term + error)


def compute_losses(problem: Problem, slack: Array) -> Array:
    """Return each variable's term of P for `slack` ≥ 0, without error bounds. For `hard`, any slack costs infinity."""
    costs = np.where(slack > 0, problem.form.costs, 0.0)
    return np.asarray(costs * (slack * slack / 2 if problem.loss == "l2" else slack))


def repair_multipliers(problem: Problem, alpha: Array) -> Array:
    """Clip `alpha` to its box, and restore its sums; if α = 0 is feasible, by scaling down.

    The remaining residuals are small enough for `compute_dual_bounds` to correct.
    """
    form = problem.form
    alpha = np.minimum(np.maximum(alpha, 0), form.upper_bounds)
    if problem.intercept != "free":
        return alpha
    if form.excludes_zero:
        restore_sums(form, alpha)
        return alpha
    residual = compute_dot(form.signs, alpha)[0]
    in_larger_sum = form.signs * residual > 0
    if abs(residual) > 1e-9 * alpha.max(where=in_larger_sum, initial=0):
        alpha[in_larger_sum] *= alpha[~in_larger_sum].sum() / alpha[in_larger_sum].sum()
    if form.has_rho and alpha.sum() > form.tau * (1 + 1e-14):
        alpha *= form.tau / alpha.sum()
    return alpha


def compute_dual_bounds(problem: Problem, alpha: Array, margins: Margins, b: float) -> Interval:
    """Bound D at a repaired `alpha`. `margins` are those of w(α) with the intercept `b`, which is arbitrary."""
    form = problem.form
    signs, ridge = form.signs, form.ridge
    linear_part, linear_error = compute_dot(alpha, form.linear_terms)
    residual, residual_error = compute_dot(signs, alpha)
    quadratic_part = margins.squared_norm + (compute_dot(alpha, alpha * ridge)[0] if problem.loss == "l2" else 0.0)
    error, correction = margins.squared_norm_error / 2, 0.0
    if form.is_paired:  # the terms of pᵀα can cancel
        error += linear_error
    if form.linear_term_errors is not None:
        rounding_part, rounding_part_error = compute_dot(alpha, form.linear_term_errors)
        linear_part += rounding_part
        error += rounding_part_error
    if form.excludes_zero:
        correction, correction_error = compute_sum_correction(problem, alpha, margins, b)
        error += correction_error
    elif problem.intercept == "penalized":
        quadratic_part += residual * residual
        error += residual_error * (abs(residual) + residual_error)
    elif problem.intercept == "free" and alpha.any() and not np.isnan(linear_part):
        # Subtracting |s·α| from multiplier k makes α exactly feasible. D is quadratic, so its change is known.
        offset_size = abs(b) + abs(margins.rho)
        k = int((alpha * (signs == (1.0 if residual > 0 else -1.0))).argmax())
        max_step = abs(residual) + residual_error
        if not max_step <= alpha[k] <= form.upper_bounds[k]:
            return Interval(0.0, 0.0, np.inf)
        if residual_error >= abs(residual):  # the sign of s·α is unknown, so multiplier j may have to decrease instead
            j = int(np.argmax(alpha * (signs != signs[k])))
            error += max_step * (abs(margins.excess[j]) + offset_size + margins.errors[j])
            error += max_step * ridge[j] * alpha[j] + max_step * max_step * _estimate_curvature(problem, j)
        slope = margins.excess[k] + margins.rho - signs[k] * b + ridge[k] * alpha[k]
        slope_error = margins.errors[k] + COMBINATION_ERROR * (abs(margins.excess[k]) + offset_size + abs(slope))
        correction = abs(residual) * slope
        second_order_error = max_step * max_step * _estimate_curvature(problem, k)
        error += max_step * slope_error + 2 * residual_error * abs(slope) + second_order_error
    value = linear_part - quadratic_part / 2 + correction
    error += COMBINATION_ERROR * (abs(linear_part) + abs(quadratic_part) / 2 + abs(correction))
    low = value - error
    if form.has_rho and form.is_paired and low > 0:
        # D is concave and D(0) = 0, so scaling α down to 1ᵀα ≤ τ keeps at least that fraction of it.
        low *= min(1.0, form.tau / compute_dot(alpha, np.abs(signs))[0] * (1 - COMBINATION_ERROR))
    return Interval(low, value, value + error)


def _estimate_curvature(problem: Problem, k: int) -> float:
    """Return Q_kk + d_k, rounded. The caller adds twice the exact second-order term, which covers that rounding."""
    X, row, ridge = problem.X, problem.form.rows[k], problem.form.ridge[k]
    if problem.kernel == "precomputed":
        return float(abs(X[row, row]) + ridge)
    x = X.data[X.indptr[row] : X.indptr[row + 1]] if problem.is_sparse else X[row]
    diagonal = compute_dot(x, x)[0] if problem.kernel == "linear" else problem.k.diagonal(x[None])[0]
    return float(abs(diagonal) + ridge)
