"""Runs the outer loop until the gap is certified, progress stalls, or the problem is proved infeasible."""

from dataclasses import replace

import numpy as np

from svmbench.certificate.gap import compute_gap_divisor
from svmbench.model.problem import Problem
from svmbench.model.solution import Solution
from svmbench.model.verdicts import Status
from svmbench.numerics.arrays import Array, U

from ..common.stopping import compute_certificate_if_needed
from .kernel_providers import LinearKernel
from .optimality import MARGIN_BAND, estimate_gap_error
from .outer_loop import OuterLoop

MIN_TARGET_GAP = 1e-15
MAX_ATTEMPTS = 4
UNSHRINK_GAP = 1e-5  # shrunk rows are reactivated at this gap, before time is spent on a wrong active set
MAX_REFINEMENTS = 5  # of a float32 gradient; each must have left the gap above its target
MAX_STALLED_ITERATIONS = 60
MAX_ITERATIONS = 100_000
# The active-set method solves a problem this small in a few dozen iterations, unless rounding hides its curvature.
SMALL_ROW_COUNT = 50
SMALL_MAX_ITERATIONS = 1000  # over all attempts
EXTRAPOLATION_START, EXTRAPOLATION_INTERVAL = 100, 20  # outer iterations


class InfeasibilityDetector:
    """On an infeasible problem the multipliers diverge. `growth` = Σα · max K(x, x) is about (radius / margin)²."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.growth_threshold = problem, 1e7

    def find_proof(self, growth: float, alpha: Array) -> Array | None:
        """Search from `alpha` if `growth` exceeds the threshold. Return an α that proves infeasibility, if any."""
        if not growth > self.growth_threshold:
            return None
        from svmbench.certificate.separability import (  # slow to import, and seldom needed
            find_infeasibility_proof,
            has_explicit_features,
        )

        # A kernel matrix cannot distinguish a tiny margin from none, so first iterate to the limit of float64.
        if growth <= 1 / U and not (self.problem.kernel == "rbf" or has_explicit_features(self.problem)):
            self.growth_threshold = 1 / U
            return None
        self.growth_threshold = 100 * growth
        proof = find_infeasibility_proof(self.problem, alpha)
        return proof[0] if proof else None


def solve_to_tolerance(loop: OuterLoop, tol: float) -> Solution:
    """Tighten the target of `loop` until the certified gap is at most `tol`."""
    problem = loop.problem
    target_gap = max(0.9 * min(tol, 0.5), MIN_TARGET_GAP)
    failures: list[tuple[float, Solution]] = []
    while len(failures) < MAX_ATTEMPTS:
        if (proof := _iterate_to_gap(problem, loop, target_gap)) is not None:
            return Solution(proof, status=Status.INFEASIBLE, iterations=loop.subproblem_solver.step_count)
        alpha, (w, b) = loop.alpha, _get_model(loop)
        solution = Solution(alpha, w, b, iterations=loop.subproblem_solver.step_count)
        # After a failed attempt, only the certificate can accept a solution.
        error_bound = np.inf if failures else _estimate_gap_error(problem, loop)
        if loop.gap + error_bound > tol and error_bound < tol / 2 < target_gap and loop.gap <= target_gap:
            target_gap = tol / 2  # more iterations make the certificate unnecessary
            continue
        certificate = compute_certificate_if_needed(
            problem, alpha, w, b, estimated_gap=loop.gap, error_bound=error_bound, tol=tol
        )
        if certificate is None or certificate.gap <= tol:
            return solution
        if certificate.defect:  # NaN or infinity after an overflow
            solution = Solution(np.zeros(len(alpha)), iterations=solution.iterations)
        failures.append((certificate.gap, solution))
        divisor = compute_gap_divisor(certificate.lower, certificate.upper, certificate.zero_scale)
        rounding_gap = certificate.rounding / divisor if 0 < divisor < np.inf else 0.0
        is_unreachable = loop.gap > target_gap or rounding_gap > max(tol, certificate.gap / 2)
        has_changed_kernel = loop.disable_kernel_approximations()
        if not loop.fix_margin_offset(min(tol, 0.01)) and is_unreachable and not has_changed_kernel:
            break
        target_gap = max(target_gap / 8, MIN_TARGET_GAP)
        loop.recompute_gradient()
    gap, solution = min(failures, key=lambda failure: failure[0])
    return replace(
        solution, status=Status.STOPPED, message=f"the certified gap stalled at {gap:.1e}, above tol={tol:g}"
    )


def _iterate_to_gap(problem: Problem, loop: OuterLoop, target_gap: float) -> Array | None:
    """Iterate until the gap is at most `target_gap` or stalls. Return the α that proves infeasibility, if any."""
    detector = InfeasibilityDetector(problem) if problem.loss == "hard" else None
    best_gap, best_objective, stalled_iterations = np.inf, min(loop.objective, 0.0), 0
    unshrink_gap = refinement_gap = max(target_gap, UNSHRINK_GAP)
    refinement_count = 0
    is_small = problem.n <= SMALL_ROW_COUNT
    previous_beta, previous_objective = None, 0.0
    for _ in range(MAX_ITERATIONS):
        is_stalled = (
            stalled_iterations > MAX_STALLED_ITERATIONS
            or not (loop.state.violation > 0 or loop.margin_offset)
            or (is_small and loop.iteration >= SMALL_MAX_ITERATIONS)
        )
        if loop.shrunk_groups and (loop.gap <= unshrink_gap or is_stalled):
            loop.unshrink_rows()
            best_gap, stalled_iterations, unshrink_gap = loop.gap, 0, target_gap
            continue
        if loop.gap <= refinement_gap and loop.refine_gradient():
            best_gap, stalled_iterations, refinement_gap = loop.gap, 0, target_gap
            refinement_count += 1
            continue
        needs_float64 = loop.gap > target_gap and (is_stalled or refinement_count >= MAX_REFINEMENTS)
        if needs_float64 and loop.switch_to_float64():
            best_gap, stalled_iterations = loop.gap, 0
            continue
        if loop.gap <= target_gap or is_stalled:
            break
        loop.run_iteration(target_gap)
        if is_small and loop.iteration >= EXTRAPOLATION_START and loop.iteration % EXTRAPOLATION_INTERVAL == 0:
            # The next direction includes this extrapolation, so that steps grow geometrically.
            beta, objective = loop.dual.beta.copy(), loop.objective
            if previous_beta is not None and objective - previous_objective > 1e-6 * abs(previous_objective):
                loop.extrapolate_from(previous_beta)
            previous_beta, previous_objective = beta, objective
        if detector and loop.state.absolute_gap == np.inf:
            max_diagonal = loop.provider.max_diagonal
            growth = loop.state.alpha_sum * max_diagonal if max_diagonal else np.inf
            if (proof := detector.find_proof(growth, loop.alpha)) is not None:
                return proof
            if growth > 1e6 / U:
                break
        if loop.gap < 0.9 * best_gap or loop.objective - best_objective > 1e-10 * abs(best_objective):
            best_gap, best_objective = min(best_gap, loop.gap), max(best_objective, loop.objective)
            stalled_iterations = 0
        else:
            stalled_iterations += 1
            if stalled_iterations == MAX_STALLED_ITERATIONS // 3:
                loop.subproblem_solver.force_active_set()
    else:
        loop.switch_to_float64()
    loop.unshrink_rows()
    return None


def _estimate_gap_error(problem: Problem, loop: OuterLoop) -> float:
    """Overestimate what the certificate's rounding allowance, and the accumulated error in g, add to `loop.gap`."""
    state, provider = loop.state, loop.provider
    if problem.n <= SMALL_ROW_COUNT and loop.iteration > EXTRAPOLATION_START:  # a long step leaves its error in g
        return np.inf
    kernel_error = provider.rounding_factor * provider.max_diagonal + (problem.intercept == "penalized")
    margin_error = U * (kernel_error * state.alpha_sum + loop.update_error + 10 * abs(loop.target_offset))
    if not margin_error <= MARGIN_BAND * loop.margin_scale:  # then any row may be inside the margin
        return np.inf
    objective_error = provider.compute_objective_error(loop.dual)
    objective_size = (-loop.objective if loop.excludes_zero else loop.objective) - objective_error
    gap_error = estimate_gap_error(problem, state, objective_size, margin_error, loop.unused_sum)
    return gap_error + loop.gap * objective_error / objective_size if objective_size > 0 else np.inf


def _get_model(loop: OuterLoop) -> tuple[Array | None, float]:
    """Return w, which only the linear kernel has, and b for the uncentred data."""
    b, provider = loop.state.b + loop.target_offset, loop.provider
    if isinstance(provider, LinearKernel):
        return provider.w, b - (provider.w * provider.centre).sum()
    return None, b
