"""A solver: one function from Problem to Solution, and its declared capabilities."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any

from ..errors import InvalidInput, Unsupported, build_unknown_name_error, require_type
from ..imports import extend_import_path
from ..portable.iterates import is_generator_function
from .formulations import DEFAULT_FORMULATION
from .problem import Problem
from .solution import Solution
from .verdicts import PlainStrEnum, Status
from .warm_start import map_initial_solution, validate_initial_solution

DEFAULT_TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-10, 1e-12)


class Stopping(PlainStrEnum):
    """What the second argument of a solver's function is."""

    TOLERANCE = "tolerance"  # a tolerance of unknown meaning
    GAP = "gap"  # the largest relative duality gap
    KKT = "kkt"  # the largest KKT violation, in units of y f(x)
    ITERATIONS = "iterations"  # an iteration limit


class Precision(PlainStrEnum):
    """The floating-point type that a solver computes in, which sets the accuracy expected of it."""

    FLOAT64 = "float64"
    FLOAT32 = "float32"


def validate_tol(tol: object) -> float | None:
    if tol is None:
        return None
    # A float is a Real too, but is much faster to check.
    if not (isinstance(tol, (float, Real)) and 0 < float(tol) < float("inf")):
        raise InvalidInput(f"tol must be a positive number, or None for the solver's default, not {tol!r}")
    return float(tol)  # a NumPy scalar has another repr, and another type for numba


def get_signature(function: Callable[..., Any]) -> inspect.Signature:
    """A plugin's annotations may name what it imports only for a type checker, so they need not resolve."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)


@dataclass(frozen=True, eq=False)
class Solver:
    """A solver function with its declarations. Create one with the `svmbench.solver` decorator.

    Parameters
    ----------
    name : str
        The solver's name, without options.
    function : callable
        `function(problem, tol, **options)` returns a Solution, or yields iterates. It never receives a row of weight 0,
        nor a sparse X unless `sparse` is true. It raises Unsupported for a combination that the declarations cannot
        exclude. If it has the parameter `initial_solution`, that is None or a finite Solution of the problem's shape,
        which may violate the constraints.
    losses, kernels, intercepts, sparse, weights, ladder, packages, choices, max_rows, warm_up, is_self_contained
        The declarations, as in `svmbench.solver`. An `is_self_contained` of None means true for all options.
    formulations, precision, stopping, emulated_losses, is_own, path, max_matrix_order
        Further declarations, as in `svmbench.solver`.
    options : mapping
        The keyword arguments that are passed to `function`.
    directory : str or None
        The directory of its plugin file, which is on `sys.path` during a call.
    """

    name: str
    function: Callable[..., Any]
    losses: frozenset[str]
    kernels: frozenset[str]
    intercepts: frozenset[str]
    sparse: bool
    weights: bool
    ladder: tuple[float, ...]
    packages: tuple[str, ...]
    choices: Mapping[str, tuple[Any, ...]]
    max_rows: int | None = None
    warm_up: tuple[Callable[[], object], ...] = ()
    is_self_contained: Callable[[Mapping[str, Any]], bool] | None = None
    formulations: frozenset[str] = frozenset([DEFAULT_FORMULATION])
    precision: Precision = Precision.FLOAT64
    stopping: Stopping = Stopping.TOLERANCE
    emulated_losses: frozenset[str] = frozenset()
    is_own: bool = False
    path: Callable[..., Iterable[Any]] | None = None
    max_matrix_order: int | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    directory: str | None = None

    @property
    def label(self) -> str:
        """The name with its options, as tables show it."""
        options = ",".join(f"{key}={value}" for key, value in self.options.items())
        return f"{self.name}[{options}]" if options else self.name

    @property
    def option_parameters(self) -> list[inspect.Parameter]:
        """The parameters of `function` after `problem` and `tol`, except `initial_solution`."""
        parameters = list(get_signature(self.function).parameters.values())[2:]
        return [parameter for parameter in parameters if parameter.name != "initial_solution"]

    @cached_property
    def accepts_initial_solution(self) -> bool:
        return "initial_solution" in get_signature(self.function).parameters

    @cached_property
    def is_seeded(self) -> bool:
        """Whether `function` has a `seed` parameter that no option fixes."""
        return "seed" not in self.options and any(parameter.name == "seed" for parameter in self.option_parameters)

    @cached_property
    def is_generator(self) -> bool:
        return is_generator_function(self.function)

    @property
    def is_iterative(self) -> bool:
        """Whether the caller, not the solver, decides when to stop."""
        return self.is_generator or self.stopping == Stopping.ITERATIONS

    def with_options(self, **options: Any) -> Solver:
        if not options:
            return self
        if "initial_solution" in options:
            raise InvalidInput(f"initial_solution is an argument of svmbench.solve, not an option of {self.name}")
        parameters = self.option_parameters
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            names = [parameter.name for parameter in parameters]
            if unknown_keys := [key for key in options if key not in names]:
                raise build_unknown_name_error(f"option of {self.name}", unknown_keys[0], names)
        for key, value in options.items():
            self._resolve_choice(key, value)
        return replace(self, options={**self.options, **options})

    def _resolve_choice(self, key: str, value: Any) -> Any:
        """The declared choice that matches `value`, ignoring case."""
        if key not in self.choices or value is None or value in self.choices[key]:
            return value
        choices_by_name = {str(choice).lower(): choice for choice in self.choices[key]}
        if str(value).lower() not in choices_by_name:
            raise build_unknown_name_error(f"{self.name} {key}", value, choices_by_name)
        return choices_by_name[str(value).lower()]

    def get_unsupported_reason(self, problem: Problem) -> str | None:
        """The reason why the declarations exclude `problem`, or None."""
        for kind, value, declared in (
            ("formulation", problem.formulation, self.formulations),
            ("loss", problem.loss, self.losses),
            ("kernel", problem.kernel, self.kernels),
            ("intercept", problem.intercept, self.intercepts),
        ):
            if value not in declared:
                return f"{self.name} does not support the {kind} {value!r}, only {', '.join(sorted(declared))}"
        if not self.weights and problem.active.is_weighted:
            return f"{self.name} does not support weights"
        return None

    def require_support(self, problem: Problem) -> None:
        if reason := self.get_unsupported_reason(problem):
            raise Unsupported(reason)

    def __call__(
        self,
        problem: Problem,
        tol: float | None = None,
        seed: int | None = None,
        initial_solution: Solution | None = None,
    ) -> Solution:
        require_type(problem, Problem, "svmbench.Problem(X, y)")
        if self.is_iterative:
            raise InvalidInput(f"{self.name} is iterative and does not stop by itself; run it with svmbench.solve")
        return self._convert_solution(self.call_function(problem, validate_tol(tol), seed, initial_solution), problem)

    def call_function(
        self, problem: Problem, limit: float | None, seed: int | None, initial_solution: Solution | None = None
    ) -> Any:
        """`limit` is the tolerance or the iteration limit. `seed` applies to a seeded solver, and None means 0."""
        active_problem, options = self._prepare_problem(problem), self._resolve_options(seed)
        if self.accepts_initial_solution:
            options["initial_solution"] = None
            if initial_solution is not None:
                options["initial_solution"] = map_initial_solution(initial_solution, problem, active_problem)
        elif initial_solution is not None:
            raise InvalidInput(f"{self.name} has no warm start: its function has no parameter initial_solution")
        with self._extend_import_path():
            return self.function(active_problem, limit, **options)

    def generate_path(self, problems: Sequence[Problem], tol: float | None, seed: int | None) -> Iterator[Solution]:
        """One Solution for each of `problems`, which differ only in C. The solver must not be iterative."""
        if self.path is None:
            solution = None
            for problem in problems:
                solution = self(problem, tol, seed, self.select_initial_solution(solution, problem))
                yield solution
            return
        first = self._prepare_problem(problems[0])
        with self._extend_import_path():
            active_problems = [first.replace(C=problem.C) for problem in problems]
            solutions = iter(self.path(active_problems, tol, **self._resolve_options(seed)))
        for index, problem in enumerate(problems):
            with self._extend_import_path():
                solution = next(solutions, None)
            if not isinstance(solution, Solution):
                raise InvalidInput(
                    f"the path of {self.name} yielded no svmbench.Solution for problem {index + 1} of {len(problems)}"
                )
            yield self._convert_solution(solution, problem)

    def select_initial_solution(self, previous: Solution | None, problem: Problem) -> Solution | None:
        """`previous` if this solver can start from it. A failure at one C must not end the path."""
        if previous is None or not self.accepts_initial_solution:
            return None
        try:
            validate_initial_solution(previous, problem)
        except InvalidInput:
            return None
        return previous

    def _prepare_problem(self, problem: Problem) -> Problem:
        """The problem as the function receives it."""
        self.require_support(problem)
        return problem.active if self.sparse else problem.active.to_dense()

    def _resolve_options(self, seed: int | None) -> dict[str, Any]:
        options = {key: self._resolve_choice(key, value) for key, value in self.options.items()}
        return options | {"seed": seed or 0} if self.is_seeded else options

    def generate_iterates(
        self, problem: Problem, seed: int | None, initial_solution: Solution | None = None
    ) -> Iterator[Any]:
        """What the function yields, then what it returns. Its tightest `tol` keeps it from ending early."""
        iterates = self.call_function(problem, self.ladder[-1] if self.ladder else None, seed, initial_solution)
        if not isinstance(iterates, Iterator):  # a decorator has consumed the generator
            iterates = iter([iterates])
        while True:
            try:
                with self._extend_import_path():
                    iterate = next(iterates)
            except StopIteration as stop:
                if stop.value is not None:
                    yield stop.value
                return
            yield iterate

    def convert_iterate(self, iterate: object, problem: Problem) -> Solution:
        """An iterate claims no success, whatever its default status says."""
        solution = self._convert_solution(iterate, problem)
        return replace(solution, status=Status.STOPPED) if solution.status == Status.OPTIMAL else solution

    def _convert_solution(self, solution: object, problem: Problem) -> Solution:
        if not isinstance(solution, Solution):
            hint = "; to be iterative, it must `yield from` that" if isinstance(solution, Iterator) else ""
            verb = "yielded" if self.is_generator else "returned"
            raise InvalidInput(f"{self.name} {verb} {type(solution).__name__}, not a svmbench.Solution{hint}")
        if len(problem.active_rows) < problem.n:
            solution = solution.normalize(active := problem.active)
            if solution.alpha is not None and solution.alpha.shape == active.form.signs.shape:
                solution = replace(solution, alpha=problem.scatter_active_values(solution.alpha), problem=None)
        return solution.bind_problem(problem)

    def _extend_import_path(self) -> AbstractContextManager[object]:
        return extend_import_path(self.directory) if self.directory else nullcontext()
