"""For an error that the solver's tolerance explains: why it is no defect, and which `tol` would remove it."""

from math import floor, log10, sqrt

import numpy as np

from ...model.verdicts import WRONG_THRESHOLD
from .rounding import FLOAT32_ROUNDING
from .tolerance import ErrorBudget
from .violations import Condition, Violation, format_relative_error


def explain_error(budget: ErrorBudget, worst: Violation, target: float) -> str:
    """The text that follows `worst` in the verdict's message."""
    tolerance = budget.tolerance
    solver_tol, target_tol = tolerance.solver_tol, _compute_needed_tol(budget, target)
    reason = ""
    if worst.size > WRONG_THRESHOLD and (tolerance.gradient or tolerance.reduction or solver_tol >= WRONG_THRESHOLD):
        reason = f", which a tolerance of {solver_tol:g} allows"
    elif worst.size > WRONG_THRESHOLD and worst.condition == Condition.PRIMAL:
        reason = ", since C magnifies margins that are just under 1"
        if not budget.problem.form.has_unit_margins:
            reason = ", since the loss magnifies small violations of the margin"
    if solver_tol <= 0 or (solver_tol <= target_tol and not tolerance.has_float32_kernel):
        return reason
    advice = f"tol={_round_down(target_tol):g} should reach the target"
    if tolerance.has_float32_kernel and (min_tol := _estimate_float32_error(budget)) > 10 * target_tol:
        min_error = target * min_tol / target_tol
        advice = "a tighter tol is unlikely to help"
        if solver_tol > min_tol and worst.size > min_error:
            advice = f"tol={_round_down(min_tol):g} would bring it within about {format_relative_error(min_error)}"
        elif solver_tol > min_tol:  # `min_error` is an upper estimate
            advice = f"tol={_round_down(min_tol):g} may reduce it"
        advice += f"; the target may need tol={_round_down(target_tol):g}, finer than LIBSVM's float32 kernel values"
    elif budget.certificate.kkt_violation > 2 * solver_tol:
        margin = "1" if budget.problem.form.has_unit_margins else "their optimal values"
        advice = f"the target needs margins within {_round_down(target_tol):g} of {margin}"
    return f"{reason}; {advice}"


def _compute_needed_tol(budget: ErrorBudget, target: float) -> float:
    """The tolerance at which the solver's criterion bounds the relative error by `target`."""
    problem = budget.problem
    if budget.tolerance.gradient:
        # P is 1-strongly convex, so P − optimum ≤ ½‖∇P‖².
        return sqrt(2 * target * budget.optimum) / budget.compute_gradient_scale()
    if budget.tolerance.reduction and (initial_error := budget.estimate_reduction_error(1.0)):
        return target / initial_error if problem.loss == "l1" else sqrt(target / initial_error)
    if problem.loss == "hard":
        return target / 4
    # A violation of tol adds tol · Σα to the duality gap, and the loss of a slack of tol on each margin row.
    is_near_margin = budget.find_margin_rows(budget.tolerance.margin + WRONG_THRESHOLD * budget.margin_scale)
    cost_sum = problem.form.costs[is_near_margin].sum() / budget.optimum
    return float(
        target / (2 / budget.margin_scale + (cost_sum if problem.loss == "l1" else sqrt(target * cost_sum / 2)))
    )


def _estimate_float32_error(budget: ErrorBudget) -> float:
    """About how far independent roundings of the kernel values move a margin, with |K_ij| ≤ √(K_ii K_jj)."""
    problem, beta = budget.problem, budget.solution.dual_coef
    assert beta is not None
    lengths = np.sqrt(np.abs(problem.k.diagonal(problem.X)))
    return float(FLOAT32_ROUNDING * lengths.max(where=beta != 0, initial=0) * np.linalg.norm(beta * lengths))


def _round_down(tol: float) -> float:
    """To a power of ten."""
    return float(10.0 ** floor(log10(max(tol, 1e-300))))
