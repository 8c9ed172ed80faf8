"""The fork server imports once what every worker needs, which is half of a worker's start-up time.

It never runs a solver, so each worker starts from the same state as a new interpreter that has made those imports.
"""

import gc
import os
import select
import signal
import socket
import sys
from importlib import import_module

from .supervisor import PARENT_POLL_SECONDS, supervise_worker

_PRELOADED_MODULES = ("svmbench.harness.isolation.request_loop", "svmbench.harness.plugins.inspection")


def serve_forks(parent_pid: int) -> None:
    """Fork a supervisor for each request on standard input, a socket, until that closes or the parent exits."""
    gc.disable()
    if sys.platform == "linux":  # macOS's system libraries are not safe to use after a fork
        for name in _PRELOADED_MODULES:
            import_module(name)
    gc.freeze()  # a worker's garbage collector would otherwise write to every shared page
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel then reaps the supervisors
    requests, server_pid = socket.socket(fileno=os.dup(0)), os.getpid()
    while os.getppid() == parent_pid:
        if not select.select([requests], [], [], PARENT_POLL_SECONDS)[0]:
            continue
        descriptors = socket.recv_fds(requests, 1, 3)[1]
        if not descriptors:
            break
        if os.fork() == 0:
            requests.close()
            supervise_worker(server_pid, *descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
