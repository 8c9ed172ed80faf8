"""Runs in a worker: a solver's time as a multiple of a control's. The calls alternate, so that load affects both."""

import time
from collections.abc import Callable
from functools import cache, partial
from statistics import median
from typing import NamedTuple

import numpy as np

from ...harness.isolation.measurement import CallSettings, solve_decoys
from ...harness.plugins.serialization import Spec, load_solver
from ...model.problem import Problem
from ...numerics.arrays import Array
from ...portable.usage import read_running_clock
from ..timed_call import call_solver

BUILT_IN_CONTROL = "built-in"
SAMPLE_SECONDS = 0.25  # the duration of one sample, unless MIN_ROUND_COUNT rounds take longer
MIN_ROUND_COUNT = 3
MIN_CALL_COUNT = 2 * MIN_ROUND_COUNT + 3  # of the solver and the control together, warm-up included


class RelativeTime(NamedTuple):
    ratio: float
    solver_seconds: float


def measure_relative_time(settings: CallSettings, control: Spec, *, spec: Spec, problem: Problem) -> RelativeTime:
    """The medians of repeated calls."""
    run_solver, run_control = _bind_solver(spec, problem, settings), _bind_control(control, problem)
    # Warm up: import, compile and fill caches.
    run_solver()
    run_control()
    ratios: list[float] = []
    solver_times: list[float] = []
    deadline = time.perf_counter() + SAMPLE_SECONDS
    previous_control_seconds = _measure_seconds(run_control)
    while len(ratios) < MIN_ROUND_COUNT or time.perf_counter() < deadline:
        solver_times.append(_measure_seconds(run_solver))
        control_seconds = _measure_seconds(run_control)
        ratios.append(2 * solver_times[-1] / (previous_control_seconds + control_seconds))
        previous_control_seconds = control_seconds
    return RelativeTime(median(ratios), median(solver_times))


def measure_first_call(settings: CallSettings, control: Spec, *, spec: Spec, problem: Problem) -> RelativeTime:
    """For a process that `restart_with_decoys` has prepared. No solver is called on `problem` more than once."""
    run_control = _bind_control(control, problem)
    if control == BUILT_IN_CONTROL:
        run_control()
        control_seconds = median(_measure_seconds(run_control) for _ in range(MIN_ROUND_COUNT))
    else:
        solve_decoys(CallSettings(), spec=control, problem=problem)
        control_seconds = _measure_seconds(run_control)
    solver_seconds = _measure_seconds(_bind_solver(spec, problem, settings))
    return RelativeTime(solver_seconds / control_seconds, solver_seconds)


def _bind_solver(spec: Spec, problem: Problem, settings: CallSettings) -> Callable[[], object]:
    return partial(call_solver, load_solver(spec), problem, settings)


def _bind_control(control: Spec, problem: Problem) -> Callable[[], object]:
    return _run_control_workload if control == BUILT_IN_CONTROL else _bind_solver(control, problem, CallSettings())


def _measure_seconds(call: Callable[[], object]) -> float:
    start = read_running_clock()
    call()
    return read_running_clock() - start


@cache
def _get_control_matrix() -> Array:
    return np.random.default_rng(0).normal(size=(300, 40))


def _run_control_workload() -> None:
    """A few milliseconds of typical solver operations. It is the unit of stored times, so it must never change."""
    X = _get_control_matrix()
    K = np.exp(X @ X.T / 100)
    score = np.ones(len(K))
    for step in range(600):
        score -= K[int(score.argmax())] / (step + 1)
    total = 0.0
    for value in K[:40].ravel().tolist():
        total += max(value, 1.0)
