"""smo's shortcuts: the search in float32, and the single compiled call for a small problem."""

import numpy as np
import pytest
from scipy import sparse

import svmbench as sb
from svmbench.solvers import smo
from svmbench.solvers.smo import mixed_precision, one_block
from svmbench.solvers.smo.driver import solve_to_tolerance

ROW_COUNT = mixed_precision.MIN_ROW_COUNT


def make_problem(row_count, feature_count=6, density=1.0, **settings):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, feature_count)) * (rng.random((row_count, feature_count)) < density)
    y = X[:, :3].sum(axis=1) + 0.5 * rng.normal(size=row_count)
    is_regression = settings.get("formulation", "").endswith("svr")
    return sb.Problem(sparse.csr_array(X) if density < 1 else X, y if is_regression else y > 0, **settings)


def start_in_float32(problem, tol):
    loop = smo._start_cold(problem, tol, lambda: 1e9)
    assert loop.provider.dtype == np.float32
    return loop


@pytest.mark.parametrize("tol", [1e-4, 1e-8])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"C": 10},
        {"loss": "l2", "intercept": "none"},
        {"kernel": "poly", "C": 0.1, "coef0": 1, "degree": 2},
        {"feature_count": 300, "density": 0.2},
        {"formulation": "epsilon-svr", "intercept": "penalized"},
        {"formulation": "nu-svr"},
        {"formulation": "nu-svc"},
        {"formulation": "one-class", "nu": 0.1},
    ],
    ids=str,
)
def test_float32_search_ends_with_gap_of_float64(settings, tol):
    problem = make_problem(ROW_COUNT, **{"kernel": "rbf"} | settings)
    loop = start_in_float32(problem, tol)
    solution = solve_to_tolerance(loop, tol)
    gap = sb.certify(problem, solution).gap
    assert solution.status == "optimal"
    assert gap <= tol
    assert gap <= 1.06 * loop.gap + 1e-10


def test_gradient_is_within_its_error_bound():
    problem = make_problem(ROW_COUNT, kernel="rbf")
    loop = start_in_float32(problem, 1e-4)
    solve_to_tolerance(loop, 1e-4)
    errors, bounds = np.abs(problem.y - problem.gram() @ loop.dual.beta - loop.dual.g), loop.provider.g_errors
    assert np.all(errors <= bounds + 1e-9)
    assert errors.max() > 1e-7
    assert 0 < np.count_nonzero(bounds == 0) < problem.n / 4


@pytest.mark.parametrize(
    ("scale", "offset", "C"), [(1e-30, 0, 1), (1e30, 0, 1), (1, 1e4, 1), (1, 0, 1e-50), (1, 0, 1e6)]
)
def test_float32_is_not_used_beyond_its_range_or_precision(scale, offset, C):
    problem = make_problem(ROW_COUNT)
    problem = sb.Problem(problem.X * scale + offset, problem.y, C=C, kernel="rbf")
    assert mixed_precision.select_kernel_provider(problem, 1e-4, lambda: 1e9).dtype == np.float64


def test_float32_path_is_certified_at_every_point():
    problem, C_values = make_problem(700, kernel="rbf"), 2.0 ** np.arange(-3, 8)
    problems = [problem.replace(C=C) for C in [*C_values, *C_values[::-3]]]
    for point, solution in zip(problems, smo.solve_path(problems, 1e-6), strict=True):
        assert solution.status == "optimal"
        assert sb.certify(point, solution).gap <= 1e-6


@pytest.mark.parametrize("loss", ["l1", "l2"])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_one_block_solves_small_problem(kernel, loss):
    problem = make_problem(150, kernel=kernel, loss=loss)
    solution = one_block.solve_one_block(problem, 1e-6)
    assert solution.status == "optimal"
    assert sb.certify(problem, solution).gap <= 1e-6


@pytest.mark.parametrize("offset", [1e2, 1e4, 1e8])
def test_one_block_claims_nothing_that_rounding_could_refute(offset):
    problem = make_problem(150)
    problem = sb.Problem(problem.X + offset, problem.y)
    assert one_block.solve_one_block(problem, 1e-8).status == "stopped"
    assert sb.certify(problem, sb.solve(problem, "smo", 1e-6)).gap <= 1e-6
