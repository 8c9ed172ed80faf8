import numpy as np
import pytest
from scipy.spatial.distance import cdist

from svmbench.kernels.functions import Kernel
from svmbench.kernels.lazy_gram import begin_lazy_gram, complete_gram, is_lazy_gram_cheaper
from svmbench.kernels.parameters import SQUARING_ERROR, build_kernel_parameters
from svmbench.kernels.row_storage import build_dense_storage, build_sparse_storage
from svmbench.kernels.tiles import allocate_gram_buffer, allocate_workspace, process_tiles
from svmbench.numerics.arrays import U

ROW_COUNT = 1000  # enough tiles for values that accumulate in unused lanes to overflow
X = np.random.default_rng(0).normal(size=(ROW_COUNT, 9)) * (np.random.default_rng(1).random((ROW_COUNT, 9)) < 0.5)
RBF, POLY = Kernel("rbf", 2.0), Kernel("poly", 2.0, 3, 1.0)
GAUSSIAN = np.exp(-2 * cdist(X, X, "sqeuclidean"))

pytestmark = [
    pytest.mark.parametrize(
        "build_storage", [build_dense_storage, lambda X: build_sparse_storage(X)[0]], ids=["dense", "sparse"]
    ),
    pytest.mark.parametrize(
        ("parameters", "K"),
        [
            (build_kernel_parameters(RBF), GAUSSIAN),
            (build_kernel_parameters(RBF, by_norms=True), GAUSSIAN),
            (build_kernel_parameters(RBF, by_squaring=True), GAUSSIAN),
            (build_kernel_parameters(POLY), (2 * X @ X.T + 1) ** 3),
        ],
        ids=["rbf", "by norms", "by squaring", "poly"],
    ),
    pytest.mark.parametrize("m", [1, 9, 64, 75]),
]


def test_weighted_sums_match_numpy(build_storage, parameters, K, m):
    storage, rows, columns, sums = build_storage(X), np.arange(ROW_COUNT), np.arange(m) * 7, np.zeros(ROW_COUNT)
    weights = np.random.default_rng(m).normal(size=m)
    process_tiles(
        storage,
        rows,
        storage,
        columns,
        parameters,
        weights,
        sums,
        np.empty(0),
        rows[:0],
        0,
        False,
        allocate_workspace(storage),
    )
    tolerance = 1e-12 * K.max() + parameters.by_squaring * SQUARING_ERROR * U * np.abs(weights).sum()
    assert sums == pytest.approx(K[:, columns] @ weights, rel=0, abs=tolerance)


def test_symmetric_matrix_matches_numpy(build_storage, parameters, K, m):
    storage, rows, out, no_values = build_storage(X), np.arange(m) * 7, allocate_gram_buffer(m), np.empty(0)
    starts = np.arange(0, out.size, out.shape[1])
    process_tiles(
        storage,
        rows,
        storage,
        rows,
        parameters,
        no_values,
        no_values,
        out.ravel(),
        starts,
        0,
        True,
        allocate_workspace(storage),
    )
    assert out[:m, :m] == pytest.approx(K[np.ix_(rows, rows)], rel=0, abs=1e-12 * K.max())


def test_lazy_gram_matches_numpy_and_preserves_diagonal(build_storage, parameters, K, m):
    storage, rows, out = build_storage(X), np.arange(m) * 7, allocate_gram_buffer(m)
    assert is_lazy_gram_cheaper(storage, m, 0.1) != storage.is_sparse
    out[:] = np.nan
    lazy_gram = begin_lazy_gram(build_dense_storage(X), rows, parameters, out)
    out[np.diag_indices(m)] += 5
    complete_gram(out, lazy_gram)
    assert out[:m, :m] == pytest.approx(K[np.ix_(rows, rows)] + 5 * np.eye(m), rel=0, abs=1e-12 * K.max())
    assert not out[:m, m].any()
