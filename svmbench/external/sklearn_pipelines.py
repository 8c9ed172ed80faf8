"""The estimator inside a search or a Pipeline, and the rows that it was fitted on."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline

from ..errors import InvalidInput

MAX_ROUNDING = 1e-6  # between fit_transform and transform in float64, relative to the largest value


def unwrap_estimator(model: Any, X: Any) -> tuple[Any, Any]:
    """The final estimator of `model`, and X as the steps before it transform it."""
    *transformers, estimator = _list_steps(model)
    for transformer in transformers:
        X = _transform_rows(transformer, X)
    return estimator, X


def require_recoverable_rows(model: Any, X: Any, y: Any) -> None:
    """Refuse a Pipeline in which `transform` does not give the rows that `fit` passed on. Each step is refitted."""
    for transformer in list(_list_steps(model))[:-1]:
        if not _is_reproducible(transformer, X, y):
            raise InvalidInput(
                f"the Pipeline's training rows cannot be recovered: the transform of its {type(transformer).__name__} "
                "is not known to repeat fit_transform; call verify(pipeline[-1], rows, y) with the rows that "
                "fit_transform gave"
            ) from None
        X = _transform_rows(transformer, X)


def _list_steps(model: Any) -> Iterator[Any]:
    if hasattr(model, "best_estimator_"):
        yield from _list_steps(model.best_estimator_)
    elif isinstance(model, GridSearchCV | RandomizedSearchCV):
        raise InvalidInput(f"this {type(model).__name__} has no best_estimator_; fit it, with refit=True")
    elif isinstance(model, Pipeline):
        for _, step in model.steps:
            if step is not None and step != "passthrough":
                yield from _list_steps(step)
    else:
        yield model


def _transform_rows(transformer: Any, X: Any) -> Any:
    try:
        return transformer.transform(X)
    except (AttributeError, ValueError) as error:
        raise InvalidInput(f"the Pipeline's {type(transformer).__name__} cannot transform X: {error}") from error


def _is_reproducible(transformer: Any, X: Any, y: Any) -> bool:
    random_state = np.random.get_state()  # a step without a seed draws from the user's global generator
    try:
        with warnings.catch_warnings(action="ignore"):
            copy = clone(transformer)
            fitted = copy.fit_transform(X, y) if hasattr(copy, "fit_transform") else copy.fit(X, y).transform(X)
            fitted, transformed = (_as_array(rows) for rows in (fitted, copy.transform(X)))
    except Exception:  # the step is the user's code, and may need arguments that only the original fit had
        return False
    finally:
        np.random.set_state(random_state)
    if fitted.shape != transformed.shape:
        return False
    if fitted.dtype.kind != "f":
        return bool((fitted != transformed).sum() == 0)
    max_rounding = max(MAX_ROUNDING, float(np.finfo(fitted.dtype).eps) ** 0.5)
    return not _find_max_magnitude(fitted - transformed) > max_rounding * _find_max_magnitude(fitted)


def _as_array(rows: Any) -> Any:
    return sparse.csr_array(rows) if sparse.issparse(rows) else np.asarray(rows)


def _find_max_magnitude(rows: Any) -> float:
    """A later step may impute the missing values."""
    return float(np.nanmax(np.abs(rows.data if sparse.issparse(rows) else rows), initial=0))
