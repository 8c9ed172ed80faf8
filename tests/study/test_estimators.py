import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import svmbench as sb

IRIS_X, IRIS_Y = load_iris(return_X_y=True)


@parametrize_with_checks([sb.CertifiedSVC(), sb.CertifiedSVC("ipm", kernel="linear", multiclass="ovr")])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("settings", [{}, {"kernel": "linear", "C": 0.1}, {"class_weight": {0: 0.1, 2: 5}}])
def test_multiclass_agrees_with_libsvm(settings):
    X, y = load_wine(return_X_y=True)
    X = StandardScaler().fit_transform(X)
    ours, theirs = sb.CertifiedSVC(**settings).fit(X, y), SVC(tol=1e-9, **settings).fit(X, y)
    new = np.random.default_rng(0).normal(size=(300, 13))
    assert np.array_equal(ours.predict(new), theirs.predict(new))
    assert set(ours.support_) == set(theirs.support_)
    assert np.allclose(ours.intercept_, theirs.intercept_, atol=1e-5)
    assert np.allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-4)
    assert len(ours.certificates_) == 3 and ours.certificate_.gap <= 1e-8


def make_overlapping_classes(class_count):
    y = np.arange(60) % class_count
    rng = np.random.default_rng(0)
    return rng.normal(size=(60, 3)) + rng.normal(size=(class_count, 3))[y], np.array(list("dbeac"))[y]


@pytest.mark.parametrize("class_count", [2, 3, 5])
@pytest.mark.parametrize(
    ("settings", "peer"),
    [
        ({}, SVC(kernel="linear", tol=1e-10)),
        # LinearSVC's squared loss has no factor ½.
        ({"multiclass": "ovr", "loss": "l2", "C": 2, "intercept": "penalized"}, LinearSVC(tol=1e-12)),
    ],
    ids=["ovo", "ovr"],
)
def test_coefficients_have_scikit_learns_signs_and_order(class_count, settings, peer):
    X, y = make_overlapping_classes(class_count)
    model, expected = sb.CertifiedSVC(kernel="linear", tol=1e-12, **settings).fit(X, y), peer.fit(X, y)
    assert model.coef_ == pytest.approx(expected.coef_, abs=1e-4)
    assert model.intercept_ == pytest.approx(expected.intercept_, abs=1e-4)
    assert model.decision_function(X) == pytest.approx(expected.decision_function(X), abs=1e-4)


def test_tied_votes_are_resolved_as_in_svc():
    X, y = make_overlapping_classes(5)
    model, expected = sb.CertifiedSVC(kernel="linear").fit(X, y), SVC(kernel="linear", tol=1e-10).fit(X, y)
    rows = np.random.default_rng(1).normal(size=(300, 3))
    assert np.any(expected.predict(rows) != expected.classes_[expected.decision_function(rows).argmax(axis=1)])
    assert np.array_equal(model.predict(rows), expected.predict(rows))


@pytest.mark.parametrize("solver", ["smo", "ipm", "osqp", "libsvm"])
def test_any_solver_gives_known_optimum(solver):
    model = sb.CertifiedSVC(solver, kernel="linear", tol=1e-6).fit([[0], [2], [5]], ["no", "yes", "yes"])
    assert model.certificate_.lower <= 0.5 <= model.certificate_.upper <= 0.5 + 1e-6
    assert np.allclose([model.coef_[0, 0], model.intercept_[0]], [1, -1], atol=2e-3)


def test_pipeline_and_precomputed_kernel():
    X, y = load_iris(return_X_y=True)
    search = GridSearchCV(make_pipeline(StandardScaler(), sb.CertifiedSVC()), {"certifiedsvc__C": [1e-3, 10]}, cv=3)
    assert search.fit(X, y).best_score_ > 0.93 and search.best_estimator_[-1].certificate_.gap <= 1e-8
    on_rows = cross_val_score(sb.CertifiedSVC(kernel="linear"), X, y, cv=3)
    assert np.array_equal(cross_val_score(sb.CertifiedSVC(kernel="precomputed"), X @ X.T, y, cv=3), on_rows)


def test_uncertified_solution_warns():
    @sb.solver("boastful")
    def boastful(problem, tol):
        return sb.Solution(alpha=np.full(problem.n, 0.01))

    with pytest.warns(ConvergenceWarning, match="boastful was certified to a gap of"):
        assert sb.CertifiedSVC(boastful, kernel="linear").fit([[-1], [1]], [0, 1]).certificate_.gap > 0.9


def test_infeasible_hard_margin_raises():
    with pytest.raises(sb.NotSeparable):
        sb.CertifiedSVC(loss="hard", kernel="linear").fit([[0], [1], [2]], [0, 1, 0])


@pytest.mark.parametrize(
    ("X", "settings"),
    [
        (IRIS_X, {}),
        (IRIS_X, {"kernel": "poly", "multiclass": "ovr"}),
        (sparse.csr_array(IRIS_X), {"solver": "libsvm", "tol": 1e-3}),
        (sparse.csr_array(IRIS_X), {"kernel": "linear"}),
        (IRIS_X @ IRIS_X.T, {"kernel": "precomputed"}),
        (IRIS_X + 1e7 * (np.arange(150) % 2)[:, None], {"gamma": 1}),  # inner products would lose every digit
    ],
)
def test_unpickled_solutions_are_certified_and_give_decision_values(X, settings):
    model = sb.CertifiedSVC(**settings).fit(X, IRIS_Y)
    copy = pickle.loads(pickle.dumps(model))
    values = copy._compute_decision_values(X)
    for part, solution, certificate, f in zip(copy._parts, copy.solutions_, copy.certificates_, values, strict=True):
        assert sb.certify(solution.problem, solution).gap == certificate.gap <= model.tol
        rows = X[:, part.rows] if model.kernel == "precomputed" else X
        np.testing.assert_allclose(f, solution.decision_function(rows), atol=1e-9)


def test_pickle_of_many_classes_is_within_twice_that_of_svc():
    X, y = load_digits(return_X_y=True)
    model = sb.CertifiedSVC().fit(X[:600], y[:600])
    assert len(model.solutions_) == 45 and model.score(X, y) > 0.9  # neither may enlarge the pickle
    assert len(pickle.dumps(model)) <= 2 * len(pickle.dumps(SVC().fit(X[:600], y[:600])))
