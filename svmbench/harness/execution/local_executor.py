"""Runs jobs on this machine."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue

from ...numerics.compilation_notice import COMPILATION_NOTICE
from ...results.records import StoreRecord
from ..events import Event
from .job import Emit, Job, run_job
from .worker_pool import WorkerPool


def run_locally(jobs: Iterable[Job], main_pool: WorkerPool, job_count: int, emit: Emit) -> None:
    """Run `job_count` jobs at a time. `emit` is called only in this thread."""
    if job_count == 1:
        for job in jobs:
            run_job(job, main_pool, emit)
        return
    messages: SimpleQueue[StoreRecord | Event | Future[WorkerPool]] = SimpleQueue()
    main_pool.on_compile = lambda: messages.put(Event("notice", COMPILATION_NOTICE))
    extra_pools = [WorkerPool(main_pool.settings, main_pool.on_compile) for _ in range(job_count - 1)]
    idle_pools = [*extra_pools, main_pool]  # a stack, so `main_pool`, whose workers have started, is used first

    def run_in_pool(job: Job, pool: WorkerPool) -> WorkerPool:
        run_job(job, pool, messages.put)
        return pool

    def wait_for_idle_pools(required_count: int) -> None:
        while len(idle_pools) < required_count:
            message = messages.get()
            if isinstance(message, Future):
                idle_pools.append(message.result())
            else:
                emit(message)

    executor = ThreadPoolExecutor(job_count)
    try:
        for job in jobs:
            wait_for_idle_pools(1)
            executor.submit(run_in_pool, job, idle_pools.pop()).add_done_callback(messages.put)
        wait_for_idle_pools(job_count)
    finally:
        for pool in main_pool, *extra_pools:
            pool.cancel_event.set()
        executor.shutdown()
        main_pool.cancel_event.clear()
        for pool in extra_pools:
            pool.close()
