"""The call that `check` and asv repeat in order to time it."""

import copy
from math import inf, nan

from ..harness.execution.state_detection import StateCheck, detect_state
from ..harness.isolation.measurement import CallSettings
from ..harness.isolation.solver_process import SolverProcess
from ..harness.plugins.serialization import Spec
from ..model.problem import Problem
from ..model.solution import Solution
from ..model.solver import Solver
from ..model.trajectory import Trajectory


def call_solver(solver: Solver, problem: Problem, settings: CallSettings) -> Solution:
    """One call from the start, in this process."""
    problem = copy.copy(problem)  # a copy has nothing that an earlier call cached
    if settings.iteration_count is None:
        return solver(problem, settings.tol, settings.seed)
    trajectory = Trajectory(solver, problem, settings.seed)
    trajectory.advance_to(settings.iteration_count)
    return trajectory.get_iterate()


def is_shortened_by_state(
    process: SolverProcess,
    spec: Spec,
    problem: Problem,
    settings: CallSettings,
    *,
    first_seconds: float,
    repeat_seconds: float,
    timeout: float,
) -> bool:
    """Whether a repeated call is faster than the harness's because of what the solver keeps, which new processes test.

    The harness does not repeat a call for `check` or asv, so it misses state that matters only on some problems.
    """
    is_faster = StateCheck(cleared_seconds=inf).is_due(repeat_seconds, first_seconds)
    return is_faster and detect_state(process, spec, problem, settings, nan, timeout, compute_gap=lambda result: nan)
