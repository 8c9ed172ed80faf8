"""Reads a solver's declarations and dependencies in a worker, so that the main process imports no plugin."""

import inspect
import linecache
import sys
from dataclasses import dataclass, field
from hashlib import sha256
from math import nan
from pathlib import Path
from typing import Any

from ...adapters.adapted_solver import AdaptedSolver
from ...errors import InvalidInput
from ...model.solver import Precision, Solver, Stopping
from ...model.verdicts import Verdict
from ...portable.usage import read_running_clock
from ...registry import (
    SOLVER_GROUP,
    convert_estimator,
    find_local_solver,
    format_spec,
    get_entry_points,
    get_plugin_file,
    parse_spec,
)
from ...results.hashing import hash_values
from ..isolation.solver_process import SolverProcess, format_import_failure, get_import_timeout
from .built_in import is_built_in
from .dependencies import PluginDependencies, is_local_module
from .serialization import Spec, get_definition, load_solvers


@dataclass(frozen=True)
class PluginInfo:
    """One solver. `source_hash` covers its code and options, and `packages` are the libraries that it depends on.

    `files` has its plugin file and the local modules that it imports, keyed by path from an import root.
    `tolerances` is the Solver's `ladder`. A plugin that could not be imported has a `failure` and a `message`.
    `environment` has the versions of Python and of all packages, if the solver runs in another interpreter.
    """

    label: str
    spec: Spec
    source_hash: str
    tolerances: tuple[float, ...] = ()
    stopping: Stopping = Stopping.TOLERANCE
    precision: Precision = Precision.FLOAT64
    is_generator: bool = False
    is_iterative: bool = False
    is_seeded: bool = False
    is_own: bool = False
    emulated_losses: frozenset[str] = frozenset()
    max_rows: int | None = None
    max_matrix_order: int | None = None
    import_seconds: float = nan
    packages: tuple[str, ...] = ()
    files: dict[str, bytes] = field(default_factory=dict, repr=False)
    is_built_in: bool = False
    environment: dict[str, Any] | None = None
    failure: Verdict | None = None
    message: str = ""
    import_paths: tuple[str, ...] = ()  # where `files` were written on a Dask worker


def inspect_plugins(worker: SolverProcess, solver: Any, spec: Spec, timeout: float) -> list[PluginInfo]:
    """The solvers that one entry of a suite resolves to. An unknown name or option raises InvalidInput."""
    solver = convert_estimator(solver)
    local_solver = solver if isinstance(solver, Solver) else find_local_solver(solver)
    defining_source = None
    if local_solver and (function := _find_function(get_definition(local_solver))):
        filename = function.__code__.co_filename
        defining_source = "".join(linecache.getlines(filename)), function.__globals__.get("__package__") or ""
    result = worker.call(_inspect_in_worker, spec, defining_source, timeout=get_import_timeout(timeout))
    if result.is_invalid_input:
        raise InvalidInput(result.message)
    if not result.failure:
        return list(result.value)
    label = str(solver)
    if local_solver:
        label = local_solver.label
    elif file := get_plugin_file(label):
        label = Path(file).name + label.removeprefix(file)
    message = format_import_failure(result.failure, result.message)
    return [PluginInfo(label, spec, hash_values(message), failure=result.failure, message=message)]


def _find_function(definition: Any) -> Any:
    """The Python function that shows where `definition`, a callable or an estimator's class, was written."""
    function = inspect.unwrap(definition.fit if hasattr(definition, "fit") else definition)
    return function if inspect.isfunction(function) else None


def _finish_numba_import() -> None:
    """numba defers half of its import to the first compiled call, during which no other worker may run."""
    if registry := sys.modules.get("numba.core.registry"):
        registry.cpu_target.target_context.refresh()


def _inspect_in_worker(spec: Spec, defining_source: tuple[str, str] | None) -> list[PluginInfo]:
    """`defining_source` is the text and the package of the script or notebook cell that defines a pickled solver."""
    initial_modules, dependencies = set(sys.modules), PluginDependencies()
    start = read_running_clock()  # other workers are importing too
    solvers = load_solvers(spec)
    _finish_numba_import()
    import_seconds = read_running_clock() - start
    dependencies.add_modules(
        [name for name in sys.modules.keys() - initial_modules if is_local_module(sys.modules[name])]
    )
    file = get_plugin_file(spec) if isinstance(spec, str) else None
    if file:
        dependencies.add_file(Path(file))
    elif defining_source:
        dependencies.add_imports(*defining_source)
    elif (
        isinstance(spec, str)
        and (entry_point := get_entry_points(SOLVER_GROUP).get(parse_spec(spec)[0]))
        and entry_point.dist
    ):
        dependencies.libraries.add(entry_point.dist.name)
    interpreter = solvers[0].interpreter if isinstance(solvers[0], AdaptedSolver) else None
    if not file and isinstance(definition := get_definition(solvers[0]), str):
        dependencies.add_modules([definition.rpartition(":")[0]])
    if interpreter:  # what this process would import is not what that one does, unless it is beside the plugin
        directory = Path(file).parent if file else Path(solvers[0].directory or "")
        dependencies.files = {name: text for name, text in dependencies.files.items() if (directory / name).is_file()}
    file_hashes = {name: sha256(content).hexdigest() for name, content in dependencies.files.items()}
    pickle_hash = sha256(spec if isinstance(spec, bytes) else b"").hexdigest()
    interpreter_hashes = [hash_values(str(interpreter.path), interpreter.environment)] if interpreter else []
    return [
        PluginInfo(
            label=solver.label,
            spec=format_spec(f"{file}:{solver.name}", solver.options) if len(solvers) > 1 else spec,
            source_hash=hash_values(solver.label, file_hashes, [pickle_hash, *interpreter_hashes]),
            tolerances=solver.ladder,
            stopping=solver.stopping,
            precision=solver.precision,
            is_generator=solver.is_generator,
            is_iterative=solver.is_iterative,
            is_seeded=solver.is_seeded,
            is_own=solver.is_own and is_built_in(solver, spec),
            emulated_losses=solver.emulated_losses,
            max_rows=solver.max_rows,
            max_matrix_order=solver.max_matrix_order,
            import_seconds=import_seconds,
            packages=() if interpreter else tuple(sorted({*solver.packages, *dependencies.libraries})),
            files=dependencies.files,
            is_built_in=is_built_in(solver, spec),
            environment=interpreter.environment if interpreter else None,
        )
        for solver in solvers
    ]
