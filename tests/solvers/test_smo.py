import itertools
import sys
import tracemalloc

import numpy as np
import pytest
from helpers import reference_cases
from helpers.interrupts import interrupt_script
from scipy import optimize, sparse
from sklearn.datasets import load_breast_cancer

import svmbench as sb


def make_blobs(n, d, separation=1.0, density=1.0, seed=0):
    rng = np.random.default_rng(seed)
    y = np.resize([1.0, -1.0, -1.0], n)
    X = rng.normal(size=(n, d)) + separation * y[:, None] / np.sqrt(d)
    return X * (rng.random((n, d)) < density), y


def solve_and_assert_certified(problem, tol, **options):
    solution = sb.solve(problem, "smo", tol, **options)
    certificate = sb.certify(problem, solution)
    assert solution.status == "optimal"
    assert certificate.gap <= (tol or 1e-6)
    assert certificate.box_violation == 0
    return solution, certificate


@pytest.mark.parametrize(
    "case", reference_cases.list_reference_cases("cases") + reference_cases.list_reference_cases("data")
)
def test_known_optima(case):
    problem = reference_cases.build_case_problem(case)
    if case.get("separable") is False:
        assert sb.solve(problem, "smo").status == "infeasible"
    elif case.get("beyond_float64"):
        solution = sb.solve(problem, "smo", 1e-9)
        assert (solution.status == "optimal") == (sb.certify(problem, solution).gap <= 1e-9)
    else:
        assert solve_and_assert_certified(problem, 1e-9)[1].primal == pytest.approx(case["objective"], rel=1.1e-9)


def test_heart_scale_matches_published_result():
    problem = sb.Problem(*reference_cases.read_case_data("heart_scale.svm.xz"), kernel="rbf", gamma=1 / 13)
    solution, certificate = solve_and_assert_certified(problem, 1e-9)
    assert certificate.dual == pytest.approx(100.877286, rel=1e-7)
    assert solution.b == pytest.approx(-0.424632, abs=3e-4)
    assert (np.sum(solution.alpha > 0), np.sum(solution.alpha == 1)) == (132, 107)


@pytest.mark.parametrize(("loss", "alpha"), [("hard", 0.5), ("l1", 0.25), ("l2", 1 / 6)])
def test_two_points(loss, alpha):
    solution, _ = solve_and_assert_certified(sb.Problem([[1.0], [-1.0]], [1, -1], loss, C=0.25), 1e-12)
    assert solution.alpha == pytest.approx([alpha, alpha], rel=1e-6)


@pytest.mark.parametrize("n", [150, 1700], ids=["one-level", "two-level"])
@pytest.mark.parametrize("intercept", ["free", "none", "penalized"])
@pytest.mark.parametrize("loss", ["hard", "l1", "l2"])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "precomputed"])
def test_weighted_problem_certified(kernel, loss, intercept, n):
    X, y = make_blobs(n, 8, separation=5 if loss == "hard" else 1.5)
    X, weights = X @ X.T if kernel == "precomputed" else X, np.resize([1, 0.5, 3, 0], n)
    solve_and_assert_certified(
        sb.Problem(X, y, loss, 0.5, kernel, coef0=1, intercept=intercept, sample_weight=weights), 1e-8
    )


def test_convex_sigmoid_kernel():
    solve_and_assert_certified(sb.Problem(*make_blobs(30, 60), kernel="sigmoid", gamma=1e-3), None)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("loss", ["l1", "l2"])
def test_sparse_matches_dense(kernel, loss):
    X, y = make_blobs(1600, 60, separation=4, density=0.1)
    certificates = [
        solve_and_assert_certified(sb.Problem(to_matrix(X), y, loss, 3, kernel), 1e-9)[1]
        for to_matrix in (np.asarray, sparse.csr_array)
    ]
    assert certificates[0].dual == pytest.approx(certificates[1].dual, rel=2e-9)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_wide_sparse_data_not_densified(kernel):
    X = sparse.random_array((1500, 2_000_000), density=1e-5, format="csr", rng=0)
    problem = sb.Problem(X, np.arange(1500) % 2, kernel=kernel, gamma=0.1)
    solve_and_assert_certified(problem, 1e-6)
    assert measure_peak_megabytes(problem) < 150


def measure_peak_megabytes(problem, **options):
    tracemalloc.start()
    sb.solve(problem, "smo", 1e-3, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


@pytest.mark.parametrize("cache_mb", [0, 9, 1000], ids=["none", "evicting", "full"])
@pytest.mark.slow
def test_cache_size_bounds_memory(cache_mb):
    problem = sb.Problem(*make_blobs(4000, 100, separation=2), C=10, kernel="rbf")
    solution, _ = solve_and_assert_certified(problem, 1e-8, cache_mb=cache_mb)
    assert 8 * problem.n * np.count_nonzero(solution.alpha) > 2 * 9e6
    assert measure_peak_megabytes(problem, cache_mb=cache_mb) < cache_mb + 45


def test_invalid_cache_size_rejected():
    with pytest.raises(sb.SvmbenchError, match="cache_mb"):
        sb.solve(sb.Problem(*make_blobs(9, 2)), "smo", cache_mb="big")


@pytest.mark.parametrize(
    ("d", "density", "settings"),
    [
        (10, 1, {"kernel": "rbf", "C": 30}),
        (10, 1, {"kernel": "rbf", "gamma": 2}),
        (120, 1, {"kernel": "poly"}),
        (90, 0.1, {"kernel": "rbf", "loss": "l2"}),
        (300, 0.1, {"kernel": "rbf"}),
        (40, 1, {"C": 100}),
        (40, 1, {"C": 100, "loss": "l2"}),
    ],
)
def test_solution_independent_of_thread_count(d, density, settings, monkeypatch):
    problem, solutions = sb.Problem(*make_blobs(3000, d, 1.5, density), **settings), []
    for thread_count in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", thread_count)
        solutions.append(sb.solve(problem, "smo"))
    assert solutions[0].status == "optimal"
    assert np.array_equal(solutions[0].alpha, solutions[1].alpha) and solutions[0].b == solutions[1].b


@pytest.mark.parametrize("to_matrix", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("zero_column_count", [0, 400], ids=["dense storage", "sparse storage"])
def test_rbf_objective_invariant_to_large_offset(to_matrix, zero_column_count):
    X, y = make_blobs(1500, 40, separation=4, density=0.1)
    X = np.c_[X, np.zeros((1500, zero_column_count))]
    X[:, 0] = np.round(X[:, 0])
    _, unshifted = solve_and_assert_certified(sb.Problem(X, y, kernel="rbf", gamma=0.1), 1e-9)
    X[:, 0] += 1e9
    _, shifted = solve_and_assert_certified(sb.Problem(to_matrix(X), y, kernel="rbf", gamma=0.1), 1e-9)
    assert shifted.dual == pytest.approx(unshifted.dual, rel=2e-9)


@pytest.mark.parametrize("density", [1, 0.1])
@pytest.mark.parametrize("offset", [0, 1e1, 1e2, 1e3, 1e5, 1e7])
@pytest.mark.parametrize(("loss", "C"), [("l1", 1), ("l1", 1e4), ("l2", 100)])
def test_loose_tolerance_met_with_offset(loss, C, offset, density):
    X, y = make_blobs(500, 40, density=density)
    X[:, 0] += offset
    solve_and_assert_certified(sb.Problem(X, y, kernel="rbf", gamma=0.02, loss=loss, C=C), 1e-3)


@pytest.mark.parametrize(("loss", "optimum"), [("l1", 48.87572571), ("hard", 292126013.5)])
def test_raw_breast_cancer(loss, optimum):
    _, certificate = solve_and_assert_certified(sb.Problem(*load_breast_cancer(return_X_y=True), loss), 1e-9)
    assert certificate.dual == pytest.approx(optimum, rel=2e-9)


@pytest.mark.parametrize("kernel", ["precomputed", "poly", "rbf"])
def test_margin_below_kernel_precision_not_infeasible(kernel):
    X, y = load_breast_cancer(return_X_y=True)
    problem = sb.Problem(X @ X.T if kernel == "precomputed" else X, y, "hard", kernel=kernel, degree=1)
    assert sb.solve(problem, "smo", 1e-9).status == "stopped"


@pytest.mark.parametrize(("loss", "C"), list(itertools.product(["l1", "l2"], [1e-6, 1e3, 1e8])))
def test_ill_scaled_rows_at_extreme_costs(loss, C):
    X, y = make_blobs(2000, 6)
    solve_and_assert_certified(sb.Problem(X * np.logspace(-2, 3, 6) + 50, y, loss, C), 1e-7)


def test_large_cost_on_separable_data():
    solve_and_assert_certified(sb.Problem(*make_blobs(300, 5, separation=4), C=1e8, kernel="rbf"), 1e-8)


@pytest.mark.parametrize("seed", range(60))
def test_infeasibility_matches_linear_program(seed):
    X, y = make_blobs(40, 3, separation=1.7, seed=seed)
    X = np.round(X) if seed % 2 else X
    kernel, intercept = ["linear", "poly", "precomputed"][seed % 3], ["free", "none", "penalized", "free"][seed % 4]
    A = y[:, None] * (X if intercept == "none" else np.c_[X, np.ones(40)])
    is_separable = optimize.linprog(np.zeros(A.shape[1]), -A, -np.ones(40), bounds=(None, None)).success
    problem = sb.Problem(X @ X.T if kernel == "precomputed" else X, y, "hard", 1, kernel, degree=1, intercept=intercept)
    solution = sb.solve(problem, "smo")
    assert solution.status == ("optimal" if is_separable else "infeasible")
    if not is_separable:
        assert solution.alpha.min() >= 0 and np.abs(solution.alpha @ A).max() < 1e-6 * solution.alpha.sum()


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("value", [0.0, 1.0])
def test_one_point_in_both_classes(kernel, value):
    X, y = np.full((4, 2), value), [1, -1, 1, -1]
    assert sb.solve(sb.Problem(X, y, "hard", kernel=kernel), "smo").status == "infeasible"
    assert solve_and_assert_certified(sb.Problem(X, y, C=3, kernel=kernel), 1e-9)[1].dual == pytest.approx(12)


@pytest.mark.parametrize("loss", ["hard", "l1", "l2"])
def test_unreachable_tolerance_returns_stopped(loss):
    problem = sb.Problem(*make_blobs(1500, 5, separation=3), loss, kernel="rbf")
    solution = sb.solve(problem, "smo", 1e-20)
    assert solution.status == "stopped" and "gap" in solution.message
    assert sb.certify(problem, solution).gap < 1e-10


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_sigint_interrupts_solve():
    script = """
import os, signal, numpy as np, svmbench as sb
os.environ["OMP_NUM_THREADS"] = "2"
X, y = np.random.default_rng(0).normal(size=(400_000, 20)), np.arange(400_000) % 2
sb.solve(sb.Problem(X[:2000], y[:2000], kernel="rbf"), "smo")
problem = sb.Problem(X, y, kernel="rbf")
print(flush=True)
sb.solve(problem, "smo")
"""
    stderr = interrupt_script(script)
    assert b"KeyboardInterrupt" in stderr and b"outer_loop.py" in stderr


@pytest.mark.parametrize("intercept", ["none", "penalized"])
@pytest.mark.parametrize("C", [1, 1e6])
@pytest.mark.parametrize("seed", range(8))
def test_large_integer_features_with_ties(seed, C, intercept):
    X, y = make_blobs(100, 1 + seed % 2, separation=seed % 3 * 2, seed=seed)
    solve_and_assert_certified(
        sb.Problem(1e4 * (np.round(X) if seed < 4 else X > 1), y, C=C, intercept=intercept), 1e-4
    )


@pytest.mark.parametrize("scalar", [np.float16, np.float32, np.longdouble])
def test_numpy_scalar_options_accepted(scalar):
    solution = sb.solve(sb.Problem([[0], [2]], [0, 1]), "smo", scalar(1e-3), cache_mb=scalar(100))
    assert solution.alpha == pytest.approx([0.5, 0.5], rel=0.05)
