"""A user's project, benchmarked by the real asv."""

import json
import os
import subprocess
import sys

import pytest

import svmbench as sb
from svmbench.regression.asv import asv_suite

PLUGIN = """
import sys
from dataclasses import replace

import svmbench as sb

@sb.solver("correct", ladder=[1e-9])
def correct(problem, tol):
    return sb.solve(problem, "piqp", 1e-9)

@sb.solver("zero", ladder=[1e-9])
def zero(problem, tol):
    return sb.Solution(w=[0, 0])

@sb.solver("wrong_when_timed", ladder=[1e-9])
def wrong_when_timed(problem, tol):
    # Correct in the harness, and wrong only when asv times it.
    solution = correct(problem, tol)
    return replace(solution, b=solution.b + 1) if "asv_runner" in sys.modules else solution
"""
INACCURATE_PLUGIN = """
import sys

import svmbench as sb

def solve_with_error(problem, error):
    optimum = sb.solve(problem, "piqp", 1e-9)
    return sb.Solution(w=optimum.w * (1 + error), b=optimum.b, iterations=7)

@sb.solver("inaccurate", ladder=[1e-3, 1e-9])
def inaccurate(problem, tol):
    return solve_with_error(problem, 1e-3)

@sb.solver("degraded", ladder=[1e-9])
def degraded(problem, tol):
    return solve_with_error(problem, 0.5 if "asv_runner" in sys.modules else 1e-3)

@sb.solver("no_solution", ladder=[1e-9])
def no_solution(problem, tol):
    return sb.Solution(status="stopped")
"""
ITERATIVE_PLUGIN = """
import time

import svmbench as sb

# On x = ±1 with C = 1 the optimum is w = 1, and w = 1 + error has a gap of about twice the error.
@sb.solver("halving")
def halving(problem, tol):
    for iteration in range(100):
        yield sb.Solution(w=[1 + 0.5**iteration])

@sb.solver("limited", stopping="iterations")
def limited(problem, max_iter, seed=0):
    return sb.Solution(w=[1.002 + 0.5**max_iter])

solutions = {}

@sb.solver("memoised", ladder=[1e-9])
def memoised(problem, tol):
    key = problem.X.tobytes()
    if key not in solutions:
        time.sleep(0.05)
    return solutions.setdefault(key, sb.Solution(w=[1.0]))
"""
BENCHMARKS = """
from pathlib import Path

import svmbench as sb
from svmbench.regression.asv import asv_suite

Mine = asv_suite("Mine", Path(__file__).with_name("suite.toml"))
Other = asv_suite("Other", data="xor[n=20]", solvers=["piqp"])
Inaccurate = asv_suite("Inaccurate", data="overlap[n=30,d=2]", solvers=[Path(__file__).with_name("inaccurate.py")])
Formulations = asv_suite(
    "Formulations", data="plane[n=20,d=2]", formulation=["nu-svr", "one-class"], kernel="rbf", solvers=["piqp"]
)
two_rows = sb.Problem([[1.0], [-1.0]], [1, -1])
Iterative = asv_suite("Iterative", data=[two_rows], solvers=[Path(__file__).with_name("iterative.py")])
"""
SUITE = """
solvers = ["plugin.py"]
data = "overlap[n=30,d=2]"
loss = ["l1", "l2"]
"""

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def asv_run(tmp_path_factory):
    """asv's exit status, and its results by benchmark: l1 then l2, each for correct, zero and wrong_when_timed."""
    project = tmp_path_factory.mktemp("project")
    (project / "benchmarks").mkdir()
    for name, content in {"__init__.py": "", "plugin.py": PLUGIN, "mine.py": BENCHMARKS, "suite.toml": SUITE}.items():
        (project / "benchmarks" / name).write_text(content)
    (project / "benchmarks" / "inaccurate.py").write_text(INACCURATE_PLUGIN)
    (project / "benchmarks" / "iterative.py").write_text(ITERATIVE_PLUGIN)
    (project / "asv.conf.json").write_text(
        json.dumps(
            {
                "version": 1,
                "project": "p",
                "repo": ".",
                "launch_method": "forkserver",
                "environment_type": "existing",
                "branches": ["HEAD"],
            }
        )
    )

    def run_command(*command):
        return subprocess.run(command, cwd=project, env=os.environ | {"HOME": str(project)}, check=False).returncode

    run_command("git", "init", "-q")
    run_command(
        "git", "-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-q", "--allow-empty", "-m", "Begin"
    )
    run_command(sys.executable, "-m", "asv", "machine", "--yes")
    status = run_command(
        sys.executable,
        "-m",
        "asv",
        "run",
        "--python=same",
        "--set-commit-hash=HEAD",
        "-a",
        "repeat=2",
        "-a",
        "rounds=1",
    )
    (results_path,) = (project / "results").glob("*/*-existing*.json")
    return status, {name: row[0] for name, row in json.loads(results_path.read_text())["results"].items()}


def test_wrong_solution_fails_and_records_no_time(asv_run):
    status, results = asv_run
    correct, zero, wrong_when_timed, *_ = results["mine.Mine.time_solve"]
    assert status == 2
    assert correct > 0 and zero is None and wrong_when_timed is None
    assert all(
        results[f"mine.Mine.track_{name}"][1] is None for name in ("gap", "best_gap", "iterations", "peak_memory")
    )


def test_correct_solution_tracked_and_unsupported_problem_skipped(asv_run):
    _, results = asv_run
    assert results["mine.Mine.track_gap"][0] == results["mine.Mine.track_best_gap"][0] == 1e-6
    assert results["mine.Mine.track_iterations"][0] >= 1
    assert results["mine.Mine.track_peak_memory"][0] > 1e7
    assert [str(value) for value in results["mine.Mine.time_solve"][3:]] == ["nan"] * 3


def test_suites_have_separate_results(asv_run):
    assert asv_run[1]["mine.Other.time_solve"][0] > 0


def test_other_formulations_are_tracked(asv_run):
    assert min(asv_run[1]["mine.Formulations.time_solve"]) > 0
    assert asv_run[1]["mine.Formulations.track_best_gap"] == [1e-6, 1e-6]


def test_solver_that_misses_the_target_is_tracked(asv_run):
    values = {name.removeprefix("mine.Inaccurate."): row[0] for name, row in asv_run[1].items()}
    assert values["time_solve"] > 0 and values["track_peak_memory"] > 1e7
    assert values["track_iterations"] == 7
    assert 1e-6 < values["track_best_gap"] == values["track_gap"] < 1e-2


def test_iterative_solvers_are_timed_to_a_reproducible_accuracy(asv_run):
    values = {name.removeprefix("mine.Iterative."): row[:2] for name, row in asv_run[1].items()}
    assert min(values["time_solve"]) > 0
    assert values["track_best_gap"] == [1e-6, 1e-2]
    assert values["track_iterations"] == [22, 12]
    assert [str(value) for value in values["track_gap"]] == ["nan", "nan"]


def test_memoised_solution_is_not_timed(asv_run):
    assert asv_run[1]["mine.Iterative.time_solve"][2] >= 0.05  # its sleep, which load can only lengthen


def test_thread_limit_lasts_only_from_setup_to_teardown(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    benchmarks = asv_suite("Mine", data=[sb.Problem([[1.0], [-1.0]], [1, -1])], solvers=["piqp"], threads=1)()
    arguments = str(tmp_path), benchmarks.params[0][0], "piqp"
    benchmarks.track_best_gap(*arguments)
    assert os.environ["OMP_NUM_THREADS"] == "7"
    benchmarks.time_solve.setup(*arguments)
    assert os.environ["OMP_NUM_THREADS"] == "1"
    benchmarks.time_solve.teardown(*arguments)
    assert os.environ["OMP_NUM_THREADS"] == "7"


def test_missing_solution_and_less_accurate_timed_solution_fail(asv_run):
    results = asv_run[1]
    assert results["mine.Inaccurate.time_solve"][1:] == [None, None]
    assert results["mine.Inaccurate.track_best_gap"][2] is None
