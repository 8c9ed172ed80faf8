"""The parent package of loaded plugin files, which makes their module names importable in any process.

numba's disk cache records the name of the module that a function was compiled in, and imports it on every cache hit.
So a program that imports a plugin file by itself also imports the name under which svmbench loaded that file.
Only such an import loads this module and installs its finder.
"""

import re
import sys
from contextlib import suppress
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from .imports import PLUGIN_PACKAGE, get_plugin_module_name

__path__: list[str] = []


class _AliasImporter(Loader):
    """Resolves a name to the program's own module of the same file, so that the file does not execute twice.

    If the file has moved, the module stays empty, which is enough for a function in nopython mode.
    """

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if re.fullmatch(rf"{PLUGIN_PACKAGE}\.file_\w+", name) else None

    def exec_module(self, module: ModuleType) -> None:
        # The file is usually among the most recent imports.
        for candidate in reversed(list(sys.modules.values())):
            if _compute_module_name(candidate) == module.__name__:
                sys.modules[module.__name__] = candidate
                return


def _compute_module_name(module: object) -> str | None:
    file = getattr(module, "__dict__", {}).get("__file__")  # a lazy module imports more on attribute access
    if isinstance(file, str) and file.endswith(".py"):
        with suppress(OSError):
            path = Path(file).resolve()
            return get_plugin_module_name(path, path.read_bytes())
    return None


sys.meta_path.append(_AliasImporter())
