"""The outer loop: select a working set, solve its subproblem, update g, and shrink variables that stay at a bound."""

from collections.abc import Callable

import numpy as np

from svmbench.certificate.gap import KERNEL_ZERO_RATIO, compute_relative_gap, compute_zero_scale
from svmbench.kernels.lazy_gram import NO_LAZY_ROWS
from svmbench.model.problem import Problem
from svmbench.numerics.arrays import Array, Indices, U

from .dual import build_dual
from .extrapolation import extrapolate_beta
from .kernel_providers import KernelProvider, LinearKernel, select_float64_provider
from .mixed_precision import Float32Kernel
from .newton import estimate_newton_step_ns, run_newton_method
from .optimality import (
    LOSS_CODES,
    MARGIN_BAND,
    OptimalityState,
    compute_optimality_fields,
    estimate_multipliers,
    estimate_relative_gap,
    estimate_required_violation,
    estimate_update_error,
)
from .start import build_feasible_beta, select_scale_factor
from .subproblem import allocate_subproblem, load_subproblem, store_subproblem
from .subproblem_solver import FULL_REDUCTION, PARTIAL_REDUCTION, SubproblemSolver
from .working_set import WorkingSetSelector

INITIAL_CHANGED_FRACTION = {"hard": 0.3, "l1": 0.45, "l2": 0.8}  # of the first working set; an estimate
SHRINK_INTERVAL = 30  # changed rows
SHRINK_THRESHOLD_FRACTION = 0.12  # of the active rows that are shrinkable
SIDE_REDUCTION = 0.05  # replaces FULL_REDUCTION if rows can change their side only between subproblems


class OuterLoop:
    """Starts at β = 0. If that is infeasible, call `start_from` or `continue_from` first."""

    def __init__(self, problem: Problem, provider: KernelProvider, get_memory_limit: Callable[[], float]) -> None:
        form = problem.form
        self.problem, self.get_memory_limit, self.subproblem_solver = problem, get_memory_limit, SubproblemSolver()
        self.dual, self.fixed_rho, self.target_offset = build_dual(problem)
        self.unused_sum = form.tau if form.is_paired else 0.0  # τ − Σ|β|
        self.delta, self.excludes_zero = form.delta, form.excludes_zero
        # The size of f at the margin. Without linear terms it follows the objective.
        self.margin_scale = float(np.abs(self.dual.targets).max()) if form.is_paired else 1.0
        self.provider = provider
        self.initial_g_error = 0.0  # the rounding error that g had at the start, in units of U
        self.row_count, self.loss = problem.n, problem.loss
        self.active = np.arange(len(self.dual.beta))
        self.slack_count = len(self.active) - self.row_count  # 0 or 1; the slack variable is last in every index array
        self.is_shrinkable = np.empty(len(self.active), bool)  # for each entry of `active`, in `state`
        self.shrunk_groups: list[tuple[Indices, Array]] = []  # rows, and β at the time that they were shrunk
        self.selector = WorkingSetSelector(self.row_count, provider, get_memory_limit)
        self.subproblem = allocate_subproblem(self.selector.target_size + 1, self.dual.group_count, provider.dtype)
        self.lazy_gram = NO_LAZY_ROWS[provider.dtype]
        self.working_set = self.active[:0]
        self.covers_active = False  # whether the subproblem, with its matrix, holds all the active variables
        self.iteration = self.changes_since_shrinking = self.changed_count = 0
        self.margin_offset = self.objective = 0.0
        self.can_offset_margin = self.loss == "l1"
        self.newton_cost_ratio = 4.0  # Newton's method runs once the subproblems have cost this many of its steps
        self.gap = 1.0  # relative; assumes that the shrunk rows still satisfy their optimality conditions
        self.state = self._measure_optimality()

    @property
    def alpha(self) -> Array:
        beta = self.dual.beta[: self.row_count]
        return self.problem.form.compute_alpha(beta) if self.dual.is_paired else np.abs(beta)

    @property
    def update_error(self) -> float:
        """An overestimate of the error that rounding in the updates has left in g, in units of U."""
        step_count = self.subproblem_solver.step_count
        return self.initial_g_error + estimate_update_error(self.state, step_count, self.margin_scale)

    def start_from(self, beta: Array) -> None:
        """Move from 0 to a feasible point near `beta`."""
        beta = build_feasible_beta(self.problem.form, beta, has_free_intercept=not self.slack_count)
        self._set_beta(beta)
        support = np.flatnonzero(beta)
        self.provider.update_gradient(self.dual, self.active[: self.row_count], support, beta[support])
        self.provider.record_changes(beta)
        self.state = self._measure_optimality()
        self.initial_g_error = 10 * self.provider.max_diagonal * self.state.alpha_sum

    def continue_from(self, previous: OuterLoop) -> None:
        """Move from 0 to a multiple of the β of `previous`, which has solved this problem at another C.

        Kβ is scaled too, so no kernel value is needed. `previous` has the same provider, and becomes unusable.
        """
        n, old, dual = self.row_count, previous.dual, self.dual
        factor = select_scale_factor(previous.problem, self.problem, old.beta[:n])
        beta, box = factor * old.beta[:n], self.problem.box
        self._set_beta(np.where(np.abs(beta) >= box * (1 - 8 * U), np.copysign(box, beta), beta))
        self.provider.scale_beta(factor)
        if isinstance(self.provider, LinearKernel):
            self.provider.recompute_gradient(dual, self.active)
        else:
            dual.g[:n] -= factor * (old.targets - old.ridge * old.beta - old.g)[:n]
        self.initial_g_error = factor * (
            previous.update_error + 10 * self.provider.max_diagonal * previous.state.alpha_sum
        )
        self.subproblem, self.lazy_gram = previous.subproblem, previous.lazy_gram
        self.working_set, self.selector.rows_by_age = previous.working_set, previous.selector.rows_by_age
        self.covers_active = previous.covers_active and self.loss != "l2"  # its matrix includes the ridge
        self.state = self._measure_optimality()

    def run_iteration(self, target_gap: float) -> None:
        """Solve one subproblem, no more accurately than `target_gap` requires."""
        if self.loss == "l2" and self._try_newton_method():
            return
        dual, state, provider = self.dual, self.state, self.provider
        if self.can_offset_margin:
            self._adapt_margin_offset(target_gap)
        rho = state.rho if dual.group_count == 2 else self.fixed_rho + self.margin_offset
        if self._should_shrink():
            self._shrink_rows()
        is_new_matrix = not self.covers_active
        other_rows = self._prepare_subproblem() if is_new_matrix else self.active[:0]
        working_set, subproblem, size = self.working_set, self.subproblem, len(self.working_set)

        tolerance = estimate_required_violation(state, self.gap, target_gap, LOSS_CODES[self.loss])
        tolerance = max(tolerance, min(self.margin_offset, state.violation / 2))
        reduction = FULL_REDUCTION if self.covers_active else PARTIAL_REDUCTION
        if dual.is_paired and self.fixed_rho:
            reduction = max(reduction, SIDE_REDUCTION)
        remaining_sum = load_subproblem(dual, working_set, state.b, rho, self.unused_sum, is_new_matrix, subproblem)
        self.subproblem_solver.solve(subproblem, self.lazy_gram, size, reduction, tolerance, self._estimate_g_error())
        changed_rows, changes = np.empty(size, np.intp), np.empty(size)
        changed_count, gain, returned_sum = store_subproblem(dual, working_set, subproblem, changed_rows, changes)
        self.unused_sum = remaining_sum + returned_sum
        # The first working set is an unbiased sample. If its changed rows are free, many rows will change again.
        if self.iteration == 0 and len(other_rows) and len(subproblem.get_free_indices(size)) > 0.8 * changed_count:
            provider.expect_row_reuse()
        if len(other_rows) or isinstance(provider, LinearKernel):
            provider.update_gradient(dual, other_rows, changed_rows[:changed_count], changes[:changed_count])
        provider.record_changes(changes[:changed_count])
        self.iteration += 1
        self.changes_since_shrinking += changed_count
        self.objective += gain
        self.state, self.changed_count = self._measure_optimality(), changed_count
        if len(other_rows):
            self.selector.adapt_target_size(provider, self.iteration, size, changed_count, self.state.free_count)
        if self.subproblem_solver.needs_float64:
            self.switch_to_float64()

    def unshrink_rows(self) -> None:
        """Reactivate every row, applying to its g only the net change in β since it was shrunk."""
        if not self.shrunk_groups:
            return
        for rows, previous_beta in self.shrunk_groups:
            changes = self.dual.beta[: self.row_count] - previous_beta
            changed_rows = np.flatnonzero(changes)
            self.provider.update_gradient(self.dual, rows, changed_rows, changes[changed_rows])
        self.shrunk_groups, self.active, self.covers_active = [], np.arange(len(self.dual.beta)), False
        self.changes_since_shrinking = SHRINK_INTERVAL
        self.state = self._measure_optimality()

    def extrapolate_from(self, previous_beta: Array) -> None:
        """Continue along the change in β since `previous_beta`."""
        self.unshrink_rows()
        direction = self.dual.beta - previous_beta
        self.unused_sum = extrapolate_beta(self.dual, self.provider, self.state, self.unused_sum, direction)
        self.state = self._measure_optimality()

    def recompute_gradient(self) -> None:
        self.provider.recompute_gradient(self.dual, np.arange(self.row_count))
        self.state = self._measure_optimality()

    def refine_gradient(self) -> bool:
        """Make `gap` as accurate as in float64. Return whether that required any change to g."""
        if not isinstance(self.provider, Float32Kernel):
            return False
        self.unshrink_rows()
        has_changed = False
        while self.provider.refine_gradient(self.dual, self.state, self.margin_offset, self.objective):
            self.state, has_changed = self._measure_optimality(), True
        return has_changed

    def switch_to_float64(self) -> bool:
        """Stop using float32 kernel values, and return whether that is a change."""
        if not isinstance(self.provider, Float32Kernel):
            return False
        self.provider, self.covers_active = self.provider.build_float64_provider(), False
        self.shrunk_groups, self.active = [], np.arange(len(self.dual.beta))
        self.recompute_gradient()
        return True

    def disable_kernel_approximations(self) -> bool:
        """Use accurate kernel values from now on, and return whether that is a change. g must then be recomputed."""
        if not self.provider.is_approximate:
            return False
        self.provider, self.covers_active = select_float64_provider(self.problem, 0.0, self.get_memory_limit), False
        return True

    def fix_margin_offset(self, tol: float) -> bool:
        """Make a margin offset permanent, if that can keep rounding from putting free rows inside the margin.

        Afterwards `gap` is that of the problem with the offset. Return whether an offset was applied.
        """
        offset = self._compute_max_margin_offset(tol) if self.can_offset_margin and self.dual.group_count == 1 else 0.0
        if not offset:
            return False
        self.fixed_rho += offset
        self.margin_offset, self.can_offset_margin = 0.0, False
        return True

    def _estimate_g_error(self) -> float:
        """Return the rounding error of g where following it would be harmful, and otherwise 0.

        If a kernel of low rank fits the targets exactly, β is not unique. The active-set method would follow the error
        to the bounds, where the rounding error of Σ β K is far larger.
        """
        if not self.dual.is_paired:
            return 0.0
        max_kernel_value = 0.0 if isinstance(self.provider, LinearKernel) else self.provider.max_diagonal
        return 8 * U * (self.margin_scale + max_kernel_value * float(np.abs(self.dual.beta).max()))

    def _set_beta(self, beta: Array) -> None:
        """Set β to the feasible `beta`, and g to its value without the term Kβ."""
        dual, form = self.dual, self.problem.form
        dual.beta[: self.row_count] = beta
        dual.beta[self.row_count :] = -beta.sum()
        dual.g[:] = dual.targets - dual.ridge * dual.beta
        if self.unused_sum:
            unused_sum = form.tau - float(np.abs(beta).sum())
            self.unused_sum = unused_sum if unused_sum > 64 * U * form.tau else 0.0

    def _measure_optimality(self) -> OptimalityState:
        """Return the current state, and update `objective` and `gap`."""
        rho, b = self.fixed_rho + self.margin_offset, np.nan
        if self.dual.group_count == 2 and not self.unused_sum:
            multipliers = estimate_multipliers(self.dual, self.active)
            if multipliers[0] < 0 or not self.dual.is_paired:  # a paired form has ρ ≤ 0
                rho, b = multipliers
        loss_code, margin_band = LOSS_CODES[self.loss], MARGIN_BAND * self.margin_scale
        fields = compute_optimality_fields(
            self.dual, self.active, loss_code, rho, b, self.margin_offset, margin_band, self.is_shrinkable
        )
        state = OptimalityState(*fields)
        if not self.shrunk_groups:
            self.objective = state.objective + self.fixed_rho * state.alpha_sum + self.delta * state.b / 2
        objective, absolute_gap = self.objective, max(state.absolute_gap, 0.0)
        if self.excludes_zero:
            self.margin_scale = 2 * abs(objective) / (self.delta + self.problem.form.tau)
            gap = compute_relative_gap(objective, objective + absolute_gap, self._compute_zero_scale())
            self.gap = gap if gap < 1 else 1.0
        else:
            self.gap = estimate_relative_gap(objective, absolute_gap)
        return state

    def _compute_zero_scale(self) -> float:
        """The gap's divisor if the objective shows that the optimum is 0, with a factor of 16 for rounding; else 0."""
        max_norm = KERNEL_ZERO_RATIO * (self.delta + self.problem.form.tau)
        if -self.objective > max_norm * max_norm * self.provider.max_diagonal:  # the exact test is slow
            return 0.0
        return compute_zero_scale(self.problem, 16 * self.objective)

    def _prepare_subproblem(self) -> Indices:
        """Select the working set and compute its kernel matrix. Return the other active rows."""
        rows = self.active[: len(self.active) - self.slack_count]
        self.covers_active = self._fits_one_subproblem(len(rows))
        if self.covers_active:
            self.working_set, other_rows = self.active.copy(), rows[:0]
        else:
            group_count = 1 if self.unused_sum else self.dual.group_count
            self.working_set, other_rows = self.selector.select_rows(
                self.dual, rows, self.state, group_count, self.iteration, self.provider.is_stored
            )
        if len(self.subproblem.K) < len(self.working_set) + 8 or self.subproblem.K.dtype != self.provider.dtype:
            self.subproblem = allocate_subproblem(len(self.working_set), self.dual.group_count, self.provider.dtype)
        rows = self.working_set[: len(self.working_set) - self.slack_count]
        self.selector.rows_by_age = rows.copy()
        if self.iteration:
            used_fraction = max(self.changed_count, self.state.free_count) / len(rows)
        else:
            used_fraction = INITIAL_CHANGED_FRACTION[self.loss]
        self.lazy_gram = self.provider.begin_gram(rows, self.subproblem.K, used_fraction)
        return other_rows

    def _fits_one_subproblem(self, row_count: int) -> bool:
        return self.selector.fits_one_subproblem(
            row_count, self.state.free_count, self.iteration, self.provider.is_stored
        )

    def _should_shrink(self) -> bool:
        # The linear kernel updates every row at once.
        if self.changes_since_shrinking < SHRINK_INTERVAL or isinstance(self.provider, LinearKernel):
            return False
        state, min_fraction = self.state, SHRINK_THRESHOLD_FRACTION
        remaining_count = len(self.active) - self.slack_count - state.shrinkable_count
        if self.covers_active:  # a smaller matrix saves time only if many steps remain, and its values are cheap
            min_fraction = 0.2 + 0.15 * self.provider.value_cost_ns if self.subproblem_solver.hit_iteration_limit else 1
        elif self.provider.is_stored and not self._fits_one_subproblem(remaining_count):
            return False  # stored rows are summed at their full length, however few of their entries are required
        return state.violation > 0 and state.shrinkable_count > min_fraction * len(self.active)

    def _shrink_rows(self) -> None:
        is_shrinkable = self.is_shrinkable[: len(self.active)]
        self.shrunk_groups.append((self.active[is_shrinkable], self.dual.beta[: self.row_count].copy()))
        self.active, self.changes_since_shrinking, self.covers_active = self.active[~is_shrinkable], 0, False

    def _try_newton_method(self) -> bool:
        """Run Newton's method if the subproblems have cost `newton_cost_ratio` of its steps. Return whether it ran."""
        step_ns = estimate_newton_step_ns(self.provider, self.state.free_count, self.selector.max_matrix_order)
        if not self.subproblem_solver.total_cost_ns > self.newton_cost_ratio * step_ns:
            return False
        self.switch_to_float64()
        self.unshrink_rows()
        has_converged = run_newton_method(self.dual, self.provider, self.fixed_rho, self.selector.max_matrix_order)
        self.newton_cost_ratio = np.inf if has_converged else 8 * self.newton_cost_ratio
        self.state = self._measure_optimality()
        return True

    def _adapt_margin_offset(self, target_gap: float) -> None:
        """Near convergence, a margin offset reaches `target_gap` at a larger violation."""
        violation = self.state.violation
        if self.margin_offset:
            if violation < self.margin_offset / 4:  # the offset itself dominates the gap
                self.margin_offset /= 4
        elif self.gap < 1 and violation < 1000 * (offset := self._compute_max_margin_offset(target_gap)):
            self.margin_offset = offset

    def _compute_max_margin_offset(self, target_gap: float) -> float:
        """Per unit of distance, a free row inside the margin adds C − α to the gap, and one outside it only α.

        Where α is far below C, it is faster to use half of `target_gap` on margins slightly above p.
        """
        state = self.state
        if not 0 < state.free_alpha_sum < state.free_bound_sum / 10:
            return 0.0
        max_offset = min(10 * target_gap, 0.01) * self.margin_scale
        if self.dual.is_paired:  # the objective is concave only for ρ ≤ 0
            max_offset = min(max_offset, abs(self.fixed_rho))
        return min(0.5 * target_gap * abs(self.objective) / state.free_alpha_sum, max_offset)
