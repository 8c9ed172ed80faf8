"""Content hashes of values, arrays and problems."""

import hashlib
import json
from typing import Any

import numpy as np

from ..model.problem import Problem
from ..numerics.arrays import Matrix


def hash_values(*values: Any) -> str:
    """`values` must be serializable as JSON."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=repr).encode()).hexdigest()[:32]


def hash_arrays(*arrays: Matrix) -> str:
    """`arrays` are numeric, and dense or CSR."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr(array.shape).encode())
        for buffer in get_buffers(array):
            digest.update(buffer)
    return digest.hexdigest()[:32]


def hash_problem(problem: Problem, matrix_hash: str) -> str:
    """`matrix_hash` is `hash_arrays(problem.X)`, which is computed once for a grid of problems."""
    return hash_values(matrix_hash, hash_arrays(problem.y, problem.weights), problem.settings)


def get_buffers(array: Matrix) -> list[Any]:
    buffers = [array] if isinstance(array, np.ndarray) else [array.data, array.indices, array.indptr]
    return [np.ascontiguousarray(buffer) for buffer in buffers]
