"""Which rows are support vectors in every optimal solution, in some, or in none."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..certificate.duplicates import DuplicateGroups, compute_row_ids
from ..certificate.fixed_sums import compute_sum_residual
from ..certificate.margins import compute_decision_values, compute_margin_scale
from ..model.problem import Problem
from ..model.verdicts import Role
from ..numerics.arrays import Array, Indices, Mask
from ..numerics.progress import show_progress
from .extreme_scales import has_hidden_terms, has_negligible_cost, may_underflow
from .iterative_hessian import IterativeHessian, build_hessian
from .polytope import Polytope, find_variable_rows
from .reduced_hessian import ReducedHessian
from .reference import (
    Reference,
    ReferenceOptimum,
    compute_margin_error_radius,
    compute_optimal_offsets,
    has_zero_w,
)


class Thresholds(NamedTuple):
    """A value counts as zero up to `zero` and as non-zero above `nonzero`. Between them it is undecided."""

    zero: float
    nonzero: float


EXCESS_THRESHOLDS = Thresholds(64, 1024)  # |s f − p|, in units of the margins' resolution
REFINED_ALPHA_THRESHOLDS = Thresholds(1e-13, 1e-11)  # α from `refine_solution`, relative to the largest on the margin
VERTEX_ALPHA_THRESHOLDS = Thresholds(1e-9, 1e-7)  # α from an LP, in the same unit
ALPHA_ERROR_FACTOR = 10  # a random residual may underestimate the sensitivity of α
MAX_MARGIN_ERROR = 1e-3  # of the margin's scale; a larger |s f − p| is never on the margin, whatever the resolution


@dataclass(frozen=True, eq=False)
class RoleAnalysis:
    """`alpha_unique` is None if undecided. `extreme_alphas` are optimal, with many and with few support vectors."""

    roles: NDArray[np.str_]
    alpha_unique: bool | None
    support_range: tuple[int, int]
    extreme_alphas: tuple[Array, ...]


@dataclass
class _AlphaRanges:
    """For each group of duplicates: the range of α over the optimal solutions computed, and the thresholds for it."""

    min_alpha: Array
    max_alpha: Array
    zero_threshold: Array
    nonzero_threshold: Array
    is_undecided: Mask
    is_variable: Mask  # the KKT equations do not determine its α
    min_support_count: float = 0.0  # a lower bound, among the variable groups
    vertices: list[Array] = field(default_factory=list)  # on the variable groups


@show_progress("finding the roles")
def find_roles(problem: Problem, reference: Reference) -> RoleAnalysis:
    """`reference.is_feasible` must be true."""
    assert reference.solution.alpha is not None
    form, active = problem.active.form, problem.form.active_variables
    inside, on_margin, outside = (mask[active] for mask in _classify_margins(problem, reference))
    if np.any(form.sum_by_row(on_margin.astype(float)) == 2):
        # In a tube of no width, duplicates can take opposite β, which a sum over their group would hide.
        groups = DuplicateGroups.from_single_variables(problem.active)
    else:
        groups = DuplicateGroups.from_problem(problem.active)
    alpha = reference.solution.alpha[active]
    roles = np.select([inside, outside], [Role.ESSENTIAL.value, Role.NEVER.value], Role.UNDECIDED.value)
    trust_ties = not has_hidden_terms(problem.active, alpha)
    alpha_unique: bool | None = True
    extreme_alphas: tuple[Array, ...] = ()
    if problem.loss == "l2":
        if isinstance(reference, ReferenceOptimum) and trust_ties:
            # α_i = C_i ξ_i, so at a huge C a slack below the resolution can still mean a significant multiplier.
            alpha_resolution = (problem.form.costs * reference.margins.resolution)[active]
            is_zero = (alpha == 0) & (alpha_resolution <= VERTEX_ALPHA_THRESHOLDS.zero * alpha.max())
            roles[on_margin & (is_zero | (reference.certificate.zero_scale > 0))] = Role.NEVER
        min_support = int(inside.sum())
    else:
        group_alpha = groups.sum_by_group(alpha)
        is_on_margin = groups.sum_by_group(on_margin) > 0
        margin_error = _bound_margin_error(reference, active[on_margin])
        ranges = _compute_alpha_ranges(
            groups, group_alpha, is_on_margin, margin_error, reference.sensitivity, trust_ties
        )
        roles[on_margin] = _assign_margin_roles(groups, ranges, trust_ties)[on_margin]
        if form.sum_fraction and isinstance(reference, ReferenceOptimum) and reference.converged:
            _assign_remainder_roles(problem.active, roles, reference.margins.excess[active], on_margin)
        min_support = _compute_min_support(groups, ranges, roles)
        if not form.is_paired:  # α is never 0, and with a free intercept each sign has a support vector
            min_support = max(min_support, len(form.sign_groups) if problem.intercept == "free" else 1)
        extreme_alphas = _find_extreme_alphas(groups, group_alpha, ranges, on_margin)
        if extreme_alphas:
            alpha_unique = False
        elif np.any(roles == Role.UNDECIDED):
            alpha_unique = None
    all_roles = np.full(problem.n, Role.NEVER.value, dtype=roles.dtype)
    all_roles[problem.active_rows] = _combine_roles(roles) if form.is_paired else roles
    max_support = int(np.count_nonzero(all_roles != Role.NEVER))
    extreme_alphas = tuple(map(problem.scatter_active_values, extreme_alphas))
    return RoleAnalysis(all_roles, alpha_unique, (min_support, max_support), extreme_alphas)


def _bound_margin_error(reference: Reference, variables: Indices) -> float:
    """The largest distance from the margin of `variables`, which should be on it."""
    if reference.margins is None:
        return np.inf
    return float((np.abs(reference.margins.excess) + reference.margins.errors)[variables].max(initial=0))


def _assign_remainder_roles(problem: Problem, roles: NDArray[np.str_], excess: Array, on_margin: Mask) -> None:
    """In float64, 0.9 × 30 exceeds 27. The next variable of the sign takes such a remainder, however small it is."""
    form = problem.form
    alpha = np.where(roles == Role.ESSENTIAL, form.upper_bounds, 0)
    for variables in form.sign_groups:
        candidates = variables[roles[variables] == Role.NEVER]
        if on_margin[variables].any() or np.any(roles[variables] == Role.UNDECIDED) or not len(candidates):
            continue
        if sum(compute_sum_residual(form, alpha, variables)) < 0:
            nearest = candidates[excess[candidates] <= excess[candidates].min() + 1e-9 * np.abs(excess).max()]
            roles[nearest] = Role.ESSENTIAL if len(nearest) == 1 else Role.UNDECIDED


def _combine_roles(roles: NDArray[np.str_]) -> NDArray[np.str_]:
    """Return each row's role, from those of its two variables."""
    precedence = Role.ESSENTIAL.value, Role.UNDECIDED.value, Role.OPTIONAL.value
    return np.select([(roles.reshape(2, -1) == role).any(axis=0) for role in precedence], precedence, Role.NEVER.value)


def _classify_margins(problem: Problem, reference: Reference) -> tuple[Mask, Mask, Mask]:
    """Return masks of the variables inside the margin, on it, and outside it. An undecided one is in none."""
    form, no_rows = problem.form, np.zeros(len(problem.form.rows), dtype=bool)
    if not isinstance(reference, ReferenceOptimum) or reference.upper == np.inf:
        return no_rows, no_rows, no_rows
    if form.costs[problem.active_rows].min() < np.finfo(np.float64).smallest_normal:
        return no_rows, no_rows, no_rows  # C · weight has underflowed
    alpha, resolution = reference.alpha, reference.margins.resolution
    offsets = compute_optimal_offsets(problem, reference)
    excess = offsets.central_excess
    if not reference.converged:
        offset_radius = (np.ptp(offsets.b_interval) + np.ptp(offsets.rho_interval)) / 2
        error_radius = compute_margin_error_radius(problem, reference) + offset_radius + resolution
        return excess < -error_radius, no_rows, excess > error_radius
    if form.excludes_zero and reference.certificate.zero_scale:  # w, b and ρ are 0
        return no_rows, ~no_rows, no_rows
    zero_threshold, nonzero_threshold = EXCESS_THRESHOLDS.zero * resolution, EXCESS_THRESHOLDS.nonzero * resolution
    if problem.loss == "l1":
        # Free rows are on the margin, so their excess is the model's own error; the reference may have been rescaled.
        free = (alpha > 0) & (alpha < form.upper_bounds)
        nonzero_threshold = np.maximum(nonzero_threshold, 2 * np.abs(excess).max(where=free, initial=0))
    if has_negligible_cost(problem, alpha):  # that cost may determine b anywhere in an interval where P seems constant
        nonzero_threshold = nonzero_threshold + np.ptp(offsets.b_interval) / 2
    # If f is nearly constant, rows lie near the margin by coincidence; unless it is exactly constant.
    spread = np.ptp(compute_decision_values(problem, reference.margins))
    is_informative = zero_threshold.max() < 1e-5 * spread or _has_constant_f(problem, reference, spread)
    on_margin = np.abs(excess) <= zero_threshold
    max_error = MAX_MARGIN_ERROR * compute_margin_scale(problem, reference.margins.rho, reference.solution.b)
    if not (is_informative and zero_threshold.max(where=on_margin, initial=0) < max_error):
        on_margin = no_rows
    return excess < -nonzero_threshold, on_margin, excess > nonzero_threshold


def _has_constant_f(problem: Problem, reference: ReferenceOptimum, spread: float) -> bool:
    """Whether w is 0, or is far from 0 and has the same product with every row. `spread` is the range of f."""
    if has_zero_w(problem, reference):
        return reference.certificate.zero_scale > 0 or not may_underflow(problem, reference.alpha)
    max_product = reference.certificate.w_norm * np.sqrt(np.abs(problem.k.diagonal(problem.X)).max())
    return bool(spread <= reference.margins.resolution.max() < 1e-11 * max_product)


def _compute_alpha_ranges(
    groups: DuplicateGroups,
    group_alpha: Array,
    on_margin: Mask,
    margin_error: float,
    free_sensitivity: float,
    trust_ties: bool,
) -> _AlphaRanges:
    """Search the polytope of optimal α. `group_alpha` and `on_margin` have one entry for each group.

    `free_sensitivity` is finite if the free groups are known to be independent.
    """
    merged, rows = groups.merged, np.flatnonzero(on_margin)
    form, group_count = merged.form, len(group_alpha)
    scale = group_alpha[rows].max(initial=0) or group_alpha.max() or form.costs.max()
    ranges = _AlphaRanges(
        min_alpha=group_alpha.copy(),
        max_alpha=group_alpha.copy(),
        zero_threshold=np.full(group_count, REFINED_ALPHA_THRESHOLDS.zero * scale),
        nonzero_threshold=np.full(group_count, REFINED_ALPHA_THRESHOLDS.nonzero * scale),
        is_undecided=np.zeros(group_count, dtype=bool),
        is_variable=np.zeros(group_count, dtype=bool),
    )
    if len(rows) == 0:
        return ranges
    hessian, sensitivity = None, free_sensitivity
    is_free = (group_alpha[rows] > 0) & (group_alpha[rows] < form.upper_bounds[rows])
    if sensitivity == np.inf or not is_free.all() or form.is_paired:  # the refinement has not tested these rows
        hessian = build_hessian(merged, rows)
        sensitivity = hessian.sensitivity if isinstance(hessian, IterativeHessian) else np.inf
    if sensitivity < np.inf:
        # The equations determine α. Errors in the margins move it most if they all align with one eigenvector.
        alpha_error = ALPHA_ERROR_FACTOR * np.sqrt(len(rows)) * sensitivity * margin_error
        ranges.nonzero_threshold[rows] = np.maximum(ranges.nonzero_threshold[rows], alpha_error)
        return ranges
    if not isinstance(hessian, ReducedHessian):
        ranges.is_undecided[rows] = True
        return ranges
    distinct_count = _count_distinct_rows(merged, rows)
    if not hessian.is_well_conditioned and distinct_count > 1:  # equal rows are exactly dependent
        may_be_zero = group_alpha[rows] <= VERTEX_ALPHA_THRESHOLDS.nonzero * scale
        ranges.is_undecided[rows] = (len(hessian.dependent) > 0) | may_be_zero
        return ranges
    variable_rows, E = find_variable_rows(hessian)
    # Distinct rows are linearly independent under the RBF kernel, so a dependence among them is a rounding error.
    is_spurious = merged.kernel == "rbf" and len(rows) - len(hessian.dependent) < distinct_count
    order = np.argsort(variable_rows)
    rows, E = rows[variable_rows[order]], E[:, order]
    if len(rows) == 0 or is_spurious or not trust_ties:
        ranges.is_undecided[rows] = True
        return ranges

    upper_bounds, centre = form.upper_bounds[rows], group_alpha[rows] / scale
    pairs = np.array(np.intersect1d(rows, rows - merged.n, return_indices=True)[1:])
    polytope = Polytope(E * form.signs[rows], centre, upper_bounds / scale, pairs)
    if form.has_rho and pairs.size:  # ρ is 0, so Σα may be less than τ
        polytope.bound_sum(0.0, centre.sum() + max(form.tau - group_alpha.sum(), 0) / scale)
    elif form.has_rho:
        polytope.bound_sum(centre.sum(), centre.sum())
    random_costs = np.random.default_rng(0).normal(size=len(rows))
    for costs in (random_costs, -random_costs):  # these two vertices differ unless the polytope is a point
        polytope.minimize(costs)
    ranges.is_undecided[rows] = polytope.search_above(VERTEX_ALPHA_THRESHOLDS.nonzero)
    # If a group's α fits without the row of the largest upper bound, it fits without any other row too.
    capacities = np.full(group_count, np.inf)
    np.minimum.at(capacities, groups.group_ids, groups.capacity_of_others)
    ranges.is_undecided[rows] |= polytope.search_below(capacities[rows] / scale + VERTEX_ALPHA_THRESHOLDS.zero)
    max_upper_bounds = np.zeros(group_count)
    np.maximum.at(max_upper_bounds, groups.group_ids, groups.problem.form.upper_bounds)
    # α_j ≤ u_j, so Σ α_j / u_j is at most the number of support vectors.
    ranges.min_support_count = np.nan_to_num(polytope.minimize(scale / max_upper_bounds[rows]))
    ranges.min_alpha[rows], ranges.max_alpha[rows] = polytope.min_alpha * scale, polytope.max_alpha * scale
    ranges.zero_threshold[rows] = VERTEX_ALPHA_THRESHOLDS.zero * scale
    ranges.nonzero_threshold[rows] = VERTEX_ALPHA_THRESHOLDS.nonzero * scale
    ranges.is_variable[rows] = True
    ranges.vertices = [np.minimum(vertex * scale, upper_bounds) for vertex in polytope.vertices]
    return ranges


def _count_distinct_rows(problem: Problem, variables: Indices) -> int:
    return int(compute_row_ids(problem.X[problem.form.rows[variables]]).max()) + 1


def _assign_margin_roles(groups: DuplicateGroups, ranges: _AlphaRanges, trust_ties: bool) -> NDArray[np.str_]:
    """Return a role for every row, which is valid only for those on the margin."""
    group_ids = groups.group_ids
    zero_threshold, nonzero_threshold = ranges.zero_threshold[group_ids], ranges.nonzero_threshold[group_ids]
    max_alpha = ranges.max_alpha[group_ids]
    required_alpha = ranges.min_alpha[group_ids] - groups.capacity_of_others  # the minimum for the row itself
    can_be_zero = required_alpha <= (zero_threshold if trust_ties else -nonzero_threshold)
    roles = np.full(len(group_ids), Role.UNDECIDED.value)
    roles[can_be_zero & (max_alpha > nonzero_threshold)] = Role.OPTIONAL
    roles[required_alpha > nonzero_threshold] = Role.ESSENTIAL
    if trust_ties:
        roles[max_alpha <= zero_threshold] = Role.NEVER
    roles[ranges.is_undecided[group_ids]] = Role.UNDECIDED
    return roles


def _compute_min_support(groups: DuplicateGroups, ranges: _AlphaRanges, roles: NDArray[np.str_]) -> int:
    """Return a lower bound on the number of support vectors. It is exact if α varies only among duplicates."""
    is_variable, is_essential = ranges.is_variable[groups.group_ids], roles == Role.ESSENTIAL
    is_nonzero = groups.distribute_greedily(ranges.min_alpha) > ranges.nonzero_threshold[groups.group_ids]
    fixed_count = np.count_nonzero(~is_variable & (is_essential | (is_nonzero & (roles == Role.OPTIONAL))))
    variable_count = max(np.count_nonzero(is_variable & is_essential), np.ceil(ranges.min_support_count - 1e-6))
    return int(fixed_count + variable_count)


def _find_extreme_alphas(
    groups: DuplicateGroups, group_alpha: Array, ranges: _AlphaRanges, on_margin: Mask
) -> tuple[Array, ...]:
    """Return the optimal α with the most and the fewest support vectors computed, or () if they are equal."""
    densest, sparsest, is_variable = group_alpha.copy(), group_alpha.copy(), ranges.is_variable
    if ranges.vertices:
        upper_bounds = groups.merged.form.upper_bounds[is_variable]
        weights = np.sqrt(np.arange(len(ranges.vertices)) + 2)  # unequal, so that β of opposite signs do not cancel
        densest[is_variable] = np.minimum(np.average(ranges.vertices, axis=0, weights=weights), upper_bounds)
        densest[is_variable & (ranges.max_alpha <= ranges.zero_threshold)] = 0  # rounding errors of the LPs
        min_count = np.inf
        for vertex in ranges.vertices:
            candidate = group_alpha.copy()
            candidate[is_variable] = np.where(vertex > 1e-3 * ranges.zero_threshold[is_variable], vertex, 0)
            if (count := int(np.count_nonzero(groups.distribute_greedily(candidate)))) < min_count:
                min_count, sparsest = count, candidate
    dense_alpha = groups.distribute_by_weight(densest)
    sparse_alpha = np.where(on_margin, groups.distribute_greedily(sparsest), dense_alpha)
    form = groups.problem.form
    difference = form.spread_to_variables(form.compute_dual_coef(dense_alpha - sparse_alpha))
    are_distinct = np.any(np.abs(difference) > ranges.nonzero_threshold[groups.group_ids])
    return (dense_alpha, sparse_alpha) if are_distinct else ()
