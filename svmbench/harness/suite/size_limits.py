"""Whether a problem is too large for a default solver, by the solver's declarations."""

from math import isqrt
from typing import NamedTuple

import numpy as np

from ...model.problem import Problem
from ..plugins.inspection import PluginInfo


class ProblemSize(NamedTuple):
    """`matrix_order` estimates the order of the dense matrix that a general QP solver must factorise."""

    row_count: int
    matrix_order: int

    @staticmethod
    def from_problem(problem: Problem) -> ProblemSize:
        order = len(problem.form.active_variables)
        if problem.kernel == "linear" and not isinstance(problem.X, np.ndarray):
            # Each column fills in a block of XXᵀ, and each row one of XᵀX.
            counts = np.bincount(problem.X.indices), np.diff(problem.X.indptr).astype(np.int64)
            order = min(order, int(np.count_nonzero(counts[0])), *(isqrt(int(count @ count)) for count in counts))
        elif problem.kernel == "linear":
            order = min(order, problem.d)
        return ProblemSize(problem.n, order)

    def describe_exceeded_limit(self, plugin: PluginInfo) -> str | None:
        if plugin.max_rows is not None and self.row_count > plugin.max_rows:
            return f"{plugin.max_rows} rows"
        if plugin.max_matrix_order is not None and self.matrix_order > plugin.max_matrix_order:
            return f"a dense matrix of order {plugin.max_matrix_order}"
        return None
