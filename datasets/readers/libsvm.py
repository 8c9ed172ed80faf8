"""LIBSVM text, through scikit-learn's reader. Its errors have no line number, so this module locates the line."""

from io import BytesIO
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from svmbench.data.limits import MAX_FEATURES
from svmbench.errors import InvalidInput
from svmbench.model.dataset import Dataset
from svmbench.numerics.arrays import MAX_VALUE, Matrix, as_dense

from .text_io import Content, iterate_lines, read_text


def read_libsvm(path: Path) -> Dataset:
    return parse_libsvm(read_text(path))


def parse_libsvm(content: Content) -> Dataset:
    """Indices are zero-based if the text uses index 0, and one-based otherwise."""
    try:
        X, y = load_svmlight_file(BytesIO(content), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise _build_parse_error(content, str(error)) from None
    max_magnitude = np.max([np.abs(X.data).max(initial=0), np.abs(y).max(initial=0)])
    if X.shape[1] > MAX_FEATURES + 1 or not max_magnitude <= MAX_VALUE:
        raise _build_parse_error(content, "a value or an index is too large")
    if not X.nnz:
        raise InvalidInput("the file contains no index:value pairs")
    first_index = 1 if X.indices.min() > 0 else 0
    X = sparse.csr_array((X.data, X.indices - first_index, X.indptr), shape=(len(y), X.shape[1] - first_index))
    if first_index == 0 and (kernel := _extract_precomputed_kernel(X)) is not None:
        K, serial_numbers = kernel
        return Dataset(K, y, precomputed=True, features=serial_numbers)
    return Dataset(X, y, first_index=first_index)


def _extract_precomputed_kernel(X: Matrix) -> tuple[Matrix, tuple[str, ...]] | None:
    """Return K and the serial numbers, if column 0 holds serial numbers and the columns they index are symmetric."""
    n, column_count = X.shape
    if not 1 < n < column_count:
        return None
    serial_numbers = X[:, [0]].toarray().ravel()
    if len(np.intersect1d(serial_numbers, np.arange(1, column_count))) < n:
        return None
    K = X[:, serial_numbers.astype(int)]
    if not K.nnz or abs(K - K.T).max() > 1e-4 * abs(K).max():
        return None
    return as_dense(K), tuple(f"{number:.0f}" for number in serial_numbers)


def _build_parse_error(content: Content, fallback_reason: str) -> InvalidInput:
    for line_number, line in enumerate(iterate_lines(content), 1):
        tokens = line.partition("#")[0].split()
        if tokens and (reason := _diagnose_line(tokens[0], tokens[1:])):
            return InvalidInput(f"line {line_number} {reason}")
    return InvalidInput(f"the file is not LIBSVM text: {fallback_reason}")


def _diagnose_line(label: str, pairs: list[str]) -> str | None:
    """Return the reason why a line is invalid, or None if it is valid."""
    if ":" in label:
        return "has no label"
    if "," in label:
        return f"has several labels ({label}); multi-label data is not supported"
    if not _is_valid_number(label):
        return f"has the label {label[:40]!r}, which is not a finite number"
    if pairs and pairs[0].startswith("qid:"):
        pairs = pairs[1:]
    indices = []
    for pair in pairs:
        index, colon, value = pair.partition(":")
        if not (colon and index.isdecimal()):
            return f"has {pair[:40]!r} where index:value is expected"
        if float(index) > MAX_FEATURES:
            return f"has the index {index[:40]}, which exceeds the limit of {MAX_FEATURES:,} features"
        if not _is_valid_number(value):
            value_text = "NaN" if value.lower() == "nan" else repr(value[:40])
            return f"has {value_text} at index {index}, which is not a finite number of magnitude at most {MAX_VALUE:g}"
        indices.append(int(index))
    for previous, current in pairwise(indices):
        if current <= previous:
            return f"has index {current} after index {previous}; indices must be strictly ascending"
    return None


def _is_valid_number(token: str) -> bool:
    try:
        return abs(float(token.encode())) <= MAX_VALUE
    except ValueError:
        return False
