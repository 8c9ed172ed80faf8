"""The reference optimum: a fast solver's solution, refined, and trusted only through its certificate."""

from dataclasses import dataclass, field, replace
from math import inf, nan

import numpy as np

from ..certificate.certificate import Certificate, compute_certificate
from ..certificate.duplicates import DuplicateGroups
from ..certificate.gap import compute_zero_scale
from ..certificate.margins import Margins, compute_decision_values
from ..certificate.separability import find_infeasibility_proof
from ..errors import SvmbenchError, require_type
from ..model.problem import Problem
from ..model.solution import Solution
from ..model.verdicts import Status
from ..numerics.arrays import Array, U
from ..numerics.progress import show_progress
from .active_set import refine_solution
from .intervals import BestOffsets, find_best_offsets
from .solving import generate_starts

MAX_CONVERGED_GAP = 1e-8  # with a larger gap, rounding errors make the KKT conditions uninformative
MAX_GAP = 1e-2  # with a larger gap, the reference is too inaccurate to be analysed
SUFFICIENT_GAP = 1e-9  # with a larger gap and no convergence, the next solver is tried


@dataclass(frozen=True, eq=False)
class Reference:
    """The result of `compute_reference`.

    If the problem is infeasible, `certificate` is None, `solution.alpha` is the proof, and no margin exceeds
    `margin_bound`. Otherwise it is a `ReferenceOptimum`, unless every solver's solution was malformed.
    """

    solution: Solution
    certificate: Certificate | None = None
    margins: Margins | None = field(default=None, repr=False)
    converged: bool = False  # the KKT conditions hold to the margins' resolution
    margin_bound: float = nan
    sensitivity: float = inf  # as in RefinementResult

    @property
    def is_feasible(self) -> bool:
        """False only with a proof."""
        return self.certificate is not None

    @property
    def lower(self) -> float:
        return self.certificate.lower if self.certificate else inf

    @property
    def upper(self) -> float:
        return self.certificate.upper if self.certificate else inf

    @property
    def objective(self) -> float:
        """The best single estimate. Unlike P, D does not multiply the model's rounding by C."""
        if self.certificate is None:
            return inf
        if self.certificate.zero_scale:
            return 0.0
        return min(max(self.lower, self.certificate.dual), self.upper)


class ReferenceOptimum(Reference):
    """A Reference with a well-formed solution, so that no field is None."""

    certificate: Certificate
    margins: Margins

    @property
    def alpha(self) -> Array:
        assert self.solution.alpha is not None
        return self.solution.alpha


@show_progress("computing the optimum")
def compute_reference(problem: Problem, initial_solution: Solution | None = None) -> Reference:
    require_type(problem, Problem, "svmbench.Problem(X, y)")
    groups = DuplicateGroups.from_problem(problem.active)
    merged = groups.merged
    candidates: list[Reference] = []
    is_zero_optimal = problem.form.is_paired and compute_zero_scale(problem, 0.0) > 0
    for start in [Solution()] if is_zero_optimal else generate_starts(problem, groups, initial_solution):
        may_be_infeasible = problem.loss == "hard" and not _separates_classes(merged, start)
        if may_be_infeasible and (proof := find_infeasibility_proof(merged, start.alpha)):
            group_alpha, margin_bound = proof
            alpha = problem.scatter_active_values(groups.distribute_greedily(group_alpha))
            return Reference(Solution(alpha, status=Status.INFEASIBLE), margin_bound=margin_bound)
        if start.status == Status.INFEASIBLE or not _has_finite_coefficients(start):
            start = Solution(dual_coef=np.zeros(merged.n)).bind_problem(merged)
        with np.errstate(all="ignore"):
            refined, converged, sensitivity = refine_solution(merged, start)
            candidates.append(replace(_build_reference(problem, groups, refined, converged), sensitivity=sensitivity))
            is_zero = problem.form.excludes_zero and candidates[-1].objective == 0
            if not converged or is_zero or _get_gap(candidates[-1]) > SUFFICIENT_GAP:
                candidates.append(_build_reference(problem, groups, start, converged=False))
        # An upper bound below 0 refutes an optimum that rounding made appear to be 0.
        min_upper = min(candidate.upper for candidate in candidates)
        candidates = [candidate for candidate in candidates if min_upper >= 0 or candidate.objective != 0]
        if min(map(_get_gap, candidates)) <= SUFFICIENT_GAP or converged:
            break
    # A converged solution determines the roles, so it is preferred up to a gap that is 100 times larger.
    return min(candidates, key=lambda candidate: _get_gap(candidate) / (100 if candidate.converged else 1))


def require_accurate_reference(reference: Reference) -> ReferenceOptimum:
    """Return `reference`, or raise SvmbenchError if its gap exceeds MAX_GAP."""
    if not isinstance(reference, ReferenceOptimum) or not reference.certificate.gap <= MAX_GAP:
        raise SvmbenchError(
            f"this problem is beyond float64: its optimum is only known to lie between {reference.lower:.3g} and "
            f"{reference.upper:.3g}; scale the features, or use a soft margin with C · weight nearer to 1"
        )
    return reference


def compute_optimal_offsets(problem: Problem, reference: Reference) -> BestOffsets:
    """Return the intervals of optimal b and ρ or, unless `reference.converged`, intervals that contain them."""
    assert isinstance(reference, ReferenceOptimum)
    certificate, b = reference.certificate, reference.solution.b
    offsets = find_best_offsets(problem, reference.margins, b, has_loss=not certificate.zero_scale)
    if reference.converged or problem.intercept == "none":
        return offsets
    error_radius = certificate.w_error  # which includes a penalized b
    if problem.intercept == "free":
        # A free b depends on the margins, which depend on w; scaling a hard-margin model changes b itself.
        error_radius = compute_margin_error_radius(problem, reference) + 2 * certificate.scaling * (1 + abs(b))
        if problem.loss == "l2":  # ½ Σ C_i (ξ_i − ξ_i*)² is at most the absolute gap, and some row has slack
            error_radius += certificate.w_error / np.sqrt(problem.costs[problem.active_rows].min())
    b_interval = _widen_interval(offsets.b_interval, error_radius)
    rho_interval = _widen_interval(offsets.rho_interval, error_radius if problem.form.has_rho else 0.0)
    return offsets._replace(b_interval=b_interval, rho_interval=rho_interval)


def compute_b_interval(problem: Problem, reference: Reference) -> tuple[float, float]:
    return compute_optimal_offsets(problem, reference).b_interval


def compute_margin_error_radius(problem: Problem, reference: ReferenceOptimum) -> float:
    """Bound the distance of every w·φ(x_i) from its optimal value, using only the certificate."""
    radius = np.sqrt(np.abs(problem.k.diagonal(problem.X)).max())
    return float(reference.certificate.w_error * radius + reference.margins.errors.max())


def has_zero_w(problem: Problem, reference: ReferenceOptimum) -> bool:
    """Whether the terms of w = Σ α_j s_j φ(x_j) cancel to within their rounding errors."""
    if reference.certificate.zero_scale:
        return True
    margins = reference.margins
    term_sum = problem.form.sum_by_row(reference.alpha) @ np.sqrt(np.abs(problem.k.diagonal(problem.X)))
    is_constant = np.ptp(compute_decision_values(problem, margins)) <= margins.resolution.max()
    return bool(is_constant and margins.squared_norm <= margins.squared_norm_error + (64 * U * term_sum) ** 2)


def _widen_interval(interval: tuple[float, float], radius: float) -> tuple[float, float]:
    return float(interval[0] - radius), float(interval[1] + radius)


def _get_gap(reference: Reference) -> float:
    return reference.certificate.gap if reference.certificate else inf


def _has_finite_coefficients(solution: Solution) -> bool:
    coefficients = [values for values in (solution.alpha, solution.w, solution.b) if values is not None]
    return solution.alpha is not None and all(np.isfinite(values).all() for values in coefficients)


def _separates_classes(problem: Problem, solution: Solution) -> bool:
    return compute_certificate(problem, solution, lower=0.0)[0].upper < inf


def _build_reference(problem: Problem, groups: DuplicateGroups, merged: Solution, converged: bool) -> Reference:
    """Map `merged`, a solution of `groups.merged`, to the rows of `problem`, and certify it."""
    assert merged.alpha is not None
    alpha = problem.scatter_active_values(groups.distribute_by_weight(merged.alpha))
    dual_coef = problem.form.compute_dual_coef(alpha)
    solution = Solution(problem.form.compute_alpha(dual_coef), merged.w, merged.b, dual_coef=dual_coef)
    certificate, margins = compute_certificate(problem, solution, screen=False)
    if margins is None:
        return Reference(solution, certificate)
    may_rescale = problem.form.has_unit_margins and problem.loss == "l1" and certificate.gap > 1e-13
    if may_rescale and (rescaled := _rescale_model(problem, solution, margins)):
        rescaled_certificate, rescaled_margins = compute_certificate(problem, rescaled, screen=False)
        if rescaled_certificate.gap < certificate.gap:
            solution, certificate, margins = rescaled, rescaled_certificate, rescaled_margins
    return ReferenceOptimum(solution, certificate, margins, converged and certificate.gap <= MAX_CONVERGED_GAP)


def _rescale_model(problem: Problem, solution: Solution, margins: Margins) -> Solution | None:
    """Scale the model up until no free row has slack from rounding errors, which a large C would magnify.

    Return None if the cost of that slack is negligible.
    """
    assert solution.alpha is not None
    form = problem.form
    free = (solution.alpha > 0) & (solution.alpha < form.upper_bounds)
    max_slack: Array = (margins.errors - margins.excess)[free]
    if not free.any() or form.costs[free] @ max_slack.clip(0) < 1e-12 * solution.alpha.sum():
        return None
    factor = 1 + max_slack.max() + margins.resolution[free].max() / 8
    if solution.w is not None:
        return replace(solution, w=solution.w * factor, b=solution.b * factor)
    return replace(solution, alpha=np.minimum(solution.alpha * factor, form.upper_bounds), b=solution.b * factor)
