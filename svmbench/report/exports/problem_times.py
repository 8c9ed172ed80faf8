"""The table of problem by solver: the time to one accuracy, with its interval, and the shortest in bold."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import pandas as pd

from ...model.verdicts import CERTIFIED_VERDICTS, Verdict
from .. import formatting, table_export
from ..escaping import escape_markdown, replace_control_characters
from ..summary import Summary
from . import latex
from .latex import Cell, Column
from .text_layout import describe_shortened_names, shorten_solver_names


def build_problem_times(summary: Summary, target: float) -> pd.DataFrame:
    """Return one row for each run on a ranked problem. Only a scored run has a time."""
    keys = ["problem", "solver"]
    timings = summary.ranked_timings[summary.ranked_timings.target == target]
    runs = summary.runs.loc[summary.runs.ranked, [*keys, "verdict", "own", "emulated", "exceeds_threads"]]
    table = runs.merge(timings[[*keys, "seconds", "seconds_low", "seconds_high", "repeats"]], how="left", on=keys)
    return table.assign(shortest=table.seconds == table.groupby("problem").seconds.transform("min"))


def iterate_latex_pages(table: pd.DataFrame, target: float) -> Iterator[str]:
    labels = shorten_solver_names(_list_solvers(table))
    columns = [
        Column(heading, cells, is_text=index == 0) for index, (heading, cells) in enumerate(_pivot_table(table, labels))
    ]
    return latex.iterate_pages(columns, [_describe_table(table, target), "; ".join(describe_shortened_names(labels))])


def format_markdown(table: pd.DataFrame, target: float) -> str:
    headings, columns = zip(*_pivot_table(table, {solver: solver for solver in _list_solvers(table)}), strict=True)
    rows = [list(map(_format_markdown_cell, row)) for row in zip(*columns, strict=True)]
    alignments = ["left"] + ["right"] * (len(headings) - 1)
    text = table_export.format_pipe_table(list(map(escape_markdown, headings)), rows, alignments)
    return f"{text}\n{escape_markdown(_describe_table(table, target))}\n"


def _list_solvers(table: pd.DataFrame) -> list[str]:
    has_attempt = (table.verdict != Verdict.UNSUPPORTED).groupby(table.solver, sort=False).any()
    return list(has_attempt.index[has_attempt])


def _pivot_table(table: pd.DataFrame, labels: dict[str, str]) -> Iterator[tuple[str, list[Cell]]]:
    """Yield each column's heading and cells."""
    problems, settings = table.problem.unique(), _find_common_settings(table)
    names = [replace_control_characters(problem).removesuffix(settings).rstrip() for problem in problems]
    yield "data set", list(map(Cell, names))
    cells = {(run.problem, run.solver): _build_cell(run) for run in table.itertuples()}
    own_solvers = set(table.solver[table.own])
    for solver, label in labels.items():
        heading = f"{label}*" if solver in own_solvers else label
        yield heading, [cells.get((problem, solver), Cell(formatting.MISSING)) for problem in problems]


def _find_common_settings(table: pd.DataFrame) -> str:
    """Return the last words that all problem names share, after the data set and its classes, as in "(1 vs rest)"."""
    names = (replace_control_characters(problem).rpartition(")")[2] for problem in table.problem.unique())
    words = [name.split(" ")[:0:-1] for name in names]
    common_words = takewhile(lambda same_position: len(set(same_position)) == 1, zip(*words, strict=False))
    return " ".join([word for word, *_ in common_words][::-1])


def _build_cell(run: Any) -> Cell:
    if run.verdict == Verdict.UNSUPPORTED:
        return Cell(formatting.MISSING)
    if run.emulated:
        return Cell("emulated")
    if pd.isna(run.seconds):
        return Cell("no time" if run.verdict in CERTIFIED_VERDICTS else run.verdict)
    time, interval = formatting.format_duration(run.seconds), ""
    if pd.notna(run.seconds_low):
        factor = 1e3 if time.endswith("ms") else 1
        low, high = (formatting.format_number(seconds * factor, 2) for seconds in (run.seconds_low, run.seconds_high))
        interval = f"({low}–{high})"
    return Cell(f"{time}†" if run.exceeds_threads else time, run.shortest, interval)


def _format_markdown_cell(cell: Cell) -> str:
    text = escape_markdown(cell.text)
    return f"{f'**{text}**' if cell.is_bold else text} {cell.detail}".rstrip()


def _describe_table(table: pd.DataFrame, target: float) -> str:
    settings, attempts = _find_common_settings(table), table[table.verdict != Verdict.UNSUPPORTED]
    interval = ", with its 95% interval in the same unit" if table.seconds_low.notna().any() else ""
    sentences = {
        f"Median time to a proved gap of {formatting.format_target(target)}{interval}; the shortest is in bold.": True,
        f"All problems: {settings}.": bool(settings),
        "A dash: not supported, or not run.": len(attempts) < table.problem.nunique() * attempts.solver.nunique(),
        "Emulated: the library does not offer the loss, so it is not scored.": attempts.emulated.any(),
        "*svmbench's own solver.": attempts.own.any(),
        "†Used more cores than the thread limit.": attempts.exceeds_threads.any(),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)
