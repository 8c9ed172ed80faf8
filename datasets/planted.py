"""Problems constructed from a chosen optimum, so that the exact solution is known without any solver.

Each row is assigned a margin m = y f(x) and a multiplier α that satisfy the KKT conditions, and is then positioned so
that Σ α y x = w. Both classes get the same (m, α), hence y·α = 0. There are two kinds of support vector: Σ α y x is w
over the *basis rows*, and zero over the *zero-sum rows*. Coordinates are short binary fractions, so every step is
exact in float64.
"""

from dataclasses import dataclass
from fractions import Fraction
from math import frexp, sqrt

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from svmbench.errors import InvalidInput, build_unknown_name_error
from svmbench.model.dataset import Dataset
from svmbench.model.problem import LOSSES, Problem
from svmbench.model.verdicts import Role
from svmbench.numerics.arrays import Array
from svmbench.numerics.resources import require_memory

GRID_SPACING = 2.0**-12
MIN_MARGIN_DISTANCE = 1 / 8  # minimum |m − 1| of a row that is not on the margin


@dataclass(frozen=True, eq=False)
class Planted:
    """A problem and its optimum, as returned by `plant`. Every value is exact except `objective`.

    Parameters
    ----------
    problem : Problem
        The linear problem.
    w : ndarray of shape (d,)
        The optimal weight vector.
    b_interval : tuple of float
        The minimum and maximum optimal intercept, which are equal if b is unique.
    alpha : ndarray of shape (n,)
        One optimal α.
    objective : float
        The optimal objective, rounded once.
    roles : ndarray of str, of shape (n,)
        Each row's role: "essential", "optional" or "never".
    """

    problem: Problem
    w: Array
    b_interval: tuple[float, float]
    alpha: Array
    objective: float
    roles: NDArray[np.str_]


@dataclass(frozen=True)
class _SupportGroup:
    """Support vectors of one class, with α = alpha_scale · relative_alpha. relative_alpha[0] is a power of two."""

    margins: Array
    relative_alpha: Array
    alpha_scale: float


def make_planted(
    n: int = 200, d: int = 5, loss: str = "l1", C: float = 1.0, unique: bool = True, b_interval: bool = False,
    seed: int = 0,
) -> Dataset:  # fmt: skip
    """Rows constructed from an exactly known optimum of the linear problem with this `loss` and `C`."""
    problem = plant(n, d, loss=loss, C=C, unique=unique, b_interval=b_interval, seed=seed).problem
    return Dataset(problem.X, problem.y.astype(int))


def plant(
    n: int, d: int, *, loss: str = "l1", C: float = 1.0, unique: bool = True, b_interval: bool = False, seed: int = 0
) -> Planted:
    """Construct a linear problem whose optimum is known exactly.

    Parameters
    ----------
    n : int
        The number of rows, at least 6.
    d : int
        The number of features, at least 1.
    loss : {"hard", "l1", "l2"}, default "l1"
        The problem's loss.
    C : float, default 1.0
        The cost parameter. It must be a power of two if `loss` is "l2" or `b_interval` is true.
    unique : bool, default True
        Whether the optimal α is unique. False requires that `loss` is not "l2" and `b_interval` is false.
    b_interval : bool, default False
        Whether the optimal b is an interval instead of a point. True requires that `loss` is "l1".
    seed : int, default 0
        The random seed.

    Returns
    -------
    Planted
        The problem, with its optimum and the role of each row.
    """
    _check_arguments(n, d, loss, C, unique, b_interval)
    rng = np.random.default_rng(seed)
    # w = s·u and x = z / s, with s a power of two, so that f(x) = u·z + b.
    u = np.zeros(d)
    nonzero_count = int(_floor_to_power_of_two(min(d, 256)))
    u[:nonzero_count] = np.append(1, rng.choice([-1, 1], nonzero_count - 1))
    b = rng.integers(-4, 5) / 8
    basis_group, zero_sum_group = _choose_support_groups(
        n, d, nonzero_count, loss, 1.0 if loss == "hard" else C, b_interval, rng
    )
    # From ‖w‖² = Σ α m.
    s = sqrt(2 * basis_group.alpha_scale * float(basis_group.relative_alpha @ basis_group.margins) / nonzero_count)

    is_on_margin = loss != "l2" and not b_interval
    Z, y, alpha, direction = _sample_basis_rows(basis_group, u, b, s, is_on_margin, rng)
    essential, optional, never = Role.ESSENTIAL.value, Role.OPTIONAL.value, Role.NEVER.value
    roles = [essential] * len(y)
    if not unique:
        # Half of the basis rows each become the midpoint of two new rows. α can move entirely from the midpoint to
        # those two or back, so all three are optional. The other basis rows are affinely independent of them.
        k = len(y) // 2
        Z = np.vstack([Z, Z[:k] + direction, Z[:k] - direction])
        y = np.concatenate([y, y[:k], y[:k]])
        alpha = np.concatenate([alpha[:k] / 2, alpha[k:], alpha[:k] / 4, alpha[:k] / 4])
        roles = [optional] * k + roles[k:] + [optional] * 2 * k
    if len(zero_sum_group.margins):
        Z_zero_sum, y_zero_sum, alpha_zero_sum = _sample_support_rows(zero_sum_group, u, b, np.zeros(d), rng)
        Z, y, alpha = np.vstack([Z, Z_zero_sum]), np.append(y, y_zero_sum), np.append(alpha, alpha_zero_sum)
        roles += [essential] * len(y_zero_sum)
    non_support_count = n - len(y)
    Z_non_support, y_non_support = _sample_non_support_rows(non_support_count, u, b, rng)
    Z, y = np.vstack([Z, Z_non_support]), np.append(y, y_non_support)
    alpha = np.append(alpha, np.zeros(non_support_count))
    roles += [never] * non_support_count

    b_shifts = y - (Z @ u + b)  # the change of b that puts each row on the margin
    slack = np.maximum(0, y * b_shifts)
    b_min, b_max = (b + b_shifts[b_shifts < 0].max(), b + b_shifts[b_shifts > 0].min()) if b_interval else (b, b)
    total_loss = {"hard": 0, "l1": slack.sum(), "l2": slack @ slack / 2}[loss]
    objective = Fraction(s * s * nonzero_count / 2) + (Fraction(C) * Fraction(total_loss) if total_loss else 0)
    row_order, column_order = rng.permutation(n), rng.permutation(d)
    return Planted(
        problem=Problem(Z[np.ix_(row_order, column_order)] / s, y[row_order], loss=loss, C=C),
        w=s * u[column_order],
        b_interval=(float(b_min), float(b_max)),
        alpha=alpha[row_order],
        objective=float(objective),
        roles=np.array(roles)[row_order],
    )


def _check_arguments(n: int, d: int, loss: str, C: float, unique: bool, b_interval: bool) -> None:
    if loss not in LOSSES:
        raise build_unknown_name_error("loss", loss, LOSSES)
    if reason := _get_invalid_argument_reason(n, d, loss, C, unique, b_interval):
        raise InvalidInput(f"cannot plant this problem: {reason}")
    require_memory(48 * n * d, f"planting {n} × {d} values")


def _get_invalid_argument_reason(n: int, d: int, loss: str, C: float, unique: bool, b_interval: bool) -> str | None:
    if n < 6 or d < 1:
        return f"n must be at least 6 and d at least 1, but n={n} and d={d}"
    if loss != "hard" and not 1e-30 <= C <= 1e30:
        return f"C must lie between 1e-30 and 1e30, not {C}"
    if b_interval and loss != "l1":
        return "b is unique unless the loss is l1"
    if loss == "l2" or b_interval:
        if not unique:
            return "α is unique when the loss is l2 or b is an interval"
        if frexp(C)[0] != 0.5:
            return f"with loss=l2 or b_interval=true, the optimum is exact only if C is a power of two, not {C}"
    return None


def _choose_support_groups(
    n: int, d: int, nonzero_count: int, loss: str, C: float, b_interval: bool, rng: Generator
) -> tuple[_SupportGroup, _SupportGroup]:
    """Return one class's basis group and its zero-sum group.

    2 Σ α m / nonzero_count is a power of four over the first, and Σ α m = 0 over the second.
    """
    group_size = n // 8
    if loss == "l2" or b_interval:
        relative_alpha = 0.5 if loss == "l2" else 1.0
        k = int(_floor_to_power_of_two(np.clip(group_size, 2, 8)))
        k //= _get_power_of_four_divisor(k * C * relative_alpha / nonzero_count)
        basis_group = _SupportGroup(np.full(k, 0.5), np.full(k, relative_alpha), C)
    else:
        k = int(_floor_to_power_of_two(max(1, min(group_size, d // 2, 64))))
        alpha_scale = _floor_to_power_of_two(C / 2)
        alpha_scale /= _get_power_of_four_divisor(2 * k * alpha_scale / nonzero_count)
        basis_group = _SupportGroup(np.ones(k), np.resize([1, 1, 0.5, 1.5], k), alpha_scale)
    if loss == "l2":
        # α = C ξ, and Σ ξ (1 − ξ) is zero over these five values, and for ξ = 1.
        slack = np.append(np.tile([0.25, 0.5, 0.75, 1.25, 1.25], group_size // 5), np.ones(group_size % 5))
        return basis_group, _SupportGroup(1 - slack, slack, C)
    zero_sum_size = 0 if loss == "hard" else group_size
    positive_margins = _round_to_grid(rng.uniform(0, 1 - MIN_MARGIN_DISTANCE, zero_sum_size // 2))
    margins = np.concatenate([positive_margins, -positive_margins, np.zeros(zero_sum_size % 2)])
    return basis_group, _SupportGroup(margins, np.ones(zero_sum_size), C)


def _sample_basis_rows(
    group: _SupportGroup, u: Array, b: float, s: float, is_on_margin: bool, rng: Generator
) -> tuple[Array, Array, Array, Array]:
    """Return z, y and α of the basis rows, and a direction parallel to the margin (zero if d = 1).

    If `is_on_margin`, the rows and the direction are resampled until they are affinely independent, with a condition
    number too small for rounding to explain. Then Σ α y x = w and y·α = 0 determine α uniquely.
    """
    while True:
        Z, y, alpha = _sample_support_rows(group, u, b, u * s * s / group.alpha_scale, rng)
        direction = _set_projections(_sample_random_rows(np.zeros(1), u, rng), np.zeros(1), u)
        system = np.column_stack([np.vstack([Z, direction]), np.append(np.ones(len(y)), 0)])
        if not is_on_margin or len(u) == 1 or np.linalg.cond(system) < 30 * len(system):
            return Z, y, alpha, direction


def _sample_support_rows(
    group: _SupportGroup, u: Array, b: float, target_sum: Array, rng: Generator
) -> tuple[Array, Array, Array]:
    """Return z, y and α of `group` in both classes, with Σ relative_alpha · y · z = target_sum."""
    y = np.tile([1.0, -1.0], len(group.margins))
    weights = y * np.repeat(group.relative_alpha, 2)
    projections = y * np.repeat(group.margins, 2) - b
    Z = _sample_random_rows(projections, u, rng)
    Z += _round_to_grid(np.outer(weights / (weights @ weights), target_sum - weights @ Z))
    Z[0] += (target_sum - weights @ Z) / weights[0]
    # _set_projections changes only the first coordinate, whose weighted sum stays correct because that along u is.
    return _set_projections(Z, projections, u), y, group.alpha_scale * np.abs(weights)


def _sample_non_support_rows(row_count: int, u: Array, b: float, rng: Generator) -> tuple[Array, Array]:
    """Return z and y of rows with m ≥ 1 + MIN_MARGIN_DISTANCE."""
    y = np.resize([1.0, -1.0], row_count)
    projections = y * _round_to_grid(1 + MIN_MARGIN_DISTANCE + np.abs(rng.normal(size=row_count))) - b
    return _set_projections(_sample_random_rows(projections, u, rng), projections, u), y


def _sample_random_rows(projections: Array, u: Array, rng: Generator) -> Array:
    """Return random rows on the grid, with u·z close to `projections`."""
    Z = _round_to_grid(rng.normal(size=(len(projections), len(u))) / np.sqrt(u @ u))
    return _round_to_grid(Z + np.outer(projections - Z @ u, u / (u @ u)))


def _set_projections(Z: Array, projections: Array, u: Array) -> Array:
    """Modify Z in place so that u·z equals `projections`. This needs no division, since u[0] = 1."""
    Z[:, 0] += projections - Z @ u
    return Z


def _round_to_grid(values: Array) -> Array:
    return np.round(values / GRID_SPACING) * GRID_SPACING


def _floor_to_power_of_two(value: float) -> float:
    return 2.0 ** (frexp(value)[1] - 1)


def _get_power_of_four_divisor(power_of_two: float) -> int:
    """Return the divisor, 1 or 2, that makes `power_of_two` a power of four."""
    return 2 - frexp(power_of_two)[1] % 2
