"""Every Python example in the manual of svmbench 0.1.0 runs unchanged."""

import inspect
import re
import runpy
import subprocess
import sys
from annotationlib import Format
from pathlib import Path
from unittest.mock import Mock

import pytest

import svmbench as sb

EXAMPLES = Path(__file__).parent / "fixtures" / "examples"
# The other two pages hold files for pytest and asv, and have tests of their own.
SCRIPT_PAGES = sorted({path.stem for path in EXAMPLES.glob("*.txt")} - {"regression", "dashboard"})

pytestmark = pytest.mark.slow


def read_examples(page, language="python"):
    """Return the code blocks of `page`. The manual marked those that are not standalone scripts as `py`."""
    text = (EXAMPLES / f"{page}.txt").read_text(encoding="utf-8")
    examples = re.findall(rf"^```{language}\n(.*?)^```", text, flags=re.DOTALL | re.MULTILINE)
    assert examples
    return examples


def run_python(directory, *arguments):
    process = subprocess.run([sys.executable, *arguments], cwd=directory, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr


@pytest.mark.parametrize("page", SCRIPT_PAGES)
def test_script_examples_run(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(read_examples(page)), encoding="utf-8")
    run_python(tmp_path, "page.py")


def test_pytest_example_passes(tmp_path):
    plugin, test_module = read_examples("regression")
    (tmp_path / "my_svm.py").write_text(plugin, encoding="utf-8")
    (tmp_path / "test_my_svm.py").write_text(test_module, encoding="utf-8")
    run_python(tmp_path, "-m", "pytest", "-q", "test_my_svm.py")


def test_asv_example_defines_benchmarks(tmp_path):
    (example,) = read_examples("dashboard", "py")
    (tmp_path / "mine.py").write_text(example, encoding="utf-8")
    (tmp_path / "plugin.py").write_text(read_examples("regression")[0], encoding="utf-8")
    (tmp_path / "suite.toml").write_text('data = "overlap[n=20]"\n')
    assertions = "assert callable(Mine.time_solve) and callable(Mine.track_gap); assert 'mine' in str(Mine.params)"
    run_python(tmp_path, "-c", f"from mine import Mine; {assertions}")


def test_slurm_example_matches_signature_of_run(tmp_path, monkeypatch):
    """The example needs a SLURM cluster and hours, so the cluster and `run` are mocks."""
    (example,) = read_examples("harness", "py")
    (tmp_path / "page.py").write_text(example, encoding="utf-8")
    monkeypatch.setitem(sys.modules, "dask_jobqueue", Mock())
    mock_package = Mock()
    runpy.run_path(str(tmp_path / "page.py"), {"sb": mock_package})

    call = mock_package.run.call_args
    arguments = inspect.signature(sb.run, annotation_format=Format.STRING).bind(*call.args, **call.kwargs).arguments
    assert arguments.keys() == {"suite", "scheduler", "out"}
