"""Feasibility and the dual bound for a form in which the α of each sign have a fixed, positive sum."""

import numpy as np

from ..model.problem import Problem
from ..model.standard_form import StandardForm
from ..numerics.arrays import Array, Indices, U
from ..numerics.compensated import compute_dot
from .margins import Margins

MAX_UNREPAIRED_RESIDUAL = 64 * U  # relative to the largest α


def compute_sum_residual(form: StandardForm, alpha: Array, variables: Indices) -> tuple[float, float]:
    """Return Σ alpha[variables] minus its exact required value, and the bound on that difference's error."""
    factors = np.repeat([1.0, -form.sum_fraction], [len(variables), len(alpha)])
    residual, error = compute_dot(np.concatenate([alpha[variables], form.upper_bounds]), factors)
    return residual, error


def restore_sums(form: StandardForm, alpha: Array) -> None:
    """Modify `alpha`, which is within its box, until each sign's sum is right to within rounding.

    The change goes to the free variables in proportion to their capacity, if they have enough, and otherwise to all.
    """
    for variables in form.sign_groups:
        upper_bounds = form.upper_bounds[variables]
        for is_last_pass in (False, True):
            values, residual = alpha[variables], compute_sum_residual(form, alpha, variables)[0]
            if abs(residual) <= MAX_UNREPAIRED_RESIDUAL * values.max():
                break
            capacities = values if residual > 0 else upper_bounds - values
            free_capacities = np.where((values > 0) & (values < upper_bounds), capacities, 0)
            if free_capacities.sum() >= abs(residual):
                capacities = free_capacities
            if is_last_pass:  # one change has the smallest rounding error
                capacities = np.arange(len(values)) == capacities.argmax()
            alpha[variables] = np.clip(values - residual * capacities / (capacities.sum() or 1), 0, upper_bounds)


def compute_sum_correction(problem: Problem, alpha: Array, margins: Margins, b: float) -> tuple[float, float]:
    """Return the change in D from `alpha` to an exactly feasible α nearby, and the bound on its error.

    The problem is feasible, so some such α differs from `alpha` by exactly each sign's residual, in the 1-norm. The
    slope of D in α_j is s_j b − ρ − excess_j, of which only the last term depends on j within a sign.
    """
    form = problem.form
    correction = error = distance = 0.0
    for variables in form.sign_groups:
        residual, residual_error = compute_sum_residual(form, alpha, variables)
        level = margins.rho - form.signs[variables[0]] * b
        max_step = abs(residual) + residual_error
        max_excess = (np.abs(margins.excess[variables]) + margins.errors[variables]).max()
        correction += residual * level
        error += max_step * max_excess + (residual_error + 4 * U * max_step) * (abs(margins.rho) + abs(b))
        distance += max_step
    # Twice the second-order term covers the rounding of the kernel's diagonal, and of the sums above.
    max_curvature = np.abs(problem.k.diagonal(problem.X))[problem.active_rows].max()
    return float(correction), float((1 + 1e-12) * error + distance * distance * max_curvature)
