"""The optimal multipliers of the margin rows: the box, intersected with the equations that preserve w and s·α."""

import highspy
import numpy as np
from scipy import sparse

from ..numerics.arrays import Array, Indices, Mask
from .reduced_hessian import ReducedHessian

FEASIBILITY_TOLERANCE = 1e-10  # the minimum that HiGHS accepts
DUAL_SIMPLEX, PRIMAL_SIMPLEX = 1, 4  # values of HiGHS's option simplex_strategy
NULL_SPACE_THRESHOLD = 1e-10  # a smaller entry of the null space basis counts as a rounding error


def find_variable_rows(hessian: ReducedHessian) -> tuple[Indices, Array]:
    """Return the rows whose α the equations do not determine, and the matrix E with E Δβ = 0 on them."""
    if len(hessian.dependent) == 0:
        return hessian.dependent, np.empty((0, 0))
    basic, T = hessian.basic, hessian.dependence
    if hessian.has_pivot_row:
        basic, T = np.r_[0, basic], np.vstack([1 - T.sum(axis=0), T])
    T = np.where(np.abs(T) > NULL_SPACE_THRESHOLD, T, 0)
    is_variable = T.any(axis=1)
    return np.r_[basic[is_variable], hessian.dependent], np.hstack([np.eye(is_variable.sum()), T[is_variable]])


class Polytope:
    """{α : E (α − centre) = 0, 0 ≤ α ≤ upper_bounds}, with α of order 1.

    `vertices` are the solutions of all LPs so far. `min_alpha` and `max_alpha` are the range of these and `centre`.
    `pairs` is (2, k): the variables whose α cancel in w. Their common part is subtracted from each vertex.
    """

    def __init__(self, E: Array, centre: Array, upper_bounds: Array, pairs: Indices) -> None:
        self.upper_bounds, self.pairs = upper_bounds, pairs
        self.min_alpha, self.max_alpha = centre.copy(), centre.copy()
        self.vertices: list[Array] = []
        self._columns = np.arange(len(centre), dtype=np.int32)
        self._highs = highspy.Highs()
        options = {"output_flag": False, "presolve": "off", "primal_feasibility_tolerance": FEASIBILITY_TOLERANCE}
        for name, value in options.items():
            self._highs.setOptionValue(name, value)
        self._highs.addVars(len(centre), np.zeros(len(centre)), upper_bounds)
        rows, rhs = sparse.csr_array(E), E @ centre
        self._highs.addRows(len(E), rhs, rhs, rows.nnz, rows.indptr, rows.indices, rows.data)

    def bound_sum(self, low: float, high: float) -> None:
        """Add the constraint low ≤ Σα ≤ high."""
        self._highs.addRow(low, high, len(self._columns), self._columns, np.ones(len(self._columns)))

    def minimize(self, costs: Array) -> float:
        """Return the minimum of costs·α, or NaN if the LP fails."""
        # The primal simplex starts from the last vertex, but takes a step for each α that changes bounds.
        # Non-zero costs on every row move most of them, and the dual simplex flips any number in one step.
        self._highs.setOptionValue("simplex_strategy", DUAL_SIMPLEX if costs.all() else PRIMAL_SIMPLEX)
        self._highs.changeColsCost(len(costs), self._columns, costs)
        self._highs.run()
        if self._highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            self._highs.clearSolver()
            return np.nan
        vertex = np.clip(self._highs.getSolution().col_value, 0, self.upper_bounds)
        vertex[self.pairs] -= vertex[self.pairs].min(axis=0)
        self.vertices.append(vertex)
        np.minimum(self.min_alpha, vertex, out=self.min_alpha)
        np.maximum(self.max_alpha, vertex, out=self.max_alpha)
        return float(costs @ vertex)

    def search_above(self, threshold: float) -> Mask:
        """For each row, search for a vertex with α_i > `threshold`. Return the rows on which an LP failed."""
        is_single = ~np.isin(self._columns, self.pairs)
        while (pending := (self.max_alpha <= threshold) & is_single).any():
            if np.isnan(self.minimize(-pending.astype(float))):
                return np.asarray(self.max_alpha <= threshold)
            if np.all(self.max_alpha[pending] <= threshold):
                break
        return self._search_pairs_above(threshold)

    def _search_pairs_above(self, threshold: float) -> Mask:
        """Search for a vertex at which either variable of a pair exceeds `threshold`.

        A random combination of the pairs' differences is constant only if each of them is.
        """
        rng, pending_count = np.random.default_rng(0), np.inf
        while 0 < (pending := self.pairs[:, self.max_alpha[self.pairs].max(axis=0) <= threshold]).size < pending_count:
            costs, pending_count = np.zeros(len(self._columns)), pending.size
            costs[pending] = np.outer([1, -1], rng.normal(size=pending.shape[1]))
            if np.isnan(self.minimize(costs) + self.minimize(-costs)):
                return np.isin(self._columns, pending)
        return np.zeros(len(self._columns), dtype=bool)

    def search_below(self, thresholds: Array) -> Mask:
        """For each row, search for a vertex with α_i ≤ `thresholds[i]`. Return the rows on which an LP failed."""
        failed = np.zeros(len(thresholds), dtype=bool)
        # One LP over all pending rows decides many of them, until the remaining ones conflict.
        while (pending := self.min_alpha > thresholds).any():
            self.minimize(pending.astype(float))
            if np.count_nonzero(self.min_alpha[pending] <= thresholds[pending]) < 2:
                break
        for i in np.flatnonzero(self.min_alpha > thresholds):
            if self.min_alpha[i] > thresholds[i]:
                failed[i] = np.isnan(self.minimize((self._columns == i).astype(float)))
        return failed
