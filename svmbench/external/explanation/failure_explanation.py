"""Why a model is not optimal: a setting that it does not record, an iteration limit, or a mistake.

`wrong` never rests on an assumed setting. Where it would, these functions raise InvalidInput and name the setting.
`sample_weight` is part of the data, not a setting: unless the model shows weights, a `wrong` only mentions them.
"""

from dataclasses import replace
from math import fsum

from ...analysis.reference import compute_reference
from ...analysis.verdicts.cost_fitting import CLOSE_FIT
from ...analysis.verdicts.diagnosis import MIN_IMPROVEMENT, find_likely_cause
from ...analysis.verdicts.evaluation import evaluate_solution
from ...analysis.verdicts.violations import OptimumBounds, find_worst_violation, format_relative_error
from ...certificate.margins import compute_margin_scale
from ...errors import InvalidInput
from ...model.verdicts import WRONG_THRESHOLD, Status, Verdict
from ..subproblem_evaluation import PartEvaluation, evaluate_parts
from ..trained_model import TrainedModel
from .setting_candidates import Candidate, ModelReader, format_flags, generate_candidates
from .weight_detection import has_row_weights, may_have_row_weights

LOOSER_TOLERANCES = (0.01, 0.1, 0.5)
STOP_ERROR_FACTOR = 10  # the error at an iteration limit varies by about this much from run to run
# No search covers every value of these together with the others, so `wrong` needs them given.
_REQUIRED_SETTINGS = ("C", "nu", "epsilon", "kernel", "gamma", "degree", "coef0")


def explain_failures(
    trained: TrainedModel, part_evaluations: list[PartEvaluation], reread_model: ModelReader, target: float
) -> list[PartEvaluation]:
    """`part_evaluations`, with the likely cause in the message of the worst."""
    if any(part_evaluation.is_misread for part_evaluation in part_evaluations):
        return part_evaluations
    part_evaluations = [
        _allow_iteration_limit(part_evaluation, trained, target) for part_evaluation in part_evaluations
    ]
    worst = max(part_evaluations, key=lambda part_evaluation: part_evaluation.severity)
    if worst.evaluation.verdict not in (Verdict.WRONG, Verdict.INACCURATE) or not worst.get_well_formed_optimum():
        return part_evaluations
    part, evaluation = worst.part, worst.evaluation
    is_wrong = evaluation.verdict == Verdict.WRONG
    is_explained = not is_wrong and evaluation.unexplained_error <= target
    # Multipliers prove that the solver met its tolerance on this problem. A w alone only makes that possible.
    is_suspect = not is_explained or (part.solution.alpha is None and evaluation.proved_error > WRONG_THRESHOLD)
    if not is_suspect and part.solution.alpha is not None:
        return part_evaluations
    # The search for a cause takes many solves, which a small error in a large model does not justify.
    if trained.is_large and not is_wrong and evaluation.proved_error <= WRONG_THRESHOLD:
        return part_evaluations
    if "sample_weight" in trained.assumed and has_row_weights(worst, trained, target):
        raise InvalidInput(
            f"an estimator does not record sample_weight. Without it {evaluation.violation}, but its multipliers "
            "fit weighted rows; pass the sample_weight that it was fitted with"
        )

    candidates = _reject_close_fits(worst, trained, reread_model, target, with_weights=is_suspect)
    missing = [name for name in _REQUIRED_SETTINGS if name in trained.assumed]
    cause = None
    if not is_explained and part.solution.status == Status.OPTIMAL:
        # Without α, each other problem costs a solve, which an error under 1% does not justify.
        vary_problem = not missing and (is_wrong or part.solution.alpha is not None)
        threshold = WRONG_THRESHOLD if is_wrong else CLOSE_FIT
        cause = find_likely_cause(part.problem, part.solution, threshold, worst.optimum, vary_problem)
    if not cause and missing and (is_wrong or evaluation.proved_error > WRONG_THRESHOLD):
        raise _build_missing_settings_error(worst, trained, missing, candidates)
    if not cause and is_wrong:
        _reject_loose_fits(worst, trained, reread_model, target, candidates)
    message = f"{evaluation.message}; likely cause: {cause}" if cause else evaluation.message
    if is_wrong and "sample_weight" in trained.assumed and may_have_row_weights(part, cause, trained):
        message += "; if it was fitted with sample_weight, pass that too"
    explained = replace(worst, evaluation=replace(evaluation, message=message))
    return [explained if part_evaluation is worst else part_evaluation for part_evaluation in part_evaluations]


def _allow_iteration_limit(part_evaluation: PartEvaluation, trained: TrainedModel, target: float) -> PartEvaluation:
    """A trainer that warned of its iteration limit made no claim of success, though its file looks the same."""
    part, optimum = part_evaluation.part, part_evaluation.get_well_formed_optimum()
    certificate = part_evaluation.evaluation.certificate
    if part_evaluation.evaluation.verdict != Verdict.WRONG or optimum is None or certificate is None:
        return part_evaluation
    if certificate.repair > WRONG_THRESHOLD:  # every iterate is feasible
        return part_evaluation
    bounds = OptimumBounds(optimum.lower, optimum.upper, certificate.zero_scale)
    stop_errors = [
        find_worst_violation(part.problem, stop, bounds).size for stop in trained.simulate_stops(part.problem)
    ]
    if part_evaluation.evaluation.proved_error > STOP_ERROR_FACTOR * max(stop_errors, default=0.0):
        return part_evaluation
    if find_likely_cause(part.problem, part.solution, WRONG_THRESHOLD, optimum, vary_problem=False):
        return part_evaluation
    stopped = replace(part.solution, status=Status.STOPPED)
    evaluation = evaluate_solution(part.problem, stopped, optimum, target, trained.tolerance)
    reason = "the trainer can reach its iteration limit on this problem, and its file does not record whether it did"
    return replace(part_evaluation, evaluation=replace(evaluation, message=f"{evaluation.message}; {reason}"))


def _reject_close_fits(
    worst: PartEvaluation, trained: TrainedModel, reread_model: ModelReader, target: float, with_weights: bool
) -> list[Candidate]:
    """Raise if other settings remove nearly all of the error. Return the candidates that were tried."""
    is_wrong, has_alpha = worst.evaluation.verdict == Verdict.WRONG, worst.part.solution.alpha is not None
    present = Candidate({}, trained)  # its error costs a solve, so it is computed only if there is a candidate

    def is_close_fit(candidate: Candidate) -> bool:
        error_limit = min(present.error / MIN_IMPROVEMENT, WRONG_THRESHOLD if is_wrong else CLOSE_FIT)
        if has_alpha and candidate.error > error_limit:
            part_evaluations = evaluate_parts(candidate.trained, target)
            return all(part_evaluation.evaluation.unexplained_error <= target for part_evaluation in part_evaluations)
        # Enough free values fit any short w.
        is_overdetermined = has_alpha or worst.part.problem.d >= candidate.fitted_value_count + 2
        return candidate.error <= error_limit and (is_wrong or is_overdetermined)

    candidates, best = [], None
    for candidate in generate_candidates(trained, reread_model, worst.index, with_weights):
        if not is_close_fit(candidate):
            candidates.append(candidate)
        elif best is None or candidate.error < best.error / 10:  # later candidates change more settings
            best = candidate
            if best.error <= CLOSE_FIT:
                break
    if best and trained.assumed.issuperset(best.settings):
        raise _build_fit_error(worst, best)
    # A best fit that contradicts the given C is a mistake in C, which class weights would only hide.
    return [] if best else [candidate for candidate in candidates if trained.assumed.issuperset(candidate.settings)]


def _reject_loose_fits(
    worst: PartEvaluation, trained: TrainedModel, reread_model: ModelReader, target: float, candidates: list[Candidate]
) -> None:
    """Raise if the model is not `wrong` under other settings."""
    # Only multipliers show which tolerance a model meets; a loose one would excuse almost any w.
    if "tol" in trained.assumed and worst.part.solution.alpha is not None:
        assert worst.optimum.margins is not None
        margin_scale = compute_margin_scale(worst.part.problem, worst.optimum.margins.rho, worst.optimum.solution.b)
        tolerances = [tol for tol in LOOSER_TOLERANCES if tol <= margin_scale / 2]
        candidates = [*(Candidate({"tol": tol}, reread_model({"tol": tol})) for tol in tolerances), *candidates]
    for candidate in candidates:
        if all(
            part_evaluation.evaluation.verdict != Verdict.WRONG
            for part_evaluation in evaluate_parts(candidate.trained, target)
        ):
            raise _build_fit_error(worst, candidate)


def _build_fit_error(worst: PartEvaluation, candidate: Candidate) -> InvalidInput:
    optimum = fsum(compute_reference(part.problem).objective for part in candidate.trained.parts)
    is_liblinear_option = candidate.settings.get("intercept") == "free"  # for a plain file that is the default
    return InvalidInput(
        f"the model does not record {' or '.join(candidate.settings)}. With the default, "
        f"{worst.evaluation.violation}, but it fits {format_flags(candidate.settings)}"
        f"{", which is LIBLINEAR's -R" if is_liblinear_option else ''} (optimum {optimum:.7g}); "
        "give the settings that it was trained with"
    )


def _build_missing_settings_error(
    worst: PartEvaluation, trained: TrainedModel, names: list[str], candidates: list[Candidate]
) -> InvalidInput:
    settings = trained.trainer_settings
    flags = format_flags({name: settings[name] for name in names})
    # Class weights bring any model somewhat nearer, so they are named only if they fit it well.
    plausible = [fit for fit in candidates if "class_weight" not in fit.settings or fit.error <= WRONG_THRESHOLD]
    best = min(plausible, key=lambda candidate: candidate.error, default=None)
    nearest = "no other value fits"
    if best and best.error < worst.evaluation.gap / 2:
        nearest = f"it fits {format_flags(best.settings)} better (off by {format_relative_error(best.error)})"
    return InvalidInput(
        f"the model does not record {' or '.join(names)}. With the default {flags}, {worst.evaluation.violation}, and "
        f"{nearest}; give the settings that it was trained with"
    )
