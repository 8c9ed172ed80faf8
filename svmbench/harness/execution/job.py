"""A job is one problem with all its solvers, on one machine, so that their times are comparable."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import inf
from random import Random
from typing import Any

from ...model.verdicts import VALID_VERDICTS, Status
from ...results.calls import CallRecord
from ...results.environment import CORE_PACKAGES, Machine, hash_environment
from ...results.hashing import hash_values
from ...results.records import StoreRecord, pack_arrays
from ..events import Event
from ..plugins.inspection import PluginInfo
from ..suite.grid import BenchmarkCase
from ..suite.schema import Settings
from .history_serialization import deserialize_history, get_packed_solution, serialize_history
from .repeats import order_repeats
from .solver_run import SolverRun
from .verifier import Verifier
from .worker_pool import WorkerPool

type Emit = Callable[[StoreRecord | Event], None]


@dataclass(frozen=True, eq=False)
class Job:
    """`packages` are those of the whole suite. `stored_runs` maps solver labels to earlier runs that may be reused.

    A solver whose label is in `replayed_calls` makes only that call.
    """

    case: BenchmarkCase
    plugins: list[PluginInfo]
    settings: Settings
    analyze: bool
    packages: list[str]
    stored_runs: dict[str, StoreRecord]
    replayed_calls: dict[str, CallRecord] = field(default_factory=dict)


def compute_run_key(case: BenchmarkCase, plugin: PluginInfo, settings: Settings) -> str:
    return hash_values(
        case.id, case.digest, plugin.label, plugin.source_hash, _adapt_settings(case, settings).to_record()
    )


def _adapt_settings(case: BenchmarkCase, settings: Settings) -> Settings:
    """Refined tolerances only shorten times, which do not count on a problem that is not ranked."""
    return settings if case.problem_columns["ranked"] else settings.model_copy(update={"refine": False})


def compute_analysis_key(case: BenchmarkCase, run_ids: list[str], analyze: bool) -> str:
    return hash_values(case.id, case.digest, run_ids, analyze, case.may_store_rows)


def has_solution(run: StoreRecord) -> bool:
    """Whether the run stored a model that can be compared with others, whether or not it is near the optimum."""
    row = run.record["row"]
    if not run.record["arrays"]:
        return False
    return bool(row["status"] != Status.INFEASIBLE and (row["verdict"] in VALID_VERDICTS or row["gap"] < inf))


def run_job(job: Job, pool: WorkerPool, emit: Emit) -> None:
    """Emits each run after its tolerance search and again after its repeats, and then the problem's analysis."""
    verifiers = _build_verifiers(job, pool)
    machine = pool.get_machine_info(job.packages)
    settings = _adapt_settings(job.case, job.settings)
    runs = [SolverRun(plugin, job.case.problem, settings, pool, verifiers) for plugin in job.plugins]
    entries: dict[SolverRun, StoreRecord] = {}

    def emit_run(run: SolverRun) -> None:
        entries[run] = _build_run_entry(job, run, machine)
        emit(entries[run])
        for notice in _list_notices(run.plugin.label, entries[run].record["row"], job.settings):
            emit(Event("notice", notice))

    unfinished_runs = []
    for run in runs:
        if stored := _find_stored_run(job, run.plugin, machine):
            entries[run] = stored
            if stored.record["finished"]:
                continue
            run.resume(deserialize_history(stored))
        else:
            emit(Event("solving", problem=job.case.id, solver=run.plugin.label))
            if replayed_call := job.replayed_calls.get(run.plugin.label):
                run.replay_call(replayed_call)
            else:
                run.begin()
            emit_run(run)
        unfinished_runs.append(run)
    for run in order_repeats(unfinished_runs, lambda run: run.is_finished, Random(job.case.id)):
        if run.repeat_call() or run.is_finished:
            emit_run(run)
    emit(_build_analysis_entry(job, [entries[run] for run in runs], machine, verifiers))
    for error in _list_errors(verifiers):
        emit(Event("notice", f"{job.case.id}: {error}"))


def _build_verifiers(job: Job, pool: WorkerPool) -> dict[float, Verifier]:
    """One for each C of a path, or else for the only problem."""
    case, warm_start = job.case, pool.get_warm_start(job.case)
    return {
        problem.C: Verifier(pool.verifier_process, problem, job.settings.target, job.settings.timeout, warm_start)
        for problem in [case.problem.replace(C=C) for C in case.path] or [case.problem]
    }


def _list_errors(verifiers: dict[float, Verifier]) -> list[str]:
    return [error for verifier in verifiers.values() for error in verifier.errors]


def _find_stored_run(job: Job, plugin: PluginInfo, machine: Machine) -> StoreRecord | None:
    stored = job.stored_runs.get(plugin.label)
    if stored and stored.environment == hash_environment(machine, plugin.packages):
        return stored if stored.machine["host"] == machine["host"] else None
    return None


def _build_run_entry(job: Job, run: SolverRun, machine: Machine) -> StoreRecord:
    plugin = run.plugin
    record, arrays = serialize_history(run.history, run.is_finished)
    record["row"] |= run.describe_measurement()
    record["stamp"] = os.urandom(16).hex()  # the run id, by which analyses and models refer to this run
    record["source"] = plugin.source_hash
    record["packages"] = sorted({*CORE_PACKAGES, *plugin.packages})
    return StoreRecord(
        kind="run",
        problem=job.case.id,
        name=plugin.label,
        position=job.plugins.index(plugin),
        key=compute_run_key(job.case, plugin, job.settings),
        environment=hash_environment(machine, plugin.packages),
        machine=machine,
        record=record,
        arrays=arrays,
    )


def _list_notices(label: str, row: dict[str, Any], settings: Settings) -> Iterator[str]:
    if row["keeps_state"]:
        yield f"{label} does better when it has seen a problem before, so each of its calls is timed in a new process"
    if row["exceeds_threads"]:
        yield f"{label} uses more cores than threads={settings.threads}, so its times are not comparable"


def _build_analysis_entry(
    job: Job, runs: list[StoreRecord], machine: Machine, verifiers: dict[float, Verifier]
) -> StoreRecord:
    packed_solutions = {run.name: get_packed_solution(run) for run in runs if has_solution(run)}
    row, pairs, plot_data = verifiers[job.case.problem.C].analyze_problem(packed_solutions, job.analyze)
    if not job.case.may_store_rows:
        plot_data = {}
    metadata, arrays = pack_arrays(plot_data.pop("solution", None), **plot_data)
    run_ids = {run.name: run.record["stamp"] for run in runs}
    record = metadata | {
        "stamps": run_ids,
        "row": row | {"message": "; ".join(_list_errors(verifiers))},
        "pairs": pairs,
        "settings": job.case.problem.settings,
    }
    key = compute_analysis_key(job.case, list(run_ids.values()), job.analyze)
    return StoreRecord("findings", job.case.id, "", 0, key, hash_environment(machine), machine, record, arrays)
