"""The problems that a solver solves if it makes a known mistake in stating the given one."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...model.formulations import FORMULATIONS
from ...model.formulations.formulation import Task
from ...model.problem import Problem
from ...model.solution import Solution
from .cost_fitting import fit_cost, fit_epsilon, fit_nu

type Misstatement = tuple[str, dict[str, Any]]  # a cause, and the arguments of `Problem.replace` that reproduce it

MAX_DENSE_VALUES = 10**6  # of X, for the experiments that transform its features

_INTERCEPTS = {
    "free": "the intercept is free, though the problem penalises it or has none",
    "none": "the intercept is left out: it solves the problem with b = 0",
    "penalized": "the intercept is penalised: it solves the problem with ½b² added, as LIBLINEAR does",
}


def generate_misstatements(problem: Problem, solution: Solution) -> Iterator[Misstatement]:
    """Some may be invalid problems. Those with a value that is fitted to `solution` follow the usual ones."""
    if problem.is_weighted:
        yield from _vary_weights(problem)
    for parameter, vary_parameter in (("epsilon", _vary_epsilon), ("C", _vary_cost), ("nu", _vary_nu)):
        if parameter in problem.settings:
            yield from vary_parameter(problem, solution)
    yield from _vary_objective(problem)
    yield from _vary_kernel(problem)
    yield from _vary_data(problem)


def _vary_weights(problem: Problem) -> Iterator[Misstatement]:
    yield "the weights are ignored", {"sample_weight": None}
    if "nu" in problem.settings:
        mean_weight = float(problem.weights[problem.active_rows].mean())
        yield "the weights are left out of Σα: it uses nu n, not nu Σ weights", {"nu": problem.nu / mean_weight}
        yield (
            "the weights are left out of the bounds on α",
            {"sample_weight": problem.weights > 0, "nu": problem.nu * mean_weight},
        )


def _vary_epsilon(problem: Problem, solution: Solution) -> Iterator[Misstatement]:
    epsilon, prefix = problem.epsilon, "the wrong epsilon: it solves the problem with"
    if epsilon:
        yield "epsilon is ignored: it solves the problem with epsilon = 0", {"epsilon": 0.0}
        yield f"{prefix} epsilon / 2; epsilon is the half-width of the tube", {"epsilon": epsilon / 2}
        yield f"{prefix} 2 epsilon", {"epsilon": 2 * epsilon}
    yield f"{prefix} the default, 0.1, in place of {epsilon:g}", {"epsilon": 0.1}
    if solution.alpha is not None and solution.alpha.any() and problem.loss == "l1":  # α = 0 fits any wide tube
        fitted = fit_epsilon(problem, solution)
        if 2 * fitted < np.ptp(problem.y):  # a wider tube has an optimum of 0, which any small α fits
            yield f"{prefix} {fitted:.4g} in place of {epsilon:g}", {"epsilon": fitted}


def _vary_cost(problem: Problem, solution: Solution) -> Iterator[Misstatement]:
    C, n = problem.C, problem.n

    def build_misstatement(name: str, cost: float) -> Misstatement:
        return f"a factor in C: it solves the problem with {name} in place of C", {"C": cost}

    usual = {"2 C": 2 * C, "C / 2": C / 2, "C / n": C / n, "n C": n * C, "1": 1.0, "1 / C": 1 / C}
    yield from (build_misstatement(name, cost) for name, cost in usual.items() if cost != C)
    fitted = fit_cost(problem, solution)
    if fitted != C and fitted > 1e-9 * C:  # w = 0 is optimal as C tends to 0, whatever caused it
        yield build_misstatement(f"{fitted / C:.5g} C", fitted)


def _vary_nu(problem: Problem, solution: Solution) -> Iterator[Misstatement]:
    nu, n = problem.nu, problem.n

    def build_misstatement(name: str, value: float) -> Misstatement:
        return f"the wrong nu: it solves the problem with {name} in place of nu", {"nu": min(value, 1.0)}

    usual = {"2 nu": 2 * nu, "nu / 2": nu / 2, "nu / n": nu / n, "n nu": n * nu, "1 − nu": 1 - nu, "0.5": 0.5}
    yield from (build_misstatement(name, value) for name, value in usual.items())
    if "C" in problem.settings:
        yield "C is left out of Σα, which must be C nu Σ weights", {"nu": min(nu / problem.C, 1.0)}
    if solution.alpha is not None:
        fitted = fit_nu(problem, solution)
        yield build_misstatement(f"{fitted / nu:.5g} nu", fitted)


def _vary_objective(problem: Problem) -> Iterator[Misstatement]:
    formulation = FORMULATIONS[problem.formulation]
    for intercept in formulation.intercepts:
        if intercept != problem.intercept:
            yield _INTERCEPTS[intercept], {"intercept": intercept}
    for loss in formulation.losses:
        if loss != problem.loss:
            yield f"the wrong loss: it solves the {loss} problem", {"loss": loss}
    if problem.loss == "l1" and "l2" in formulation.losses:
        name = "squared loss" if problem.task == Task.REGRESSION else "squared hinge"
        yield f"the wrong loss: it solves the {name}, C Σ ξ²", {"loss": "l2", "C": 2 * problem.C}


def _vary_kernel(problem: Problem) -> Iterator[Misstatement]:
    if problem.kernel in ("rbf", "poly", "sigmoid"):
        gamma = problem.gamma
        for other_gamma in (gamma / 2, 2 * gamma, 1 / gamma, gamma**2, 0.5 / gamma**2, 1.0, 1 / problem.d):
            yield f"the kernel uses gamma = {other_gamma:.3g}, not {gamma:.3g}", {"gamma": other_gamma}
        yield "the kernel is ignored: it solves the linear problem", {"kernel": "linear"}
    if problem.kernel == "poly":
        for name, value in (("coef0", 0), ("coef0", 1), ("degree", 2), ("degree", 3)):
            yield f"the kernel uses {name} = {value}, not {getattr(problem, name):g}", {name: value}


def _vary_data(problem: Problem) -> Iterator[Misstatement]:
    if problem.task == Task.REGRESSION:
        yield "the targets are centred, and b is not moved back", {"y": problem.y - problem.y.mean()}
        yield "the targets are truncated to integers, like class labels", {"y": np.trunc(problem.y)}
    for name, row in (("first", 0), ("last", problem.n - 1)):
        yield f"the {name} row is ignored", {"sample_weight": np.where(np.arange(problem.n) == row, 0, problem.weights)}
    if problem.kernel != "precomputed" and problem.n * problem.d <= MAX_DENSE_VALUES:
        X = problem.to_dense().X
        centred = X - X.mean(axis=0)
        yield "the features are centred, and b is not moved back", {"X": centred}
        yield "the features are standardised, and the model is not scaled back", {"X": centred / X.std(0)}
        yield "the last feature is ignored", {"X": np.where(np.arange(problem.d) < problem.d - 1, X, 0)}
