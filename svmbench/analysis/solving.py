"""Runs one solver in this process. An iterative solver is stopped by the certificates of its iterates."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import inf, isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..certificate.duplicates import DuplicateGroups
from ..errors import require_type
from ..model.problem import Problem
from ..model.solution import Solution
from ..model.solver import Solver, validate_tol
from ..model.trajectory import Trajectory
from ..model.verdicts import DEFAULT_TARGET, DEFAULT_TIMEOUT_SECONDS, VALID_VERDICTS, Status, Verdict
from ..model.warm_start import validate_path
from ..numerics.progress import show_progress, track_progress
from ..registry import find_solver, select_solvers
from .convergence import Progress, describe_stop, sample_iterates

if TYPE_CHECKING:
    from .reference import Reference

# For the starts of a reference optimum. With many free rows, refinement gains digits much faster than a kernel solver.
LOOSE_START_THRESHOLD_ROWS, LOOSE_START_THRESHOLD_FREE_ROWS, LOOSE_TOLERANCE = 8000, 4000, 1e-4
WARM_START_THRESHOLD_ROWS = 1000  # a smaller problem gains too little to make its reference depend on another


@show_progress("solving")
def solve(
    problem: Problem,
    solver: str | Path | Solver,
    tol: float | None = None,
    *,
    initial_solution: Solution | None = None,
    **options: Any,
) -> Solution:
    """Run one solver in this process.

    Parameters
    ----------
    problem : Problem
        The problem to solve.
    solver : str, Path, Solver or estimator
        A registered name, `file.py`, `file.py:name` or `module:Class`, optionally followed by `[key=value,...]`;
        a Solver; or an estimator like those of sklearn.svm.
    tol : float, optional
        The solver's tolerance. None selects its defaults. An iterative solver is stopped at this certified gap (1e-6
        for None), at a plateau or after 60 s, and its best iterate is returned.
    initial_solution : Solution, optional
        Where to start, for a solver whose function has this parameter. It may solve another problem on the same rows.
    **options
        Further keyword arguments of the solver's function.
    """
    return _solve_problem(problem, find_solver(solver).with_options(**options), tol, initial_solution)


@show_progress("solving the path")
def solve_path(
    problem: Problem, C_values: Iterable[float], solver: str | Path | Solver, tol: float | None = None, **options: Any
) -> list[Solution]:
    """Solve `problem` for several values of C, and return one Solution for each, in the order given.

    The values are solved in increasing order: by the solver's `path` if it has one, else each from the previous
    solution if it accepts `initial_solution`, else independently.

    Parameters
    ----------
    problem : Problem
        The problem to solve. Its own C is ignored.
    C_values : iterable of float
        The values of C.
    solver, tol, **options
        As for `solve`.
    """
    require_type(problem, Problem, "svmbench.Problem(X, y)")
    configured_solver, tol = find_solver(solver).with_options(**options), validate_tol(tol)
    C_values = validate_path(problem, C_values)
    problems = [problem.replace(C=C) for C in sorted(set(C_values))]
    solutions = _generate_path(problems, configured_solver, tol)
    solution_by_C = {
        problem.C: solution for problem, solution in zip(track_progress(problems, "point"), solutions, strict=False)
    }
    return [solution_by_C[C] for C in C_values]


def _generate_path(problems: list[Problem], solver: Solver, tol: float | None) -> Iterator[Solution]:
    if not solver.is_iterative:
        yield from solver.generate_path(problems, tol, seed=None)
        return
    solution = None
    for problem in problems:
        solution = _solve_problem(problem, solver, tol, solver.select_initial_solution(solution, problem))
        yield solution


def _solve_problem(problem: Problem, solver: Solver, tol: float | None, initial_solution: Solution | None) -> Solution:
    if not solver.is_iterative:
        return solver(problem, tol, initial_solution=initial_solution)
    from .reference import compute_reference  # loads numba, which other solvers may never need

    require_type(problem, Problem, "svmbench.Problem(X, y)")
    solver.require_support(problem)
    target = validate_tol(tol) or DEFAULT_TARGET
    trajectory = Trajectory(solver, problem, initial_solution=initial_solution)
    return solve_iteratively(trajectory, compute_reference(problem), target)


def generate_starts(problem: Problem, groups: DuplicateGroups, previous: Solution | None) -> Iterator[Solution]:
    """Solutions of `groups.merged` to refine, until one suffices. `previous` solves `problem` at another C."""
    from .active_set import count_free_variables  # loads numba

    merged, initial_solution = groups.merged, None
    if previous and previous.problem and previous.alpha is not None and merged.n > WARM_START_THRESHOLD_ROWS:
        group_alpha = groups.sum_by_group(previous.alpha[problem.form.active_variables])
        initial_solution = Solution(group_alpha, previous.w, previous.b, problem=merged.replace(C=previous.problem.C))
    for solver, tol in select_solvers(problem.kernel):
        if merged.kernel != "linear" and merged.n > LOOSE_START_THRESHOLD_ROWS:
            loose = solver(merged, LOOSE_TOLERANCE, None, solver.select_initial_solution(initial_solution, merged))
            if loose.alpha is not None and count_free_variables(merged, loose.alpha) > LOOSE_START_THRESHOLD_FREE_ROWS:
                yield loose
            initial_solution = loose
        yield solver(merged, tol, None, solver.select_initial_solution(initial_solution, merged))


def solve_iteratively(
    trajectory: Trajectory, reference: Reference, target: float, timeout: float = DEFAULT_TIMEOUT_SECONDS
) -> Solution:
    """The best sampled iterate, or a wrong one. Its status is `optimal` if it is certified."""
    from .verdicts.evaluation import evaluate_solution

    best, best_gap = Solution(), inf

    def take_sample(iteration_count: int) -> Progress | None:
        nonlocal best, best_gap
        if not trajectory.advance_to(iteration_count, timeout):
            return None
        iterate = trajectory.get_iterate()
        evaluation = evaluate_solution(trajectory.problem, iterate, reference, target)
        if evaluation.gap <= best_gap or isnan(evaluation.gap) or evaluation.verdict not in VALID_VERDICTS:
            status = Status.OPTIMAL if evaluation.verdict == Verdict.OPTIMAL else iterate.status
            iterations = iterate.iterations or trajectory.iteration_count
            best, best_gap = replace(iterate, status=status, iterations=iterations), min(best_gap, evaluation.gap)
        errors = evaluation.primal_error, evaluation.dual_error
        return Progress(trajectory.iteration_count, trajectory.seconds, evaluation.verdict, *errors)

    stop_reason = sample_iterates(take_sample, timeout, trajectory.solver.is_generator)
    return replace(best, message=describe_stop(stop_reason, trajectory.iteration_count))
