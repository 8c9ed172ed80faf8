"""Finds plugins by entry point or in a Python file. Nothing is imported until it is requested."""

import re
from ast import literal_eval
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import numpy as np

from .adapters.declarations import validate_declarations
from .adapters.estimator_solver import build_estimator_solver, get_instance_options
from .adapters.instances import find_import_name
from .adapters.remote_plugin import load_remote_plugin_file
from .errors import InvalidInput, build_unknown_name_error
from .model.formulations import DEFAULT_FORMULATION
from .model.solver import DEFAULT_TOLERANCES, Solver, get_signature
from .portable.loading import BrokenPlugin as BrokenPlugin
from .portable.loading import import_plugin_file

SOLVER_GROUP = "svmbench.solvers"
DATASET_GROUP = "svmbench.datasets"
SELECTOR_GROUP = "svmbench.solver_selectors"

_PLUGIN_FILE_PATTERN = re.compile(r"(.+\.py)(?::(.+))?")
_CLASS_PATTERN = re.compile(r"\w+(\.\w+)*:\w+")
_local_solvers: dict[str, Solver] = {}


def solver(
    name: str,
    *,
    losses: Iterable[str] = ("l1",),
    kernels: Iterable[str] = ("linear",),
    intercepts: Iterable[str] = ("free",),
    sparse: bool = False,
    weights: bool = False,
    ladder: Iterable[float] = DEFAULT_TOLERANCES,
    packages: Iterable[str] = (),
    choices: Mapping[str, Iterable[Any]] | None = None,
    max_rows: int | None = None,
    warm_up: Iterable[Callable[[], object]] = (),
    is_self_contained: Callable[[Mapping[str, Any]], bool] | None = None,
    formulations: Iterable[str] = (DEFAULT_FORMULATION,),
    precision: str = "float64",
    stopping: str = "tolerance",
    emulated_losses: Iterable[str] = (),
    is_own: bool = False,
    path: Callable[..., Iterable[Any]] | None = None,
) -> Callable[[Callable[..., Any]], Solver]:
    """Return a decorator that makes `function(problem, tol, **options)` a Solver.

    The function returns a Solution, or is a generator of them. If it has a `seed` parameter, each repeat sets that.

    Parameters
    ----------
    name : str
        The solver's name in suites and tables.
    losses, kernels, intercepts : iterable of str
        The supported values of `loss`, `kernel` and `intercept`. Any other problem is `unsupported`.
    sparse : bool
        Whether the function accepts a sparse X. Otherwise X is converted to a dense array.
    weights : bool
        Whether the function supports sample and class weights.
    ladder : iterable of float
        The values of `tol` to try, from loose to tight.
    packages : iterable of str
        The distributions whose versions affect the solutions.
    choices : mapping, optional
        The allowed values of each option. They are matched case-insensitively.
    max_rows : int, optional
        The number of rows above which the solver runs only if the user names it.
    warm_up : iterable of callable
        Functions that each trigger the compilation of different loops, so that they can run in parallel.
    is_self_contained : callable, optional
        For a built-in solver, takes the options and returns whether it depends only on svmbench and `packages`.
    formulations : iterable of str
        The supported values of `formulation`.
    precision : str
        "float64" or "float32": the type that the solver computes in, which sets the accuracy expected of it.
    stopping : str
        What the function's second argument is: a "tolerance" of any meaning; the largest relative "gap" or "kkt"
        violation, to which its claims of success are then held; or a limit on its "iterations".
    emulated_losses : iterable of str
        The losses that the wrapped library does not offer. Their runs are marked, and do not count against it.
    is_own : bool
        For a built-in solver, whether the algorithm is svmbench's own. Reports say so.
    path : callable, optional
        `path(problems, tol, **options)` yields one Solution for each of several problems that differ only in C, which
        increases. `solve_path` calls it, so that work can be shared between the problems.
    """
    declarations = {key: value for key, value in locals().items() if key in _get_default_declarations()}
    if not isinstance(name, str):
        raise InvalidInput('a solver needs a name, as in @svmbench.solver("mine")')
    fields = validate_declarations(declarations)

    def register_solver(function: Callable[..., Any]) -> Solver:
        try:
            get_signature(function).bind_partial("problem", "tol")
        except TypeError:
            raise InvalidInput(f"the function of {name} must take (problem, tol)") from None
        _local_solvers[name] = Solver(name, function, **fields)
        return _local_solvers[name]

    return register_solver


def _get_default_declarations() -> dict[str, Any]:
    return solver.__kwdefaults__ or {}


def parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """`name[key=value,...]` as the name and its options. A value is a Python literal, or else text."""
    match = re.fullmatch(r"(.+?)\[(\s*\w+\s*=.*)\]", spec.strip())
    if not match:
        return spec.strip(), {}
    options = {}
    for item in re.split(r",(?=\s*\w+\s*=)", match[2]):
        key, _, text = (part.strip() for part in item.partition("="))
        try:
            options[key] = literal_eval({"true": "True", "false": "False"}.get(text, text))
        except SyntaxError, ValueError:
            options[key] = text
    return match[1], options


def format_spec(name: str, options: Mapping[str, Any]) -> str:
    """The inverse of `parse_spec`. Raises InvalidInput for a value that is not a Python literal."""
    items = [_format_option(name, key, value) for key, value in options.items()]
    return f"{name}[{','.join(items)}]" if items else name


def _format_option(name: str, key: str, value: Any) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    # In a literal, "=" occurs only inside strings, where `parse_spec` could take it for the next option.
    spellings = [repr(value).replace("=", r"\x3d")]
    if isinstance(value, str) and re.fullmatch(r"[\w./+-]+", value):
        spellings.insert(0, value)
    elif isinstance(value, float):
        spellings.append(repr(value).replace("inf", "1e999"))
    for text in spellings:
        if repr(parse_spec(f"name[{key}={text}]")[1]) == repr({key: value}):
            return f"{key}={text}"
    raise InvalidInput(f"the option {key} of {name} must be a Python literal with a valid name, not {value!r}")


@cache
def get_entry_points(group: str) -> dict[str, EntryPoint]:
    return {entry_point.name: entry_point for entry_point in entry_points(group=group)}


def load_entry_point(entry_point: EntryPoint) -> Any:
    try:
        return entry_point.load()
    except Exception as error:
        raise BrokenPlugin(f"{entry_point.name} failed to import: {type(error).__name__}: {error}") from error


def convert_estimator(value: Any) -> Any:
    """An estimator or its class as `module:Class[options]` if that can express it, and otherwise as a Solver.

    Any other value is returned unchanged.
    """
    if not callable(getattr(value, "fit", None)):
        return value
    estimator_class, options = (value, {}) if isinstance(value, type) else (type(value), get_instance_options(value))
    if not (name := find_import_name(estimator_class)):
        return build_estimator_solver(estimator_class.__name__, estimator_class, options)
    with suppress(InvalidInput):  # an option is not a literal
        return format_spec(name, options)
    return build_estimator_solver(name, name, options)


def find_solvers(spec: Any) -> list[Solver]:
    """The solvers that `spec` resolves to, with its options applied.

    It is a name, `file.py`, `file.py:name`, `file.py:Class` or `module:Class`; a Solver; or an estimator.
    """
    if isinstance(spec := convert_estimator(spec), Solver):
        return [spec]
    name, options = parse_spec(str(spec))
    if match := _PLUGIN_FILE_PATTERN.fullmatch(name):
        file, solver_name = match.groups()
        if not (path := Path(file)).is_file():
            raise InvalidInput(f"there is no plugin file {path}")
        if solver_name and re.search(rf"^class {re.escape(solver_name)}\b".encode(), path.read_bytes(), re.MULTILINE):
            return [build_estimator_solver(solver_name, f"{path.resolve()}:{solver_name}", options)]
        if "python" in options:
            file_solvers = load_remote_plugin_file(path, options["python"], _get_default_declarations())
        else:
            file_solvers = _load_plugin_file(path)
        if not file_solvers:
            raise InvalidInput(f"{path.name} defines no function under @svmbench.solver")
        if solver_name and solver_name not in file_solvers:
            raise build_unknown_name_error(f"solver in {file}", solver_name, file_solvers)
        solvers = [file_solvers[solver_name]] if solver_name else list(file_solvers.values())
    elif is_class_name(name):
        return [build_estimator_solver(name, name, options)]
    elif name in get_entry_points(SOLVER_GROUP):
        solvers = [load_entry_point(get_entry_points(SOLVER_GROUP)[name])]
        if not isinstance(solvers[0], Solver):
            raise BrokenPlugin(f"the entry point {name} is not a function under @svmbench.solver")
    elif name in _local_solvers:
        solvers = [_local_solvers[name]]
    else:
        raise build_unknown_name_error("solver", name, {*get_entry_points(SOLVER_GROUP), *_local_solvers})
    return [solver.with_options(**options) for solver in solvers]


def is_class_name(name: str) -> bool:
    """Whether `name` is `module:Class`, rather than a plugin file or a registered name."""
    is_registered = name in _local_solvers or name in get_entry_points(SOLVER_GROUP)
    return bool(_CLASS_PATTERN.fullmatch(name)) and not (is_registered or _PLUGIN_FILE_PATTERN.fullmatch(name))


def resolve_location_options(spec: str, resolve_path: Callable[[str], str]) -> str:
    """`spec` with `resolve_path` applied to the options that are paths to code."""
    name, options = parse_spec(spec)
    paths = {key: resolve_path(str(options[key])) for key in ("python", "import_path") if key in options}
    return format_spec(name, options | paths) if paths else spec


def select_solvers(kernel: str) -> Iterator[tuple[Solver, float]]:
    """The solvers that the core uses for `kernel`, the preferred first, each with its tightest useful `tol`."""
    yield from _load_selector()(kernel)


@cache
def _load_selector() -> Any:
    return load_entry_point(get_entry_points(SELECTOR_GROUP)["auto"])


def find_solver(spec: Any) -> Solver:
    return require_one_solver(spec, find_solvers(spec))


def require_one_solver(spec: object, solvers: list[Solver]) -> Solver:
    first, *others = solvers
    if others:
        raise InvalidInput(f"{spec} defines {len(solvers)} solvers; pick one, as in {spec}:{first.name}")
    return first


def get_plugin_file(spec: str) -> str | None:
    """The Python file that `spec` begins with, if it names one."""
    match = _PLUGIN_FILE_PATTERN.fullmatch(parse_spec(spec)[0])
    return match[1] if match else None


def find_local_solver(spec: str) -> Solver | None:
    """The solver named by `spec`, if it was defined with @solver in this process and has no entry point."""
    name = parse_spec(spec)[0]
    return find_solver(spec) if name in _local_solvers and name not in get_entry_points(SOLVER_GROUP) else None


def _load_plugin_file(path: Path) -> dict[str, Solver]:
    module = import_plugin_file(path)
    name, directory = module.__name__, str(path.resolve().parent)
    visible = {value.name: value for value in vars(module).values() if isinstance(value, Solver)}
    visible |= {key: solver for key, solver in _local_solvers.items() if solver.function.__module__ == name}
    # Solvers that the file imports count only if it defines none.
    defined = {key: solver for key, solver in visible.items() if solver.function.__module__ == name}
    solvers = {key: replace(solver, directory=directory) for key, solver in (defined or visible).items()}
    _local_solvers.update({key: solvers[key] for key in defined if _local_solvers.get(key) is defined[key]})
    return solvers
