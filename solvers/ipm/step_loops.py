"""The state of each dual variable, and the fused loops over them that make up a step.

With margins m = s f(x) − ρ, linear terms p and the distance u from α to its upper bound, the central path is

    m + ridge·α + ξ − s = p,      α s = u ξ = μ·weight.

Losses with no upper bound on α have `boxed` = 0, and keep u = 1 and ξ = 0. Eliminating ds and dξ from
a Newton step towards the path leaves dm + dα / θ = r for each variable.
"""

from svmbench.numerics.arrays import Array
from svmbench.numerics.jit import compile_reassociated

# One array V has a row for each field: each array argument of a compiled call costs as much as 100 rows do.
FIELD_COUNT = 17
ALPHA, BOUND_DISTANCE, S, XI, MARGIN = range(5)  # the iterate
D_ALPHA, D_S, D_XI, D_MARGIN = range(5, 9)  # the direction
THETA, R, Z, TARGET_S, TARGET_XI = range(9, 14)  # the Newton system
RIDGE, WEIGHT, LINEAR_TERM = range(14, FIELD_COUNT)  # the problem


@compile_reassociated
def apply_step(
    V: Array,
    boxed: float,
    commit: bool,
    primal_length: float,
    dual_length: float,
    retained_fraction: float,
    coupling: float,
) -> tuple[float, float]:
    """Return Σ (α s + u ξ) after a step and, if `commit`, Σ α p. `commit` also stores the step and sets up the next
    system for μ = 0.

    `primal_length` applies to (m, s, ξ) and `dual_length` to α. Each variable retains at least `retained_fraction` of
    its value. `coupling` is the fraction of that clipping of s or ξ that is added to both, which preserves ξ − s.
    """
    complementarity = linear_part = 0.0
    for i in range(V.shape[1]):
        alpha, distance, s, xi, ridge = V[ALPHA, i], V[BOUND_DISTANCE, i], V[S, i], V[XI, i], V[RIDGE, i]
        d_alpha = max(dual_length * V[D_ALPHA, i], (retained_fraction - 1) * alpha)
        d_alpha = min(d_alpha, (1 - retained_fraction) * distance) if boxed else d_alpha
        alpha, distance = alpha + d_alpha, distance - boxed * d_alpha
        new_s, new_xi = s + primal_length * V[D_S, i], xi + primal_length * V[D_XI, i]
        shift = coupling * max(0.0, retained_fraction * s - new_s, retained_fraction * xi - new_xi)
        s, xi = max(new_s + shift, retained_fraction * s), boxed * max(new_xi + shift, retained_fraction * xi)
        complementarity += alpha * s + distance * xi
        if commit:
            linear_part += alpha * V[LINEAR_TERM, i]
            margin = V[MARGIN, i] + primal_length * V[D_MARGIN, i]
            theta = alpha * distance / (ridge * alpha + s * distance + xi * alpha)
            r = V[LINEAR_TERM, i] - margin - ridge * alpha
            V[ALPHA, i], V[BOUND_DISTANCE, i], V[S, i], V[XI, i], V[MARGIN, i] = alpha, distance, s, xi, margin
            V[THETA, i], V[R, i], V[Z, i], V[TARGET_S, i], V[TARGET_XI, i] = theta, r, alpha + theta * r, 0.0, 0.0
    return complementarity, linear_part


@compile_reassociated
def complete_direction(V: Array, boxed: float, derives_d_alpha: bool) -> float:
    """Compute ds and dξ, and dα if `derives_d_alpha`. Return Σ (α s + u ξ) after a full step clipped to the bounds."""
    complementarity = 0.0
    for i in range(V.shape[1]):
        alpha, distance, s, xi = V[ALPHA, i], V[BOUND_DISTANCE, i], V[S, i], V[XI, i]
        d_alpha = V[THETA, i] * (V[R, i] - V[D_MARGIN, i]) if derives_d_alpha else V[D_ALPHA, i]
        new_s, new_xi = (V[TARGET_S, i] - s * d_alpha) / alpha, (V[TARGET_XI, i] + xi * d_alpha) / distance
        V[D_ALPHA, i], V[D_S, i], V[D_XI, i] = d_alpha, new_s - s, new_xi - xi
        d_alpha = max(min(d_alpha, distance) if boxed else d_alpha, -alpha)
        complementarity += (alpha + d_alpha) * max(new_s, 0.0) + (distance - d_alpha) * max(new_xi, 0.0)
    return complementarity


@compile_reassociated
def set_centering_targets(V: Array, boxed: float, mu: float, clip: bool) -> None:
    """Target `mu` minus the last direction's second-order terms; `clip` limits that direction to the bounds."""
    for i in range(V.shape[1]):
        alpha, distance, target = V[ALPHA, i], V[BOUND_DISTANCE, i], mu * V[WEIGHT, i]
        d_alpha, d_s, d_xi = V[D_ALPHA, i], V[D_S, i], V[D_XI, i]
        if clip:
            d_alpha = max(min(d_alpha, distance) if boxed else d_alpha, -alpha)
            d_s, d_xi = max(d_s, -V[S, i]), max(d_xi, -V[XI, i])
        target_s, target_xi = target - d_alpha * d_s, boxed * target + d_alpha * d_xi
        r = V[R, i] + target_s / alpha - target_xi / distance
        V[TARGET_S, i], V[TARGET_XI, i], V[R, i], V[Z, i] = target_s, target_xi, r, alpha + V[THETA, i] * r


@compile_reassociated
def compute_objective_terms(V: Array, margins: Array, alpha: Array, boxed: float) -> tuple[float, float, float, float]:
    """Return the loss divided by the mean cost, the dual terms Σ α (p − ridge·α / 2), Σα, and the least margin."""
    loss = dual_terms = alpha_sum = 0.0
    min_margin = margins[0]
    for i in range(V.shape[1]):
        xi = max(V[LINEAR_TERM, i] - margins[i], 0.0)
        loss += V[WEIGHT, i] * (xi if boxed else xi * xi / 2)
        dual_terms += alpha[i] * (V[LINEAR_TERM, i] - V[RIDGE, i] * alpha[i] / 2)
        alpha_sum += alpha[i]
        if margins[i] < min_margin or margins[i] != margins[i]:  # NaN must propagate
            min_margin = margins[i]
    return loss, dual_terms, alpha_sum, min_margin


@compile_reassociated
def make_feasible(alpha: Array, upper_bounds: Array, signs: Array, has_free_intercept: bool) -> None:
    """Clip `alpha` to its upper bounds and, for a free intercept, scale down the sign with the larger sum.

    The certificate's `repair_multipliers` leaves a small sᵀα for its dual bound to correct. The estimated gap has no
    such correction, and an offset in the data magnifies its error, so this always rescales.
    """
    alpha_sum = residual = 0.0
    for i in range(len(alpha)):
        alpha[i] = upper_bounds[i] if alpha[i] > upper_bounds[i] else alpha[i]
        alpha_sum, residual = alpha_sum + alpha[i], residual + alpha[i] * signs[i]
    if has_free_intercept and residual:
        factor = 1 - 2 * abs(residual) / (alpha_sum + abs(residual))
        for i in range(len(alpha)):
            alpha[i] *= factor if residual * signs[i] > 0 else 1.0


@compile_reassociated
def compute_max_squared_norm(X: Array) -> float:
    """For a dense X. NumPy's two calls would take a thirtieth of a small solve."""
    maximum = 0.0
    for i in range(X.shape[0]):
        total = 0.0
        for j in range(X.shape[1]):
            total += X[i, j] * X[i, j]
        maximum = max(maximum, total)
    return maximum
