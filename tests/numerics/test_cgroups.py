"""Sample trees with the files that the kernel documents for control groups of versions 1 and 2."""

from math import inf

import pytest
from helpers.files import write_file

from svmbench.numerics.cgroups import get_cpu_quota, get_memory_headroom

V1_UNLIMITED = 9223372036854771712

# The content of /proc/self/cgroup, the files under /sys/fs/cgroup, the CPU quota and the free bytes.
TREES = {
    "no limits": ("0::/user.slice", {"user.slice/memory.max": "max", "user.slice/cpu.max": "max 100000"}, inf, inf),
    "docker, version 2": (
        "0::/",
        {
            "cpu.max": "150000 100000",
            "memory.max": 4000,
            "memory.current": 1500,
            "memory.stat": "anon 1000\nactive_file 200\ninactive_file 300",
        },
        1.5,
        3000,
    ),
    "slurm, version 2, limits on an ancestor": (
        "0::/slurm/job_7/step_0",
        {
            "slurm/job_7/step_0/memory.max": "max",
            "slurm/job_7/memory.max": 2000,
            "slurm/job_7/memory.current": 500,
            "slurm/job_7/memory.stat": "anon 500",
            "slurm/job_7/cpu.max": "400000 100000",
            "slurm/job_8/memory.max": 1,
        },
        4,
        1500,
    ),
    "docker, version 1, the host's path": (
        "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n1:name=systemd:/docker/abc",
        {
            "cpu/cpu.cfs_quota_us": 50000,
            "cpu/cpu.cfs_period_us": 100000,
            "memory/memory.limit_in_bytes": 4000,
            "memory/memory.usage_in_bytes": 1000,
            "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 100",
        },
        0.5,
        3100,
    ),
    "slurm, version 1, over the limit": (
        "5:memory:/slurm/job_7\n4:cpu,cpuacct:/",
        {
            "cpu/cpu.cfs_quota_us": -1,
            "cpu/cpu.cfs_period_us": 100000,
            "memory/memory.limit_in_bytes": V1_UNLIMITED,
            "memory/slurm/job_7/memory.limit_in_bytes": 1000,
            "memory/slurm/job_7/memory.usage_in_bytes": 1200,
            "memory/slurm/job_7/memory.stat": "total_rss 1200",
        },
        inf,
        0,
    ),
}


@pytest.mark.parametrize("name", TREES)
def test_limits_of_own_group(name, tmp_path):
    membership, files, expected_quota, expected_bytes = TREES[name]
    write_file(tmp_path, f"{membership}\n", "proc/self/cgroup")
    for path, content in files.items():
        write_file(tmp_path, f"{content}\n", f"sys/fs/cgroup/{path}")
    assert (get_cpu_quota(tmp_path), get_memory_headroom(tmp_path)) == (expected_quota, expected_bytes)


def test_system_without_cgroups_has_no_limit(tmp_path):
    assert get_cpu_quota(tmp_path) == get_memory_headroom(tmp_path) == inf
