"""The likely cause of an error, found by experiment: undo a known mistake, and test the solution again."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...certificate.margins import compute_model_margins
from ...errors import SvmbenchError
from ...model.formulations.formulation import Task
from ...model.problem import Problem
from ...model.solution import Solution
from ...model.verdicts import WRONG_THRESHOLD, Status
from ..reference import Reference, compute_reference
from .cost_fitting import fit_row_weights, measure_error
from .misstated_problems import generate_misstatements
from .violations import Condition, OptimumBounds, find_worst_violation

MIN_IMPROVEMENT = 100  # a mistake explains a solution only if undoing it divides the error by this
MIN_ROWS = 4  # on fewer, too many different problems have the same solution
# The prefixes of the causes in which w is negated.
NEGATION_CAUSES = ("the classes are swapped", "w has the wrong sign", "dual_coef has the wrong sign", "f is negated")


def find_likely_cause(
    problem: Problem, solution: Solution, threshold: float, optimum: Reference | None = None, vary_problem: bool = True
) -> str | None:
    """A mistake without which the relative error of `solution` is at most `threshold`.

    `optimum` is the reference of `problem`, if the caller has it. Without `vary_problem`, only mistakes in
    reporting the solution are tried.
    """
    optimum = optimum or compute_reference(problem)
    if solution.status == Status.INFEASIBLE or not optimum.is_feasible:
        return None
    bounds, solution = OptimumBounds.from_reference(optimum), solution.normalize(problem)
    if solution.dual_coef is not None and solution.dual_coef.shape != (problem.n,):
        return "dual_coef needs one value for each row, zeros included"
    if solution.alpha is not None and solution.alpha.shape != problem.form.signs.shape:
        if problem.form.is_paired:
            return "alpha needs two values for each row; one signed value for each row is dual_coef"
        return "alpha needs one value for each row, zeros included"
    violation = find_worst_violation(problem, solution, bounds)
    limit = min(threshold, violation.size / MIN_IMPROVEMENT)

    def is_right(corrected: Solution) -> bool:
        return find_worst_violation(problem, corrected, bounds).size <= limit

    with np.errstate(all="ignore"):
        # A change of sign has no fitted value, so less improvement is evidence for it.
        for cause, corrected in _correct_signs(problem, solution):
            if find_worst_violation(problem, corrected, bounds).size <= min(threshold, violation.size / 10):
                return cause
        for cause, corrected in _correct_multipliers(problem, solution, optimum.solution):
            if is_right(corrected):
                return cause
        # After the scale of α, which changes the b of a nu-SVC solution.
        for cause, b in _correct_intercept(problem, solution.b, optimum):
            if is_right(replace(solution, b=b)):
                return cause
        if vary_problem and problem.n >= MIN_ROWS and violation.condition != Condition.WELL_FORMED:
            for cause, changes in generate_misstatements(problem, solution):
                with suppress(SvmbenchError):
                    if measure_error(problem.replace(**changes), solution) <= limit:
                        return cause
            if violation.size > WRONG_THRESHOLD and _fits_other_row_weights(problem, solution, limit):
                return "weights are left out or changed: it solves the problem with other weights on the rows"
        # Last, because many of the mistakes above also leave all but b right.
        if is_right(replace(solution, b=optimum.solution.b)):
            if problem.loss != "l1" or (optimum.certificate and optimum.certificate.n_free):
                return "only b is wrong"
            return "only b is wrong: no support vector is free, so the usual mean fails"
    return None


def _correct_signs(problem: Problem, solution: Solution) -> Iterator[tuple[str, Solution]]:
    w, b = solution.w, solution.b
    negated_w = None if w is None else -w
    yield "b has the wrong sign (f = w·x + b; LIBSVM's rho is −b)", replace(solution, b=-b)
    if problem.task == Task.CLASSIFICATION:
        yield "the classes are swapped: w and b have the wrong sign", replace(solution, b=-b, w=negated_w)
        return
    name, negated_coef = ("w", None) if solution.dual_coef is None else ("dual_coef", -solution.dual_coef)
    negated = Solution(w=negated_w, b=b, dual_coef=negated_coef, problem=problem)
    yield f"{name} has the wrong sign (f = Σ dual_coef K + b)", negated
    yield f"f is negated: {name} and b have the wrong sign", replace(negated, b=-b)


def _correct_intercept(problem: Problem, b: float, optimum: Reference) -> Iterator[tuple[str, float]]:
    """Each mistake in b that involves the width of the margin or the tube, and `b` without that mistake."""
    rho = optimum.certificate.rho if optimum.certificate else 0.0
    name, width = ("epsilon", problem.settings.get("epsilon", rho)) if problem.form.is_paired else ("rho", rho)
    if width:
        cause = f"b is off by {name}: it puts the free support vectors of one sign on f, not {name} away from it"
        yield from ((cause, b + width), (cause, b - width))
    if rho > 0:
        cause = "alpha and b have different scales: only one of them is divided by rho"
        yield from ((cause, b * rho), (cause, b / rho))


def _correct_multipliers(problem: Problem, solution: Solution, optimum: Solution) -> Iterator[tuple[str, Solution]]:
    """Each mistake in reporting α, and `solution` without that mistake."""
    alpha, w, b = solution.alpha, solution.w, solution.b
    if alpha is None or optimum.alpha is None:
        return
    # The w that came with it may only be w(α), computed from the mistaken α.
    dual = replace(solution, w=None)
    if w is not None:
        yield "alpha and b are right, but w is not Σ α y x", dual
    if problem.form.is_paired:
        assert solution.dual_coef is not None and optimum.dual_coef is not None
        signed = problem.form.compute_alpha(np.copysign(solution.dual_coef, optimum.dual_coef))
        if solution.dual_coef.min() >= 0:
            yield "dual_coef has no sign; it must be α − α*, not α + α*", replace(dual, alpha=signed)
    else:
        yield "alpha is signed; it must be α ≥ 0, not y α or −α", replace(dual, alpha=np.abs(alpha))
        yield "the classes are swapped: alpha and b have the wrong sign", replace(dual, alpha=np.abs(alpha), b=-b)
    reordered = np.empty(len(alpha))
    reordered[np.argsort(optimum.alpha, kind="stable")] = np.sort(alpha)
    yield "the multipliers are in the wrong order; alpha[i] belongs to row i", replace(dual, alpha=reordered)
    factor = alpha.sum() / optimum.alpha.sum()
    yield f"b is right, but alpha is multiplied by {factor:.6g}", replace(dual, alpha=alpha / factor)
    if problem.task == Task.OUTLIER_DETECTION:
        cause = f"the solution is scaled to Σα = {alpha.sum():.6g}; it must have Σα = nu Σ weights, with α ≤ weights"
        yield cause, replace(dual, alpha=alpha / factor, b=b / factor)
    restored = np.where(alpha == 0, optimum.alpha * (optimum.alpha < 1e-3), alpha)
    yield "small multipliers are set to 0 by an absolute threshold", replace(dual, alpha=restored)


def _fits_other_row_weights(problem: Problem, solution: Solution, limit: float) -> bool:
    if problem.loss != "l1" or solution.alpha is None or "nu" in problem.settings:  # with nu, all weights affect Σα
        return False
    # Some weights fit any α whose rows are all inside the margin, so support vectors exactly on it are the evidence.
    excess = compute_model_margins(problem, solution.alpha, solution.w, solution.b).excess
    if np.count_nonzero((solution.alpha > 0) & (np.abs(excess) <= limit)) < 2:
        return False
    weighted = problem.take(np.arange(problem.n), fit_row_weights(problem, solution))
    return measure_error(weighted, solution) <= limit
