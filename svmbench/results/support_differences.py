"""The rows of one problem on which its solvers' support sets differ, read from the problem's store entries."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..analysis.support_differences import CAUSES, ROLES, Codes, decompress_codes
from ..errors import InvalidInput
from ..numerics.arrays import Array, Indices
from .records import StoreRecord, unpack_arrays, unpack_plot_data


@dataclass(frozen=True, eq=False)
class SupportDifferences:
    """The k `rows` that differ between any two solvers. Every other array has one entry for each of those rows.

    `multipliers` has α, or β for regression, by solver. `codes` has the pairs that differ, keyed as in `results.pairs`.
    """

    rows: Indices
    roles: NDArray[np.str_]
    multipliers: dict[str, Array]
    codes: dict[tuple[str, str], Codes]

    def get_causes(self, solver_a: str, solver_b: str) -> NDArray[np.str_]:
        """The cause for each of `rows`, which is "" where this pair does not differ."""
        return CAUSES[self.codes[solver_a, solver_b]]


def read_support_differences(entries: list[StoreRecord]) -> SupportDifferences | None:
    """None if no pair differs, or if the store lacks the roles of the rows that do."""
    codes = {}
    for analysis, pair, run_a, run_b in _iterate_pairs(entries):
        if pair["n_differ"] > 0 and (pair_codes := _read_codes(analysis, pair, run_a, run_b)) is not None:
            codes[run_a.name, run_b.name] = pair_codes
    if not codes:
        return None
    max_codes = np.max(list(codes.values()), axis=0)
    rows, labels = np.flatnonzero(max_codes), {label for pair_labels in codes for label in pair_labels}
    runs = [entry for entry in entries if entry.kind == "run" and entry.name in labels]
    multipliers = {run.name: _read_multipliers(run, len(max_codes))[rows] for run in runs}
    return SupportDifferences(rows, ROLES[max_codes[rows]], multipliers, {key: codes[key][rows] for key in codes})


def build_difference_table(entries: list[StoreRecord], run_a: StoreRecord, run_b: StoreRecord) -> pd.DataFrame:
    """`entries` are those of the runs' problem."""
    subject = f"{run_a.name} and {run_b.name} on {run_a.problem}"
    matches = [(analysis, pair) for analysis, pair, *runs in _iterate_pairs(entries) if {*runs} == {run_a, run_b}]
    if not matches:
        raise InvalidInput(
            f"results.pairs has no row for {subject}: that needs two different solvers that returned a solution "
            "in one directory, on a feasible problem, with analyze = true"
        )
    analysis, pair = matches[-1]  # as in `results.pairs`
    if np.isnan(pair["n_differ"]):
        raise InvalidInput(f"{subject} have no support sets to compare: a solution lacks alpha, or is malformed")
    if pair["n_differ"] == 0:
        codes, alpha_a, alpha_b = np.empty(0, np.uint8), np.empty(0), np.empty(0)
    elif (stored_codes := _read_codes(analysis, pair, run_a, run_b)) is not None:
        codes = stored_codes
        alpha_a, alpha_b = _read_multipliers(run_a, len(codes)), _read_multipliers(run_b, len(codes))
    else:
        raise InvalidInput(
            f"the svmbench that wrote these results did not store the roles of the rows that differ between {subject}; "
            "run the suite again"
        )
    rows = np.flatnonzero(codes)
    columns = {"role": ROLES[codes[rows]], "cause": CAUSES[codes[rows]]}
    return pd.DataFrame({"row": rows, **columns, "alpha_a": alpha_a[rows], "alpha_b": alpha_b[rows]})


def _iterate_pairs(
    entries: list[StoreRecord],
) -> Iterator[tuple[StoreRecord, dict[str, Any], StoreRecord, StoreRecord]]:
    """Each stored pair with its analysis and its runs. Runs are matched by id, since a merge may change labels."""
    runs = {entry.record["stamp"]: entry for entry in entries if entry.kind == "run"}
    for analysis in (entry for entry in entries if entry.kind == "findings"):
        run_ids = analysis.record["stamps"]
        for pair in analysis.record["pairs"]:
            run_a, run_b = runs.get(run_ids[pair["solver_a"]]), runs.get(run_ids[pair["solver_b"]])
            if run_a and run_b:
                yield analysis, pair, run_a, run_b


def _read_codes(analysis: StoreRecord, pair: dict[str, Any], *runs: StoreRecord) -> Codes | None:
    """Release 0.1.0 stored no codes, and the roles only for a problem that can be drawn."""
    if "differences" in pair:
        return decompress_codes(pair["differences"])
    if not analysis.record["solution"]:
        return None
    from ..analysis.comparison import compute_difference_codes  # loads numba

    solution_a, solution_b = (unpack_arrays(run.record, run.arrays)[0] for run in runs)
    assert solution_a and solution_b
    return compute_difference_codes(solution_a, solution_b, unpack_plot_data(analysis)[2])


def _read_multipliers(run: StoreRecord, row_count: int) -> Array:
    """Regression has two α for each row, which `dual_coef` combines."""
    solution = unpack_arrays(run.record, run.arrays)[0]
    assert solution and solution.alpha is not None
    multipliers = solution.alpha if len(solution.alpha) == row_count else solution.dual_coef
    assert multipliers is not None
    return multipliers
