"""Mehrotra's predictor-corrector method along the central path, with fraction-to-boundary or projected steps.

A fraction-to-boundary step ends before the first variable reaches 0, as in the textbook. Among many rows one always
does so early, so such steps are short. A projected step has full length, and clips only the variables that would
cross a bound. That takes up to five times fewer steps, but has no proof of convergence.
"""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from svmbench.model.problem import Problem
from svmbench.numerics.arrays import Array

from .initial_point import initialize_variables
from .newton import NewtonSystem
from .step_loops import (
    ALPHA,
    BOUND_DISTANCE,
    D_ALPHA,
    D_MARGIN,
    D_S,
    D_XI,
    MARGIN,
    XI,
    S,
    apply_step,
    complete_direction,
    set_centering_targets,
)

RETAINED_FRACTION = 0.3  # of its value, that a variable retains in a projected step far from the optimum


class Step(NamedTuple):
    """The arguments of `apply_step` that describe a step."""

    primal_length: float
    dual_length: float
    retained_fraction: float = 0.0
    coupling: float = 0.0


def follow_central_path(
    problem: Problem, system: NewtonSystem, alpha_scale: float, is_projected: bool
) -> Iterator[tuple[float, float, float]]:
    """Before each step, yield Σ (α s + u ξ), the objective's scale, and their ratio, which estimates the gap.

    The scale is pᵀα, or ‖w‖² if p = 0: at the optimum, between one and two times the objective's magnitude.
    The generator ends only on a numerical breakdown.
    """
    V, boxed, derives_d_alpha = system.V, float(problem.loss == "l1"), system.derives_d_alpha
    excludes_zero = problem.form.excludes_zero
    initialize_variables(V, problem, alpha_scale)
    weight_sum = V.shape[1] * (1 + boxed)  # over all complementary pairs; the weights have a mean of 1
    # Where α is tiny relative to its cost, ξ starts tiny, and any increase would dominate the complementarity.
    coupling = float(V[XI, 0] > V[S, 0] / 2)
    # With very many rows, μ can decrease before the rows near the margin have converged to one side of it.
    min_centering = 0.03 if problem.n > 20_000 else 0.0
    step = Step(0.0, 0.0)
    while True:
        if excludes_zero:
            # The margins can shrink by any factor, so a running sum of their changes would lose all accuracy.
            model = system.evaluate_model(V[ALPHA])
            V[MARGIN], V[D_MARGIN] = model.margins, 0
        complementarity, linear_part = apply_step(V, boxed, True, *step)
        objective_scale = model.squared_norm if excludes_zero else abs(linear_part)
        if not (0 < complementarity < inf and objective_scale < inf):
            return
        gap_estimate = complementarity / objective_scale if objective_scale else inf
        yield complementarity, objective_scale, gap_estimate
        system.factorize()
        system.solve()
        predicted = complete_direction(V, boxed, derives_d_alpha)
        if is_projected:
            centering = max(min(0.9, predicted / complementarity) ** 2, min_centering * min(1.0, 1e9 * gap_estimate))
        else:
            predicted = _predict_complementarity(V, boxed, _compute_boundary_step(V, boxed, 1.0))
            centering = min(1.0, predicted / complementarity) ** 3
        set_centering_targets(V, boxed, centering * complementarity / weight_sum, is_projected)
        system.solve()
        complete_direction(V, boxed, derives_d_alpha)
        if is_projected:
            step = Step(1.0, 1.0, RETAINED_FRACTION * min(1.0, max(10 * centering, gap_estimate**0.25)), coupling)
            # Near convergence, w can overshoot if too few rows are on the margin.
            while (
                gap_estimate < 0.01
                and step.primal_length > 0.1
                and _predict_complementarity(V, boxed, step) > 2 * complementarity
            ):
                step = step._replace(primal_length=step.primal_length / 2)
        else:
            step = _compute_boundary_step(V, boxed, 0.99)
        system.update_model(step.primal_length)


def _predict_complementarity(V: Array, boxed: float, step: Step) -> float:
    return apply_step(V, boxed, False, *step)[0]


def _compute_boundary_step(V: Array, boxed: float, fraction: float) -> Step:
    """Return `fraction` of the lengths at which the first of (s, ξ), and the first of (α, u), reaches 0; at most 1."""
    primal_rate, dual_rate = -(V[D_S] / V[S]).min(), -(V[D_ALPHA] / V[ALPHA]).min()
    if boxed:
        primal_rate = max(primal_rate, -(V[D_XI] / V[XI]).min())
        dual_rate = max(dual_rate, (V[D_ALPHA] / V[BOUND_DISTANCE]).max())
    else:  # unequal lengths would undo the progress on the linear equations
        primal_rate = dual_rate = max(primal_rate, dual_rate)
    return Step(fraction / max(fraction, float(primal_rate)), fraction / max(fraction, float(dual_rate)))
