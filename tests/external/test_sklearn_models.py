"""`verify` judges the estimator that the user has, on the rows that it was fitted on."""

import re

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits, load_iris
from sklearn.decomposition import NMF, PCA
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.svm import SVC, LinearSVC

import svmbench as sb

Y = np.tile([1, -1], 15)
NOISE = np.random.default_rng(1).normal(size=(30, 2))
X = np.round(NOISE + 0.8 * Y[:, None] + 2, 2)
IRIS_X, IRIS_Y = load_iris(return_X_y=True)
CANCER_X, CANCER_Y = load_breast_cancer(return_X_y=True)


class ShiftedSVC(SVC):
    shift = 0.0

    def decision_function(self, X):
        return super().decision_function(X) + self.shift


def test_svc_that_reads_the_wrong_kernel_columns_is_not_optimal():
    K, weights = X @ X.T, np.repeat([0.0, 1.0], [5, 25])
    model = SVC(kernel="precomputed", tol=1e-9).fit(K, Y, weights)
    expected_predictions = SVC(kernel="linear", tol=1e-9).fit(X[5:], Y[5:]).predict(X)
    result = sb.verify(model, K, Y, sample_weight=weights)
    assert result.verdict == "wrong" and "decision_function" in result.message and result.gap == np.inf
    assert result.n_changed == np.count_nonzero(model.predict(K) != expected_predictions) == 13


@pytest.mark.parametrize(("shift", "verdict"), [(0, "optimal"), (1e-3, "undecided"), (10, "wrong")])
def test_reading_is_checked_against_the_decision_function(shift, verdict):
    model = ShiftedSVC(tol=1e-9).fit(X, Y)
    model.shift = shift
    assert sb.verify(model, X, Y).verdict == verdict


def test_changed_count_when_the_reference_is_imprecise():
    rows, labels = np.array([[3, 30000.0], [5, 30000.0]]), np.array([-1, 1])
    model = SVC(kernel="poly", gamma=0.5, degree=2).fit(rows, labels)
    result = sb.verify(model, rows, labels)
    # The optimum separates the two rows.
    assert result.n_changed == np.count_nonzero(model.predict(rows) != labels) == 1
    assert not re.search(r"\d{12}", str(result))


def test_decision_values_of_zero_at_the_optimum_are_no_change():
    rows, labels = [[0.1], [0.1], [0.7], [0.7]], [1, -1, 1, -1]  # w* = 0 and b* = 0
    assert sb.verify({"w": [0], "b": 1e-9, "C": 1, "loss": "l2"}, rows, labels).n_changed == 0


@pytest.mark.parametrize("estimator", [LinearSVC(tol=1e-10), SVC(tol=1e-9)], ids=type)
@pytest.mark.parametrize("transformer", [TargetEncoder(), NMF(5, random_state=0)], ids=type)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_pipeline_with_unrecoverable_rows_is_refused(transformer, estimator):
    categories = np.random.default_rng(0).integers(0, 80, (len(CANCER_Y), 3))
    rows = categories if isinstance(transformer, TargetEncoder) else CANCER_X
    pipeline = make_pipeline(transformer, StandardScaler(), estimator)
    training_rows = pipeline[:-1].fit_transform(rows, CANCER_Y)
    estimator.fit(training_rows, CANCER_Y)
    random_state = np.random.get_state()[1].copy()
    with pytest.raises(sb.SvmbenchError, match=f"cannot be recovered.*{type(transformer).__name__}"):
        sb.verify(pipeline, rows, CANCER_Y)
    assert np.array_equal(np.random.get_state()[1], random_state)
    assert sb.verify(pipeline[-1], training_rows, CANCER_Y, target=1e-5).verdict == "optimal"


def test_wrong_estimator_in_a_recoverable_pipeline_is_diagnosed():
    pipeline = make_pipeline(StandardScaler(), "passthrough", LinearSVC(tol=1e-10)).fit(X + 5 * (Y > 0)[:, None], Y)
    pipeline[-1].coef_ *= -1
    pipeline[-1].intercept_ *= -1
    result = sb.verify(pipeline, X + 5 * (Y > 0)[:, None], Y)
    assert result.verdict == "wrong" and "classes are swapped" in result.message


@pytest.mark.parametrize(("C", "tol"), [(1e3, 1e-3), (1e6, 1e-9), (1e10, 1e-9)])
@pytest.mark.parametrize("row_count", [100, 150])
def test_svc_at_a_large_cost_is_inaccurate(C, tol, row_count):
    rows, labels = IRIS_X[:row_count], IRIS_Y[:row_count] == 0
    result = sb.verify(SVC(kernel="linear", C=C, tol=tol).fit(rows, labels), rows, labels)
    assert result.excess > 0.01
    assert (result.verdict, result.n_changed) == ("inaccurate", 0)


@pytest.mark.parametrize(
    "model",
    [
        SVC(kernel="linear", C=10, tol=0.01),
        SVC(C=100, tol=0.1),
        LinearSVC(C=1000, tol=1e-2),
        LinearSVC(C=10, dual=True, tol=0.1, max_iter=10**6, random_state=0),
    ],
    ids=range(4),
)
def test_suggested_tol_reaches_its_accuracy(model):
    rows, labels = IRIS_X, IRIS_Y == 0
    result = sb.verify(model.fit(rows, labels), rows, labels, target=1e-3)
    assert result.verdict == "inaccurate"
    tol = float(re.search(r"tol=(\S+) should reach the target", result.message)[1])
    refitted = clone(model).set_params(tol=tol).fit(rows, labels)
    assert sb.verify(refitted, rows, labels, target=1e-3).verdict == "optimal"


def test_suggested_tol_allows_for_the_float32_kernel():
    rows, labels = IRIS_X, IRIS_Y == 0
    model = SVC(kernel="linear", C=1000)
    message = sb.verify(model.fit(rows, labels), rows, labels).message
    tol, percentage = map(float, re.search(r"tol=(\S+) would bring it within about (\S+)%", message).groups())
    assert 1e-6 < sb.verify(model.set_params(tol=tol).fit(rows, labels), rows, labels).excess < percentage / 100 < 0.02


def test_forgotten_sample_weight_is_refused_and_ignored_weights_are_wrong():
    weights = np.resize([0.2, 1, 5], 30)
    with pytest.raises(sb.SvmbenchError, match="pass the sample_weight"):
        sb.verify(SVC().fit(X, Y, weights), X, Y)
    for model in SVC(), LinearSVC():
        result = sb.verify(model.fit(X, Y), X, Y, sample_weight=weights)
        assert result.verdict == "wrong" and "weights are ignored" in result.message


@pytest.mark.parametrize("model", [SVC(C=0.3), LinearSVC(C=0.02), LinearSVC(C=0.02, loss="hinge")], ids=range(3))
def test_factor_in_the_cost_is_diagnosed(model):
    result = sb.verify(model.fit(X - 2, Y).set_params(C=5 * model.C), X - 2, Y)
    assert result.verdict == "wrong" and "with 0.2 C in place of C" in result.message


@pytest.mark.parametrize("scaling", [1, 2])
def test_penalised_intercept_is_compared_with_the_free_optimum(scaling):
    rows = np.round(NOISE + 2 * Y[:, None] + 30, 2)
    model = LinearSVC(intercept_scaling=scaling, tol=1e-10).fit(rows, Y)

    def compute_objective(w, b):
        return w @ w / 2 + np.sum(np.maximum(1 - Y * (rows @ w + b), 0) ** 2)

    best = sb.solve(sb.Problem(rows, Y, "l2", 2), "piqp", 1e-11)
    expected_ratio = compute_objective(model.coef_[0], model.intercept_[0]) / compute_objective(best.w, best.b)
    result = sb.verify(model, rows, Y)
    assert result.verdict == "optimal" and result.free_intercept_ratio == pytest.approx(expected_ratio)
    assert expected_ratio > 5 and f"{expected_ratio:.4g} times the optimum" in str(result)


def test_float32_gram_matrix_gets_a_verdict_and_a_note():
    K = rbf_kernel(StandardScaler().fit_transform(CANCER_X).astype(np.float32), gamma=0.001)
    result = sb.verify(SVC(kernel="precomputed", tol=1e-9).fit(K, CANCER_Y), K, CANCER_Y, target=1e-5)
    assert result.verdict == "optimal" and "float32" in result.notes[0]


@pytest.mark.parametrize("settings", [{}, {"kernel": "linear", "multiclass": "ovr"}, {"kernel": "precomputed"}])
def test_certified_svc_is_verified(settings):
    rows = IRIS_X @ IRIS_X.T if settings.get("kernel") == "precomputed" else IRIS_X
    model = sb.CertifiedSVC(class_weight={1: 2}, **settings).fit(rows, IRIS_Y, np.arange(150) % 3)
    result = sb.verify(model, rows, IRIS_Y)
    assert (result.verdict, result.n_changed, len(result.parts)) == ("optimal", 0, 3)
    with pytest.raises(sb.SvmbenchError, match="fitted on"):
        sb.verify(model, 2 * rows, IRIS_Y)


def test_altered_certified_svc_is_refused():
    model = sb.CertifiedSVC().fit(X, Y)
    model.classes_ = model.classes_[::-1]
    with pytest.raises(sb.SvmbenchError, match="classes_"):
        sb.verify(model, X, Y)


@pytest.mark.parametrize("estimator", [SVC(), LinearSVC(loss="hinge", C=0.01, random_state=0)], ids=type)
@pytest.mark.parametrize("scaler", [StandardScaler(), "passthrough"], ids=type)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_float32_pipeline_gets_a_verdict(scaler, estimator):
    rows, labels = load_digits(return_X_y=True)
    rows, labels = rows[:400].astype(np.float32), labels[:400] % 2
    pipeline = make_pipeline(scaler, PCA(10), estimator).fit(rows, labels)
    assert sb.verify(pipeline, rows, labels).verdict in ("optimal", "inaccurate")


def test_pipeline_reports_the_real_input_error():
    with pytest.raises(sb.SvmbenchError, match="y has 20 labels"):
        sb.verify(make_pipeline(TargetEncoder(cv=2), SVC()).fit(X.round(), Y), X.round(), Y[:20])
