"""`check`: run a suite without reusing results, then compare it with a baseline or write one."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import InvalidInput
from ...harness.events import Event, print_notices
from ...harness.runner import run_suite
from ...harness.suite.schema import Suite, load_suite
from .accuracy import is_same_accuracy
from .baseline import Baseline, CaseKey
from .comparison import CheckResult, compare_baselines, describe_gap_mismatch
from .interpreter_labels import omit_interpreter_labels
from .relative_timing import BUILT_IN_CONTROL
from .timer import RelativeTimer
from .trajectories import build_required_baseline

TIMING_SETTINGS = ("target", "control", "threads")
NO_TIMES_NOTE = "the baseline has no times; add them with --update, or pass --no-timing to check correctness only"


def run_check(
    suite: str | Path | Mapping[str, Any] | Suite | None,
    baseline: str | Path,
    *,
    update: bool = False,
    timing: bool = True,
    control: str | None = None,
    scheduler: Any = None,
    on_event: Callable[[Event], None] = print_notices,
    **overrides: Any,
) -> CheckResult:
    """`overrides` are those of `run`. `control` is a solver to time against, in place of the built-in workload."""
    path = Path(baseline)
    old = Baseline({}) if update and (not path.exists() or not path.stat().st_size) else Baseline.read(path)
    loaded_suite = omit_interpreter_labels(load_suite(suite, **overrides))
    loaded_suite.require_no_paths("check")
    control = control or old.settings.get("control", BUILT_IN_CONTROL)
    measures_times = timing and (update or any(entry.has_time for entry in old.entries.values()))
    settings = {"target": f"{loaded_suite.target:g}"}
    if measures_times:
        settings |= {"control": control, "threads": str(loaded_suite.threads)}
    for name, value in settings.items():
        if not update and old.settings.get(name, value) != value:
            raise InvalidInput(
                f"{path} was written with {name} {old.settings[name]}, not {value}; match it, or --update"
            )

    # The harness finds each verdict and its tolerance. Its times are not relative to a control, so they are unused.
    # A refined tolerance depends on those times, so it would differ between a baseline and its check.
    untimed_suite = load_suite(loaded_suite, repeat=loaded_suite.repeat or 1, analyze=False, refine=False)
    results = run_suite(untimed_suite, scheduler=scheduler, on_event=on_event)
    new = build_required_baseline(results) if update else Baseline.from_runs(results.runs, loaded_suite.target)
    notes = [f"skipped {source}: {reason}" for source, reason in results.provenance["skipped"].items()]
    untimed_reasons: dict[CaseKey, str] = {}
    min_ratios: dict[CaseKey, float] = {}
    if measures_times:
        cpu = results.provenance["machines"][0]["cpu"] if len(results.runs) else ""
        with closing(RelativeTimer(loaded_suite, control, results)) as timer:
            times = timer.measure_baseline(new) if update else timer.measure_against(old, new)
        for key in timer.lower_bound_keys & times.keys():
            min_ratios[key] = times.pop(key) / old.entries[key].time
        new = new.with_times(times, **settings, cpu=cpu)
        untimed_reasons = {key: reason for key, reason in timer.untimed_reasons.items() if key not in times}
        if not update and old.settings.get("cpu", cpu) != cpu:
            notes.append(f"the baseline's times are from another processor, {old.settings['cpu']}")
    elif not update:
        notes.append(NO_TIMES_NOTE if timing else "times were not compared")

    if not update:
        return compare_baselines(old, new, notes, timing=timing, untimed_reasons=untimed_reasons, min_ratios=min_ratios)
    notes += [
        f"{solver} was not timed on {problem}: {reason}"
        for (problem, solver), reason in sorted(untimed_reasons.items())
    ]
    mismatches = _find_incomparable_times(old, new)
    new = new.inherit_from(old)
    if measured_count := sum(entry.has_result for entry in new.entries.values()):
        new.write(path)
    check = compare_baselines(old, new, notes, untimed_reasons=mismatches)
    return replace(check, measured_count=measured_count, updated=True)


def _find_incomparable_times(old: Baseline, new: Baseline) -> dict[CaseKey, str]:
    """The cases that two baselines time at different accuracies or under different settings, with the reason."""
    changed_settings = [name for name in TIMING_SETTINGS if old.settings.get(name) != new.settings.get(name)]
    reasons = {}
    for key in old.entries.keys() & new.entries.keys():
        old_entry, new_entry = old.entries[key], new.entries[key]
        are_certified = old_entry.is_certified and new_entry.is_certified
        if old_entry.has_time and new_entry.has_time:
            if changed_settings:
                reasons[key] = f"{' and '.join(changed_settings)} changed"
            elif not are_certified and not is_same_accuracy(new_entry.gap, old_entry.gap):
                reasons[key] = describe_gap_mismatch(old_entry, new_entry)
    return reasons
