"""Pairs of solutions: the distance between their w, and the cause of each difference in their support sets."""

from collections.abc import Mapping
from itertools import combinations
from math import nan
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..certificate.certificate import SUPPORT_THRESHOLD, Certificate, compute_certificate, get_support_mask
from ..certificate.margins import Margins, compute_decision_values
from ..errors import InvalidInput
from ..model.formulations.formulation import Task
from ..model.problem import Problem
from ..model.solution import Solution
from ..model.verdicts import Role
from .optimum import Optimum
from .reference import compute_reference
from .roles import find_roles
from .support_differences import CAUSES, Codes, classify_differences, compress_codes
from .verdicts.evaluation import compute_w_distance

if TYPE_CHECKING:
    import pandas as pd


SMALL_ALPHA_THRESHOLD = 1e-2  # if a row's α is below this fraction of max α in both, the cause is `threshold`
COLUMNS = (
    "solver_a", "solver_b", "w_distance", "w_bound", "b_difference", "jaccard", "n_differ", "n_optional",
    "n_threshold", "n_error", "n_undecided", "at_fault", "agreement",
)  # fmt: skip


class _CertifiedSolution(NamedTuple):
    name: str
    solution: Solution
    certificate: Certificate
    margins: Margins | None


def compare(
    problem: Problem,
    solutions: Mapping[str, Solution],
    optimum: Optimum | None = None,
    threshold: float = SUPPORT_THRESHOLD,
) -> "pd.DataFrame":  # noqa: UP037
    """Return one row for each pair of solutions, with the columns of `Results.pairs`.

    A column is NaN if it needs an α that a solution lacks, or if a solution is malformed.

    Parameters
    ----------
    problem
        The problem that all `solutions` claim to solve.
    solutions
        A mapping from name to Solution.
    optimum
        The result of `analyze(problem)`. If None, the optimum and the roles are computed.
    threshold
        A row is a support vector if its α exceeds `threshold` times the solution's largest α.
    """
    import pandas as pd

    return pd.DataFrame(build_pair_rows(problem, solutions, optimum, threshold), columns=COLUMNS)


def build_pair_rows(
    problem: Problem,
    solutions: Mapping[str, Solution],
    optimum: Optimum | None = None,
    threshold: float = SUPPORT_THRESHOLD,
) -> list[dict[str, Any]]:
    if not isinstance(solutions, Mapping):
        raise InvalidInput("solutions must be a dict from name to Solution")
    if len(solutions) < 2:
        return []
    if optimum:
        roles, lower = optimum.roles, optimum.certificate.lower
    elif (reference := compute_reference(problem)).is_feasible:
        roles, lower = find_roles(problem, reference).roles, reference.lower
    else:
        roles, lower = np.full(problem.n, Role.UNDECIDED.value), 0.0
    certified = [
        _CertifiedSolution(name, solution.normalize(problem), *compute_certificate(problem, solution, lower))
        for name, solution in solutions.items()
    ]
    return [
        dict.fromkeys(COLUMNS, nan)
        | {"solver_a": a.name, "solver_b": b.name, "at_fault": ""}
        | _compare_models(problem, a, b)
        | _compare_support_sets(a, b, roles, threshold)
        for a, b in combinations(certified, 2)
    ]


def _compare_models(problem: Problem, a: _CertifiedSolution, b: _CertifiedSolution) -> dict[str, Any]:
    if a.margins is None or b.margins is None:
        return {}
    is_positive_a = compute_decision_values(problem, a.margins) > 0
    is_positive_b = compute_decision_values(problem, b.margins) > 0
    agreement = np.mean((is_positive_a == is_positive_b)[problem.active_rows])
    return {
        "w_distance": compute_w_distance(problem, a.solution, a.margins, b.solution, b.margins),
        "w_bound": a.certificate.w_error + b.certificate.w_error,
        "b_difference": abs(a.solution.b - b.solution.b),
        "agreement": nan if problem.task == Task.REGRESSION else float(agreement),
    }


def _compare_support_sets(
    a: _CertifiedSolution, b: _CertifiedSolution, roles: NDArray[np.str_], threshold: float
) -> dict[str, Any]:
    if any(certified.margins is None or certified.solution.alpha is None for certified in (a, b)):
        return {}
    codes = compute_difference_codes(a.solution, b.solution, roles, threshold)
    in_a, in_b = get_support_mask(a.solution, threshold), get_support_mask(b.solution, threshold)
    rows = np.flatnonzero(codes)
    causes = CAUSES[codes[rows]]
    is_a_wrong = (in_a[rows] != (roles[rows] == Role.ESSENTIAL))[causes == "error"]
    at_fault = [str(side.name) for side, is_wrong in ((a, is_a_wrong), (b, ~is_a_wrong)) if is_wrong.any()]
    union_size = int(np.count_nonzero(in_a | in_b))
    return {
        "jaccard": 1 - len(rows) / union_size if union_size else 1.0,
        "n_differ": len(rows),
        **{f"n_{cause}": int(np.count_nonzero(causes == cause)) for cause in dict.fromkeys(CAUSES[1:])},
        "at_fault": ", ".join(at_fault),
        "differences": compress_codes(codes),  # stored for `Results.get_support_differences`; not a column
    }


def compute_difference_codes(
    a: Solution, b: Solution, roles: NDArray[np.str_], threshold: float = SUPPORT_THRESHOLD
) -> Codes:
    """Both solutions must have multipliers."""
    differs = get_support_mask(a, threshold) != get_support_mask(b, threshold)
    is_large = get_support_mask(a, SMALL_ALPHA_THRESHOLD) | get_support_mask(b, SMALL_ALPHA_THRESHOLD)
    return classify_differences(differs, is_large, roles)
