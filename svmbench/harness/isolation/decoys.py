"""Problems that pay a solver's one-off costs for a real problem, and leave it nothing that it could reuse there."""

import numpy as np
from scipy import sparse

from ...model.problem import Problem

SMALL_DECOY_ROWS = 50
SMALL_DECOY_NU = 0.03  # feasible with a single row of one class


def build_decoys(problem: Problem) -> tuple[Problem, Problem]:
    """Solve them in this order.

    The first has the shape of `problem`, for compilers that specialise on shapes, but its rows are shuffled and scaled
    and its y negated. The second has another n and d, so that it replaces whatever was kept from the last call.
    """
    problem = problem.active
    shuffled = problem.take(np.random.default_rng(0).permutation(problem.n))
    factor = 1.0625 if problem.k.is_always_convex or problem.kernel == "precomputed" else 1.0  # it must stay convex
    same_shape = shuffled.replace(X=shuffled.X * factor, y=-shuffled.y, sample_weight=shuffled.weights)
    rows = np.r_[same_shape.y.argmin(), same_shape.y.argmax(), : min(problem.n, SMALL_DECOY_ROWS)]
    small = same_shape.take(rows, np.ones(len(rows)))
    X = small.X
    if problem.kernel != "precomputed":
        X = (sparse.hstack if problem.is_sparse else np.hstack)([X, 0 * X[:, :1]])
    return same_shape, small.replace(X=X, nu=SMALL_DECOY_NU)
