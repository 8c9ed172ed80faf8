"""A Solver whose options may also select its interpreter or change its declarations."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..model.problem import Problem
from ..model.solution import Solution
from ..model.solver import Solver
from .interpreter import Interpreter, find_interpreter_path, get_interpreter, get_interpreter_label

# The options that say where the code is, rather than what it does.
LOCATION_OPTIONS = ("python", "python_label", "import_path")


class AdaptedSolver(Solver):
    """`function` has the method `build_solver(options)`. It receives every option, and ignores those of svmbench."""

    @property
    def label(self) -> str:
        return format_label(self.name, self.options)

    @property
    def interpreter(self) -> Interpreter | None:
        return find_interpreter(self.options)

    def with_options(self, **options: Any) -> Solver:
        return self.function.build_solver({**self.options, **options}) if options else self  # type: ignore[attr-defined]


class RemoteGeneratorSolver(AdaptedSolver):
    """Its function returns a handle of a generator in the other interpreter, which `advance_iterates` accepts."""

    is_generator = True

    def generate_iterates(
        self, problem: Problem, seed: int | None, initial_solution: Solution | None = None
    ) -> Iterator[Any]:
        tol = self.ladder[-1] if self.ladder else None
        return self.call_function(problem, tol, seed, initial_solution)  # type: ignore[no-any-return]


def find_interpreter(options: Mapping[str, Any]) -> Interpreter | None:
    return get_interpreter(find_interpreter_path(options["python"])) if "python" in options else None


def format_label(name: str, options: Mapping[str, Any]) -> str:
    """An interpreter appears last, as `python_label` or the name of its environment. An empty one is omitted."""
    shown = {key: value for key, value in options.items() if key not in LOCATION_OPTIONS}
    if "python" in options and options.get("python_label") != "":
        shown["python"] = options.get("python_label") or get_interpreter_label(find_interpreter_path(options["python"]))
    text = ",".join(f"{key}={value}" for key, value in shown.items())
    return f"{name}[{text}]" if text else name
