"""The processes that execute one job at a time. They are reused from job to job."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import inf
from threading import Event

from ...errors import SvmbenchError
from ...numerics.resources import get_safe_memory
from ...results.environment import Machine, get_machine_info
from ...results.hashing import hash_problem
from ..isolation.launcher import Launcher
from ..isolation.solver_process import SolverProcess
from ..isolation.worker_process import WorkerProcess
from ..plugins.serialization import Spec
from ..suite.grid import BenchmarkCase
from ..suite.schema import Settings
from .state_detection import StateCheck
from .verifier import WarmStart


class WorkerPool:
    """One worker process for each solver, so that none can affect another, and one process for the verifier.

    The `settings.jobs` pools of a run divide the machine's memory evenly, up to a total of `max_total_bytes`.
    Setting `cancel_event` cancels the calls in progress.
    """

    def __init__(
        self, settings: Settings, on_compile: Callable[[], None], max_total_bytes: float | None = None
    ) -> None:
        self.settings, self.on_compile = settings, on_compile
        self.cancel_event = Event()
        self.has_compiled = False
        self.launcher = Launcher(settings.threads)
        available_gb = min(get_safe_memory(), max_total_bytes or inf) / settings.jobs / 1e9
        self._worker_memory_gb = settings.memory or available_gb
        self._workers: dict[Spec, SolverProcess] = {}
        self.state_checks: dict[Spec, StateCheck] = defaultdict(StateCheck)
        self._machine: Machine | None = None
        self._dataset_name, self._warm_starts = "", dict[str, WarmStart]()
        self.verifier_process: WorkerProcess = self._create_process(max(available_gb, self._worker_memory_gb))

    def get_worker(self, spec: Spec, import_paths: Sequence[str] = ()) -> SolverProcess:
        if spec not in self._workers:
            self._workers[spec] = self._create_process(self._worker_memory_gb, import_paths)
        return self._workers[spec]

    def get_warm_start(self, case: BenchmarkCase) -> WarmStart:
        """Shared by the cases that differ only in C. Only those of the latest data set are kept."""
        if "C" not in case.problem.settings:
            return WarmStart()
        if case.problem_columns["dataset"] != self._dataset_name:
            self._dataset_name, self._warm_starts = case.problem_columns["dataset"], {}
        return self._warm_starts.setdefault(hash_problem(case.problem.replace(C=1), case.matrix_hash), WarmStart())

    def get_machine_info(self, packages: Iterable[str]) -> Machine:
        """This machine, with the versions of `packages`. The first result is cached, so pass the whole suite's."""
        if self._machine is None:
            result = self.verifier_process.call(get_machine_info, list(packages))
            if result.failure:
                raise SvmbenchError(f"a worker process could not be started: {result.message}")
            self._machine = result.value
        assert self._machine
        return self._machine

    def close(self) -> None:
        with ThreadPoolExecutor() as executor:
            list(executor.map(WorkerProcess.close, [self.verifier_process, *self._workers.values()]))
        self._workers.clear()
        self.launcher.close()

    def _create_process(self, memory_gb: float, import_paths: Sequence[str] = ()) -> SolverProcess:
        return SolverProcess(
            memory=memory_gb,
            launcher=self.launcher,
            import_paths=import_paths,
            cancel_event=self.cancel_event,
            on_compile=self._report_compilation,
        )

    def _report_compilation(self) -> None:
        self.has_compiled = True
        self.on_compile()
