"""Fitted estimators with the interface of scikit-learn's, which record their own settings."""

import copy
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.svm import SVC, NuSVC
from sklearn.utils import _safe_indexing
from sklearn.utils.class_weight import compute_class_weight

from ..adapters.estimator_interface import infer_formulation, require_standard_penalty
from ..adapters.fitted_solution import get_status
from ..analysis.verdicts.tolerance import Tolerance
from ..errors import InvalidInput
from ..formats.libsvm_conventions import DEFAULT_TOL, get_cost_factor
from ..model.formulations import FORMULATIONS
from ..model.formulations.formulation import Task
from ..model.gamma import resolve_gamma
from ..numerics.arrays import Indices, Matrix
from ..portable.estimators import FittedAttributes, describe_estimator, is_fitted, read_fitted_attributes
from ..study.estimators import CertifiedSVC
from .trained_model import (
    SolvedSplit,
    TrainedModel,
    TrainingData,
    TrainingDataMismatch,
    build_liblinear_tolerance,
    build_one_vs_one_model,
    build_one_vs_rest_model,
)

MAX_ROW_ROUNDING = 1e-5  # a transformer's fit_transform and transform may round differently


def read_estimator(model: Any, X: Any, y: Any, sample_weight: Any) -> TrainedModel:
    name, is_certified = type(model).__name__, isinstance(model, CertifiedSVC)
    if not (formulation := "c-svc" if is_certified else _find_formulation(model)):
        raise InvalidInput(
            f"cannot verify a {name}; give an estimator like those of sklearn.svm, a CertifiedSVC, a Pipeline or "
            "search that ends in one, a Solution, or the path of a model file"
        )
    if not (hasattr(model, "intercept_") if is_certified else is_fitted(model)):
        raise InvalidInput(f"this {name} has not been fitted")
    if isinstance(model, CertifiedSVC):
        return _read_certified_svc(model, X, y)
    attributes = read_fitted_attributes(model)
    has_support_vectors = attributes.support is not None
    read_model = _read_libsvm_estimator if has_support_vectors else _read_liblinear_estimator
    trained = read_model(model, formulation, X, y, sample_weight)
    if sample_weight is None and describe_estimator(model).fit_parameters.keys() - {"X", "y"}:
        trained = replace(trained, assumed=frozenset({"sample_weight"}))
    if not hasattr(model, trained.decision_method):
        return trained
    if has_support_vectors and len(trained.data.labels) > 2 and getattr(model, "decision_function_shape", "") != "ovo":
        if not isinstance(model, SVC | NuSVC):  # another class may read that parameter only in `fit`, or lack it
            return trained
        model = copy.copy(model)
        model.decision_function_shape = "ovo"
    sign = _get_sign(attributes, trained.data) if trained.parts[0].positive == 0 else 1

    def compute_values(rows: Indices) -> Any:
        values = getattr(model, trained.decision_method)(_safe_indexing(X, rows))
        return sign * np.reshape(values, (len(rows), -1)) * [part.scale for part in trained.parts]

    return replace(trained, decision_function=compute_values)


def _find_formulation(model: Any) -> str | None:
    """None unless `model` has the interface of one of scikit-learn's SVM estimators."""
    return infer_formulation(describe_estimator(model)) if callable(getattr(model, "fit", None)) else None


def _get_sign(attributes: FittedAttributes, data: TrainingData) -> int:
    """The factor that makes f positive for the earlier of two classes, as in LIBSVM's layout."""
    if len(data.labels) != 2:
        return 1
    return 1 if attributes.is_first_label_positive and data.class_indices[0] == 0 else -1


def _get_labels(model: Any, formulation: str, y: Any) -> list[Any]:
    if FORMULATIONS[formulation].task != Task.CLASSIFICATION:
        return []
    return list(np.asarray(model.classes_ if hasattr(model, "classes_") else np.unique(y)).tolist())


def _weigh_classes(model: Any, data: TrainingData) -> TrainingData:
    class_weights = getattr(model, "class_weight_", None)
    if class_weights is None:
        classes = np.array(data.labels)
        class_weights = compute_class_weight(
            getattr(model, "class_weight", None) or None,
            classes=classes,
            y=classes[data.class_indices],
            sample_weight=data.weights,
        )
    return replace(data, class_weights=np.asarray(class_weights, dtype=float))


def _read_certified_svc(model: CertifiedSVC, X: Any, y: Any) -> TrainedModel:
    """It keeps the Problem of each of its solutions, weights included."""
    data = TrainingData.from_arrays(X, y, None)
    training = model._parts[0].whole
    is_same = model._rows.max() < len(data.class_indices) and data.X.shape[1] == model.n_features_in_
    if is_same:
        rows = data.X[np.ix_(model._rows, model._rows)] if training.precomputed else data.X[model._rows]
        is_same = _measure_row_difference(rows, training.X) <= MAX_ROW_ROUNDING
    if not (is_same and np.array_equal(np.ravel(y)[model._rows], training.y)):
        raise TrainingDataMismatch("this is not the X and y that the CertifiedSVC was fitted on, in the same order")
    has_own_function = np.array_equal(model.decision_function(X), CertifiedSVC.decision_function(model, X))
    if not (has_own_function and np.array_equal(model.classes_, np.unique(training.y))):
        raise InvalidInput("this CertifiedSVC's decision_function or classes_ differ from those of its solutions_")
    parts = [
        SolvedSplit(part.positive, part.negative, model._rows[part.rows], solution.problem, solution)
        for part, solution in zip(model._parts, model.solutions_, strict=True)
        if solution.problem
    ]
    return TrainedModel(replace(data, labels=model.classes_.tolist()), parts, Tolerance.from_tol(model.tol))


def _measure_row_difference(rows: Matrix, stored_rows: Matrix) -> float:
    """The largest difference of an entry, relative to the largest entry."""
    rows, stored_rows = sparse.csr_array(rows), sparse.csr_array(stored_rows)
    if rows.shape != stored_rows.shape:
        return inf
    difference = np.abs((rows - stored_rows).data).max(initial=0)
    return float(difference / max(abs(rows).max(), abs(stored_rows).max())) if difference else 0.0


def _read_libsvm_estimator(model: Any, formulation: str, X: Any, y: Any, sample_weight: Any) -> TrainedModel:
    attributes, labels = read_fitted_attributes(model), _get_labels(model, formulation, y)
    kernel = getattr(model, "kernel", "linear")
    if attributes.is_first_label_positive and len(labels) > 2:
        raise InvalidInput(f"cannot verify a {type(model).__name__} of ThunderSVM with {len(labels)} classes, only 2")
    if formulation != "c-svc" and np.isinf(getattr(model, "C", 1.0)):
        raise InvalidInput(f"cannot verify a {type(model).__name__} with C=inf: {formulation} has no hard margin")
    if callable(kernel):
        X, kernel = kernel(X, X), "precomputed"
    data = TrainingData.from_arrays(X, y, labels, sample_weight, None, formulation)
    if formulation == "c-svc":  # LIBSVM applies class weights to C, so NuSVC accepts them without effect
        data = _weigh_classes(model, data)
    support, row_rounding = _find_support_rows(model, attributes, data, kernel)
    sign, (intercept, bias) = _get_sign(attributes, data), _get_intercept(model)
    if bias not in (0, 1):
        raise InvalidInput(f"cannot verify a {type(model).__name__} with support_ and intercept_scaling={bias}, only 1")
    parameters = {name: getattr(model, name) for name in FORMULATIONS[formulation].parameters}
    loss = "hard" if np.isinf(getattr(model, "C", 1.0)) else _get_loss(model)
    cost_factor = get_cost_factor(loss)
    if "C" in parameters:
        parameters["C"] *= cost_factor
    trained = build_one_vs_one_model(
        data,
        support,
        sign * attributes.dual_coef,
        sign * attributes.intercept,
        getattr(model, "tol", None) or DEFAULT_TOL,
        get_status(attributes),
        loss=loss,
        intercept=intercept,
        **parameters,
        kernel=kernel,
        **({} if kernel in ("linear", "precomputed") else {"gamma": _get_gamma(model, data)}),
        **({"coef0": getattr(model, "coef0", 0.0)} if kernel in ("poly", "sigmoid") else {}),
        **({"degree": model.degree} if kernel == "poly" else {}),
    )
    notes: tuple[str, ...] = ()
    if formulation == "nu-svc" and np.any(getattr(model, "class_weight_", 1) != 1):
        notes = ("NuSVC ignores its class_weight, and so does this problem; sample_weight has the intended effect",)
    return replace(trained, row_rounding=row_rounding, cost_factor=cost_factor, notes=notes)


def _get_loss(model: Any) -> str:
    return "l2" if str(getattr(model, "loss", "")).startswith("squared") else "l1"


def _get_intercept(model: Any) -> tuple[str, float]:
    """The kind of intercept, and the value of the constant feature whose weight it is."""
    if not getattr(model, "fit_intercept", True):
        return "none", 0
    if getattr(model, "penalized_intercept", hasattr(model, "intercept_scaling")):
        return "penalized", getattr(model, "intercept_scaling", 1)
    return "free", 1


def _get_gamma(model: Any, data: TrainingData) -> float:
    """The value of "scale" is from all the data, not from one pair's rows. scikit-learn keeps it in `_gamma`."""
    gamma = getattr(model, "_gamma", None)
    return resolve_gamma(model.gamma, model.kernel, data.X) if gamma is None else float(gamma)


def _find_support_rows(
    model: Any, attributes: FittedAttributes, data: TrainingData, kernel: str
) -> tuple[Indices, float]:
    """The rows of `data` that `support_` refers to, and their relative difference from `support_vectors_`."""
    row_count, class_counts = data.X.shape[0], np.ravel(getattr(model, "n_support_", []))
    stored_rows = None if kernel == "precomputed" else getattr(model, "support_vectors_", None)
    if attributes.is_first_label_positive:  # ThunderSVM's counts and columns are in other orders
        stored_rows, class_counts = None, class_counts[:0]
    # LIBSVM numbers its support vectors after it has dropped the rows of weight 0, and other libraries before.
    for rows in np.flatnonzero(data.weights), np.arange(row_count):
        if row_count != getattr(model, "shape_fit_", [row_count])[0] or attributes.support.max(initial=0) >= len(rows):
            continue
        support = rows[attributes.support]
        if data.labels and len(class_counts) == len(data.labels):
            classes = data.class_indices[support]
            # With two classes the layout does not need them grouped, and not every library does so.
            is_grouped = len(data.labels) > 2 or type(model).__module__.startswith("sklearn.")
            expected_classes = np.repeat(np.arange(len(data.labels)), class_counts)
            if not np.array_equal(classes if is_grouped else np.sort(classes), expected_classes):
                continue
        is_comparable = stored_rows is not None and len(support)
        row_rounding = _measure_row_difference(data.X[support], stored_rows) if is_comparable else 0.0
        if row_rounding <= MAX_ROW_ROUNDING:
            return support, row_rounding
    raise TrainingDataMismatch(
        f"the {type(model).__name__}'s support vectors are not at the indices support_ in this data; "
        "give the X, y and sample_weight that it was fitted on, in the same order"
    )


def _read_liblinear_estimator(model: Any, formulation: str, X: Any, y: Any, sample_weight: Any) -> TrainedModel:
    attributes, interface = read_fitted_attributes(model), describe_estimator(model)
    require_standard_penalty(interface)
    if formulation not in ("c-svc", "epsilon-svr"):
        raise InvalidInput(f"cannot verify a {type(model).__name__} without support_ and dual_coef_")
    data = TrainingData.from_arrays(X, y, _get_labels(model, formulation, y), sample_weight, None, formulation)
    if data.labels:
        data = _weigh_classes(model, data)
    W = attributes.coef
    if data.X.shape[1] != W.shape[1]:
        raise InvalidInput(f"the model was fitted on {W.shape[1]} features, but X has {data.X.shape[1]}")
    intercept, bias = _get_intercept(model)
    W = np.column_stack([W, np.broadcast_to(attributes.intercept, len(W)) / bias]) if bias else W
    loss, epsilon = _get_loss(model), getattr(model, "epsilon", 0.0)
    trained = build_one_vs_rest_model(data, W, bias, 1, loss, model.C, get_status(attributes), intercept, epsilon)
    tol, dual = getattr(model, "tol", None), getattr(model, "dual", None)
    if dual is None or tol is None:  # it is not LIBLINEAR
        return replace(trained, tolerance=Tolerance.from_tol(tol))
    is_dual = (loss == "l1" or len(data.class_indices) < data.X.shape[1]) if dual == "auto" else dual
    return replace(trained, tolerance=build_liblinear_tolerance(formulation, is_dual, tol))
