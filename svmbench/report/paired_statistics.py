"""Time ratios against a reference solver, with confidence intervals and paired tests over problems."""

from collections.abc import Mapping
from enum import StrEnum
from math import comb, log, nan, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit  # scipy.stats takes several times as long to import

from ..results.timings import CONFIDENCE_LEVEL

SIGNIFICANCE_LEVEL = 1 - CONFIDENCE_LEVEL
MIN_PROBLEM_COUNT = 5  # with fewer, a test rests almost wholly on the assumption of normality
# Two worker processes of one solver differ by a few percent on every problem, which a paired test would detect.
EQUIVALENCE_RATIO = 1.05


class Conclusion(StrEnum):
    FASTER = "faster"
    SLOWER = "slower"
    NOT_ESTABLISHED = "not established"


class RatioEstimate(NamedTuple):
    """A solver's time divided by the reference's. `p_value` is corrected for multiple comparisons."""

    ratio: float
    ratio_low: float
    ratio_high: float
    p_value: float
    conclusion: str


def estimate_ratios(log_ratios: Mapping[str, NDArray[np.float64]]) -> dict[str, RatioEstimate]:
    """`log_ratios` has, for each solver but the reference, ln(time / reference time) on each problem that both solved.

    The reference was selected from the same times, so any pair of solvers could have been tested: Bonferroni's
    correction counts all pairs. Selection also biases the ratios upwards among c solvers of similar speed. Their c − 1
    intervals are a selection from c (c − 1) / 2, so the error rate is multiplied by 2 / c (Benjamini and Yekutieli).
    """
    compared_solvers = [solver for solver, values in log_ratios.items() if len(values)]
    pair_count = comb(len(compared_solvers) + 1, 2)
    p_values = {solver: min(compute_p_value(values) * pair_count, 1.0) for solver, values in log_ratios.items()}
    different_solvers = {solver for solver in compared_solvers if p_values[solver] < SIGNIFICANCE_LEVEL}
    similar_count = 1 + len(compared_solvers) - len(different_solvers)
    estimates = {}
    for solver, values in log_ratios.items():
        ratio, low, high = _estimate_geometric_mean(values, similar_count)
        conclusion = Conclusion.NOT_ESTABLISHED
        if solver in different_solvers:
            conclusion = Conclusion.SLOWER if ratio > 1 else Conclusion.FASTER
        estimates[solver] = RatioEstimate(ratio, low, high, p_values[solver], conclusion.value)
    return estimates


def compute_critical_value(problem_count: int, similar_count: int) -> float:
    """Return the half-width of the interval in standard errors, if `similar_count` solvers are not shown to differ."""
    error_rate = SIGNIFICANCE_LEVEL * 2 / max(2, similar_count)
    return float(-stdtrit(problem_count - 1, error_rate / 2))


def _estimate_geometric_mean(log_ratios: NDArray[np.float64], similar_count: int) -> tuple[float, float, float]:
    """Return the geometric mean and the ends of Student's interval for it, which need two values."""
    if len(log_ratios) < 2:
        return float(np.exp(log_ratios[0])) if len(log_ratios) else nan, nan, nan
    half_width = compute_critical_value(len(log_ratios), similar_count) * compute_standard_error(log_ratios)
    with np.errstate(over="ignore"):
        ratio, low, high = np.exp(log_ratios.mean() + np.array([0, -half_width, half_width])).tolist()
    return ratio, low, high


def compute_p_value(log_ratios: NDArray[np.float64]) -> float:
    """Two-sided paired t-test. The null hypothesis is that the ratio is within EQUIVALENCE_RATIO of 1."""
    if len(log_ratios) < MIN_PROBLEM_COUNT:
        return nan
    difference = abs(log_ratios.mean()) - log(EQUIVALENCE_RATIO)
    if difference <= 0:
        return 1.0
    standard_error = compute_standard_error(log_ratios)
    return float(2 * stdtr(len(log_ratios) - 1, -difference / standard_error)) if standard_error else 0.0


def compute_standard_error(values: NDArray[np.float64]) -> float:
    return float(values.std(ddof=1)) / sqrt(len(values))
