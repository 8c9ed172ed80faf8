"""Lets a baseline that was recorded with one interpreter gate the same solver in another."""

from collections import Counter
from pathlib import Path

from ...adapters.adapted_solver import format_label
from ...harness.suite.schema import ProblemGrid, Suite
from ...model.solver import Solver
from ...registry import format_spec, parse_spec


def omit_interpreter_labels(suite: Suite) -> Suite:
    """The suite with no `python=` in a solver's label, unless two of its solvers differ only in their interpreter."""
    entries = {solver for grid in suite.problems for solver in grid.solvers or suite.solvers}
    label_counts = Counter(map(_get_plain_label, entries))

    def convert_solver(solver: str | Solver) -> str | Solver:
        name, options = _split_solver(solver)
        if "python" not in options or "python_label" in options or label_counts[_get_plain_label(solver)] > 1:
            return solver
        if isinstance(solver, Solver):
            return solver.with_options(python_label="")
        return format_spec(name, options | {"python_label": ""})

    def convert_solvers[T: (Suite, ProblemGrid)](section: T) -> T:
        solvers = section.solvers
        converted = solvers and [convert_solver(solver) for solver in solvers]
        return section if converted == solvers else section.model_copy(update={"solvers": converted})

    return convert_solvers(suite).model_copy(update={"problems": list(map(convert_solvers, suite.problems))})


def _split_solver(solver: str | Solver) -> tuple[str, dict[str, object]]:
    return (solver.name, dict(solver.options)) if isinstance(solver, Solver) else parse_spec(solver)


def _get_plain_label(solver: str | Solver) -> str:
    name, options = _split_solver(solver)
    return format_label(Path(name).name, options | {"python_label": ""})
