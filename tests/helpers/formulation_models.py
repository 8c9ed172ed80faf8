"""Correctly trained models of the formulations other than C-SVC, drawn from a seed."""

import warnings

import numpy as np
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_diabetes, make_regression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from .trained_models import SVC_MAX_ITER, TrainedModel, draw_data, train_file

ESTIMATORS = ("NuSVC", "OneClassSVM", "SVR", "NuSVR", "LinearSVR")
# The parameters of each trainer. A number is the option -s of svm-train, or from 11 of LIBLINEAR.
PARAMETERS = {
    **dict.fromkeys(("NuSVC", "OneClassSVM", 1, 2), ("nu",)),
    **dict.fromkeys(("SVR", "LinearSVR", 3, 11, 12, 13), ("C", "epsilon")),
    **dict.fromkeys(("NuSVR", 4), ("C", "nu")),
}
FLAGS = {"C": "-c", "nu": "-n", "epsilon": "-p", "tol": "-e"}


def draw_formulation_model(seed, directory):
    rng = np.random.default_rng(seed)
    kind = list(PARAMETERS)[seed % len(PARAMETERS)]
    name, X, y = draw_regression_data(rng) if "C" in PARAMETERS[kind] else draw_data(rng)
    values = {
        "C": rng.choice([0.01, 0.25, 1.0, 8.0, 100.0]),
        "nu": rng.choice([0.05, 0.15, 0.3, 0.5, 0.7]),
        "epsilon": rng.choice([0.0, 0.1, 0.25, 2.0]),
    }
    settings = {name: float(values[name]) for name in PARAMETERS[kind]} | ({"tol": 1e-7} if rng.random() < 0.3 else {})
    if kind in ESTIMATORS:
        trained = draw_estimator(rng, kind, X, y, settings)
    else:
        trained = draw_file_model(rng, kind, MinMaxScaler((-1, 1)).fit_transform(X).round(6), y, settings, directory)
    trained.description = f"{name}: {trained.description}"
    return trained


def draw_regression_data(rng):
    if rng.random() < 0.25:
        return "diabetes", *load_diabetes(return_X_y=True)
    row_count, feature_count = int(rng.integers(30, 200)), int(rng.choice([1, 5, 20, 60]))
    X, y = make_regression(row_count, feature_count, noise=rng.choice([1, 30]), random_state=int(rng.integers(2**31)))
    X = X.round() if feature_count == 1 else X  # equal rows with different targets
    y = y / y.std() * rng.choice([1, 1, 30]) + rng.choice([0, 0, 20])
    return f"synthetic {row_count} × {feature_count}", X, y


def draw_estimator(rng, kind, X, y, settings):
    if kind == "LinearSVR":
        prefix, dual = [("", True), ("squared_", True), ("squared_", False)][rng.integers(3)]
        scaling = float(rng.choice([1, 1, 10]))
        options = {
            "loss": f"{prefix}epsilon_insensitive",
            "dual": dual,
            "intercept_scaling": scaling,
            "random_state": 0,
        }
    else:
        options = {"kernel": str(rng.choice(["linear", "rbf", "poly"])), "max_iter": SVC_MAX_ITER // 10}
    steps = [[], [StandardScaler()], [MinMaxScaler()]][rng.integers(3)]
    if not steps and rng.random() < 0.3:
        X = sparse.csr_matrix(X)
    model = make_pipeline(*steps, getattr(svm, kind)(**settings, **options))
    weights = rng.choice([0.5, 1.0, 4.0], len(y)) if rng.random() < 0.3 else None
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, y, **{f"{kind.lower()}__sample_weight": weights})
    description = " ".join(" | ".join(map(repr, model)).split())
    return TrainedModel(description, model, X, y, {} if weights is None else {"sample_weight": weights})


def draw_file_model(rng, kind, X, y, settings, directory):
    program, choices = (
        ("svm-train", ["-t 0", "-t 1", "-t 2"]) if kind < 11 else ("liblinear-train", ["", "-B 1", "-B 5"])
    )
    options = " ".join([f"-s {kind}", rng.choice(choices), *(f"{FLAGS[name]} {settings[name]}" for name in settings)])
    return TrainedModel(f"{program} {options}", train_file(program, options, directory, X, y), X, y, settings)
