"""smo from an initial solution, and along a path over C."""

import numpy as np
import pytest

import svmbench as sb
from svmbench.kernels.tile_executor import TileExecutor
from svmbench.solvers import smo

VARIANTS = [
    {},
    {"loss": "l2"},
    {"loss": "hard"},
    {"intercept": "none"},
    {"intercept": "penalized", "loss": "l2"},
    {"formulation": "epsilon-svr"},
    {"formulation": "epsilon-svr", "intercept": "penalized"},
    {"formulation": "epsilon-svr", "loss": "l2"},
    {"formulation": "nu-svr", "nu": 0.3},
    {"formulation": "nu-svr", "nu": 1},
    {"formulation": "nu-svc", "nu": 0.6},
    {"formulation": "one-class", "nu": 0.2},
]
all_variants = pytest.mark.parametrize("settings", VARIANTS, ids=lambda settings: "-".join(map(str, settings.values())))
all_kernels = pytest.mark.parametrize("kernel", ["linear", "rbf"])


def make_problem(row_count=120, feature_count=4, **settings):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, feature_count))
    y = X[:, 0] + (settings.get("loss") != "hard") * rng.normal(size=row_count)
    is_regression = settings.get("formulation", "").endswith("svr")
    return sb.Problem(X + 1, y if is_regression else y > 0, sample_weight=rng.uniform(0.5, 2, row_count), **settings)


def assert_certified(problem, solution, tol):
    certificate = sb.certify(problem, solution)
    assert solution.status == "optimal", solution.message
    assert certificate.gap <= tol
    assert certificate.box_violation == 0
    assert certificate.repair < 1e-12


@all_variants
@all_kernels
def test_any_initial_solution_gives_certified_solution(kernel, settings):
    problem, rng = make_problem(kernel=kernel, **settings), np.random.default_rng(1)
    variable_count = len(problem.form.signs)
    for initial_solution in [
        sb.solve(problem.replace(C=30), "smo", 1e-3),
        sb.solve(problem.replace(C=0.03), "smo", 1e-3),
        *(sb.Solution(rng.normal(size=variable_count) * scale) for scale in (0, 1e-200, 1, 1e12, 1e200, np.nan)),
        *(sb.Solution(w=rng.normal(size=problem.d) * scale, b=1) for scale in (0, 1, 1e50, np.nan)),
        sb.Solution(np.ones(7), np.ones(7)),
        sb.Solution(),
    ]:
        assert_certified(problem, smo.solve.function(problem, 1e-7, initial_solution=initial_solution), 1e-7)


@all_variants
def test_optimal_initial_solution_needs_no_steps(settings):
    problem = make_problem(kernel="rbf", **settings)
    optimum = sb.solve(problem, "smo", 1e-10)
    assert smo.solve.function(problem, 1e-6, initial_solution=optimum).iterations == 0


def test_initial_weights_save_steps():
    problem = make_problem(1000)
    optimum = sb.solve(problem, "smo", 1e-6)
    solution = smo.solve.function(problem, 1e-6, initial_solution=sb.Solution(w=optimum.w, b=optimum.b))
    assert solution.iterations < optimum.iterations


def test_infeasible_problem_is_proved_from_initial_solution():
    problem = make_problem().replace(loss="hard")
    assert smo.solve.function(problem, 1e-6, initial_solution=sb.solve(make_problem(), "smo")).status == "infeasible"


@all_variants
@all_kernels
def test_path_in_any_order_is_certified(kernel, settings):
    problem = make_problem(kernel=kernel, **settings)
    problems = [problem.replace(C=C) for C in (0.1, 0.3, 0.3, 7, 100, 1e-6, 1e3, 2, 1)]
    for point, solution in zip(problems, list(smo.solve_path(problems, 1e-7)), strict=True):
        assert_certified(point, solution, 1e-7)


def test_smaller_C_scales_nu_svr_start_without_bounded_rows():
    """No β is at its bound, but Σα must still decrease with C."""
    problems = [sb.Problem([[0.0], [1.0]], [0.0, 1.0], formulation="nu-svr", kernel="rbf", C=C) for C in (0.04, 0.01)]
    for point, solution in zip(problems, smo.solve_path(problems, 1e-7), strict=True):
        assert_certified(point, solution, 1e-7)


@pytest.mark.parametrize(("feature_count", "cache_mb"), [(4, 1000), (100, 1000), (100, 10), (100, 0)])
def test_path_with_working_sets_is_certified(feature_count, cache_mb):
    problem = make_problem(2500, feature_count, kernel="rbf")
    problems = [problem.replace(C=C) for C in (0.25, 0.5, 2, 1)]
    for point, solution in zip(problems, smo.solve_path(problems, 1e-4, cache_mb=cache_mb), strict=True):
        assert_certified(point, solution, 1e-4)


def test_path_computes_kernel_matrix_once(monkeypatch):
    row_counts, write_gram = [], TileExecutor.write_gram

    def record_gram(self, rows, *arguments):
        row_counts.append(len(rows))
        write_gram(self, rows, *arguments)

    monkeypatch.setattr(TileExecutor, "write_gram", record_gram)
    problem = make_problem(300, 200, kernel="rbf")
    assert len(list(smo.solve_path([problem.replace(C=C) for C in (0.5, 1, 2)], 1e-4))) == 3
    assert row_counts == [300]


def test_empty_path():
    assert list(smo.solve_path([], 1e-4)) == []
