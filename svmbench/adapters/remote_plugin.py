"""The solvers of a plugin file that runs in another interpreter."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import InvalidInput, build_unknown_name_error
from ..model.problem import Problem
from ..model.solution import Solution
from ..model.solver import Solver
from ..portable import plugin_api, plugin_calls
from ..portable.iterates import advance_iterates
from ..portable.transfer import ForeignValue
from .adapted_solver import LOCATION_OPTIONS, AdaptedSolver, RemoteGeneratorSolver
from .declarations import validate_declarations
from .interpreter import Interpreter, find_interpreter_path, get_interpreter


def load_remote_plugin_file(path: Path, python: object, defaults: Mapping[str, Any]) -> dict[str, Solver]:
    """By name. `defaults` has every declaration."""
    file, interpreter_path = str(path.resolve()), find_interpreter_path(python)
    solvers = {}
    for description in get_interpreter(interpreter_path).call(plugin_calls.describe_plugin_file, file):
        if unknown_keys := description.declarations.keys() - defaults.keys():
            raise build_unknown_name_error(f"declaration of {description.name}", min(unknown_keys), defaults)
        fields = validate_declarations({**defaults, **description.declarations})
        function = _RemoteFunction(file, description, fields, interpreter_path)
        solvers[description.name] = function.build_solver({"python": str(interpreter_path)})
    return solvers


@dataclass
class _RemoteFunction:
    file: str
    description: plugin_calls.SolverDescription
    fields: dict[str, Any]
    interpreter_path: Path

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.Signature([inspect.Parameter(*parameter) for parameter in self.description.parameters])  # type: ignore[arg-type]

    def build_solver(self, options: Mapping[str, Any]) -> Solver:
        solver_class = RemoteGeneratorSolver if self.description.is_generator else AdaptedSolver
        function = replace(self, interpreter_path=find_interpreter_path(options["python"]))
        solver = solver_class(self.description.name, function, **self.fields)
        Solver.with_options(solver, **_select_plugin_options(options))  # validates them
        return replace(solver, options=options)

    def __call__(self, problem: Problem, limit: float | None, **options: Any) -> Any:
        attributes = {name: getattr(problem, name) for name in plugin_api.PROBLEM_ATTRIBUTES}
        options = _select_plugin_options(options)
        if initial := options.get("initial_solution"):
            arrays = {name: getattr(initial, name) for name in ("alpha", "w", "b", "dual_coef")}
            options["initial_solution"] = plugin_api.Solution(**arrays)
        arguments = self.file, self.description.name, attributes, limit, options
        interpreter = get_interpreter(self.interpreter_path)
        if self.description.is_generator:
            generator_id = interpreter.call(plugin_calls.start_generator, *arguments)
            return _RemoteIterates(interpreter, generator_id, self.description.name)
        return _convert_solution(interpreter.call(plugin_calls.call_solver, *arguments), self.description.name)


@dataclass
class _RemoteIterates:
    interpreter: Interpreter
    generator_id: int
    solver_name: str


@advance_iterates.register
def _advance_remote_iterates(iterates: _RemoteIterates, count: int, timeout: float) -> tuple[int, float, Any]:
    """Only the last iterate is transferred, since a request takes longer than a fast iteration."""
    arguments = iterates.generator_id, count, timeout
    taken_count, seconds, latest = iterates.interpreter.call(plugin_calls.advance_generator, *arguments)
    return taken_count, seconds, _convert_solution(latest, iterates.solver_name)


def _select_plugin_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key not in LOCATION_OPTIONS}


def _convert_solution(value: Any, solver_name: str) -> Any:
    if isinstance(value, ForeignValue):
        raise InvalidInput(f"{solver_name} returned {value.type_name}, not a svmbench.Solution")
    return Solution(**vars(value)) if isinstance(value, plugin_api.Solution) else value
