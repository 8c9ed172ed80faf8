"""The standard form's dual with one variable for each row: β, the sum of s α over the row's variables.

Maximise t·β + ρ Σ|β| − ½ βᵀ(K + diag ridge)β over lower ≤ β ≤ upper, with Σβ = δ. The gradient without the term in ρ
is g. A row's side is the sign of β, and the gradient on side s is g + s ρ.

| form | t | ρ |
|---|---|---|
| a single variable for each row | s p | 0 |
| paired | the centre of the row's tube | minus the half-width of the tube, which all rows have in common |
| `has_rho` | as above | the multiplier of Σ|β| = τ, or if paired of Σ|β| ≤ τ; it is not part of the objective |

Without a free intercept Σβ is not constrained, so an additional slack variable equals −Σβ. It has
no side, no bounds and no kernel values. Its ridge is 0 for `none`, and 1 for `penalized`, which adds ½ (Σβ)².
In both cases its g is the intercept.
"""

from typing import NamedTuple

import numpy as np

from svmbench.model.problem import Problem
from svmbench.model.standard_form import StandardForm
from svmbench.numerics.arrays import Array
from svmbench.numerics.jit import compile_loop


class Dual(NamedTuple):
    """Each array has one entry for each row, then one for the slack variable if there is one."""

    row_count: int  # also the index of the slack variable
    group_count: int  # the number of sums of β that are fixed: 1, or with `has_rho` one for each side
    is_paired: bool  # whether a row has both sides
    targets: Array  # t
    lower: Array
    upper: Array
    ridge: Array
    beta: Array
    g: Array

    @property
    def has_slack_variable(self) -> bool:
        return len(self.beta) > self.row_count


def build_dual(problem: Problem) -> tuple[Dual, float, float]:
    """Return the dual of `problem.form` at β = 0, the ρ of its objective, and the constant subtracted from t and b."""
    form, row_count = problem.form, problem.n
    has_slack_variable = problem.intercept != "free"
    dual = Dual(row_count, 1 + form.has_rho, form.is_paired, *np.zeros((6, row_count + has_slack_variable)))
    linear_terms, rho, target_offset = form.linear_terms, 0.0, 0.0
    if form.is_paired:
        linear_terms, rho, target_offset = _split_paired_terms(form, can_centre=not has_slack_variable)
    initialize_rows(dual, form.signs, linear_terms, form.upper_bounds, form.ridge)
    if has_slack_variable:
        dual.lower[row_count], dual.upper[row_count] = -np.inf, np.inf
        dual.ridge[row_count] = 1.0 if problem.intercept == "penalized" else 0.0
    return dual, rho, target_offset


def _split_paired_terms(form: StandardForm, can_centre: bool) -> tuple[Array, float, float]:
    """Return t, ρ and the offset for which p = s (t + offset) + ρ. The median as the offset keeps g small."""
    row_count, terms, errors = len(form.rows) // 2, form.linear_terms, form.linear_term_errors
    rho = (terms[0] + terms[row_count] + (0.0 if errors is None else errors[0] + errors[row_count])) / 2
    offset = np.partition(terms[:row_count], row_count // 2)[row_count // 2] - rho if can_centre else 0.0
    targets = terms[:row_count] - offset - rho
    if errors is not None:
        targets += errors[:row_count]
    targets.flags.writeable = False  # like `form.linear_terms`, so that `initialize_rows` is compiled once
    return targets, min(float(rho), 0.0), float(offset)


@compile_loop
def initialize_rows(dual: Dual, signs: Array, linear_terms: Array, upper_bounds: Array, ridge: Array) -> None:
    """Compiled because the equivalent NumPy calls would be measurable in a small solve."""
    for i in range(dual.row_count):
        bound = signs[i] * upper_bounds[i]
        dual.targets[i] = dual.g[i] = signs[i] * linear_terms[i]
        dual.lower[i], dual.upper[i] = -bound if dual.is_paired else min(bound, 0.0), max(bound, 0.0)
        dual.ridge[i] = ridge[i]
