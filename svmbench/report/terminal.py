"""The summary that is printed at the end of a run. It fits 80 columns, and its length is bounded."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import pandas as pd
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..model.verdicts import Verdict
from ..results.tables import Results
from .escaping import replace_control_characters
from .findings import TIMING_CONDITIONS, describe_empty_run, describe_loosened_targets
from .formatting import MISSING, format_cell, format_count, format_list, format_target, truncate_middle
from .scores import SCORE_PHRASES, format_score
from .speed_findings import describe_conclusions_by_target, describe_time_table
from .summary import Summary

_MAX_WIDTH = 80
_MAX_TABLE_ROWS = 12
_MAX_LISTED_ITEMS = 3
_MAX_SOLVER_LENGTH, _MAX_PROBLEM_LENGTH, _MAX_MESSAGE_LENGTH = 32, 64, 100
_SOLVER_COLUMN_WIDTH = 23  # what the other columns leave; a longer label has its options on a second line
_VERDICT_VERBS = {
    Verdict.TIMEOUT: "timed out",
    Verdict.MEMORY: "ran out of memory",
    Verdict.CRASH: "crashed",
    Verdict.ERROR: "raised an error",
}


def print_summary(results: Results, console: Console | None = None) -> None:
    console, summary = console or Console(), Summary(results)
    width = min(console.width, _MAX_WIDTH)

    def print_paragraph(sentences: Iterable[str], style: str = "") -> None:
        # Rich interprets markup and emoji codes in a str but not in a Text.
        if paragraph := replace_control_characters(" ".join(sentences)):
            console.print(Text(paragraph, style), width=width)

    print_paragraph(_describe_run(summary), "bold")
    if not summary.attempts.empty:
        console.print("", _build_table(summary), sep="\n", width=width)
        print_paragraph(_describe_table(summary), "dim")
        console.print()
        for describe_topic in (_describe_verdicts, _describe_speed, _describe_test_scores, _describe_support_sets):
            print_paragraph(describe_topic(summary))
    if skipped := results.provenance.get("skipped"):
        names = (truncate_middle(name, _MAX_PROBLEM_LENGTH) for name in skipped)
        print_paragraph([f"There was no data for {format_list(names, _MAX_LISTED_ITEMS)}; the report says why."])


def _shorten_solver(solver: str) -> str:
    return truncate_middle(replace_control_characters(solver), _MAX_SOLVER_LENGTH)


def _list_solvers(solvers: Iterable[str]) -> str:
    return format_list(map(_shorten_solver, solvers), _MAX_LISTED_ITEMS)


def _describe_run(summary: Summary) -> Iterator[str]:
    if summary.attempts.empty:
        yield describe_empty_run(summary)
        return
    solvers = format_count(len(summary.solver_names), "solver")
    yield f"{solvers} ran on {format_count(len(summary.problem_names), 'problem')}."
    yield f"A run is right if it reaches the target, a proved gap (relative error) of {format_target(summary.target)}."
    steps = summary.results.steps
    has_iterates = steps.iterate.notna().any()
    if steps.tol.notna().any():
        yield f"Tolerances were tightened{', and iterations continued,' if has_iterates else ''} to reach it."
    elif has_iterates:
        yield "Iterations were continued to reach it."


def _build_table(summary: Summary) -> Table:
    """A third accuracy would not fit, so the table has the loosest and the tightest."""
    targets = list(dict.fromkeys(map(format_target, (summary.targets[0], summary.targets[-1]))))
    ratios = {row.solver: _format_ratio(row) for row in summary.headline_comparisons.itertuples()}
    has_ratios = summary.headline_comparisons.both_solved.any()
    table = Table(box=None, pad_edge=False)
    table.add_column("solver", overflow="fold")
    for heading in (f"{heading}\n{target}" for target in targets for heading in ("reached", "time to")):
        table.add_column(heading, justify="right", no_wrap=True)
    if has_ratios:
        ratios[summary.reference] = "reference"
        table.add_column(f"time ratio\nat {format_target(summary.ratio_target)}", no_wrap=True)
    rows = zip(summary.times.to_dict("records"), summary.solvers.head(_MAX_TABLE_ROWS).itertuples(), strict=False)
    for times, row in rows:
        label = _shorten_solver(row.solver) + ("*" if row.own else "")
        cells = [Text(label.replace("[", "\n [", 1) if len(label) > _SOLVER_COLUMN_WIDTH else label)]
        for target in targets:
            reached_count = times[f"reached_{target}"]
            style = "red" if row.wrong else "green" if reached_count == row.problems > 0 else ""
            cells.append(Text(f"{reached_count}/{row.problems}", style))
            cells.append(Text(format_cell("seconds", times[f"seconds_{target}"])))
        table.add_row(*cells, *([Text(ratios.get(row.solver, MISSING))] if has_ratios else []))
    return table


def _format_ratio(comparison: Any) -> str:
    ratio, misses = format_cell("ratio", comparison.ratio), f"missed {comparison.missed:,}"
    if not comparison.both_solved:
        return misses if comparison.missed else MISSING
    if comparison.missed:
        return f"{ratio} on {comparison.both_solved:,}, {misses}"
    return f"{ratio} on {format_count(comparison.both_solved, 'problem')}"


def _describe_table(summary: Summary) -> Iterator[str]:
    runs = summary.attempts
    if (omitted_count := len(summary.solvers) - _MAX_TABLE_ROWS) > 0:
        yield f"The report has {format_count(omitted_count, 'more solver')}."
    if summary.solvers.head(_MAX_TABLE_ROWS).own.any():
        yield "* svmbench's own."
    yield describe_time_table(summary)
    if emulated_count := runs.emulated.sum():
        verb = "is" if emulated_count == 1 else "are"
        solvers = _list_solvers(runs.solver[runs.emulated].unique())
        yield f"{format_count(emulated_count, 'emulated run')} of {solvers} {verb} not scored."
    for column, predicate in TIMING_CONDITIONS.items():
        if runs[column].any():
            yield f"{_list_solvers(runs.solver[runs[column]].unique())} {predicate}."


def _describe_verdicts(summary: Summary) -> Iterator[str]:
    failures, solvers = summary.failures, summary.solvers
    if len(failures) > 1:
        if len(always_right := solvers.solver[(solvers.right == solvers.problems) & (solvers.problems > 0)]):
            yield f"{_list_solvers(always_right)} {'was' if len(always_right) == 1 else 'were'} always right."
        for verdict, runs in failures.groupby("verdict", sort=False):  # the wrong ones first
            (solver, count), *others = runs.solver.value_counts().items()
            subjects = [f"{_shorten_solver(solver)} (on {format_count(count, 'problem')})"]
            subjects += [f"{_shorten_solver(solver)} (on {count:,})" for solver, count in others]
            yield f"{format_list(subjects, _MAX_LISTED_ITEMS)} {_get_verb(verdict, is_plural=bool(others))}."
        yield f"For example, {_describe_failure(failures.iloc[0])}."
    elif len(failures):
        introduction = "Every run but one was right: " if len(summary.scored_runs) > 1 else ""
        yield f"{introduction}{_describe_failure(failures.iloc[0])}."
    elif len(summary.scored_runs):
        yield (
            "Every run was right."
            if len(summary.scored_runs) == len(summary.attempts)
            else "Every scored run was right."
        )
    yield from (clause.text for clause in islice(describe_loosened_targets(summary), _MAX_LISTED_ITEMS))
    if len(claims := summary.false_claims):
        yield (
            f"{_list_solvers(claims.solver.unique())} made a false claim of success on "
            f"{format_count(claims.problem.nunique(), 'problem')}."
        )


def _get_verb(verdict: Verdict, is_plural: bool = False) -> str:
    return _VERDICT_VERBS.get(verdict, f"{'were' if is_plural else 'was'} {verdict}")


def _describe_failure(run: Any) -> str:
    has_message = pd.notna(run.message) and run.message
    cause = f" ({truncate_middle(run.message, _MAX_MESSAGE_LENGTH)})" if has_message else ""
    problem = truncate_middle(run.problem, _MAX_PROBLEM_LENGTH)
    return f"{_shorten_solver(run.solver)} {_get_verb(run.verdict)} on {problem}{cause}"


def _describe_speed(summary: Summary) -> Iterator[str]:
    if len(summary.solver_names) > 1:
        yield from describe_conclusions_by_target(summary, _shorten_solver)


def _describe_test_scores(summary: Summary) -> Iterator[str]:
    """Each data set has the range over its settings and solvers; of the certified models, if it has any."""
    models = summary.results.models.dropna(subset=list(SCORE_PHRASES), how="all")
    if models.empty:
        return
    is_certified = models.certified.eq(True)
    models = models[is_certified | ~is_certified.groupby(models.dataset).transform("any")]
    for column in SCORE_PHRASES:
        scores = models.dropna(subset=column).groupby("dataset", sort=False)[column].agg(["min", "max"])
        clauses = [
            f"{truncate_middle(dataset, _MAX_PROBLEM_LENGTH)} has {format_score(column, *bounds)}"
            for dataset, *bounds in scores.itertuples()
        ]
        if clauses:
            yield f"{format_list(clauses, 2)}."


def _describe_support_sets(summary: Summary) -> Iterator[str]:
    pairs = summary.results.pairs
    if len(summary.supports):
        error_count = pairs.problem[pairs.n_error > 0].nunique()
        cause = f"on {error_count:,}, a solver is in error" if error_count else "no difference is a proved error"
        yield f"Support sets differ on {format_count(len(summary.supports), 'problem')}; {cause}."
    elif pairs.n_differ.notna().any():
        yield "All solvers have the same support sets."
