"""A fitted SGDClassifier with a hinge loss, which minimises the objective of a linear C-SVC."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from ..errors import InvalidInput
from ..model.verdicts import Status
from ..numerics.arrays import as_dense
from .trained_model import TrainedModel, TrainingData, build_one_vs_rest_model

_LOSSES = {"hinge": "l1", "squared_hinge": "l2"}


def read_sgd_classifier(model: Any, X: Any, y: Any, sample_weight: Any) -> TrainedModel:
    """Its objective is alpha ½‖w‖² + the mean weighted loss, which is alpha times P at C = 1 / (alpha n)."""
    has_l2_penalty = model.penalty == "l2" or (model.penalty == "elasticnet" and model.l1_ratio == 0)
    if model.loss not in _LOSSES or not has_l2_penalty or model.alpha == 0 or model.learning_rate in ("pa1", "pa2"):
        raise InvalidInput(
            f"this {type(model).__name__} solves another problem; an SVM has loss='hinge' or 'squared_hinge', "
            "penalty='l2', alpha > 0 and no passive-aggressive learning_rate"
        )
    if model.early_stopping:
        raise InvalidInput(f"with early_stopping=True, a {type(model).__name__} does not record its training rows")
    data = TrainingData.from_arrays(X, y, model.classes_.tolist(), sample_weight)
    if data.X.shape[1] != model.n_features_in_:
        raise InvalidInput(f"the model was fitted on {model.n_features_in_} features, but X has {data.X.shape[1]}")
    # Unlike LinearSVC, it balances the classes by their row counts alone.
    class_weights = compute_class_weight(
        model.class_weight, classes=model.classes_, y=model.classes_[data.class_indices]
    )
    W = np.column_stack([as_dense(model.coef_), model.intercept_]) if model.fit_intercept else as_dense(model.coef_)
    trained = build_one_vs_rest_model(
        replace(data, class_weights=class_weights),
        W,
        bias=int(model.fit_intercept),
        first=1,
        loss=_LOSSES[model.loss],
        C=1 / (model.alpha * len(data.class_indices)),
        status=Status.STOPPED,
        intercept="free",
    )
    note = f"C is {trained.cost_factor:g} / (alpha n). SGD stops when it makes little progress, and claims no optimum"
    return replace(trained, cost_factor=1.0, notes=(note,))
