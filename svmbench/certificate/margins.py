"""A model's margins on the training rows, recomputed from the data, with bounds on their rounding."""

from typing import NamedTuple

import numpy as np

from ..kernels.expansion import KernelExpansion, compute_expansion
from ..kernels.fast_expansion import estimate_expansion
from ..model.levels import find_best_rho
from ..model.problem import Problem
from ..model.standard_form import StandardForm
from ..numerics.arrays import Array, Indices, Mask, U, as_dense, compute_squared_norms
from ..numerics.compensated import UNDERFLOW, CompensatedSums, compute_dot, compute_pairwise, compute_product

# Operation counts of a kernel expansion.
MAX_DEFAULT_COMPENSATED_OPERATIONS = 2e5  # up to this, kernel values are always compensated
MAX_PRECISE_COMPENSATED_OPERATIONS = 1e9  # up to this, they are compensated if `precise=True`
SCREENING_THRESHOLD_OPERATIONS = 3e7  # below this, the screening pass costs more than it saves


class Margins(NamedTuple):
    """The arrays have one entry for each variable of the standard form."""

    excess: Array  # s f(x) − p − ρ: positive outside the margin, and minus the slack inside it
    errors: Array  # proved bounds on the error of `excess`
    resolution: Array  # the change in `excess` that rounding the model's own coefficients could cause
    squared_norm: float  # ‖w‖², without b
    squared_norm_error: float
    rho: float = 0.0  # the best ρ for the model


def compute_decision_values(problem: Problem, margins: Margins) -> Array:
    """Return f(x) for each row."""
    return (problem.form.signs * (margins.excess + problem.form.linear_terms + margins.rho))[: problem.n]


def compute_margin_scale(problem: Problem, rho: float, b: float) -> float:
    """Return the size of f that corresponds to C-SVC's margin of 1. For regression, the spread of the targets."""
    form = problem.form
    if form.excludes_zero:
        return abs(rho if form.has_rho else b) or 1.0
    if form.is_paired:
        return float(problem.y[problem.active_rows].std()) or 1.0
    return 1.0


def compute_linear_margins(problem: Problem, w: Array, b: float) -> Margins:
    form = problem.form
    starts = -form.signs * form.linear_terms
    sides = [compute_product(problem.X, w, start=start, shift=b) for start in starts.reshape(-1, problem.n)]
    residual, errors, magnitudes = np.hstack(sides) if form.is_paired else sides[0]
    return _subtract_offsets(form, Margins(residual * form.signs, errors, 32 * U * magnitudes, *compute_dot(w, w)))


def compute_dual_margins(
    problem: Problem, alpha: Array, b: float, precise: bool = False, screen: bool = False
) -> Margins:
    """Return the margins of the exact w(α) = Σ α_j s_j φ(x_j), if at most one variable of each row is non-zero.

    With `screen=True`, rows that have α_j = 0 and are proved to lie outside the margin may have wider `errors`.
    They contribute to neither objective.
    """
    form = problem.form
    beta = form.compute_dual_coef(alpha)
    if problem.kernel == "linear":
        w, w_errors, _ = compute_product(problem.X, beta, transposed=True)
        margins = compute_linear_margins(problem, w, b)
        return margins._replace(
            errors=margins.errors + 2 * form.spread_to_variables(compute_product(problem.X, w_errors).sizes),
            squared_norm_error=margins.squared_norm_error + 2 * (2 * np.abs(w) + w_errors) @ w_errors,
        )
    # Where the margin is depends on ρ, which is not yet known.
    sums = _compute_kernel_sums(problem, beta, b, precise, screen and not form.has_rho)
    squared_norm, squared_norm_error = compute_dot(beta, sums.values)
    g, errors, magnitudes = map(form.spread_to_variables, sums)
    offsets = form.signs * b - form.linear_terms  # first, since b cancels an offset in the targets
    margins = Margins(
        excess=form.signs * g + offsets,
        errors=errors + 3 * U * (np.abs(g) + np.abs(offsets)),
        resolution=2 * errors + 32 * U * (np.abs(g) + abs(b) + np.abs(form.linear_terms) + magnitudes),
        squared_norm=squared_norm,
        squared_norm_error=squared_norm_error + (1 + 1e-6) * float(np.abs(beta) @ sums.errors),
    )
    return _subtract_offsets(form, margins)


def _subtract_offsets(form: StandardForm, margins: Margins) -> Margins:
    """Complete `margins` of s f(x) minus the rounded p: subtract that rounding error, or the best ρ."""
    if form.has_rho:
        rho = find_best_rho(form, margins.excess)
        excess = margins.excess - rho
        margins = margins._replace(rho=rho, resolution=margins.resolution + 32 * U * abs(rho))
    elif form.linear_term_errors is not None:
        excess = margins.excess - form.linear_term_errors
    else:
        return margins
    return margins._replace(excess=excess, errors=margins.errors + 2 * U * np.abs(excess))


def compute_model_margins(
    problem: Problem, alpha: Array, w: Array | None, b: float, precise: bool = False, screen: bool = False
) -> Margins:
    """Return the margins of `w`, or of w(α) if `w` is None."""
    if w is None:
        return compute_dual_margins(problem, alpha, b, precise, screen)
    return compute_linear_margins(problem, w, b)


def can_increase_precision(problem: Problem, alpha: Array) -> bool:
    """Whether `precise=True` would change the margins."""
    if problem.kernel in ("linear", "precomputed"):
        return False
    return MAX_DEFAULT_COMPENSATED_OPERATIONS < _count_operations(problem, alpha) <= MAX_PRECISE_COMPENSATED_OPERATIONS


def _count_operations(problem: Problem, alpha: Array) -> int:
    return problem.n * max(1, int(np.count_nonzero(alpha))) * (problem.d + 30)


def _compute_kernel_sums(problem: Problem, beta: Array, b: float, precise: bool, screen: bool) -> CompensatedSums:
    """Return g = K β, with error bounds."""
    if problem.kernel == "precomputed":
        return compute_product(problem.X, beta)
    support = np.flatnonzero(beta)
    values, errors, magnitudes = np.zeros((3, problem.n))
    if len(support) == 0:
        return CompensatedSums(values, errors, magnitudes)
    operation_count = _count_operations(problem, beta)
    if operation_count > (MAX_PRECISE_COMPENSATED_OPERATIONS if precise else MAX_DEFAULT_COMPENSATED_OPERATIONS):
        expansion = KernelExpansion(problem.k, problem.X, problem.X[support], beta[support])
        needs_accuracy = np.ones(problem.n, bool)
        if screen and operation_count > SCREENING_THRESHOLD_OPERATIONS:
            zero_rows = np.flatnonzero(beta == 0)
            values[zero_rows], errors[zero_rows] = estimate_expansion(expansion, zero_rows)
            needs_accuracy[zero_rows] = _may_affect_bounds(problem, zero_rows, values[zero_rows], errors[zero_rows], b)
        values[needs_accuracy], errors[needs_accuracy] = compute_expansion(expansion, np.flatnonzero(needs_accuracy))
        return CompensatedSums(values, errors, magnitudes)
    columns, beta = np.ascontiguousarray(as_dense(problem.X[support]).T), beta[support]
    block_size = max(1, 2**16 // max(columns.shape))
    for start in range(0, problem.n, block_size):
        rows = slice(start, start + block_size)
        K, K_errors = _compute_kernel_block(problem, np.array(as_dense(problem.X[rows])), columns)
        values[rows], errors[rows], _ = compute_product(K, beta)
        errors[rows] += (1 + 1e-6) * (K_errors + UNDERFLOW) @ np.abs(beta)
    return CompensatedSums(values, errors, magnitudes)


def _may_affect_bounds(problem: Problem, rows: Indices, g: Array, errors: Array, b: float) -> Mask:
    """Mark the `rows` that may be inside the margin, or have the minimum margin, by which `hard` scales its model."""
    # One row of these arrays for each side of a paired form.
    signs, p = (values.reshape(-1, problem.n)[:, rows] for values in (problem.form.signs, problem.form.linear_terms))
    excess = signs * (g + b) - p
    error_bound = 2 * errors + 6 * U * (np.abs(g) + abs(b) + np.abs(p))
    min_excess = (excess + error_bound).min(where=problem.weights[rows] > 0, initial=np.inf)
    is_outside = excess - error_bound > max(min_excess, 0.0)  # false for a NaN
    return np.logical_not(is_outside.all(axis=0))


def _compute_kernel_block(problem: Problem, A: Array, columns: Array) -> tuple[Array, Array]:
    """Return kernel values and their error bounds, assuming errors of 2 ulp in exp, and 4 ulp in tanh and pow."""
    second_order = 2 * ((problem.d + 2) * U) ** 2
    argument = problem.gamma * compute_pairwise(A, columns, problem.kernel == "rbf")
    if problem.kernel == "rbf":
        K = np.exp(-argument)
        return K, K * (4 * U + (5 * U + second_order) * argument)
    magnitudes = problem.gamma * np.sqrt(np.outer(compute_squared_norms(A), compute_squared_norms(columns.T)))
    base = argument + problem.coef0
    base_errors = 2 * U * np.abs(argument) + U * np.abs(base) + second_order * magnitudes
    if problem.kernel == "sigmoid":
        K = np.tanh(base)
        return K, base_errors + 8 * U * np.abs(K)
    K = base**problem.degree
    return K, problem.degree * (np.abs(base) + base_errors) ** (problem.degree - 1) * base_errors + 8 * U * np.abs(K)
