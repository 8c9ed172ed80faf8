import re
import subprocess
import sys

import pytest
from helpers import first_order_solvers
from helpers.seeded_bugs import write_seeded_bug


def run_pytest(directory, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *arguments], cwd=directory, capture_output=True, text=True
    )


def test_marker_creates_one_test_per_case(tmp_path):
    write_seeded_bug("weights_ignored", tmp_path)
    lines = ["import pytest", "@pytest.mark.conform('weights_ignored.py')", "def test_it(conformance): conformance()"]
    (tmp_path / "test_mine.py").write_text("\n".join(lines))
    process = run_pytest(tmp_path, "--strict-markers", "-k", "l1-linear and (plain or row-weights or two-rows)")
    assert "1 failed, 2 passed" in process.stdout
    assert "test_it[input/row-weights/l1-linear]" in process.stdout and "the weights are ignored" in process.stdout
    assert len(list((tmp_path / "svmbench-failures").iterdir())) == 1


def test_solver_defined_in_test_module(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "import pytest, svmbench as sb\n"
        "@sb.solver('mine')\ndef mine(problem, tol): return sb.solve(problem, 'ipm', tol)\n"
        "@pytest.mark.conform(mine, random=3)\ndef test_it(conformance): conformance()\n"
    )
    process = run_pytest(tmp_path)
    assert process.returncode == 0 and int(re.search(r"(\d+) passed", process.stdout)[1]) > 40


def test_marker_fails_when_too_few_cases_converge(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "import pytest, svmbench as sb\n"
        "@sb.solver('mine')\ndef mine(problem, tol):\n"
        "    return sb.solve(problem, 'ipm', tol) if problem.n <= 4 else sb.Solution(status='stopped')\n"
        "@pytest.mark.conform(mine, random=0, timeout=20)\ndef test_it(conformance): conformance()\n"
    )
    for selection in ([], ["-k", "coverage"]):
        process = run_pytest(tmp_path, *selection)
        assert process.returncode == 1 and "1 failed" in process.stdout
        assert "test_it[coverage]" in process.stdout and "inconclusive: mine is right on" in process.stdout


def test_marker_accepts_iterative_solver(tmp_path):
    solver = f"{first_order_solvers.__file__}:sdca[epochs=3000,bug=no_weights]"
    (tmp_path / "test_mine.py").write_text(
        f"import pytest\n@pytest.mark.conform({solver!r}, timeout=20)\ndef test_it(conformance): conformance()\n"
    )
    process = run_pytest(tmp_path, "-k", "l1-linear-none and (class-weights or two-rows)")
    assert "1 failed, 1 passed" in process.stdout and "the weights are ignored" in process.stdout


def test_plugin_imports_no_numerical_library(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\ndef test_light():\n    assert 'svmbench.conformance.pytest_plugin' in sys.modules\n"
        "    assert not {'numpy', 'scipy', 'pandas', 'numba', 'typer'} & set(sys.modules)\n"
    )
    process = run_pytest(tmp_path, "--disable-plugin-autoload", "-p", "svmbench.conformance.pytest_plugin")
    assert process.returncode == 0, process.stdout


@pytest.mark.slow
def test_directory_option_is_relative_to_the_test(tmp_path):
    (library_directory := tmp_path / "tests" / "library").mkdir(parents=True)
    (library_directory / "mine.py").write_text("from sklearn.svm import SVC\n")
    marker = "@pytest.mark.conform('mine:SVC[import_path=library]', random=0)"
    (tmp_path / "tests" / "test_mine.py").write_text(
        f"import pytest\n{marker}\ndef test_it(conformance): conformance()"
    )
    assert "1 passed" in run_pytest(tmp_path, "tests/test_mine.py::test_it[input/plain/l1-rbf]").stdout
