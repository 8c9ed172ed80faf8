"""The guide in docs/plugins.md and docs/testing.md works as written: save its files, then run its commands in order."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"

pytestmark = pytest.mark.slow


def run_command(command, directory):
    return subprocess.run([sys.executable, "-m", *shlex.split(command)], cwd=directory, capture_output=True, text=True)


def test_guide_builds_ci_gate_that_detects_bug(tmp_path):
    text = "".join((DOCS / name).read_text(encoding="utf-8") for name in ("plugins.md", "testing.md"))
    for content, name in re.findall(r"^```\w+\n(# (\S+)\n.*?)^```", text, flags=re.DOTALL | re.MULTILINE):
        (tmp_path / name).write_text(content, encoding="utf-8")
    commands = re.findall(r"^```sh\n(.*)\n```", text, flags=re.MULTILINE)
    assert len(commands) == 5
    for command in commands:
        process = run_command(command, tmp_path)
        assert process.returncode == 0, process.stdout + process.stderr
    assert "passed" in (tmp_path / "check.md").read_text()

    plugin = tmp_path / "my_svm.py"
    plugin.write_text(plugin.read_text().replace("b=b.value", "b=-b.value"))
    assert run_command(commands[-1], tmp_path).returncode == 1
