"""Runs a solver on one case, at decreasing tolerances or along its iterates, and classifies the outcome."""

import inspect
import zlib
from dataclasses import replace
from functools import cached_property, partial
from math import inf
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ..analysis.verdicts.violations import OptimumBounds
from ..certificate.gap import compute_zero_scale
from ..errors import InvalidInput
from ..harness.isolation.measurement import CallSettings
from ..harness.isolation.solver_process import SolveResult, SolverProcess, format_import_failure, get_import_timeout
from ..harness.plugins.inspection import inspect_plugins
from ..harness.plugins.serialization import Spec, load_solver, serialize_solver
from ..model.problem import Problem
from ..model.solution import Solution
from ..model.solver import Solver
from ..model.verdicts import WRONG_THRESHOLD, Status, Verdict
from ..registry import SOLVER_GROUP, convert_estimator, get_entry_points, get_plugin_file
from .case import ConformanceCase
from .case_generation import build_fixed_cases
from .case_result import NO_HANG_CONDITION, CaseOutcome, CaseResult
from .error_allowance import (
    ILL_CONDITIONED_THRESHOLD,
    Attempt,
    classify_inaccurate_attempts,
    estimate_condition,
    find_error,
)
from .trajectory_case import CaseTrajectory

DEFAULT_THRESHOLD = 1e-5
DEFAULT_TIMEOUT_SECONDS = 1.0  # for one call; raised if the solver is slow even on two rows
STARTUP_TIMEOUT_SECONDS = 10.0  # for the first call in a process, which may import or compile code
RETRY_TIMEOUT_FACTOR = 3  # multiplies the timeout when a suspected hang is retried
MAX_SLOWDOWN_FACTOR = 20  # how many times longer than an earlier call a correct solver may take on a small problem
HANG_MAX_ROW_COUNT = 50  # on a larger problem, a timeout is never classified as a hang
TOLERANCES = (1e-3, 1e-6, 1e-8)  # followed by the tightest that the solver declares
# Without an explicit timeout, an iterative solver's fixed cases share this many default timeouts.
SHARED_TIMEOUT_COUNT = 30

_WARM_UP_X = np.array([[0.6, 0.1], [0.1, -0.6]])


def _compute_optimum_bounds(case: ConformanceCase) -> OptimumBounds:
    if case.optimum is None:
        bounds = OptimumBounds.from_problem(case.base_problem or case.problem)
    else:
        bounds = OptimumBounds(case.optimum, case.optimum, compute_zero_scale(case.problem, case.optimum))
    return bounds.scale_by(case.optimum_factor)


def _select_tolerances(solver: Solver) -> list[float]:
    """The declared tolerances nearest to TOLERANCES, and the tightest, in decreasing order."""
    declared = sorted(solver.ladder, reverse=True) or [1e-12]
    nearest = {min(declared, key=lambda tol: abs(np.log(tol / preferred))) for preferred in TOLERANCES}
    return sorted({*nearest, declared[-1]}, reverse=True)


def list_solver_specs(spec: str) -> list[str]:
    """One spec for each solver in a plugin file; `[spec]` if `spec` is a registered name."""
    if not get_plugin_file(spec):
        return [spec]
    with SolverProcess() as worker:
        plugins = inspect_plugins(worker, spec, spec, 0)
    if plugins[0].failure:
        raise InvalidInput(plugins[0].message)
    return [str(plugin.spec) for plugin in plugins]


class _Declarations(NamedTuple):
    """`solver` lacks its functions, which the parent process must not import, so it cannot give the other fields."""

    solver: Solver
    is_generator: bool
    is_iterative: bool
    is_seeded: bool


def _get_declarations(*, spec: Spec) -> _Declarations:
    """Runs in the worker."""
    solver = load_solver(spec)
    declared = replace(solver, function=Solution, warm_up=(), is_self_contained=None)
    return _Declarations(declared, solver.is_generator, solver.is_iterative, solver.is_seeded)


def _format_spec(spec: str | Path | Solver) -> str:
    """`spec` as a command-line argument."""
    if not isinstance(spec, Solver):
        return str(spec)
    code = getattr(inspect.unwrap(spec.function), "__code__", None)
    source_path = getattr(code, "co_filename", "")
    if spec.name in get_entry_points(SOLVER_GROUP) or not Path(source_path).is_file():
        return spec.label
    return f"{source_path}:{spec.label}"


class CaseRunner:
    """Runs the solver in a separate process, so that a hang or a crash affects only one case."""

    def __init__(
        self, spec: str | Path | Solver, threshold: float = DEFAULT_THRESHOLD, timeout: float | None = None
    ) -> None:
        if not 0 < threshold <= WRONG_THRESHOLD:
            raise InvalidInput(f"threshold must be positive and at most {WRONG_THRESHOLD}, got {threshold}")
        if timeout is not None and not timeout > 0:
            raise InvalidInput(f"timeout must be positive, got {timeout}")
        spec = convert_estimator(spec)
        self.spec, self.threshold, self._explicit_timeout = spec, threshold, timeout
        self.timeout = timeout or DEFAULT_TIMEOUT_SECONDS
        self._worker = SolverProcess()
        self._warm_formulations: set[str] = set()
        self._max_call_seconds = 0.0  # at the loosest tolerance, on well-conditioned problems
        self.is_responsive = True  # false once the warm-up problem has timed out
        result = self._worker.call(_get_declarations, timeout=get_import_timeout(timeout), spec=serialize_solver(spec))
        if result.failure:
            self.close()
            raise InvalidInput(format_import_failure(result.failure, result.message))
        self._declarations: _Declarations = result.value
        self.solver = self._declarations.solver
        self.tolerances = _select_tolerances(self.solver)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._worker.close()
        self._warm_formulations.clear()

    @property
    def command_arguments(self) -> list[str]:
        """The arguments of `svmbench conform` that select this solver, threshold and timeout."""
        arguments = [_format_spec(self.spec)]
        if self.threshold != DEFAULT_THRESHOLD:
            arguments.append(f"--threshold={self.threshold:g}")
        if self._explicit_timeout:
            arguments.append(f"--timeout={self._explicit_timeout:g}")
        return arguments

    @cached_property
    def fixed_cases(self) -> list[ConformanceCase]:
        return build_fixed_cases(self.solver)

    def run_case(self, case: ConformanceCase, retry_on_timeout: bool = True) -> CaseResult:
        """If `retry_on_timeout`, a suspected hang is reported only if it also exceeds a longer timeout."""
        if reason := self.solver.get_unsupported_reason(case.problem):
            return CaseResult(case, CaseOutcome.SKIPPED, detail=reason)
        bounds = _compute_optimum_bounds(case)
        if not bounds.can_decide(self.threshold):
            return CaseResult(case, CaseOutcome.SKIPPED, detail="float64 cannot decide this problem")
        condition_estimate = estimate_condition(case.problem, bounds)
        if self._declarations.is_seeded and case.seed is None:
            case = replace(case, seed=zlib.crc32(case.name.encode()) >> 1)  # it fits a signed 32-bit integer
        run = self._run_trajectory if self._declarations.is_iterative else self._run_tolerances
        return run(case, bounds, condition_estimate, retry_on_timeout)

    def _run_trajectory(
        self, case: ConformanceCase, bounds: OptimumBounds, condition_estimate: float, retry_on_timeout: bool
    ) -> CaseResult:
        is_ill_conditioned = condition_estimate > ILL_CONDITIONED_THRESHOLD
        trajectory = self._sample_trajectory(case, bounds, timeout_factor=1)
        is_timeout = trajectory.failed_call and trajectory.failed_call.failure == Verdict.TIMEOUT
        if is_timeout and retry_on_timeout and not is_ill_conditioned and self._is_timeout_a_hang(case.problem):
            trajectory = self._sample_trajectory(case, bounds, RETRY_TIMEOUT_FACTOR)
        if not is_ill_conditioned:
            self._max_call_seconds = max(self._max_call_seconds, trajectory.first_call_seconds)
        if failed_call := trajectory.failed_call:
            iterates = trajectory.iterates
            location = f"after iteration {iterates[-1].iteration_count:,}" if iterates else "at the first iteration"
            result = self._classify_failed_call(case, failed_call, location, is_ill_conditioned)
            if result.outcome != CaseOutcome.UNCONVERGED or not iterates:
                return result
        return trajectory.classify(condition_estimate)

    def _sample_trajectory(self, case: ConformanceCase, bounds: OptimumBounds, timeout_factor: float) -> CaseTrajectory:
        self._warm_up(case.problem)
        timeout = timeout_factor * self.timeout
        if case.iteration_count:  # so that a slower machine reaches that iterate too
            timeout = max(timeout, self._startup_timeout)
        solve = partial(self._call_solver, case.problem, timeout=timeout)
        trajectory = CaseTrajectory(
            case, bounds, self.threshold, self._declarations.is_generator, solve, self.solver.precision
        )
        timeout_fraction = min(0.5, SHARED_TIMEOUT_COUNT / max(1, len(self.fixed_cases)))
        trajectory.sample(self._explicit_timeout or timeout_fraction * self.timeout, timeout)
        return trajectory

    def _run_tolerances(
        self, case: ConformanceCase, bounds: OptimumBounds, condition_estimate: float, retry_on_timeout: bool
    ) -> CaseResult:
        is_ill_conditioned = condition_estimate > ILL_CONDITIONED_THRESHOLD
        if case.checks_default_tolerance:
            result = self._call_solver(case.problem, CallSettings(None, case.seed))
            if result.failure in (Verdict.ERROR, Verdict.CRASH):
                detail = f"with tol=None: {result.message}"
                return CaseResult(case, CaseOutcome.WRONG, f"no {result.failure}", detail, inf)

        attempts: list[Attempt] = []
        for tol in self.tolerances:
            settings = CallSettings(tol, case.seed)
            result = self._call_solver(case.problem, settings)
            if not attempts and not is_ill_conditioned:
                if result.failure == Verdict.TIMEOUT and retry_on_timeout and self._is_timeout_a_hang(case.problem):
                    result = self._call_solver(case.problem, settings, RETRY_TIMEOUT_FACTOR * self.timeout)
                elif result.solution and not result.is_cold:
                    self._max_call_seconds = max(self._max_call_seconds, result.seconds)
            if result.solution is None:
                if result.failure == Verdict.CRASH or not attempts:
                    return self._classify_failed_call(case, result, f"at tol={tol:g}", is_ill_conditioned)
                break
            violation = find_error(case.problem, result.solution, bounds, self.solver.precision)
            attempts.append(Attempt(tol, result.solution, violation))
            if violation.size <= self.threshold:
                return CaseResult(case, CaseOutcome.RIGHT, error=violation.size)
            if result.solution.status == Status.STOPPED:
                break
        return classify_inaccurate_attempts(
            case, attempts, bounds, condition_estimate, self.threshold, self.tolerances[-1], self.solver.precision
        )

    def _is_timeout_a_hang(self, problem: Problem) -> bool:
        """Whether the solver's earlier call times rule out slowness as the cause of a timeout on `problem`."""
        return (
            self.is_responsive
            and problem.n <= HANG_MAX_ROW_COUNT
            and MAX_SLOWDOWN_FACTOR * self._max_call_seconds < RETRY_TIMEOUT_FACTOR * self.timeout
        )

    def _classify_failed_call(
        self, case: ConformanceCase, result: SolveResult, location: str, is_ill_conditioned: bool
    ) -> CaseResult:
        if result.failure == Verdict.UNSUPPORTED:
            return CaseResult(case, CaseOutcome.SKIPPED, detail=result.message)
        detail = f"{location}: {result.message}"
        # On an ill-conditioned problem any failure is acceptable except a crash, which would end the caller's process.
        is_slow = result.failure == Verdict.TIMEOUT and not self._is_timeout_a_hang(case.problem)
        if result.failure != Verdict.CRASH and (is_ill_conditioned or is_slow):
            return CaseResult(case, CaseOutcome.UNCONVERGED, detail=detail, error=inf)
        conditions: dict[str | None, str] = {Verdict.TIMEOUT: NO_HANG_CONDITION, Verdict.MEMORY: "no runaway memory"}
        return CaseResult(case, CaseOutcome.WRONG, conditions.get(result.failure, f"no {result.failure}"), detail, inf)

    def _call_solver(self, problem: Problem, settings: CallSettings, timeout: float | None = None) -> SolveResult:
        self._warm_up(problem)
        if not self.is_responsive:
            message = f"no solution on two rows within {self._startup_timeout:g} s"
            return SolveResult(failure=Verdict.TIMEOUT, message=message)
        result = self._worker.solve(self.spec, problem, settings, timeout or self.timeout)
        if result.failure in (Verdict.TIMEOUT, Verdict.MEMORY, Verdict.CRASH):
            self._warm_formulations.clear()
        return result

    @property
    def _startup_timeout(self) -> float:
        return max(STARTUP_TIMEOUT_SECONDS, self.timeout)

    def _warm_up(self, template: Problem) -> None:
        """Solve two rows with the settings of `template`, to exclude start-up from `timeout` and to calibrate it."""
        if template.formulation in self._warm_formulations or not self.is_responsive:
            return
        self._warm_formulations.add(template.formulation)
        X = _WARM_UP_X @ _WARM_UP_X.T if template.kernel == "precomputed" else _WARM_UP_X
        variant = {name: getattr(template, name) for name in ("loss", "kernel", "intercept", "formulation")}
        problem = Problem(X, [1, -1], gamma=1.0, **variant)
        settings = (
            CallSettings(iteration_count=1) if self._declarations.is_iterative else CallSettings(self.tolerances[0])
        )
        for _ in range(2):  # only the second call is free of start-up costs
            result = self._worker.solve(self.spec, problem, settings, self._startup_timeout)
            self.is_responsive = result.failure != Verdict.TIMEOUT
            if result.failure:
                return
        if not self._explicit_timeout:
            calibrated_timeout = min(MAX_SLOWDOWN_FACTOR * result.seconds, STARTUP_TIMEOUT_SECONDS)
            self.timeout = max(DEFAULT_TIMEOUT_SECONDS, calibrated_timeout)
