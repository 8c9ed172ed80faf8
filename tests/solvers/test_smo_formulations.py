"""smo on the formulations other than C-SVC."""

import numpy as np
import pytest
from helpers import reference_cases
from scipy import sparse

import svmbench as sb
from svmbench.kernels.tile_executor import TileExecutor
from svmbench.solvers.smo import kernel_providers, outer_loop

FORMULATIONS = ["epsilon-svr", "nu-svr", "nu-svc", "one-class"]


def solve_and_assert_certified(problem, tol, **options):
    solution = sb.solve(problem, "smo", tol, **options)
    certificate = sb.certify(problem, solution)
    assert solution.status == "optimal", solution.message
    assert certificate.gap <= tol
    assert certificate.box_violation == 0
    assert certificate.repair < 1e-12
    return solution, certificate


@pytest.mark.parametrize(
    "case", reference_cases.list_formulation_cases("cases") + reference_cases.list_formulation_cases("data")
)
def test_known_optima(case):
    _, certificate = solve_and_assert_certified(reference_cases.build_case_problem(case), 1e-9)
    low, high = case.get("objective_bounds") or [case["objective"]] * 2
    assert certificate.lower <= high + 1e-14 * abs(high) and low - 1e-14 * abs(low) <= certificate.upper


def make_random_problem(seed, row_counts=(1, 2, 3, 5, 10, 30, 80)):
    """A problem of any form but C-SVC's. Many have ties, duplicate rows, zero weights or a parameter at its limit."""
    rng = np.random.default_rng(seed)
    formulation = FORMULATIONS[seed % 4]
    n, d = max(rng.choice(row_counts), 2 if formulation == "nu-svc" else 1), rng.choice([1, 2, 5])
    X = rng.normal(size=(n, d)) + rng.choice([0, 0, 2])
    X = [X, X.round(), X[rng.integers(n, size=n)]][rng.choice([0, 0, 1, 2])]
    y = X @ rng.normal(size=d) + rng.choice([0, 0.1, 1]) * rng.normal(size=n)
    weights = rng.choice([0, 0.3, 1, 4], n) if rng.random() < 0.3 else np.ones(n)
    weights[:2] = 1
    settings = {"nu": rng.choice([1e-3, 0.05, 0.3, 0.5, 0.9, 1]), "C": 10.0 ** rng.choice([-6, -2, 0, 0, 1, 3])}
    if formulation == "nu-svc":
        y = np.r_[1, -1, np.where(y[2:] > np.median(y), 1, -1)]
        settings["nu"] *= min(2 * weights[y > 0].sum() / weights.sum(), 2 * weights[y < 0].sum() / weights.sum(), 1)
    elif formulation != "one-class":
        scale = rng.choice([1, 1, 1e-6, 1e6])
        y = (y.round() if rng.random() < 0.3 else y) * scale
        settings["epsilon"] = rng.choice([0, 0.01, 0.5, 0.5, 20]) * scale
        if formulation == "epsilon-svr":
            settings["loss"] = rng.choice(["l1", "l2"])
            settings["intercept"] = rng.choice(["free", "free", "none", "penalized"])
        if settings.get("loss") != "l2":
            settings["C"] *= scale
    kernel = rng.choice(["linear", "linear", "rbf", "rbf", "poly", "precomputed"])
    X = X @ X.T if kernel == "precomputed" else sparse.csr_array(X) if rng.random() < 0.2 else X
    return sb.Problem(
        X, y, kernel=kernel, gamma=1 / d, degree=2, coef0=1, formulation=formulation, sample_weight=weights, **settings
    )


@pytest.mark.parametrize("first_seed", range(0, 400, 100))
def test_random_problems_certified(first_seed):
    for seed in range(first_seed, first_seed + 100):
        solve_and_assert_certified(make_random_problem(seed), 1e-6)


def make_data(n, d=4, density=1.0):
    """Return rows, and noisy targets of about unit size."""
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(n, d)) + 1) * (rng.random((n, d)) < density)
    return X, np.sin(X[:, 0]) + X[:, 1] - X[:, 2] + 0.3 * rng.normal(size=n)


def build_problem(formulation, X, targets, **settings):
    y = targets > np.median(targets) if formulation == "nu-svc" else targets
    return sb.Problem(X, y, formulation=formulation, **{"kernel": "rbf", "nu": 0.6} | settings)


@pytest.mark.parametrize("n", [150, 3000], ids=["one-level", "two-level"])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "precomputed"])
@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_weighted_problem_certified(formulation, kernel, n):
    X, targets = make_data(n)
    X, weights = X @ X.T if kernel == "precomputed" else X, np.resize([1, 0.5, 3, 1, 1, 2, 0], n)
    solve_and_assert_certified(build_problem(formulation, X, targets, kernel=kernel, sample_weight=weights), 1e-8)


@pytest.mark.parametrize("intercept", ["free", "none", "penalized"])
@pytest.mark.parametrize(("loss", "C"), [("l1", 1), ("l2", 1), ("l2", 1e4)])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_regression_losses_and_intercepts(kernel, loss, C, intercept):
    settings = {"kernel": kernel, "loss": loss, "C": C, "intercept": intercept, "epsilon": 0.4}
    solve_and_assert_certified(build_problem("epsilon-svr", *make_data(1500), **settings), 1e-8)


@pytest.mark.parametrize("cache_mb", [0, 5, 1000], ids=["none", "evicting", "full"])
@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_long_sparse_rows_with_cache(formulation, cache_mb):
    X, targets = make_data(3000, 300, density=0.15)
    problem = build_problem(formulation, sparse.csr_array(X), targets, nu=0.2, epsilon=1)
    solve_and_assert_certified(problem, 1e-7, cache_mb=cache_mb)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e6)])
@pytest.mark.parametrize("formulation", ["epsilon-svr", "nu-svr"])
def test_objective_follows_scale_and_offset_of_targets(formulation, scale, offset, kernel):
    X, targets = make_data(200)
    _, expected = solve_and_assert_certified(build_problem(formulation, X, targets, kernel=kernel), 1e-9)
    problem = build_problem(formulation, X, scale * targets + offset, kernel=kernel, C=scale, epsilon=0.1 * scale)
    assert solve_and_assert_certified(problem, 1e-9)[1].dual == pytest.approx(scale**2 * expected.dual, rel=3e-9)


@pytest.mark.parametrize("n", [20, 400, 3000])
@pytest.mark.parametrize("kernel", ["linear", "poly"])
@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_zero_optimum_recognised(formulation, kernel, n):
    X, targets = make_data(n, 3)
    targets = np.full(n, 7.0) if formulation == "nu-svr" else np.resize([0, 1], n)
    problem = build_problem(formulation, X - X.mean(axis=0), targets, kernel=kernel, degree=1, nu=0.2, epsilon=0.5)
    assert solve_and_assert_certified(problem, 1e-9)[1].zero_scale > 0


@pytest.mark.parametrize("n", [201, 3001])
@pytest.mark.parametrize("nu", [1e-6, 1])
@pytest.mark.parametrize("formulation", ["nu-svr", "nu-svc", "one-class"])
def test_nu_at_its_limits(formulation, nu, n):
    X, targets = make_data(n, 12)
    nu *= (n - 1) / n if formulation == "nu-svc" else 1
    solve_and_assert_certified(build_problem(formulation, X, targets, nu=nu, gamma=0.3), 1e-6)


@pytest.mark.parametrize("n", [100, 1600])
def test_nu_svr_with_optimal_epsilon_zero(n):
    problem = build_problem("nu-svr", *make_data(n), gamma=3, C=100, nu=0.5)
    solution, certificate = solve_and_assert_certified(problem, 1e-6)
    _, expected = solve_and_assert_certified(problem.replace(formulation="epsilon-svr", epsilon=0), 1e-6)
    assert solution.alpha.sum() < problem.form.tau / 2
    assert certificate.dual == pytest.approx(expected.dual, rel=2e-6)


@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_unreachable_tolerance_returns_stopped(formulation):
    problem = build_problem(formulation, *make_data(300))
    solution = sb.solve(problem, "smo", 1e-20)
    assert solution.status == "stopped"
    assert sb.certify(problem, solution).gap < 1e-10


@pytest.mark.parametrize("formulation", ["epsilon-svr", "nu-svr"])
@pytest.mark.parametrize(("n", "d"), [(500, 200), (4000, 4), (4000, 200)], ids=["one-level", "two-level", "cached"])
def test_regression_computes_kernel_values_once_for_both_sides(formulation, n, d, monkeypatch):
    matrices, cached_rows, subproblem_sizes = [], [], []
    write_gram, add_weighted_sums = TileExecutor.write_gram, TileExecutor.add_weighted_sums
    load_subproblem = outer_loop.load_subproblem

    def record_gram(executor, rows, *arguments):
        matrices.append((rows.copy(), rows.copy()))
        write_gram(executor, rows, *arguments)

    def record_sums(executor, sums, rows, columns, weights, *cache_arguments):
        matrices.append((rows.copy(), columns.copy()))
        cached_rows.extend(columns if cache_arguments else [])
        add_weighted_sums(executor, sums, rows, columns, weights, *cache_arguments)

    def record_subproblem(dual, working_set, *arguments):
        subproblem_sizes.append(len(working_set))
        return load_subproblem(dual, working_set, *arguments)

    monkeypatch.setattr(TileExecutor, "write_gram", record_gram)
    monkeypatch.setattr(TileExecutor, "add_weighted_sums", record_sums)
    monkeypatch.setattr(outer_loop, "load_subproblem", record_subproblem)
    monkeypatch.setattr(kernel_providers, "is_lazy_gram_cheaper", lambda *_: False)
    solution = sb.solve(build_problem(formulation, *make_data(n, d), nu=0.1, epsilon=1), "smo", 1e-4)

    assert solution.status == "optimal" and solution.dual_coef.min() < 0 < solution.dual_coef.max()
    assert all(len(np.unique(indices)) == len(indices) for matrix in matrices for indices in matrix)
    assert len(cached_rows) == len(set(cached_rows)) and bool(cached_rows) == (n == 4000 and d == 200)
    if n == 500:
        assert max(subproblem_sizes) == n
        assert sum(len(rows) * len(columns) for rows, columns in matrices) == n * n


@pytest.mark.parametrize("kernel", ["linear", "poly"])
@pytest.mark.parametrize("formulation", ["epsilon-svr", "nu-svr"])
def test_exact_fit_keeps_small_coefficients_at_unreachable_tolerance(formulation, kernel):
    X = make_data(30)[0][:, :2]
    problem = build_problem(formulation, X, X @ [0.1, 0.3], kernel=kernel, degree=2, coef0=1, C=1e3, nu=1, epsilon=0)
    solution = sb.solve(problem, "smo", 1e-14)
    assert np.abs(solution.dual_coef).max() < 10
    assert sb.certify(problem, solution).gap < 1e-6
