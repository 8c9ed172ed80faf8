"""A correct solver for the harness tests, and solvers with each kind of fault."""

import ctypes
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

import svmbench as sb


def make_two_point_problem(C=1.0):
    """x = ±1, y = ±1. For C ≥ ½ the optimum is w = 1, b = 0, α = ½, with the objective ½."""
    return sb.Problem([[1.0], [-1.0]], [1, -1], C=C)


def make_exact_solution(problem, error=0.0):
    alpha = np.full(2, min(problem.C, 0.5))
    return sb.Solution(alpha=alpha, w=[2 * alpha[0] * (1 + error)], b=0.0)


def hang_with_gil():
    ctypes.PyDLL(None).sleep(1000)  # PyDLL keeps the GIL


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"condition still false after timeout={timeout} s"
        time.sleep(0.01)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@sb.solver("correct", ladder=[1e-6])
def correct(problem, tol, sleep_seconds=0.0):
    time.sleep(sleep_seconds)
    return make_exact_solution(problem)


@sb.solver("faulty", ladder=[1e-3, 1e-9])
def faulty(problem, tol, fault):
    match fault:
        case "hang":
            hang_with_gil()
        case "segfault":
            ctypes.string_at(0)
        case "exit":
            print("final output")
            os._exit(7)
        case "sys_exit":
            sys.exit(0)
        case "exhaust_memory":
            arrays = []
            while len(arrays) < 100:
                arrays.append(np.ones(4_000_000))
        case "raise":
            raise RuntimeError("injected error")
        case "nan":
            return sb.Solution(w=[np.nan], b=0.0)
        case "zero":
            return sb.Solution(w=[0.0], b=0.0)
        case "infeasible":
            return sb.Solution(status="infeasible")
        case "return_none":
            return None
        case "unsupported":
            raise sb.Unsupported("injected rejection")
        case "large_output":
            for _ in range(200):
                os.write(1, b"x" * 100_000 + b"\xff\n")
            print("the end", file=sys.stderr)
        case "endless_output":
            while True:
                print("more")
        case "write":
            problem.X[0, 0] = 5
        case "force_write":
            ctypes.memset(problem.X.ctypes.data, 0, problem.X.nbytes)
        case "rebind":  # the solution is optimal for the modified problem
            vars(problem)["C"] = 0.1
        case "patch_libraries":
            sb.Solution.bind_problem = lambda self, problem: self
            np.full = None
            return sb.Solution(w=[1.0], b=0.0)
    return make_exact_solution(problem)


@sb.solver("spawn_and_hang")
def spawn_and_hang(problem, tol, pid_file):
    """Starts a child and a detached grandchild, writes all three pids to `pid_file`, and hangs."""
    sleep_command = [sys.executable, "-c", "import time; time.sleep(1000)"]
    detach_code = (
        "import subprocess; "
        f"print(subprocess.Popen({sleep_command!r}, start_new_session=True, stdout=subprocess.DEVNULL).pid)"
    )
    child_pid = subprocess.Popen(sleep_command).pid
    pids = [os.getpid(), child_pid, int(subprocess.check_output([sys.executable, "-c", detach_code]))]
    Path(pid_file + ".part").write_text(" ".join(map(str, pids)))
    os.rename(pid_file + ".part", pid_file)
    hang_with_gil()
