"""Real data sets that need no network. bundled/CREDITS.md names the creators of those shipped here."""

from dataclasses import replace
from pathlib import Path

from svmbench.model.dataset import Dataset
from svmbench.model.formulations.formulation import Task

BUNDLED_DIRECTORY = Path(__file__).parent / "bundled"


def load_iris() -> Dataset:
    """Fisher's irises: 150 rows, 4 features, 3 classes."""
    return _load_from_sklearn("iris")


def load_wine() -> Dataset:
    """Chemical analyses of wines: 178 rows, 13 features, 3 classes."""
    return _load_from_sklearn("wine")


def load_breast_cancer() -> Dataset:
    """Wisconsin diagnostic breast cancer: 569 rows, 30 features; 1 is benign."""
    return _load_from_sklearn("breast_cancer")


def load_digits() -> Dataset:
    """Handwritten digits: 1797 rows, 64 features, 10 classes."""
    return _load_from_sklearn("digits")


def load_diabetes_progression() -> Dataset:
    """Regression: the progression of diabetes after a year; 442 rows, 10 features, targets from 25 to 346."""
    return replace(_load_from_sklearn("diabetes"), task=Task.REGRESSION)


def load_satimage() -> Dataset:
    """Landsat land cover: 4435 rows and 2000 test rows, 36 features, 6 classes."""
    return replace(_load_bundled("satimage"), test=_load_bundled("satimage.t"))


def load_spambase() -> Dataset:
    """Word counts of e-mails: 4601 rows, 57 features; 1 is spam."""
    return _load_bundled("spambase")


def _load_from_sklearn(name: str) -> Dataset:
    from sklearn import datasets

    return Dataset(*getattr(datasets, f"load_{name}")(return_X_y=True))


def _load_bundled(name: str) -> Dataset:
    from .readers.libsvm import read_libsvm  # imports scikit-learn, which listing the data sets does not need

    return read_libsvm(BUNDLED_DIRECTORY / f"{name}.svm.xz")
