"""Calls functions of `svmbench.portable` in another Python interpreter, as a child of this process.

In a worker, the child inherits the limits, the output and the supervision of that worker.
"""

import atexit
import os
import pickle
import shutil
import signal
import socket
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import InvalidInput, SvmbenchError
from ..numerics.resources import THREADS_VARIABLE
from ..portable.compilation_monitor import compilation_monitor
from ..portable.messages import DeadlineExtension, receive_message, send_message
from ..portable.server import describe_environment
from ..portable.transfer import make_portable
from ..portable.usage import read_clocks, remote_usage

# It imports svmbench by location: adding the parent directory to `sys.path` would expose this environment's NumPy.
_BOOTSTRAP_CODE = """\
import sys
sys.path[:] = [entry for entry in sys.path if entry]
from importlib.util import module_from_spec, spec_from_file_location
spec = spec_from_file_location("svmbench", sys.argv.pop())
sys.modules["svmbench"] = module_from_spec(spec)
spec.loader.exec_module(sys.modules["svmbench"])
from svmbench.portable.server import serve_requests
serve_requests(int(sys.argv.pop()))
"""
_GENERIC_DIRECTORY_NAMES = ("venv", ".venv", "env", ".env")


class InterpreterExit(SvmbenchError):
    """The other interpreter ended during a call. `exit_code` is negative for a signal."""

    def __init__(self, path: Path, exit_code: int) -> None:
        super().__init__(path, exit_code)
        self.path, self.exit_code = path, exit_code

    def __str__(self) -> str:
        return f"{self.path}: {describe_exit_code(self.exit_code)}"


class Interpreter:
    """The process starts on first use, persists between calls, and restarts after it has ended."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.environment: dict[str, Any] = {}  # from `describe_environment`
        self._process: subprocess.Popen[bytes] | None = None
        self._context: tuple[int, str | None] = (0, None)
        self._lock = threading.Lock()
        atexit.register(self.close)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """The clocks of `portable.usage` advance by the time of `function` alone, as measured in the other process."""
        start_clocks = read_clocks(is_wall_first=True)
        with self._lock:
            # A fork must not share the channel, and libraries read their thread count once.
            if not self._process or self._context != _get_context():
                self._start_process()
            value, error, usage = self._exchange_messages(function, make_portable(arguments))
        if error:
            raise error
        remote_usage.record_call(usage, start_clocks)
        return value

    def close(self) -> int:
        """Returns the exit code."""
        process, self._process = self._process, None
        if not process or self._context[0] != os.getpid():
            return 0
        self._channel.close()
        process.kill()
        return process.wait()

    def _start_process(self) -> None:
        self.close()
        self._channel, child_socket = socket.socketpair()
        arguments = [str(child_socket.fileno()), str(Path(__file__).parents[1] / "__init__.py")]
        try:
            with child_socket:
                self._process = subprocess.Popen(
                    [self.path, "-u", "-c", _BOOTSTRAP_CODE, *arguments],
                    stdin=subprocess.DEVNULL,
                    pass_fds=[child_socket.fileno()],
                )
            self._context = _get_context()
            self.environment = self._exchange_messages(describe_environment, ())[0]
        except (OSError, InterpreterExit) as error:
            self._channel.close()
            raise InvalidInput(f"the option python needs Python 3.10 or later, with NumPy; {error}") from None
        remote_usage.load_count += 1

    def _exchange_messages(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        assert self._process
        try:
            send_message(self._channel, (function, arguments))
            while isinstance(message := pickle.loads(receive_message(self._channel)), DeadlineExtension):
                compilation_monitor.extend_deadline(message.seconds)
        except EOFError, ConnectionError:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)  # the channel closes shortly before the exit code is known
            raise InterpreterExit(self.path, self.close()) from None
        except BaseException:
            self.close()  # otherwise the next call would receive this call's reply
            raise
        return message


def _get_context() -> tuple[int, str | None]:
    return os.getpid(), os.environ.get(THREADS_VARIABLE)


get_interpreter = cache(Interpreter)


def find_interpreter_path(python: object) -> Path:
    """`python` is an executable, a command on PATH, or an environment's directory.

    Symbolic links are kept, since a virtual environment is identified by the location of its link.
    """
    path = os.path.expanduser(str(python))
    if not (executable := shutil.which(Path(path, "bin", "python") if os.path.isdir(path) else path)):
        raise InvalidInput(f"python={python} is neither an executable nor the directory of an environment")
    return Path(os.path.abspath(executable))


def get_interpreter_label(path: Path) -> str:
    """The name of the environment's directory, which is the same for every spelling of the path."""
    root = path.parent.parent
    if not any((root / name).exists() for name in ("pyvenv.cfg", "conda-meta")):
        return str(path)
    return f"{root.parent.name}/{root.name}" if root.name in _GENERIC_DIRECTORY_NAMES else root.name


def describe_exit_code(exit_code: int | None) -> str:
    if exit_code is None:
        return "the process ended"
    if exit_code >= 0:
        return f"the process exited with code {exit_code}"
    name = next((member.name for member in signal.Signals if member == -exit_code), f"signal {-exit_code}")
    return f"the process was killed by {name} ({signal.strsignal(-exit_code)})"
