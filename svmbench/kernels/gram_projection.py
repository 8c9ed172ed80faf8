"""The nearest valid kernel matrix to one that rounding has left asymmetric or indefinite."""

from typing import Any

import numpy as np
from scipy import linalg

from ..errors import RoundedGramError
from ..numerics.arrays import Array, Indices
from ..numerics.resources import require_memory
from .functions import Kernel, as_square_matrix, as_symmetric_matrix, require_convex


def validate_gram(K: Array, active_rows: Indices) -> tuple[Array, float]:
    """Return `K` symmetric and positive semidefinite on `active_rows`, and the largest change that projection made.

    Only a matrix of float32 values is projected, since nothing else shows that rounding caused its defect.
    """
    block = np.s_[:, :] if len(active_rows) == len(K) else np.ix_(active_rows, active_rows)
    try:
        symmetric = as_symmetric_matrix(K)
        require_convex(Kernel("precomputed"), symmetric[block])
    except RoundedGramError:
        with np.errstate(over="ignore"):
            if not np.array_equal(K, K.astype(np.float32)):
                raise
        projected = project_active_rows(K, active_rows)
        return projected, float(np.abs(projected - K).max())
    return symmetric, 0.0


def project_active_rows(K: Array, active_rows: Indices) -> Array:
    """The symmetric part of `K`, projected on `active_rows`. The other rows are no part of the problem."""
    projected, block = (K + K.T) / 2, np.ix_(active_rows, active_rows)
    projected[block] = project_gram(projected[block])
    return projected


def project_gram(K: Any) -> Array:
    """Return the symmetric positive semidefinite float64 matrix nearest to `K` in the Frobenius norm.

    It is the symmetric part of `K` with its negative eigenvalues set to 0. A certificate for the result holds for the
    result, however far that is from `K`.

    Parameters
    ----------
    K : array-like or sparse matrix of shape (n, n)
        Any square matrix of finite numbers. It is not modified.
    """
    K = as_square_matrix(K)
    require_memory(4 * K.nbytes, f"projecting a {len(K)} × {len(K)} kernel matrix")
    symmetric = (K + K.T) / 2
    eigenvalues, eigenvectors = linalg.eigh(symmetric, driver="evd", check_finite=False)
    if eigenvalues[0] >= 0:
        return np.asarray(symmetric)
    # A product F Fᵀ is semidefinite to within its own rounding, which K minus its negative part need not be.
    factor = eigenvectors[:, eigenvalues > 0] * np.sqrt(eigenvalues[eigenvalues > 0])
    projected = factor @ factor.T
    return np.asarray((projected + projected.T) / 2)
