"""Chooses tolerances between the declared ones, so that no solver is timed at more accuracy than a target needs."""

from math import sqrt
from statistics import median

from ...results.calls import CallRecord
from ...results.timings import list_targets, reaches_target

# An interval between two tolerances is bisected while their ratio, and the time that it could save, exceed these.
MIN_TOLERANCE_RATIO = 2.0
MIN_SAVED_FRACTION, MIN_SAVED_SECONDS = 0.15, 1e-3

MAX_TOLERANCE = 1.0
LOOSENING_THRESHOLD_SECONDS = 5e-3  # after a faster call at the loosest tolerance, no looser one is tried


def select_refined_tolerance(
    tolerances: tuple[float, ...], calls_by_tol: dict[float, list[CallRecord]], target: float, remaining_seconds: float
) -> float | None:
    """The next tolerance to try, for the tightest accuracy whose time it could shorten; None if there is none."""
    is_decreasing = tolerances[0] > tolerances[-1]
    tried = sorted(calls_by_tol, reverse=is_decreasing)  # from loose to tight
    seconds = {tol: median(call.seconds for call in calls) for tol, calls in calls_by_tol.items()}
    for accuracy in reversed(list_targets(target)):
        sufficient = next(
            (tol for tol in tried if all(reaches_target(call, accuracy) for call in calls_by_tol[tol])), 0
        )
        if not sufficient or seconds[sufficient] > remaining_seconds:
            continue
        if sufficient == tried[0]:
            looser = _round_tolerance(10 * sufficient)
            if is_decreasing and looser <= MAX_TOLERANCE and seconds[sufficient] > LOOSENING_THRESHOLD_SECONDS:
                return looser
            continue
        insufficient = tried[tried.index(sufficient) - 1]
        saved_seconds = seconds[sufficient] - seconds[insufficient]
        has_failed = not all(call.status for call in calls_by_tol[insufficient])
        if has_failed or saved_seconds <= max(MIN_SAVED_FRACTION * seconds[sufficient], MIN_SAVED_SECONDS):
            continue
        low, high = sorted((sufficient, insufficient))
        if skipped := [tol for tol in tolerances if low < tol < high]:
            return skipped[len(skipped) // 2]
        if high / low > MIN_TOLERANCE_RATIO:
            return _round_tolerance(sqrt(low * high))
    return None


def _round_tolerance(tol: float) -> float:
    return float(f"{tol:.2g}")
