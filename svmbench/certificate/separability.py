"""Proofs that a hard-margin problem has no solution: a feasible α ≠ 0 shows margin ≤ ‖w(α)‖ / Σα."""

from itertools import combinations_with_replacement

import numpy as np
from scipy import linalg, optimize

from ..model.problem import Problem
from ..numerics.arrays import Array, Indices, U, as_dense, remove_offset
from ..numerics.compensated import compute_dot
from .duplicates import compute_row_ids
from .margins import compute_dual_margins

ZERO_MARGIN = 1024 * U  # a margin counts as zero below this fraction of the data's radius
MAX_EXPLICIT_FEATURES = 3000  # of a polynomial kernel's feature map
MAX_MATRIX_ENTRIES = 2e7  # of that map on all rows, and of the rows that are searched


def find_infeasibility_proof(problem: Problem, hint: Array | None) -> tuple[Array, float] | None:
    """Return an α with Σα = 1 and the margin bound that it proves, or None unless that bound counts as zero.

    If not all rows fit in MAX_MATRIX_ENTRIES, those with the largest `hint` are searched, or else a random subset.
    """
    if (alpha := _find_label_conflict(problem)) is not None:
        return alpha, 0.0
    if problem.kernel == "rbf":  # it separates any distinct rows
        return None
    equivalent = _build_linear_problem(problem) if has_explicit_features(problem) else problem
    rows = np.argsort(-hint) if hint is not None else np.random.default_rng(0).permutation(problem.n)
    while len(rows) * _count_entries_per_row(equivalent, rows) > MAX_MATRIX_ENTRIES:
        rows = rows[: len(rows) * 3 // 4]
    alpha = np.zeros(problem.n)
    alpha[rows] = _minimize_w_norm(equivalent.take(rows))
    if _compute_margin_bound(equivalent, alpha) <= _compute_zero_threshold(equivalent):
        return alpha, _compute_margin_bound(problem, alpha)
    return None


def has_explicit_features(problem: Problem) -> bool:
    """Whether φ(x) can be computed explicitly. A kernel matrix contains squares, so it has half the precision."""
    if problem.kernel != "poly" or problem.coef0 < 0:
        return problem.kernel == "linear"
    return problem.feature_dimension <= min(MAX_EXPLICIT_FEATURES, MAX_MATRIX_ENTRIES / problem.n)


def _build_linear_problem(problem: Problem) -> Problem:
    """Return a linear problem, with offsets removed where possible, that is separable exactly if `problem` is."""
    X = problem.X
    if problem.kernel == "poly":
        X = np.c_[as_dense(remove_offset(X)), np.ones(problem.n)] if problem.coef0 > 0 else as_dense(X)
        X = X / np.maximum(np.abs(X).max(axis=0), np.finfo(float).tiny)
        X = np.array([np.prod(terms, axis=0) for terms in combinations_with_replacement(X.T, problem.degree)]).T
    if problem.intercept == "none":
        return Problem(X, problem.form.signs, "hard", intercept="none")
    return Problem(remove_offset(X), problem.form.signs, "hard")


def _count_entries_per_row(problem: Problem, rows: Indices) -> int:
    if problem.kernel != "linear":
        return 5 * len(rows)  # the matrix is factorised first, which needs more memory
    return len(np.unique(problem.X[rows].indices)) if problem.is_sparse else problem.d


def _compute_radius(problem: Problem) -> float:
    return float(np.sqrt(problem.k.diagonal(problem.X).max() + float(problem.intercept == "penalized")))


def _compute_zero_threshold(problem: Problem) -> float:
    if problem.kernel == "linear":
        return ZERO_MARGIN * _compute_radius(problem)
    # Far from the origin, the matrix's rounding is no longer small beside the distances between rows.
    diagonal = problem.k.diagonal(problem.X)
    max_squared_distance = (diagonal - 2 * problem.gram(None, np.arange(1))[:, 0] + diagonal[0]).max()
    return float(min(np.sqrt(ZERO_MARGIN) * _compute_radius(problem), 1e-5 * np.sqrt(max(max_squared_distance, 0))))


def _compute_margin_bound(problem: Problem, alpha: Array) -> float:
    margins = compute_dual_margins(problem, alpha, 0.0, precise=True)
    residual = 0.0 if problem.intercept == "none" else sum(map(abs, compute_dot(problem.form.signs, alpha)))
    # Subtracting |y·α| from the class with the larger sum moves w by at most |y·α| times the radius.
    w_norm = np.sqrt(max(margins.squared_norm + margins.squared_norm_error, 0)) + residual * _compute_radius(problem)
    return float(w_norm / (alpha.sum() - residual)) if alpha.sum() > residual else np.inf


def _find_label_conflict(problem: Problem) -> Array | None:
    """Return α = ½ on two equal rows of opposite classes, or None if there are none."""
    ids = compute_row_ids(problem.X)
    conflicting_ids = np.intersect1d(ids[problem.form.signs > 0], ids[problem.form.signs < 0])
    if len(conflicting_ids) == 0:
        return None
    alpha = np.zeros(problem.n)
    alpha[[np.argmax((ids == conflicting_ids[0]) & (problem.form.signs == sign)) for sign in (1, -1)]] = 0.5
    return alpha


def _minimize_w_norm(problem: Problem) -> Array:
    """Solve w(α) = 0, y·α = 0 and Σα = 1 by least squares over α ≥ 0."""
    if problem.kernel == "linear":
        features = as_dense(problem.X[:, np.unique(problem.X.indices)] if problem.is_sparse else problem.X)
    else:
        R, order, rank, _ = linalg.lapack.dpstrf(problem.gram())
        features = np.triu(R)[:rank].T[np.argsort(order)]
    if problem.intercept != "none":
        features = np.column_stack([features - features.mean(axis=0), np.ones(problem.n)])
    # Whether the equations have a solution does not depend on the features' units.
    scale = np.abs(features).max(axis=0)
    equations = np.vstack([(features[:, scale > 0] / scale[scale > 0]).T * problem.form.signs, np.ones(problem.n)])
    try:
        return np.asarray(optimize.nnls(equations, np.r_[np.zeros(len(equations) - 1), 1.0])[0])
    except RuntimeError:  # nnls reached its iteration limit
        return np.zeros(problem.n)
