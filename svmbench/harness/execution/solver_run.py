"""One solver on one problem: makes its calls, and keeps their history."""

from math import nan
from typing import Any

from ...model.problem import Problem
from ...model.verdicts import CERTIFIED_VERDICTS, Verdict
from ...results.calls import CallRecord
from ..isolation.measurement import CallSettings
from ..isolation.solver_process import SolveResult
from ..isolation.worker_process import MAX_OUTPUT_BYTES
from ..plugins.inspection import PluginInfo
from ..suite.schema import Settings
from .call_evaluation import CallEvaluator, get_call_settings
from .path_evaluation import PathEvaluator
from .run_history import RunHistory
from .state_detection import detect_state
from .tolerance_search import search_tolerance
from .trajectory_sampling import TrajectorySampler
from .verifier import Verifier
from .worker_pool import WorkerPool

# A run exceeds `threads` if its CPU time is over this factor on what they allow, plus the resolution of CPU clocks.
CPU_TIME_FACTOR, CPU_TIME_RESOLUTION_SECONDS = 1.15, 0.02
RETRY_TIMEOUT_FACTOR = 2  # for making a recorded call again, which may have ended at the timeout


def exceeds_thread_limit(seconds: float, cpu_seconds: float, threads: int) -> bool:
    return cpu_seconds > CPU_TIME_FACTOR * threads * seconds + CPU_TIME_RESOLUTION_SECONDS


class SolverRun:
    """Call `begin` or `resume`, then `repeat_call` until `is_finished`.

    With several `verifiers`, a call solves a path.
    """

    def __init__(
        self,
        plugin: PluginInfo,
        problem: Problem,
        settings: Settings,
        pool: WorkerPool,
        verifiers: dict[float, Verifier],
    ) -> None:
        self.plugin, self.problem, self.settings = plugin, problem, settings
        self.history = RunHistory(settings.target)
        self._worker = pool.get_worker(plugin.spec, plugin.import_paths)
        self._state_check = pool.state_checks[plugin.spec]
        self._path = tuple(verifiers) if len(verifiers) > 1 else ()
        self._evaluator = (
            PathEvaluator(plugin, verifiers) if self._path else CallEvaluator(plugin, verifiers[problem.C])
        )
        self._needs_success_rate = plugin.is_seeded or plugin.is_iterative
        self._call_to_repeat: CallRecord | None = None

    @property
    def is_finished(self) -> bool:
        return not self._call_to_repeat

    def begin(self) -> None:
        if failure := self._get_failure():
            self.history.add_call(self._evaluator.build_candidate(CallSettings(), 0, failure))
        elif self.plugin.is_iterative:
            self._sample_trajectory()
        else:
            self._search_tolerance()
        self._select_call_to_repeat()
        self._check_state()

    def resume(self, history: RunHistory) -> None:
        self.history = history
        self._select_call_to_repeat()

    def repeat_call(self) -> bool:
        """Returns whether that changed the verdict of the repeated tolerance, or showed that the solver keeps state."""
        repeated_call = self._call_to_repeat
        assert repeated_call
        verdict = self.history.candidates[repeated_call.tol].call.verdict
        if self.plugin.is_iterative:
            self._sample_trajectory()
        else:
            self._call_solver(repeated_call.tol, self.settings.timeout)
            self._search_tolerance()
        self._select_call_to_repeat()
        is_verdict_changed = self.history.candidates[repeated_call.tol].call.verdict != verdict
        return self._check_state() or is_verdict_changed

    def replay_call(self, call: CallRecord) -> None:
        """Make only a call with the settings of `call`."""
        settings = get_call_settings(call)
        result = self._get_failure() or self._solve(settings, RETRY_TIMEOUT_FACTOR * self.settings.timeout)
        self.history.add_call(self._evaluator.build_candidate(settings, 0, result))

    def describe_measurement(self) -> dict[str, Any]:
        """The columns of `results.runs` that say how far the times are comparable."""
        calls = [call for call in self.history.calls if call.status]
        seconds, cpu_seconds = sum(call.seconds for call in calls), sum(call.cpu_seconds for call in calls)
        return {
            "import_seconds": self.plugin.import_seconds,
            "cores": cpu_seconds / seconds if seconds else nan,
            "exceeds_threads": exceeds_thread_limit(seconds, cpu_seconds, self.settings.threads),
            "keeps_state": self._worker.keeps_state,
            "emulated": self.problem.loss in self.plugin.emulated_losses,
            "own": self.plugin.is_own,
        }

    def _get_failure(self) -> SolveResult | None:
        """The result of every call, if it is known without making one."""
        if self.plugin.failure:
            return SolveResult(failure=self.plugin.failure, message=self.plugin.message)
        if self._path and self.plugin.is_iterative:
            return SolveResult(failure=Verdict.UNSUPPORTED, message="a path needs a solver that stops by itself")
        return None

    def _select_call_to_repeat(self) -> None:
        self._call_to_repeat = self.history.find_call_to_repeat(self.settings.repeat, self._needs_success_rate)

    def _search_tolerance(self) -> None:
        search_tolerance(self.plugin.tolerances, self.settings, self.history, self._call_solver)

    def _call_solver(self, tol: float | None, timeout: float) -> None:
        repeat_index = len(self.history.get_calls(tol))
        settings = CallSettings(tol, self._get_seed(repeat_index))
        first_result = result = self._solve(settings, timeout)
        if result.is_cold:
            result = self._solve_again(settings, result, timeout)
        candidate = self._evaluator.build_candidate(settings, repeat_index, result)
        if first_result.is_cold:
            # A warm-up call's time is too high, so it is recorded only if it adds information to the call after it.
            cold = self._evaluator.build_candidate(settings, repeat_index, first_result)
            is_refuted = candidate.call.verdict in CERTIFIED_VERDICTS and cold.call.verdict not in CERTIFIED_VERDICTS
            if result.failure or is_refuted:
                self.history.add_call(cold)
                candidate = candidate._replace(call=candidate.call._replace(repeat_index=repeat_index + 1))
        self.history.add_call(candidate)

    def _sample_trajectory(self) -> None:
        def solve_warm(settings: CallSettings) -> SolveResult:
            result = self._solve(settings)
            return self._solve_again(settings, result) if result.is_cold else result

        repeat_index = len(self.history.calls)
        seed = self._get_seed(repeat_index)
        assert isinstance(self._evaluator, CallEvaluator)
        sampler = TrajectorySampler(solve_warm, self._evaluator, self.plugin.is_generator, repeat_index, seed)
        self.history.add_call(sampler.run(self.settings.timeout))
        self.history.iterates += sampler.iterates

    def _get_seed(self, repeat_index: int) -> int | None:
        return repeat_index if self.plugin.is_seeded else None

    def _solve(self, settings: CallSettings, timeout: float | None = None) -> SolveResult:
        settings = settings._replace(path=self._path)
        result = self._worker.solve(self.plugin.spec, self.problem, settings, timeout or self.settings.timeout)
        self.history.output = (self.history.output + self._worker.output)[-MAX_OUTPUT_BYTES:]
        return result

    def _solve_again(self, settings: CallSettings, cold: SolveResult, timeout: float | None = None) -> SolveResult:
        """Repeat a call that included one-off costs, from the start, and record those costs."""
        result = self._solve(settings._replace(resumes=False), timeout)
        if not result.failure:
            self.history.warm_up_seconds += max(0.0, cold.seconds - result.seconds)
        return result

    def _check_state(self) -> bool:
        """Once the run is finished: if what the solver keeps has shortened its calls, start again without that."""
        if self.plugin.is_built_in or self._worker.keeps_state or not self.is_finished:
            return False
        if not (groups := self.history.list_reported_calls(self._needs_success_rate)):
            return False
        calls = [call for call in groups[0] if call.status]
        call = min(calls, key=lambda call: call.seconds)
        # The first call on the problem had the loosest tolerance, or a single iteration.
        first_seconds = max((self.history.iterates or self.history.calls)[0].seconds, calls[0].seconds)
        if not self._state_check.is_due(call.seconds, first_seconds):
            return False

        def compute_gap(result: SolveResult) -> float:
            return self._evaluator.build_candidate(CallSettings(), 0, result).call.gap

        settings = get_call_settings(call)._replace(path=self._path)
        timeout = RETRY_TIMEOUT_FACTOR * self.settings.timeout
        if not detect_state(self._worker, self.plugin.spec, self.problem, settings, call.gap, timeout, compute_gap):
            self._state_check.record_clearance(call.seconds, first_seconds)
            return False
        self._worker.keeps_state, self.history = True, RunHistory(self.settings.target)
        self.begin()
        return True
