"""JUnit XML and Markdown for CI systems, which `check` and `conform` share."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .escaping import escape_markdown, replace_control_characters

type JUnitTag = Literal["failure", "error", "skipped"]

_COUNT_XPATHS = {"tests": "*", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}


class JUnitCase(NamedTuple):
    """A `tag` of None means that the case passed. `details` is the text of the tag's element."""

    class_name: str
    name: str
    tag: JUnitTag | None = None
    message: str = ""
    details: str = ""


def format_junit_suite(suite_name: str, cases: Iterable[JUnitCase]) -> str:
    suite = Element("testsuite", name=suite_name)
    for case in cases:
        class_name, name, message = map(replace_control_characters, (case.class_name, case.name, case.message))
        element = SubElement(suite, "testcase", classname=class_name, name=name)
        if case.tag:
            details = "\n".join(map(replace_control_characters, case.details.split("\n")))
            SubElement(element, case.tag, message=message).text = details
    for attribute, xpath in _COUNT_XPATHS.items():
        suite.set(attribute, str(len(suite.findall(xpath))))
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    return tostring(root, encoding="unicode") + "\n"


def format_markdown_summary(
    command: str, summary: str, columns: Sequence[str], rows: Sequence[Sequence[str]], notes: Iterable[str] = ()
) -> str:
    """A headline, a table if there are `rows`, and a paragraph for each of `notes`."""
    lines = [f"**{command}** {escape_markdown(summary)}", ""]
    if rows:
        header, *body = (f"| {' | '.join(map(escape_markdown, cells))} |" for cells in [columns, *rows])
        lines += [header, "|---" * len(columns) + "|", *body, ""]
    return "\n".join([*lines, *(f"{escape_markdown(note)}\n" for note in notes)])
