"""The clocks and the memory of a solver call. For a call into another interpreter they show that process's usage."""

import ctypes
import resource
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from io import FileIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

_C_LIBRARY = ctypes.CDLL(None)
_SCHEDSTAT_PATH = Path("/proc/thread-self/schedstat")
_STATUS_PATH = Path("/proc/self/status")


class CallUsage(NamedTuple):
    """One request, as the other interpreter measured it. `seconds` is a difference of `read_clocks`."""

    seconds: Any
    initial_memory: float
    peak_memory: float
    has_loaded_code: bool


@dataclass
class RemoteUsage:
    """The requests that this process has made to other interpreters.

    `excluded_seconds` has, for each clock of `read_clocks`, the time that they took here minus the time measured there.
    The memory sizes cover the requests since `reset_peak_memory`, and are 0 if there were none.
    """

    excluded_seconds: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    initial_memory: float = 0.0
    peak_memory: float = 0.0
    load_count: int = 0

    def record_call(self, usage: CallUsage, start_clocks: Any) -> None:
        self.initial_memory = self.initial_memory or usage.initial_memory
        self.peak_memory = max(self.peak_memory, usage.peak_memory)
        self.load_count += usage.has_loaded_code
        excluded_seconds = self.excluded_seconds - usage.seconds - start_clocks
        self.excluded_seconds = (excluded_seconds + read_clocks(is_wall_first=False)).tolist()


remote_usage = RemoteUsage()


def read_wall_clock() -> float:
    return time.perf_counter() - remote_usage.excluded_seconds[0]


def read_running_clock() -> float:
    """Wall-clock time minus the time spent in the scheduler's run queue. Sleep and I/O still count."""
    while True:  # retry if the thread was preempted between the two readings
        run_queue_seconds, now = _read_run_queue_seconds(), time.perf_counter()
        if run_queue_seconds == _read_run_queue_seconds():
            return now - run_queue_seconds - remote_usage.excluded_seconds[2]


def read_cpu_clock() -> float:
    child_usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + child_usage.ru_utime + child_usage.ru_stime - remote_usage.excluded_seconds[1]


def _read_run_queue_seconds() -> float:
    """The total time for which this thread was runnable and had no core. Only Linux reports it."""
    return int(_SCHEDSTAT_PATH.read_text().split()[1]) / 1e9 if _SCHEDSTAT_PATH.exists() else 0.0


def read_clocks(is_wall_first: bool) -> Any:
    """The wall, CPU and running clocks. The order of reading decides whether an interval includes the slower reads."""
    if is_wall_first:
        return np.array([read_wall_clock(), read_cpu_clock(), read_running_clock()])
    return np.array([read_running_clock(), read_cpu_clock(), read_wall_clock()])[::-1]


def trim_heap() -> None:
    """Return freed memory to the system, so that earlier allocations do not count towards the next peak."""
    if malloc_trim := getattr(_C_LIBRARY, "malloc_trim", None):
        malloc_trim(0)


@cache
def _open_clear_refs() -> FileIO | None:
    with suppress(OSError):
        return FileIO("/proc/self/clear_refs", "w")
    return None


def reset_peak_memory() -> None:
    remote_usage.initial_memory = remote_usage.peak_memory = 0.0
    if clear_refs := _open_clear_refs():
        clear_refs.write(b"5")


def get_peak_memory() -> float:
    """Peak resident bytes: since `reset_peak_memory` on Linux, and since the process started elsewhere."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1.0 if sys.platform == "darwin" else 1024.0)


def get_peak_memory_after_exec() -> float:
    """As `get_peak_memory`, which after `exec` on Linux is never less than the peak of the parent process."""
    if not _STATUS_PATH.exists():
        return get_peak_memory()
    return 1024.0 * int(_STATUS_PATH.read_bytes().partition(b"VmHWM:")[2].split()[0])
