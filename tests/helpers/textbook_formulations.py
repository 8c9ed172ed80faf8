"""A correct, minimal SMO for the four formulations other than C-SVC. seeded_bugs.py edits its source text."""

import numpy as np

import svmbench as sb


def fill_multipliers(box, total):
    """LIBSVM's feasible start: the first multipliers are at their bounds."""
    return np.clip(total - (np.cumsum(box) - box), 0, box)


def build_dual(problem):
    """The sign, linear term, bound and starting value of each variable."""
    n, y, weights, nu, epsilon = problem.n, problem.y, problem.weights, problem.nu, problem.epsilon
    total = nu * weights.sum()
    if problem.formulation == "one-class":
        return np.ones(n), np.zeros(n), weights, fill_multipliers(weights, total)
    if problem.formulation == "nu-svc":
        alpha = np.zeros(n)
        for rows in (y > 0, y < 0):
            alpha[rows] = fill_multipliers(weights[rows], total / 2)
        return y, np.zeros(n), weights, alpha
    signs, costs = np.repeat([1.0, -1.0], n), problem.C * weights
    if problem.formulation == "nu-svr":
        start = fill_multipliers(costs, problem.C * total / 2)
        return signs, np.append(y, -y), np.tile(costs, 2), np.tile(start, 2)
    return signs, np.append(y - epsilon, -y - epsilon), np.tile(costs, 2), np.zeros(2 * n)


def compute_level(score, can_increase, can_decrease):
    """The middle of the interval that the KKT conditions allow, or its finite end."""
    ends = np.array([score[can_increase].max(initial=-np.inf), score[can_decrease].min(initial=np.inf)])
    return ends[np.isfinite(ends)].mean()


@sb.solver(
    "textbook",
    formulations={"epsilon-svr", "nu-svr", "nu-svc", "one-class"},
    losses={"l1", "l2"},
    kernels={"linear", "rbf"},
    weights=True,
)
def solve(problem, tol):
    tol = tol or 1e-3
    signs, linear_terms, box, alpha = build_dual(problem)
    rows = np.arange(len(signs)) % problem.n
    K = problem.gram()[np.ix_(rows, rows)]
    if problem.loss == "l2":
        K, box = K + np.diag(1 / box), np.full(len(box), np.inf)
    # The nu forms fix the sum of each sign, so a pair has one sign.
    groups = [signs > 0, signs < 0] if problem.formulation.startswith("nu") else [signs != 0]
    score = signs * linear_terms - K @ (alpha * signs)
    status = "stopped"
    for _ in range(5000):
        can_increase = np.where(signs > 0, alpha < box, alpha > 0)
        can_decrease = np.where(signs > 0, alpha > 0, alpha < box)
        highs = [np.where(can_increase & group, score, -np.inf) for group in groups]
        lows = [np.where(can_decrease & group, score, np.inf) for group in groups]
        violation, i, j = max((h.max() - w.min(), h.argmax(), w.argmin()) for h, w in zip(highs, lows, strict=True))
        if violation < tol:
            status = "optimal"
            break
        curvature = max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
        max_step_i = box[i] - alpha[i] if signs[i] > 0 else alpha[i]
        max_step_j = alpha[j] if signs[j] > 0 else box[j] - alpha[j]
        step = min(violation / curvature, max_step_i, max_step_j)
        alpha[i] += signs[i] * step
        alpha[j] -= signs[j] * step
        score -= step * (K[i] - K[j])
    levels = [compute_level(score, can_increase & group, can_decrease & group) for group in groups]
    b = np.mean(levels)
    beta = np.bincount(rows, alpha * signs)
    return sb.Solution(dual_coef=beta, b=b, status=status)
