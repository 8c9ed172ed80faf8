"""Newton steps on the free variables, for problems on which coordinate steps converge slowly."""

import numpy as np

from svmbench.numerics.arrays import Array, U, as_dense

from .dual import Dual
from .loops import LOWER, RIDGE, TARGET, UPPER

CALL_WORK = 100_000  # the calls of one step, in the units of `Dual.work`
MAX_MATRIX_ENTRIES = 4e6


def estimate_newton_work(dual: Dual) -> float:
    """The work of `maximize_on_face`. Free rows beyond the rank of their matrix need one step each."""
    row_count, column_count = int(np.count_nonzero(_get_free_mask(dual))), dual.problem.d + 1
    if dual.problem.loss == "l2":
        column_count += row_count
    if row_count * column_count > MAX_MATRIX_ENTRIES:
        return np.inf
    return (3 + max(row_count - column_count, 0)) * _estimate_step_work(row_count, column_count)


def maximize_on_face(dual: Dual) -> float:
    """Maximise the dual over the free β, fixing each that reaches a bound. Return the work."""
    problem, table = dual.problem, dual.table
    feasible_beta = dual.get_feasible_beta()
    dual.w += (feasible_beta - dual.beta) @ dual.X
    dual.beta[:] = feasible_beta
    if problem.intercept == "penalized":
        dual.b = dual.beta_sum
    rows, work = _get_free_mask(dual).nonzero()[0], dual.pass_work
    X = as_dense(dual.X[rows])
    while len(rows):
        beta, ridge = dual.beta[rows], table[rows, RIDGE]
        slopes = table[rows, TARGET] - dual.epsilon * np.sign(beta) - ridge * beta - X @ dual.w - dual.b
        # The Hessian is −A Aᵀ.
        A = np.column_stack([X, np.full(len(rows), float(problem.intercept == "penalized"))])
        if problem.loss == "l2":
            A = np.hstack([A, np.diag(np.sqrt(ridge))])
        if problem.intercept == "free":
            dual.b += float(slopes.mean())
            A, slopes = A - A.mean(axis=0), slopes - slopes.mean()
        if not np.isfinite(slopes.sum() + A.sum()):
            break
        work += _estimate_step_work(*A.shape)
        direction, model_direction, max_length = _find_direction(A, slopes, dual.target_scale)
        bounds = np.where(direction > 0, table[rows, UPPER], table[rows, LOWER])
        bounds[beta * direction < 0] = 0.0  # |β| has a kink there
        lengths = np.where(direction != 0, (bounds - beta) / direction, np.inf)
        length = min(lengths.min(), max_length)
        if not length < np.inf:
            break
        is_free = lengths > length
        dual.beta[rows] = np.where(is_free, beta + length * direction, bounds).clip(*table[rows, LOWER : UPPER + 1].T)
        w_change = length * model_direction[: problem.d]
        dual.w += w_change
        if problem.intercept == "free":
            dual.b -= float(X.mean(axis=0) @ w_change)
        elif problem.intercept == "penalized":
            dual.b += float(length * model_direction[problem.d])
        if is_free.all():
            break
        rows, X = rows[is_free], X[is_free]
    return work


def _find_direction(A: Array, slopes: Array, target_scale: float) -> tuple[Array, Array, float]:
    """Return a direction z, Aᵀz, and the best length. Where A Aᵀ is singular, the dual is linear along z."""
    left, singular_values, right = np.linalg.svd(A, full_matrices=False)
    rank = np.count_nonzero(singular_values > 8 * U * max(A.shape) * singular_values[0])
    left, singular_values, right = left[:, :rank], singular_values[:rank], right[:rank]
    coordinates = slopes @ left
    remainder = slopes - left @ coordinates
    if np.abs(remainder).max() > 1e-9 * np.abs(slopes).max() + 1e-14 * target_scale:
        return remainder - left @ (remainder @ left), np.zeros(A.shape[1]), np.inf
    coordinates /= singular_values
    return left @ (coordinates / singular_values), coordinates @ right, 1.0


def _get_free_mask(dual: Dual) -> Array:
    return (dual.beta != 0) & (dual.table[:, LOWER] < dual.beta) & (dual.beta < dual.table[:, UPPER])


def _estimate_step_work(row_count: int, column_count: int) -> float:
    return CALL_WORK + row_count * column_count * (30 + 2 * min(row_count, column_count))
