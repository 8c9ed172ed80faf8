"""Validation of labels, targets, weights and the parameters of a formulation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InvalidInput, build_unknown_name_error
from ..numerics.arrays import MAX_VALUE, Array, as_number
from .formulations.formulation import Formulation, Task

MIN_NU = 1 / MAX_VALUE
REGRESSION_ADVICE = "for regression, use the formulation epsilon-svr or nu-svr"


def validate_parameters(
    formulation: Formulation, loss: str, intercept: str, nu: Any, epsilon: Any, class_weight: Any
) -> tuple[float, float]:
    """Return `nu` and `epsilon` as numbers."""
    for kind, value, offered in (("loss", loss, formulation.losses), ("intercept", intercept, formulation.intercepts)):
        if value not in offered:
            raise InvalidInput(f"{formulation.name} has no {kind} {value!r}, only {', '.join(offered)}")
    if class_weight is not None and formulation.task != Task.CLASSIFICATION:
        raise InvalidInput(f"{formulation.name} has no classes, so it takes sample_weight but no class_weight")
    if (epsilon := as_number("epsilon", epsilon)) < 0:
        raise InvalidInput(f"epsilon must not be negative, but it is {epsilon:g}")
    return validate_nu(nu), epsilon


def validate_nu(nu: Any) -> float:
    if not MIN_NU <= (value := as_number("nu", nu)) <= 1:
        raise InvalidInput(f"nu must be above 0 and at most 1, not {value}")
    return value


def encode_targets(formulation: Formulation, y: Any, n: int) -> tuple[NDArray[Any], Array]:
    """Return `Problem.classes` and `Problem.y`."""
    if formulation.task == Task.OUTLIER_DETECTION:
        return np.array([-1, 1]), np.ones(n)
    if y is None:
        raise InvalidInput(f"{formulation.name} needs y; only one-class does not")
    if formulation.task == Task.CLASSIFICATION:
        return encode_binary_labels(y, n)
    try:
        targets = np.asarray(y)
        if targets.dtype.kind == "c":
            raise TypeError("they are complex")
        targets = targets.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"{formulation.name} needs real numbers as y: {error}") from None
    if targets.shape not in ((n,), (n, 1)):
        raise InvalidInput(f"X has {n} rows, so y needs {n} targets, but its shape is {targets.shape}")
    targets = targets.ravel()
    if not np.all(is_valid := np.abs(targets) <= MAX_VALUE):
        row = np.argmin(is_valid)
        raise InvalidInput(f"y must be finite and at most {MAX_VALUE:g} in size, but row {row} has {targets[row]}")
    return np.empty(0), targets


def encode_binary_labels(y: Any, n: int) -> tuple[NDArray[Any], Array]:
    """The two sorted labels, and y as ±1 with +1 for the larger."""
    try:
        labels = np.asarray(y)
    except ValueError:
        raise InvalidInput("y must be a flat list of labels") from None
    if labels.dtype.kind == "U" and not isinstance(y, np.ndarray):
        labels = np.asarray(y, dtype=object)  # or a NaN among text would become the class "nan"
    if labels.shape not in ((n,), (n, 1)):
        raise InvalidInput(f"X has {n} rows, so y needs {n} labels, but its shape is {labels.shape}")
    labels = labels.ravel()
    try:
        classes = np.unique(labels)
    except TypeError:
        raise InvalidInput("y has missing labels, or mixes text with numbers") from None
    if np.any(classes != classes):
        raise InvalidInput(f"y has NaN in row {np.argmax(labels != labels)} (counting from 0)")
    if len(classes) == 1:
        raise InvalidInput(f"y has only one class ({classes[0]}); an SVM needs two")
    if len(classes) > 2 and classes.dtype.kind == "f" and np.any(classes % 1):
        raise InvalidInput(f"y has {len(classes)} different real values, not two classes; {REGRESSION_ADVICE}")
    if len(classes) > 2:
        advice = f"; {REGRESSION_ADVICE}" if classes.dtype.kind in "fiu" else ""
        raise InvalidInput(
            f"y has {len(classes)} classes, and a Problem has two; pick one against the rest with positive=LABEL"
            + advice
        )
    return classes, np.where(labels == classes[1], 1.0, -1.0)


def validate_sample_weight(sample_weight: Any, row_count: int) -> Array:
    try:
        weights = np.ones(row_count) if sample_weight is None else np.array(sample_weight, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"sample_weight must hold numbers: {error}") from None
    if weights.ndim == 0:  # as in scikit-learn
        weights = np.full(row_count, weights)
    if weights.shape != (row_count,):
        raise InvalidInput(f"X has {row_count} rows, but sample_weight has the shape {weights.shape}")
    if not np.all(is_valid := (weights >= 0) & (weights <= MAX_VALUE)):
        row = np.argmin(is_valid)
        raise InvalidInput(f"sample_weight must be finite and not negative, but row {row} has {weights[row]}")
    return weights


def find_label(classes: Sequence[Any], label: Any) -> int | None:
    """The index in `classes` of `label`, which may be spelt as text, as in a flag or a TOML key; None if not unique."""
    indices = [index for index, value in enumerate(classes) if value == label or str(value) == str(label)]
    if not indices:
        indices = [index for index, value in enumerate(classes) if _normalize_label(value) == _normalize_label(label)]
    return indices[0] if len(indices) == 1 else None


def _normalize_label(label: Any) -> float | str:
    """Maps "+1", "1.0" and "true" to 1."""
    text = str(label).lower()
    try:
        return float(text)
    except ValueError:
        return {"true": 1.0, "false": 0.0}.get(text, text)


def resolve_class_weights(class_weight: Any, classes: Sequence[Any], weight_sums: Array) -> Array:
    """(classes,): the factor for each class. `weight_sums` are the sums of their sample weights."""
    if isinstance(class_weight, str):
        if class_weight != "balanced":
            raise build_unknown_name_error("class_weight", class_weight, ["balanced"])
        return np.asarray(weight_sums.mean() / weight_sums)
    if not isinstance(class_weight, Mapping | None):
        raise InvalidInput(f"class_weight must be 'balanced' or a dict from label to weight, not {class_weight!r}")
    factors = np.ones(len(classes))
    for label, weight in (class_weight or {}).items():
        if (index := find_label(classes, label)) is None:
            raise InvalidInput(f"class_weight names {label!r}, but the labels are {list(classes)}")
        factors[index] = as_number("class_weight", weight)
        if factors[index] < 0:
            raise InvalidInput(f"class_weight must not be negative, but {label!r} has {weight}")
    return factors


def apply_class_weight(sample_weight: Array, y: Array, classes: NDArray[Any], class_weight: Any) -> Array:
    """(n,): each row's `sample_weight` times the weight of its class. y is ±1, for the two `classes`."""
    labels, class_indices = classes.tolist(), (y > 0).astype(int)
    weight_sums = np.bincount(class_indices, sample_weight)
    if weight_sums.all() and class_weight is not None:
        sample_weight = sample_weight * resolve_class_weights(class_weight, labels, weight_sums)[class_indices]
        weight_sums = np.bincount(class_indices, sample_weight)
    if not weight_sums.all():
        raise InvalidInput(f"every row of class {labels[weight_sums.argmin()]} has weight 0, leaving only one class")
    return sample_weight
