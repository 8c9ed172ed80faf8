"""`analyze` and `compare` on the formulations other than C-SVC."""

from fractions import Fraction

import numpy as np
import pytest
from helpers.rational_formulations import (
    OTHER_FORMULATIONS,
    compute_exact_roles,
    compute_exact_solutions,
    generate_tiny_problems,
)
from helpers.reference_cases import build_case_problem, list_formulation_cases
from hypothesis import given, settings
from hypothesis import strategies as st

import svmbench as sb


@pytest.mark.parametrize("case", [*list_formulation_cases("cases"), *list_formulation_cases("data")])
def test_reference_case_reproduced(case):
    optimum = sb.analyze(build_case_problem(case))
    low, high = case.get("objective_bounds", [case.get("objective")] * 2)
    assert optimum.objective == pytest.approx(low, rel=1e-9, abs=0) and optimum.certificate.gap <= 1e-9
    assert optimum.certificate.lower <= high + 2**-52 * abs(high) and "undecided" not in optimum.roles
    assert bool(optimum.note) == (low == 0)
    if "may_support" in case:
        assert np.count_nonzero(optimum.roles != "never") == case["may_support"]
    if "w" in case:
        assert optimum.solution.w == pytest.approx(case["w"], rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("formulation", OTHER_FORMULATIONS)
@settings(max_examples=40)
@given(data=st.data())
def test_roles_match_rational_arithmetic(formulation, data):
    problem = data.draw(generate_tiny_problems(formulation, is_degenerate=True))
    (objective, betas), optimum = compute_exact_solutions(problem), sb.analyze(problem)
    assert optimum.objective == pytest.approx(float(objective), rel=1e-11, abs=0)
    is_decided = optimum.roles != "undecided"
    assert optimum.roles[is_decided].tolist() == compute_exact_roles(betas)[is_decided].tolist()
    assert is_decided.all() or problem.kernel == "rbf"
    assert optimum.alpha_unique in (None, bool((betas == betas[0]).all()))
    assert optimum.support_range[0] <= np.count_nonzero(betas, axis=1).min()
    for witness in optimum.witnesses:
        assert sb.certify(problem, witness).gap < 1e-9


def test_nu_svc_equals_c_svc_at_equivalent_C():
    data = sb.load("overlap[n=60]")
    nu_optimum = sb.analyze(sb.Problem(data.X, data.y, formulation="nu-svc", nu=0.55))
    c_optimum = sb.analyze(sb.Problem(data.X, data.y, C=nu_optimum.equivalent_C))
    assert nu_optimum.solution.w * nu_optimum.equivalent_C == pytest.approx(c_optimum.solution.w, rel=1e-9)
    assert (nu_optimum.margin, nu_optimum.vc_bound) == pytest.approx((c_optimum.margin, c_optimum.vc_bound))
    assert nu_optimum.training_errors == c_optimum.training_errors
    assert nu_optimum.margin_violations <= 0.55 * 60 <= nu_optimum.support_range[0]


def test_nu_svr_equals_epsilon_svr_at_its_epsilon():
    data = sb.load("wave[n=50]")
    problem = sb.Problem(data.X, data.y, kernel="rbf", formulation="nu-svr", nu=0.3)
    nu_optimum = sb.analyze(problem)
    optimum = sb.analyze(problem.replace(formulation="epsilon-svr", epsilon=nu_optimum.epsilon_interval[0]))
    assert nu_optimum.solution.dual_coef == pytest.approx(optimum.solution.dual_coef, abs=1e-8)
    assert optimum.row_margins == pytest.approx(data.y - optimum.solution.predict(data.X))


def test_intervals_where_no_row_is_free():
    # With x = 0 the model is a constant, and the two outer targets are the support vectors.
    X, targets = np.zeros((4, 1)), [0.0, 1.0, 3.0, 7.0]
    optimum = sb.analyze(sb.Problem(X, targets, formulation="nu-svr", nu=0.5))
    assert optimum.epsilon_interval == (1, 3.5) and optimum.b_interval == (1.5, 4)
    assert optimum.roles.tolist() == ["essential", "never", "never", "essential"]
    # w = 3 and the values of w·x are 3, 6, 9 and 12, of which the first two are support vectors.
    assert sb.analyze(sb.Problem([[1], [2], [3], [4]], formulation="one-class", nu=0.5)).b_interval == (-9, -6)
    assert sb.analyze(sb.Problem([[1], [2]], formulation="one-class", nu=1)).b_interval == (-np.inf, -6)


def test_remainder_of_inexact_nu_has_support_vector():
    assert 10 * Fraction(0.2) > 2 > 10 * Fraction(0.3) - 1
    X = np.arange(1.0, 11.0)[:, None]
    counts = [sb.analyze(sb.Problem(X, formulation="one-class", nu=nu)).support_range for nu in (0.2, 0.3, 0.5)]
    assert counts == [(3, 3), (3, 3), (5, 5)]


@pytest.mark.parametrize("formulation", OTHER_FORMULATIONS)
def test_differences_between_duplicates_are_optional(formulation):
    data = sb.load("duplicated[n=40]")
    y = data.y if formulation == "nu-svc" else data.X[:, 0] ** 2
    problem = sb.Problem(data.X + 3, y, formulation=formulation, nu=0.63)
    dense, sparse = sb.analyze(problem).witnesses
    (pair,) = sb.compare(problem, {"dense": dense, "sparse": sparse}).itertuples()
    assert pair.n_differ == pair.n_optional > 0 and pair.w_distance <= pair.w_bound < 1e-3
