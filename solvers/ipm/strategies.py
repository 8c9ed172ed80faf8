"""Selects the Newton systems and step rules for a problem, from the shape and sparsity of its data."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from svmbench.model.problem import Problem

from ..common.constraint_matrix import DenseConstraintMatrix, ReflectedConstraintMatrix, SparseConstraintMatrix
from .conjugate_gradient import ConjugateGradientSystem
from .gram import GramSystem
from .newton import NewtonSystem, NormalEquations, TruncatedNormalEquations
from .refinement import RefinedNormalEquations

# Costs, in multiply-adds of a dense matrix product.
SPARSE_NORMAL_COST = 16  # one entry of a sparse Aᵀ Θ A
SPARSE_GRAM_COST = 80  # one entry of a sparse Gram matrix
SPARSE_PRODUCT_COST = 50  # one entry of a sparse A Aᵀ z
CALL_OVERHEAD_COST = 1e6  # the calls in one conjugate gradient iteration


class Strategy(NamedTuple):
    system: NewtonSystem
    is_projected: bool  # projected steps, or else fraction-to-boundary steps


def select_strategies(problem: Problem, allow_projected: bool) -> Iterator[Strategy]:
    """Yield the fastest strategy first, and then the more robust ones."""
    X, n, d = problem.X, problem.n, problem.d
    # The cost of one step with the normal equations, and with a Gram matrix that about ten steps reuse.
    normal_cost, gram_cost = n * d * d / 2 + d**3 / 6, n * n * d / 20 + n**3 / 6
    use_sparse = False
    if problem.is_sparse:
        row_counts, column_counts = np.diff(X.indptr).astype(float), np.bincount(X.indices).astype(float)
        d = int(np.count_nonzero(column_counts))
        sparse_cost = SPARSE_NORMAL_COST * (row_counts @ row_counts) / 2 + d**3 / 6
        normal_cost, use_sparse = min(normal_cost, sparse_cost), sparse_cost < normal_cost
        gram_cost = SPARSE_GRAM_COST * (column_counts @ column_counts) / 10 + n**3 / 6
        # With this limit, conjugate gradients add about half to the total time if they fail.
        iteration_cost = SPARSE_PRODUCT_COST * (X.nnz + 5 * n + d) + CALL_OVERHEAD_COST
        max_iterations = 10 * min(normal_cost, gram_cost) / iteration_cost
        if allow_projected and max_iterations > 400:
            yield Strategy(ConjugateGradientSystem(problem, max_iterations), is_projected=True)
        if max_iterations > (20_000 if allow_projected else 2000):
            yield Strategy(ConjugateGradientSystem(problem, max_iterations), is_projected=False)
    if allow_projected:
        if normal_cost >= gram_cost:
            yield Strategy(GramSystem(problem), is_projected=True)
        elif use_sparse:
            # Truncation could omit every row of one sign, and leave no curvature in ρ.
            system_type = NormalEquations if problem.form.has_rho else TruncatedNormalEquations
            yield Strategy(system_type(problem, SparseConstraintMatrix(problem)), is_projected=True)
        else:
            yield Strategy(NormalEquations(problem, DenseConstraintMatrix(problem)), is_projected=True)
    # The normal equations are the more accurate, since their factorisation is invariant to column scaling.
    if is_gram_first := normal_cost > max(2 * gram_cost, 1e7):
        yield Strategy(GramSystem(problem), is_projected=False)
    if normal_cost < max(2 * gram_cost, 1e10):
        dense_type = DenseConstraintMatrix if problem.intercept == "free" else ReflectedConstraintMatrix
        matrix = SparseConstraintMatrix(problem) if use_sparse else dense_type(problem)
        # With p = 1 the optimum is never 0, and the gap needs no more accuracy than the plain equations have.
        system_type = NormalEquations if problem.form.has_unit_margins else RefinedNormalEquations
        yield Strategy(system_type(problem, matrix), is_projected=False)
    # At a degenerate optimum of 0, θ grows without bound. The Gram system uses only its inverse.
    if problem.form.excludes_zero and not is_gram_first and gram_cost < 1e9:
        yield Strategy(GramSystem(problem), is_projected=False)
