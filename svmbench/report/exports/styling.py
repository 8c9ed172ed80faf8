"""Restyles a figure's Vega-Lite specification for print: solvers differ without colour, and axes fit the data."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import cycle, islice
from math import ceil, floor, log10

import numpy as np
import pandas as pd

from ..figures.vega import CROSS_SHAPE, Spec, build_tick_settings
from .key import FONT_SIZE, INK_COLOR

CIRCLE = "M0.9,0A0.9,0.9,0,0,1,-0.9,0A0.9,0.9,0,0,1,0.9,0Z"
# The first seven are those of the page. With 13 shapes and 8 dashes, 104 solvers have distinct lines in greyscale.
SHAPES = (
    CIRCLE,
    "M-0.8,-0.8H0.8V0.8H-0.8Z",
    "M0,-1.1L1.1,0.8H-1.1Z",
    "M0,-1.2L1,0L0,1.2L-1,0Z",
    "M0,1.1L1.1,-0.8H-1.1Z",
    "M1.1,0L-0.8,1.1V-1.1Z",
    "M-1.1,0L0.8,1.1V-1.1Z",
    "M-0.3,-1.1H0.3V-0.3H1.1V0.3H0.3V1.1H-0.3V0.3H-1.1V-0.3H-0.3Z",
    "M0,-1.3L0.3,-0.4H1.25L0.5,0.15L0.8,1.05L0,0.5L-0.8,1.05L-0.5,0.15L-1.25,-0.4H-0.3Z",
    "M-1,-1H1L-1,1H1Z",
    "M-1,-1V1L1,-1V1Z",
    "M-0.4,-1.2H0.4V1.2H-0.4Z",
    "M-1.2,-0.4H1.2V0.4H-1.2Z",
)
DASHES = ((1, 0), (7, 2), (1.5, 1.5), (7, 2, 1.5, 2), (3, 3), (13, 3), (6, 2, 1.5, 2, 1.5, 2), (1.5, 4))
GUIDE_COLOR, GUIDE_WIDTH = "#555555", 0.7  # of a target or a diagonal: solid, and thinner than any solver's line
# By field and value. The colours of one field differ in lightness.
_CATEGORY_COLORS = {
    "cause": {"optional": "#b9d9e6", "threshold": "#c98a1b", "error": "#4a0d02", "undecided": "#5d636a"},
    "side": {"class +1": "#efae55", "class −1": "#17405c", "no class": "#8a8a8a"},
}
_DEFAULT_AXIS_TITLES = {"seconds": "time", "size": "size"}
_MAX_TICK_COUNT = 6
_TRAJECTORY_MARKER_COUNT = 4


def iterate_views(spec: Spec) -> Iterator[Spec]:
    """Yield `spec`, its facet's panel and its layers."""
    yield spec
    for child in [spec["spec"]] if "spec" in spec else spec.get("layer", []):
        yield from iterate_views(child)


def get_mark_type(view: Spec) -> str | None:
    return view["mark"]["type"] if "mark" in view else None


def get_field(view: Spec, channel: str) -> str:
    return str(view.get("encoding", {}).get(channel, {}).get("field", ""))


def apply_print_style(spec: Spec, rows: pd.DataFrame, solver_labels: Sequence[str], target: float) -> None:
    """Modify `spec`, in which no two layers may share a dict. `solver_labels` has a short label for every solver."""
    config = spec["config"]
    config["axis"] |= {"labelFontSize": FONT_SIZE, "titleFontSize": FONT_SIZE + 1, "titleColor": INK_COLOR}
    config["header"] |= {"labelFontSize": FONT_SIZE, "labelLimit": 0, "labelPadding": 3}
    config["legend"] |= {"labelFontSize": FONT_SIZE, "direction": "horizontal", "columnPadding": 8, "offset": 6}
    config |= {"facet": {"spacing": 10}, "text": {"fontSize": FONT_SIZE}, "padding": 1}
    has_target = any(get_mark_type(view) == "rule" for view in iterate_views(spec))
    for view in iterate_views(spec):
        encoding = view.get("encoding", {})
        encoding.pop("tooltip", None)
        for channel in encoding.keys() & {"x", "y"}:
            if "field" in encoding[channel]:
                _style_axis(encoding[channel], rows, [target] if has_target else [])
        if colors := _CATEGORY_COLORS.get(get_field(view, "color")):
            scale = encoding["color"]["scale"]
            scale["range"] = [colors[value] for value in scale["domain"]]
        if get_field(view, "color") == "solver":
            _style_solvers(view, len(solver_labels))
        elif "strokeDash" in view.get("mark", {}):
            view["mark"] |= {"strokeDash": DASHES[0], "strokeWidth": GUIDE_WIDTH, "color": GUIDE_COLOR}


def style_curves(spec: Spec, rows: pd.DataFrame) -> pd.DataFrame:
    """Restyle a figure of error against time or epochs, and return its rows with the columns that this needs.

    A tighter tolerance can take less time, so a line through all of a solver's tolerances would run backwards. It
    skips those that another one beats on both axes; their markers stay. A trajectory gets a few markers, since a dash
    pattern is hard to see on a jagged line.
    """
    # A note inside a panel would cover its lines, so the key has that text.
    layers = spec["spec"]["layer"] = [layer for layer in spec["spec"]["layer"] if get_mark_type(layer) != "text"]
    line, points = (next(layer for layer in layers if get_mark_type(layer) == kind) for kind in ("line", "point"))
    x, y = get_field(line, "x"), get_field(line, "y")
    for layer in layers:
        if get_mark_type(layer) in ("line", "area"):
            layer["encoding"].pop("order", None)
            layer["transform"] = [*layer.get("transform", []), {"filter": "!datum.is_dominated"}]
    rows = rows.sort_values(["order", x, y], kind="stable", ignore_index=True)
    curves, is_tolerance = [rows.order, rows.solver], rows.tol.notna()
    is_dominated = is_tolerance & (rows[y] > rows[y].where(is_tolerance).groupby(curves).cummin())
    log_x = np.log(rows[x].astype(float))
    progress = (log_x - log_x.groupby(curves).transform("min")) / log_x.groupby(curves).transform(np.ptp)
    has_marker = np.floor(progress * _TRAJECTORY_MARKER_COUNT).groupby(curves).diff() > 0
    if any(get_mark_type(layer) == "area" for layer in layers):
        layers.append(deepcopy(points) | {"transform": [{"filter": "datum.has_marker"}]})
    return rows.assign(is_dominated=is_dominated.astype(int), has_marker=(has_marker & ~is_tolerance).astype(int))


def _style_solvers(view: Spec, solver_count: int) -> None:
    encoding, mark = view["encoding"], view["mark"]
    encoding["color"]["legend"] = None

    def encode_channel(values: Sequence[object]) -> Spec:
        scale = {"domain": encoding["color"]["scale"]["domain"], "range": list(islice(cycle(values), solver_count))}
        return {"field": "solver", "scale": scale, "legend": None}

    # A cross would name its solver by colour alone. It becomes that solver's shape, and stays hollow.
    if get_field(view, "shape") == "solver" or mark.get("shape") == CROSS_SHAPE:
        encoding["shape"] = encode_channel(SHAPES)
    if mark["type"] == "line":
        encoding["strokeDash"] = encode_channel(DASHES)
        mark["strokeWidth"] = 1.5
    if mark["type"] == "point" and "size" in mark:
        mark["size"] *= 0.7


def _style_axis(definition: Spec, rows: pd.DataFrame, guide_values: list[float]) -> None:
    field, scale, axis = definition["field"], definition.get("scale", {}), definition.setdefault("axis", {})
    if field.startswith("solver"):
        label = "solverLabels[indexof(solverNames, datum.value)]"
        axis |= {"labelExpr": label, "labelFontSize": FONT_SIZE, "labelLimit": 0}
    elif field == "label":
        axis["labelLimit"] = 0
    elif scale.get("base") == 2:
        axis |= build_tick_settings([2.0**power for power in range(64)]) | {"labelOverlap": "parity"}
    elif scale.get("type") == "log" and "domain" in scale:
        _fit_log_axis(scale, axis, [*rows[field].dropna(), *guide_values] or [1.0])
    elif scale.get("type") == "log":
        scale |= {"nice": False, "padding": 8}
        axis |= _choose_log_ticks(rows, field.removesuffix("_low"))  # a band and its line must agree on their axis
    if field in _DEFAULT_AXIS_TITLES:
        definition["title"] = definition.get("title") or _DEFAULT_AXIS_TITLES[field]


def _choose_log_ticks(rows: pd.DataFrame, field: str) -> Spec:
    """Return the sparsest ticks that give every panel at least two. Vega's own can leave a panel with one label."""
    if (rows := rows[rows[field] > 0]).empty:
        return {}
    exponents = np.log10(rows[field].astype(float))
    min_decades = exponents.groupby(rows.get("order", exponents * 0)).agg(np.ptp).min()
    if min_decades < 0.7:
        return {}
    mantissas = (1,) if min_decades >= 2 else (1, 3) if min_decades >= 1 else (1, 2, 5)
    powers = range(floor(exponents.min()) - 1, ceil(exponents.max()) + 16)  # a guide line can extend the axis
    ticks = [float(f"{mantissa}e{power}") for power in powers for mantissa in mantissas]
    return build_tick_settings(ticks) | {"labelOverlap": "parity"}


def _fit_log_axis(scale: Spec, axis: Spec, values: list[float]) -> None:
    """Errors are clipped to 1, so a larger value is a position with a label of its own, such as "none"."""
    errors = [value for value in values if value <= 1] or [1.0]
    low, high = floor(log10(min(errors))), ceil(log10(max(errors)))
    ticks = [10.0**power for power in range(high, low - 1, -ceil((high - low + 1) / _MAX_TICK_COUNT))]
    axis["values"] = sorted({*ticks, *(value for value in values if value > 1)})
    scale |= {"domain": [10.0**low / 2, max(10.0**high, *values) * 2], "nice": False}
