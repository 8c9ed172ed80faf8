"""The optimum of a problem, and what is unique about it."""

from dataclasses import dataclass, field, replace
from math import inf, nan
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..certificate.certificate import SUPPORT_THRESHOLD, Certificate, get_row_multipliers
from ..certificate.html import render_html_table
from ..certificate.margins import compute_decision_values
from ..errors import NotSeparable
from ..model.formulations import FORMULATIONS
from ..model.formulations.formulation import Task
from ..model.problem import Problem
from ..model.solution import Solution
from ..model.verdicts import Role
from ..numerics.arrays import Array
from ..numerics.progress import show_progress
from .capacity import compute_capacity
from .certify import certify
from .reference import (
    Reference,
    ReferenceOptimum,
    compute_optimal_offsets,
    compute_reference,
    require_accurate_reference,
)
from .roles import find_roles

if TYPE_CHECKING:
    import pandas as pd

MAX_WITNESS_GAP = 1e-9  # or ten times the reference's gap, if that is larger


@dataclass(frozen=True, eq=False)
class Optimum:
    """The result of `analyze`. docs/mathematics.md has the definitions.

    Parameters
    ----------
    objective
        The best estimate of the optimal value.
    solution, certificate
        An optimal solution, and its proved bounds.
    b_interval
        The minimum and maximum optimal b.
    b_textbook
        b by the formulas "mean_of_free" and "one_of_each_class"; NaN without the free support vectors they need.
    alpha_unique
        Whether the optimal α is unique; None if that depends on undecided rows.
    roles
        (n,) of "essential", "optional", "never" or "undecided".
    support_range
        A lower and an upper bound on the support vector count of every optimal α.
    witnesses
        Two different optimal solutions if `alpha_unique` is False, and otherwise none.
    row_margins
        (n,) of y f(x); for regression, of y − f(x).
    w_norm, margin
        ‖w‖, and 1 / ‖w‖ or, for nu-SVC, ρ / ‖w‖.
    radius
        The radius of the smallest ball that contains every φ(x_i).
    vc_bound
        Vapnik's bound on the VC dimension, from `margin` and `radius`.
    training_errors, margin_violations
        The number of misclassified rows, and of rows with slack. `margin`, `radius`, `vc_bound` and `training_errors`
        are NaN without two classes.
    rho_interval
        The minimum and maximum optimal ρ of nu-SVC, or None.
    epsilon_interval
        The minimum and maximum optimal epsilon of nu-SVR, or None.
    equivalent_C
        The C at which C-SVC has nu-SVC's classifier, or None. It is 1 / ρ, and infinite if the optimum is 0.
    note
        Why the optimum is 0, if it is; and what was done to a precomputed kernel matrix, if anything was.
    """

    objective: float
    solution: Solution = field(repr=False)
    certificate: Certificate
    b_interval: tuple[float, float]
    b_textbook: dict[str, float]
    alpha_unique: bool | None
    roles: NDArray[np.str_] = field(repr=False)
    support_range: tuple[int, int]
    witnesses: tuple[Solution, ...] = field(repr=False)
    row_margins: Array = field(repr=False)
    w_norm: float
    margin: float
    radius: float
    vc_bound: float
    training_errors: float
    margin_violations: int
    rho_interval: tuple[float, float] | None = None
    epsilon_interval: tuple[float, float] | None = None
    equivalent_C: float | None = None
    note: str = ""

    def build_row(self) -> dict[str, Any]:
        """Return the scalar results under the column names of `Results.problems`."""
        min_support, max_support = self.support_range
        b_low, b_high = self.b_interval
        return {
            "objective": self.objective,
            "reference_gap": self.certificate.gap,
            "alpha_unique": self.alpha_unique,
            "n_essential": int(np.sum(self.roles == Role.ESSENTIAL)),
            "n_optional": int(np.sum(self.roles == Role.OPTIONAL)),
            "n_undecided": int(np.sum(self.roles == Role.UNDECIDED)),
            "min_support": min_support,
            "max_support": max_support,
            "b_low": b_low,
            "b_high": b_high,
            "w_norm": self.w_norm,
            "margin": self.margin,
            "radius": self.radius,
            "vc_bound": self.vc_bound,
            "training_errors": self.training_errors,
            "margin_violations": self.margin_violations,
            "equivalent_C": self.equivalent_C,
            "equivalent_epsilon": self.epsilon_interval and self.epsilon_interval[0],
            "note": self.note,
        }

    def rows(self) -> pd.DataFrame:
        """Return each training row's role, margin and α, with its α in each witness. For regression, α is signed."""
        import pandas as pd

        solutions = {"alpha": self.solution}
        solutions |= {f"alpha_witness_{number}": witness for number, witness in enumerate(self.witnesses, 1)}
        columns: dict[str, Any] = {"role": self.roles, "margin": self.row_margins}
        columns |= {name: get_row_multipliers(solution) for name, solution in solutions.items()}
        return pd.DataFrame(columns).rename_axis("row")

    def _repr_html_(self) -> str:
        return render_html_table("Optimum", self.build_row())


@show_progress("analyzing")
def analyze(problem: Problem, reference: Reference | None = None) -> Optimum:
    """Compute the certified optimum of `problem`, the role of each row, and the capacity of the model.

    Parameters
    ----------
    problem
        The problem to solve.
    reference
        The result of `compute_reference(problem)`, if it is already available.

    Raises
    ------
    NotSeparable
        With its proof, if a hard-margin problem has no solution.
    SvmbenchError
        If float64 cannot bound the optimum to within 1%.
    """
    if not isinstance(reference, Reference):
        reference = compute_reference(problem)
    if not reference.is_feasible:
        raise NotSeparable(reference.solution.alpha, reference.margin_bound)
    reference = require_accurate_reference(reference)
    solution, role_analysis = reference.solution.bind_problem(problem), find_roles(problem, reference)
    alpha_unique = role_analysis.alpha_unique
    witnesses = tuple(replace(solution, alpha=alpha) for alpha in role_analysis.extreme_alphas)
    max_gap = max(MAX_WITNESS_GAP, 10 * reference.certificate.gap)
    if not all(certify(problem, witness).gap <= max_gap for witness in witnesses):
        witnesses, alpha_unique = (), None
    capacity = compute_capacity(problem, reference)
    offsets, rho = compute_optimal_offsets(problem, reference), reference.margins.rho
    rho_low, rho_high = offsets.rho_interval
    f, is_regression = compute_decision_values(problem, reference.margins), problem.task == Task.REGRESSION
    has_margin_rho = problem.form.has_rho and not is_regression
    is_zero = reference.certificate.zero_scale > 0
    zero_note = f"the optimum is 0, with w = 0: {FORMULATIONS[problem.formulation].zero_explanation}"
    return Optimum(
        objective=reference.objective,
        solution=solution,
        certificate=reference.certificate,
        b_interval=offsets.b_interval,
        b_textbook=_compute_textbook_intercepts(problem, reference),
        alpha_unique=alpha_unique,
        roles=role_analysis.roles,
        support_range=role_analysis.support_range,
        witnesses=witnesses,
        row_margins=problem.y - f if is_regression else problem.y * f,
        w_norm=capacity.w_norm,
        margin=capacity.margin,
        radius=capacity.radius,
        vc_bound=capacity.vc_bound,
        training_errors=capacity.training_errors,
        margin_violations=capacity.margin_violations,
        rho_interval=offsets.rho_interval if has_margin_rho else None,
        epsilon_interval=(0.0 - rho_high, 0.0 - rho_low) if problem.form.has_rho and is_regression else None,
        equivalent_C=(inf if is_zero or rho <= 0 else 1 / rho) if has_margin_rho else None,
        note="; ".join(filter(None, [zero_note if is_zero else "", problem.note])),
    )


def _compute_textbook_intercepts(problem: Problem, reference: ReferenceOptimum) -> dict[str, float]:
    """Return b as the mean over the free support vectors, and from one of each class; NaN if there are none."""
    form = problem.form
    free = (reference.alpha > SUPPORT_THRESHOLD * reference.alpha.max()) & (reference.alpha < form.upper_bounds)
    # An l2 support vector lies α_i / C_i inside the margin.
    intercepts = reference.solution.b - form.signs * (reference.margins.excess + form.ridge * reference.alpha)
    positive, negative = (intercepts[free & (form.signs == sign)] for sign in (1, -1))
    return {
        "mean_of_free": float(intercepts[free].mean()) if free.any() else nan,
        "one_of_each_class": float(positive[0] + negative[0]) / 2 if len(positive) and len(negative) else nan,
    }
