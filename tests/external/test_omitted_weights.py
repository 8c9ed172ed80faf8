"""An estimator does not record `sample_weight`, so a failure that omitted weights could explain must say so."""

import numpy as np
import pytest
from helpers.duck_estimators import NewtonClassifier
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

import svmbench as sb

X, _ = make_blobs(90, 3, centers=3, center_box=(-1.5, 1.5), random_state=0)
Y = np.where(X[:, 0] + np.random.default_rng(1).normal(size=90) > 0, 1.0, -1.0)
WEIGHTS = {
    "random": np.random.default_rng(0).choice([0.05, 1, 20], 90),
    "by class": np.where(Y > 0, 1, 6.0),
    "equal": np.full(90, 0.02),
}
PRIMAL_ESTIMATORS = [
    LinearSVC(tol=1e-10),
    LinearSVC(loss="hinge", tol=1e-9, max_iter=10**7, random_state=0),
    LinearSVR(loss="squared_epsilon_insensitive", tol=1e-10),
]


@pytest.mark.parametrize(
    ("estimator", "weights_name"),
    [
        *((estimator, name) for estimator in PRIMAL_ESTIMATORS for name in WEIGHTS),
        (SVC(tol=1e-9), "equal"),
        (SVR(tol=1e-9), "equal"),
    ],
    ids=str,
)
def test_weighted_model_asks_for_its_weights(estimator, weights_name):
    weights = WEIGHTS[weights_name]
    model = clone(estimator).fit(X, Y, sample_weight=weights)
    result = sb.verify(model, X, Y)
    assert result.verdict == "wrong" and "fitted with sample_weight" in result.message
    assert sb.verify(model, X, Y, sample_weight=weights).verdict == "optimal"
    assert sb.verify(model, X, Y, sample_weight=1).message.count("sample_weight") == 0


def test_equal_weights_are_not_mistaken_for_another_cause():
    model = SVR(tol=1e-9).fit(X, Y, sample_weight=WEIGHTS["equal"] / 10)
    result = sb.verify(model, X, Y)
    assert result.verdict == "wrong" and "sample_weight" in result.message and "epsilon" not in result.message


def test_inaccurate_model_has_a_note_on_the_assumed_weights():
    model = LinearSVC(tol=1e-10).fit(X, Y, sample_weight=np.resize([0.99, 1.01], 90))
    result = sb.verify(model, X, Y)
    assert result.verdict == "inaccurate" and "does not record sample_weight" in str(result)
    assert "sample_weight" not in str(sb.verify(model, X, Y, sample_weight=1))


def test_weights_not_mentioned_for_an_estimator_that_takes_none():
    model = NewtonClassifier().fit(X, Y)
    model.coef_ = 2 * model.coef_
    result = sb.verify(model, X, Y)
    assert result.verdict == "wrong" and "sample_weight" not in result.message
