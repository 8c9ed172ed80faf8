"""The margin, Vapnik's bound on the VC dimension, and the structural-risk table."""

from collections.abc import Iterable
from math import ceil, inf, nan
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..certificate.margins import compute_decision_values
from ..errors import InvalidInput
from ..model.formulations.formulation import Task
from ..model.problem import Problem
from ..model.warm_start import validate_path
from ..numerics.progress import show_progress, track_progress
from .enclosing_ball import compute_enclosing_radius
from .intervals import get_central_value
from .reference import (
    ReferenceOptimum,
    compute_optimal_offsets,
    compute_reference,
    has_zero_w,
    require_accurate_reference,
)
from .roles import EXCESS_THRESHOLDS

if TYPE_CHECKING:
    import pandas as pd

RISK_COLUMNS = ("C", "objective", "w_norm", "margin", "radius", "vc_bound", "training_errors", "margin_violations")


class Capacity(NamedTuple):
    w_norm: float
    margin: float
    radius: float
    vc_bound: float
    training_errors: float
    margin_violations: int


def compute_capacity(problem: Problem, reference: ReferenceOptimum, radius: float | None = None) -> Capacity:
    """The counts are for b and ρ at the midpoints of their intervals. What needs two classes is otherwise NaN."""
    w_norm = 0.0 if has_zero_w(problem, reference) else reference.certificate.w_norm
    rows, offsets = problem.active_rows, compute_optimal_offsets(problem, reference)
    excess, zero_threshold = offsets.central_excess, EXCESS_THRESHOLDS.zero * reference.margins.resolution
    violation_count = int(problem.form.sum_by_row((excess < -zero_threshold).astype(float))[rows].sum())
    if problem.task != Task.CLASSIFICATION:
        return Capacity(w_norm, nan, nan, nan, nan, violation_count)
    rho = get_central_value(offsets.rho_interval)
    central_margins = reference.margins._replace(excess=excess, rho=rho)
    is_predicted_positive = compute_decision_values(problem, central_margins) > zero_threshold
    # That of the same classifier with a margin of 1.
    scaled_norm = w_norm / rho if problem.form.has_rho and w_norm else w_norm
    radius = compute_enclosing_radius(problem) if radius is None else radius
    # R²/Δ² is often an integer on symmetric data, and a rounding error must not increase its ceiling.
    ratio = (radius * scaled_norm) * (radius * scaled_norm) * (1 - 1e-9)
    return Capacity(
        w_norm=w_norm,
        margin=1 / scaled_norm if scaled_norm else inf,
        radius=radius,
        vc_bound=min(ceil(ratio) if ratio < inf else inf, problem.feature_dimension) + 1,
        training_errors=int(np.count_nonzero((is_predicted_positive != (problem.y > 0))[rows])),
        margin_violations=violation_count,
    )


@show_progress("computing the structural risk")
def structural_risk(problem: Problem, Cs: Iterable[float]) -> "pd.DataFrame":  # noqa: UP037
    """Return one row for each C: the optimum's objective, capacity, training errors and margin violations.

    Parameters
    ----------
    problem
        A problem with the loss "l1" or "l2". Its own C is ignored.
    Cs
        The values of C.
    """
    import pandas as pd

    if problem.loss == "hard":
        raise InvalidInput("loss='hard' has no C to vary; use the loss l1 or l2")
    if problem.task != Task.CLASSIFICATION or "C" not in problem.settings:
        raise InvalidInput(f"the structural-risk table is for c-svc, not for {problem.formulation}")
    Cs = validate_path(problem, Cs)
    radius = compute_enclosing_radius(problem)
    rows, previous = {}, None
    for C in track_progress(sorted(set(Cs)), "C"):
        variant = problem.replace(C=C)
        reference = require_accurate_reference(compute_reference(variant, previous))
        previous = reference.solution.normalize(variant)
        capacity = compute_capacity(variant, reference, radius)
        rows[C] = {"C": C, "objective": reference.objective, **capacity._asdict()}
    return pd.DataFrame([rows[C] for C in Cs], columns=RISK_COLUMNS)
