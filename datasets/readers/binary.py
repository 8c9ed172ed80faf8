"""Parquet, NPZ and MATLAB files. Each records its size, so an oversized file is rejected before it is read."""

import zlib
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from svmbench.data.conventions import LABEL_NAMES
from svmbench.errors import InvalidInput
from svmbench.model.dataset import Dataset
from svmbench.numerics.arrays import as_dense
from svmbench.numerics.resources import require_memory

_Y_NAMES = LABEL_NAMES | {"y_train", "y_test"}


def read_parquet(path: Path) -> Any:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path.resolve(), buffer_size=1 << 16, pre_buffer=False) as file:
            require_memory(24 * file.metadata.num_rows * file.metadata.num_columns, f"reading {path.name}")
            return file.read().to_pandas(split_blocks=True)
    except (pa.ArrowException, OSError) as error:
        raise InvalidInput(f"the file is not Parquet, or is corrupt: {error}") from None


def read_npz(path: Path) -> Dataset:
    try:
        require_archive_memory(path)
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
    except (BadZipFile, EOFError, ValueError, zlib.error) as error:
        raise InvalidInput(f"the file is not an NPZ archive of non-object arrays: {error}") from None
    return _build_dataset(arrays)


def read_mat(path: Path) -> Any:
    """Read the variables X and y or, as a table, the only variable."""
    import pandas as pd
    from scipy import io

    try:
        value_count = sum(prod(shape) for _, shape, class_name in io.whosmat(path) if class_name != "sparse")
        require_memory(16 * value_count, f"reading {path.name}")
        variables = io.loadmat(path, spmatrix=False)
    except NotImplementedError:
        raise InvalidInput("the file has MATLAB's format 7.3, which is HDF5; save it with the option -v7") from None
    except (IndexError, OSError, TypeError, ValueError, io.matlab.MatReadError, zlib.error) as error:
        raise InvalidInput(f"the file is not a binary MAT-file, or is corrupt: {error}") from None
    arrays = {name: array for name, array in variables.items() if not name.startswith("__")}
    if len(arrays) == 1 and isinstance(matrix := next(iter(arrays.values())), np.ndarray) and matrix.ndim == 2:
        if matrix.dtype.kind not in "biuf":
            raise InvalidInput("the only variable is not a numeric matrix; save the variables X and y instead")
        return pd.DataFrame(matrix)
    return _build_dataset(
        {name: _convert_mat_labels(a) if name.lower() in _Y_NAMES else a for name, a in arrays.items()}
    )


def _convert_mat_labels(y: Any) -> Any:
    """MATLAB has no 1-D arrays, and stores strings in a cell array or as the padded rows of a matrix."""
    if y.dtype == object and all(np.size(cell) == 1 for cell in y.flat):
        y = np.array([cell.item() for cell in y.flat])
    y = as_dense(y).ravel() if 1 in y.shape else y
    return np.strings.rstrip(y) if y.dtype.kind == "U" else y


def require_archive_memory(path: Path) -> None:
    with ZipFile(path) as archive:
        require_memory(2 * sum(member.file_size for member in archive.infolist()), f"reading {path.name}")


def _build_dataset(arrays: dict[str, Any]) -> Dataset:
    """Select the arrays X and y, or X_train and y_train. X_test and y_test, if present, are the test set."""

    def get_array(*names: str) -> Any:
        matches = [array for name, array in arrays.items() if name.lower() in names]
        if len(matches) != 1:
            raise InvalidInput(
                f"expected one array named {names[0]}, but the file contains {', '.join(arrays) or 'none'}"
            )
        return matches[0]

    data = Dataset(get_array("x", "x_train"), get_array("y", "y_train", *LABEL_NAMES))
    if {"x_test", "y_test"} & set(map(str.lower, arrays)):
        return replace(data, test=Dataset(get_array("x_test"), get_array("y_test")))
    return data
