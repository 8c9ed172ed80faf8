"""How the optimum's predictions on the training rows differ from a model's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..analysis.reference import compute_b_interval
from ..certificate.margins import compute_decision_values
from ..model.solution import Solution
from ..model.verdicts import WRONG_THRESHOLD
from ..numerics.arrays import Array, Indices, Matrix
from ..study.multiclass import ClassSplit, compute_class_scores
from .subproblem_evaluation import PartEvaluation

type ScoreFunction = Callable[[Sequence[ClassSplit], list[Array]], Array]  # from each part's f to (rows, classes)


@dataclass(frozen=True)
class PredictionComparison:
    """A model and the optimal model that is nearest to it, on one problem.

    values: (2, n), f(x) of the two on the problem's rows. resolution: the size of f that rounding can cause.
    scales: (2,), the divisor of each f in the trainer's convention, which for nu-SVC is its ρ.
    """

    solutions: tuple[Solution, Solution]
    values: Array
    resolution: float
    scales: Array

    @classmethod
    def from_evaluation(cls, part_evaluation: PartEvaluation) -> PredictionComparison | None:
        """None if there is no accurate optimum to compare with."""
        optimum, problem = part_evaluation.get_well_formed_optimum(), part_evaluation.part.problem
        if not (optimum and optimum.certificate and optimum.certificate.gap <= WRONG_THRESHOLD):
            return None
        assert optimum.margins is not None and part_evaluation.margins is not None
        solution = part_evaluation.part.solution.normalize(problem)
        # Where many b are optimal, another choice among them is no change. These are the best b for the reference's w,
        # not the wider interval that must hold the exact ones if it has not converged.
        b = np.clip(solution.b, *compute_b_interval(problem, replace(optimum, converged=True)))
        own_values = part_evaluation.own_values
        values = np.array([
            compute_decision_values(problem, part_evaluation.margins) if own_values is None else own_values,
            compute_decision_values(problem, optimum.margins) + (b - optimum.solution.b),
        ])  # fmt: skip
        nearest, resolution = replace(optimum.solution, b=b, problem=problem), float(optimum.margins.resolution.max())
        scales = np.abs([part_evaluation.part.scale, optimum.margins.rho if problem.formulation == "nu-svc" else 1])
        return cls((solution, nearest), _resolve_zeros(values, resolution), resolution, scales)

    @property
    def changed_count(self) -> int:
        return int(np.count_nonzero((self.values[0] > 0) != (self.values[1] > 0)))

    @property
    def max_change(self) -> float:
        return float(np.abs(self.values[0] - self.values[1]).max())

    def compute_values(self, X: Matrix) -> Array:
        """Like `values`, for other rows."""
        return _resolve_zeros(np.array([solution.decision_function(X) for solution in self.solutions]), self.resolution)


def count_changed_classes(
    splits: Sequence[ClassSplit],
    comparisons: Sequence[PredictionComparison],
    row_count: int,
    select_rows: Callable[[int, Indices], Matrix],
    compute_scores: ScoreFunction = compute_class_scores,
) -> int:
    """The rows whose class changes, in a model with a part for each of `splits`.

    `select_rows(index, rows)` gives those rows of the data as the part `index` takes them.
    """
    rows = _find_contested_rows(splits, comparisons, row_count)
    if len(rows) == 0:
        return 0
    part_values = []
    for index, (split, comparison) in enumerate(zip(splits, comparisons, strict=True)):
        is_own, values = np.isin(rows, split.rows, kind="table"), np.empty((2, len(rows)))
        values[:, is_own] = comparison.values[:, np.searchsorted(split.rows, rows[is_own])]  # these are more accurate
        if not is_own.all():
            values[:, ~is_own] = comparison.compute_values(select_rows(index, rows[~is_own]))
        part_values.append(values / comparison.scales[:, None])
    scores, optimal_scores = (compute_scores(splits, [values[side] for values in part_values]) for side in (0, 1))
    predictions = scores.argmax(axis=1)  # a tied vote goes to the earlier class, as in LIBSVM
    if splits[0].negative is not None:
        return int(np.count_nonzero(predictions != optimal_scores.argmax(axis=1)))
    # Decision values that tie at the optimum differ by rounding alone.
    chosen_scores = np.take_along_axis(optimal_scores, predictions[:, None], axis=1)[:, 0]
    return int(np.count_nonzero(~np.isclose(chosen_scores, optimal_scores.max(axis=1), rtol=1e-12, atol=1e-12)))


def _find_contested_rows(
    splits: Sequence[ClassSplit], comparisons: Sequence[PredictionComparison], row_count: int
) -> Indices:
    """A row that each of its own parts classifies correctly keeps its class, whatever the other parts say."""
    is_covered, has_error = np.zeros((2, row_count), bool)
    for split, comparison in zip(splits, comparisons, strict=True):
        problem = comparison.solutions[0].problem
        assert problem is not None
        is_covered[split.rows] = True
        has_error[split.rows] |= (comparison.values * problem.y <= 0).any(axis=0)
    return np.flatnonzero(has_error | ~is_covered)


def _resolve_zeros(values: Array, resolution: float) -> Array:
    """Within rounding of 0, the optimum's f gets the model's sign."""
    return np.array([values[0], np.where(np.abs(values[1]) <= resolution, np.sign(values[0]) * resolution, values[1])])
