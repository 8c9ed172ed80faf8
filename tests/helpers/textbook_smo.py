"""A correct, minimal solver: SMO on the maximal violating pair. seeded_bugs.py edits its source text."""

import numpy as np
from scipy import sparse

import svmbench as sb


def compute_kernel_matrix(problem):
    X = problem.X.toarray() if sparse.issparse(problem.X) else problem.X
    if problem.kernel == "precomputed":
        return X
    if problem.kernel == "rbf":
        distances = ((X[:, None] - X[None]) ** 2).sum(axis=2)
        return np.exp(-problem.gamma * distances)
    if problem.kernel == "poly":
        return (problem.gamma * X @ X.T + problem.coef0) ** problem.degree
    return X @ X.T


@sb.solver("textbook", losses={"l1", "l2"}, kernels={"linear", "rbf", "poly", "precomputed"}, sparse=True, weights=True)
def solve(problem, tol):
    tol = tol or 1e-3
    y, n = problem.y, problem.n
    costs = problem.C * problem.weights
    K = compute_kernel_matrix(problem)
    box = costs
    if problem.loss == "l2":
        K, box = K + np.diag(1 / costs), np.full(n, np.inf)
    alpha = np.zeros(n)
    score = y.copy()  # y − K (α y): the b that would put each row on the margin
    status = "stopped"
    for _ in range(5000):
        can_increase = np.where(y > 0, alpha < box, alpha > 0)
        can_decrease = np.where(y > 0, alpha > 0, alpha < box)
        i, j = np.where(can_increase, score, -np.inf).argmax(), np.where(can_decrease, score, np.inf).argmin()
        if score[i] - score[j] < tol:
            status = "optimal"
            break
        curvature = max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
        max_step_i = box[i] - alpha[i] if y[i] > 0 else alpha[i]
        max_step_j = alpha[j] if y[j] > 0 else box[j] - alpha[j]
        step = min((score[i] - score[j]) / curvature, max_step_i, max_step_j)
        alpha[i] += y[i] * step
        alpha[j] -= y[j] * step
        score -= step * (K[i] - K[j])
    b = (score[i] + score[j]) / 2
    return sb.Solution(alpha=alpha, b=b, status=status)
