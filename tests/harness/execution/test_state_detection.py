"""What a solver keeps between calls does not shorten its time. Only lower bounds on times are asserted."""

import numpy as np
import pytest
from helpers import stateful_solvers
from helpers.stateful_solvers import SETUP_SECONDS
from scipy import sparse

import svmbench as sb
from svmbench.harness.isolation.decoys import build_decoys

pytestmark = pytest.mark.slow


def run_solver(name, data="overlap[n=60,d=3]", repeat=2, **settings):
    events = []
    spec = f"{stateful_solvers.__file__}:{name}"
    results = sb.run(data=data, solvers=spec, repeat=repeat, analyze=False, on_event=events.append, **settings)
    assert sum(event.kind == "run" for event in events) == len(results.runs)
    return results, " ".join(event.text for event in events if event.kind == "notice")


@pytest.mark.parametrize(("name", "repeat"), [("memoised", 1), ("last_setup", 2), ("last_w", 2)])
def test_kept_work_is_timed(name, repeat):
    results, notices = run_solver(name, repeat=repeat)
    assert (results.runs.verdict[0], results.runs.keeps_state[0], results.runs.repeats[0]) == ("optimal", True, repeat)
    assert results.steps.seconds.min() >= SETUP_SECONDS
    assert f"{name} does better when it has seen a problem before" in notices


def test_warm_start_with_fixed_work_detected():
    results, _ = run_solver("fixed_epochs", refine=False)
    assert results.runs.keeps_state[0] and results.runs.tol[0] == 1e-6  # with its state, 1e-4 would do


def test_state_detected_on_later_problem():
    runs = run_solver("large_setup", data=["overlap[n=60,d=3]", "overlap[n=200,d=3]"])[0].runs
    assert runs.keeps_state.tolist() == [False, True] and runs.seconds[1] >= SETUP_SECONDS


def test_warm_started_generator_starts_from_zero_in_each_repeat():
    results, _ = run_solver("resuming")
    first, second = (steps.gap.tolist() for _, steps in results.steps.groupby("repeat"))
    assert results.runs.keeps_state[0] and first == second and first[0] > 1e-2


def test_one_off_cost_reported_and_not_taken_for_state():
    results, notices = run_solver("stateless")
    run = results.runs.iloc[0]
    assert not run.keeps_state and "stateless" not in notices
    assert run.warm_up_seconds > 5 * SETUP_SECONDS and run.import_seconds > 0


@pytest.mark.parametrize("kind", ["dense", "sparse", "precomputed", "weighted", "two rows", "regression", "nu-svc"])
def test_decoys_differ_from_problem(kind):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(70, 3)), np.arange(70) < 1
    problem = {
        "dense": sb.Problem(X, y, kernel="rbf"),
        "sparse": sb.Problem(sparse.csr_array(X), y),
        "precomputed": sb.Problem(X @ X.T, y, kernel="precomputed"),
        "weighted": sb.Problem(X, y, sample_weight=1 + np.arange(70), class_weight="balanced"),
        "regression": sb.Problem(X, X[:, 0], formulation="nu-svr"),
        "nu-svc": sb.Problem(X, np.arange(70) < 18, formulation="nu-svc"),
        "two rows": sb.Problem(X[:2], y[:2], loss="hard"),
    }[kind]
    same_shape, other_shape = build_decoys(problem)
    assert same_shape.X.shape == problem.X.shape and abs(same_shape.X - problem.X).max() > 0
    assert problem.n != other_shape.n <= 52 and other_shape.d != problem.d
    assert (same_shape.settings, same_shape.is_weighted) == (problem.settings, problem.is_weighted)
    for decoy in same_shape, other_shape:
        assert (decoy.formulation, decoy.is_sparse) == (problem.formulation, problem.is_sparse) and np.ptp(decoy.y)
