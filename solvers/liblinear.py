"""LIBLINEAR, through scikit-learn's LinearSVC and LinearSVR. It has no free intercept, and does not return α."""

from sklearn.svm import LinearSVC, LinearSVR

from svmbench.adapters.estimator_interface import LINEAR_TOLERANCES, MAX_ITERATIONS, get_loss_arguments
from svmbench.model.problem import Problem
from svmbench.model.solution import Solution
from svmbench.numerics.resources import require_memory
from svmbench.registry import solver

from .common.sklearn_adapter import extract_solution, fit_estimator


@solver(
    "liblinear",
    formulations=["c-svc", "epsilon-svr"],
    losses=["l1", "l2"],
    intercepts=["penalized", "none"],
    sparse=True,
    weights=True,
    ladder=LINEAR_TOLERANCES,
    packages=["scikit-learn"],
)
def solve(problem: Problem, tol: float | None, seed: int = 0) -> Solution:
    require_memory(16 * (problem.X.size + 2 * problem.n), "LIBLINEAR's copy of the data")
    arguments = get_loss_arguments(problem) | {"fit_intercept": problem.intercept == "penalized", "random_state": seed}
    if tol is not None:
        arguments |= {"tol": tol, "max_iter": MAX_ITERATIONS}
    if problem.formulation == "c-svc":
        model = LinearSVC(**arguments)
    else:
        model = LinearSVR(epsilon=problem.epsilon, **arguments)
    fit_estimator(model, problem.X, problem, use_weights=True)
    return extract_solution(model, problem, tol)
