"""The constraint matrix of a form with ρ, which is one more unpenalised column."""

import numpy as np

from svmbench.numerics.arrays import Array

from ..common.constraint_matrix import ConstraintMatrix


class RhoConstraintMatrix:
    """Replaces the intercept column of `matrix` by an indicator of each sign, so that v = (w, b − ρ, −b − ρ).

    Columns for b and ρ themselves would be nearly parallel whenever θ is large for one sign only.
    """

    def __init__(self, matrix: ConstraintMatrix, signs: Array) -> None:
        self.matrix, self.indicators = matrix, build_sign_indicators(signs)
        self.column_count, self.centre = matrix.column_count + 1, matrix.centre
        self.zero = np.zeros(matrix.column_count)

    def multiply(self, v: Array, out: Array) -> None:
        self.matrix.multiply(np.append(v[:-2], 0.0), out)
        out += v[-2:] @ self.indicators

    def multiply_transposed(self, z: Array, subtrahend: Array) -> Array:
        return np.concatenate([self.matrix.multiply_transposed(z, self.zero)[:-1], self.indicators @ z]) - subtrahend

    def build_normal_matrix(self, theta: Array, diagonal: Array) -> Array:
        M = np.zeros((self.column_count, self.column_count), order="F")
        M[:-1, :-1] = self.matrix.build_normal_matrix(theta, diagonal[:-1])
        for index, indicator in zip((-2, -1), self.indicators, strict=True):
            M[index, :-1] = self.matrix.multiply_transposed(theta * indicator, self.zero)
        M[-2:, -2:] = np.diag(self.indicators @ theta + diagonal[-2:])
        return M

    def extract_model(self, v: Array) -> tuple[Array, float]:
        return self.matrix.extract_model(np.append(v[:-2], (v[-2] - v[-1]) / 2))


def build_sign_indicators(signs: Array) -> Array:
    """(2, m): 1 where the sign is +1, and 1 where it is −1."""
    return np.array([signs > 0, signs < 0], dtype=float)
