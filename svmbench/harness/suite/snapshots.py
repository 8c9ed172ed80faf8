"""In-memory data as a file: a Dataset or a Problem as NPZ, and a DataFrame as Parquet. None contains a pickle.

The hash is of the values, not of the file's bytes, so a user can also write the file with `numpy.savez` or pandas.
"""

import io
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal
from zipfile import BadZipFile

import numpy as np
from scipy import sparse

from ...errors import InvalidInput
from ...model.dataset import Dataset, Scaling
from ...model.problem import Problem
from ...model.validation import MIN_NU
from ...results.hashing import hash_arrays, hash_values

type SnapshotType = Literal["Dataset", "Problem", "DataFrame"]


def describe_snapshot(source: Any) -> tuple[SnapshotType, dict[str, Any]]:
    """The type of `source`, and those of its arguments that are settings rather than data."""
    if isinstance(source, Problem):
        return "Problem", {"C": source.C, "degree": source.degree, "coef0": source.coef0} | source.settings
    if isinstance(source, Dataset):
        return "Dataset", {"name": source.name, "precomputed": source.precomputed}
    return "DataFrame", {}


def hash_snapshot(source: Any) -> str:
    if isinstance(source, Dataset | Problem):
        arrays = _get_arrays(source)
        return hash_values({name: hash_arrays(_normalize_array(name, array)) for name, array in arrays.items()})
    from pandas.util import hash_pandas_object

    try:
        row_hashes = hash_pandas_object(source, index=False).to_numpy()
    except TypeError:  # a dropped column may have lists
        row_hashes = hash_pandas_object(source.astype(str), index=False).to_numpy()
    return hash_values([str(column) for column in source.columns], hash_arrays(row_hashes))


def serialize_snapshot(source: Any) -> bytes:
    stream = io.BytesIO()
    if not isinstance(source, Dataset | Problem):
        try:
            source.to_parquet(stream, index=False)
        except (ValueError, TypeError, NotImplementedError) as error:
            raise InvalidInput(f"include_data cannot write the DataFrame as Parquet: {error}") from None
        return stream.getvalue()
    arrays: dict[str, Any] = {}
    for name, array in _get_arrays(source).items():
        if sparse.issparse(array):
            arrays |= {f"{name}_{part}": getattr(array, part) for part in ("data", "indices", "indptr", "shape")}
        else:
            arrays[name] = array
    if isinstance(source, Dataset):
        arrays |= _get_annotations(source)
    np.savez(stream, allow_pickle=False, **arrays)
    return stream.getvalue()


def read_snapshot(path: Path, snapshot_type: SnapshotType, arguments: Mapping[str, Any]) -> Any:
    try:
        if snapshot_type == "DataFrame":
            from pandas import read_parquet

            return read_parquet(path)
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        return _build_problem(arrays, arguments) if snapshot_type == "Problem" else _build_dataset(arrays, arguments)
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise InvalidInput(f"{path} cannot be read as a {snapshot_type}: {type(error).__name__}: {error}") from None


def _get_arrays(source: Dataset | Problem) -> dict[str, Any]:
    """The arrays that determine the problems. Weights that are all 1 are omitted."""
    from ...data.alignment import validate_dataset

    if isinstance(source, Problem):
        data = validate_dataset(Dataset(source.X, source.labels))
        arrays = {"X": data.X, "y": data.y}
        if np.any(source.sample_weight != 1):
            arrays["sample_weight"] = source.sample_weight
        if np.any(source.weights != source.sample_weight):
            arrays["weights"] = source.weights
        return arrays
    data = validate_dataset(source)
    arrays = {"X": data.X, "y": data.y}
    if source.test is not None:
        test = validate_dataset(source.test)
        arrays |= {"X_test": test.X, "y_test": test.y}
    return arrays


def _normalize_array(name: str, array: Any) -> Any:
    """Removes the differences of dtype that do not change a problem."""
    if name.startswith("y"):
        return np.array(array.astype(str).tolist())
    if sparse.issparse(array):
        array = array.astype(float)
        array.indices, array.indptr = array.indices.astype(np.int64), array.indptr.astype(np.int64)
        return array
    return np.asarray(array, dtype=float)


def _get_annotations(data: Dataset) -> dict[str, Any]:
    """The fields that describe how `data` was loaded. They are not hashed, and a file need not have them."""
    fields = {name: getattr(data, name) for name in ("features", "label", "positive", "first_index", "notes", "task")}
    annotations: dict[str, Any] = {"fields": json.dumps(fields, default=str)}
    if scaling := data.scaling:
        annotations |= {"scaling": scaling.method, "centre": scaling.centre, "width": scaling.width}
    return annotations


def _get_matrix(arrays: dict[str, Any], name: str) -> Any:
    if f"{name}_indptr" not in arrays:
        return arrays[name]
    data, indices, indptr, shape = (arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr", "shape"))
    matrix = sparse.csr_array((data, indices, indptr), shape=tuple(shape))
    matrix.check_format()
    return matrix


def _build_problem(arrays: dict[str, Any], arguments: Mapping[str, Any]) -> Problem:
    X, sample_weight = _get_matrix(arrays, "X"), arrays.get("sample_weight")
    if "weights" not in arrays:
        return Problem(X, arrays["y"], sample_weight=sample_weight, **arguments)
    # These include the class weights, which a Problem does not keep separately, and which decide the feasible nu.
    problem = Problem(X, arrays["y"], sample_weight=sample_weight, **{**arguments, "nu": MIN_NU})
    problem.__setstate__(problem.__getstate__() | {"weights": arrays["weights"]})
    return problem.replace(nu=arguments["nu"]) if "nu" in arguments else problem


def _build_dataset(arrays: dict[str, Any], arguments: Mapping[str, Any]) -> Dataset:
    fields = json.loads(str(arrays.get("fields", "{}")))
    fields = {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}
    data = Dataset(_get_matrix(arrays, "X"), arrays["y"], **arguments, **fields)
    if "scaling" in arrays:
        data = replace(data, scaling=Scaling(str(arrays["scaling"]), arrays["centre"], arrays["width"]))
    if "y_test" in arrays:
        test = replace(data, X=_get_matrix(arrays, "X_test"), y=arrays["y_test"], notes=())
        data = replace(data, test=test)
    return data
