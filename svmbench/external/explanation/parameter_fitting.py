"""The values of C, nu and epsilon for which a model of a formulation other than C-SVC is nearest to optimal."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from math import inf

import numpy as np
from scipy import optimize

from ...analysis.verdicts.cost_fitting import (
    CLOSE_FIT,
    MAX_LOG_FACTOR,
    NEGLIGIBLE_ERROR,
    fit_epsilon,
    fit_nu,
    measure_error,
)
from ...errors import InvalidInput
from ...numerics.arrays import Array
from ..trained_model import SolvedSplit

MAX_SEARCH_EVALUATIONS = 60  # for each fitted parameter
MAX_ROUNDED_DIGITS = 4
EXACT_DIGITS = 7  # Debian's svm-train parses its options as float32


def fit_parameters(parts: Sequence[SolvedSplit], names: Sequence[str]) -> dict[str, float]:
    """The best values of the parameters `names`, without those that keep their present value.

    Only nu-SVC has several `parts`.
    """
    first = parts[0]
    with np.errstate(all="ignore"):
        if first.solution.alpha is not None and first.problem.loss == "l1":
            values = _read_bounds(parts, names)
            if "epsilon" in names:
                epsilon = fit_epsilon(first.problem.replace(**values), first.solution.bind_problem(first.problem))
                values |= _round_values(first, {"epsilon": epsilon}, values)
        else:
            values = _round_values(first, _fit_by_search(first, names), {})
    return {name: value for name, value in values.items() if value != getattr(first.problem, name)}


def _read_bounds(parts: Sequence[SolvedSplit], names: Sequence[str]) -> dict[str, float]:
    """C and nu, from the largest multiplier and the sum of all. If none is at its bound, other values fit too."""
    problem, solution, values = parts[0].problem, parts[0].solution.normalize(parts[0].problem), {}
    # A part without a bounded multiplier gives too large a value.
    nu = min(fit_nu(part.problem, part.solution.normalize(part.problem)) for part in parts)
    C_factor = 1.0
    if "C" in names:
        C_factor = (np.abs(np.asarray(solution.dual_coef)) / problem.box)[problem.active_rows].max()
        if "nu" in problem.settings and "nu" not in names:
            C_factor = max(C_factor, nu / problem.nu)
        values["C"] = problem.C * C_factor
    if "nu" in names:
        values["nu"] = min(nu / C_factor, 1.0)
    return {name: _round_bound(value) for name, value in values.items() if 0 < value < inf}


def _round_bound(value: float) -> float:
    roundings = (_round_to_digits(value, digits) for digits in range(1, EXACT_DIGITS + 1))
    return next(rounded for rounded in roundings if abs(rounded - value) <= 1e-6 * value)


def _round_to_digits(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _compute_residuals(part: SolvedSplit) -> Array:
    problem = part.problem
    return np.abs(part.solution.bind_problem(problem).decision_function(problem.X) - problem.y)


def _fit_by_search(part: SolvedSplit, names: Sequence[str]) -> dict[str, float]:
    """Under `l1` the error has many local minima in epsilon, but the free rows of an accurate model share its value."""
    residuals = np.unique(_compute_residuals(part)) if "epsilon" in names and part.problem.loss == "l1" else np.empty(0)
    if len(residuals) > 1:
        values = {"epsilon": float(residuals[np.diff(residuals).argmin()])}
        if "C" in names:
            values = _search_values(replace(part, problem=part.problem.replace(**values)), ["C"]) | values
        if _measure_fit(part, values) <= CLOSE_FIT:
            return values
    return _search_values(part, names)


def _search_values(part: SolvedSplit, names: Sequence[str]) -> dict[str, float]:
    """Minimise the error over the logarithms of C and nu, and over epsilon. Without α each value costs a solve."""
    problem = part.problem
    epsilon_step = float(np.median(_compute_residuals(part))) / 2 if "epsilon" in names else 0.0

    def convert_point(point: Array) -> dict[str, float]:
        return {
            name: abs(problem.epsilon + step * epsilon_step)
            if name == "epsilon"
            else getattr(problem, name) * float(np.exp(np.clip(-step, -MAX_LOG_FACTOR, MAX_LOG_FACTOR)))
            for name, step in zip(names, point.tolist(), strict=True)
        }

    simplex = np.vstack([np.zeros(len(names)), np.eye(len(names))])
    result = optimize.minimize(
        lambda point: _measure_fit(part, convert_point(point)),
        simplex[0],
        method="Nelder-Mead",
        options={"initial_simplex": simplex, "maxfev": MAX_SEARCH_EVALUATIONS * len(names), "xatol": 1e-3},
    )
    return convert_point(result.x)


def _round_values(part: SolvedSplit, values: dict[str, float], fixed: dict[str, float]) -> dict[str, float]:
    """The values with the fewest digits that fit about as well as `values`. A present value counts as no digits."""
    error = _measure_fit(part, fixed | values)
    error_limit = max(2 * error, min(20 * error, CLOSE_FIT / 2), NEGLIGIBLE_ERROR)
    choices = []
    for name, value in values.items():
        roundings = [_round_to_digits(value, digits) for digits in range(1, MAX_ROUNDED_DIGITS + 1)]
        zero = [0.0] if name == "epsilon" else []
        choices.append(list(enumerate(dict.fromkeys([getattr(part.problem, name), *zero, *roundings]))))
    for combination in sorted(product(*choices), key=lambda pairs: sum(rank for rank, _ in pairs)):
        rounded = {name: value for name, (_, value) in zip(values, combination, strict=True)}
        if _measure_fit(part, fixed | rounded) <= error_limit < inf:
            return rounded
    return {name: _round_to_digits(value, EXACT_DIGITS) for name, value in values.items()}


def _measure_fit(part: SolvedSplit, values: dict[str, float]) -> float:
    try:
        problem = part.problem.replace(**values)
    except InvalidInput:  # an infeasible nu
        return inf
    return measure_error(problem, part.solution)
