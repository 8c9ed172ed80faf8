"""How much error the scales of a problem explain, and the outcome of a solver whose tolerances leave more."""

from dataclasses import replace
from math import inf
from typing import NamedTuple

from ..analysis.reference import compute_reference
from ..analysis.verdicts.evaluation import evaluate_solution
from ..analysis.verdicts.rounding import compute_rounding_allowance
from ..analysis.verdicts.tolerance import Tolerance
from ..analysis.verdicts.violations import OptimumBounds, Violation, find_violations, find_worst_violation
from ..model.problem import Problem
from ..model.solution import Solution
from ..model.solver import Precision
from ..model.verdicts import WRONG_THRESHOLD, Status, Verdict
from .case import ConformanceCase
from .case_result import CaseOutcome, CaseResult

ILL_CONDITIONED_THRESHOLD = 100  # the condition estimate above which a solver may fail to converge


class Attempt(NamedTuple):
    """The solution at one tolerance, and its worst violation."""

    tol: float
    solution: Solution
    violation: Violation


def find_error(problem: Problem, solution: Solution, bounds: OptimumBounds, precision: Precision) -> Violation:
    """The worst violation, where one that is within the target for `precision` has the size 0."""
    if precision == Precision.FLOAT64:  # which needs no reference
        return find_worst_violation(problem, solution, bounds)
    has_alpha = solution.alpha is not None or solution.dual_coef is not None
    rounding = compute_rounding_allowance(problem, compute_reference(problem), precision, has_alpha)
    violations = [
        violation if violation.size > rounding.get_target(violation.condition, 0.0) else replace(violation, size=0.0)
        for violation in find_violations(problem, solution, bounds)
    ]
    return max(violations, key=lambda violation: violation.size)


def estimate_condition(problem: Problem, bounds: OptimumBounds) -> float:
    """Roughly the factor by which the problem's scales amplify an absolute tolerance, which correct libraries use."""
    max_diagonal = problem.k.diagonal(problem.X).max()
    if bounds.zero_scale or not (0.1 <= abs(bounds.upper) <= 1e4 and max_diagonal >= 0.01):
        return inf
    # Σα is at most twice the optimum, which replaces C where nothing else bounds α.
    max_alpha = 2 * bounds.upper if problem.loss == "hard" else problem.costs.max()
    return float(max(1, max(1, max_alpha) * max(1, max_diagonal) / 5))


def classify_inaccurate_attempts(
    case: ConformanceCase,
    attempts: list[Attempt],
    bounds: OptimumBounds,
    condition_estimate: float,
    threshold: float,
    tightest_tol: float,
    precision: Precision,
) -> CaseResult:
    """No attempt is within the threshold. That fails if success was claimed and the error stopped decreasing."""
    claims = [attempt for attempt in attempts if attempt.solution.status != Status.STOPPED]
    tol, solution, violation = (claims or attempts)[-1]
    history = ", ".join(f"{attempt.violation.size:.2g} at tol={attempt.tol:g}" for attempt in claims[-2:] or attempts)
    detail = f"{violation.detail} (error {history})" if violation.size < inf else violation.detail
    result = CaseResult(case, CaseOutcome.UNCONVERGED, violation.condition, detail, violation.size, solution)
    if not claims:
        return replace(result, detail=f"the solver's status is stopped; {detail}")

    # The last two claims, and the attempt with the status `stopped` that follows them, if there is one.
    errors = [attempt.violation.size for attempt in attempts[max(0, len(claims) - 2) :]]
    is_ill_conditioned = condition_estimate > ILL_CONDITIONED_THRESHOLD
    is_tightest = tol == tightest_tol
    is_tight_enough = is_tightest or (len(claims) > 1 and tol <= (1e-8 if is_ill_conditioned else 1e-6))
    has_stalled = is_tight_enough and errors[-1] >= max(errors) / 10
    if not (is_tightest or has_stalled):
        return result
    evaluation = evaluate_solution(
        case.problem, solution, compute_reference(case.problem), threshold, Tolerance.from_tol(tol), precision
    )
    if evaluation.verdict == Verdict.WRONG:
        return replace(result, outcome=CaseOutcome.WRONG)
    if evaluation.is_within_rounding:
        return replace(result, outcome=CaseOutcome.SKIPPED, detail=f"{precision} cannot decide this problem: {detail}")
    if not has_stalled:
        return result
    max_error = min(threshold * condition_estimate * case.tolerance_factor, WRONG_THRESHOLD)
    # Where the optimum is 0, a correct library may divide by its own tolerance, so only the verdict fails a solver.
    is_explained = violation.size <= max_error or bounds.zero_scale > 0
    if is_ill_conditioned and not is_explained:
        is_explained = (
            _is_fixed_by_rescaling(case.problem, solution, bounds, max_error)
            if case.problem.form.has_unit_margins
            else evaluation.unexplained_error <= max_error  # no rescaling moves these models off the margin
        )
    return replace(result, outcome=CaseOutcome.IMPRECISE if is_explained else CaseOutcome.STALLED)


def _is_fixed_by_rescaling(problem: Problem, solution: Solution, bounds: OptimumBounds, max_error: float) -> bool:
    """Whether the error is only a large C times margins just under 1, so that scaling the model up removes it."""
    factor = 1 + max_error / 10
    alpha, w = (None if vector is None else vector * factor for vector in (solution.alpha, solution.w))
    scaled_solution = replace(solution, alpha=alpha, w=w, b=solution.b * factor)
    return find_worst_violation(problem, scaled_solution, bounds).size <= max_error
