"""The `missing` option of `load`, for dense and sparse X. A missing value is NaN."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InvalidInput
from ..model.dataset import Dataset
from ..numerics.arrays import Matrix
from .preprocessing import map_subsets


def check_no_missing_values(data: Dataset) -> None:
    """Raise InvalidInput at the first NaN among the features of the training set or the test set."""
    for subset in filter(None, (data, data.test)):
        if not subset.precomputed and (missing_mask := _get_missing_mask(subset.X)).sum():
            row, column = divmod(int(missing_mask.argmax()), missing_mask.shape[1])
            raise InvalidInput(
                f"X[{row}, {column}] is NaN; choose --missing drop or --missing mean (missing= in Python)"
            )


def drop_incomplete_rows(data: Dataset) -> Dataset:
    """Remove the rows that have a missing value."""
    if data.precomputed:
        return data

    def select_complete_rows(subset: Dataset) -> Dataset:
        is_complete = _get_missing_mask(subset.X).sum(axis=1) == 0
        if not is_complete.any():
            raise InvalidInput("every row has a missing value; use --missing mean, or --drop the incomplete columns")
        return subset if is_complete.all() else replace(subset, X=subset.X[is_complete], y=subset.y[is_complete])

    result = map_subsets(data, select_complete_rows)
    for before, after, noun in ((data, result, "rows"), (data.test, result.test, "test rows")):
        if before and after and (dropped_count := len(before.y) - len(after.y)):
            result = result.add_note(f"left out {dropped_count} {noun} with missing cells")
    return result


def impute_missing_values(data: Dataset) -> Dataset:
    """Replace each missing value by its feature's mean over the training set."""
    missing_masks = [_get_missing_mask(subset.X) for subset in (data, data.test) if subset]
    incomplete_row_count = sum(np.count_nonzero(mask.sum(axis=1)) for mask in missing_masks)
    if data.precomputed or not incomplete_row_count:
        return data
    value_counts = len(data.y) - missing_masks[0].sum(axis=0)
    if not value_counts.all():
        column = data.features[value_counts.argmin()] if data.features else value_counts.argmin()
        raise InvalidInput(f"column {column} has no value in any training row; exclude it with --drop (drop=)")
    means = _fill_missing_values(data.X, np.zeros(len(value_counts))).sum(axis=0) / value_counts
    result = map_subsets(data, lambda subset: replace(subset, X=_fill_missing_values(subset.X, means)))
    return result.add_note(f"filled the missing cells of {incomplete_row_count} rows with means")


def _get_missing_mask(X: Matrix) -> Any:
    return X != X  # unlike np.isnan, this accepts a sparse X


def _fill_missing_values(X: Matrix, column_values: Any) -> Matrix:
    if isinstance(X, np.ndarray):
        return np.where(np.isnan(X), column_values, X)
    filled = X.copy()
    filled.data = np.where(np.isnan(X.data), column_values[X.indices], X.data)
    return filled
