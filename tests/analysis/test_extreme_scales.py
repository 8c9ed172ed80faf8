"""At extreme scales a role is correct or undecided, and every failure is an SvmbenchError that names its cause."""

from fractions import Fraction

import numpy as np
import pytest
from helpers import rational
from helpers.extreme_problems import make_extreme_problem
from scipy import sparse

import svmbench as sb
from svmbench.analysis.enclosing_ball import compute_enclosing_radius

pytestmark = pytest.mark.filterwarnings("error")


def assert_roles_exact_or_undecided(problem, optimum):
    decided = optimum.roles != "undecided"
    assert optimum.roles[decided].tolist() == rational.compute_roles(problem)[decided].tolist()


def build_rank_one_problem(features, y, scale, **settings):
    return sb.Problem(np.outer(features, features) * scale, y, kernel="precomputed", **settings)


@pytest.mark.parametrize(
    "problem",
    [
        *(build_rank_one_problem([3, 1, 1], [1, -1, 1], 2.0**exponent) for exponent in (30, 44, 50, 60)),
        sb.Problem([[-3 / 2**14, 0], [1 / 2**14, -2048], [1 / 2**14, -1024], [-2 / 2**14, -3072], [1 / 2**14, 2048]],
                   [0, 0, 0, 1, 1], C=2),
        sb.Problem([[1], [2], [-1]], [1, 1, 0], intercept="penalized", sample_weight=[1e-30, 1, 1]),
        sb.Problem(sparse.csr_array([[1e-250], [2e-250], [3e-250]]), [0, 0, 1]),
        sb.Problem([[1], [1], [2], [-1]], [1, 1, 0, 1], C=1e-250),
        sb.Problem([[1e-200], [0], [3e-200]], [1, 0, 1], kernel="poly", gamma=1, degree=2),
        sb.Problem([[-2, -2], [1, 1], [-1, 1], [2, -2], [-1, -2]], [1, 0, 0, 1, 1], C=2**-6, kernel="rbf",
                   gamma=2**-20),
        sb.Problem([[1], [1], [-1]], [1, 1, 0], sample_weight=[1e30, 1, 1]),
        sb.Problem([[0, 0], [512, -512], [0, -768], [0, 256]], [1, 0, 0, 1], C=8, kernel="poly", gamma=4, degree=2,
                   coef0=1, intercept="none"),
    ],
    ids=repr,
)  # fmt: skip
def test_roles_with_differences_below_rounding_error(problem):
    assert_roles_exact_or_undecided(problem, sb.analyze(problem))


def test_huge_cost_does_not_widen_the_intercept_interval():
    optimum = sb.analyze(sb.Problem([[-1], [1], [3], [9]], [0, 1, 1, 1], sample_weight=[1, 1, 1, 1e30]))
    assert optimum.b_interval == pytest.approx((0, 0), abs=1e-12)
    assert optimum.roles.tolist() == ["essential", "essential", "never", "never"]


@pytest.mark.parametrize("exponent", [-60, 0, 60])
def test_ties_decided_under_uniform_scaling(exponent):
    X = np.array([[-1, 0], [1, -1], [1, 0], [1, 1], [3, 0]]) * 2.0**exponent
    optimum = sb.analyze(sb.Problem(X, [0, 1, 1, 1, 1], C=4.0**-exponent))
    assert optimum.roles.tolist() == ["essential", "optional", "optional", "optional", "never"]


@pytest.mark.parametrize("call", [sb.analyze, lambda problem: sb.structural_risk(problem, [problem.C])])
def test_problem_beyond_float64_rejected(call):
    with pytest.raises(sb.SvmbenchError, match=r"beyond float64.*scale the features"):
        call(sb.Problem([[0], [2e40], [-1e40]], [1, -1, -1], C=1e14))


@pytest.mark.parametrize("scale", [1e-120, 1e90])
def test_enclosing_radius_at_extreme_scales(scale):
    problem = sb.Problem(np.array([[0], [1], [4]]) * scale, [0, 1, 1])
    assert compute_enclosing_radius(problem) / scale == pytest.approx(2)


@pytest.mark.parametrize("seed", range(50))
def test_analysis_matches_rational_arithmetic_or_raises(seed):
    try:
        problem = make_extreme_problem(seed)
        optimum = sb.analyze(problem)
    except sb.NotSeparable:
        assert rational.compute_exact_optimum(problem) is None
    except sb.SvmbenchError as error:
        assert "beyond float64" in str(error) or "overflows" in str(error)  # noqa: PT017
    else:
        if problem.kernel != "rbf":  # 60 digits of exp do not suffice at these scales
            assert (
                Fraction(optimum.certificate.lower)
                <= rational.compute_exact_optimum(problem)
                <= Fraction(optimum.certificate.upper)
            )
            assert_roles_exact_or_undecided(problem, optimum)
