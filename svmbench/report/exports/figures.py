"""The report's figures as SVG and PDF, exactly one column or one page wide, each with a key."""

import json
from collections.abc import Iterator
from math import ceil
from string import ascii_lowercase
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import vl_convert

from ..escaping import replace_control_characters
from ..figures import vega
from ..figures.vega import LINE_SEPARATOR, Figure, Spec
from ..summary import Summary
from . import styling
from .key import FONT_SIZE, draw_key
from .key_entries import list_marker_entries, list_notes, list_solver_entries
from .styling import get_field, iterate_views
from .text_layout import (
    COLUMN_INCHES,
    MAX_HEIGHT_INCHES,
    PAGE_INCHES,
    describe_shortened_names,
    estimate_width,
    shorten_solver_names,
    wrap_text,
)

PIXELS_PER_INCH = 100  # so the smallest text, of FONT_SIZE pixels, is 7.2 pt
_COLUMN_WIDTH, _PAGE_WIDTH = round(COLUMN_INCHES * PIXELS_PER_INCH), round(PAGE_INCHES * PIXELS_PER_INCH)
_MAX_PLOT_HEIGHT = MAX_HEIGHT_INCHES * PIXELS_PER_INCH - 140  # the rest is for axes and the key
_MIN_LABEL_WIDTH, _CELL_WIDTH = 200, 54  # in the grid of verdicts
_MAX_COLUMN_SOLVERS = 8  # in a figure that is one column wide, or in the columns of one page of a grid


class PrintedFigure(NamedTuple):
    svg: str
    pdf: bytes


def iterate_pages(name: str, figure: Figure, summary: Summary) -> Iterator[PrintedFigure]:
    spec_text = json.dumps(figure.build_spec(summary.solver_names))
    for rows in _paginate_rows(figure, summary):
        for columns in _paginate_columns(figure.spec, rows, summary):
            yield _render_page(name, json.loads(spec_text), rows, columns, summary)


def _paginate_rows(figure: Figure, summary: Summary) -> Iterator[pd.DataFrame]:
    """Yield each page's rows, with labels that are wrapped for print."""
    if "facet" in figure.spec:
        yield from map(_label_panels, figure.iter_pages())
    elif "label" in figure.data:
        # The binary problems of a model of many classes are drawn as one row.
        rows = figure.data[figure.data.is_collapsed == 0] if "is_collapsed" in figure.data else figure.data
        column_count = len(_paginate_columns(figure.spec, rows, summary)[0])
        label_width = max(_MIN_LABEL_WIDTH, _PAGE_WIDTH - 40 - _CELL_WIDTH * max(column_count, 5))
        rows = rows.assign(order=rows.order.rank(method="dense").astype(int) - 1)
        labels = [
            _wrap_row_label(order, label, label_width)
            for order, label in enumerate(rows.groupby("order").label.first())
        ]
        rows["label"] = rows.order.map(labels.__getitem__)
        page_count = ceil(len(labels) / (_MAX_PLOT_HEIGHT // _get_row_height(figure.spec, rows)))
        yield from (page for _, page in rows.groupby(rows.order * page_count // len(labels)))
    else:
        yield from figure.iter_pages()


def _label_panels(rows: pd.DataFrame) -> pd.DataFrame:
    names = rows.groupby("order").label.first()
    if len(names) > 1:
        names[:] = [f"({letter}) {name}" for letter, name in zip(ascii_lowercase, names, strict=False)]
    lines = [_wrap_label(name, 205 if _count_panel_columns(len(names)) > 2 else 280) for name in names]
    # Panels align only if their labels have equally many lines.
    labels = [LINE_SEPARATOR.join([" "] * (max(map(len, lines)) - len(label)) + label) for label in lines]
    return rows.assign(label=rows.order.map(dict(zip(names.index, labels, strict=True))))


def _count_panel_columns(panel_count: int) -> int:
    return 2 if panel_count == 4 else min(panel_count, 3)


def _wrap_label(label: str, width: float) -> list[str]:
    """Keep the label's break between the data set and the settings, unless that takes another line."""
    parts = [line for part in label.split(LINE_SEPARATOR) for line in wrap_text(part, width / FONT_SIZE)]
    return min(parts, wrap_text(label.replace(LINE_SEPARATOR, " "), width / FONT_SIZE, 3), key=len)


def _wrap_row_label(order: int, label: str, width: float) -> str:
    """Rows with equal labels would be merged, so a label that loses its middle gets the row's number."""
    if "…" in "".join(lines := _wrap_label(label, width)):
        lines = _wrap_label(f"{label} (#{order + 1})", width)
    return LINE_SEPARATOR.join(lines)


def _get_row_height(spec: Spec, rows: pd.DataFrame) -> int:
    line_count = 1 + int(rows.label.str.count(LINE_SEPARATOR).max())
    return max(12 * line_count + 4, 0 if _is_grid(spec) else 30)  # a bar has a line of text above it


def _is_grid(spec: Spec) -> bool:
    return get_field(spec, "x").startswith("solver")


def _paginate_columns(spec: Spec, rows: pd.DataFrame, summary: Summary) -> list[list[str]]:
    """Return the solvers in each page's columns. Only a grid has any."""
    if not _is_grid(spec):
        return [[]]
    solvers = vega.list_present_solvers(rows, summary.solver_names)
    page_count = ceil(len(solvers) / (_MAX_COLUMN_SOLVERS if "label" in rows else 2 * _MAX_COLUMN_SOLVERS))
    return [list(part) for part in np.array_split(np.array(solvers, dtype=object), page_count)]


def _render_page(name: str, spec: Spec, rows: pd.DataFrame, columns: list[str], summary: Summary) -> PrintedFigure:
    solvers, labels = vega.list_present_solvers(rows, summary.solver_names), shorten_solver_names(summary.solver_names)
    entries = [*list_solver_entries(spec, solvers, summary), *list_marker_entries(name, spec, rows, summary)]
    if "tol" in rows:
        rows = styling.style_curves(spec, rows)
    notes = list(list_notes(name, rows))
    if any(get_field(view, "y").startswith("solver") for view in iterate_views(spec)) or columns:
        notes.append("; ".join(describe_shortened_names({solver: labels[solver] for solver in solvers})))
    styling.apply_print_style(spec, rows, list(labels.values()), summary.target)
    width = _set_size(spec, rows, len(solvers), [labels[solver] for solver in columns])
    if columns:
        _select_columns(spec, columns)
    parameters = {param["name"]: param for param in spec["params"]}
    for parameter, value in {
        "availableWidth": width,
        "visibleSolvers": list(map(replace_control_characters, solvers)),
        "solverNames": list(map(replace_control_characters, labels)),
        "solverLabels": list(labels.values()),
    }.items():
        parameters[parameter] = {"name": parameter, "value": value}
    values = vega.serialize_columns(rows)
    records = [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]
    spec |= {"params": list(parameters.values()), "data": {"values": records}}
    return _compose_page(
        _render_within(spec, width), draw_key(entries, notes, width - 4, spec["config"]["font"]), width
    )


def _set_size(spec: Spec, rows: pd.DataFrame, solver_count: int, column_labels: list[str]) -> int:
    """Set the plot's height and its largest width, and return the width of the figure."""
    plot = spec.get("spec", spec)
    if "facet" in spec:
        spec["columns"] = _count_panel_columns(rows.order.nunique())
    is_narrow = spec.get("columns", 1) == 1 and solver_count <= _MAX_COLUMN_SOLVERS and get_field(spec, "y") != "label"
    if get_field(spec, "y") == "label":
        plot["height"] = {"step": _get_row_height(spec, rows)}
    elif isinstance(plot["height"], dict):
        plot["height"] = {"step": max(FONT_SIZE, min(22, _MAX_PLOT_HEIGHT // solver_count))}
    else:
        plot["height"] = 200 if is_narrow or "facet" not in spec else 150
    if column_labels:
        is_narrow = is_narrow and solver_count <= 6 and max(map(estimate_width, column_labels)) < 6
        cell_width = _CELL_WIDTH if "label" in rows else 40
        label_width = FONT_SIZE * max(map(estimate_width, column_labels))
        is_horizontal = label_width <= cell_width
        spec["encoding"]["x"]["axis"] |= {
            "labelAngle": 0 if is_horizontal else -45,
            "labelAlign": "center" if is_horizontal else "left",
        }
        plot["width"] = cell_width * len(column_labels)
    width = _COLUMN_WIDTH if is_narrow else _PAGE_WIDTH
    if not column_labels:
        plot["width"] = width // spec.get("columns", 1)
    return width


def _select_columns(spec: Spec, solvers: list[str]) -> None:
    """The filter comes last, since the grid's own transforms find the shortest time among all solvers."""
    x, names = spec["encoding"]["x"], list(map(replace_control_characters, solvers))
    x["scale"]["domain"] = {"expr": "columnSolvers"}
    spec["params"].append({"name": "columnSolvers", "value": names})
    spec["transform"].append({"filter": f"indexof(columnSolvers, datum.{x['field']}) >= 0"})


def _render_within(spec: Spec, max_width: int) -> ElementTree.Element:
    """Narrow the plot until it fits with its labels. Vega's own `autosize` does not apply to facets."""
    plot = spec.get("spec", spec)
    for _ in range(4):
        svg = ElementTree.fromstring(vl_convert.vegalite_to_svg(spec))
        if (excess := float(svg.attrib["width"]) - max_width) <= 0:
            break
        plot["width"] -= ceil(excess / spec.get("columns", 1)) + 2
    return svg


def _compose_page(plot: ElementTree.Element, key: tuple[ElementTree.Element, float], width: int) -> PrintedFigure:
    (key_group, key_height), plot_height = key, float(plot.attrib["height"])
    height, left = plot_height + key_height + 4, max(0, width - float(plot.attrib["width"])) / 2
    svg = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height:g}")
    ElementTree.SubElement(svg, "rect", width="100%", height="100%", fill="white")
    ElementTree.SubElement(svg, "g", transform=f"translate({left:g},0)").extend(plot)
    key_group.set("transform", f"translate(2,{plot_height + 3:g})")
    svg.append(key_group)
    for element in svg.iter():
        element.tag = element.tag.rpartition("}")[2]  # the root declares the namespace, so no tag needs a prefix

    def serialize(units_per_inch: float, unit: str) -> str:
        svg.set("width", f"{width / PIXELS_PER_INCH * units_per_inch:g}{unit}")
        svg.set("height", f"{height / PIXELS_PER_INCH * units_per_inch:g}{unit}")
        return ElementTree.tostring(svg, encoding="unicode")

    # The converter takes one unit of the SVG as one point.
    return PrintedFigure(serialize(1, "in"), vl_convert.svg_to_pdf(serialize(72, "")))
