"""Seeded problems of a few rows, with X, C, gamma and the weights at extreme scales."""

import numpy as np
from scipy import sparse

import svmbench as sb


def make_extreme_problem(seed):
    """Raises an SvmbenchError if Problem rejects the scales."""
    rng = np.random.default_rng(seed)
    row_count, column_count = rng.integers(2, 6), rng.integers(1, 3)
    max_exponent = rng.choice([15, 30, 60, 160, 330, 1074])

    def draw_scale(size=None):
        """Powers of 2 keep the ties of integer data exact."""
        exponent = rng.integers(-max_exponent, min(max_exponent, 330), size)
        return 2.0 ** (exponent if rng.random() < 0.6 else np.zeros_like(exponent))

    shape = (row_count, column_count)
    X = rng.integers(-3, 4, shape) if rng.random() < 0.6 else rng.normal(size=shape)
    has_offset, offset = rng.random() < 0.15, 2.0 ** rng.integers(40)
    X = (X + (offset if has_offset else 0.0)) * draw_scale(column_count if rng.random() < 0.2 else None)
    kernel = rng.choice(["linear", "linear", "precomputed", "poly", "rbf"])
    if kernel == "precomputed":
        X = rng.integers(-3, 4, shape)
        X = X @ X.T * draw_scale()
    return sb.Problem(
        sparse.csr_array(X) if rng.random() < 0.15 else X,
        rng.permutation(np.r_[1, -1, rng.choice([1, -1], row_count - 2)]),
        loss=str(rng.choice(["l1", "l1", "l2", "hard"])),
        C=draw_scale(),
        kernel=str(kernel),
        gamma=draw_scale(),
        degree=rng.integers(2, 4),
        coef0=rng.integers(2),
        intercept=str(rng.choice(["free", "free", "none", "penalized"])),
        sample_weight=draw_scale(row_count) if rng.random() < 0.3 else None,
    )
