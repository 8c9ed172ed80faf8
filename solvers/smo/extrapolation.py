"""A line search along the net change of β over many outer iterations.

SMO and the active-set method clamp a curvature to at least its rounding error, about U · K(x, x). Along a direction
of lower curvature, each step is tiny relative to a large C, and the same steps repeat for millions of iterations.
"""

import numpy as np

from svmbench.numerics.arrays import Array

from .dual import Dual
from .kernel_providers import KernelProvider, LinearKernel
from .optimality import OptimalityState

MAX_STEP = 1000.0  # in multiples of the direction, whose rounding error the step also multiplies


def extrapolate_beta(
    dual: Dual, provider: KernelProvider, state: OptimalityState, unused_sum: float, direction: Array
) -> float:
    """Maximise the dual objective along `direction`, in place. All rows must be active.

    No row changes its side. Return the new `unused_sum`, which is τ − Σ|β| in a paired form with a variable ρ.
    """
    row_count = dual.row_count
    rows, direction = np.arange(row_count), direction.copy()
    sides = np.sign(np.where(dual.beta == 0, direction, dual.beta))
    sides[row_count:] = 0
    for is_in_group in (sides > 0, sides < 0) if dual.group_count == 2 and not unused_sum else (True,):
        group_direction = direction * is_in_group
        direction[np.abs(group_direction).argmax()] -= group_direction.sum()
    slope = (dual.g - state.b + state.rho * sides) @ direction
    curvature = _compute_curvature(dual, provider, direction[:row_count]) + (dual.ridge * direction) @ direction
    bounds = np.where(sides * direction < 0, 0.0, np.where(direction > 0, dual.upper, dual.lower))
    limits = np.where(direction == 0, np.inf, (bounds - dual.beta) / direction)
    sum_growth = sides @ direction if unused_sum else 0.0
    sum_limit = unused_sum / sum_growth if sum_growth > 0 else np.inf
    step = min(limits.min(), sum_limit, MAX_STEP, slope / curvature if curvature > 0 else np.inf)
    if not (slope > 0 and step > 0 and np.isfinite(curvature)):
        return unused_sum
    changes = step * direction
    dual.beta[:] = np.where(limits <= step, bounds, np.clip(dual.beta + changes, dual.lower, dual.upper))
    dual.g[:] -= dual.ridge * changes
    provider.update_gradient(dual, rows, rows, changes[:row_count])
    return 0.0 if step == sum_limit else max(float(unused_sum - step * sum_growth), 0.0)


def _compute_curvature(dual: Dual, provider: KernelProvider, direction: Array) -> float:
    """Return directionᵀ K direction."""
    if isinstance(provider, LinearKernel):
        # The norm of the change in w is far more accurate than a sum of kernel values.
        return float(np.square(provider.X.T @ direction).sum())
    rows, scratch = np.arange(len(direction)), dual._replace(g=np.zeros(len(dual.g)))
    provider.update_gradient(scratch, rows, rows, direction)
    return float(-scratch.g[rows] @ direction)
