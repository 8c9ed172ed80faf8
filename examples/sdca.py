"""Stochastic dual coordinate ascent (Shalev-Shwartz and Zhang, 2013) as an iterative plugin."""

import numba
import numpy as np

import svmbench as sb


@numba.njit(fastmath=True)
def run_epoch(X, y, rows, C, squared_norms, alpha, w):
    """Maximises the dual objective in one multiplier at a time, and keeps w equal to w(alpha)."""
    for i in rows:
        slack = 1 - y[i] * (X[i] @ w)
        new_alpha = min(max(alpha[i] + slack / squared_norms[i], 0), C) if squared_norms[i] else C
        if new_alpha != alpha[i]:
            for j in range(X.shape[1]):
                w[j] += (new_alpha - alpha[i]) * y[i] * X[i, j]
            alpha[i] = new_alpha


@sb.solver("sdca", intercepts={"none"})
def solve(problem, tol, seed=0):
    rng, squared_norms = np.random.default_rng(seed), (problem.X**2).sum(axis=1)
    alpha, w = np.zeros(problem.n), np.zeros(problem.d)
    while True:
        run_epoch(problem.X, problem.y, rng.permutation(problem.n), problem.C, squared_norms, alpha, w)
        yield sb.Solution(alpha=alpha, w=w)
