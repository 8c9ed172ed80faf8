"""Runs an iterative solver in its worker, and certifies its sampled iterates while it is paused."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ...analysis.convergence import Progress, describe_stop, sample_iterates
from ...results.calls import CallRecord
from ..isolation.measurement import CallSettings
from ..isolation.solver_process import SolveResult
from .call_evaluation import CallEvaluator
from .run_history import Candidate, rank_candidate


@dataclass
class TrajectorySampler:
    """One repeat. `solve` makes a call in the solver's worker. `iterates` are the samples, in order."""

    solve: Callable[[CallSettings], SolveResult]
    evaluator: CallEvaluator
    is_generator: bool
    repeat_index: int
    seed: int | None
    iterates: list[CallRecord] = field(default_factory=list)
    _best: Candidate | None = None

    def run(self, timeout: float) -> Candidate:
        """The best iterate, a wrong one, or the failure that preceded any iterate."""
        stop_reason = sample_iterates(self._take_sample, timeout, self.is_generator)
        assert self._best
        best, last = self._best.call, self.iterates[-1]
        if not last.status:
            return self._best
        message = "; ".join(filter(None, [best.message, describe_stop(stop_reason, last.iterate or 0)]))
        return self._best._replace(call=best._replace(message=message))

    def _take_sample(self, iteration_count: int) -> Progress | None:
        resumes = self.is_generator and bool(self.iterates)
        settings = CallSettings(seed=self.seed, iteration_count=iteration_count, resumes=resumes)
        result = self.solve(settings)
        if not (result.packed_solution or result.failure):
            return None
        candidate = self.evaluator.build_candidate(settings, self.repeat_index, result)
        call = candidate.call
        self.iterates.append(call)
        if self._best is None or (call.status and rank_candidate(candidate) <= rank_candidate(self._best)):
            self._best = candidate
        return Progress(call.iterate or 0, call.seconds, call.verdict, call.primal_error, call.dual_error)
