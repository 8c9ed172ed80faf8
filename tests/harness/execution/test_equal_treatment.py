"""False claims, emulated problems and the use of cores."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import svmbench as sb
from svmbench.harness.execution.solver_run import exceeds_thread_limit

DATA = "breast_cancer[scale=standard]"

pytestmark = pytest.mark.slow


def run_solvers(*solvers, **settings):
    return sb.run(**{"data": DATA, "solvers": list(solvers), "analyze": False, "repeat": 1} | settings)


def test_libsvm_timed_at_accuracies_it_reaches_without_false_claim():
    results = run_solvers("libsvm", kernel="rbf", C=100, target=1e-10)
    seconds = results.timings.set_index("target").seconds
    assert results.runs.verdict[0] == "inaccurate" and seconds[1e-3] > 0 and np.isnan(seconds[1e-10])
    assert not results.steps.false_claim.any()
    assert results.runs.default_primal_error[0] > 10 * results.runs.default_dual_error[0] > 0


def test_constant_model_is_false_claim():
    @sb.solver("ones")
    def return_ones(problem, tol):
        return sb.Solution(w=np.ones(problem.d))

    assert run_solvers(return_ones).steps.false_claim.sum() == 1


@pytest.mark.parametrize(("stopping", "is_false_claim"), [("gap", True), ("kkt", True), ("tolerance", False)])
def test_claim_held_to_declared_criterion(stopping, is_false_claim):
    @sb.solver("careless", ladder=[1e-4], stopping=stopping)
    def ignore_tolerance(problem, tol):
        return sb.solve(problem, "libsvm", tol=0.03)

    results = run_solvers(ignore_tolerance, defaults=False)
    assert results.runs.verdict[0] == "inaccurate" and results.steps.false_claim.tolist() == [is_false_claim]


def test_emulated_problems_and_own_solvers_marked():
    runs = run_solvers("ipm", "libsvm", data="separable[n=40]", loss=["l1", "l2", "hard"]).runs
    assert set(runs.solver[runs.own]) == {"ipm"}
    assert runs[runs.emulated][["solver", "loss"]].values.tolist() == [["libsvm", "l2"], ["libsvm", "hard"]]


@pytest.mark.parametrize(
    ("cpu_seconds", "threads", "expected"), [(1.9, 1, True), (1.05, 1, False), (1.9, 2, False), (3.0, 2, True)]
)
def test_thread_limit(cpu_seconds, threads, expected):
    assert exceeds_thread_limit(1.0, cpu_seconds, threads) == expected


@pytest.mark.skipif(os.process_cpu_count() < 2, reason="needs two cores")
def test_use_of_two_cores_flagged():
    @sb.solver("threaded", ladder=[1e-8])
    def solve_with_threads(problem, tol):
        with ThreadPoolExecutor(16) as executor:  # enough to get both cores on a busy machine
            list(executor.map(lambda _: hashlib.pbkdf2_hmac("sha256", b"", b"", 100_000), range(16)))
        return sb.solve(problem, "ipm", tol=tol)

    events = []
    runs = run_solvers(solve_with_threads, "ipm", defaults=False, on_event=events.append).runs
    if runs.cores[0] < 1.3:
        pytest.skip("other processes occupy the cores")
    assert runs.exceeds_threads.tolist() == [True, False]
    assert any("threaded uses more cores than threads=1" in event.text for event in events)
