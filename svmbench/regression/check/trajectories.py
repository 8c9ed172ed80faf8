"""The accuracy to which an iterative solver is held, and the point at which each of its trajectories reaches it."""

from dataclasses import replace
from math import ceil, inf, log
from typing import Any, NamedTuple

from ...harness.isolation.measurement import CallSettings
from ...model.verdicts import Verdict
from ...results.tables import Results
from .accuracy import SAME_GAP_FACTOR, get_step_gap
from .baseline import Baseline, CaseKey, get_applied_target, get_case_key

# The gap at the timeout depends on the machine's speed, so only iterates within this fraction of it are required again.
REQUIRED_TIMEOUT_FRACTION = 0.25

type Samples = list[Any]  # the rows of `results.steps` for one trajectory, in order


class Crossing(NamedTuple):
    """Where a trajectory reaches a gap. `sample` is its first row of `results.steps` at or after that point."""

    iteration_count: int
    seconds: float
    sample: Any


def group_trajectories(steps: Any) -> dict[CaseKey, list[Samples]]:
    """Only iterative solvers have an entry. A call that failed is no sample."""
    trajectories: dict[CaseKey, dict[int, Samples]] = {}
    for step in steps[steps.iterate.notna() & steps.status.notna()].itertuples():
        trajectories.setdefault(get_case_key(step), {}).setdefault(step.repeat, []).append(step)
    return {key: list(repeats.values()) for key, repeats in trajectories.items()}


def get_sample_settings(sample: Any) -> CallSettings:
    """The settings of a call from the start that ends at `sample`."""
    return CallSettings(seed=int(sample.seed) if sample.seed >= 0 else None, iteration_count=int(sample.iterate))


def build_required_baseline(results: Results) -> Baseline:
    """What a later run must match. An iterative solver has the gap that all its trajectories reached early enough."""
    target, max_seconds = results.provenance["target"], REQUIRED_TIMEOUT_FRACTION * results.provenance["timeout"]
    baseline = Baseline.from_runs(results.runs, target)
    entries = dict(baseline.entries)
    for key, trajectories in group_trajectories(results.steps).items():
        gap = max(_get_best_gap(samples, max_seconds) for samples in trajectories)
        applied_target = get_applied_target(entries[key].gap, target) if entries[key].is_certified else target
        if entries[key].has_proved_accuracy and gap > applied_target and gap != entries[key].gap:
            verdict = Verdict.INACCURATE if entries[key].is_certified else entries[key].verdict
            message = f"gap {gap:.1e} within {max_seconds:g} s, which is {REQUIRED_TIMEOUT_FRACTION:.0%} of the timeout"
            entries[key] = replace(entries[key], verdict=verdict, gap=gap, message=message)
    return replace(baseline, entries=entries)


def get_timed_gap(required_gap: float, is_certified: bool, target: float) -> float:
    """The best gap of a noisy trajectory is an outlier, and that of a plateau is reached at an arbitrary iterate."""
    return get_applied_target(required_gap, target) if is_certified else SAME_GAP_FACTOR * required_gap


def find_crossing(samples: Samples, gap: float) -> Crossing | None:
    """Interpolated between samples, so that a small change cannot move it by a whole sampling interval."""
    best_gap = inf
    for index, sample in enumerate(samples):
        sample_gap = get_step_gap(sample)
        if sample_gap > gap:
            best_gap = min(best_gap, sample_gap)
        elif best_gap == inf or sample_gap <= 0:
            return Crossing(int(sample.iterate), sample.seconds, sample)
        else:
            previous = samples[index - 1]
            interval = sample.iterate - previous.iterate
            step_count = max(1, ceil(interval * log(best_gap / gap) / log(best_gap / sample_gap)))
            seconds = previous.seconds + (sample.seconds - previous.seconds) * step_count / interval
            return Crossing(int(previous.iterate) + step_count, seconds, sample)
    return None


def find_crossings(trajectories: list[Samples], gap: float) -> tuple[list[Crossing], bool]:
    """One for each trajectory, and whether all reach `gap`. The end of one that does not is a lower bound."""
    crossings = [find_crossing(samples, gap) for samples in trajectories]
    ends = [Crossing(int(samples[-1].iterate), samples[-1].seconds, samples[-1]) for samples in trajectories]
    return [crossing or end for crossing, end in zip(crossings, ends, strict=True)], None not in crossings


def select_median_crossing(crossings: list[Crossing]) -> Crossing:
    """By iteration count, which unlike the time is the same in every run."""
    return sorted(crossings, key=lambda crossing: crossing.iteration_count)[len(crossings) // 2]


def _get_best_gap(samples: Samples, max_seconds: float) -> float:
    return min(get_step_gap(sample) for sample in samples if sample.seconds <= max_seconds or sample is samples[0])
