"""The relative gap, and the scale that replaces its divisor where the optimum is 0."""

from fractions import Fraction
from math import inf, sqrt

import numpy as np

from ..model.problem import Problem
from ..numerics.arrays import U, compute_squared_norms, remove_offset
from .duplicates import compute_row_ids

# An optimum of −½‖w*‖² counts as 0 only if ‖w*‖ / Σα is proved to be at the level of rounding errors. For the linear
# kernel that is relative to the longest row, and it must also be negligible beside the feature of the smallest scale.
# In feature space only its square is known, and is compared with that of a typical row.
LINEAR_ZERO_RATIO, FEATURE_ZERO_RATIO, KERNEL_ZERO_RATIO = 1024 * U, 1e-7, sqrt(256 * U)
UNDERFLOW_DISTANCE = 1e-140  # covers the allowance for underflow in a bound of exactly 0


def compute_relative_gap(lower: float, upper: float, zero_scale: float = 0.0) -> float:
    divisor = compute_gap_divisor(lower, upper, zero_scale)
    return (upper - lower) / divisor if 0 < divisor < inf else inf


def compute_gap_divisor(lower: float, upper: float, zero_scale: float = 0.0) -> float:
    return max(abs(upper), abs(lower), zero_scale)


def compute_zero_scale(problem: Problem, lower: float) -> float:
    """Return the scale of the objective if the data or the proved `lower` bound show that the optimum is 0; else 0."""
    if problem.form.excludes_zero:
        return _compute_hull_scale(problem, lower)
    return _compute_tube_scale(problem.active) if problem.form.is_paired and lower <= 0 else 0.0


def _compute_tube_scale(problem: Problem) -> float:
    """The loss of a slack of epsilon on every row; without an epsilon, of the size of the targets, or of 1."""
    targets, epsilon = problem.y, problem.settings.get("epsilon", 0.0)
    if problem.intercept == "free":
        fits_in_tube = Fraction(targets.max()) - Fraction(targets.min()) <= 2 * Fraction(epsilon)
    else:
        fits_in_tube = np.abs(targets).max() <= epsilon
    slack = epsilon or abs(targets[0]) or 1.0
    return float(problem.costs.sum() * (slack if problem.loss == "l1" else slack * slack / 2)) if fits_in_tube else 0.0


def _compute_hull_scale(problem: Problem, lower: float) -> float:
    """½ (Σα · r)², where r is the median length of φ(x) or, for two classes, of its distance from a typical row."""
    alpha_sum, is_linear = problem.form.delta + problem.form.tau, problem.kernel == "linear"
    max_distance = sqrt(2 * max(-lower, 0)) / alpha_sum  # a proved bound on ‖w*‖ / Σα
    squared_lengths = np.abs(problem.k.diagonal(problem.X))[problem.active_rows]
    max_ratio = LINEAR_ZERO_RATIO if is_linear else KERNEL_ZERO_RATIO
    if not max_distance <= max_ratio * sqrt(squared_lengths.max()) + UNDERFLOW_DISTANCE:
        return 0.0
    order = np.roll(np.argsort(squared_lengths), len(squared_lengths) // 2)  # the first row must be no outlier
    problem, squared_lengths = problem.take(problem.active_rows[order]), squared_lengths[order]
    X, is_centred = problem.X, problem.form.has_rho
    is_constant = compute_row_ids(X).max() == 0 if is_centred else abs(X).max() == 0
    if is_constant and (is_centred or is_linear):
        return 1.0
    if is_linear:
        X = remove_offset(X) if is_centred else X
        squared_lengths = compute_squared_norms(X)
    elif is_centred:
        squared_lengths = squared_lengths + squared_lengths[0] - 2 * problem.gram(columns=np.arange(1))[:, 0]
    if not np.any(squared_lengths > 0):
        return 0.0
    radius = sqrt(np.median(squared_lengths[squared_lengths > 0]))
    limit = KERNEL_ZERO_RATIO * radius
    if is_linear:
        feature_sizes = abs(X).max(axis=0).data if problem.is_sparse else np.abs(X).max(axis=0)
        limit = FEATURE_ZERO_RATIO * min(radius, feature_sizes[feature_sizes > 0].min())
    return (alpha_sum * radius) ** 2 / 2 if max_distance <= limit else 0.0
