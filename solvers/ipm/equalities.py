"""The equality constraints on α, for the Newton systems in the dual variables."""

from collections.abc import Callable

import numpy as np

from svmbench.model.problem import Problem
from svmbench.numerics.arrays import Array

from .newton import factorize_cholesky, solve_cholesky
from .rho_matrix import build_sign_indicators


class EqualityConstraints:
    """G α = `totals`, with 0, 1 or 2 rows. Their `multipliers` λ add Gᵀλ = s b − ρ to the margins."""

    def __init__(self, problem: Problem) -> None:
        form = problem.form
        if not form.has_rho:
            count = int(problem.intercept == "free")
            self.G, totals, intercept_factors = form.signs[None][:count], [form.delta] * count, [1.0] * count
        elif form.is_paired:  # at ρ = 0 the curvature in Σα vanishes, so keep that sum separate from sᵀα
            self.G, totals, intercept_factors = np.array([form.signs, np.abs(form.signs)]), [0, form.tau], [1, 0]
        else:  # all α of one sign can be at their bounds, so keep the signs separate
            self.G, totals, intercept_factors = build_sign_indicators(form.signs), [form.sum_by_sign] * 2, [0.5, -0.5]
        self.totals, self.intercept_factors = np.array(totals, float), np.array(intercept_factors, float)
        self.multipliers = np.zeros(len(totals))

    def factorize(self, solve: Callable[[Array], Array], alpha: Array) -> None:
        """Prepare for the symmetric operator S = `solve`: store G S, (G S Gᵀ)⁻¹ and the residual of `alpha`."""
        G = self.G
        self.residual = G.dot(alpha) - self.totals
        if len(G) < 2:
            self.solved_G = solve(G[0])[None] if len(G) else G
            self.inverse_schur = np.reciprocal(G.dot(self.solved_G.T))
        else:
            self.solved_G = np.array([solve(row) for row in G])
            L = factorize_cholesky(G.dot(self.solved_G.T))
            self.inverse_schur = np.array([solve_cholesky(L, row) for row in np.eye(2)])

    def get_intercept(self) -> float:
        return float(self.intercept_factors.dot(self.multipliers))
