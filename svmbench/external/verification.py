"""`verify`: how far a trained model is from the optimum, and what the optimum would predict differently."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any

from ..errors import InvalidInput
from ..model.solution import Solution
from ..model.verdicts import DEFAULT_TARGET, WRONG_THRESHOLD
from ..numerics.progress import show_progress
from .changed_predictions import PredictionComparison
from .explanation.failure_explanation import explain_failures
from .model_loading import read_model, validate_settings
from .model_summary import compare_predictions, summarize_model
from .subproblem_evaluation import PartEvaluation, evaluate_parts
from .trained_model import TrainedModel, TrainingDataMismatch
from .verification_result import Verification, sum_verifications

if TYPE_CHECKING:
    from .sklearn_wrappers import Wrapper


@dataclass(frozen=True)
class _Outcome:
    """`worst` is the part that gives the verdict. `binary` is set for a single SVM that has an optimum to compare."""

    verification: Verification
    worst: PartEvaluation
    binary: tuple[TrainedModel, PredictionComparison] | None = None


@dataclass(frozen=True)
class _Context:
    """What encloses an estimator. `callers` holds the (model, X, y) of it and of each wrapper around it."""

    target: float
    callers: tuple[tuple[Any, Any, Any], ...] = ()
    member_count: int = 1  # the estimators of its kind in the whole model

    def require_training_rows(self) -> None:
        from .sklearn_pipelines import require_recoverable_rows

        for caller in self.callers:
            require_recoverable_rows(*caller)


@show_progress("verifying")
def verify(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    target: float = DEFAULT_TARGET,
    sample_weight: Any = None,
    **user_settings: Any,
) -> Verification:
    """Evaluate a trained model on the problem that it was asked to solve. docs/verification.md has the details.

    Parameters
    ----------
    model
        A fitted estimator like those of `sklearn.svm`, an SGDClassifier or a CertifiedSVC, alone or inside any
        Pipeline, search, OneVsRestClassifier, OneVsOneClassifier, CalibratedClassifierCV, TransformedTargetRegressor or
        MultiOutputRegressor; a Solution; a mapping with w, alpha or dual_coef, and b; or the path of a LIBSVM,
        LIBLINEAR, SVMlight, OpenCV or plain model file.
    X, y
        The training data, in its original order. A one-class model needs no `y`.
    target
        The relative gap within which the verdict is `optimal`.
    sample_weight
        The row weights that the model was trained with. An estimator does not record them.
    **user_settings
        What a file does not record: C, nu, epsilon, class_weight, tol and serials, and for a plain file Problem's
        other settings.

    Raises
    ------
    InvalidInput
        If the model fails under a setting that it does not record and that was not passed.
    """
    if not 0 < target < 1:
        raise InvalidInput(f"target must lie between 0 and 1, not {target}")
    user_settings = {name: value for name, value in user_settings.items() if value is not None}
    validate_settings(user_settings)
    if not isinstance(model, str | PathLike | Mapping | Solution):
        if user_settings:
            raise InvalidInput(f"a fitted estimator records its own settings; leave out {', '.join(user_settings)}")
        return _verify_estimator(model, X, y, sample_weight, _Context(target)).verification

    def reread_model(settings: dict[str, Any]) -> TrainedModel:
        return read_model(model, X, y, sample_weight, user_settings | settings)

    trained = reread_model({})
    return _build_outcome(
        trained, explain_failures(trained, evaluate_parts(trained, target), reread_model, target)
    ).verification


def _verify_estimator(model: Any, X: Any, y: Any, sample_weight: Any, context: _Context) -> _Outcome:
    from .sklearn_wrappers import Wrapper, read_fitted_estimator  # scikit-learn takes a second to import

    context, target = replace(context, callers=(*context.callers, (model, X, y))), context.target
    try:
        trained = read_fitted_estimator(model, X, y, sample_weight)
    except TrainingDataMismatch:
        context.require_training_rows()
        raise
    if isinstance(trained, Wrapper):
        return _verify_wrapper(trained, context)
    trained = replace(trained, member_count=context.member_count)
    part_evaluations = evaluate_parts(trained, target)
    if any(
        part.evaluation.unexplained_error > target or part.evaluation.proved_error > WRONG_THRESHOLD
        for part in part_evaluations
    ):
        context.require_training_rows()
    return _build_outcome(trained, explain_failures(trained, part_evaluations, _reject_settings, target))


def _reject_settings(settings: dict[str, Any]) -> TrainedModel:
    raise InvalidInput("a fitted estimator records its own settings")


def _build_outcome(trained: TrainedModel, part_evaluations: list[PartEvaluation]) -> _Outcome:
    comparisons = compare_predictions(part_evaluations)
    worst = max(part_evaluations, key=lambda part_evaluation: part_evaluation.severity)
    binary = (trained, comparisons[0]) if len(comparisons) == 1 and comparisons[0] and not worst.is_misread else None
    return _Outcome(summarize_model(trained, part_evaluations, comparisons, worst), worst, binary)


def _verify_wrapper(wrapper: Wrapper, context: _Context) -> _Outcome:
    context = replace(context, member_count=context.member_count * len(wrapper.members))
    outcomes = {
        member.name: _verify_estimator(member.estimator, *wrapper.get_training_data(member), context)
        for member in wrapper.members
    }
    worst_name = max(outcomes, key=lambda name: outcomes[name].worst.severity)
    whole = outcomes[worst_name].verification
    if len(outcomes) > 1:
        binaries = [outcome.binary for outcome in outcomes.values() if outcome.binary]
        whole = replace(
            sum_verifications({name: outcome.verification for name, outcome in outcomes.items()}, worst_name),
            n_rows=wrapper.row_count,
            n_changed=wrapper.count_changed_rows([b[0] for b in binaries], [b[1] for b in binaries])
            if len(binaries) == len(outcomes)
            else None,
            notes=whole.notes,
        )
    return _Outcome(replace(whole, notes=(*whole.notes, *wrapper.notes)), outcomes[worst_name].worst)
