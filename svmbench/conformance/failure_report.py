"""Turns a failed case into a report: diagnosed, shrunk, repeated in a new process, and saved."""

import re
import shlex
import time
from dataclasses import dataclass, replace
from pathlib import Path

from ..analysis.verdicts.diagnosis import find_likely_cause
from ..analysis.verdicts.violations import OptimumBounds
from ..model.formulations import FORMULATIONS
from ..model.formulations.formulation import Task
from ..model.problem import Problem
from ..numerics.arrays import as_dense
from .case import list_targets, save_case
from .case_result import NO_HANG_CONDITION, CaseOutcome, CaseResult
from .case_runner import CaseRunner
from .shrinking import shrink_problem

MAX_PRINTED_VALUE_COUNT = 40  # of X
MIN_DIAGNOSIS_ROW_COUNT = 4  # on fewer rows, too many different bugs give the same solution
MAX_FILE_STEM_LENGTH = 200


@dataclass(frozen=True)
class FailureReport:
    """`result` is that of the shrunk problem. Before shrinking, the problem had `original_row_count` rows."""

    result: CaseResult
    cause: str | None
    original_row_count: int
    path: Path | None = None
    command: str | None = None

    def __str__(self) -> str:
        case, problem = self.result.case, self.result.case.problem
        description = repr(problem)
        if problem.n < self.original_row_count:
            description += f", shrunk from {self.original_row_count} rows"
        fields = {"broken": _format_violation(self.result), "likely cause": self.cause, "problem": description}
        if problem.n * problem.d <= MAX_PRINTED_VALUE_COUNT:
            fields["X"] = str(as_dense(problem.X).tolist())
            if problem.task != Task.OUTLIER_DETECTION:
                fields["y"] = str(list_targets(problem))
            if problem.is_weighted:
                fields["weights"] = str(problem.weights.tolist())
        fields["reproduce"] = self.command
        lines = [f"  {name:13}{text}" for name, text in fields.items() if text]
        return "\n".join([f"{self.result.outcome.upper()} {case.name}", *lines])


def diagnose_failure(result: CaseResult, threshold: float) -> str | None:
    problem = result.case.problem
    if result.cause or result.solution is None or problem.n < MIN_DIAGNOSIS_ROW_COUNT:
        return result.cause
    return find_likely_cause(problem, result.solution, threshold)


def build_failure_report(
    runner: CaseRunner, result: CaseResult, cause: str | None, shrink_seconds: float, output_directory: Path | None
) -> FailureReport:
    """Shrink the case for at most `shrink_seconds`, and save it in `output_directory` unless that is None."""
    shrunk_result = _shrink_failure(runner, result, shrink_seconds)
    if shrink_seconds > 0 and result.condition != NO_HANG_CONDITION:
        runner.close()  # the next call gets a new process, as a replay will
        if runner.run_case(shrunk_result.case).outcome == CaseOutcome.RIGHT:
            cause = "state left by earlier calls, or randomness: in a new process this case passes"
    report = FailureReport(shrunk_result, cause, result.case.problem.n)
    if output_directory is None:
        return report
    stem = re.sub(r"[^\w=.+-]+", "_", f"{runner.solver.label}-{result.case.name}")[-MAX_FILE_STEM_LENGTH:]
    path = output_directory / f"{stem}.json"
    command = shlex.join(["svmbench", "conform", *runner.command_arguments, "--replay", str(path)])
    notes = {"broken": _format_violation(shrunk_result), "likely_cause": cause, "reproduce": command}
    save_case(shrunk_result.case, path, notes)
    return replace(report, path=path, command=command)


def get_condition_group(condition: str) -> str:
    """The optimality conditions form one group, since one numerical error can be largest in any of them."""
    return condition if condition.startswith("no ") or condition in ("status", "well-formed") else "optimality"


def _shrink_failure(runner: CaseRunner, original: CaseResult, seconds: float) -> CaseResult:
    """The result on the smallest problem found within `seconds` that fails in the same way as `original`."""
    deadline, smallest = time.monotonic() + seconds, original
    # A much smaller error could have another cause, or fall on either side of the threshold from call to call.
    min_error = min(original.error / 2, 100 * runner.threshold)
    # Correct libraries can fail where the optimum is 0, so such a problem would not demonstrate the bug.
    had_zero_optimum = _has_zero_optimum(original.case.problem)

    def reproduces_failure(problem: Problem) -> bool:
        nonlocal smallest
        case = replace(original.case, problem=problem, optimum=None, base_problem=None, optimum_factor=1)
        result = runner.run_case(case, retry_on_timeout=False)
        is_same_failure = (
            result.outcome == original.outcome
            and result.cause == original.cause
            and result.error >= min_error
            and get_condition_group(result.condition) == get_condition_group(original.condition)
            and (had_zero_optimum or not _has_zero_optimum(problem))
        )
        if is_same_failure:
            smallest = result
        return is_same_failure

    shrink_problem(original.case.problem, reproduces_failure, lambda: time.monotonic() > deadline)
    return smallest


def _has_zero_optimum(problem: Problem) -> bool:
    return bool(FORMULATIONS[problem.formulation].zero_explanation and OptimumBounds.from_problem(problem).zero_scale)


def _format_violation(result: CaseResult) -> str:
    return f"{result.violation_label}: {result.detail}"
