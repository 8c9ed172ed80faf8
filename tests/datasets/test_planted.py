"""The planted optimum, verified in rational arithmetic with no solver."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import svmbench as sb
from svmbench.datasets.planted import plant

to_fractions = np.vectorize(Fraction, otypes=[object])

ANY_C = st.sampled_from([1e-3, 0.1, 1 / 3, 1.0, 2.0, 10.0, 1e6])
POWERS_OF_TWO = st.sampled_from([2.0**k for k in range(-7, 8)])
PLANT_OPTIONS = st.one_of(
    st.fixed_dictionaries({"loss": st.sampled_from(["hard", "l1"]), "C": ANY_C, "unique": st.booleans()}),
    st.fixed_dictionaries({"loss": st.just("l2"), "C": POWERS_OF_TWO}),
    st.fixed_dictionaries({"b_interval": st.just(True), "C": POWERS_OF_TWO}),
)


def compute_primal_objective(problem, w, b):
    slack = np.maximum(0, 1 - to_fractions(problem.y) * (to_fractions(problem.X) @ w + b))
    if problem.loss == "hard":
        return np.inf if slack.any() else w @ w / 2
    return w @ w / 2 + Fraction(problem.C) * (slack.sum() if problem.loss == "l1" else slack @ slack / 2)


def compute_dual_objective(problem, alpha):
    y = to_fractions(problem.y)
    assert alpha @ y == 0 and alpha.min() >= 0
    assert problem.loss != "l1" or alpha.max() <= Fraction(problem.C)
    w = (alpha * y) @ to_fractions(problem.X)
    return alpha.sum() - w @ w / 2 - (alpha @ alpha / (2 * Fraction(problem.C)) if problem.loss == "l2" else 0)


def compute_null_space(A):
    """Yield a basis of the null space of A, by exact Gauss-Jordan elimination."""
    A, pivots = A.copy(), []
    for j in range(A.shape[1]):
        k = len(pivots)
        if (i := next((i for i in range(k, len(A)) if A[i, j]), None)) is not None:
            A[[k, i]] = A[[i, k]]
            row = A[k] / A[k, j]
            A -= np.outer(A[:, j], row)
            A[k] = row
            pivots.append(j)
    for j in sorted(set(range(A.shape[1])) - set(pivots)):
        v = to_fractions(np.zeros(A.shape[1]))
        v[j], v[pivots] = Fraction(1), -A[: len(pivots), j]
        yield v


def assert_exactly_optimal(planted):
    problem, w = planted.problem, to_fractions(planted.w)
    optimum = compute_dual_objective(problem, to_fractions(planted.alpha))
    assert float(optimum) == planted.objective
    low, high = map(Fraction, planted.b_interval)
    assert compute_primal_objective(problem, w, low) == optimum == compute_primal_objective(problem, w, high)
    step = Fraction(1, 10**30)
    assert (
        compute_primal_objective(problem, w, low - step) > optimum < compute_primal_objective(problem, w, high + step)
    )


@given(st.integers(6, 70), st.integers(1, 12), PLANT_OPTIONS, st.integers(0, 10**6))
def test_optimum_and_roles_are_exact(n, d, options, seed):
    planted = plant(n, d, seed=seed, **options)
    problem, alpha, roles = planted.problem, to_fractions(planted.alpha), planted.roles
    assert problem.X.shape == (n, d)
    assert_exactly_optimal(planted)
    assert (planted.b_interval[0] < planted.b_interval[1]) == options.get("b_interval", False)
    assert ("optional" not in roles) == options.get("unique", True)

    X, y = to_fractions(problem.X), to_fractions(problem.y)
    margins = y * (X @ to_fractions(planted.w) + Fraction(sum(planted.b_interval)) / 2)
    assert set(roles[margins > 1]) <= {"never"} and set(roles[margins < 1]) <= {"essential"}
    margin_rows = np.flatnonzero(margins == 1)
    assert all(alpha[margin_rows] > 0) and "never" not in roles[margin_rows]
    # A margin row outside the null space has one α in every solution. For each other row, find a solution without it.
    null_vectors = list(
        compute_null_space(
            (np.column_stack([X[margin_rows], to_fractions(np.ones(len(margin_rows)))]) * y[margin_rows, None]).T
        )
    )
    for k, row in enumerate(margin_rows):
        assert (roles[row] == "optional") == any(vector[k] for vector in null_vectors)
        if roles[row] == "optional":
            assert compute_dual_objective(problem, eliminate_row(row, alpha, X, y, roles)) == compute_dual_objective(
                problem, alpha
            )


def eliminate_row(row, alpha, X, y, roles):
    """Return an optimal α with α[row] = 0, by shifting α among three optional rows, one the midpoint of the others."""
    optional_rows = [i for i in np.flatnonzero(roles == "optional") if y[i] == y[row]]
    for middle, left, right in (
        (m, i, j) for m in optional_rows for i in optional_rows for j in optional_rows if len({m, i, j}) == 3
    ):
        if row in (middle, left) and all(2 * X[middle] == X[left] + X[right]):
            shifted_alpha = alpha.copy()
            shifted_alpha[[middle, left, right]] += np.array([2, -1, -1]) * (alpha[row] / (-2 if row == middle else 1))
            if shifted_alpha.min() >= 0:
                assert shifted_alpha[row] == 0
                return shifted_alpha
    pytest.fail(f"no optimal solution has α = 0 in row {row}")


@pytest.mark.parametrize(
    ("n", "d", "options"),
    [(4000, 3, {"C": 0.1}), (24, 600, {"loss": "l2"}), (300, 70, {"unique": False}), (2000, 5, {"b_interval": True})],
)
def test_large_problems_are_exact(n, d, options):
    assert_exactly_optimal(plant(n, d, **options))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"loss": "l2", "unique": False}, "α is unique"),
        ({"b_interval": True, "unique": False}, "α is unique"),
        ({"loss": "hard", "b_interval": True}, "b is unique"),
        ({"loss": "l2", "C": 0.1}, "power of two"),
    ],
)
def test_invalid_options_are_rejected(options, cause):
    with pytest.raises(sb.SvmbenchError, match=cause):
        plant(20, 2, **options)


def test_dataset_matches_planted_problem():
    data, problem = sb.load("planted[n=40,d=3,C=4,seed=7]"), plant(40, 3, C=4, seed=7).problem
    assert np.array_equal(data.X, problem.X) and np.array_equal(data.y, problem.y)
