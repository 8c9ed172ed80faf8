"""Seeded wide sparse problems, like those of text classification."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

import svmbench as sb


def make_text_problem(row_count=1000, column_count=3000, **settings):
    """Rows of length 1, with up to 30 words each. The targets follow a linear model with an offset and noise."""
    rng = np.random.default_rng(0)
    words = (column_count * rng.random(30 * row_count) ** 3).astype(int)
    indptr = np.arange(0, len(words) + 1, 30)
    X = sparse.csr_array((np.ones(len(words)), words, indptr), shape=(row_count, column_count))
    X.sum_duplicates()
    X = normalize(X)
    targets = X @ rng.normal(size=column_count) + 0.3 * rng.normal(size=row_count) + 0.5
    return sb.Problem(X, targets if "formulation" in settings else targets > 0, **settings)
