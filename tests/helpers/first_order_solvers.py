"""Correct first-order methods for the linear kernel. The option `bug` makes each solve another problem.

It is also a plugin file. `epochs` ends a generator, so that a test does not depend on the machine's speed.
"""

import warnings
from itertools import count, islice

import numpy as np

import svmbench as sb

BUGS = {
    "": lambda problem: {},
    "half_C": lambda problem: {"C": problem.C / 2},
    "double_C": lambda problem: {"C": 2 * problem.C},
    "C_over_n": lambda problem: {"C": problem.C / problem.n},
    "l2": lambda problem: {"loss": "l2"},
    "squared_hinge": lambda problem: {"loss": "l2", "C": 2 * problem.C},
    "penalized_intercept": lambda problem: {"intercept": "penalized"},
    "no_intercept": lambda problem: {"intercept": "none"},
    "no_weights": lambda problem: {"sample_weight": None},
}


def apply_bug(problem, bug):
    return problem.replace(**BUGS[bug](problem))


def count_epochs(epochs):
    return islice(count(1), epochs)


@sb.solver("pegasos", intercepts={"none"})
def run_pegasos(problem, tol, seed=0, bug="", epochs=None):
    problem = apply_bug(problem, bug)
    A, rng = problem.y[:, None] * problem.X, np.random.default_rng(seed)
    scale, total, w, step_count = problem.C * problem.n, np.zeros(problem.d), np.zeros(problem.d), 0
    for _ in count_epochs(epochs):
        for row in A[rng.integers(problem.n, size=problem.n)]:
            step_count += 1
            if row @ w < 1:
                total += row
            w = total * (scale / step_count)
        yield sb.Solution(w=w)


@sb.solver("sdca", intercepts={"none", "penalized"}, weights=True)
def run_sdca(problem, tol, seed=0, bug="", epochs=None):
    problem = apply_bug(problem, bug)
    has_intercept = problem.intercept == "penalized"
    A = problem.y[:, None] * np.column_stack([problem.X, np.full(problem.n, float(has_intercept))])
    box, ridge, rng = problem.box, problem.ridge, np.random.default_rng(seed)
    curvature = np.maximum((A * A).sum(axis=1) + ridge, 1e-12)
    alpha, w = np.zeros(problem.n), np.zeros(problem.d + 1)
    for _ in count_epochs(epochs):
        for i in rng.permutation(problem.n):
            updated = min(max(alpha[i] + (1 - A[i] @ w - ridge[i] * alpha[i]) / curvature[i], 0), box[i])
            w += (updated - alpha[i]) * A[i]
            alpha[i] = updated
        yield sb.Solution(alpha=alpha, w=w[:-1], b=w[-1])


@sb.solver("descent", losses={"l2"}, weights=True)
def run_gradient_descent(problem, tol, bug="", epochs=None, step_factor=1.0, decay=0.0):
    problem = apply_bug(problem, bug)
    A = problem.y[:, None] * np.column_stack([problem.X, np.full(problem.n, float(problem.intercept != "none"))])
    penalty = np.append(np.ones(problem.d), problem.intercept == "penalized")
    step, w = step_factor / (1 + problem.costs.max() * np.linalg.norm(A, 2) ** 2), np.zeros(problem.d + 1)
    for epoch in count_epochs(epochs):
        w -= step / epoch**decay * (penalty * w - A.T @ (problem.costs * np.maximum(1 - A @ w, 0)))
        yield sb.Solution(w=w[:-1], b=w[-1])


@sb.solver("sgd_classifier", stopping="iterations", weights=True)
def run_sgd_classifier(problem, max_iter, seed=0, bug=""):
    from sklearn.linear_model import SGDClassifier

    problem = apply_bug(problem, bug)
    model = SGDClassifier(alpha=1 / (problem.C * problem.n), max_iter=max_iter, tol=None, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        model.set_params(fit_intercept=problem.intercept != "none")
        model.fit(problem.X, problem.y, sample_weight=problem.weights)
    return sb.Solution(w=model.coef_[0], b=model.intercept_[0])
