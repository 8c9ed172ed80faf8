"""The verdicts on a solution, the statuses that a solver claims, and the roles of rows. The values are stored."""

from enum import StrEnum


class PlainStrEnum(StrEnum):
    """Prints as its value inside containers and messages too."""

    def __repr__(self) -> str:
        return repr(self.value)


class Status(PlainStrEnum):
    """What a solver claims about its solution."""

    OPTIMAL = "optimal"
    STOPPED = "stopped"
    INFEASIBLE = "infeasible"


class Verdict(PlainStrEnum):
    """What svmbench has proved about a call. docs/mathematics.md defines each value."""

    OPTIMAL = "optimal"
    INFEASIBLE = "infeasible"
    INACCURATE = "inaccurate"
    UNDECIDED = "undecided"
    WRONG = "wrong"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    CRASH = "crash"
    ERROR = "error"
    UNSUPPORTED = "unsupported"


class Role(PlainStrEnum):
    """Whether a row is a support vector in every optimal solution, in some or in none."""

    ESSENTIAL = "essential"
    OPTIONAL = "optional"
    NEVER = "never"
    UNDECIDED = "undecided"


CERTIFIED_VERDICTS = (Verdict.OPTIMAL, Verdict.INFEASIBLE)
VALID_VERDICTS = (*CERTIFIED_VERDICTS, Verdict.INACCURATE, Verdict.UNDECIDED)  # a result that is not wrong
FAILURE_VERDICTS = (Verdict.TIMEOUT, Verdict.MEMORY, Verdict.CRASH, Verdict.ERROR)  # attempted, with no result

DEFAULT_TARGET = 1e-6  # the relative gap within which a solution is optimal
DEFAULT_TIMEOUT_SECONDS = 60.0
WRONG_THRESHOLD = 0.01  # a claim of success is wrong if its unexplained relative error is proved to exceed this


def get_severity(verdict: str) -> int:
    """0 for a certified result, 1 for another valid one, 2 for none, and 3 for a wrong one."""
    if verdict in VALID_VERDICTS:
        return 0 if verdict in CERTIFIED_VERDICTS else 1
    return 3 if verdict == Verdict.WRONG else 2
