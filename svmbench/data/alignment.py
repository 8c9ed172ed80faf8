"""Validation of the X and y that a source returns, and alignment of a test set with its training set."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..errors import InvalidInput
from ..model.dataset import Dataset
from ..model.formulations.formulation import Task
from ..numerics.arrays import as_dense
from .limits import MAX_SMALL_CLASSES, exceeds_class_limit


def validate_dataset(data: Dataset) -> Dataset:
    """Return `data` with X as a 2-D array, y as a vector, and integral labels as integers.

    The values of X are validated later, once missing values have been handled.
    """
    requirement = "X must be a 2-D numeric array and y must have one label per row"
    try:
        X = sparse.csr_array(data.X) if sparse.issparse(data.X) else np.asarray(data.X)
        y: NDArray[Any] = np.asarray(data.y)
    except ValueError as error:
        raise InvalidInput(f"{requirement}: {error}") from None
    if X.ndim != 2 or X.dtype.kind not in "biuf" or y.shape not in (X.shape[:1], (*X.shape[:1], 1)):
        raise InvalidInput(f"{requirement}, but X has shape {X.shape} and dtype {X.dtype}, and y has shape {y.shape}")
    return replace(data, X=X, y=_normalize_labels(y.ravel()))


def _normalize_labels(y: NDArray[Any]) -> NDArray[Any]:
    if y.dtype.kind == "O" and not all(isinstance(label, str) for label in y):
        y = np.array(y.tolist())
        if y.dtype.kind not in "biuf":
            raise InvalidInput("y has missing labels, or mixes strings with numbers")
    if y.dtype.kind == "f":
        if not np.isfinite(y).all():
            raise InvalidInput(f"the label in row {np.isfinite(y).argmin() + 1} is missing or infinite")
        if np.all(np.abs(y) < 2**53) and np.array_equal(integer_labels := y.astype(int), y):
            return integer_labels
    return y.astype(str) if y.dtype.kind in "OS" else y


def assign_task(data: Dataset, task: str | None) -> Dataset:
    """Without a `task`, numbers that cannot be classes are targets of regression."""
    is_numeric = data.y.dtype.kind in "biuf"
    if task == Task.REGRESSION and not is_numeric:
        raise InvalidInput(f"regression needs numbers as targets, but the label in row 1 is {str(data.y[0])!r}")
    if task is None and data.task == Task.CLASSIFICATION and is_numeric:
        value_count = len(np.unique_counts(data.y).values)  # sorts, which is faster than np.unique's hashing
        is_fractional = data.y.dtype.kind == "f" and value_count > max(MAX_SMALL_CLASSES, len(data.y) / 4)
        if is_fractional or exceeds_class_limit(value_count, len(data.y)):
            task = Task.REGRESSION
    return replace(data, task=Task(task or data.task))


def pad_columns(data: Dataset, first_index: int, column_count: int) -> Dataset:
    """Pad LIBSVM data with zero columns, to `column_count` columns starting at feature index `first_index`."""
    if data.first_index is None or (data.first_index, data.X.shape[1]) == (first_index, column_count):
        return data
    X = sparse.csr_array(data.X)
    offset = max(0, data.first_index - first_index)
    shape = (X.shape[0], max(column_count, X.shape[1] + offset))
    X = sparse.csr_array((X.data, X.indices + offset, X.indptr), shape=shape)
    return replace(data, X=X, first_index=data.first_index - offset)


def attach_test_set(train: Dataset, test: Dataset) -> Dataset:
    """Return `train` with `test` as its test set, both with the same columns."""
    if train.precomputed and test.first_index is not None:
        serial_numbers = np.array(train.features or range(1, len(train.y) + 1), dtype=int)
        if test.X.shape[1] + test.first_index <= serial_numbers.max():
            raise InvalidInput(f"the test set needs kernel values against all {len(serial_numbers)} training rows")
        test = Dataset(as_dense(test.X[:, serial_numbers - test.first_index]), test.y, test.name, precomputed=True)
    first_index = 0 if 0 in (train.first_index, test.first_index) else 1
    column_count = max(subset.X.shape[1] + (subset.first_index or first_index) for subset in (train, test))
    column_count -= first_index
    train, test = pad_columns(train, first_index, column_count), pad_columns(test, first_index, column_count)
    if train.X.shape[1] != test.X.shape[1]:
        raise InvalidInput(f"the training set has {train.X.shape[1]} features, but the test set has {test.X.shape[1]}")
    train_labels, test_labels = np.unique(train.y).tolist(), np.unique(test.y).tolist()
    if train.task == Task.REGRESSION:
        test = assign_task(test, Task.REGRESSION)
    elif train.task == Task.CLASSIFICATION and (unseen_labels := sorted(set(test_labels) - set(train_labels))):
        if len(train_labels) == 2 or len(unseen_labels) == len(test_labels):
            raise InvalidInput(
                f"the test set has the label {unseen_labels[0]!r}, but the training labels are {train_labels[:20]}"
            )
        train = train.add_note(f"{len(unseen_labels)} of the test part's classes are not in the training part")
    notes = (*train.notes, *(f"test part: {note}" for note in test.notes if note not in train.notes))
    return replace(train, test=replace(test, test=None, task=train.task), notes=notes)
