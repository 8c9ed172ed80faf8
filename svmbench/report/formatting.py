"""Formatting of numbers and names, shared by the terminal summary, the page and the exports."""

import re
from collections.abc import Callable, Iterable
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from .escaping import replace_control_characters

MISSING = "–"


def truncate_middle(text: str, width: int) -> str:
    """Shorten `text` to `width` characters by removing its middle, since generated names differ at both ends."""
    return text if len(text) <= width else f"{text[: width // 2]}…{text[len(text) - (width - 1) // 2 :]}"


def split_problem_id(row: Any) -> tuple[str, str]:
    """Return the data set with its pair of classes, and the settings. `row` has `problem`, `dataset` and `part`."""
    data = f"{row.dataset} ({row.part})" if isinstance(row.part, str) and row.part else str(row.dataset)
    return (data, row.problem[len(data) + 1 :]) if row.problem.startswith(f"{data} ") else (row.problem, "")


def remove_setting(row: Any, key: str) -> str:
    """Return the problem id of `row` without the setting `key`."""
    data, settings = split_problem_id(row)
    return " ".join([data, *(word for word in settings.split() if not word.startswith(f"{key}="))])


def format_number(value: float, digits: int = 3, min_fixed_point: float = 1e-3) -> str:
    """Round to `digits` significant digits. Magnitudes outside [`min_fixed_point`, 1e7) use scientific notation."""
    if not isfinite(value):
        return str(value)
    rounded = float(f"{value:.{digits}g}")
    if rounded == 0 or min_fixed_point <= abs(rounded) < 1e7:
        return f"{rounded:,.{max(digits, 7)}g}"
    return np.format_float_scientific(rounded, trim="-", exp_digits=1).replace("+", "")


def format_gap(value: float) -> str:
    return format_number(value, 2, min_fixed_point=0.1)


def format_duration(seconds: float) -> str:
    return f"{format_number(seconds * 1e3, 2)} ms" if seconds < 0.995 else f"{format_number(seconds, 2)} s"


def format_bytes(byte_count: float) -> str:
    if byte_count < 1e9:
        return f"{format_number(byte_count / 1e6, 3 if byte_count >= 1e8 else 2)} MB"
    return f"{format_number(byte_count / 1e9)} GB"


def format_target(target: float) -> str:
    """Unlike a gap, a target is not rounded, so that different targets have different labels."""
    return np.format_float_scientific(target, trim="-", exp_digits=1).replace("+", "")


def format_ratio(value: float) -> str:
    if 0.995 <= value < 100:
        return f"{value:.1f}×"
    return f"{format_number(value, 2 if value < 1 else 3)}×"


def format_interval(low: float, high: float) -> str:
    """Format the confidence interval of a ratio."""
    return MISSING if pd.isna(low) else f"{format_ratio(low).removesuffix('×')}–{format_ratio(high)}"


def format_count(count: float, noun: str) -> str:
    """`count` is a whole number. It may be a float, which is the dtype of a column with missing values."""
    return f"1 {noun}" if count == 1 else f"{count:,.0f} {noun}s"


def format_list(items: Iterable[str], max_items: int = 4) -> str:
    """Return "a, b and c"; or "a, b, c, d and 7 more", if at least two items exceed `max_items`."""
    parts = list(items)
    if len(parts) > max_items + 1:
        parts = [*parts[:max_items], f"{len(parts) - max_items:,} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


_COLUMN_FORMATTERS: dict[str, Callable[[float], str]] = {
    "peak_memory": format_bytes,
    "added_memory": format_bytes,
    **dict.fromkeys(("slowdown", "slowdown_when_right", "ratio", "ratio_low", "ratio_high"), format_ratio),
    **dict.fromkeys(("exponent", "cores"), "{:.2f}".format),
    "objective": lambda value: format_number(value, 9),
    "target": format_target,
    "success_rate": "{:.0%}".format,
    **dict.fromkeys(("train_accuracy", "test_accuracy", "train_outliers", "test_outliers"), "{:.1%}".format),
    "p_value": lambda value: format_number(value, 2),
    **dict.fromkeys(("tol", "w_distance", "w_error"), format_gap),
}
_HEADINGS = {"fastest": "shortest time", "own": "svmbench's own", "ratio_low": "95% low", "ratio_high": "95% high"}


def format_cell(column: str, value: Any) -> str:
    if pd.isna(value):
        return MISSING
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, str):
        return replace_control_characters(value)
    if column in _COLUMN_FORMATTERS:
        return _COLUMN_FORMATTERS[column](value)
    if "seconds" in column:
        return format_duration(value)
    if column.endswith(("gap", "primal_error", "dual_error")):
        return format_gap(value)
    return f"{int(value):,}" if abs(value) < 1e9 and value % 1 == 0 else format_number(value, 4)


def format_rows(table: pd.DataFrame) -> list[list[str]]:
    return [list(map(format_cell, table.columns, row, strict=True)) for row in table.itertuples(index=False)]


def format_heading(column: str) -> str:
    if column in _HEADINGS:
        return _HEADINGS[column]
    column = re.sub(r"^seconds_(?=\d)", "time to ", column.removeprefix("n_"))
    return column.replace("seconds", "time").replace("_", " ")


def is_numeric_column(column: pd.Series) -> bool:
    return bool(pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column))
