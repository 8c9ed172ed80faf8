"""Pegasos (Shalev-Shwartz, Singer and Srebro, 2007) as an iterative plugin: one iterate for each epoch."""

import itertools

import numba
import numpy as np

import svmbench as sb


@numba.njit(fastmath=True)
def run_epoch(X, y, rows, regularization, step_count, subgradient_sum):
    """With the step size 1 / (regularization * t), w is `subgradient_sum` / (regularization * t)."""
    for t, i in enumerate(rows, step_count):
        if y[i] * (X[i] @ subgradient_sum) <= regularization * t:
            for j in range(X.shape[1]):
                subgradient_sum[j] += y[i] * X[i, j]


@sb.solver("pegasos", intercepts={"none"})
def solve(problem, tol, seed=0):
    rng, regularization = np.random.default_rng(seed), 1 / (problem.C * problem.n)
    subgradient_sum = np.zeros(problem.d)
    for epoch in itertools.count():
        run_epoch(problem.X, problem.y, rng.permutation(problem.n), regularization, epoch * problem.n, subgradient_sum)
        yield sb.Solution(w=subgradient_sum / (regularization * (epoch + 1) * problem.n))
