"""LIBSVM, through scikit-learn. It stores kernel values as float32, which limits its accuracy."""

import time
from typing import Any

import numpy as np
from sklearn import svm

from svmbench.errors import SvmbenchError, Unsupported
from svmbench.formats.libsvm_conventions import ESTIMATOR_NAMES, get_estimator_arguments
from svmbench.kernels.functions import KERNELS
from svmbench.model.problem import LOSSES, Problem
from svmbench.model.solution import Solution
from svmbench.numerics.arrays import U
from svmbench.registry import solver

from .common.sklearn_adapter import compute_cache_megabytes, extract_solution, fit_estimator

BLAS_THRESHOLD_DENSITY = 0.03  # above it, a dense product is faster than a sparse one


@solver(
    "libsvm",
    formulations=ESTIMATOR_NAMES,
    losses=LOSSES,
    kernels=KERNELS,
    sparse=True,
    weights=True,
    packages=["scikit-learn"],
    choices={"gram": (False, True)},
    stopping="kkt",
    emulated_losses=["hard", "l2"],
)
def solve(problem: Problem, tol: float | None, gram: bool = False) -> Solution:
    """`gram` computes the whole kernel matrix first, by BLAS. So does `l2`, a hard margin on K + diag(1 / C_i)."""
    if problem.loss == "l2" and problem.formulation != "c-svc":
        raise Unsupported(f"libsvm does not support the loss 'l2' for {problem.formulation}, only l1")
    if problem.formulation == "one-class" and problem.is_weighted and 1 - problem.nu <= 4 * problem.n * U:
        # Its initial point subtracts each weight from their rounded sum, and writes past the last row if any remains.
        raise Unsupported("libsvm does not support a weighted one-class problem with nu=1")
    X, arguments, setup_seconds = problem.X, get_estimator_arguments(problem), None
    if problem.loss == "l2" or (gram and problem.kernel != "precomputed"):
        start = time.perf_counter()
        X = (problem.to_dense() if X.size > BLAS_THRESHOLD_DENSITY * problem.n * problem.d else problem).gram()
        X.flat[:: problem.n + 1] += problem.ridge
        arguments["kernel"], setup_seconds = "precomputed", time.perf_counter() - start

    overrides: dict[str, Any] = (
        {} if tol is None else {"tol": tol, "cache_size": compute_cache_megabytes(4 * problem.n**2)}
    )
    if problem.loss == "hard" or problem.form.excludes_zero:
        # It may not terminate if the problem is infeasible or w* = 0. This is LIBSVM's own limit, which scikit-learn
        # removes.
        overrides["max_iter"] = max(10_000_000, 100 * problem.n)
    if problem.loss != "l1":
        overrides["C"] = np.inf
    model = getattr(svm, ESTIMATOR_NAMES[problem.formulation])(**arguments | overrides)
    try:
        fit_estimator(model, X, problem, use_weights=problem.loss == "l1")
    except ValueError as error:
        if not problem.form.excludes_zero:
            raise
        raise SvmbenchError(f"libsvm fails if the optimum is 0 or nu is at its maximum: {error}") from None
    return extract_solution(model, problem, tol, setup_seconds=setup_seconds)
