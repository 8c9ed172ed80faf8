"""For a large model, `verify` bounds the optimum only as far as the verdict needs."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.svm import SVC, SVR, LinearSVC, NuSVC, OneClassSVM

import svmbench as sb
from svmbench.external import trained_model
from svmbench.external.verification_result import Verification

X, Y = make_blobs(1600, 4, centers=2, center_box=(-1, 1), random_state=0)


def verify_exactly(monkeypatch, *arguments):
    monkeypatch.setattr(trained_model, "MAX_SMALL_ROW_COUNT", np.inf)
    return sb.verify(*arguments)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("estimator", "verdict"),
    [
        (SVC(), "inaccurate"),
        (SVC(tol=1e-8), "optimal"),
        (SVC(max_iter=20), "inaccurate"),
        (NuSVC(nu=0.9, tol=0.1), "inaccurate"),
        (SVR(kernel="linear", C=0.1), "inaccurate"),
        (OneClassSVM(tol=0.1), "inaccurate"),
        (LinearSVC(tol=1e-8), "optimal"),
        (LinearSVC(loss="hinge", tol=0.1, random_state=0), "inaccurate"),
    ],
    ids=repr,
)
def test_bounds_contain_the_exact_optimum_and_measure_the_error(monkeypatch, estimator, verdict):
    model = clone(estimator).fit(X, Y)
    result, exact = sb.verify(model, X, Y), verify_exactly(monkeypatch, model, X, Y)
    assert result.verdict == exact.verdict == verdict
    assert result.lower <= exact.optimum + 1e-9 * abs(exact.optimum) and result.upper == pytest.approx(exact.upper)
    assert result.optimum == pytest.approx(exact.optimum, rel=result.optimum_gap + 1e-9)
    assert result.free_intercept_ratio == pytest.approx(exact.free_intercept_ratio, rel=1e-4, nan_ok=True)
    if verdict == "inaccurate":
        assert result.excess == pytest.approx(exact.excess, rel=0.06)


def test_loose_target_does_not_loosen_the_optimum(monkeypatch):
    model = SVC(tol=0.3).fit(X, Y)
    result, exact = sb.verify(model, X, Y, target=0.05), verify_exactly(monkeypatch, model, X, Y)
    assert result.verdict == "optimal" and result.optimum_gap <= 1e-4
    assert result.optimum == pytest.approx(exact.optimum, rel=1e-4)
    assert result.excess == pytest.approx(exact.excess, abs=1e-4)


def test_model_that_is_its_own_reference_reports_no_measured_change(monkeypatch):
    model = SVR(tol=1e-6).fit(X, Y)
    result, exact = sb.verify(model, X, Y), verify_exactly(monkeypatch, model, X, Y)
    assert result.verdict == "optimal" and result.excess > exact.excess and exact.max_change > 0
    assert np.isnan(result.max_change) and "would change" not in str(result)
    assert "which is at most" in str(result) and "its own reference" in str(result)
    assert "which is at most" not in str(exact) and not exact.notes


def test_printed_result_has_only_proved_digits():
    result = Verification(primal=1.23459, optimum=1.23457, excess=1.6e-5, optimum_gap=1.4e-5, n_changed=0, n_rows=9)
    assert "at most 1.6e-05 (relative) above the optimum 1.235\n" in str(result)
    assert "a solution within 2e-05 of the optimum" in str(result)


def test_damaged_large_model_is_wrong():
    model = SVC().fit(X, Y)
    model._intercept_ = model._intercept_ + 5
    assert f"they differ on {len(Y)} of {len(Y)} rows" in sb.verify(model, X, Y).message
    model.intercept_ = -model._intercept_
    result = sb.verify(model, X, Y)
    assert result.verdict == "wrong" and "only b is wrong" in result.message


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_many_classes_are_summarised():
    rows, labels = make_blobs(400, 2, centers=6, center_box=(-3, 3), random_state=0)
    model = SVC(max_iter=10).fit(rows, labels)
    result = sb.verify(model, rows, labels)
    expected_count = np.count_nonzero(model.predict(rows) != SVC(tol=1e-9).fit(rows, labels).predict(rows))
    assert result.n_changed == pytest.approx(expected_count, abs=1) and expected_count > 10
    lines = str(result).splitlines()
    assert len(result.parts) == 15 and len(lines) < 12 and lines[-4].startswith("15 parts")
    assert lines[-3].startswith(max(result.parts, key=lambda name: result.parts[name].gap))
