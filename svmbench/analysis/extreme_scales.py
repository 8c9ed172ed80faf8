"""Whether a problem mixes scales so far apart that float64 cannot distinguish an exact tie from a near one."""

import numpy as np
from numpy.typing import ArrayLike

from ..model.problem import Problem
from ..numerics.arrays import Array, compute_squared_norms, remove_offset

MIN_TERM_RATIO = 1e-11  # a smaller term, relative to the largest, can move a margin or an α by less than its tolerance
MIN_SCALE = 1e-100  # of ‖φ(x)‖ and of α ‖φ(x)‖; with less, the rounding errors of their squares can underflow


def may_underflow(problem: Problem, alpha: Array) -> bool:
    """Whether w(α) may appear to be 0 only because its square, or the kernel itself, underflows."""
    radius = np.sqrt(np.abs(problem.k.diagonal(problem.X)).max())
    return bool(min(radius, radius * alpha.max()) < MIN_SCALE and abs(problem.X).max() > 0)


def has_negligible_cost(problem: Problem, alpha: Array) -> bool:
    """Whether the cost of an active row is negligible relative to the optimal `alpha`."""
    return bool(problem.form.costs[problem.active_rows].min() < MIN_TERM_RATIO * alpha.max())


def has_hidden_terms(problem: Problem, alpha: Array) -> bool:
    """Whether a cost is negligible relative to the optimal `alpha`, or one term of the kernel to another.

    Such a term can break a tie invisibly: a row on the margin with α = 0, or rows that are linearly dependent.
    `problem` has no row of weight 0.
    """
    return has_negligible_cost(problem, alpha) or _compute_term_ratio(problem) < MIN_TERM_RATIO


def _compute_term_ratio(problem: Problem) -> float:
    """Return the ratio of the smallest non-zero term in the kernel to the largest, each at its maximum over rows."""
    # Logarithms preserve a term that would underflow to 0.
    if problem.kernel in ("linear", "poly"):
        magnitudes = abs(problem.X).max(axis=0)
        log_terms = 2 * _compute_nonzero_logs(magnitudes.data if problem.is_sparse else magnitudes)
        if problem.kernel == "poly":
            log_terms = problem.degree * np.append(
                np.log(problem.gamma) + log_terms, _compute_nonzero_logs([problem.coef0])
            )
    elif problem.kernel == "rbf":
        # A nearly constant kernel is its series in z = γ‖a − b‖², whose low orders alone can tie.
        z = min(problem.gamma * compute_squared_norms(remove_offset(problem.X)).max(), 1.0)
        log_terms = 3 * _compute_nonzero_logs([1.0, z])
    else:
        log_terms = _compute_nonzero_logs(problem.k.diagonal(problem.X))
    if problem.intercept == "penalized":
        log_terms = np.append(log_terms, 0.0)
    return float(np.exp(-np.ptp(log_terms))) if len(log_terms) else 1.0


def _compute_nonzero_logs(values: ArrayLike) -> Array:
    magnitudes = np.abs(values)
    return np.asarray(np.log(magnitudes[magnitudes > 0]))
