"""The threads and memory that a computation may use. The harness sets both variables in its workers."""

import os
from functools import cache
from math import ceil

import psutil

from ..errors import NotEnoughMemory
from .cgroups import get_cpu_quota, get_memory_headroom

THREADS_VARIABLE = "OMP_NUM_THREADS"
MEMORY_VARIABLE = "SVMBENCH_MEMORY_GB"
MEMORY_CHECK_THRESHOLD_BYTES = 5e7

_get_cached_cpu_quota = cache(get_cpu_quota)  # reading it takes longer than a small solve


def get_core_count() -> int:
    return ceil(min(os.process_cpu_count() or 1, _get_cached_cpu_quota()))


def get_thread_count() -> int:
    # OpenMP allows a list, one count for each level of nesting.
    return int(os.environ.get(THREADS_VARIABLE, "").split(",")[0] or 0) or get_core_count()


def get_safe_memory() -> float:
    """Bytes that all workers together may allocate without exhausting the machine or the container."""
    return 0.8 * _get_available_memory()


def _get_available_memory() -> float:
    return min(float(psutil.virtual_memory().available), get_memory_headroom())


def get_free_memory() -> float:
    """Bytes that this process may still allocate."""
    free_bytes = _get_available_memory()
    if MEMORY_VARIABLE in os.environ:
        free_bytes = min(free_bytes, float(os.environ[MEMORY_VARIABLE]) * 1e9 - psutil.Process().memory_info().rss)
    return free_bytes


def require_memory(byte_count: float, purpose: str) -> None:
    """Raise NotEnoughMemory if `byte_count` exceeds the free memory. `purpose` is the subject of the message."""
    # Querying the free memory takes longer than a small solve.
    if byte_count > MEMORY_CHECK_THRESHOLD_BYTES and byte_count > (free_bytes := get_free_memory()):
        raise NotEnoughMemory(f"{purpose} needs about {byte_count / 1e9:.3g} GB, and {free_bytes / 1e9:.3g} GB is free")
