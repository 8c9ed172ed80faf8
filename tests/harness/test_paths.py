"""Suites that benchmark a whole path over C, and the size limits of default solvers."""

import time

import numpy as np
import pytest
from scipy import sparse

import svmbench as sb
from svmbench.harness.suite.size_limits import ProblemSize
from svmbench.regression.check.runner import run_check

DATA, C_VALUES, SLEEP_SECONDS = "overlap[n=40,d=2]", [10, 0.1, 1], 0.02
SETTINGS = {"data": DATA, "kernel": "rbf", "C": C_VALUES, "path": True, "repeat": 1, "refine": False, "defaults": False}


def solve_with_sleep(problems, tol):
    for problem in problems:
        time.sleep(SLEEP_SECONDS)
        yield sb.solve(problem, "libsvm", tol)


@sb.solver("sleeping", kernels=["rbf"], ladder=[1e-9], path=solve_with_sleep)
def sleeping(problem, tol):
    raise AssertionError("the path function is used instead")


@sb.solver("wrong_at_1", kernels=["rbf"], ladder=[1e-9])
def wrong_at_1(problem, tol, initial_solution=None):
    return initial_solution if problem.C == 1 else sb.solve(problem, "libsvm", tol)


@sb.solver("generator", kernels=["rbf"])
def generator(problem, tol):
    yield sb.solve(problem, "libsvm", tol)


@pytest.fixture(scope="module")
def results():
    return sb.run(solvers=["smo", sleeping, wrong_at_1, generator], **SETTINGS)


@pytest.mark.slow
def test_path_is_one_problem_with_solution_of_largest_C(results):
    [problem_id] = results.problems.problem
    data = sb.load(DATA)
    problem = sb.Problem(data.X, data.y, C=10, kernel="rbf")
    assert problem_id.endswith("path of 3 from C=0.1") and results.problems.C.tolist() == [10]
    assert results.problems.objective[0] == pytest.approx(sb.analyze(problem).objective, rel=1e-10)
    assert sb.certify(problem, results.solution(problem_id, "smo")).gap <= 1e-6


@pytest.mark.slow
def test_worst_point_decides_verdict(results):
    runs = results.runs.set_index("solver")
    assert runs.verdict.tolist() == ["optimal", "optimal", "wrong", "unsupported"]
    assert runs.message["wrong_at_1"].startswith("at C=1: ") and runs.gap["wrong_at_1"] > 0.01


@pytest.mark.slow
def test_time_covers_whole_path(results):
    assert results.runs.set_index("solver").seconds["sleeping"] >= 3 * SLEEP_SECONDS


@pytest.mark.parametrize(
    ("overrides", "message"), [({"C": [1, 1]}, "at least two values of C"), ({"loss": "hard"}, "does not depend on")]
)
def test_invalid_path_is_rejected(overrides, message):
    with pytest.raises(sb.SvmbenchError, match=message):
        sb.run(solvers=["libsvm"], **SETTINGS | overrides)


def test_check_rejects_path(tmp_path):
    with pytest.raises(sb.SvmbenchError, match="times single problems"):
        run_check(SETTINGS, baseline=tmp_path / "baseline.csv", update=True)


@pytest.mark.parametrize(
    ("X", "settings", "expected_order"),
    [
        (np.ones((100, 3)), {}, 3),
        (np.ones((100, 300)), {}, 100),
        (np.ones((100, 3)), {"kernel": "rbf", "formulation": "epsilon-svr"}, 200),
        (sparse.random_array((100, 1000), density=0.1, rng=0), {}, 100),
        (sparse.eye_array(100), {}, 10),  # XXᵀ has 100 entries
    ],
)
def test_matrix_order(X, settings, expected_order):
    assert ProblemSize.from_problem(sb.Problem(X, np.arange(100) % 2, **settings)) == (100, expected_order)


@pytest.mark.slow
def test_default_solver_skipped_above_max_matrix_order():
    @sb.solver("dense", kernels=["linear", "rbf"], ladder=[1e-9], max_matrix_order=30)
    def dense(problem, tol):
        return sb.solve(problem, "libsvm", tol)

    events = []
    suite = {"data": DATA, "kernel": ["linear", "rbf"], "solvers": [dense], "enforce_max_rows": True, "repeat": 1}
    assert sb.run(suite, on_event=events.append).runs.kernel.tolist() == ["linear"]
    assert any("dense is too slow beyond a dense matrix of order 30" in event.text for event in events)
