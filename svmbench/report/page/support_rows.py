"""The rows on which support sets differ, for every problem and pair of solvers that fit the page's size limit."""

from math import isfinite
from typing import Any

from ...analysis.support_differences import CAUSES
from ...results.support_differences import SupportDifferences
from ..escaping import replace_control_characters
from ..summary import Summary

MAX_MULTIPLIER_COUNT = 400_000  # of all problems together; each takes about 5 bytes of the page
_CODES_PER_MULTIPLIER = 16  # in size, after compression


def serialize_support_rows(summary: Summary) -> dict[str, Any]:
    """Return the problems with a difference, the largest first. One whose rows are not included has only its `name`."""
    details, remaining_count = {}, float(MAX_MULTIPLIER_COUNT)
    pairs = summary.results.pairs
    equal_pairs = pairs[pairs.n_differ == 0].groupby("problem").indices
    equal_solvers = pairs.loc[pairs.n_differ == 0, ["solver_a", "solver_b"]].to_numpy()
    for problem, differences in summary.results.iterate_support_differences():
        size = len(differences.rows) * (len(differences.multipliers) + len(differences.codes) / _CODES_PER_MULTIPLIER)
        if size <= remaining_count:
            remaining_count -= size
            details[problem] = _serialize_differences(differences, equal_solvers[equal_pairs.get(problem, [])])
    problems = [
        {"name": replace_control_characters(problem), **details.get(problem, {})}
        for problem in summary.supports.problem
    ]
    return {"causes": CAUSES.tolist(), "problems": problems}


def _serialize_differences(differences: SupportDifferences, equal_pairs: Any) -> dict[str, Any]:
    """A pair is its two solvers, and one digit for each row that indexes CAUSES; no digits if its sets are equal."""
    digits = dict.fromkeys(map(tuple, equal_pairs), "")
    digits |= {pair: (codes + ord("0")).tobytes().decode() for pair, codes in differences.codes.items()}
    return {
        "rows": differences.rows.tolist(),
        "roles": differences.roles.tolist(),
        "multipliers": [
            (replace_control_characters(solver), [_round_multiplier(value) for value in values.tolist()])
            for solver, values in differences.multipliers.items()
        ],
        "pairs": [(*map(replace_control_characters, pair), text) for pair, text in digits.items()],
    }


def _round_multiplier(value: float) -> float | None:
    rounded = float(f"{value:.4g}")
    return rounded if isfinite(rounded) else None
