"""Labels that differ only in case or spacing, which are more often a typing error than two classes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from ..errors import InvalidInput
from ..model.dataset import Dataset


def resolve_similar_labels(
    data: Dataset, training_labels: NDArray[Any], classes: Iterable[Any], policy: str | None
) -> Dataset:
    """Apply the `similar_labels` option to `data`. Merged labels get the commonest spelling in `training_labels`.

    `classes` has the distinct values of `data.y` and `training_labels`, which are slow to find among many strings.
    """
    if policy == "keep" or data.y.dtype.kind != "U" or not find_similar_pair(map(str, classes)):
        return data

    labels = np.unique_values(data.y).tolist()
    commonest_spellings: dict[str, str] = {}
    for label in [*(str(label) for label, _ in Counter(training_labels.tolist()).most_common()), *labels]:
        commonest_spellings.setdefault(_fold_label(label), label)
    replacements = {label: commonest_spellings[_fold_label(label)] for label in labels}
    pairs = [f"{label!r} and {replacement!r}" for label, replacement in replacements.items() if label != replacement]
    if policy is None:
        raise InvalidInput(
            f"the labels {pairs[0]} differ only in case or spacing; correct the file, "
            "or add [similar_labels=merge] or [similar_labels=keep] to the name"
        )
    merged_labels = np.array([replacements[label] for label in data.y.tolist()])
    return replace(data, y=merged_labels).add_note(f"merged the labels {', '.join(pairs)}")


def find_similar_pair(values: Iterable[str]) -> tuple[str, str] | None:
    """Return the first two of `values` that differ only in case or spacing."""
    first_spellings: dict[str, str] = {}
    for value in values:
        if (first_spelling := first_spellings.setdefault(_fold_label(value), value)) != value:
            return first_spelling, value
    return None


def _fold_label(label: str) -> str:
    return "".join(normalize("NFKC", label).casefold().split())
