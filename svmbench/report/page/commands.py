"""The arguments of the `svmbench run` command that repeats one run, quoted for a POSIX shell."""

import shlex
import tomllib
from collections.abc import Mapping
from math import isfinite
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from ...harness.archive.manifest import Manifest
from ...registry import DATASET_GROUP, SOLVER_GROUP, get_entry_points, parse_spec
from ...results.tables import Results
from ..escaping import replace_control_characters
from ..formatting import split_problem_id
from ..summary import Summary

_SETTING_COLUMNS = ("formulation", "loss", "C", "nu", "epsilon", "kernel", "gamma", "intercept")
_LIMIT_KEYS = ("target", "timeout", "memory", "threads", "repeat")


def build_commands(summary: Summary) -> dict[str, Any]:
    """Return the arguments for each problem and for each solver, and those that all runs share.

    A problem or a solver that flags cannot express is omitted. `canRerun` is whether the suite is stored.
    """
    suite = _read_stored_suite(summary.results)
    blocks = suite.get("problems", [])
    data_names = set(map(_get_source_name, _collect_values(blocks, "data"))) or get_entry_points(DATASET_GROUP).keys()
    # A problem id has only four digits of coef0, which is no column.
    exact_coef0 = {f"{value:.4g}": value for value in _collect_values(blocks, "coef0")}
    solver_specs = _collect_values([suite, *blocks], "solvers")
    problems = {
        row.problem: _list_problem_options(row, exact_coef0)
        for row in summary.runs.drop_duplicates("problem").itertuples()
        if parse_spec(row.dataset)[0] in data_names
    }
    solvers = {label: {"solver": spec} for label in summary.solver_names if (spec := _find_spec(label, solver_specs))}
    limits = {key: summary.results.provenance.get(key) for key in _LIMIT_KEYS}
    limits = {key: value for key, value in limits.items() if value and isfinite(value)}
    return {
        "problems": _format_each(problems),
        "solvers": _format_each(solvers),
        "shared": _format_options(limits | {"out": "reproduced"}),
        "canRerun": bool(suite),
    }


def _read_stored_suite(results: Results) -> dict[str, Any]:
    """The suite is empty for results that are in memory, merged, or of release 0.1.0, or whose file is unreadable."""
    file_name = Manifest.from_provenance(results.provenance).suite
    if not (results.path and file_name):
        return {}
    try:
        return tomllib.loads((results.path / file_name).read_text("utf-8"))
    except OSError, ValueError:
        return {}


def _collect_values(tables: list[dict[str, Any]], key: str) -> list[Any]:
    values = [table[key] for table in tables if key in table]
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _get_source_name(source: str | Mapping[str, Any]) -> str:
    return PurePosixPath(parse_spec(source if isinstance(source, str) else source["source"])[0]).name


def _list_problem_options(row: Any, exact_coef0: Mapping[str, float]) -> dict[str, Any] | None:
    """Returns None for a weighted problem, since no flag sets weights."""
    words = split_problem_id(row)[1].split()
    if "weighted" in words:
        return None
    options = {"data": row.dataset} | {key: value for key in _SETTING_COLUMNS if pd.notna(value := getattr(row, key))}
    for key, _, value in (word.partition("=") for word in words):
        if key in ("degree", "coef0"):
            options[key] = exact_coef0.get(value, value) if key == "coef0" else value
    return options | ({"multiclass": "ovr"} if str(row.part).endswith(" vs rest") else {})


def _find_spec(label: str, stored_specs: list[Any]) -> str | None:
    """Return the value of `--solver` for the solver `label`. A stored plugin's path is relative to the results."""
    name = parse_spec(label)[0]
    sources = {parse_spec(spec)[0] for spec in stored_specs if isinstance(spec, str)}
    if name in sources or (not sources and name in get_entry_points(SOLVER_GROUP)):
        return label
    # A file without a name stands for all its solvers.
    files = [source.removesuffix(f":{name}") for source in sources if source.endswith(f".py:{name}")]
    files = files or [source for source in sources if source.endswith(".py")]
    return f"{files[0]}:{label}" if len(files) == 1 else None


def _format_each(options_by_name: Mapping[str, dict[str, Any] | None]) -> list[tuple[str, str]]:
    """The page cannot show a control character, so a command that needs one is omitted."""
    commands = {name: _format_options(options) for name, options in options_by_name.items() if options}
    return [(name, text) for name, text in commands.items() if text == replace_control_characters(text)]


def _format_options(options: Mapping[str, Any]) -> str:
    """With `=`, a value that starts with a hyphen is not read as a flag."""
    return " ".join(f"--{key}={shlex.quote(str(value))}" for key, value in options.items())
