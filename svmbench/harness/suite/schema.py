"""Suites: which solvers run on which problems, under which limits. docs/suites.md is the reference."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, InstanceOf, ValidationError

from ...errors import InvalidInput, build_unknown_name_error
from ...model.formulations import DEFAULT_FORMULATION, get_formulation, require_used_parameters
from ...model.solver import Solver
from ...model.verdicts import DEFAULT_TARGET, DEFAULT_TIMEOUT_SECONDS
from ...registry import convert_estimator, get_plugin_file, parse_spec, resolve_location_options
from .recorded_data import RecordedData
from .sweeps import expand_sweep

BUILT_IN_DIRECTORY = Path(__file__).with_name("builtin")
DEFAULT_SUITE = "quick"  # its solvers are also those of a suite that names none

# These keys describe one data source, and are dropped when `data` is overridden.
_SOURCE_SPECIFIC_KEYS = (
    "name",
    "label",
    "positive",
    "drop",
    "test",
    "split",
    "subsample",
    "class_weight",
    "optional",
    "ranked",
)
# Overriding one of these leaves only the C-SVC grids of a built-in suite.
_C_SVC_KEYS = frozenset(["data", "loss", "intercept", "positive", "class_weight"])


def _to_list(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray) and value.ndim == 1:
        return list(value.tolist())
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _expand_sweeps(value: Any) -> list[Any]:
    expansions = (expand_sweep(entry) if isinstance(entry, Mapping) else [entry] for entry in _to_list(value))
    return [solver for solvers in expansions for solver in solvers]


def _validate_solver(value: Any) -> Any:
    if not isinstance(value := convert_estimator(value), str | Path | Solver):
        raise ValueError(
            "a solver is a name, a plugin file, an estimator, a table of options, or a function under @svmbench.solver"
        )
    return str(value) if isinstance(value, Path) else value


def _validate_data(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    try:
        return RecordedData.model_validate(value)
    except ValidationError as error:
        detail = error.errors()[0]
        raise InvalidInput(
            f"a table in data or test has the keys source and hashes; {detail['loc'][0]}: {detail['msg'].lower()}"
        ) from None


type NonEmptyList[T] = Annotated[list[T], BeforeValidator(_to_list), Field(min_length=1)]
SolverEntry = Annotated[InstanceOf[Solver] | str, BeforeValidator(_validate_solver)]
SolverList = Annotated[NonEmptyList[SolverEntry], BeforeValidator(_expand_sweeps)]
DataEntry = Annotated[Any, BeforeValidator(_validate_data)]
PositiveFloat = Annotated[float, Field(gt=0, allow_inf_nan=False)]
PositiveInt = Annotated[int, Field(ge=1)]


class _StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ProblemGrid(_StrictModel):
    """A grid of problems: every combination of the lists. Problem and `load` check the values."""

    data: NonEmptyList[DataEntry]
    name: str = ""
    solvers: SolverList | None = None
    optional: bool = False
    ranked: bool = True
    path: bool = False

    formulation: NonEmptyList[str] | None = None
    nu: NonEmptyList[float] | None = None
    epsilon: NonEmptyList[float] | None = None
    loss: NonEmptyList[str] | None = None
    C: NonEmptyList[float] | None = None
    kernel: NonEmptyList[str] | None = None
    gamma: NonEmptyList[Any] | None = None
    degree: NonEmptyList[int] | None = None
    coef0: NonEmptyList[float] | None = None
    intercept: NonEmptyList[str] | None = None
    class_weight: Any = None
    multiclass: str = "ovo"

    label: Any = None
    positive: NonEmptyList[Any] | None = None
    missing: str | None = None
    drop: Any = None
    encode: bool | None = None
    scale: NonEmptyList[str | None] | None = None
    test: DataEntry = None
    split: Any = None
    subsample: NonEmptyList[Any] | None = None
    seed: NonEmptyList[int] | None = None


class Settings(_StrictModel):
    """The settings that affect the result of a run, apart from its problem and its solver."""

    target: Annotated[float, Field(gt=0, lt=1)] = DEFAULT_TARGET
    repeat: PositiveInt | None = None
    timeout: PositiveFloat = DEFAULT_TIMEOUT_SECONDS
    memory: PositiveFloat | None = None
    threads: PositiveInt = 1
    jobs: PositiveInt = 1
    defaults: bool = True
    refine: bool = True

    def to_record(self) -> dict[str, Any]:
        """The settings as they are stored in the provenance and hashed into the key of a run."""
        return {
            "target": self.target,
            "repeat": self.repeat,
            "timeout": self.timeout,
            "memory": self.memory,
            "threads": self.threads,
            "jobs": self.jobs,
            "defaults": self.defaults,
            "refine": self.refine,
        }


def _read_default_solvers() -> list[Solver | str]:
    return list(_read_suite_file(BUILT_IN_DIRECTORY / f"{DEFAULT_SUITE}.toml")["solvers"])


class Suite(Settings):
    name: str = "custom"
    description: str = ""
    solvers: SolverList = Field(default_factory=_read_default_solvers)
    enforce_max_rows: bool | None = None
    analyze: bool = True
    problems: NonEmptyList[ProblemGrid]

    @property
    def is_max_rows_enforced(self) -> bool:
        """Whether each of `solvers` is omitted from the problems above its `max_rows` or `max_matrix_order`."""
        return "solvers" not in self.model_fields_set if self.enforce_max_rows is None else self.enforce_max_rows

    def require_no_paths(self, command: str) -> None:
        if any(grid.path for grid in self.problems):
            raise InvalidInput(f"{command} times single problems, so it takes no suite with path = true")

    @property
    def settings(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in Settings.model_fields})


def describe_suites() -> dict[str, str]:
    """The built-in suites and their descriptions."""
    return {
        path.stem: _read_suite_file(path).get("description", "") for path in sorted(BUILT_IN_DIRECTORY.glob("*.toml"))
    }


def get_built_in_suite_name(suite: str | Path | None) -> str | None:
    """The name of the built-in suite that `suite` refers to; None for None, and for a user's file of any name."""
    if suite is None:
        return None
    path = _find_suite_file(suite).resolve()
    return path.stem if path.parent == BUILT_IN_DIRECTORY.resolve() else None


def load_suite(suite: str | Path | Mapping[str, Any] | Suite | None = None, **overrides: Any) -> Suite:
    """A validated Suite from a name, a TOML file, a dict or a Suite. Overrides other than None apply to every grid.

    With no suite, `data` gives a suite of one grid, and no `data` gives DEFAULT_SUITE.
    """
    overrides = {key: value for key, value in overrides.items() if value is not None}
    if suite is None:
        suite = {} if "data" in overrides else DEFAULT_SUITE
    table = _read_suite_file(_find_suite_file(suite)) if isinstance(suite, str | Path) else _to_dict(suite)
    # A grid's keys may also appear at the top level, where they apply to every grid that does not set them.
    grid_keys = ProblemGrid.model_fields.keys() - Suite.model_fields.keys()
    grid_defaults = {key: table.pop(key) for key in grid_keys & table.keys()}
    grids = [grid_defaults | _to_dict(grid) for grid in _to_list(table.pop("problems", {}))]
    if isinstance(suite, str | Path) and get_built_in_suite_name(suite):
        grids = _select_built_in_grids(grids, overrides)
    dropped_keys = set(_SOURCE_SPECIFIC_KEYS) if "data" in overrides else set()
    if "solvers" in overrides:
        dropped_keys.add("solvers")
        table.pop("enforce_max_rows", None)
    grid_overrides = {key: overrides.pop(key) for key in grid_keys & overrides.keys()}
    grids = [{key: value for key, value in grid.items() if key not in dropped_keys} | grid_overrides for grid in grids]
    try:
        validated_suite = Suite.model_validate(table | overrides | {"problems": grids})
    except ValidationError as error:
        raise _convert_validation_error(error, len(grids)) from None
    # A Problem, which may be a recorded one, has its own formulation.
    if all(isinstance(source, str | Path) for grid in validated_suite.problems for source in grid.data):
        require_used_parameters(
            [name for grid in validated_suite.problems for name in grid.formulation or [DEFAULT_FORMULATION]],
            [key for grid in validated_suite.problems for key in ("nu", "epsilon") if getattr(grid, key)],
        )
    return validated_suite


def _select_built_in_grids(grids: list[dict[str, Any]], overrides: dict[str, Any]) -> list[dict[str, Any]]:
    """A built-in suite's data and losses suit one formulation, so these overrides select among its grids.

    `formulation` is removed from `overrides` if it has done so.
    """
    if "formulation" in overrides and "data" not in overrides:
        names = [get_formulation(name).name for name in _to_list(overrides.pop("formulation"))]
    elif overrides.keys() & _C_SVC_KEYS:
        names = [DEFAULT_FORMULATION]
    else:
        return grids
    return [grid for grid in grids if grid.get("formulation", DEFAULT_FORMULATION) in names]


def _to_dict(value: Any) -> dict[str, Any]:
    if isinstance(value, BaseModel):
        return {name: getattr(value, name) for name in value.model_fields_set}
    if not isinstance(value, Mapping):
        raise InvalidInput(f"a suite, and each of its problems, is a table of settings, not {type(value).__name__}")
    return dict(value)


def _find_suite_file(suite: str | Path) -> Path:
    if Path(suite).is_file():
        return Path(suite)
    if str(suite) in describe_suites():
        return BUILT_IN_DIRECTORY / f"{suite}.toml"
    if Path(suite).suffix or Path(suite).parent.name:
        raise InvalidInput(f"there is no suite file {suite}")
    raise build_unknown_name_error("suite", str(suite), describe_suites())


def _read_suite_file(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        hint = "" if path.suffix == ".toml" else "; a data file goes after --data"
        raise InvalidInput(f"{path} is not a suite in TOML: {error}{hint}") from None
    for section in (table, *_to_list(table.get("problems", []))):
        for key in ("data", "test", "solvers"):
            if isinstance(section, dict) and key in section:
                section[key] = _resolve_paths(path.resolve().parent, section[key])
    return {"name": path.stem} | table


def _resolve_paths(directory: Path, source: Any) -> Any:
    """`source` with its relative paths resolved against `directory`. Names of data sets and solvers are unchanged."""
    if isinstance(source, list):
        return [_resolve_paths(directory, item) for item in source]
    if isinstance(source, dict) and "solver" in source:
        return source | {key: _resolve_paths(directory, source[key]) for key in ("solver", "python") if key in source}
    if isinstance(source, dict):
        return source | {"directory": directory}
    if not isinstance(source, str) or directory == BUILT_IN_DIRECTORY.resolve():
        return source
    if (directory / source).is_file():
        return str(directory / source)
    source = resolve_location_options(source, lambda path: _resolve_existing_path(directory, path))
    source = re.sub(
        r"([\[,]\s*test\s*=\s*)([^,\]]+)", lambda match: match[1] + _resolve_paths(directory, match[2]), source
    )
    name = Path(parse_spec(source)[0])
    is_path = (
        get_plugin_file(source) or name.parent.name or (directory / name).is_file() or (name.suffix and name.is_file())
    )
    return str(directory / source) if is_path and not source.startswith(("~", "libsvm:")) else source


def _resolve_existing_path(directory: Path, path: str) -> str:
    return str(directory / path) if (directory / path).exists() else path


def _convert_validation_error(error: ValidationError, grid_count: int) -> InvalidInput:
    # A misspelt key is also reported as a missing one, so report the misspelling.
    detail = min(error.errors(), key=lambda candidate: candidate["type"] != "extra_forbidden")
    location = detail["loc"]
    is_in_grid = location[0] == "problems" and len(location) > 2
    key = location[2] if is_in_grid else location[0]
    suffix = f" in block {int(location[1]) + 1} of problems" if is_in_grid and grid_count > 1 else ""
    if detail["type"] == "extra_forbidden":
        if is_in_grid and key in Suite.model_fields:
            return InvalidInput(f"{key} applies to the whole suite, so it goes above the first [[problems]]")
        return build_unknown_name_error(f"suite key{suffix}", key, {*ProblemGrid.model_fields, *Suite.model_fields})
    if detail["type"] == "missing":
        return InvalidInput(f"the suite names no {key}{suffix}")
    if detail["type"] == "too_short":
        return InvalidInput(f"the list of {key}{suffix} is empty")
    if isinstance(cause := detail.get("ctx", {}).get("error"), InvalidInput):
        return InvalidInput(f"{cause} (block {int(location[1]) + 1} of problems)") if suffix else cause
    reason = detail["msg"].removeprefix("Value error, ")
    return InvalidInput(f"{key}{suffix} cannot be {detail['input']!r}: {reason[0].lower()}{reason[1:]}")
