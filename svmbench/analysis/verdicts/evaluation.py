"""The verdict on one solution, against the reference. `run`, `verify` and `conform` all decide `wrong` here."""

from dataclasses import dataclass, field, replace
from math import inf, nan, sqrt
from typing import Any

import numpy as np

from ...certificate.bounds import compute_losses
from ...certificate.certificate import (
    Certificate,
    compute_certificate,
    compute_w_bound,
    compute_w_residual,
    get_support_mask,
)
from ...certificate.gap import compute_relative_gap
from ...certificate.margins import Margins, compute_margin_scale
from ...model.levels import find_best_rho
from ...model.problem import Problem
from ...model.solution import Solution
from ...model.solver import Precision
from ...model.verdicts import DEFAULT_TARGET, WRONG_THRESHOLD, Status, Verdict
from ...numerics.arrays import Array
from ..certify import find_accurate_alpha
from ..reference import Reference
from .advice import explain_error
from .rounding import compute_rounding_allowance
from .tolerance import ErrorBudget, Tolerance
from .violations import Condition, OptimumBounds, Violation, compute_violations, format_relative_error


@dataclass(frozen=True)
class Evaluation:
    verdict: Verdict
    message: str = ""
    objective: float = nan
    gap: float = nan  # proved: the relative distance from the optimum of the model or of α, whichever is worse
    primal_error: float = nan  # (P − optimum) / |optimum|
    dual_error: float = nan  # (optimum − D) / |optimum|
    w_distance: float = nan
    w_error: float = nan
    n_support: float = nan
    certificate: Certificate | None = field(default=None, repr=False)
    violation: Violation | None = field(default=None, repr=False)  # the largest
    unexplained_error: float = field(default=inf, repr=False)  # the largest excess over a violation's allowance
    applied_target: float = nan  # the target, or the looser one that the solver's precision sets
    is_within_rounding: bool = field(default=False, repr=False)  # the precision explains every error over the target

    @property
    def proved_error(self) -> float:
        return self.violation.size if self.violation else 0.0

    def build_row(self) -> dict[str, Any]:
        """The verdict, its message and the accuracy columns of `results.runs`."""
        names = "objective", "gap", "primal_error", "dual_error", "w_distance", "w_error", "n_support"
        return {name: getattr(self, name) for name in ("verdict", "message", *names, "applied_target")}


def evaluate_solution(
    problem: Problem,
    solution: Solution,
    reference: Reference | None,
    target: float = DEFAULT_TARGET,
    tolerance: Tolerance | None = None,
    precision: Precision = Precision.FLOAT64,
) -> Evaluation:
    """Without a reference, the solution's own certificate decides.

    `tolerance` is what the solver was asked for, if this solution is its last: a fitted model, or the call at its
    tightest `tol`. Only then can an inaccurate claim of success be `wrong`, and the certificate has its residuals.
    `precision` is what the solver declares; float32 can loosen `target`, and the message then says so.
    """
    if solution.status == Status.INFEASIBLE:
        return _evaluate_infeasibility_claim(problem, reference)
    solution = _normalize_solution(problem, solution, reference)
    if solution.status == Status.STOPPED and solution.alpha is None and solution.w is None:
        return Evaluation(Verdict.INACCURATE, solution.message or "stopped without a solution", gap=inf)
    with_residuals = tolerance is not None
    find_alpha = None if reference else find_accurate_alpha
    feasible_reference = reference if reference and reference.is_feasible else None
    known_lower = feasible_reference.lower if feasible_reference else -inf
    certificate, margins = compute_certificate(problem, solution, known_lower, with_residuals, find_alpha=find_alpha)
    if margins is None:
        return Evaluation(Verdict.WRONG, f"malformed: {certificate.defect}", certificate=certificate)
    if reference and not feasible_reference:
        if certificate.upper < inf:
            return Evaluation(Verdict.UNDECIDED, "it separates the classes, by a margin within rounding of zero")
        if solution.status == Status.OPTIMAL:
            return Evaluation(Verdict.WRONG, "claimed an optimum, but the classes are not separable")
        return Evaluation(Verdict.INACCURATE, "stopped without finding that the classes are not separable")

    lower = max(certificate.lower, known_lower)
    upper = min(certificate.upper, feasible_reference.upper if feasible_reference else inf)
    bounds = OptimumBounds(lower, upper, certificate.zero_scale if upper >= 0 else 0.0)
    has_alpha = solution.alpha is not None
    model_gap = max(compute_relative_gap(lower, certificate.upper, bounds.zero_scale), certificate.scaling)
    alpha_gap = 0.0
    if has_alpha:
        alpha_gap = max(compute_relative_gap(certificate.lower, upper, bounds.zero_scale), certificate.repair)
    gap = max(model_gap, alpha_gap)
    rounding = compute_rounding_allowance(problem, feasible_reference, precision, has_alpha)
    model_target, alpha_target = (rounding.get_target(side, target) for side in (Condition.PRIMAL, Condition.DUAL))
    is_optimal = model_gap <= model_target and alpha_gap <= alpha_target
    violations = compute_violations(problem, solution, certificate, bounds)
    worst = max(violations, key=lambda violation: violation.size)
    misses = [
        violation for violation in violations if violation.size > rounding.get_target(violation.condition, target)
    ]
    is_within_rounding = bool(misses) and all(miss.size <= rounding.get_limit(miss.condition) for miss in misses)
    unexplained_error, wrong_reason, advice = worst.size, None, ""
    if tolerance is not None and not is_optimal and 0 < bounds.size < inf:
        budget = ErrorBudget(problem, solution, certificate, margins, bounds.size, tolerance, rounding)
        unexplained_error, violation = _find_unexplained_violation(violations, budget)
        if solution.status == Status.OPTIMAL:
            wrong_reason = (
                str(violation)
                if unexplained_error > WRONG_THRESHOLD
                else _find_disagreement(budget, feasible_reference)
            )
            advice = explain_error(budget, worst, model_target) if unexplained_error <= target else ""
    if is_within_rounding:
        advice = f", which {precision} rounding can explain"
    if is_optimal:
        verdict = Verdict.OPTIMAL
        message = f"within the {precision} target {model_target:g}, but not within {target:g}" if gap > target else ""
    elif wrong_reason:
        verdict, message = Verdict.WRONG, f"claimed success, but {wrong_reason}"
    elif misses:
        verdict, message = Verdict.INACCURATE, f"{max(misses, key=lambda violation: violation.size)}{advice}"
    elif has_alpha and _compute_proved_gap(problem, certificate) > model_target:
        verdict, message = Verdict.INACCURATE, f"its own duality gap is {certificate.gap:.2g}"
    else:
        missed_target = alpha_target if model_gap <= model_target else model_target
        verdict, message = (
            Verdict.UNDECIDED,
            f"gap={gap:.2g} exceeds target={missed_target:g}, but no error above the target is proved",
        )

    optimum = feasible_reference.objective if feasible_reference else nan
    optimum_size = bounds.zero_scale or abs(optimum) or nan
    return Evaluation(
        verdict,
        message,
        objective=certificate.primal,
        gap=gap,
        primal_error=(certificate.primal - optimum) / optimum_size,
        dual_error=(optimum - certificate.dual) / optimum_size if has_alpha else nan,
        w_distance=compute_w_distance(
            problem, solution, margins, feasible_reference.solution, feasible_reference.margins
        )
        if feasible_reference
        else nan,
        w_error=compute_w_bound(certificate, lower),
        n_support=int(np.count_nonzero(get_support_mask(solution))) if has_alpha else nan,
        certificate=certificate,
        violation=worst,
        unexplained_error=unexplained_error,
        applied_target=model_target,
        is_within_rounding=is_within_rounding,
    )


def is_loss_wrong(problem: Problem, decision_values: Array, optimum: float, tolerance: Tolerance) -> bool:
    """The rule for a model known only by its `decision_values`: their loss alone is a lower bound on its objective."""
    form = problem.form
    if form.excludes_zero:  # the objective depends on b, or on the scale of w, which the values do not determine
        return False
    excess = form.signs * form.spread_to_variables(decision_values) - form.linear_terms
    excess += WRONG_THRESHOLD * compute_margin_scale(problem, 0.0, 0.0) + tolerance.margin
    rho = find_best_rho(form, excess) if form.has_rho else 0.0
    loss = compute_losses(problem, np.maximum(rho - excess, 0)).sum() - form.tau * rho
    return bool(loss > (1 + WRONG_THRESHOLD) * optimum)


def compute_w_distance(
    problem: Problem, a: Solution, a_margins: Margins | None, b: Solution, b_margins: Margins | None
) -> float:
    """‖w_a − w_b‖. In feature space that is √(δᵀQδ), and the margins already hold Qδ."""
    if a_margins is None or b_margins is None:
        return nan
    with np.errstate(all="ignore"):
        if problem.kernel == "linear":
            w_a, w_b = (
                np.asarray((solution if solution.w is not None else solution.bind_problem(problem)).w)
                for solution in (a, b)
            )
            return sqrt((w_a - w_b) @ (w_a - w_b))
        assert a.alpha is not None and b.alpha is not None
        Q_delta = (
            a_margins.excess - b_margins.excess + (a_margins.rho - b_margins.rho) - problem.form.signs * (a.b - b.b)
        )
        return float(np.sqrt(np.maximum((a.alpha - b.alpha) @ Q_delta, 0)))


def _normalize_solution(problem: Problem, solution: Solution, reference: Reference | None) -> Solution:
    """At an optimum of 0, nu-SVC's ρ is noise of either sign, and LIBSVM divides its solution by it."""
    solution = solution.normalize(problem)
    has_zero_rho = problem.form.excludes_zero and problem.form.has_rho and reference and reference.objective == 0
    if has_zero_rho and solution.alpha is not None and solution.alpha.sum() < 0:
        w = None if solution.w is None else -solution.w
        return replace(solution, alpha=-solution.alpha, w=w, b=-solution.b).normalize(problem)
    return solution


def _compute_proved_gap(problem: Problem, certificate: Certificate) -> float:
    """A lower bound on the solution's own relative duality gap."""
    dual, primal = max(certificate.dual_ceiling, problem.form.trivial_lower_bound), certificate.primal_floor
    return compute_relative_gap(dual, primal, certificate.zero_scale) if primal > dual else 0.0


def _evaluate_infeasibility_claim(problem: Problem, reference: Reference | None) -> Evaluation:
    if problem.loss != "hard":
        return Evaluation(Verdict.WRONG, "claimed that there is no solution, but a soft-margin problem always has one")
    if reference and not reference.is_feasible:
        return Evaluation(Verdict.INFEASIBLE, f"no margin exceeds {reference.margin_bound:.1e}")
    if reference and reference.upper < inf:
        margin = 1 / sqrt(2 * reference.upper)
        return Evaluation(Verdict.WRONG, f"claimed that there is no solution, but a margin of {margin:.3g} is reached")
    return Evaluation(Verdict.UNDECIDED, "claimed that there is no solution, which could be neither proved nor refuted")


def _find_unexplained_violation(violations: list[Violation], budget: ErrorBudget) -> tuple[float, Violation]:
    """The violation that exceeds its allowance most, and by how much."""
    excesses = []
    for violation in violations:
        allowance = budget.get_allowance(violation.condition)
        excesses.append(violation.size - allowance if violation.size > allowance else 0.0)
    return max(zip(excesses, violations, strict=True), key=lambda pair: pair[0])


def _find_disagreement(budget: ErrorBudget, reference: Reference | None) -> str | None:
    """w and α can each be within 1% of the optimal objective, and still describe different models."""
    alpha, w = budget.solution.alpha, budget.solution.w
    if reference is None or reference.certificate is None or alpha is None or w is None:
        return None
    # w* can be 0, so the scale of w is never taken below a tenth of the largest that the optimum allows.
    scale = max(reference.certificate.w_norm, 0.1 * sqrt(2 * budget.optimum))
    distance = compute_w_residual(budget.problem, alpha, w) / scale
    # A relative gap allows a distance of its square root.
    allowed_gap = budget.get_allowance(Condition.AGREEMENT)
    is_unexplained = distance > WRONG_THRESHOLD + sqrt(2 * budget.optimum * allowed_gap) / scale
    return f"w and w(alpha) are {format_relative_error(distance)} apart" if is_unexplained else None
