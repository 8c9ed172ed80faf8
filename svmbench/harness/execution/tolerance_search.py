"""Chooses the tolerances at which one solver is called on one problem."""

from collections.abc import Callable
from math import ceil, inf, isclose

from ...model.verdicts import Status, Verdict
from ...results.calls import CallRecord
from ...results.timings import reaches_target
from ..suite.schema import Settings
from .run_history import FATAL_VERDICTS, RunHistory
from .tolerance_refinement import select_refined_tolerance

SKIP_THRESHOLD_SECONDS = 0.1  # after a faster call, no tolerance is skipped
MAX_CONSECUTIVE_FAILURES = 3
STALLED_CALL_COUNT = 4  # a solver has stalled if this many successive tolerances give the same gap, to 1%
STALL_TIME_FACTOR, MIN_STALL_TIMEOUT_SECONDS = 30, 2.0

# After one of these at the loosest tolerance, the solver is not called at its defaults either.
_ABORTING_VERDICTS = (Verdict.TIMEOUT, Verdict.MEMORY, Verdict.UNSUPPORTED)

type CallSolver = Callable[[float | None, float], None]  # (tol, timeout)


def search_tolerance(
    tolerances: tuple[float, ...], settings: Settings, history: RunHistory, call_solver: CallSolver
) -> None:
    """Find the loosest tolerance for each accuracy within twice `settings.timeout`, then call the solver's defaults.

    The search continues from the calls in `history`, to which `call_solver` appends; so after a repeat has refuted a
    tolerance, it proceeds to a tighter one. A solver that exceeds the time or memory limit at its loosest tolerance is
    not called again. A float32 solver is searched up to `settings.target` too, since it may well reach that.
    """
    tolerances = tuple(dict.fromkeys(tolerances))
    deciding_calls: dict[int, CallRecord] = {}
    while tolerances:
        calls_by_tol = {tol: history.get_calls(tol) for tol in history.candidates if tol is not None}
        deciding_calls = {
            tolerances.index(tol): _get_deciding_call(calls, settings.target)
            for tol, calls in calls_by_tol.items()
            if tol in tolerances
        }
        used_seconds = sum(min(call.seconds for call in calls) for calls in calls_by_tol.values())
        remaining_seconds = 2 * settings.timeout - used_seconds
        index = _select_next_index(tolerances, deciding_calls, settings.target, remaining_seconds)
        tol = None if index is None else tolerances[index]
        if tol is None and settings.refine:
            tol = select_refined_tolerance(tolerances, calls_by_tol, settings.target, remaining_seconds)
        if tol is None or not remaining_seconds > 0.05 * settings.timeout:  # NaN after a failed import
            break
        stall_timeout = _compute_stall_timeout(list(deciding_calls.values()), settings.target)
        call_solver(tol, min(settings.timeout, remaining_seconds, stall_timeout))
    is_aborted = len(deciding_calls) == 1 and deciding_calls[0].verdict in _ABORTING_VERDICTS
    if None not in history.candidates and (not tolerances or (settings.defaults and not is_aborted)):
        call_solver(None, settings.timeout)


def is_tightest(tolerances: tuple[float, ...], tol: float | None) -> bool:
    return tol == (tolerances[-1] if tolerances else None)


def _get_deciding_call(calls: list[CallRecord], target: float) -> CallRecord:
    """The last call at one tolerance that misses `target`, or else its first call."""
    return next((call for call in reversed(calls) if not reaches_target(call, target)), calls[0])


def _compute_stall_timeout(calls: list[CallRecord], target: float) -> float:
    """A solver that has stalled at its rounding error may never end at a tighter tolerance, as LIBSVM does not."""
    recent_calls = calls[-STALLED_CALL_COUNT:]
    has_stalled = len(recent_calls) == STALLED_CALL_COUNT and all(
        call.status == Status.OPTIMAL and isclose(call.gap, calls[-1].gap, rel_tol=0.01) and target < call.gap < 1
        for call in recent_calls
    )
    return max(MIN_STALL_TIMEOUT_SECONDS, STALL_TIME_FACTOR * calls[-1].seconds) if has_stalled else inf


def _select_next_index(
    tolerances: tuple[float, ...], deciding_calls: dict[int, CallRecord], target: float, remaining_seconds: float
) -> int | None:
    """The index of the next tolerance to try, or None to stop. `deciding_calls` is keyed by such indices."""
    if not deciding_calls:
        return 0
    terminal_indices = [
        index
        for index, call in deciding_calls.items()
        if reaches_target(call, target) or call.verdict in FATAL_VERDICTS
    ]
    if terminal_indices:  # backtrack over the tolerances that were skipped
        looser_index = min(terminal_indices) - 1
        return looser_index if looser_index >= 0 and looser_index not in deciding_calls else None

    index = max(deciding_calls)
    call, remaining_count = deciding_calls[index], len(tolerances) - 1 - index
    recent_calls = list(deciding_calls.values())[-MAX_CONSECUTIVE_FAILURES:]
    failure_count = sum(not recent.status for recent in recent_calls)
    if not remaining_count or failure_count == MAX_CONSECUTIVE_FAILURES:
        return None
    if not call.status or call.seconds < SKIP_THRESHOLD_SECONDS:
        return index + 1
    has_stopped_twice = [recent.status for recent in recent_calls[-2:]] == [Status.STOPPED, Status.STOPPED]
    if has_stopped_twice and call.gap >= 0.9 * recent_calls[-2].gap:
        return None  # the solver's own limit stops it, so a tighter tolerance gives the same solution

    # If the gap is proportional to the tolerance, the first sufficient tolerance is at `index + distance`.
    required_tol = tolerances[index] * target / call.gap if call.gap > 0 else 0.0
    offsets = range(1, remaining_count)
    distance = next((offset for offset in offsets if tolerances[index + offset] <= required_tol), remaining_count)
    max_call_count = max(1, int(remaining_seconds / (2 * call.seconds)))
    return index + max(min(distance, 2), ceil(distance / max_call_count))
