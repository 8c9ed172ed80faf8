"""A structured interior-point method for the linear kernel.

`driver` decides when to stop, by the gap from `evaluation`. `predictor_corrector` takes the steps from `initial_point`,
with `step_loops`. `strategies` selects how a step's Newton system is solved: by `newton`, `refinement`, `gram` or
`conjugate_gradient`. `folding` adapts those to two variables for each row, and `rho_matrix` and `equalities` to ρ.
"""

from contextlib import nullcontext

from svmbench.model.formulations import FORMULATIONS
from svmbench.model.problem import INTERCEPTS, LOSSES, Problem
from svmbench.model.solution import Solution
from svmbench.numerics.resources import get_thread_count
from svmbench.numerics.thread_pool import limit_blas_to_one_thread
from svmbench.registry import solver

from ..common.warm_up import warm_up_ipm
from .driver import solve_to_tolerance

DEFAULT_TOL = 1e-8


@solver(
    "ipm",
    formulations=FORMULATIONS,
    losses=LOSSES,
    intercepts=INTERCEPTS,
    sparse=True,
    weights=True,
    packages=["numba", "scipy"],
    warm_up=[warm_up_ipm],
    stopping="gap",
    is_own=True,
)
def solve(problem: Problem, tol: float | None) -> Solution:
    """`tol` is the certified relative gap."""
    # On matrices of medium order, waking the BLAS threads costs more than they save.
    is_medium_order = problem.X.size > 5000 and min(problem.n, problem.d) < 1000 and get_thread_count() > 1
    with limit_blas_to_one_thread() if is_medium_order else nullcontext():
        return solve_to_tolerance(problem, tol or DEFAULT_TOL)
