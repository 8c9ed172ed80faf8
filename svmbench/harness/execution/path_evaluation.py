"""Evaluates a call that solved a whole path over C. The call is as accurate as its worst point."""

from dataclasses import replace

import numpy as np

from ...model.verdicts import CERTIFIED_VERDICTS, VALID_VERDICTS
from ..isolation.measurement import CallSettings
from ..isolation.solver_process import SolveResult
from ..plugins.inspection import PluginInfo
from .call_evaluation import CallEvaluator
from .run_history import Candidate
from .verifier import Verifier

_WORST_CASE_COLUMNS = ("gap", "primal_error", "dual_error")


class PathEvaluator:
    """`verifiers` has one for each C, in increasing order. The stored solution is that of the largest C."""

    def __init__(self, plugin: PluginInfo, verifiers: dict[float, Verifier]) -> None:
        self._evaluators = {C: CallEvaluator(plugin, verifier) for C, verifier in verifiers.items()}

    def build_candidate(self, settings: CallSettings, repeat_index: int, result: SolveResult) -> Candidate:
        if not result.packed_solution:
            return next(iter(self._evaluators.values())).build_candidate(settings, repeat_index, result)
        solutions = (*result.earlier_solutions, result.packed_solution)
        points = {
            C: evaluator.build_candidate(settings, repeat_index, replace(result, packed_solution=solution))
            for (C, evaluator), solution in zip(self._evaluators.items(), solutions, strict=True)
        }
        calls, last = [point.call for point in points.values()], points[max(points)]
        worst_C = max(points, key=lambda C: _rank_point(points[C]))
        worst = points[worst_C].call
        errors = {name: float(np.max([getattr(call, name) for call in calls])) for name in _WORST_CASE_COLUMNS}
        iteration_counts = [call.iterations for call in calls if call.iterations is not None]
        message = "" if worst.verdict in CERTIFIED_VERDICTS else f"at C={worst_C:g}: {worst.message or worst.verdict}"
        call = worst._replace(
            gap=errors["gap"],
            primal_error=errors["primal_error"],
            dual_error=errors["dual_error"],
            message=message,
            iterations=sum(iteration_counts) if iteration_counts else None,
            setup_seconds=None,
            breaks_tolerance=any(call.breaks_tolerance for call in calls),
        )
        return last._replace(call=call, accuracy=last.accuracy | errors)


def _rank_point(point: Candidate) -> tuple[bool, bool, float]:
    call = point.call
    return call.verdict not in VALID_VERDICTS, call.verdict not in CERTIFIED_VERDICTS, call.gap
