"""Decides whether iterates converge to something other than the optimum, and names the mistake behind that.

Being near another problem's optimum proves nothing alone: a correct method that starts at 0 passes the optima of
smaller C on its way. So the iterates must also have stopped moving, and their error must have stopped falling.
"""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from ..analysis.convergence import MIN_PLATEAU_ITERATIONS, PLATEAU_RATIO, PLATEAU_SPAN
from ..analysis.verdicts.diagnosis import find_likely_cause
from ..analysis.verdicts.violations import Violation
from ..model.problem import Problem
from ..model.solution import Solution
from ..model.verdicts import WRONG_THRESHOLD, Status
from ..numerics.arrays import Array

# The largest relative change of the decision values, and of α, over a tenfold iteration count. Steps of size 1/t,
# however small, move an iterate from 0 by over 10% in that span.
MAX_MOVEMENT = 0.05
MAX_FINAL_MOVEMENT = 1e-3  # likewise between the last samples of a generator that ends by itself
MAX_OTHER_PROBLEM_ERROR = 1e-3
MIN_LINEAR_FEATURE_COUNT = 3  # with fewer, almost any w is optimal for some C


class SampledIterate(NamedTuple):
    iteration_count: int
    solution: Solution
    violation: Violation


def select_converged_iterates(
    problem: Problem, iterates: Sequence[SampledIterate], has_ended: bool
) -> Sequence[SampledIterate]:
    """The last of `iterates`, over which neither the model nor its error changed; empty if they still did."""
    last_count = iterates[-1].iteration_count
    earlier_count = sum(iterate.iteration_count * PLATEAU_SPAN <= last_count for iterate in iterates)
    span = iterates[max(earlier_count - 1, 0) :]
    if last_count >= MIN_PLATEAU_ITERATIONS and _is_stationary(problem, span, MAX_MOVEMENT):
        return span
    # The last sampling interval is cut short by the end, so the one before it is included.
    span = iterates[-3:]
    return span if has_ended and len(span) == 3 and _is_stationary(problem, span, MAX_FINAL_MOVEMENT) else []


def diagnose_limit(problem: Problem, converged: Sequence[SampledIterate]) -> str | None:
    """The mistake that explains iterates which all stay over 1% off, if it is proved for their mean or for the last."""
    if not converged or min(iterate.violation.size for iterate in converged) <= WRONG_THRESHOLD:
        return None
    if problem.kernel == "linear" and problem.d < MIN_LINEAR_FEATURE_COUNT:
        return None
    # The mean removes most of the noise of a stochastic method.
    solutions = [_average_iterates(problem, converged[len(converged) // 2 :]), converged[-1].solution]
    causes = (find_likely_cause(problem, solution, MAX_OTHER_PROBLEM_ERROR) for solution in solutions)
    return next(filter(None, causes), None)


def _is_stationary(problem: Problem, span: Sequence[SampledIterate], max_movement: float) -> bool:
    """Compares the first third of `span` with the last."""
    if not all(np.isfinite(iterate.violation.size) for iterate in span):
        return False
    part_size = max(1, len(span) // 3)
    parts = span[:part_size], span[-part_size:]
    early_error, late_error = (median(iterate.violation.size for iterate in part) for part in parts)
    if late_error < PLATEAU_RATIO * early_error:
        return False
    early, late = (_average_iterates(problem, part) for part in parts)
    vectors = [(early.decision_function(problem.X), late.decision_function(problem.X))]
    if early.alpha is not None and late.alpha is not None:
        vectors.append((early.alpha, late.alpha))
    # The inequality is strict, so that an iterate that is still 0 has not converged.
    return all(np.linalg.norm(new - old) < max_movement * np.linalg.norm(new) for old, new in vectors)


def _average_iterates(problem: Problem, iterates: Sequence[SampledIterate]) -> Solution:
    def average_vectors(vectors: list[Array | None]) -> Array | None:
        present = [vector for vector in vectors if vector is not None]
        return np.mean(present, axis=0) if len(present) == len(vectors) else None

    solutions = [iterate.solution for iterate in iterates]
    return Solution(
        alpha=average_vectors([solution.alpha for solution in solutions]),
        w=average_vectors([solution.w for solution in solutions]),
        b=np.mean([solution.b for solution in solutions]),
        status=Status.STOPPED,
    ).bind_problem(problem)
