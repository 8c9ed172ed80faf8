import pickle

import numpy as np
import pandas as pd
import pytest
from helpers.reference_cases import read_case_data
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

import svmbench as sb
from svmbench.model.verdicts import Status

X = np.random.default_rng(0).normal(size=(12, 3))
Y = np.array(["no", "yes", "no"] * 4)


@pytest.mark.parametrize("convert", [np.array, np.asfortranarray, sparse.coo_matrix, pd.DataFrame, np.ndarray.tolist])
def test_input_types_are_equivalent(convert):
    problem = sb.Problem(convert(X), pd.Series(Y), kernel="rbf")
    assert problem.y.tolist() == [-1, 1, -1] * 4
    assert problem.gamma == pytest.approx(1 / (3 * X.var()))
    assert problem.gram() == pytest.approx(pairwise_kernels(X, metric="rbf", gamma=problem.gamma))


def test_problem_is_read_only_and_copies_input():
    input_array = X.copy()
    problem = pickle.loads(pickle.dumps(original := sb.Problem(input_array, Y)))
    input_array[:] = 0
    assert original.X.tolist() == X.tolist()
    for array in (problem.X, problem.y, problem.costs, sb.Problem(sparse.csr_array(X), Y).X.data):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    with pytest.raises(AttributeError, match="replace"):
        problem.C = 2


def test_replace_preserves_unused_settings():
    changed = sb.Problem(X, Y, "hard", C=10, degree=2).replace(loss="l1", kernel="poly")
    assert (changed.C, changed.degree) == (10, 2)


def test_gamma_invariant_to_offset():
    assert sb.Problem(sparse.csr_array(X + 1e9), Y, kernel="rbf").gamma == pytest.approx(1 / (3 * X.var()))


def test_costs_are_product_of_weights():
    problem = sb.Problem(X, Y, C=2, sample_weight=np.arange(12), class_weight={"yes": 3})
    assert problem.costs[:3].tolist() == [0, 6, 4]
    assert sb.Problem(X, Y, class_weight="balanced").costs[:2].tolist() == [0.75, 1.5]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"X": np.where(np.arange(36).reshape(12, 3) == 7, np.nan, X)}, "NaN in row 2, column 1"),
        ({"X": X[:, 0]}, "rows and columns"),
        ({"X": [["a"] * 3] * 12}, "table of numbers"),
        ({"y": Y[:5]}, "12 labels"),
        ({"y": np.ones(12)}, "only one class"),
        ({"y": np.arange(12) % 3}, "3 classes"),
        ({"y": [np.nan, 1] * 6}, "NaN in row 0"),
        ({"y": ["a", np.nan] * 6}, "missing labels"),
        ({"X": [[1, 2], [3]]}, "table of numbers"),
        ({"gamma": np.ones(2)}, "gamma must be"),
        ({"class_weight": np.ones(2)}, "dict from label"),
        ({"C": 0}, "C must be a positive"),
        ({"C": np.inf}, "loss='hard'"),
        ({"kernel": "rbg"}, "did you mean 'rbf'"),
        ({"kernel": "rbf", "gamma": -1}, "gamma must be"),
        ({"kernel": "rbf", "gamma": 1e200}, "the limit is"),
        ({"kernel": "poly", "degree": 2.5}, "whole number"),
        ({"kernel": "poly", "degree": 400, "gamma": 10}, "overflows"),
        ({"kernel": "precomputed"}, "square"),
        ({"kernel": "precomputed", "X": np.triu(np.ones((12, 12)))}, "symmetric"),
        ({"kernel": "precomputed", "X": X @ X.T - 1e-6 * np.eye(12)}, "eigenvalue is -1e-06"),
        ({"sample_weight": -np.ones(12)}, "not negative"),
        ({"sample_weight": Y == "no"}, "class yes has weight 0"),
        ({"class_weight": {"maybe": 2}}, "'maybe'"),
    ],
)
def test_invalid_input_error_names_cause(changes, cause):
    with pytest.raises(sb.SvmbenchError, match=cause):
        sb.Problem(**{"X": X, "y": Y} | changes)


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("indefinite_gram.csv", {"kernel": "precomputed"}),
        ("sigmoid_indefinite.csv", {"kernel": "sigmoid", "gamma": 0.5, "coef0": -1}),
    ],
)
def test_indefinite_kernel_rejected(file, settings):
    with pytest.raises(sb.SvmbenchError, match="eigenvalue is -"):
        sb.Problem(*read_case_data(file), **settings)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "precomputed"])
def test_predictions_match_sklearn(kernel):
    X_train, X_test = X, np.random.default_rng(1).normal(size=(30, 3))
    if kernel == "precomputed":
        X_train, X_test = X @ X.T, X_test @ X.T
    svc = SVC(kernel=kernel).fit(X_train, Y)
    alpha = np.bincount(svc.support_, np.abs(svc.dual_coef_[0]), minlength=12)
    solution = sb.Solution(alpha=alpha, b=svc.intercept_).bind_problem(sb.Problem(X_train, Y, kernel=kernel))
    assert solution.decision_function(X_test) == pytest.approx(svc.decision_function(X_test))
    assert solution.predict(sparse.csr_array(X_test)).tolist() == svc.predict(X_test).tolist()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_prediction_matches_columns_by_name(kernel):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    solution = sb.solve(sb.Problem(frame, Y, kernel=kernel), "libsvm")
    assert solution.decision_function(frame[["c", "a", "b"]]) == pytest.approx(solution.decision_function(X))
    with pytest.raises(sb.SvmbenchError, match="column 'b'"):
        solution.predict(frame.rename(columns={"b": "d"}))


def test_status_string_converted_to_enum():
    assert sb.Solution().status is Status.OPTIMAL
    assert sb.Solution(status="stopped").status is Status.STOPPED
    with pytest.raises(sb.SvmbenchError, match="did you mean 'optimal'"):
        sb.Solution(status="optimum")


@pytest.mark.parametrize("tol", ["1e-6", 0, float("nan")])
def test_invalid_tol_rejected(tol):
    with pytest.raises(sb.SvmbenchError, match="tol must be a positive number"):
        sb.solve(sb.Problem(X, Y), "libsvm", tol=tol)


def test_default_solver_receives_dense_active_rows():
    @sb.solver("counts rows")
    def solve(problem, tol):
        assert isinstance(problem.X, np.ndarray)
        return sb.Solution(alpha=np.full(problem.n, problem.n))

    problem = sb.Problem(sparse.csr_array(X), Y, sample_weight=np.arange(12) >= 2)
    assert sb.solve(problem, "counts rows").alpha.tolist() == [0, 0] + [10] * 10
    for changes in ({"sample_weight": np.arange(12)}, {"loss": "l2"}, {"kernel": "rbf"}, {"intercept": "none"}):
        with pytest.raises(sb.Unsupported):
            sb.solve(problem.replace(**changes), "counts rows")
