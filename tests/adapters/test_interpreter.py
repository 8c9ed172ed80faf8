"""A solver in another interpreter, with `[python=PATH]`."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from helpers import duck_estimators
from scipy import sparse
from threadpoolctl import threadpool_limits

import svmbench as sb
from svmbench.errors import InvalidInput
from svmbench.harness.isolation.measurement import CallSettings
from svmbench.harness.isolation.solver_process import SolverProcess
from svmbench.portable import plugin_api
from svmbench.registry import find_solver
from svmbench.regression.asv import asv_suite
from svmbench.regression.check.runner import run_check

pytestmark = pytest.mark.slow

DATA = sb.load("overlap[n=60,d=3]")
PROBLEM = sb.Problem(DATA.X, DATA.y, loss="l2", intercept="none")
PLUGIN = """
import itertools, os, signal, time
import numpy as np
import svmbench as sb

DECLARATIONS = {"losses": {"l2"}, "intercepts": {"none"}}

@sb.solver("descent", sparse=True, **DECLARATIONS)
def descend(problem: sb.Problem, tol, seed=0):
    A = problem.y[:, None] * problem.X
    step, w = 1 / (1 + problem.C * np.linalg.norm(A, 2) ** 2), np.full(problem.d, float(seed))
    for epoch in itertools.count(1):
        w -= step * (w - problem.C * A.T @ np.maximum(1 - A @ w, 0))
        yield sb.Solution(w=w, b=np.float32(0), iterations=np.int64(epoch))

@sb.solver("faulty", **DECLARATIONS)
def fail(problem, tol, fault=None):
    print("threads", os.environ["OMP_NUM_THREADS"])
    if fault == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    if fault == "exit":
        os._exit(7)
    if fault == "unsupported":
        raise sb.Unsupported("not today")
    if fault == "error":
        problem.X[0, 0] = 1
    if fault == "memory":
        kept = np.ones(10**8)
        time.sleep(60)
    if fault == "timeout":
        time.sleep(60)
    start = time.perf_counter()
    np.ones(10**7)
    return sb.Solution(w=np.zeros(problem.d), setup_seconds=time.perf_counter() - start, message=str(os.getpid()))
"""


@pytest.fixture(scope="module")
def plugin_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("plugin") / "plugin.py"
    path.write_text(PLUGIN)
    return path


def test_one_run_compares_two_versions_and_reruns(old_sklearn_python, tmp_path):
    assert subprocess.run([old_sklearn_python, "-Ic", "import svmbench"], capture_output=True).returncode
    (tmp_path / "old").symlink_to(old_sklearn_python.parents[1])
    suite = 'data = "sparse[n=80,d=30]"\nsolvers = ["sklearn.svm:SVC", "sklearn.svm:SVC[python=old/bin/python]"]'
    (tmp_path / "suite.toml").write_text(suite)
    results = sb.run(tmp_path / "suite.toml", out=tmp_path / "out", target=1e-4, repeat=1, report=False)
    assert results.runs.solver.tolist() == ["sklearn.svm:SVC", "sklearn.svm:SVC[python=old]"]
    assert results.runs.verdict.tolist() == ["optimal"] * 2
    assert results.pairs.w_distance[0] <= results.pairs.w_bound[0]
    environment = results.provenance["environments"]["sklearn.svm:SVC[python=old]"]
    assert environment["versions"]["scikit-learn"] == "1.3.2"
    assert environment["python"].startswith(("3.10", "3.11"))
    assert results.provenance["machines"][0]["versions"]["scikit-learn"] == version("scikit-learn")
    assert "scikit-learn==1.3.2" in (tmp_path / "out" / "requirements-python-1.txt").read_text()
    assert str(tmp_path) not in (tmp_path / "out" / "suite.toml").read_text()
    assert sb.rerun(tmp_path / "out", report=False).provenance["environments"] == results.provenance["environments"]


def test_check_gates_one_interpreter_against_another(numpy_python, tmp_path):
    module_path, baseline = tmp_path / "library.py", tmp_path / "baseline.tsv"
    module_path.write_text(Path(duck_estimators.__file__).read_text())
    spec, settings = f"{module_path}:PairwiseClassifier", {"data": "imbalanced[n=60]", "target": 1e-4}
    run_check(None, baseline, update=True, solvers=[f"{spec}[python={numpy_python}]"], **settings)
    *_, (problem, solver, verdict, _, _, time, _) = (line.split("\t") for line in baseline.read_text().splitlines())
    assert (solver, verdict) == ("PairwiseClassifier", "optimal") and float(time) > 0, problem
    assert run_check(None, baseline, timing=False, solvers=[spec], **settings).status == 0
    module_path.write_text(module_path.read_text().replace("intercept_sign=1", "intercept_sign=-1"))
    assert run_check(None, baseline, timing=False, solvers=[f"{spec}[python={sys.executable}]"], **settings).status == 1


def test_generator_has_same_iterates_without_scipy(plugin_path, numpy_python):
    problem = PROBLEM.replace(X=sparse.csr_array(DATA.X))
    with SolverProcess() as worker:
        spec = f"{plugin_path}:descent[python={numpy_python}]"
        worker.solve(spec, problem, CallSettings(seed=3, iteration_count=2))
        resumed = worker.solve(spec, problem, CallSettings(seed=3, iteration_count=5, resumes=True))
        local = worker.solve(f"{plugin_path}:descent", PROBLEM, CallSettings(seed=3, iteration_count=5))
    assert resumed.iteration_count == resumed.solution.iterations == 5
    np.testing.assert_allclose(resumed.solution.w, local.solution.w, rtol=1e-12)
    assert sb.solve(problem, spec).status == "optimal"


@pytest.mark.parametrize(
    ("fault", "verdict", "message"),
    [
        ("crash", "crash", "killed by SIGSEGV (Segmentation fault) in plugin.py, line 20; it last printed: threads 1"),
        ("exit", "crash", "exited with code 7"),
        ("unsupported", "unsupported", "not today"),
        ("error", "error", "read-only (plugin.py, line 26)"),
        ("memory", "memory", "over the limit"),
        ("timeout", "timeout", "no result within"),
    ],
)
def test_faults_are_isolated(plugin_path, numpy_python, fault, verdict, message):
    spec = f"{plugin_path}:faulty[python={numpy_python},fault={fault}]"
    with SolverProcess(memory=0.5) as worker:
        result = worker.solve(spec, PROBLEM, None, timeout=0.5 if fault == "timeout" else 30)
    assert result.failure == verdict
    assert message in result.message


def test_usage_is_that_of_other_process(plugin_path, numpy_python):
    with SolverProcess(threads=2) as worker:
        first, second = (worker.solve(f"{plugin_path}:faulty[python={numpy_python}]", PROBLEM, None) for _ in range(2))
        assert worker.output == "threads 2\n"
    assert first.is_cold and not second.is_cold
    assert 0.7e8 < second.added_memory < 0.9e8
    assert second.seconds >= second.solution.setup_seconds
    assert not Path("/proc", second.solution.message).exists()


def test_crash_in_solve_is_error_and_interpreter_restarts(plugin_path, numpy_python, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    spec = f"{plugin_path}:faulty[python={numpy_python.parents[1]}]"
    with pytest.raises(sb.SvmbenchError, match="exited with code 7"):
        sb.solve(PROBLEM, spec, fault="exit")
    assert sb.solve(PROBLEM, spec).w.tolist() == [0, 0, 0]
    with pytest.raises(InvalidInput, match="did you mean 'fault'"):
        sb.solve(PROBLEM, spec, falt="exit")
    assert find_solver(spec).label == "faulty[python=bare]"


def test_missing_library_and_invalid_interpreter_are_named(numpy_python):
    with pytest.raises(InvalidInput, match=r"no module sklearn for .*bare"):
        find_solver(f"sklearn.svm:SVC[python={numpy_python}]")
    with pytest.raises(InvalidInput, match=r"Python 3\.10 or later, with NumPy"):
        find_solver("sklearn.svm:SVC[python='false']")


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_portable_gram_matches_problem(kernel, convert):
    problem = sb.Problem(convert(DATA.X), DATA.y, kernel=kernel, coef0=1)
    portable = plugin_api.Problem(**{name: getattr(problem, name) for name in plugin_api.PROBLEM_ATTRIBUTES})
    for indices in (), (np.array([3, 1]),), (np.array([3, 1]), np.array([0, 5, 3])):
        np.testing.assert_allclose(portable.gram(*indices), problem.gram(*indices), atol=1e-12)


def test_asv_times_estimator_in_other_interpreter(numpy_python, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    spec = f"{duck_estimators.__file__}:PairwiseClassifier[python={numpy_python}]"
    benchmarks = asv_suite("Gate", data="imbalanced[n=60]", solvers=[spec], target=1e-4)()
    (problem,), (solver,) = benchmarks.params
    arguments = str(tmp_path), problem, solver
    assert solver == "PairwiseClassifier[python=bare]"
    with threadpool_limits():  # restores the limits that the set-up changes
        benchmarks.time_solve.setup(*arguments)
        benchmarks.time_solve(*arguments)
        benchmarks.time_solve.teardown(*arguments)
    assert benchmarks.track_iterations(*arguments) > 1
