"""The dual variables, the model that they define, and the gap between the two."""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from svmbench.model.problem import Problem
from svmbench.numerics.arrays import MAX_VALUE, Array, Mask, U, freeze_array
from svmbench.numerics.resources import require_memory
from svmbench.numerics.simd import allocate_aligned

from . import loops
from .loops import BETA_SUM, OBJECTIVE, SHRINK_THRESHOLD, SWEEP_COUNT, WORK, B

MARGIN_BAND = 0.05  # relative to the targets: a row this close to the margin of a model may be free
MIN_SHRINK_FRACTION = 0.1
PENALTY_FRACTION = 0.04  # of the mean ‖x‖²
MIN_PENALTY_SHIFT = 10.0  # the change in b, relative to the targets, if every β moves by its cost
_NO_COLUMNS = freeze_array(np.empty(0, np.uint32))


class Checkpoint(NamedTuple):
    """A feasible β and a model, measured on all rows."""

    beta: Array
    w: Array
    b: float
    gap: float
    error_bound: float  # on the amount by which the certified gap can exceed `gap`
    absolute_gap: float
    dual_objective: float


class Dual:
    """Coordinate steps cannot keep Σβ = 0, so b is the multiplier of an augmented Lagrangian with `penalty`.

    A penalized b is treated alike, with the constraint Σβ = b. That spares each step the curvature of a constant
    feature. `w` is updated with β and never recomputed: the rounding errors between them affect the gap only squared.
    """

    def __init__(self, problem: Problem) -> None:
        form, X, n = problem.form, problem.X, problem.n
        self.problem, self.centre = problem, np.zeros(problem.d)
        if problem.is_sparse:
            indptr, columns, values = X.indptr.astype(np.int64), X.indices.view(np.uint32), X.data
        else:
            if problem.intercept == "free":  # which absorbs the mean row, whose curvature would shorten every step
                require_memory(8 * X.size, "a centred copy of the data")
                self.centre = X.mean(axis=0)
                X = freeze_array(X - self.centre)
            indptr, columns, values = np.arange(0, X.size + 1, problem.d), _NO_COLUMNS, X.ravel()
        self.X, self.table = X, allocate_aligned(n, loops.FIELD_COUNT)
        self.arrays, self.beta, self.w = (columns, values, self.table), self.table[:, loops.BETA], np.zeros(problem.d)
        norm_sum, max_norm = loops.fill_table(
            indptr, values, problem.y, form.signs, form.upper_bounds, form.ridge, form.is_paired, self.table
        )
        self.radius = sqrt(max_norm + (problem.intercept == "penalized"))
        self.centre_norm = 0.0 if problem.is_sparse else float(np.linalg.norm(self.centre))
        self.epsilon, self.pass_work = problem.epsilon if form.is_paired else 0.0, estimate_pass_work(problem)
        self.cost_sum, self.max_target = float(problem.costs.sum()), float(np.abs(problem.y).max())
        self.state, self.target_scale = np.zeros(loops.STATE_SIZE), 1.0
        if form.is_paired:
            self.state[B] = problem.costs / self.cost_sum @ problem.y if problem.intercept == "free" else 0.0
            self.target_scale = float(np.abs(problem.y - self.state[B]).mean()) or 1.0
        penalty = self._select_penalty(norm_sum / n)
        self.state[SHRINK_THRESHOLD], self.state[loops.EPSILON], self.state[loops.PENALTY] = inf, self.epsilon, penalty
        self.state[loops.B_CURVATURE] = problem.intercept == "penalized"
        self.state[loops.SHRINK_FRACTION] = MIN_SHRINK_FRACTION
        curvatures = self.table[:, loops.INVERSE_CURVATURE] + problem.ridge
        curvatures += penalty + 1 / MAX_VALUE**2  # positive even for a row of zeros
        np.reciprocal(curvatures, self.table[:, loops.INVERSE_CURVATURE])
        self.active_rows, self.violations = np.arange(n, dtype=np.uint32), np.empty(n)
        self.priority_rows, self.max_beta_norm = np.empty(n + 1, np.uint32), 0.0

    def _select_penalty(self, mean_squared_norm: float) -> float:
        """A small penalty allows long steps in β, but with small costs Σβ could not move b."""
        problem = self.problem
        max_beta_sum = self.cost_sum * (1.0 if problem.loss == "l1" else self.target_scale)
        penalty = max(PENALTY_FRACTION * mean_squared_norm, MIN_PENALTY_SHIFT * self.target_scale / max_beta_sum)
        return {"free": penalty, "penalized": min(penalty, 1.0), "none": 0.0}[problem.intercept]

    def run_epochs(self, target_gap: float, max_work: float) -> None:
        work_limit = self.state[WORK] + max_work
        loops.run_epochs(*self.arrays, self.w, self.state, self.active_rows, self.priority_rows, target_gap, work_limit)

    def compute_feasible_beta(self) -> Array:
        beta = self.beta.copy()
        self.state[BETA_SUM] = beta.sum()
        if self.problem.intercept == "free":
            loops.balance_beta(self.table, beta, self.state[BETA_SUM])
        return beta

    def find_candidates(self) -> Mask:
        """The rows that may be support vectors, as of the last checkpoint."""
        return np.asarray((self.beta != 0) | (self.violations >= -MARGIN_BAND * self.target_scale))

    def evaluate(self, shrink_fraction: float = MIN_SHRINK_FRACTION) -> Checkpoint:
        """Pass over all rows, and activate those that have a violation or are near one.

        For a feasible β, the gap is the sum of the rows' terms plus half the squared distance of the model from w(β).
        """
        problem, state, beta, w = self.problem, self.state, self.compute_feasible_beta(), self.w
        b, beta_sum, squared_norm = state[B], state[BETA_SUM], w.dot(w)
        loss, gap = loops.evaluate_rows(*self.arrays, beta, w, b, self.epsilon, self.violations)
        state[loops.SHRINK_FRACTION] = shrink_fraction
        state[SHRINK_THRESHOLD] = shrink_fraction * self.violations.max(initial=0)
        self.active_rows = (self.violations >= -state[SHRINK_THRESHOLD]).nonzero()[0].astype(np.uint32)
        state[WORK] += self.pass_work
        primal = loss + (squared_norm + state[loops.B_CURVATURE] * b * b) / 2
        distance = abs(beta_sum - b if problem.intercept == "penalized" else self.radius * beta_sum)
        gap += 0.0 if problem.intercept == "none" else distance * distance / 2
        state[OBJECTIVE] = primal - gap

        beta_norm, radius = np.abs(beta).sum(), self.radius + self.centre_norm
        margin_error = 16 * U * (self.max_target + abs(b) + radius * np.sqrt(squared_norm))
        sensitivity = 2 * beta_norm + self.cost_sum * (1.0 if problem.loss == "l1" else margin_error)
        self.max_beta_norm = max(self.max_beta_norm, beta_norm)  # w keeps the rounding errors of every earlier β
        w_error = 16 * U * radius * self.max_beta_norm * sqrt(state[SWEEP_COUNT] + 1)
        error = margin_error * sensitivity + w_error * (distance + w_error)
        is_in_range = 1 / MAX_VALUE < beta_norm < MAX_VALUE  # the certificate squares β
        error_bound = 1e-13 + problem.n * U + error / primal if is_in_range else inf
        b -= w.dot(self.centre) if self.centre_norm else 0.0
        return Checkpoint(beta, w.copy(), b, gap / primal, error_bound, gap, primal - gap)


def estimate_pass_work(problem: Problem) -> float:
    """The work of computing f on all rows. Its unit is one stored entry of a sparse X."""
    return float(problem.X.size * (1 if problem.is_sparse else loops.DENSE_ENTRY_WORK) + loops.ROW_WORK * problem.n)
