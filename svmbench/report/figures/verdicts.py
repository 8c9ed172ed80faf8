"""The grid of verdicts. The page draws its rows as an HTML table, and uses the specification to save it."""

from typing import Any

import pandas as pd

from ...model.verdicts import CERTIFIED_VERDICTS, FAILURE_VERDICTS, Verdict, get_severity
from .. import formatting
from ..summary import Summary
from . import vega
from .vega import Figure

# Light colours, distinct from those of the solvers. Each cell also shows its verdict as text.
VERDICT_COLORS = {
    **dict.fromkeys(CERTIFIED_VERDICTS, "#d9ecf2"),
    Verdict.INACCURATE: "#fbe3a1",
    Verdict.UNDECIDED: "#e4dcf1",
    Verdict.WRONG: "#f0937a",
    **dict.fromkeys(FAILURE_VERDICTS, "#c3c8cd"),
    Verdict.UNSUPPORTED: "#fafafa",
}
_ROWS_PER_PAGE = 40
_MAX_LINE_LENGTH = 28


def build_verdict_figure(summary: Summary) -> Figure:
    """A model of many classes has one row, followed by those of its binary problems, which have `is_collapsed`."""
    columns = ["problem", "dataset", "part", "solver", "verdict", "emulated", "seconds"]
    runs = summary.runs[columns].assign(ranked_seconds=summary.ranked_runs.seconds)
    runs["emulated"] &= runs.verdict != Verdict.UNSUPPORTED
    runs["is_collapsed"] = runs.part.fillna("") != ""
    runs["group"] = runs.problem
    runs.loc[runs.is_collapsed, "group"] = [
        f"{run.dataset} {formatting.split_problem_id(run)[1]}" for run in runs[runs.is_collapsed].itertuples()
    ]
    runs["group_index"] = pd.factorize(runs.group)[0]
    cells = pd.concat([_aggregate_models(runs[runs.is_collapsed]), runs], ignore_index=True)
    cells = cells.sort_values("group_index", kind="stable")
    rows = cells[["problem", "solver", "verdict", "group", "part", "part_count"]].assign(
        cell_text=[_format_cell_text(cell) for cell in cells.itertuples()],
        color_key=cells.verdict.mask(cells.emulated, Verdict.UNSUPPORTED.value),
        seconds=cells.seconds,
        ranked_seconds=cells.ranked_seconds,
        is_collapsed=cells.is_collapsed.astype(int),
    )
    pages = vega.paginate_table(rows, "group", _ROWS_PER_PAGE, {}).page
    rows = vega.paginate_table(rows, "problem", len(rows), vega.build_problem_labels(cells, _MAX_LINE_LENGTH))
    caption = (
        "A time is that of a run proved optimal, in bold if it is the shortest on a ranked problem. A dash is an "
        "unsupported problem, and a blank one that the solver was not run on."
    )
    if runs.emulated.any():
        caption += " A run in parentheses is emulated."
    if runs.is_collapsed.any():
        caption += " A model of many classes has the total time of its binary problems, or their worst verdict."
    csv_columns = ("problem", "solver", "verdict", "seconds")
    return Figure("Verdicts", caption, _build_spec(summary.solver_names), rows.assign(page=pages), csv_columns)


def _aggregate_models(parts: pd.DataFrame) -> pd.DataFrame:
    """Return one cell for each model and solver. It has a time only if every binary problem of the model has one."""
    parts = parts.assign(part_count=parts.groupby("group").problem.transform("nunique"))
    worst_last = parts.sort_values("verdict", key=lambda verdicts: verdicts.map(get_severity), kind="stable")
    groups = worst_last.groupby(["group", "solver"])
    worst_values = groups[["group_index", "dataset", "verdict", "emulated", "part_count"]].last()
    totals = groups[["seconds", "ranked_seconds"]].sum()
    is_complete = groups[["seconds", "ranked_seconds"]].count().eq(worst_values.part_count, axis=0)
    models = worst_values.join(totals.where(is_complete)).reset_index()
    return models.assign(problem=models.group, part="", is_collapsed=False)


def _format_cell_text(cell: Any) -> str:
    if cell.verdict == Verdict.UNSUPPORTED:
        return formatting.MISSING
    has_time = cell.verdict == Verdict.OPTIMAL and pd.notna(cell.seconds)
    text = formatting.format_duration(cell.seconds) if has_time else str(cell.verdict)
    return f"({text})" if cell.emulated else text


def _build_spec(solvers: list[str]) -> vega.Spec:
    is_fastest = "datum.ranked_seconds > 0 && datum.ranked_seconds == datum.best"
    color_scale = {"domain": [verdict.value for verdict in VERDICT_COLORS], "range": [*VERDICT_COLORS.values()]}
    return {
        "width": {"step": 72},
        "height": {"step": 28},
        "transform": [
            {"filter": "!datum.is_collapsed"},
            {"joinaggregate": [{"op": "min", "field": "ranked_seconds", "as": "best"}], "groupby": ["order"]},
        ],
        "encoding": {
            "x": vega.encode_solver_axis("solver", **vega.build_column_label_settings(solvers, 72)),
            "y": vega.encode_problem_axis(),
        },
        "layer": [
            {
                "mark": {"type": "rect", "stroke": vega.BACKGROUND_COLOR, "strokeWidth": 2},
                "encoding": {"color": {"field": "color_key", "legend": None, "scale": color_scale}},
            },
            {
                "mark": {
                    "type": "text",
                    "color": vega.TEXT_COLOR,
                    "fontWeight": {"expr": f"{is_fastest} ? 'bold' : 'normal'"},
                },
                "encoding": {"text": {"field": "cell_text"}},
            },
        ],
    }
