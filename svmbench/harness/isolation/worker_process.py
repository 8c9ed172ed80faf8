"""A process that runs functions for its parent, within limits of time, memory and threads."""

import os
import pickle
import re
import select
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import cache
from threading import Event
from typing import Any, Self

from ...adapters.interpreter import describe_exit_code
from ...model.verdicts import Verdict
from ...numerics.compilation_notice import COMPILATION_NOTICE
from ...numerics.resources import get_safe_memory
from ...portable.messages import DeadlineExtension, receive_message, send_message
from . import cpu_affinity
from .launcher import Launcher, WorkerConnection
from .memory_sampler import MemorySampler
from .protocol import CallResult

MAX_OUTPUT_BYTES = 4000  # retained from the end of a call's output
POLL_SECONDS = 0.02
IO_TIMEOUT_SECONDS = 120.0  # for starting the process, and for transferring one message


class Cancelled(Exception):
    """Another thread cancelled the call in progress."""


_pickle_function = cache(pickle.dumps)  # pickle looks a function up through the import system, at each end


@cache
def _print_compilation_notice_once() -> None:
    print(f"svmbench: {COMPILATION_NOTICE}", file=sys.stderr)


class WorkerProcess:
    """Starts on first use, persists between calls, and restarts after it has been killed.

    `memory` is the limit in GB, and includes descendants. `import_paths` is prepended to `sys.path`. Setting
    `cancel_event` makes the call in progress raise Cancelled. `output` is the tail of the last call's output.
    Workers start sooner if they share a `launcher`, which then sets the thread count, and which its owner closes.
    """

    def __init__(
        self,
        threads: int = 1,
        memory: float | None = None,
        *,
        launcher: Launcher | None = None,
        import_paths: Sequence[str] = (),
        cancel_event: Event | None = None,
        on_compile: Callable[[], None] = _print_compilation_notice_once,
    ) -> None:
        self.memory_limit_gb = memory or get_safe_memory() / 1e9
        self._launcher, self._owns_launcher = launcher or Launcher(threads), launcher is None
        self._import_paths, self._on_compile = import_paths, on_compile
        self._cancel_event = cancel_event or Event()
        self._connection: WorkerConnection | None = None
        self._worker_pid = 0
        self._next_sample_time = 0.0
        self._cached_arguments: dict[str, Any] = {}
        self._output = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def output(self) -> str:
        return self._output.decode(errors="replace")

    def _is_cached(self, name: str, value: Any) -> bool:
        return name in self._cached_arguments and self._cached_arguments[name] is value

    def call(
        self, function: Callable[..., Any], *arguments: Any, timeout: float | None = None, **cached_arguments: Any
    ) -> CallResult:
        """Call `function` in the worker. A keyword argument is sent again only if it is a different object."""
        self._output = b""
        try:
            if self._connection and self._channel.fileno() in dict(self._poll.poll(0)):
                self.close()  # it exited while idle, which is not a failure of this call
            if not self._connection and (start_result := self._start_process()).failure:
                return start_result
            self._memory_sampler.begin_call()
            changed_arguments = {
                name: value for name, value in cached_arguments.items() if not self._is_cached(name, value)
            }
            self._send_request((_pickle_function(function), arguments, list(cached_arguments), changed_arguments))
            self._cached_arguments |= changed_arguments
            result = self._wait_for_result(timeout)
        except EOFError, ConnectionError, TimeoutError:
            return self._build_crash_result()
        except BaseException:
            self.close()
            raise
        if result.failure in (Verdict.TIMEOUT, Verdict.MEMORY):
            self.close()
        elif result.failure:
            self._cached_arguments.clear()  # they may not have arrived, or may have been modified
        return result

    def close(self) -> int | None:
        """Kill the worker and its descendants. Returns its exit code, which is negative for a signal."""
        connection, self._connection, self._cached_arguments = self._connection, None, {}
        if not connection:
            return None
        with closing(connection):
            exit_code = connection.kill_worker()
            self._read_output()
        if self._owns_launcher:
            self._launcher.close()
        return exit_code

    def _start_process(self) -> CallResult:
        self._memory_sampler = MemorySampler()
        self._connection = self._launcher.launch_worker()
        self._channel, self._output_descriptor = self._connection.channel, self._connection.output_descriptor
        self._channel.settimeout(IO_TIMEOUT_SECONDS)
        os.set_blocking(self._output_descriptor, False)
        self._poll = select.poll()
        for descriptor in (self._channel.fileno(), self._output_descriptor):
            self._poll.register(descriptor, select.POLLIN)
        import_paths = [str(entry) for entry in (*self._import_paths, *sys.path)]
        send_message(self._channel, (import_paths, str(self.memory_limit_gb)))
        start_result = self._wait_for_result(IO_TIMEOUT_SECONDS)
        if start_result.failure:
            self.close()
        else:
            supervisor_pid, self._worker_pid = start_result.value
            self._memory_sampler.attach(supervisor_pid, self._worker_pid)
        return start_result

    def _send_request(self, request: object) -> None:
        """Also waits up to POLL_SECONDS on the worker's core, in case the call is fast."""
        cores = cpu_affinity.get_affinity()
        try:
            cpu_affinity.pin_to_current_core(self._worker_pid)
            send_message(self._channel, request)
            self._poll.poll(1000 * POLL_SECONDS)
        finally:
            cpu_affinity.restore_affinity(cores)

    def _wait_for_result(self, timeout: float | None) -> CallResult:
        deadline = time.monotonic() + (timeout or float("inf"))
        while not self._cancel_event.is_set():
            ready = dict(self._poll.poll(1000 * POLL_SECONDS))
            if self._output_descriptor in ready:
                self._read_output()
            now = time.monotonic()
            if self._channel.fileno() in ready:
                message = pickle.loads(receive_message(self._channel))
                if not isinstance(message, DeadlineExtension):
                    if self._memory_sampler.has_descendants or now >= self._next_sample_time:
                        self._sample_memory(now)  # a call may be too short for any other sample
                    return CallResult(*message)
                deadline += message.seconds
                if message.is_own_compilation:
                    self._on_compile()
            elif now > deadline:
                return CallResult(failure=Verdict.TIMEOUT, message=f"no result within {timeout:.3g} s")
            if now >= self._next_sample_time and self._exceeds_memory_limit(size := self._sample_memory(now)):
                return self._build_memory_failure(size)
        raise Cancelled

    def _exceeds_memory_limit(self, size: float) -> bool:
        return size > self.memory_limit_gb * 1e9

    def _sample_memory(self, now: float) -> int:
        self._next_sample_time = now + POLL_SECONDS
        return self._memory_sampler.sample_size()

    def _build_memory_failure(self, size: float) -> CallResult:
        return CallResult(
            failure=Verdict.MEMORY, message=f"used {size / 1e9:.3g} GB, over the limit of {self.memory_limit_gb:.3g} GB"
        )

    def _read_output(self) -> None:
        with suppress(BlockingIOError):
            self._output = (self._output + os.read(self._output_descriptor, 2**20))[-MAX_OUTPUT_BYTES:]

    def _build_crash_result(self) -> CallResult:
        # The channel closes shortly before the exit code is known; killing the worker sooner would replace that code.
        if self._connection:
            self._connection.wait_for_exit(1.0)
        message = describe_exit_code(self.close())
        solver_output, _, fatal_traceback = self.output.partition("Fatal Python error")
        if location := re.search(r'File "(?:.*/)?(.+)", (line \d+)', fatal_traceback):
            message += f" in {location[1]}, {location[2]}"
        if lines := solver_output.strip().splitlines():
            message += f"; it last printed: {lines[-1][-200:]}"
        return CallResult(failure=Verdict.CRASH, message=message)
