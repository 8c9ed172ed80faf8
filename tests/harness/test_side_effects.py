"""svmbench does not change the behaviour of other code in the process."""

import shutil
import subprocess
import sys

import pytest
from helpers.faulty_solvers import make_two_point_problem

import svmbench as sb
from svmbench.registry import find_solver

JITCLASS_PLUGIN = """
from numba import float64
from numba.experimental import jitclass

import svmbench as sb

@jitclass([("total", float64)])
class Accumulator:
    def __init__(self):
        self.total = 0.0

    def add(self, value):
        self.total += value

@sb.solver("accumulating", ladder=[1e-6])
def solve(problem, tol):
    accumulator = Accumulator()
    accumulator.add(1.0)
    return sb.Solution(w=[accumulator.total], b=0.0)
"""

CACHING_PLUGIN = """
import math
import numba
import svmbench as sb

print("executed")

@numba.njit("float64(float64)", cache=True)
def halve(x):
    return x / 2

@numba.njit(cache=True)
def double(x):
    return 2 * x

@numba.jit(forceobj=True, cache=True)
def compute_root(x):
    return math.sqrt(x)

@sb.solver("caching", ladder=[1e-6])
def solve(problem, tol):
    return sb.Solution(w=[compute_root(double(halve(1.0)))], b=0.0)
"""

# The libraries are imported first, since they add warning filters and import hooks of their own.
STATE_SCRIPT = """
import gc, logging, os, random, signal, sys, warnings
import numba, numpy, pandas, scipy.optimize, scipy.stats, sklearn.svm, threadpoolctl

def get_state():
    return {
        "gc": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "imports": (list(sys.path), list(sys.meta_path), sys.dont_write_bytecode),
        "process": (dict(os.environ), os.getcwd(), os.process_cpu_count(), signal.getsignal(signal.SIGINT)),
        "messages": (list(warnings.filters), numpy.geterr(), logging.root.level, list(logging.root.handlers)),
        "threads": {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()},
        "random": (random.getstate(), numpy.random.get_state()[1].tolist()),
    }

before = get_state()
import svmbench as sb
from svmbench.numerics.jit import compile_function

def fail_to_compile(): return object()
fail_to_compile.__module__ = "svmbench.errors"
try:
    compile_function(cache=False)(fail_to_compile)()
except numba.TypingError:
    pass

data = sb.load("overlap[n=20]")
problem = sb.Problem(data.X, data.y)
for solver in "smo", "ipm", "libsvm", "scipy", "plugins/plugin.py":
    sb.certify(problem, sb.solve(problem, solver))
sb.analyze(problem)
sb.run(data=problem, solvers="plugins/plugin.py", repeat=1)
after = get_state()
print([name for name in before if before[name] != after[name]])
"""


def run_python(source, directory):
    process = subprocess.run([sys.executable, "-c", source], cwd=directory, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout.split()


@pytest.fixture
def plugin_with_helpers(tmp_path):
    """A plugin file that imports one sibling module while loading, and another while solving."""
    directory = tmp_path / "plugins"
    directory.mkdir()
    (directory / "load_time_helper.py").write_text("def get_solver_name(): return 'ipm'")
    (directory / "call_time_helper.py").write_text("TOL = 1e-9")
    (directory / "plugin.py").write_text("""
import svmbench as sb
from load_time_helper import get_solver_name

@sb.solver("with_helpers", ladder=[1e-6])
def solve(problem, tol):
    from call_time_helper import TOL
    return sb.solve(problem, get_solver_name(), TOL)
""")
    return directory / "plugin.py"


def test_jitclass_compiles_in_process_and_worker(tmp_path):
    plugin = tmp_path / "plugin.py"
    plugin.write_text(JITCLASS_PLUGIN)
    sb.solve(make_two_point_problem(), "smo")
    assert sb.solve(make_two_point_problem(), plugin).w.tolist() == [1]
    assert sb.run(data=make_two_point_problem(), solvers=plugin, repeat=1).runs.verdict.tolist() == ["optimal"]


def test_plugin_numba_cache_valid_for_plain_import(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    directory = tmp_path / "plugins"
    directory.mkdir()
    (directory / "mine.py").write_text(CACHING_PLUGIN)
    assert sb.run(data=make_two_point_problem(), solvers=directory / "mine.py", repeat=1).runs.verdict.tolist() == [
        "optimal"
    ]

    call = "print(mine.double(mine.halve(9.0)), len(mine.double.stats.cache_hits))"
    call_in_object_mode = "print(mine.compute_root(9.0))"
    for statement, working_directory in ("import mine", directory), ("from plugins import mine", tmp_path):
        output = run_python(f"{statement}; {call}; {call_in_object_mode}", working_directory)
        assert output == ["executed", "9.0", "1", "3.0"]
    moved = shutil.move(directory, tmp_path / "moved")
    assert run_python(f"import mine; {call}", moved) == ["executed", "9.0", "1"]


def test_process_state_unchanged(plugin_with_helpers, tmp_path):
    assert run_python(STATE_SCRIPT, tmp_path) == ["[]"]


def test_file_solver_imports_siblings_in_worker(plugin_with_helpers):
    solvers = [find_solver(plugin_with_helpers), "with_helpers"]
    assert sb.run(data=make_two_point_problem(), solvers=solvers, repeat=1).runs.verdict.tolist() == ["optimal"]
