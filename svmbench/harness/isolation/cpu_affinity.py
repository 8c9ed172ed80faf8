"""The main process and its workers alternate, so each can resume on the core that the other used, with warm caches.

Linux would otherwise wake each one on an idle core. No process stays pinned while it computes.
"""

import ctypes
import os
from contextlib import suppress

_IS_SUPPORTED = hasattr(os, "sched_setaffinity")
_C_LIBRARY = ctypes.CDLL(None)


def get_affinity() -> set[int]:
    """The cores of the calling thread; empty on platforms without CPU affinity."""
    return os.sched_getaffinity(0) if _IS_SUPPORTED else set()


def pin_to_current_core(worker_pid: int) -> None:
    """Make that process, and then this thread, wake on the current core. Each must call `restore_affinity`."""
    if _IS_SUPPORTED:
        cores = [_C_LIBRARY.sched_getcpu()]
        with suppress(OSError, ValueError):
            os.sched_setaffinity(worker_pid, cores)
            os.sched_setaffinity(0, cores)


def restore_affinity(cores: set[int]) -> None:
    if cores:
        with suppress(OSError):
            os.sched_setaffinity(0, cores)
