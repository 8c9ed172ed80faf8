"""Reduces a failing problem until no row or column can be deleted, nor X or y rounded, without losing the failure."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from ..errors import InvalidInput
from ..model.problem import Problem
from ..numerics.arrays import Array, Indices, as_dense

type Simplification = Callable[[], Problem]


def shrink_problem(problem: Problem, is_failing: Callable[[Problem], bool], is_expired: Callable[[], bool]) -> Problem:
    """Greedy: take the first simpler problem that still fails, until none does or `is_expired()`."""
    while True:
        for simplify in _generate_simplifications(problem):
            if is_expired():
                return problem
            candidate = None
            with suppress(InvalidInput):  # one class is left, nu is infeasible, or the kernel is indefinite
                candidate = simplify()
            if candidate and is_failing(candidate):
                problem = candidate
                break
        else:
            return problem


def _generate_simplifications(problem: Problem) -> Iterator[Simplification]:
    for rows in _generate_subsets(problem.n):
        yield partial(_select_rows, problem, rows)
    if problem.is_weighted:
        yield partial(problem.replace, sample_weight=None)
    for y in _generate_roundings(problem.y):
        yield partial(problem.replace, y=y)
    if problem.kernel == "precomputed":
        return
    for columns in _generate_subsets(problem.d):
        yield partial(problem.replace, X=problem.X[:, columns])
    X = as_dense(problem.X)
    if problem.is_sparse:
        yield partial(problem.replace, X=X)
        return
    for rounded_X in _generate_roundings(X):
        yield partial(problem.replace, X=rounded_X)


def _generate_roundings(values: Array) -> Iterator[Array]:
    for decimals in range(4):
        if np.array_equal(values.round(decimals), values):
            break
        yield values.round(decimals) + 0.0  # adding 0 turns −0 into 0


def _select_rows(problem: Problem, rows: Indices) -> Problem:
    return problem.take(rows).replace(sample_weight=problem.weights[rows])  # checks that both classes are left


def _generate_subsets(size: int) -> Iterator[Indices]:
    """All indices except one block: halves first, then quarters, down to single indices."""
    block_size = size // 2
    while block_size:
        for start in range(0, size, block_size):
            yield np.delete(np.arange(size), slice(start, start + block_size))
        block_size //= 2
