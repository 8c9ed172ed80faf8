"""Estimators that hold fitted SVMs, and the training data of each SVM."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import check_cv
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import _safe_indexing, check_array, get_tags
from sklearn.utils.validation import has_fit_parameter

from ..errors import InvalidInput
from ..model.validation import validate_sample_weight
from ..numerics.arrays import Array, Indices, Matrix, as_dense, as_matrix
from ..study.multiclass import ClassSplit, compute_tie_broken_scores
from .changed_predictions import PredictionComparison, count_changed_classes
from .sklearn_models import read_estimator
from .sklearn_pipelines import unwrap_estimator
from .sklearn_sgd import read_sgd_classifier
from .trained_model import TrainedModel, append_constant_feature

CALIBRATION_NOTE = "the SVM was evaluated, not its calibration; predictions are those of its decision_function"
TARGET_NOTE = "the SVM was evaluated on the transformed targets; its objective and predictions are in their units"
# The classes that `read_estimator` does not read, each with an attribute that its `fit` sets.
_FITTED_ATTRIBUTES = {
    CalibratedClassifierCV: "classes_",
    MultiOutputRegressor: "estimators_",
    OneVsOneClassifier: "classes_",
    OneVsRestClassifier: "classes_",
    SGDClassifier: "classes_",
    TransformedTargetRegressor: "regressor_",
}


@dataclass(frozen=True, eq=False)
class Member:
    """An estimator that a wrapper fitted on `rows`, with the labels `y`. `classes` is (negative, positive)."""

    name: str
    estimator: Any
    rows: Indices
    y: Any
    classes: tuple[int | None, int] = (0, 1)


@dataclass(frozen=True, eq=False)
class Wrapper:
    """`X` and `sample_weight` are what `estimator` passed on to its `members`, for all rows."""

    estimator: Any
    X: Any
    sample_weight: Array | None
    members: list[Member]
    notes: tuple[str, ...] = ()

    @property
    def row_count(self) -> int:
        return _count_rows(self.X)

    def select_rows(self, member: Member, rows: Indices) -> Any:
        """These `rows` of X, as `member` takes them."""
        X = self.X if len(rows) == self.row_count and np.all(np.diff(rows) == 1) else _safe_indexing(self.X, rows)
        is_pairwise = get_tags(member.estimator).input_tags.pairwise
        return _safe_indexing(X, member.rows, axis=1) if is_pairwise else X

    def get_training_data(self, member: Member) -> tuple[Any, Any, Array | None]:
        weights = None if self.sample_weight is None else self.sample_weight[member.rows]
        return self.select_rows(member, member.rows), member.y, weights

    def count_changed_rows(
        self, models: Sequence[TrainedModel], comparisons: Sequence[PredictionComparison]
    ) -> int | None:
        """The rows that the wrapper would classify differently if each member, a binary model, were optimal."""
        if not isinstance(self.estimator, OneVsOneClassifier | OneVsRestClassifier):
            return None
        if isinstance(self.estimator, OneVsRestClassifier) and self.estimator.multilabel_:
            is_changed = [np.not_equal(*(comparison.values > 0)) for comparison in comparisons]
            return int(np.count_nonzero(np.any(is_changed, axis=0)))
        # SVC's f, in LIBSVM's convention, is positive for the earlier class.
        signs = [1 if trained.parts[0].positive == 1 else -1 for trained in models]
        splits = [ClassSplit(member.classes[1], member.classes[0], member.rows) for member in self.members]

        def compute_scores(splits: Sequence[ClassSplit], values: list[Array]) -> Array:
            return compute_tie_broken_scores(splits, np.array(signs)[:, None] * values)

        def select_features(index: int, rows: Indices) -> Matrix:
            return self._compute_features(self.members[index], models[index], rows)

        return count_changed_classes(splits, comparisons, self.row_count, select_features, compute_scores)

    def _compute_features(self, member: Member, trained: TrainedModel, rows: Indices) -> Matrix:
        """These `rows`, as the problem of `member` has its own."""
        estimator, X = unwrap_estimator(member.estimator, self.select_rows(member, rows))
        if callable(getattr(estimator, "kernel", None)):
            X = as_dense(estimator.kernel(X, unwrap_estimator(member.estimator, self.get_training_data(member)[0])[1]))
        return append_constant_feature(as_matrix(X), trained.bias)


def read_fitted_estimator(model: Any, X: Any, y: Any, sample_weight: Any) -> TrainedModel | Wrapper:
    """`model` may be the end of a Pipeline or of a search."""
    estimator, X = unwrap_estimator(model, X)
    X = X.tocsr() if sparse.issparse(X) else X  # for indexing by row
    if hasattr(X, "columns") and list(X.columns) != list(getattr(estimator, "feature_names_in_", X.columns)):
        raise InvalidInput(f"the model was fitted on the columns {list(estimator.feature_names_in_)}, in that order")
    attribute = next((name for base, name in _FITTED_ATTRIBUTES.items() if isinstance(estimator, base)), None)
    if attribute is None:
        return read_estimator(estimator, X, y, sample_weight)
    name = type(estimator).__name__
    if not hasattr(estimator, attribute):
        raise InvalidInput(f"this {name} has not been fitted")
    if isinstance(estimator, SGDClassifier):
        return read_sgd_classifier(estimator, X, y, sample_weight)
    if y is None:
        raise InvalidInput(f"a {name} needs y")
    y = np.asarray(y.toarray() if sparse.issparse(y) else y)
    if y.shape[:1] != (row_count := _count_rows(X),):
        raise InvalidInput(f"X has {row_count} rows, but y has the shape {y.shape}")
    weights = None if sample_weight is None else validate_sample_weight(sample_weight, row_count)
    if isinstance(estimator, TransformedTargetRegressor):
        member = Member("", estimator.regressor_, np.arange(row_count), _transform_targets(estimator, y))
        return Wrapper(estimator, X, weights, [member], (TARGET_NOTE,))
    if isinstance(estimator, MultiOutputRegressor):
        return Wrapper(estimator, X, weights, _list_output_members(estimator, y))
    return _read_classifier_wrapper(estimator, X, y, weights)


def _count_rows(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def _transform_targets(wrapper: Any, y: Any) -> Any:
    """As in `fit`, the transformer takes a column for each output."""
    try:
        targets = wrapper.transformer_.transform(check_array(y.reshape(len(y), -1), input_name="y"))
    except ValueError as error:
        raise InvalidInput(f"the {type(wrapper).__name__} cannot transform y: {error}") from error
    return np.ravel(targets) if y.ndim == 1 else targets


def _list_output_members(wrapper: Any, y: Any) -> list[Member]:
    if y.shape[1:] != (len(wrapper.estimators_),):
        raise InvalidInput(f"the model has {len(wrapper.estimators_)} outputs, but y has the shape {y.shape}")
    all_rows = np.arange(len(y))
    return [Member(f"output {k}", estimator, all_rows, y[:, k]) for k, estimator in enumerate(wrapper.estimators_)]


def _read_classifier_wrapper(estimator: Any, X: Any, y: Any, weights: Array | None) -> Wrapper:
    if getattr(estimator, "multilabel_", False):
        if y.shape[1:] != estimator.classes_.shape:
            raise InvalidInput(f"the model has {len(estimator.classes_)} labels a row, but y has the shape {y.shape}")
        return Wrapper(estimator, X, weights, _list_one_vs_rest_members(estimator, y))
    if (labels := set(y.ravel().tolist())) != set(estimator.classes_.tolist()) or y.size != len(y):
        raise InvalidInput(
            f"the model's classes are {estimator.classes_.tolist()}, but the data's are {sorted(labels, key=str)[:20]}"
        )
    class_indices = np.searchsorted(estimator.classes_, y.ravel())
    if isinstance(estimator, OneVsRestClassifier):
        indicators = class_indices[:, None] == np.arange(len(estimator.classes_))
        return Wrapper(estimator, X, weights, _list_one_vs_rest_members(estimator, indicators))
    if isinstance(estimator, OneVsOneClassifier):  # which converts a DataFrame to an array
        members = _list_one_vs_one_members(estimator, class_indices)
        return Wrapper(estimator, X if sparse.issparse(X) else np.asarray(X), weights, members)
    members = _list_calibrated_members(estimator, X, class_indices)
    if not (has_fit_parameter(members[0].estimator, "sample_weight") or get_config()["enable_metadata_routing"]):
        weights = np.ones(len(y))  # any others were used for the calibration alone
    return Wrapper(estimator, X, weights, members, (CALIBRATION_NOTE,))


def _list_one_vs_rest_members(wrapper: Any, indicators: Any) -> list[Member]:
    """`indicators` has a column for each class. For two classes, only the later one has an estimator."""
    first_index, all_rows = len(wrapper.classes_) - len(wrapper.estimators_), np.arange(len(indicators))
    if (is_constant := np.ptp(indicators.astype(int), axis=0) == 0).any():
        raise InvalidInput(f"the label {wrapper.classes_[is_constant.argmax()]} is constant, so it has no SVM")
    return [
        Member(f"{wrapper.classes_[k]} vs rest", estimator, all_rows, indicators[:, k].astype(int), (None, k))
        for k, estimator in enumerate(wrapper.estimators_, first_index)
    ]


def _list_one_vs_one_members(wrapper: Any, class_indices: Indices) -> list[Member]:
    members, labels = [], wrapper.classes_
    for (i, j), estimator in zip(combinations(range(len(labels)), 2), wrapper.estimators_, strict=True):
        rows = np.flatnonzero((class_indices == i) | (class_indices == j))
        y = (class_indices[rows] == j).astype(int)
        members.append(Member(f"{labels[i]} vs {labels[j]}", estimator, rows, y, (i, j)))
    return members


def _list_calibrated_members(wrapper: Any, X: Any, class_indices: Indices) -> list[Member]:
    """One estimator for all rows, or one for the training rows of each fold."""
    if isinstance(wrapper.estimator, FrozenEstimator):
        raise InvalidInput(
            "this CalibratedClassifierCV did not train its FrozenEstimator; "
            "verify model.estimator.estimator, with the data that it was fitted on"
        )
    estimators = [calibrated.estimator for calibrated in wrapper.calibrated_classifiers_]
    y = class_indices if wrapper.method == "temperature" else wrapper.classes_[class_indices]
    folds = _repeat_folds(wrapper, X, y) if wrapper.ensemble else [np.arange(len(y))]
    if len(folds) != len(estimators):
        raise InvalidInput(
            "the training rows of this CalibratedClassifierCV's folds cannot be recovered; fit it with ensemble=False, "
            "or with a cv that has an integer random_state and no groups, or that is a list of splits"
        )
    return [
        Member(f"fold {index}", estimator, rows, y[rows])
        for index, (estimator, rows) in enumerate(zip(estimators, folds, strict=True))
    ]


def _repeat_folds(wrapper: Any, X: Any, y: Any) -> list[Indices]:
    """The training rows of each fold, or no folds if `wrapper.cv` is not known to split as it did in `fit`."""
    cv = check_cv(wrapper.cv, y, classifier=True)
    if getattr(cv, "shuffle", True) and not isinstance(getattr(cv, "random_state", 0), Integral):
        return []
    try:
        first, second = ([np.arange(len(y))[rows] for rows, _ in deepcopy(cv).split(X, y)] for _ in range(2))
    except IndexError, ValueError:  # it needs groups, or lists the rows of other data
        return []
    return first if np.array_equal(np.hstack([0, *first]), np.hstack([0, *second])) else []
