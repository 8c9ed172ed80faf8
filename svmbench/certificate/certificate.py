"""The bounds on the optimum that a solution proves, independent of its status."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from math import inf, nan, sqrt
from typing import Any

import numpy as np

from ..model.problem import Problem
from ..model.solution import Solution
from ..numerics.arrays import Array
from ..numerics.compensated import compute_product
from .bounds import compute_dual_bounds, compute_min_margin_bounds, compute_primal_bounds, repair_multipliers
from .gap import compute_relative_gap, compute_zero_scale
from .html import render_html_table
from .margins import Margins, can_increase_precision, compute_dual_margins, compute_model_margins

SUPPORT_THRESHOLD = 1e-6  # multipliers below this fraction of the largest count as zero


@dataclass(frozen=True)
class Certificate:
    """lower ≤ optimum ≤ upper, including rounding errors. The defaults claim only that it is not negative.

    Parameters
    ----------
    lower, upper
        Proved bounds on the optimum.
    gap
        (upper − lower) / max(|lower|, |upper|, zero_scale).
    w_error
        An upper bound on ‖w − w*‖.
    primal
        P of the model, which lies in [`primal_floor`, `upper`].
    dual
        D of the repaired α, which lies in [`lower`, `dual_ceiling`] unless it is below 0 and α = 0 is feasible.
    primal_floor, dual_ceiling
        A lower bound on P of the model, and an upper bound on D of the repaired α.
    rounding
        The part of upper − lower that is due to rounding errors.
    scaling, scaling_floor
        For `loss="hard"`, an upper and a lower bound on the distance of the minimum y f(x) from 1.
    repair
        ‖α − repaired α‖₁ / ‖α‖₁. Where a regression optimum is 0, the divisor is at least Σ C_i.
    w_norm
        ‖w‖.
    w_residual
        ‖w − w(α)‖ / ‖w‖.
    kkt_violation
        The largest amount by which a row's margin contradicts the case of its multiplier: zero, free or bounded.
    equality_residual
        |s·α − δ|, plus the amount by which Σα misses τ.
    box_violation
        The largest distance of an α_i from its box.
    n_zero, n_free, n_bounded
        The number of multipliers in each case.
    defect
        The reason why the solution is malformed, or None.
    rho
        The best ρ for the model, in the nu forms; minus its epsilon for nu-SVR.
    zero_scale
        0, unless the optimum is 0. Then the gap is measured against this scale.
    """

    lower: float = 0.0
    upper: float = inf
    gap: float = inf
    w_error: float = inf
    primal: float = nan
    dual: float = nan
    primal_floor: float = 0.0
    dual_ceiling: float = inf
    rounding: float = 0.0
    scaling: float = 0.0
    scaling_floor: float = 0.0
    repair: float = 0.0
    w_norm: float = nan
    w_residual: float = 0.0
    kkt_violation: float = nan
    equality_residual: float = nan
    box_violation: float = nan
    n_zero: int = 0
    n_free: int = 0
    n_bounded: int = 0
    defect: str | None = None
    rho: float = 0.0
    zero_scale: float = 0.0

    def __repr__(self) -> str:
        summary = f"defect={self.defect!r}" if self.defect else f"gap={self.gap:.2g}, w_error={self.w_error:.2g}"
        return f"{type(self).__name__}(lower={self.lower!r}, upper={self.upper!r}, {summary})"

    def _repr_html_(self) -> str:
        return render_html_table(type(self).__name__, asdict(self))


def compute_certificate(
    problem: Problem,
    solution: Solution,
    lower: float = -inf,
    residuals: bool = True,
    screen: bool = True,
    find_alpha: Callable[[Problem], Array | None] | None = None,
) -> tuple[Certificate, Margins | None]:
    """Return the certificate of `solution` and its model's margins, which are None if it is malformed.

    If `solution.alpha` is None, the lower bound comes from `find_alpha(problem)`, or else is the proved `lower`.
    Both also show whether the optimum is 0.
    With `residuals=False`, the fields from w_residual to n_bounded keep their defaults; no bound depends on them.
    With `screen=False`, the margins have tight error bounds on all rows, including those that affect no bound.
    """
    trivial_lower = problem.form.trivial_lower_bound
    if solution.problem is not problem or problem.form.has_rho or problem.form.is_paired:
        solution = solution.normalize(problem)
    if defect := _find_defect(problem, solution):
        return Certificate(lower=trivial_lower, primal_floor=trivial_lower, defect=defect), None
    alpha, lower = solution.alpha, max(lower, trivial_lower)
    with np.errstate(all="ignore"):
        if alpha is None and find_alpha:
            alpha = find_alpha(problem)
        certificate, margins = _compute_bounds(problem, solution, alpha, lower, precise=False, screen=screen)
        absolute_gap = certificate.upper - certificate.lower
        is_limited_by_rounding = certificate.rounding > absolute_gap / 4 or certificate.upper == inf
        if is_limited_by_rounding and alpha is not None and can_increase_precision(problem, alpha):
            certificate, margins = _compute_bounds(problem, solution, alpha, lower, precise=True, screen=screen)
        may_be_zero = certificate.lower < 0 <= certificate.upper and not certificate.zero_scale
        if may_be_zero and find_alpha and solution.alpha is not None:
            accurate, _ = compute_certificate(problem, Solution(find_alpha(problem)), residuals=False)
            gap = compute_relative_gap(certificate.lower, certificate.upper, accurate.zero_scale)
            certificate = replace(certificate, gap=gap, zero_scale=accurate.zero_scale)
        if residuals and alpha is not None:
            certificate = _add_residuals(certificate, problem, alpha, solution.w, margins)
    return certificate, margins


def compute_w_bound(certificate: Certificate, lower: float) -> float:
    """Return `certificate.w_error` recomputed with another proved `lower` bound."""
    return _compute_w_error(lower, certificate.upper, certificate.scaling)


def compute_w_residual(problem: Problem, alpha: Array, w: Array) -> float:
    """Return ‖w − w(α)‖."""
    difference = compute_product(problem.X, problem.form.compute_dual_coef(alpha), start=-w, transposed=True).values
    return float(np.linalg.norm(difference))


def get_support_mask(solution: Solution, threshold: float = SUPPORT_THRESHOLD) -> Any:
    """Return the mask of the rows with α_i > `threshold` · max α, or None if the solution has no multipliers."""
    if (alpha := get_row_multipliers(solution)) is None:
        return None
    sizes = alpha if alpha is solution.alpha else np.abs(alpha)
    return sizes > threshold * sizes.max(initial=0)


def get_row_multipliers(solution: Solution) -> Array | None:
    """Return α if it has one entry for each row, and otherwise `dual_coef`."""
    alpha, dual_coef = solution.alpha, solution.dual_coef
    return alpha if dual_coef is None or (alpha is not None and alpha.shape == dual_coef.shape) else dual_coef


def _compute_w_error(lower: float, upper: float, scaling: float) -> float:
    """P is strongly convex in w, so ½‖w − w*‖² ≤ P − optimum. The `scaling` of a hard-margin model also moves w."""
    if upper == inf:
        return inf
    return (sqrt(2 * max(upper - lower, 0)) + scaling * sqrt(2 * max(upper, 0))) * (1 + 1e-12)


def _find_defect(problem: Problem, solution: Solution) -> str | None:
    if solution.alpha is None and solution.dual_coef is None and solution.w is None:
        return "the solution has neither alpha nor w"
    if solution.w is not None and problem.kernel != "linear":
        return f"the solution has a w, which the {problem.kernel} kernel does not have"
    for name, size in (("alpha", len(problem.form.rows)), ("dual_coef", problem.n), ("w", problem.d)):
        values = getattr(solution, name)
        if values is not None and values.shape != (size,):
            return f"{name} has the shape {values.shape}, not ({size},)"
        if values is not None and not np.isfinite(values).all():
            return f"{name} contains NaN or infinity"
    if not np.isfinite(solution.b):
        return f"b is {solution.b}"
    if problem.intercept == "none" and solution.b != 0:
        return f"b is {solution.b:.3g}, but the problem has no intercept"
    # Convexity was proved only on the rows of positive weight.
    beta = solution.dual_coef
    if beta is not None and not problem.k.is_always_convex and beta[problem.weights == 0].any():
        return "a row of weight 0 has a multiplier"
    return None


def _compute_bounds(
    problem: Problem, solution: Solution, alpha: Array | None, lower: float, precise: bool, screen: bool
) -> tuple[Certificate, Margins]:
    """Return the certificate without its residuals, and the model's margins."""
    w, b = solution.w, solution.b
    margins = compute_model_margins(problem, np.empty(0) if alpha is None else alpha, w, b, precise, screen)
    primal = compute_primal_bounds(problem, margins, b)
    # Overflow results in NaN, which proves no bound.
    upper = float(primal.high) if primal.high > -inf else inf
    trivial_lower = best_lower = problem.form.trivial_lower_bound
    rounding = primal.high - primal.value if upper < inf else 0.0
    scaling = scaling_floor = 0.0
    if problem.loss == "hard":
        min_margin = compute_min_margin_bounds(problem, margins)
        scaling = max(1 - min_margin.low, min_margin.high - 1)
        scaling_floor = max(0.0, 1 - min_margin.high, min_margin.low - 1)
    dual_value, dual_ceiling, repair = nan, inf, 0.0
    if alpha is not None:
        feasible_alpha = repair_multipliers(problem, alpha)
        change = np.abs(alpha - feasible_alpha).sum()
        if w is None and change == 0:
            dual_margins = margins
        else:
            dual_margins = compute_dual_margins(problem, feasible_alpha, b, precise, screen)
        dual = compute_dual_bounds(problem, feasible_alpha, dual_margins, b)
        best_lower, lower = lower, float(dual.low) if trivial_lower < dual.low < inf else trivial_lower
        dual_value, dual_ceiling = dual.value, dual.high
        repair = change / (np.abs(alpha).sum() or change) if change else 0.0
        rounding += dual.value - dual.low
    zero_scale = compute_zero_scale(problem, max(lower, best_lower)) if upper >= 0 else 0.0
    if repair and zero_scale and problem.form.is_paired:  # the optimal α is 0, so ‖α‖₁ may be only rounding errors
        repair = min(repair, change / problem.costs.sum())
    certificate = Certificate(
        lower=lower,
        upper=upper,
        gap=compute_relative_gap(lower, upper, zero_scale),
        w_error=_compute_w_error(lower, upper, scaling),
        primal=float(primal.value),
        dual=float(dual_value),
        primal_floor=float(primal.low) if primal.low >= trivial_lower else trivial_lower,
        dual_ceiling=float(dual_ceiling),
        rounding=float(rounding),
        scaling=float(scaling),
        scaling_floor=float(scaling_floor),
        repair=float(repair),
        w_norm=float(np.sqrt(max(margins.squared_norm, 0))),
        rho=margins.rho,
        zero_scale=zero_scale,
    )
    return certificate, margins


def _add_residuals(
    certificate: Certificate, problem: Problem, alpha: Array, w: Array | None, margins: Margins
) -> Certificate:
    form = problem.form
    is_zero = alpha <= SUPPORT_THRESHOLD * alpha.max(initial=0)
    is_bounded = ~is_zero & (alpha >= (1 - SUPPORT_THRESHOLD) * form.upper_bounds)
    gradient = margins.excess + form.ridge * alpha
    can_increase = ~is_bounded & (form.weights > 0)
    max_gradient, min_gradient = gradient.max(where=~is_zero, initial=0), gradient.min(where=can_increase, initial=0)
    kkt_violation, sum_residual = float(max(max_gradient, -min_gradient)), 0.0
    if form.has_rho:  # another ρ would shift every gradient
        kkt_violation, sum_residual = (max_gradient - min_gradient) / 2, float(alpha.sum()) - form.tau
        if form.is_paired and sum_residual < 0:  # which is feasible, but optimal only with ρ = 0
            is_slack = sum_residual < -SUPPORT_THRESHOLD * form.tau
            kkt_violation, sum_residual = max(kkt_violation, -margins.rho if is_slack else 0.0), 0.0
    equality_residual = abs(form.signs @ alpha - form.delta) + abs(sum_residual)
    w_distance = 0.0 if w is None else compute_w_residual(problem, alpha, w)
    return replace(
        certificate,
        w_residual=float(w_distance / np.sqrt(margins.squared_norm)) if w_distance else 0.0,
        kkt_violation=float(kkt_violation),
        equality_residual=float(equality_residual) if problem.intercept == "free" else 0.0,
        box_violation=float(max(0.0, -alpha.min(), (alpha - form.upper_bounds).max())),
        n_zero=int(np.count_nonzero(is_zero)),
        n_free=int(np.count_nonzero(~is_zero & ~is_bounded)),
        n_bounded=int(np.count_nonzero(is_bounded)),
    )
