"""Runs jobs on a Dask cluster. This is the client side; `worker_state` is the worker side."""

import pickle
import time
import uuid
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from ...errors import SvmbenchError
from ...results.environment import Machine
from ..execution.job import Emit, Job
from ..suite.plan import Plan
from . import worker_state

POLL_SECONDS = 0.02
CONNECT_TIMEOUT_SECONDS = 10


class Cluster:
    """`machines` describes its hosts. A job is one task, so Dask reschedules all of it if its worker is lost."""

    def __init__(self, scheduler: Any, plan: Plan, notify: Callable[[str], None]) -> None:
        try:
            from distributed import Client, Queue
            from distributed.comm import get_address_host
        except ImportError:
            raise SvmbenchError('a scheduler needs Dask: pip install "svmbench[dask]"') from None
        self._notify = notify
        self._problems_by_future: dict[Any, str] = {}
        self._matrix_futures: dict[str, Any] = {}  # of the current data set, by the hash of X
        self._dataset_name = ""
        with ExitStack() as stack:
            self._client = scheduler
            if not isinstance(scheduler, Client):
                try:
                    if isinstance(scheduler, str):
                        get_address_host(scheduler)  # a Client prints a traceback for a malformed address
                    self._client = stack.enter_context(
                        Client(scheduler, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
                    )
                except (OSError, ValueError, TypeError) as error:
                    raise SvmbenchError(f"cannot reach the Dask scheduler {scheduler}: {error}") from None
            self._context = worker_state.RunContext(f"svmbench-{uuid.uuid4().hex}", self._client.id, plan.settings)
            self._queue = Queue(self._context.name, self._client)
            stack.callback(self._release_resources)
            self._machines_by_address = self._collect_machine_info(plan.packages)
            self.machines: list[Machine] = list(self._machines_by_address.values())
            self.close = stack.pop_all().close

    def run_jobs(self, jobs: Iterable[Job], emit: Emit) -> None:
        for job in jobs:
            # Submit one job more than the workers can start, which makes an adaptive cluster scale up.
            self._wait_until(
                lambda: len(self._problems_by_future) <= len(self._get_workers()) * self._context.settings.jobs, emit
            )
            self._problems_by_future[self._submit_job(job)] = job.case.id
        self._wait_until(lambda: not self._problems_by_future, emit)

    def _wait_until(self, condition: Callable[[], bool], emit: Emit) -> None:
        from distributed import KilledWorker

        while not condition():
            time.sleep(POLL_SECONDS)
            # Collected before the queue is read, so that no message of a finished job is missed.
            done_futures = [future for future in self._problems_by_future if future.done()]
            try:
                for message in self._queue.get(batch=True):
                    emit(pickle.loads(message))
                for future in done_futures:
                    problem_id = self._problems_by_future.pop(future)
                    if isinstance(future.exception(), KilledWorker):
                        self._notify(f"{problem_id} lost its Dask worker too often; the same command retries it")
                    else:
                        future.result()
            except (OSError, CancelledError) as error:
                raise SvmbenchError(f"lost the Dask scheduler ({error}); the same command resumes") from None

    def _submit_job(self, job: Job) -> Any:
        case = job.case
        if case.problem_columns["dataset"] != self._dataset_name:
            self._dataset_name, self._matrix_futures = case.problem_columns["dataset"], {}
        with warnings.catch_warnings():
            # X is a task, not scattered data, so that Dask can recompute it after losing the worker that stored it.
            warnings.filterwarnings("ignore", "Sending large graph")
            if case.matrix_hash not in self._matrix_futures:
                self._matrix_futures[case.matrix_hash] = self._client.submit(
                    pickle.loads, pickle.dumps(case.problem.X, 5), pure=False
                )
            fields = case.problem.__getstate__() | {"X": None}
            job_without_problem = replace(job, case=replace(case, problem=None))  # type: ignore[arg-type]
            serialized_job = pickle.dumps((job_without_problem, fields), 5)
            # A partly finished job prefers its previous host, where its stored runs can be reused.
            hosts = {run.machine["host"] for run in job.stored_runs.values()}
            preferred_addresses = [
                address for address, machine in self._machines_by_address.items() if machine["host"] in hosts
            ]
            placement = {"workers": preferred_addresses, "allow_other_workers": True} if preferred_addresses else {}
            return self._client.submit(
                worker_state.execute_job,
                self._context,
                serialized_job,
                self._matrix_futures[case.matrix_hash],
                pure=False,
                **placement,
            )

    def _get_workers(self) -> dict[str, Any]:
        workers = dict(self._client.nthreads())
        if not workers:
            self._notify("waiting for the Dask cluster to have a worker")
        return workers

    def _collect_machine_info(self, packages: list[str]) -> dict[str, Machine]:
        """The machine at each network address; if there is no worker yet, that of the first to connect."""
        from distributed.comm import get_address_host

        hosts = {get_address_host(address) for address in self._get_workers()}
        placements = [{"workers": [host], "allow_other_workers": True} for host in hosts] or [{}]
        futures = [
            self._client.submit(worker_state.get_machine_info, self._context, packages, pure=False, **placement)
            for placement in placements
        ]
        try:
            return {get_address_host(address): machine for address, machine in self._client.gather(futures)}
        except Exception as error:
            raise SvmbenchError(f"the Dask workers cannot run svmbench; is it installed there? {error}") from error

    def _release_resources(self) -> None:
        with suppress(OSError, CancelledError):  # without a scheduler, each DaskWorkerState closes itself
            if self._client.status == "running":
                self._client.cancel(list(self._problems_by_future))
                self._client.run(worker_state.close_state, self._context.name, on_error="ignore")
                self._queue.close()
