"""Alternates epochs and checkpoints until the gap is certified, progress stalls, or the caller's limit applies."""

from collections.abc import Callable
from math import inf

import numpy as np

from svmbench.certificate.gap import compute_zero_scale
from svmbench.model.problem import Problem
from svmbench.model.solution import Solution
from svmbench.model.verdicts import Status
from svmbench.numerics.arrays import Mask
from svmbench.numerics.thread_pool import limit_blas_to_one_thread

from ..common.stopping import compute_certificate_if_needed
from .dual import MIN_SHRINK_FRACTION, Checkpoint, Dual
from .loops import SWEEP_COUNT, WORK, B
from .newton import estimate_newton_work, maximize_on_face
from .warm_start import apply_initial_solution

CHECKPOINT_PASSES = 6  # the most work between checkpoints, in passes over all rows
CHECKPOINT_WORK = 50_000  # the calls of one checkpoint, in the unit of `estimate_pass_work`
TARGET_FRACTION = 0.8  # of `tol`, for the estimated gap of the active rows
NEWTON_FRACTION = 0.5  # of the work of the epochs, that Newton steps may add
MAX_STALLED_CHECKPOINTS = 200
MAX_CHECKPOINTS = 20_000

type StopRule = Callable[[float, float, Callable[[], Mask]], bool]


def solve_to_tolerance(
    problem: Problem,
    tol: float,
    initial_solution: Solution | None = None,
    should_stop: StopRule | None = None,
) -> Solution:
    """Return the first checkpoint whose certified gap is at most `tol`, or else the best one.

    `should_stop` receives, at each checkpoint, the work so far, the gap, and `Dual.find_candidates`.
    """
    with limit_blas_to_one_thread(), np.errstate(all="ignore"):  # an overflow results in the status `stopped`
        dual = Dual(problem)
        if problem.form.is_paired and compute_zero_scale(problem, 0.0):
            dual.state[B] = problem.y.max() / 2 + problem.y.min() / 2 if problem.intercept == "free" else 0.0
            return _build_solution(dual, _certify_checkpoint(problem, dual.evaluate(), inf), tol)
        if initial_solution is not None:
            apply_initial_solution(dual, initial_solution)
        return _build_solution(dual, _iterate_to_gap(dual, tol, should_stop), tol)


def _iterate_to_gap(dual: Dual, tol: float, should_stop: StopRule | None) -> Checkpoint:
    problem = dual.problem
    best = Checkpoint(np.zeros(problem.n), np.zeros(problem.d), 0.0, inf, inf, inf, 0.0)
    progress_gap, progress_objective, stalled_count, newton_work = inf, 0.0, 0, 0.0
    target_gap, max_work = TARGET_FRACTION * tol, CHECKPOINT_PASSES * dual.pass_work + CHECKPOINT_WORK
    follows_newton = True
    for _ in range(MAX_CHECKPOINTS):
        newton_budget = NEWTON_FRACTION * dual.state[WORK] - newton_work
        if follows_newton := not follows_newton and estimate_newton_work(dual) < newton_budget:
            newton_work += maximize_on_face(dual)
        else:
            dual.run_epochs(target_gap, max_work)
        dual.state[WORK] += CHECKPOINT_WORK
        # With too few active rows b overshoots and the iterates can cycle, so shrink less while there is no progress.
        checkpoint = dual.evaluate(MIN_SHRINK_FRACTION * 2.0**stalled_count)
        if newton_work:  # the rounding errors of a Newton step have no cheap bound
            checkpoint = checkpoint._replace(error_bound=inf)
        checkpoint = _certify_checkpoint(problem, checkpoint, tol)
        if checkpoint.gap <= tol:
            return checkpoint
        if checkpoint.absolute_gap < best.absolute_gap:
            best = checkpoint
        if not checkpoint.gap < inf:
            break
        if should_stop and should_stop(dual.state[WORK] + newton_work, best.gap, dual.find_candidates):
            break
        stalled_count += 1
        if best.gap < 0.9 * progress_gap or checkpoint.dual_objective > progress_objective * (1 + best.gap / 100):
            progress_gap, stalled_count = best.gap, 0
            progress_objective = max(progress_objective, checkpoint.dual_objective)
        if stalled_count > MAX_STALLED_CHECKPOINTS:
            break
    return best


def _certify_checkpoint(problem: Problem, checkpoint: Checkpoint, tol: float) -> Checkpoint:
    """Replace a gap of at most `tol` by the certificate's, unless rounding errors cannot matter."""
    if checkpoint.gap > tol:
        return checkpoint
    certificate = compute_certificate_if_needed(
        problem,
        problem.form.compute_alpha(checkpoint.beta),
        checkpoint.w,
        checkpoint.b,
        estimated_gap=checkpoint.gap,
        error_bound=checkpoint.error_bound,
        tol=tol,
    )
    if certificate is None:
        return checkpoint
    return checkpoint._replace(gap=certificate.gap, absolute_gap=certificate.upper - certificate.lower)


def _build_solution(dual: Dual, checkpoint: Checkpoint, tol: float) -> Solution:
    alpha, w, b = dual.problem.form.compute_alpha(checkpoint.beta), checkpoint.w, checkpoint.b
    sweep_count = int(dual.state[SWEEP_COUNT])
    if checkpoint.gap <= tol:
        return Solution(alpha, w, b, iterations=sweep_count)
    message = f"stalled at a gap of about {checkpoint.gap:.1e}, above tol={tol:g}"
    return Solution(alpha, w, b, Status.STOPPED, sweep_count, message=message)
