"""Groups of duplicate variables: those of one sign whose rows have equal x and y.

A group is equivalent to one variable with the sum of their weights, and its α can be distributed freely among them.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..model.problem import Problem
from ..numerics.arrays import Array, Indices, Mask, Matrix


def compute_row_ids(X: Matrix) -> Indices:
    """Return one integer for each row, equal exactly where the rows are equal."""
    if isinstance(X, np.ndarray):
        # Adding 0 turns −0 into 0.
        keys = (X + 0.0).view(f"V{8 * X.shape[1]}").ravel().tolist()
    else:
        entries = np.column_stack([X.indices, X.data]).tobytes()
        keys = [entries[16 * start : 16 * end] for start, end in pairwise(X.indptr.tolist())]
    key_to_id: dict[bytes, int] = {}
    return np.array([key_to_id.setdefault(key, len(key_to_id)) for key in keys])


@dataclass(frozen=True)
class DuplicateGroups:
    """`merged` has one variable for each group, and `group_ids` is the group of each variable of `problem`."""

    problem: Problem
    merged: Problem
    group_ids: Indices

    @staticmethod
    def from_problem(problem: Problem) -> DuplicateGroups:
        """`problem` must have no row of weight 0."""
        distinct_y, y_ids = np.unique(problem.y, return_inverse=True)
        keys = compute_row_ids(problem.X) * len(distinct_y) + y_ids
        _, first_rows, group_ids = np.unique(keys, return_index=True, return_inverse=True)
        if len(first_rows) == problem.n:
            return DuplicateGroups.from_single_variables(problem)
        merged = problem.take(first_rows, np.bincount(group_ids, problem.weights).astype(float))
        if problem.form.is_paired:
            group_ids = np.concatenate([group_ids, group_ids + merged.n])
        return DuplicateGroups(problem, merged, group_ids)

    @staticmethod
    def from_single_variables(problem: Problem) -> DuplicateGroups:
        return DuplicateGroups(problem, problem, np.arange(len(problem.form.rows)))

    def sum_by_group(self, values: Array | Mask) -> Array:
        return np.bincount(self.group_ids, values).astype(float)

    def distribute_by_weight(self, group_alpha: Array) -> Array:
        """Split each group's α in proportion to its rows' weights, which maximises the support vector count."""
        alpha = group_alpha[self.group_ids] * (self.problem.form.weights / self.merged.form.weights[self.group_ids])
        is_bounded = group_alpha == self.merged.form.upper_bounds
        return np.where(is_bounded[self.group_ids], self.problem.form.upper_bounds, alpha)

    def distribute_greedily(self, group_alpha: Array) -> Array:
        """Assign each group's α to its rows by decreasing upper bound, which minimises the support vector count."""
        totals = group_alpha[self.group_ids]
        remainder = totals - self._preceding_capacity
        return np.where(remainder > 1e-12 * totals, np.minimum(remainder, self.problem.form.upper_bounds), 0.0)

    @cached_property
    def capacity_of_others(self) -> Array:
        """For each row, the sum of the upper bounds of the other rows in its group."""
        if self.problem.loss == "l1":
            # Subtracting the largest bound from its group's total could cancel, so the others are summed instead.
            upper_bounds, is_largest = self.problem.form.upper_bounds, self._preceding_capacity == 0
            smaller_sum = self.sum_by_group(np.where(is_largest, 0, upper_bounds))[self.group_ids]
            return np.where(is_largest, smaller_sum, self.merged.form.upper_bounds[self.group_ids] - upper_bounds)
        return np.where(np.bincount(self.group_ids)[self.group_ids] > 1, np.inf, 0.0)

    @cached_property
    def _preceding_capacity(self) -> Array:
        """For each row, the sum of the upper bounds that precede it in its group, ordered by decreasing weight."""
        order = np.lexsort((-self.problem.form.weights, self.group_ids))
        capacity = np.zeros(len(self.group_ids))
        starts = np.flatnonzero(np.diff(self.group_ids[order], prepend=-1, append=-1))
        for group in np.flatnonzero(np.diff(starts) > 1):
            rows = order[starts[group] : starts[group + 1]]
            capacity[rows[1:]] = np.cumsum(self.problem.form.upper_bounds[rows[:-1]])
        return capacity
