"""From a suite's problem grids to validated problems, one data set at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import nan
from typing import Any

import numpy as np

from ...errors import InvalidInput, SvmbenchError
from ...model.dataset import Dataset
from ...model.formulations import get_loading_task
from ...model.gamma import resolve_gamma
from ...model.problem import Problem
from ...model.validation import resolve_class_weights
from ...model.warm_start import validate_path
from ...numerics.arrays import Array, as_matrix
from ...registry import parse_spec
from ...results.hashing import hash_arrays, hash_problem, hash_values
from ...study.multiclass import BinarySubproblem, build_single_part, split_into_subproblems
from .recorded_data import HashMismatch, open_source
from .schema import ProblemGrid

_PROBLEM_KEYS = ("formulation", "kernel", "gamma", "degree", "coef0", "intercept", "loss", "nu", "epsilon", "C")
_SETTING_COLUMNS = ("loss", "kernel", "C", "gamma", "intercept", "nu", "epsilon")
LOADING_LISTS = ("positive", "scale", "subsample", "seed")
_LOADING_VALUES = ("label", "missing", "drop", "encode", "test", "split")


@dataclass(frozen=True, eq=False)
class BenchmarkCase:
    """A problem, its readable id, and the columns that describe it in the tables. `matrix_hash` is the hash of X.

    `may_store_rows` is whether the results may contain X and y, for a figure. A case that is a whole path has its
    increasing values of C in `path`, and the largest in `problem`.
    """

    id: str
    problem: Problem
    problem_columns: dict[str, Any]
    matrix_hash: str
    digest: str
    may_store_rows: bool = False
    path: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class DatasetCases:
    """One data set under one ProblemGrid. `fits` has a list for each setting, with a case for each part."""

    dataset: Dataset
    parts: list[BinarySubproblem]
    fits: list[list[BenchmarkCase]]
    seed: int | None = None

    @cached_property
    def digest(self) -> str:
        """Of the rows and the labels, those of the test part included."""
        sets = filter(None, [self.dataset, self.dataset.test])
        return hash_arrays(*(array for item in sets for array in (item.X, np.asarray(item.y, dtype=str))))

    @property
    def has_models(self) -> bool:
        return self.dataset.test is not None or len(self.parts) > 1


def generate_dataset_cases(grid: ProblemGrid, skipped: dict[str, str]) -> Iterator[DatasetCases]:
    """An optional data set that cannot be loaded is added to `skipped`, with the reason."""
    from ...data.loading import load  # imports the file readers, which a Dask worker does not need

    values = {key: getattr(grid, key) for key in _LOADING_VALUES if getattr(grid, key) is not None}
    # Each formulation has its own variant of the grid, since it decides how the data is read.
    variants = [grid.model_copy(update={"formulation": [name]}) for name in grid.formulation or []] or [grid]
    for source, options, variant in product(grid.data, _list_combinations(grid, LOADING_LISTS), variants):
        task = get_loading_task(variant.formulation[0]) if variant.formulation else None
        try:
            with open_source(source) as opened, open_source(grid.test) as test:
                arguments = values | options | {"test": test, "task": task}
                dataset = opened if isinstance(opened, Problem) else load(opened, **arguments)
        except SvmbenchError as error:
            if not grid.optional or isinstance(error, HashMismatch):
                raise
            skipped[str(source)] = str(error)
            continue
        if isinstance(dataset, Problem):
            if values or options:
                raise InvalidInput(f"{next(iter(values | options))} applies to a data set, not to a Problem")
            yield _build_problem_cases(variant, dataset)
            continue
        dataset = dataset if dataset.name else replace(dataset, name=grid.name or "data")
        inline_options = parse_spec(opened)[1] if isinstance(opened, str) else {}
        yield replace(_build_dataset_cases(variant, dataset), seed=(options | inline_options).get("seed", 0))


def _list_combinations(grid: ProblemGrid, keys: tuple[str, ...]) -> list[dict[str, Any]]:
    lists = {key: getattr(grid, key) for key in keys if getattr(grid, key)}
    return [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]


def _list_problem_settings(grid: ProblemGrid) -> list[dict[str, Any]]:
    """A path is represented by its problem at the largest C."""
    if not grid.path:
        return _list_combinations(grid, _PROBLEM_KEYS)
    if len(set(grid.C or [])) < 2:
        raise InvalidInput("path needs at least two values of C, as in C = [0.1, 1, 10]")
    assert grid.C
    return _list_combinations(grid.model_copy(update={"C": [max(grid.C)]}), _PROBLEM_KEYS)


def _build_problem_cases(grid: ProblemGrid, base_problem: Problem) -> DatasetCases:
    name, is_precomputed = grid.name or "problem", base_problem.kernel == "precomputed"
    dataset = Dataset(base_problem.X, base_problem.labels, name, is_precomputed, task=base_problem.task)
    weighting = {"class_weight": grid.class_weight} if grid.class_weight else {}
    changes = [item | weighting for item in _list_problem_settings(grid)]
    problems = [base_problem.replace(**item) if item else base_problem for item in changes]
    parts = [build_single_part(dataset)]
    return DatasetCases(dataset, parts, [[case] for case in _build_cases(grid, parts[0], problems)])


def _build_dataset_cases(grid: ProblemGrid, dataset: Dataset) -> DatasetCases:
    setting_combinations = _list_problem_settings(grid)
    if grid.formulation and get_loading_task(grid.formulation[0]):
        parts, weights = [build_single_part(dataset)], np.ones(len(dataset.y))
        if grid.class_weight is not None:
            raise InvalidInput(f"{grid.formulation[0]} has no classes, so it takes no class_weight")
    else:
        parts = split_into_subproblems(dataset, grid.multiclass)
        weights = _compute_row_weights(dataset, grid.class_weight)
    for settings in setting_combinations:
        kernel = settings.setdefault("kernel", "precomputed" if dataset.precomputed else "linear")
        if dataset.precomputed and kernel != "precomputed":
            raise InvalidInput(f"{dataset.name} holds a kernel matrix, so its kernel is precomputed, not {kernel}")
        if kernel not in ("linear", "precomputed"):
            # All parts share one kernel, and `weights` are class weights, so "scale" uses the unweighted whole.
            settings["gamma"] = resolve_gamma(settings.get("gamma"), kernel, as_matrix(dataset.X))
    columns = [
        _build_cases(grid, part, list(_generate_problems(part.dataset, weights[part.rows], setting_combinations)))
        for part in parts
    ]
    return DatasetCases(dataset, parts, [list(fit) for fit in zip(*columns, strict=True)])


def _generate_problems(data: Dataset, weights: Array, setting_combinations: list[dict[str, Any]]) -> Iterator[Problem]:
    """Problems that differ only in C share their arrays, and the check of their kernel."""
    problem, previous_settings = None, None
    for settings in setting_combinations:
        other_settings = {key: value for key, value in settings.items() if key != "C"}
        if problem and other_settings == previous_settings and problem.loss != "hard":
            problem = problem.replace(C=settings.get("C", problem.C))
        else:
            X = problem.X if problem and not problem.projection_size else data.X
            problem = Problem(X, data.y, sample_weight=weights, **settings)
        previous_settings = other_settings
        yield problem


def _compute_row_weights(dataset: Dataset, class_weight: Any) -> Array:
    """(n,): the weight of each row's class, resolved on the whole data set."""
    classes, class_indices, counts = np.unique(dataset.y, return_inverse=True, return_counts=True)
    return resolve_class_weights(class_weight, classes.tolist(), counts.astype(float))[class_indices]


def _build_cases(grid: ProblemGrid, part: BinarySubproblem, problems: list[Problem]) -> list[BenchmarkCase]:
    cases, hashes, description = [], dict[int, str](), part.whole.describe()
    for problem in problems:
        matrix_hash = hashes[id(problem.X)] = hashes.get(id(problem.X)) or hash_arrays(problem.X)
        settings = problem.settings
        problem_columns = {
            "name": grid.name,
            "dataset": part.whole.name,
            "part": part.name,
            "n": problem.n,
            "d": problem.d,
            **{key: settings.get(key, nan) for key in _SETTING_COLUMNS},
            "formulation": problem.formulation,
            "description": description,
            "ranked": grid.ranked,
        }
        digest, path = hash_problem(problem, matrix_hash), tuple[float, ...]()
        words = [part.whole.name, f"({part.name})" if part.name else "", _format_settings(problem)]
        if grid.path:
            path = tuple(sorted(set(validate_path(problem, grid.C))))
            digest = hash_values(digest, path)
            words.append(f"path of {len(path)} from C={path[0]:.4g}")
        case_id = " ".join(filter(None, words))
        cases.append(BenchmarkCase(case_id, problem, problem_columns, matrix_hash, digest, path=path))
    return cases


def _format_settings(problem: Problem) -> str:
    """As in "l1 C=1 rbf gamma=0.5"."""
    words = [
        value
        if key in ("formulation", "loss", "kernel")
        else f"{key}={value if isinstance(value, str) else format(value, '.4g')}"
        for key, value in problem.settings.items()
        if value != "free"
    ]
    return " ".join([*words, "weighted"] if problem.is_weighted else words)
