"""Correctly trained models of many kinds, drawn from a seed: scikit-learn estimators, and the files of two programs."""

import shutil
import subprocess
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_breast_cancer, load_iris, load_wine, make_classification
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC

KINDS = ("SVC", "LinearSVC", "svm-train", "liblinear-train")
COSTS = (1e-3, 1e-2, 0.1, 0.5, 1.0, 8.0, 100.0, 1e3, 1e4, 1e6)
SVC_MAX_ITER = 2_000_000  # scikit-learn has no limit by default, and a large C can take hours

needs_tools = pytest.mark.skipif(
    not (shutil.which("svm-train") and shutil.which("liblinear-train")), reason="needs libsvm-tools and liblinear-tools"
)


@dataclass
class TrainedModel:
    """`settings` are the keywords of `verify` that the model does not record."""

    description: str
    model: object
    X: object
    y: object
    settings: dict = field(default_factory=dict)


def train_file(program, options, directory, X, y, zero_based=False):
    """Write X and y to `directory`/data, and return the path of the model that `program` trains on it."""
    data_path, model_path = Path(directory, "data"), Path(directory, "model")
    dump_svmlight_file(X, y, str(data_path), zero_based=zero_based)
    subprocess.run([program, "-q", *options.split(), data_path, model_path], check=True, capture_output=True)
    return model_path


def draw_model(seed, directory):
    rng = np.random.default_rng(seed)
    kind = KINDS[seed % len(KINDS)]
    name, X, y = draw_data(rng)
    C = float(rng.choice(COSTS))
    class_weight = {int(rng.choice(y)): float(rng.choice([0.2, 3.0]))} if rng.random() < 0.3 else None
    is_tight = rng.random() < 0.4
    if kind.endswith("train"):
        X = MinMaxScaler((-1, 1)).fit_transform(X).round(6)
        trained = draw_file_model(rng, kind, X, y, C, class_weight, is_tight, directory)
    else:
        trained = draw_estimator(rng, kind, X, y, C, class_weight, is_tight)
    trained.description = f"{name}: {trained.description}"
    return trained


def draw_data(rng):
    loaders = {"iris": load_iris, "wine": load_wine, "breast_cancer": load_breast_cancer}
    name = str(rng.choice([*loaders, "synthetic", "synthetic", "synthetic"]))
    if name in loaders:
        return name, *loaders[name](return_X_y=True)
    row_count, feature_count = int(rng.integers(30, 200)), int(rng.choice([2, 5, 20, 60]))
    X, y = make_classification(
        row_count,
        feature_count,
        n_informative=2,
        n_redundant=0,
        n_classes=int(rng.choice([2, 2, 3, 4])),
        n_clusters_per_class=1,
        class_sep=float(rng.choice([0.7, 3.0])),
        random_state=int(rng.integers(2**31)),
    )
    return f"synthetic {row_count} × {feature_count}", X, y


def draw_estimator(rng, kind, X, y, C, class_weight, is_tight):
    arguments = {"C": C, "class_weight": class_weight} | ({"tol": 1e-8} if is_tight else {})
    if kind == "SVC":
        estimator = SVC(kernel=str(rng.choice(["linear", "rbf", "poly"])), max_iter=SVC_MAX_ITER, **arguments)
    else:
        loss, dual = [("hinge", True), ("squared_hinge", True), ("squared_hinge", False)][rng.integers(3)]
        scaling = float(rng.choice([1, 1, 10]))
        estimator = LinearSVC(loss=loss, dual=dual, intercept_scaling=scaling, random_state=0, **arguments)
    steps = [[], [StandardScaler()], [MinMaxScaler()], [StandardScaler(), PCA(2)]][rng.integers(4)]
    if not steps and rng.random() < 0.3:
        X = sparse.csr_matrix(X)
    model = make_pipeline(*steps, estimator)
    weights = rng.choice([0.5, 1.0, 4.0], len(y)) if rng.random() < 0.3 else None
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, y, **{f"{kind.lower()}__sample_weight": weights})
    description = " ".join(" | ".join(map(repr, [*steps, estimator])).split())
    return TrainedModel(description, model, X, y, {} if weights is None else {"sample_weight": weights})


def draw_file_model(rng, program, X, y, C, class_weight, is_tight, directory):
    choices = ["-t 0", "-t 1", "-t 2"] if program == "svm-train" else ["-s 1", "-s 2", "-s 2 -B 1", "-s 3 -B 1"]
    options = [str(rng.choice(choices)), f"-c {C}", *(f"-w{k} {weight}" for k, weight in (class_weight or {}).items())]
    options = " ".join([*options, "-e 1e-8"] if is_tight else options)
    settings = {"C": C} | ({"class_weight": class_weight} if class_weight else {})
    return TrainedModel(f"{program} {options}", train_file(program, options, directory, X, y), X, y, settings)
