"""Exit statuses and messages when the output streams fail, the user interrupts, or an internal error occurs."""

import json
import os
import signal
import subprocess
import sys

import pytest

from svmbench.cli.app import app

PROGRAM = [sys.executable, "-m", "svmbench"]
COMMAND_NAMES = [command.name for command in app.registered_commands]
ENCODINGS = {
    "ascii": {"PYTHONIOENCODING": "ascii"},
    "latin-1": {"PYTHONIOENCODING": "latin-1"},
    "c-locale": {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
}
PLUGIN_TEMPLATE = """
import svmbench as sb

@sb.solver("mine", ladder=[1e-9])
def solve(problem, tol):
    return {}
"""

pytestmark = pytest.mark.slow


def run_program(*arguments, cwd=None, environment=None, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    environment = os.environ | (environment or {})
    return subprocess.run([*PROGRAM, *arguments], cwd=cwd, env=environment, encoding="latin-1", **streams)


def install_dataset(directory, statement):
    """Register the data set `faulty`, which runs `statement` in the program's own process."""
    metadata = directory / "faulty-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: faulty\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[svmbench.datasets]\nfaulty = faulty:load\n")
    (directory / "faulty.py").write_text(f"import sys, time\ndef load():\n    {statement}\n")


@pytest.fixture
def table_directory(tmp_path):
    rows = [f"{k},{k % 3},{'guéri 中' if k > 3 else 'décédé'}" for k in range(8)]
    (tmp_path / "table.csv").write_text("\n".join(["a,b,label", *rows]), encoding="utf-8")
    return tmp_path


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_unencodable_characters_are_escaped(table_directory, encoding):
    options = {"cwd": table_directory, "environment": ENCODINGS[encoding]}
    process = run_program("analyze", "table.csv", **options)
    assert process.returncode == 0 and r"\u4e2d" in process.stdout, process.stderr
    assert "guéri 中" in json.loads(run_program("analyze", "table.csv", "--json", **options).stdout)["data"]


def test_commands_keep_their_status_in_the_c_locale(table_directory):
    def get_status(command_line):
        process = run_program(*command_line.split(), cwd=table_directory, environment=ENCODINGS["c-locale"])
        assert "Traceback" not in process.stderr and "internal error" not in process.stderr, process.stderr
        return process.returncode

    plugin = table_directory / "mine.py"
    plugin.write_text(PLUGIN_TEMPLATE.format("sb.Solution(status='stopped')"))
    assert get_status("run --data table.csv --solver mine.py --repeat 1 --out old") == 0
    plugin.write_text(PLUGIN_TEMPLATE.format("sb.solve(problem, 'ipm', 1e-9)"))
    assert get_status("run --data table.csv --solver mine.py --repeat 1 --out new") == 0
    assert get_status("check new --baseline old --no-timing") == 0  # prints an arrow
    assert get_status("report new") == get_status("merge new --out merged") == get_status("list") == 0


def test_help_of_every_command_is_printed_in_ascii():
    for arguments in ([], *([name] for name in COMMAND_NAMES)):
        process = run_program(*arguments, "--help", environment=ENCODINGS["ascii"])
        assert (process.returncode, process.stderr) == (0, "") and process.stdout.startswith("Usage: svmbench")


@pytest.mark.parametrize("arguments", [[], ["absent"], ["run", "--absent"]])
def test_bad_usage_exits_2(arguments):
    process = run_program(*arguments)
    assert process.returncode == 2 and process.stderr.startswith("Usage: svmbench")


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("raise ZeroDivisionError('two\\nlines')", "ZeroDivisionError: two lines"),
        ("raise EOFError", "EOFError"),
        ("raise BaseException('panic')", "BaseException: panic"),
        ("sys.exit(1)", "SystemExit: 1"),
    ],
)
def test_internal_error_is_one_line_and_exits_2(tmp_path, statement, expected):
    install_dataset(tmp_path, statement)
    process = run_program("analyze", "faulty", cwd=tmp_path)
    assert (process.returncode, process.stderr.count("\n")) == (2, 1)
    assert process.stderr.startswith(f"internal error: {expected}") and "SVMBENCH_TRACEBACK=1" in process.stderr


def test_traceback_is_printed_on_request(tmp_path):
    install_dataset(tmp_path, "1 / 0")
    process = run_program("analyze", "faulty", cwd=tmp_path, environment={"SVMBENCH_TRACEBACK": "1"})
    assert process.returncode == 2 and "Traceback" in process.stderr and "faulty.py" in process.stderr


@pytest.mark.parametrize(
    ("command_line", "stream", "expected_status"),
    [
        ("--help", "stdout", 141),
        ("analyze two_points", "stdout", 141),
        ("run --data two_points --solver ipm --repeat 1", "stdout", 141),
        ("run --data two_points --solver ipm --repeat 1", "stderr", 141),
        ("analyze absent", "stderr", 2),
    ],
)
def test_closed_pipe_is_silent(tmp_path, command_line, stream, expected_status):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        process = run_program(*command_line.split(), cwd=tmp_path, **{stream: pipe})
    assert process.returncode == expected_status
    assert "Traceback" not in (process.stderr or "") and "BrokenPipeError" not in (process.stderr or "")


def test_interrupt_exits_130(tmp_path):
    # Short sleeps, because Python handles a signal that arrives just before a sleep only after it.
    install_dataset(tmp_path, "print('loading', flush=True); [time.sleep(0.05) for _ in range(1000)]")
    command = [*PROGRAM, "analyze", "faulty"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "loading\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == 130
