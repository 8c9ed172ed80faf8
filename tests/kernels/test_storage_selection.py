import numpy as np
import pytest
from scipy import sparse

from svmbench.kernels.functions import Kernel
from svmbench.kernels.storage_selection import select_accurate_storage, select_fastest_storage


def select_storage(kernel, X):
    return select_accurate_storage(kernel, select_fastest_storage(X), X)


def make_rows(d, density):
    rng = np.random.default_rng(0)
    return rng.normal(size=(500, d)) * (rng.random((500, d)) < density)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("d", "density", "expected_sparse"), [(40, 0.1, True), (40, 0.8, False), (10, 0.1, False)])
def test_storage_independent_of_input_format(convert, d, density, expected_sparse):
    X = convert(make_rows(d, density))
    assert (
        select_storage(Kernel("rbf", 0.1), X)[0].is_sparse == select_fastest_storage(X)[0].is_sparse == expected_sparse
    )


def test_accurate_storage_dense_at_medium_density():
    assert not select_storage(Kernel("rbf", 0.1), make_rows(40, 0.4))[0].is_sparse


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("d", "offset", "gamma", "expected_dense"),
    [
        (40, 2000, 0.1, True),
        (40, 1e12, 0.1, True),
        (40, 0, 0.1, False),
        (40, 2000, 50, False),
        (4000, 2000, 0.1, False),
    ],
    ids=["a year", "a timestamp", "no offset", "rows far apart", "too wide"],
)
def test_densified_only_when_distances_cancel(convert, d, offset, gamma, expected_dense):
    X = make_rows(d, 6 / d)
    X[:, 0] += offset
    assert select_storage(Kernel("rbf", gamma), convert(X))[0].is_sparse != expected_dense
