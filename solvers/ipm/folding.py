"""Reduces the two variables of a paired form's row to one, so that every matrix has the order of the data.

The two have opposite rows of A. So Aᵀα depends only on β = α₊ − α₋, and Aᵀ Θ A only on θ₊ + θ₋.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from svmbench.numerics.arrays import Array

from ..common.constraint_matrix import ConstraintMatrix


class RowFolding:
    """Maps between the m variables and the n rows. Unless `is_paired`, each map is the identity."""

    def __init__(self, row_count: int, is_paired: bool) -> None:
        self.n, self.is_paired = row_count, is_paired

    def fold(self, values: Array) -> Array:
        return values[: self.n] - values[self.n :] if self.is_paired else values

    def unfold(self, row_values: Array) -> Array:
        return np.concatenate([row_values, -row_values]) if self.is_paired else row_values

    def fold_inverse_theta(self, inverse_theta: Array) -> Array:
        """Return 1 / (θ₊ + θ₋) for each row, and prepare `unfold_solver`."""
        if not self.is_paired:
            return inverse_theta
        positive, negative = inverse_theta.reshape(2, -1)
        self.pair_theta = 1 / (positive + negative)
        self.positive_fraction, self.negative_fraction = negative * self.pair_theta, positive * self.pair_theta
        return positive * self.positive_fraction

    def unfold_solver(self, solve_rows: Callable[[Array], Array]) -> Callable[[Array], Array]:
        """Return the function r ↦ (Q + 1/Θ)⁻¹ r for the m variables, from that for the n rows."""
        return partial(self._solve_pairs, solve_rows) if self.is_paired else solve_rows

    def _solve_pairs(self, solve_rows: Callable[[Array], Array], r: Array) -> Array:
        positive, negative = r.reshape(2, -1)
        d_beta = solve_rows(self.positive_fraction * positive - self.negative_fraction * negative)
        common = self.pair_theta * (positive + negative)
        return np.concatenate([common + self.positive_fraction * d_beta, common - self.negative_fraction * d_beta])


class PairedConstraintMatrix:
    """The rows of `matrix`, followed by their negatives, which are never stored."""

    def __init__(self, matrix: ConstraintMatrix, row_count: int) -> None:
        self.matrix, self.n = matrix, row_count
        self.column_count, self.centre = matrix.column_count, matrix.centre

    def multiply(self, v: Array, out: Array) -> None:
        self.matrix.multiply(v, out[: self.n])
        np.negative(out[: self.n], out[self.n :])

    def multiply_transposed(self, z: Array, subtrahend: Array) -> Array:
        return self.matrix.multiply_transposed(z[: self.n] - z[self.n :], subtrahend)

    def build_normal_matrix(self, theta: Array, diagonal: Array) -> Array:
        return self.matrix.build_normal_matrix(theta[: self.n] + theta[self.n :], diagonal)

    def extract_model(self, v: Array) -> tuple[Array, float]:
        return self.matrix.extract_model(v)
