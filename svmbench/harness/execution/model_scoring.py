"""Combines the solutions of the binary subproblems of one data set and setting into a model, and scores it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...model.formulations.formulation import Task
from ...model.solution import Solution
from ...model.verdicts import CERTIFIED_VERDICTS
from ...results.hashing import hash_values
from ...results.records import StoreRecord, unpack_arrays
from ...results.store import Store
from ...study.scoring import score_model
from ..events import Event
from ..isolation.worker_process import WorkerProcess
from ..suite.grid import BenchmarkCase, DatasetCases
from ..suite.plan import Plan
from .job import Emit, has_solution


def score_models(plan: Plan, store: Store, process: WorkerProcess, emit: Emit) -> None:
    """Emit a model for each solver that has solved every subproblem. Prediction can be slow, so `process` does it."""
    for position, (dataset_cases, fit_index, runs) in enumerate(_find_complete_fits(plan, store)):
        fit, solver = dataset_cases.fits[fit_index], runs[0].name
        run_ids = [run.record["stamp"] for run in runs]
        model_id = hash_values([case.id for case in fit], fit[0].problem_columns["name"], dataset_cases.digest)
        key = hash_values(model_id, run_ids)
        if matches := store.find_entries(key):
            store.show_entry(matches[-1].entry_id, "model", model_id, solver, position)
            continue
        solutions = [unpack_arrays(run.record, run.arrays)[0] for run in runs]
        result = process.call(_score_solutions, fit_index, solutions, dataset_cases=dataset_cases)
        if result.failure:
            emit(Event("notice", f"{fit[0].id}: the model of {solver} could not be scored: {result.message}"))
            continue
        row = _describe_model(dataset_cases, fit_index) | result.value
        row |= {"solver": solver, "certified": all(run.record["row"]["verdict"] in CERTIFIED_VERDICTS for run in runs)}
        record = {"stamps": run_ids, "row": row}
        emit(StoreRecord("model", model_id, solver, position, key, "", runs[0].machine, record))


def _describe_model(dataset_cases: DatasetCases, fit_index: int) -> dict[str, Any]:
    """Every setting that distinguishes two models. `digest` covers the training and the test data."""
    fit = dataset_cases.fits[fit_index]
    multiclass = None
    if len(dataset_cases.parts) > 1:
        multiclass = "ovr" if dataset_cases.parts[0].negative is None else "ovo"
    return fit[0].problem.settings | {
        "name": fit[0].problem_columns["name"],
        "dataset": fit[0].problem_columns["dataset"],
        "class_weight": _format_class_weights(dataset_cases, fit),
        "multiclass": multiclass,
        "digest": dataset_cases.digest,
    }


def _format_class_weights(dataset_cases: DatasetCases, fit: list[BenchmarkCase]) -> str | None:
    """As in "setosa=2, versicolor=1, virginica=1"; None if every weight is 1."""
    weights = np.ones(len(dataset_cases.dataset.y))
    for subproblem, case in zip(dataset_cases.parts, fit, strict=True):
        weights[subproblem.rows] = case.problem.weights
    if np.all(weights == 1) or fit[0].problem.task != Task.CLASSIFICATION:
        return None
    labels, first_rows = np.unique(dataset_cases.dataset.y, return_index=True)
    return ", ".join(f"{label}={weight:.12g}" for label, weight in zip(labels, weights[first_rows], strict=True))


def _find_complete_fits(plan: Plan, store: Store) -> Iterator[tuple[DatasetCases, int, list[StoreRecord]]]:
    """Yields a data set's cases, the index of a fit, and one solver's runs on all the subproblems of that fit."""
    for dataset_cases in plan.iterate_dataset_cases():
        if not dataset_cases.has_models:
            continue
        for fit_index, fit in enumerate(dataset_cases.fits):
            runs_by_subproblem = [_get_runs_with_solutions(store, case) for case in fit]
            for solver in runs_by_subproblem[0]:
                if all(solver in runs for runs in runs_by_subproblem):
                    yield dataset_cases, fit_index, [runs[solver] for runs in runs_by_subproblem]


def _get_runs_with_solutions(store: Store, case: BenchmarkCase) -> dict[str, StoreRecord]:
    return {entry.name: entry for entry in store.read_entries(case.id) if entry.kind == "run" and has_solution(entry)}


def _score_solutions(fit_index: int, solutions: list[Solution], *, dataset_cases: DatasetCases) -> dict[str, Any]:
    fit = dataset_cases.fits[fit_index]
    bound_solutions = [solution.bind_problem(case.problem) for solution, case in zip(solutions, fit, strict=True)]
    return score_model(dataset_cases.dataset, dataset_cases.parts, bound_solutions)
