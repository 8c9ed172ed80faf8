"""The changes between two baselines, and the resulting exit status."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import isnan, nan

from ...model.verdicts import CERTIFIED_VERDICTS, PlainStrEnum, Verdict, get_severity
from .baseline import Baseline, BaselineEntry, CaseKey
from .noise import RatioBounds

# Between machines a solver can stop on another iteration, which changes its gap by less than this factor.
WORSE_GAP_FACTOR = 10
IS_CONTROL_REASON = "this solver is the control"


class ChangeKind(PlainStrEnum):
    """How a case changed. Changes are listed in this order."""

    WORSE = "worse"
    SLOWER = "slower"
    VANISHED = "vanished"
    NOISY = "noisy"
    UNTIMED = "untimed"
    NEW = "new"
    BETTER = "better"
    FASTER = "faster"
    SAME = "same"


@dataclass(frozen=True)
class Change:
    problem: str
    solver: str
    kind: ChangeKind
    detail: str
    verdict: Verdict | None = None  # in the new run
    ratio: float = nan  # new time / old time; a lower bound if the new run misses the old accuracy
    time_compared: bool = False  # `ratio` is known well enough to say whether it exceeds the threshold


@dataclass(frozen=True)
class CheckResult:
    """`measured_count` is the number of cases that have a result in the new run and an entry in the baseline."""

    changes: list[Change]
    measured_count: int
    notes: list[str] = field(default_factory=list)
    updated: bool = False  # the baseline was rewritten, so its changes are accepted
    timing: bool = False  # a pass requires a compared time

    @property
    def compared_ratios(self) -> list[float]:
        return [change.ratio for change in self.changes if change.time_compared]

    @property
    def status(self) -> int:
        kinds = set() if self.updated else {change.kind for change in self.changes}
        if ChangeKind.WORSE in kinds:
            return 1
        if ChangeKind.SLOWER in kinds:
            return 3
        return 4 if not self.measured_count or (self.timing and not self.compared_ratios) else 0

    @property
    def reported_changes(self) -> list[Change]:
        """The changes to list individually, in the order of `ChangeKind`."""
        kinds = list(ChangeKind)
        return sorted(filter(self._is_reported, self.changes), key=lambda change: kinds.index(change.kind))

    def _is_reported(self, change: Change) -> bool:
        if self.updated and change.kind == ChangeKind.NEW:
            # In a first baseline every case is new, so list only those that were attempted and not certified.
            return change.verdict not in (*CERTIFIED_VERDICTS, Verdict.UNSUPPORTED)
        return change.kind != ChangeKind.SAME

    @property
    def summary(self) -> str:
        headlines = {
            0: "baseline written" if self.updated else "passed",
            1: "FAILED, a solution got worse",
            3: "FAILED, slower",
            4: "inconclusive, no time could be compared" if self.measured_count else "nothing was measured",
        }
        kind_counts = Counter(change.kind for change in self.changes)
        counts_text = ", ".join(f"{count} {kind}" for kind, count in kind_counts.most_common())
        text = f"{headlines[self.status]}: {counts_text or 'no cases'}"
        if not self.timing:
            return text
        ratios = self.compared_ratios
        text += f"; {len(ratios)} of {self.measured_count} times compared"
        if ratios:
            low, high = f"{min(ratios):.2f}x", f"{max(ratios):.2f}x"
            text += f", {low}" if low == high else f", {low} to {high}"
        return text

    def __str__(self) -> str:
        lines = [
            f"{change.kind:9}{change.solver} on {change.problem}: {change.detail}" for change in self.reported_changes
        ]
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes), self.summary])


def compare_baselines(
    old: Baseline,
    new: Baseline,
    notes: list[str],
    *,
    timing: bool = False,
    untimed_reasons: Mapping[CaseKey, str] = {},
    ratio_bounds: Mapping[CaseKey, RatioBounds] = {},
    min_ratios: Mapping[CaseKey, float] = {},
) -> CheckResult:
    """Where both entries of a case have a time, the caller must have measured them at the same accuracy.

    `untimed_reasons` says why a case has no such pair. A ratio without `ratio_bounds` is treated as exact.
    `min_ratios` has a lower bound on the ratio for cases that no longer reach the old accuracy.
    It can prove that a case is slower, and nothing else.
    """
    changes = []
    for key in sorted(old.entries.keys() | new.entries.keys()):
        old_entry, new_entry = old.entries.get(key), new.entries.get(key)
        problem, solver = key
        kind, detail = _compare_accuracy(old_entry, new_entry)
        change = Change(problem, solver, kind, detail, new_entry.verdict if new_entry else None)
        if old_entry and new_entry and kind != ChangeKind.WORSE:
            is_timeable = old_entry.has_proved_accuracy and new_entry.has_proved_accuracy
            if min_ratios.get(key, 0) > old_entry.threshold:
                change = _mark_slower_and_less_accurate(change, min_ratios[key], old_entry, new_entry)
            elif key in untimed_reasons:
                change = _mark_untimed(change, untimed_reasons[key])
            elif not isnan(ratio := new_entry.time / old_entry.time):
                bounds = ratio_bounds.get(key, RatioBounds(ratio, ratio))
                change = _classify_time_ratio(change, ratio, bounds, old_entry.threshold)
            elif timing and new_entry.verdict != Verdict.UNSUPPORTED and not is_timeable:
                change = _mark_untimed(change, "it requires a valid solution in both runs")
        changes.append(change)
    measured_count = sum(entry.has_result and key in old.entries for key, entry in new.entries.items())
    return CheckResult(changes, measured_count, notes, timing=timing)


def describe_gap_mismatch(old: BaselineEntry, new: BaselineEntry) -> str:
    return f"no two calls have the same accuracy (gap {old.gap:.1e} → {new.gap:.1e})"


def _compare_accuracy(old: BaselineEntry | None, new: BaselineEntry | None) -> tuple[ChangeKind, str]:
    """The kind and detail of a change, from verdicts and gaps alone."""
    if new is None:
        return ChangeKind.VANISHED, "in the baseline, but not in this run"
    verdict_text = f"{new.verdict} ({new.message})" if new.message else new.verdict
    if old is None:
        kind = ChangeKind.WORSE if new.verdict == Verdict.WRONG else ChangeKind.NEW
        return kind, f"not in the baseline; {verdict_text}"
    if get_severity(new.verdict) > get_severity(old.verdict):
        return ChangeKind.WORSE, f"{old.verdict} → {verdict_text}"
    if get_severity(new.verdict) < get_severity(old.verdict):
        return ChangeKind.BETTER, f"{old.verdict} → {new.verdict}"
    if new.gap > WORSE_GAP_FACTOR * old.gap:
        return ChangeKind.WORSE, f"gap {old.gap:.1e} → {new.gap:.1e}"
    if new.default_gap > WORSE_GAP_FACTOR * old.default_gap:
        return ChangeKind.WORSE, f"gap at its defaults {old.default_gap:.1e} → {new.default_gap:.1e}"
    return ChangeKind.SAME, str(new.verdict)


def _mark_untimed(change: Change, reason: str) -> Change:
    kind = ChangeKind.UNTIMED if change.kind == ChangeKind.SAME else change.kind
    return replace(change, kind=kind, detail=f"{change.detail}; time not compared: {reason}")


def _mark_slower_and_less_accurate(change: Change, min_ratio: float, old: BaselineEntry, new: BaselineEntry) -> Change:
    detail = (
        f"{change.detail}; takes at least {min_ratio:.2f}x the time (threshold {old.threshold:g}x), "
        f"and is less accurate (gap {old.gap:.1e} → {new.gap:.1e})"
    )
    return replace(change, kind=ChangeKind.SLOWER, detail=detail, ratio=min_ratio, time_compared=True)


def _classify_time_ratio(change: Change, ratio: float, bounds: RatioBounds, threshold: float) -> Change:
    kind, detail = change.kind, f"{change.detail}; takes {ratio:.2f}x the time (threshold {threshold:g}x)"
    is_noisy = bounds.low <= threshold < bounds.high
    if is_noisy:
        detail += f", but too noisy to tell: the calls allow {bounds.low:.2f}x to {bounds.high:.2f}x"
    if bounds.low > threshold:
        kind = ChangeKind.SLOWER
    elif kind == ChangeKind.SAME and is_noisy:
        kind = ChangeKind.NOISY
    elif kind == ChangeKind.SAME and bounds.high < 1 / threshold:
        kind = ChangeKind.FASTER
    return replace(change, kind=kind, detail=detail, ratio=ratio, time_compared=not is_noisy)
