"""Kernel functions, with scikit-learn's parameters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse

from ..errors import InvalidInput
from ..numerics.arrays import Array, Matrix, as_dense, as_matrix, compute_squared_norms
from ..numerics.resources import require_memory

KERNELS = ("linear", "rbf", "poly", "sigmoid", "precomputed")

# An eigenvalue above −EIGENVALUE_TOLERANCE · trace is attributed to the rounding of the entries.
EIGENVALUE_TOLERANCE = 1e-13
# The relative error of an entry computed in float32. It moves an eigenvalue by at most this times the Frobenius norm.
FLOAT32_ERROR = 16 * 2.0**-23
MAX_CONVEXITY_CHECK_ROWS = 30_000  # proving convexity factorises the whole matrix


@dataclass(frozen=True)
class Kernel:
    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    @property
    def is_always_convex(self) -> bool:
        return self.name in ("linear", "rbf") or (self.name == "poly" and self.coef0 >= 0)

    def matrix(self, A: Matrix, B: Matrix) -> Array:
        """K(a, b) for rows of A (m, d) and B (k, d), as a new (m, k) array. Not for `precomputed`."""
        require_memory(8 * A.shape[0] * B.shape[0], f"a {A.shape[0]} × {B.shape[0]} kernel matrix")
        if self.name == "rbf" and not sparse.issparse(A) and not sparse.issparse(B):
            # Distances come from inner products, in which a common offset would cause cancellation.
            centre = B.mean(axis=0)
            if A is B:  # preserve the identity, so that A @ B.T is computed as a symmetric product
                A = B = A - centre
            else:
                A, B = A - centre, B - centre
        K = as_dense(A @ B.T)
        block_rows = 1 + 2**15 // (1 + K.shape[1])  # the passes below stay in cache
        if self.name != "rbf":
            for i in range(0, len(K), block_rows):
                self._apply_to_products(K[i : i + block_rows])
            return K
        half_norms_a, half_norms_b = compute_squared_norms(A) / 2, compute_squared_norms(B) / 2
        for i in range(0, len(K), block_rows):
            block = K[i : i + block_rows]
            block -= half_norms_a[i : i + block_rows, None] + half_norms_b
            block *= 2 * self.gamma
            np.exp(np.minimum(block, 0, out=block), out=block)
        return K

    def diagonal(self, A: Matrix) -> Array:
        """K(a, a) for each row."""
        if self.name == "precomputed":
            return np.array(A.diagonal())
        return np.ones(A.shape[0]) if self.name == "rbf" else self._apply_to_products(compute_squared_norms(A))

    def _apply_to_products(self, products: Array) -> Array:
        """Convert inner products to kernel values, in place."""
        if self.name == "linear":
            return products
        products *= self.gamma
        products += self.coef0
        if self.name == "sigmoid":
            return np.tanh(products, out=products)
        base = products.copy()
        for bit in f"{self.degree:b}"[1:]:  # np.power is many times slower on negative numbers
            products *= products
            if bit == "1":
                products *= base
        return products


def as_square_matrix(K: Any) -> Array:
    """Return a user's kernel matrix as a dense float64 array."""
    matrix = as_dense(as_matrix(K))
    if matrix.shape[0] != matrix.shape[1]:
        raise InvalidInput(f"a precomputed kernel matrix must be square, not {matrix.shape[0]} × {matrix.shape[1]}")
    return matrix


def check_convexity(kernel: Kernel, X: Matrix) -> bool:
    """Raise InvalidInput if the kernel matrix has a negative eigenvalue, since a duality gap then proves nothing.

    Return False instead if the matrix is precomputed and float32 rounding explains the eigenvalue, and otherwise True.
    """
    n = X.shape[0]
    # Nearly every indefinite matrix has an indefinite leading submatrix, which is faster to factorise.
    for m in sorted({min(n, 500), n}):
        if m > MAX_CONVEXITY_CHECK_ROWS:
            raise InvalidInput(
                f"this {kernel.name} kernel may be indefinite, "
                f"and the check is limited to {MAX_CONVEXITY_CHECK_ROWS} rows"
            )
        require_memory(16 * m * m, "checking that the kernel matrix is positive semidefinite")
        K = X[:m, :m] if kernel.name == "precomputed" else kernel.matrix(X[:m], X[:m])
        tolerance = EIGENVALUE_TOLERANCE * np.abs(K.diagonal()).sum()
        shifted = np.array(K)
        shifted.flat[:: m + 1] += tolerance
        cholesky_status = linalg.lapack.dpotrf(shifted.T, overwrite_a=True, clean=False)[1]
        if cholesky_status == 0:
            continue
        min_eigenvalue = linalg.eigvalsh(K, subset_by_index=(0, 0))[0]
        if min_eigenvalue >= -tolerance:
            continue
        defect = f"indefinite (an eigenvalue is {min_eigenvalue:.4g}{'' if m == n else ' or less'})"
        # BLAS's norm of a vector scales its terms, so their squares cannot underflow.
        if kernel.name != "precomputed" or min_eigenvalue < -FLOAT32_ERROR * linalg.norm(X.ravel()):
            raise InvalidInput(
                f"the {kernel.name} kernel matrix is {defect}, "
                "so the problem is not convex and no solution can be proved optimal"
            )
        if m == n:  # a submatrix cannot show that the rest of the matrix has only rounding errors
            return False
    return True
