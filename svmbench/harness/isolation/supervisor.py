"""The supervisor: a process between a worker and its parent, so that no worker outlives the parent.

A worker blocked in native code cannot detect that the parent process has exited. Its supervisor can: it runs no
solver, and waits only for the worker to exit or for its control socket to close. In both cases it kills the
worker and its descendants, removes their temporary files, and writes the worker's exit code to that socket.
"""

import ctypes
import os
import select
import shutil
import signal
import sys
import tempfile
from contextlib import suppress

import psutil

PARENT_POLL_SECONDS = 0.5
_SET_PARENT_DEATH_SIGNAL, _SET_CHILD_SUBREAPER = 1, 36  # from <linux/prctl.h>


def supervise_worker(server_pid: int, control_descriptor: int, channel_descriptor: int, output_descriptor: int) -> None:
    """Runs in a fork of the fork server, which exits with the parent. It does not return."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor in (1, 2):
        os.dup2(output_descriptor, descriptor)
    os.close(output_descriptor)
    _call_prctl(_SET_CHILD_SUBREAPER, 1)  # descendants that detach themselves become children of this process
    temporary_directory = None
    with suppress(OSError):  # on a full disk
        temporary_directory = os.environ["TMPDIR"] = tempfile.tempdir = tempfile.mkdtemp(prefix="svmbench-")
    worker_pid = os.fork()
    if worker_pid == 0:
        os.close(control_descriptor)
        _run_worker(channel_descriptor)
    os.close(channel_descriptor)
    with suppress(OSError):
        os.setpgid(worker_pid, worker_pid)  # the worker does so too; the first call takes effect

    wakeup_reader, wakeup_writer = os.pipe()
    os.set_blocking(wakeup_writer, False)
    signal.set_wakeup_fd(wakeup_writer)
    for signal_number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: None)

    exited_pid, status = 0, 0
    # A fork of the parent may keep the control socket open after the parent has exited, so poll the server as well.
    while os.getppid() == server_pid:
        exited_pid, status = os.waitpid(worker_pid, os.WNOHANG)
        if exited_pid:
            break
        ready = select.select([control_descriptor, wakeup_reader], [], [], PARENT_POLL_SECONDS)[0]
        if control_descriptor in ready or (ready and signal.SIGTERM in os.read(wakeup_reader, 256)):
            break
    with suppress(OSError):
        os.killpg(worker_pid, signal.SIGKILL)
    if not exited_pid:
        os.kill(worker_pid, signal.SIGKILL)
        status = os.waitpid(worker_pid, 0)[1]
    _kill_descendants()
    if temporary_directory:
        shutil.rmtree(temporary_directory, ignore_errors=True)
    with suppress(OSError):
        os.write(control_descriptor, b"%d" % os.waitstatus_to_exitcode(status))
    os._exit(0)


def _run_worker(channel_descriptor: int) -> None:
    os.setpgid(0, 0)
    _call_prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")  # if the machine runs out of memory, the kernel kills the worker first

    from .request_loop import serve_requests  # which the fork server has imported, if that is safe

    serve_requests(channel_descriptor)
    os._exit(0)


def _kill_descendants() -> None:
    with suppress(ChildProcessError):  # raised once no child is left
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for descendant in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error):
                        descendant.kill()
                os.wait()


def _call_prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)
