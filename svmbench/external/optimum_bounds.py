"""The optimum of a large problem, bounded only as closely as the verdict on a given model needs.

The model is the starting point. Every bound still comes from a certificate.
"""

from dataclasses import replace
from math import inf

import numpy as np

from ..analysis.reference import Reference, ReferenceOptimum, compute_reference
from ..certificate.certificate import Certificate, compute_certificate
from ..certificate.gap import compute_relative_gap
from ..certificate.margins import Margins
from ..model.problem import Problem
from ..model.solution import Solution
from ..model.verdicts import Status
from ..registry import select_solvers

ERROR_TO_GAP_RATIO = 20  # a model's error counts as measured once it is this many times the gap of the reference
MAX_REFERENCE_GAP = 1e-4


def bound_optimum(
    problem: Problem, solution: Solution, certificate: Certificate, margins: Margins, target: float
) -> Reference:
    """A reference that proves `solution` within `target`, or else measures its error.

    `certificate` and `margins` are those of `solution`.
    """
    if problem.loss == "hard" or certificate.zero_scale or certificate.upper == inf:
        return compute_reference(problem)  # which can prove that there is no solution, or that the optimum is 0
    start = solution.normalize(problem)
    reference: Reference = ReferenceOptimum(start, certificate, margins)
    if start.alpha is None and problem.loss == "l2":  # where α = C ξ at the optimum
        start = replace(start, alpha=problem.form.costs * np.maximum(-margins.excess, 0), problem=problem)
        reference = _certify_reference(problem, start)
    assert reference.certificate is not None
    tol = min(MAX_REFERENCE_GAP, reference.certificate.gap / (4 * ERROR_TO_GAP_RATIO))
    if start.alpha is None and solution.status == Status.OPTIMAL:
        tol = min(tol, target / ERROR_TO_GAP_RATIO)  # its error is unknown, and probably small
    solver, min_tol = next(select_solvers(problem.kernel))
    while not _is_sufficient(reference, certificate, target):
        if tol < min_tol or not isinstance(reference, ReferenceOptimum):
            return compute_reference(problem)
        reference = _certify_reference(problem, solver(problem, tol, initial_solution=reference.solution))
        min_error = _bound_error(reference, certificate)[0]
        tol = min(tol / 4, min_error / (2 * ERROR_TO_GAP_RATIO) if min_error > target else target / 2)
        if reference.solution.status != Status.OPTIMAL:  # the solver has stalled
            tol = 0.0
    return reference


def estimate_optimum(problem: Problem, start: Solution) -> float:
    """The optimal objective, to within MAX_REFERENCE_GAP where float64 allows that."""
    solver = next(select_solvers(problem.kernel))[0]
    reference = _certify_reference(problem, solver(problem, MAX_REFERENCE_GAP, initial_solution=start))
    is_accurate = isinstance(reference, ReferenceOptimum) and reference.certificate.gap <= MAX_REFERENCE_GAP
    return (reference if is_accurate else compute_reference(problem)).objective


def _certify_reference(problem: Problem, solution: Solution) -> Reference:
    certificate, margins = compute_certificate(problem, solution, residuals=False)
    return (Reference if margins is None else ReferenceOptimum)(solution, certificate, margins)


def _bound_error(reference: Reference, certificate: Certificate) -> tuple[float, float]:
    """Bounds on the relative error of the model of `certificate` or, if it has one, of its α."""
    min_error = compute_relative_gap(reference.upper, certificate.primal_floor)
    max_error = compute_relative_gap(reference.lower, certificate.upper)
    if not np.isnan(certificate.dual):
        min_error = max(min_error, compute_relative_gap(certificate.dual_ceiling, reference.lower))
        max_error = max(max_error, compute_relative_gap(certificate.lower, reference.upper))
    return min_error, max_error


def _is_sufficient(reference: Reference, certificate: Certificate, target: float) -> bool:
    if not isinstance(reference, ReferenceOptimum) or reference.certificate.gap > MAX_REFERENCE_GAP:
        return False
    min_error, max_error = _bound_error(reference, certificate)
    return max_error <= target or min_error > max(target, ERROR_TO_GAP_RATIO * reference.certificate.gap)
