"""Stochastic gradient descent, through scikit-learn's SGDClassifier. An iteration is an epoch."""

from typing import Any

from sklearn.linear_model import SGDClassifier
from sklearn.utils.extmath import row_norms

from svmbench.model.problem import Problem
from svmbench.model.solution import Solution
from svmbench.model.verdicts import Status
from svmbench.registry import solver

from .common.sklearn_adapter import extract_solution, fit_estimator


@solver(
    "sgd",
    losses=["l1", "l2"],
    intercepts=["free", "none"],
    sparse=True,
    weights=True,
    packages=["scikit-learn"],
    choices={"learning_rate": ("optimal", "invscaling", "constant"), "average": (False, True)},
    stopping="iterations",  # its `tol` compares losses on changing models, and `partial_fit` validates X in each epoch
)
def solve(
    problem: Problem,
    max_iter: int,
    seed: int = 0,
    learning_rate: str | None = None,
    eta0: float | None = None,
    average: bool = True,
) -> Solution:
    """`average` returns the mean of the second half of the iterates."""
    # It minimises the mean loss plus ½ alpha ‖w‖², and its squared loss lacks the factor ½.
    loss, C = ("hinge", problem.C) if problem.loss == "l1" else ("squared_hinge", problem.C / 2)
    alpha = 1 / (C * problem.n)
    # The first steps of "optimal" are too long for the squared loss, which then diverges.
    schedule: dict[str, Any] = {"learning_rate": learning_rate or ("optimal" if loss == "hinge" else "invscaling")}
    if schedule["learning_rate"] != "optimal":
        max_curvature = alpha + (problem.weights * (row_norms(problem.X, squared=True) + 1)).max()
        schedule |= {"eta0": eta0 or 1 / max_curvature, "power_t": 0.25}
    model = SGDClassifier(
        loss=loss,
        alpha=alpha,
        fit_intercept=problem.intercept == "free",
        max_iter=max_iter,
        tol=None,
        random_state=seed,
        average=problem.n * max_iter // 2 if average else False,
        **schedule,
    )
    fit_estimator(model, problem.X, problem, use_weights=True)
    return extract_solution(model, problem, None, status=Status.STOPPED)
