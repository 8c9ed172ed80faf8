import numpy as np
from numba import njit

from svmbench.kernels.functions import Kernel
from svmbench.kernels.parameters import (
    SQUARING_ERROR,
    SQUARING_OFFSETS,
    SQUARING_SLOPE,
    SQUARING_START,
    apply_kernel_function,
    build_kernel_parameters,
)
from svmbench.numerics.arrays import U
from svmbench.numerics.simd import SPAN, load_span, store_vector

# The error oscillates on a scale of 0.3 in z, and the approximation is constant above z = 191.
Z = np.r_[np.linspace(0, 200, 2**18 - 4), 1e3, 1e9, 1e300, np.inf]


def test_squaring_error_bound():
    @njit
    def apply_kernel(z, parameters):
        out = np.empty_like(z)
        for i in range(0, len(z), SPAN):
            store_vector(out, i, apply_kernel_function(load_span(z, i) * -0.5, 0.0, parameters))
        return out

    errors = apply_kernel(Z, build_kernel_parameters(Kernel("rbf", 1.0), by_squaring=True)) - np.exp(-Z)
    assert np.abs(errors).max() < SQUARING_ERROR * U


def test_squaring_error_bound_without_fma():
    v = np.maximum(SQUARING_START - SQUARING_SLOPE * Z.astype(np.longdouble), 0)
    roundings = 2 * SQUARING_START  # one rounding to add a row's norm to the shift, and one to add its products
    for c in SQUARING_OFFSETS:
        roundings = 2 * abs(v) * roundings + v * v + abs(v * v + c) * (c != 0)
        v = v * v + c
    assert (np.abs(v - np.exp(-Z)) / U + roundings).max() < SQUARING_ERROR
