"""Detects a solver that is faster because of what it keeps between calls, by a check in a new process."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isclose

from ...model.problem import Problem
from ..isolation.measurement import CallSettings
from ..isolation.solver_process import SolveResult, SolverProcess
from ..plugins.serialization import Spec

# A call has gained from state if the same call without state takes over MAX_TIME_RATIO of its time, plus NOISE_SECONDS.
MAX_TIME_RATIO, NOISE_SECONDS = 1.2, 5e-4
MAX_GAP_RATIO = 1.5  # likewise for its gap
PROCESS_COUNT = 4  # the gain must show in this many processes in a row
RECHECK_GROWTH = 10  # a kept set-up may matter only on larger problems, so a call this much slower is checked again


@dataclass
class StateCheck:
    """What is known about one solver: the longest call, and the largest slowdown, that were found to need no state."""

    cleared_seconds: float = 0.0
    cleared_excess: float = 0.0

    def is_due(self, seconds: float, first_seconds: float) -> bool:
        """`first_seconds` is the time of an earlier call on the same problem, which should not exceed `seconds`."""
        is_longer = seconds > RECHECK_GROWTH * self.cleared_seconds
        return is_longer or _compute_excess(first_seconds, seconds) > 2 * self.cleared_excess

    def record_clearance(self, seconds: float, first_seconds: float) -> None:
        self.cleared_seconds = max(self.cleared_seconds, seconds)
        self.cleared_excess = max(self.cleared_excess, _compute_excess(first_seconds, seconds))


def detect_state(
    process: SolverProcess,
    spec: Spec,
    problem: Problem,
    settings: CallSettings,
    gap: float,
    timeout: float,
    compute_gap: Callable[[SolveResult], float],
) -> bool:
    """Whether a call, made twice in a new process, is consistently faster or more accurate the second time.

    `gap` is what a call with `settings` reached in the process that may have kept state.
    """
    first_gaps = []
    for _ in range(PROCESS_COUNT):
        process.restart_with_decoys(spec, problem, settings, timeout)
        first, second = (process.solve(spec, problem, settings, timeout) for _ in range(2))
        if first.failure or second.failure:
            return False
        if _compute_excess(first.seconds, second.seconds) > 0:
            continue
        # A warm start can improve a solution without shortening its time. Chance does too, but not reproducibly.
        first_gaps.append(compute_gap(first))
        is_more_accurate = first_gaps[-1] > MAX_GAP_RATIO * min(gap, compute_gap(second))
        if not (is_more_accurate and isclose(first_gaps[-1], first_gaps[0], rel_tol=1e-6)):
            return False
    return True


def _compute_excess(first_seconds: float, later_seconds: float) -> float:
    return first_seconds - MAX_TIME_RATIO * later_seconds - NOISE_SECONDS
