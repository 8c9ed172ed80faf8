"""dcd against the certificate, scikit-learn's solvers and closed forms."""

import sys

import numpy as np
import pytest
from helpers.extreme_problems import make_extreme_problem
from helpers.interrupts import interrupt_script
from helpers.text_problems import make_text_problem
from scipy import sparse
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

import svmbench as sb

pytestmark = pytest.mark.filterwarnings("error")


def solve_and_assert_certified(problem, tol, **options):
    solution = sb.solve(problem, "dcd", tol, **options)
    assert solution.status == "optimal" and sb.certify(problem, solution).gap <= tol
    return solution


def make_dense_data(row_count=120):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(row_count, 4))
    return X, X @ [1, -2, 0, 0.5] + rng.normal(size=row_count) + 1


@pytest.mark.parametrize("formulation", ["c-svc", "epsilon-svr"])
@pytest.mark.parametrize("loss", ["l1", "l2"])
@pytest.mark.parametrize("intercept", ["free", "none", "penalized"])
@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
def test_every_variant_is_certified(formulation, loss, intercept, storage):
    X, targets = make_dense_data()
    X[:3] = 0
    problem = sb.Problem(
        storage(X),
        targets if formulation == "epsilon-svr" else targets > 0,
        loss,
        C=0.7,
        intercept=intercept,
        formulation=formulation,
        sample_weight=np.arange(len(X)) % 4,
    )
    for tol in 1e-2, 1e-5, 1e-10:
        solve_and_assert_certified(problem, tol)


def test_two_points_have_the_closed_form():
    solution = solve_and_assert_certified(sb.Problem([[1], [3]], [0, 1]), 1e-12)
    assert [*solution.alpha, *solution.w, solution.b] == pytest.approx([0.5, 0.5, 1, -2], rel=1e-5)


def test_text_model_matches_scikit_learn():
    problem = make_text_problem()
    for intercept, model in (
        ("free", SVC(kernel="linear", tol=1e-7)),
        ("penalized", LinearSVC(loss="hinge", tol=1e-7, max_iter=10_000, random_state=0)),
    ):
        solution = solve_and_assert_certified(problem.replace(intercept=intercept), 1e-11)
        expected = model.fit(problem.X.copy(), problem.y).decision_function(problem.X.copy())
        assert solution.decision_function(problem.X) == pytest.approx(expected, abs=1e-4)


def test_repeated_solves_are_bit_identical():
    first, second = (sb.solve(make_text_problem(), "dcd", 1e-4) for _ in range(2))
    assert np.array_equal(first.alpha, second.alpha) and np.array_equal(first.w, second.w) and first.b == second.b


@pytest.mark.parametrize("formulation", ["c-svc", "epsilon-svr"])
@pytest.mark.parametrize(("scale", "offset", "C"), [(1, 1e3, 1), (1e-3, 0, 1), (1, 0, 1e-6), (1, 0, 1e4), (1e2, 0, 1)])
def test_ill_conditioned_problem_is_certified(formulation, scale, offset, C):
    X, targets = make_dense_data(40)
    y = targets if formulation == "epsilon-svr" else targets > 0
    solve_and_assert_certified(sb.Problem(scale * X + offset, y, C=C, formulation=formulation), 1e-7)


@pytest.mark.parametrize("intercept", ["free", "none", "penalized"])
def test_constant_model_within_epsilon_needs_no_sweep(intercept):
    problem = sb.Problem([[1], [2], [4]], [0.09, 0.09, -0.1], formulation="epsilon-svr", intercept=intercept)
    solution = solve_and_assert_certified(problem, 1e-9)
    assert solution.iterations == 0 and not solution.w.any()


def test_unreachable_tol_returns_best_solution_as_stopped():
    problem = make_text_problem(200)
    solution = sb.solve(problem, "dcd", 1e-18)
    assert solution.status == "stopped" and "above tol=1e-18" in solution.message
    assert sb.certify(problem, solution).gap < 1e-12


@pytest.mark.parametrize("seed", range(100))
def test_status_valid_at_extreme_scales(seed):
    try:
        problem = make_extreme_problem(seed)
    except sb.SvmbenchError:
        return
    for name in "auto", "dcd":
        if name == "auto" or (problem.kernel == "linear" and problem.loss != "hard"):
            solution = sb.solve(problem, name, 1e-6)
            certificate = sb.certify(problem, solution)
            assert solution.status != "optimal" or certificate.gap <= 1e-6
            assert solution.status != "stopped" or certificate.defect is None


@pytest.mark.parametrize("settings", [{}, {"loss": "l2", "intercept": "penalized"}, {"formulation": "epsilon-svr"}])
def test_initial_solution_saves_sweeps_and_any_is_safe(settings):
    problem = make_text_problem(**settings)
    cold = solve_and_assert_certified(problem, 1e-6)
    accurate = solve_and_assert_certified(problem, 1e-9)
    assert solve_and_assert_certified(problem, 1e-6, initial_solution=accurate).iterations <= cold.iterations / 4
    noise = np.random.default_rng(2).normal(size=problem.n)
    for initial_solution in (
        sb.Solution(w=cold.w, b=cold.b),
        sb.solve(problem.replace(C=8), "dcd", 1e-3),
        sb.solve(problem.replace(C=0.1), "dcd", 1e-3),
        sb.Solution(dual_coef=1e6 * noise, b=-50),
        sb.Solution(dual_coef=np.zeros(problem.n)),
        sb.Solution(w=1e30 * cold.w, b=1e30),
    ):
        solve_and_assert_certified(problem, 1e-6, initial_solution=initial_solution)


def test_solution_is_independent_of_blas_thread_count():
    """BLAS splits a dot product of this length between its threads."""
    X = sparse.random_array((1500, 40_000), density=0.002, rng=np.random.default_rng(0))
    problem, solutions = sb.Problem(X, np.arange(1500) % 2), []
    initial_solution = sb.solve(problem.replace(C=0.3), "dcd", 1e-3)
    for thread_count in 1, 2:
        with threadpool_limits(thread_count):
            solutions.append(solve_and_assert_certified(problem, 1e-8, initial_solution=initial_solution))
    assert np.array_equal(solutions[0].alpha, solutions[1].alpha)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_sigint_interrupts_solve():
    script = """
import numpy as np, svmbench as sb
X, y = np.random.default_rng(0).normal(size=(20_000, 20)), np.arange(20_000) % 2
sb.solve(sb.Problem(X[:100], y[:100]), "dcd", 0.1)
problem = sb.Problem(X, y, C=1e6)
print(flush=True)
sb.solve(problem, "dcd")
"""
    stderr = interrupt_script(script)
    assert b"KeyboardInterrupt" in stderr and b"solve_to_tolerance" in stderr
