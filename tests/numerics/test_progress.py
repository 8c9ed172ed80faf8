"""Progress of long calls, in a real process with a real terminal."""

import os
import pty
import signal
import subprocess
import sys

import pytest

# The solver waits for a line on standard input, so that no test depends on timing.
SCRIPT = """
import sys, time, svmbench as sb
from svmbench.numerics import progress
progress.DELAY_SECONDS = float(sys.argv[1])
@sb.solver("waiting")
def solve(problem, tol):
    if problem.C == 2:
        time.sleep(3 * progress.REFRESH_SECONDS)
        print(input())
    return sb.Solution([0, 0])
try:
    sb.solve_path(sb.Problem([[0], [1]], [0, 1]), [1, 2, 3], solve)
except KeyboardInterrupt:
    print("interrupted")
"""
HIDE_CURSOR, SHOW_CURSOR = b"\x1b[?25l", b"\x1b[?25h"


def start_script(delay_seconds, stderr):
    command = [sys.executable, "-c", SCRIPT, str(delay_seconds)]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100", "FORCE_COLOR": "1"}
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, env=environment)


def read_until(descriptor, expected):
    output = b""
    while expected not in output:
        output += os.read(descriptor, 1000)  # raises OSError once the process has ended
    return output


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_long_call_shows_progress_and_restores_terminal(is_interrupted):
    terminal, stderr = pty.openpty()
    with start_script(0, stderr) as process:
        os.close(stderr)
        assert HIDE_CURSOR in read_until(terminal, b"solving the path, point 2 of 3 (")
        if is_interrupted:
            process.send_signal(signal.SIGINT)
            process.wait()
        output, _ = process.communicate(None if is_interrupted else b"result\n")
    assert output == (b"interrupted\n" if is_interrupted else b"result\n")
    read_until(terminal, SHOW_CURSOR)
    os.close(terminal)


def test_short_call_shows_nothing():
    terminal, stderr = pty.openpty()
    with start_script(1000, stderr) as process:
        process.communicate(b"result\n")
    os.write(stderr, b"end")
    assert read_until(terminal, b"end") == b"end"
    os.close(terminal)
    os.close(stderr)


def test_pipe_shows_nothing():
    with start_script(0, subprocess.PIPE) as process:
        assert process.communicate(b"result\n") == (b"result\n", b"")
