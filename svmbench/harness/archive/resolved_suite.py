"""A suite as TOML, with its overrides applied and its defaults written out."""

import inspect
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np
import tomli_w

from ...model.formulations import DEFAULT_FORMULATION, FORMULATIONS
from ...model.problem import Problem
from ..suite.grid import LOADING_LISTS
from ..suite.plan import Plan, PlannedSource
from ..suite.schema import ProblemGrid, Suite
from .data_recording import DataRecorder
from .solver_recording import SolverRecorder

_HEADER = """\
# The suite of this results directory, written by svmbench. `svmbench rerun DIRECTORY --out NEW` runs it again.
# If `repeat` or `memory` is absent, it was chosen automatically.

"""
_KERNEL_PARAMETERS = {"rbf": ["gamma"], "poly": ["gamma", "degree", "coef0"], "sigmoid": ["gamma", "coef0"]}


def format_resolved_suite(plan: Plan, solvers: SolverRecorder, data: DataRecorder) -> str:
    entries = {solver: solvers.record_solver(solver, plugins[0]) for solver, plugins in plan.plugins_by_solver.items()}
    blocks: list[dict[str, Any]] = []
    for source in plan.sources:
        for block in _generate_blocks(source, data):
            if source.grid.solvers:
                block["solvers"] = [entries[solver] for solver in source.grid.solvers]
            if blocks and blocks[-1] | {"data": None} == block | {"data": None}:
                blocks[-1]["data"] += block["data"]
            else:
                blocks.append(block)
    suite = plan.suite
    table = {key: getattr(suite, key) for key in ("name", "description", *Suite.model_fields) if key != "problems"}
    # If every block has its own solvers, those of the suite were not used.
    table["solvers"] = [entries[solver] for solver in suite.solvers] if entries.keys() >= {*suite.solvers} else None
    table["enforce_max_rows"] = suite.is_max_rows_enforced
    # One call for each block, since tomli_w would write a short block as an inline table.
    sections = [tomli_w.dumps(_convert_value(table)), *map(_format_block, blocks)]
    return _HEADER + "\n".join(sections)


def _format_block(block: dict[str, Any]) -> str:
    """A list of one number or word is written as that value, which takes one line rather than three."""
    scalars = {
        key: value[0]
        for key, value in block.items()
        if isinstance(value, list) and len(value) == 1 and not isinstance(value[0], list | dict)
    }
    text = tomli_w.dumps({"problems": block | scalars})
    return text.replace("[problems]\n", "[[problems]]\n", 1)


def _generate_blocks(source: PlannedSource, data: DataRecorder) -> Iterator[dict[str, Any]]:
    """TOML has no null, so a list of loading options that has None becomes one block for each combination."""
    grid = source.grid
    record = data.record_source if source.is_loaded else data.record_skipped_source
    block = {key: getattr(grid, key) for key in ProblemGrid.model_fields if key != "solvers"}
    block["data"] = [record(grid.data[0])]
    if grid.test is not None and grid.test is not False:
        block["test"] = record(grid.test)
    if grid.gamma:
        block["gamma"] = ["scale" if gamma is None else gamma for gamma in grid.gamma]
    if not source.is_problem:  # a Problem has its own settings
        block |= {key: [value] for key, value in _get_defaults(source).items() if block[key] is None}
    lists = {key: block[key] for key in LOADING_LISTS if block[key]}
    if not any(value is None for values in lists.values() for value in values):
        yield _convert_value(block)
        return
    for values in product(*lists.values()):
        yield _convert_value(block | dict(zip(lists, values, strict=True)))


def _get_defaults(source: PlannedSource) -> dict[str, Any]:
    keys = ["formulation", "loss", "intercept"]
    keys += [key for name in source.grid.formulation or [DEFAULT_FORMULATION] for key in FORMULATIONS[name].parameters]
    keys += [key for kernel in source.grid.kernel or [] for key in _KERNEL_PARAMETERS.get(kernel, [])]
    parameters = inspect.signature(Problem).parameters
    defaults = {key: parameters[key].default for key in keys} | {"seed": 0}
    if source.is_loaded:
        defaults["kernel"] = "precomputed" if source.is_precomputed else "linear"
    return defaults


def _convert_value(value: Any) -> Any:
    """To TOML's types, without keys whose value is None. An unknown object is a label, which may be spelt as text."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _convert_value(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple | range | set | frozenset) or hasattr(value, "tolist"):
        return [_convert_value(item) for item in value]
    return value if isinstance(value, bool | int | float) else str(value)
