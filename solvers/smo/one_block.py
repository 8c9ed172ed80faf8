"""A small C-SVC problem in one compiled call. The outer loop's Python code would take most of its time."""

from typing import Any

import numpy as np

from svmbench.kernels.expansion import estimate_kernel_roundings
from svmbench.kernels.lazy_gram import MAX_FEATURE_VALUES, begin_lazy_gram
from svmbench.kernels.parameters import KernelParameters, build_kernel_parameters
from svmbench.kernels.row_storage import RowStorage, build_dense_storage
from svmbench.model.problem import Problem
from svmbench.model.solution import Solution
from svmbench.model.verdicts import Status
from svmbench.numerics.arrays import Array, U
from svmbench.numerics.jit import compile_function

from .dual import Dual, initialize_rows
from .optimality import (
    LOSS_CODES,
    MARGIN_BAND,
    OptimalityState,
    compute_optimality_fields,
    estimate_gap_error,
    estimate_relative_gap,
    estimate_required_violation,
    estimate_update_error,
)
from .pair_steps import run_smo_steps
from .subproblem import allocate_subproblem, load_subproblem, store_subproblem
from .subproblem_solver import FULL_REDUCTION, get_step_limit

MAX_OPERATIONS = 1.5e7  # n² (d + 10); above it, the outer loop's faster kernel values save more than its overhead
MIN_TOL = 1e-10  # below it, the error bound seldom allows a solution without a certificate
MAX_ITERATIONS = 6  # then SMO is slow, and the outer loop has other methods


def fits_one_block(problem: Problem, tol: float) -> bool:
    n, d = problem.X.shape
    return (
        n * n * (d + 10) <= MAX_OPERATIONS
        and n * d <= MAX_FEATURE_VALUES
        and tol >= MIN_TOL
        and problem.kernel in ("linear", "rbf", "poly")
        and problem.intercept == "free"
        and not (problem.form.is_paired or problem.form.sum_fraction)
    )


def solve_one_block(problem: Problem, tol: float) -> Solution:
    """Unless the status is `optimal`, the result is a start for the outer loop; it is empty if rounding spoils it."""
    form, storage, parameters = problem.form, build_dense_storage(problem.X), build_kernel_parameters(problem.k)
    alpha, w = np.empty(problem.n), np.zeros(problem.d if problem.kernel == "linear" else 0)
    state_fields, gap, step_count = _run_iterations(
        storage,
        parameters,
        form.signs,
        form.linear_terms,
        form.upper_bounds,
        form.ridge,
        LOSS_CODES[problem.loss],
        0.9 * min(tol, 0.5),
        alpha,
        w,
    )
    state = OptimalityState(*state_fields)
    max_diagonal, rounding_factor = estimate_kernel_roundings(problem.k, storage, parameters)
    if len(w):
        rounding_factor += len(alpha)  # for the sums in w
    update_error = estimate_update_error(state, step_count, 1.0)
    margin_error = U * (rounding_factor * max_diagonal * state.alpha_sum + update_error)
    if not margin_error <= MARGIN_BAND:
        return Solution(status=Status.STOPPED, iterations=step_count)
    is_optimal = gap < 1 and gap + estimate_gap_error(problem, state, state.objective, margin_error, 0.0) <= tol
    return Solution(alpha, w if len(w) else None, state.b, Status.OPTIMAL if is_optimal else Status.STOPPED, step_count)


@compile_function()
def _run_iterations(
    storage: RowStorage,
    parameters: KernelParameters,
    signs: Array,
    linear_terms: Array,
    upper_bounds: Array,
    ridge: Array,
    loss_code: int,
    target_gap: float,
    alpha: Array,
    w: Array,
) -> tuple[tuple[Any, ...], float, int]:
    """Run SMO until the gap is at most `target_gap`, or for MAX_ITERATIONS.

    Return the state's fields, the gap and the step count. Fill `alpha`, and add Σ β x to `w` unless it is empty.
    """
    n = len(signs)
    group_count, is_paired = min(n, 1), n < 0  # 1 and False; for literals, numba would compile each callee again
    vectors, rows, is_shrinkable = np.zeros((6, n)), np.empty(n, np.intp), np.empty(n, np.bool_)
    changed_rows, changes = np.empty(n, np.intp), np.empty(n)
    for i in range(n):
        rows[i] = i
    dual = Dual(n, group_count, is_paired, vectors[0], vectors[1], vectors[2], vectors[3], vectors[4], vectors[5])
    initialize_rows(dual, signs, linear_terms, upper_bounds, ridge)
    subproblem = allocate_subproblem(n, group_count, np.float64)
    lazy_gram = begin_lazy_gram(storage, rows, parameters, subproblem.K)
    iteration = step_count = 0
    while True:
        state_fields = compute_optimality_fields(dual, rows, loss_code, 0.0, np.nan, 0.0, MARGIN_BAND, is_shrinkable)
        state = OptimalityState(*state_fields)
        gap = estimate_relative_gap(state.objective, state.absolute_gap)
        if gap <= target_gap or iteration == MAX_ITERATIONS:
            break
        tolerance = estimate_required_violation(state, gap, target_gap, loss_code)
        load_subproblem(dual, rows, state.b, 0.0, 0.0, iteration == 0, subproblem)
        step_count += run_smo_steps(subproblem, lazy_gram, n, FULL_REDUCTION, tolerance, get_step_limit(n))[0]
        store_subproblem(dual, rows, subproblem, changed_rows, changes)
        iteration += 1
    for i in range(n):
        alpha[i] = abs(dual.beta[i])
        for k in range(len(w)):
            w[k] += dual.beta[i] * storage.values[np.uint64(i * len(w) + k)]
    return state_fields, gap, step_count
