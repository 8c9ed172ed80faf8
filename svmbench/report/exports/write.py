"""Writes the directory exports/."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

from .. import table_export
from ..figures import FIGURE_BUILDERS, build_figures
from ..findings import build_findings, format_headline
from ..formatting import format_target
from ..summary import TABLE_NAMES, Summary
from . import figures, latex, problem_times

_MAX_FIGURE_PAGES, _MAX_TABLE_PAGES = 12, 99
_EXPORT_FILE_NAME = re.compile(
    rf"({'|'.join(FIGURE_BUILDERS)})(-\d\d?)?\.(svg|pdf)"
    rf"|({'|'.join(TABLE_NAMES)}|problem_times_[\d.]+e-?\d+)((-\d\d?)?\.tex|\.(csv|parquet|md))"
)
# Columns that repeat another one, or that a paper rarely needs. Every other format has them.
_COLUMNS_OMITTED_FROM_LATEX = {
    "solvers": [
        "unsupported",
        "fastest",
        "slowdown_when_right",
        "median_gap",
        "worst_gap",
        "peak_memory",
        "added_memory",
    ],
    "comparisons": ["headline"],
}
_COLUMNS_OMITTED_IF_ZERO = ("undecided", "failed", "emulated")


def write_exports(summary: Summary, exports_directory: Path) -> None:
    exports_directory.mkdir(exist_ok=True)
    # A stale export of an earlier run would be indistinguishable from one of this run.
    for path in exports_directory.iterdir():
        if _EXPORT_FILE_NAME.fullmatch(path.name):
            path.unlink()
    for file_name, content in _render_exports(summary):
        (exports_directory / file_name).write_bytes(content.encode() if isinstance(content, str) else content)


def _render_exports(summary: Summary) -> Iterator[tuple[str, str | bytes]]:
    """Yield the file name and the content of each export."""
    headline, findings = format_headline(summary), build_findings(summary)
    yield (
        "summary.md",
        table_export.format_markdown_summary(headline, findings, summary.times, summary.headline_comparisons),
    )
    for name, table in summary.get_tables().items():
        pages = latex.iterate_table_pages(_select_latex_columns(name, table))
        yield from _render_table(name, table, table_export.format_markdown(table), pages)
    for target in summary.targets if len(summary.ranked_runs) else []:
        table = problem_times.build_problem_times(summary, target)
        markdown, pages = problem_times.format_markdown(table, target), problem_times.iterate_latex_pages(table, target)
        yield from _render_table(f"problem_times_{format_target(target)}", table, markdown, pages)
    for name, figure in build_figures(summary).items():
        for stem, page in _name_pages(name, islice(figures.iterate_pages(name, figure, summary), _MAX_FIGURE_PAGES)):
            yield f"{stem}.svg", page.svg
            yield f"{stem}.pdf", page.pdf


def _select_latex_columns(name: str, table: pd.DataFrame) -> pd.DataFrame:
    zero_columns = [column for column in _COLUMNS_OMITTED_IF_ZERO if column in table and not table[column].any()]
    return table.drop(columns=[*_COLUMNS_OMITTED_FROM_LATEX.get(name, []), *zero_columns])


def _render_table(
    name: str, table: pd.DataFrame, markdown: str, latex_pages: Iterable[str]
) -> Iterator[tuple[str, str | bytes]]:
    yield f"{name}.csv", table_export.format_csv(table)
    yield f"{name}.parquet", table.to_parquet(index=False)
    yield f"{name}.md", markdown
    for stem, page in _name_pages(name, islice(latex_pages, _MAX_TABLE_PAGES)):
        yield f"{stem}.tex", page


def _name_pages[T](name: str, pages: Iterable[T]) -> Iterator[tuple[str, T]]:
    for number, page in enumerate(pages, 1):
        yield name if number == 1 else f"{name}-{number}", page
