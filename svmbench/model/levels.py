"""The best ρ for a model, and the best level of each sign: both are weighted quantiles of the excess s f(x) − p."""

from math import inf

import numpy as np

from ..numerics.arrays import Array
from .standard_form import StandardForm

TIE_TOLERANCE = 1e-14  # costs whose sum is this close to the total, relatively, are taken to equal it


def find_level_interval(excess: Array, costs: Array, total: float) -> tuple[float, float]:
    """Return the interval of μ that minimises Σ costs · max(0, μ − excess) − total · μ, for 0 < total ≤ Σ costs."""
    order = np.argsort(excess)
    breakpoints = np.append(excess[order], inf)
    slopes = np.cumsum(costs[order], dtype=np.longdouble)
    low_index = min(int(np.searchsorted(slopes, total * (1 - TIE_TOLERANCE))), len(order) - 1)
    high_index = np.searchsorted(slopes, total * (1 + TIE_TOLERANCE), side="right")
    return float(breakpoints[low_index]), float(breakpoints[high_index])


def find_best_rho(form: StandardForm, excess: Array) -> float:
    """Return a ρ that minimises P, from the model's s f(x) − p."""
    active = form.active_variables
    rho = find_level_interval(excess[active], form.costs[active], form.tau)[0]
    return min(rho, 0.0) if form.is_paired else rho
