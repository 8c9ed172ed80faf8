"""How a trainer's solution looks when it stops at its iteration limit, which its model file does not record.

Each function runs the trainer's algorithm with a somewhat lower limit, and returns the solutions of the runs that reach
that limit.
"""

import warnings
from typing import Any

import numpy as np

from ...adapters.estimator_interface import get_loss_arguments
from ...formats.libsvm_conventions import DEFAULT_TOL, ESTIMATOR_NAMES, build_standard_solution, get_estimator_arguments
from ...model.formulations.formulation import Task
from ...model.problem import Problem
from ...model.solution import Solution
from ...numerics.arrays import as_dense

LIBSVM_ITERATION_LIMIT = 10_000_000
LIBLINEAR_ITERATION_LIMIT = 300  # in recent releases; older ones have 1000
LIBLINEAR_SEEDS = range(3)  # its dual solvers visit the rows in random order


def simulate_libsvm_stops(problem: Problem) -> list[Solution]:
    from sklearn import svm

    estimator = getattr(svm, ESTIMATOR_NAMES[problem.formulation])(**get_estimator_arguments(problem))
    if not _fit_reaches_limit(estimator.set_params(max_iter=LIBSVM_ITERATION_LIMIT * 3 // 4), problem.active):
        return []
    sign, dual_coef = _get_label_sign(problem), np.zeros(problem.n)
    dual_coef[problem.active_rows[estimator.support_]] = sign * as_dense(estimator.dual_coef_)[0]
    solution = build_standard_solution(problem, dual_coef, sign * estimator.intercept_[0], DEFAULT_TOL)
    return [solution.normalize(problem)]


def simulate_liblinear_stops(problem: Problem, tol: float) -> list[Solution]:
    from sklearn.svm import LinearSVC, LinearSVR

    estimator = LinearSVC() if problem.formulation == "c-svc" else LinearSVR(epsilon=problem.epsilon)
    estimator.set_params(**get_loss_arguments(problem), dual=True, tol=tol, max_iter=LIBLINEAR_ITERATION_LIMIT // 2)
    estimator.set_params(fit_intercept=problem.intercept != "none")
    sign = _get_label_sign(problem)
    return [
        Solution(w=sign * estimator.coef_, b=sign * estimator.intercept_)
        for seed in LIBLINEAR_SEEDS
        if _fit_reaches_limit(estimator.set_params(random_state=seed), problem)
    ]


def _get_label_sign(problem: Problem) -> int:
    """The file's first class is +1, scikit-learn's is the smaller label, and the order changes the path."""
    return -1 if problem.task == Task.CLASSIFICATION else 1


def _fit_reaches_limit(estimator: Any, problem: Problem) -> bool:
    with warnings.catch_warnings(action="ignore"):
        try:
            estimator.fit(problem.X, _get_label_sign(problem) * problem.y, sample_weight=problem.weights.copy())
        except ValueError:  # LIBSVM's model is not finite on some degenerate problems
            return False
    return bool(estimator.n_iter_ >= estimator.max_iter)
