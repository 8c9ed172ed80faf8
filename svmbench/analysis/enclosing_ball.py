"""The smallest ball that contains every φ(x_i).

Its centre is Σ λ_i φ(x_i) for the λ on the simplex that maximises Σ λ_i K_ii − λᵀKλ. Few rows touch the ball,
so the QP is solved on a core set, which grows by the rows that are still outside.
"""

import numpy as np

from ..kernels.expansion import KernelExpansion, compute_expansion
from ..model.problem import Problem
from ..numerics.arrays import Array, Indices, remove_offset
from ..numerics.jit import compile_function

MAX_CORE_SIZE = 4000
MAX_ITERATIONS = 200
TOLERANCE = 1e-11  # on R², relative
MAX_OPERATIONS = 2e8  # steps times core size; thousands of rows can touch the ball under a narrow RBF kernel


def compute_enclosing_radius(problem: Problem) -> float:
    """Return the distance from the computed centre to the farthest row, which is at least the exact radius."""
    problem = problem.active
    if problem.kernel == "linear":
        problem = problem.replace(X=remove_offset(problem.X))
    diagonal = problem.k.diagonal(problem.X)
    scale = diagonal.max()
    core, weights = np.array([0]), np.array([1.0])
    upper, remaining_operations = np.inf, MAX_OPERATIONS
    for _ in range(MAX_ITERATIONS):
        products = _compute_centre_products(problem, core, weights)
        squared_distances = diagonal - 2 * products + weights @ products[core]
        lower, upper = weights @ squared_distances[core], min(upper, squared_distances.max())  # bounds on R²
        converged = upper - lower <= TOLERANCE * upper + 1e-14 * scale
        if converged or len(core) >= MAX_CORE_SIZE or remaining_operations <= 0:
            break
        outside = np.setdiff1d(np.flatnonzero(squared_distances > lower), core)
        new_rows = outside[np.argsort(-squared_distances[outside])[: max(100, len(core))]]
        core, weights = np.r_[core, new_rows], np.r_[weights, np.zeros(len(new_rows))]
        # `_optimize_weights` squares kernel values, which overflows or underflows unless they are of order 1.
        K = problem.gram(core, core)
        K /= scale
        step_count = _optimize_weights(K, weights, (upper - lower) / scale / 30, int(MAX_OPERATIONS / 4 / len(core)))
        remaining_operations -= (step_count + len(core)) * len(core)
        core, weights = core[weights > 0], weights[weights > 0]
    return float(np.sqrt(max(upper, 0)))


def _compute_centre_products(problem: Problem, core: Indices, weights: Array) -> Array:
    """Return φ(x_i)·centre for every row."""
    if problem.kernel == "linear":
        return np.asarray(problem.X @ (weights @ problem.X[core]))
    if problem.kernel == "precomputed":
        return np.asarray(weights @ problem.X[core])
    return compute_expansion(KernelExpansion(problem.k, problem.X, problem.X[core], weights))[0]


@compile_function()
def _optimize_weights(K: Array, weights: Array, tolerance: float, max_steps: int) -> int:
    """Update `weights` in place, and return the step count.

    Each step moves weight to the row farthest from the centre, from the row for which the objective gains most.
    """
    n = len(K)
    distances = np.empty(n)  # squared, up to a constant
    for k in range(n):
        distances[k] = K[k, k]
        for j in range(n):
            distances[k] -= 2 * K[k, j] * weights[j]
    for step_count in range(max_steps):
        target, source, best_gain, max_violation = 0, 0, 0.0, 0.0
        for k in range(n):
            if distances[k] > distances[target]:
                target = k
        for k in range(n):
            if weights[k] > 0:
                violation = distances[target] - distances[k]
                curvature = K[target, target] + K[k, k] - 2 * K[target, k] + tolerance
                max_violation = max(max_violation, violation)
                if violation * violation > best_gain * curvature:
                    source, best_gain = k, violation * violation / curvature
        if max_violation <= tolerance:
            return step_count
        step = min(weights[source], best_gain / (distances[target] - distances[source]) / 2)
        weights[target] += step
        weights[source] -= step
        for k in range(n):
            distances[k] -= 2 * step * (K[target, k] - K[source, k])
    return max_steps
