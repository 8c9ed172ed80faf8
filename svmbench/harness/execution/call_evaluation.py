"""Turns the result of a solver call into its record, with the verifier's evaluation of its solution."""

from hashlib import sha256
from math import nan
from typing import Any

from ...model.verdicts import Status, Verdict
from ...results.calls import CallRecord
from ..isolation.measurement import CallSettings
from ..isolation.solver_process import SolveResult
from ..plugins.inspection import PluginInfo
from .run_history import ACCURACY_COLUMNS, Candidate
from .tolerance_search import is_tightest
from .verifier import ToleranceRequest, Verifier


def get_call_settings(call: CallRecord) -> CallSettings:
    """The settings that make `call` again, from the start."""
    return CallSettings(call.tol, call.seed, call.iterate)


class CallEvaluator:
    """For the calls of one solver on one problem."""

    def __init__(self, plugin: PluginInfo, verifier: Verifier) -> None:
        self._plugin, self._verifier = plugin, verifier
        self._cache: dict[object, dict[str, Any]] = {}

    def build_candidate(self, settings: CallSettings, repeat_index: int, result: SolveResult) -> Candidate:
        scalars = result.packed_solution[0]["solution"] if result.packed_solution else {}
        is_last = not self._plugin.is_iterative and is_tightest(self._plugin.tolerances, settings.tol)
        request = ToleranceRequest(settings.tol, self._plugin.stopping, is_last, self._plugin.precision)
        evaluation = self._evaluate_result(result, request)
        iterate, iterations = result.iteration_count or settings.iteration_count, scalars.get("iterations")
        call = CallRecord(
            tol=settings.tol,
            repeat_index=repeat_index,
            status=Status(scalars["status"]) if scalars else None,
            verdict=Verdict(evaluation["verdict"]),
            message=evaluation["message"],
            gap=evaluation.get("gap", nan),
            seconds=result.seconds,
            cpu_seconds=result.cpu_seconds,
            setup_seconds=scalars.get("setup_seconds"),
            peak_memory=result.peak_memory,
            added_memory=result.added_memory,
            iterations=result.iteration_count if iterations is None else iterations,
            seed=settings.seed,
            iterate=iterate,
            primal_error=evaluation.get("primal_error", nan),
            dual_error=evaluation.get("dual_error", nan),
            breaks_tolerance=evaluation.get("breaks_tolerance", False),
        )
        accuracy = {column: evaluation.get(column, nan) for column in ACCURACY_COLUMNS}
        accuracy["precision"] = self._plugin.precision
        # A wrong iterate ends its trajectory, so nothing more accurate follows it.
        return Candidate(call, result.packed_solution, accuracy, is_last or self._plugin.is_iterative)

    def _evaluate_result(self, result: SolveResult, request: ToleranceRequest) -> dict[str, Any]:
        if not result.packed_solution:
            return {"verdict": result.failure, "message": result.message}
        # A repeat usually returns an identical solution, which need not be evaluated twice.
        metadata, data = result.packed_solution
        scalars = metadata["solution"]
        cache_key = request, scalars["b"], scalars["status"], tuple(metadata["arrays"]), sha256(data).digest()
        if cache_key not in self._cache:
            self._cache[cache_key] = self._verifier.evaluate_solution(result.packed_solution, request)
        return self._cache[cache_key]
