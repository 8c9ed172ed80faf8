"""The `Verification` of a model whose parts have been evaluated."""

from dataclasses import asdict, replace
from math import inf, nan
from typing import Any

from ..analysis.reference import compute_reference
from ..certificate.certificate import Certificate, compute_certificate
from ..certificate.gap import compute_relative_gap
from ..model.formulations import FORMULATIONS
from ..model.formulations.formulation import Task
from ..model.solution import Solution
from ..model.verdicts import Verdict
from ..numerics.arrays import Indices, Matrix
from .changed_predictions import PredictionComparison, count_changed_classes
from .explanation.setting_candidates import format_flags
from .library_models import DEFAULT_PARAMETERS
from .optimum_bounds import estimate_optimum
from .subproblem_evaluation import PartEvaluation
from .trained_model import TrainedModel
from .verification_result import Verification, sum_verifications


def compare_predictions(part_evaluations: list[PartEvaluation]) -> list[PredictionComparison | None]:
    """None for a classifier whose optimum is 0, since its optimal f is 0 and predicts nothing."""
    return [
        PredictionComparison.from_evaluation(part_evaluation)
        if part_evaluation.optimum.objective != 0 or part_evaluation.part.problem.task == Task.REGRESSION
        else None
        for part_evaluation in part_evaluations
    ]


def summarize_model(
    trained: TrainedModel,
    part_evaluations: list[PartEvaluation],
    comparisons: list[PredictionComparison | None],
    worst: PartEvaluation,
) -> Verification:
    parts = {
        trained.format_part_name(part_evaluation.part): _describe_part(trained, part_evaluation, comparison)
        for part_evaluation, comparison in zip(part_evaluations, comparisons, strict=True)
    }
    worst_name, row_count = trained.format_part_name(worst.part), len(trained.data.class_indices)
    whole = sum_verifications(parts, worst_name) if len(parts) > 1 else parts[worst_name]

    def select_rows(index: int, rows: Indices) -> Matrix:
        X, part = trained.data.X[rows], trained.parts[index]
        return X[:, part.rows] if part.problem.kernel == "precomputed" else X

    is_misread = any(part_evaluation.is_misread for part_evaluation in part_evaluations)
    if len(parts) > 1 and all(comparisons) and not is_misread:
        compared = list(filter(None, comparisons))
        whole = replace(whole, n_changed=count_changed_classes(trained.parts, compared, row_count, select_rows))
    return replace(whole, n_rows=row_count, notes=_list_notes(trained, whole, part_evaluations))


def _describe_part(
    trained: TrainedModel, part_evaluation: PartEvaluation, comparison: PredictionComparison | None
) -> Verification:
    problem, evaluation = part_evaluation.part.problem, part_evaluation.evaluation
    certificate = evaluation.certificate or Certificate()
    verification = Verification(
        **asdict(certificate),
        verdict=evaluation.verdict,
        message=evaluation.message,
        n_rows=problem.n,
        settings=problem.settings,
    )
    if not (optimum := part_evaluation.get_well_formed_optimum()):
        return verification
    lower = max(certificate.lower, optimum.lower)
    has_max_change = problem.task == Task.REGRESSION and not part_evaluation.is_own_reference
    return replace(
        verification,
        lower=lower,
        gap=compute_relative_gap(lower, certificate.upper, certificate.zero_scale),
        w_error=evaluation.w_error,
        optimum=optimum.objective,
        optimum_gap=optimum.certificate.gap if optimum.certificate else inf,
        excess=max(evaluation.primal_error, 0.0),
        n_changed=comparison.changed_count if comparison and problem.task != Task.REGRESSION else None,
        max_change=comparison.max_change if comparison and has_max_change else nan,
        **_compare_with_free_intercept(trained, part_evaluation),
    )


def _compare_with_free_intercept(trained: TrainedModel, part_evaluation: PartEvaluation) -> dict[str, Any]:
    """Far from the origin, the optimum with a penalised intercept can be a poor SVM."""
    problem, solution = part_evaluation.part.problem, part_evaluation.part.solution
    if problem.intercept == "penalized":
        problem = problem.replace(intercept="free")
    elif trained.bias:
        assert solution.w is not None
        problem = problem.replace(X=problem.X[:, :-1], intercept="free")
        solution = Solution(w=solution.w[:-1], b=solution.w[-1] * trained.bias)
    else:
        return {}
    if trained.is_large and problem.loss != "hard":
        start = Solution(part_evaluation.optimum.solution.alpha, solution.w, solution.b)
        optimum = estimate_optimum(problem, start)
    else:
        optimum = compute_reference(problem).objective
    objective = compute_certificate(problem, solution, residuals=False)[0].primal
    return {"free_intercept_ratio": objective / optimum, "free_intercept_optimum": optimum} if optimum > 0 else {}


def _list_notes(
    trained: TrainedModel, verification: Verification, part_evaluations: list[PartEvaluation]
) -> tuple[str, ...]:
    notes = list(trained.notes)
    C = trained.parts[0].problem.C
    if trained.cost_factor != 1:
        notes.append(f"LIBLINEAR's squared loss has no factor ½, so its C = {C / trained.cost_factor:g} is {C:g} here")
    assumed = {name: trained.trainer_settings[name] for name in (*DEFAULT_PARAMETERS, "tol") if name in trained.assumed}
    if assumed and verification.verdict != Verdict.OPTIMAL:
        notes.append(f"the model does not record {' or '.join(assumed)}; assumed {format_flags(assumed)}")
    is_primal_only = trained.parts[0].solution.alpha is None
    # The support vectors of a classifier confirm its rows and labels, but nothing confirms targets.
    is_data_unconfirmed = is_primal_only or trained.parts[0].problem.task == Task.REGRESSION
    if is_data_unconfirmed and verification.verdict == Verdict.WRONG:
        notes.append("assumed that the model was trained on this X and y, with the same scaling of both")
    if is_primal_only and "sample_weight" in trained.assumed and verification.verdict == Verdict.INACCURATE:
        notes.append("an estimator does not record sample_weight; assumed that it had none")
    if verification.zero_scale:
        subject = "the optimum of a pair of classes" if verification.parts else "the optimum"
        explanation = FORMULATIONS[trained.data.formulation].zero_explanation
        notes.append(f"{subject} is 0, so errors are relative to {verification.zero_scale:.3g}: {explanation}")
    if any(part.scale < 0 for part in trained.parts):
        notes.append(
            "the trainer divided its solution by a ρ that is negative, within its tolerance, which reverses the "
            "predictions; the solution was evaluated as it was before that division"
        )
    if trained.projection_size:
        notes.append(
            "rounding, as in float32, left the kernel matrix asymmetric or indefinite; the model was evaluated on the "
            f"nearest valid one, whose entries differ by {trained.projection_size:.1e} at most"
        )
    if any(part_evaluation.is_own_reference for part_evaluation in part_evaluations):
        notes.append(
            "where the model's own multipliers prove the target, it is its own reference, so no change in its "
            "predictions is measured; a smaller target measures that"
        )
    return tuple(notes)
