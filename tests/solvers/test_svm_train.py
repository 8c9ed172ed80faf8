import shutil
import sys

import numpy as np
import pytest
from scipy import sparse

import svmbench as sb
from svmbench.testing import assert_optimal

pytestmark = pytest.mark.skipif(not shutil.which("svm-train"), reason="needs libsvm-tools")
Y = np.where(np.arange(40) % 5 < 2, -1, 1)
X = np.random.default_rng(0).normal(size=(40, 3)) + Y[:, None] / 2


@pytest.mark.parametrize(
    "problem",
    [
        sb.Problem(X, Y, C=0.5),
        sb.Problem(X, -Y, kernel="rbf", gamma=0.2, class_weight={1: 3}),
        sb.Problem(X, Y, kernel="poly", degree=2, coef0=0.5),
        sb.Problem(X @ X.T, Y, kernel="precomputed"),
        sb.Problem(sparse.csr_array(np.maximum(X, 0).round()), Y),
    ],
    ids=repr,
)
def test_libsvm_tools_reach_optimum(problem):
    solution = sb.solve(problem, "svm-train", 1e-9)
    assert_optimal(problem, solution)
    assert solution.iterations > 0


def test_program_runs_without_shell(tmp_path):
    script = tmp_path / "my train; touch injected.py"
    script.write_text("import os, sys\nos.execvp('svm-train', ['svm-train', '-q', *sys.argv[1:]])")
    problem = sb.Problem(X, Y)
    assert_optimal(problem, sb.solve(problem, "svm-train", 1e-9, program=f"{sys.executable} '{script}'"))
    with pytest.raises(sb.SvmbenchError, match="wrote no model file"):
        sb.solve(problem, "svm-train", program=f"true ; touch {tmp_path}/injected")
    assert not (tmp_path / "injected").exists()


def test_missing_program_and_row_weights_unsupported():
    with pytest.raises(sb.Unsupported, match="no program 'absent'"):
        sb.solve(sb.Problem(X, Y), "svm-train", program="absent")
    with pytest.raises(sb.Unsupported, match="not for rows"):
        sb.solve(sb.Problem(X, Y, sample_weight=np.arange(1, 41)), "svm-train")


def insert_subnormals(matrix):
    matrix = matrix.copy()
    matrix[[0, 1], [1, 0]] = 5e-324
    return matrix


@pytest.mark.parametrize(
    "problem",
    [
        sb.Problem(insert_subnormals(X), Y),
        sb.Problem(sparse.csr_array(insert_subnormals(X)), Y, kernel="rbf"),
        sb.Problem(np.column_stack([X, X[:, 0] * 1e-310]), Y),
        sb.Problem(np.column_stack([X, np.sign(X[:, 0]) * np.finfo(float).smallest_normal]), Y),
        sb.Problem(insert_subnormals(np.eye(40)), Y, kernel="precomputed"),
        sb.Problem(X, Y, kernel="poly", degree=2, coef0=1e-310),
        sb.Problem(X, Y, kernel="rbf", gamma=1e-310),
    ],
    ids=["dense", "sparse", "whole column", "smallest normal", "precomputed", "coef0", "gamma"],
)
def test_subnormal_values_are_accepted(problem):
    assert_optimal(problem, sb.solve(problem, "svm-train", 1e-9))


def test_subnormal_cost_is_accepted():
    problem = sb.Problem([[-1], [1]], [0, 1], C=1e-310)
    assert sb.solve(problem, "svm-train").alpha.tolist() == [1e-310, 1e-310]


@pytest.mark.parametrize("scalar", [np.float32, np.float64, np.longdouble])
def test_numpy_scalars_are_accepted_in_every_setting(scalar):
    settings = {"C": scalar(2), "gamma": scalar(0.25), "degree": np.int64(2), "coef0": scalar(0.5)}
    problem = sb.Problem(X, Y, kernel=np.str_("poly"), class_weight={1: scalar(3)}, **settings)
    expected = sb.Problem(X, Y, C=2, kernel="poly", gamma=0.25, degree=2, coef0=0.5, class_weight={1: 3})
    assert_optimal(expected, sb.solve(problem, "svm-train", scalar(1e-9)))
