"""The environment of a run: the hardware, and the versions of the software that affects a result."""

import platform
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import PackageNotFoundError, version
from importlib.resources import files
from pathlib import Path
from typing import Any

import psutil
from threadpoolctl import threadpool_info

from ..numerics.resources import get_core_count
from .hashing import hash_values

type Machine = dict[str, Any]

CORE_PACKAGES = ("svmbench", "numpy", "scipy", "numba")
# In a checkout, the last two are outside the directory of the first.
_SOURCE_ROOTS = ("svmbench", "svmbench.solvers", "svmbench.datasets")


def get_machine_info(packages: Iterable[str]) -> Machine:
    return _get_platform_info() | {
        "versions": {name: _get_package_version(name) for name in sorted({*CORE_PACKAGES, *packages})}
    }


def hash_environment(machine: Machine, packages: Iterable[str] = ()) -> str:
    """A hash of what must be unchanged, apart from the host's name, for a run with these packages to be reused."""
    versions = {name: machine["versions"].get(name) for name in (*CORE_PACKAGES, *packages)}
    return hash_values(machine | {"host": None, "versions": versions})


@cache
def _get_platform_info() -> Machine:
    """Called in a verifier process before its first problem, when the loaded BLAS libraries are always the same."""
    blas = {
        f"{library['internal_api']} {library['version']} {library.get('architecture') or ''}".strip()
        for library in threadpool_info()
        if library["user_api"] == "blas"
    }
    return {
        "host": platform.node(),
        "cpu": _get_cpu_model(),
        "cores": get_core_count(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "blas": ", ".join(sorted(blas)),
        "svmbench_source": hash_distribution(),
    }


def _get_cpu_model() -> str:
    with suppress(OSError):
        if model := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return model[1]
    return platform.processor() or platform.machine()


def hash_distribution() -> str:
    """A hash of every file of the distribution: its version number stays the same while a checkout is edited."""
    hashes = {}
    for package in _SOURCE_ROOTS:
        root = Path(str(files(package)))
        for directory, subdirectories, names in root.walk():
            subdirectories[:] = [name for name in subdirectories if name != "__pycache__"]
            for path in (directory / name for name in names if not name.startswith(".")):
                installed_path = Path(*package.split("."), path.relative_to(root))
                hashes[str(installed_path)] = sha256(path.read_bytes()).hexdigest()
    return hash_values(hashes)[:16]


def _get_package_version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None
