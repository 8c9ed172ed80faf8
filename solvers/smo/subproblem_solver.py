"""Solves a subproblem by SMO, and by the active-set method where SMO converges slowly."""

import numpy as np

from svmbench.kernels.lazy_gram import LazyGram, complete_gram
from svmbench.numerics.jit import allow_compiled_calls

from .pair_steps import run_smo_steps
from .subproblem import Subproblem

STEPS_PER_VARIABLE = 4
# The factor on the violation in one subproblem, if its working set has some of the active rows, or all.
PARTIAL_REDUCTION, FULL_REDUCTION = 0.2, 1e-3


@allow_compiled_calls
def get_step_limit(size: float) -> int:
    return int(STEPS_PER_VARIABLE * size) + 400


class SubproblemSolver:
    """Runs the active-set method once SMO's time at its iteration limit exceeds `cost_ratio` factorisations.

    `cost_ratio` decreases when the active-set method is the more efficient and increases otherwise, so neither method
    can waste much more time than the other has used. Time is estimated from operation counts, so runs are reproducible.
    """

    def __init__(self) -> None:
        self.step_count = 0
        self.hit_iteration_limit = False  # in the last run of SMO
        self.total_cost_ns = 0.0
        self.accumulated_cost_ns = 0.0  # of the runs of SMO that hit the limit since the active-set method last ran
        self.cost_ratio = 8.0
        self.needs_float64 = False  # whether the active-set method is due, but the matrix is in float32

    def force_active_set(self) -> None:
        """Lower `cost_ratio` so that the active-set method runs soon; for when SMO has stalled."""
        self.cost_ratio = min(self.cost_ratio, 1.0)

    def solve(
        self, subproblem: Subproblem, lazy_gram: LazyGram, size: int, reduction: float, tolerance: float, g_error: float
    ) -> None:
        """Reduce the violation by the factor `reduction` or to `tolerance`, within an iteration limit.

        The active-set method ignores violations below `g_error`.
        """
        max_steps = get_step_limit(min(1, self.cost_ratio) * size)
        smo_steps, tolerance, smo_gain = run_smo_steps(subproblem, lazy_gram, size, reduction, tolerance, max_steps)
        smo_ns = 2e4 + smo_steps * (50 + 0.3 * size)
        self.step_count += smo_steps
        self.total_cost_ns += smo_ns
        self.hit_iteration_limit = smo_steps == max_steps
        if not self.hit_iteration_limit:
            return
        self.accumulated_cost_ns += smo_ns
        free_count = len(subproblem.get_free_indices(size))
        factorization_ns = 1e5 + 5 * free_count**2 + 0.008 * free_count**3
        if self.accumulated_cost_ns < self.cost_ratio * factorization_ns:
            return
        self.needs_float64 = subproblem.K.dtype == np.float32
        if self.needs_float64:
            return
        from .active_set import run_active_set_method  # compiled only for a problem that needs it

        complete_gram(subproblem.K, lazy_gram)
        budget_factor = 4 / self.cost_ratio if self.cost_ratio <= 1 else max(1 / self.cost_ratio, 0.25)
        budget_ns = max(self.accumulated_cost_ns, factorization_ns) * budget_factor
        result = run_active_set_method(subproblem, size, max(tolerance / 100, g_error), budget_ns)
        is_efficient = result.is_finished or result.gain * smo_ns > smo_gain * (result.cost_ns + factorization_ns)
        self.cost_ratio = max(self.cost_ratio / 4, 1 / 64) if is_efficient else 4 * self.cost_ratio
        self.step_count += result.step_count
        self.total_cost_ns = self.total_cost_ns + result.cost_ns + factorization_ns
        self.accumulated_cost_ns = 0.0
