"""Calls a solver in a separate process, so that no fault of the solver affects the caller."""

import time
from dataclasses import dataclass
from functools import cached_property
from math import inf, nan
from pathlib import Path

from ...model.problem import Problem
from ...model.solution import Solution
from ...model.solver import Solver
from ...model.verdicts import Verdict
from ...results.records import PackedArrays, unpack_arrays
from ..plugins.serialization import Spec, load_solver, serialize_solver
from .measurement import CallSettings, Measurement, measure_solve, solve_decoys
from .worker_process import WorkerProcess

IMPORT_SECONDS = 20.0  # the timeout for importing a plugin; a longer solver timeout raises it, at most sixfold
ITERATE_GRACE_SECONDS = 5.0  # after the timeout, for a generator to finish its iteration; at most the timeout again


@dataclass
class SolveResult:
    """The result of one call: a solution, or a `failure` (timeout, memory, crash, error, unsupported) and a `message`.

    `peak_memory` is the largest resident size of the process and its descendants during the call, and `added_memory`
    the part that the call added, in bytes. If `is_cold`, the call imported, compiled or was the first, so its times
    are too high.

    For an iterative solver, `seconds` is its time to reach iterate number `iteration_count`. A generator that has no
    further iterate gives neither a solution nor a failure.
    """

    packed_solution: PackedArrays | None = None
    iteration_count: int | None = None
    seconds: float = nan
    cpu_seconds: float = nan
    peak_memory: float = nan
    added_memory: float = nan
    is_cold: bool = False
    problem: Problem | None = None
    failure: Verdict | None = None
    message: str = ""

    @cached_property
    def solution(self) -> Solution | None:
        solution = unpack_arrays(*self.packed_solution)[0] if self.packed_solution else None
        return solution.bind_problem(self.problem) if solution and self.problem else None


class SolverProcess(WorkerProcess):
    """A reusable, isolated process for solver calls.

        with SolverProcess(threads=1, memory=None) as worker:
            result = worker.solve("osqp[form=dual]", problem, tol=1e-6, timeout=10)

    A hang, a crash or excessive memory use gives a SolveResult with a `failure`, and the next call starts a new
    process. Importing and compiling are excluded from `timeout`. `worker.call(function, ...)` runs any
    importable function in that process under the same limits.
    """

    keeps_state = False  # set it to make each call in a new process, which `restart_with_decoys` prepares
    _last_solver: object = None
    _last_spec: Spec = ""

    def solve(
        self,
        solver: str | Path | Solver | bytes,
        problem: Problem,
        tol: CallSettings | float | None,
        timeout: float | None = None,
    ) -> SolveResult:
        """`solver` is a name, a plugin file, a Solver or a pickled one. The solution is bound to `problem`."""
        if self._last_solver is not solver:
            self._last_spec = solver if isinstance(solver, bytes) else serialize_solver(solver)
            self._last_solver = solver
        spec, settings = self._last_spec, tol if isinstance(tol, CallSettings) else CallSettings(tol)
        if self.keeps_state and not settings.resumes:
            self.restart_with_decoys(spec, problem, settings, timeout)
        if failure := self._import_solver(spec, timeout):
            return failure
        time_limit = timeout or inf
        if timeout and settings.iteration_count:
            timeout += min(timeout, ITERATE_GRACE_SECONDS)
        start, descendant_cpu_start = time.perf_counter(), self._memory_sampler.get_descendant_cpu_seconds()
        call_result = self.call(measure_solve, settings, time_limit, timeout=timeout, spec=spec, problem=problem)
        if not call_result.failure:
            descendant_cpu_seconds = self._memory_sampler.get_descendant_cpu_seconds() - descendant_cpu_start
            result = self._build_solve_result(Measurement(*call_result.value), descendant_cpu_seconds, problem)
            if not self._exceeds_memory_limit(result.peak_memory):
                return result
            call_result = self._build_memory_failure(result.peak_memory)  # the peak fell between two samples
            self.close()
        seconds = time.perf_counter() - start
        return SolveResult(failure=call_result.failure, message=call_result.message, seconds=seconds)

    def restart_with_decoys(self, spec: Spec, problem: Problem, settings: CallSettings, timeout: float | None) -> None:
        """Start a new process in which the solver has paid its one-off costs, but has not seen `problem`."""
        self.close()
        if not self._import_solver(spec, timeout):
            self.call(solve_decoys, settings, timeout=timeout and 2 * timeout, spec=spec, problem=problem)

    def _import_solver(self, spec: Spec, timeout: float | None) -> SolveResult | None:
        """Returns the failure, if there is one."""
        if self._is_cached("spec", spec):
            return None
        imported = self.call(_import_solver, timeout=get_import_timeout(timeout), spec=spec)
        if not imported.failure:
            return None
        return SolveResult(failure=imported.failure, message=format_import_failure(imported.failure, imported.message))

    def _build_solve_result(
        self, measurement: Measurement, descendant_cpu_seconds: float, problem: Problem
    ) -> SolveResult:
        """Adds the usage of the worker's descendants, unless one is another interpreter that has measured itself."""
        peak_memory, added_memory = measurement.peak_memory, measurement.added_memory
        if self._memory_sampler.peak_size and not measurement.is_remote:
            initial_size = peak_memory - added_memory + self._memory_sampler.initial_descendant_size
            peak_memory = max(peak_memory, self._memory_sampler.peak_size)
            added_memory = max(added_memory, peak_memory - initial_size)
        return SolveResult(
            packed_solution=measurement.packed_solution,
            iteration_count=measurement.iteration_count,
            seconds=measurement.seconds,
            cpu_seconds=measurement.cpu_seconds + (0.0 if measurement.is_remote else max(0.0, descendant_cpu_seconds)),
            peak_memory=peak_memory,
            added_memory=added_memory,
            is_cold=measurement.is_cold and not self.keeps_state,  # another call would start as cold
            problem=problem,
        )


def get_import_timeout(timeout: float | None) -> float:
    return min(max(timeout or 0, IMPORT_SECONDS), 6 * IMPORT_SECONDS)


def format_import_failure(failure: Verdict, message: str) -> str:
    return message if failure == Verdict.ERROR else f"the plugin failed to import: {message}"


def _import_solver(*, spec: Spec) -> None:
    load_solver(spec)
