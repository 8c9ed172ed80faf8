"""Each part of a trained model, evaluated on its own problem."""

from dataclasses import dataclass, replace
from math import inf

import numpy as np

from ..analysis.reference import Reference, compute_reference
from ..analysis.verdicts.evaluation import Evaluation, evaluate_solution, is_loss_wrong
from ..analysis.verdicts.rounding import FLOAT32_ROUNDING
from ..certificate.certificate import compute_certificate
from ..certificate.margins import Margins, compute_decision_values, compute_margin_scale
from ..model.verdicts import Status, Verdict, get_severity
from ..numerics.arrays import Array, Indices, U
from .optimum_bounds import bound_optimum
from .trained_model import SolvedSplit, TrainedModel

SAMPLE_ROW_COUNT = 500  # the rows on which an estimator's own predictions are checked first


@dataclass(frozen=True)
class PartEvaluation:
    """`own_values` is the estimator's own f(x) on the part's rows, if that is not the f that was read from it."""

    index: int
    part: SolvedSplit
    optimum: Reference
    evaluation: Evaluation
    margins: Margins | None  # the model's
    own_values: Array | None = None

    @property
    def is_misread(self) -> bool:
        return self.own_values is not None

    @property
    def is_own_reference(self) -> bool:
        """Whether `bound_optimum` took the model itself as the reference, so that comparing them measures nothing."""
        return self.margins is not None and self.optimum.margins is self.margins

    @property
    def severity(self) -> tuple[int, bool, float, float]:
        """Orders the parts of a model; the largest gives the verdict of the whole."""
        evaluation = self.evaluation
        is_inaccurate = evaluation.verdict == Verdict.INACCURATE
        return get_severity(evaluation.verdict), is_inaccurate, evaluation.unexplained_error, evaluation.gap

    def get_well_formed_optimum(self) -> Reference | None:
        """The reference, if both it and the model have margins that can be compared."""
        certificate = self.evaluation.certificate
        is_comparable = certificate is not None and not certificate.defect and self.optimum.margins is not None
        return self.optimum if is_comparable else None


def evaluate_parts(trained: TrainedModel, target: float) -> list[PartEvaluation]:
    part_evaluations = []
    for index, part in enumerate(trained.parts):
        certificate, margins = compute_certificate(part.problem, part.solution, residuals=False)
        if trained.is_large and margins is not None:
            optimum = bound_optimum(part.problem, part.solution, certificate, margins, target)
        else:
            optimum = compute_reference(part.problem)
        evaluation = evaluate_solution(part.problem, part.solution, optimum, target, trained.tolerance)
        part_evaluations.append(PartEvaluation(index, part, optimum, evaluation, margins))
    return _check_readings(part_evaluations, trained)


def _check_readings(part_evaluations: list[PartEvaluation], trained: TrainedModel) -> list[PartEvaluation]:
    """The verdict holds for the coefficients that were read. It holds for the estimator only if it predicts by them.

    LIBSVM can take longer to predict its training rows than to train, so all are compared only if a sample differs.
    """
    if trained.decision_function is None:
        return part_evaluations
    n = len(trained.data.class_indices)
    sample = np.sort(np.random.default_rng(0).permutation(n)[:SAMPLE_ROW_COUNT])
    values = trained.decision_function(sample)
    if not any(_find_differences(part, trained, sample, values).size for part in part_evaluations):
        return part_evaluations
    all_rows = np.arange(n)
    values = trained.decision_function(all_rows)
    return [
        _report_misreading(
            part_evaluation, trained, values[part_evaluation.part.rows, part_evaluation.index], differences
        )
        if (differences := _find_differences(part_evaluation, trained, all_rows, values)).size
        else part_evaluation
        for part_evaluation in part_evaluations
    ]


def _find_differences(part_evaluation: PartEvaluation, trained: TrainedModel, rows: Indices, values: Array) -> Array:
    """The differences beyond rounding between the part's f(x) and the estimator's `values` on `rows` of the data."""
    part = part_evaluation.part
    if part_evaluation.margins is None or not part_evaluation.get_well_formed_optimum():
        return np.empty(0)
    _, own_rows, value_rows = np.intersect1d(part.rows, rows, assume_unique=True, return_indices=True)
    with np.errstate(all="ignore"):
        read_values = compute_decision_values(part.problem, part_evaluation.margins)[own_rows]
        differences: Array = np.abs(read_values - values[value_rows, part_evaluation.index])
    return differences[~(differences <= _bound_rounding(part, trained, own_rows))]


def _report_misreading(
    part_evaluation: PartEvaluation, trained: TrainedModel, own_values: Array, differences: Array
) -> PartEvaluation:
    problem, solution = part_evaluation.part.problem, part_evaluation.part.solution
    message = (
        f"the estimator's {trained.decision_method} is not the function that its coefficients define: they differ on "
        f"{len(differences)} of {problem.n} rows, by up to {differences.max():.3g}"
    )
    if problem.kernel == "precomputed" and not trained.data.weights.all():
        message += " (scikit-learn reads the wrong columns of a kernel matrix after dropping rows of weight 0)"
    optimum = part_evaluation.optimum.upper
    is_wrong = solution.status == Status.OPTIMAL and is_loss_wrong(problem, own_values, optimum, trained.tolerance)
    certificate = part_evaluation.evaluation.certificate
    assert certificate is not None
    certificate = replace(certificate, upper=inf, gap=inf, w_error=inf, primal=np.nan)
    certificate = replace(certificate, primal_floor=problem.form.trivial_lower_bound)
    evaluation = Evaluation(
        Verdict.WRONG if is_wrong else Verdict.UNDECIDED, message, gap=inf, w_error=inf, certificate=certificate
    )
    return replace(part_evaluation, evaluation=evaluation, own_values=own_values)


def _bound_rounding(part: SolvedSplit, trained: TrainedModel, rows: Indices) -> Array:
    """How far two correct evaluations of f(x) on `rows` can differ, generously. w·x may be taken in float32."""
    problem, solution = part.problem, part.solution.normalize(part.problem)
    unit = compute_margin_scale(problem, part.scale, solution.b)
    if solution.dual_coef is None:
        assert solution.w is not None
        return np.asarray(32 * FLOAT32_ROUNDING * (abs(problem.X[rows]) @ np.abs(solution.w) + abs(solution.b) + unit))
    lengths, sizes = np.sqrt(np.abs(problem.k.diagonal(problem.X))), np.abs(solution.dual_coef)
    term_sums = lengths[rows] * (sizes @ lengths) + abs(solution.b)
    projection_error = trained.projection_size * sizes.sum()
    return np.asarray(1e-6 * unit + (1e4 * U + 30 * trained.row_rounding) * term_sums + projection_error)
