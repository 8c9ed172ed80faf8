"""Whether an estimator was fitted with a `sample_weight`. It does not record one, but its multipliers show it."""

from dataclasses import replace

import numpy as np

from ...analysis.reference import compute_reference
from ...analysis.verdicts.cost_fitting import fit_cost, fit_row_weights, measure_error
from ...analysis.verdicts.diagnosis import NEGATION_CAUSES
from ...analysis.verdicts.evaluation import evaluate_solution
from ...certificate.margins import compute_margin_scale, compute_model_margins
from ...model.verdicts import WRONG_THRESHOLD
from ..subproblem_evaluation import PartEvaluation
from ..trained_model import SolvedSplit, TrainedModel
from .parameter_fitting import fit_parameters

MAX_RESIDUAL = 1e-6  # of an equality or a bound that LIBSVM maintains exactly, relative to Σα


def may_have_row_weights(part: SolvedSplit, cause: str | None, trained: TrainedModel) -> bool:
    """Whether weights that `has_row_weights` cannot detect could explain an error whose likely cause is `cause`.

    Equal weights give the model of another C. Without bounded multipliers, some weights fit almost any model, and those
    of a class imitate a mistake in b, so only the negated optimum counts as evidence against them.
    """
    if part.solution.alpha is None or part.problem.loss == "l2":
        return not (cause or "").startswith(NEGATION_CAUSES)
    return _fits_other_cost(part, trained, WRONG_THRESHOLD)


def has_row_weights(worst: PartEvaluation, trained: TrainedModel, target: float) -> bool:
    """Equal weights do not count if the formulation has a C."""
    problem, solution = worst.part.problem, worst.part.solution
    if solution.alpha is None or problem.loss != "l1":
        return False
    if problem.formulation == "c-svc":
        is_explained = _is_explained(worst.part, trained, target, sample_weight=fit_row_weights(problem, solution))
        return is_explained and not _fits_other_cost(worst.part, trained, target)
    if not _violates_only_upper_bounds(worst, trained.tolerance.margin):
        return False
    error_with_optimal_b = measure_error(problem, replace(solution, b=worst.optimum.solution.b))
    if error_with_optimal_b <= min(WRONG_THRESHOLD, worst.evaluation.proved_error / 10):
        return False
    return not _fits_other_cost(worst.part, trained, target)


def _fits_other_cost(part: SolvedSplit, trained: TrainedModel, target: float) -> bool:
    problem = part.problem
    if "C" not in problem.settings:
        return False
    fitted = (
        {"C": fit_cost(problem, part.solution)} if problem.formulation == "c-svc" else fit_parameters([part], ["C"])
    )
    return fitted.get("C", problem.C) != problem.C and _is_explained(part, trained, target, **fitted)


def _is_explained(part: SolvedSplit, trained: TrainedModel, target: float, **changes: object) -> bool:
    """Whether the trainer's tolerance explains the error of `part` on its problem with these `changes`."""
    problem = part.problem.replace(**changes)
    evaluation = evaluate_solution(problem, part.solution, compute_reference(problem), target, trained.tolerance)
    return evaluation.unexplained_error <= target


def _violates_only_upper_bounds(worst: PartEvaluation, tol: float) -> bool:
    """Whether the KKT conditions fail, but those that do not depend on the weights hold.

    With nu, the weights of the rows without a multiplier matter too, so the weights themselves cannot be fitted.
    """
    problem, solution, certificate = worst.part.problem, worst.part.solution, worst.evaluation.certificate
    form, alpha = problem.form, solution.alpha
    assert alpha is not None and certificate is not None
    if alpha.min() < 0 or (not form.delta and abs(form.signs @ alpha) > MAX_RESIDUAL * alpha.sum()):
        return False
    margins = compute_model_margins(problem, alpha, None, solution.b)
    highest_support = margins.excess.max(where=alpha > 0, initial=-np.inf)
    lowest_other = margins.excess.min(where=alpha == 0, initial=np.inf)
    violation = (highest_support - lowest_other) / 2 if form.has_rho else max(highest_support, -lowest_other)
    limit = tol + WRONG_THRESHOLD * compute_margin_scale(problem, margins.rho, solution.b)
    return bool(violation <= limit and (certificate.repair > MAX_RESIDUAL or certificate.kkt_violation > 4 * limit))
