"""The certificate of any solution, good or damaged, contains the optimum, in every formulation."""

from fractions import Fraction

import numpy as np
import pytest
from helpers.rational_formulations import OTHER_FORMULATIONS, compute_exact_solutions, generate_tiny_problems
from helpers.reference_cases import build_case_problem, list_formulation_cases
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import svmbench as sb


def list_variants(problem, solution, rng):
    """`solution`, and copies with errors of every size in each of its parts."""
    beta, b = solution.dual_coef, solution.b
    variants = [
        solution,
        sb.Solution(dual_coef=beta, b=b),
        sb.Solution(dual_coef=0 * beta),
        sb.Solution(dual_coef=-beta),
    ]
    for size in 1e-16, 1e-13, 1e-9, 1e-3, 1, 1e3:
        noise = size * rng.normal(size=problem.n)
        variants += [
            sb.Solution(dual_coef=beta * (1 + noise), b=b),
            sb.Solution(dual_coef=beta * (1 + size), b=b * (1 + size)),
            sb.Solution(dual_coef=beta + np.abs(beta).max() * noise, b=b * (1 + noise[0])),
            sb.Solution(alpha=solution.alpha + size * rng.random(len(solution.alpha)), b=b),
        ]
        if problem.kernel == "linear":
            variants.append(sb.Solution(w=solution.w * (1 + noise[0]), b=b))
    return variants


@pytest.mark.parametrize("formulation", OTHER_FORMULATIONS)
@settings(max_examples=25)
@given(data=st.data())
def test_bounds_contain_exact_optimum(formulation, data):
    problem = data.draw(generate_tiny_problems(formulation, is_degenerate=data.draw(st.booleans())))
    optimum, betas = compute_exact_solutions(problem)
    b = sb.solve(problem, "smo", tol=1e-12).b
    exact = sb.Solution(dual_coef=betas[0].astype(float), b=b).bind_problem(problem)
    for solution in list_variants(problem, exact, np.random.default_rng(0)):
        certificate = sb.certify(problem, solution)
        assert certificate.defect is None
        assert Fraction(certificate.lower) <= optimum <= Fraction(certificate.upper)
        assert optimum == 0 or not certificate.zero_scale or abs(optimum) < 1e-13 * certificate.zero_scale


@pytest.mark.parametrize("case", list_formulation_cases("cases"))
def test_bounds_contain_reference_optimum(case):
    problem = build_case_problem(case)
    rounding = 2**-52 * abs(case["objective"])
    for solution in list_variants(problem, sb.analyze(problem).solution, np.random.default_rng(0)):
        certificate = sb.certify(problem, solution)
        assert certificate.lower - rounding <= case["objective"] <= certificate.upper + rounding


@pytest.mark.parametrize("factor", [1e-6, 0.37, 1e6])
@pytest.mark.parametrize("parts", [("dual_coef",), ("alpha", "w"), ("w",)])
def test_nu_svc_accepted_at_any_scale(parts, factor):
    data = sb.load("overlap[n=40]")
    problem = sb.Problem(data.X, data.y, formulation="nu-svc", nu=0.7)
    optimum = sb.analyze(problem).solution
    scaled = sb.Solution(**{name: factor * getattr(optimum, name) for name in (*parts, "b")})
    assert sb.certify(problem, scaled).gap < 1e-12
    assert scaled.bind_problem(problem).w == pytest.approx(optimum.w)


def test_tiny_optimum_is_not_taken_for_zero():
    problem = sb.Problem([[0.0], [1.0]], [0, 0.2 + 1e-9], formulation="epsilon-svr", epsilon=0.1)
    certificate = sb.certify(problem, sb.Solution(w=[2e-9], b=0.1))  # twice the optimal w
    assert certificate.zero_scale == 0 and certificate.gap > 0.5


def test_zero_optimum_measured_against_scale():
    X = [[1.0], [-1.0], [2.0], [-2.0]]
    problem = sb.Problem(X, formulation="one-class", nu=0.5)
    near, far = (sb.certify(problem, sb.Solution(alpha=[1, 1 - error, error, 0])) for error in (1e-9, 0.1))
    assert near.zero_scale == far.zero_scale == pytest.approx(2**2 * 2.5 / 2)
    assert near.gap < 1e-8 and far.gap > 1e-2


@pytest.mark.parametrize("formulation", ["nu-svc", "one-class"])
@pytest.mark.parametrize("distortion", ["outlier", "constant column", "large feature", "tiny weights"])
def test_large_values_do_not_make_optimum_appear_zero(formulation, distortion):
    data = sb.load("overlap[n=60,d=3]")
    X, settings = data.X + 1, {}
    if distortion == "outlier":
        X[0, 0], settings = 999, {"kernel": "poly", "gamma": 1, "coef0": 1}
    elif distortion == "constant column":
        X[:, 0] = 1e13
    elif distortion == "large feature":
        X[:, 0] = (X[:, 0] - 1) * 1e13
    else:
        settings = {"sample_weight": np.full(60, 1e-170)}
    problem = sb.Problem(X, data.y, formulation=formulation, nu=0.7, **settings)
    certificate = sb.certify(problem, sb.Solution(dual_coef=np.zeros(60), b=1.0))
    assert certificate.zero_scale == 0 and certificate.gap > 0.5


def test_wrong_length_is_defect():
    problem = sb.Problem([[0.0], [1.0]], [0, 1], formulation="epsilon-svr")
    assert sb.certify(problem, sb.Solution(alpha=[1, 1])).defect == "alpha has the shape (2,), not (4,)"
    assert sb.certify(problem, sb.Solution(dual_coef=[1])).defect == "dual_coef has the shape (1,), not (2,)"


@pytest.mark.parametrize(("size", "repair"), [(1e-20, 5e-21), (0.5, 0.25)])
def test_repair_at_zero_regression_optimum_is_relative_to_costs(size, repair):
    problem = sb.Problem([[0.0], [1.0]], [2.5, 2.5], formulation="epsilon-svr")
    assert sb.certify(problem, sb.Solution(dual_coef=[size, 0], b=2.5)).repair == repair


@pytest.mark.parametrize("formulation", ["nu-svc", "one-class"])
def test_zero_optimum_is_recognised_in_sparse_data(formulation):
    X = sparse.csr_array([[1.0, 0], [-1, 0], [0, 1], [0, -1]])
    problem = sb.Problem(X, [1, 1, -1, -1], formulation=formulation)
    assert sb.certify(problem, sb.Solution(alpha=[0.5] * 4)).zero_scale > 0
