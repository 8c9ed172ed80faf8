"""The calls of one solver on one problem, and the row of `results.runs` that summarises them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import inf, isfinite, nan
from statistics import median
from typing import Any, NamedTuple

from ...model.verdicts import CERTIFIED_VERDICTS, VALID_VERDICTS, Verdict
from ...results.calls import CallRecord
from ...results.records import PackedArrays
from ...results.timings import (
    compute_success_rate,
    list_targets,
    select_certified_calls,
    select_tightest_calls,
    select_timed_calls,
)
from .repeats import choose_repeat_count

# A tighter tolerance would fail in the same way.
FATAL_VERDICTS = (Verdict.TIMEOUT, Verdict.MEMORY, Verdict.CRASH, Verdict.UNSUPPORTED)
ACCURACY_COLUMNS = (
    "objective",
    "gap",
    "n_support",
    "primal_error",
    "dual_error",
    "w_distance",
    "w_error",
    "applied_target",
)


class Candidate(NamedTuple):
    """The call that represents its tolerance, with its solution, and the ACCURACY_COLUMNS and precision of that."""

    call: CallRecord
    packed_solution: PackedArrays | None
    accuracy: dict[str, Any]
    is_tightest: bool


@dataclass
class RunHistory:
    """The calls so far. A tolerance is represented by its worst call, so it is certified only if all its calls are.

    `candidates` maps each `tol` to that call, and `output` is the tail of the solver's output. For an iterative solver,
    `iterates` has every sample, and `calls` the best of each trajectory.
    """

    target: float
    calls: list[CallRecord] = field(default_factory=list)
    candidates: dict[float | None, Candidate] = field(default_factory=dict)
    iterates: list[CallRecord] = field(default_factory=list)
    output: str = ""
    warm_up_seconds: float = 0.0

    def add_call(self, candidate: Candidate) -> None:
        call = candidate.call
        self.calls.append(call)
        previous = self.candidates.get(call.tol)
        if previous is None or _rank_call(call) > _rank_call(previous.call):
            self.candidates[call.tol] = candidate

    def select_candidate(self) -> Candidate:
        """The source of the run's verdict, gap, message and solution: the most accurate, or the one proved wrong."""
        candidates = list(self.candidates.values())
        if candidates_with_solution := [candidate for candidate in candidates if candidate.packed_solution]:
            return min(candidates_with_solution, key=rank_candidate)
        return next((candidate for candidate in candidates if candidate.call.verdict in FATAL_VERDICTS), candidates[-1])

    def get_calls(self, tol: float | None) -> list[CallRecord]:
        return [call for call in self.calls if call.tol == tol]

    def get_timed_calls(self) -> list[CallRecord]:
        """The calls at the fastest certified tolerance; empty if no tolerance is certified."""
        return select_certified_calls(self.calls)

    def list_reported_calls(self, needs_success_rate: bool) -> list[list[CallRecord]]:
        """The calls that are timed for each accuracy, the tightest first; then those that give a success rate."""
        groups = [select_timed_calls(self.calls, target) for target in reversed(list_targets(self.target))]
        if (certified_calls := self.get_timed_calls()) not in groups:  # a float32 solver has a target of its own
            groups.append(certified_calls)
        if needs_success_rate and not groups[0]:
            groups.append(select_tightest_calls(self.calls))
        return [calls for calls in groups if any(call.status for call in calls)]

    def find_call_to_repeat(self, repeat_count: int | None, needs_success_rate: bool = False) -> CallRecord | None:
        for calls in self.list_reported_calls(needs_success_rate):
            # A trajectory may continue long after its best iterate.
            seconds = max(call.seconds for call in [calls[0], *self.iterates] if call.repeat_index == 0)
            if len(calls) < (repeat_count or choose_repeat_count(seconds)):
                return calls[0]
        return None

    def build_row(self) -> dict[str, Any]:
        """This run's columns of `results.runs`."""
        timed_calls, selected = self.get_timed_calls(), self.select_candidate()
        reported_calls = timed_calls or [selected.call]
        times = [call.seconds for call in timed_calls]
        default_calls = [] if self.iterates else self.get_calls(None)
        default_call = self.candidates[None].call if default_calls else None
        return {
            "status": selected.call.status,
            "verdict": selected.call.verdict,
            "message": "; ".join(filter(None, [selected.call.message, *self._describe_failures(selected)])),
            **{column: selected.accuracy.get(column, nan) for column in ACCURACY_COLUMNS},
            "precision": selected.accuracy.get("precision"),
            "tol": reported_calls[0].tol,
            "timed_gap": max((call.gap for call in timed_calls), default=nan),
            "seconds": _compute_median(times),
            "seconds_spread": max(times) - min(times) if len(times) > 1 else nan,
            "repeats": len(times),
            "cpu_seconds": _compute_median(call.cpu_seconds for call in timed_calls),
            "setup_seconds": _compute_median(call.setup_seconds for call in timed_calls),
            "peak_memory": max(call.peak_memory for call in reported_calls),
            "added_memory": max(call.added_memory for call in reported_calls),
            "iterations": reported_calls[0].iterations,
            "default_status": (default_call.status or default_call.verdict) if default_call else None,
            "default_gap": default_call.gap if default_call else nan,
            "default_seconds": _compute_median(call.seconds for call in default_calls if call.status),
            "default_primal_error": default_call.primal_error if default_call else nan,
            "default_dual_error": default_call.dual_error if default_call else nan,
            "success_rate": 1.0 if timed_calls else compute_success_rate(self.calls, self.target),
            "warm_up_seconds": self.warm_up_seconds,
        }

    def _describe_failures(self, selected: Candidate) -> Iterator[str]:
        """The first failed call if a solution was selected, and the first tolerance that was only partly certified."""
        failed_calls = [call for call in self.iterates or self.calls if not call.status]
        if failed_calls and selected.packed_solution:
            call = failed_calls[0]
            yield f"{call.verdict} {_describe_call(call)}: {call.message}"
        for tol in selected.call.tol, *self.candidates:
            calls = self.get_calls(tol)
            certified_count = sum(call.verdict in CERTIFIED_VERDICTS for call in calls)
            if 0 < certified_count < len(calls):
                subject = "repeats certified" if self.iterates else f"calls certified {_describe_call(calls[0])}"
                yield f"only {certified_count} of {len(calls)} {subject}"
                return


def _rank_call(call: CallRecord) -> tuple[int, float]:
    """Orders the calls at one tolerance from best to worst: certified, failed, valid but not certified, wrong."""
    if call.verdict in CERTIFIED_VERDICTS:
        rank = 0
    elif not call.status:
        rank = 1
    elif call.verdict in VALID_VERDICTS:
        rank = 2
    else:
        rank = 3
    return rank, _get_sortable_gap(call)


def rank_candidate(candidate: Candidate) -> tuple[int, float]:
    """The minimum is selected. `wrong` precedes an uncertified valid solution only at the tightest tolerance."""
    verdict = candidate.call.verdict
    if verdict in CERTIFIED_VERDICTS:
        rank = 0
    elif verdict == Verdict.WRONG and candidate.is_tightest:
        rank = 1
    elif verdict in VALID_VERDICTS:
        rank = 2
    else:
        rank = 3
    return rank, _get_sortable_gap(candidate.call)


def _get_sortable_gap(call: CallRecord) -> float:
    return call.gap if isfinite(call.gap) else inf


def _describe_call(call: CallRecord) -> str:
    if call.iterate:
        return f"before iteration {call.iterate:,}"
    return "at its defaults" if call.tol is None else f"at tol={call.tol:g}"


def _compute_median(values: Iterable[float | None]) -> float:
    """Ignores None, and is NaN if no value remains."""
    numbers = [value for value in values if value is not None]
    return float(median(numbers)) if numbers else nan
