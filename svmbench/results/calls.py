"""One call of a solver, or one sampled iterate: a row of `results.steps`."""

from math import nan
from typing import Any, NamedTuple

from ..model.verdicts import Status, Verdict


class CallRecord(NamedTuple):
    """`tol=None` selects the solver's defaults, and `repeat_index` counts earlier calls at the same `tol`.

    `status` is None if the call failed. `iterate` is set for an iterative solver: the number of the iterate, which took
    `seconds` from the start. Its `tol` is None, and `repeat_index` counts earlier trajectories.
    """

    tol: float | None
    repeat_index: int
    status: Status | None
    verdict: Verdict
    message: str
    gap: float
    seconds: float
    cpu_seconds: float
    setup_seconds: float | None
    peak_memory: float
    added_memory: float
    iterations: int | None
    seed: int | None = None
    iterate: int | None = None
    primal_error: float = nan
    dual_error: float = nan
    breaks_tolerance: bool = False

    @property
    def is_false_claim(self) -> bool:
        """Whether it claimed success, and is wrong or breaks the solver's own tolerance."""
        claims_success = self.status in (Status.OPTIMAL, Status.INFEASIBLE)
        return claims_success and (self.verdict == Verdict.WRONG or self.breaks_tolerance)

    def to_record(self) -> dict[str, Any]:
        return {
            "tol": self.tol,
            "repeat": self.repeat_index,
            "status": self.status,
            "verdict": self.verdict,
            "message": self.message,
            "gap": self.gap,
            "seconds": self.seconds,
            "cpu_seconds": self.cpu_seconds,
            "setup_seconds": self.setup_seconds,
            "peak_memory": self.peak_memory,
            "added_memory": self.added_memory,
            "iterations": self.iterations,
            "seed": self.seed,
            "iterate": self.iterate,
            "primal_error": self.primal_error,
            "dual_error": self.dual_error,
            "breaks_tolerance": self.breaks_tolerance,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> CallRecord:
        """A stored record may lack the keys that have defaults."""
        return cls(
            tol=record["tol"],
            repeat_index=record["repeat"],
            status=Status(record["status"]) if record["status"] else None,
            verdict=Verdict(record["verdict"]),
            message=record["message"],
            gap=record["gap"],
            seconds=record["seconds"],
            cpu_seconds=record["cpu_seconds"],
            setup_seconds=record["setup_seconds"],
            peak_memory=record["peak_memory"],
            added_memory=record["added_memory"],
            iterations=record["iterations"],
            seed=record.get("seed"),
            iterate=record.get("iterate"),
            primal_error=record.get("primal_error", nan),
            dual_error=record.get("dual_error", nan),
            breaks_tolerance=record.get("breaks_tolerance", False),
        )
