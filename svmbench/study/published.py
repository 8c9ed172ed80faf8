"""Published figures beside those of a run of the suite `published`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..model.verdicts import Verdict
from ..results.tables import Results

OBJECTIVE, B, LOWEST_B, HIGHEST_B = "objective", "b", "lowest b", "highest b"
SUPPORT, BOUNDED, CORRECT = "support vectors", "bounded support vectors", "test rows right"

# The figures were printed at a loose tolerance. Each may lie this far outside the measured range: (absolute, relative).
ALLOWANCES = {
    OBJECTIVE: (0, 1e-7), B: (3e-4, 0), LOWEST_B: (3e-4, 0), HIGHEST_B: (3e-4, 0),
    SUPPORT: (0, 0.005), BOUNDED: (0, 0.005), CORRECT: (1, 0),
}  # fmt: skip


@dataclass(frozen=True)
class Publication:
    """The figures for the suite's problem grid of this `name`. LIBSVM prints −objective and −b."""

    name: str
    data: str
    source: str
    figures: dict[str, float]
    test_rows: int = 0


_GUIDE = "LIBSVM guide"
PUBLICATIONS = (
    Publication(
        "heart_scale", "heart_scale", "LIBSVM FAQ", {OBJECTIVE: 100.877286, B: -0.424632, SUPPORT: 132, BOUNDED: 107}
    ),
    Publication("a1a", "a1a", "svm-train logs", {OBJECTIVE: 673.031415, SUPPORT: 754, CORRECT: 25875}, 30956),
    Publication("svmguide1, raw", "svmguide1", _GUIDE, {CORRECT: 2677}, 4000),
    Publication("svmguide1, scaled", "svmguide1", _GUIDE, {CORRECT: 3846}, 4000),
    Publication("svmguide1, tuned", "svmguide1", _GUIDE, {CORRECT: 3875}, 4000),
    Publication("svmguide3", "svmguide3", _GUIDE, {CORRECT: 36}, 41),
    Publication("satimage", "satimage", "Hsu and Lin 2002", {CORRECT: 1826, SUPPORT: 1611}, 2000),
    Publication("w8a, linear", "w8a", "Platt 1999", {SUPPORT: 1723}),
    Publication("w8a, RBF", "w8a", "Platt 1999", {SUPPORT: 4484}),
    Publication("two points", "two_points", "Burges and Crisp 1999", {LOWEST_B: -0.5, HIGHEST_B: 0.5}),  # ±(1 − 2C)
)


def compare_published(results: Results) -> pd.DataFrame:
    """Compare each published figure with the measured one.

    Parameters
    ----------
    results
        A run of the suite `published`.

    Returns
    -------
    One row for each figure. Its `result` is reproduced, differs, skipped (no data) or not measured.
    """
    rows = []
    for publication in PUBLICATIONS:
        ranges = _measure_ranges(results, publication.name)
        for quantity, figure in publication.figures.items():
            if np.isfinite(bounds := ranges.get(quantity, (np.nan, np.nan))).all():
                absolute, relative = ALLOWANCES[quantity]
                allowance = absolute + relative * abs(figure)
                result = "reproduced" if bounds[0] - allowance <= figure <= bounds[1] + allowance else "differs"
            else:
                result = "skipped" if publication.data in results.provenance.get("skipped", {}) else "not measured"
            test_row_count = publication.test_rows if quantity == CORRECT else 0
            measured_text = " to ".join(
                dict.fromkeys(_format_figure(bound, test_row_count) for bound in bounds if np.isfinite(bound))
            )
            rows.append(
                (
                    publication.name,
                    quantity,
                    _format_figure(figure, test_row_count),
                    measured_text,
                    result,
                    publication.source,
                )
            )
    return pd.DataFrame(rows, columns=["problem", "quantity", "published", "ours", "result", "source"])


def _measure_ranges(results: Results, name: str) -> dict[str, tuple[Any, Any]]:
    """The range of each quantity over optimal solutions. Only certified solutions count."""
    problems = results.problems[results.problems.name == name]
    models = results.models[(results.models.name == name) & results.models.certified.astype(bool)]
    ranges = {CORRECT: (models.test_correct.min(), models.test_correct.max())}
    if len(problems) != 1:
        # Many classes: the union's range is not known, so this is the narrower range of the stored solutions.
        return ranges | {SUPPORT: (models.n_support.min(), models.n_support.max())}
    row = problems.iloc[0]
    runs = results.runs[(results.runs.problem == row.problem) & (results.runs.verdict == Verdict.OPTIMAL)]
    alphas = (results.solution(row.problem, solver).alpha for solver in runs.solver)
    bounded = pd.Series([np.sum(alpha > (1 - 1e-6) * row.C) for alpha in alphas if alpha is not None], dtype=float)
    return ranges | {
        OBJECTIVE: (row.objective, row.objective),
        B: (row.b_low, row.b_high),
        LOWEST_B: (row.b_low, row.b_low),
        HIGHEST_B: (row.b_high, row.b_high),
        SUPPORT: (row.min_support, row.max_support),
        BOUNDED: (bounded.min(), bounded.max()),
    }


def _format_figure(value: float, test_row_count: int) -> str:
    return f"{value:.0f} ({100 * value / test_row_count:.5g}%)" if test_row_count else f"{value:.9g}"
