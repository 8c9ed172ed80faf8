"""Sentences whose clauses name their solvers, so that the page can omit the clauses of hidden solvers.

templates/scripts/findings.js formats them by the same rules.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from .formatting import format_list


class Clause(NamedTuple):
    """`text` applies while all of `solvers` are shown."""

    text: str
    solvers: Sequence[str] = ()


class Statement(NamedTuple):
    """`prefix`, the joined `clauses` and `suffix`; no text at all if there is no clause.

    `plural_suffix` replaces `suffix` after several clauses. `mode` is how at most `max_count` clauses are joined:

    - list: as "a, b and c";
    - first: the first clause alone;
    - sentences: with spaces;
    - by_solver: each different text once, with the solvers that it applies to.
    """

    clauses: Sequence[Clause]
    prefix: str = ""
    suffix: str = ""
    plural_suffix: str | None = None
    mode: Literal["list", "first", "sentences", "by_solver"] = "list"
    max_count: int = 4


def state_fact(sentence: str) -> Statement:
    """Return a statement that holds whichever solvers are shown."""
    return Statement([Clause(sentence)])


def list_solvers(solvers: Iterable[str], suffix: str, plural_suffix: str | None = None) -> Statement:
    return Statement([Clause(solver, [solver]) for solver in solvers], "", suffix, plural_suffix, max_count=12)


def format_paragraph(statements: Iterable[Statement]) -> str:
    return " ".join(_format_statement(statement) for statement in statements if statement.clauses)


def _format_statement(statement: Statement) -> str:
    suffix = statement.plural_suffix if len(statement.clauses) > 1 else None
    return statement.prefix + _join_clauses(statement) + (suffix or statement.suffix)


def _join_clauses(statement: Statement) -> str:
    texts, max_count = [clause.text for clause in statement.clauses], statement.max_count
    match statement.mode:
        case "list":
            return format_list(texts, max_count)
        case "first":
            return texts[0]
        case "sentences":
            overflow = [f"The table has {len(texts) - max_count:,} more."] if len(texts) > max_count else []
            return " ".join([*texts[:max_count], *overflow])
        case "by_solver":
            solvers_by_text: dict[str, list[str]] = {}
            for clause in statement.clauses:
                solvers_by_text.setdefault(clause.text, []).extend(clause.solvers)
            return "; ".join(f"{text} for {format_list(names, max_count)}" for text, names in solvers_by_text.items())
