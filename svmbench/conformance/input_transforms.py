"""Inputs that expose bugs in solvers. Each transform changes one property of a sample, for any problem variant."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from ..model.formulations.formulation import Task
from ..numerics.arrays import Array
from .sample_data import ProblemVariant, SampleData

type InputTransform = Callable[[SampleData, Generator], SampleData]


def _add_conflicting_rows(sample: SampleData, rng: Generator) -> SampleData:
    duplicated = sample.take_rows(np.r_[: len(sample.y), : len(sample.y) // 3])
    signs = np.where(np.arange(len(duplicated.y)) < len(sample.y), 1, -1)
    return replace(duplicated, y=signs * duplicated.y, targets=signs * duplicated.targets)


def _make_wide(sample: SampleData, rng: Generator) -> SampleData:
    subset = sample.take_rows(np.union1d(np.arange(min(8, len(sample.y))), [sample.y.argmin(), sample.y.argmax()]))
    return replace(subset, X=np.hstack([subset.X / 4, rng.normal(size=(len(subset.y), 30)) / 4]).round(2))


def _make_sparse(sample: SampleData, rng: Generator) -> SampleData:
    sparse_columns = rng.normal(size=(len(sample.y), 8)).round(2) * (rng.random((len(sample.y), 8)) < 0.25)
    return replace(sample, X=np.hstack([sample.X, sparse_columns, np.zeros((len(sample.y), 1))]), is_sparse=True)


def _clear_rows(sample: SampleData, rng: Generator) -> SampleData:
    return replace(sample, X=np.where(np.arange(len(sample.y))[:, None] % 4 == 1, 0, sample.X))


def _duplicate_in_both_classes(sample: SampleData, rng: Generator) -> SampleData:
    """Each row in both classes, so that w = 0."""
    duplicated = sample.take_rows(np.repeat(np.arange(len(sample.y) // 2 + 1), 2))
    return replace(duplicated, y=np.resize([1.0, -1.0], len(duplicated.y)))


def _balance_classes(sample: SampleData) -> SampleData:
    positive, negative = np.flatnonzero(sample.y > 0), np.flatnonzero(sample.y < 0)
    class_size = min(len(positive), len(negative))
    return sample.take_rows(np.sort(np.append(positive[:class_size], negative[:class_size])))


def _make_parameter_transforms(name: str, *values: Any) -> dict[str, InputTransform]:
    def make_transform(value: Any) -> InputTransform:
        return lambda sample, rng: replace(sample, **{name: value})

    return {f"{name}={value:g}": make_transform(value) for value in values}


def _make_target_transform(change_targets: Callable[[Array], Array], epsilon_factor: float = 1) -> InputTransform:
    return lambda sample, rng: replace(
        sample, targets=change_targets(sample.targets).round(6) + 0.0, epsilon=sample.epsilon * epsilon_factor
    )


# These preserve separability.
_HARD_MARGIN_TRANSFORMS: dict[str, InputTransform] = {
    "plain": lambda sample, rng: sample,
    "positives-first": lambda sample, rng: sample.take_rows(np.argsort(-sample.y, kind="stable")),
    "negatives-first": lambda sample, rng: sample.take_rows(np.argsort(sample.y, kind="stable")),
    "two-rows": lambda sample, rng: sample.take_rows([sample.y.argmin(), sample.y.argmax()]),
    "one-positive": lambda sample, rng: sample.take_rows(
        (sample.y < 0) | (np.arange(len(sample.y)) == sample.y.argmax())
    ),
    "one-feature": lambda sample, rng: replace(sample, X=sample.X[:, :1]),
    "duplicated-rows": lambda sample, rng: sample.take_rows(
        rng.permutation(np.r_[: len(sample.y), : len(sample.y) // 2])
    ),
    "constant-feature": lambda sample, rng: replace(sample, X=np.column_stack([sample.X, np.full(len(sample.y), 2.0)])),
    "whole-numbers": lambda sample, rng: replace(sample, X=sample.X.round()),
    "wide": _make_wide,
    "sparse": _make_sparse,
    "other-kernel-settings": lambda sample, rng: replace(sample, gamma=0.12, degree=3, coef0=2.0),
    "offset": lambda sample, rng: replace(sample, X=sample.X + 5),
    "large-offset": lambda sample, rng: replace(sample, X=sample.X + 500),
    "ill-scaled": lambda sample, rng: replace(sample, X=sample.X * np.geomspace(0.03, 30, sample.X.shape[1])),
    "tiny-features": lambda sample, rng: replace(sample, X=sample.X / 100),
    "zero-weights": lambda sample, rng: replace(
        sample, weights=np.where(np.arange(len(sample.y)) % 5 != 2, sample.weights, 0.0)
    ),
}
# These require a soft margin.
_SOFT_MARGIN_TRANSFORMS: dict[str, InputTransform] = {
    "no-free-vector": lambda sample, rng: replace(_balance_classes(sample), C=0.02, nu=0.5),
    "conflicting-rows": _add_conflicting_rows,
    "empty-rows": _clear_rows,
    "sparse-empty-rows": lambda sample, rng: _clear_rows(_make_sparse(sample, rng), rng),
    "zero-w": _duplicate_in_both_classes,
    "row-weights": lambda sample, rng: replace(sample, weights=rng.choice(np.array([0.25, 1, 2, 5]), len(sample.y))),
    "class-weights": lambda sample, rng: replace(sample, weights=np.where(sample.y > 0, 3.0, 0.5)),
}
# These require a formulation with that parameter.
_PARAMETER_TRANSFORMS: dict[str, dict[str, InputTransform]] = {
    "C": _make_parameter_transforms("C", 0.1, 30, 1e-3, 1e3, 1e-6, 1e6),
    "epsilon": _make_parameter_transforms("epsilon", 0, 1, 50),  # 50 has every target inside the tube
    "nu": {
        "small-nu": lambda sample, rng: replace(sample, nu=0.02),  # Σα is below the bound of one multiplier
        "large-nu": lambda sample, rng: replace(sample, nu=0.95),
        "nu=1": lambda sample, rng: replace(_balance_classes(sample), nu=1.0),
    },
}
_REGRESSION_TRANSFORMS: dict[str, InputTransform] = {
    "sorted-targets": lambda sample, rng: sample.take_rows(np.argsort(sample.targets, kind="stable")),
    "exact-fit": lambda sample, rng: replace(sample, targets=sample.X[:, 0] - 1),
    "whole-number-targets": _make_target_transform(np.round),
    "two-target-values": _make_target_transform(lambda targets: (targets > np.median(targets)).astype(float)),
    "constant-targets": _make_target_transform(lambda targets: np.full_like(targets, 2.5)),
    "negative-targets": _make_target_transform(lambda targets: targets - 10),
    "outlier-target": _make_target_transform(lambda targets: np.append(targets[:-1], 40)),
    "large-target-offset": _make_target_transform(lambda targets: targets + 1e4),
    "tiny-targets": _make_target_transform(lambda targets: targets / 1000, epsilon_factor=1e-3),
    "large-targets": _make_target_transform(lambda targets: targets * 1000, epsilon_factor=1e3),
}
_CLASS_TRANSFORM_NAMES = {"positives-first", "negatives-first", "one-positive", "zero-w", "class-weights"}
# Correct libraries fail on combinations of these, so the random search excludes them.
EXTREME_TRANSFORM_NAMES = {"large-offset", "ill-scaled", "tiny-features", "C=0.001", "C=1000", "C=1e-06", "C=1e+06"}
EXTREME_TRANSFORM_NAMES |= {"small-nu", "nu=1", "large-target-offset", "tiny-targets", "large-targets"}


def get_transforms(variant: ProblemVariant) -> dict[str, InputTransform]:
    """The transforms that apply to `variant`. Random cases select them by index, so their order is stable."""
    if variant.loss == "hard":
        return _HARD_MARGIN_TRANSFORMS
    transforms = _HARD_MARGIN_TRANSFORMS | _SOFT_MARGIN_TRANSFORMS
    for parameter in variant.definition.parameters:
        transforms |= _PARAMETER_TRANSFORMS[parameter]
    if variant.definition.task == Task.REGRESSION:
        transforms |= _REGRESSION_TRANSFORMS
    if variant.definition.task == Task.CLASSIFICATION:
        return transforms
    return {name: transform for name, transform in transforms.items() if name not in _CLASS_TRANSFORM_NAMES}
