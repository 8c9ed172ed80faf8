"""Expands a table in a suite's `solvers` to one solver for each combination of its options."""

from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InvalidInput
from ...model.solver import Solver
from ...registry import convert_estimator, format_spec, parse_spec


def expand_sweep(table: Mapping[str, Any]) -> list[str | Solver]:
    """`table` has the key `solver`, and a value or a list of values for each option. The last option varies fastest."""
    solver = convert_estimator(table.get("solver"))
    if not isinstance(solver, str | Path | Solver):
        raise InvalidInput(
            'a table in solvers needs the key solver with one solver, as in { solver = "osqp", form = ["primal"] }'
        )
    name, fixed_options = (solver.name, {}) if isinstance(solver, Solver) else parse_spec(str(solver))
    value_lists = {key: _list_values(name, key, values) for key, values in table.items() if key != "solver"}
    combinations = [dict(zip(value_lists, values, strict=True)) for values in product(*value_lists.values())]
    if isinstance(solver, Solver):
        return [solver.with_options(**options) for options in combinations]
    return [format_spec(name, fixed_options | options) for options in combinations]


def _list_values(name: str, key: str, values: Any) -> list[Any]:
    if not isinstance(key, str):
        raise InvalidInput(f"the name of an option of {name} must be a string, not {key!r}")
    if isinstance(values, np.ndarray):
        values = values.tolist()
    if not isinstance(values, list | tuple | range):
        values = [values]
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    if not values:
        raise InvalidInput(f"the list of values for the option {key} of {name} is empty")
    labels = [str(value) for value in values]
    if duplicates := [label for label in labels if labels.count(label) > 1]:
        raise InvalidInput(f"two values of the option {key} of {name} have the same label, {key}={duplicates[0]}")
    return list(values)
