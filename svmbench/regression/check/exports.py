"""Exports the result of a check for CI systems, as JUnit XML and Markdown."""

from ...report.ci_exports import JUnitCase, JUnitTag, format_junit_suite, format_markdown_summary
from .comparison import ChangeKind, CheckResult

_JUNIT_TAGS: dict[ChangeKind, JUnitTag] = {
    ChangeKind.WORSE: "failure",
    ChangeKind.SLOWER: "failure",
    ChangeKind.VANISHED: "skipped",
    ChangeKind.NOISY: "skipped",
    ChangeKind.UNTIMED: "skipped",
}


def format_junit(check: CheckResult) -> str:
    tags = {} if check.updated else _JUNIT_TAGS
    cases = [
        JUnitCase(change.solver, change.problem, tags.get(change.kind), f"{change.kind}: {change.detail}")
        for change in check.changes
    ]
    if check.status == 4:  # inconclusive; without an error element, CI would display it as passed
        cases.append(JUnitCase("svmbench", "check", "error", check.summary))
    return format_junit_suite("svmbench check", cases)


def format_markdown(check: CheckResult) -> str:
    columns = "change", "problem", "solver", "detail"
    rows = [(change.kind, change.problem, change.solver, change.detail) for change in check.reported_changes]
    return format_markdown_summary("svmbench check", check.summary, columns, rows, check.notes)
