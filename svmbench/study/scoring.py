"""How well a whole model fits its training rows and its test rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..model.dataset import Dataset
from ..model.formulations.formulation import Task
from ..model.solution import Solution
from .multiclass import BinarySubproblem, compute_class_scores, compute_decision_values, find_support_rows


def score_model(dataset: Dataset, parts: Sequence[BinarySubproblem], solutions: Sequence[Solution]) -> dict[str, Any]:
    """The columns of `results.models` for the task of `solutions`; NaN where there is no test part, or no α."""
    support = find_support_rows(parts, solutions)
    scores: dict[str, Any] = {"n_support": np.nan if support is None else len(support)}
    assert solutions[0].problem
    task = solutions[0].problem.task
    for prefix, data in (("train", dataset), ("test", dataset.test)):
        values = compute_decision_values(parts, solutions, data.X) if data else np.empty(0)
        if task == Task.REGRESSION:
            scores[f"{prefix}_rmse"] = float(np.sqrt(np.mean((values[:, 0] - data.y) ** 2))) if data else np.nan
        elif task == Task.OUTLIER_DETECTION:
            scores[f"{prefix}_outliers"] = float(np.mean(values <= 0)) if data else np.nan
        elif data:
            predictions = np.unique(dataset.y)[compute_class_scores(parts, values.T).argmax(axis=1)]
            correct_count = int(np.sum(predictions == data.y))
            scores[f"{prefix}_accuracy"] = correct_count / len(data.y)
            scores |= {"test_correct": correct_count} if prefix == "test" else {}
        else:
            scores |= {"test_accuracy": np.nan, "test_correct": np.nan}
    return scores
