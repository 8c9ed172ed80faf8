from decimal import Decimal, localcontext

import numpy as np
import pytest
from scipy import sparse

from svmbench.kernels import row_storage, storage_selection
from svmbench.kernels.expansion import KernelExpansion, compute_expansion, estimate_kernel_roundings
from svmbench.kernels.fast_expansion import estimate_expansion
from svmbench.kernels.functions import Kernel
from svmbench.kernels.parameters import build_kernel_parameters
from svmbench.numerics.arrays import U


@pytest.fixture(autouse=True)
def _force_sparse_storage(monkeypatch):
    """Store small matrices as large ones would be, so that cancelling distances and bands are tested."""
    monkeypatch.setattr(row_storage, "BANDING_THRESHOLD_ROWS", 0)
    monkeypatch.setattr(storage_selection, "MAX_DENSIFIED_VALUES", 0)


def compute_exact_kernel(kernel, a, b):
    gamma = Decimal(kernel.gamma)
    if kernel.name == "rbf":
        return (-gamma * sum((p - q) ** 2 for p, q in zip(a, b, strict=True))).exp()
    base = gamma * sum(p * q for p, q in zip(a, b, strict=True)) + Decimal(kernel.coef0)
    if kernel.name == "poly":
        return base**kernel.degree
    return 1 - 2 / ((2 * base).exp() + 1)


def assert_bounds_valid(kernel, A, B, beta, converters=(np.asarray, np.asarray)):
    """Check both methods' bounds against 60 digits. Return `compute_expansion`'s bounds divided by Σ|β K|."""
    expansion = KernelExpansion(kernel, converters[0](A), converters[1](B), beta)
    relative_bounds = []
    with localcontext(prec=60):
        A, B = ([list(map(Decimal, row)) for row in X] for X in (A, B))
        for a, value, bound, estimate, estimate_bound in zip(
            A, *compute_expansion(expansion), *estimate_expansion(expansion), strict=True
        ):
            terms = [Decimal(weight) * compute_exact_kernel(kernel, a, b) for weight, b in zip(beta, B, strict=True)]
            assert abs(sum(terms) - Decimal(value)) <= Decimal(bound)
            assert abs(sum(terms) - Decimal(estimate)) <= Decimal(estimate_bound) < Decimal("inf")
            relative_bounds.append(bound / max(float(sum(map(abs, terms))), 1e-100))
    return np.array(relative_bounds)


def make_rows(seed, n, d, density):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)) * (rng.random((n, d)) < density)


LAYOUTS = [pytest.param(9, 1, id="dense"), pytest.param(40, 0.15, id="sparse")]
KERNELS = [Kernel("rbf", 0.1), Kernel("poly", 0.1, 3, 1.0), Kernel("poly", 0.3, 6, -0.5), Kernel("sigmoid", 0.1, 3, 1)]
BETA = np.random.default_rng(2).normal(size=70)


@pytest.mark.parametrize(("d", "density"), LAYOUTS)
@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("convert_a", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("convert_b", [np.asarray, sparse.csr_array])
def test_error_bounds_valid_and_tight(kernel, d, density, convert_a, convert_b):
    relative_bounds = assert_bounds_valid(
        kernel, make_rows(0, 27, d, density), make_rows(1, 70, d, density), BETA, (convert_a, convert_b)
    )
    assert np.median(relative_bounds) < (1e-14 if kernel.name == "rbf" else 3e-14)


@pytest.mark.parametrize(("d", "density"), LAYOUTS)
@pytest.mark.parametrize("offset", [1e2, 1e6, 1e12])
def test_rbf_accuracy_independent_of_offset(d, density, offset):
    X = make_rows(0, 70, d, density)
    X[:, 3] += offset
    assert assert_bounds_valid(Kernel("rbf", 0.1), X[:13], X, BETA).max() < 2e-14


@pytest.mark.parametrize(("d", "density"), LAYOUTS)
@pytest.mark.parametrize("kernel", KERNELS[:3], ids=str)
def test_rounding_count_covers_expansion_bound(kernel, d, density):
    X = make_rows(0, 70, d, density)
    expansion = KernelExpansion(kernel, X, X, BETA)
    storage, _ = storage_selection.select_accurate_storage(kernel, expansion.storages, X, X)
    max_diagonal, rounding_count = estimate_kernel_roundings(kernel, storage, build_kernel_parameters(kernel))
    _, bounds = compute_expansion(expansion)
    assert bounds.max() <= rounding_count * U * max_diagonal * np.abs(BETA).sum()


@pytest.mark.parametrize("seed", range(40))
def test_error_bounds_valid_at_extreme_scales(seed):
    rng = np.random.default_rng(seed)
    d, density = LAYOUTS[seed % 2].values
    scale = 10.0 ** rng.choice([-153, -8, 0, 8, 50])
    X = make_rows(seed, 40, d, density) * 10.0 ** rng.integers(-2, 3, d)
    X[:, 0] += rng.choice([0, 30, 1e7])
    X[20:] = X[:20] * (1 + 10.0 ** rng.integers(-15, 0, (20, 1)))
    name = "poly" if seed % 4 > 1 else "rbf"
    kernel = Kernel(name, 10.0 ** rng.integers(-5, 2) / scale**2, int(rng.integers(1, 8)), float(rng.integers(-1, 2)))
    beta = rng.normal(size=40) * 10.0 ** rng.integers(-8, 8, 40)
    assert np.isfinite(assert_bounds_valid(kernel, scale * X[::3], scale * X, beta)).all()


@pytest.mark.parametrize("kernel", KERNELS[:2], ids=str)
def test_banded_storage_accuracy(kernel):
    assert assert_bounds_valid(kernel, make_rows(0, 27, 230, 0.1), make_rows(1, 70, 230, 0.1), BETA).max() < 1e-12


@pytest.mark.parametrize("density", [0.1, 0.02], ids=["in bands", "compact panel"])
def test_cancelling_sparse_distances_recomputed(density):
    X = make_rows(0, 70, 340, density)
    X[:, 200] += 1e6
    expected_band_count = 4 if density == 0.1 else 1
    storages = storage_selection.select_fastest_storage(X[:9], X)
    assert [storage.band_count for storage in storages] == [expected_band_count, expected_band_count]
    assert assert_bounds_valid(Kernel("rbf", 0.03), X[:9], X, BETA).max() < 1e-13


@pytest.mark.parametrize("offset", [0, 3, 30])
def test_estimate_bound_valid_under_biased_rounding(offset):
    X = np.full((40, 300), (offset + 1) / 3) + 1e-9 * make_rows(0, 40, 300, 1)
    assert_bounds_valid(Kernel("rbf", 1 / 330), X[:3], X, np.full(40, 0.1))


def test_estimate_bound_valid_when_scale_overflows():
    X = np.zeros((3, 2))
    values, bounds = estimate_expansion(KernelExpansion(Kernel("rbf", 1e308), X, X, np.ones(3)))
    assert np.all(np.abs(values - 3) <= bounds)


@pytest.mark.parametrize(("d", "density"), LAYOUTS)
@pytest.mark.parametrize("offset", [0, 20, 1e2, 1e6, 1e12])
def test_estimate_accuracy_with_offset(d, density, offset):
    X = make_rows(0, 70, d, density)
    X[::2, 3] += offset
    expansion = KernelExpansion(Kernel("rbf", 0.1), X, X, BETA)
    values, bounds = estimate_expansion(expansion)
    assert values == pytest.approx(compute_expansion(expansion)[0], rel=0, abs=1e-12) and bounds.max() < 1e-10


@pytest.mark.parametrize("method", [compute_expansion, estimate_expansion])
@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_row_subset_matches_full_result(method, kernel):
    X, row_indices = make_rows(0, 70, 9, 1), np.array([50, 3, 4])
    X[3] *= 100
    expansion = KernelExpansion(kernel, X, X, BETA)
    assert np.array(method(expansion, row_indices)) == pytest.approx(
        np.array(method(expansion))[:, row_indices], rel=1e-12, abs=0
    )


@pytest.mark.parametrize("method", [compute_expansion, estimate_expansion])
def test_wide_sparse_rows_not_densified(method):
    X = make_rows(0, 30, 40, 0.15)
    narrow = sparse.csr_array(X)
    wide = sparse.csr_array((narrow.data, narrow.indices * 50_000_000, narrow.indptr), shape=(30, 2_000_000_000))
    kernel = Kernel("rbf", 0.1)
    actual, expected = (method(KernelExpansion(kernel, matrix[:9], matrix, BETA[:30])) for matrix in (wide, X))
    assert np.array_equal(actual, expected)


@pytest.mark.parametrize("method", [compute_expansion, estimate_expansion])
def test_overflow_gives_an_infinite_bound(method):
    expansion = KernelExpansion(Kernel("poly", 1.0, 9), np.full((1, 1), 1e90), np.ones((2, 1)), np.array([1.0, -1.0]))
    assert method(expansion)[1] == np.inf


@pytest.mark.parametrize("method", [compute_expansion, estimate_expansion])
def test_empty_expansion_is_zero(method):
    assert not np.any(method(KernelExpansion(Kernel("rbf"), np.ones((3, 2)), np.ones((0, 2)), np.ones(0))))


@pytest.mark.parametrize(("d", "density"), LAYOUTS)
@pytest.mark.parametrize("method", [compute_expansion, estimate_expansion])
def test_result_independent_of_thread_count(method, d, density, monkeypatch):
    X, results = make_rows(0, 5000, d, density), []
    for thread_count in ("1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", thread_count)
        results.append(method(KernelExpansion(Kernel("rbf", 0.1), X, X[:700], np.resize(BETA, 700))))
    assert np.array_equal(*results)
    assert np.allclose(results[0][0], Kernel("rbf", 0.1).matrix(X, X[:700]) @ np.resize(BETA, 700), rtol=0, atol=1e-11)
