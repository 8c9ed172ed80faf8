"""How large C is for the scale of the data, which predicts how hard a linear problem is."""

import numpy as np

from svmbench.model.problem import Problem


def compute_relative_cost(problem: Problem) -> float:
    """Return the mean cost times the mean ‖x‖², which does not depend on the unit of X."""
    values = problem.X.data if problem.is_sparse else problem.X
    return float(problem.costs.sum()) * float(np.vdot(values, values)) / problem.n**2
