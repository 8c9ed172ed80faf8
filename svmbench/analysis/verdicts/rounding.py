"""The error that float32 rounding can explain on a problem. docs/testing.md has the derivation.

Rounding the returned numbers, X and the kernel values moves each f(x_i) by about e_i. A solver that is exact but for
that meets the KKT conditions within e_i, and its duality gap is a sum of one term for each row.
"""

from math import ceil, floor, inf, log10
from typing import NamedTuple

import numpy as np

from ...certificate.bounds import compute_losses
from ...certificate.certificate import SUPPORT_THRESHOLD
from ...model.problem import Problem
from ...model.solver import Precision
from ...model.verdicts import WRONG_THRESHOLD
from ...numerics.arrays import Array, compute_squared_norms
from ..reference import Reference
from .violations import Condition, OptimumBounds

FLOAT32_ROUNDING = 2.0**-24
# A term β_j K(x_i, x_j) has four rounded inputs: β_j, x_i, x_j and the kernel value.
TERM_ERROR = 4 * FLOAT32_ROUNDING


class RoundingAllowance(NamedTuple):
    """The relative error that is explained in the model, and in α. Both are 0 for float64."""

    model: float = 0.0
    multipliers: float = 0.0

    def get_limit(self, condition: Condition) -> float:
        if condition in (Condition.PRIMAL, Condition.MARGIN):
            return self.model
        return 0.0 if condition in (Condition.STATUS, Condition.WELL_FORMED) else self.multipliers

    def get_target(self, condition: Condition, target: float) -> float:
        """The accuracy that replaces `target`. An error over WRONG_THRESHOLD may be explained, but is never optimal."""
        return max(target, min(self.get_limit(condition), WRONG_THRESHOLD))


def compute_rounding_allowance(
    problem: Problem, reference: Reference | None, precision: Precision, has_alpha: bool
) -> RoundingAllowance:
    """It is computed at the reference optimum, so the values that a solver returns cannot widen it.

    A solution without α is a w, whose f(x) involves no multiplier and no kernel value.
    """
    if precision == Precision.FLOAT64 or reference is None or reference.margins is None:
        return RoundingAllowance()
    form, optimum, margins = problem.form, reference.solution.bind_problem(problem), reference.margins
    alpha, beta, size = optimum.alpha, optimum.dual_coef, OptimumBounds.from_reference(reference).size
    if alpha is None or beta is None or not 0 < size < inf:
        return RoundingAllowance()
    if has_alpha or optimum.w is None:
        # The roundings of different terms are independent, so they add in quadrature.
        scales = _compute_kernel_scales(problem)
        expansion_size = float(np.linalg.norm(beta * scales))
        magnitudes = expansion_size * scales
    else:
        expansion_size, magnitudes = 0.0, abs(problem.X) @ np.abs(optimum.w)
    offsets = np.abs(form.linear_terms) + abs(optimum.b) + abs(margins.rho)
    errors = TERM_ERROR * (form.spread_to_variables(magnitudes) + offsets)

    # Under `l1`, a multiplier at a bound adds nothing to the gap unless its row can cross the margin.
    distances = np.abs(margins.excess) if problem.loss == "l1" else margins.excess
    is_free = (alpha > SUPPORT_THRESHOLD * alpha.max()) & (alpha < (1 - SUPPORT_THRESHOLD) * form.upper_bounds)
    errors[~(is_free | (distances <= errors)) | (form.weights == 0)] = 0
    # For `hard`, the model is divided by its minimum margin, and the objective is quadratic in it.
    row_terms = 4 * errors.max() * size if problem.loss == "hard" else compute_losses(problem, errors).sum()
    # Rounded multipliers miss their bounds and their sums, and restoring those moves w.
    constraint_terms = TERM_ERROR * float(alpha @ offsets) + (TERM_ERROR * expansion_size) ** 2
    model_error = row_terms + constraint_terms
    # The dual objective is smooth, so it loses no more than the rounding error of βᵀKβ.
    dual_error = min(row_terms, TERM_ERROR * expansion_size**2) + constraint_terms
    return RoundingAllowance(round_up_error(model_error / size), round_up_error(dual_error / size))


def _compute_kernel_scales(problem: Problem) -> Array:
    """(n,): s, such that a relative error u in the arguments or the value of K(x_i, x_j) moves it by u s_i s_j."""
    if problem.kernel in ("linear", "precomputed"):
        return np.sqrt(np.abs(problem.k.diagonal(problem.X)))
    products = problem.gamma * compute_squared_norms(problem.X)
    if problem.kernel == "poly":
        return np.sqrt(problem.degree * (products + abs(problem.coef0)) ** problem.degree)
    # Libraries compute a squared distance as ‖x‖² + ‖z‖² − 2 x·z, whose rounding is relative to those terms.
    return np.sqrt(1 + (2 * products if problem.kernel == "rbf" else products + abs(problem.coef0)))


def round_up_error(error: float) -> float:
    """To one significant digit, so that the printed value is the one that applied."""
    if not 0 < error < inf:
        return 0.0
    exponent = floor(log10(error))
    return float(f"{ceil(error / 10.0**exponent)}e{exponent}")
