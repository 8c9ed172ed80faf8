"""Optima of tiny problems of the formulations other than C-SVC, in rational arithmetic and without `problem.form`."""

from fractions import Fraction
from itertools import product

import numpy as np
from hypothesis import strategies as st

import svmbench as sb

from .rational import compute_gram, solve_linear_system, to_fractions

OTHER_FORMULATIONS = ["epsilon-svr", "nu-svr", "nu-svc", "one-class"]


def build_exact_dual(problem):
    """Returns each variable's row, sign, linear term and cost, and the equalities as (coefficients, value)."""
    n, y, weights, nu = problem.n, to_fractions(problem.y), to_fractions(problem.weights), Fraction(problem.nu)
    if problem.formulation.endswith("svr"):
        rows, signs = np.tile(np.arange(n), 2), np.repeat([1, -1], n).astype(object)
        p = np.concatenate([y, -y]) - (Fraction(problem.epsilon) if problem.formulation == "epsilon-svr" else 0)
        weights = Fraction(problem.C) * weights
    else:
        rows, signs, p = np.arange(n), y, 0 * y
    if problem.formulation == "epsilon-svr":
        equalities = [(signs, 0)] if problem.intercept == "free" else []
    elif problem.formulation == "one-class":
        equalities = [(signs, nu * sum(weights))]
    else:
        equalities = [((signs == sign).astype(int).astype(object), nu * sum(weights) / 2) for sign in (1, -1)]
    return rows, signs, p, weights[rows], equalities


def compute_exact_solutions(problem):
    """Returns the optimum, and β at each optimal vertex: the best of the stationary points of all faces."""
    problem = problem.active
    rows, signs, p, costs, equalities = build_exact_dual(problem)
    H = np.outer(signs, signs) * (compute_gram(problem) + (problem.intercept == "penalized"))[np.ix_(rows, rows)]
    if problem.loss == "l2":
        H = H + np.diag(1 / costs)
    points = []
    for states in map(np.array, product("zf" if problem.loss == "l2" else "zfb", repeat=len(rows))):
        if problem.formulation == "epsilon-svr" and np.any((states != "z").reshape(2, -1).all(axis=0)):
            continue
        free, alpha = np.flatnonzero(states == "f"), np.where(states == "b", costs, Fraction(0))
        used = [(a, value) for a, value in equalities if a[free].any()]
        A = [[*H[j, free], *(a[j] for a, _ in used)] for j in free] + [[*a[free], *[0] * len(used)] for a, _ in used]
        unknowns = solve_linear_system(A, [*(p - H @ alpha)[free], *(value - a @ alpha for a, value in used)])
        if unknowns is None:
            continue
        alpha[free] = unknowns[: len(free)]
        is_in_box = min(alpha) >= 0 and (problem.loss == "l2" or max(alpha - costs) <= 0)
        if is_in_box and all(a @ alpha == value for a, value in equalities):
            points.append((p @ alpha - alpha @ H @ alpha / 2, (signs * alpha).reshape(-1, problem.n).sum(axis=0)))
    optimum = max(value for value, _ in points)
    return optimum, np.array([beta for value, beta in points if value == optimum])


def compute_exact_roles(betas):
    is_essential = (betas > 0).all(axis=0) | (betas < 0).all(axis=0)
    return np.select([is_essential, (betas != 0).any(axis=0)], ["essential", "optional"], "never")


@st.composite
def generate_tiny_problems(draw, formulation, is_degenerate=False):
    """With `is_degenerate`, the numbers are small and dyadic, so that ties are frequent and exact."""

    def choose(*values):
        return draw(st.sampled_from(values))

    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.integers(2, {"epsilon-svr": 4, "nu-svr": 3}.get(formulation, 5)))
    settings = {
        "formulation": formulation,
        "kernel": choose("linear", "linear", "rbf", "poly"),
        "degree": 2,
        "coef0": 1,
    }
    if is_degenerate:
        X, y = rng.integers(-1, 2, (n, choose(1, 2))), rng.integers(0, 4, n) / 2
        weights, C, epsilon, nu = rng.integers(1, 3, n), choose(0.25, 1, 16), choose(0, 0.25, 0.5), choose(0.25, 0.5, 1)
    else:
        scale = choose(1, 1, 1e-5, 1e5)
        X = rng.normal(size=(n, choose(1, 2))) + choose(0, 0, 30)
        y = scale * (rng.normal(size=n) + choose(0, 0, 1e6))
        weights = choose(np.ones(n), rng.uniform(0.1, 3, n))
        C, epsilon, nu = scale * choose(1e-3, 0.7, 1e4), scale * choose(0, 0.1, 0.7), choose(0.1, 0.3, 0.6, 0.9, 1)
    if formulation == "epsilon-svr":
        settings |= {"loss": choose("l1", "l1", "l2"), "intercept": choose("free", "free", "none", "penalized")}
    if formulation == "nu-svc":
        y = np.arange(n) % 2
        max_nu = 2 * np.bincount(y, weights).min() / weights.sum()
        nu = nu if nu < max_nu else np.floor(max_nu * 16 - 1e-9 * (not is_degenerate)) / 16 or max_nu / 2
    return sb.Problem(X, y, C=C, epsilon=epsilon, nu=nu, sample_weight=weights, gamma=0.5, **settings)
