"""The optimum of a tiny problem in float64, by enumerating every partition into zero, free and bounded rows.

rational.py solves the same partitions exactly, which also covers degenerate problems but is too slow for 7 rows.
"""

from itertools import product

import numpy as np
from scipy.linalg import block_diag
from sklearn.metrics.pairwise import pairwise_kernels

ZERO, FREE, BOUNDED = range(3)


def iterate_partitions(problem):
    """Yield every (n,) array of ZERO, FREE and, for the loss l1, BOUNDED."""
    cases = (ZERO, FREE, BOUNDED) if problem.loss == "l1" else (ZERO, FREE)
    return map(np.array, product(cases, repeat=problem.n))


def find_optimum_by_enumeration(problem):
    """Return α and the training rows' decision values, at the first partition that satisfies the KKT conditions."""
    n, y, costs = problem.n, problem.y, problem.C * problem.weights
    kernel_parameters = {"gamma": problem.gamma, "degree": problem.degree, "coef0": problem.coef0}
    K = pairwise_kernels(problem.X, metric=problem.kernel, filter_params=True, **kernel_parameters)
    if problem.intercept == "penalized":
        K = K + 1
    H = K * np.outer(y, y)
    if problem.loss == "l2":
        H += np.diag(1 / costs)
    upper_bounds = costs if problem.loss == "l1" else np.full(n, np.inf)
    # The unknowns are α and b. The last equation is y·α = 0 for the free intercept, and otherwise b = 0.
    system = np.block([[H, y[:, None]], [y, 0]]) if problem.intercept == "free" else block_diag(H, 1)
    for partition in iterate_partitions(problem):
        x, is_unknown = np.r_[np.where(partition == BOUNDED, upper_bounds, 0), 0], np.r_[partition == FREE, True]
        reduced_system = system[np.ix_(is_unknown, is_unknown)]
        if np.linalg.cond(reduced_system) > 1e9:
            continue
        x[is_unknown] = np.linalg.solve(reduced_system, (np.r_[np.ones(n), 0] - system @ x)[is_unknown])
        alpha, excess = x[:n], (system @ x)[:n] - 1
        is_interior = (alpha > 0) & (alpha < upper_bounds)
        if np.select([partition == ZERO, partition == FREE], [excess >= 0, is_interior], excess <= 0).all():
            return alpha, K @ (alpha * y) + x[n]
    raise AssertionError("no partition satisfies the KKT conditions")
