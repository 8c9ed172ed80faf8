"""Conversion of a DataFrame to X and y. An ambiguous table raises an error that names the option to set."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import replace
from difflib import get_close_matches
from functools import reduce
from typing import Any

import numpy as np

from ..errors import InvalidInput, build_unknown_name_error
from ..model.dataset import Dataset
from ..model.formulations.formulation import Task
from ..model.validation import REGRESSION_ADVICE
from ..numerics.arrays import Array
from ..numerics.resources import require_memory
from .columns import Column, parse_column, stack_columns
from .conventions import LABEL_NAMES
from .labels import find_similar_pair
from .limits import MAX_CATEGORIES

ID_NAMES = frozenset(["id", "", "unnamed: 0"])  # R and pandas use the last two for the column of row names
# A column with more unique values is an unlikely label and, if most of them look numeric, is not categorical.
MAX_LOW_CARDINALITY = 20
MAX_LABEL_CANDIDATES = 16  # listed in an error message

_NUMBER_LIKE_PATTERN = re.compile(r"\W*\d[\d\W]*([eE][-+]?\d+)?")


class TableEncoder:
    """The mapping from the columns of a training table to features and label, reusable on a test table.

    `label`, `drop`, `encode`, `missing` and `task` are the options of `load`. A reader may supply a default `label`,
    further columns to `drop`, and `notes` in `frame.attrs["svmbench"]`.
    """

    def __init__(
        self, frame: Any, label: Any, drop: Sequence[Any], encode: bool, missing: str | None, task: str | None = None
    ) -> None:
        hints = frame.attrs.get("svmbench", {})
        self.notes = list(hints.get("notes", []))
        label = hints.get("label") if label is None else label
        self.label_names = LABEL_NAMES if label is None else {str(label).strip().lower()}
        frame = _move_label_from_index(frame, self.label_names)
        has_label = label is not None or any(name.lower() in LABEL_NAMES for name in _get_column_names(frame))
        self.is_unlabelled = task == Task.OUTLIER_DETECTION and not has_label
        if self.is_unlabelled:
            frame = _add_constant_label(frame)
        self.names, self.missing, self.task = _get_column_names(frame), missing, task
        label_index = None if label is None else find_column_index(self.names, label)
        dropped = {find_column_index(self.names, key) for key in [*drop, *hints.get("drop", [])]}
        dropped -= {label_index}
        self.columns = {j: parse_column(series) for j, (_, series) in enumerate(frame.items()) if j not in dropped}
        self.label_index = self._infer_label_index() if label_index is None else label_index

        candidates = [j for j in self.columns if j != self.label_index and not self._is_padding_column(j)]
        dropped |= {j for j in candidates if self._is_id_column(j)}
        if dropped:
            self.notes.append(f"left out {self._format_columns(sorted(dropped))}")
        self.feature_indices = [j for j in candidates if j not in dropped]
        if not self.feature_indices:
            raise InvalidInput("the table has no feature column besides its label")

        dtypes = list(frame.dtypes)
        for j in self.feature_indices:
            # A categorical dtype with numeric levels is still categorical, unless the levels are 0 and 1.
            if dtypes[j].name == "category" and not np.isin(self.columns[j].compute_unique_values(), [0, 1]).all():
                self.columns[j] = parse_column(frame.iloc[:, j], force_categorical=True)
        self.categories = {
            j: categories for j in self.feature_indices if (categories := self.columns[j].categories) is not None
        }
        for j in self.categories:
            self._check_categorical_column(j, self.columns[j], encode)
            if pair := find_similar_pair(self.categories[j]):
                self.notes.append(f"{pair[0]!r} and {pair[1]!r} are separate categories of {self._format_column(j)}")
        if self.categories:
            self.notes.append(f"encoded {self._format_columns(list(self.categories))}")

    @property
    def text_labels(self) -> list[str]:
        """The distinct labels of the training table; none if they are numbers."""
        categories = self.columns[self.label_index].categories
        return [] if categories is None else list(categories)

    def build_training_set(self) -> Dataset:
        data = self._build_dataset(self.columns)
        return replace(data, notes=(*self.notes, *data.notes))

    def build_test_set(self, frame: Any) -> Dataset:
        """Encode `frame`, matching columns by name. A category absent from training is 0 in every one-hot column."""
        frame = _add_constant_label(frame) if self.is_unlabelled else _move_label_from_index(frame, self.label_names)
        names = _get_column_names(frame)
        has_same_columns = names == self.names
        if not has_same_columns and names[0] == "0" == self.names[0]:
            raise InvalidInput(f"the test set has {len(names)} columns, but the training set has {len(self.names)}")
        name_counts, name_to_index = Counter(names), {name: j for j, name in enumerate(names)}
        columns = {}
        for j in [*self.feature_indices, self.label_index]:
            if not has_same_columns and name_counts[self.names[j]] != 1:
                raise InvalidInput(f"the test set needs one column named {self.names[j]!r}, like the training set")
            series = frame.iloc[:, j if has_same_columns else name_to_index[self.names[j]]]
            columns[j] = parse_column(series, force_categorical=self.columns[j].categories is not None)
            if j != self.label_index and j not in self.categories and columns[j].categories is not None:
                self._check_categorical_column(j, columns[j], encode=False)
        return self._build_dataset(columns)

    def _build_dataset(self, columns: dict[int, Column]) -> Dataset:
        label_column = columns[self.label_index]
        n = len(label_column.values)
        dense_indices = [j for j in self.feature_indices if isinstance(columns[j].storage, np.ndarray)]
        d = sum(len(self.categories[j]) if j in self.categories else 1 for j in dense_indices)
        require_memory(16 * n * d, f"a table of {n} × {d} numbers")
        feature_values, feature_names = [], []
        for j in self.feature_indices:
            if j in self.categories:
                feature_values += _encode_one_hot(columns[j], self.categories[j])
                feature_names += [f"{self.names[j]}={category}" for category in self.categories[j]]
            else:
                feature_values.append(columns[j].storage)
                feature_names.append(self.names[j])
        X, is_finite = stack_columns(feature_values)
        y, is_unlabelled = label_column.values, label_column.missing_mask
        notes = []
        if is_unlabelled.any() or not is_finite:
            # A row in which every value is missing is skipped without an error or a note.
            is_blank = np.zeros(n, dtype=bool)
            if not any(column.is_finite for column in columns.values()):
                is_blank = reduce(np.logical_and, (column.missing_mask for column in columns.values()))
            self._check_values(columns, ~is_blank)
            if unlabelled_count := np.sum(is_unlabelled & ~is_blank):
                notes.append(f"left out {unlabelled_count} rows with no label")
            X, y = X[~is_unlabelled], y[~is_unlabelled]
        y = y.copy() if label_column.categories is None else label_column.categories.astype(str).take(y.astype(int))
        label = None if self.is_unlabelled else self._format_column(self.label_index)
        return Dataset(X, y, features=tuple(feature_names), label=label, notes=tuple(notes))

    def _infer_label_index(self) -> int:
        """Return the only column with a conventional label name, or raise an error that lists the candidates."""
        name_matches = [j for j in self.columns if self.names[j].lower() in LABEL_NAMES]
        advice = ""
        if len(name_matches) == 1:
            column = self.columns[name_matches[0]]
            # A column named y may also be a measurement, or a coordinate if there is a column named x.
            is_coordinate = column.categories is None and "x" in map(str.lower, self.names)
            is_measurement = is_coordinate or _has_non_integers(column.values)
            if self.task == Task.REGRESSION or not is_measurement or len(column.compute_unique_values()) <= 2:
                return name_matches[0]
            advice = f"; {REGRESSION_ADVICE}"
        raise InvalidInput(
            "cannot infer the label column; pass its name or zero-based index with --label (label= in Python). "
            f"Candidates: {self._format_label_candidates(name_matches)}{advice}"
        )

    def _format_label_candidates(self, name_matches: list[int]) -> str:
        cardinalities = {j: len(column.compute_unique_values()) for j, column in self.columns.items()}
        candidates = [j for j in self.columns if cardinalities[j] > 1]
        if not candidates:
            return "none, as every column is constant"
        candidates.sort(key=lambda j: (j not in name_matches, cardinalities[j]))
        candidates = [
            j for j in candidates if j in name_matches or cardinalities[j] <= MAX_LOW_CARDINALITY
        ] or candidates
        is_truncated = len(candidates) > MAX_LABEL_CANDIDATES
        if is_truncated:
            # The label is most likely among the first or last columns.
            candidates.sort(key=lambda j: (j not in name_matches, min(j, len(self.names) - 1 - j)))
        items = [f"{self._format_column(j)} ({cardinalities[j]} values)" for j in candidates[:MAX_LABEL_CANDIDATES]]
        return ", ".join([*items, "…"] if is_truncated else items)

    def _is_padding_column(self, j: int) -> bool:
        """Whether column `j` is unnamed and empty, as results from a trailing separator in every row."""
        is_unnamed = self.names[j] in ("", str(j), f"Unnamed: {j}")
        return is_unnamed and bool(self.columns[j].missing_mask.all())

    def _is_id_column(self, j: int) -> bool:
        if self.names[j].lower() not in ID_NAMES or (j > 0 and not self.names[j]):
            return False
        unique_values = self.columns[j].compute_unique_values()
        value_count = int(np.sum(~self.columns[j].missing_mask))
        return 2 * len(unique_values) > value_count and not _has_non_integers(unique_values)

    def _check_categorical_column(self, j: int, column: Column, encode: bool) -> None:
        categories = column.categories
        assert categories is not None
        present_rows = np.flatnonzero(~column.missing_mask)
        is_numeric_category = np.array([_is_number(category) for category in categories], dtype=bool)
        is_numeric = is_numeric_category[column.values[present_rows].astype(int)]
        example_row = present_rows[np.argmin(is_numeric)]
        example = f"{self._format_cell(example_row, j)}, contains {categories[int(column.values[example_row])][:40]!r}"

        # Levels such as 2, 3, 4, "5more" are categories. Many number-like values, or a rare string among numbers,
        # indicate a numeric column with an invalid value.
        number_like_count = sum(bool(_NUMBER_LIKE_PATTERN.fullmatch(category)) for category in categories)
        has_many_numbers = len(categories) > MAX_LOW_CARDINALITY and 2 * number_like_count > len(categories)
        string_count = np.sum(~is_numeric)
        strings_are_rare = string_count <= max(1, len(present_rows) / 20) < len(present_rows)
        if string_count and (has_many_numbers or strings_are_rare):
            raise InvalidInput(
                f"{example}, which is not a valid number; correct it, or exclude the column with --drop (drop=)"
            )
        if not encode:
            raise InvalidInput(
                f"{example}, which is {'not a valid number' if string_count else 'a category'}; one-hot encode "
                "categories with --encode (encode=True in Python), or exclude the column with --drop (drop=)"
            )
        if len(categories) > MAX_CATEGORIES:
            raise InvalidInput(
                f"{self._format_column(j, 'column ')} has {len(categories)} categories, which exceeds the limit of "
                f"{MAX_CATEGORIES} for encoding; exclude it with --drop (drop= in Python)"
            )

    def _check_values(self, columns: dict[int, Column], row_mask: Any) -> None:
        """Reject infinite values, empty columns and, unless `missing` is set, missing values in `row_mask`."""
        non_finite_indices = [j for j in sorted([*self.feature_indices, self.label_index]) if not columns[j].is_finite]
        for j in non_finite_indices:
            if (is_infinite := np.isinf(columns[j].values)).any():
                raise InvalidInput(f"{self._format_cell(is_infinite.argmax(), j)}, is infinite")
            if columns[j].missing_mask.all():
                detail = "so there are no labels" if j == self.label_index else "so exclude it with --drop (drop=)"
                raise InvalidInput(f"{self._format_column(j, 'column ')} is empty, {detail}")
        is_incomplete = row_mask & reduce(np.logical_or, (columns[j].missing_mask for j in non_finite_indices))
        if is_incomplete.any() and self.missing is None:
            row = is_incomplete.argmax()
            j = next(j for j in non_finite_indices if columns[j].missing_mask[row])
            raise InvalidInput(
                f"{self._format_cell(row, j)}, is missing or NaN (rows with missing values: "
                f"{is_incomplete.sum()}); choose --missing drop or --missing mean (missing= in Python)"
            )

    def _format_cell(self, row: int | np.integer, j: int) -> str:
        return f"row {row + 1}, {self._format_column(j, 'column ')}"

    def _format_column(self, j: int, name_prefix: str = "") -> str:
        return f"column {j}" if self.names[j] in ("", str(j)) else f"{name_prefix}{self.names[j]!r}"

    def _format_columns(self, indices: list[int]) -> str:
        return ", ".join(map(self._format_column, indices)) if len(indices) <= 5 else f"{len(indices)} columns"


def find_column_index(names: Sequence[str], key: Any) -> int:
    """Resolve `key` as an exact name, a case-insensitive name, or a zero-based or negative index, in that order."""
    text = str(key).strip()
    matches = [j for j, name in enumerate(names) if name == text]
    matches = matches or [j for j, name in enumerate(names) if name.lower() == text.lower()]
    if len(matches) > 1:
        raise InvalidInput(f"columns {', '.join(map(str, matches))} are all named {text!r}; pass the index instead")
    if matches:
        return matches[0]
    if not re.fullmatch(r"-?[0-9]{1,9}", text):
        raise build_unknown_name_error("column", text, get_close_matches(text, names) or names[:50])
    if not -len(names) <= int(text) < len(names):
        raise InvalidInput(f"there is no column {text}; column indices range from 0 to {len(names) - 1}")
    return int(text) % len(names)


def _get_column_names(frame: Any) -> list[str]:
    if 0 in frame.shape:
        raise InvalidInput("the table has no rows of data")
    return [str(name).strip() for name in frame.columns]


def _move_label_from_index(frame: Any, label_names: Set[str]) -> Any:
    """If no column has one of `label_names`, append the index levels that have one as columns."""
    levels = [name for name in frame.index.names if name is not None and str(name).lower() in label_names]
    if not levels or any(name.lower() in label_names for name in _get_column_names(frame)):
        return frame
    return frame.assign(**{str(name): frame.index.get_level_values(name) for name in levels})


def _add_constant_label(frame: Any) -> Any:
    return frame.assign(label=1)


def _encode_one_hot(column: Column, training_categories: Any) -> list[Array]:
    assert column.categories is not None
    category_to_index = {category: k for k, category in enumerate(column.categories)}
    return [
        np.where(column.missing_mask, np.nan, column.values == category_to_index.get(category, -1))
        for category in training_categories
    ]


def _has_non_integers(values: Any) -> bool:
    return values.dtype.kind == "f" and bool(np.any(values > np.floor(values)))  # false for NaN


def _is_number(token: str) -> bool:
    """Whether `token` is a float literal, without the underscores and non-ASCII digits that Python also accepts."""
    try:
        float(token.replace("_", "?").encode())
    except ValueError:
        return False
    return True
