"""The starting point that an earlier solution implies."""

import numpy as np

from svmbench.model.solution import Solution
from svmbench.numerics.arrays import Array

from .dual import MARGIN_BAND, Dual
from .loops import BETA_SUM, LOWER, OBJECTIVE, UPPER, B


def apply_initial_solution(dual: Dual, solution: Solution) -> None:
    """`solution` may be for another C, or have no multipliers."""
    problem, beta = dual.problem, solution.dual_coef
    if beta is None:
        assert solution.w is not None
        beta = _infer_multipliers(dual, solution.w, solution.b)
    bounds = np.where(beta > 0, dual.table[:, UPPER], dual.table[:, LOWER])
    beta = np.where(bounds == 0, 0.0, beta)
    w = beta @ dual.X
    slope = beta @ problem.y - dual.epsilon * np.abs(beta).sum()
    # The bounded β of a model lack the free ones, whose terms of w cancel theirs, so no multiple is better.
    is_partial = solution.dual_coef is None and problem.loss == "l1"
    curvature = w @ w + problem.ridge @ beta**2 + (beta.sum() ** 2 if problem.intercept == "penalized" else 0.0)
    max_factor = np.min(bounds / beta, where=beta != 0, initial=np.inf)
    factor = 1.0 if is_partial else np.minimum(slope / curvature, max_factor)  # maximises the dual on the ray
    if not (factor > 0 and np.isfinite(factor * curvature)):
        return
    dual.beta[:], dual.w = (factor * beta).clip(dual.table[:, LOWER], dual.table[:, UPPER]), factor * w
    dual.max_beta_norm = np.abs(dual.beta).sum()
    dual.state[BETA_SUM], dual.state[OBJECTIVE] = dual.beta.sum(), abs(factor * slope) / 2
    if problem.intercept != "none":
        max_b = dual.max_target + dual.radius * np.linalg.norm(dual.w)
        dual.state[B] = np.clip(solution.b + dual.w @ dual.centre, -max_b, max_b)


def _infer_multipliers(dual: Dual, w: Array, b: float) -> Array:
    """Return β from the KKT conditions of the model, and activate only the rows for which they leave it open."""
    table, residuals = dual.table, dual.problem.y - dual.problem.X @ w - b
    slack = np.abs(residuals) - dual.epsilon
    if dual.problem.loss == "l2":
        return np.asarray(np.sign(residuals) * slack.clip(0) * dual.problem.costs)
    band = MARGIN_BAND * dual.target_scale
    dual.active_rows = (np.abs(slack) <= band).nonzero()[0].astype(np.uint32)
    return np.where(slack > band, np.where(residuals > 0, table[:, UPPER], table[:, LOWER]), 0.0)
