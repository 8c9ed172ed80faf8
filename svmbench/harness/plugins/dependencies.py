"""Finds the dependencies of a plugin: the user's own files, and the installed libraries that those use."""

import ast
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import PackageNotFoundError, distribution, packages_distributions
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...imports import is_own_module

_LIBRARY_DIRECTORIES = tuple(
    str(Path(directory).resolve())
    for directory in (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))
)


@dataclass
class PluginDependencies:
    """`files`, keyed by path from an import root, are sent with the plugin. `libraries` have versions to record."""

    files: dict[str, bytes] = field(default_factory=dict)
    libraries: set[str] = field(default_factory=set)
    _visited_modules: set[str] = field(default_factory=set)

    def add_file(self, path: Path, package: str = "") -> None:
        content = self.files[str(Path(*package.split("."), path.name))] = path.read_bytes()
        if path.suffix == ".py":
            self.add_imports(content, package)

    def add_imports(self, source: str | bytes, package: str) -> None:
        """Follow every import statement, those inside functions too."""
        for node in _walk_syntax_tree(source):
            if isinstance(node, ast.Import):
                self.add_modules(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                root = package.rsplit(".", node.level - 1)[0] if node.level else ""
                self.add_modules(".".join(filter(None, [root, node.module, alias.name])) for alias in node.names)

    def add_modules(self, names: Iterable[str]) -> None:
        for name in names:
            top_level_name, parent = name.partition(".")[0], name.rpartition(".")[0]
            if not top_level_name or name in self._visited_modules or top_level_name in _IGNORED_MODULES:
                continue
            self._visited_modules.add(name)
            self.add_modules([parent])
            if not (module_spec := _find_module_spec(name)) or not module_spec.origin or not module_spec.has_location:
                continue
            if _is_local_file(module_spec.origin):
                self.add_file(
                    Path(module_spec.origin), parent if module_spec.submodule_search_locations is None else name
                )
            else:
                self.libraries.update(_get_distribution_names(top_level_name))


_IGNORED_MODULES = {"svmbench", "__main__", *sys.stdlib_module_names}


def is_local_module(module: Any) -> bool:
    """Whether a module is the user's own: not Python's, not svmbench's and not an installed library's."""
    attributes = getattr(module, "__dict__", {})  # a lazy module imports more on attribute access
    name, file = attributes.get("__name__", ""), attributes.get("__file__")
    return name == "__main__" or (not is_own_module(name) and bool(file) and _is_local_file(file))


@cache
def _is_local_file(file: str) -> bool:
    path = Path(file).resolve()
    return not any(map(path.is_relative_to, _LIBRARY_DIRECTORIES)) and "site-packages" not in path.parts


def _walk_syntax_tree(source: str | bytes) -> Iterator[ast.AST]:
    with suppress(SyntaxError):  # a notebook's cell need not be Python
        yield from ast.walk(ast.parse(source))


def _find_module_spec(name: str) -> ModuleSpec | None:
    """Locate a module without importing it or its parents."""
    parent, _, child_name = name.rpartition(".")
    if not parent or name in sys.modules:
        with suppress(ValueError):  # a module created at run time has no spec
            return find_spec(name)
        return None
    directories = (parent_spec := _find_module_spec(parent)) and parent_spec.submodule_search_locations
    return PathFinder.find_spec(child_name, list(directories)) if directories else None


_get_distributions_by_module = cache(packages_distributions)  # slow: it reads the file list of every distribution


def _get_distribution_names(module: str) -> Iterable[str]:
    try:
        return [distribution(module).name]
    except PackageNotFoundError:
        return _get_distributions_by_module().get(module, [])
