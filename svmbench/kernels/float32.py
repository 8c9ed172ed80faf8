"""Kernel values in float32, and a bound on their error. The tile routines compute in the type of the stored rows.

The bound is to first order in u = 2⁻²⁴, for a row a with t non-zeros and any row b:

1. For rbf, let s = √γ ‖a‖ and r = √γ ‖a − b‖, so that √γ ‖b‖ ≤ s + r. The exponent r² is a sum of t products and the
   norms, whose partial sums are at most (s + r)² + 2s (s + r). With the rounding of the data and of the constants, its
   error is (t + 10) u of that. K = exp(−r²) multiplies it, and (3s² + 4sr + r²) exp(−r²) ≤ 3s² + 1.72 s + 0.37.
2. For poly, the base is at most m = γ ‖a‖ ‖b‖ + |coef0| in magnitude, with an error of (t + 6) u m. The power
   multiplies that relative error by the degree p, and adds p u.
3. exp2, the rounding of a weight and the sum within a panel add FIXED_ROUNDINGS u of the largest K.
"""

import numpy as np

from ..numerics.arrays import Array
from .functions import Kernel
from .row_storage import RowStorage, as_read_only

FLOAT32_U = 2.0**-24
FIXED_ROUNDINGS = 16
MAX_RELATIVE_ERROR = 0.01  # of a kernel value, up to which HIGHER_ORDER_FACTOR holds
HIGHER_ORDER_FACTOR = 1.05


def convert_to_float32(storage: RowStorage) -> RowStorage:
    return storage._replace(values=as_read_only(storage.values.astype(np.float32)))


def compute_float32_errors(kernel: Kernel, storage: RowStorage) -> Array:
    """For each row a, a bound on the error of a term K(a, b) of a weighted sum, for a weight of 1.

    It assumes that nothing overflows or underflows, and is valid up to MAX_RELATIVE_ERROR of the largest K.
    """
    s, term_counts = np.sqrt(kernel.gamma * storage.norms), storage.row_lengths
    if kernel.name == "rbf":
        roundings = (term_counts + 10) * ((3 * s + 1.72) * s + 0.37) + FIXED_ROUNDINGS
    else:
        max_values = (s * s.max() + abs(kernel.coef0)) ** kernel.degree
        roundings = (kernel.degree * (term_counts + 7) + FIXED_ROUNDINGS) * max_values
    return np.asarray(HIGHER_ORDER_FACTOR * FLOAT32_U * roundings)
