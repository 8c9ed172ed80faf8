"""Compares two result directories, by the same rules as a run and its baseline."""

from pathlib import Path
from typing import Any

from ...errors import InvalidInput, build_unknown_name_error
from ...results.tables import Results, read_results
from .baseline import Baseline, CaseKey, normalize_whitespace
from .comparison import IS_CONTROL_REASON, CheckResult, compare_baselines, describe_gap_mismatch
from .stored_times import TimePair, pair_times
from .trajectories import build_required_baseline


def check_directories(
    new: str | Path, old: str | Path, *, timing: bool = True, control: str | None = None
) -> CheckResult:
    """`control` is a solver in both directories. On each problem, the other solvers' times are divided by its time."""
    return compare_results(read_results(old), read_results(new), timing=timing, control=control)


def compare_results(
    old_results: Results, new_results: Results, *, timing: bool = True, control: str | None = None
) -> CheckResult:
    _require_finished_run(new_results)
    target = old_results.provenance["target"]
    if new_results.provenance["target"] != target:
        raise InvalidInput(
            f"the directories have different targets, {target:g} and {new_results.provenance['target']:g}"
        )
    old, new = build_required_baseline(old_results), Baseline.from_runs(new_results.runs, target)
    if not timing:
        return compare_baselines(old, new, ["times were not compared"])
    if not control and _get_hardware(old_results) != _get_hardware(new_results):
        note = "the processors or thread counts differ; name a --control, or pass --no-timing to check correctness only"
        return compare_baselines(old, new, [note], timing=True)
    if control and control not in (shared_solvers := set(old_results.runs.solver) & set(new_results.runs.solver)):
        raise build_unknown_name_error("control solver", control, shared_solvers)

    keys = {
        key
        for key in old.entries.keys() & new.entries.keys()
        if old.entries[key].has_proved_accuracy and new.entries[key].has_proved_accuracy
    }
    pairs, lower_bound_pairs = pair_times(old_results, new_results, {key: old.entries[key] for key in keys})
    reasons = {key: describe_gap_mismatch(old.entries[key], new.entries[key]) for key in keys - pairs.keys()}
    if control:
        control = normalize_whitespace(control)
        control_pairs = {problem: pair for (problem, solver), pair in pairs.items() if solver == control}
        reasons |= {
            (problem, solver): f"the control, {control}, has no time on this problem"
            for problem, solver in pairs
            if problem not in control_pairs
        }
        reasons |= {(problem, control): IS_CONTROL_REASON for problem in control_pairs}
        pairs = _divide_by_control({key: pair for key, pair in pairs.items() if key not in reasons}, control_pairs)
        lower_bound_pairs = _divide_by_control(lower_bound_pairs, control_pairs)
    return compare_baselines(
        old.with_times({key: pair.old for key, pair in pairs.items()}),
        new.with_times({key: pair.new for key, pair in pairs.items()}),
        [],
        timing=True,
        untimed_reasons=reasons,
        ratio_bounds={key: pair.bounds for key, pair in pairs.items()},
        min_ratios={key: pair.bounds.low for key, pair in lower_bound_pairs.items()},
    )


def _require_finished_run(results: Results) -> None:
    """The cases that an interrupted run did not reach would be reported as vanished, which does not fail a check."""
    if results.provenance.get("in_progress"):
        raise InvalidInput(
            f"the run in {results.path} was interrupted or is still in progress; "
            "to finish it, repeat its `svmbench run` command with the same --out"
        )
    if _has_unfinished_part(results.provenance):
        raise InvalidInput(
            f"{results.path} was merged from a run that was interrupted; "
            "to finish that run, repeat its `svmbench run` command with the same --out, then merge again"
        )


def _has_unfinished_part(provenance: dict[str, Any]) -> bool:
    return any(part.get("in_progress") or _has_unfinished_part(part) for part in provenance.get("merged", ()))


def _divide_by_control(pairs: dict[CaseKey, TimePair], control_pairs: dict[str, TimePair]) -> dict[CaseKey, TimePair]:
    """`control_pairs` is keyed by problem. Cases whose problem is not in it are dropped."""
    return {
        (problem, solver): pair.divide(control_pairs[problem])
        for (problem, solver), pair in pairs.items()
        if problem in control_pairs
    }


def _get_hardware(results: Results) -> object:
    return {machine["cpu"] for machine in results.provenance["machines"]}, results.provenance["threads"]
