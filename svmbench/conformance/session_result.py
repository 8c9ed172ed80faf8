"""The result of `conform` for one solver: its exit status and its text."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..model.solver import Precision
from .case_result import CaseOutcome, CaseResult
from .failure_report import FailureReport
from .known_failures import KnownFailure

MAX_LISTED_CASES = 3  # for each outcome that does not fail the solver


@dataclass(frozen=True)
class ConformanceResult:
    """`not_run_count` counts the fixed cases omitted after MAX_FAILED_CASES failures or an unresponsive solver.

    `inconclusive_reason` says why `case_results` cannot support a pass, if they cannot.
    `known_failures` are the solver's entries before the run, and `updated_path` is their file if it was rewritten.
    """

    solver: str
    case_results: list[CaseResult]
    failures: list[FailureReport]
    not_run_count: int
    inconclusive_reason: str | None
    strict: bool = False
    known_failures: Mapping[str, KnownFailure] = field(default_factory=dict)
    updated_path: Path | None = None
    precision: Precision = Precision.FLOAT64

    @property
    def outcome_counts(self) -> Counter[CaseOutcome]:
        return Counter(result.outcome for result in self.case_results)

    @property
    def status(self) -> int:
        has_new_failure = any(result.is_new_failure(self.strict) for result in self.case_results)
        if has_new_failure or (self.strict and self.not_run_count):
            return 1
        return 4 if self.inconclusive_reason else 0

    @property
    def summary(self) -> str:
        label_counts = Counter(result.outcome_label for result in self.case_results)
        counts = [f"{count} {label}" for label, count in label_counts.most_common()]
        if self.not_run_count:
            counts.append(f"{self.not_run_count} not run")
        has_known_failure = any(result.is_known for result in self.case_results)
        headlines = {
            0: "conforms except for its known failures" if has_known_failure else "conforms",
            1: "does not conform",
            4: f"is inconclusive ({self.inconclusive_reason})",
        }
        subject = (
            self.solver if self.precision == Precision.FLOAT64 else f"{self.solver}, at {self.precision} accuracy,"
        )
        return f"{subject} {headlines[self.status]}: {', '.join(counts)}"

    @property
    def notes(self) -> list[str]:
        """One line for each difference between this run and the known failures, other than a new failure."""
        results = {result.case.name: result for result in self.case_results}
        notes = []
        for name, entry in self.known_failures.items():
            if (result := results.get(name)) is None:
                if self.status != 1:  # a new failure ends the run early
                    notes.append(f"known failure {name} was not run")
            elif entry.is_fixed(result, self.strict):
                action = "its line was deleted" if self.updated_path else "--update deletes its line"
                notes.append(f"known failure {name} now passes; {action}")
            elif result.has_failed(self.strict) and not entry.is_accepted(result):
                notes.append(f"known failure {name} was {entry.outcome}, and is now {result.outcome}")
        if self.updated_path:
            added_count = sum(result.is_known and name not in self.known_failures for name, result in results.items())
            notes.append(f"wrote {self.updated_path}: {added_count} added")
        return notes

    def __str__(self) -> str:
        listed_outcomes = [CaseOutcome.IMPRECISE, CaseOutcome.UNCONVERGED]
        if self.status == 4:
            listed_outcomes.append(CaseOutcome.SKIPPED)
        listings = [
            _format_listing([result for result in self.case_results if result.outcome_label == outcome])
            for outcome in listed_outcomes
        ]
        paragraphs = [*map(str, self.failures), *listings, "\n".join(self.notes), self.summary]
        return "\n\n".join(filter(None, paragraphs))


def _format_listing(results: Sequence[CaseResult]) -> str:
    lines = [f"{result.outcome} {result.case.name}: {result.detail}" for result in results[:MAX_LISTED_CASES]]
    if len(results) > MAX_LISTED_CASES:
        lines.append(f"and {len(results) - MAX_LISTED_CASES} more")
    return "\n".join(lines)
