"""How much of a solution's error its solver's own tolerance and precision explain."""

from dataclasses import dataclass
from math import inf

import numpy as np

from ...certificate.bounds import compute_losses
from ...certificate.certificate import Certificate
from ...certificate.margins import Margins, compute_margin_scale
from ...model.problem import Problem
from ...model.solution import Solution
from ...model.verdicts import WRONG_THRESHOLD
from ...numerics.arrays import Array, Mask
from .rounding import RoundingAllowance
from .violations import Condition

# LIBLINEAR sums the KKT violations while w changes, so they can exceed those at α = 0, and those of its final w.
REDUCTION_FACTOR = 2


@dataclass(frozen=True)
class Tolerance:
    """The stopping criteria that a solver may have met; 0 for a criterion that it does not use.

    margin: the largest KKT violation, in units of y f(x), as in LIBSVM and dual coordinate descent.
    gradient: LIBLINEAR's primal criterion, ‖∇P(w)‖ ≤ gradient · ‖∇P(0)‖ · (rows of the smaller class) / rows.
    gap: the relative duality gap.
    reduction: LIBLINEAR's dual criterion for regression, the sum of the KKT violations over that of its first epoch.
    has_float32_kernel: the solver rounds kernel values to float32, as LIBSVM does. That excuses no error, but a
        tighter tolerance cannot remove it.
    """

    margin: float = 0.0
    gradient: float = 0.0
    gap: float = 0.0
    has_float32_kernel: bool = False
    reduction: float = 0.0

    @property
    def solver_tol(self) -> float:
        """The `tol` of a library, whichever criterion it has."""
        return self.margin or self.gradient or self.reduction

    @classmethod
    def from_tol(cls, tol: float | None) -> Tolerance:
        """For a plugin, which does not declare what its `tol` bounds."""
        return cls(margin=tol or 0.0, gap=tol or 0.0)


@dataclass(frozen=True, eq=False)
class ErrorBudget:
    """What `tolerance` and `rounding` allow a well-formed solution. `certificate` has its residuals, and `optimum` is
    its size, or its `zero_scale`.
    """

    problem: Problem
    solution: Solution
    certificate: Certificate
    margins: Margins
    optimum: float
    tolerance: Tolerance
    rounding: RoundingAllowance

    @property
    def margin_scale(self) -> float:
        return compute_margin_scale(self.problem, self.margins.rho, self.solution.b)

    def get_allowance(self, condition: Condition) -> float:
        """The relative error in `condition` that is no evidence of a defect."""
        return self._get_tolerance_allowance(condition) + self.rounding.get_limit(condition)

    def _get_tolerance_allowance(self, condition: Condition) -> float:
        if condition in (Condition.FEASIBILITY, Condition.AGREEMENT):
            return self.tolerance.gap
        if self._meets_criterion():
            return inf
        if self.tolerance.reduction:
            return self.estimate_reduction_error(self.tolerance.reduction) + self._bound_primal_error(0.0)
        # Without α the KKT violation cannot be measured, so the error that it could cause is bounded instead.
        tol = self.tolerance.margin if self.solution.alpha is None else 0.0
        if condition == Condition.MARGIN:
            return max(tol, self.tolerance.gap)
        if condition == Condition.DUAL:
            return self.tolerance.gap
        return self.tolerance.gap + (4 * tol if self.problem.loss == "hard" else self._bound_primal_error(tol))

    def estimate_reduction_error(self, reduction: float) -> float:
        """The relative duality gap if every row keeps the fraction `reduction` of its violation at α = 0."""
        violations = REDUCTION_FACTOR * reduction * np.maximum(self.problem.form.linear_terms, 0)
        return float(compute_losses(self.problem, violations).sum()) / self.optimum

    def _meets_criterion(self) -> bool:
        if self.solution.alpha is not None:
            return self.certificate.kkt_violation <= self.tolerance.margin
        if self.tolerance.gradient:
            gradient = compute_gradient(self.problem, self.solution, np.maximum(-self.margins.excess, 0))
            return bool(np.linalg.norm(gradient) <= self.tolerance.gradient * self.compute_gradient_scale())
        return False

    def _bound_primal_error(self, tol: float) -> float:
        """The part of P / optimum that KKT violations of `tol`, and margins within 1% of 1, account for.

        A large C multiplies the slack of a margin just under 1, though the model is as close to the optimum as that
        margin is to 1. So such slack is excused up to WRONG, as it is for the hard margin.
        """
        limit = tol + WRONG_THRESHOLD * self.margin_scale
        slack = np.clip(-self.margins.excess, 0, limit)
        excused_loss = compute_losses(self.problem, slack)[self.find_margin_rows(limit)].sum()
        # Rows up to `tol` outside the margin may keep their multipliers.
        losses_at_tol = compute_losses(self.problem, np.full(len(slack), tol))
        complementarity = float(losses_at_tol[self.find_margin_rows(tol)].sum())
        if self.problem.form.has_unit_margins:  # where Σα ≤ optimum + ½‖w‖²
            complementarity = min(complementarity, tol * (self.optimum + self.margins.squared_norm / 2))
        return float(excused_loss + complementarity) / self.optimum

    def find_margin_rows(self, tol: float) -> Mask:
        """The rows whose multiplier a KKT violation of `tol` leaves open. Under `l2` no multiplier is at a bound."""
        excess = self.margins.excess
        return (np.abs(excess) if self.problem.loss == "l1" else excess) <= tol

    def compute_gradient_scale(self) -> float:
        """What LIBLINEAR multiplies its tolerance by."""
        problem = self.problem
        gradient = compute_gradient(problem, Solution(w=np.zeros(problem.d)), np.maximum(problem.form.linear_terms, 0))
        smaller_class_fraction = 1.0 if problem.form.is_paired else (1 - abs(problem.y[problem.active_rows].mean())) / 2
        return float(smaller_class_fraction * np.linalg.norm(gradient))


def compute_gradient(problem: Problem, solution: Solution, slack: Array) -> Array:
    """(d + 1,): ∇P by w and b, for the linear kernel and the loss `l2`."""
    beta = problem.form.compute_dual_coef(problem.form.costs * slack)
    b_derivative = {"none": 0.0, "free": -beta.sum(), "penalized": solution.b - beta.sum()}[problem.intercept]
    return np.append(solution.w - beta @ problem.X, b_derivative)
