"""The score of each whole model on its test part, with the number of test rows."""

import re
from collections.abc import Mapping
from math import nan
from typing import Any

import pandas as pd

from ..model.formulations import DEFAULT_FORMULATION
from ..results.tables import Results
from .formatting import format_count, format_number

SCORE_PHRASES = {
    "test_accuracy": "a test accuracy of {}",
    "test_rmse": "a test RMSE of {}",
    "test_outliers": "{} test outliers",
}
_SETTING_COLUMNS = (
    "formulation", "loss", "C", "nu", "epsilon", "kernel", "gamma", "degree", "coef0", "intercept", "multiclass",
)  # fmt: skip
_UNNAMED_SETTINGS = ("formulation", "loss", "kernel", "multiclass")
_SCORE_COLUMNS = (
    "test_accuracy", "test_correct", "test_rmse", "test_outliers", "test_rows", "train_accuracy", "train_rmse",
    "train_outliers", "n_support", "certified",
)  # fmt: skip


def build_score_table(results: Results) -> pd.DataFrame:
    """Return the scores of `results.models`, with one column `model` for all the settings."""
    models = results.models
    has_several_hosts = models.host.nunique() > 1
    names = [_format_model_name(model, has_several_hosts) for model in models.to_dict("records")]
    row_counts = {name: _read_test_row_count(info) for name, info in results.provenance.get("data", {}).items()}
    table = models.assign(model=pd.Series(names, models.index, str), test_rows=models.dataset.map(row_counts))
    return table[["model", "solver", *_SCORE_COLUMNS]].astype({"test_rows": float})


def format_score(column: str, *values: float) -> str:
    """Return the phrase for one score, or for the range between two. `column` is a key of SCORE_PHRASES."""
    texts = (format_number(value) if column == "test_rmse" else f"{value:.1%}" for value in values)
    return SCORE_PHRASES[column].format(" to ".join(dict.fromkeys(texts)))


def describe_test_score(row: Any) -> str | None:
    """`row` is one of `build_score_table`. Returns None for a model without a test part."""
    column = next((column for column in SCORE_PHRASES if pd.notna(getattr(row, column))), None)
    if column is None:
        return None
    score = format_score(column, getattr(row, column))
    if pd.isna(row.test_rows):
        return score
    rows = format_count(row.test_rows, "row")
    return f"{score} on {rows}" if pd.isna(row.test_correct) else f"{score} ({row.test_correct:,.0f} of {rows})"


def _format_model_name(model: Mapping[str, Any], includes_host: bool) -> str:
    """Follows the form of a problem id."""
    words = [model["dataset"]]
    for key in _SETTING_COLUMNS:
        if pd.notna(value := model[key]) and value not in (DEFAULT_FORMULATION, "free", "ovo"):
            text = value if isinstance(value, str) else f"{value:.4g}"
            words.append(text if key in _UNNAMED_SETTINGS else f"{key}={text}")
    if pd.notna(model["class_weight"]):
        words.append(f"weighted ({model['class_weight']})")
    return " ".join([*words, f"@{model['host']}"] if includes_host else words)


def _read_test_row_count(data_info: Mapping[str, Any]) -> float:
    """A store has this number only in the text of `Dataset.describe`."""
    matches = re.findall(r", (\d+) test rows?\b", data_info.get("read", ""))
    return float(matches[-1]) if matches else nan
