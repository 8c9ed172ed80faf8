"""From a squared distance or an inner product to a kernel value, in compiled loops."""

from typing import Any, NamedTuple

from ..numerics.arrays import U
from ..numerics.jit import compile_subroutine
from ..numerics.simd import broadcast_like, exp2, fma, max_vectors
from .functions import Kernel

LOG2_E = 1.4426950408889634

# From v = max(SQUARING_START − SQUARING_SLOPE·z, 0), the steps v ← v² + c over SQUARING_OFFSETS approximate e^(−z),
# in ten operations where `exp2` takes sixteen. This is (1 − z/512)^512 with perturbed constants, fitted so that the
# absolute error equioscillates at 5.7e-13.
SQUARING_START, SQUARING_SLOPE = 0.5945191115415891, 0.00311925051026094
SQUARING_OFFSETS = (
    0.6546050401313056,
    0.0,
    0.0,
    -0.07090473087253497,
    0.009432517327255169,
    -0.0005394844489395454,
    7.873906193322154e-06,
    -1.9688700323811228e-08,
    5.683855539094568e-13,
)
SQUARING_ERROR = 7000  # absolute, in units of U: the approximation error, and rounding that each step doubles


class KernelParameters(NamedTuple):
    """K = (scale·a·b + shift)^degree or, if `degree` is 0, an exponential of scale·‖a − b‖² + shift.

    `by_norms` and `by_squaring` trade accuracy for speed, so they are not for the rows that decide a certificate.
    """

    scale: float
    shift: float
    degree: int
    by_norms: bool = False  # compute distances from norms and inner products, with no check for cancellation
    by_squaring: bool = False  # approximate the exponential by repeated squaring instead of `exp2`


def build_kernel_parameters(kernel: Kernel, by_norms: bool = False, by_squaring: bool = False) -> KernelParameters:
    if kernel.name == "poly":
        return KernelParameters(float(kernel.gamma), float(kernel.coef0), int(kernel.degree))
    if kernel.name != "rbf":
        return KernelParameters(1.0, 0.0, 1)
    if by_squaring:
        return KernelParameters(
            -float(kernel.gamma) * SQUARING_SLOPE, SQUARING_START, 0, by_norms=True, by_squaring=True
        )
    return KernelParameters(-float(kernel.gamma) * LOG2_E, 0.0, 0, by_norms)


@compile_subroutine(forceinline=True)
def compute_power(base: Any, exponent: int) -> Any:
    result = base if exponent & 1 else broadcast_like(base, 1.0)
    while exponent > 1:
        base, exponent = base * base, exponent >> 1
        if exponent & 1:
            result = result * base
    return result


@compile_subroutine(forceinline=True)
def compute_accumulator_start(squared_norm: Any, parameters: KernelParameters) -> Any:
    """The initial value for inner products with b, given ‖b‖². With `by_norms` they end at (‖a‖² − ‖a − b‖²) / 2."""
    return squared_norm * (-0.5 if parameters.by_norms else 0.0)


@compile_subroutine(forceinline=True)
def apply_kernel_function(accumulator: Any, squared_norm: float, parameters: KernelParameters) -> Any:
    """K(a, b) from `accumulator`, which holds squared distances or inner products, and `squared_norm` = ‖a‖²."""
    norm_coefficient, scale = (
        (parameters.scale, -2 * parameters.scale) if parameters.by_norms else (0.0, parameters.scale)
    )
    x = fma(accumulator, scale, norm_coefficient * squared_norm + parameters.shift)
    if parameters.by_squaring:
        v = max_vectors(x, U)  # U, not 0: LLVM emits two instructions for a maximum with 0
        for k in range(len(SQUARING_OFFSETS)):
            v = fma(v, v, SQUARING_OFFSETS[k])
        return v
    return compute_power(x, parameters.degree) if parameters.degree else exp2(x)
