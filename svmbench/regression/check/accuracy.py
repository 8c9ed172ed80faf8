"""The tolerance at which to time a solver that misses the target, so that two times are for the same accuracy."""

from collections.abc import Callable, Iterable, Mapping
from math import inf, isnan
from typing import Any

from ...model.verdicts import VALID_VERDICTS, Verdict
from .baseline import CaseKey, get_case_key

# Once a solver stalls, its gap still varies a little with `tol`, and a baseline stores it to two digits.
SAME_GAP_FACTOR = 2

type Tolerance = float | None  # None is the solver's default
type CallsByTolerance = dict[Tolerance, list[Any]]  # the rows of `results.steps` for one problem and solver


def get_tolerance(row: Any) -> Tolerance:
    return None if isnan(row.tol) else float(row.tol)


def group_calls(steps: Any) -> dict[CaseKey, CallsByTolerance]:
    """An iterate has no `tol` either, but is not a call at the defaults, so iterative solvers have no entry."""
    calls: dict[CaseKey, CallsByTolerance] = {}
    for step in steps[steps.iterate.isna()].itertuples():
        calls.setdefault(get_case_key(step), {}).setdefault(get_tolerance(step), []).append(step)
    return calls


def get_first_seconds(calls: CallsByTolerance, tol: Tolerance) -> float:
    """The time of the first call at `tol`, or of the first on the problem if longer, since no state shortened that."""
    return float(max(calls[tol][0].seconds, next(iter(calls.values()))[0].seconds))


def get_step_gap(step: Any) -> float:
    """0 for a correct claim of infeasibility, and infinite without a valid solution."""
    if step.verdict == Verdict.INFEASIBLE:
        return 0.0
    return float(step.gap) if step.verdict in VALID_VERDICTS and step.gap < inf else inf


def get_gaps(calls: CallsByTolerance) -> dict[Tolerance, float]:
    """The largest gap at each tolerance; infinite if a call there has no valid solution."""
    return {tol: max(map(get_step_gap, steps)) for tol, steps in calls.items()}


def is_same_accuracy(gap: float, reference_gap: float) -> bool:
    return reference_gap / SAME_GAP_FACTOR <= gap <= reference_gap * SAME_GAP_FACTOR < inf


def misses_accuracy(gaps: Mapping[Tolerance, float], reference_gap: float) -> bool:
    """Whether `gaps` has a valid solution, but none as accurate as `reference_gap`.

    The time to reach the smallest of `gaps` is then a lower bound on the time to reach `reference_gap`.
    """
    return reference_gap * SAME_GAP_FACTOR < min(gaps.values()) < inf


def select_tolerances(gaps: Mapping[Tolerance, float], reference_gap: float) -> list[Tolerance]:
    """The tolerances whose gap matches `reference_gap`: the loosest first, and the default last.

    The order ignores the measured times, since one noisy call would then change the choice.
    """
    matching = [tol for tol, gap in gaps.items() if is_same_accuracy(gap, reference_gap)]
    return sorted(matching, key=lambda tol: tol or 0, reverse=True)


def loosen_tolerance(
    tol: Tolerance,
    tolerances: Iterable[float],
    gaps: Mapping[Tolerance, float],
    reference_gap: float,
    measure_gap: Callable[[float], float],
) -> Tolerance:
    """Loosen `tol` through those of `tolerances` that are missing from `gaps`, while they match `reference_gap`.

    The harness skips tolerances when calls are slow, so `tol` alone depends on the machine's speed.
    """
    for candidate in sorted(looser for looser in tolerances if tol is not None and looser > tol):
        if candidate in gaps or not is_same_accuracy(measure_gap(candidate), reference_gap):
            break
        tol = candidate
    return tol
