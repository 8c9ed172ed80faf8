"""The tables of a run, read from its store."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from ..errors import InvalidInput, build_unknown_name_error
from ..model.formulations import DEFAULT_FORMULATION
from ..model.problem import Problem
from ..model.solution import Solution
from ..model.verdicts import Verdict
from .calls import CallRecord
from .environment import Machine
from .records import StoreRecord, unpack_arrays, unpack_plot_data
from .store import Store, open_store_for_reading
from .support_differences import SupportDifferences, build_difference_table, read_support_differences
from .timings import build_timing_rows

_PROBLEM_COLUMNS = ("problem", "name", "dataset", "part", "n", "d", "loss", "kernel", "C", "gamma", "intercept")
_FORMULATION_COLUMNS = ("formulation", "nu", "epsilon")
COLUMNS = {
    "runs": (
        *_PROBLEM_COLUMNS, "solver", "status", "verdict", "message", "objective", "gap", "tol", "timed_gap", "seconds",
        "seconds_spread", "repeats", "cpu_seconds", "setup_seconds", "peak_memory", "added_memory", "iterations",
        "n_support", "primal_error", "dual_error", "w_distance", "w_error", "default_status", "default_gap",
        "default_seconds", "host", "default_primal_error", "default_dual_error", "success_rate", "import_seconds",
        "warm_up_seconds", "cores", "exceeds_threads", "keeps_state", "emulated", "own", "ranked",
        *_FORMULATION_COLUMNS, "precision", "applied_target",
    ),
    "steps": (
        "problem", "solver", "tol", "repeat", "status", "verdict", "gap", "seconds", "iterations", "seed", "iterate",
        "primal_error", "dual_error", "false_claim",
    ),
    "timings": (
        "problem", "solver", "target", "seconds", "seconds_low", "seconds_high", "repeats", "success_rate", "tol",
    ),
    "pairs": (
        "problem", "dataset", "loss", "kernel", "C", "solver_a", "solver_b", "w_distance", "w_bound", "b_difference",
        "jaccard", "n_differ", "n_optional", "n_threshold", "n_error", "n_undecided", "at_fault", "agreement",
    ),
    "problems": (
        *_PROBLEM_COLUMNS, "description", "separable", "objective", "reference_gap", "alpha_unique", "n_essential",
        "n_optional", "n_undecided", "min_support", "max_support", "b_low", "b_high", "w_norm", "margin", "radius",
        "vc_bound", "training_errors", "margin_violations", "message", "digest", *_FORMULATION_COLUMNS, "equivalent_C",
        "equivalent_epsilon", "note",
    ),
    "models": (
        "name", "dataset", "loss", "kernel", "C", "gamma", "degree", "coef0", "intercept", "class_weight", "multiclass",
        "solver", "certified", "train_accuracy", "test_accuracy", "test_correct", "n_support", "host", "digest",
        *_FORMULATION_COLUMNS, "train_rmse", "test_rmse", "train_outliers", "test_outliers",
    ),
}  # fmt: skip
_NON_NUMERIC_COLUMNS = (
    "problem", "name", "dataset", "part", "loss", "kernel", "intercept", "solver", "status", "verdict", "message",
    "default_status", "host", "solver_a", "solver_b", "at_fault", "description", "digest", "separable", "alpha_unique",
    "certified", "class_weight", "multiclass", "formulation", "note", "precision",
)  # fmt: skip
# The boolean columns, each with its value for a stored row that lacks it.
_FLAG_DEFAULTS = {
    "exceeds_threads": False, "keeps_state": False, "emulated": False, "own": False, "ranked": True,
    "false_claim": False,
}  # fmt: skip


def build_table(name: str, rows: Iterable[Any] = ()) -> pd.DataFrame:
    """One of the tables, with all its columns even if it has no rows. A row is a dict, or a tuple in order."""
    frame = pd.DataFrame(list(rows), columns=list(COLUMNS[name]))
    for column in frame.columns.intersection(list(_FLAG_DEFAULTS)):
        frame[column] = frame[column].astype("boolean").fillna(_FLAG_DEFAULTS[column]).astype(bool)
    if "formulation" in frame:  # the settings of a problem omit the default
        frame["formulation"] = frame.formulation.astype("str").fillna(DEFAULT_FORMULATION)
    numeric_columns = frame.columns.difference(list(_NON_NUMERIC_COLUMNS))
    return frame.astype({column: float for column in numeric_columns if frame[column].dtype == object})


@dataclass(eq=False, repr=False)
class Results:
    """DataFrames joined by their `problem` column; docs/results.md explains each column.

    Parameters
    ----------
    runs : DataFrame
        One row for each problem and solver.
    steps : DataFrame
        One row for each solver call, or sampled iterate.
    pairs : DataFrame
        One row for each problem and pair of solvers.
    problems : DataFrame
        One row for each problem.
    models : DataFrame
        One row for each model of a data set that has a test set or more than two classes.
    provenance : dict
        The suite's settings, the machines, and the hashes of the solvers and the data.
    path : Path or None
        The results directory, if there is one.
    timings : DataFrame
        One row for each problem, solver and accuracy, from 1e-2 down to the target.
    """

    runs: pd.DataFrame = field(default_factory=lambda: build_table("runs"))
    steps: pd.DataFrame = field(default_factory=lambda: build_table("steps"))
    pairs: pd.DataFrame = field(default_factory=lambda: build_table("pairs"))
    problems: pd.DataFrame = field(default_factory=lambda: build_table("problems"))
    models: pd.DataFrame = field(default_factory=lambda: build_table("models"))
    provenance: dict[str, Any] = field(default_factory=dict)
    path: Path | None = None
    timings: pd.DataFrame = field(default_factory=lambda: build_table("timings"))
    # The store's entries by problem id, if `path` is None.
    _entries_in_memory: dict[str, list[StoreRecord]] = field(default_factory=dict)

    def solution(self, problem: str, solver: str) -> Solution:
        """The solver's most accurate solution. A kernel model needs `.bind_problem(problem)` before it can predict.

        Parameters
        ----------
        problem : str
            A value of `runs.problem`.
        solver : str
            A value of `runs.solver`.
        """
        run = self._get_run_entry(problem, solver)
        if not (solution := unpack_arrays(run.record, run.arrays)[0]):
            raise InvalidInput(f"{solver} returned no solution on {problem}: {run.record['row']['message']}")
        return solution

    def output(self, problem: str, solver: str) -> str:
        """The tail of the solver's standard output and standard error, including tracebacks.

        Parameters
        ----------
        problem : str
            A value of `runs.problem`.
        solver : str
            A value of `runs.solver`.
        """
        return str(self._get_run_entry(problem, solver).record["output"])

    def get_outputs(self) -> dict[tuple[str, str], str]:
        """The value of `output` for every problem and solver at once."""
        return {
            (problem, entry.name): entry.record["output"]
            for problem, entries in self._iterate_entries(self.runs.problem.unique())
            for entry in entries
            if entry.kind == "run"
        }

    def get_support_differences(self, problem: str, solver_a: str, solver_b: str) -> pd.DataFrame:
        """The rows in exactly one of two support sets, with the columns row, role, cause, alpha_a and alpha_b.

        `row` indexes the problem's training rows from 0. For regression, the multipliers are the signed `dual_coef`.

        Parameters
        ----------
        problem : str
            A value of `pairs.problem`.
        solver_a, solver_b : str
            The solvers of a row of `pairs`, in either order.
        """
        entries = dict(self._iterate_entries([problem]))[problem]
        run_a, run_b = (self._select_run(entries, problem, solver) for solver in (solver_a, solver_b))
        return build_difference_table(entries, run_a, run_b)

    def iterate_support_differences(self) -> Iterator[tuple[str, SupportDifferences]]:
        """Each problem on which two support sets differ, with the differences of all its pairs at once."""
        for problem, entries in self._iterate_entries(self.pairs.problem[self.pairs.n_differ > 0].unique()):
            if differences := read_support_differences(entries):
                yield problem, differences

    def get_plot_data(self) -> dict[str, tuple[Problem, Solution, NDArray[Any]]]:
        """Each small problem that can be drawn in a plane, with its reference optimum and the role of each row."""
        return {
            problem: unpack_plot_data(entry)
            for problem, entries in self._iterate_entries(self.problems.problem[self.problems.d <= 2])
            for entry in entries
            if entry.kind == "findings" and entry.record["solution"]
        }

    def __repr__(self) -> str:
        verdicts = ", ".join(f"{count} {verdict}" for verdict, count in self.runs.verdict.value_counts().items())
        counts = f"{len(self.runs)} runs on {len(self.problems)} problems"
        return f"Results({counts}: {verdicts})" if verdicts else f"Results({counts})"

    def _repr_html_(self) -> str:
        from ..report.rendering import render_results

        return render_results(self)

    def _get_run_entry(self, problem: str, solver: str) -> StoreRecord:
        return self._select_run(dict(self._iterate_entries([problem]))[problem], problem, solver)

    def _select_run(self, entries: list[StoreRecord], problem: str, solver: str) -> StoreRecord:
        runs = {entry.name: entry for entry in entries if entry.kind == "run"}
        if not runs:
            raise build_unknown_name_error("problem", problem, self.problems.problem)
        if solver not in runs:
            raise build_unknown_name_error("solver", solver, runs)
        return runs[solver]

    def _iterate_entries(self, problems: Iterable[str]) -> Iterator[tuple[str, list[StoreRecord]]]:
        """One problem at a time, since the entries include every run's solution."""
        if self.path is None:
            yield from ((problem, self._entries_in_memory.get(problem, [])) for problem in problems)
            return
        with open_store_for_reading(self.path) as store:
            yield from ((problem, list(store.read_entries(problem, include_hidden=True))) for problem in problems)


def read_results(path: str | Path, everything: bool = False) -> Results:
    """Read the tables of the latest suite in a results directory, even if that suite is unfinished.

    Parameters
    ----------
    path : str or Path
        The directory that was passed to `run` as `out`.
    everything : bool
        Whether to include the runs of earlier suites in that directory.
    """
    directory = Path(path).resolve()
    with open_store_for_reading(directory) as store:
        return build_results(store, directory, everything)


def build_results(store: Store, directory: Path | None, include_hidden: bool = False) -> Results:
    columns_by_problem = {
        problem_id: problem.columns | {"problem": problem_id, "digest": problem.digest}
        for problem_id, problem in store.get_problems().items()
    }
    rows: dict[str, list[tuple[Any, ...]]] = {name: [] for name in COLUMNS}
    problem_rows: dict[str, tuple[Any, ...]] = {}
    entries_in_memory: dict[str, list[StoreRecord]] = {}
    machines: list[Machine] = []
    provenance = store.get_provenance() | {"machines": machines}
    pairs, models = {}, []
    labels: dict[str, str] = {}  # by run id; a merge may have changed them since analyses and models were stored

    for entry in store.read_entries(include_hidden=include_hidden, include_arrays=directory is None):
        problem_columns, record = columns_by_problem.get(entry.problem, {}), entry.record
        if directory is None:
            entries_in_memory.setdefault(entry.problem, []).append(entry)
        if entry.kind == "run":
            run_columns = problem_columns | {"solver": entry.name, "host": entry.machine["host"]}
            labels[record["stamp"]] = entry.name
            if entry.machine not in machines:
                machines.append(entry.machine)
            rows["runs"].append(_build_row("runs", run_columns | record["row"]))
            steps = [CallRecord.from_record(step) for step in record.get("iterates") or record["steps"]]
            for step in steps:
                step_columns = step.to_record() | {"false_claim": step.is_false_claim}
                rows["steps"].append(_build_row("steps", run_columns | step_columns))
            if record["row"]["verdict"] != Verdict.UNSUPPORTED:
                timings = build_timing_rows(steps, record.get("target", provenance["target"]))
                rows["timings"] += [_build_row("timings", run_columns | timing) for timing in timings]
            problem_rows.setdefault(entry.problem, _build_row("problems", problem_columns))
        elif entry.kind == "findings":
            analysis = record["row"] | {"separable": _read_separability(record["row"], problem_columns["loss"])}
            problem_rows[entry.problem] = _build_row("problems", problem_columns | analysis)
            for pair in record["pairs"]:
                run_ids = record["stamps"][pair["solver_a"]], record["stamps"][pair["solver_b"]]
                pairs[frozenset(run_ids)] = run_ids, _build_row("pairs", problem_columns | pair)
        else:
            models.append((record["stamps"], record["row"] | {"host": entry.machine["host"]}))
    # A pair or a model that depends on a superseded run is superseded too.
    for (run_id_a, run_id_b), values in pairs.values():
        if run_id_a in labels and run_id_b in labels:
            pair = dict(zip(COLUMNS["pairs"], values, strict=True))
            rows["pairs"].append(_build_row("pairs", _relabel_pair(pair, labels[run_id_a], labels[run_id_b])))
    for model_run_ids, row in models:
        if set(model_run_ids) <= labels.keys():
            rows["models"].append(_build_row("models", row | {"solver": labels[model_run_ids[0]]}))
    rows["problems"] = list(problem_rows.values())
    tables = {name: build_table(name, rows.pop(name)) for name in COLUMNS}
    return Results(**tables, provenance=provenance, path=directory, _entries_in_memory=entries_in_memory)


def _build_row(table: str, values: dict[str, Any]) -> tuple[Any, ...]:
    return tuple(map(values.get, COLUMNS[table]))  # a tenth of the size of a dict


def _read_separability(row: dict[str, Any], loss: str) -> bool | None:
    """A stored `separable` means "has a solution", which proves something only for a hard margin."""
    if "separable" not in row:
        return row.get("proved_separable")
    if not row["separable"]:
        return False
    return True if loss == "hard" and row["reference_gap"] < inf else None


def _relabel_pair(pair: dict[str, Any], label_a: str, label_b: str) -> dict[str, Any]:
    old_a, old_b = pair["solver_a"], pair["solver_b"]
    new_labels = {old_a: label_a, old_b: label_b, f"{old_a}, {old_b}": f"{label_a}, {label_b}"}
    at_fault = new_labels.get(pair["at_fault"], pair["at_fault"])
    return pair | {"solver_a": label_a, "solver_b": label_b, "at_fault": at_fault}
