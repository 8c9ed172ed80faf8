"""The problems and solvers of a suite, validated before any run starts and matched against the stored runs."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from math import inf
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

from ...errors import InvalidInput
from ...model.solver import Solver
from ...results.store import Store
from ..execution.job import Job, compute_analysis_key, compute_run_key
from ..plugins.inspection import PluginInfo
from .data_references import is_user_data
from .grid import BenchmarkCase, DatasetCases, generate_dataset_cases
from .reuse import ReusePolicy
from .schema import ProblemGrid, Suite
from .size_limits import ProblemSize

MAX_SPOOL_MEMORY_BYTES = 2**25


class StoredRun(NamedTuple):
    plugin: PluginInfo
    entry_id: int
    record: dict[str, Any]


class PlannedSource(NamedTuple):
    """One data source, as a `grid` that has no other. It is not loaded if it is optional and was skipped."""

    grid: ProblemGrid
    is_loaded: bool
    is_problem: bool
    is_precomputed: bool


@dataclass
class _ProblemRequest:
    """The solvers requested for one problem, in order. Each maps to whether the user named it or it is a default."""

    digest: str
    size: ProblemSize
    solvers: dict[str | Solver, bool] = field(default_factory=dict)


class Plan:
    """Builds every problem once and spools it to a temporary file, so that memory does not grow with the suite.

    `include_data` is whether the results may contain the user's own data. `min_plot_rows` is the row count of the
    smallest two-dimensional problem whose data they may not contain.
    """

    def __init__(self, suite: Suite, include_data: bool = False) -> None:
        self.suite, self.settings, self.include_data = suite, suite.settings, include_data
        self.sources: list[PlannedSource] = []
        self.min_plot_rows = inf
        self.plugins_by_label: dict[str, PluginInfo] = {}
        self.packages: list[str] = []
        self.skipped_sources: dict[str, str] = {}
        self.data_info: dict[str, dict[str, Any]] = {}
        self.plugins_by_solver: dict[str | Solver, list[PluginInfo]] = {}
        self._requests: dict[str, _ProblemRequest] = {}  # by problem id
        self._spool = SpooledTemporaryFile(MAX_SPOOL_MEMORY_BYTES)  # noqa: SIM115
        self._spooled_count = 0
        for grid in suite.problems:
            for source in grid.data:
                self._add_source(grid.model_copy(update={"data": [source]}))

    def close(self) -> None:
        self._spool.close()

    def iterate_dataset_cases(self) -> Iterator[DatasetCases]:
        self._spool.seek(0)
        for _ in range(self._spooled_count):
            yield pickle.load(self._spool)

    def iterate_cases(self) -> Iterator[BenchmarkCase]:
        """Each problem once, even if several grids contain it."""
        seen_ids = set()
        for dataset_cases in self.iterate_dataset_cases():
            for case in (case for fit in dataset_cases.fits for case in fit):
                if case.id not in seen_ids:
                    seen_ids.add(case.id)
                    yield case

    def register_plugins(self, plugins_by_solver: dict[str | Solver, list[PluginInfo]]) -> None:
        """Record the plugins that each entry of `solvers` resolves to. Their labels must be unique."""
        for solver, plugins in plugins_by_solver.items():
            for plugin in plugins:
                if self.plugins_by_label.setdefault(plugin.label, plugin).source_hash != plugin.source_hash:
                    raise InvalidInput(f"two different solvers are both named {plugin.label}; rename one")
            self.plugins_by_solver[solver] = [self.plugins_by_label[plugin.label] for plugin in plugins]
        self.packages = sorted({package for plugin in self.plugins_by_label.values() for package in plugin.packages})

    def get_plugins(self, problem_id: str) -> list[PluginInfo]:
        """The solvers to run on a problem. A default solver is omitted if the problem exceeds its size limits."""
        request = self._requests[problem_id]
        plugins = {
            plugin.label: plugin
            for solver, is_named in request.solvers.items()
            for plugin in self.plugins_by_solver[solver]
            if is_named or not request.size.describe_exceeded_limit(plugin)
        }
        return list(plugins.values())

    def list_exceeded_limits(self) -> list[tuple[str, str | None]]:
        """The label of each solver that `get_plugins` omits from some problem, and the limit that it exceeds."""
        limits: dict[tuple[str, str | None], None] = {}
        for problem_id, request in self._requests.items():
            labels = {plugin.label for plugin in self.get_plugins(problem_id)}
            for plugin in (plugin for solver in request.solvers for plugin in self.plugins_by_solver[solver]):
                if plugin.label not in labels:
                    limits[plugin.label, request.size.describe_exceeded_limit(plugin)] = None
        return list(limits)

    def find_reusable_runs(self, case: BenchmarkCase, store: Store, policy: ReusePolicy) -> list[StoredRun]:
        """At most one for each solver, and all from one host, so that their times are comparable."""
        runs_by_host: dict[str, list[StoredRun]] = {}
        for plugin in self.get_plugins(case.id):
            latest_ids = {
                match.machine["host"]: match.entry_id
                for match in store.find_entries(compute_run_key(case, plugin, self.settings))
                if policy.matches_environment(match.environment, match.machine, plugin)
            }
            for host, entry_id in latest_ids.items():
                if policy.allows_run(record := store.get_record(entry_id), plugin):
                    runs_by_host.setdefault(host, []).append(StoredRun(plugin, entry_id, record))
        return max(runs_by_host.values(), key=len, default=[])

    def restore_reusable_runs(self, store: Store, policy: ReusePolicy) -> tuple[int, int]:
        """Show the stored runs that `policy` allows. Returns the number of all runs and that of the finished ones."""
        run_count = finished_count = 0
        for position, case in enumerate(self.iterate_cases()):
            store.add_problem(case.id, position, case.digest, case.problem_columns)
            labels = [plugin.label for plugin in self.get_plugins(case.id)]
            for label in labels:
                store.supersede_entry("run", case.id, label)
            runs = self.find_reusable_runs(case, store, policy)
            for run in runs:
                store.show_entry(run.entry_id, "run", case.id, run.plugin.label, labels.index(run.plugin.label))
            finished_runs = [run for run in runs if run.record["finished"]]
            if len(finished_runs) == len(labels):
                self._restore_analysis(case, runs, store)
            run_count += len(labels)
            finished_count += len(finished_runs)
        return run_count, finished_count

    def generate_jobs(self, store: Store) -> Iterator[Job]:
        """One job for each problem that `restore_reusable_runs` left unfinished."""
        for case in self.iterate_cases():
            entries = list(store.read_entries(case.id))
            if not any(entry.kind == "findings" for entry in entries):
                runs = {entry.name: entry for entry in entries}
                yield Job(case, self.get_plugins(case.id), self.settings, self.suite.analyze, self.packages, runs)

    def _restore_analysis(self, case: BenchmarkCase, runs: list[StoredRun], store: Store) -> None:
        key = compute_analysis_key(case, [run.record["stamp"] for run in runs], self.suite.analyze)
        matches = store.find_entries(key)
        # A message reports an error, a crash or a timeout of the verifier, and those are not reused either.
        if matches and not store.get_record(matches[-1].entry_id)["row"]["message"]:
            store.show_entry(matches[-1].entry_id, "findings", case.id, "", 0)

    def _add_source(self, grid: ProblemGrid) -> None:
        may_store_rows = self.include_data or not is_user_data(grid.data[0])
        source = PlannedSource(grid, is_loaded=False, is_problem=False, is_precomputed=False)
        for dataset_cases in generate_dataset_cases(grid, self.skipped_sources):
            self._record_data_info(dataset_cases)
            fits = [[self._register_case(case, grid, may_store_rows) for case in fit] for fit in dataset_cases.fits]
            pickle.dump(replace(dataset_cases, fits=fits), self._spool, protocol=5)
            self._spooled_count += 1
            # Only a Problem is loaded without a seed.
            source = PlannedSource(grid, True, dataset_cases.seed is None, dataset_cases.dataset.precomputed)
        self.sources.append(source)

    def _record_data_info(self, dataset_cases: DatasetCases) -> None:
        description = dataset_cases.fits[0][0].problem_columns["description"]
        info = {"read": description, "hash": dataset_cases.digest, "seed": dataset_cases.seed}
        for name in _generate_numbered_names(dataset_cases.dataset.name):
            if self.data_info.setdefault(name, info) == info:
                break

    def _register_case(self, case: BenchmarkCase, grid: ProblemGrid, may_store_rows: bool) -> BenchmarkCase:
        """Request the solvers of `grid` for `case`. Returns the case with an id that no different problem has."""
        size = ProblemSize.from_problem(case.problem)
        for problem_id in _generate_numbered_names(case.id):
            request = self._requests.setdefault(problem_id, _ProblemRequest(case.digest, size))
            if request.digest == case.digest:
                break
        is_named = bool(grid.solvers) or not self.suite.is_max_rows_enforced
        for solver in grid.solvers or self.suite.solvers:
            request.solvers[solver] = is_named or request.solvers.get(solver, False)
        if not may_store_rows and case.problem.d == 2:
            self.min_plot_rows = min(self.min_plot_rows, case.problem.n)
        return replace(case, id=problem_id, may_store_rows=may_store_rows)


def _generate_numbered_names(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name} #{number}" for number in count(2))
