"""docs/ci.md works as written: save its files, run its commands, and then the gates of its workflow."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "ci.md").read_text(encoding="utf-8")
# A regression in the installed library: every fit returns weights that are 10% too large.
REGRESSION = """
from sklearn.svm import LinearSVC
original_fit = LinearSVC.fit
def fit(self, X, y, sample_weight=None):
    original_fit(self, X, y, sample_weight).coef_ *= 1.1
LinearSVC.fit = fit
"""


@pytest.fixture
def repository(tmp_path):
    for content, name in re.findall(r"^```\w+\n(# (\S+)\n.*?)^```", PAGE, flags=re.DOTALL | re.MULTILINE):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content, encoding="utf-8")
    return tmp_path


def run_command(command, directory, expected_status=0):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "GITHUB_STEP_SUMMARY": str(directory / "summary.md")}
    process = subprocess.run(command, shell=True, cwd=directory, env=environment, capture_output=True, text=True)
    assert process.returncode == expected_status, process.stdout + process.stderr


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_workflow_passes_actionlint(repository):
    run_command("actionlint .github/workflows/svmbench.yml", repository)


@pytest.mark.slow
def test_guide_builds_gate_that_detects_regression(repository, old_sklearn_python):
    # A new environment that sees the old packages, so that the shared one stays unmodified.
    subprocess.run([old_sklearn_python, "-m", "venv", "--without-pip", repository / ".library"], check=True)
    (packages,), (old_packages,) = (
        root.glob("lib/*/site-packages") for root in (repository / ".library", old_sklearn_python.parents[1])
    )
    (packages / "old.pth").write_text(str(old_packages))
    commands = re.findall(r"^```sh\n(.*)\n```", PAGE, flags=re.MULTILINE)
    steps = [" ".join(step.split()) for step in re.findall(r"run: >-\n((?: {10}.*\n)+)", PAGE)]
    assert (len(commands), len(steps)) == (2, 3)
    for command in [*commands, *steps[:2]]:
        run_command(command, repository)
    assert "passed" in (repository / "summary.md").read_text()

    (packages / "regression.py").write_text(REGRESSION)
    (packages / "regression.pth").write_text("import regression")
    for step in steps[:2]:
        run_command(step, repository, expected_status=1)
