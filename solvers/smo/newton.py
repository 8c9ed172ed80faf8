"""Newton's method for the l2 loss. There every support vector is free, and they often exceed a working set's size.

For a fixed support, the optimum is a regularised least-squares fit. The rows inside the fit's margin are the next
support; when its rows and their sides are unchanged, the fit is the solution.
"""

import numpy as np
from scipy import linalg, sparse

from svmbench.kernels.tiles import allocate_gram_buffer
from svmbench.numerics.arrays import Array, Indices, as_dense
from svmbench.numerics.thread_pool import limit_blas_to_one_thread

from .dual import Dual
from .kernel_providers import KernelProvider, LinearKernel

MAX_STEPS = 30


def estimate_newton_step_ns(provider: KernelProvider, support_count: int, max_order: float) -> float:
    """Return infinity if the step needs a matrix of more than `max_order` rows."""
    order, assembly_ns = support_count, float(support_count**2)
    if isinstance(provider, LinearKernel) and len(provider.w) < support_count:
        storage = provider.storage
        order, assembly_ns = len(provider.w), support_count * storage.row_length**2 * (3 if storage.is_sparse else 0.1)
    return 1e5 + assembly_ns + 0.005 * order**3 if order <= max_order else np.inf


def run_newton_method(dual: Dual, provider: KernelProvider, rho: float, max_order: float) -> bool:
    """Move to the optimum and return True, or restore the state and return False. All rows must be active."""
    n = dual.row_count
    arrays = [dual.beta, dual.g, provider.w] if isinstance(provider, LinearKernel) else [dual.beta, dual.g]
    backups, sides = [array.copy() for array in arrays], np.sign(dual.beta[:n])
    with limit_blas_to_one_thread(), np.errstate(all="ignore"):
        for _ in range(MAX_STEPS):
            support, targets = np.flatnonzero(sides), dual.targets[:n] + rho * sides
            if not len(support) or estimate_newton_step_ns(provider, len(support), max_order) == np.inf:
                break
            try:
                if isinstance(provider, LinearKernel) and len(provider.w) < len(support):
                    beta, b = _fit_weights(dual, provider, support, targets)
                else:
                    beta, b = _fit_multipliers(dual, provider, support, targets)
            except linalg.LinAlgError:
                break
            dual.beta[:] = 0
            dual.beta[support] = beta
            if dual.has_slack_variable:
                dual.beta[n] = -beta.sum()
                dual.g[n] = dual.ridge[n] * beta.sum()
            provider.recompute_gradient(dual, np.arange(n))
            residuals = dual.g[:n] - b + dual.ridge[:n] * dual.beta[:n]  # t − f(x)
            is_positive = np.where(sides > 0, dual.beta[:n] > 0, (dual.upper[:n] > 0) & (residuals + rho > 0))
            is_negative = np.where(sides < 0, dual.beta[:n] < 0, (dual.lower[:n] < 0) & (residuals - rho < 0))
            previous_sides, sides = sides, 1.0 * is_positive - is_negative
            if np.array_equal(previous_sides, sides):
                return True
    for array, backup in zip(arrays, backups, strict=True):
        array[:] = backup
    return False


def _get_intercept_penalty(dual: Dual) -> float:
    """Return the factor on ½ b²: 0 for the intercept `free`, 1 for `penalized` and infinity for `none`."""
    if not dual.has_slack_variable:
        return 0.0
    return 1.0 if dual.ridge[dual.row_count] else np.inf


def _fit_multipliers(dual: Dual, provider: KernelProvider, support: Indices, targets: Array) -> tuple[Array, float]:
    """Solve (K + ridge) β = targets − b."""
    rows, m, buffer = support.copy(), len(support), allocate_gram_buffer(len(support))
    provider.write_gram(rows, buffer)
    K = buffer[:m, :m]
    K[np.diag_indices(m)] += dual.ridge[rows]
    factor = linalg.cho_factor(K.T, lower=True, check_finite=False)
    u, v = linalg.cho_solve(factor, np.c_[targets[rows], np.ones(m)], check_finite=False).T
    b = u.sum() / (v.sum() + _get_intercept_penalty(dual))
    beta = (u - b * v)[np.argsort(rows)]
    if isinstance(provider, LinearKernel):
        provider.w[:] = beta @ provider.X[support]
    return beta, b


def _fit_weights(dual: Dual, provider: LinearKernel, support: Indices, targets: Array) -> tuple[Array, float]:
    """Solve the normal equations for v = (w, b), which has fewer entries than `support`."""
    X, targets, costs = provider.X[support], targets[support], 1 / dual.ridge[support]
    penalty = _get_intercept_penalty(dual)
    has_intercept = penalty < np.inf
    constant = np.full((len(support), 1), float(has_intercept))
    A = sparse.hstack([X, constant], "csr") if sparse.issparse(X) else np.hstack([X, constant])
    E = np.r_[np.ones(X.shape[1]), min(penalty, 1)]
    factor = linalg.cho_factor(as_dense(A.T @ (A * costs[:, None])) + np.diag(E), check_finite=False)
    v = np.zeros(len(E))
    for _ in range(3):  # iterative refinement recovers the digits that the normal equations lose
        v += linalg.cho_solve(factor, (costs * (targets - A @ v)) @ A - E * v, check_finite=False)
    provider.w[:], b, beta = v[:-1], v[-1], costs * (targets - A @ v)
    if has_intercept:
        beta = beta - (beta.sum() - penalty * b) / len(beta)
    return beta, b
