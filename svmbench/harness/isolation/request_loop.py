"""Inside a worker: executes the parent's requests one at a time."""

import faulthandler
import os
import pickle
import resource
import signal
import socket
import sys
from functools import cache
from typing import Any

import numpy as np

from ...adapters.interpreter import InterpreterExit
from ...errors import InvalidInput, Unsupported
from ...model.verdicts import Verdict
from ...numerics.resources import MEMORY_VARIABLE
from ...portable.compilation_monitor import compilation_monitor
from ...portable.messages import describe_exception, receive_message, send_message
from . import cpu_affinity
from .protocol import CallResult


def serve_requests(channel_descriptor: int) -> None:
    channel = socket.socket(fileno=channel_descriptor)
    channel.set_inheritable(False)
    sys.path[:], os.environ[MEMORY_VARIABLE] = pickle.loads(receive_message(channel))
    np.random.seed()  # every worker would otherwise inherit the same state from the fork server
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable()
    compilation_monitor.install()
    worker_pid, cores = os.getpid(), cpu_affinity.get_affinity()
    send_message(channel, ((os.getppid(), worker_pid),))
    cached_arguments: dict[str, Any] = {}
    unpickle_function = cache(pickle.loads)
    while True:
        try:
            request = receive_message(channel)
        except EOFError:
            return
        os.sched_yield()  # lets the parent block now, not in the middle of a measurement
        cpu_affinity.restore_affinity(cores)
        compilation_monitor.begin_call(channel)
        try:
            pickled_function, arguments, keyword_names, changed_arguments = pickle.loads(request)
            del request
            cached_arguments |= changed_arguments
            function = unpickle_function(pickled_function)
            result = CallResult(function(*arguments, **{name: cached_arguments[name] for name in keyword_names}))
        except InterpreterExit as error:
            _exit_with_code(error.exit_code)
        except BaseException as error:
            result = _build_failure_result(error)
        if os.getpid() != worker_pid:  # a solver forked, and both processes returned
            return
        compilation_monitor.end_call()
        send_message(channel, tuple(result))  # a named tuple is slower to unpickle


def _exit_with_code(exit_code: int) -> None:
    """End as the solver's own interpreter did, so that the parent reports the same crash as for a solver in here."""
    if exit_code < 0:
        faulthandler.disable()
        if exit_code != -signal.SIGKILL:
            signal.signal(-exit_code, signal.SIG_DFL)
        signal.raise_signal(-exit_code)
    os._exit(exit_code)


def _build_failure_result(error: BaseException) -> CallResult:
    if isinstance(error, MemoryError):
        failure = Verdict.MEMORY
    elif isinstance(error, Unsupported):
        failure = Verdict.UNSUPPORTED
    else:
        failure = Verdict.ERROR
    return CallResult(
        failure=failure,
        message=" ".join(describe_exception(error).split()).encode(errors="replace").decode(),
        is_invalid_input=isinstance(error, InvalidInput),
    )
