import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import rational
from helpers.reference_cases import build_case_problem, list_reference_cases, read_case_data
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer

import svmbench as sb
from svmbench.analysis.reference import compute_reference
from svmbench.certificate.certificate import get_support_mask
from svmbench.datasets.planted import plant


def assert_valid_witnesses(problem, optimum):
    assert len(optimum.witnesses) == (0 if optimum.alpha_unique else 2)
    for witness in optimum.witnesses:
        assert sb.certify(problem, witness).gap < 1e-10
        assert optimum.support_range[0] <= np.count_nonzero(witness.alpha) <= optimum.support_range[1]
    if "optional" in optimum.roles:
        a, b = map(get_support_mask, optimum.witnesses)
        assert set(optimum.roles[a != b]) == {"optional"}


@pytest.mark.parametrize(
    "case",
    list_reference_cases("cases", lambda case: "objective" in case and "beyond_float64" not in case)
    + list_reference_cases("data"),
)
def test_reproduces_reference_optimum(case):
    problem = build_case_problem(case)
    optimum = sb.analyze(problem)
    assert optimum.objective == pytest.approx(case["objective"], rel=1e-10, abs=0)
    assert optimum.b_interval == pytest.approx(case["b_interval"], rel=0, abs=1e-7)
    assert "undecided" not in optimum.roles
    if "may_support" in case:
        assert np.sum(optimum.roles != "never") == case["may_support"]
    else:
        assert optimum.certificate.gap <= 1e-11
        assert optimum.alpha_unique is case["alpha_unique"]
        assert np.sum(optimum.roles == "essential") == case["essential"]
        assert np.flatnonzero(optimum.roles == "optional").tolist() == case["optional_rows"]
        assert optimum.w_norm == pytest.approx(case["w_norm"], rel=1e-9, abs=1e-12)
    assert_valid_witnesses(problem, optimum)


@pytest.mark.parametrize("case", list_reference_cases("cases", lambda case: case.get("separable") is False))
def test_not_separable_carries_proof(case):
    problem = build_case_problem(case)
    with pytest.raises(sb.NotSeparable) as raised:
        sb.analyze(problem)
    alpha = raised.value.alpha
    assert alpha.min() >= 0
    assert np.linalg.norm((alpha * problem.y) @ problem.X) / alpha.sum() <= raised.value.margin_bound < 1e-14
    assert problem.intercept == "none" or abs(alpha @ problem.y) < 1e-15


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_overlapping_classes_are_not_separable(kernel):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 2)), np.arange(200) % 2
    if kernel == "rbf":
        X[1] = X[0]
    with pytest.raises(sb.NotSeparable):
        sb.analyze(sb.Problem(X, y, "hard", kernel=kernel, coef0=1))


def test_raw_breast_cancer_is_separable():
    optimum = sb.analyze(sb.Problem(*load_breast_cancer(return_X_y=True), loss="hard"))
    assert optimum.objective == pytest.approx(292126013.5, rel=1e-9)
    assert optimum.margin == pytest.approx(4.137e-5, rel=1e-3)
    assert "undecided" not in optimum.roles


@given(
    st.integers(8, 120),
    st.integers(2, 12),
    st.sampled_from([("l1", True, False), ("l1", False, False), ("l1", True, True), ("l2", True, False),
                     ("hard", True, False), ("hard", False, False)]),
    st.sampled_from([2**-10, 1, 2**10]),
    st.integers(0, 10**6),
)  # fmt: skip
def test_recovers_planted_optimum(n, d, variant, C, seed):
    loss, unique, interval = variant
    planted = plant(n, d, loss=loss, C=C, unique=unique, b_interval=interval, seed=seed)
    optimum = sb.analyze(planted.problem)
    assert optimum.objective == pytest.approx(planted.objective, rel=1e-12, abs=0)
    assert optimum.b_interval == pytest.approx(planted.b_interval, abs=1e-9)
    assert optimum.roles.tolist() == planted.roles.tolist()
    assert optimum.alpha_unique is unique
    assert np.linalg.norm(optimum.solution.w - planted.w) <= optimum.certificate.w_error
    assert_valid_witnesses(planted.problem, optimum)


@settings(max_examples=40)
@given(
    st.integers(0, 2**32),
    st.sampled_from(["linear", "poly", "rbf"]),
    st.sampled_from(["l1", "l1", "l2", "hard"]),
    st.sampled_from(["free", "none", "penalized"]),
)
def test_optimum_decreases_only_without_essential_row(seed, kernel, loss, intercept):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(-1, 2, (5, 2)), np.array([1, 1, -1, -1, 1])
    weights = rng.choice([0.5, 1, 2], 5)
    problem = sb.Problem(X, y, loss, 1, kernel, gamma=1, degree=2, intercept=intercept, sample_weight=weights)
    if (full_optimum := rational.compute_exact_optimum(problem)) is None:
        with pytest.raises(sb.NotSeparable):
            sb.analyze(problem)
        return
    roles = sb.analyze(problem).roles
    assert "undecided" not in roles
    for row, role in enumerate(roles):
        reduced_optimum = rational.compute_exact_optimum(problem.take(np.delete(np.arange(5), row)))
        assert (reduced_optimum < full_optimum) == (role == "essential")


@pytest.mark.parametrize("loss", ["l1", "hard"])
def test_deleting_planted_rows_agrees_with_their_roles(loss):
    planted = plant(30, 3, loss=loss, unique=False, seed=1)
    for row, role in enumerate(sb.analyze(planted.problem).roles):
        reduced_optimum = sb.analyze(planted.problem.replace(sample_weight=np.arange(30) != row))
        assert (reduced_optimum.certificate.upper < planted.objective) == (role == "essential")
        assert reduced_optimum.roles[row] == "never"


def test_textbook_intercepts_nan_without_free_row():
    X, y = [[1.0], [-1.0]], [1, -1]
    optimum = sb.analyze(sb.Problem(X, y, C=0.25))
    assert optimum.b_interval == (-0.5, 0.5)  # Burges and Crisp: |b| ≤ 1 − 2C
    assert np.isnan(list(optimum.b_textbook.values())).all()
    assert list(sb.analyze(sb.Problem([[3.0], [1.0]], y)).b_textbook.values()) == pytest.approx([-2, -2])


@pytest.mark.parametrize(
    ("settings", "counts"), [({}, [1723, 1708]), ({"C": 5, "kernel": "rbf", "gamma": 0.05}, [4484, 3209])]
)
def test_support_range_contains_published_w8a_counts(settings, counts):
    min_support, max_support = sb.analyze(sb.Problem(*read_case_data("w8a.svm.xz"), **settings)).support_range
    assert min_support <= min(counts) <= max(counts) <= max_support < 5 * min_support


def test_analyze_command_prints_json_and_exports_rows(tmp_path):
    command = [sys.executable, "-m", "svmbench", "analyze", "spambase", "--json", "--rows", tmp_path / "rows.csv"]
    output = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert output["objective"] == pytest.approx(882.648345247714, rel=1e-12)
    assert output["alpha_unique"] is False
    assert output["roles"].count("optional") == 54
    assert pd.read_csv(tmp_path / "rows.csv").role.tolist() == output["roles"]


def test_slack_below_resolution_not_classified_never():
    assert "never" not in sb.analyze(sb.Problem([[1e4], [-1e4]], [1, -1], "l2", C=1e8)).roles


def make_gaussian_classes(n):
    y = np.where(np.arange(n) < 0.3 * n, 1, -1)
    return np.random.default_rng(0).normal(size=(n, 3)) + y[:, None], y


def test_no_optional_rows_with_tiny_w():
    X, y = make_gaussian_classes(200)
    assert "optional" not in sb.analyze(sb.Problem(X * 1e-4, y, C=1e-6)).roles


def test_b_interval_contains_optimum_when_ill_conditioned():
    X, y = make_gaussian_classes(60)
    expected_b = sb.analyze(sb.Problem(X, y)).solution.b
    # A constant column changes nothing under the free intercept.
    low, high = sb.analyze(sb.Problem(np.c_[X, np.full(60, 1.7e15)], y)).b_interval
    assert low <= expected_b <= high


def test_timestamp_column_has_finite_bounds():
    X, y = make_gaussian_classes(200)
    timestamps = 1.7e12 * (1 + np.random.default_rng(1).random(200) / 100)
    certificate = sb.certify(
        sb.Problem(np.c_[timestamps, X], y, "l2", intercept="penalized"), sb.Solution(w=[0, 1, 1, 1])
    )
    assert certificate.lower <= certificate.upper < np.inf


def test_separability_invariant_to_offset():
    problem = sb.Problem(np.array([[0.0], [1], [2]]) + 2**24, [1, -1, 1], "hard", kernel="poly", degree=2, coef0=1)
    assert compute_reference(problem).is_feasible


def test_roles_with_thousands_of_margin_rows():
    # The rare class is a scaled copy of part of the other, so w = 0 and b = −1: each rare row has a slack of 2.
    X = np.random.default_rng(0).normal(size=(20_000, 10))
    optimum = sb.analyze(sb.Problem(np.vstack([X, X[:2000] / 2]), np.arange(22_000) >= 20_000))
    assert optimum.objective == pytest.approx(4000, rel=1e-12)
    assert optimum.roles.tolist() == ["optional"] * 20_000 + ["essential"] * 2000
