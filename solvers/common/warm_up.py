"""Small problems that precompile the loops of the built-in solvers. Each covers loops that no other does."""

import numpy as np

from svmbench.model.problem import Problem
from svmbench.registry import find_solver


def warm_up_kernel_tiles() -> None:
    from svmbench.certificate.certificate import compute_certificate

    problem = _make_problem(200, "rbf")
    for variant in problem, problem.replace(loss="l2", intercept="none"):  # one compiled call, then whole tiles
        compute_certificate(variant, find_solver("smo")(variant, 1e-2))


def warm_up_working_sets() -> None:
    """Too many rows for one subproblem, and a C at which SMO needs the active-set method. It needs no tiles."""
    problem = _make_problem(2100, "linear")
    find_solver("smo")(Problem(problem.gram(), problem.y, C=1000, kernel="precomputed"), 1e-2)
    find_solver("smo")(Problem(np.eye(2), [0, 1], kernel="precomputed", formulation="nu-svc"), 1e-2)  # a variable ρ


def warm_up_ipm() -> None:
    find_solver("ipm")(_make_problem(20, "linear"))


def warm_up_dcd() -> None:
    find_solver("dcd")(_make_problem(20, "linear"), 1e-2)


def _make_problem(row_count: int, kernel: str) -> Problem:
    rng = np.random.default_rng(0)
    return Problem(rng.normal(size=(row_count, 3)), rng.random(row_count) < 0.5, kernel=kernel)
