"""`verify` on classes that have the interface of scikit-learn's estimators, and do not derive from them."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.svm import SVC

import svmbench as sb

X, CLASS_INDICES = make_blobs(80, 3, centers=4, center_box=(-2, 2), random_state=0)
SIGNS = np.where(CLASS_INDICES > 0, 1.0, -1.0)


class DelegatingClassifier:
    def __init__(self, C=1.0, kernel="rbf", gamma=0.5, decision_function_shape="ovr"):
        self.C, self.kernel, self.gamma, self.decision_function_shape = C, kernel, gamma, decision_function_shape

    def fit(self, X, y):
        self.inner = SVC(**vars(self), tol=1e-9).fit(X, y)
        self.support_, self.dual_coef_ = self.inner.support_, self.inner.dual_coef_
        self.intercept_ = self.inner.intercept_.copy()
        return self

    def decision_function(self, X):
        return self.inner.decision_function(X)


class CoordinateDescentClassifier:
    """Dual coordinate descent, with LIBLINEAR's parameters and a fixed number of epochs."""

    def __init__(self, C=1.0, loss="hinge", fit_intercept=True, intercept_scaling=1, tol=None):
        self.C, self.loss, self.tol = C, loss, tol
        self.fit_intercept, self.intercept_scaling = fit_intercept, intercept_scaling

    def fit(self, X, y):
        bias = self.fit_intercept * self.intercept_scaling
        ridge, upper = (0, self.C) if self.loss == "hinge" else (0.5 / self.C, np.inf)
        Q, alpha = np.outer(y, y) * (X @ X.T + bias**2) + ridge * np.eye(len(y)), np.zeros(len(y))
        for i in np.random.default_rng(0).integers(len(y), size=30_000):
            alpha[i] = min(max(alpha[i] + (1 - Q[i] @ alpha) / Q[i, i], 0), upper)
        self.support_ = np.flatnonzero(alpha)
        self.dual_coef_, self.intercept_ = (alpha * y)[None, self.support_], np.array([bias**2 * alpha @ y])
        return self


@pytest.mark.parametrize("class_count", [3, 4])
@pytest.mark.parametrize("shape", ["ovr", "ovo"])
def test_many_classes_with_either_decision_function_shape(class_count, shape):
    y = CLASS_INDICES % class_count
    assert sb.verify(DelegatingClassifier(decision_function_shape=shape).fit(X, y), X, y).verdict == "optimal"


def test_one_vs_one_decision_function_is_compared_with_the_coefficients():
    model = DelegatingClassifier(decision_function_shape="ovo").fit(X, CLASS_INDICES)
    model.inner._intercept_ = model.inner._intercept_ + 5
    assert "is not the function that its coefficients define" in sb.verify(model, X, CLASS_INDICES).message


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize(("fit_intercept", "intercept"), [(True, "penalized"), (False, "none")])
def test_model_with_multipliers_is_evaluated_with_its_loss_and_intercept(loss, fit_intercept, intercept):
    result = sb.verify(CoordinateDescentClassifier(0.02, loss, fit_intercept).fit(X, SIGNS), X, SIGNS)
    assert result.verdict == "optimal" and result.settings["intercept"] == intercept


def test_model_with_multipliers_and_intercept_scaling_is_rejected():
    with pytest.raises(sb.SvmbenchError, match="intercept_scaling=10"):
        sb.verify(CoordinateDescentClassifier(intercept_scaling=10).fit(X, SIGNS), X, SIGNS)
