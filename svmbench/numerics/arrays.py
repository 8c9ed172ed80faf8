"""Array types, and the validation of a user's matrices and numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..errors import InvalidInput
from .resources import require_memory

type Array = NDArray[np.float64]
type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]
type Matrix = Any  # a C-ordered float64 ndarray, or a canonical csr_array with int32 indices

U = 2.0**-53  # the unit roundoff of float64
MAX_VALUE = 1e100  # above this magnitude, squares of inner products overflow


def as_matrix(X: Any, name: str = "X") -> Matrix:
    """A read-only Matrix of finite numbers, which shares no writable memory with `X`."""
    try:
        if np.iscomplexobj(X):
            raise TypeError("it contains complex numbers")
        if sparse.issparse(X):
            X = sparse.csr_array(X, dtype=np.float64, copy=True)
        elif not (isinstance(X, np.ndarray) and _is_frozen(X)):
            X = np.array(X, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"{name} must be a table of numbers: {error}") from None
    if X.ndim != 2 or 0 in X.shape:
        raise InvalidInput(f"{name} must have rows and columns, but its shape is {X.shape}")
    if sparse.issparse(X):
        X.sum_duplicates()
        X.eliminate_zeros()
        if max(X.nnz, *X.shape) >= 2**31:
            raise InvalidInput(f"{name} exceeds the limit of 2^31 rows, columns or stored values")
        X.indices, X.indptr = sparse.safely_cast_index_arrays(X)
    values = X.data if sparse.issparse(X) else X
    # The dot product is a single pass, and accepts nearly all valid data.
    if not (np.vdot(values, values) < MAX_VALUE**2 or max(values.max(), -values.min()) <= MAX_VALUE):
        entries = sparse.coo_array(X)
        index = np.argmin(np.abs(entries.data) <= MAX_VALUE)
        value = "NaN" if np.isnan(entries.data[index]) else entries.data[index]
        raise InvalidInput(
            f"{name} has {value} in row {entries.row[index]}, column {entries.col[index]} (counting from 0); "
            f"values must be finite and at most {MAX_VALUE:g} in magnitude"
        )
    return freeze_array(X)


def as_number(name: str, value: Any, positive: bool = False) -> float:
    """Return the parameter `name` as a float of magnitude at most MAX_VALUE."""
    try:
        number = float(value)
    except TypeError, ValueError:
        number = np.nan
    if not abs(number) <= MAX_VALUE or (positive and number <= 0):
        hint = ""
        if name == "C" and number == np.inf:
            hint = "; for no slack use loss='hard'"
        elif MAX_VALUE < abs(number) < np.inf:
            hint = f"; the limit is {MAX_VALUE:g} in magnitude"
        expected = "a positive finite number" if positive else "a finite number"
        raise InvalidInput(f"{name} must be {expected}, not {value}{hint}")
    return number


def _is_frozen(X: NDArray[Any]) -> bool:
    flags = X.flags
    return (
        type(X) is np.ndarray and X.dtype == np.float64 and flags.c_contiguous and flags.owndata and not flags.writeable
    )


def freeze_array(X: Matrix) -> Matrix:
    """Make a dense or CSR array read-only, in place."""
    for array in (X,) if isinstance(X, np.ndarray) else (X.data, X.indices, X.indptr):
        array.setflags(write=False)
    return X


def as_dense(X: Matrix) -> Array:
    if not isinstance(X, np.ndarray) and sparse.issparse(X):  # issparse alone would slow a small solve
        require_memory(8 * X.shape[0] * X.shape[1], f"a dense {X.shape[0]} × {X.shape[1]} matrix")
        X = X.toarray()
    return np.asarray(X)


def remove_offset(X: Matrix) -> Matrix:
    """X translated so that no column has a large offset, which would cancel in distances. Sparsity is preserved."""
    if not sparse.issparse(X):
        return X - X[0]
    is_full_column = np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0]
    offsets = as_dense(X[:1])[0] * is_full_column
    return sparse.csr_array((X.data - offsets[X.indices], X.indices, X.indptr), shape=X.shape)


def compute_squared_norms(X: Matrix) -> Array:
    """‖x‖² of each row."""
    return np.asarray(X.power(2).sum(axis=1) if sparse.issparse(X) else np.einsum("ij,ij->i", X, X))
