"""Dual coordinate descent for the linear kernel, which stops on the duality gap. See docs/algorithms.md.

`driver` decides when to stop. `dual` holds the variables and measures the gap, with `loops`. `newton` finishes
ill-conditioned problems, and `warm_start` converts an initial solution.
"""

from svmbench.model.problem import INTERCEPTS, Problem
from svmbench.model.solution import Solution
from svmbench.model.verdicts import DEFAULT_TARGET
from svmbench.registry import solver

from ..common.warm_up import warm_up_dcd
from .driver import solve_to_tolerance


@solver(
    "dcd",
    formulations=["c-svc", "epsilon-svr"],
    losses=["l1", "l2"],
    intercepts=INTERCEPTS,
    sparse=True,
    weights=True,
    packages=["numba"],
    warm_up=[warm_up_dcd],
    stopping="gap",
    is_own=True,
)
def solve(problem: Problem, tol: float | None, initial_solution: Solution | None = None) -> Solution:
    """`tol` is the certified relative gap. `initial_solution` may be for another C, or have only w and b."""
    return solve_to_tolerance(problem, tol or DEFAULT_TARGET, initial_solution)
