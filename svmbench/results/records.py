"""The unit that is stored: a record in JSON, and arrays in NumPy's format. Neither contains a pickle."""

import io
from dataclasses import dataclass, field
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..model.problem import Problem
from ..model.solution import Solution
from .environment import Machine

# The part of a record that describes a solution and other arrays, and their bytes.
# A solution is packed in its worker, and is passed in this form to the verifier and the store.
type PackedArrays = tuple[dict[str, Any], bytes]


@dataclass(frozen=True, eq=False)
class StoreRecord:
    """`kind` is run (of the solver `name` on `problem`), findings (the analysis of `problem`) or model.

    It can be reused while `key`, the hash of its inputs, and `environment` stay the same.
    `position` orders the entries of one problem.
    """

    kind: str
    problem: str
    name: str
    position: int
    key: str
    environment: str
    machine: Machine
    record: dict[str, Any]
    arrays: bytes = field(default=b"", repr=False)


def pack_arrays(solution: Solution | None, **arrays: Any) -> PackedArrays:
    scalars = None
    if solution:
        vectors = {"alpha": solution.alpha, "w": solution.w, "dual_coef": solution.dual_coef}
        arrays |= {name: vector for name, vector in vectors.items() if vector is not None}
        iterations, setup_seconds = solution.iterations, solution.setup_seconds
        scalars = {
            "b": solution.b,
            "status": str(solution.status),
            "iterations": None if iterations is None else int(iterations),
            "setup_seconds": None if setup_seconds is None else float(setup_seconds),
            "message": str(solution.message)[:1000],
        }
    chunks = [_build_npy_header(array.dtype, array.shape) + array.tobytes() for array in arrays.values()]
    return {"arrays": list(arrays), "solution": scalars}, b"".join(chunks)


def unpack_arrays(record: dict[str, Any], data: bytes) -> tuple[Solution | None, dict[str, Any]]:
    arrays, end = {}, 0
    for name in record["arrays"]:
        start = end + 10 + int.from_bytes(data[end + 8 : end + 10], "little")  # see numpy.lib.format
        shape, is_fortran_order, dtype = _parse_npy_header(data[end + 8 : start])
        arrays[name] = np.frombuffer(data, dtype, prod(shape), start).reshape(
            shape, order="F" if is_fortran_order else "C"
        )
        end = start + arrays[name].nbytes
    solution = None
    if scalars := record["solution"]:
        solution = Solution(
            alpha=arrays.pop("alpha", None),
            w=arrays.pop("w", None),
            dual_coef=arrays.pop("dual_coef", None),
            b=scalars["b"],
            status=scalars["status"],
            iterations=scalars["iterations"],
            setup_seconds=scalars["setup_seconds"],
            message=scalars["message"],
        )
    return solution, {name: array.copy() for name, array in arrays.items()}


def unpack_plot_data(analysis: StoreRecord) -> tuple[Problem, Solution, NDArray[np.str_]]:
    """The problem, its reference optimum and its roles, from an analysis whose record has a `solution`."""
    solution, arrays = unpack_arrays(analysis.record, analysis.arrays)
    assert solution
    settings = analysis.record["settings"]  # keyed by Problem's public keywords
    problem = Problem(arrays["X"], arrays["y"], sample_weight=arrays["sample_weight"], **settings)
    return problem, solution.bind_problem(problem), arrays["roles"]


# Cached, since a header is Python text, which can take longer to write or parse than a small problem to solve.
@lru_cache
def _build_npy_header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    return stream.getvalue()


@lru_cache
def _parse_npy_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    return np.lib.format.read_array_header_1_0(io.BytesIO(header))
