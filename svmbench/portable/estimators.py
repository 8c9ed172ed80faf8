"""The only code that touches an estimator in order to describe it, to fit it, or to read its fitted attributes."""

import inspect
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from ..errors import InvalidInput, build_unknown_name_error
from ..imports import extend_import_path
from .loading import import_class


class EstimatorInterface(NamedTuple):
    """`parameters` has None for each value that is not a number or a string.

    `lineage` has the module and the name of the class and of its bases. `fit_parameters` maps each parameter of `fit`
    to whether it is required.
    """

    parameters: dict[str, Any]
    lineage: list[tuple[str, str]]
    fit_parameters: dict[str, bool]
    has_sparse_tag: bool

    def is_derived_from(self, package: str) -> bool:
        return any(f"{module}.".startswith(f"{package}.") for module, _ in self.lineage)


class FittedAttributes(NamedTuple):
    """In scikit-learn's layout. A model has either `support` and `dual_coef`, or `coef`.

    With `is_first_label_positive`, f is positive for the class of the first training row, not for the larger label.
    """

    support: Any
    dual_coef: Any
    coef: Any
    intercept: Any
    iterations: int | None
    has_converged: bool
    is_first_label_positive: bool


def get_parameters(estimator: Any) -> dict[str, Any]:
    if hasattr(estimator, "get_params"):
        return {name: value for name, value in estimator.get_params().items() if "__" not in name}
    parameters = inspect.signature(type(estimator)).parameters.values()
    return {
        parameter.name: getattr(estimator, parameter.name, parameter.default)
        for parameter in parameters
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def describe_estimator(estimator: Any) -> EstimatorInterface:
    if not callable(getattr(estimator, "fit", None)):
        raise InvalidInput(f"{type(estimator).__name__} is not an estimator: it has no method fit")
    try:
        has_sparse_tag = bool(estimator.__sklearn_tags__().input_tags.sparse)
    except AttributeError:
        has_sparse_tag = False
    return EstimatorInterface(
        parameters={name: _as_scalar(value) for name, value in get_parameters(estimator).items()},
        lineage=[(base.__module__, base.__name__) for base in type(estimator).__mro__],
        fit_parameters={
            name: parameter.default is parameter.empty
            for name, parameter in inspect.signature(estimator.fit).parameters.items()
        },
        has_sparse_tag=has_sparse_tag,
    )


def _as_scalar(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if type(value) in (bool, int, float, str) else None


_classes: dict[str, Any] = {}  # by name, so that no timed call reads a file


def describe_class(estimator_class: Any, directory: str | None, options: dict[str, Any]) -> EstimatorInterface:
    """`estimator_class` is a class or its name. Those `options` that the constructor has are passed to it."""
    if isinstance(estimator_class, str):
        _classes[estimator_class] = import_class(estimator_class, directory)
        estimator_class = _classes[estimator_class]
    parameters = inspect.signature(estimator_class).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    if not takes_any and (unknown_keys := [key for key in options if key not in parameters]):
        raise build_unknown_name_error(f"option of {estimator_class.__name__}", unknown_keys[0], parameters)
    try:
        estimator = estimator_class(**options)
    except TypeError as error:
        raise InvalidInput(f"{estimator_class.__name__} cannot be constructed: {error}") from None
    return describe_estimator(estimator)


def fit_class(
    estimator_class: Any, directory: str | None, arguments: dict[str, Any], data: list[Any], weights: Any
) -> FittedAttributes:
    """Fit a new estimator to `data`, which is X, or X and y."""
    if isinstance(estimator_class, str):
        if estimator_class not in _classes:
            _classes[estimator_class] = import_class(estimator_class, directory)
        estimator_class = _classes[estimator_class]
    if hasattr(data[0], "tocsr"):
        from scipy.sparse import csr_matrix  # older libraries reject a sparse array

        data = [csr_matrix(data[0]), *data[1:]]
    with extend_import_path(directory) if directory else nullcontext():
        estimator = estimator_class(**arguments)
        estimator.fit(*data, **({} if weights is None else {"sample_weight": weights}))  # it need not return self
    return read_fitted_attributes(estimator)


def is_fitted(estimator: Any) -> bool:
    return _has_support_vectors(estimator) or getattr(estimator, "coef_", None) is not None


def _has_support_vectors(estimator: Any) -> bool:
    return all(getattr(estimator, name, None) is not None for name in ("support_", "dual_coef_"))


def read_fitted_attributes(estimator: Any) -> FittedAttributes:
    support = dual_coef = coef = None
    if _has_support_vectors(estimator):
        support = np.ravel(estimator.support_).astype(np.intp)
        dual_coef = np.atleast_2d(_as_floats(estimator.dual_coef_))
    elif is_fitted(estimator):
        coef = np.atleast_2d(_as_floats(estimator.coef_))
    else:
        raise InvalidInput(f"after fit, {type(estimator).__name__} has neither support_ and dual_coef_, nor coef_")
    intercept = _as_floats(_get_attribute(estimator, "intercept_", 0.0)).ravel()
    counts = np.ravel(_get_attribute(estimator, "n_iter_", []))
    iterations = int(counts.max()) if counts.size else None
    if (fit_status := getattr(estimator, "fit_status_", None)) is not None:
        has_converged = not fit_status
    else:
        has_converged = not 0 < _get_attribute(estimator, "max_iter", 0) <= (iterations or 0)
    # ThunderSVM exposes LIBSVM's raw values: its `intercept_` is rho = −b, and its classes are in order of appearance.
    is_raw = any(base.__module__.startswith("thundersvm") for base in type(estimator).__mro__)
    intercept = -intercept if is_raw else intercept
    return FittedAttributes(support, dual_coef, coef, intercept, iterations, has_converged, is_raw)


def _get_attribute(estimator: Any, name: str, default: Any) -> Any:
    value = getattr(estimator, name, None)
    return default if value is None else value


def _as_floats(values: Any) -> Any:
    return np.ascontiguousarray(values.toarray() if hasattr(values, "toarray") else values, dtype=float)
