"""Many classes as binary problems, and their solutions combined into one classifier."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import batched, combinations
from typing import Any

import numpy as np

from ..data.limits import MAX_CLASSES, exceeds_class_limit
from ..errors import InvalidInput, build_unknown_name_error
from ..model.dataset import Dataset
from ..model.formulations.formulation import Task
from ..model.solution import Solution
from ..model.validation import REGRESSION_ADVICE
from ..numerics.arrays import Array, Indices, Mask, Matrix

SCHEMES = ("ovo", "ovr")
VOTE_BATCH_SIZE = 128  # pairs of classes whose votes are counted in one array operation


@dataclass(frozen=True, eq=False)
class ClassSplit:
    """The class `positive` against `negative`, on these `rows`. Both are indices; a `negative` of None is the rest."""

    positive: int
    negative: int | None
    rows: Indices


@dataclass(frozen=True, eq=False)
class BinarySubproblem(ClassSplit):
    """A split of the data set `whole`, whose classes are indexed in sorted order. With two classes, `name` is empty."""

    name: str
    whole: Dataset

    @property
    def dataset(self) -> Dataset:
        """Built on demand, since all the parts together hold each row many times."""
        if not self.name:
            return self.whole
        whole = replace(self.whole, test=None)
        if self.negative is not None:
            return whole.take(self.rows)
        label = np.unique(whole.y)[self.positive]
        return replace(whole, y=np.where(whole.y == label, 1, -1), positive=label)


def build_single_part(dataset: Dataset) -> BinarySubproblem:
    """The part that is all of `dataset`: for two classes, or a formulation without classes."""
    return BinarySubproblem(1, 0, np.arange(len(dataset.y)), "", dataset)


def split_into_subproblems(dataset: Dataset, scheme: str = "ovo") -> list[BinarySubproblem]:
    """One part for each pair of classes (`ovo`) or for each class against the rest (`ovr`)."""
    if scheme not in SCHEMES:
        raise build_unknown_name_error("multiclass scheme", scheme, SCHEMES)
    classes, class_indices = np.unique(dataset.y, return_inverse=True)
    all_rows = np.arange(len(class_indices))
    if len(classes) <= 2:
        return [build_single_part(dataset)]
    if exceeds_class_limit(len(classes), len(class_indices)):
        raise InvalidInput(
            f"{dataset.name or 'y'} has {len(classes)} classes in {len(class_indices)} rows, above the limit of "
            f"{MAX_CLASSES} classes or of one for every two rows; is the label a measurement or an id? "
            + REGRESSION_ADVICE.capitalize()
        )
    if dataset.task == Task.REGRESSION:
        raise InvalidInput(f"{dataset.name or 'y'} has real-valued targets, not classes; {REGRESSION_ADVICE}")
    if scheme == "ovr":
        return [BinarySubproblem(k, None, all_rows, f"{label} vs rest", dataset) for k, label in enumerate(classes)]
    members = [np.flatnonzero(class_indices == k) for k in range(len(classes))]
    return [
        BinarySubproblem(k, j, np.sort(np.append(members[j], members[k])), f"{classes[j]} vs {classes[k]}", dataset)
        for j, k in combinations(range(len(classes)), 2)
    ]


def compute_decision_values(parts: Sequence[BinarySubproblem], solutions: Sequence[Solution], X: Matrix) -> Array:
    """(m, parts): each part's f(x). For a precomputed kernel, X has a column for each row of the whole."""
    return np.column_stack([
        solution.decision_function(X[:, part.rows] if part.whole.precomputed else X)
        for part, solution in zip(parts, solutions, strict=True)
    ])  # fmt: skip


def compute_class_scores(parts: Sequence[ClassSplit], decision_values: Iterable[Array]) -> Array:
    """(m, classes): votes under `ovo`, decision values under `ovr`, from each part's (m,) decision values.

    As in LIBSVM, the first class with the highest score is predicted, and among many classes f = 0 votes for the later
    class of its pair. With two classes, f = 0 votes for the negative one.
    """
    if parts[0].negative is None:
        return np.column_stack(list(decision_values))
    positive, negative = np.array([[part.positive for part in parts], [part.negative for part in parts]])[:, :, None]
    class_count, is_zero_positive = max(positive.max(), negative.max()) + 1, (positive > negative) & (len(parts) > 1)
    votes: Any = 0.0
    for index, batch in enumerate(batched(decision_values, VOTE_BATCH_SIZE, strict=False)):
        f, pairs = np.array(batch), slice(index * VOTE_BATCH_SIZE, (index + 1) * VOTE_BATCH_SIZE)
        winners = np.where((f > 0) | ((f == 0) & is_zero_positive[pairs]), positive[pairs], negative[pairs])
        cells = winners + class_count * np.arange(f.shape[1])
        votes += np.bincount(cells.ravel(), minlength=class_count * f.shape[1])
    return np.asarray(votes.reshape(-1, class_count))


def compute_tie_broken_scores(parts: Sequence[ClassSplit], decision_values: Array) -> Array:
    """As `compute_class_scores`, but votes gain the class's summed decision values, mapped into (−1/3, 1/3).

    This is the `decision_function` of scikit-learn's SVC, and the score by which OneVsOneClassifier predicts.
    """
    scores = compute_class_scores(parts, decision_values)
    if parts[0].negative is None:
        return scores
    sums = np.zeros_like(scores)
    np.add.at(sums.T, [part.positive for part in parts], decision_values)
    np.subtract.at(sums.T, np.array([part.negative for part in parts]), decision_values)
    return np.asarray(scores + sums / (3 * (np.abs(sums) + 1)))


def find_support_rows(parts: Sequence[BinarySubproblem], solutions: Sequence[Solution]) -> Indices | None:
    """The rows that are support vectors of any part, or None if a solution has no α."""
    from ..certificate.certificate import get_support_mask

    return merge_support_rows(parts, [get_support_mask(solution) for solution in solutions])


def merge_support_rows(parts: Sequence[BinarySubproblem], masks: Sequence[Mask | None]) -> Indices | None:
    if any(mask is None for mask in masks):
        return None
    return np.unique(np.concatenate([part.rows[mask] for part, mask in zip(parts, masks, strict=True)]))
