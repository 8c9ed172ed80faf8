"""Figures of solve times: performance profiles, time against accuracy, and scaling."""

import pandas as pd

from .. import formatting
from ..scaling import has_size_range
from ..summary import Summary
from . import vega
from .vega import Figure


def build_profile_figure(summary: Summary) -> Figure:
    """Dolan and Moré's performance profile. Vega transforms compute it, so that it updates when a solver is hidden."""
    runs, solvers = summary.ranked_runs, summary.solver_names
    times = runs[["problem", "solver", "seconds"]]
    # Two sentinel rows per solver, which are not counted as problems, extend its curve to both edges of the plot.
    edges = [pd.DataFrame({"solver": runs.solver.unique(), "edge": edge}) for edge in ("left", "right")]
    transform = [
        {"joinaggregate": [{"op": "min", "field": "seconds", "as": "best"}], "groupby": ["problem"]},
        {"joinaggregate": [{"op": "valid", "field": "problem", "as": "problems"}], "groupby": ["solver"]},
        {"filter": "datum.edge || datum.seconds > 0"},
        {"calculate": "datum.edge ? 1 : datum.seconds / datum.best", "as": "ratio"},
        {"joinaggregate": [{"op": "max", "field": "ratio", "as": "largest"}]},
        {
            "calculate": "datum.edge == 'right' ? pow(2, ceil(log(datum.largest) / LN2 + 0.2)) : datum.ratio",
            "as": "ratio",
        },
        {
            "window": [{"op": "valid", "field": "seconds", "as": "solved"}],
            "sort": [{"field": "ratio"}],
            "groupby": ["solver", "problems"],
        },
        {"calculate": "datum.solved / datum.problems", "as": "fraction"},
    ]
    x = vega.encode_log_axis("ratio", "time, as a multiple of the shortest", base=2, nice=False)
    x["axis"] |= {"tickCount": 12, "labelExpr": "format(datum.value, ',') + '×'"}
    y = {"field": "fraction", "type": "quantitative", "title": "problems solved", "scale": {"domain": [0, 1]}}
    curve = {
        "mark": {"type": "line", "interpolate": "step-after", "strokeWidth": 2, "opacity": 0.9},
        "encoding": {"color": vega.encode_solver_channel(solvers, "color")},
    }
    # A marker on every step would obscure the curves of a large run.
    markers = {
        "transform": [{"filter": "datum.edge || datum.solved % ceil(datum.problems / 12) == 0"}],
        "mark": {"type": "point", "filled": True, "size": 45, "opacity": 1},
        "encoding": {
            **vega.encode_solver_markers(solvers),
            "tooltip": vega.encode_tooltip("solver", ratio=".3~g", fraction=".0%"),
        },
    }
    spec = {
        "width": 800,
        "height": 320,
        "transform": transform,
        "encoding": {"x": x, "y": y | {"axis": {"format": "%", "tickCount": 5}}},
        "layer": [curve, markers],
    }
    caption = (
        "How many of its ranked problems each solver got right within a multiple of the shortest time. Higher and "
        "further left is better. Hide the best solver to compare the rest."
    )
    csv_columns = ("problem", "solver", "seconds", "ratio", "fraction")
    return Figure("Performance profile", caption, spec, pd.concat([times, *edges]), csv_columns)


def build_time_accuracy_figure(summary: Summary) -> Figure:
    steps, solvers = summary.results.steps, summary.solver_names
    # The convergence figures show the iterative solvers.
    is_iterative = summary.ranked_runs.solver.isin(steps.solver[steps.iterate.notna()].unique())
    runs = summary.ranked_runs[~is_iterative]
    problem_count = runs.problem.nunique()
    timed_steps = steps[steps.gap.notna() & (steps.seconds > 0)].merge(runs[["problem", "solver"]])
    points = timed_steps.groupby(["problem", "solver", "tol"], sort=False, dropna=False)[["seconds", "gap"]].median()
    runs = runs[runs.problem.isin(timed_steps.problem)]
    # The left join keeps one row for a solver with no points, which is drawn as a note in the corner.
    rows = runs[["problem", "solver", "verdict"]].merge(points.reset_index(), how="left")
    rows = rows.assign(gap=rows.gap.clip(vega.LOG_AXIS_MIN, 1))
    rows = vega.paginate_table(rows, "problem", vega.PANELS_PER_PAGE, vega.build_problem_labels(summary.runs))
    y = vega.encode_log_axis("gap", "proved gap", ".0e", domain=[vega.LOG_AXIS_MIN, 1])
    y["axis"] |= vega.build_tick_settings([10.0**power for power in range(-15, 1, 3)])
    y["axis"]["labelExpr"] = "datum.value == 1 ? '1' : datum.label"
    position_encoding = {"x": vega.encode_time_axis(None), "y": y}
    tooltip_encoding = {"tooltip": vega.encode_tooltip("solver", "tol", seconds=".3~g", gap=".1e")}
    tolerance_filter = [{"filter": "isValid(datum.tol) && isValid(datum.gap)"}]
    layers = [
        vega.build_target_rule("y", summary.target),
        {
            "transform": tolerance_filter,
            "mark": {"type": "line", "strokeWidth": 1.5, "opacity": 0.8},
            "encoding": {
                **position_encoding,
                "color": vega.encode_solver_channel(solvers, "color"),
                "order": {"field": "tol", "type": "quantitative"},
            },
        },
        {
            "transform": tolerance_filter,
            "mark": {"type": "point", "filled": True, "size": 50, "opacity": 1},
            "encoding": position_encoding | vega.encode_solver_markers(solvers) | tooltip_encoding,
        },
        {
            "transform": [{"filter": "!isValid(datum.tol) && isValid(datum.gap)"}],
            "mark": {"type": "point", "size": 110, "strokeWidth": 1.5, "opacity": 1},
            "encoding": position_encoding | vega.encode_solver_markers(solvers) | tooltip_encoding,
        },
        {
            "transform": [
                {"filter": "!isValid(datum.gap)"},
                {"window": [{"op": "row_number", "as": "line"}], "groupby": []},
                {"calculate": "datum.solver + ': ' + datum.verdict", "as": "note"},
            ],
            "mark": {"type": "text", "align": "left", "x": 4, "y": {"expr": "226 - 12 * datum.line"}, "fontSize": 10},
            "encoding": {"text": {"field": "note"}, "color": vega.encode_solver_channel(solvers, "color")},
        },
    ]
    caption = (
        "Each line follows one solver as its tolerance is tightened; a hollow marker is its default setting. Lower "
        f"and further left is better. The dashed line is the target, {formatting.format_gap(summary.target)}. "
        "A solver with nothing to draw is named in the corner."
    )
    if omitted_count := problem_count - runs.problem.nunique():
        omitted_problems = formatting.format_count(omitted_count, "problem")
        caption += f" Left out, as infeasible or with no solution returned: {omitted_problems}."
    if is_iterative.any():
        caption += " Iterative solvers are in the convergence figures."
    spec = vega.build_facet_spec(layers, rows.order.nunique())
    return Figure("Time against accuracy", caption, spec, rows, ("problem", "solver", "tol", "seconds", "gap"))


def build_scaling_figure(summary: Summary) -> Figure | None:
    """Plot time against size for each sweep of n or d; if there is no sweep, plot all problems against n."""
    # The pairs of classes of one data set differ in size, but are no sample of sizes.
    if summary.ranked_runs.dataset.nunique() < 2:
        return None
    if len(summary.sweeps):
        runs = summary.sweeps.assign(sweep=summary.sweeps.sweep + ": against " + summary.sweeps.variable)
        caption = "Time to the target as the rows n or the features d grow, and all else stays the same."
    else:
        runs = summary.ranked_runs.assign(sweep="ranked problems, against n", size=summary.ranked_runs.n)
        runs = runs[has_size_range(runs)]
        caption = "Median time to the target against the number of rows. These problems differ in more than size."
    runs = runs[runs.groupby("sweep").seconds.transform("count") > 0]
    groups = runs.assign(has_failure=runs.seconds.isna().astype(int)).groupby(["sweep", "solver", "size"], sort=False)
    sizes = groups.agg({"seconds": "median", "has_failure": "max"})
    labels = {sweep: sweep.replace(" ", vega.LINE_SEPARATOR, 1) for sweep in runs.sweep if len(summary.sweeps)}
    rows = vega.paginate_table(sizes.reset_index(), "sweep", vega.PANELS_PER_PAGE, labels)
    x = vega.encode_log_axis("size", None, "~s", nice=False, padding=12)
    position_encoding = {
        "x": x,
        "y": vega.encode_time_axis("time"),
        "tooltip": vega.encode_tooltip("solver", size=",", seconds=".3~g"),
    }
    solvers = summary.solver_names
    time_filter = [{"filter": "datum.seconds > 0"}]
    color_encoding = {"color": vega.encode_solver_channel(solvers, "color")}
    layers = [
        {
            "transform": time_filter,
            "mark": {"type": "line", "strokeWidth": 1.5, "opacity": 0.8 if len(summary.sweeps) else 0.0},
            "encoding": position_encoding | color_encoding,
        },
        {
            "transform": time_filter,
            "mark": {"type": "point", "filled": True, "size": 55, "opacity": 1},
            "encoding": position_encoding | vega.encode_solver_markers(solvers),
        },
        {
            "transform": [
                {"window": [{"op": "sum", "field": "has_failure", "as": "failure_index"}], "groupby": ["size"]}
            ],
            "mark": {
                "type": "point",
                "shape": vega.CROSS_SHAPE,
                "opacity": 1,
                "y": -6,
                "xOffset": {"expr": "7 * datum.failure_index - 7"},
            },
            "encoding": {
                "x": x,
                "size": {"condition": {"test": "datum.has_failure", "value": 45}, "value": 0},
                "tooltip": vega.encode_tooltip("solver", size=","),
                **color_encoding,
            },
        },
    ]
    spec = vega.build_facet_spec(layers, rows.order.nunique(), independent_axes="xy")
    caption += " A cross at the top is a run that was not right."
    return Figure("Scaling", caption, spec, rows, ("sweep", "solver", "size", "seconds", "has_failure"))
