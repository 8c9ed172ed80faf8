"""The time that a solver needs to reach each accuracy, from its calls on one problem."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from math import exp, log, nan, sqrt
from statistics import fmean, median, stdev
from typing import Any

from ..model.verdicts import CERTIFIED_VERDICTS, VALID_VERDICTS, Verdict
from .calls import CallRecord

CONFIDENCE_LEVEL = 0.95
_POWERS_OF_TEN = tuple(float(f"1e-{exponent}") for exponent in range(2, 17))


def list_targets(target: float) -> list[float]:
    """The powers of ten from 1e-2 down to `target`, and `target` itself, from loose to tight."""
    return [*(power for power in _POWERS_OF_TEN if power > target), target]


def reaches_target(call: CallRecord, target: float) -> bool:
    return call.verdict == Verdict.INFEASIBLE or (call.verdict in VALID_VERDICTS and call.gap <= target)


def select_timed_calls(calls: Iterable[CallRecord], target: float) -> list[CallRecord]:
    """The calls at the fastest tolerance at which every call reaches `target`; empty if there is none."""
    return _select_fastest_group(calls, lambda call: reaches_target(call, target))


def select_certified_calls(calls: Iterable[CallRecord]) -> list[CallRecord]:
    """As `select_timed_calls`, for the target that applied to the solver, which float32 can loosen."""
    return _select_fastest_group(calls, lambda call: call.verdict in CERTIFIED_VERDICTS)


def select_tightest_calls(calls: Iterable[CallRecord]) -> list[CallRecord]:
    """The calls at the smallest tolerance that returned a solution, or else those at the defaults."""
    groups = _group_by_tolerance(calls)
    tolerances = [tol for tol, group in groups.items() if tol and any(call.status for call in group)]
    return groups.get(min(tolerances, default=None), [])


def compute_success_rate(calls: list[CallRecord], target: float) -> float:
    """The fraction of calls that reach `target`: 1 if it has a time, and else that at the tightest tolerance."""
    trials = select_timed_calls(calls, target) or select_tightest_calls(calls)
    return fmean(reaches_target(call, target) for call in trials) if trials else 0.0


def build_timing_rows(steps: list[CallRecord], run_target: float) -> Iterator[dict[str, Any]]:
    """One run's rows of `results.timings`."""
    for target in list_targets(run_target):
        calls = _select_first_iterates(steps, target) if steps[0].iterate else steps
        timed_calls = select_timed_calls(calls, target)
        seconds, seconds_low, seconds_high = estimate_time([call.seconds for call in timed_calls])
        yield {
            "target": target,
            "seconds": seconds,
            "seconds_low": seconds_low,
            "seconds_high": seconds_high,
            "repeats": len(timed_calls),
            "success_rate": compute_success_rate(calls, target),
            "tol": timed_calls[0].tol if timed_calls else None,
        }


def estimate_time(times: list[float]) -> tuple[float, float, float]:
    """The median of `times` and a confidence interval for it, which is NaN for fewer than two times.

    The interval is Student's, on the logarithms, since a few repeats are too few for a distribution-free one. An
    outlier can move it away from the median, so it is extended to contain that.
    """
    if len(times) < 2:
        return times[0] if times else nan, nan, nan
    log_times, center = [log(seconds) for seconds in times], median(times)
    mean, half_width = fmean(log_times), _get_t_quantile(len(times) - 1) * stdev(log_times) / sqrt(len(times))
    return center, min(center, exp(mean - half_width)), max(center, exp(mean + half_width))


@cache
def _get_t_quantile(degrees_of_freedom: int) -> float:
    from scipy.special import stdtrit  # not needed in a worker; scipy.stats would add a second to a small run

    return float(stdtrit(degrees_of_freedom, (1 + CONFIDENCE_LEVEL) / 2))


def _select_fastest_group(calls: Iterable[CallRecord], is_accurate: Callable[[CallRecord], bool]) -> list[CallRecord]:
    accurate_groups = (group for group in _group_by_tolerance(calls).values() if all(map(is_accurate, group)))
    return min(accurate_groups, key=lambda group: median(call.seconds for call in group), default=[])


def _group_by_tolerance(calls: Iterable[CallRecord]) -> dict[float | None, list[CallRecord]]:
    groups: dict[float | None, list[CallRecord]] = {}
    for call in calls:
        groups.setdefault(call.tol, []).append(call)
    return groups


def _select_first_iterates(iterates: list[CallRecord], target: float) -> list[CallRecord]:
    """For each trajectory, its first iterate that reaches `target`, or else its last."""
    selected: dict[int, CallRecord] = {}
    for iterate in iterates:
        previous = selected.get(iterate.repeat_index)
        if previous is None or not reaches_target(previous, target):
            selected[iterate.repeat_index] = iterate
    return list(selected.values())
