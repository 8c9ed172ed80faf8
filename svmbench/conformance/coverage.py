"""Whether a solver was right on enough fixed cases for the absence of a wrong solution to be evidence."""

from collections.abc import Sequence
from math import ceil

from ..model.verdicts import WRONG_THRESHOLD
from .case_result import CaseOutcome, CaseResult

# A solution that did not converge can hide any bug. Correct libraries are right on over 90% of these cases.
MIN_RIGHT_FRACTION_OF_ATTEMPTED = 0.75
# Lower, because an option such as osqp[form=primal] can rule out whole kernels by raising Unsupported.
MIN_RIGHT_FRACTION_OF_ALL = 0.25
SUGGESTED_THRESHOLDS = (1e-5, 1e-4, 1e-3, WRONG_THRESHOLD)
THRESHOLD_MARGIN = 2  # the accuracy that a solver reaches in a given time varies between runs


def get_inconclusive_reason(fixed_case_results: Sequence[CaseResult], option_prefix: str = "--") -> str | None:
    """Why too few of the fixed cases are right for the solver to pass, and what would help; None if enough are.

    Each formulation needs enough cases of its own, unless all were skipped, as when an option rules it out.
    """
    attempted_formulations = dict.fromkeys(
        result.case.problem.formulation for result in fixed_case_results if result.outcome != CaseOutcome.SKIPPED
    )
    if not attempted_formulations:
        return _describe_shortfall(fixed_case_results, "fixed cases", option_prefix)
    for formulation in attempted_formulations:
        results = [result for result in fixed_case_results if result.case.problem.formulation == formulation]
        noun = "fixed cases" if len(results) == len(fixed_case_results) else f"fixed {formulation} cases"
        if reason := _describe_shortfall(results, noun, option_prefix):
            return reason
    return None


def _describe_shortfall(fixed_case_results: Sequence[CaseResult], noun: str, option_prefix: str) -> str | None:
    case_count = len(fixed_case_results)
    right_count = sum(result.outcome == CaseOutcome.RIGHT for result in fixed_case_results)
    # A known failure that recurs was checked to the end, so it hides no other outcome.
    known_count = sum(result.is_known and result.is_failure for result in fixed_case_results)
    attempted_count = sum(result.outcome != CaseOutcome.SKIPPED for result in fixed_case_results)
    conclusive_count = max(1, MIN_RIGHT_FRACTION_OF_ATTEMPTED * attempted_count, MIN_RIGHT_FRACTION_OF_ALL * case_count)
    required_count = ceil(conclusive_count) - known_count
    if right_count >= required_count:
        return None
    reason = f"right on {right_count} of {case_count} {noun}, and a pass requires {required_count}"
    if attempted_count < conclusive_count:
        return reason
    errors = sorted(result.error for result in fixed_case_results if result.outcome != CaseOutcome.SKIPPED)
    required_error = errors[required_count - 1]
    if required_error > WRONG_THRESHOLD:
        return f"{reason}; no threshold is loose enough, so if it is only slow, raise {option_prefix}timeout"
    threshold = min(
        (value for value in SUGGESTED_THRESHOLDS if value >= THRESHOLD_MARGIN * required_error), default=WRONG_THRESHOLD
    )
    return f"{reason}; {option_prefix}threshold={threshold:g} suits its accuracy"
