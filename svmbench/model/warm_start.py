"""Validates the inputs of warm starts: an initial solution, and the values of C of a path."""

from collections.abc import Iterable

import numpy as np

from ..errors import InvalidInput
from ..numerics.arrays import as_number
from .problem import Problem
from .solution import Solution


def validate_initial_solution(solution: object, problem: Problem) -> None:
    if not isinstance(solution, Solution):
        raise InvalidInput(f"initial_solution must be a svmbench.Solution, not {type(solution).__name__}")
    shapes = {"alpha": problem.form.signs.shape, "dual_coef": (problem.n,)}
    if problem.kernel == "linear":
        shapes["w"] = (problem.d,)
    coefficients = {name: values for name in shapes if (values := getattr(solution, name)) is not None}
    if not coefficients:
        raise InvalidInput("initial_solution needs alpha or dual_coef or, for the linear kernel, w")
    for name, values in coefficients.items():
        if values.shape != shapes[name]:
            raise InvalidInput(f"initial_solution.{name} has the shape {values.shape}, not {shapes[name]}")
    if not all(np.isfinite(values).all() for values in (*coefficients.values(), solution.b)):
        raise InvalidInput("initial_solution contains NaN or infinity")


def map_initial_solution(solution: Solution, problem: Problem, active_problem: Problem) -> Solution:
    """A copy of `solution` for `active_problem`, which is `problem` without its rows of weight 0."""
    validate_initial_solution(solution, problem)
    rows = problem.active_rows
    alpha = None if solution.alpha is None else solution.alpha.reshape(-1, problem.n)[:, rows].ravel()
    dual_coef = None if solution.dual_coef is None else solution.dual_coef[rows]
    w = solution.w if problem.kernel == "linear" else None
    return Solution(alpha, w, solution.b, dual_coef=dual_coef).bind_problem(active_problem)


def validate_path(problem: Problem, C_values: object) -> list[float]:
    if "C" not in problem.settings:
        raise InvalidInput(f"a path varies C, which {problem!r} does not depend on")
    if isinstance(C_values, str) or not isinstance(C_values, Iterable) or getattr(C_values, "ndim", 1) != 1:
        raise InvalidInput(f"C_values must be a sequence of positive numbers, as in [0.1, 1, 10], not {C_values!r}")
    return [as_number("C", C, positive=True) for C in C_values]
