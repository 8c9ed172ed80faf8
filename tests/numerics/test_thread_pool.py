import gc
import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from svmbench.numerics.thread_pool import CHUNK_ALIGNMENT, ThreadPool, limit_blas_to_one_thread


@pytest.mark.parametrize("thread_count", [1, 2, 5])
@pytest.mark.parametrize("cost_ns", [0, 1e5, 1e6, 1e9])
@pytest.mark.parametrize("item_count", [0, 1, 64, 1000, 100_001])
def test_chunks_cover_each_index_once(monkeypatch, thread_count, cost_ns, item_count):
    monkeypatch.setenv("OMP_NUM_THREADS", str(thread_count))
    pool, visit_counts, scratch_thread_pairs = ThreadPool(object), np.zeros(item_count), set()

    def task(start, stop, scratch):
        assert start % CHUNK_ALIGNMENT == 0
        visit_counts[start:stop] += 1
        scratch_thread_pairs.add((scratch, threading.get_ident()))

    for _ in range(20):
        pool.run_in_chunks(task, item_count, cost_ns)
    assert (visit_counts == 20).all()
    assert len({scratch for scratch, _ in scratch_thread_pairs}) == len(scratch_thread_pairs) <= thread_count


def test_worker_error_propagates_and_threads_exit_with_pool(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    pool, failed, initial_threads = ThreadPool(object), threading.Event(), set(threading.enumerate())

    def task(start, stop, scratch):
        if threading.current_thread() is not threading.main_thread():
            failed.set()
            raise MemoryError
        assert failed.wait(30)

    with pytest.raises(MemoryError):
        pool.run_in_chunks(task, 10_000, 1e7)
    (worker,) = set(threading.enumerate()) - initial_threads
    del pool
    gc.collect()
    assert not worker.is_alive()


def test_overlapping_blas_limits_restore_thread_count():
    """The first call ends first, as it can when two threads solve at once."""

    def get_thread_counts():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with threadpool_limits(2):
        expected, first = get_thread_counts(), limit_blas_to_one_thread()
        first.__enter__()
        with limit_blas_to_one_thread():
            assert 1 in get_thread_counts()
            first.__exit__(None, None, None)
        assert get_thread_counts() == expected
