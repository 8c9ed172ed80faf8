import numpy as np
import pytest
from helpers.reference_cases import read_case_data
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

import svmbench as sb
from svmbench.errors import InvalidInput


def build_problem(K):
    return sb.Problem(K, np.arange(len(K)) % 2, kernel="precomputed")


def compute_float32_gram(row_count, metric="linear", **parameters):
    X = np.random.default_rng(0).normal(size=(row_count, 4)).astype(np.float32)
    return pairwise_kernels(X, metric=metric, **parameters)


def add_asymmetry(K, error=1e-7):
    return K + np.triu(np.full(K.shape, error * np.abs(K).max()), 1)


@pytest.mark.parametrize(
    ("K", "expected"),
    [
        ([[1, 2], [2, 1]], [[1.5, 1.5], [1.5, 1.5]]),  # eigenvalues 3 and −1
        ([[2, 1], [0, 2]], [[2, 0.5], [0.5, 2]]),
        ([[0, 4], [0, 0]], [[1, 1], [1, 1]]),
        (-np.eye(2), np.zeros((2, 2))),
        (sparse.diags_array([3.0, -1.0]), [[3, 0], [0, 0]]),
    ],
)
def test_projection_matches_closed_form(K, expected):
    assert sb.project_gram(K) == pytest.approx(np.array(expected), abs=1e-14)


def test_positive_definite_matrix_is_returned_unchanged():
    K = np.array([[2.0, 0.1], [0.1, 3.0]])
    assert np.array_equal(sb.project_gram(K), K)


@pytest.mark.parametrize(
    "K",
    [
        compute_float32_gram(60),
        compute_float32_gram(600),
        compute_float32_gram(60, "rbf", gamma=1e-3),
        compute_float32_gram(60, "poly", degree=3),
        compute_float32_gram(60).astype(np.float64) * 1e-200,
        add_asymmetry(np.eye(6)),
        add_asymmetry(compute_float32_gram(60)),
    ],
    ids=[
        "linear",
        "larger than the leading submatrix",
        "rbf",
        "poly",
        "tiny entries",
        "asymmetric",
        "asymmetric and indefinite",
    ],
)
def test_float32_rounding_is_projected_and_reported(K):
    original, problem = K.copy(), build_problem(K)
    assert np.array_equal(K, original) and np.array_equal(problem.X, problem.X.T)
    assert np.linalg.eigvalsh(problem.X)[0] >= -1e-13 * np.trace(problem.X)
    assert 0 < problem.projection_size == np.abs(problem.X - K).max() <= 1e-6 * np.abs(K).max()
    assert "float32" in problem.note and "projected by" in repr(problem)
    assert problem.replace(intercept="none").note == problem.replace(C=2).note == problem.note
    assert not build_problem(sb.project_gram(K)).note


def test_rows_of_weight_zero_are_not_projected():
    K = compute_float32_gram(60)
    K[0, 0] = -1
    problem = sb.Problem(K, np.arange(60) % 2, kernel="precomputed", sample_weight=np.arange(60) > 0)
    assert 0 < problem.projection_size < 1e-5 and problem.X[0, 0] == -1


@pytest.mark.slow
def test_results_for_a_float32_gram_matrix_report_the_projection():
    X = np.random.default_rng(0).normal(size=(60, 4)).astype(np.float32)
    K, y = X @ X.T, X[:, 0] + X[:, 1] ** 2 > 1
    optimum = sb.analyze(sb.Problem(K, y, kernel="precomputed"))
    assert "float32" in optimum.note
    assert optimum.objective == pytest.approx(sb.analyze(sb.Problem(X, y)).objective, rel=1e-5)
    model = sb.CertifiedSVC(kernel="precomputed").fit(K, y)
    assert model.projection_size_ > 0 and "float32" in sb.verify(model, K, y).notes[0]
    results = sb.run(data=[sb.Dataset(K, y, precomputed=True)], loss=["l1", "l2"], solvers=["smo"], repeat=1)
    assert list(results.runs.verdict) == ["optimal"] * 2 and results.problems.note.str.contains("float32").all()


def test_projection_of_a_mostly_negative_matrix_is_accepted():
    build_problem(sb.project_gram(np.diag([1e-6, 0, 0, 0, 0, 0]) - np.ones((6, 6))))


def build_indefinite_outside_submatrix():
    K = compute_float32_gram(510)
    K[-1, -1] = -1
    return K


@pytest.mark.parametrize(
    ("K", "cause"),
    [
        (add_asymmetry(np.diag([1.0, -0.01])), "not convex"),
        (build_indefinite_outside_submatrix(), "not convex"),
        (compute_float32_gram(60, "sigmoid", gamma=0.01, coef0=0), "not convex"),
        (add_asymmetry(np.eye(6), 1e-4), "must be symmetric"),
    ],
)
def test_larger_defects_are_not_attributed_to_rounding(K, cause):
    with pytest.raises(InvalidInput, match=cause):
        build_problem(K)


def test_indefinite_reference_case_is_not_attributed_to_rounding():
    K = read_case_data("indefinite_gram.csv")[0]  # not a parameter: without the shared data, this call skips
    with pytest.raises(InvalidInput, match="not convex"):
        build_problem(K)


def test_sigmoid_kernel_is_never_attributed_to_float32():
    X = np.random.default_rng(0).normal(size=(20, 2))
    with pytest.raises(InvalidInput, match="not convex"):
        sb.Problem(X, np.arange(20) % 2, kernel="sigmoid", gamma=1e-4)


@pytest.mark.parametrize(("K", "cause"), [(np.ones((2, 3)), "square"), ([[1, np.nan], [0, 1]], "NaN")])
def test_invalid_matrix_rejected(K, cause):
    with pytest.raises(InvalidInput, match=cause):
        sb.project_gram(K)
