"""A real Dask cluster on loopback."""

import os
import subprocess
import sys

import psutil
import pytest
from helpers import faulty_solvers
from helpers.faulty_solvers import is_alive, wait_until

import svmbench as sb
from svmbench.harness.isolation.solver_process import SolverProcess

distributed = pytest.importorskip("distributed")

PLUGIN = """
import svmbench as sb

@sb.solver("transferred", losses={"l1", "l2"})
def solve(problem, tol):
    import sibling_module
    return sibling_module.compute_solution(problem)
"""
HELPER = """
import svmbench as sb

def compute_solution(problem):
    print(__file__)
    return sb.solve(problem, "ipm", 1e-9)
"""

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    cluster_options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **cluster_options) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def get_dask_workers(client, addresses=None):
    return [psutil.Process(pid) for pid in client.run(lambda: psutil.Process().pid, workers=addresses).values()]


def test_results_match_local_run_after_worker_loss(client, tmp_path):
    (tmp_path / "plugin.py").write_text(PLUGIN)
    (tmp_path / "sibling_module.py").write_text(HELPER)
    solvers = ["smo", tmp_path / "plugin.py", faulty_solvers.faulty.with_options(fault="segfault")]
    suite = {"data": "overlap[n=40,d=3]", "loss": ["l1", "l2"], "C": [0.1, 1, 10], "solvers": solvers, "repeat": 2}
    killed_processes = []

    def kill_busy_worker(event):
        if event.kind == "solving" and event.solver == "transferred" and not killed_processes:
            busy_addresses = [address for address, tasks in client.processing().items() if tasks]
            # A worker may have a task before it has started any solver process.
            worker = next(process for process in get_dask_workers(client, busy_addresses) if process.children())
            killed_processes.extend([worker, *worker.children(recursive=True)])
            worker.kill()

    options = {"out": tmp_path / "out", "report": False}
    remote = sb.run(suite, scheduler=client.scheduler.address, on_event=kill_busy_worker, **options)
    local = sb.run(suite)

    assert len(killed_processes) > 1 and not any(map(is_alive, killed_processes))
    assert set(remote.runs.verdict) == {"optimal", "crash", "unsupported"}
    columns = ["problem", "solver", "verdict", "objective", "n_support"]
    assert remote.runs[columns].equals(local.runs[columns])
    assert remote.pairs.equals(local.pairs) and remote.problems.equals(local.problems)
    output = remote.output(remote.runs.problem[0], "transferred")
    assert "sibling_module.py" in output and str(tmp_path) not in output
    assert not any(worker.children() for worker in get_dask_workers(client))

    assert sb.run(suite, scheduler=client, reuse=True, **options).runs.seconds.equals(remote.runs.seconds)


def test_no_process_left_after_client_killed(client, tmp_path):
    pid_file = tmp_path / "pids"
    arguments = ["--data", "xor[n=8]", "--solver", f"{faulty_solvers.__file__}:spawn_and_hang[pid_file={pid_file}]"]
    command = [sys.executable, "-m", "svmbench", "run", *arguments, "--scheduler", client.scheduler.address]
    with subprocess.Popen(command, cwd=tmp_path) as run:
        try:
            wait_until(pid_file.exists)
        finally:
            run.kill()
    wait_until(lambda: not any(worker.children() for worker in get_dask_workers(client)), 20)
    assert not any(psutil.pid_exists(int(pid)) for pid in pid_file.read_text().split())


def test_resume_checks_plugins_on_cluster(client, tmp_path):
    setting_files = [tmp_path / "unchanged", tmp_path / "changed"]
    for path in setting_files:
        path.write_text("0")

    @sb.solver("configured", ladder=[1e-6])
    def solve(problem, tol, index):
        return sb.Solution(w=[1 + float(setting_files[index].read_text())], b=0.0)

    def interrupt_second_run(event):
        if event.kind == "run" and event.solver == "configured[index=1]":
            raise KeyboardInterrupt

    options = {
        "data": faulty_solvers.make_two_point_problem(),
        "solvers": [solve.with_options(index=index) for index in (0, 1)],
    }
    options |= {"repeat": 1, "out": tmp_path / "out", "report": False, "scheduler": client}
    with pytest.raises(KeyboardInterrupt):
        sb.run(**options, on_event=interrupt_second_run)
    stored = sb.read_results(tmp_path / "out").runs
    setting_files[1].write_text("0.5")
    resumed = sb.run(**options).runs
    assert (stored.verdict.tolist(), resumed.verdict.tolist()) == (["optimal"] * 2, ["optimal", "wrong"])
    assert resumed.seconds[0] == stored.seconds[0]


@pytest.mark.parametrize("is_remote", [True, False], ids=["on the cluster", "in the client of a LocalCluster"])
def test_nanny_environment_not_inherited(client, is_remote):
    names = "MALLOC_TRIM_THRESHOLD_", "PYTHONHASHSEED", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"

    @sb.solver("probe", ladder=[])
    def probe(problem, tol):
        return sb.Solution(w=[1], message=" ".join(os.environ.get(name, "unset") for name in names))

    assert set(client.run(os.getenv, names[0]).values()) == {"65536"}
    results = sb.run(
        data=faulty_solvers.make_two_point_problem(), solvers=probe, threads=2, scheduler=client if is_remote else None
    )
    assert results.solution(results.runs.problem[0], "probe").message == "unset 0 2 2 2"


def test_user_trim_threshold_inherited(monkeypatch):
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "1000000000")
    with SolverProcess() as worker:
        assert worker.call(os.getenv, "MALLOC_TRIM_THRESHOLD_").value == "1000000000"
