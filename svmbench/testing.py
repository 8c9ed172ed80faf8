"""Assertions for a solver's own test suite."""

from .analysis.reference import compute_reference
from .analysis.verdicts.diagnosis import find_likely_cause
from .analysis.verdicts.evaluation import Evaluation, evaluate_solution
from .analysis.verdicts.violations import OptimumBounds, find_violations
from .errors import build_unknown_name_error
from .model.problem import Problem
from .model.solution import Solution
from .model.solver import Precision
from .model.verdicts import CERTIFIED_VERDICTS, DEFAULT_TARGET

__all__ = ["assert_optimal"]


def assert_optimal(
    problem: Problem, solution: Solution, tol: float = DEFAULT_TARGET, precision: str = "float64"
) -> Evaluation:
    """Pass only if the model, and α if there is one, are proved within `tol` (relative) of the optimum.

    Any optimal α or b passes, and so does the status "infeasible" where there is no solution.

    Parameters
    ----------
    problem : Problem
        The problem that was solved.
    solution : Solution
        The solver's result.
    tol : float, default 1e-6
        The largest relative error that passes.
    precision : {"float64", "float32"}, default "float64"
        The type that the solver computes in. With "float32", an error of up to 1% passes too if rounding explains it.

    Returns
    -------
    Evaluation
        The verdict, objective and gap of `solution`, and the `applied_target`.

    Raises
    ------
    AssertionError
        With each violated condition and, if one is identified, the likely cause.
    """
    __tracebackhide__ = True
    if precision not in Precision:
        raise build_unknown_name_error("precision", precision, Precision)
    if precision == Precision.FLOAT64:  # the solution's own certificate usually suffices, at a tenth of the cost
        evaluation = evaluate_solution(problem, solution, None, tol)
        if evaluation.verdict in CERTIFIED_VERDICTS:
            return evaluation
    reference = compute_reference(problem)
    evaluation = evaluate_solution(problem, solution, reference, tol, precision=Precision(precision))
    if evaluation.verdict in CERTIFIED_VERDICTS:
        return evaluation
    lines = [f"not optimal on {problem!r}: {evaluation.message}"]
    for violation in find_violations(problem, solution, OptimumBounds.from_reference(reference)):
        if violation.size > tol:
            lines.append(f"  broken: {violation.condition}, by {violation.size:.2g}: {violation.detail}")
    if len(lines) > 1 and (cause := find_likely_cause(problem, solution, tol, reference)):
        lines.append(f"  likely cause: {cause}")
    raise AssertionError("\n".join(lines))
