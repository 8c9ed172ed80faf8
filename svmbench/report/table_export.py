"""Tables as CSV and Markdown. User-supplied text is escaped in each format."""

import re

import pandas as pd

from . import formatting
from .escaping import escape_markdown

_FORMULA_START = re.compile(r"^(?=\s*[=+\-@]|[\t\r])")


def format_csv(table: pd.DataFrame) -> str:
    """Return CSV in which text that a spreadsheet would evaluate as a formula has a leading apostrophe."""
    text_columns = table.select_dtypes(exclude=["number", "bool"])
    escaped_table = table.assign(**text_columns.replace(_FORMULA_START, "'", regex=True))
    return str(escaped_table.to_csv(index=False, lineterminator="\r\n"))


def format_markdown(table: pd.DataFrame) -> str:
    rows = [list(map(escape_markdown, row)) for row in formatting.format_rows(table)]
    headings = [escape_markdown(formatting.format_heading(column)) for column in table.columns]
    alignments = ["right" if formatting.is_numeric_column(table[column]) else "left" for column in table.columns]
    return format_pipe_table(headings, rows, alignments)


def format_pipe_table(headings: list[str], rows: list[list[str]], alignments: list[str]) -> str:
    """`headings` and `rows` are Markdown already."""
    from tabulate import tabulate  # only `svmbench report` writes Markdown

    return f"{tabulate(rows, headings, 'pipe', colalign=alignments if rows else None, disable_numparse=True)}\n"


def format_markdown_summary(headline: str, findings: dict[str, str], *tables: pd.DataFrame) -> str:
    list_items = "".join(f"- **{topic}.** {escape_markdown(paragraph)}\n" for topic, paragraph in findings.items())
    return "\n".join([f"{headline}.\n", *(format_markdown(table) for table in tables if len(table)), list_items])
