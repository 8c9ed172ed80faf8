"""Seeded small linear problems of the formulations other than C-SVC, many of them degenerate."""

import numpy as np
from scipy import sparse

import svmbench as sb

FORMULATIONS = ("epsilon-svr", "nu-svr", "nu-svc", "one-class")
SHAPES = ((1, 1), (2, 1), (2, 3), (5, 2), (12, 3), (40, 2), (60, 8), (10, 40), (25, 25))


def make_formulation_problem(seed, is_ill_scaled=False):
    """With `is_ill_scaled`, rounding can keep the gap of the best float64 solution far above 1e-16."""
    rng = np.random.default_rng(seed)
    formulation, (n, d) = FORMULATIONS[seed % 4], SHAPES[rng.integers(len(SHAPES))]
    n = max(n, 2) if formulation == "nu-svc" else n
    X = rng.normal(size=(n, d)) if rng.random() < 0.6 else rng.integers(-2, 3, size=(n, d)).astype(float)
    if rng.random() < 0.3:
        X = X[rng.integers(n // 2 + 1, size=n)]
    if is_sparse := rng.random() < 0.25:
        X *= rng.random((n, d)) < 0.3
    targets = X @ rng.normal(size=d) + rng.choice([0, 0.1, 1]) * rng.normal(size=n)
    weights = rng.choice([0.25, 1, 3, 10], size=n) if rng.random() < 0.3 else np.ones(n)
    if is_ill_scaled:
        X = X * 10.0 ** rng.choice([0, -4, 4, rng.integers(-3, 4)]) * 10.0 ** (rng.integers(2) * rng.uniform(-2, 2, d))
        X = X + rng.choice([0, 0, 1e3]) * np.abs(X).max(axis=0)
    elif formulation == "one-class" and not is_sparse:
        X += rng.choice([0, 1, 5])
    settings = {"formulation": formulation, "sample_weight": weights}
    X, nu = sparse.csr_array(X) if is_sparse else X, rng.choice([0.01, 0.2, 0.5, 0.9, 1 - 1e-9, 1])
    if formulation == "one-class":
        return sb.Problem(X, nu=nu, **settings)
    if formulation == "nu-svc":
        y = targets > np.median(targets)
        y[:2] = True, False
        return sb.Problem(X, y, nu=nu * 2 * min(weights[y].sum(), weights[~y].sum()) / weights.sum(), **settings)
    scale, offset = 10.0 ** rng.choice([0, 0, -6, 6]), rng.choice([0, 0, 1e6]) if is_ill_scaled else 0
    targets = scale * (offset + (targets.round() if rng.random() < 0.3 else targets))
    C = 10.0 ** rng.choice([-6, -2, 0, 3, 6] if is_ill_scaled else [-6, -2, 0, 2])
    cost_scale = 1 if is_ill_scaled else scale
    if formulation == "nu-svr":
        return sb.Problem(X, targets, C=C * cost_scale, nu=nu, **settings)
    settings |= {"epsilon": scale * rng.choice([0, 0.1, 1, 3]), "intercept": rng.choice(["free", "none", "penalized"])}
    if rng.random() < 0.5:
        return sb.Problem(X, targets, "l2", C, **settings)
    return sb.Problem(X, targets, "l1", C * cost_scale, **settings)
