"""The normal equations, solved accurately enough for a degenerate optimum.

If a variable is both at a bound and on the margin, w converges only as √μ, while θ grows as 1/μ. Then dα = θ (r − dm)
magnifies the rounding error of dm, and below μ = 1e-16 the rounding error of Aᵀ Θ A exceeds E. An optimum of 0 is
recognised only near μ = 1e-26.
"""

from functools import cached_property

import numpy as np

from svmbench.numerics.arrays import Array

from .newton import NormalEquations, factorize_cholesky, solve_cholesky
from .step_loops import ALPHA, D_ALPHA, R

MIN_RELATIVE_PIVOT = 1e-10  # below this fraction of its diagonal entry, a Cholesky pivot has too few correct digits
MAX_QR_ENTRIES = 4e6
ILL_CONDITIONED_REFINEMENT_COUNT = 3


class RefinedNormalEquations(NormalEquations):
    """Adds iterative refinement of dα, and replaces an inaccurate Cholesky factor by that of a QR factorisation."""

    derives_d_alpha = False

    @cached_property
    def columns(self) -> Array:
        """Aᵀ, as a dense array."""
        columns = np.empty((len(self.v), len(self.theta)))
        for unit_vector, column in zip(np.eye(len(self.v)), columns, strict=True):
            self.matrix.multiply(unit_vector, column)
        return columns

    def factorize(self) -> None:
        M = self.matrix.build_normal_matrix(self.theta, self.E)
        self.L, self.gradient = factorize_cholesky(M), self.E * self.v + self.c
        self.is_well_conditioned = (self.L.diagonal() ** 2 > MIN_RELATIVE_PIVOT * M.diagonal()).all()
        if not self.is_well_conditioned and len(self.v) * (len(self.v) + len(self.theta)) <= MAX_QR_ENTRIES:
            order = np.argsort(-self.theta)  # Householder QR is accurate for each row if the largest come first
            weighted_rows = (self.columns * np.sqrt(self.theta)).T[order]
            self.L = np.linalg.qr(np.vstack([weighted_rows, np.diag(self.E)]), mode="r").T

    def solve(self) -> None:
        super().solve()
        V, d_margins = self.V, np.empty(len(self.theta))
        V[D_ALPHA] = self.theta * (V[R] - self.d_margins)
        # Update the residual instead of recomputing it: θ would magnify each new rounding error of Aᵀα.
        residual, d_alpha, dv = -self.gradient, V[ALPHA] + V[D_ALPHA], self.dv
        for _ in range(1 if self.is_well_conditioned else ILL_CONDITIONED_REFINEMENT_COUNT):
            residual = self.matrix.multiply_transposed(d_alpha, self.E * dv - residual)
            dv = solve_cholesky(self.L, residual)
            self.matrix.multiply(dv, d_margins)
            d_alpha = -self.theta * d_margins
            self.dv += dv
            self.d_margins += d_margins
            V[D_ALPHA] += d_alpha
