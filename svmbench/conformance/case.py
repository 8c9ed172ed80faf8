"""A conformance case, and its JSON file format."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scipy import sparse

from ..errors import InvalidInput
from ..model.problem import Problem
from ..numerics.arrays import as_dense

FORMAT_VERSION = 1


@dataclass(frozen=True)
class ConformanceCase:
    """`optimum` is the known objective, infinite if there is no solution, or None to use the reference.

    With a `base_problem`, the optimum of `problem` is `optimum_factor` times that of `base_problem`.
    With `checks_default_tolerance`, the solver is also called with tol=None.
    `tolerance_factor` multiplies the largest error that is classified as imprecise.
    `seed` is for a seeded solver; None derives it from `name`.
    `iteration_count` is the iterate at which an iterative solver failed, and up to which it is run again.
    """

    name: str
    problem: Problem
    optimum: float | None = None
    base_problem: Problem | None = None
    optimum_factor: float = 1.0
    checks_default_tolerance: bool = False
    tolerance_factor: float = 1.0
    seed: int | None = None
    iteration_count: int | None = None


def save_case(case: ConformanceCase, path: Path, notes: Mapping[str, str | None] = {}) -> None:
    """Write JSON with one row of X on each line. `notes` are extra keys, which `load_case` ignores."""
    problem = case.problem
    fields: dict[str, Any] = {"format": FORMAT_VERSION, "case": case.name, **notes, "settings": problem.settings}
    fields |= {"defaults": case.checks_default_tolerance, "leeway": case.tolerance_factor}
    optional_fields = {"seed": case.seed, "iteration_count": case.iteration_count}
    fields |= {key: value for key, value in optional_fields.items() if value is not None}
    fields |= {"sparse": problem.is_sparse, "y": problem.y.astype(int).tolist()}
    if problem.is_weighted:
        fields["sample_weight"] = problem.weights.tolist()
    lines = [f"  {json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}," for key, value in fields.items()]
    rows = ",\n".join(f"    {json.dumps(row)}" for row in as_dense(problem.X).tolist())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(["{", *lines, '  "X": [', rows, "  ]", "}", ""]), encoding="utf-8")


def load_case(path: str | Path) -> ConformanceCase:
    try:
        fields = json.loads(Path(path).read_bytes())
        if fields["format"] > FORMAT_VERSION:
            raise ValueError(f"its format is {fields['format']}, and this svmbench reads up to {FORMAT_VERSION}")
        X = sparse.csr_array(fields["X"]) if fields["sparse"] else fields["X"]
        problem = Problem(X, fields["y"], sample_weight=fields.get("sample_weight"), **fields["settings"])
        return ConformanceCase(
            fields["case"],
            problem,
            checks_default_tolerance=bool(fields["defaults"]),
            tolerance_factor=float(fields["leeway"]),
            seed=_read_integer(fields, "seed", minimum=0),
            iteration_count=_read_integer(fields, "iteration_count", minimum=1),
        )
    except (KeyError, TypeError, ValueError) as error:
        cause = f"the key {error} is missing" if isinstance(error, KeyError) else error
        raise InvalidInput(f"{path} is not a saved conformance case: {cause}") from None


def _read_integer(fields: Mapping[str, Any], key: str, minimum: int) -> int | None:
    value = fields.get(key)
    if value is not None and not (isinstance(value, int) and value >= minimum):
        raise ValueError(f"{key} must be an integer of at least {minimum}, got {value!r}")
    return value
