"""In another interpreter: describes and calls the solvers of a plugin file."""

import inspect
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from .iterates import advance_iterates, is_generator_function
from .loading import import_plugin_file
from .plugin_api import Problem, Solver, defined_solvers

_CALLABLE_DECLARATIONS = ("warm_up", "is_self_contained", "path")  # optional, and they cannot leave this process

_solvers: dict[str, dict[str, Solver]] = {}  # by file and name, so that no timed call reads a file
_generators: dict[int, Iterator[Any]] = {}
_generator_ids = count()


class SolverDescription(NamedTuple):
    """`parameters` has the name and the `inspect.Parameter.kind` of each parameter of the function."""

    name: str
    declarations: dict[str, Any]
    parameters: list[tuple[str, int]]
    is_generator: bool


def describe_plugin_file(file: str) -> list[SolverDescription]:
    if (directory := str(Path(file).parent)) not in sys.path:
        sys.path.append(directory)
    sys.dont_write_bytecode = True  # it would miss an edit of the same size in the same second
    module = import_plugin_file(Path(file))
    defined = [solver for solver in defined_solvers if getattr(solver.function, "__module__", "") == module.__name__]
    visible = [value for value in vars(module).values() if isinstance(value, Solver)]
    _solvers[file] = {solver.name: solver for solver in defined or visible}
    return [_describe_solver(solver) for solver in _solvers[file].values()]


def _describe_solver(solver: Solver) -> SolverDescription:
    declarations = {key: value for key, value in solver.declarations.items() if key not in _CALLABLE_DECLARATIONS}
    if not find_spec("scipy"):
        declarations["sparse"] = False
    function = solver.function
    parameters = [(name, int(parameter.kind)) for name, parameter in inspect.signature(function).parameters.items()]
    return SolverDescription(solver.name, declarations, parameters, is_generator_function(function))


def call_solver(file: str, name: str, problem: dict[str, Any], limit: float | None, options: dict[str, Any]) -> Any:
    if file not in _solvers:
        describe_plugin_file(file)
    return _solvers[file][name].function(Problem(**problem), limit, **options)


def start_generator(*arguments: Any) -> int:
    """Takes the arguments of `call_solver`, and returns an id. It discards the previous generator."""

    def generate_iterates() -> Iterator[Any]:
        iterates = call_solver(*arguments)
        last_iterate = (yield from iterates) if isinstance(iterates, Iterator) else iterates  # type: ignore[func-returns-value]
        if last_iterate is not None:
            yield last_iterate

    _generators.clear()
    _generators[generator_id := next(_generator_ids)] = generate_iterates()
    return generator_id


def advance_generator(generator_id: int, iterate_count: int, timeout: float) -> tuple[int, float, Any]:
    return advance_iterates(_generators[generator_id], iterate_count, timeout)
