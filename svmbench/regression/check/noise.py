"""How far timing noise could have moved a ratio of median times."""

from collections.abc import Sequence
from math import log
from statistics import median
from typing import NamedTuple

MIN_PAIR_COUNT = 3  # the minimum number of values among which an outlier can be recognised
# One call has no spread to measure, so this much is assumed.
SINGLE_CALL_NOISE_FRACTION, SINGLE_CALL_NOISE_SECONDS = 0.05, 0.002


class RatioBounds(NamedTuple):
    low: float
    high: float

    def divide(self, divisor: RatioBounds) -> RatioBounds:
        return RatioBounds(self.low / divisor.high, self.high / divisor.low)


def compute_ratio_bounds(new_seconds: Sequence[float], old_seconds: Sequence[float], *, paired: bool) -> RatioBounds:
    """Bounds on median(new_seconds) / median(old_seconds).

    If `paired`, each index is another tolerance, so the spread within one side is not noise; that of the ratios is.
    """
    ratio = median(new_seconds) / median(old_seconds)
    if new_seconds == old_seconds:  # a copy of the same calls, not a second measurement
        return RatioBounds(ratio, ratio)
    if paired:
        low, high = _compute_inlier_range([new / old for new, old in zip(new_seconds, old_seconds, strict=True)])
        return RatioBounds(min(low, ratio), max(high, ratio))
    (new_low, new_high), (old_low, old_high) = _compute_time_range(new_seconds), _compute_time_range(old_seconds)
    return RatioBounds(new_low / old_high, new_high / old_low)


def _compute_time_range(seconds: Sequence[float]) -> tuple[float, float]:
    if len(seconds) == 1:
        return seconds[0], seconds[0] * (1 + SINGLE_CALL_NOISE_FRACTION) + SINGLE_CALL_NOISE_SECONDS
    return _compute_inlier_range(seconds)


def _compute_inlier_range(values: Sequence[float]) -> tuple[float, float]:
    """The range without the third of `values` that is farthest from their median."""
    center = median(values)
    inliers = sorted(values, key=lambda value: abs(log(value / center)))[: len(values) - len(values) // 3]
    return min(inliers), max(inliers)
