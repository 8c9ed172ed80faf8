"""Runs a suite: plans its jobs, executes them locally or on a cluster, and stores the results."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InvalidInput
from ..numerics.compilation_notice import COMPILATION_NOTICE
from ..numerics.resources import get_core_count
from ..results.records import StoreRecord
from ..results.store import Store, check_directory, open_store_for_writing
from .archive.archiving import Archive
from .events import Event, print_notices
from .execution.job import Emit, Job
from .execution.local_executor import run_locally
from .execution.model_scoring import score_models
from .execution.precompilation import precompile_loops
from .execution.verifier import warm_up_evaluation
from .execution.worker_pool import WorkerPool
from .plugins.inspection import inspect_plugins
from .plugins.serialization import serialize_solver
from .resume import confirm_interrupted_runs
from .suite.plan import Plan
from .suite.reuse import ReusePolicy, get_interrupted_run_ids
from .suite.schema import Suite

if TYPE_CHECKING:
    from ..results.tables import Results

IMPORTS_PER_CORE = 4  # with fewer at a time, a slow import that starts last leaves the other cores idle


def run_suite(
    suite: Suite,
    directory: Path | None = None,
    *,
    scheduler: Any = None,
    fresh: bool = False,
    reuse: bool = False,
    include_data: bool = False,
    on_event: Callable[[Event], None] = print_notices,
    on_start: Callable[[dict[str, Any]], object] = lambda provenance: None,
    on_finish: Callable[[Results], object] = lambda results: None,
) -> Results:
    """The implementation of `svmbench.run`, which documents the parameters.

    `on_start` is called with the provenance before the first run, and `on_finish` after the last run, both while
    `directory` is locked.
    """
    if fresh and reuse:
        raise InvalidInput("fresh and reuse exclude each other; pass only one")
    if directory:
        check_directory(directory)

    @cache
    def notify_once(text: str) -> None:
        on_event(Event("notice", text))

    with ExitStack() as stack:
        pool = stack.enter_context(closing(WorkerPool(suite.settings, lambda: notify_once(COMPILATION_NOTICE))))
        plan = stack.enter_context(closing(_build_plan(suite, pool, include_data)))
        if scheduler is None:
            cluster, machines = None, [pool.get_machine_info(plan.packages)]
            if pool.has_compiled:  # warming up the evaluation code compiled, so this is the machine's first run
                precompile_loops(pool)
            if suite.jobs * suite.threads > (core_count := get_core_count()):
                notify_once(
                    f"{suite.jobs} jobs × {suite.threads} threads is more than {core_count} cores, "
                    "so the measured times will be too high"
                )
        else:
            from .cluster.client import Cluster

            cluster = stack.enter_context(closing(Cluster(scheduler, plan, notify_once)))
            machines = cluster.machines
            pool.close()

        def execute_jobs(jobs: Iterable[Job], emit: Emit) -> None:
            if cluster:
                cluster.run_jobs(jobs, emit)
            else:
                run_locally(jobs, pool, suite.jobs, emit)

        provenance = _build_provenance(plan) | {"reuse": reuse}
        store = stack.enter_context(open_store_for_writing(directory, provenance))
        archive = Archive(plan, machines[0], directory, store.get_provenance()) if directory else None
        policy = ReusePolicy(
            machines=[] if fresh else machines,
            is_any_host_allowed=cluster is not None,
            trusts_plugins=reuse,
            interrupted_run_ids=get_interrupted_run_ids(store, reuse),
        )
        confirm_interrupted_runs(plan, store, policy, execute_jobs, notify_once)
        if archive:
            archive.remove_stale_files()
            provenance |= archive.provenance
        _begin_suite(plan, store, policy, provenance | {"in_progress": True}, archive, on_event)
        on_start(provenance)

        def handle_message(message: StoreRecord | Event) -> None:
            if isinstance(message, StoreRecord):
                store.put_entry(message)
                if message.kind == "run" and message.record["finished"]:
                    on_event(Event("run", str(message.record["row"]["verdict"]), message.problem, message.name))
            elif message.kind == "notice":
                notify_once(message.text)
            else:
                on_event(message)

        execute_jobs(plan.generate_jobs(store), handle_message)
        score_models(plan, store, pool.verifier_process, handle_message)
        store.set_provenance(provenance)
        pool.close()
        from ..results.tables import build_results  # imports pandas, which the workers' start need not wait for

        results = build_results(store, directory)
        on_finish(results)
        return results


def _build_plan(suite: Suite, pool: WorkerPool, include_data: bool) -> Plan:
    """Load the data while the workers import their plugins and the verifier process imports the evaluation code."""
    specs = {solver: serialize_solver(solver) for grid in suite.problems for solver in grid.solvers or suite.solvers}
    # A worker serves one thread at a time, and two entries of `solvers` may have the same spec.
    solvers_by_spec = {spec: solver for solver, spec in specs.items()}
    with ThreadPoolExecutor(IMPORTS_PER_CORE * get_core_count()) as executor:
        try:
            inspections = {
                spec: executor.submit(inspect_plugins, pool.get_worker(spec), solver, spec, suite.timeout)
                for spec, solver in solvers_by_spec.items()
            }
            executor.submit(pool.verifier_process.call, warm_up_evaluation)
            plan = Plan(suite, include_data)
            plan.register_plugins({solver: inspections[spec].result() for solver, spec in specs.items()})
        except BaseException:
            pool.cancel_event.set()
            executor.shutdown(cancel_futures=True)
            raise
    return plan


def _begin_suite(
    plan: Plan,
    store: Store,
    policy: ReusePolicy,
    provenance: dict[str, Any],
    archive: Archive | None,
    on_event: Callable[[Event], None],
) -> None:
    """Make the store show this suite, with the stored runs that `policy` allows, and report the plan."""
    with store.transaction():
        store.begin_suite(provenance)
        run_count, finished_count = plan.restore_reusable_runs(store, policy)
    if archive:
        archive.write_files()
    for data_info in plan.data_info.values():
        on_event(Event("data", data_info["read"]))
    notices = [f"skipped {source}: {reason}" for source, reason in plan.skipped_sources.items()]
    for plugin in plan.plugins_by_label.values():
        if plugin.failure:
            notices.append(f"{plugin.label} cannot be run: {plugin.message}")
    for label, limit in plan.list_exceeded_limits():
        notices.append(f"{label} is too slow beyond {limit}, so it runs there only if you name it")
    if finished_count:
        notices.append(f"reusing {finished_count} of {run_count} runs from the results directory")
    if hidden_count := store.count_hidden_runs():
        notices.append(
            f"the results directory also has {hidden_count} runs of earlier suites; `svmbench merge --all` shows them"
        )
    if archive:
        notices += archive.generate_notices()
    for notice in notices:
        on_event(Event("notice", notice))
    on_event(Event("plan", runs=run_count - finished_count))


def _build_provenance(plan: Plan) -> dict[str, Any]:
    return {
        "suite": plan.suite.name,
        **plan.settings.to_record(),
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "solvers": {label: plugin.source_hash for label, plugin in plan.plugins_by_label.items()},
        "environments": {label: info.environment for label, info in plan.plugins_by_label.items() if info.environment},
        "data": plan.data_info,
        "skipped": plan.skipped_sources,
    }
