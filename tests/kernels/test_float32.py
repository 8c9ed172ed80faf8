import numpy as np
import pytest
from scipy.spatial.distance import cdist

from svmbench.kernels.float32 import FLOAT32_U, compute_float32_errors, convert_to_float32
from svmbench.kernels.functions import Kernel
from svmbench.kernels.parameters import build_kernel_parameters
from svmbench.kernels.row_storage import build_dense_storage, build_sparse_storage
from svmbench.kernels.tile_executor import TileExecutor
from svmbench.kernels.tiles import allocate_gram_buffer

RNG = np.random.default_rng(0)
DATA = {
    "normal": RNG.normal(size=(150, 9)),
    "offset": RNG.normal(size=(150, 2)) + 10,
    "equal terms": 0.1 * (RNG.random((150, 400)) < 0.9),  # their rounding errors have one sign
    "mixed norms": RNG.normal(size=(150, 5)) * 10 ** RNG.uniform(-3, 1.5, (150, 1)),
    "one feature": np.r_[0, np.linspace(0, 20, 149)][:, None],
}


@pytest.mark.parametrize("X", DATA.values(), ids=DATA)
@pytest.mark.parametrize("kernel", [Kernel("rbf", 0.3), Kernel("poly", 0.3, 3, 1.0)], ids=["rbf", "poly"])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_values_are_within_error_bound(X, kernel, is_sparse):
    storage = build_sparse_storage(X)[0] if is_sparse else build_dense_storage(X)
    rounded, rows, out = convert_to_float32(storage), np.arange(len(X)), allocate_gram_buffer(len(X), np.float32)
    executor = TileExecutor(rounded, rounded, build_kernel_parameters(kernel, by_norms=True))
    expected = np.exp(-0.3 * cdist(X, X, "sqeuclidean")) if kernel.name == "rbf" else (0.3 * X @ X.T + 1) ** 3
    bounds, weights, sums = compute_float32_errors(kernel, storage), np.cos(rows), np.zeros(len(X))

    executor.write_gram(rows, out.ravel(), np.arange(0, out.size, out.shape[1]))
    errors = np.abs(out[: len(X), : len(X)] - expected).max(axis=1)
    assert np.all(errors <= bounds)
    assert errors.max() > FLOAT32_U / 4

    executor.add_weighted_sums(sums, rows, rows, weights)
    assert np.all(np.abs(sums - expected @ weights) <= bounds * np.abs(weights).sum())
