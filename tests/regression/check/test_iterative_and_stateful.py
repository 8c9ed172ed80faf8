"""`check` on iterative solvers, and on solvers that keep state between calls."""

from dataclasses import replace

import pandas as pd
import pytest

import svmbench as sb
from svmbench.regression.check import timer
from svmbench.regression.check.baseline import Baseline
from svmbench.regression.check.directory_comparison import compare_results
from svmbench.regression.check.runner import run_check
from svmbench.regression.check.trajectories import find_crossing

# On x = ±1 with C = 1 the optimum is w = 1, and w = 1 + error has a gap of about twice the error.
PROBLEM = sb.Problem([[1.0], [-1.0]], [1, -1])
HEADER = "import itertools, random, time\nimport svmbench as sb\n"
GENERATOR = """
@sb.solver("mine")
def solve(problem, tol, seed=0):
    rng = random.Random(seed)
    for k in itertools.count(1):
        time.sleep({seconds})
        yield sb.Solution(w=[1 + {error}])
"""
LIMITED = """
@sb.solver("mine", stopping="iterations")
def solve(problem, k):
    time.sleep(min(k, 50) * {seconds})
    return sb.Solution(w=[1 + {error}])
"""
MEMOISED = """
solutions = {{}}

@sb.solver("mine", ladder=[1e-9])
def solve(problem, tol):
    key = problem.X.tobytes(), problem.C
    if key not in solutions:
        time.sleep({seconds})
    return solutions.setdefault(key, sb.Solution(w=[1 + {error}]))
"""

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def take_one_sample(monkeypatch):
    monkeypatch.setattr(timer, "SAMPLE_COUNT", 1)
    monkeypatch.setattr(timer, "MIN_ROUND_COUNT", 1)


def write_suite(directory, template, error, seconds=0, **settings):
    (directory / "mine.py").write_text(HEADER + template.format(error=error, seconds=seconds))
    return {"data": [PROBLEM], "solvers": [directory / "mine.py"], **settings}


def write_baseline(path, suite):
    """With a threshold far above any noise. Returns the entries."""
    assert run_check(suite, path, update=True).status == 0
    path.write_text(path.read_text().replace("\t1.25", "\t5"))
    return list(Baseline.read(path).entries.values())


@pytest.mark.parametrize("template", [GENERATOR, LIMITED], ids=["generator", "iteration limit"])
def test_baseline_catches_slower_and_wrong_iterative_solver(tmp_path, template):
    path = tmp_path / "baseline.tsv"
    (entry,) = write_baseline(path, write_suite(tmp_path, template, "0.1**k"))
    assert entry.verdict == "optimal" and entry.has_time
    assert run_check(write_suite(tmp_path, template, "0.1**k", seconds=0.01), path).status == 3
    assert run_check(write_suite(tmp_path, template, "0.1**k + 0.02", timeout=1), path).status == 1


def test_noisy_solver_stopped_by_timeout_passes_unchanged(tmp_path):
    path = tmp_path / "baseline.tsv"
    suite = write_suite(tmp_path, GENERATOR, "rng.lognormvariate(0, 1) / k", seconds=0.002, timeout=1)
    (entry,) = write_baseline(path, suite)
    assert entry.verdict == "inaccurate" and entry.has_time
    result = run_check(suite, path)
    assert (result.status, len(result.compared_ratios)) == (0, 1)


def test_irreproducible_trajectory_is_not_timed(tmp_path):
    suite = write_suite(tmp_path, GENERATOR, "random.random() / k", 0.002)
    # Two random gaps are within 1% of each other in about one case of 100.
    result = run_check(suite | {"C": [1, 2, 3], "timeout": 0.2}, tmp_path / "baseline.tsv", update=True)
    assert "take all randomness from a `seed` parameter" in str(result)


def test_baseline_catches_slower_memoised_solver(tmp_path):
    path = tmp_path / "baseline.tsv"
    write_baseline(path, write_suite(tmp_path, MEMOISED, "0", seconds=0.005))
    assert run_check(write_suite(tmp_path, MEMOISED, "0", seconds=0.3), path).status == 3


def test_state_that_the_harness_misses_is_detected(tmp_path, monkeypatch):
    monkeypatch.setattr("svmbench.harness.execution.solver_run.detect_state", lambda *arguments: False)
    path = tmp_path / "baseline.tsv"
    # The first call of a process is not recorded, so another problem precedes the one that is timed.
    write_baseline(path, write_suite(tmp_path, MEMOISED, "0", seconds=0, C=[1, 2]))
    result = run_check(write_suite(tmp_path, MEMOISED, "0", seconds="0.1 * (problem.C == 2)", C=[1, 2]), path)
    assert result.changes[1].kind == "slower"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    suite = write_suite(tmp_path_factory.mktemp("plugin"), GENERATOR, "0.5 ** (k / (1 + seed))")
    return sb.run(suite, repeat=3, analyze=False)


def set_speed(results, iteration_seconds, max_iterate=1000, gap_floor=0.0):
    """A run with this time for each iteration, which is stopped at `max_iterate` and has no gap below `gap_floor`."""
    steps = results.steps[results.steps.iterate <= max_iterate]
    steps = steps.assign(seconds=iteration_seconds * steps.iterate, gap=steps.gap.clip(lower=gap_floor))
    gap = steps.groupby("repeat").gap.min().max()
    runs = results.runs.assign(gap=gap, verdict="optimal" if gap <= 1e-6 else "inaccurate")
    return replace(results, runs=runs, steps=steps)


@pytest.mark.parametrize(
    ("old", "new", "kind", "ratio"),
    [
        ({"iteration_seconds": 0.01}, {"iteration_seconds": 0.011}, "same", 1.1),
        ({"iteration_seconds": 0.01}, {"iteration_seconds": 0.02}, "slower", 2),
        # The old run reached the target just before the timeout of 60 s, and the new one does not.
        ({"iteration_seconds": 0.85}, {"iteration_seconds": 0.935, "max_iterate": 60}, "same", 1.1),
        ({"iteration_seconds": 1, "max_iterate": 60}, {"iteration_seconds": 2, "max_iterate": 30}, "slower", 2),
        ({"iteration_seconds": 0.01}, {"iteration_seconds": 0.01, "gap_floor": 0.02}, "worse", None),
    ],
)
def test_directories_compare_trajectories_at_equal_accuracy(results, old, new, kind, ratio):
    (change,) = compare_results(set_speed(results, **old), set_speed(results, **new)).changes
    assert change.kind == kind and (ratio is None or change.ratio == pytest.approx(ratio))


def test_directories_compare_only_shared_seeds(results):
    new = set_speed(results, 0.01)
    old = replace(new, steps=new.steps[new.steps.seed == 0])
    assert compare_results(old, new).compared_ratios == [1]


def test_iterates_are_not_calls_at_default_settings(results):
    new = set_speed(results, 0.01)
    call = new.steps[new.steps.verdict == "optimal"].head(1).assign(iterate=float("nan"), seconds=0.01)
    (change,) = compare_results(replace(new, steps=call), new).changes
    assert change.kind == "slower" and change.ratio > 20


def test_crossing_is_interpolated_between_samples():
    steps = pd.DataFrame({"iterate": [100, 150], "seconds": [1.0, 1.5], "gap": [1e-2, 1e-4], "verdict": "inaccurate"})
    samples = list(steps.itertuples())
    assert find_crossing(samples, 1.01e-3)[:2] == (125, 1.25)
    assert find_crossing(samples, 0.99e-2).iteration_count == 101
    assert find_crossing(samples, 1e-5) is None
