"""Optima of tiny problems in rational arithmetic, by enumerating every partition into zero, free and bounded rows."""

from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np

from .enumeration import BOUNDED, FREE, ZERO, iterate_partitions

to_fractions = np.vectorize(Fraction, otypes=[object])


def compute_gram(problem):
    X = to_fractions(problem.X.toarray() if problem.is_sparse else problem.X)
    if problem.kernel == "precomputed":
        return X
    gamma, products = Fraction(problem.gamma), X @ X.T
    if problem.kernel == "rbf":
        squares = products.diagonal()
        return np.vectorize(_compute_exp, otypes=[object])(-gamma * (squares[:, None] + squares - 2 * products))
    return products if problem.kernel == "linear" else (gamma * products + Fraction(problem.coef0)) ** problem.degree


def _compute_exp(x):
    """Return exp(x) to 60 digits, an error that is negligible relative to float64."""
    with localcontext(prec=60):
        return Fraction((Decimal(x.numerator) / x.denominator).exp()) if x > -2000 else Fraction(0)


def solve_linear_system(A, b):
    """Gauss-Jordan elimination; None if A is singular."""
    rows = [[*map(Fraction, row), Fraction(value)] for row, value in zip(A, b, strict=True)]
    for k in range(len(rows)):
        pivot = next((i for i in range(k, len(rows)) if rows[i][k]), None)
        if pivot is None:
            return None
        rows[k], rows[pivot] = rows[pivot], rows[k]
        pivot_row = [value / rows[k][k] for value in rows[k]]
        rows = [
            pivot_row if i == k else [v - row[k] * t for v, t in zip(row, pivot_row, strict=True)]
            for i, row in enumerate(rows)
        ]
    return [row[-1] for row in rows]


def compute_exact_optimum(problem):
    """The exact optimum, or None for a hard margin with no solution."""
    return next((objective for objective, _ in iterate_optimal_vertices(problem.active)), None)


def compute_roles(problem):
    """Each row's exact role, or None for a hard margin with no solution. No row may have weight 0."""
    supports = np.array([alpha > 0 for _, alpha in iterate_optimal_vertices(problem)])
    if not len(supports):
        return None
    return np.select([supports.all(axis=0), supports.any(axis=0)], ["essential", "optional"], "never")


def iterate_optimal_vertices(problem):
    """The objective and α at every vertex of the polytope of optimal α."""
    y, has_free_b = to_fractions(problem.y), problem.intercept == "free"
    costs = Fraction(1 if problem.loss == "hard" else problem.C) * to_fractions(problem.weights)
    H = np.outer(y, y) * (compute_gram(problem) + (1 if problem.intercept == "penalized" else 0))
    if problem.loss == "l2":
        H = H + np.diag(1 / costs)
    for partition in iterate_partitions(problem):
        free = np.flatnonzero(partition == FREE)
        alpha = np.where(partition == BOUNDED, costs, Fraction(0))
        A, rhs = H[np.ix_(free, free)].tolist(), list(1 - H[free] @ alpha)
        if has_free_b and len(free):
            A = [[*row, y[i]] for row, i in zip(A, free, strict=True)] + [[*y[free], 0]]
            rhs.append(-y @ alpha)
        if (unknowns := solve_linear_system(A, rhs)) is None:
            continue
        alpha[free] = unknowns[: len(free)]
        if min(alpha) < 0 or (problem.loss == "l1" and max(alpha - costs) > 0) or (has_free_b and y @ alpha):
            continue
        # KKT: a row whose y α can increase bounds b from below, and one whose y α can decrease bounds it from above.
        intercepts = y * (1 - H @ alpha)
        is_at_minimum = (partition == ZERO) == (problem.y > 0)
        lower_bounds = list(intercepts[(partition == FREE) | is_at_minimum])
        upper_bounds = list(intercepts[(partition == FREE) | ~is_at_minimum])
        if not has_free_b:
            lower_bounds.append(0)
            upper_bounds.append(0)
        if not lower_bounds or not upper_bounds or max(lower_bounds) <= min(upper_bounds):
            yield sum(alpha) - alpha @ H @ alpha / 2, alpha
