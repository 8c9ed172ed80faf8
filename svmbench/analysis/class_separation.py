"""The column `problems.separable`: whether a hyperplane of the problem's feature space separates its classes."""

from math import ceil, inf

import numpy as np

from ..certificate.certificate import get_support_mask
from ..certificate.separability import find_infeasibility_proof
from ..model.formulations.formulation import Task
from ..model.problem import Problem
from .reference import Reference

MAX_SEARCHED_ROWS = 1000  # the search for an infeasibility proof is cubic in the row count
MAX_SEARCHED_FEATURES = MAX_SEARCHED_ROWS // 2  # with more, almost any labelling of that many rows is separable


def decide_separability(problem: Problem, reference: Reference, is_search_allowed: bool) -> bool | None:
    """Return None if neither result is proved. Only rows of positive weight count."""
    if problem.task != Task.CLASSIFICATION:
        return None
    if reference.certificate is None:
        return False
    if problem.loss == "hard":
        return True if reference.upper < inf else None
    margins = reference.margins
    # Every y f(x) is proved positive; 1e-12 covers the rounding of this difference.
    if margins is not None:
        min_excess = (1e-12 - 1) * (problem.form.linear_terms + margins.rho)
        if margins.rho >= 0 and np.all((margins.excess - margins.errors > min_excess)[problem.active_rows]):
            return True
    if not is_search_allowed or MAX_SEARCHED_FEATURES < problem.feature_dimension < inf:
        return None
    # If a subset is not separable, neither is the problem; and the classes overlap among the support vectors.
    rows = np.flatnonzero(get_support_mask(reference.solution) & (problem.weights > 0))
    if problem.kernel != "rbf":  # for rbf, the search only compares rows for equality
        rows = rows[:: ceil(len(rows) / MAX_SEARCHED_ROWS) or 1]
    if len(np.unique(problem.y[rows])) == 2 and find_infeasibility_proof(problem.take(rows), None):
        return False
    return None
