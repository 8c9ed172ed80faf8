"""The resident memory of a worker and its descendants, sampled from outside so that the timed call does no work."""

from contextlib import suppress
from typing import NamedTuple

import psutil


class _MemoryUsage(NamedTuple):
    """In bytes."""

    resident: int
    virtual: int


class MemorySampler:
    """Create it before the supervisor starts, and `attach` the worker once that has started.

    In bytes, for the current call: `peak_size` is the largest total in a sample that had descendants, and
    `initial_descendant_size` their size before the call. Shared pages count once for each process.
    """

    def __init__(self) -> None:
        self._seen_pids = set(psutil.pids())
        self._ancestor_pids: set[int] = set()
        self._worker: psutil.Process | None = None
        self._descendants: list[psutil.Process] = []
        self._descendant_size = self.initial_descendant_size = self.peak_size = 0

    def attach(self, supervisor_pid: int, worker_pid: int) -> None:
        # Descendants that detach themselves become children of the supervisor.
        self._ancestor_pids = {supervisor_pid, worker_pid}
        self._seen_pids |= self._ancestor_pids
        self._worker = psutil.Process(worker_pid)

    @property
    def has_descendants(self) -> bool:
        return bool(self._descendants)

    def begin_call(self) -> None:
        self.initial_descendant_size, self.peak_size = self._descendant_size, 0

    def sample_size(self) -> int:
        """The current total, in bytes."""
        if self._worker is None:
            return 0
        self._update_descendants()
        worker_usage = _get_memory_usage(self._worker)
        # Between vfork and exec a child reports its parent's address space, which must not count twice.
        usages = map(_get_memory_usage, self._descendants)
        self._descendant_size = sum(usage.resident for usage in usages if usage != worker_usage)
        total = worker_usage.resident + self._descendant_size
        if self._descendant_size:
            self.peak_size = max(self.peak_size, total)
        return total

    def get_descendant_cpu_seconds(self) -> float:
        """Of those that are still running. The worker counts the ones that it has waited for."""
        cpu_seconds = 0.0
        for process in self._descendants:
            with suppress(psutil.Error):
                times = process.cpu_times()
                cpu_seconds += times.user + times.system
        return cpu_seconds

    def _update_descendants(self) -> None:
        """Reads only the processes that are new since the last sample; `psutil.Process.children` reads them all."""
        pids = set(psutil.pids())
        new_processes = {}
        for pid in pids - self._seen_pids:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                new_processes[process] = process.ppid()
        self._seen_pids = pids
        self._descendants = [process for process in self._descendants if process.is_running()]
        parent_pids = self._ancestor_pids | {process.pid for process in self._descendants}
        while children := [process for process, parent_pid in new_processes.items() if parent_pid in parent_pids]:
            self._descendants += children
            parent_pids = {process.pid for process in children}


def _get_memory_usage(process: psutil.Process) -> _MemoryUsage:
    """Zero once the process has exited."""
    try:
        memory = process.memory_info()
    except psutil.Error:
        return _MemoryUsage(0, 0)
    return _MemoryUsage(memory.rss, memory.vms)
