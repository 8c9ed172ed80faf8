"""Stores the source of a suite's plugins, and gives the entries of `solvers` that refer to the stored copies."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from ...adapters.adapted_solver import AdaptedSolver
from ...adapters.interpreter import find_interpreter_path
from ...errors import InvalidInput
from ...imports import extend_import_path, get_plugin_module_name
from ...model.solver import Solver
from ...registry import (
    SOLVER_GROUP,
    find_local_solver,
    format_spec,
    get_entry_points,
    get_plugin_file,
    is_class_name,
    parse_spec,
)
from ..plugins.dependencies import PluginDependencies
from ..plugins.inspection import PluginInfo
from ..plugins.serialization import get_definition
from .directory import ArchiveDirectory
from .requirements import format_requirements
from .source_extraction import extract_plugin


class SolverRecorder:
    """`errors` and `notices` are those of the Manifest. `input_paths` are the plugin files that this run reads."""

    def __init__(self, directory: ArchiveDirectory) -> None:
        self._directory = directory
        self.errors: list[str] = []
        self.notices: list[str] = []
        self.input_paths: list[Path] = []
        self._paths_by_name: dict[str, str] = {}
        self._interpreter_paths: list[str] = []

    def record_solver(self, solver: str | Solver, plugin: PluginInfo) -> str:
        """`plugin` is any of the plugins that `solver` resolves to."""
        local_solver = solver if isinstance(solver, Solver) else find_local_solver(solver)
        name, options = (local_solver.name, dict(local_solver.options)) if local_solver else parse_spec(str(solver))
        locations = {}
        if isinstance(local_solver, AdaptedSolver) and isinstance(definition := get_definition(local_solver), str):
            name, local_solver = definition, None
        if local_solver:
            name = self._record_object(local_solver)
        elif is_class_name(name) and plugin.files:  # a local module, or an editable install
            locations["import_path"] = self._directory.add_plugin(name.partition(":")[0], plugin.files)
            self.input_paths += [Path(options["import_path"])] if "import_path" in options else []
        else:
            name = self._record_name(name, plugin)
        if plugin.environment:
            locations["python"] = self._record_environment(options["python"], plugin.environment)
        options = {key: locations.get(key) or self._remove_directory(key, value) for key, value in options.items()}
        try:
            return format_spec(name, options | locations)
        except InvalidInput:
            self.errors.append(f"an option of {plugin.label.partition('[')[0]} is not a Python literal")
            return name

    def _record_environment(self, python: object, environment: dict[str, Any]) -> str:
        """Stores the versions of another interpreter's packages, and returns its path from the results directory."""
        path = self._directory.get_relative_path(find_interpreter_path(python))
        if path not in self._interpreter_paths:
            self._interpreter_paths.append(path)
            text = format_requirements({}, environment["versions"], environment["python"])
            file_name = self._directory.add_file(f"requirements-python-{len(self._interpreter_paths)}.txt", text)
            self.notices.append(
                f"an interpreter is recorded as {path}, from the results directory; {file_name} lists its packages"
            )
        return path

    def _record_name(self, name: str, plugin: PluginInfo) -> str:
        if file := get_plugin_file(name):
            return self._record_file(Path(file), plugin.files) + name.removeprefix(file)
        entry_point = get_entry_points(SOLVER_GROUP).get(name)
        if not (entry_point and plugin.files):
            return name
        # An editable install: its version does not identify its source.
        text = (
            f"from importlib import import_module\n\nsolve = import_module({entry_point.module!r}).{entry_point.attr}\n"
        )
        return self._store_text(name, text, plugin.files)

    def _record_file(self, path: Path, files: Mapping[str, bytes]) -> str:
        """`files` is empty if no worker has listed them."""
        self.input_paths.append(path)
        if not files:
            dependencies = PluginDependencies()
            with extend_import_path(str(path.resolve().parent)):
                dependencies.add_file(path)
            files = dependencies.files
        return f"{self._directory.add_plugin(path.stem, files)}/{path.name}"

    def _record_object(self, solver: Solver) -> str:
        module = sys.modules.get(getattr(solver.function, "__module__", ""))
        if module and any(_has_same_declarations(solver, value) for value in vars(module).values()):
            entry_point = get_entry_points(SOLVER_GROUP).get(solver.name)
            if entry_point and entry_point.module == module.__name__ and module.__name__.startswith("svmbench."):
                return solver.name
            path = Path(getattr(module, "__file__", None) or "")
            if path.is_file() and module.__name__ == get_plugin_module_name(path, path.read_bytes()):
                return f"{self._record_file(path, {})}:{solver.name}"
        text, errors = extract_plugin(solver)
        dependencies = PluginDependencies()
        with extend_import_path(solver.directory or ""):
            dependencies.add_imports(text, "")
        if errors:
            reason = f"{solver.name} is defined in a script or a notebook, and {', and '.join(errors)}"
            self.errors.append(reason)
            text = text.replace("\n\n", f"\n\nraise ImportError({reason!r})\n\n", 1)
        return f"{self._store_text(solver.name, text, dependencies.files)}:{solver.name}"

    def _store_text(self, solver_name: str, text: str, imported_files: Mapping[str, bytes]) -> str:
        stem = re.sub(r"\W+", "_", solver_name)
        file_name = f"{stem}_plugin.py"  # so that it shadows no library of the solver's name
        while file_name in imported_files:
            file_name = f"_{file_name}"
        return f"{self._directory.add_plugin(stem, {**imported_files, file_name: text.encode()})}/{file_name}"

    def _remove_directory(self, key: str, value: Any) -> Any:
        """An absolute path would reveal this machine's directories, and would not exist on another."""
        if not (isinstance(value, str) and os.path.isabs(value) and os.path.exists(value) and Path(value).name):
            return value
        name = Path(value).name
        if self._paths_by_name.setdefault(name, value) != value:
            self.errors.append(f"the solvers' options have two absolute paths that end in {name}")
        self.notices.append(f"the option {key} was an absolute path, and is recorded as {name}; its file is not stored")
        return name


def _has_same_declarations(solver: Solver, other: Any) -> bool:
    names = [field.name for field in fields(Solver) if field.name not in ("options", "directory")]
    return isinstance(other, Solver) and all(getattr(solver, name) == getattr(other, name) for name in names)
