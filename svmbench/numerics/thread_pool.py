"""Parallel loops over a range, in chunks. KeyboardInterrupt is handled between chunks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from math import ceil
from queue import SimpleQueue
from threading import Thread, current_thread
from typing import Any
from weakref import finalize

import numpy as np
from numba import types
from threadpoolctl import ThreadpoolController

from .arrays import Indices
from .jit import compile_loop
from .resources import get_thread_count

CHUNK_ALIGNMENT = 64  # chunks start at multiples of this, so that no panel spans two chunks
MIN_CHUNK_NS = 4e4
MAX_CHUNK_NS = 1e8  # bounds the latency of KeyboardInterrupt
THREAD_START_THRESHOLD_NS = 5e5  # shorter loops do not start the worker threads
MAX_SPIN_ITERATIONS = 3000  # one or two milliseconds

_sched_yield = types.ExternalFunction("sched_yield", types.intc())


@cache
def _find_blas_libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@contextmanager
def limit_blas_to_one_thread() -> Iterator[None]:
    """A context in which BLAS has one thread, since its rounding depends on the thread count.

    The count is global. A count of 1 is never restored, since it may be another thread's limit that has since ended.
    """
    counts = {library: count for library in _find_blas_libraries() if (count := library.num_threads) != 1}
    try:
        for library in counts:
            library.set_num_threads(1)
        yield
    finally:
        for library, count in counts.items():
            library.set_num_threads(count)


class ThreadPool[S]:
    """Threads with scratch memory of their own. They start on demand and exit when the pool is garbage collected."""

    def __init__(self, make_scratch: Callable[[], S]) -> None:
        self._make_scratch = make_scratch
        self._workers: _WorkerThreads | None = None

    @cached_property
    def _scratch(self) -> S:
        return self._make_scratch()

    def run_in_chunks(self, task: Callable[[int, int, S], None], item_count: int, cost_ns: float) -> None:
        """Call task(start, stop, scratch) on chunks that cover range(item_count). `cost_ns` is the estimated total."""
        if not self._workers and cost_ns > THREAD_START_THRESHOLD_NS and get_thread_count() > 1:
            self._workers = _WorkerThreads([self._make_scratch() for _ in range(get_thread_count() - 1)])
            finalize(self, self._workers.shutdown)
        if self._workers and cost_ns > 2 * MIN_CHUNK_NS:
            batch = _TaskBatch(task, _split_range(item_count, cost_ns, 1 + len(self._workers.threads)))
            self._workers.submit([batch] * min(len(self._workers.threads), batch.chunk_count - 1))
            batch.run_chunks(self._scratch)
            batch.join()
        else:
            chunks = _split_range(item_count, cost_ns, 1) if cost_ns > MAX_CHUNK_NS else [(0, item_count)]
            for start, stop in chunks:
                task(start, stop, self._scratch)


def _split_range(item_count: int, cost_ns: float, thread_count: int) -> list[tuple[int, int]]:
    """Return (start, stop) for each chunk. Later chunks are shorter, so that all threads finish together."""
    chunks, start, items_per_ns = [], 0, item_count / cost_ns
    while start < item_count:
        length = min(
            max((item_count - start) / (1.5 * thread_count), items_per_ns * MIN_CHUNK_NS), items_per_ns * MAX_CHUNK_NS
        )
        stop = min(start + CHUNK_ALIGNMENT * ceil(length / CHUNK_ALIGNMENT), item_count)
        chunks.append((start, stop))
        start = stop
    return chunks


class _TaskBatch:
    """The chunks of one parallel loop. After an exception or KeyboardInterrupt, no further chunk starts."""

    def __init__(self, task: Callable[[int, int, Any], None], chunks: list[tuple[int, int]]) -> None:
        self.task, self.chunk_count, self.pending_chunks = task, len(chunks), iter(chunks)
        self.results = SimpleQueue[Exception | None]()
        self.completed_count = np.zeros(1, np.intp)  # not atomic, so only a hint for `_spin_until`

    def run_chunks(self, scratch: Any) -> None:
        try:
            for start, stop in self.pending_chunks:
                self.task(start, stop, scratch)
                self.results.put(None)
                self.completed_count[0] += 1
        finally:
            list(self.pending_chunks)  # exhaust the iterator, so that the other threads stop too

    def join(self) -> None:
        _spin_until(self.completed_count, self.chunk_count)
        for _ in range(self.chunk_count):
            if error := self.results.get():
                raise error


class _WorkerThreads:
    """Unlike a ThreadPoolExecutor, spins between batches: waking a blocked thread takes as long as a short batch."""

    def __init__(self, scratch_buffers: list[Any]) -> None:
        self.queue, self.submission_count = SimpleQueue[_TaskBatch | None](), np.zeros(1, np.intp)
        self.threads = [Thread(target=self._run_worker, args=[scratch], daemon=True) for scratch in scratch_buffers]
        for thread in self.threads:
            thread.start()

    def submit(self, batches: list[_TaskBatch | None]) -> None:
        for batch in batches:
            self.queue.put(batch)
        self.submission_count[0] += 1

    def shutdown(self) -> None:
        self.submit([None] * len(self.threads))
        for thread in {*self.threads} - {current_thread()}:
            thread.join()

    def _run_worker(self, scratch: Any) -> None:
        while batch := self.queue.get():
            try:
                batch.run_chunks(scratch)
            except Exception as error:
                batch.results.put(error)
            del batch  # its task references the pool, and would prevent its finalization
            next_submission = int(self.submission_count[0]) + 1
            if self.queue.empty():
                _spin_until(self.submission_count, next_submission)


@compile_loop
def _spin_until(counter: Indices, expected_count: int) -> None:
    """Busy-wait without the GIL until counter[0] reaches `expected_count`, for at most MAX_SPIN_ITERATIONS."""
    for _ in range(MAX_SPIN_ITERATIONS):
        if counter[0] >= expected_count:
            return
        _sched_yield()
