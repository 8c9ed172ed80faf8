"""The problems and solutions behind a Solution, a mapping or a model file."""

from collections.abc import Mapping
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..analysis.verdicts.tolerance import Tolerance
from ..errors import InvalidInput, build_unknown_name_error
from ..formats.liblinear_model import LiblinearModel
from ..formats.libsvm_model import LibsvmModel
from ..formats.model_files import ModelFile, read_model_file
from ..formats.opencv_model import OpencvModel
from ..formats.plain_model import FORMS
from ..formats.svmlight_model import SvmlightModel
from ..model.formulations import DEFAULT_FORMULATION, get_formulation
from ..model.solution import Solution
from ..model.verdicts import Status
from ..numerics.arrays import Matrix, as_matrix
from .library_models import build_liblinear_model, build_libsvm_model, list_unrecorded_settings
from .other_program_models import build_opencv_model, build_svmlight_model
from .trained_model import SolvedSplit, TrainedModel, TrainingData

SETTINGS = ("formulation", "loss", "C", "nu", "epsilon", "kernel", "gamma", "degree", "coef0", "intercept")
_OTHER_SETTINGS = ("class_weight", "tol", "serials")


def validate_settings(user_settings: dict[str, Any]) -> None:
    if invalid_names := sorted(user_settings.keys() - {*SETTINGS, *_OTHER_SETTINGS}):
        raise build_unknown_name_error("setting", invalid_names[0], [*SETTINGS, *_OTHER_SETTINGS])
    for name in ("C", "tol"):
        if name in user_settings and not (isinstance(user_settings[name], Real) and user_settings[name] > 0):
            raise InvalidInput(f"{name} must be a positive number, not {user_settings[name]!r}")


def read_model(model: Any, X: Any, y: Any, sample_weight: Any, user_settings: dict[str, Any]) -> TrainedModel:
    """`user_settings` holds the settings that the user gave."""
    if isinstance(model, Solution):
        fields = {
            "alpha": model.alpha,
            "dual_coef": model.dual_coef,
            "w": model.w,
            "b": model.b,
            "status": model.status,
        }
        if model.problem:
            fields |= model.problem.settings
            if sample_weight is None and "class_weight" not in user_settings:
                sample_weight, user_settings = model.problem.weights, user_settings | {"class_weight": {}}
        model = fields
    X = as_matrix(X)
    class_weight, user_formulation = user_settings.get("class_weight"), user_settings.get("formulation")
    n, d = X.shape
    content = dict(model) if isinstance(model, Mapping) else read_model_file(Path(model), n, d, user_formulation)
    formulation = _get_formulation_name(content, user_formulation)
    if isinstance(content, dict):
        data = TrainingData.from_arrays(X, y, None, sample_weight, class_weight, formulation)
        return _read_plain_model(content, data, user_settings)
    unrecorded = list_unrecorded_settings(formulation)
    if unused := sorted(user_settings.keys() & {"C", "nu", "epsilon", "class_weight"} - unrecorded):
        raise InvalidInput(f"the model is {formulation}, whose trainer ignores {' and '.join(unused)}; leave that out")
    if content.labels and y is not None:
        content, y = _align_labels(content, X, np.ravel(y))
    data = TrainingData.from_arrays(X, y, content.labels, sample_weight, class_weight, formulation)
    match content:
        case OpencvModel():
            if recorded_names := sorted(user_settings.keys() & {"class_weight", "tol"}):
                raise InvalidInput(f"an OpenCV model records its own settings; leave out {', '.join(recorded_names)}")
            trained, unrecorded = build_opencv_model(content, data), frozenset()
        case SvmlightModel():
            trained = build_svmlight_model(content, data, user_settings)
        case LibsvmModel():
            trained = build_libsvm_model(content, data, user_settings)
        case LiblinearModel():
            trained = build_liblinear_model(content, data, user_settings)
    recorded = trained.parts[0].problem.settings | {"formulation": formulation}
    for name in SETTINGS:
        is_given = name in user_settings and name not in unrecorded
        if is_given and not _is_equal_setting(recorded.get(name), user_settings[name]):
            raise InvalidInput(
                f"the model file records its own problem, and {name}={user_settings[name]} does not fit it"
            )
    return trained


def read_formulation(path: Path, user_formulation: str | None) -> str:
    """The formulation of a model file, which determines how the labels of its data are read."""
    with suppress(InvalidInput):  # `read_model` reports it, unless the file has numbers alone and needs n and d
        return _get_formulation_name(read_model_file(path, 0, 0, user_formulation), user_formulation)
    return user_formulation or DEFAULT_FORMULATION


def _get_formulation_name(content: ModelFile, user_formulation: str | None) -> str:
    if isinstance(content, dict):
        return get_formulation(str(user_formulation or content.get("formulation", DEFAULT_FORMULATION))).name
    return content.formulation


def _align_labels(
    content: LibsvmModel | LiblinearModel, X: Matrix, y: NDArray[Any]
) -> tuple[LibsvmModel | LiblinearModel, NDArray[Any]]:
    """Undo what the trainer did to the labels: truncation to integers, or R's factor codes."""
    if y.dtype.kind == "f" and set(np.trunc(y).tolist()) == set(content.labels):
        return content, np.trunc(y)
    return content.decode_factor(X, y) if type(content) is LibsvmModel else content, y


def _read_plain_model(fields: Mapping[str, Any], data: TrainingData, user_settings: dict[str, Any]) -> TrainedModel:
    settings = {name: fields[name] for name in SETTINGS if name in fields}
    settings |= {name: user_settings[name] for name in SETTINGS if name in user_settings}
    if data.targets is None and len(data.labels) != 2:
        raise InvalidInput(
            f"w or alpha describes two classes, but the data has {len(data.labels)}; "
            "for regression or one-class, give the formulation"
        )
    if all(fields.get(name) is None for name in ("w", "alpha", "dual_coef")):
        raise InvalidInput(f"the model has neither w nor alpha; give {FORMS}")
    if "b" not in fields and settings.get("intercept") != "none":
        raise InvalidInput("the model has no b; if it was trained without one, set the intercept to none")
    all_rows = np.arange(len(data.class_indices))
    problem = data.build_problem(all_rows, 1, 0, **settings)
    solution = Solution(
        fields.get("alpha"),
        fields.get("w"),
        fields.get("b", 0.0),
        fields.get("status", Status.OPTIMAL),
        dual_coef=fields.get("dual_coef"),
    )
    if problem.form.is_paired and solution.alpha is not None and solution.alpha.shape == (problem.n,):
        raise InvalidInput("for regression alpha has two values for each row; name one signed value a row dual_coef")
    for name, values, size, unit in (
        ("w", solution.w, problem.d, "features"),
        ("alpha", solution.alpha, len(problem.form.rows), "dual variables" if problem.form.is_paired else "rows"),
        ("dual_coef", solution.dual_coef, problem.n, "rows"),
    ):
        if values is not None and values.shape != (size,):
            raise InvalidInput(f"the model's {name} has {values.size} values, but the data has {size} {unit}")
    solution = solution.normalize(problem)
    relevant = {*problem.settings, *(["class_weight"] if problem.formulation == "c-svc" else [])} - {"formulation"}
    if solution.w is not None:
        relevant.remove("kernel")  # only the linear kernel has a w
    assumed = frozenset(relevant.difference(settings, user_settings))
    return TrainedModel(
        data, [SolvedSplit(1, 0, all_rows, problem, solution)], Tolerance.from_tol(user_settings.get("tol")), assumed
    )


def _is_equal_setting(recorded: Any, value: Any) -> bool:
    try:
        return bool(np.isclose(recorded, float(value), rtol=1e-5, atol=0))
    except TypeError, ValueError:
        return bool(recorded == value)
