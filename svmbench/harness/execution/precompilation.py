"""On a machine's first run, compiles the numerical loops ahead of time, in several processes at once.

Each warm-up function solves small problems that need a different set of loops. The rest compile on first use.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import numpy as np

from ...model.problem import Problem
from ...model.solution import Solution
from ...numerics.resources import get_core_count
from ...registry import find_solver
from ..isolation.worker_process import WorkerProcess
from .worker_pool import WorkerPool

MAX_PROCESSES = 4
TIMEOUT_SECONDS = 60.0  # excluding compilation


def precompile_loops(pool: WorkerPool) -> None:
    if not (extra_process_count := min(get_core_count(), MAX_PROCESSES) - 1):
        return
    shared_indices = count()

    def run_warm_up_functions(process: WorkerProcess) -> None:
        for index in shared_indices:
            if not process.call(_run_warm_up_function, index, timeout=TIMEOUT_SECONDS).value:
                break

    with ExitStack() as stack, ThreadPoolExecutor() as executor:
        extra_processes = [
            stack.enter_context(
                WorkerProcess(launcher=pool.launcher, cancel_event=pool.cancel_event, on_compile=pool.on_compile)
            )
            for _ in range(extra_process_count)
        ]
        try:
            list(executor.map(run_warm_up_functions, [pool.verifier_process, *extra_processes]))
        except BaseException:
            pool.cancel_event.set()
            raise


def _run_warm_up_function(index: int) -> bool:
    """Run one of the warm-up functions that `auto` declares. False if there is none with this `index`."""
    functions = [*find_solver("auto").warm_up, _warm_up_analysis]
    if index < len(functions):
        functions[index]()
    return index < len(functions)


def _warm_up_analysis() -> None:
    from ...analysis.certify import certify
    from ...analysis.enclosing_ball import compute_enclosing_radius

    rng = np.random.default_rng(0)
    problem = Problem(rng.normal(size=(20, 3)), rng.random(20) < 0.5)
    compute_enclosing_radius(problem)
    certify(problem.replace(kernel="rbf"), Solution(np.ones(20)))
