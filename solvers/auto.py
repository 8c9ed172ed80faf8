"""Selects among dcd, ipm and smo, by the shape of the data and by dcd's progress. See docs/algorithms.md.

Each is imported on first use. Work is counted, never timed, so a problem always gets the same solution.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from math import log, log10

import numpy as np

from svmbench.kernels.functions import KERNELS
from svmbench.model.formulations import FORMULATIONS
from svmbench.model.problem import INTERCEPTS, LOSSES, Problem
from svmbench.model.solution import Solution
from svmbench.model.solver import Solver
from svmbench.model.verdicts import DEFAULT_TARGET, Status
from svmbench.numerics.arrays import Mask
from svmbench.registry import find_solver, solver

from .common.cost_scale import compute_relative_cost
from .common.warm_up import warm_up_ipm, warm_up_kernel_tiles, warm_up_working_sets

MIN_DCD_ENTRIES = 20_000  # on a smaller X, the calls of dcd's checkpoints cost as much as ipm
MIN_STEP_PASSES = 6.5  # dcd is tried only if one step of ipm costs as much as this many passes over the rows
MIN_SMALL_COST_STEP_PASSES, SMALL_COST_THRESHOLD = 4.0, 1.5  # the same, where the mean C · ‖x‖² is below the threshold
MAX_STEP_PASSES = 80  # on sparse data, ipm's conjugate gradients limit the cost of a step
MIN_DCD_FRACTION, MAX_DCD_FRACTION = 0.1, 1.5  # the range of dcd's work before a switch, relative to all of ipm's
MAX_SCREENING_GAP = 1e-3  # from this gap on, dcd's candidates for support vectors usually include them all
# The work of ipm on candidates that their number does not affect: a fraction of ipm's on all rows, plus a constant.
SCREENING_FRACTION, SCREENING_WORK = 0.2, 1e7
ROUNDING_THRESHOLD_GAP = 1e-9  # if ipm stalls below this gap, rounding would limit smo too


def solve_path(problems: Sequence[Problem], tol: float | None) -> Iterator[Solution]:
    """With a kernel, smo shares its rows between `problems`. A linear problem starts from the previous solution."""
    if problems[0].kernel != "linear":
        yield from find_solver("smo").generate_path(problems, tol, seed=None)
        return
    initial_solution = None
    for problem in problems:
        yield (solution := solve(problem, tol, initial_solution=initial_solution))
        initial_solution = solve.select_initial_solution(solution, problem)


@solver(
    "auto",
    formulations=FORMULATIONS,
    losses=LOSSES,
    kernels=KERNELS,
    intercepts=INTERCEPTS,
    sparse=True,
    weights=True,
    packages=["numba", "scipy"],
    warm_up=[warm_up_kernel_tiles, warm_up_working_sets, warm_up_ipm],  # few runs need dcd
    stopping="gap",
    is_own=True,
    path=solve_path,
)
def solve(problem: Problem, tol: float | None, initial_solution: Solution | None = None) -> Solution:
    """`tol` is the certified relative gap. ipm has no use for `initial_solution`."""
    tol = tol or DEFAULT_TARGET
    if problem.kernel != "linear":
        return _load_function("smo")(problem, tol, initial_solution=initial_solution)
    if solution := _try_dcd(problem, tol, initial_solution):
        return solution
    solution = _load_function("ipm")(problem, tol)
    if solution.status != Status.STOPPED or (gap := _compute_gap(problem, solution)) <= ROUNDING_THRESHOLD_GAP:
        return solution
    fallback = _load_function("smo")(problem, tol)
    return fallback if fallback.status != Status.STOPPED or _compute_gap(problem, fallback) < gap else solution


def _try_dcd(problem: Problem, tol: float, initial_solution: Solution | None) -> Solution | None:
    """Return an optimal solution, or None as soon as ipm on all rows is expected to be faster."""
    if problem.X.size < MIN_DCD_ENTRIES:
        return None
    from . import dcd
    from .dcd.dual import estimate_pass_work

    pass_work = estimate_pass_work(problem)
    step_work, step_count = _estimate_ipm_step_work(problem, pass_work), 8 - log10(min(tol, 1))
    if step_work < MIN_SMALL_COST_STEP_PASSES * pass_work or dcd.solve.get_unsupported_reason(problem):
        return None
    # With small costs one step takes a typical β to its bound, and dcd needs few passes.
    if step_work < MIN_STEP_PASSES * pass_work and compute_relative_cost(problem) >= SMALL_COST_THRESHOLD:
        return None
    switch_rule = SwitchRule(step_count * step_work, tol)
    solution = dcd.driver.solve_to_tolerance(problem, tol, initial_solution, switch_rule)
    if solution.status == Status.OPTIMAL:
        return solution
    return None if switch_rule.candidates is None else _try_ipm_on_candidates(problem, tol, switch_rule.candidates)


def _try_ipm_on_candidates(problem: Problem, tol: float, candidates: Mask) -> Solution | None:
    """Solve with α = 0 on the other rows. Return None unless that is certified for the whole problem."""
    if not np.ptp(problem.y[candidates]) > 0:
        return None
    reduced = _load_function("ipm")(problem.take(np.flatnonzero(candidates)), tol)
    assert reduced.alpha is not None
    alpha = np.zeros(len(problem.form.rows))
    alpha[candidates[problem.form.rows]] = reduced.alpha
    solution = Solution(alpha, reduced.w, reduced.b, iterations=reduced.iterations)
    return solution if _compute_gap(problem, solution) <= tol else None


class SwitchRule:
    """Whether dcd, at the rate of about the second half of its work so far, needs more than `ipm_work` to finish.

    It also switches if ipm would be faster on the candidates for support vectors alone, and then sets `candidates`.
    """

    def __init__(self, ipm_work: float, tol: float) -> None:
        self.ipm_work, self.tol, self.history = ipm_work, tol, [(0.0, 1.0)]
        self.candidates: Mask | None = None

    def __call__(self, work: float, gap: float, find_candidates: Callable[[], Mask]) -> bool:
        earlier_work, earlier_gap = next(point for point in reversed(self.history) if point[0] <= 0.6 * work)
        self.history.append((work, gap := min(gap, 1.0)))
        if not MIN_DCD_FRACTION <= work / self.ipm_work <= MAX_DCD_FRACTION:
            return work > self.ipm_work
        rate = log(earlier_gap / gap) / (work - earlier_work)
        required, attainable = log(gap / self.tol), rate * self.ipm_work  # reductions of log(gap)
        overhead = SCREENING_FRACTION + SCREENING_WORK / self.ipm_work
        if gap <= MAX_SCREENING_GAP and required > overhead * attainable:
            candidates = find_candidates()
            if (fraction := overhead + candidates.mean()) < 1 and required > fraction * attainable:
                self.candidates = candidates
                return True
        return required > attainable


def _estimate_ipm_step_work(problem: Problem, pass_work: float) -> float:
    """In dcd's unit of work, in which a multiply-add costs 1/25 in a dense product, and 1/15 in a factorisation."""
    n, d = problem.n, problem.d
    product_work = n * d * d / 50
    if problem.is_sparse:
        row_sizes = np.diff(problem.X.indptr).astype(float)
        product_work = min(product_work, row_sizes @ row_sizes / 2)
    normal_work, gram_work = product_work + d**3 / 90, n * n * d / 500 + n**3 / 90  # ten steps share a Gram matrix
    step_work = min(normal_work, gram_work) + 3 * pass_work
    return min(step_work, MAX_STEP_PASSES * pass_work) if problem.is_sparse else step_work


@cache
def _load_function(name: str) -> Callable[..., Solution]:
    return find_solver(name).function


def _compute_gap(problem: Problem, solution: Solution) -> float:
    from svmbench.certificate.certificate import compute_certificate  # slow to import, and seldom needed

    return compute_certificate(problem, solution, residuals=False)[0].gap


def select_solvers(kernel: str) -> Iterator[tuple[Solver, float]]:
    """Yield `auto`, and then the solvers whose solutions may refine better, each with its tightest useful `tol`."""
    yield solve, 1e-12 if kernel == "linear" else 1e-10
    if kernel == "linear":
        yield find_solver("ipm"), 1e-12
        yield find_solver("smo"), 1e-10
