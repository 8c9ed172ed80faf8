"""Iterative and seeded solvers whose convergence is known in closed form. It is also a plugin file."""

import time
from itertools import count

import numpy as np

import svmbench as sb


def approach_optimum(optimum, distance):
    """A model whose objective exceeds the optimal one by a multiple of `distance`, on most problems."""
    return sb.Solution(w=optimum.w * (1 + distance), b=optimum.b)


def solve_exactly(problem):
    return sb.solve(problem, "ipm", tol=1e-10)


@sb.solver("halving")
def halve_distance(problem, tol, delay=0.0):
    optimum = solve_exactly(problem)
    for iteration in count():
        time.sleep(delay)
        yield approach_optimum(optimum, 0.5**iteration)


@sb.solver("limited", stopping="iterations")
def halve_distance_up_to_limit(problem, max_iter):
    assert isinstance(max_iter, int)
    return approach_optimum(solve_exactly(problem), 0.5 ** (max_iter - 1))


@sb.solver("biased")
def converge_to_other_model(problem, tol):
    optimum = solve_exactly(problem)
    for iteration in count():
        yield approach_optimum(optimum, 1 + 0.5**iteration)


@sb.solver("even_seeds")
def converge_for_even_seeds(problem, tol, seed=0):
    optimum = solve_exactly(problem)
    for iteration in range(60):
        yield approach_optimum(optimum, 0.5**iteration + 1e-3 * (seed % 2))


@sb.solver("faulty")
def fail_at_fifth_iterate(problem, tol, fault="raise"):
    optimum = solve_exactly(problem)
    for iteration in range(4):
        yield approach_optimum(optimum, 0.5**iteration)
    if fault == "hang":
        time.sleep(1000)
    if fault == "raise":
        raise ZeroDivisionError("step size")
    yield {"diverge": sb.Solution(w=np.full(problem.d, np.nan)), "tuple": (optimum.w, optimum.b)}[fault]
