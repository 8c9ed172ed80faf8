"""Generators, iteration limits and seeds in `run` and `solve`."""

import time

import numpy as np
import pytest
from helpers import iterative_solvers

import svmbench as sb
from svmbench.model.trajectory import Trajectory

DATA = "overlap[n=60,d=3]"

pytestmark = pytest.mark.slow


def get_spec(name):
    return f"{iterative_solvers.__file__}:{name}"


def run_solvers(*solvers, **settings):
    return sb.run(data=DATA, solvers=list(solvers), **{"analyze": False, "repeat": 1} | settings)


@pytest.fixture(scope="module")
def problem():
    data = sb.load(DATA)
    return sb.Problem(data.X, data.y)


@pytest.mark.parametrize("name", ["halving", "limited"])
def test_sampled_until_target(name):
    results = run_solvers(get_spec(name), repeat=3)
    run, steps, timings = results.runs.iloc[0], results.steps, results.timings
    assert (run.verdict, run.repeats, run.success_rate, run.keeps_state) == ("optimal", 3, 1, False)
    assert np.isnan(run.default_gap) and not steps.false_claim.any()
    for _, trajectory in steps.groupby("repeat"):
        assert trajectory.iterate.tolist()[:3] == [1, 2, 3] and len(trajectory) < trajectory.iterate.max()
        assert trajectory.primal_error.is_monotonic_decreasing
        assert trajectory.verdict.tolist() == ["inaccurate"] * (len(trajectory) - 1) + ["optimal"]
    assert timings.target.tolist() == [1e-2, 1e-3, 1e-4, 1e-5, 1e-6] and timings.seconds.iloc[-1] == run.seconds
    assert (timings.seconds_low <= timings.seconds).all() and (timings.seconds <= timings.seconds_high).all()


def test_clock_paused_between_samples(problem):
    trajectory = Trajectory(iterative_solvers.halve_distance.with_options(delay=0.01), problem)
    trajectory.advance_to(2)
    seconds_before_pause = trajectory.seconds
    time.sleep(0.05)
    start = time.perf_counter()
    trajectory.advance_to(4)
    assert 0.02 <= trajectory.seconds - seconds_before_pause <= time.perf_counter() - start


def test_plateau_ends_run_without_claim():
    results = run_solvers(get_spec("biased"), timeout=2)
    run = results.runs.iloc[0]
    assert (run.verdict, run.status) == ("inaccurate", "stopped") and "plateau" in run.message
    assert not results.steps.false_claim.any() and results.timings.seconds.isna().all()


def test_timeout_keeps_best_iterate():
    results = run_solvers(get_spec("halving[delay=0.2]"), timeout=0.5)
    run = results.runs.iloc[0]
    assert run.verdict == "inaccurate" and "stopped by the timeout" in run.message
    assert run.gap == results.steps.gap.min() and results.solution(run.problem, run.solver).w.shape == (3,)


@pytest.mark.parametrize(
    ("fault", "verdict", "message"),
    [
        ("raise", "inaccurate", "error before iteration 5: ZeroDivisionError"),
        ("hang", "inaccurate", "timeout before iteration 5"),
        ("tuple", "inaccurate", "yielded tuple, not a svmbench.Solution"),
        ("diverge", "wrong", "w contains NaN"),
    ],
)
def test_fault_after_some_iterates(fault, verdict, message):
    results = run_solvers(get_spec(f"faulty[fault={fault}]"), timeout=1)
    assert results.runs.verdict[0] == verdict and message in results.runs.message[0]
    assert results.steps.iterate.tolist() == [1, 2, 3, 4, 5] and not results.steps.false_claim.any()


def test_generator_without_iterates_is_error():
    @sb.solver("empty")
    def yield_nothing(problem, tol):
        yield from ()

    run = run_solvers(yield_nothing).runs.iloc[0]
    assert run.verdict == "error" and "without yielding" in run.message


def test_each_repeat_has_own_seed_unless_fixed():
    results = run_solvers(get_spec("even_seeds"), get_spec("even_seeds[seed=2]"), repeat=5)
    assert results.runs.verdict.tolist() == ["inaccurate", "optimal"]
    assert results.runs.success_rate.tolist() == [0.6, 1]
    assert results.steps.seed[results.steps.solver == "even_seeds"].unique().tolist() == [0, 1, 2, 3, 4]
    timings = results.timings[results.timings.solver == "even_seeds"].set_index("target")
    assert timings.seconds[1e-2] > 0 and np.isnan(timings.seconds[1e-6]) and timings.success_rate[1e-6] == 0.6


@pytest.mark.parametrize("failing_seed", [0, 2])
def test_seeded_function_has_success_rate(failing_seed):
    @sb.solver("unreliable")
    def solve_unreliably(problem, tol, seed):
        optimum = sb.solve(problem, "ipm", tol=1e-10)
        return sb.Solution(w=optimum.w * (1.01 if seed == failing_seed else 1), b=optimum.b)

    runs = run_solvers(solve_unreliably, repeat=4).runs
    assert (len(runs), runs.verdict[0], runs.success_rate[0]) == (1, "inaccurate", 0.75)


@pytest.mark.parametrize("name", ["halving", "limited"])
def test_solve_stops_at_certified_gap(problem, name):
    loose, tight = (sb.solve(problem, get_spec(name), tol=tol) for tol in (1e-2, None))
    assert loose.status == tight.status == "optimal" and loose.iterations < tight.iterations
    assert 1e-6 < sb.certify(problem, loose).gap <= 1e-2 and sb.certify(problem, tight).gap <= 1e-6


def test_solve_returns_best_iterate_of_finite_generator(problem):
    solution = sb.solve(problem, get_spec("even_seeds"), tol=1e-9, seed=1)
    assert (solution.status, solution.message) == ("stopped", "ended at iteration 60")
    assert sb.certify(problem, solution).gap < 1e-3


def test_returned_solution_is_last_iterate(problem):
    @sb.solver("returning")
    def return_optimum(problem, tol):
        yield sb.Solution(w=np.zeros(problem.d))
        return sb.solve(problem, "ipm", tol=1e-10)

    assert sb.solve(problem, return_optimum).status == "optimal"


def test_direct_call_of_iterative_solver_names_solve(problem):
    with pytest.raises(sb.SvmbenchError, match=r"run it with svmbench\.solve"):
        iterative_solvers.halve_distance(problem)


def test_estimator_accepts_iterative_solver(problem):
    assert (
        sb.CertifiedSVC(kernel="linear", solver=get_spec("halving")).fit(problem.X, problem.y).certificate_.gap < 1e-6
    )
