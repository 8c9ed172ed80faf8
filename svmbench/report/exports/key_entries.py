"""What the key of each figure explains."""

from collections.abc import Iterator
from itertools import cycle
from string import ascii_lowercase

import pandas as pd

from ...model.verdicts import CERTIFIED_VERDICTS
from .. import formatting
from ..escaping import replace_control_characters
from ..figures import vega
from ..figures.vega import Spec
from ..summary import Summary
from . import styling
from .key import KeyEntry
from .styling import get_field, get_mark_type, iterate_views


def list_solver_entries(spec: Spec, solvers: list[str], summary: Summary) -> Iterator[KeyEntry]:
    views = [view for view in iterate_views(spec) if get_field(view, "color") == "solver"]
    if not any(get_field(view, "shape") == "solver" for view in views):
        return  # an axis names the solvers
    has_lines = any(get_mark_type(view) == "line" and view["mark"].get("opacity") != 0 for view in views)
    for solver, color, shape, dash in zip(
        summary.solver_names, cycle(vega.SOLVER_COLORS), cycle(styling.SHAPES), cycle(styling.DASHES), strict=False
    ):
        if solver in solvers:
            yield KeyEntry(replace_control_characters(solver), color, shape, dash=dash if has_lines else None)


def list_marker_entries(name: str, spec: Spec, rows: pd.DataFrame, summary: Summary) -> Iterator[KeyEntry]:
    """Yield an entry for each kind of mark that stands for no solver and that Vega's legends omit."""
    guide = KeyEntry("", styling.GUIDE_COLOR, dash=styling.DASHES[0], line_width=styling.GUIDE_WIDTH)
    mark_types = set(map(get_mark_type, iterate_views(spec)))
    if "area" in mark_types:
        yield KeyEntry("range of repeats", is_band=True)
    if "rule" in mark_types:
        yield guide._replace(label=f"target, {formatting.format_target(summary.target)}")
    match name:
        case "defaults":
            yield KeyEntry("one problem", shape=styling.CIRCLE, is_filled=False)
        case "objective":
            yield KeyEntry("right", shape=styling.CIRCLE, is_filled=False)
            if not rows.verdict.isin(CERTIFIED_VERDICTS).all():
                yield KeyEntry("not right", shape=vega.CROSS_SHAPE, is_filled=False)
        case "w":
            yield guide._replace(label="distance = bound")
        case "accuracy":
            yield KeyEntry("filled: one tolerance", shape=styling.CIRCLE)
            yield KeyEntry("hollow: default settings", shape=styling.CIRCLE, is_filled=False)
        case "scaling" if rows.has_failure.any():
            yield KeyEntry("hollow, at the top: not right", shape=styling.CIRCLE, is_filled=False)
        case "planes":
            yield KeyEntry("boundary, or f in regression", dash=(1, 0))
            yield KeyEntry("margin, or tube", dash=(4, 3))


def list_notes(name: str, rows: pd.DataFrame) -> Iterator[str]:
    if "is_dominated" in rows and rows.is_dominated.any():
        yield "A line skips a tolerance if another one is better on both axes."
    if name == "verdicts":
        yield "A time: proved optimal. Bold: the shortest on a ranked problem. Dash: unsupported. Blank: not run."
        if rows.cell_text.str.startswith("(").any():
            yield "In parentheses: emulated, since the library does not offer the loss, and not scored."
        if rows.part_count.notna().any():
            yield "A model of many classes has the total time of its binary problems, or their worst verdict."
    elif name == "overlap":
        yield f"{replace_control_characters(rows.page.iloc[0])}: Jaccard index of the support sets, 1 if equal."
    elif name == "accuracy" and len(missing := rows[rows.gap.isna()]):
        letters = dict(zip(sorted(rows.order.unique()), ascii_lowercase, strict=False))
        runs = (
            f"{_shorten_name(run.solver)}{f' in ({letters[run.order]})' if len(letters) > 1 else ''}: {run.verdict}"
            for run in missing.itertuples()
        )
        yield f"No solution to draw for {formatting.format_list(runs, 8)}."


def _shorten_name(solver: str) -> str:
    return formatting.truncate_middle(replace_control_characters(solver), 40)
