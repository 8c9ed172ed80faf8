"""The kernel parameter gamma, resolved to a number."""

import numpy as np
from scipy import sparse

from ..errors import InvalidInput
from ..numerics.arrays import MAX_VALUE, Array, Matrix, as_number


def resolve_gamma(gamma: float | str | None, kernel: str, X: Matrix, sample_weight: Array | None = None) -> float:
    """Return the value of a `gamma` setting. None means "scale".

    "scale" is scikit-learn's 1 / (d · X.var()), where a row with `sample_weight` 2 counts as two rows.
    Class weights are costs, so `sample_weight` must not include them.
    """
    if not isinstance(gamma, str | None) or gamma not in ("scale", "auto", None):
        return as_number("gamma", gamma, positive=True)
    if gamma == "auto":
        return 1 / int(X.shape[1])
    if kernel in ("linear", "precomputed"):
        return 1.0
    weights = np.ones(X.shape[0]) if sample_weight is None else sample_weight
    if not weights.all():
        X, weights = X[np.flatnonzero(weights)], weights[weights > 0]
    # Equal weights use the unweighted sums, since the last bit of gamma is part of a problem's digest.
    is_uniform = weights.min() == weights.max()
    variance = _compute_variance(X) if is_uniform else _compute_weighted_variance(X, weights)
    if X.shape[1] * variance >= 1 / MAX_VALUE:
        return float(1 / (X.shape[1] * variance))
    if X.min() == X.max():
        return 1.0
    raise InvalidInput(
        f"gamma='scale' overflows the limit of {MAX_VALUE:g}, because the variance of X is {variance:.3g}; "
        "scale the features, or set gamma to a number"
    )


def _compute_variance(X: Matrix) -> float:
    values, cell_count = X.data if sparse.issparse(X) else X, X.shape[0] * X.shape[1]
    mean = values.sum() / cell_count
    return float((np.square(values - mean).sum() + (cell_count - values.size) * mean**2) / cell_count)


def _compute_weighted_variance(X: Matrix, weights: Array) -> float:
    cell_weights = weights / weights.sum() / X.shape[1]  # one for each row; over all cells they sum to 1
    if sparse.issparse(X):
        stored_counts = np.diff(X.indptr)
        values, value_weights = X.data, np.repeat(cell_weights, stored_counts)
        zero_weight = cell_weights @ (X.shape[1] - stored_counts)
    else:
        values, value_weights, zero_weight = X, cell_weights[:, None], 0.0
    # The clip makes the mean of constant data exact, and so its variance 0.
    mean = np.clip((value_weights * values).sum(), X.min(), X.max())
    return float((value_weights * np.square(values - mean)).sum() + zero_weight * mean**2)
