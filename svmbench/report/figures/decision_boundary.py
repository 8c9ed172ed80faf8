"""Problems that fit in a plane, drawn with the optimum's boundary or tube, and each row's role."""

from itertools import islice

import numpy as np
import pandas as pd

from ...model.formulations.formulation import Task
from ...model.levels import find_best_rho
from ...model.problem import Problem
from ...model.solution import Solution
from ...model.verdicts import Role
from ...numerics.arrays import MAX_VALUE, Array, as_dense
from ..summary import Summary
from . import vega
from .vega import Figure

_MAX_PROBLEMS = 24
_GRID_SIZE = 70
_ROLE_SHAPES = {Role.ESSENTIAL: "circle", Role.OPTIONAL: "diamond", Role.UNDECIDED: "triangle-up", Role.NEVER: "circle"}
_SIDE_COLORS = {"class +1": "#b8793a", "class −1": "#4f7f96", "no class": "#3f9c7c"}
_RING_COLOR = "#c2185b"
_ROLE_SIZES = {Role.ESSENTIAL: 45, Role.OPTIONAL: 110, Role.UNDECIDED: 80, Role.NEVER: 16}


def build_boundary_figure(summary: Summary) -> Figure | None:
    if not (plot_data := summary.results.get_plot_data()):
        return None
    tables = [
        _build_plot_rows(problem, solution, np.asarray(roles)).assign(
            problem=name, support_of=_list_row_solvers(summary, name, problem.n)
        )
        for name, (problem, solution, roles) in islice(plot_data.items(), _MAX_PROBLEMS)
    ]
    rows = vega.paginate_table(
        pd.concat(tables), "problem", vega.PANELS_PER_PAGE, vega.build_problem_labels(summary.runs)
    )
    scale, axis = {"zero": False, "nice": False}, {"grid": False, "tickCount": 5}
    # The panels share their axis titles.
    axis_titles = {_get_axis_titles(problem) for problem, _, _ in plot_data.values()}
    position_encoding = {
        channel: {"field": channel, "type": "quantitative", "title": title, "scale": scale, "axis": axis}
        for channel, title in zip("xy", axis_titles.pop() if len(axis_titles) == 1 else (None, None), strict=True)
    }
    sides = [side for side in _SIDE_COLORS if (rows.side == side).any()]
    class_scale = {"domain": sides, "range": [_SIDE_COLORS[side] for side in sides]}
    class_legend = None if sides == ["no class"] else {"symbolStrokeWidth": 0}
    is_never_support = f"datum.role == '{Role.NEVER}'"
    points = {
        "transform": [{"filter": "datum.role"}],
        "mark": {"type": "point", "filled": True, "stroke": vega.TEXT_COLOR, "opacity": 1},
        "encoding": {
            **position_encoding,
            "color": {"field": "side", "scale": class_scale, "legend": class_legend},
            "shape": {
                "field": "role",
                "scale": {"domain": [*map(str, _ROLE_SHAPES)], "range": [*_ROLE_SHAPES.values()]},
            },
            "size": {
                "field": "role",
                "type": "ordinal",
                "scale": {"type": "ordinal", "domain": [*map(str, _ROLE_SIZES)], "range": [*_ROLE_SIZES.values()]},
            },
            "strokeWidth": {"condition": {"test": is_never_support, "value": 0}, "value": 0.7},
            "fillOpacity": {"condition": {"test": is_never_support, "value": 0.7}, "value": 0.9},
            "tooltip": vega.encode_tooltip("row", "side", "role", alpha=".4~g"),
        },
    }
    is_marked = r"markedSolver && indexof(split(datum.support_of, '\u2028'), markedSolver) >= 0"
    # Vega warns about a layer without rows, so the other rows have rings of size 0.
    rings = {
        "transform": [{"filter": "datum.role"}],
        "mark": {"type": "point", "color": _RING_COLOR, "strokeWidth": 1.4, "opacity": 1},
        "encoding": position_encoding | {"size": {"condition": {"test": is_marked, "value": 190}, "value": 0}},
    }
    contours = {
        "transform": [{"filter": "!datum.role"}],
        "mark": {"type": "line", "color": vega.TEXT_COLOR, "strokeWidth": 1.2},
        "encoding": {
            **position_encoding,
            "detail": {"field": "curve"},
            "order": {"field": "row", "type": "quantitative"},
            "strokeDash": {
                "field": "level",
                "scale": {"domain": [0, -1, 1], "range": [[1, 0], [4, 3], [4, 3]]},
                "legend": None,
            },
        },
    }
    caption = (
        "The optimum: its boundary f = 0 (solid) and margins (dashed); for regression, f against the feature "
        "(solid) and its tube (dashed). A row is essential if it is a support vector in every optimal solution, "
        "optional if in some, and never if in none."
    )
    if len(plot_data) > _MAX_PROBLEMS:
        caption += f" These are the first {_MAX_PROBLEMS} of {len(plot_data):,}."
    spec = vega.build_facet_spec([rings, points, contours], len(tables), height=270, independent_axes="xy")
    csv_columns = ("problem", "row", "x", "y", "side", "role", "alpha", "support_of", "curve", "level")
    return Figure("Boundaries and roles", caption, spec, rows, csv_columns)


def _get_axis_titles(problem: Problem) -> tuple[str, str]:
    return ("feature", "y") if problem.task == Task.REGRESSION else ("feature 1", "feature 2")


def _list_row_solvers(summary: Summary, problem_id: str, row_count: int) -> pd.Series:
    """Return, for each row, the solvers whose support set contains it, one on each line."""
    from ...certificate.certificate import get_support_mask  # loads numba

    runs = summary.attempts[(summary.attempts.problem == problem_id) & summary.attempts.n_support.notna()]
    masks = {solver: get_support_mask(summary.results.solution(problem_id, solver)) for solver in runs.solver}
    row_solvers = ([solver for solver, mask in masks.items() if mask[row]] for row in range(row_count))
    return pd.Series(map(vega.LINE_SEPARATOR.join, row_solvers))


def _build_plot_rows(problem: Problem, solution: Solution, roles: Array) -> pd.DataFrame:
    """Return a table of the problem's rows, followed by the vertices of each curve."""
    solution, X = solution.bind_problem(problem), as_dense(problem.X)
    is_regression = problem.task == Task.REGRESSION
    positions = np.column_stack([X, problem.y]) if is_regression else X
    sides = np.where(problem.y > 0, "class +1", "class −1") if problem.task == Task.CLASSIFICATION else "no class"
    alpha = solution.dual_coef if is_regression else solution.alpha
    points = {"x": positions[:, 0], "y": positions[:, 1], "side": sides, "role": roles, "alpha": alpha}
    spans = np.ptp(positions, axis=0)
    padding = 0.06 * np.where(spans > 0, spans, np.abs(positions[0]) + 1)
    grid = np.linspace(positions.min(axis=0) - padding, positions.max(axis=0) + padding, _GRID_SIZE)
    grid = grid.clip(-MAX_VALUE, MAX_VALUE)
    trace_curves = _trace_tube if is_regression else _trace_contours
    curves = trace_curves(solution, grid, _compute_margin(problem, solution))
    vertices = [
        {"x": line[:, 0], "y": line[:, 1], "level": level, "curve": index} for index, (level, line) in enumerate(curves)
    ]
    # The grid's corners belong to no curve, and extend the scales so that no point lies on an axis.
    corners = {"x": grid[[0, -1], 0], "y": grid[[0, -1], 1], "level": 0, "curve": [-1, -2]}
    return pd.concat(map(pd.DataFrame, [points, *vertices, corners])).reset_index(names="row")


def _compute_margin(problem: Problem, solution: Solution) -> float:
    """The value of |f|, or for regression of |y − f|, on the margin."""
    form = problem.form
    if form.has_rho:
        excess = form.signs * solution.decision_function(problem.X)[form.rows] - form.linear_terms
        return abs(find_best_rho(form, excess))
    return problem.epsilon if form.is_paired else float(form.linear_terms[0])


def _trace_contours(solution: Solution, grid: Array, margin: float) -> list[tuple[int, Array]]:
    """Return the curves on which f is 0, −`margin` and `margin`, each with that sign."""
    from contourpy import contour_generator  # most reports have no such figure

    x, y = np.meshgrid(*grid.T)
    f = solution.decision_function(np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)
    if not np.ptp(f) > 1e-9:  # w is 0, and the contours would trace rounding errors
        return []
    generator = contour_generator(x, y, f)
    signs = (0, -1, 1) if margin else (0,)
    return [(sign, np.asarray(line)) for sign in signs for line in generator.lines(sign * margin)]


def _trace_tube(solution: Solution, grid: Array, margin: float) -> list[tuple[int, Array]]:
    f = solution.decision_function(grid[:, :1])
    return [(sign, np.column_stack([grid[:, 0], f + sign * margin])) for sign in (0, -1, 1)]
