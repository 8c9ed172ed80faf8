"""Solvers that need SETUP_SECONDS, unless they reuse something from an earlier call. It is also a plugin file."""

import time

import numpy as np

import svmbench as sb

SETUP_SECONDS = 0.05
_state = {}


def solve_slowly(problem):
    time.sleep(SETUP_SECONDS)
    return sb.solve(problem, "ipm", tol=1e-9)


@sb.solver("stateless", ladder=[1e-9])
def solve_without_state(problem, tol):
    if not _state:
        _state["context"] = time.sleep(10 * SETUP_SECONDS)  # a one-off cost
    return solve_slowly(problem)


@sb.solver("memoised", ladder=[1e-9])
def solve_once(problem, tol):
    key = problem.X.tobytes(), problem.C, tol
    if key not in _state:
        _state[key] = solve_slowly(problem)
    return _state[key]


@sb.solver("last_setup", ladder=[1e-9])
def keep_last_setup(problem, tol):
    if _state.get("X") is not problem.X:
        time.sleep(SETUP_SECONDS)
        _state["X"] = problem.X
    return sb.solve(problem, "ipm", tol=1e-9)


@sb.solver("last_w", ladder=[1e-9])
def start_from_last_w(problem, tol):
    """It fails if the number of features changes."""
    optimum = sb.solve(problem, "ipm", tol=1e-9)
    if np.linalg.norm(_state.get("w", 0 * optimum.w) - optimum.w) > 1e-3:
        time.sleep(SETUP_SECONDS)
    _state["w"] = optimum.w
    return optimum


@sb.solver("fixed_epochs", ladder=[1e-2, 1e-4, 1e-6, 1e-8])
def reduce_last_error(problem, tol):
    """Its time depends on `tol` alone, and it multiplies the error of its starting point by `tol`."""
    optimum, key = sb.solve(problem, "ipm", tol=1e-12), problem.X.tobytes()
    _state[key] = _state.get(key, 1.0) * (tol or 1e-2)
    return sb.Solution(w=optimum.w * (1 + _state[key]), b=optimum.b)


@sb.solver("resuming")
def resume_last_trajectory(problem, tol):
    optimum, key = sb.solve(problem, "ipm", tol=1e-10), problem.X.tobytes()
    while True:
        time.sleep(SETUP_SECONDS / 10)
        _state[key] = _state.get(key, 1.0) / 2
        yield sb.Solution(w=optimum.w * (1 + _state[key]), b=optimum.b)


@sb.solver("large_setup", ladder=[1e-9])
def keep_setup_of_large_problems(problem, tol):
    if problem.n > 100 and _state.get("X") is not problem.X:
        time.sleep(SETUP_SECONDS)
        _state["X"] = problem.X
    return sb.solve(problem, "ipm", tol=1e-9)
