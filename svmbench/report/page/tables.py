"""The page's tables. Cells are formatted and ranked here, so that the scripts sort by value and format nothing."""

import re
from typing import Any

import pandas as pd

from .. import formatting
from ..summary import Summary

_SUMMARY_TABLE_NAMES = (
    "times", "failures", "default_accuracy", "success_rates", "overheads", "not_unique", "growth", "structural_risk",
)  # fmt: skip
_RUN_COLUMNS = [
    "problem", "solver", "verdict", "seconds", "tol", "gap", "objective", "iterations", "n_support", "w_distance",
    "w_error", "default_gap", "default_seconds", "peak_memory", "emulated", "ranked", "message",
]  # fmt: skip
_PROBLEM_COLUMNS = [
    "problem", "n", "d", "separable", "objective", "reference_gap", "alpha_unique", "n_essential", "n_optional",
    "n_undecided", "margin", "vc_bound", "training_errors", "equivalent_C", "equivalent_epsilon", "note", "message",
]  # fmt: skip
# The tables `times` and `comparisons` show these.
_REDUNDANT_SOLVER_COLUMNS = ["mean_seconds", "slowdown", "slowdown_when_right", "own"]
_HEADINGS = {
    "call_verdict": "verdict of the call", "run_verdict": "verdict of the run", "tol": "tolerance",
    "n_support": "support vectors", "w_distance": "‖w − w*‖", "w_error": "bound on ‖w − w*‖", "n": "rows",
    "d": "features", "alpha_unique": "α unique", "vc_bound": "VC bound", "test_rmse": "test RMSE",
    "train_rmse": "train RMSE", "min_support": "fewest support vectors", "max_support": "most support vectors",
    "status": "solver's status", "read": "description", "study": "problem", "certified": "right",
}  # fmt: skip
_NUMBER = re.compile(r"(\d+(?:\.\d+)?(?:e[-+]\d+)?)", re.ASCII)


def build_page_tables(summary: Summary) -> dict[str, pd.DataFrame]:
    """Return the tables that have rows, without their empty columns."""
    results = summary.results
    run_verdicts = summary.runs[["problem", "solver", "verdict"]].rename(columns={"verdict": "run_verdict"})
    claims = summary.false_claims.rename(columns={"verdict": "call_verdict"}).merge(run_verdicts)
    tables = {name: getattr(summary, name) for name in _SUMMARY_TABLE_NAMES} | {
        "solvers": summary.solvers.drop(columns=_REDUNDANT_SOLVER_COLUMNS),
        "false_claims": claims[["problem", "solver", "tol", "status", "gap", "far_off", "call_verdict", "run_verdict"]],
        "timings": summary.ranked_timings.drop(columns="ranked"),
        "models": summary.scores,
        "problems": results.problems[_PROBLEM_COLUMNS],
        "runs": summary.runs[_RUN_COLUMNS],
        "data": pd.DataFrame(list(results.provenance.get("data", {}).values())),
    }
    return {name: _drop_empty_columns(table) for name, table in tables.items() if len(table)}


def serialize_table(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return each column as its different `texts` in ascending order, and each row's index into them; −1 if missing."""
    columns = []
    for name, column in table.items():
        is_numeric = formatting.is_numeric_column(column)
        values = column.dropna().unique().tolist()
        values.sort(key=None if is_numeric else _get_natural_sort_key)
        columns.append(
            {
                "name": name,
                "heading": _HEADINGS.get(name) or formatting.format_heading(name),
                "isNumeric": is_numeric,
                "texts": [formatting.format_cell(name, value) for value in values],
                "ranks": pd.Index(values, dtype=column.dtype).get_indexer(column).tolist(),
            }
        )
    return columns


def _get_natural_sort_key(value: Any) -> list[Any]:
    """Numbers in the text compare by value: n=250 precedes n=1000, and C=0.25 precedes C=0.5."""
    parts = _NUMBER.split(str(value))
    return [float(part) if index % 2 else part.casefold() for index, part in enumerate(parts)]


def _drop_empty_columns(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table.to_numpy(object, na_value="") != "").any(axis=0)]
