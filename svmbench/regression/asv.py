"""Turns a suite into benchmarks for airspeed velocity (asv). docs/dashboard.md shows the set-up."""

import os
import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from math import ceil, inf, log10, nan
from pathlib import Path
from typing import Any
from unittest.mock import patch

from threadpoolctl import threadpool_limits

from ..analysis.reference import compute_reference
from ..analysis.verdicts.evaluation import Evaluation, evaluate_solution
from ..harness.isolation.measurement import CallSettings
from ..harness.isolation.solver_process import SolverProcess
from ..harness.plugins.inspection import inspect_plugins
from ..harness.plugins.serialization import Spec, serialize_solver
from ..harness.runner import run_suite
from ..harness.suite.plan import Plan
from ..harness.suite.schema import Suite, load_suite
from ..model.solution import Solution
from ..model.verdicts import CERTIFIED_VERDICTS, VALID_VERDICTS, Verdict
from ..numerics.resources import THREADS_VARIABLE
from ..portable.usage import read_wall_clock
from ..registry import find_solvers
from ..results.hashing import hash_values
from .check.accuracy import get_first_seconds, get_gaps, group_calls, loosen_tolerance, select_tolerances
from .check.baseline import CaseKey, get_applied_target, normalize_whitespace
from .check.comparison import WORSE_GAP_FACTOR
from .check.trajectories import build_required_baseline, find_crossings, get_sample_settings, group_trajectories
from .timed_call import call_solver, is_shortened_by_state


def asv_suite(name: str, suite: str | Path | Mapping[str, Any] | Suite | None = None, **overrides: Any) -> type:
    """A class of asv benchmarks over the problems and solvers of a suite.

    The harness runs the suite once, which finds each solver's cheapest certified tolerance, or else the
    loosest that gives its best accuracy; for an iterative solver, it finds the iteration count. asv then times that
    call, in a new process if the solver keeps state between calls, and every timed solution is evaluated.
    One that is wrong, missing or less accurate than in the harness's run fails its benchmark.

    Parameters
    ----------
    name : str
        The name of the returned class, under which asv stores the results.
    suite : str, Path, mapping or Suite, optional
        The name of a built-in suite, the path of a suite file, or a suite's keys, as for `run`.
    **overrides
        Suite keys that replace those of `suite`, as for `run`.
    """
    # A refined tolerance depends on measured times, so it would differ between runs of the same commit.
    fixed_settings = {"defaults": True, "analyze": False, "repeat": 1, "refine": False}
    state = _BenchmarkState(load_suite(suite, **overrides | fixed_settings))
    settings = state.suite.settings

    class Benchmarks:
        params = (list(state.problems), list(state.solvers))
        param_names = ("problem", "solver")
        # By default asv would hash the source code below, and drop users' history whenever it is edited.
        version = f"1 target={settings.target:g} threads={settings.threads}"
        # The first benchmark waits for the harness, which has its own timeouts.
        timeout = 300 + 5 * settings.timeout * len(state.problems) * len(state.solvers)

        def setup_cache(self) -> str:
            # asv identifies a cache by the line that defines it, so all suites share this directory.
            return os.getcwd()

        @_set_attributes(setup=state.set_up, teardown=state.tear_down, timer=state.read_clock)
        def time_solve(self, cache_directory: str, problem: str, solver: str) -> None:
            state.solutions.append(state.solve(problem, solver, state.row))

        @_set_attributes(unit="bytes")
        def track_peak_memory(self, cache_directory: str, problem: str, solver: str) -> float:
            return float(state.get_verified_row(cache_directory, problem, solver)["peak_memory"])

        @_set_attributes(unit="iterations")
        def track_iterations(self, cache_directory: str, problem: str, solver: str) -> float:
            return float(state.get_verified_row(cache_directory, problem, solver)["iterations"])

        @_set_attributes(unit="gap")
        def track_gap(self, cache_directory: str, problem: str, solver: str) -> float:
            """At the solver's defaults. asv compares by ratio, so the gap is floored at the target."""
            row = state.get_verified_row(cache_directory, problem, solver)
            if state.solvers[solver].is_iterative:
                return nan  # it has no default stopping rule
            if row["default_status"] == row["verdict"] == Verdict.INFEASIBLE:
                return settings.target
            return max(float(row["default_gap"]), float(row["applied_target"])) if row["default_gap"] < 1 else 1.0

        @_set_attributes(unit="gap")
        def track_best_gap(self, cache_directory: str, problem: str, solver: str) -> float:
            """The accuracy at which `time_solve` is measured, so that lost accuracy is not taken for a speedup."""
            row = state.get_verified_row(cache_directory, problem, solver)
            return float(
                row["applied_target"]
                if row["verdict"] in CERTIFIED_VERDICTS
                else max(row["gap"], row["applied_target"])
            )

    Benchmarks.__name__ = name
    return Benchmarks


def _set_attributes[F: Callable[..., Any]](**attributes: Any) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        vars(function).update(attributes)
        return function

    return decorate


class _BenchmarkState:
    """The state of one benchmark's process. asv starts another for each problem, solver and metric."""

    row: dict[str, Any]

    def __init__(self, suite: Suite) -> None:
        suite.require_no_paths("asv")
        self.suite = suite
        with closing(Plan(suite)) as plan:
            self.problems = {case.id: case.problem for case in plan.iterate_cases()}
            digests = [case.digest for case in plan.iterate_cases()]
        specs = [spec for grid in suite.problems for spec in grid.solvers or suite.solvers]
        self.solvers = {solver.label: solver for spec in specs for solver in find_solvers(spec)}
        self._specs = specs
        labels = [getattr(spec, "label", spec) for spec in specs]
        self.cache_key = hash_values(digests, list(self.problems), labels, suite.settings.model_dump())
        self.solutions: list[Solution] = []
        self._excluded_seconds = 0.0
        self._sample_context = ExitStack()
        # asv repeats the set-up before every sample, and once is enough.
        self._prepare_once = cache(self._prepare)

    def set_up(self, cache_directory: str, problem: str, solver: str) -> None:
        """The thread limit lasts until `tear_down`, so that setting it is no part of a timed call."""
        with self._limit_threads():
            self._prepare_once(cache_directory, problem, solver)
        self._sample_context.enter_context(self._limit_threads())

    def tear_down(self, cache_directory: str, problem: str, solver: str) -> None:
        with self._sample_context:
            self._check_solutions(cache_directory, problem, solver)

    def get_verified_row(self, cache_directory: str, problem: str, solver: str) -> dict[str, Any]:
        """The harness's row for this run, if its solution is valid, with the `settings` of the call to time."""
        runs, steps = _load_or_compute(Path(cache_directory, self.cache_key), self._run_suite)
        row = next((row for row in runs if (row["problem"], row["solver"]) == (problem, solver)), None)
        if row is None or row["verdict"] == Verdict.UNSUPPORTED:
            from asv_runner.benchmarks.mark import SkipNotImplemented

            raise SkipNotImplemented(row["message"] if row else "the suite does not include this run")
        is_valid = row["verdict"] in CERTIFIED_VERDICTS or (row["verdict"] in VALID_VERDICTS and row["gap"] < inf)
        _fail_unless(is_valid, row["verdict"], row["message"])
        path = Path(cache_directory, hash_values(self.cache_key, problem, solver))
        with self._limit_threads():
            return dict(row | _load_or_compute(path, lambda: self._select_call(cache_directory, row, steps)))

    def read_clock(self) -> float:
        """asv's timer. Of the time that a new process takes, only the solver's call counts."""
        return read_wall_clock() - self._excluded_seconds

    def solve(self, problem: str, solver: str, row: Mapping[str, Any]) -> Solution:
        """One call with the `settings` of `row`."""
        if not row["keeps_state"]:
            return call_solver(self.solvers[solver], self.problems[problem], row["settings"])
        start = read_wall_clock()
        with SolverProcess(self.suite.threads, self.suite.memory) as worker:
            worker.keeps_state = True
            result = worker.solve(row["spec"], self.problems[problem], row["settings"], self.suite.timeout)
        if result.solution is None:
            raise AssertionError(f"{result.failure}: {result.message}")
        self._excluded_seconds += read_wall_clock() - start - result.seconds
        return result.solution

    def _run_suite(self) -> tuple[list[dict[str, Any]], Any]:
        results = run_suite(self.suite)
        runs, entries = results.runs.to_dict("records"), build_required_baseline(results).entries
        stateful_labels = {row["solver"] for row in runs if row["keeps_state"]}
        specs = self._get_worker_specs()
        for row in runs:
            row |= {"keeps_state": row["solver"] in stateful_labels, "spec": specs.get(row["solver"])}
            row["applied_target"] = get_applied_target(row["applied_target"], self.suite.target)
            if self.solvers[row["solver"]].is_iterative:
                row |= {"verdict": entries[_get_key(row)].verdict, "gap": entries[_get_key(row)].gap}
        return runs, results.steps

    def _get_worker_specs(self) -> dict[str, Spec]:
        """What a new process needs to load each solver that is not built in, by label."""
        with SolverProcess(self.suite.threads, self.suite.memory) as worker:
            return {
                plugin.label: plugin.spec
                for spec in dict.fromkeys(self._specs)
                for plugin in inspect_plugins(worker, spec, serialize_solver(spec), self.suite.timeout)
                if not plugin.is_built_in
            }

    def _select_call(self, cache_directory: str, row: dict[str, Any], steps: Any) -> dict[str, Any]:
        """The columns that describe the call to time. `first_seconds` is its time in the harness."""
        problem, solver = row["problem"], row["solver"]
        if self.solvers[solver].is_iterative:
            return self._select_iterate(row, steps)
        calls = group_calls(steps)[_get_key(row)]
        if row["verdict"] in CERTIFIED_VERDICTS:
            tol = row["tol"] if row["tol"] > 0 else None
            return {"settings": CallSettings(tol), "first_seconds": get_first_seconds(calls, tol)}

        def solve(tol: float | None) -> Solution:
            return self.solve(problem, solver, row | {"settings": CallSettings(tol)})

        def measure_gap(tol: float) -> float:
            return self._evaluate_solution(cache_directory, problem, solver, solve(tol)).gap

        gaps = get_gaps(calls)
        gap = min(gaps.values())
        _fail_unless(gap < inf, Verdict.ERROR, "no tolerance gave a valid solution in every call")
        harness_tol = select_tolerances(gaps, gap)[0]
        tol = loosen_tolerance(harness_tol, self.solvers[solver].ladder, gaps, gap, measure_gap)
        iterations = solve(tol).iterations
        return {
            "settings": CallSettings(tol),
            "first_seconds": get_first_seconds(calls, harness_tol),
            "iterations": nan if iterations is None else iterations,
        }

    def _select_iterate(self, row: dict[str, Any], steps: Any) -> dict[str, Any]:
        """A gap that depends on the machine's speed is rounded up to a power of ten, which seldom does."""
        gap = row["applied_target"] if row["verdict"] in CERTIFIED_VERDICTS else 10.0 ** ceil(log10(row["gap"]))
        (crossing,), _ = find_crossings(group_trajectories(steps)[_get_key(row)], gap)
        sample = crossing.sample
        return {
            "settings": get_sample_settings(sample),
            "first_seconds": sample.seconds,
            "gap": gap,
            "iterations": sample.iterations,
        }

    @contextmanager
    def _limit_threads(self) -> Iterator[None]:
        """The variable limits svmbench's loops and libraries yet to be loaded, and threadpoolctl the loaded ones."""
        with patch.dict(os.environ, {THREADS_VARIABLE: str(self.suite.threads)}), threadpool_limits(self.suite.threads):
            yield

    def _prepare(self, cache_directory: str, problem: str, solver: str) -> None:
        self.row = self.get_verified_row(cache_directory, problem, solver)
        if not self.row["keeps_state"]:
            self.solutions.append(self.solve(problem, solver, self.row))  # a warm-up, which imports and compiles
            path = Path(cache_directory, hash_values(self.cache_key, problem, solver, "keeps_state"))
            self.row["keeps_state"] = _load_or_compute(path, lambda: self._detect_state(problem, solver))

    def _detect_state(self, problem: str, solver: str) -> bool:
        if self.row["spec"] is None:
            return False
        row, start = self.row, read_wall_clock()
        self.solve(problem, solver, row)
        times = {"first_seconds": row["first_seconds"], "repeat_seconds": read_wall_clock() - start}
        with SolverProcess(self.suite.threads, self.suite.memory) as worker:
            return is_shortened_by_state(
                worker, row["spec"], self.problems[problem], row["settings"], **times, timeout=self.suite.timeout
            )

    def _check_solutions(self, cache_directory: str, problem: str, solver: str) -> None:
        while self.solutions:
            evaluation = self._evaluate_solution(cache_directory, problem, solver, self.solutions.pop())
            is_accurate = evaluation.verdict in CERTIFIED_VERDICTS
            if not is_accurate and self.row["verdict"] not in CERTIFIED_VERDICTS:
                is_accurate = (
                    evaluation.verdict in VALID_VERDICTS and evaluation.gap <= WORSE_GAP_FACTOR * self.row["gap"]
                )
            _fail_unless(is_accurate, evaluation.verdict, evaluation.message)

    def _evaluate_solution(self, cache_directory: str, problem_id: str, solver: str, solution: Solution) -> Evaluation:
        problem = self.problems[problem_id]
        reference = _load_or_compute(
            Path(cache_directory, hash_values(self.cache_key, problem_id)), lambda: compute_reference(problem)
        )
        return evaluate_solution(
            problem, solution, reference, self.suite.target, precision=self.solvers[solver].precision
        )


def _get_key(row: Mapping[str, Any]) -> CaseKey:
    return normalize_whitespace(row["problem"]), normalize_whitespace(row["solver"])


def _fail_unless(condition: bool, verdict: str, message: str) -> None:
    # asv would treat a NaN as a skip, and exit with status 0.
    if not condition:
        raise AssertionError(f"{verdict}: {message}")


def _load_or_compute(path: Path, compute: Callable[[], Any]) -> Any:
    """The result of `compute()`, cached at `path` for all the processes of one asv run."""
    if not path.exists():
        path.write_bytes(pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())
