"""What the parsers of model files share: a header and a marker line, labels, sparse vectors and errors."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from scipy import sparse

from ..errors import InvalidInput
from ..numerics.arrays import Matrix


@contextmanager
def report_damaged_file(kind: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput:
        raise
    except (AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError) as error:
        cause = f"it has no valid {error} line" if isinstance(error, KeyError) else error
        raise InvalidInput(f"the {kind} model file is damaged: {cause}") from None


def split_sections(text: str, marker: str) -> tuple[dict[str, list[str]], list[list[str]]]:
    """The header by keyword, and the tokens of each line after `marker`."""
    lines = [tokens for line in text.splitlines() if (tokens := line.split())]
    if [marker] not in lines:
        raise KeyError(marker)
    end = lines.index([marker])
    return {key: values for key, *values in lines[:end]}, lines[end + 1 :]


def parse_sparse_vectors(lines: list[list[str]]) -> Matrix:
    """A row for each list of `index:value` tokens, with the file's own indices as columns."""
    tokens = " ".join(map(" ".join, lines)).replace(":", " ").split()
    columns, values = np.array(tokens[::2], dtype=np.int32), np.array(tokens[1::2], dtype=float)
    if not np.isfinite(values).all() or columns.min(initial=0) < 0:
        raise ValueError("a support vector has a negative index, or a value that is not finite")
    starts = np.cumsum([0, *map(len, lines)])
    return sparse.csr_array((values, columns, starts), shape=(len(lines), int(columns.max(initial=0)) + 1))


def parse_labels(header: dict[str, list[str]]) -> list[float]:
    labels = [float(token) for token in header["label"]]
    if len(labels) == 1:
        raise InvalidInput(f"the model was trained on one class ({labels[0]:g}), so it solves no SVM problem")
    return [int(label) if label.is_integer() else label for label in labels]
