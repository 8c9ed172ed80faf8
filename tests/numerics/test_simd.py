import os
import subprocess
import sys
from decimal import Decimal, localcontext

import numpy as np
from numba import njit

from svmbench.numerics import simd
from svmbench.numerics.arrays import U
from svmbench.numerics.simd import WIDTH


@njit
def fill_elementwise_results(a, b, out):
    for i in range(0, len(a), WIDTH):
        u, v = simd.load_vector(a, i), simd.load_vector(b, i)
        simd.store_vector(out[0], i, 2.0 * (u + v) * v - u)
        simd.store_vector(out[1], i, simd.fma(u, 3.0, v))
        simd.store_vector(out[2], i, simd.max_vectors(u, v))
        simd.store_vector(out[3], i, simd.min_vectors(u, simd.broadcast_scalar(1.0)))
        simd.store_vector(out[4], i, simd.abs_vector(u))
        simd.store_vector(out[5], i, simd.approximate_power_ratio(u, v))
        simd.store_vector(out[6], i, simd.exp2(u))


def apply_operations(a, b):
    out = np.empty((7, len(a)))
    fill_elementwise_results(a, b, out)
    return out


def test_arithmetic_matches_numpy():
    a, b = np.random.default_rng(0).integers(-99, 99, (2, 4 * WIDTH)).astype(float)
    expected = [2 * (a + b) * b - a, 3 * a + b, np.maximum(a, b), np.minimum(a, 1), np.abs(a)]
    assert np.array_equal(apply_operations(a, b)[:5], expected)


def test_power_ratio_error_bound():
    a, b = 10 ** np.random.default_rng(0).uniform(-80, 80, (2, 4096))
    assert (
        np.abs(apply_operations(2**512 * a, b)[5] * 2**255.25 / (a / b**0.75) - 1).max() < 0.12
    )  # 2^(1.75 · 0.0861) − 1
    assert not np.any(apply_operations(-(2.0**512) * a, b)[5] > 0)
    assert not np.any(apply_operations(0 * a, b)[5] > 0)


def test_span_operations():
    @njit
    def apply_span_operations(a, out):
        simd.store_vector(out, 0, simd.fma(simd.load_span(a, 1), 2.0, simd.broadcast_span(1.0)))
        return simd.sum_lanes(simd.load_span(a, 1)), simd.dot_spans(simd.load_span(a, 0), simd.load_span(a, 1))

    a, out = np.arange(simd.SPAN + 1.0), np.zeros(simd.SPAN + 1)
    assert apply_span_operations(a, out) == (a.sum(), a[:-1] @ a[1:])
    assert np.array_equal(out, [*(2 * a[1:] + 1), 0])


def test_exp2_error_bound():
    rng = np.random.default_rng(0)
    x = -np.r_[rng.uniform(0, 500, 1000), rng.uniform(0.49, 0.51, 2000), rng.uniform(1.49, 1.51, 1092), 0, 0.5, 1, 500]
    with localcontext(prec=40):
        errors = [
            abs(Decimal(actual) / 2 ** Decimal(exponent) - 1)
            for exponent, actual in zip(x, apply_operations(x, x)[6], strict=True)
        ]
    assert max(errors) < 5 * U


def test_exp2_polynomial_error_bound():
    with localcontext(prec=40):
        grid = [Decimal(k) / 1000 for k in range(-500, 501)]
        errors = [abs(np.polyval(list(map(Decimal, simd._EXP2_COEFFICIENTS[::-1])), f) / 2**f - 1) for f in grid]
    assert max(errors) < 2.9 * U


def test_exp2_clamps_to_min_exponent():
    x = np.resize([-501, -1e300, -np.inf], WIDTH)
    assert np.all(apply_operations(x, x)[6] == 2.0**simd.MIN_EXPONENT)


def test_reductions_and_tags():
    @njit
    def compute_reductions(a, tags):
        best = sums = simd.broadcast_scalar(0.0)
        for i in range(0, len(a), WIDTH):
            best, sums = (
                simd.max_vectors(simd.tag_lanes(simd.load_vector(a, i), simd.load_vector(tags, i)), best),
                sums + simd.load_vector(a, i),
            )
        return (
            simd.sum_lanes(sums),
            simd.max_lanes(simd.load_vector(a, 0)),
            simd.get_max_tag(best),
            simd.load_scalar(a, 5),
        )

    for max_index in 0, 77, simd.TAG_COUNT - 1:
        a = np.random.default_rng(max_index).integers(-999, 999, simd.TAG_COUNT).astype(float)
        tags = np.arange(simd.TAG_COUNT)
        a[max_index], a[9], tags[9] = 1000, 2000, simd.MASKED
        assert compute_reductions(a, tags) == (a.sum(), a[:WIDTH].max(), max_index, a[5])


def test_transpose_block():
    source, out, starts = np.arange(200.0).reshape(10, 20), np.zeros((9, 12)), 12 * np.arange(9)[::-1].copy()
    njit(lambda source, out, starts: simd.transpose_block(source, 23, 20, out, starts, 1, 2))(source, out, starts)
    assert np.array_equal(out[7::-1, 2:10], source[1:9, 3:11].T)
    assert np.count_nonzero(out) == 64


def test_allocation_aligned_to_cache_line():
    assert all(simd.allocate_aligned(rows, 8).ctypes.data % 64 == 0 for rows in range(1, 30))


def test_solve_with_other_vector_width():
    # LLVM uses the last setting of a feature, so AVX-512's vector width is tested without its instructions.
    features, other_width = ("", 8) if WIDTH == 32 else ("+avx512f,-avx512f", 32)
    script = f"""
import numpy as np, svmbench as sb
from svmbench.numerics.simd import WIDTH
rng = np.random.default_rng(0)
for X in rng.normal(size=(1501, 7)), rng.normal(size=(1501, 300)) * (rng.random((1501, 300)) < 0.2):
    problem = sb.Problem(X, X[:, :7].sum(axis=1) > 0, kernel="rbf")
    solution = sb.solve(problem, "smo", 1e-6)
    beta = solution.alpha * problem.y
    f = problem.gram() @ beta
    primal = beta @ f / 2 + np.maximum(0, 1 - problem.y * (f + solution.b)).sum()
    assert WIDTH == {other_width} and abs(1 - (solution.alpha.sum() - beta @ f / 2) / primal) <= 1e-6
    assert np.allclose(solution.decision_function(X), f + solution.b, rtol=0, atol=1e-10)
"""
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


def test_float32_exp2_error_bound():
    @njit
    def apply_exp2(x, out):
        for i in range(0, len(x), WIDTH):
            simd.store_vector(out, i, simd.exp2(simd.load_vector(x, i)))

    x, out = -np.r_[np.linspace(0, 2, 2**17), np.linspace(2, 70, 2**12)].astype(np.float32), np.empty(2**17 + 2**12)
    apply_exp2(x, out)
    assert np.abs(out / np.exp2(np.maximum(x.astype(float), simd.MIN_FLOAT32_EXPONENT)) - 1).max() < 5 * 2.0**-24
