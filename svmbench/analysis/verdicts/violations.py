"""The conditions that an optimal solution meets, and by how much a given solution is proved to violate each.

None of them prefers one optimal α or b to another, and every rounding error is taken in the solution's favour.
"""

from dataclasses import dataclass
from math import copysign, inf, isfinite, isnan

from ...certificate.certificate import Certificate, compute_certificate
from ...certificate.gap import compute_gap_divisor
from ...model.problem import Problem
from ...model.solution import Solution
from ...model.verdicts import PlainStrEnum, Status
from ..reference import compute_reference


class Condition(PlainStrEnum):
    STATUS = "status"
    WELL_FORMED = "well-formed"
    PRIMAL = "primal optimality"
    MARGIN = "margin"
    FEASIBILITY = "feasibility of α"
    DUAL = "dual optimality"
    AGREEMENT = "w = Σ α y x"


_UNBOUNDED = "the model does not separate the classes, or its objective overflows"
_SUBJECTS = {
    Condition.PRIMAL: "the objective",
    Condition.MARGIN: "the least margin",
    Condition.FEASIBILITY: "the feasibility of alpha",
    Condition.DUAL: "the dual objective",
    Condition.AGREEMENT: "the agreement of w and w(alpha)",
}


@dataclass(frozen=True)
class OptimumBounds:
    """lower ≤ optimum ≤ upper. Both are infinite if the problem has no solution.

    `zero_scale` is that of the certificate: 0, unless the optimum is 0.
    """

    lower: float
    upper: float
    zero_scale: float = 0.0

    @property
    def size(self) -> float:
        """What errors in the objective are relative to."""
        return compute_gap_divisor(self.lower, self.upper, self.zero_scale)

    @classmethod
    def from_problem(cls, problem: Problem) -> OptimumBounds:
        optimum = compute_reference(problem)
        return cls(optimum.lower, optimum.upper, optimum.certificate.zero_scale if optimum.certificate else 0.0)

    def scale_by(self, factor: float) -> OptimumBounds:
        """Widened by far more than the rounding of a stored optimum, or of a transformed copy of the data."""
        lower, upper = self.lower * factor, self.upper * factor
        lower *= 1 - copysign(1e-10, lower)
        upper *= 1 + copysign(1e-10, upper)
        return OptimumBounds(lower, upper, self.zero_scale * factor)

    def can_decide(self, threshold: float) -> bool:
        return self.lower == inf or self.upper - self.lower <= self.size * threshold / 10 < inf


@dataclass(frozen=True)
class Violation:
    """`size` is a lower bound on the relative error in `condition`, and `detail` gives the values behind it."""

    condition: Condition
    size: float
    detail: str

    def __str__(self) -> str:
        if self.condition not in _SUBJECTS:
            return self.detail
        if not isfinite(self.size):
            return _UNBOUNDED
        return f"{_SUBJECTS[self.condition]} is off by {format_relative_error(self.size)}"


def format_relative_error(size: float) -> str:
    if size >= 100:
        return f"a factor of {size:.2g}"
    return f"{size:.1%}" if size >= 1e-3 else f"{size:.1e}"


def find_worst_violation(problem: Problem, solution: Solution, bounds: OptimumBounds) -> Violation:
    return max(find_violations(problem, solution, bounds), key=lambda violation: violation.size)


def find_violations(problem: Problem, solution: Solution, bounds: OptimumBounds) -> list[Violation]:
    if solution.status == Status.INFEASIBLE and bounds.lower == inf:
        return [Violation(Condition.STATUS, 0.0, "there is no solution")]
    if solution.status == Status.INFEASIBLE:
        detail = f"it claims that there is no solution, but the optimum is {bounds.upper:.8g}"
        return [Violation(Condition.STATUS, inf, detail)]
    if bounds.lower == inf:
        return [Violation(Condition.STATUS, inf, "it does not report that the classes are not separable")]
    certificate = compute_certificate(problem, solution, lower=bounds.lower)[0]
    if certificate.defect:
        return [Violation(Condition.WELL_FORMED, inf, certificate.defect)]
    if certificate.upper == inf or isnan(certificate.dual_ceiling + certificate.w_residual):
        # The proved sizes can be 0 after an overflow, which must not read as a small error.
        return [Violation(Condition.PRIMAL, inf, _UNBOUNDED)]
    return compute_violations(problem, solution, certificate, bounds)


def compute_violations(
    problem: Problem, solution: Solution, certificate: Certificate, bounds: OptimumBounds
) -> list[Violation]:
    """One for each condition that applies to a well-formed `solution`, from its `certificate`."""
    violations = []

    def add_violation(condition: Condition, size: float, detail: str) -> None:
        violations.append(Violation(condition, size if size > 0 else 0.0, detail))  # NaN proves nothing

    optimum, size = bounds.upper, bounds.size
    excess = (certificate.primal_floor - optimum) / size if size > 0 else 0.0
    detail = f"the model's objective is {certificate.primal:.8g}, and the optimum is {optimum:.8g}"
    add_violation(Condition.PRIMAL, excess, detail)
    if problem.loss == "hard":
        detail = f"the least y f(x) is {certificate.scaling:.3g} away from 1"
        add_violation(Condition.MARGIN, certificate.scaling_floor, detail)
    if solution.alpha is None and solution.dual_coef is None:
        return violations
    sums = "its sums are off by" if problem.form.sum_fraction else "|y·α| is"
    detail = f"α leaves its box by {certificate.box_violation:.3g}, and {sums} {certificate.equality_residual:.3g}"
    add_violation(Condition.FEASIBILITY, certificate.repair, detail)
    lower_size = max(abs(bounds.lower), bounds.zero_scale)
    shortfall = (bounds.lower - certificate.dual_ceiling) / lower_size if lower_size > 0 else 0.0
    detail = f"the dual objective of α is {certificate.dual:.8g}, and the optimum is {optimum:.8g}"
    add_violation(Condition.DUAL, shortfall, detail)
    if solution.w is not None and certificate.w_norm > 0 and size > 0:
        # ½‖w − w(α)‖² is a term of the duality gap, so it is measured as the objectives are.
        distance = certificate.w_residual * certificate.w_norm
        add_violation(Condition.AGREEMENT, distance * distance / 2 / size, f"w and Σ α y x are {distance:.3g} apart")
    return violations
