"""Each fault, injected in a real process, becomes one row and affects no other run."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing

import numpy as np
import psutil
import pytest
import scipy.linalg
from helpers import faulty_solvers
from helpers.faulty_solvers import make_two_point_problem, wait_until

import svmbench as sb
from svmbench.harness.isolation.launcher import Launcher
from svmbench.harness.isolation.solver_process import SolverProcess

FAULTS = {
    "hang": ("timeout", "no result within 1 s"),
    "endless_output": ("timeout", "no result within 1 s"),
    "segfault": ("crash", "SIGSEGV"),
    "exit": ("crash", "exited with code 7; it last printed: final output"),
    "sys_exit": ("error", "SystemExit"),
    "raise": ("error", "RuntimeError: injected error (faulty_solvers.py, line"),
    "return_none": ("error", "returned NoneType"),
    "nan": ("wrong", "malformed"),
    "zero": ("wrong", "claimed success"),
    "infeasible": ("wrong", "soft-margin problem always has one"),
    "unsupported": ("unsupported", "injected rejection"),
    "write": ("error", "read-only"),
    "force_write": ("error", "altered its input"),
    "rebind": ("wrong", "claimed success"),
    "large_output": ("optimal", ""),
    "patch_libraries": ("optimal", ""),
}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def results():
    solvers = [
        *(f"{faulty_solvers.__file__}:faulty[fault={fault}]" for fault in FAULTS),
        f"{faulty_solvers.__file__}:correct",
    ]
    return sb.run(data=make_two_point_problem(), solvers=solvers, timeout=1, repeat=2)


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_reported_with_cause(results, fault):
    (row,) = results.runs[results.runs.solver == f"faulty[fault={fault}]"].itertuples()
    verdict, expected_message = FAULTS[fault]
    assert row.verdict == verdict
    assert expected_message in row.message
    assert np.isnan(row.seconds) == (verdict != "optimal")


def test_solver_after_faults_unaffected(results):
    last = results.runs.iloc[-1]
    assert (last.solver, last.verdict, last.objective, last.repeats) == ("correct", "optimal", 0.5, 2)


def test_solver_called_once_after_first_timeout(results):
    assert (results.steps.solver == "faulty[fault=hang]").sum() == 1


def test_output_tail_stored(results):
    problem = results.problems.problem[0]
    large_output = results.output(problem, "faulty[fault=large_output]")
    assert large_output.endswith("the end\n") and len(large_output) <= 4000
    assert 'raise RuntimeError("injected error")' in results.output(problem, "faulty[fault=raise]")


def test_worker_restarts_after_memory_limit(capfd):
    with SolverProcess(memory=0.3) as worker:
        exhausted = worker.solve(
            faulty_solvers.faulty.with_options(fault="exhaust_memory"), make_two_point_problem(), None, 60
        )
        after = worker.solve(
            faulty_solvers.faulty.with_options(fault="large_output"), make_two_point_problem(), None, 60
        )
    assert exhausted.failure == "memory" and "limit of 0.3 GB" in exhausted.message
    assert after.solution.predict([[3.0], [-2.0]]).tolist() == [1, -1]
    assert capfd.readouterr() == ("", "")


def test_worker_reused_unless_killed_while_idle():
    with SolverProcess() as worker:
        first = worker.call(os.getpid).value
        assert worker.call(os.getpid).value == first != os.getpid()
        supervisor = psutil.Process(first).parent()
        os.kill(first, signal.SIGKILL)
        wait_until(lambda: not supervisor.is_running())
        assert worker.call(os.getpid).value not in (None, first)


def test_workers_of_one_launcher_share_no_state():
    with (
        closing(Launcher(threads=1)) as launcher,
        SolverProcess(memory=1, launcher=launcher) as first,
        SolverProcess(memory=2, launcher=launcher) as second,
    ):

        def evaluate_in_both(expression):
            return [worker.call(eval, expression).value for worker in (first, second)]

        assert evaluate_in_both("__import__('os').environ['SVMBENCH_MEMORY_GB']") == ["1", "2"]
        assert len(set(evaluate_in_both("__import__('numpy').random.random()"))) == 2
        assert len(set(evaluate_in_both("__import__('tempfile').gettempdir()"))) == 2
        assert evaluate_in_both("{'numba', 'pandas'} & set(__import__('sys').modules)") == [set(), set()]
        second_pid = second.call(os.getpid).value
        assert first.call(os.abort).failure == "crash"
        assert second.call(os.getpid).value == second_pid


def test_worker_restarts_after_fork_server_is_killed():
    with closing(Launcher(threads=1)) as launcher, SolverProcess(launcher=launcher) as worker:
        first = psutil.Process(worker.call(os.getpid).value)
        first.parent().parent().kill()
        wait_until(lambda: not first.is_running())
        assert worker.call(os.getpid).value not in (None, first.pid)


def test_forked_worker_can_use_blas_threads():
    with SolverProcess(threads=4) as worker:
        result = worker.call(scipy.linalg.inv, 2 * np.eye(1000) + 1, timeout=60)
    assert result.value == pytest.approx(np.eye(1000) / 2 - 1 / 2004)  # by Sherman and Morrison's formula


def test_crashed_worker_leaves_no_temporary_files():
    with SolverProcess() as worker:
        directory = worker.call(tempfile.mkdtemp).value
        assert os.path.isdir(directory)
        assert worker.call(os.abort).failure == "crash"
        assert not os.path.exists(directory)


def test_thread_limit_and_per_call_peak_memory():
    @sb.solver("probe")
    def probe(problem, tol, megabytes):
        from threadpoolctl import threadpool_info

        from svmbench.numerics.resources import get_thread_count

        np.ones(megabytes * 125_000)
        return sb.Solution(w=[get_thread_count(), *(pool["num_threads"] for pool in threadpool_info())])

    with SolverProcess(threads=1) as worker:
        large, small = (
            worker.solve(probe.with_options(megabytes=size), make_two_point_problem(), None) for size in (100, 0)
        )
    assert set(large.solution.w) == {1} and len(large.solution.w) > 1
    assert 95e6 < large.added_memory < 120e6
    assert small.peak_memory < large.peak_memory - 80e6


@pytest.mark.parametrize("is_persistent", [False, True])
def test_peak_memory_includes_descendants(is_persistent):
    servers = []

    @sb.solver("delegating")
    def delegating(problem, tol):
        if not servers:
            program = "import sys; data = b'x' * 200_000_000; print(flush=True); sys.stdin.read()"
            command = ["sh", "-c", '"$@"; true', "sh", sys.executable, "-c", program]  # as a grandchild
            servers.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            servers[0].stdout.readline()
            time.sleep(0.3)
        if not is_persistent:
            servers.pop().communicate()
        return faulty_solvers.make_exact_solution(problem)

    with SolverProcess() as worker:
        baseline = worker.solve(faulty_solvers.correct, make_two_point_problem(), None)
        first, second = (worker.solve(delegating, make_two_point_problem(), None) for _ in range(2))
        last = worker.solve(faulty_solvers.correct, make_two_point_problem(), None)
    assert 200e6 < first.peak_memory - baseline.peak_memory < 250e6 and 200e6 < first.added_memory < 250e6
    assert 200e6 < second.peak_memory - baseline.peak_memory < 250e6
    assert (second.added_memory > 200e6) == (last.peak_memory < baseline.peak_memory + 50e6) == (not is_persistent)


def test_imports_and_compilation_excluded_from_timing(tmp_path):
    for index in range(5):
        (tmp_path / f"slow_{index}.py").write_text("import time; time.sleep(0.25)")
    (tmp_path / "plugin.py").write_text("""
import functools, time
import svmbench as sb

@functools.cache
def compile_half():
    import slow_0, slow_1, slow_2, slow_3, slow_4
    import numba.extending

    def half(): ...

    @numba.extending.overload(half)
    def sleep_during_compilation():
        time.sleep(1.5)
        return lambda: 0.5

    return numba.njit(lambda: half())

@sb.solver("late", ladder=[1e-6])
def late(problem, tol):
    return sb.Solution(alpha=[compile_half()(), compile_half()()])
""")
    run = sb.run(
        data=make_two_point_problem(), solvers=tmp_path / "plugin.py", timeout=1, repeat=1, defaults=False
    ).runs.iloc[0]
    assert run.verdict == "optimal"
    assert run.seconds < 0.25  # any one of the sleeps above is longer


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_no_process_outlives_run(tmp_path, signal_number):
    pid_file = tmp_path / "pids"
    solver = f"{faulty_solvers.__file__}:spawn_and_hang[pid_file={pid_file}]"
    command = [sys.executable, "-m", "svmbench", "run", "--data", "overlap[n=10]", "--solver", solver]
    jobs = ["--jobs", "2"] if signal_number == signal.SIGINT else []
    with subprocess.Popen([*command, *jobs], cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        try:
            wait_until(pid_file.exists)
            descendants = psutil.Process(run.pid).children(recursive=True)
            assert set(map(int, pid_file.read_text().split())) <= {process.pid for process in descendants}
        finally:
            run.send_signal(signal_number)
        errors = run.communicate(timeout=20)[1]  # the solver's own timeout is 60 s
    if signal_number == signal.SIGINT:
        assert run.returncode == 130 and "Traceback" not in errors
    wait_until(lambda: not any(map(faulty_solvers.is_alive, descendants)), 10)


def test_import_failure_affects_no_other_solver(tmp_path, monkeypatch):
    monkeypatch.setattr("svmbench.harness.isolation.solver_process.IMPORT_SECONDS", 4)
    broken = {
        "missing": ("import no_such_library", "error"),
        "syntax": ("def (", "error"),
        "aborts": ("import os; os.abort()", "crash"),
        "hangs": ("import ctypes; ctypes.PyDLL(None).sleep(1000)", "timeout"),
    }
    for name, (source, _) in broken.items():
        (tmp_path / f"{name}.py").write_text(source)
    events = []
    solvers = [*(tmp_path / f"{name}.py" for name in broken), faulty_solvers.correct]
    runs = sb.run(data=make_two_point_problem(), solvers=solvers, timeout=1, on_event=events.append).runs
    assert runs.verdict.tolist() == [*(verdict for _, verdict in broken.values()), "optimal"]
    assert runs.message[:4].str.contains("failed to import").all()
    assert "no_such_library" in runs.message[0]
    assert sum("cannot be run" in event.text for event in events) == 4


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="this platform has no CPU affinity")
def test_cpu_affinity_restored_after_call():
    cores = os.sched_getaffinity(0)
    with SolverProcess() as worker:
        assert [worker.call(os.sched_getaffinity, 0).value for _ in range(3)] == [cores] * 3
        assert worker.call(os.abort).failure == "crash"
        assert os.sched_getaffinity(0) == worker.call(os.sched_getaffinity, 0).value == cores
