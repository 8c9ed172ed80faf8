"""Inside a worker: measures the time and the memory of one solver call."""

import copy
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from math import inf
from typing import Any, NamedTuple

from ...errors import SvmbenchError
from ...model.problem import Problem
from ...model.trajectory import Trajectory
from ...portable.compilation_monitor import compilation_monitor
from ...portable.usage import (
    get_peak_memory,
    read_cpu_clock,
    read_wall_clock,
    remote_usage,
    reset_peak_memory,
    trim_heap,
)
from ...results.hashing import get_buffers
from ...results.records import PackedArrays, pack_arrays
from ..plugins.serialization import Spec, load_solver
from .decoys import build_decoys

WARM_UP_THRESHOLD_SECONDS = 10.0  # in a first call this long, other one-time initialisation is negligible
DECOY_ITERATIONS = 3

_called_specs: set[Spec] = set()
_decoys: list[Problem] = []  # kept, so that no later array has the address of a decoy's


class CallSettings(NamedTuple):
    """`tol=None` selects the solver's defaults. An iterative solver takes `iteration_count` instead.

    With `resumes`, a generator continues from the iterate of the previous call instead of starting again.
    """

    tol: float | None = None
    seed: int | None = None
    iteration_count: int | None = None
    resumes: bool = False


class Measurement(NamedTuple):
    """SolveResult documents the fields."""

    packed_solution: PackedArrays | None
    iteration_count: int | None
    seconds: float
    cpu_seconds: float
    peak_memory: float
    added_memory: float
    is_cold: bool
    is_remote: bool  # the solver ran in another interpreter, whose usage this is


@dataclass
class _Call:
    """A call in progress. That of a generator spans several requests."""

    problem: Problem
    trajectory: Trajectory | None
    initial_memory: float
    cpu_seconds: float = 0.0


_paused_calls: dict[Spec, _Call] = {}


def measure_solve(settings: CallSettings, timeout: float, *, spec: Spec, problem: Problem) -> tuple[Any, ...]:
    """Returns a Measurement as a plain tuple, which is faster to unpickle. Only a generator observes `timeout`."""
    solver = load_solver(spec)
    checksum = _get_initial_checksum(problem)
    load_counts = _get_load_counts()
    call = _paused_calls[spec] if settings.resumes else _begin_call(spec, problem, settings.seed)

    cpu_start, start = read_cpu_clock(), read_wall_clock()
    if trajectory := call.trajectory:
        has_iterate = trajectory.advance_to(settings.iteration_count or 1, timeout)
        call.cpu_seconds += read_cpu_clock() - cpu_start
        solution = trajectory.get_iterate() if has_iterate else None
        seconds, iteration_count = trajectory.seconds, trajectory.iteration_count
    else:
        solution = solver(call.problem, settings.tol, settings.seed)
        seconds, iteration_count = read_wall_clock() - start, None
        call.cpu_seconds = read_cpu_clock() - cpu_start

    peak_memory = remote_usage.peak_memory or get_peak_memory()
    if _compute_checksum(problem) != checksum:
        raise SvmbenchError(f"{solver.name} altered its input; a Problem is read-only, so work on a copy")
    is_cold = _get_load_counts() != load_counts or (spec not in _called_specs and seconds < WARM_UP_THRESHOLD_SECONDS)
    _called_specs.add(spec)
    if is_cold:
        trim_heap()
    measurement = Measurement(
        packed_solution=pack_arrays(solution) if solution else None,
        iteration_count=iteration_count,
        seconds=seconds,
        cpu_seconds=call.cpu_seconds,
        peak_memory=peak_memory,
        added_memory=peak_memory - (remote_usage.initial_memory or call.initial_memory),
        is_cold=is_cold,
        is_remote=bool(remote_usage.peak_memory),
    )
    return tuple(measurement)


def _begin_call(spec: Spec, problem: Problem, seed: int | None) -> _Call:
    _paused_calls.clear()
    solver, problem_copy = load_solver(spec), copy.copy(problem)  # drops the values that an earlier call cached
    reset_peak_memory()
    trajectory = Trajectory(solver, problem_copy, seed) if solver.is_iterative else None
    call = _Call(problem_copy, trajectory, get_peak_memory())
    if solver.is_generator:
        _paused_calls[spec] = call
    return call


def solve_decoys(settings: CallSettings, *, spec: Spec, problem: Problem) -> None:
    """The solver may fail on a decoy, and still solve `problem`."""
    if settings.iteration_count:
        settings = settings._replace(iteration_count=DECOY_ITERATIONS)
    for decoy in build_decoys(problem):
        _decoys.append(decoy)
        with suppress(Exception):
            measure_solve(settings, inf, spec=spec, problem=decoy)


def _get_load_counts() -> tuple[int, ...]:
    return *compilation_monitor.get_load_counts(), remote_usage.load_count


def _compute_checksum(problem: Problem) -> list[int]:
    return [zlib.crc32(buffer) for array in (problem.X, problem.y, problem.weights) for buffer in get_buffers(array)]


@lru_cache(maxsize=1)
def _get_initial_checksum(problem: Problem) -> list[int]:
    trim_heap()
    return _compute_checksum(problem)
