"""Converts values to types that every version of Python, NumPy and SciPy unpickles alike."""

from collections.abc import Mapping
from os import PathLike, fspath
from typing import Any, NamedTuple

import numpy as np

from .plugin_api import Solution


class _SparseRows(NamedTuple):
    arrays: tuple[Any, Any, Any]
    shape: tuple[int, int]

    def __reduce__(self) -> tuple[Any, ...]:
        return _build_sparse_rows, tuple(self)


class ForeignValue(NamedTuple):
    """Replaces an object that cannot be transferred."""

    type_name: str


def _build_sparse_rows(arrays: tuple[Any, Any, Any], shape: tuple[int, int]) -> Any:
    from scipy.sparse import csr_array

    return csr_array(arrays, shape=shape)


def make_portable(value: Any) -> Any:
    """`send_message` pickles the resulting arrays as raw buffers, without naming a private module of NumPy."""
    if value is None or type(value) in (bool, int, float, str, bytes):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | PathLike):
        return "".join(fspath(value))  # a plain str, even for a member of an enum
    if hasattr(value, "tocsr"):
        rows = value.tocsr()
        return _SparseRows(make_portable((rows.data, rows.indices, rows.indptr)), make_portable(rows.shape))
    if hasattr(value, "__array__"):
        array = np.asarray(value, order="C")
        return array if array.dtype.kind in "biuf" else make_portable(array.tolist())
    if isinstance(value, Solution):
        return Solution(**make_portable(vars(value)))
    if isinstance(value, Mapping):
        return {make_portable(key): make_portable(item) for key, item in value.items()}
    if isinstance(value, tuple) and type(value).__module__.startswith(f"{__package__}."):
        return type(value)(*map(make_portable, value))
    if isinstance(value, list | tuple | set | frozenset | range):
        return (tuple if isinstance(value, tuple) else list)(map(make_portable, value))
    return ForeignValue(type(value).__name__)
