"""The stopping rule of the solvers whose `tol` is the certified relative gap."""

from typing import TYPE_CHECKING

from svmbench.model.problem import Problem
from svmbench.model.solution import Solution
from svmbench.numerics.arrays import Array

if TYPE_CHECKING:
    from svmbench.certificate.certificate import Certificate


def compute_certificate_if_needed(
    problem: Problem, alpha: Array, w: Array | None, b: float, *, estimated_gap: float, error_bound: float, tol: float
) -> Certificate | None:
    """Return None if the solver may stop on `estimated_gap` alone, and otherwise the certificate, whose gap decides.

    `error_bound` bounds the amount by which the certified gap can exceed `estimated_gap`.
    """
    if estimated_gap + error_bound <= tol:
        return None
    from svmbench.certificate.certificate import compute_certificate  # slow to import, and seldom needed

    return compute_certificate(problem, Solution(alpha, w, b))[0]
