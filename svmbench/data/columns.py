"""Table columns, parsed as numeric if every value is a number and as categorical otherwise."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..errors import InvalidInput
from ..numerics.arrays import Array, Mask, Matrix, freeze_array
from ..numerics.resources import get_thread_count
from .conventions import MISSING_TOKENS

BLOCK_ROW_COUNT = 16384


@dataclass(frozen=True, eq=False)
class Column:
    """`values` holds numbers or, for a categorical column, indices into the sorted `categories`. NaN is missing."""

    storage: Any  # an array of int or float, or a pandas SparseArray that omits zeros
    categories: NDArray[np.str_] | None = None

    @property
    def values(self) -> NDArray[Any]:
        return self.storage if isinstance(self.storage, np.ndarray) else np.asarray(self.storage, dtype=float)

    @property
    def missing_mask(self) -> Mask:
        return np.isnan(self.values)

    @property
    def is_finite(self) -> bool:
        """Unlike `values`, this does not expand a sparse column."""
        return bool(np.isfinite(self.storage if isinstance(self.storage, np.ndarray) else self.storage.sp_values).all())

    def compute_unique_values(self) -> NDArray[Any]:
        return np.unique(self.values[~self.missing_mask]) if self.categories is None else self.categories


def parse_column(series: Any, force_categorical: bool = False) -> Column:
    """Convert a pandas Series to a Column."""
    if series.dtype.kind in "biuf" and not force_categorical:
        if getattr(series.dtype, "fill_value", None) == 0:
            return Column(series.array)
        values = series.to_numpy() if isinstance(series.dtype, np.dtype) else series.to_numpy(float, na_value=np.nan)
        return Column(np.asarray(values, dtype=int if values.dtype.kind == "i" else float))
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        codes, unique_values = series.factorize(use_na_sentinel=False)
    except TypeError, pa.ArrowException:
        raise InvalidInput(
            f"column {series.name!r} contains lists or records; expand it into scalar columns, or use --drop"
        ) from None
    tokens = pc.utf8_trim_whitespace(pa.array(unique_values.astype("string[pyarrow]")))
    tokens = pc.utf8_normalize(tokens, "NFC")  # macOS writes é as e and a combining accent
    tokens = pc.if_else(pc.is_in(tokens, pa.array(MISSING_TOKENS, tokens.type)), None, tokens)
    if not force_categorical:
        with suppress(pa.ArrowInvalid):
            return Column(np.asarray(tokens.cast(pa.float64()))[codes])
    categories = tokens.unique().drop_null().sort()
    category_indices = np.asarray(pc.index_in(tokens, categories).cast(pa.float64()))
    return Column(category_indices[codes], np.array(categories.to_pylist(), dtype=object))


def stack_columns(columns: list[Any]) -> tuple[Matrix, bool]:
    """Return the columns as a row-major matrix, sparse if any of them is, and whether all its values are finite."""
    if all(isinstance(column, np.ndarray) for column in columns):
        return _stack_dense_columns(columns)
    rows = [np.flatnonzero(c) if isinstance(c, np.ndarray) else c.sp_index.indices for c in columns]
    values = [c[i] if isinstance(c, np.ndarray) else c.sp_values for c, i in zip(columns, rows, strict=True)]
    column_starts = np.cumsum([0, *map(len, rows)])
    shape = len(columns[0]), len(columns)
    X = sparse.csc_array((np.concat(values, dtype=float), np.concat(rows), column_starts), shape).tocsr()
    return X, bool(np.isfinite(X.data).all())


def _stack_dense_columns(columns: list[NDArray[Any]]) -> tuple[Array, bool]:
    X = np.empty((len(columns[0]), len(columns)))

    def copy_blocks(block_starts: NDArray[Any]) -> bool:
        is_finite = True
        for start in block_starts:
            # A block fits in the CPU cache, which makes this several times faster than one pass per column.
            rows = slice(start, start + BLOCK_ROW_COUNT)
            block = np.stack([column[rows] for column in columns], axis=1, out=X[rows])
            is_finite &= bool(np.isfinite(block).all())
        return is_finite

    thread_count = get_thread_count()
    starts_per_thread = np.array_split(np.arange(0, len(X), BLOCK_ROW_COUNT), thread_count)
    with ThreadPoolExecutor(thread_count) as pool:
        finite_flags = list(pool.map(copy_blocks, starts_per_thread))
    return freeze_array(X), all(finite_flags)
