"""At extreme scales our solvers stop after a bounded number of iterations, and claim only what is certified."""

import numpy as np
import pytest
from helpers.extreme_problems import make_extreme_problem

import svmbench as sb

pytestmark = pytest.mark.filterwarnings("error")

MAX_ITERATIONS = {"smo": 500_000, "ipm": 1000}


def solve_and_assert_valid_status(problem, solver):
    solution = sb.solve(problem, solver, 1e-6)
    certificate = sb.certify(problem, solution)
    assert solution.iterations <= MAX_ITERATIONS[solver]
    assert solution.status != "optimal" or certificate.gap <= 1e-6
    assert solution.status != "infeasible" or problem.loss == "hard"
    assert solution.status != "stopped" or certificate.defect is None
    return solution


@pytest.mark.parametrize(
    "problem",
    [
        sb.Problem(np.full((5, 1), 1e3), [0, 1, 0, 1, 1], "l2", 1e6, "poly", gamma=1e4, degree=2),
        sb.Problem(1e8 + np.array([[1, -2], [0, -1], [-2, 1], [0, -2]]) / 1e3, [1, 0, 0, 1], C=1e14,
                   intercept="none", sample_weight=[1e-3, 1e2, 1e-2, 1e4]),
        sb.Problem([[0], [1], [2], [3]], [0, 1, 0, 1], C=1e40, kernel="rbf", gamma=1e-40),
        sb.Problem([[0], [1]], [0, 1], "l2", C=1e-317),
        sb.Problem([[-3e-42], [1e-42]], [0, 1], "hard", kernel="poly", gamma=1),
    ],
    ids=repr,
)  # fmt: skip
def test_smo_stops_where_float64_cannot_certify(problem):
    solve_and_assert_valid_status(problem, "smo")


@pytest.mark.parametrize("exponent", [66, 72, 76])
def test_smo_reaches_large_bound_with_zero_curvature(exponent):
    # One point is in both classes, so w = 0 and both multipliers equal C.
    problem = sb.Problem([[1], [1]], [0, 1], C=2.0**exponent, intercept="none")
    solution = solve_and_assert_valid_status(problem, "smo")
    assert solution.status == "optimal" and solution.alpha == pytest.approx([problem.C] * 2, rel=1e-6)


def test_ipm_status_valid_under_cancellation():
    solve_and_assert_valid_status(sb.Problem([[-3], [1], [-3], [-1]], [1, 1, 0, 0], "l2", 2.0**254), "ipm")


@pytest.mark.parametrize("seed", range(100))
def test_status_valid_on_seeded_problems(seed):
    try:
        problem = make_extreme_problem(seed)
    except sb.SvmbenchError as error:
        assert "overflows" in str(error)  # noqa: PT017
        return
    solve_and_assert_valid_status(problem, "smo")
    if problem.kernel == "linear":
        solve_and_assert_valid_status(problem, "ipm")
