"""Environments without svmbench, under an older Python: $SVMBENCH_OLD_PYTHON, or python3.10 or python3.11 on PATH."""

import os
import shutil
import subprocess
import sys

import pytest


def build_environment(directory, *requirements):
    python = os.environ.get("SVMBENCH_OLD_PYTHON") or shutil.which("python3.10") or shutil.which("python3.11")
    if not python:
        pytest.skip("needs Python 3.10 or 3.11")
    subprocess.run([python, "-m", "venv", "--without-pip", directory], check=True)
    pip = [sys.executable, "-m", "pip", "--python", directory / "bin" / "python"]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", *requirements], check=True)
    return directory / "bin" / "python"


@pytest.fixture(scope="session")
def old_sklearn_python(tmp_path_factory):
    return build_environment(tmp_path_factory.mktemp("environments") / "old", "scikit-learn==1.3.2", "numpy==1.26.4")


@pytest.fixture(scope="session")
def numpy_python(tmp_path_factory):
    return build_environment(tmp_path_factory.mktemp("environments") / "bare", "numpy==1.26.4")
