"""The headline and the paragraphs that summarise a run."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import pandas as pd

from ..model.solver import Precision
from ..model.verdicts import CERTIFIED_VERDICTS, Verdict
from .escaping import replace_control_characters
from .formatting import format_cell, format_count, format_gap, format_list, format_target
from .scores import describe_test_score
from .speed_findings import describe_speed
from .statements import Clause, Statement, format_paragraph, list_solvers, state_fact
from .summary import DIFFERENCE_CAUSES, Summary

# By the boolean column of `runs` that records each.
TIMING_CONDITIONS = {
    "exceeds_threads": "used more cores than the thread limit, which can shorten a time",
    "keeps_state": "kept state between calls, so each call was timed in a new process",
}
_MAX_DESCRIBED_MODELS = 2
_CAUSE_DESCRIPTIONS = {
    "optional": "optional (both may be right)",
    "threshold": "near the threshold for α",
    "error": "in error (by {at_fault})",
    "undecided": "undecided",
}


def format_headline(summary: Summary) -> str:
    solvers = format_count(len(summary.solver_names), "solver")
    problems = format_count(len(summary.problem_names), "problem")
    return f"{solvers} on {problems}; right means proved within {format_target(summary.target)} of the optimum"


def build_findings(summary: Summary) -> dict[str, str]:
    """Return a short paragraph for each topic, omitting the topics that do not apply to the run."""
    paragraphs = {topic: format_paragraph(statements) for topic, statements in build_statements(summary).items()}
    return {topic: replace_control_characters(paragraph) for topic, paragraph in paragraphs.items() if paragraph}


def build_statements(summary: Summary) -> dict[str, list[Statement]]:
    """Return the statements of each topic. Those of "Speed" hold only while every solver is shown."""
    statements_by_topic: dict[str, Iterable[Statement]]
    if summary.attempts.empty:
        statements_by_topic = {"Right": [state_fact(describe_empty_run(summary))]}
    else:
        statements_by_topic = {
            "Right": _describe_correctness(summary),
            "Speed": map(state_fact, describe_speed(summary)),
            "Test scores": _describe_test_scores(summary),
            "False claims": _describe_false_claims(summary),
            "Defaults": _describe_default_accuracy(summary),
            "Seeds": _describe_success_rates(summary),
            "Support vectors": _describe_support_vectors(summary),
            "Notes": _describe_conditions(summary),
        }
    statements_by_topic["Skipped"] = _describe_skipped_datasets(summary)
    return {topic: list(statements) for topic, statements in statements_by_topic.items()}


def describe_empty_run(summary: Summary) -> str:
    reason = "no solver supports these problems" if summary.solver_names else "there are no runs"
    return f"Nothing was measured: {reason}."


def _describe_correctness(summary: Summary) -> Iterator[Statement]:
    # The order of `summary.solvers` depends on the reference solver, and so on which solvers are shown.
    solvers = summary.solvers.set_index("solver").loc[summary.solver_names]
    right_fraction = (solvers.right / solvers.problems).dropna()
    yield list_solvers(
        right_fraction.index[right_fraction == 1],
        " was right on every problem it was scored on.",
        " were right on every problem they were scored on.",
    )
    yield Statement(list(describe_loosened_targets(summary)), mode="sentences")
    # The least successful solvers come first, so that they are never among the omitted ones.
    other_solvers = right_fraction[right_fraction < 1].sort_values(kind="stable").index
    clauses = [Clause(_describe_reached_targets(summary, solver), [solver]) for solver in other_solvers]
    yield Statement(clauses, mode="sentences")


def describe_loosened_targets(summary: Summary) -> Iterator[Clause]:
    """One sentence for each solver that is right only because it declares float32."""
    runs = summary.scored_runs
    is_float32 = runs.precision == Precision.FLOAT32
    is_loosened = is_float32 & (runs.verdict == Verdict.OPTIMAL) & (runs.gap > summary.target)
    for solver, targets in runs[is_loosened].groupby("solver", sort=False).applied_target:
        count, limit = format_count(len(targets), "problem"), format_target(targets.max())
        text = f"{solver} declares float32, and on {count} is right only at that precision's target, up to {limit}."
        yield Clause(text, [solver])


def _describe_reached_targets(summary: Summary, solver: str) -> str:
    row = summary.times.set_index("solver").loc[solver]
    first, *others = map(format_target, summary.targets)
    clauses = [f"{first} on {row[f'reached_{first}']:,} of {format_count(row.problems, 'problem')}"]
    for target in others:
        count = row[f"reached_{target}"]
        clauses.append(f"{target} on {f'{count:,}' if count else 'none'}")
    # `inaccurate` adds nothing to the counts.
    verdicts = summary.failures.verdict[summary.failures.solver == solver]
    counts = verdicts[verdicts != Verdict.INACCURATE].value_counts()
    causes = ", ".join(f"{verdict} on {count:,}" for verdict, count in counts.items())
    return f"{solver} reached {format_list(clauses)}{f' ({causes})' if causes else ''}."


def _describe_test_scores(summary: Summary) -> Iterator[Statement]:
    clauses_by_model: dict[str, list[Clause]] = {}
    for row in summary.scores.itertuples():
        if score := describe_test_score(row):
            clauses_by_model.setdefault(row.model, []).append(Clause(score, [row.solver]))
    for model, clauses in islice(clauses_by_model.items(), _MAX_DESCRIBED_MODELS):
        yield Statement(clauses, f"{model} has ", ".", mode="by_solver", max_count=6)
    if (omitted_count := len(clauses_by_model) - _MAX_DESCRIBED_MODELS) > 0:
        yield state_fact(f"The table of models has {omitted_count:,} more.")


def _describe_false_claims(summary: Summary) -> Iterator[Statement]:
    claims, steps = summary.false_claims, summary.results.steps
    counts = [
        Clause(f"{solver} on {format_count(count, 'problem')}", [solver])
        for solver, count in claims.solver.value_counts().items()
    ]
    prefix = "Success was reported for a solution that is wrong or breaks the solver's own tolerance: "
    yield Statement(counts, prefix, ".")
    clauses = [
        Clause(f"The worst is {claim.solver}, with {_describe_claim_error(claim)} on {claim.problem}.", [claim.solver])
        for claim in claims.drop_duplicates("solver").itertuples()
    ]
    clauses += [Clause("There were none.", [solver]) for solver in steps.solver[steps.status.notna()].unique()]
    yield Statement(clauses, mode="first")


def _describe_claim_error(claim: Any) -> str:
    if claim.verdict == Verdict.WRONG:
        return "a wrong solution"
    return "an unknown gap" if pd.isna(claim.gap) else f"a gap of {format_gap(claim.gap)}"


def _describe_default_accuracy(summary: Summary) -> Iterator[Statement]:
    errors = [
        Clause(
            f"{row.solver} {format_gap(row.median_primal_error)} / {format_cell('gap', row.median_dual_error)}",
            [row.solver],
        )
        for row in summary.default_accuracy.dropna(subset="median_primal_error").itertuples()
    ]
    yield Statement(errors, "Median relative error at default settings, primal / dual: ", ".", max_count=6)


def _describe_success_rates(summary: Summary) -> Iterator[Statement]:
    rates = summary.seeded_timings.groupby(["solver", "target"], sort=False).success_rate.mean()
    clauses = []
    for solver, solver_rates in rates[rates < 1].groupby("solver", sort=False):
        # The limit keeps a rate below 1 from being rounded to 100%.
        texts = (f"{min(rate, 0.99):.0%} at {format_target(target)}" for (_, target), rate in solver_rates.items())
        clauses.append(Clause(f"{solver} {', '.join(texts)}", [solver]))
    yield Statement(clauses, "Success rate over seeds, averaged over problems: ", ".", max_count=12)


def _describe_conditions(summary: Summary) -> Iterator[Statement]:
    runs = summary.attempts
    yield list_solvers(runs.solver[runs.own].unique(), " is svmbench's own.", " are svmbench's own.")
    for solver, emulated_runs in runs[runs.emulated].groupby("solver", sort=False):
        right_count = emulated_runs.verdict.isin(CERTIFIED_VERDICTS).sum()
        yield list_solvers(
            [solver],
            f" does not offer the loss {' or '.join(emulated_runs.loss.unique())}: svmbench's emulation was "
            f"right on {right_count:,} of {format_count(len(emulated_runs), 'problem')}, and is not scored.",
        )
    for column, predicate in TIMING_CONDITIONS.items():
        yield list_solvers(runs.solver[runs[column]].unique(), f" {predicate}.")


def _describe_support_vectors(summary: Summary) -> Iterator[Statement]:
    not_unique, problems = summary.not_unique, summary.results.problems
    undecided_count = (problems.n_undecided > 0).sum()
    example_problem = None
    if len(not_unique):
        example = not_unique.iloc[0]
        example_problem = example.problem
        essential_clause = "" if pd.isna(example.n_essential) else f" beside {example.n_essential:,.0f} essential"
        yield state_fact(
            f"They are not unique on {format_count(len(not_unique), 'problem')}: {example.problem} has "
            f"{format_count(example.n_optional, 'optional row')}{essential_clause}."
        )
    elif problems.n_optional.notna().any() and not undecided_count:
        yield state_fact("No problem has an optional row, so right solvers should agree, except near the threshold.")
    if undecided_count:
        yield state_fact(f"Some rows' roles are undecided on {format_count(undecided_count, 'problem')}.")
    pairs = summary.results.pairs.dropna(subset="n_differ").sort_values("n_differ", ascending=False, kind="stable")
    clauses = [
        Clause(_describe_largest_difference(pair, example_problem), [pair.solver_a, pair.solver_b])
        for pair in pairs.drop_duplicates(["solver_a", "solver_b"]).itertuples()
    ]
    yield Statement(clauses, mode="first")


def _describe_largest_difference(pair: Any, example_problem: str | None) -> str:
    if not pair.n_differ:
        return "All solvers chose the same sets."
    at_fault = pair.at_fault if pd.notna(pair.at_fault) and pair.at_fault else "either"
    causes = [
        f"{count:,.0f} {_CAUSE_DESCRIPTIONS[cause].format(at_fault=at_fault)}"
        for cause in DIFFERENCE_CAUSES
        if (count := getattr(pair, f"n_{cause}")) > 0
    ]
    return (
        f"Support sets differ most on {'that problem' if pair.problem == example_problem else pair.problem}, where "
        f"{pair.solver_a} and {pair.solver_b} differ in {format_count(pair.n_differ, 'row')}: "
        f"{format_list(causes) or 'cause unknown'}."
    )


def _describe_skipped_datasets(summary: Summary) -> Iterator[Statement]:
    if skipped := summary.results.provenance.get("skipped"):
        yield state_fact(f"No data for {format_list(skipped)}; the provenance has the reasons.")
