"""Kernel expansions Σ_j β_j K(a_i, b_j), in tiles, with a proved bound on their rounding error.

U is the unit roundoff. The bound is a sum of three parts, each to first order in U:

1. The distance or inner product. A dense ‖a − b‖² is a sum of d squared differences, so its relative error is
   (d + 2) U. A sparse one comes from norms and an inner product, and `Workspace.error_bounds` records its error. An
   inner product of t terms has an error of t U ‖a‖ ‖b‖. The data is neither centred nor scaled, so it is exact.
2. The kernel function. For rbf, the scale (rounded twice), its product and the sparse distance's last addition
   add 4 U of the exponent x. An error e in x moves 2^x by at most min(1, e ln 2) 2^min(0, x + e), and exp2 adds
   5 U. For poly, an error e in the base s moves s^p by at most p e (|s| + e)^(p − 1), and the products add p U.
3. The sum. Each term is rounded once by β and log₂ SPAN times in a vector's tree; the vectors' totals are added
   with compensation, which rounds once. That is SUM_ROUNDINGS · U Σ|β K|.

HIGHER_ORDER_FACTOR covers the products of these errors and the rounding of the bound itself, which are under 2^31 U of
it. Where e < SMALL_EXPONENT_ERROR, it also covers the factor 2^e, so that K can replace 2^min(0, x + e).
"""

from functools import cached_property

import numpy as np

from ..numerics.arrays import Array, Indices, Matrix, U, compute_squared_norms
from ..numerics.compensated import two_sum
from ..numerics.jit import compile_loop
from ..numerics.simd import (
    MIN_EXPONENT,
    SPAN,
    abs_vector,
    broadcast_span,
    exp2,
    fma,
    load_scalar,
    load_span,
    min_vectors,
    sum_lanes,
)
from ..numerics.thread_pool import ThreadPool
from .functions import Kernel
from .parameters import LOG2_E, SQUARING_ERROR, KernelParameters, build_kernel_parameters, compute_power
from .row_storage import RowStorage
from .storage_selection import select_accurate_storage, select_fastest_storage
from .tiles import (
    CANCELLATION_THRESHOLD,
    TILE_ROWS,
    Workspace,
    allocate_workspace,
    compute_tile,
    estimate_cost_ns,
    get_row_length,
    get_tile_row_count,
    pack_panel,
    unpack_panel,
)

HIGHER_ORDER_FACTOR = 1.001
SMALL_EXPONENT_ERROR = 1e-4
EXP2_ROUNDINGS = 5
DENSE_EXPONENT_ROUNDINGS = 5  # in addition to d: 2 for the distance, 3 for the scale and its product
SUM_ROUNDINGS = SPAN.bit_length() + 1
UNDERFLOW = 2.0**-1022  # exceeds the absolute error of a product that underflows


class KernelExpansion:
    """β_j K(a_i, b_j), for rows of A (m, d) and B (k, d). The kernel is rbf, poly or sigmoid."""

    def __init__(self, kernel: Kernel, A: Matrix, B: Matrix, beta: Array) -> None:
        self.kernel, self.A, self.B, self.beta = kernel, A, B, np.array(beta, np.float64)

    @cached_property
    def storages(self) -> list[RowStorage]:
        return select_fastest_storage(self.A, self.B)


def estimate_kernel_roundings(kernel: Kernel, storage: RowStorage, parameters: KernelParameters) -> tuple[float, float]:
    """Return `max_diagonal` ≥ K(x, x) and `rounding_count` for the rows of `storage`, without computing any tile.

    rounding_count · U · max_diagonal estimates from above the error that `compute_expansion` allows for one term with
    |β| = 1, or that `by_norms` and `by_squaring` cause. A solver uses it to predict the gap that can be certified.
    """
    term_count, max_squared_norm = storage.max_row_length, storage.max_squared_norm
    # The constants 10 and 14 round up SUM_ROUNDINGS and EXP2_ROUNDINGS + SUM_ROUNDINGS, for either value of SPAN.
    if parameters.degree:
        max_diagonal = (parameters.scale * max_squared_norm + abs(parameters.shift)) ** parameters.degree
        return max_diagonal, 10 + parameters.degree * (term_count + 3)
    cancellation = 3 * kernel.gamma * max_squared_norm
    if not parameters.by_norms:
        cancellation = min(cancellation, 4 * CANCELLATION_THRESHOLD) if storage.is_sparse else 0
    squaring_error = SQUARING_ERROR if parameters.by_squaring else 0
    # For z = γ‖a − b‖², z K = z e^(−z) < 0.4.
    return 1.0, 14 + (term_count + DENSE_EXPONENT_ROUNDINGS) * (0.4 + cancellation) + squaring_error


def estimate_cancellation_roundings(kernel: Kernel, storage: RowStorage) -> float:
    """The part of `rounding_count` that is due to cancellation, for an rbf kernel with `by_norms`."""
    return (storage.max_row_length + DENSE_EXPONENT_ROUNDINGS) * 3 * kernel.gamma * storage.max_squared_norm


def compute_expansion(expansion: KernelExpansion, rows: Indices | None = None) -> tuple[Array, Array]:
    """Return the sums for `rows` of A (by default all), and a proved bound on the absolute error of each."""
    kernel, A, B, weights = expansion.kernel, expansion.A, expansion.B, expansion.beta
    rows, k = np.arange(A.shape[0]) if rows is None else rows, len(weights)
    values, compensations, errors = np.zeros((3, A.shape[0]))
    if k == 0 or len(rows) == 0:
        return values[rows], errors[rows]
    if kernel.name == "sigmoid":
        return _compute_sigmoid_expansion(kernel, A[rows], B, weights)
    a_storage, b_storage = select_accurate_storage(kernel, expansion.storages, A, B)
    parameters, columns = build_kernel_parameters(kernel), np.arange(k)

    def process_chunk(start: int, stop: int, workspace: Workspace) -> None:
        _accumulate_expansion(
            a_storage,
            rows[start:stop],
            b_storage,
            columns,
            parameters,
            weights,
            values,
            compensations,
            errors,
            workspace,
        )

    ThreadPool(lambda: allocate_workspace(b_storage)).run_in_chunks(
        process_chunk, len(rows), len(rows) * k * estimate_cost_ns(a_storage)
    )
    truncation_error = 2.0**MIN_EXPONENT if kernel.name == "rbf" else kernel.degree * UNDERFLOW
    with np.errstate(all="ignore"):
        values = (values + compensations)[rows]
        errors = HIGHER_ORDER_FACTOR * (errors[rows] + truncation_error * np.abs(weights).sum() + k * UNDERFLOW)
    return values, np.where(np.isfinite(values + errors), errors, np.inf)


@compile_loop
def _accumulate_expansion(
    A: RowStorage,
    rows: Indices,
    B: RowStorage,
    columns: Indices,
    parameters: KernelParameters,
    weights: Array,
    values: Array,
    compensations: Array,
    errors: Array,
    workspace: Workspace,
) -> None:
    """Add the terms to the unevaluated sums `values` + `compensations`, and their error bounds to `errors`."""
    scale, shift, degree = parameters.scale, parameters.shift, parameters.degree
    is_sparse = len(A.starts) > 0
    for panel_start in range(0, len(columns), SPAN):
        pack_panel(B, columns, weights, panel_start, workspace)
        for lane in range(SPAN if degree else 0):
            workspace.norms[lane] = np.sqrt(workspace.norms[lane] + B.d * UNDERFLOW)
        for start in range(0, len(rows), TILE_ROWS):
            compute_tile(A, rows, start, B, columns, panel_start, parameters, workspace)
            for r in range(get_tile_row_count(rows, start)):
                i = np.uint64(load_scalar(rows, start + r))
                accumulator = load_span(workspace.tile, r * SPAN)
                x = accumulator * scale
                if degree == 0:
                    error_bounds = load_span(workspace.error_bounds, r * SPAN) if is_sparse else broadcast_span(0.0)
                    error_scale, underflow_error = -U * HIGHER_ORDER_FACTOR * scale, -3 * A.d * UNDERFLOW * scale
                    e = fma(
                        accumulator,
                        error_scale * (4 if is_sparse else A.d + DENSE_EXPONENT_ROUNDINGS),
                        fma(error_bounds, error_scale, underflow_error),
                    )
                    K = exp2(x)
                    if sum_lanes(e) < SMALL_EXPONENT_ERROR:
                        error = K * fma(e, 1 / LOG2_E, (EXP2_ROUNDINGS + SUM_ROUNDINGS) * U)
                    else:
                        error = fma(
                            min_vectors(e * (1 / LOG2_E), 1.0),
                            exp2(min_vectors(x + e, 0.0)),
                            K * ((EXP2_ROUNDINGS + SUM_ROUNDINGS) * U),
                        )
                else:
                    base, term_count = x + shift, get_row_length(A, load_scalar(rows, start + r)) if is_sparse else A.d
                    product_bounds = load_span(workspace.norms, 0) * (scale * np.sqrt(A.norms[i] + A.d * UNDERFLOW))
                    e = fma(
                        fma(product_bounds, term_count + 1.0, abs_vector(base)),
                        U * HIGHER_ORDER_FACTOR,
                        (scale * term_count + 1) * UNDERFLOW,
                    )
                    K = compute_power(base, degree)
                    error = abs_vector(K) * ((degree + SUM_ROUNDINGS) * U)
                    error = fma(e * (1.0 * degree), compute_power(abs_vector(base) + e, degree - 1), error)
                beta = load_span(workspace.weights, 0)
                errors[i] += sum_lanes(error * abs_vector(beta))
                values[i], rounding_error = two_sum(values[i], sum_lanes(K * beta))
                compensations[i] += rounding_error
        unpack_panel(B, columns, panel_start, workspace)


def _compute_sigmoid_expansion(kernel: Kernel, A: Matrix, B: Matrix, beta: Array) -> tuple[Array, Array]:
    """The bound uses that tanh has a slope of at most 1, and that np.tanh is accurate to 4 ulp, or 8 U."""
    (m, d), k = A.shape, B.shape[0]
    values, magnitudes = np.zeros((2, m))
    for i in range(0, m, 256):
        K = kernel.matrix(A[i : i + 256], B)
        values[i : i + 256], magnitudes[i : i + 256] = K @ beta, np.abs(K) @ np.abs(beta)
    product_bounds = (
        kernel.gamma * np.sqrt(compute_squared_norms(A)) * (np.sqrt(compute_squared_norms(B)) @ np.abs(beta))
    )
    roundings = (k + 8) * magnitudes + (d + 2) * product_bounds + abs(kernel.coef0) * np.abs(beta).sum()
    return values, HIGHER_ORDER_FACTOR * U * roundings + k * UNDERFLOW
