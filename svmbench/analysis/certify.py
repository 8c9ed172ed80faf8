"""`certify`: the certificate of any solution, using an α from a built-in solver if the solution has none."""

from ..certificate.certificate import Certificate, compute_certificate
from ..errors import require_type
from ..model.problem import Problem
from ..model.solution import Solution
from ..numerics.arrays import Array
from ..numerics.progress import show_progress
from ..registry import select_solvers


@show_progress("certifying")
def certify(problem: Problem, solution: Solution) -> Certificate:
    """Bound the optimum from above by the solution's model, and from below by its α.

    Parameters
    ----------
    problem
        The problem that `solution` claims to solve.
    solution
        Any Solution. Without an α, the problem is solved once more to find one.
    """
    require_type(problem, Problem, "svmbench.Problem(X, y)")
    require_type(solution, Solution, "svmbench.solve; a fitted estimator goes to svmbench.verify")
    return compute_certificate(problem, solution, find_alpha=find_accurate_alpha)[0]


def find_accurate_alpha(problem: Problem) -> Array | None:
    """Solve `problem` for α. The certificate checks it like any other; if accurate, the gap is the model's error."""
    solver, tol = next(select_solvers(problem.kernel))
    return solver(problem, tol).alpha
