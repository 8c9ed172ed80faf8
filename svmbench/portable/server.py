"""The main loop of another interpreter: executes requests one at a time, and measures each."""

import faulthandler
import os
import pickle
import platform
import socket
import sys
from importlib.metadata import distributions
from typing import Any

from ..errors import InvalidInput, NotEnoughMemory, SvmbenchError, Unsupported
from . import plugin_api
from .compilation_monitor import compilation_monitor
from .messages import describe_exception, receive_message, send_message
from .transfer import make_portable
from .usage import CallUsage, get_peak_memory_after_exec, read_clocks, reset_peak_memory, trim_heap


def serve_requests(channel_descriptor: int) -> None:
    channel = socket.socket(fileno=channel_descriptor)
    channel.set_inheritable(False)
    faulthandler.enable()
    _install_plugin_api()
    compilation_monitor.install()
    server_pid = os.getpid()
    while True:
        try:
            request = receive_message(channel)
        except EOFError:
            return
        compilation_monitor.begin_call(channel)
        reply = _execute_request(request)
        if os.getpid() != server_pid:  # a solver forked, and both processes returned
            os._exit(0)
        compilation_monitor.end_call()
        send_message(channel, reply)


def _install_plugin_api() -> None:
    def reject_name(name: str) -> None:
        raise AttributeError(f"with python=PATH svmbench has no {name}, only solver, Problem, Solution and its errors")

    names = {name: getattr(plugin_api, name) for name in ("solver", "Solver", "Problem", "Solution")}
    vars(sys.modules["svmbench"]).update(names, __getattr__=reject_name)


def _execute_request(request: bytearray) -> tuple[Any, SvmbenchError | None, CallUsage | None]:
    """The value, or the error; and the usage."""
    try:
        load_counts = compilation_monitor.get_load_counts()
        function, arguments = pickle.loads(request)
        request.clear()
        reset_peak_memory()
        initial_memory = get_peak_memory_after_exec()
        start_clocks = read_clocks(is_wall_first=False)
        value = function(*arguments)
        seconds = read_clocks(is_wall_first=True) - start_clocks
        has_loaded_code = compilation_monitor.get_load_counts() != load_counts
        usage = CallUsage(seconds, initial_memory, get_peak_memory_after_exec(), has_loaded_code)
        if has_loaded_code:
            trim_heap()
        return make_portable(value), None, usage
    except (Exception, SystemExit) as error:
        if isinstance(error, MemoryError):
            return None, NotEnoughMemory(describe_exception(error)), None
        error_type = next((base for base in (Unsupported, InvalidInput) if isinstance(error, base)), SvmbenchError)
        return None, error_type(describe_exception(error)), None


def describe_environment() -> dict[str, Any]:
    """Python's version, and that of every installed distribution."""
    # Reversed, since the first distribution of a name on `sys.path` is the one that is imported.
    versions = {item.name: item.version for item in reversed(list(distributions())) if item.name}
    return {"python": platform.python_version(), "versions": dict(sorted(versions.items()))}
