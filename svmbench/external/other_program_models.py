"""The problems and solutions behind a parsed SVMlight or OpenCV model file."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ..analysis.verdicts.tolerance import Tolerance
from ..errors import InvalidInput
from ..formats.libsvm_conventions import DEFAULT_TOL
from ..formats.opencv_model import OpencvModel
from ..formats.svmlight_model import SvmlightModel
from ..model.problem import Problem
from ..model.solution import Solution
from ..model.verdicts import Status
from ..numerics.arrays import as_dense, as_matrix
from .library_models import DEFAULT_PARAMETERS, list_unrecorded_settings
from .trained_model import SolvedSplit, TrainedModel, TrainingData, build_one_vs_one_model, generate_pairs


def build_svmlight_model(model: SvmlightModel, data: TrainingData, settings: dict[str, Any]) -> TrainedModel:
    data = _round_to_float32(data)
    if model.document_count != (1 if model.labels else 2) * data.X.shape[0]:
        raise InvalidInput(
            f"the SVMlight model has {model.document_count} training documents, but the data has {data.X.shape[0]} "
            "rows; a regression model counts each row twice, and needs --formulation epsilon-svr"
        )
    support = model.find_support_rows(data.X, data.class_indices, data.targets)

    def build_model(C: float) -> TrainedModel:
        return build_one_vs_one_model(
            data,
            support,
            model.coefficients,
            -model.rho,
            settings.get("tol", DEFAULT_TOL),
            C=C,
            epsilon=settings.get("epsilon", DEFAULT_PARAMETERS["epsilon"]),
            intercept="free" if model.rho[0] else "none",  # the option -b 0
            **model.kernel,
        )

    trained = build_model(settings.get("C", 1.0))
    if "C" not in settings:
        default_C = _compute_svmlight_default_cost(trained.parts[0].problem)
        max_multiplier = np.abs(model.coefficients).max(initial=0)
        if max_multiplier <= default_C * (1 + 1e-5) and not np.isclose(max_multiplier, 1):
            # SVMlight multiplies the features in float32, so a bounded multiplier is the more exact value.
            trained = build_model(max_multiplier if np.isclose(max_multiplier, default_C, atol=0) else default_C)
    return replace(trained, assumed=list_unrecorded_settings(model.formulation).difference(settings))


def _compute_svmlight_default_cost(problem: Problem) -> float:
    """1 / r², where r is the mean of ‖φ(x) − φ(0)‖."""
    origin = sparse.csr_array((1, problem.d)) if problem.is_sparse else np.zeros((1, problem.d))
    kernel, X = problem.k, problem.X
    squared_distances = kernel.diagonal(X) - 2 * kernel.matrix(X, origin)[:, 0] + kernel.diagonal(origin)
    return float(np.sqrt(squared_distances.clip(0)).mean() or 1.0) ** -2


def build_opencv_model(model: OpencvModel, data: TrainingData) -> TrainedModel:
    if model.vectors.shape[1] != data.X.shape[1]:
        raise InvalidInput(f"the model has {model.vectors.shape[1]} features, but the data has {data.X.shape[1]}")
    data = replace(_round_to_float32(data), class_weights=model.class_weights)
    # At its iteration limit the trainer returns as it does on success.
    status = Status.OPTIMAL if model.iteration_limit is None else Status.STOPPED
    settings = model.parameters | model.kernel
    if model.kernel["kernel"] == "linear":
        parts = [
            SolvedSplit(i, j, rows, problem, Solution(w=w, b=-rho, status=status).normalize(problem))
            for (i, j, rows), w, rho in zip(generate_pairs(data), as_dense(model.vectors), model.rho, strict=True)
            for problem in [data.build_problem(rows, i, j, **settings)]
        ]
        trained = TrainedModel(data, parts, Tolerance(margin=model.tol))
    else:
        support = model.find_support_rows(data.X, data.class_indices, data.targets)
        trained = build_one_vs_one_model(data, support, model.coefficients, -model.rho, model.tol, status, **settings)
    if model.iteration_limit is None:
        return trained
    note = f"the trainer had a limit of {model.iteration_limit} iterations, and does not record whether it reached it"
    return replace(trained, notes=(note,))


def _round_to_float32(data: TrainingData) -> TrainingData:
    """Both programs store the features in float32, so those are the rows of their problem."""
    with np.errstate(over="ignore"):
        return replace(data, X=as_matrix(data.X.astype(np.float32)))
