"""Naming and importing plugin modules, without changing the imports of other code."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PLUGIN_PACKAGE = "svmbench.plugin_files"


def get_plugin_module_name(path: Path, source: bytes) -> str:
    """The name includes a hash of `source`, so that an edited file is imported again."""
    return f"{PLUGIN_PACKAGE}.file_{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}"


def is_own_module(name: str | None) -> bool:
    """Whether the module `name` is part of svmbench. Generated functions have None for their `__module__`."""
    return name is not None and name.partition(".")[0] == "svmbench" and not name.startswith(f"{PLUGIN_PACKAGE}.")


def is_own_dispatcher(dispatcher: object) -> bool:
    """Whether a numba dispatcher compiles one of svmbench's loops. Not every dispatcher has a `py_func`."""
    return is_own_module(getattr(getattr(dispatcher, "py_func", None), "__module__", None))


@contextmanager
def extend_import_path(directory: str) -> Iterator[None]:
    """Append `directory` to `sys.path`. Each call has its own entry, so calls may nest and threads may overlap."""
    sys.path.append(directory)
    try:
        yield
    finally:
        if indices := [index for index, entry in enumerate(sys.path) if entry == directory]:
            del sys.path[indices[-1]]
