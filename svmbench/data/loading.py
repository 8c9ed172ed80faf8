"""`load`: from a name, a file or a table to a validated Dataset."""

import os
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import InvalidInput, build_unknown_name_error
from ..model.dataset import Dataset
from ..model.formulations.formulation import Task
from ..numerics.arrays import as_dense, as_matrix
from ..numerics.progress import show_progress
from ..registry import parse_spec
from . import preprocessing
from .alignment import assign_task, attach_test_set, pad_columns, validate_dataset
from .labels import resolve_similar_labels
from .missing_values import check_no_missing_values, drop_incomplete_rows, impute_missing_values
from .resolution import DataSource, find_source, prefix_errors
from .tables import TableEncoder

DENSITY_THRESHOLD = 0.2  # a sparse file with at least this fraction of nonzeros is stored as a dense array

# The options that `load` handles itself. Those that differ from their default appear in the data set's name, in this
# order, and that name is part of stored problem ids.
_DEFAULT_OPTIONS: dict[str, Any] = {
    "label": None,
    "drop": (),
    "encode": False,
    "missing": None,
    "similar_labels": None,
    "test": None,
    "split": None,
    "subsample": None,
    "seed": 0,
    "scale": None,
    "positive": None,
}


@show_progress("loading")
def load(
    source: Any,
    *,
    label: str | int | None = None,
    positive: Any = None,
    missing: str | None = None,
    drop: Sequence[str | int] | str | int | None = (),
    encode: bool = False,
    scale: str | None = None,
    test: Any = None,
    split: float | None = None,
    subsample: float | None = None,
    seed: int = 0,
    task: str | None = None,
    similar_labels: str | None = None,
    **source_options: Any,
) -> Dataset:
    """Load a data set by name, or from a file, a DataFrame or a Dataset. See docs/data.md for details.

    Any option may also follow the name, as in "iris[positive=1,scale=standard]", and there it overrides the argument.

    Parameters
    ----------
    source : str, path-like, pandas.DataFrame or Dataset
        A name shown by `svmbench list`, a path, "libsvm:NAME", "openml:ID", or data in memory.
    label : str or int, optional
        A table's label column, by name or zero-based index. By default, the column named y, label, class or target.
    positive : optional
        The class to label +1. All other classes become −1.
    missing : {"drop", "mean"}, optional
        Drop the rows with missing values, or impute the training mean. By default, a missing value is an error.
    drop : str, int or sequence of them, optional
        Columns to exclude, by name or zero-based index; in a LIBSVM file, by feature index.
    encode : bool, default False
        One-hot encode categorical features. If false, such a feature is an error.
    scale : {"minmax", "unit", "maxabs", "standard", "sample-standard"} or path, optional
        Scale each feature as fitted on the training set, or as a range file of svm-scale states; see docs/data.md.
    test : str, path-like, pandas.DataFrame, Dataset or False, optional
        The source of the test set, or False for none. By default, the test set that `source` provides, if any.
    split : float or int, optional
        The size of a stratified test set to hold out: a fraction of the rows, or a row count.
    subsample : float or int, optional
        The size of a stratified sample of the training set to keep: a fraction of the rows, or a row count.
    seed : int, default 0
        The random seed for `split`, `subsample` and generators.
    task : {"classification", "regression", "outlier detection"}, optional
        How to read y. Only classes are stratified, and for outlier detection a table needs no label column. By
        default, numbers with too many different values to be classes are targets of regression.
    similar_labels : {"merge", "keep"}, optional
        Whether a table's labels that differ only in case or spacing are one class. By default, they are an error.
    **source_options
        Options of the generator or reader, such as `n`, `d`, `header` and `decimal`.

    Returns
    -------
    Dataset
        Its `name` includes the options that were set.
    """
    data_source, inline_options = _resolve_source(source)
    arguments = {
        "label": label,
        "drop": drop,
        "encode": encode,
        "missing": missing,
        "test": test,
        "split": split,
        "subsample": subsample,
        "seed": seed,
        "scale": scale,
        "positive": positive,
        "task": task,
        "similar_labels": similar_labels,
    }
    options = _validate_options({key: inline_options.get(key, value) for key, value in arguments.items()})
    source_options |= {key: value for key, value in inline_options.items() if key not in options}
    data_source.check_option_names(source_options, also_suggest=options)

    data = _read_dataset(data_source, source_options, options)
    with prefix_errors(data_source.name):
        data = _preprocess_dataset(data, options)
    name_options = source_options | {
        key: options[key]
        for key, default in _DEFAULT_OPTIONS.items()
        if _format_option(options[key]) != _format_option(default)
    }
    if data.label is None:
        name_options.pop("label", None)
    return replace(data, name=_format_name(data_source.name, name_options))


def _validate_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return `options` with `drop` as a tuple, and row counts as integers, so that a name has no `subsample=250.0`."""
    if options["missing"] not in (None, "drop", "mean"):
        raise InvalidInput(f"invalid value for `missing`: {options['missing']!r}; choose from drop, mean")
    if options["similar_labels"] not in (None, "merge", "keep"):
        raise build_unknown_name_error("value of similar_labels", options["similar_labels"], ["merge", "keep"])
    if options["encode"] not in (True, False, None):
        raise InvalidInput(f"encode must be true or false, not {options['encode']!r}")
    if not isinstance(options["seed"], Integral) or options["seed"] < 0:
        raise InvalidInput(f"seed must be a non-negative integer, not {options['seed']!r}")
    if options["task"] not in (None, *Task):
        raise build_unknown_name_error("task", options["task"], [task.value for task in Task])
    drop = () if options["drop"] is None else options["drop"]
    sizes = {key: options[key] for key in ("split", "subsample") if isinstance(options[key], float)}
    row_counts = {key: int(size) for key, size in sizes.items() if size > 1 and size.is_integer()}
    return options | row_counts | {"drop": (drop,) if np.isscalar(drop) else tuple(drop)}


def _resolve_source(source: Any) -> tuple[DataSource, dict[str, Any]]:
    """Return the data source, and the options in brackets after its name."""
    if isinstance(source, Dataset):
        return DataSource(source.name or "data", lambda: source), {}
    if isinstance(source, str | os.PathLike):
        name, inline_options = (source, {}) if os.path.isfile(source) else parse_spec(os.fspath(source))
        return find_source(name), inline_options
    if hasattr(source, "iloc") and source.ndim == 2:
        return DataSource("table", lambda: source), {}
    raise InvalidInput(
        f"data must be a name, a path, a pandas DataFrame or svmbench.Dataset(X, y), not {type(source).__name__}"
    )


def _read_dataset(source: DataSource, source_options: dict[str, Any], options: dict[str, Any]) -> Dataset:
    """Read the training set and the test set. Missing values remain as NaN."""
    seed_option = {"seed": int(options["seed"])} if "seed" in source.default_options else {}
    data = source.read(source_options | seed_option)
    encoder = None
    with prefix_errors(source.name):
        if not isinstance(data, Dataset):
            encoder = TableEncoder(
                data, options["label"], options["drop"], options["encode"], options["missing"], options["task"]
            )
            data = encoder.build_training_set()
        elif options["label"] is not None:
            data = data.add_note("the option label does not apply, as this is not a table")
        test = data.test
        data = assign_task(validate_dataset(replace(data, test=None)), options["task"])
        label_policy = options["similar_labels"] if encoder and data.task == Task.CLASSIFICATION else "keep"
        if encoder is not None:
            data = resolve_similar_labels(data, data.y, encoder.text_labels, label_policy)
        if source.published_shape and source.published_shape[0] == len(data.y):
            data = pad_columns(data, 1, source.published_shape[1])

    test_name = source.name
    test_spec = source.test_name if options["test"] is None else options["test"]
    if test_spec is False:
        test = None
    elif test_spec is not None:
        test_source, inline_options = _resolve_source(test_spec)
        test_name = test_source.name
        inherited_options = {key: value for key, value in source_options.items() if key in test_source.default_options}
        test = test_source.read(inherited_options | inline_options)
    if test is not None:
        with prefix_errors(test_name):
            test = validate_dataset(_convert_test_set(test, encoder, options))
            test = resolve_similar_labels(test, data.y, [*np.unique(data.y), *np.unique(test.y)], label_policy)
            data = attach_test_set(data, test)

    if options["drop"] and encoder is None:
        with prefix_errors(source.name):
            return preprocessing.drop_features(data, options["drop"])
    return data


def _convert_test_set(test: Any, training_encoder: TableEncoder | None, options: dict[str, Any]) -> Dataset:
    if isinstance(test, Dataset):
        return test
    if training_encoder is not None:
        return training_encoder.build_test_set(test)
    encoder = TableEncoder(test, options["label"], (), encode=False, missing=options["missing"], task=options["task"])
    return encoder.build_training_set()


def _preprocess_dataset(data: Dataset, options: dict[str, Any]) -> Dataset:
    if options["missing"] is None and data.features is None:  # TableEncoder has already checked a table
        check_no_missing_values(data)
    if options["missing"] == "drop":
        data = drop_incomplete_rows(data)
    if options["split"] is not None:
        data = preprocessing.split_test_set(data, options["split"], options["seed"])
    if options["subsample"] is not None:
        data = preprocessing.subsample_rows(data, options["subsample"], options["seed"])
    if options["missing"] == "mean":
        data = impute_missing_values(data)
    n, d = data.X.shape
    is_from_file = data.first_index is not None or data.features is not None
    if sparse.issparse(data.X) and is_from_file and DENSITY_THRESHOLD * n * d <= data.X.nnz:
        data = preprocessing.map_subsets(data, lambda subset: replace(subset, X=as_dense(subset.X)))
    data = preprocessing.map_subsets(data, lambda subset: replace(subset, X=as_matrix(subset.X)))
    if options["scale"] is not None:
        data = preprocessing.scale_features(data, options["scale"])
    if options["positive"] is not None:
        data = preprocessing.binarize_labels(data, options["positive"])
    return data


def _format_name(name: str, options: dict[str, Any]) -> str:
    """Append `options` to `name` in brackets, after any options that `name` already has."""
    if not options:
        return name
    assignments = ",".join(f"{key}={_format_option(value)}" for key, value in options.items())
    _, existing_options = parse_spec(name)
    return f"{name[:-1]},{assignments}]" if existing_options else f"{name}[{assignments}]"


def _format_option(value: Any) -> str:
    if isinstance(value, tuple) and len(value) == 1:
        return str(value[0])
    if isinstance(value, Dataset) or hasattr(value, "iloc"):
        source, _ = _resolve_source(value)
        return source.name
    return os.path.basename(value) if isinstance(value, str | os.PathLike) and os.path.isfile(value) else str(value)
