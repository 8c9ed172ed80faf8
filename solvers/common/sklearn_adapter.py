"""Shared code for the solvers that have scikit-learn's estimator interface."""

import warnings
from typing import Any

import numpy as np
import sklearn
from sklearn.exceptions import ConvergenceWarning

from svmbench.adapters.fitted_solution import build_solution
from svmbench.model.problem import Problem
from svmbench.model.solution import Solution
from svmbench.numerics.arrays import Matrix
from svmbench.numerics.resources import get_free_memory
from svmbench.portable.estimators import read_fitted_attributes

DEFAULT_CACHE_MB = 200


def fit_estimator(estimator: Any, X: Matrix, problem: Problem, use_weights: bool) -> Any:
    """Fit without repeating the validation of a Problem. The caller reads convergence from the estimator."""
    weights = np.array(problem.weights) if use_weights and problem.is_weighted else None
    with (
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        return estimator.fit(X, problem.y, sample_weight=weights)


def compute_cache_megabytes(matrix_bytes: float) -> float:
    """Return a cache size for a kernel matrix of `matrix_bytes`, limited to half of the free memory."""
    if matrix_bytes < DEFAULT_CACHE_MB * 1e6:
        return DEFAULT_CACHE_MB
    return max(1, min(1.1 * matrix_bytes, get_free_memory() / 2) / 2**20)


def extract_solution(estimator: Any, problem: Problem, tol: float | None, **details: Any) -> Solution:
    """`details` are further arguments of Solution."""
    return build_solution(read_fitted_attributes(estimator), problem, tol, **details)
