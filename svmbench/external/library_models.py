"""The problems and solutions behind a parsed LIBSVM or LIBLINEAR model file."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import InvalidInput
from ..formats.liblinear_model import LiblinearModel
from ..formats.libsvm_conventions import DEFAULT_TOL
from ..formats.libsvm_model import LibsvmModel
from ..model.formulations import FORMULATIONS
from ..model.validation import MIN_NU
from ..model.verdicts import Status
from ..numerics.arrays import Array
from .explanation.iteration_limits import simulate_liblinear_stops, simulate_libsvm_stops
from .explanation.parameter_fitting import fit_parameters
from .explanation.setting_candidates import Candidate
from .trained_model import (
    SolvedSplit,
    TrainedModel,
    TrainingData,
    build_liblinear_tolerance,
    build_one_vs_one_model,
    build_one_vs_rest_model,
)

DEFAULT_PARAMETERS = {"C": 1.0, "nu": 0.5, "epsilon": 0.1}  # in both programs


def list_unrecorded_settings(formulation: str) -> frozenset[str]:
    """What the trainer takes for `formulation`, and omits from its file. Class weights apply to C-SVC only."""
    return frozenset(
        {*FORMULATIONS[formulation].parameters, "tol", *(["class_weight"] if formulation == "c-svc" else [])}
    )


def build_libsvm_model(model: LibsvmModel, data: TrainingData, settings: dict[str, Any]) -> TrainedModel:
    support = model.find_support_rows(data.X, data.class_indices, data.targets, settings.get("serials"))
    parameters = {name: settings.get(name, default) for name, default in DEFAULT_PARAMETERS.items()}
    tol = settings.get("tol", DEFAULT_TOL)
    build_model = partial(
        build_one_vs_one_model,
        data=data,
        support=support,
        coefficients=model.coefficients,
        intercepts=-model.rho,
        tol=tol,
        **model.kernel,
    )
    assumed = list_unrecorded_settings(model.formulation).difference(settings)
    notes: tuple[str, ...] = ()
    if "nu" in assumed and "C" not in FORMULATIONS[model.formulation].parameters:
        parts = build_model(nu=MIN_NU).parts
        if any(map(_determines_nu, parts)) and (fitted := fit_parameters(parts, ["nu"])):
            parameters |= fitted
            notes = (f"nu = {fitted['nu']:.7g} is read from the multipliers; give --nu to check it",)
    try:
        trained = build_model(**parameters)
    except InvalidInput:
        if "nu" not in assumed:
            raise
        fitted = fit_parameters(build_model(nu=MIN_NU).parts, ["nu"])  # raises again, unless nu was the cause
        raise InvalidInput(
            f"the model does not record nu. The default --nu {parameters['nu']:g} is infeasible for this data"
            + (f", but it fits --nu {fitted['nu']:.7g}" if fitted else "")
            + "; give the settings that it was trained with"
        ) from None
    if (targets := _standardize_like_r(data)) is not None:
        scaled = build_model(data=replace(data, targets=targets), **parameters)
        if Candidate({}, scaled).error < Candidate({}, trained).error:
            trained, notes = (
                scaled,
                ("the model fits the targets as R's e1071 scales them, and was evaluated on those",),
            )
    problem = trained.parts[0].problem
    if model.formulation == "one-class" and problem.nu == 1 and model.rho[0] == np.inf:
        max_value = problem.weights.sum() * np.abs(problem.k.diagonal(problem.X)).max()  # bounds w·φ(x)
        trained = build_model(intercepts=np.array([-max_value]), **parameters)
        notes += (f"at nu = 1 every large rho is optimal, and the file has inf; it was evaluated at {max_value:.3g}",)
    return replace(trained, assumed=assumed, simulate_stops=simulate_libsvm_stops, notes=notes)


def _standardize_like_r(data: TrainingData) -> Array | None:
    """The regression targets as e1071 scales them along with the features, if the features are scaled that way."""
    X, targets = data.X, data.targets
    if targets is None or sparse.issparse(X) or np.ptp(targets) == 0:
        return None
    is_scaled = np.allclose(X.mean(axis=0), 0) and np.allclose(X.std(axis=0, ddof=1), 1)
    return (targets - targets.mean()) / targets.std(ddof=1) if is_scaled else None


def _determines_nu(part: SolvedSplit) -> bool:
    """Σα = nu Σ weights. A nu-SVC solution has any scale, which only multipliers at their upper bound reveal."""
    sizes = np.abs(np.asarray(part.solution.dual_coef))
    return part.problem.formulation == "one-class" or int(np.count_nonzero(sizes == sizes.max())) > 2


def build_liblinear_model(model: LiblinearModel, data: TrainingData, settings: dict[str, Any]) -> TrainedModel:
    d = data.X.shape[1]
    feature_count = model.W.shape[1] - 1 if model.bias >= 0 else model.W.shape[1]
    # LIBLINEAR's feature count omits trailing columns that hold only zeros.
    if feature_count > d or sparse.csr_array(data.X[:, feature_count:]).nnz:
        raise InvalidInput(f"the model has {feature_count} features, but the data has {d}")
    W = np.hstack([model.W[:, :feature_count], np.zeros((len(model.W), d - feature_count))])
    if model.bias > 0:
        W = np.column_stack([W, model.W[:, feature_count]])
    intercept = "free" if settings.get("intercept") == "free" else "penalized"
    C, epsilon = (settings.get(name, DEFAULT_PARAMETERS[name]) for name in ("C", "epsilon"))
    formulation, loss, is_dual, default_tol = model.solver_type
    tol = settings.get("tol", default_tol)
    trained = replace(
        build_one_vs_rest_model(data, W, model.bias, 0, loss, C, Status.OPTIMAL, intercept, epsilon),
        tolerance=build_liblinear_tolerance(formulation, is_dual, tol),
        assumed=list_unrecorded_settings(formulation).difference(settings),
    )
    if is_dual:
        return replace(trained, simulate_stops=partial(simulate_liblinear_stops, tol=min(tol, default_tol)))
    if model.bias == 1 and "intercept" not in settings:
        return replace(trained, assumed=trained.assumed | {"intercept"})  # the option -R of the primal solvers
    return trained
