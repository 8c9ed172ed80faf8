"""A Solver from a class with the interface of scikit-learn's SVM estimators."""

import inspect
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InvalidInput
from ..model.formulations import FORMULATIONS
from ..model.problem import Problem
from ..model.solution import Solution
from ..model.solver import Solver
from ..portable.estimators import EstimatorInterface, describe_class, fit_class, get_parameters
from .adapted_solver import LOCATION_OPTIONS, AdaptedSolver, find_interpreter
from .declarations import SET_DECLARATIONS, validate_declarations
from .estimator_interface import (
    MAX_ITERATIONS,
    PROBLEM_PARAMETERS,
    get_problem_arguments,
    infer_declarations,
    require_standard_penalty,
)
from .fitted_solution import build_solution
from .interpreter import get_interpreter

# The options that override an inferred declaration.
DECLARATION_OPTIONS = (
    "formulations", "losses", "kernels", "intercepts", "sparse", "weights", "precision", "stopping", "ladder",
)  # fmt: skip


def build_estimator_solver(name: str, estimator_class: type | str, options: Mapping[str, Any]) -> Solver:
    """`estimator_class` is a class, `module:Class` or `file.py:Class`."""
    if problem_keys := [key for key in options if key in PROBLEM_PARAMETERS]:
        raise InvalidInput(
            f"{problem_keys[0]} is not an option of {name}: it defines the problem, which all solvers share. "
            "Set it in the Problem, the suite or the flags of the command"
        )
    interpreter = find_interpreter(options)
    if interpreter and not isinstance(estimator_class, str):
        raise InvalidInput(f"the option python needs module:Class or file.py:Class, and {name} cannot be imported")
    directory = options.get("import_path")
    if isinstance(estimator_class, str) and (source := estimator_class.rpartition(":")[0]).endswith(".py"):
        directory = str(Path(source).parent)
    arguments = {key: value for key, value in options.items() if key not in (*LOCATION_OPTIONS, *DECLARATION_OPTIONS)}
    request = estimator_class, directory, arguments
    interface = interpreter.call(describe_class, *request) if interpreter else describe_class(*request)
    require_standard_penalty(interface)
    overrides = {key: _parse_declaration(key, options[key]) for key in DECLARATION_OPTIONS if key in options}
    fields = validate_declarations(infer_declarations(interface) | overrides)
    _require_problem_parameters(name, interface, fields)
    limit_name = "max_iter" if fields["stopping"] == "iterations" else "tol"
    function = EstimatorFunction(
        name, estimator_class, directory, interpreter.path if interpreter else None, interface, arguments, limit_name
    )
    return AdaptedSolver(name, function, packages=(), choices={}, options=options, directory=directory, **fields)


def _require_problem_parameters(name: str, interface: EstimatorInterface, fields: Mapping[str, Any]) -> None:
    """Without one of them, the estimator would solve another problem than the one that it is evaluated on."""
    if not fields["formulations"]:
        raise InvalidInput(
            f"{name} does not have the parameters of an SVM estimator (C or nu, and kernel or a hinge loss); "
            "if it is one, state its formulation, as in [formulations=c-svc]"
        )
    for formulation in sorted(fields["formulations"]):
        missing_names = [key for key in FORMULATIONS[formulation].parameters if key not in interface.parameters]
        if missing_names and fields["losses"] != {"hard"}:
            raise InvalidInput(
                f"{name} has no parameter {' or '.join(missing_names)}, which {formulation} needs; name each "
                "parameter in the signature of __init__ or in get_params, or write a plugin"
            )


def _parse_declaration(key: str, value: Any) -> Any:
    """A set may be written as `kernels=linear,rbf`."""
    if key in SET_DECLARATIONS:
        return value if isinstance(value, list | tuple | set | frozenset) else str(value).replace(" ", "").split(",")
    if key in ("sparse", "weights") and not isinstance(value, bool):
        raise InvalidInput(f"the option {key} must be true or false, not {value!r}")
    if key == "ladder":
        value = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(tol, Real) and float(tol) > 0 for tol in value):
            raise InvalidInput(f"the option ladder must have positive numbers, not {value!r}")
    return value


@dataclass(frozen=True)
class EstimatorFunction:
    """`arguments` are the user's for the constructor. `limit_name` is the parameter that stops the estimator."""

    name: str
    estimator_class: type | str
    directory: str | None
    interpreter_path: Path | None
    interface: EstimatorInterface
    arguments: dict[str, Any]
    limit_name: str

    @property
    def __signature__(self) -> inspect.Signature:
        """It has `seed` if `random_state` affects the solution. A kernel SVM uses that only for probabilities."""
        parameters = self.interface.parameters
        is_seeded = "random_state" in parameters.keys() - self.arguments.keys() and "kernel" not in parameters
        names = ["problem", "limit", *["seed"] * is_seeded]
        return inspect.Signature([inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names])

    def build_solver(self, options: Mapping[str, Any]) -> Solver:
        return build_estimator_solver(self.name, self.estimator_class, options)

    def __call__(self, problem: Problem, limit: float | None, /, seed: int = 0, **_: Any) -> Solution:
        parameters = self.interface.parameters
        defaults = {"random_state": seed} if "random_state" in parameters else {}
        limits = {self.limit_name: limit} if limit is not None and self.limit_name in parameters else {}
        if "tol" in limits and (parameters.get("max_iter") or 0) > 0:  # the default limit would hide the tolerance
            defaults["max_iter"] = max(parameters["max_iter"], MAX_ITERATIONS)
        arguments = defaults | self.arguments | limits | get_problem_arguments(self.interface, problem)
        takes_y = problem.formulation != "one-class" or self.interface.fit_parameters.get("y")
        data = [problem.X, np.array(problem.y)] if takes_y else [problem.X]
        weights = np.array(problem.weights) if problem.is_weighted else None
        request = self.estimator_class, self.directory, arguments, data, weights
        path = self.interpreter_path
        attributes = get_interpreter(path).call(fit_class, *request) if path else fit_class(*request)
        return build_solution(attributes, problem, arguments.get("tol"))


def get_instance_options(estimator: Any) -> dict[str, Any]:
    """The parameters that differ from the defaults of its class. Those that define the problem cause a warning."""
    _reject_wrapper(estimator)
    defaults: dict[str, Any] = {}
    with suppress(TypeError):  # the constructor has required parameters
        defaults = get_parameters(type(estimator)())
    options = {
        name: value
        for name, value in get_parameters(estimator).items()
        if name not in defaults or repr(value) != repr(defaults[name])
    }
    if ignored := [f"{name}={options.pop(name)!r}" for name in PROBLEM_PARAMETERS if name in options]:
        message = f"as a solver, {type(estimator).__name__} takes the settings of each problem, and ignores its own"
        warnings.warn(f"{message} {', '.join(ignored)}", skip_file_prefixes=(str(Path(__file__).parents[1]),))
    return options


def _reject_wrapper(estimator: Any) -> None:
    """A Pipeline, a search or the like has estimators among its nested parameters, and no C or nu of its own."""
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    if any(hasattr(value, "fit") for value in parameters.values()) and not parameters.keys() & {"C", "nu"}:
        raise InvalidInput(
            f"a {type(estimator).__name__} cannot be a solver, since every solver must get the same data and settings. "
            "Pass the SVM inside it, and preprocess the data with scale= or before the call; "
            "to evaluate it once fitted, call svmbench.verify(model, X, y)"
        )
