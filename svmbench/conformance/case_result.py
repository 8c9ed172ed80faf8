"""The outcome of one conformance case."""

from dataclasses import dataclass

from ..model.solution import Solution
from ..model.verdicts import PlainStrEnum
from .case import ConformanceCase

NO_HANG_CONDITION = "no hang"


class CaseOutcome(PlainStrEnum):
    """The outcome of one case. Only STALLED and WRONG fail the solver."""

    RIGHT = "right"  # the error is within the threshold
    SKIPPED = "skipped"  # the problem is unsupported, or the reference or the solver's precision cannot decide it
    UNCONVERGED = "unconverged"  # the solver reported `stopped`, timed out, or was still improving
    IMPRECISE = "imprecise"  # the error does not decrease with `tol`, but the condition estimate explains it
    STALLED = "stalled"  # the error does not decrease and exceeds that allowance, but is too small to be WRONG
    WRONG = "wrong"  # the verdict of `run` too; or it crashed, raised, hung, or converges to another optimum


@dataclass(frozen=True)
class CaseResult:
    """`condition` names the requirement that the solver violated, and `error` is the violation's relative size.

    `cause` is the diagnosis, if the outcome rests on one. `is_known` marks a failure that is accepted.
    """

    case: ConformanceCase
    outcome: CaseOutcome
    condition: str = ""
    detail: str = ""
    error: float = 0.0
    solution: Solution | None = None
    cause: str | None = None
    is_known: bool = False

    @property
    def is_failure(self) -> bool:
        return self.outcome in (CaseOutcome.WRONG, CaseOutcome.STALLED)

    @property
    def outcome_label(self) -> str:
        return f"known {self.outcome}" if self.is_known else self.outcome

    @property
    def violation_label(self) -> str:
        """What went wrong: "crash" where the condition is "no crash", and otherwise the condition."""
        return self.condition.removeprefix("no ")

    def has_failed(self, strict: bool) -> bool:
        """If `strict`, every outcome but RIGHT and SKIPPED is a failure."""
        return self.is_failure or (strict and self.outcome in (CaseOutcome.IMPRECISE, CaseOutcome.UNCONVERGED))

    def is_new_failure(self, strict: bool) -> bool:
        return self.has_failed(strict) and not self.is_known
