"""The costs C_i, the nu or the epsilon for which a given model comes closest to being optimal."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np
from scipy import optimize

from ...certificate.bounds import compute_losses, compute_norm_bounds
from ...certificate.certificate import compute_certificate
from ...certificate.margins import Margins, compute_model_margins
from ...model.levels import find_level_interval
from ...model.problem import Problem
from ...model.solution import Solution
from ...numerics.arrays import Array, Indices
from ..reference import compute_reference
from .tolerance import compute_gradient
from .violations import OptimumBounds, find_worst_violation

MAX_LOG_FACTOR = 25.0  # a fitted cost lies between 1e-11 and 1e11 times C
MAX_SEARCH_EVALUATIONS = 60
CLOSE_FIT = 1e-4  # a model that stopped early can be about this near to the optimum for a smaller C
NEGLIGIBLE_ERROR = 1e-7


@dataclass(frozen=True, eq=False)
class GroupedSolution:
    """A well-formed solution of an `l1` or `l2` problem.

    groups: (n,), the index of each row's cost. A row whose index is the number of fitted costs keeps C.
    """

    problem: Problem
    solution: Solution
    groups: Indices

    @cached_property
    def variable_groups(self) -> Indices:
        return self.problem.form.spread_to_variables(self.groups)

    @cached_property
    def margins(self) -> Margins:
        alpha = np.empty(0) if self.solution.alpha is None else self.solution.alpha
        return compute_model_margins(self.problem, alpha, self.solution.w, self.solution.b)

    def build_problem(self, costs: Array) -> Problem:
        problem = self.problem
        return problem.take(np.arange(problem.n), problem.weights * np.append(costs / problem.C, 1)[self.groups])


def measure_error(problem: Problem, solution: Solution) -> float:
    """The relative error of `solution` on `problem`. With α that is its own duality gap, which needs no solve."""
    if solution.alpha is None:
        bounds = OptimumBounds.from_problem(problem)
        # Against the scale of an optimum of 0, any short w has a small error.
        return inf if bounds.zero_scale else find_worst_violation(problem, solution, bounds).size
    certificate = compute_certificate(problem, solution, residuals=False)[0]
    return max(certificate.gap, certificate.repair, certificate.scaling)


def fit_cost(problem: Problem, solution: Solution) -> float:
    """The C that fits `solution` best."""
    return float(fit_group_costs([GroupedSolution(problem, solution, np.zeros(problem.n, np.intp))], 1)[0])


def fit_group_costs(parts: Sequence[GroupedSolution], group_count: int) -> Array:
    """(group_count,): the value in place of C for each group that fits all `parts` best. They share one C.

    Each value is C itself if that fits as well, and otherwise has as few digits as fit.
    """
    C = parts[0].problem.C
    with np.errstate(all="ignore"):
        factors = (_search_factors if parts[0].solution.alpha is None else _read_factors)(parts, group_count)
        is_usable = np.abs(np.log(factors)) <= MAX_LOG_FACTOR
        return _round_costs(parts, C * np.where(is_usable, factors, 1))


def fit_row_weights(problem: Problem, solution: Solution) -> Array:
    """(n,): the weights that the α of an `l1` solution implies. A row inside the margin has α_i = C_i."""
    assert solution.alpha is not None
    excess = compute_model_margins(problem, solution.alpha, solution.w, solution.b).excess
    form = problem.form
    is_bounded = (solution.alpha > form.costs) | ((solution.alpha > 0) & (excess < 0))
    bounded_counts = form.sum_by_row(is_bounded.astype(float))
    return np.where(bounded_counts > 0, form.sum_by_row(solution.alpha) / problem.C, problem.weights)


def fit_nu(problem: Problem, solution: Solution) -> float:
    """The nu that Σα implies. A nu-SVC solution has any scale, so its largest multiplier counts as bounded."""
    assert solution.dual_coef is not None
    sizes, box = np.abs(solution.dual_coef)[problem.active_rows], problem.box[problem.active_rows]
    scale = (sizes / box).max() if problem.formulation == "nu-svc" else 1.0
    return float(sizes.sum() / box.sum() / scale)


def fit_epsilon(problem: Problem, solution: Solution) -> float:
    """For the loss `l1`. The duality gap varies as the loss plus epsilon · Σα, so the best value is a quantile."""
    assert solution.dual_coef is not None
    distances = np.abs(solution.decision_function(problem.X) - problem.y)
    return -find_level_interval(-distances, problem.costs, np.abs(solution.dual_coef).sum())[0]


def fit_stationary_weight(problem: Problem, solution: Solution) -> float:
    """The weight of the class +1 that minimises ‖∇P‖ at the w of an `l2` solution; 1 if none does.

    At a large C, a primal solver stops on a small gradient long before the objective shows which weight it had.
    """
    slack = np.maximum(-compute_model_margins(problem, np.empty(0), solution.w, solution.b).excess, 0)
    without_class = compute_gradient(problem, solution, np.where(problem.y > 0, 0, slack))
    class_term = compute_gradient(problem, solution, slack) - without_class
    weight = -(without_class @ class_term) / (class_term @ class_term) if class_term.any() else 1.0
    return float(f"{weight:.3g}") if weight > 0 else 1.0


def _sum_groups(groups: Indices, values: Array, group_count: int) -> Array:
    return np.asarray(np.bincount(groups, values, group_count)[:group_count])


def _read_factors(parts: Sequence[GroupedSolution], group_count: int) -> Array:
    """At the optimum, α_i ≤ C_i with equality inside the margin under `l1`, and α_i = C_i ξ_i under `l2`."""
    groups = np.concatenate([part.variable_groups for part in parts])
    alpha = np.concatenate([np.asarray(part.solution.alpha) for part in parts])
    costs = np.concatenate([part.problem.form.costs for part in parts])
    if parts[0].problem.loss == "l2":
        slack = np.maximum(-np.concatenate([part.margins.excess for part in parts]), 0)
        return _sum_groups(groups, alpha, group_count) / _sum_groups(groups, costs * slack, group_count)
    factors = np.zeros(group_count + 1)
    np.maximum.at(factors, groups, np.where(costs > 0, alpha / costs, 0))
    return factors[:group_count]


def _search_factors(parts: Sequence[GroupedSolution], group_count: int) -> Array:
    """Minimise the sum of log(P / optimum) over the logarithms of the factors.

    P is linear in the factors, and the derivative of the optimum by a factor is that group's loss at the optimum.
    """

    def evaluate_excess(log_factors: Array) -> tuple[float, Array]:
        value, gradient = 0.0, np.zeros(group_count)
        for part in parts:
            problem = part.build_problem(part.problem.C * np.exp(log_factors))
            optimum = compute_reference(problem)
            if optimum.margins is None or not 0 < optimum.objective < inf:
                return inf, gradient
            losses, optimal_losses = (
                _compute_row_losses(problem, margins) for margins in (part.margins, optimum.margins)
            )
            objective = compute_norm_bounds(problem, part.margins, part.solution.b).value / 2 + losses.sum()
            value += np.log(objective / optimum.objective)
            gradient += _sum_groups(part.groups, losses / objective - optimal_losses / optimum.objective, group_count)
        return value, gradient

    result = optimize.minimize(
        evaluate_excess,
        np.zeros(group_count),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-MAX_LOG_FACTOR, MAX_LOG_FACTOR)] * group_count,
        options={"maxfun": MAX_SEARCH_EVALUATIONS, "ftol": 1e-11, "gtol": 1e-9},
    )
    return np.asarray(np.exp(result.x))


def _compute_row_losses(problem: Problem, margins: Margins) -> Array:
    """(n,): the terms of P that are proportional to each C_i. For nu-SVR they include the cost of epsilon."""
    form = problem.form
    losses = compute_losses(problem, np.maximum(-margins.excess, 0))
    if form.has_rho:
        losses = losses - 2 * form.sum_fraction * margins.rho * form.costs
    return form.sum_by_row(losses)


def _round_costs(parts: Sequence[GroupedSolution], costs: Array) -> Array:
    """People choose round values, and a model that stopped early does not determine many digits."""
    C = parts[0].problem.C
    error = max(measure_error(part.build_problem(costs), part.solution) for part in parts)
    error_limit = max(2 * error, min(20 * error, CLOSE_FIT / 2), NEGLIGIBLE_ERROR)
    for group, cost in enumerate(costs):
        members = [part for part in parts if group in part.groups]
        for value in dict.fromkeys([C, *(float(f"{cost:.{digits}g}") for digits in range(1, 8))]):
            rounded = np.where(np.arange(len(costs)) == group, value, costs)
            if all(measure_error(part.build_problem(rounded), part.solution) <= error_limit for part in members):
                costs = rounded
                break
    return costs
