"""oneDAL's SVM, from the optional scikit-learn-intelex.

It is called directly, because that package's SVC silently falls back to LIBSVM.
"""

from importlib.util import find_spec
from typing import Any

import numpy as np

from svmbench.errors import SvmbenchError, Unsupported
from svmbench.formats.libsvm_conventions import ESTIMATOR_NAMES, get_estimator_arguments
from svmbench.model.problem import Problem
from svmbench.model.solution import Solution
from svmbench.numerics.arrays import MAX_VALUE
from svmbench.numerics.resources import get_thread_count
from svmbench.registry import solver

from .common.sklearn_adapter import compute_cache_megabytes, extract_solution

if IS_INSTALLED := find_spec("onedal") is not None:
    from daal4py import daalinit
    from onedal import svm

DEFAULT_MAX_ITERATIONS = 10_000


@solver(
    "onedal",
    formulations=["c-svc", "nu-svc", "epsilon-svr", "nu-svr"],
    losses=["l1", "hard"],
    kernels=["linear", "rbf", "poly", "sigmoid"],
    sparse=True,
    weights=True,
    packages=["scikit-learn-intelex"] if IS_INSTALLED else [],
    choices={"dense": (False, True)},
    stopping="kkt",
    emulated_losses=["hard"],
)
def solve(problem: Problem, tol: float | None, dense: bool = False) -> Solution:
    """`dense` expands sparse rows first, which is sometimes faster."""
    if not IS_INSTALLED:
        raise Unsupported("onedal needs scikit-learn-intelex: pip install 'svmbench[onedal]'")
    daalinit(get_thread_count())
    overrides: dict[str, Any] = {"max_iter": DEFAULT_MAX_ITERATIONS}
    if tol is not None:
        overrides = {
            "tol": tol,
            "max_iter": 100 * DEFAULT_MAX_ITERATIONS,
            "cache_size": compute_cache_megabytes(8 * problem.n**2),
        }
    has_upper_bound = problem.loss == "l1"
    if not has_upper_bound:
        overrides["C"] = MAX_VALUE
    model = getattr(svm, ESTIMATOR_NAMES[problem.formulation])(**get_estimator_arguments(problem) | overrides)
    # oneDAL requires writable arrays.
    X = (problem.to_dense() if dense else problem).X.copy()
    weights = problem.weights.copy() if has_upper_bound and problem.is_weighted else None
    model.fit(X, problem.y.copy(), weights, class_count=len(problem.classes))
    if not np.size(model.intercept_):
        raise SvmbenchError("onedal returned no intercept, as it does for a model without support vectors")
    return extract_solution(model, problem, tol)
