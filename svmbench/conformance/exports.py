"""Exports the results of `conform` for CI systems, as JUnit XML and Markdown."""

from collections.abc import Iterator, Sequence

from ..report.ci_exports import JUnitCase, format_junit_suite, format_markdown_summary
from .case_result import CaseOutcome
from .session_result import ConformanceResult


def format_junit(conformances: Sequence[ConformanceResult]) -> str:
    cases = [case for conformance in conformances for case in _generate_junit_cases(conformance)]
    return format_junit_suite("svmbench conform", cases)


def format_markdown(conformances: Sequence[ConformanceResult]) -> str:
    return "\n".join(map(_format_solver_markdown, conformances))


def _generate_junit_cases(conformance: ConformanceResult) -> Iterator[JUnitCase]:
    solver = conformance.solver
    reports = {failure.result.case.name: str(failure) for failure in conformance.failures}
    for result in conformance.case_results:
        name, message = result.case.name, f"{result.outcome_label}: {result.detail}"
        if result.is_new_failure(conformance.strict):
            yield JUnitCase(solver, name, "failure", message, reports.get(name, ""))
        else:
            yield JUnitCase(solver, name, None if result.outcome == CaseOutcome.RIGHT else "skipped", message)
    # Without an error element, CI would display an incomplete run as passed.
    if conformance.status == 4 or conformance.not_run_count:
        yield JUnitCase(solver, "coverage", "error", conformance.summary)


def _format_solver_markdown(conformance: ConformanceResult) -> str:
    causes = {failure.result.case.name: failure.cause for failure in conformance.failures}
    rows = [
        (result.outcome, result.case.name, result.detail, causes.get(result.case.name) or "")
        for result in conformance.case_results
        if result.is_new_failure(conformance.strict)
    ]
    columns = "outcome", "case", "detail", "likely cause"
    return format_markdown_summary("svmbench conform", conformance.summary, columns, rows, conformance.notes)
