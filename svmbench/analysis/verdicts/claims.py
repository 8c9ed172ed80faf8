"""Whether a claim of success breaks the stopping criterion that the solver declares."""

from ...certificate.certificate import compute_certificate
from ...model.problem import Problem
from ...model.solution import Solution
from ...model.solver import Stopping
from ...model.verdicts import Status, Verdict
from .evaluation import Evaluation

TOLERANCE_FACTOR = 2  # libraries differ by up to this factor in how they define one criterion
MIN_KKT_TOLERANCE = 1e-3  # below this, kernel values in float32 can explain a violation


def breaks_tolerance(
    problem: Problem, solution: Solution, evaluation: Evaluation, stopping: Stopping, tol: float | None
) -> bool:
    """False unless the solution claims success, misses the target, and is proved to exceed `tol` and its rounding."""
    if tol is None or solution.status != Status.OPTIMAL or evaluation.verdict != Verdict.INACCURATE:
        return False
    if evaluation.is_within_rounding:
        return False
    if stopping == Stopping.GAP:
        # The proved error is relative to the optimum, and a gap to the objective.
        return 1 - 1 / (1 + evaluation.proved_error) > TOLERANCE_FACTOR * tol
    if stopping == Stopping.KKT and solution.alpha is not None:
        certificate, _ = compute_certificate(problem, solution)
        return certificate.kkt_violation > TOLERANCE_FACTOR * max(tol, MIN_KKT_TOLERANCE)
    return False
