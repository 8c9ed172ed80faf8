"""Kernel values for the outer loop: computed in tiles, stored in full, or implicit in w."""

from collections.abc import Callable
from typing import Any

import numpy as np

from svmbench.kernels.expansion import estimate_cancellation_roundings, estimate_kernel_roundings
from svmbench.kernels.functions import Kernel
from svmbench.kernels.lazy_gram import NO_LAZY_ROWS, LazyGram, begin_lazy_gram, is_lazy_gram_cheaper
from svmbench.kernels.parameters import SQUARING_ERROR, KernelParameters, build_kernel_parameters
from svmbench.kernels.row_cache import RowCache, add_weighted_rows, gather_submatrix
from svmbench.kernels.row_storage import RowStorage, as_read_only
from svmbench.kernels.storage_selection import is_dense_storage_faster, select_accurate_storage, select_fastest_storage
from svmbench.kernels.tile_executor import TileExecutor
from svmbench.model.problem import Problem
from svmbench.numerics.arrays import Array, Indices, Matrix, U, as_dense
from svmbench.numerics.simd import SPAN, WIDTH
from svmbench.numerics.thread_pool import ThreadPool, limit_blas_to_one_thread

from .dual import Dual

CACHE_THRESHOLD_NS = 2.0  # per kernel value; storing one costs about 0.5 ns, and reading it 0.2 ns
REUSE_CACHE_THRESHOLD_NS = 1.0  # the same, where each row is needed many times

_NO_INDICES = np.empty(0, np.intp)


class KernelProvider:
    max_diagonal: float  # the largest K(x, x)
    rounding_factor: float  # the certificate's error bound for one kernel value, in units of U · max_diagonal
    value_cost_ns = 1.0  # estimated, to compute or gather one value
    dtype = np.dtype(np.float64)  # of the values
    is_stored = False  # whether values are read, not computed
    is_approximate = False  # whether values are less accurate than they could be, to save time

    def write_gram(self, rows: Indices, out: Array) -> None:
        """Write the kernel matrix of `rows` to `out`. `rows` may first be reordered in place."""
        raise NotImplementedError

    def begin_gram(self, rows: Indices, out: Array, used_fraction: float) -> LazyGram:
        """Like `write_gram`, when only about `used_fraction` of the rows will be read."""
        self.write_gram(rows, out)
        return NO_LAZY_ROWS[self.dtype]

    def update_gradient(self, dual: Dual, rows: Indices, changed_rows: Indices, changes: Array) -> None:
        """Subtract K[rows, changed_rows] @ changes from g[rows]."""
        raise NotImplementedError

    def expect_row_reuse(self) -> None:
        """Hint that the same rows will change repeatedly."""

    def record_changes(self, changes: Array) -> None:
        """Called once for each change in β."""

    def scale_beta(self, factor: float) -> None:
        """Called when β and Kβ are multiplied by `factor`."""

    def compute_objective_error(self, dual: Dual) -> float:
        """Return a bound on the error in the objective, from entries of g that do not affect the absolute gap."""
        return 0.0

    def recompute_gradient(self, dual: Dual, rows: Indices) -> None:
        """Recompute g[rows], which removes the rounding error that updates have accumulated."""
        dual.g[rows] = (dual.targets - dual.ridge * dual.beta)[rows]
        support = np.flatnonzero(dual.beta[: dual.row_count])
        self.update_gradient(dual, rows, support, dual.beta[support])


class TiledKernel(KernelProvider):
    """Computes values as needed, which for short rows is about as fast as reading them from memory."""

    def __init__(
        self,
        kernel: Kernel,
        storage: RowStorage,
        parameters: KernelParameters,
        get_memory_limit: Callable[[], float] = lambda: 0,
    ) -> None:
        self.storage, self.parameters, self.executor = storage, parameters, TileExecutor(storage, storage, parameters)
        self.kernel, self.dtype, self.get_memory_limit = kernel, storage.values.dtype, get_memory_limit
        self.value_cost_ns = self.executor.cost_ns * self.dtype.itemsize / 8
        self.is_approximate = bool(parameters.by_norms)
        self.cache: RowCache | None = None
        self._enable_cache(CACHE_THRESHOLD_NS, 1 / 16)
        self.uncached_rows = _NO_INDICES  # of the current working set
        self.max_diagonal, self.rounding_factor = estimate_kernel_roundings(kernel, storage, parameters)

    def expect_row_reuse(self) -> None:
        self._enable_cache(REUSE_CACHE_THRESHOLD_NS, 0.9)  # evictions would cancel the small gain

    def _enable_cache(self, threshold_ns: float, min_fraction: float) -> None:
        """Cache rows if a value costs more than `threshold_ns`, and more than `min_fraction` of them fit in memory."""
        if self.cache or not self.value_cost_ns > threshold_ns:
            return
        n = len(self.storage.norms)
        capacity = min(n, int(self.get_memory_limit() / (self.dtype.itemsize * n)))
        if capacity > min_fraction * n:
            self.cache, self.is_stored = RowCache(n, capacity, self.dtype), True

    def write_gram(self, rows: Indices, out: Array) -> None:
        uncached_rows = rows
        if self.cache:
            is_cached = self.cache.contains(rows)
            uncached_rows, cached_rows = rows[~is_cached], np.sort(rows[is_cached])
            rows[: len(uncached_rows)] = uncached_rows
            rows[len(uncached_rows) :] = cached_rows
            self.uncached_rows = uncached_rows
        offsets = np.arange(0, out.size, out.shape[1])
        self.executor.write_gram(uncached_rows, out.ravel(), offsets)
        if self.cache:
            gather_submatrix(self.cache.values, self.cache.get_offsets(cached_rows), rows, out, offsets)

    def begin_gram(self, rows: Indices, out: Array, used_fraction: float) -> LazyGram:
        if not self.cache and is_lazy_gram_cheaper(self.storage, len(rows), used_fraction):
            return begin_lazy_gram(self.storage, rows, self.parameters, out)
        return super().begin_gram(rows, out, used_fraction)

    def update_gradient(self, dual: Dual, rows: Indices, changed_rows: Indices, changes: Array) -> None:
        if not (cache := self.cache):
            self.executor.add_weighted_sums(dual.g, rows, changed_rows, -changes)
            return
        is_cached = cache.contains(changed_rows)
        missing_rows, weights = changed_rows[~is_cached], changes[~is_cached]
        sums = _sum_weighted_rows(
            self.executor.thread_pool,
            cache.values,
            cache.get_offsets(changed_rows[is_cached]),
            changes[is_cached],
            cache.row_count,
        )
        # The last panel's unused lanes cost nothing, so fill them with the working set's largest remaining violators.
        if unused_lanes := -len(missing_rows) % (SPAN if self.storage.is_sparse else WIDTH):
            candidates = self.uncached_rows[~cache.contains(self.uncached_rows) & (dual.beta[self.uncached_rows] == 0)]
            excess = dual.g[candidates] - dual.g[changed_rows].mean()
            violations = np.abs(excess) if dual.is_paired else np.where(dual.upper[candidates] > 0, excess, -excess)
            candidates = candidates[np.argsort(-violations, kind="stable")]
            missing_rows = np.concatenate([missing_rows, candidates[:unused_lanes]])
            weights = np.concatenate([weights, np.zeros(len(missing_rows) - len(weights))])
        self.executor.add_weighted_sums(
            sums, np.arange(cache.row_count), missing_rows, weights, cache.buffer, cache.allocate_slots(missing_rows)
        )
        dual.g[rows] -= sums[rows]


class PrecomputedKernel(KernelProvider):
    """Reads values from the full kernel matrix."""

    is_stored = True

    def __init__(self, K: Array, rounding_factor: float) -> None:
        self.n, self.values, self.thread_pool = len(K), as_read_only(K), ThreadPool(lambda: None)
        self.max_diagonal, self.rounding_factor = float(K.diagonal().max()), rounding_factor

    def write_gram(self, rows: Indices, out: Array) -> None:
        rows.sort()
        gather_submatrix(self.values, rows * self.n, rows, out, np.arange(0, out.size, out.shape[1]))

    def update_gradient(self, dual: Dual, rows: Indices, changed_rows: Indices, changes: Array) -> None:
        dual.g[rows] -= _sum_weighted_rows(self.thread_pool, self.values, changed_rows * self.n, changes, self.n)[rows]


def _sum_weighted_rows(
    thread_pool: ThreadPool[Any], values: Array, offsets: Indices, weights: Array, length: int
) -> Array:
    sums = np.zeros(length)
    thread_pool.run_in_chunks(
        lambda i, j, _: add_weighted_rows(values, offsets, weights, i, sums[i:j]), length, 0.15 * length * len(offsets)
    )
    return sums


class LinearKernel(TiledKernel):
    """Maintains w, and recomputes all of g from it.

    w accumulates the changes before they are rounded into β. Where large terms cancel in Σ β x, it is far more accurate
    than any float64 β can represent, and the difference enters the gap only squared.
    """

    def __init__(self, problem: Problem) -> None:
        X, self.centre = problem.X, np.zeros(problem.d)
        if is_dense_storage_faster(X):
            X = as_dense(X)
            if problem.intercept == "free" and not problem.form.delta:  # w is the same only if Σβ = 0
                self.centre = X.mean(axis=0)
                X = X - self.centre
        super().__init__(problem.k, select_fastest_storage(X)[0], build_kernel_parameters(problem.k))
        self.X, self.w, self.rounding_factor = X, np.zeros(problem.d), np.inf
        self.is_approximate = False

    def scale_beta(self, factor: float) -> None:
        self.w *= factor

    def update_gradient(self, dual: Dual, rows: Indices, changed_rows: Indices, changes: Array) -> None:
        self.w += _multiply_deterministic(self.X[changed_rows].T, changes)
        self.recompute_gradient(dual, rows)

    def recompute_gradient(self, dual: Dual, rows: Indices) -> None:
        n = self.X.shape[0]
        dual.g[:n] = dual.targets[:n] - _multiply_deterministic(self.X, self.w) - dual.ridge[:n] * dual.beta[:n]


def _multiply_deterministic(X: Matrix, v: Array) -> Array:
    # BLAS would give last bits that depend on the number of threads.
    return np.asarray(np.einsum("ij,j->i", X, v) if isinstance(X, np.ndarray) else X @ v)


def _get_max_kernel_error(problem: Problem, tol: float) -> float:
    """Errors in K of e move the relative gap by about 12 e Σ C_i / margin; a tenth of `tol` is reserved for that.

    This is a bound only where the margin is known in advance, which is for linear terms of 1.
    """
    if problem.loss == "hard":
        return 0.0
    return tol * estimate_margin(problem) / (120 * float(problem.costs.sum()))


def estimate_margin(problem: Problem) -> float:
    """Return the size of f at the margin. For `l2`, β is proportional to it, so only ratios matter."""
    return float(np.ptp(problem.y)) / 2 if problem.form.is_paired and problem.loss == "l1" else 1.0


def select_float64_provider(problem: Problem, tol: float, get_memory_limit: Callable[[], float]) -> KernelProvider:
    if problem.kernel == "linear":
        return LinearKernel(problem)
    if problem.kernel == "precomputed":
        return PrecomputedKernel(problem.X, 10)
    if problem.kernel == "sigmoid":
        with limit_blas_to_one_thread():
            return PrecomputedKernel(problem.gram(), np.inf)  # the convexity check has already used as much memory
    return build_tiled_kernel(problem, select_fastest_storage(problem.X)[0], tol, get_memory_limit)


def build_tiled_kernel(
    problem: Problem, storage: RowStorage, tol: float, get_memory_limit: Callable[[], float] = lambda: 0
) -> TiledKernel:
    """RBF values are approximated as far as a relative gap of `tol` allows. `storage` is the fastest one."""
    kernel, X = problem.k, problem.X
    unused_tolerance = _get_max_kernel_error(problem, tol) / U - estimate_cancellation_roundings(kernel, storage)
    parameters = build_kernel_parameters(
        kernel, by_norms=unused_tolerance > 0, by_squaring=unused_tolerance > SQUARING_ERROR
    )
    if not parameters.by_norms:
        (storage,) = select_accurate_storage(kernel, [storage], X)
    return TiledKernel(kernel, storage, parameters, get_memory_limit)
