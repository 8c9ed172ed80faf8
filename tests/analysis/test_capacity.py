import numpy as np
import pytest
from scipy import sparse

import svmbench as sb
from svmbench.analysis.enclosing_ball import compute_enclosing_radius


def compute_radius(X, **settings):
    return compute_enclosing_radius(sb.Problem(X, np.arange(X.shape[0]) % 2, **settings))


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
def test_simplex_radius_ignores_interior_rows(convert):
    inside = np.random.default_rng(0).dirichlet(np.ones(300), 500)
    assert compute_radius(convert(np.vstack([inside, np.eye(300)]))) == pytest.approx(np.sqrt(1 - 1 / 300), rel=1e-9)


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
def test_obtuse_triangle_radius_with_large_offset(convert):
    assert compute_radius(convert(np.array([[0, 0], [4, 0], [1, 1]]) + 1e9)) == pytest.approx(2, rel=1e-9)


def test_radius_in_feature_space():
    X = np.array([[0.0], [1.0]])
    assert compute_radius(X, kernel="rbf", gamma=1) == pytest.approx(np.sqrt(2 - 2 / np.e) / 2)
    assert compute_radius(np.diag([4.0, 4.0]), kernel="precomputed") == pytest.approx(np.sqrt(2))


def test_vc_bound_capped_by_dimension():
    corners = np.array([[1, 2], [-1, 2], [1, -2], [-1, -2]])  # R² = 5, margin 1
    padded = sb.analyze(sb.Problem(np.pad(corners, ((0, 0), (0, 8))), [1, -1, 1, -1], "hard"))
    assert (padded.margin, padded.vc_bound) == (pytest.approx(1), 6)
    assert sb.analyze(sb.Problem(corners, [1, -1, 1, -1], "hard")).vc_bound == 3


def test_zero_w_has_infinite_margin():
    optimum = sb.analyze(sb.Problem([[1, 1], [-1, -1], [1, -1], [-1, 1]], [1, 1, -1, -1]))
    assert (optimum.margin, optimum.vc_bound) == (np.inf, 1)


def test_structural_risk_margin_and_violations():
    table = sb.structural_risk(sb.Problem([[1.0], [-1.0]], [1, -1]), [0.125, 1])  # w* = min(2C, 1)
    assert table.margin.tolist() == pytest.approx([4, 1])
    assert table.margin_violations.tolist() == [2, 0]
    assert table.training_errors.tolist() == [0, 0]
