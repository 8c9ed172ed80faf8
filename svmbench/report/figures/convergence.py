"""Figures of suboptimality against time and against epochs, for problems on which an iterative solver ran."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...model.verdicts import Verdict
from .. import formatting
from ..summary import Summary
from . import vega
from .vega import Figure, Spec

MAX_ERROR = 1e4  # the position of larger errors, and of infinite ones
MIN_ERROR_FACTOR = 0.01  # times the target: the position of smaller errors, and of those at or below 0
MAX_CURVE_POINTS = 80


def build_time_figure(summary: Summary) -> Figure | None:
    return _build_figure(summary, "seconds", vega.encode_time_axis("time"), "Convergence against time", "")


def build_epoch_figure(summary: Summary) -> Figure | None:
    x = vega.encode_log_axis("iterations", "epochs", "~s", nice=False, padding=12)
    note = " An epoch is the iteration that the solver reports, which need not be one pass over the data."
    return _build_figure(summary, "iterations", x, "Convergence against epochs", note)


def compute_curves(summary: Summary, x_column: str) -> pd.DataFrame:
    """Return the points of each problem's and solver's curve, in order.

    The columns are problem, solver, `x_column`, `tol` (NaN for an iterative solver), and the median `error` of the
    repeats with their range, `error_low` and `error_high`.
    """
    steps = summary.results.steps
    steps = steps[steps.problem.isin(steps.problem[steps.iterate.notna()].unique())]
    steps = steps.merge(summary.ranked_runs[["problem", "solver"]])
    # A diverged iterate has no objective.
    error = steps.primal_error.mask(steps.primal_error.isna() & (steps.verdict == Verdict.WRONG), np.inf)
    steps = steps.assign(error=error.clip(_get_min_error(summary), MAX_ERROR))
    is_default_call = steps.tol.isna() & steps.iterate.isna()
    steps = steps[~is_default_call & steps.error.notna() & (steps[x_column] > 0)]
    curves = []
    for (problem, solver), run_steps in steps.groupby(["problem", "solver"], sort=False):
        aggregate = _aggregate_trajectories if run_steps.iterate.notna().any() else _aggregate_tolerances
        curves.append(aggregate(run_steps, x_column).assign(problem=problem, solver=solver))
    columns = ["problem", "solver", x_column, "tol", "error", "error_low", "error_high"]
    return (pd.concat(curves, ignore_index=True) if curves else pd.DataFrame()).reindex(columns=columns)


def _get_min_error(summary: Summary) -> float:
    return max(summary.target * MIN_ERROR_FACTOR, vega.LOG_AXIS_MIN)


def _aggregate_tolerances(calls: pd.DataFrame, x_column: str) -> pd.DataFrame:
    groups = calls.groupby("tol")
    points = groups.error.agg(error="median", error_low="min", error_high="max").join(groups[x_column].median())
    return points.sort_index(ascending=False).reset_index()


def _aggregate_trajectories(iterates: pd.DataFrame, x_column: str) -> pd.DataFrame:
    """Evaluate every trajectory on one grid. One that has ended keeps its last error, so the median is of them all."""
    trajectories = [group for _, group in iterates.sort_values([x_column, "iterate"]).groupby("repeat", dropna=False)]
    start = max(trajectory[x_column].iloc[0] for trajectory in trajectories)
    grid = np.unique(iterates[x_column][iterates[x_column] >= start].to_numpy(float))
    if len(grid) > MAX_CURVE_POINTS:
        grid = np.geomspace(grid[0], grid[-1], MAX_CURVE_POINTS)

    def get_latest_errors(trajectory: pd.DataFrame) -> NDArray[np.float64]:
        indices = np.searchsorted(trajectory[x_column].to_numpy(float), grid, side="right") - 1
        return np.asarray(trajectory.error.to_numpy(float)[indices.clip(min=0)])

    low, median, high = np.quantile(list(map(get_latest_errors, trajectories)), [0, 0.5, 1], axis=0)
    return pd.DataFrame({x_column: grid, "error": median, "error_low": low, "error_high": high})


def _build_figure(summary: Summary, x_column: str, x: Spec, title: str, note: str) -> Figure | None:
    if summary.results.steps.iterate.isna().all():
        return None
    curves, solvers = compute_curves(summary, x_column), summary.solver_names
    labels = vega.build_problem_labels(summary.runs)
    rows = vega.paginate_table(curves.assign(point_index=range(len(curves))), "problem", vega.PANELS_PER_PAGE, labels)
    y = vega.encode_log_axis("error", "relative suboptimality", ".0e", nice=False, padding=8)
    y["axis"] |= vega.build_tick_settings([10.0**power for power in range(-16, 5, 2)])
    y["axis"]["labelExpr"] = "datum.value >= 1 ? format(datum.value, ',') : format(datum.value, '.0e')"
    path_encoding = {"x": x, "color": vega.encode_solver_channel(solvers, "color")}
    # Each call at a tolerance has a marker. A trajectory has one at its end, so that a single iterate is visible.
    marker_filter = [
        {"joinaggregate": [{"op": "max", "field": "point_index", "as": "last_index"}], "groupby": ["order", "solver"]},
        {"filter": "isValid(datum.tol) || datum.point_index == datum.last_index"},
    ]
    # `order: False` joins the points in the order of the rows, since a tighter tolerance can take less time.
    layers = [
        {
            "mark": {"type": "area", "opacity": 0.2, "order": False},
            "encoding": path_encoding | {"y": y | {"field": "error_low", "stack": None}, "y2": {"field": "error_high"}},
        },
        vega.build_target_rule("y", summary.target),
        {"mark": {"type": "line", "strokeWidth": 1.5, "order": False}, "encoding": path_encoding | {"y": y}},
        {
            "transform": marker_filter,
            "mark": {"type": "point", "filled": True, "size": 40, "opacity": 0.85},
            "encoding": {
                "x": x,
                "y": y,
                **vega.encode_solver_markers(solvers),
                "tooltip": vega.encode_tooltip("solver", "tol", **{x_column: ".3~g"}, error=".1e"),
            },
        },
    ]
    limits = f"{formatting.format_gap(_get_min_error(summary))} to {formatting.format_gap(MAX_ERROR)}"
    caption = (
        "The relative error of the primal objective. A line is the median of the repeats or seeds, and its band their "
        "range. A solver with tolerances has a marker for each tolerance. The dashed line is the target; errors are "
        f"clipped to the range {limits}.{note}"
    )
    spec = vega.build_facet_spec(layers, rows.order.nunique(), independent_axes="xy")
    return Figure(title, caption, spec, rows, tuple(curves.columns))
