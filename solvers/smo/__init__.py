"""Two-level sequential minimal optimisation, which stops on the duality gap in float64. See docs/algorithms.md.

`driver` decides when to stop. `outer_loop` selects a `working_set`, builds its `subproblem` with values from
`kernel_providers` or `mixed_precision`, and passes it to `subproblem_solver`. `dual` holds the variables, `start`
initialises them and `optimality` measures them. `one_block` runs the same steps for a small problem, without Python.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from svmbench.errors import InvalidInput
from svmbench.kernels.functions import KERNELS
from svmbench.model.formulations import FORMULATIONS
from svmbench.model.problem import INTERCEPTS, LOSSES, Problem
from svmbench.model.solution import Solution
from svmbench.model.verdicts import DEFAULT_TARGET, Status
from svmbench.numerics.resources import get_free_memory
from svmbench.registry import solver

from ..common.warm_up import warm_up_kernel_tiles, warm_up_working_sets
from .driver import solve_to_tolerance
from .mixed_precision import select_kernel_provider
from .one_block import fits_one_block, solve_one_block
from .outer_loop import OuterLoop
from .start import estimate_beta

MEMORY_QUERY_THRESHOLD_ROWS = 2500


def solve_path(problems: Sequence[Problem], tol: float | None, cache_mb: float = 1000) -> Iterator[Solution]:
    """Solve `problems`, which differ only in C, in their order. Each reuses the last one's β, g and kernel rows."""
    if not problems:
        return
    get_memory_limit, tol = _build_memory_limit(problems[0], cache_mb), DEFAULT_TARGET if tol is None else tol
    previous = None
    for problem in problems:
        with np.errstate(all="ignore"):
            solution = None
            if previous:
                loop = OuterLoop(problem, previous.provider, get_memory_limit)
                loop.continue_from(previous)
                solution = _try_warm_start(loop, tol)
            if not solution:
                previous = None
                loop = _start_cold(problem, tol, get_memory_limit, path=problems)
                solution = solve_to_tolerance(loop, tol)
        previous = loop if solution.status == Status.OPTIMAL else None
        yield solution


@solver(
    "smo",
    formulations=FORMULATIONS,
    losses=LOSSES,
    kernels=KERNELS,
    intercepts=INTERCEPTS,
    sparse=True,
    weights=True,
    packages=["numba"],
    warm_up=[warm_up_kernel_tiles, warm_up_working_sets],
    stopping="gap",
    is_own=True,
    path=solve_path,
)
def solve(
    problem: Problem, tol: float | None, cache_mb: float = 1000, initial_solution: Solution | None = None
) -> Solution:
    """`tol` is the certified relative gap. `cache_mb` limits the cache of kernel rows."""
    get_memory_limit, tol = _build_memory_limit(problem, cache_mb), DEFAULT_TARGET if tol is None else tol
    with np.errstate(all="ignore"):  # an overflow results in the status `stopped`
        if initial_solution is not None or not fits_one_block(problem, tol):
            return _solve_from(problem, initial_solution, tol, get_memory_limit)
        start = solve_one_block(problem, tol)
        if start.status == Status.OPTIMAL:
            return start
        solution = _solve_from(problem, start, tol, get_memory_limit)
    return replace(solution, iterations=(start.iterations or 0) + (solution.iterations or 0))


def _solve_from(
    problem: Problem, start: Solution | None, tol: float, get_memory_limit: Callable[[], float]
) -> Solution:
    if start is not None and (beta := estimate_beta(problem, start)) is not None:
        loop = OuterLoop(problem, select_kernel_provider(problem, tol, get_memory_limit), get_memory_limit)
        loop.start_from(beta)
        if solution := _try_warm_start(loop, tol):
            return solution
        del loop  # releases its cache
    return solve_to_tolerance(_start_cold(problem, tol, get_memory_limit), tol)


def _try_warm_start(loop: OuterLoop, tol: float) -> Solution | None:
    """Return the solution, or None if a cold start may do better: a large β leaves its rounding error in g."""
    if loop.loss != "l1" and not loop.objective >= 0:  # β has no upper bound, and is worse than 0
        return None
    solution = solve_to_tolerance(loop, tol)
    return None if solution.status == Status.STOPPED else solution


def _start_cold(
    problem: Problem, tol: float, get_memory_limit: Callable[[], float], path: Sequence[Problem] = ()
) -> OuterLoop:
    """The kernel values are accurate enough for every problem of `path`."""
    hardest, is_path = max(path, key=lambda point: point.C, default=problem), len(path) > 1
    loop = OuterLoop(problem, select_kernel_provider(hardest, tol, get_memory_limit, is_path), get_memory_limit)
    if is_path:
        loop.provider.expect_row_reuse()
    if loop.excludes_zero:
        loop.start_from(np.zeros(problem.n))
    return loop


def _build_memory_limit(problem: Problem, cache_mb: float) -> Callable[[], float]:
    """The limit, in bytes, is a function because querying the system costs more than a small solve does."""
    if not isinstance(cache_mb, (int, float, np.integer, np.floating)) or not cache_mb >= 0:
        raise InvalidInput(f"cache_mb must be a non-negative number of megabytes, not {cache_mb!r}")
    return lambda: min(
        1e6 * float(cache_mb), get_free_memory() / 2 if problem.n > MEMORY_QUERY_THRESHOLD_ROWS else np.inf
    )
