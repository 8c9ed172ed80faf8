"""The limits of this process's control group, version 1 or 2, as Docker, Kubernetes and Slurm set them."""

from collections.abc import Iterator
from contextlib import suppress
from math import inf
from pathlib import Path

ROOT = Path("/")

# For versions 2 and 1: the files of the limit and the usage, and the prefix of the keys in memory.stat.
_MEMORY_FILES = (("memory.max", "memory.current", ""), ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"))


def get_cpu_quota(root: Path = ROOT) -> float:
    """How many cores' worth of time the process may use, or infinity."""
    quotas = [inf]
    for directory in _iterate_group_directories("cpu", root):
        for file_names in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:
            with suppress(OSError, ValueError):  # without a limit, version 2 has the quota "max", and version 1 has -1
                quota, period = (int(word) for name in file_names for word in (directory / name).read_text().split())
                quotas.append(quota / period if quota > 0 else inf)
    return min(quotas)


def get_memory_headroom(root: Path = ROOT) -> float:
    """Bytes that the group may still allocate, or infinity. Cached files count as free, as the kernel evicts them."""
    headrooms = [inf]
    for directory in _iterate_group_directories("memory", root):
        for limit_file, usage_file, prefix in _MEMORY_FILES:
            with suppress(OSError, ValueError):  # without a limit, version 2 has "max"
                headrooms.append(limit := int((directory / limit_file).read_text()))
                statistics = dict(line.split() for line in (directory / "memory.stat").read_text().splitlines())
                cached = sum(int(statistics.get(f"{prefix}{key}", 0)) for key in ("active_file", "inactive_file"))
                headrooms.append(limit - int((directory / usage_file).read_text()) + cached)
    return max(0, min(headrooms))


def _iterate_group_directories(controller: str, root: Path) -> Iterator[Path]:
    """Yield the directory of the process's group and of each ancestor, whose limits apply too.

    In a container only the last may exist, because its own group is mounted as the root.
    """
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                mount_point = root / "sys/fs/cgroup" / (controller if controllers else "")
                group_path = Path(group.lstrip("/"))
                yield from (mount_point / path for path in (group_path, *group_path.parents))
