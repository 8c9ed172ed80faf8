import numpy as np
import pytest
from helpers.reference_cases import read_case_data

import svmbench as sb

# The corners of a square, and a distant row. w* = (1, 0); the support vectors may be those of either horizontal edge.
PROBLEM = sb.Problem([[1, 1], [-1, 1], [1, -1], [-1, -1], [5, 0]], [1, -1, 1, -1, 1], C=10)
TOP = sb.Solution(alpha=[0.5, 0.5, 0, 0, 0])


@pytest.mark.parametrize(
    ("alpha", "causes", "at_fault"),
    [
        ([0, 0, 0.5, 0.5, 0], (4, 0, 0), ""),
        ([0.5, 0.5, 0, 0, 1e-4], (0, 1, 0), ""),
        ([0.4, 0.5, 0, 0, 0.1], (0, 0, 1), "other"),
    ],
)
def test_support_difference_causes(alpha, causes, at_fault):
    pair = sb.compare(PROBLEM, {"top": TOP, "other": sb.Solution(alpha=alpha)}).iloc[0]
    assert (pair.n_optional, pair.n_threshold, pair.n_error) == causes
    assert (pair.n_differ, pair.at_fault, pair.agreement) == (sum(causes), at_fault, 1)
    assert pair.w_distance == pytest.approx(np.linalg.norm(((alpha - TOP.alpha) * PROBLEM.y) @ PROBLEM.X))
    assert pair.w_distance <= pair.w_bound


def test_missing_essential_row_is_error():
    problem = sb.Problem([[1], [-1], [3]], [1, -1, 1])
    solutions = {"wrong": sb.Solution(alpha=[0, 0.125, 0.125]), "right": sb.Solution(alpha=[0.5, 0.5, 0])}
    pair = sb.compare(problem, solutions).iloc[0]
    assert (pair.n_error, pair.at_fault, pair.jaccard) == (2, "wrong", pytest.approx(1 / 3))


def test_distance_in_feature_space():
    problem = PROBLEM.replace(kernel="rbf", gamma=0.3)
    a, b = np.random.default_rng(0).random((2, 5))
    delta = (a - b) * problem.y
    pair = sb.compare(problem, {"a": sb.Solution(alpha=a, b=1), "b": sb.Solution(alpha=b)}).iloc[0]
    assert pair.w_distance == pytest.approx(np.sqrt(delta @ problem.gram() @ delta))


def test_unavailable_columns_are_nan():
    pairs = sb.compare(PROBLEM, {"top": TOP, "primal": sb.Solution(w=[1, 0]), "malformed": sb.Solution(alpha=[1])})
    assert pairs.jaccard.isna().all()
    assert pairs.w_distance.isna().tolist() == [False, True, True]


def test_libsvm_row_order_changes_only_optional_rows():
    problem = sb.Problem(*read_case_data("mushrooms.svm.xz"))
    order = np.random.default_rng(0).permutation(problem.n)
    shuffled = sb.solve(problem.take(order), "libsvm", 1e-9)
    solutions = {
        "original": sb.solve(problem, "libsvm", 1e-9),
        "shuffled": sb.Solution(alpha=shuffled.alpha[np.argsort(order)], b=shuffled.b),
    }
    pair = sb.compare(problem, solutions).iloc[0]
    assert pair.n_differ == pair.n_optional > 100
    assert pair.w_distance <= pair.w_bound < 1e-2
