"""Seeded synthetic problems, each targeting one failure mode of solvers. Classes are ±1."""

import math

import numpy as np
from numpy.random import Generator, default_rng
from scipy.sparse import csr_array

from svmbench.errors import InvalidInput
from svmbench.model.dataset import Dataset
from svmbench.model.formulations.formulation import Task
from svmbench.numerics.arrays import Array, Indices
from svmbench.numerics.resources import require_memory


def make_separable(n: int = 200, d: int = 2, margin: float = 0.5, seed: int = 0) -> Dataset:
    """Two classes whose hard margin is `margin`."""
    _check_option(margin > 0, f"margin must be positive, not {margin}")
    rng, y = _create_rng_and_labels(n, d, seed)
    X = rng.normal(size=(n, d))
    X[:, 0] = y * (margin + np.abs(X[:, 0]))
    # Rows 0 and 1 differ only along the normal, so no other hyperplane has a larger margin.
    X[:2] = X[0]
    X[:2, 0] = y[:2] * margin
    return Dataset(_reflect_randomly(X, rng), y)


def make_overlap(n: int = 200, d: int = 2, distance: float = 2.0, seed: int = 0) -> Dataset:
    """Two unit Gaussians whose centres lie `distance` apart."""
    rng, y = _create_rng_and_labels(n, d, seed)
    return Dataset(_sample_gaussians(y, d, distance, rng), y)


def make_xor(n: int = 200, d: int = 2, noise: float = 0.4, seed: int = 0) -> Dataset:
    """Four Gaussian clusters with opposite corners in one class; not linearly separable."""
    rng, y = _create_rng_and_labels(n, d, seed, min_d=2)
    x_sign = np.where(np.arange(n) % 4 < 2, 1, -1)
    X = noise * rng.normal(size=(n, d))
    X[:, :2] += np.column_stack([x_sign, x_sign * y])
    return Dataset(X, y)


def make_rings(n: int = 200, d: int = 2, noise: float = 0.15, seed: int = 0) -> Dataset:
    """One class on a sphere of radius 1, inside the other on a sphere of radius 2."""
    rng, y = _create_rng_and_labels(n, d, seed)
    X = rng.normal(size=(n, d))
    radius = np.where(y > 0, 1, 2) + noise * rng.normal(size=n)
    return Dataset(X * (radius / np.linalg.norm(X, axis=1))[:, None], y)


def make_duplicated(n: int = 200, d: int = 2, copies: int = 4, seed: int = 0) -> Dataset:
    """Overlapping classes with each row repeated `copies` times, so α is not unique."""
    _check_option(1 <= copies <= n / 2, f"copies must lie between 1 and n / 2, not {copies}")
    rng, y = _create_rng_and_labels(n, d, seed)
    rows = np.arange(n) % math.ceil(n / copies)
    return Dataset(_sample_gaussians(y, d, 2.0, rng)[rows], y[rows])


def make_degenerate(n: int = 200, d: int = 2, share: float = 0.5, seed: int = 0) -> Dataset:
    """Separable classes with a fraction `share` of the rows exactly on the margin."""
    _check_option(0 < share <= 1, f"share must lie in (0, 1], not {share}")
    rng, y = _create_rng_and_labels(n, d, seed)
    X = rng.normal(size=(n, d))
    # Not rotated: rounding would move the rows off the margin.
    X[:, 0] = y * np.where(np.arange(n) < max(2, share * n), 1, 1.25 + np.abs(X[:, 0]))
    X[1, 1:] = X[0, 1:]
    return Dataset(X, y)


def make_ill_scaled(n: int = 200, d: int = 10, ratio: float = 1e6, seed: int = 0) -> Dataset:
    """Overlapping classes whose largest feature is `ratio` times the scale of the smallest."""
    _check_option(ratio >= 1, f"ratio must be at least 1, not {ratio}")
    rng, y = _create_rng_and_labels(n, d, seed)
    return Dataset(_sample_gaussians(y, d, 2.0, rng) * np.geomspace(ratio**-0.5, ratio**0.5, d), y)


def make_imbalanced(n: int = 400, d: int = 2, share: float = 0.05, seed: int = 0) -> Dataset:
    """Overlapping classes with only a fraction `share` of the rows positive."""
    _check_option(0 < share < 1, f"share must lie in (0, 1), not {share}")
    rng, _ = _create_rng_and_labels(n, d, seed)
    y = np.where(rng.permutation(n) < np.clip(round(share * n), 1, n - 1), 1, -1)
    return Dataset(_sample_gaussians(y, d, 3.0, rng), y)


def make_wide(n: int = 50, d: int = 1000, seed: int = 0) -> Dataset:
    """Far more features than rows, as in gene expression."""
    return make_overlap(n, d, 4.0, seed)


def make_sparse(n: int = 1000, d: int = 2000, density: float = 0.01, seed: int = 0) -> Dataset:
    """Sparse rows of unit length with a few common features and many rare ones, as in text."""
    _check_option(0 < density <= 1, f"density must lie in (0, 1], not {density}")
    draws_per_row = max(1, round(density * d))
    rng, y = _create_rng_and_labels(n, min(d, draws_per_row), seed)
    columns = (d * rng.random((n, draws_per_row)) ** 2).astype(np.intp)
    X = csr_array((np.ones(n * draws_per_row), columns.ravel(), np.arange(n + 1) * draws_per_row), shape=(n, d))
    X.sum_duplicates()
    X.data /= np.repeat(np.sqrt(X.power(2).sum(axis=1)), np.diff(X.indptr))
    scores = X @ rng.normal(size=d) + 0.3 * rng.normal(size=n)
    y[np.argsort(scores)] = np.sort(y)
    return Dataset(X, y)


def make_two_points() -> Dataset:
    """x = ±1 in the classes ±1; for C < ½, any b with |b| ≤ 1 − 2C is optimal (Burges and Crisp, 1999)."""
    return Dataset(np.array([[1.0], [-1.0]]), np.array([1, -1]))


def make_plane(n: int = 200, d: int = 2, noise: float = 0.3, seed: int = 0) -> Dataset:
    """Regression: a linear function with a unit slope, plus Gaussian noise."""
    rng, _ = _create_rng_and_labels(n, d, seed)
    X = rng.normal(size=(n, d))
    return Dataset(X, X.sum(axis=1) / math.sqrt(d) + 1 + noise * rng.normal(size=n), task=Task.REGRESSION)


def make_wave(n: int = 200, d: int = 1, noise: float = 0.2, seed: int = 0) -> Dataset:
    """Regression: a sine along the diagonal, plus heavy-tailed noise."""
    rng, _ = _create_rng_and_labels(n, d, seed)
    X = rng.uniform(-2, 2, size=(n, d))
    y = np.sin(2 * X.sum(axis=1) / math.sqrt(d)) + noise * rng.standard_t(3, size=n)
    return Dataset(X, y, task=Task.REGRESSION)


def make_outliers(n: int = 200, d: int = 2, share: float = 0.1, seed: int = 0) -> Dataset:
    """A Gaussian away from the origin, labelled +1, and a fraction `share` of uniform outliers, labelled −1."""
    _check_option(0 <= share < 1, f"share must lie in [0, 1), not {share}")
    rng, _ = _create_rng_and_labels(n, d, seed)
    is_outlier = rng.permutation(n) < round(share * n)
    X = np.where(is_outlier[:, None], rng.uniform(-4, 4, size=(n, d)), rng.normal(size=(n, d)) / 2)
    return Dataset(X + 2, np.where(is_outlier, -1, 1))


def _check_option(is_valid: bool, message: str) -> None:
    if not is_valid:
        raise InvalidInput(message)


def _create_rng_and_labels(n: int, d: int, seed: int, min_d: int = 1) -> tuple[Generator, Indices]:
    """Validate the size, and return the random generator and n alternating labels."""
    _check_option(n >= 2 and d >= min_d, f"n must be at least 2, and d at least {min_d}")
    require_memory(24 * n * d, f"generating {n} × {d} values")
    return default_rng(seed), 1 - 2 * (np.arange(n) % 2)


def _sample_gaussians(y: Indices, d: int, distance: float, rng: Generator) -> Array:
    X = rng.normal(size=(len(y), d))
    X[:, 0] += y * distance / 2
    return _reflect_randomly(X, rng)


def _reflect_randomly(X: Array, rng: Generator) -> Array:
    """Apply a random Householder reflection to X, so that the optimal w is not axis-aligned."""
    v = rng.normal(size=(X.shape[1],))
    v[0] = np.linalg.norm(v) + abs(v[0])
    # Not a BLAS product, whose rounding varies by machine and even between equal rows.
    return np.asarray(X - np.outer((X * v).sum(axis=1), 2 * v / (v * v).sum()))
