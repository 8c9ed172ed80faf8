import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC

import svmbench as sb
from svmbench.harness.suite.grid import generate_dataset_cases
from svmbench.harness.suite.schema import ProblemGrid

RNG = np.random.default_rng(0)
X = RNG.normal(1, 3, size=(24, 4)) * (RNG.random((24, 4)) < 0.6)
COUNTS = RNG.integers(4, size=24)
Y = np.arange(24) % 3
CLASS_WEIGHTS = [None, "balanced", {0: 7.0}]


def compute_svc_gamma(X):
    return SVC().fit(X, np.arange(len(X)) % 2)._gamma


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
@pytest.mark.parametrize("class_weight", CLASS_WEIGHTS)
def test_sample_weight_counts_as_repeated_rows(convert, class_weight):
    expected = pytest.approx(compute_svc_gamma(np.repeat(X, COUNTS, axis=0)), rel=1e-14)
    weighting = {"sample_weight": COUNTS, "class_weight": class_weight}
    assert sb.Problem(convert(X), Y.clip(0, 1), kernel="rbf", **weighting).gamma == expected
    assert sb.Problem(convert(X), Y.clip(0, 1), **weighting).replace(kernel="rbf").gamma == expected
    model = sb.CertifiedSVC(class_weight=class_weight).fit(convert(X), Y, sample_weight=COUNTS)
    assert [solution.problem.gamma for solution in model.solutions_] == [expected] * 3


@pytest.mark.parametrize("class_weight", CLASS_WEIGHTS)
@pytest.mark.parametrize("y", [Y, Y.clip(0, 1)], ids=["three classes", "two classes"])
def test_class_weight_leaves_gamma_bit_identical(y, class_weight):
    expected = 1 / (4 * X.var())
    grid = ProblemGrid(data=[sb.Dataset(X, y)], kernel=["rbf"], class_weight=class_weight)
    assert {case.problem.gamma for cases in generate_dataset_cases(grid, {}) for case in cases.fits[0]} == {expected}
    assert sb.CertifiedSVC(class_weight=class_weight).fit(X, y).solutions_[0].problem.gamma == expected
    assert sb.Problem(X, y.clip(0, 1), kernel="rbf", class_weight=class_weight).gamma == expected


def test_replace_excludes_class_weights_from_gamma():
    original = sb.Problem(X, Y.clip(0, 1), class_weight={0: 7})
    copy = original.take(np.arange(12)).replace(class_weight={1: 2}).replace(kernel="rbf")
    assert copy.gamma == 1 / (4 * X[:12].var())
    assert copy.weights[:2].tolist() == [7, 2]
    assert copy.replace(sample_weight=None).weights[:2].tolist() == [1, 1]


@pytest.mark.parametrize("factor", [1e-300, 1e90])
def test_gamma_invariant_to_sample_weight_scale(factor):
    problem = sb.Problem(X * 1e90, Y > 0, kernel="rbf", sample_weight=COUNTS * factor)
    assert problem.gamma * 1e180 == pytest.approx(compute_svc_gamma(np.repeat(X, COUNTS, axis=0)), rel=1e-14)


@pytest.mark.parametrize("value", [0, 0.1, 1e-200])
@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
def test_constant_weighted_data_has_gamma_one(convert, value):
    assert sb.Problem(convert(np.full((24, 3), value)), Y > 0, kernel="rbf", sample_weight=COUNTS).gamma == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-60, 1e-160, 1e-200, 1e-320])
@pytest.mark.parametrize("sample_weight", [None, COUNTS])
def test_overflowing_gamma_rejected(scale, sample_weight):
    with pytest.raises(sb.SvmbenchError, match=r"gamma='scale' overflows.*variance of X"):
        sb.Problem(X * scale, Y > 0, kernel="rbf", sample_weight=sample_weight)
    assert sb.Problem(X * scale, Y > 0, kernel="linear", sample_weight=sample_weight).gamma == 1
