"""Figures of the solutions' accuracy: objective errors and distances from w*."""

import json
from typing import Any

import numpy as np
import pandas as pd

from ...model.verdicts import CERTIFIED_VERDICTS, Verdict
from .. import formatting
from ..summary import Summary
from . import vega
from .vega import Figure, Spec

_NO_MODEL_POSITION = 1e3  # on the axis of objective errors, which are clipped to 1


def build_default_accuracy_figure(summary: Summary) -> Figure:
    runs = summary.default_runs
    errors = pd.concat(
        runs[["problem", "solver"]].assign(objective=objective, error=runs[f"default_{objective}_error"])
        for objective in ("primal", "dual")
    )
    errors = errors.dropna(subset="error", ignore_index=True)
    rows = errors.assign(
        position=errors.error.clip(vega.LOG_AXIS_MIN, 1),
        jitter=_compute_jitter(errors),
        label=errors.objective + " objective",
        order=(errors.objective == "dual").astype(int),
    )
    x = vega.encode_log_axis("position", "relative error", ".0e", domain=[vega.LOG_AXIS_MIN / 3, 3], nice=False)
    x["axis"] |= vega.build_tick_settings([10.0**power for power in range(-15, 1, 3)])
    x["axis"]["labelExpr"] = "datum.value == 1 ? '≥ 1' : format(datum.value, '.0e')"
    points = _build_strip_layer(summary, x=x, tooltip=vega.encode_tooltip("problem", "solver", error=".1e"))
    spec = vega.build_facet_spec([points], rows.order.nunique(), independent_axes="")
    spec["spec"] |= {"width": 380, "height": {"step": 32}}
    caption = (
        "The distance of each solver's primal and dual objective from the optimum when it is given no tolerance; one "
        "mark a problem. Libraries choose their defaults for different purposes, so this is not scored. A solver that "
        "returns no α has no dual objective."
    )
    return Figure("Accuracy at default settings", caption, spec, rows, ("problem", "solver", "objective", "error"))


def build_objective_error_figure(summary: Summary) -> Figure:
    runs = summary.scored_runs[summary.scored_runs.verdict != Verdict.INFEASIBLE]
    rows = runs[["problem", "solver", "verdict"]].assign(
        error=runs.primal_error,
        position=runs.primal_error.abs().clip(vega.LOG_AXIS_MIN, 1).fillna(_NO_MODEL_POSITION),
        jitter=_compute_jitter(runs),
    )
    x = vega.encode_log_axis(
        "position",
        "relative error of the objective",
        ".0e",
        domain=[vega.LOG_AXIS_MIN / 3, _NO_MODEL_POSITION * 8],
        nice=False,
    )
    x["axis"] |= vega.build_tick_settings([*(10.0**power for power in range(-15, 1, 3)), _NO_MODEL_POSITION])
    x["axis"]["labelExpr"] = "datum.value > 1 ? 'none' : datum.value == 1 ? '≥ 1' : format(datum.value, '.0e')"
    is_certified = f"indexof({json.dumps(CERTIFIED_VERDICTS)}, datum.verdict) >= 0"
    points = _build_strip_layer(
        summary,
        x=x,
        shape={"condition": {"test": is_certified, "value": "circle"}, "value": vega.CROSS_SHAPE},
        tooltip=vega.encode_tooltip("problem", "solver", "verdict", error=".1e"),
    )
    spec = {"width": 800, "height": {"step": 32}, "layer": [vega.build_target_rule("x", summary.target), points]}
    caption = (
        "Each model's objective, recomputed from the data, against the optimum; one mark a problem. A cross "
        "is a run that was not right, under “none” if it gave no model. The dashed line is the target."
    )
    return Figure("Objective errors", caption, spec, rows, ("problem", "solver", "verdict", "error"))


def build_w_distance_figure(summary: Summary) -> Figure:
    runs = summary.attempts[summary.attempts.verdict != Verdict.INFEASIBLE]
    finite_runs = runs[np.isfinite(runs[["w_distance", "w_error"]].astype(float)).all(axis=1)]
    rows = finite_runs[["problem", "solver", "verdict"]].assign(
        distance=finite_runs.w_distance.clip(lower=vega.LOG_AXIS_MIN),
        bound=finite_runs.w_error.clip(lower=vega.LOG_AXIS_MIN),
    )
    x, y = (
        vega.encode_log_axis("bound", "proved bound on ‖w − w*‖", ".0e"),
        vega.encode_log_axis("distance", "‖w − w*‖", ".0e"),
    )
    diagonal = {
        "transform": [
            {"aggregate": [{"op": op, "field": "bound", "as": op} for op in ("min", "max")]},
            {"fold": ["min", "max"], "as": ["end", "bound"]},
            {"filter": "datum.bound > 0"},
            {"calculate": "datum.bound", "as": "distance"},
        ],
        "mark": {"type": "line", "strokeDash": [4, 3], "strokeWidth": 1, "color": vega.MUTED_COLOR},
    }
    points = {
        "mark": {"type": "point", "filled": True, "size": 70, "opacity": 0.8},
        "encoding": {
            **vega.encode_solver_markers(summary.solver_names),
            "tooltip": vega.encode_tooltip("problem", "solver", "verdict", distance=".1e", bound=".1e"),
        },
    }
    spec = {"width": 800, "height": 340, "encoding": {"x": x, "y": y}, "layer": [diagonal, points]}
    caption = (
        "The weight vector w* is unique, and a solution's gap bounds its distance from it. So marks lie under the "
        "dashed line, where distance equals bound, to within the accuracy of w* itself."
    )
    if omitted_count := len(runs) - len(finite_runs):
        omitted_runs = formatting.format_count(omitted_count, "run")
        caption += f" Omitted, with no model or no finite bound: {omitted_runs}."
    return Figure("Distance from w*", caption, spec, rows, tuple(rows.columns))


def _build_strip_layer(summary: Summary, **encoding: Any) -> Spec:
    """Return one strip of points for each solver, spread vertically by the column `jitter`."""
    return {
        "mark": {"type": "point", "size": 40, "opacity": 0.8, "yOffset": {"expr": "20 * datum.jitter - 10"}},
        "encoding": {
            "y": vega.encode_solver_axis("solver", grid=True, tickBand="extent"),
            "color": vega.encode_solver_channel(summary.solver_names, "color", legend=False),
            **encoding,
        },
    }


def _compute_jitter(rows: pd.DataFrame) -> pd.Series:
    """A golden-ratio sequence in [0, 1) is deterministic, and evenly spaced for any number of rows of a solver."""
    return (rows.groupby("solver").cumcount() * 0.618 + 0.5) % 1
