"""`conform`: runs the fixed cases, then the random search, then reports each distinct failure."""

import re
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice
from math import inf
from pathlib import Path
from typing import NamedTuple

from ..errors import InvalidInput
from ..model.solver import Solver
from .case import ConformanceCase, load_case
from .case_generation import generate_random_cases
from .case_result import CaseResult
from .case_runner import DEFAULT_THRESHOLD, CaseRunner
from .coverage import get_inconclusive_reason
from .failure_report import FailureReport, build_failure_report, diagnose_failure, get_condition_group
from .known_failures import KnownFailuresFile, mark_known_failure
from .session_result import ConformanceResult

DEFAULT_BUDGET_SECONDS = 20.0
MAX_FAILED_CASES = 8  # further failures from the same bug add no information
MAX_FAILURE_REPORTS = 3
MAX_RANDOM_CASES_PER_SECOND = 10  # of the budget
UNRESPONSIVE_REASON = "it timed out on two rows; if it is only slow, raise --timeout"


class _DiagnosedFailure(NamedTuple):
    result: CaseResult
    cause: str | None


def run_conformance(
    solver: str | Path | Solver,
    *,
    budget: float = DEFAULT_BUDGET_SECONDS,
    seed: int = 0,
    threshold: float = DEFAULT_THRESHOLD,
    timeout: float | None = None,
    strict: bool = False,
    replay: Iterable[str | Path] = (),
    out: str | Path | None = None,
    known_failures: str | Path | None = None,
    update: bool = False,
    on_case_result: Callable[[CaseResult], None] = lambda result: None,
) -> ConformanceResult:
    """Test a solver on the problems that it declares. docs/testing.md explains the outcomes.

    The fixed cases have no time budget. After them, the random search gets half of `budget` seconds, and
    shrinking gets the remainder.
    With `replay`, only those saved cases run. `out` is the directory for the shrunk failures.
    `known_failures` is the file of accepted failures. `update` accepts every failure, and rewrites that file.
    """
    if not 0 < budget < inf:
        raise InvalidInput(f"budget must be a positive number of seconds, got {budget}")
    if seed < 0:
        raise InvalidInput(f"seed must not be negative, got {seed}")
    replay_cases = [load_case(path) for path in replay]
    if update and (replay_cases or not known_failures):
        raise InvalidInput("--update needs --known-failures FILE, and cannot be combined with --replay")
    known_file = KnownFailuresFile.read(known_failures, missing_ok=update) if known_failures else None
    results: list[CaseResult] = []
    failed_results: list[CaseResult] = []

    def run_cases(cases: Iterable[ConformanceCase], deadline: float = inf) -> None:
        for case in cases:
            should_stop = (
                time.monotonic() > deadline or len(failed_results) >= MAX_FAILED_CASES or not runner.is_responsive
            )
            if should_stop and not replay_cases:
                return
            result = mark_known_failure(runner.run_case(case), known_entries, strict)
            if update:
                result = replace(result, is_known=result.has_failed(strict))
            results.append(result)
            if result.is_failure and not result.is_known:
                failed_results.append(result)
            on_case_result(result)

    with CaseRunner(solver, threshold, timeout) as runner:
        label = runner.solver.label
        known_entries = known_file.get_entries(label) if known_file else {}
        fixed_cases = replay_cases or runner.fixed_cases
        run_cases(fixed_cases)
        not_run_count = len(fixed_cases) - len(results)
        inconclusive_reason = get_inconclusive_reason(results) if runner.is_responsive else UNRESPONSIVE_REASON
        if replay_cases:
            reports = [
                build_failure_report(runner, result, diagnose_failure(result, threshold), 0, None)
                for result in failed_results
            ]
        else:
            search_deadline = time.monotonic() + budget / 2
            if not failed_results:
                random_cases = islice(
                    generate_random_cases(runner.solver, seed), int(MAX_RANDOM_CASES_PER_SECOND * budget)
                )
                # With a deadline, a faster machine would reach failures that the update did not record.
                run_cases(random_cases, inf if known_file else search_deadline)
            deadline = max(search_deadline, time.monotonic()) + budget / 2
            reports = _report_distinct_failures(runner, failed_results, deadline, Path(out) if out else None)
    updated_path = None
    if known_file and update:
        known_file.write_update(label, results, strict)
        updated_path = known_file.path
    return ConformanceResult(
        label,
        results,
        reports,
        not_run_count,
        inconclusive_reason,
        strict,
        known_entries,
        updated_path,
        runner.solver.precision,
    )


def _report_distinct_failures(
    runner: CaseRunner, failed_results: list[CaseResult], deadline: float, output_directory: Path | None
) -> list[FailureReport]:
    """The time until `deadline` is divided evenly among the failures, with at least one second for each."""
    failures = _select_distinct_failures(failed_results, runner.threshold)
    reports = []
    for index, (result, cause) in enumerate(failures):
        shrink_seconds = max(1, (deadline - time.monotonic()) / (len(failures) - index))
        reports.append(build_failure_report(runner, result, cause, shrink_seconds, output_directory))
    return reports


def _select_distinct_failures(failed_results: list[CaseResult], threshold: float) -> list[_DiagnosedFailure]:
    """One failure for each kind of cause, and one for each group of conditions that none of those violates."""
    selected: dict[str, _DiagnosedFailure] = {}
    for result in failed_results:
        if cause := diagnose_failure(result, threshold):
            cause_kind = re.split(r"[:\d]", cause)[0]  # without the values that vary between cases
            selected.setdefault(cause_kind, _DiagnosedFailure(result, cause))
    for result in failed_results:
        selected_groups = {get_condition_group(failure.result.condition) for failure in selected.values()}
        if get_condition_group(result.condition) not in selected_groups:
            selected[result.condition] = _DiagnosedFailure(result, None)
    return list(selected.values())[:MAX_FAILURE_REPORTS]
