"""The sentences about speed. "Faster" and "fastest" appear only where the paired test supports them."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from .formatting import format_count, format_duration, format_interval, format_list, format_ratio, format_target
from .paired_statistics import MIN_PROBLEM_COUNT, Conclusion
from .summary import Summary

_MAX_LISTED_RATIOS = 5


def describe_speed(summary: Summary) -> Iterator[str]:
    reference, target = summary.reference, format_target(summary.ratio_target)
    if reference is None:
        if summary.ranked_runs.empty:
            yield "Speed is not compared, since every run is unranked or emulated."
        return
    comparisons = summary.headline_comparisons[summary.headline_comparisons.both_solved > 0]
    if len(comparisons):
        ratios = format_list(map(_format_comparison, comparisons.itertuples()), _MAX_LISTED_RATIOS)
        yield f"Time to {target} as a multiple of {reference}'s, over the problems that both solved: {ratios}."
        yield from _describe_conclusions(summary, summary.ratio_target)
    elif _count_timed_solvers(summary, summary.ratio_target) > 1:
        yield f"No two solvers reached {target} on the same problem, so there is no ratio."
    else:
        mean_time = format_duration(summary.times.set_index("solver").at[reference, f"seconds_{target}"])
        yield f"Only {reference} has verified times to {target}; their geometric mean is {mean_time}."
    if unranked_count := summary.attempts.problem[~summary.attempts.ranked].nunique():
        verb = "counts" if unranked_count == 1 else "count"
        yield f"{format_count(unranked_count, 'unranked problem')} {verb} for correctness only."
        ranked_solvers = set(summary.attempts.solver[summary.attempts.ranked])
        if omitted := [solver for solver in summary.attempts.solver.unique() if solver not in ranked_solvers]:
            yield f"{format_list(omitted)} ran on no ranked problem."


def describe_time_table(summary: Summary) -> str:
    """Return the caption of `summary.times`."""
    problems = "problems" if summary.attempts.ranked.all() else "ranked problems"
    return f"Times are geometric means over the {problems} where that gap was reached."


def _format_comparison(row: Any) -> str:
    details = [format_count(row.both_solved, "problem")]
    if pd.notna(row.ratio_low):
        details.insert(0, f"95% CI {format_interval(row.ratio_low, row.ratio_high)}")
    if row.missed:
        details.append(f"{row.missed:,} not reached")
    if row.reference_missed:
        details.append(f"{row.reference_missed:,} not reached by {row.reference}")
    return f"{row.solver} {format_ratio(row.ratio)} ({'; '.join(details)})"


def _count_timed_solvers(summary: Summary, target: float) -> int:
    return len(summary.log_seconds[target].columns)


def describe_conclusions_by_target(summary: Summary, format_solver: Callable[[str], str] = str) -> Iterator[str]:
    """Yield one line for each group of targets with the same conclusions. templates/scripts/findings.js follows it."""
    labels_by_text: dict[str, list[str]] = {}
    for target in summary.targets:
        text = " ".join(_describe_conclusions(summary, target, format_solver))
        labels_by_text.setdefault(text, []).append(format_target(target))
    for text, labels in labels_by_text.items():
        yield f"At a gap of {format_list(labels)}: {text[0].lower()}{text[1:]}"


def _describe_conclusions(summary: Summary, target: float, format_solver: Callable[[str], str] = str) -> Iterator[str]:
    """Yield what the paired tests establish at `target`. No sentence starts with a solver's name."""
    comparisons = summary.comparisons[(summary.comparisons.target == target) & (summary.comparisons.both_solved > 0)]
    if comparisons.empty:
        yield "No two solvers have a time on the same ranked problem."
        return
    solvers_above_limit = set(summary.runs.solver[summary.runs.exceeds_threads])

    def format_subject(solver: str) -> str:
        return format_solver(solver) + (" (on more cores than allowed)" if solver in solvers_above_limit else "")

    reference = str(summary.reference)
    slower, faster, undecided = (
        comparisons.solver[comparisons.conclusion == conclusion]
        for conclusion in (Conclusion.SLOWER, Conclusion.FASTER, Conclusion.NOT_ESTABLISHED)
    )
    if len(slower) > 1 and len(slower) == _count_timed_solvers(summary, target) - 1:
        yield f"By paired tests, {format_subject(reference)} was the fastest."
    elif len(slower):
        names = format_list(map(format_solver, slower))
        yield f"By a paired test, {format_subject(reference)} was faster than {names}."
    if len(faster):
        names, verb = format_list(map(format_subject, faster)), "was" if len(faster) == 1 else "were"
        yield f"By a paired test, {names} {verb} faster than {format_solver(reference)}."
    has_few_problems = (comparisons.both_solved[undecided.index] < MIN_PROBLEM_COUNT).all()
    reason = f": a test needs {MIN_PROBLEM_COUNT} problems" if has_few_problems else ""
    if len(undecided) == len(comparisons):
        best = comparisons.iloc[0]  # they are sorted by ratio
        leader = format_subject(best.solver if best.ratio < 1 else reference)
        yield f"The shortest time is that of {leader}, but the difference is not established{reason}."
    elif len(undecided):
        names = format_list(map(format_solver, undecided))
        yield f"A difference from {format_solver(reference)} is not established for {names}{reason}."
