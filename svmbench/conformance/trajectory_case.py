"""Samples an iterative solver on one case, and classifies the outcome."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import inf, nan

from ..analysis.convergence import RESTART_GROWTH, SUFFICIENT_ITERATIONS, Progress, sample_iterates
from ..analysis.verdicts.violations import Condition, OptimumBounds, Violation
from ..harness.isolation.measurement import CallSettings
from ..harness.isolation.solver_process import SolveResult
from ..model.solution import Solution
from ..model.solver import Precision
from ..model.verdicts import WRONG_THRESHOLD, Status, Verdict
from .case import ConformanceCase
from .case_result import CaseOutcome, CaseResult
from .error_allowance import find_error
from .limit_diagnosis import SampledIterate, diagnose_limit, select_converged_iterates

# An iterate may come within a looser threshold on its way to another optimum, so only this error ends the sampling.
CONCLUSIVE_ERROR = 1e-5
# Above this condition estimate, a correct method can be too slow in some direction to be seen moving.
MAX_DIAGNOSED_CONDITION = 25


@dataclass
class CaseTrajectory:
    """`solve` makes a call in the solver's worker. `failed_call` is the one that ended the sampling, if one did."""

    case: ConformanceCase
    bounds: OptimumBounds
    threshold: float
    is_generator: bool
    solve: Callable[[CallSettings], SolveResult]
    precision: Precision
    iterates: list[SampledIterate] = field(default_factory=list)
    failed_call: SolveResult | None = None
    first_call_seconds: float = 0.0
    _has_ended: bool = False

    def sample(self, seconds: float, call_timeout: float) -> None:
        """Give the solver about `seconds` in all; or, to reach the `iteration_count` of a case, `call_timeout`."""
        if not self.is_generator:
            seconds *= 1 - 1 / RESTART_GROWTH  # the fraction for the last call, since each starts from zero
        timeout = call_timeout if self.case.iteration_count else seconds
        # At a plateau, a stochastic method may not yet be accurate enough to show which problem it solves.
        sample_iterates(self._take_sample, timeout, self.is_generator, stops_at_plateau=False)

    def classify(self, condition_estimate: float) -> CaseResult:
        problem, last = self.case.problem, self.iterates[-1]
        if _is_invalid(last.solution, last.violation):
            return self._build_result(CaseOutcome.WRONG, last, f"at iteration {last.iteration_count:,}")
        converged = select_converged_iterates(problem, self.iterates, self._has_ended)
        if condition_estimate <= MAX_DIAGNOSED_CONDITION and (cause := diagnose_limit(problem, converged)):
            history = f"and over 1% from iteration {converged[0].iteration_count:,} to {last.iteration_count:,}"
            return replace(self._build_result(CaseOutcome.WRONG, last, history), cause=cause)
        best = min(converged or self.iterates, key=lambda iterate: iterate.violation.size)
        if best.violation.size <= self.threshold:
            return CaseResult(self.case, CaseOutcome.RIGHT, error=best.violation.size)
        is_imprecise = converged and best.violation.size <= WRONG_THRESHOLD
        history = f"at best in {last.iteration_count:,} iterations" + (", and no longer falling" if converged else "")
        return self._build_result(CaseOutcome.IMPRECISE if is_imprecise else CaseOutcome.UNCONVERGED, best, history)

    def _build_result(self, outcome: CaseOutcome, iterate: SampledIterate, history: str) -> CaseResult:
        condition, size, detail = iterate.violation.condition, iterate.violation.size, iterate.violation.detail
        case = (
            replace(self.case, iteration_count=iterate.iteration_count) if outcome == CaseOutcome.WRONG else self.case
        )
        detail += f" (error {size:.2g} {history})" if size < inf else f" ({history})"
        return CaseResult(case, outcome, condition, detail, size, iterate.solution)

    def _take_sample(self, iteration_count: int) -> Progress | None:
        previous_count = self.iterates[-1].iteration_count if self.iterates else 0
        iteration_count = min(iteration_count, self.case.iteration_count or SUFFICIENT_ITERATIONS)
        if iteration_count <= previous_count:
            return None
        settings = CallSettings(None, self.case.seed, iteration_count, self.is_generator and bool(self.iterates))
        result = self.solve(settings)
        if result.is_cold:  # its time includes imports or compilation
            result = self.solve(settings._replace(resumes=False))
        if result.solution is None:
            self.failed_call = result if result.failure else None
            self._has_ended = not result.failure
            return None
        if not self.iterates:
            self.first_call_seconds = result.seconds
        solution, iteration_count = result.solution, result.iteration_count or iteration_count
        violation = self._find_violation(solution)
        self.iterates.append(SampledIterate(iteration_count, solution, violation))
        if _is_invalid(solution, violation):
            return None
        verdict = Verdict.OPTIMAL if violation.size <= min(self.threshold, CONCLUSIVE_ERROR) else Verdict.INACCURATE
        return Progress(iteration_count, result.seconds, verdict, violation.size, nan)

    def _find_violation(self, solution: Solution) -> Violation:
        if solution.status == Status.STOPPED and solution.alpha is None and solution.w is None:
            return Violation(Condition.STATUS, inf, "the iterate has neither w nor alpha")
        return find_error(self.case.problem, solution, self.bounds, self.precision)


def _is_invalid(solution: Solution, violation: Violation) -> bool:
    """Whether an iterate is malformed, or falsely claims infeasibility."""
    return violation.condition == Condition.WELL_FORMED or (solution.status == Status.INFEASIBLE and violation.size > 0)
