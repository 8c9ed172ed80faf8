import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

import svmbench as sb
from svmbench.numerics.arrays import as_dense

GENERATORS = [
    "separable", "overlap", "xor", "rings", "duplicated", "degenerate", "ill_scaled", "imbalanced", "wide", "sparse",
    "planted",
]  # fmt: skip


def is_separable(data):
    rows = np.column_stack([data.X, np.ones(len(data.y))]) * data.y[:, None]
    return linprog(np.zeros(rows.shape[1]), -rows, -np.ones(len(rows)), bounds=(None, None)).success


@pytest.mark.parametrize("name", GENERATORS)
def test_generator_respects_size_and_seed(name):
    first, same_seed, other_seed = (sb.load(name, n=41, d=7, seed=seed) for seed in (3, 3, 4))
    assert first.X.shape == (41, 7) and set(first.y) == {-1, 1}
    assert np.array_equal(as_dense(first.X), as_dense(same_seed.X)) and np.array_equal(first.y, same_seed.y)
    assert not np.array_equal(as_dense(first.X), as_dense(other_seed.X))


@pytest.mark.parametrize("name", GENERATORS)
@pytest.mark.parametrize("size", ["n=1", "d=0", "n=2.5", "n=many", "n=10000000000000"])
def test_invalid_size_is_rejected(name, size):
    with pytest.raises(sb.SvmbenchError):
        sb.load(f"{name}[{size}]")


@pytest.mark.parametrize(("name", "margin"), [("separable[margin=0.01,d=5]", 0.01), ("degenerate[d=3]", 1)])
def test_margin_matches_option(name, margin):
    data = sb.load(name)
    X, y = data.X, data.y
    # No margin exceeds half the distance between the classes, and the plane between the first two rows attains it.
    assert cdist(X[y > 0], X[y < 0]).min() == pytest.approx(2 * margin)
    signed_distances = y * ((X - (X[0] + X[1]) / 2) @ (X[0] - X[1])) / (2 * margin)
    assert signed_distances.min() == pytest.approx(margin)
    assert np.isclose(signed_distances, margin).sum() == (100 if name.startswith("degenerate") else 2)


@pytest.mark.parametrize("name", ["xor", "rings"])
def test_nonlinear_generators_require_kernel(name):
    data = sb.load(name)
    assert not is_separable(data) and SVC().fit(data.X, data.y).score(data.X, data.y) > 0.95


def test_generator_defining_properties():
    assert not is_separable(sb.load("overlap")) and is_separable(sb.load("wide"))
    assert set(np.unique(sb.load("duplicated[copies=5]").X, axis=0, return_counts=True)[1]) == {5}
    standard_deviations = sb.load("ill_scaled[ratio=1e8]").X.std(axis=0)
    assert 3e7 < standard_deviations.max() / standard_deviations.min() < 3e8
    assert np.sum(sb.load("imbalanced[n=1000,share=0.02]").y > 0) == 20
    X = sb.load("sparse[n=100,d=100000,density=0.001]").X
    assert 9500 < X.nnz <= 10000 and np.allclose(X.power(2).sum(axis=1), 1)
