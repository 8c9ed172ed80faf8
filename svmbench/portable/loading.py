"""Imports plugin files and estimator classes."""

import importlib.util
import os
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from ..errors import InvalidInput, SvmbenchError, build_unknown_name_error
from ..imports import extend_import_path, get_plugin_module_name


class BrokenPlugin(SvmbenchError):
    """A plugin exists, but importing it failed."""


def import_plugin_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InvalidInput(f"there is no plugin file {path}")
    path = path.resolve()
    source = path.read_bytes()
    name = get_plugin_module_name(path, source)
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            with extend_import_path(str(path.parent)):  # for its sibling modules
                # Cached bytecode would miss an edit that keeps the size and falls in the same second.
                exec(compile(source, path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            raise BrokenPlugin(f"{path.name} failed to import: {type(error).__name__}: {error}") from error
    return sys.modules[name]


def import_class(name: str, directory: str | None) -> Any:
    """`name` is `module:Class` or `file.py:Class`. A module that is not installed is looked for in `directory`."""
    source, _, class_name = name.rpartition(":")
    module = import_plugin_file(Path(source)) if source.endswith(".py") else _import_module(source, directory)
    if not isinstance(estimator_class := getattr(module, class_name, None), type):
        class_names = [key for key, value in vars(module).items() if isinstance(value, type) and hasattr(value, "fit")]
        raise build_unknown_name_error(f"class in {source}", class_name, class_names)
    return estimator_class


def _import_module(name: str, directory: str | None) -> ModuleType:
    try:
        with extend_import_path(directory or os.getcwd()):
            return import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise InvalidInput(f"there is no module {error.name} for {sys.executable}") from None
        raise BrokenPlugin(f"{name} failed to import: {type(error).__name__}: {error}") from error
