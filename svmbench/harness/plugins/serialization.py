"""Serializes a solver for another process: as its name or file if it has one, else as a pickle."""

import io
import pickle
import re
import sys
from dataclasses import fields
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import cloudpickle

from ...adapters.declarations import SET_DECLARATIONS
from ...adapters.estimator_solver import EstimatorFunction
from ...errors import InvalidInput
from ...model.solver import Solver
from ...registry import (
    convert_estimator,
    find_local_solver,
    find_solvers,
    get_plugin_file,
    is_class_name,
    parse_spec,
    require_one_solver,
)
from .dependencies import is_local_module

type Spec = str | bytes  # an argument of `find_solvers`, or a pickled Solver

ARCHIVED_PLUGINS_DIRECTORY = "plugins"  # in a results directory; each subdirectory's name ends in a hash
_ARCHIVED_PLUGIN_PATTERN = re.compile(rf".*/{ARCHIVED_PLUGINS_DIRECTORY}(-\d+)?/[^/]+-[0-9a-f]{{8}}(-\d+)?")


def serialize_solver(solver: Any) -> Spec:
    """What another process needs to find `solver`. No plugin is imported here."""
    solver = convert_estimator(solver)
    local_solver = solver if isinstance(solver, Solver) else find_local_solver(str(solver))
    if local_solver is None:
        return str(solver)
    # A script, a notebook or a test module cannot be imported in the worker, so its functions are pickled by value.
    module = sys.modules.get(getattr(get_definition(local_solver), "__module__", ""))
    is_pickled_by_value = (
        module and is_local_module(module) and module.__name__ not in cloudpickle.list_registry_pickle_by_value()
    )
    if is_pickled_by_value:
        cloudpickle.register_pickle_by_value(module)
    try:
        pickle.dump(local_solver.directory, stream := io.BytesIO())  # first, since unpickling may import from there
        _Pickler(stream).dump(local_solver)
        return stream.getvalue()
    except (pickle.PickleError, TypeError, ValueError) as error:
        raise InvalidInput(
            f"{local_solver.name} cannot be sent to a worker ({error}); put it in a plugin file"
        ) from error
    finally:
        if is_pickled_by_value:
            cloudpickle.unregister_pickle_by_value(module)


def get_definition(solver: Solver) -> Any:
    """The user's code: the solver's function, or the class of its estimator."""
    return solver.function.estimator_class if isinstance(solver.function, EstimatorFunction) else solver.function


def load_solvers(spec: Spec) -> list[Solver]:
    """For workers only: the plugin's directory stays on `sys.path`, for `PluginDependencies` to search."""
    if isinstance(spec, bytes):
        stream = io.BytesIO(spec)
        _add_import_path(pickle.load(stream))
        return [pickle.load(stream)]
    name, options = parse_spec(spec)
    if is_class_name(name):
        _add_import_path(str(Path(options.get("import_path", "")).resolve()))
    elif file := get_plugin_file(spec):
        # Cached bytecode of the modules beside a plugin would miss an edit of the same size in the same second.
        sys.dont_write_bytecode = True
        _add_import_path(str(Path(file).resolve().parent))
    return find_solvers(spec)


def _add_import_path(directory: str | None) -> None:
    if directory and directory not in sys.path:
        # An archived plugin must import the archived modules, even where newer ones are on the path.
        sys.path.insert(0 if _ARCHIVED_PLUGIN_PATTERN.fullmatch(directory) else len(sys.path), directory)


@cache
def load_solver(spec: Spec) -> Solver:
    return require_one_solver(spec, load_solvers(spec))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Refers by name to a library's solvers and compiled loops, which would otherwise be compiled again."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Solver):
            # Sorted, since the order of a set changes between runs and the bytes identify the solver.
            values = {field.name: getattr(value, field.name) for field in fields(Solver)}
            return _build_solver, (
                type(value),
                values | {name: sorted(values[name]) for name in SET_DECLARATIONS},
            )
        if callable(value) and not isinstance(value, type):
            module, name = sys.modules.get(getattr(value, "__module__", "")), getattr(value, "__name__", "")
            attribute = vars(module).get(name) if module and not is_local_module(module) else None
            if module and isinstance(attribute, Solver) and attribute.function is value:
                return _get_solver_function, (module.__name__, name)
            if module and attribute is value and hasattr(value, "py_func"):
                return getattr, (module, name)
        return super().reducer_override(value)


def _build_solver(solver_class: type[Solver], values: dict[str, Any]) -> Solver:
    sets: dict[str, Any] = {name: frozenset(values[name]) for name in SET_DECLARATIONS}
    return solver_class(**values | sets)


def _get_solver_function(module_name: str, name: str) -> Any:
    return getattr(import_module(module_name), name).function
