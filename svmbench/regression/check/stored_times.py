"""Pairs the stored calls of two results directories, so that both times of a case are for the same accuracy."""

from collections.abc import Mapping
from statistics import median
from typing import NamedTuple

from ...model.verdicts import CERTIFIED_VERDICTS
from ...results.tables import Results
from .accuracy import CallsByTolerance, Tolerance, get_gaps, group_calls, misses_accuracy, select_tolerances
from .baseline import BaselineEntry, CaseKey
from .noise import MIN_PAIR_COUNT, RatioBounds, compute_ratio_bounds
from .trajectories import Samples, find_crossings, get_timed_gap, group_trajectories


class TimePair(NamedTuple):
    """Two median times, and the bounds on `new / old`."""

    old: float
    new: float
    bounds: RatioBounds

    @classmethod
    def from_samples(cls, old: list[float], new: list[float], *, paired: bool = False) -> TimePair:
        return cls(median(old), median(new), compute_ratio_bounds(new, old, paired=paired))

    def divide(self, control: TimePair) -> TimePair:
        return TimePair(self.old / control.old, self.new / control.new, self.bounds.divide(control.bounds))


def pair_times(
    old_results: Results, new_results: Results, old_entries: Mapping[CaseKey, BaselineEntry]
) -> tuple[dict[CaseKey, TimePair], dict[CaseKey, TimePair]]:
    """The pairs at equal accuracy, and those whose new time is a lower bound since it misses the old accuracy."""
    old_calls, new_calls = group_calls(old_results.steps), group_calls(new_results.steps)
    old_trajectories, new_trajectories = group_trajectories(old_results.steps), group_trajectories(new_results.steps)
    pairs: dict[CaseKey, TimePair] = {}
    lower_bound_pairs: dict[CaseKey, TimePair] = {}
    for key, entry in old_entries.items():
        if key in old_trajectories or key in new_trajectories:
            gap = get_timed_gap(entry.gap, entry.is_certified, old_results.provenance["target"])
            old_repeats, new_repeats = old_trajectories.get(key, []), new_trajectories.get(key, [])
            # The number of repeats depends on the machine's speed, and each seed has its own time.
            if seed_count := _count_shared_seeds(old_repeats, new_repeats):
                old_repeats, new_repeats = old_repeats[:seed_count], new_repeats[:seed_count]
            old, _ = _get_seconds_to_gap(old_repeats, old_calls.get(key, {}), gap)
            new, is_reached = _get_seconds_to_gap(new_repeats, new_calls.get(key, {}), gap)
            if old and new:
                time_pair = TimePair.from_samples(old, new, paired=seed_count >= MIN_PAIR_COUNT)
                (pairs if is_reached else lower_bound_pairs)[key] = time_pair
            continue
        calls = old_calls[key], new_calls[key]
        if pair := _pair_certified_times(*calls) or _pair_uncertified_times(*calls):
            pairs[key] = pair
        elif misses_accuracy(get_gaps(new_calls[key]), min(get_gaps(old_calls[key]).values())):
            lower_bound_pairs[key] = TimePair.from_samples(*map(_get_best_seconds, calls))
    return pairs, lower_bound_pairs


def _get_seconds_to_gap(trajectories: list[Samples], calls: CallsByTolerance, gap: float) -> tuple[list[float], bool]:
    """The times of the repeats, and whether they reach `gap`. The solver may be iterative in only one directory."""
    if trajectories:
        crossings, is_reached = find_crossings(trajectories, gap)
        return [crossing.seconds for crossing in crossings], is_reached
    tolerances = [tol for tol, tol_gap in get_gaps(calls).items() if tol_gap <= gap]
    return _get_fastest_seconds(calls, tolerances), bool(tolerances)


def _count_shared_seeds(old: list[Samples], new: list[Samples]) -> int:
    """The seeds of a run count up from 0. That of a solver without a seed is NaN, which equals none."""
    return sum(old_samples[0].seed == new_samples[0].seed for old_samples, new_samples in zip(old, new, strict=False))


def _get_best_seconds(calls: CallsByTolerance) -> list[float]:
    """The times at the loosest tolerance that gives the best accuracy in `calls`."""
    gaps = get_gaps(calls)
    return _get_seconds(calls, select_tolerances(gaps, min(gaps.values()))[0])


def _pair_certified_times(old_calls: CallsByTolerance, new_calls: CallsByTolerance) -> TimePair | None:
    """The times at each run's fastest certified tolerance; None unless both runs have one."""
    old_tols, new_tols = _list_certified_tolerances(old_calls), _list_certified_tolerances(new_calls)
    if not old_tols or not new_tols:
        return None
    # Whether a tolerance is refined depends on `refine` and on noisy times, so prefer those that both runs tried.
    if any(tol and tol in new_tols for tol in old_tols):
        old_tols, new_tols = (
            [tol for tol in old_tols if tol in new_calls],
            [tol for tol in new_tols if tol in old_calls],
        )
    return TimePair.from_samples(_get_fastest_seconds(old_calls, old_tols), _get_fastest_seconds(new_calls, new_tols))


def _list_certified_tolerances(calls: CallsByTolerance) -> list[Tolerance]:
    return [tol for tol, steps in calls.items() if all(step.verdict in CERTIFIED_VERDICTS for step in steps)]


def _get_fastest_seconds(calls: CallsByTolerance, tolerances: list[Tolerance]) -> list[float]:
    return min((_get_seconds(calls, tol) for tol in tolerances), key=median, default=[])


def _pair_uncertified_times(old_calls: CallsByTolerance, new_calls: CallsByTolerance) -> TimePair | None:
    """The times at the best accuracy that both runs reach; None if one of them has no call at that accuracy."""
    old_gaps, new_gaps = get_gaps(old_calls), get_gaps(new_calls)
    gap = max(min(old_gaps.values()), min(new_gaps.values()))
    old_tols, new_tols = select_tolerances(old_gaps, gap), select_tolerances(new_gaps, gap)
    if not old_tols or not new_tols:
        return None
    # The harness skips tolerances when calls are slow, so prefer those that both runs tried.
    old_tol = next((tol for tol in old_tols if tol in new_calls), old_tols[0])
    new_tol = next((tol for tol in new_tols if tol in old_calls), new_tols[0])
    shared_tols = [tol for tol in old_tols if tol in new_tols]
    if old_tol == new_tol and len(shared_tols) >= MIN_PAIR_COUNT:
        # Few uncertified calls are repeated, so the tolerances at which the solver stalls serve as repeats.
        old, new = ([median(_get_seconds(calls, tol)) for tol in shared_tols] for calls in (old_calls, new_calls))
        return TimePair.from_samples(old, new, paired=True)
    return TimePair.from_samples(_get_seconds(old_calls, old_tol), _get_seconds(new_calls, new_tol))


def _get_seconds(calls: CallsByTolerance, tol: float | None) -> list[float]:
    return [step.seconds for step in calls[tol]]
