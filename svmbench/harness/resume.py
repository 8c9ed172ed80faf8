"""Before an interrupted command resumes, checks that each solver that is not built in reproduces a stored solution."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..model.verdicts import CERTIFIED_VERDICTS
from ..numerics.arrays import Array
from ..results.calls import CallRecord
from ..results.records import PackedArrays, StoreRecord, unpack_arrays
from ..results.store import Store
from .events import Event
from .execution.job import Emit, Job
from .suite.plan import Plan
from .suite.reuse import ReusePolicy

type Execute = Callable[[Iterable[Job], Emit], None]


class _RunSample(NamedTuple):
    """A stored run that could be repeated. The minimum is the fastest of those that have a solution."""

    lacks_solution: bool
    seconds: float
    problem_id: str
    entry_id: int


def confirm_interrupted_runs(
    plan: Plan, store: Store, policy: ReusePolicy, execute: Execute, notify: Callable[[str], None]
) -> None:
    """Repeat one stored call of each untrusted solver. On a mismatch, remove that solver's runs from `policy`."""
    if not policy.interrupted_run_ids:
        return
    samples: dict[str, list[_RunSample]] = {}
    run_ids: dict[str, set[str]] = {}
    for case in plan.iterate_cases():
        for plugin, entry_id, record in plan.find_reusable_runs(case, store, policy):
            if not policy.is_trusted(plugin):
                seconds = max(call["seconds"] for call in record["steps"])
                sample = _RunSample(not record["arrays"], seconds, case.id, entry_id)
                samples.setdefault(plugin.label, []).append(sample)
                run_ids.setdefault(plugin.label, set()).add(record["stamp"])
    if not samples:
        return
    selected = {label: min(candidates) for label, candidates in samples.items()}
    repeated_runs: dict[str, StoreRecord] = {}

    def collect_run(message: StoreRecord | Event) -> None:
        if isinstance(message, StoreRecord) and message.kind == "run":
            repeated_runs[message.name] = message
        elif isinstance(message, Event) and message.kind == "notice":
            notify(message.text)

    notify(f"resuming: repeating one stored call of {', '.join(selected)} to check for changes")
    execute(_build_jobs(plan, store, selected), collect_run)
    for label, sample in selected.items():
        stored_run = store.get_record(sample.entry_id), store.get_arrays(sample.entry_id)
        if label not in repeated_runs or not _is_reproduced(stored_run, repeated_runs[label], plan.settings.target):
            policy.interrupted_run_ids -= run_ids[label]
            notify(
                f"{label} does not reproduce its stored run on {sample.problem_id}, so all its runs are measured again"
            )


def _build_jobs(plan: Plan, store: Store, selected: dict[str, _RunSample]) -> Iterator[Job]:
    """Each job makes only the call that produced the stored solution, since a run's other calls depend on timings."""
    for case in plan.iterate_cases():
        calls = {
            label: CallRecord.from_record(store.get_record(sample.entry_id)["solution_call"])
            for label, sample in selected.items()
            if sample.problem_id == case.id
        }
        if plugins := [plan.plugins_by_label[label] for label in calls]:
            yield Job(case, plugins, plan.settings, False, plan.packages, stored_runs={}, replayed_calls=calls)


def _is_reproduced(stored_run: PackedArrays, repeated_run: StoreRecord, target: float) -> bool:
    """Whether both runs failed with one verdict, or their solutions agree to `target` relative to the largest value."""
    stored_record, stored_arrays = stored_run
    old_verdict, new_verdict = stored_record["row"]["verdict"], repeated_run.record["row"]["verdict"]
    old, _ = unpack_arrays(stored_record, stored_arrays)
    new, _ = unpack_arrays(repeated_run.record, repeated_run.arrays)
    if old is None or new is None:
        return bool(old_verdict == new_verdict)
    if old.status != new.status or (old_verdict in CERTIFIED_VERDICTS) != (new_verdict in CERTIFIED_VERDICTS):
        return False
    # b can be 0, so C-SVC's margin of 1 is the floor of its scale.
    is_b_close = np.isclose(old.b, new.b, rtol=target, atol=target, equal_nan=True)
    return bool(is_b_close) and _are_close(old.alpha, new.alpha, target) and _are_close(old.w, new.w, target)


def _are_close(old: Array | None, new: Array | None, tolerance: float) -> bool:
    if old is None or new is None:
        return old is new
    scale = np.abs(old).max(initial=0, where=np.isfinite(old))
    return old.shape == new.shape and np.allclose(old, new, rtol=0, atol=tolerance * scale, equal_nan=True)
