"""Preprocessing steps for a Dataset. All statistics are fitted on the training set only."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import InvalidInput, build_unknown_name_error
from ..formats.scale_ranges import ScaleRanges
from ..model.dataset import Dataset, Scaling
from ..model.formulations.formulation import Task
from ..model.validation import find_label
from ..numerics.arrays import Array, Indices, Matrix, as_dense
from ..numerics.resources import require_memory

SCALING_METHODS = ("minmax", "standard", "sample-standard", "unit", "maxabs")


def map_subsets(data: Dataset, transform: Callable[[Dataset], Dataset]) -> Dataset:
    """Apply `transform` to the training set and to the test set, if there is one."""
    return replace(transform(data), test=transform(data.test) if data.test else None)


def split_test_set(data: Dataset, size: float, seed: int) -> Dataset:
    """Hold out a stratified test set. `size` is a fraction of the rows, or a row count."""
    if data.test:
        raise InvalidInput("the data set already has a test set; to split it again, also pass test=False")
    n = len(data.y)
    train_rows, test_rows = _sample_stratified(data, n - _parse_row_count("split", size, n), seed)
    return replace(data, test=replace(data, X=data.X[test_rows], y=data.y[test_rows], notes=())).take(train_rows)


def subsample_rows(data: Dataset, size: float, seed: int) -> Dataset:
    """Take a stratified sample of the training set. For a fixed `seed`, each sample contains all smaller ones."""
    rows, _ = _sample_stratified(data, _parse_row_count("subsample", size, len(data.y)), seed)
    return data.take(rows)


def _parse_row_count(option_name: str, size: Any, n: int) -> int:
    if isinstance(size, Real) and not isinstance(size, bool) and 0 < (value := float(size)) <= n:
        if value <= 1:
            return max(1, round(value * n))
        if value.is_integer():
            return int(value)
    raise InvalidInput(f"{option_name} must be a fraction between 0 and 1, or a row count up to {n}, not {size!r}")


def _sample_stratified(data: Dataset, row_count: int, seed: int) -> tuple[Indices, Indices]:
    """Return the indices of `row_count` rows with every class in proportion, and those of the remaining rows."""
    strata = data.y if data.task == Task.CLASSIFICATION else np.zeros(len(data.y))
    _, class_indices, class_sizes = np.unique(strata, return_inverse=True, return_counts=True)
    if row_count < len(class_sizes):
        raise InvalidInput(f"{row_count} training rows would remain, too few for {len(class_sizes)} classes")
    permutation = np.random.default_rng(seed).permutation(len(class_indices))
    rows_by_class = permutation[np.argsort(class_indices[permutation], kind="stable")]
    # Rows are ordered by their quantile within their class. Each class's first row gets 0, so no class is omitted.
    rank_in_class = np.arange(len(class_indices)) - np.repeat(np.cumsum(class_sizes) - class_sizes, class_sizes)
    quantiles = np.where(rank_in_class > 0, (rank_in_class + 0.5) / np.repeat(class_sizes, class_sizes), 0)
    order = rows_by_class[np.argsort(quantiles, kind="stable")]
    return np.sort(order[:row_count]), np.sort(order[row_count:])


def drop_features(data: Dataset, drop: Sequence[Any]) -> Dataset:
    """Remove features from data that is not a table, by LIBSVM feature index or else by zero-based index."""
    if data.precomputed:
        raise InvalidInput("a precomputed kernel has no features to drop")
    first_index, d = data.first_index or 0, data.X.shape[1]
    keep_mask = np.ones(d, dtype=bool)
    for index in drop:
        if not str(index).isdecimal() or not first_index <= int(index) < first_index + d:
            raise InvalidInput(
                f"there is no feature {index!r}; feature indices range from {first_index} to {first_index + d - 1}"
            )
        keep_mask[int(index) - first_index] = False
    data = map_subsets(data, lambda subset: replace(subset, X=subset.X[:, np.flatnonzero(keep_mask)], features=None))
    return data.add_note(f"left out feature {', '.join(map(str, drop))}")


def scale_features(data: Dataset, method: str | Path) -> Dataset:
    """Scale each feature by one of SCALING_METHODS, or as the range file `method` of svm-scale states."""
    if method not in SCALING_METHODS and not Path(str(method)).is_file():
        raise build_unknown_name_error("scaling", str(method), [*SCALING_METHODS, "a range file of svm-scale"])
    if data.precomputed:
        raise InvalidInput("a precomputed kernel has no features to scale")
    if method in SCALING_METHODS:
        scaling = _fit_scaling(data.X, str(method))
    else:
        data, scaling = _read_range_file(data, Path(method))
    if scaling.centre.any():
        _require_dense_memory(data.X)
    return map_subsets(data, lambda subset: replace(subset, X=scaling(subset.X), scaling=scaling))


def _require_dense_memory(X: Matrix) -> None:
    require_memory(24 * X.shape[0] * X.shape[1], "scaling, which makes the data dense unless it is maxabs,")


def _fit_scaling(X: Matrix, method: str) -> Scaling:
    """A constant feature becomes 0, except under `maxabs`, which never translates."""
    low, high = (row.toarray() if sparse.issparse(row) else row for row in (X.min(axis=0), X.max(axis=0)))
    if method == "maxabs":
        width = np.maximum(-low, high)
        return Scaling(method, np.zeros(len(width)), np.where(width > 0, width, 1.0))
    if method == "unit":
        centre, width = low, high - low
    elif method == "minmax":
        centre, width = (high + low) / 2, (high - low) / 2
    else:
        _require_dense_memory(X)
        X = as_dense(X)
        centre, width = X.mean(axis=0), X.std(axis=0, ddof=int(method == "sample-standard" and len(X) > 1))
    is_varying = (high > low) & (width > 0)
    return Scaling(method, np.where(is_varying, centre, low), np.where(is_varying, width, 1.0))


def _read_range_file(data: Dataset, path: Path) -> tuple[Dataset, Scaling]:
    """Return `data` with the file's scaling of y, and its scaling of X. As in svm-scale, other features become 0."""
    ranges, d = ScaleRanges.read(path), data.X.shape[1]
    columns = ranges.feature_numbers - (1 if data.first_index is None else data.first_index)
    if (is_absent := (columns < 0) | (columns >= d)).any():
        number = ranges.feature_numbers[is_absent.argmax()]
        raise InvalidInput(f"{path.name} scales feature {number}, which is not among the {d} features of the data")
    centre, width = np.zeros(d), np.full(d, np.inf)
    centre[columns], width[columns] = _invert_range_map(ranges.feature_ranges.T, ranges.feature_limits)
    if ranges.target_range is not None and ranges.target_limits is not None:
        if data.y.dtype.kind not in "iuf":
            raise InvalidInput(f"{path.name} scales y, but the labels are not numbers")
        y_centre, y_width = _invert_range_map(ranges.target_range, ranges.target_limits)
        data = map_subsets(data, lambda subset: replace(subset, y=(subset.y - y_centre) / y_width))
        data = data.add_note(f"y scaled by {path.name}")
    return data, Scaling(path.name, centre, width)


def _invert_range_map(source: Array, limits: Array) -> tuple[Array, Array]:
    """The centre and width that map the (minimum, maximum) `source` to `limits`, or to 0 if the two are equal."""
    width = (source[1] - source[0]) / (limits[1] - limits[0])
    return np.where(width > 0, source[0] - limits[0] * width, 0.0), np.where(width > 0, width, np.inf)


def binarize_labels(data: Dataset, positive: Any) -> Dataset:
    """Relabel the class `positive` as +1 and all others as −1. `positive` may be the label's string form."""
    classes = np.unique(data.y).tolist()
    if (index := find_label(classes, positive)) is None:
        class_list = ", ".join(map(str, classes[:20]))
        if len(classes) > 20:
            class_list += ", …"
        raise InvalidInput(f"there is no class {positive!r} to make positive; the classes are {class_list}")
    label = classes[index]
    task = Task.CLASSIFICATION if data.task == Task.REGRESSION else data.task
    return map_subsets(
        data, lambda subset: replace(subset, y=np.where(subset.y == label, 1, -1), positive=label, task=task)
    )
