"""Runs `process_tiles` on a thread pool, in batches of rows that fit the processor's cache."""

import numpy as np

from ..numerics.arrays import Array, Indices
from ..numerics.thread_pool import CHUNK_ALIGNMENT, ThreadPool
from .parameters import KernelParameters
from .row_storage import RowStorage
from .tiles import Workspace, allocate_workspace, estimate_cost_ns, process_tiles

WRITE_COST_NS = 0.3  # for each entry of a matrix
BATCH_VALUES = 120_000  # this many row values stay in the processor's cache while every panel is processed

_NO_VALUES, _NO_INDICES = np.empty(0), np.empty(0, np.intp)


class TileExecutor:
    """Evaluates K(a, b), whose rows are the rows a of A and whose columns are the rows b of B."""

    def __init__(self, A: RowStorage, B: RowStorage, parameters: KernelParameters) -> None:
        self.A, self.B, self.parameters, self.cost_ns = A, B, parameters, estimate_cost_ns(A)
        self.thread_pool = ThreadPool(lambda: allocate_workspace(B))

    def add_weighted_sums(
        self,
        sums: Array,
        rows: Indices,
        columns: Indices,
        weights: Array,
        out: Array | None = None,
        starts: Indices = _NO_INDICES,
    ) -> None:
        """Add K[rows, columns] @ weights to sums[rows]. With `starts`, also write column c at out[starts[c]]."""
        out = np.empty(0, self.A.values.dtype) if out is None else out
        batch_size = CHUNK_ALIGNMENT * (4 + int(BATCH_VALUES / CHUNK_ALIGNMENT / (1 + self.A.row_length)))

        def process_chunk(start: int, stop: int, workspace: Workspace) -> None:
            for i in range(start, stop, batch_size):
                batch = rows[i : min(i + batch_size, stop)]
                process_tiles(
                    self.A, batch, self.B, columns, self.parameters, weights, sums, out, starts, i, False, workspace
                )

        self.thread_pool.run_in_chunks(process_chunk, len(rows), len(rows) * len(columns) * self.cost_ns)

    def write_gram(self, rows: Indices, out: Array, starts: Indices) -> None:
        """Write K[rows, rows], with row r at out[starts[r]]. A must be B."""

        def process_chunk(start: int, stop: int, workspace: Workspace) -> None:
            A = self.A
            process_tiles(
                A,
                rows[start:],
                A,
                rows[start:stop],
                self.parameters,
                _NO_VALUES,
                _NO_VALUES,
                out,
                starts[start:],
                start,
                True,
                workspace,
            )

        self.thread_pool.run_in_chunks(process_chunk, len(rows), len(rows) ** 2 * (self.cost_ns / 2 + WRITE_COST_NS))
