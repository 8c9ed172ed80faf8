"""A stored run is reused only where it cannot be stale, or on request."""

import functools
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from importlib.resources import files

import pytest
from helpers import faulty_solvers
from helpers.faulty_solvers import make_two_point_problem

import svmbench as sb
from svmbench.harness.isolation.solver_process import SolverProcess
from svmbench.harness.plugins.inspection import inspect_plugins
from svmbench.harness.plugins.serialization import serialize_solver
from svmbench.registry import find_solver

pytestmark = pytest.mark.slow


@sb.solver("configured", ladder=[1e-6])
def configured(problem, tol):
    """Depends on an environment variable, which no hash covers: a relative error, or the name of a failure."""
    match os.environ["SOLVER_MODE"]:
        case "error":
            raise FileNotFoundError("settings.toml")
        case "crash":
            os.abort()
        case "timeout":
            time.sleep(1000)
    return faulty_solvers.make_exact_solution(problem, float(os.environ["SOLVER_MODE"]))


@pytest.fixture
def run_suite(tmp_path, monkeypatch):
    """Returns the results, the solvers that were measured, and the notices."""

    def run_with_mode(mode, interrupt_after=None, **overrides):
        monkeypatch.setenv("SOLVER_MODE", mode)
        measured, notices = [], []

        def on_event(event):
            if event.kind == "notice":
                notices.append(event.text)
            elif event.kind == "run":
                measured.append(event.solver)
                if len(measured) == interrupt_after:
                    raise KeyboardInterrupt

        options = {
            "data": make_two_point_problem(),
            "solvers": configured,
            "repeat": 1,
            "defaults": False,
            "analyze": False,
        }
        try:
            sb.run(**options | overrides, out=tmp_path, report=False, on_event=on_event)
        except KeyboardInterrupt:
            assert len(measured) == interrupt_after
        return sb.read_results(tmp_path), measured, "\n".join(notices)

    return run_with_mode


def test_plugin_run_reused_only_on_request(run_suite):
    solvers = ["ipm", configured]
    run_suite("0", solvers=solvers)
    results, measured, _ = run_suite("0.5", solvers=solvers, reuse=True)
    assert (results.runs.verdict.tolist(), measured) == (["optimal", "optimal"], [])
    results, measured, _ = run_suite("0.5", solvers=solvers)
    assert (results.runs.verdict.tolist(), measured) == (["optimal", "wrong"], ["configured"])


@pytest.mark.parametrize("failure", ["error", "crash", "timeout"])
def test_failure_never_reused(run_suite, failure):
    assert run_suite(failure, timeout=1)[0].runs.verdict.tolist() == [failure]
    assert run_suite("0", timeout=1, reuse=True)[0].runs.verdict.tolist() == ["optimal"]


def test_built_in_timeout_not_reused(run_suite):
    options = {"data": "xor[n=1000]", "solvers": "scipy", "timeout": 0.01}
    assert run_suite("0", **options)[0].runs.verdict.tolist() == ["timeout"]
    assert run_suite("0", **options)[1] == ["scipy"]


def test_resume_ignores_runs_of_earlier_command(run_suite):
    run_suite("0.5", C=[1, 2, 3])
    interrupted = run_suite("0", C=[1, 2, 3], interrupt_after=2)[0]
    resumed, measured, notices = run_suite("0", C=[1, 2, 3])
    assert (resumed.runs.verdict.tolist(), len(measured)) == (["optimal"] * 3, 1)
    assert resumed.runs.seconds[:2].tolist() == interrupted.runs.seconds.tolist()
    assert "repeating one stored call of configured" in notices and "does not reproduce" not in notices
    assert interrupted.provenance["in_progress"] and "in_progress" not in resumed.provenance


@pytest.mark.parametrize(("before", "after", "verdict"), [("0", "0.5", "wrong"), ("1e-3", "2e-3", "inaccurate")])
def test_changed_solver_measured_again_on_resume(run_suite, before, after, verdict):
    options = {"C": [1, 2, 3], "solvers": [configured, faulty_solvers.correct]}
    run_suite(before, **options, interrupt_after=4)
    results, measured, notices = run_suite(after, **options)
    assert measured == ["configured"] * 3 + ["correct"]
    assert results.runs.verdict.tolist() == [verdict, "optimal"] * 3
    assert notices.count("does not reproduce") == notices.count("configured does not reproduce") == 1


def test_resume_requires_same_reuse_flag(run_suite):
    run_suite("0", C=1)
    run_suite("0", C=[1, 2, 3], reuse=True, interrupt_after=1)
    assert len(run_suite("0", C=[1, 2, 3])[1]) == 3


@pytest.mark.parametrize(("failure", "measured_count"), [("timeout", 1), ("error", 2)])
def test_resume_keeps_timeouts_but_not_errors(run_suite, failure, measured_count):
    run_suite(failure, C=[1, 2], timeout=0.2, interrupt_after=1)
    assert len(run_suite(failure, C=[1, 2], timeout=0.2)[1]) == measured_count


def test_repeat_after_resume_refutes_stored_solution(tmp_path):
    marker = tmp_path / "resumed"

    @sb.solver("unreliable", ladder=[1e-6])
    def unreliable(problem, tol):
        if tol is None:
            time.sleep(0.2)  # so that tol=1e-6 is the faster tolerance, which is repeated first
            return faulty_solvers.make_exact_solution(problem, 1e-8)
        return faulty_solvers.make_exact_solution(problem, 1e-3 if marker.exists() else 0)

    def interrupt_before_repeats(event):
        if event.kind == "solving" and event.solver == "correct":
            raise KeyboardInterrupt

    options = {
        "data": make_two_point_problem(),
        "solvers": [unreliable, faulty_solvers.correct],
        "repeat": 3,
        "reuse": True,
    }
    with pytest.raises(KeyboardInterrupt):
        sb.run(**options, out=tmp_path / "out", on_event=interrupt_before_repeats)
    marker.touch()
    results = sb.run(**options, out=tmp_path / "out", report=False)
    run = results.runs.iloc[0]
    # The refuted tolerance is still the fastest to reach 1e-2, so its repeats are completed.
    assert (run.verdict, run.repeats, run.message) == ("optimal", 3, "only 1 of 3 calls certified at tol=1e-06")
    assert results.solution(run.problem, "unreliable").w.tolist() == [1 + 1e-8]


def test_built_in_detection(tmp_path, monkeypatch):
    (tmp_path / "other-1.0.dist-info").mkdir()
    (tmp_path / "other-1.0.dist-info" / "METADATA").write_text("Name: other\nVersion: 1.0\n")
    (tmp_path / "other-1.0.dist-info" / "entry_points.txt").write_text("[svmbench.solvers]\nother = reexport:solve\n")
    (tmp_path / "reexport.py").write_text("from svmbench.solvers.ipm import solve")
    monkeypatch.syspath_prepend(tmp_path)
    ipm = find_solver("ipm")
    wrapped = replace(ipm, function=functools.wraps(ipm.function)(lambda problem, tol: None))
    built_in = ["smo", "libsvm", "osqp[form=dual]", "cvxpy", "cvxpy[solver=scs]", replace(ipm, name="renamed")]
    external = [
        "svm-train",
        "cvxpy[solver=SCIPY]",
        "other",
        str(tmp_path / "reexport.py"),
        wrapped,
        faulty_solvers.correct,
    ]
    with SolverProcess() as worker:
        plugins = [inspect_plugins(worker, solver, serialize_solver(solver), 60)[0] for solver in built_in + external]
    assert [plugin.failure for plugin in plugins] == [None] * len(plugins)
    assert [plugin.is_built_in for plugin in plugins] == [True] * len(built_in) + [False] * len(external)


def test_source_hash_covers_distribution(tmp_path):
    for package in "svmbench", "svmbench.solvers", "svmbench.datasets":
        destination = tmp_path.joinpath(*package.split("."))
        shutil.copytree(files(package), destination, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    script = """
from svmbench.results.environment import hash_distribution
print(hash_distribution())
names = "registry.py", "study/multiclass.py", "solvers/common/qp.py", "datasets/real.py"
for name in *names, "harness/suite/builtin/quick.toml":
    with open(f"svmbench/{name}", "a") as file:
        file.write("# edited")
    print(hash_distribution())
"""
    hashes = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert len(set(hashes)) == 6
