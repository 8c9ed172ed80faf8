"""Vega-Lite helpers. A figure is a specification and its rows, which both the page and the exports render."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd

from .. import formatting
from ..escaping import replace_control_characters

Spec = dict[str, Any]

# Okabe and Ito's colours without their yellow, which has little contrast on white, then five of Paul Tol's.
SOLVER_COLORS = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9",
    "#222222", "#882255", "#999933", "#332288", "#999999", "#663333",
)  # fmt: skip
# Shapes distinguish solvers where colour cannot. With 7 shapes and 12 colours, 84 solvers have distinct markers.
SHAPE_SYMBOLS = {
    "circle": "●", "square": "■", "triangle-up": "▲", "diamond": "◆",
    "triangle-down": "▼", "triangle-right": "►", "triangle-left": "◄",
}  # fmt: skip
LINE_SEPARATOR = "\u2028"  # in a label; `replace_control_characters` keeps it, unlike a newline
CROSS_SHAPE = "M-1,-1L1,1M-1,1L1,-1"
BACKGROUND_COLOR = "#ffffff"
TEXT_COLOR = "#1f2933"
MUTED_COLOR = "#5f6b76"
LOG_AXIS_MIN = 1e-16  # the position of an error of zero on a logarithmic axis
PANELS_PER_PAGE = 6
_LABEL_LINES_EXPRESSION = r"split(datum.label, '\u2028')"

_CONFIG = {
    "background": BACKGROUND_COLOR,
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None},
    "axis": {
        "labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal",
        "labelColor": TEXT_COLOR, "titleColor": MUTED_COLOR,
        "gridColor": "#e9ecef", "domainColor": "#aab2ba", "tickColor": "#aab2ba",
    },
    "legend": {
        "orient": "bottom", "title": None, "labelFontSize": 12, "labelColor": TEXT_COLOR, "labelLimit": 220,
        "symbolOpacity": 1, "symbolBaseFillColor": MUTED_COLOR,
        "columnPadding": 16, "layout": {"bottom": {"direction": "vertical", "margin": 6}},
    },
    "header": {"title": None, "labelFontSize": 11, "labelColor": TEXT_COLOR, "labelLimit": 320, "labelPadding": 6},
    "title": {"fontSize": 12, "fontWeight": "normal", "color": TEXT_COLOR, "anchor": "start"},
    "facet": {"spacing": 24},
}  # fmt: skip


@dataclass(frozen=True)
class Figure:
    """`data` may have a column `page`; one page is drawn at a time. Hiding a solver drops the rows that name it.

    `csv_columns` are those that the page saves, after the top-level transforms of `spec`. It omits a row that lacks the
    first of them.
    """

    title: str
    caption: str
    spec: Spec
    data: pd.DataFrame
    csv_columns: tuple[str, ...] = ()

    def iter_pages(self) -> Iterator[pd.DataFrame]:
        if "page" in self.data:
            yield from (rows for _, rows in self.data.groupby("page", sort=False))
        else:
            yield self.data

    def build_spec(self, solvers: Sequence[str]) -> Spec:
        """Return the specification without its rows.

        The page overrides the parameters `visibleSolvers`, `availableWidth` (in pixels) and `markedSolver`.
        """
        visible_solvers = list(map(replace_control_characters, list_present_solvers(self.data, solvers)))
        values = {"visibleSolvers": visible_solvers, "availableWidth": 1000, "markedSolver": ""}
        params = [{"name": name, "value": value} for name, value in values.items()]
        return {**self.spec, "params": params, "config": _CONFIG}


def list_present_solvers(rows: pd.DataFrame, solvers: Sequence[str]) -> list[str]:
    """Return those of `solvers` that occur in a column of `rows` whose name contains "solver"."""
    present_solvers = set(rows.filter(like="solver").to_numpy().ravel())
    return [solver for solver in solvers if solver in present_solvers]


def serialize_columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    """Return one JSON-serialisable list per column, with None for NaN and infinity."""
    columns = {}
    for name, column in table.items():
        if formatting.is_numeric_column(column):
            values = column.to_numpy(float, na_value=np.nan)
            columns[name] = np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()
        else:
            codes, unique_values = pd.factorize(column)
            strings = [replace_control_characters(str(value)) for value in unique_values]
            columns[name] = np.array([*strings, None], dtype=object)[codes].tolist()
    return columns


def assign_solver_markers(solvers: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Return each solver's colour and shape."""
    return dict(zip(solvers, zip(cycle(SOLVER_COLORS), cycle(SHAPE_SYMBOLS)), strict=False))


def encode_solver_channel(solvers: Sequence[str], channel: str, legend: bool = True) -> Spec:
    """Return the encoding of the solver in `channel`, which is "color" or "shape"."""
    values = islice(cycle(SOLVER_COLORS if channel == "color" else SHAPE_SYMBOLS), len(solvers))
    legend_entry_width = 40 + 6.5 * min(34, max(map(len, solvers)))
    legend_columns = f"max(1, floor(min(availableWidth, 1000) / {legend_entry_width}))"
    return {
        "field": "solver",
        "scale": {"domain": list(map(replace_control_characters, solvers)), "range": list(values)},
        "legend": {"values": {"expr": "visibleSolvers"}, "columns": {"expr": legend_columns}} if legend else None,
    }


def encode_solver_markers(solvers: Sequence[str]) -> Spec:
    return {channel: encode_solver_channel(solvers, channel) for channel in ("color", "shape")}


def encode_log_axis(field: str, title: str | None, number_format: str = "~g", **scale: Any) -> Spec:
    axis = {
        "format": number_format, "tickCount": 5, "labelOverlap": "greedy", "labelSeparation": 6,
        "gridOpacity": {"expr": "datum.label ? 1 : 0"},
    }  # fmt: skip
    return {"field": field, "type": "quantitative", "title": title, "scale": {"type": "log", **scale}, "axis": axis}


def build_tick_settings(values: list[float]) -> Spec:
    """Return axis settings with a tick at each of `values`. Vega drops ticks in excess of `tickCount`."""
    return {"values": values, "tickCount": 100}


def encode_time_axis(title: str | None) -> Spec:
    encoding = encode_log_axis("seconds", title, nice=False, padding=12)
    label = "datum.value < 1 ? format(datum.value * 1000, '~g') + ' ms' : format(datum.value, '~g') + ' s'"
    encoding["axis"]["labelExpr"] = f"datum.label ? ({label}) : ''"
    return encoding


def encode_solver_axis(field: str, **axis: Any) -> Spec:
    defaults = {"ticks": False, "domain": False, "labelFontSize": 12, "labelPadding": 6, "labelLimit": 130}
    return {"field": field, "title": None, "scale": {"domain": {"expr": "visibleSolvers"}}, "axis": defaults | axis}


def build_column_label_settings(solvers: Sequence[str], column_width: float) -> Spec:
    """Return axis settings for solver names above the columns, rotated if they exceed `column_width` pixels."""
    fits = 6 * max(map(len, solvers)) <= column_width
    return {"orient": "top", "labelAngle": 0 if fits else -35, "labelAlign": "center" if fits else "left"}


def encode_problem_axis() -> Spec:
    """Return the encoding of the columns `label` and `order`, which `paginate_table` adds."""
    axis = {
        "ticks": False, "domain": False, "labelPadding": 8, "labelLimit": {"expr": "availableWidth < 600 ? 170 : 340"},
        "labelExpr": _LABEL_LINES_EXPRESSION, "labelLineHeight": 12,
        "labelOffset": {"expr": f"6 - 6 * length({_LABEL_LINES_EXPRESSION})"},
    }  # fmt: skip
    return {"field": "label", "title": None, "sort": {"field": "order", "op": "min"}, "axis": axis}


def build_target_rule(channel: str, target: float) -> Spec:
    return {
        "transform": [{"aggregate": [{"op": "count", "as": "rows"}], "groupby": []}],
        "mark": {"type": "rule", "strokeDash": [4, 3], "color": MUTED_COLOR},
        "encoding": {channel: {"datum": target, "type": "quantitative"}},
    }


def encode_tooltip(*text_fields: str, **number_formats: str) -> list[Spec]:
    """List `text_fields`, then the numeric fields that are the keys of `number_formats`."""
    numeric = [
        {"field": field, "type": "quantitative", "format": number_format}
        for field, number_format in number_formats.items()
    ]
    return [*({"field": field} for field in text_fields), *numeric]


def build_facet_spec(layers: list[Spec], panel_count: int, height: int = 220, independent_axes: str = "x") -> Spec:
    """Return one panel per `label`, with its own scale on each axis in `independent_axes`."""
    header = {"labelExpr": _LABEL_LINES_EXPRESSION, "labelLineHeight": 14, "labelBaseline": "bottom"}
    return {
        "facet": {"field": "label", "sort": {"field": "order", "op": "min"}, "header": header},
        "columns": min(panel_count, 3),
        "spec": {"width": 270 if panel_count > 1 else 440, "height": height, "layer": layers},
        "resolve": {
            "scale": dict.fromkeys(independent_axes, "independent"),
            "axis": dict.fromkeys("xy", "independent"),
        },
    }


def build_problem_labels(runs: pd.DataFrame, max_line_length: int = 0) -> dict[str, str]:
    """Return a label for each problem id, with the settings on a second line if the id exceeds `max_line_length`.

    The default wraps every label, which panels need in order to align.
    """
    return {
        row.problem: LINE_SEPARATOR.join(filter(None, formatting.split_problem_id(row)))
        for row in runs[["problem", "dataset", "part"]].drop_duplicates("problem").itertuples()
        if len(row.problem) > max_line_length
    }


def paginate_table(table: pd.DataFrame, key: str, page_size: int, labels: Mapping[str, str]) -> pd.DataFrame:
    """Add the columns `order`, `label` and `page`, with `page_size` values of `key` per page, in order of appearance.

    A value of `key` that is not in `labels` is its own label.
    """
    indices, names = pd.factorize(table[key])
    titles = [
        f"{start + 1}–{min(start + page_size, len(names))} of {len(names)}: "
        f"{formatting.truncate_middle(names[start], 50)} …"
        for start in range(0, len(names), page_size)
    ]
    label_column = np.array([replace_control_characters(labels.get(name, name)) for name in names], dtype=object)
    page_column = np.array(titles, dtype=object)
    return table.assign(order=indices, label=label_column[indices], page=page_column[indices // page_size])
