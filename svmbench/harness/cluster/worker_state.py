"""Per-run state on a Dask worker, which uses the same WorkerPool and `run_job` as a local run."""

import asyncio
import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import LifoQueue
from tempfile import TemporaryDirectory
from typing import Any

from ...model.problem import Problem
from ...numerics.arrays import Matrix
from ...numerics.compilation_notice import COMPILATION_NOTICE
from ...registry import get_plugin_file
from ...results.environment import Machine
from ...results.records import StoreRecord
from ..events import Event
from ..execution.job import run_job
from ..execution.worker_pool import WorkerPool
from ..isolation.worker_process import Cancelled
from ..plugins.inspection import PluginInfo
from ..suite.schema import Settings

CLIENT_POLL_SECONDS = 1.0


@dataclass(frozen=True)
class RunContext:
    """`name` is also the name of the queue that returns entries and events to the client `client_id`."""

    name: str
    client_id: str
    settings: Settings


class DaskWorkerState:
    def __init__(self, context: RunContext) -> None:
        from distributed import Queue, get_client, get_worker

        self._client, self._queue = get_client(), Queue(context.name, get_client())
        self._plugin_directory, self._close_lock, self._lock = TemporaryDirectory(), threading.Lock(), threading.Lock()
        memory_limit = get_worker().memory_manager.memory_limit  # Dask has divided the host's memory among its workers
        self._pools = [
            WorkerPool(context.settings, self._report_compilation, memory_limit) for _ in range(context.settings.jobs)
        ]
        self._idle_pools: LifoQueue[WorkerPool] = LifoQueue()
        for pool in self._pools:
            self._idle_pools.put(pool)
        threading.Thread(target=self._monitor_client, args=[context.client_id], daemon=True).start()

    def emit(self, message: StoreRecord | Event) -> None:
        self._queue.put(pickle.dumps(message))

    @contextmanager
    def acquire_pool(self) -> Iterator[WorkerPool]:
        pool = self._idle_pools.get()
        try:
            if pool.cancel_event.is_set():
                raise Cancelled
            yield pool
        finally:
            self._idle_pools.put(pool)

    def install_plugin(self, plugin: PluginInfo) -> PluginInfo:
        """Write the plugin's files on this machine, and return the plugin with its local paths."""
        root = Path(self._plugin_directory.name, plugin.source_hash)
        with self._lock:
            if not root.exists():
                for name, content in plugin.files.items():
                    (root / name).parent.mkdir(parents=True, exist_ok=True)
                    (root / name).write_bytes(content)
        spec = plugin.spec
        if isinstance(spec, str) and (file := get_plugin_file(spec)):
            spec = spec.replace(file, str(root / Path(file).name), 1)
        return replace(plugin, spec=spec, import_paths=(str(root),))

    def close(self) -> None:
        """Cancel the jobs in progress, terminate every process, and reject later jobs."""
        if not self._close_lock.acquire(blocking=False):
            return
        for pool in self._pools:
            pool.cancel_event.set()
        for pool in [self._idle_pools.get() for _ in self._pools]:
            pool.close()
            self._idle_pools.put(pool)
        self._plugin_directory.cleanup()
        self._queue.close()

    def _report_compilation(self) -> None:
        self.emit(Event("notice", COMPILATION_NOTICE))

    def _monitor_client(self, client_id: str) -> None:
        """Close this state when the client disconnects, since a killed client cannot call `close_state`."""
        with suppress(Exception):  # raised if the scheduler is lost
            while not self._pools[0].cancel_event.wait(CLIENT_POLL_SECONDS):
                if any(event["action"] == "remove-client" for _, event in self._client.get_events(client_id)):
                    break
        self.close()


_states: dict[tuple[str, str], DaskWorkerState] = {}
_lock = threading.Lock()


def _get_state(context: RunContext) -> DaskWorkerState:
    from distributed import get_worker

    with _lock:
        key = context.name, get_worker().address  # several Dask workers may run in one process
        if key not in _states:
            _states[key] = DaskWorkerState(context)
        return _states[key]


def get_machine_info(context: RunContext, packages: list[str]) -> tuple[str, Machine]:
    from distributed import get_worker

    with _get_state(context).acquire_pool() as pool:
        return get_worker().address, pool.get_machine_info(packages)


def execute_job(context: RunContext, serialized_job: bytes, X: Matrix) -> None:
    """`serialized_job` has a job and its problem's fields. X is separate, since all jobs on one data set use it."""
    job, fields = pickle.loads(serialized_job)
    problem = object.__new__(Problem)
    problem.__setstate__(fields | {"X": X})
    state = _get_state(context)
    with suppress(Cancelled), state.acquire_pool() as pool:
        plugins = [state.install_plugin(plugin) for plugin in job.plugins]
        run_job(replace(job, case=replace(job.case, problem=problem), plugins=plugins), pool, state.emit)


async def close_state(name: str, dask_worker: Any) -> None:
    if state := _states.get((name, dask_worker.address)):
        await asyncio.to_thread(state.close)
