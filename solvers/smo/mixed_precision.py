"""Searches with float32 kernel values, and decides with float64 ones.

A row at a bound adds exactly 0 to the gap while its g is on the correct side of b. So only the rows that are free, or
within their error bound of b, need g in float64.
"""

from collections.abc import Callable

import numpy as np

from svmbench.kernels.float32 import FLOAT32_U, MAX_RELATIVE_ERROR, compute_float32_errors, convert_to_float32
from svmbench.kernels.parameters import build_kernel_parameters
from svmbench.kernels.row_storage import RowStorage
from svmbench.kernels.storage_selection import select_fastest_storage
from svmbench.model.problem import Problem
from svmbench.numerics.arrays import Array

from .dual import Dual
from .kernel_providers import KernelProvider, TiledKernel, build_tiled_kernel, estimate_margin, select_float64_provider
from .optimality import OptimalityState

# With fewer rows, the float64 values for the free rows cost as much as float32 saves. A path reuses more values.
MIN_ROW_COUNT, MIN_PATH_ROW_COUNT = 2100, 600
MIN_TOL = 1e-9
# A tighter `tol` needs a second refinement, which for long rows costs more than float32 saves.
LONG_ROW_LENGTH, LONG_ROW_MIN_TOL = 80, 1e-5
MAX_MAGNITUDE = 1e8  # of γ, C, K and the targets, and of their reciprocals; their products then fit float32's range
MAX_NOISE = 0.01  # the typical error in g, relative to the margin
MAX_NOISE_TO_TOL = 5e4  # above this ratio, repeated refinement costs more than float32 saves
MAX_OBJECTIVE_ERROR = 0.05  # relative; the objective is only the gap's divisor


class Float32Kernel(TiledKernel):
    """Computes and caches values in float32, and keeps a bound on the error that they have caused in g."""

    def __init__(
        self,
        problem: Problem,
        storage: RowStorage,
        value_errors: Array,
        tol: float,
        get_memory_limit: Callable[[], float],
    ) -> None:
        parameters = build_kernel_parameters(problem.k, by_norms=True)
        super().__init__(problem.k, convert_to_float32(storage), parameters, get_memory_limit)
        self.accurate = build_tiled_kernel(problem, storage, tol)  # it has no cache
        self.is_approximate, self.rounding_factor = True, self.accurate.rounding_factor
        self.value_errors, self.g_errors = value_errors, np.zeros(problem.n)
        self.change_sum = 0.0  # Σ|Δβ| over the updates that `g_errors` does not include yet

    def record_changes(self, changes: Array) -> None:
        self.change_sum += float(np.abs(changes).sum())

    def scale_beta(self, factor: float) -> None:
        self.g_errors *= factor

    def compute_objective_error(self, dual: Dual) -> float:
        return float((np.abs(dual.beta[: dual.row_count]) * self.g_errors).sum()) / 2

    def refine_gradient(self, dual: Dual, state: OptimalityState, margin_offset: float, objective: float) -> bool:
        """Recompute in float64 each g whose error could affect the gap. Return whether there was any."""
        n = dual.row_count
        if self.change_sum:  # a subproblem's matrix includes the ridge
            self.g_errors += self.change_sum * (self.value_errors + FLOAT32_U * dual.ridge[:n])
            self.change_sum = 0.0
        beta, excess, errors = dual.beta[:n], dual.g[:n] - state.b, self.g_errors + margin_offset
        needs_accuracy = (beta < dual.upper[:n]) & (excess + np.where(beta < 0, -state.rho, state.rho) >= -errors)
        needs_accuracy |= (beta > dual.lower[:n]) & (excess + np.where(beta > 0, state.rho, -state.rho) <= errors)
        if not self.compute_objective_error(dual) <= MAX_OBJECTIVE_ERROR * abs(objective):
            needs_accuracy |= beta != 0
        rows = np.flatnonzero(needs_accuracy & (self.g_errors > 0))
        if len(rows):
            self.accurate.recompute_gradient(dual, rows)
            self.g_errors[rows] = 0.0
        return len(rows) > 0

    def build_float64_provider(self) -> TiledKernel:
        return TiledKernel(self.kernel, self.accurate.storage, self.accurate.parameters, self.get_memory_limit)


def select_kernel_provider(
    problem: Problem, tol: float, get_memory_limit: Callable[[], float], is_path: bool = False
) -> KernelProvider:
    """Return the fastest provider with which a relative gap of `tol` is likely to be reached."""
    is_small = problem.n < (MIN_PATH_ROW_COUNT if is_path else MIN_ROW_COUNT)
    if is_small or problem.kernel not in ("rbf", "poly") or problem.loss == "hard" or tol < MIN_TOL:
        return select_float64_provider(problem, tol, get_memory_limit)
    kernel, (storage,) = problem.k, select_fastest_storage(problem.X)
    value_errors, max_cost = compute_float32_errors(kernel, storage), problem.costs.max()
    max_value = 1.0
    if kernel.name == "poly":
        max_value = np.power(kernel.gamma * storage.max_squared_norm + abs(kernel.coef0), kernel.degree)
    magnitudes = kernel.gamma, max_cost, max_value, np.abs(problem.y).max()
    noise = value_errors.mean() / (storage.row_length + 10) * max_cost * problem.n**0.5
    if (
        all(1 / MAX_MAGNITUDE < magnitude < MAX_MAGNITUDE for magnitude in magnitudes)
        and (storage.row_length < LONG_ROW_LENGTH or tol >= LONG_ROW_MIN_TOL)
        and value_errors.max() < MAX_RELATIVE_ERROR * max_value
        and noise < min(MAX_NOISE, MAX_NOISE_TO_TOL * tol) * estimate_margin(problem)
    ):
        return Float32Kernel(problem, storage, value_errors, tol, get_memory_limit)
    return build_tiled_kernel(problem, storage, tol, get_memory_limit)
