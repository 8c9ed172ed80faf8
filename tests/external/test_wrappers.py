"""`verify` on estimators that hold SVMs, and on SGDClassifier."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_blobs
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import SGDClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, NuSVC

import svmbench as sb

X, CLASS_INDICES = make_blobs(60, 3, centers=3, center_box=(-1.2, 1.2), random_state=0)
Y = np.array(["a", "b", "c"])[CLASS_INDICES]
TARGETS = np.exp(X[:, :2] / 2) + CLASS_INDICES[:, None]
TIGHT_SVC, TIGHT_LINEAR_SVC, TIGHT_SVR = SVC(tol=1e-9), LinearSVC(tol=1e-12), SVR(tol=1e-9)


@pytest.mark.parametrize(
    ("model", "part_names"),
    [
        (OneVsRestClassifier(TIGHT_SVC), ["a vs rest", "b vs rest", "c vs rest"]),
        (OneVsOneClassifier(make_pipeline(StandardScaler(), TIGHT_LINEAR_SVC)), ["a vs b", "a vs c", "b vs c"]),
        (make_pipeline(StandardScaler(), OneVsOneClassifier(NuSVC(tol=1e-9))), ["a vs b", "a vs c", "b vs c"]),
        (OneVsRestClassifier(sb.CertifiedSVC()), ["a vs rest", "b vs rest", "c vs rest"]),
        (CalibratedClassifierCV(TIGHT_SVC, ensemble=False), ["a vs b", "a vs c", "b vs c"]),
        (CalibratedClassifierCV(TIGHT_LINEAR_SVC, cv=2, method="temperature"), ["fold 0", "fold 1"]),
        (CalibratedClassifierCV(TIGHT_LINEAR_SVC, cv=KFold(2, shuffle=True, random_state=0)), ["fold 0", "fold 1"]),
        (
            GridSearchCV(OneVsRestClassifier(TIGHT_LINEAR_SVC), {"estimator__C": [0.1, 3]}, cv=2),
            ["a vs rest", "b vs rest", "c vs rest"],
        ),
    ],
    ids=range(8),
)
def test_tight_fit_in_a_wrapper_is_optimal(model, part_names):
    rows = pd.DataFrame(X, columns=["u", "v", "w"])
    result = sb.verify(clone(model).fit(rows, Y), rows, Y, target=1e-5)
    assert (result.verdict, list(result.parts), result.n_rows) == ("optimal", part_names, 60)
    assert result.n_changed == (None if "fold 0" in part_names else 0)


@pytest.mark.parametrize("wrapper", [OneVsRestClassifier, OneVsOneClassifier])
def test_wrapper_of_two_classes_equals_its_estimator(wrapper):
    rows, labels = sparse.coo_matrix(X), Y == "a"
    result, expected = (sb.verify(model.fit(rows, labels), rows, labels) for model in (wrapper(SVC()), SVC()))
    assert (result.verdict, result.primal, result.parts) == (expected.verdict, expected.primal, {})


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("wrapper", [OneVsRestClassifier, OneVsOneClassifier])
@pytest.mark.parametrize(
    ("estimator", "rows"),
    [
        (LinearSVC(intercept_scaling=2, dual=True, random_state=0), X),
        (SVC(kernel="precomputed"), rbf_kernel(X)),
        (SVC(kernel=rbf_kernel), X),
    ],
    ids=range(3),
)
def test_changed_count_follows_the_wrappers_own_prediction(wrapper, estimator, rows):
    stopped = wrapper(clone(estimator).set_params(max_iter=2)).fit(rows, Y)
    tight = wrapper(clone(estimator).set_params(max_iter=10**6, tol=1e-9)).fit(rows, Y)
    result = sb.verify(stopped, rows, Y)
    assert result.verdict == "inaccurate"
    assert result.n_changed == np.count_nonzero(stopped.predict(rows) != tight.predict(rows)) > 0


def test_damaged_member_of_a_multilabel_model_is_wrong():
    labels = np.column_stack([Y == "a", X[:, 0] > 0]).astype(int)
    model = OneVsRestClassifier(TIGHT_LINEAR_SVC).fit(X, labels)
    before = model.predict(X)
    model.estimators_[1].intercept_ += 1
    result = sb.verify(model, X, labels)
    assert result.verdict == "wrong" and result.message.startswith("1 vs rest: ")
    assert result.n_changed == np.count_nonzero((before != model.predict(X)).any(axis=1)) > 0


@pytest.mark.filterwarnings("ignore:Since Pipeline does not appear to accept sample_weight")
@pytest.mark.parametrize("estimator", [TIGHT_LINEAR_SVC, make_pipeline(TIGHT_LINEAR_SVC)], ids=["passed", "ignored"])
def test_calibration_weights_reach_only_an_estimator_that_takes_them(estimator):
    weights = 1.0 + np.arange(60) % 4
    model = CalibratedClassifierCV(estimator, cv=2).fit(X, Y, sample_weight=weights)
    assert sb.verify(model, X, Y, sample_weight=weights).verdict == "optimal"


@pytest.mark.parametrize(
    ("loss", "fit_intercept", "labels"), [("hinge", True, Y == "a"), ("squared_hinge", False, Y)], ids=["l1", "l2"]
)
def test_sgd_approaches_the_optimum_of_the_stated_problem(loss, fit_intercept, labels):
    weights = 1.0 + np.arange(60) % 3
    model = SGDClassifier(loss, alpha=0.1, fit_intercept=fit_intercept, class_weight="balanced", random_state=0)
    model.set_params(tol=None, max_iter=5000).fit(X, labels, sample_weight=weights)
    assert sb.verify(model, X, labels, sample_weight=weights, target=1e-4).verdict == "optimal"
    result = sb.verify(SGDClassifier(loss, random_state=0).fit(X, labels), X, labels)
    assert result.verdict == "inaccurate" and result.excess > 0.01


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SGDClassifier("log_loss"), "another problem"),
        (SGDClassifier(penalty="l1"), "another problem"),
        (SGDClassifier(early_stopping=True), "early_stopping"),
        (CalibratedClassifierCV(cv=KFold(2, shuffle=True)), "cannot be recovered"),
        (
            CalibratedClassifierCV(cv=KFold(2, shuffle=True, random_state=np.random.RandomState(0))),
            "cannot be recovered",
        ),
        (CalibratedClassifierCV(cv=KFold(2).split(X)), "cannot be recovered"),
        (CalibratedClassifierCV(FrozenEstimator(LinearSVC().fit(X[:30], Y[:30]))), "FrozenEstimator"),
    ],
    ids=range(7),
)
def test_model_of_an_unknown_problem_is_refused(model, message):
    with pytest.raises(sb.SvmbenchError, match=message):
        sb.verify(model.fit(X, Y), X, Y)


@pytest.mark.parametrize(
    "model",
    [
        TransformedTargetRegressor(make_pipeline(StandardScaler(), TIGHT_SVR), func=np.log, inverse_func=np.exp),
        make_pipeline(StandardScaler(), TransformedTargetRegressor(TIGHT_SVR, func=np.log, inverse_func=np.exp)),
    ],
    ids=["outside", "inside"],
)
def test_regressor_is_evaluated_on_its_transformed_targets(model):
    result = sb.verify(clone(model).fit(X, TARGETS[:, 0]), X, pd.Series(TARGETS[:, 0]))
    problem = sb.Problem(
        StandardScaler().fit_transform(X), np.log(TARGETS[:, 0]), kernel="rbf", formulation="epsilon-svr"
    )
    assert result.verdict == "optimal" and "transformed targets" in str(result)
    assert result.optimum == pytest.approx(sb.certify(problem, sb.solve(problem, "piqp", 1e-10)).upper)


def test_each_output_of_a_regressor_is_a_part():
    model, tight = (
        TransformedTargetRegressor(MultiOutputRegressor(svr), transformer=StandardScaler()).fit(X, TARGETS)
        for svr in (SVR(tol=0.1), TIGHT_SVR)
    )
    result = sb.verify(model, X, TARGETS)
    assert (result.verdict, list(result.parts), result.n_changed) == ("inaccurate", ["output 0", "output 1"], None)
    expected_change = np.abs(model.regressor_.predict(X) - tight.regressor_.predict(X)).max()
    assert result.max_change == pytest.approx(expected_change, rel=1e-3)
    with pytest.raises(sb.SvmbenchError, match="cannot transform y"):
        sb.verify(model, X, TARGETS[:, 0])
    with pytest.raises(sb.SvmbenchError, match="2 outputs"):
        sb.verify(model.regressor_, X, TARGETS[:, 0])


def test_search_without_a_best_estimator_is_rejected():
    with pytest.raises(sb.SvmbenchError, match="refit=True"):
        sb.verify(GridSearchCV(SVC(), {"C": [1]}, cv=2, refit=False).fit(X, Y), X, Y)


def test_wrapper_needs_its_training_data():
    with pytest.raises(sb.SvmbenchError, match="not been fitted"):
        sb.verify(OneVsOneClassifier(SVC()), X, Y)
    model = OneVsOneClassifier(SVC()).fit(X, Y)
    for rows, labels, message in [(X, CLASS_INDICES, "classes"), (X[1:], Y, "59 rows"), (2 * X, Y, "fitted on")]:
        with pytest.raises(sb.SvmbenchError, match=message):
            sb.verify(model, rows, labels)


@pytest.mark.parametrize(
    "model", [TIGHT_LINEAR_SVC, sb.CertifiedSVC(kernel="linear", loss="l2", C=2, intercept="penalized")], ids=repr
)
def test_penalised_intercept_is_compared_with_a_free_one(model):
    signs = np.tile([1, -1], 15)
    rows = np.round(np.random.default_rng(1).normal(size=(30, 2)) + 2 * signs[:, None] + 30, 2)
    model = clone(model).fit(rows, signs)
    free = sb.solve(sb.Problem(rows, signs, "l2", 2), "piqp", 1e-11)
    objective, optimum = (
        w @ w / 2 + (np.maximum(1 - signs * (rows @ w + b), 0) ** 2).sum()
        for w, b in ((model.coef_[0], model.intercept_[0]), (free.w, free.b))
    )
    result = sb.verify(model, rows, signs)
    assert result.verdict == "optimal" and result.free_intercept_optimum == pytest.approx(optimum)
    assert result.free_intercept_ratio == pytest.approx(objective / optimum) and objective > 20 * optimum


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("settings", [{"max_iter": 30}, {"tol": 0.3}])
def test_changed_rows_use_the_scale_of_each_nu_svc(settings):
    rows, labels = make_blobs(160, 3, centers=4, center_box=(-2, 2), random_state=0)
    model = OneVsRestClassifier(NuSVC(nu=0.4, **settings)).fit(rows, labels)
    optimal = OneVsRestClassifier(NuSVC(nu=0.4, tol=1e-9)).fit(rows, labels)
    assert sb.verify(model, rows, labels).n_changed == np.count_nonzero(model.predict(rows) != optimal.predict(rows))
