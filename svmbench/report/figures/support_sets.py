"""Figures that compare the support sets of pairs of solvers."""

import pandas as pd

from ..summary import DIFFERENCE_CAUSES, Summary
from . import vega
from .vega import Figure

_CAUSE_COLORS = {"optional": "#a9cbd8", "threshold": "#f3d07c", "error": "#a8321a", "undecided": "#8d949b"}
_MAX_PROBLEMS = 30


def _select_most_different_pairs(summary: Summary) -> pd.DataFrame:
    """Return all pairs on the `_MAX_PROBLEMS` problems whose support sets differ most, in that order."""
    return summary.supports[["problem"]].head(_MAX_PROBLEMS).merge(summary.results.pairs)


def build_overlap_figure(summary: Summary) -> Figure:
    pairs, keys = summary.results.pairs.dropna(subset="jaccard"), ["solver_a", "solver_b"]
    problem_pairs = _select_most_different_pairs(summary).dropna(subset="jaccard").rename(columns={"problem": "page"})
    triangle = pd.concat([pairs.assign(page="Mean over all problems"), problem_pairs])[["page", *keys, "jaccard"]]
    transposed = triangle.rename(columns={"solver_a": "solver_b", "solver_b": "solver_a"})
    rows = pd.concat([triangle, transposed]).groupby(["page", *keys], sort=False).jaccard.mean().reset_index()
    scale = {"domain": [0, 0.8, 0.9999, 1], "range": ["#e58f65", "#f8d78c", "#fdf5e2", "#d9ecf2"], "interpolate": "rgb"}
    spec = {
        "width": {"step": 54},
        "height": {"step": 30},
        # Rounded down, so that only equal sets show 1.
        "transform": [{"calculate": "floor(datum.jaccard * 1000 + 1e-9) / 1000", "as": "rounded_jaccard"}],
        "encoding": {
            "x": vega.encode_solver_axis("solver_b", **vega.build_column_label_settings(summary.solver_names, 54)),
            "y": vega.encode_solver_axis("solver_a"),
        },
        "layer": [
            {
                "mark": {"type": "rect", "stroke": vega.BACKGROUND_COLOR, "strokeWidth": 2},
                "encoding": {
                    "color": {"field": "rounded_jaccard", "type": "quantitative", "scale": scale, "legend": None}
                },
            },
            {"mark": {"type": "text", "color": vega.TEXT_COLOR}, "encoding": {"text": {"field": "rounded_jaccard"}}},
        ],
    }
    caption = (
        "The support vectors that two solvers share, over those that either has (Jaccard's index); 1 is the same set."
    )
    return Figure("Overlap of support sets", caption, spec, rows, (*keys, "jaccard"))


def build_difference_figure(summary: Summary) -> Figure | None:
    if summary.supports.empty:
        return None
    pairs = _select_most_different_pairs(summary).rename(columns={f"n_{cause}": cause for cause in DIFFERENCE_CAUSES})
    rows = pairs.loc[pairs.n_differ > 0, ["problem", "solver_a", "solver_b", "n_differ", *DIFFERENCE_CAUSES]]
    x = {"type": "quantitative", "title": "rows in one support set only", "axis": {"tickMinStep": 1, "tickCount": 6}}
    bars = {
        "transform": [{"fold": [*DIFFERENCE_CAUSES], "as": ["cause", "rows"]}],
        "mark": {"type": "bar", "height": 11, "yOffset": 6},
        "encoding": {
            "x": {"field": "rows", **x},
            "color": {
                "field": "cause",
                "scale": {
                    "domain": [*DIFFERENCE_CAUSES],
                    "range": [_CAUSE_COLORS[cause] for cause in DIFFERENCE_CAUSES],
                },
                "legend": {"columns": {"expr": "availableWidth < 600 ? 2 : 4"}},
            },
            "tooltip": vega.encode_tooltip("problem", "pair", "cause", rows=","),
        },
    }
    pair_labels = {
        "mark": {
            "type": "text",
            "align": "left",
            "x": 2,
            "dy": -6,
            "color": vega.MUTED_COLOR,
            "fontSize": 10,
            "limit": {"expr": "width"},
        },
        "encoding": {"text": {"field": "pair"}},
    }
    spec = {
        "width": 800,
        "height": {"step": 32},
        "transform": [
            {
                "window": [{"op": "row_number", "as": "rank"}],
                "sort": [{"field": "n_differ", "order": "descending"}],
                "groupby": ["order"],
            },
            {"filter": "datum.rank == 1"},
            {"calculate": "datum.n_differ + ' between ' + datum.solver_a + ' and ' + datum.solver_b", "as": "pair"},
        ],
        "encoding": {"y": vega.encode_problem_axis()},
        "layer": [bars, pair_labels],
    }
    caption = (
        "The pair of solvers that differs most on each problem. Optional: the row is a support vector in only some "
        "optimal solutions, so both may be right. Threshold: its α is tiny in both solutions. "
        "Error: one solution is off."
    )
    if len(summary.supports) > _MAX_PROBLEMS:
        caption += f" These are the {_MAX_PROBLEMS} largest of {len(summary.supports):,}; pairs.csv has all."
    rows = vega.paginate_table(
        rows, "problem", _MAX_PROBLEMS, vega.build_problem_labels(summary.runs, max_line_length=28)
    )
    csv_columns = ("problem", "solver_a", "solver_b", "n_differ", *DIFFERENCE_CAUSES)
    return Figure("Why support sets differ", caption, spec, rows, csv_columns)
