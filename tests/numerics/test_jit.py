"""The rules for compiled functions: what their cache depends on, and what they may return to Python."""

import ast
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

import svmbench
import svmbench.solvers.smo
from svmbench.numerics.jit import read_dependencies

PACKAGE_DIRECTORIES = {
    "svmbench": Path(svmbench.__file__).parent,
    "svmbench.solvers": Path(svmbench.solvers.smo.__file__).parents[1],
}


def generate_compiled_functions():
    """Yield each function's node, its decorator, its file, and the module of each name that the file imports."""
    for root_package, directory in PACKAGE_DIRECTORIES.items():
        for path in directory.rglob("*.py"):
            if "jit import" not in (source := path.read_text()):
                continue
            package, nodes = ".".join([root_package, *path.relative_to(directory).parts[:-1]]), ast.parse(source).body
            modules = {
                alias.asname or alias.name: importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                for node in nodes
                if isinstance(node, ast.ImportFrom)
                for alias in node.names
            }
            for node in nodes:
                decorators = map(ast.unparse, node.decorator_list) if isinstance(node, ast.FunctionDef) else ()
                for decorator in decorators:
                    if "compile" in decorator or "jitable" in decorator:
                        yield node, decorator, path, modules


def test_checksum_covers_every_name_in_compiled_functions():
    dependencies = {
        (path, importlib.util.find_spec(module).origin)
        for function, _, path, modules in generate_compiled_functions()
        for node in ast.walk(function)
        if isinstance(node, ast.Name) and (module := modules.get(node.id, "")).startswith("svmbench")
    }
    assert len(dependencies) > 30
    assert [(path, origin) for path, origin in dependencies if Path(origin) not in read_dependencies(path.parent)] == []


@pytest.mark.slow
def test_cached_loop_is_recompiled_after_its_callee_changes(tmp_path):
    header = "from svmbench.numerics.jit import compile_function\n"
    (tmp_path / "caller.py").write_text(
        f"{header}from callee import get_value\nprint(compile_function()(lambda: get_value())())"
    )
    for value in 1, 22:
        (tmp_path / "callee.py").write_text(f"{header}get_value = compile_function()(lambda: {value})")
        assert int(subprocess.check_output([sys.executable, tmp_path / "caller.py"])) == value


def test_compiled_functions_return_only_numbers_to_python():
    returned_names = {
        node.id
        for function, decorator, _, _ in generate_compiled_functions()
        if decorator.startswith("compile") and not decorator.startswith(("compile_subroutine", "compile_inlined"))
        for node in ast.walk(function.returns)
        if isinstance(node, ast.Name)
    }
    assert returned_names == {"tuple", "float", "int", "bool", "Any"}


INTERRUPTED_CALLS = """
import signal, numpy as np, svmbench as sb

rng = np.random.default_rng(0)
X, y = rng.normal(size=(300, 5)), np.arange(300) % 2
kernel_problem, linear_problem = sb.Problem(X, y, kernel="rbf"), sb.Problem(X, y)
signal.signal(signal.SIGALRM, signal.default_int_handler)
for call in (
    lambda: sb.solve(kernel_problem, "smo", 1e-6),  # one block
    lambda: sb.solve(kernel_problem, "smo", 1e-11),
    lambda: sb.solve(linear_problem, "dcd", 1e-4),
    lambda: sb.analyze(kernel_problem),
):
    call()
    for seconds in rng.uniform(1e-4, 5e-3, 100):
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds)
            for _ in range(50):  # not endless, since Python discards an exception in a finalizer
                call()
        except KeyboardInterrupt:
            pass
    call()
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="uses SIGALRM")
def test_keyboard_interrupt_at_random_times_never_crashes():
    result = subprocess.run([sys.executable, "-c", INTERRUPTED_CALLS], capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
