"""The quadratic program that every formulation reduces to. The certificate and the solvers read this form."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import fsum, inf

import numpy as np

from ..numerics.arrays import Array, Indices, freeze_array


@dataclass(frozen=True, eq=False)
class StandardForm:
    """A pair of problems over m dual variables, with Q_jk = s_j s_k K(x[r_j], x[r_k]).

        dual:    max  pᵀα − ½ αᵀ(Q + diag d) α    over 0 ≤ α ≤ u, sᵀα = δ (free intercept) and 1ᵀα = τ (if `has_rho`)
        primal:  min  ½‖w‖² + Σ loss_j(max(0, p_j + ρ − s_j f(x[r_j]))) + δ b − τ ρ

    Every array has the shape (m,) and is read-only. A variable whose row has weight 0 has u_j = 0 and cost 0.

    Parameters
    ----------
    rows
        r: the data row of each variable. It is the identity, unless `is_paired`.
    signs
        s: ±1.
    linear_terms
        p: the value of s_j f(x) − ρ below which a variable has slack.
    weights
        The weight of each variable's row.
    costs
        The factor on each variable's loss; infinite for the hard margin.
    upper_bounds
        u: `costs` for the loss `l1`, and otherwise infinite.
    ridge
        d: 1 / `costs` for the loss `l2`, and otherwise 0.
    is_paired
        Whether m = 2n: row i has the variable i with the sign +1, and the variable n + i with the sign −1.
    sum_fraction
        If positive, the α of each sign that occurs sum to exactly `sum_fraction` · Σu. That defines δ and τ.
    has_rho
        Whether both signs have such a sum, so that ρ is a variable. Otherwise ρ is 0. In a paired form ρ ≤ 0, and
        1ᵀα ≤ τ is an equivalent constraint, since adding to both variables of a row changes nothing else.
    linear_term_errors
        The exact p minus `linear_terms`, or None if that is 0.
    """

    rows: Indices
    signs: Array
    linear_terms: Array
    weights: Array
    costs: Array
    upper_bounds: Array
    ridge: Array
    is_paired: bool = False
    sum_fraction: float = 0.0
    has_rho: bool = False
    linear_term_errors: Array | None = None

    @cached_property
    def sum_by_sign(self) -> float:
        """`sum_fraction` · Σu, to within two roundings."""
        return self.sum_fraction * fsum(self.upper_bounds.tolist()) if self.sum_fraction else 0.0

    @property
    def delta(self) -> float:
        return 0.0 if self.has_rho else self.sum_by_sign

    @property
    def tau(self) -> float:
        """0 unless `has_rho`."""
        return 2 * self.sum_by_sign if self.has_rho else 0.0

    @property
    def excludes_zero(self) -> bool:
        """Whether α = 0 is infeasible. Then p = 0, and the optimum is −½‖w*‖²; otherwise it is not negative."""
        return self.sum_fraction > 0 and not self.is_paired

    @property
    def has_unit_margins(self) -> bool:
        """Whether p = 1 and δ = τ = 0, as in C-SVC."""
        return not self.is_paired and not self.excludes_zero

    @property
    def trivial_lower_bound(self) -> float:
        return -inf if self.excludes_zero else 0.0

    @cached_property
    def active_variables(self) -> Indices:
        """The variables whose rows have a positive weight."""
        return self.weights.nonzero()[0]

    @cached_property
    def sign_groups(self) -> list[Indices]:
        """The active variables of each sign that occurs, +1 first."""
        groups = (self.active_variables[self.signs[self.active_variables] == sign] for sign in (1, -1))
        return [group for group in groups if len(group)]

    def sum_by_row(self, values: Array) -> Array:
        """(n,): the sum of `values` over each row's variables."""
        return np.asarray(values.reshape(2, -1).sum(axis=0)) if self.is_paired else values

    def spread_to_variables[T: np.ndarray](self, row_values: T) -> T:
        """(m,): the entry of `row_values` for each variable's row."""
        return np.tile(row_values, 2) if self.is_paired else row_values  # type: ignore[return-value]

    def compute_dual_coef(self, alpha: Array) -> Array:
        """(n,): β, the coefficient of each row's kernel values in f."""
        return self.sum_by_row(alpha * self.signs)

    def compute_alpha(self, dual_coef: Array) -> Array:
        """(m,): the α for β in which at most one variable of a row is non-zero."""
        alpha = self.spread_to_variables(dual_coef) * self.signs
        return np.maximum(alpha, 0) if self.is_paired else alpha + 0.0  # adding 0 turns −0 into 0


def build_loss_arrays(weights: Array, loss: str, C: float) -> tuple[Array, Array, Array, Array]:
    """Return the fields from `weights` to `ridge`, for variables with these read-only `weights`."""
    zeros = get_constant_arrays(len(weights))[2]
    if loss == "l1":
        costs = freeze_array(C * weights)
        return weights, costs, costs, zeros
    unbounded = freeze_array(np.where(weights > 0, np.inf, 0.0))
    if loss == "hard":
        return weights, unbounded, unbounded, zeros
    costs = freeze_array(C * weights)
    ridge = freeze_array(np.divide(1, costs, out=np.zeros(len(weights)), where=weights > 0))
    return weights, costs, unbounded, ridge


@lru_cache(maxsize=2)
def get_constant_arrays(size: int) -> tuple[Indices, Array, Array]:
    """Return 0 to `size` − 1, ones and zeros. They are shared, since allocating them is a tenth of a small solve."""
    return freeze_array(np.arange(size)), freeze_array(np.ones(size)), freeze_array(np.zeros(size))
