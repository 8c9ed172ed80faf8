"""Starts supervised workers through a fork server."""

import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from selectors import EVENT_READ, DefaultSelector
from threading import Lock
from typing import NamedTuple

from .environment_variables import build_worker_environment

# multiprocessing is not used, since it would run the user's script again in the child.
_BOOTSTRAP_CODE = (
    "import json, sys; sys.path[:] = json.loads(sys.argv.pop()); "
    "from svmbench.harness.isolation.fork_server import serve_forks; serve_forks(int(sys.argv.pop()))"
)


class WorkerConnection(NamedTuple):
    """The parent's ends: `control` of the supervisor, and the `channel` and the output of its worker."""

    control: socket.socket
    channel: socket.socket
    output_descriptor: int

    def wait_for_exit(self, timeout: float) -> None:
        with DefaultSelector() as selector:
            selector.register(self.control, EVENT_READ)
            selector.select(timeout)

    def kill_worker(self) -> int | None:
        """Returns its exit code once all its descendants have ended, or None if the supervisor was lost."""
        with suppress(OSError):  # the supervisor may have closed its end
            self.control.shutdown(socket.SHUT_WR)
        exit_code = self.control.recv(16)
        return int(exit_code) if exit_code else None

    def close(self) -> None:
        self.control.close()
        self.channel.close()
        os.close(self.output_descriptor)


class Launcher:
    """Its workers have `threads` threads. The fork server starts on first use, and `close` ends it. Thread-safe."""

    def __init__(self, threads: int) -> None:
        self._threads, self._lock = threads, Lock()
        self._server: subprocess.Popen[bytes] | None = None

    def launch_worker(self) -> WorkerConnection:
        (control, child_control), (channel, child_channel) = socket.socketpair(), socket.socketpair()
        output_descriptor, child_output_descriptor = os.pipe()
        with self._lock, child_control, child_channel, open(child_output_descriptor, "wb") as child_output:
            if not self._server or self._server.poll() is not None:
                self._start_server(child_output_descriptor)
            descriptors = [child_control.fileno(), child_channel.fileno(), child_output.fileno()]
            socket.send_fds(self._requests, [b"."], descriptors)
        return WorkerConnection(control, channel, output_descriptor)

    def close(self) -> None:
        if server := self._server:
            self._server = None
            server.kill()
            server.wait()
            self._requests.close()

    def _start_server(self, error_descriptor: int) -> None:
        """If the server fails, its traceback is the output of the first worker."""
        self.close()
        self._requests, child_requests = socket.socketpair()
        arguments = [str(os.getpid()), json.dumps([str(entry) for entry in sys.path])]
        with child_requests:
            self._server = subprocess.Popen(
                [sys.executable, "-P", "-u", "-c", _BOOTSTRAP_CODE, *arguments],
                stdin=child_requests.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=error_descriptor,
                env=build_worker_environment(self._threads),
                start_new_session=True,  # Ctrl-C reaches only the main process
            )
