"""Follows the central path with one strategy after another, and keeps the best iterate."""

from collections.abc import Iterator
from contextlib import suppress
from math import inf, sqrt

import numpy as np

from svmbench.model.problem import Problem
from svmbench.model.solution import Solution
from svmbench.model.verdicts import Status
from svmbench.numerics.arrays import compute_squared_norms

from .conjugate_gradient import IterationLimitExceeded
from .evaluation import Iterate, compute_zero_threshold, evaluate_iterate, find_constant_solution
from .newton import NewtonSystem
from .predictor_corrector import follow_central_path
from .step_loops import compute_max_squared_norm
from .strategies import select_strategies

# A tighter `tol` uses only fraction-to-boundary steps, which end near the centre of the optimal face.
MIN_PROJECTED_TOL = 1e-11
# Fraction-to-boundary steps that stall below this gap are limited by rounding, so no other strategy would do better.
ROUNDING_THRESHOLD_GAP = 1e-10
MAX_STEPS = 300  # for each strategy


def solve_to_tolerance(problem: Problem, tol: float) -> Solution:
    """Return the first iterate whose certified gap is at most `tol`, or else the best one."""
    if constant := find_constant_solution(problem):
        return _build_solution(constant, tol, 0)
    X = problem.X
    max_squared_norm = compute_squared_norms(X).max() if problem.is_sparse else compute_max_squared_norm(X)
    radius = sqrt(max_squared_norm + (problem.intercept == "penalized"))
    best, step_count = Iterate(inf, np.zeros(len(problem.form.signs)), np.zeros(problem.d)), -1
    with np.errstate(all="ignore"):  # a step that overflows ends its strategy
        for system, is_projected in select_strategies(problem, allow_projected=tol >= MIN_PROJECTED_TOL):
            with suppress(IterationLimitExceeded):
                for iterate in _generate_iterates(problem, system, is_projected, tol, radius):
                    step_count += 1
                    if iterate is None:
                        continue
                    if iterate.w is None:
                        return Solution(iterate.alpha, status=Status.INFEASIBLE, iterations=step_count)
                    if iterate.gap <= tol:
                        return _build_solution(iterate, tol, step_count)
                    if iterate.is_no_worse_than(best):
                        best = iterate
            if not is_projected and best.gap < ROUNDING_THRESHOLD_GAP:
                break
    return _build_solution(best, tol, max(step_count, 0))


def _build_solution(iterate: Iterate, tol: float, step_count: int) -> Solution:
    if iterate.gap <= tol:
        return Solution(iterate.alpha, iterate.w, iterate.b, iterations=step_count)
    message = f"stalled at a gap of about {iterate.gap:.1e}, above tol={tol:g}"
    return Solution(iterate.alpha, iterate.w, iterate.b, Status.STOPPED, step_count, message=message)


def _generate_iterates(
    problem: Problem, system: NewtonSystem, is_projected: bool, tol: float, radius: float
) -> Iterator[Iterate | None]:
    """Yield one item for each point of the path until it stalls: None for a point that is not evaluated."""
    is_hard_margin = problem.loss == "hard"
    alpha_scale = min(system.alpha_scale, 1 / (radius**2 or 1)) if is_hard_margin else system.alpha_scale
    min_complementarity = min_estimate = min_gap = inf
    stalled_iterations, zero_threshold = 0, compute_zero_threshold(problem, radius)
    # An evaluation costs half a small step. With `l1` the gap is seldom below its estimate; with `l2` it usually is.
    evaluation_threshold = max(tol if problem.loss == "l1" else 3 * tol, 3e-9)
    path = follow_central_path(problem, system, alpha_scale, is_projected)
    for step, (complementarity, objective_scale, gap_estimate) in enumerate(path):
        is_near_tol, iterate = gap_estimate <= evaluation_threshold, None
        stalled_iterations += 1
        if not is_near_tol and (gap_estimate < 0.8 * min_estimate or complementarity < 0.8 * min_complementarity):
            stalled_iterations = 0
            min_estimate = min(gap_estimate, min_estimate)
            min_complementarity = min(complementarity, min_complementarity)
        is_near_zero = step > 0 and objective_scale < zero_threshold
        # Fraction-to-boundary steps are the final fallback, so they must produce a solution or prove infeasibility.
        if is_near_tol or is_near_zero or (not is_projected and (is_hard_margin or step % 8 == 7)):
            iterate = evaluate_iterate(problem, system, tol, radius)
            if iterate.gap < 0.8 * min_gap or (iterate.gap == inf and not is_near_tol):
                stalled_iterations, min_gap = 0, iterate.gap
        yield iterate
        max_stalled_iterations = 3 if is_near_tol else 6 if is_projected or is_near_zero else 40
        if step == MAX_STEPS or gap_estimate < 1e-18 or stalled_iterations > max_stalled_iterations:
            return
