"""The page's dimensions, and line breaking by estimated text width. Text widths are in em, the font's size."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from ..escaping import replace_control_characters
from ..formatting import truncate_middle

COLUMN_INCHES = 3.3
PAGE_INCHES = 6.9
MAX_HEIGHT_INCHES = 8.0  # leaves space for a caption
_MAX_SOLVER_LABEL_WIDTH = 15.0

# Upper bounds for both Helvetica and Computer Modern at 8 pt, which is wider than the other fonts of papers.
_CHARACTER_WIDTHS = {
    **dict.fromkeys("il.,:;'![] ", 0.36),
    **dict.fromkeys("fjrtI()-", 0.42),
    **dict.fromkeys("0123456789aceksvxyzg/*_–{}\\", 0.56),
    **dict.fromkeys("bdhnopqu", 0.59),
    **dict.fromkeys("ABCDEFGHJKLNOPQRSTUVXYZw=+<>×−", 0.84),
}
_MAX_CHARACTER_WIDTH = 1.25
_BREAK_POSITIONS = re.compile(r"(?<=[ /_])|(?<=,)(?![\d ])|(?=\[)")


def estimate_width(text: str) -> float:
    return sum(map(_get_character_width, text))


def wrap_text(text: str, max_width: float, max_line_count: int = 8) -> list[str]:
    """Break `text` at spaces and separators, or else inside a word. If it has too many lines, remove its middle."""
    length = min(len(text), int(max_width * max_line_count / min(_CHARACTER_WIDTHS.values())) + 1)
    while len(lines := _break_lines(truncate_middle(text, length), max_width)) > max_line_count:
        length = int(0.95 * length)
    return lines


def shorten_solver_names(solvers: Iterable[str]) -> dict[str, str]:
    """Return a label for each solver. A shortened name ends in a number, so that labels stay distinct."""
    labels, shortened_count = {}, 0
    for solver in solvers:
        labels[solver] = replace_control_characters(solver)
        if estimate_width(labels[solver]) > _MAX_SOLVER_LABEL_WIDTH:
            shortened_count += 1
            labels[solver] = f"{_break_lines(labels[solver], 0.6 * _MAX_SOLVER_LABEL_WIDTH)[0]}… ({shortened_count})"
    return labels


def describe_shortened_names(labels: dict[str, str]) -> list[str]:
    names = {label: replace_control_characters(solver) for solver, label in labels.items()}
    return [f"{label.split()[-1]} {name}" for label, name in names.items() if label != name]


@cache
def _get_character_width(character: str) -> float:
    """An accent adds no width."""
    return _CHARACTER_WIDTHS.get(unicodedata.normalize("NFD", character)[0], _MAX_CHARACTER_WIDTH)


def _break_lines(text: str, max_width: float) -> list[str]:
    lines = [""]
    for word in _BREAK_POSITIONS.split(text):
        for piece in [word] if estimate_width(word.rstrip()) <= max_width else word:
            if lines[-1] and estimate_width((lines[-1] + piece).rstrip()) > max_width:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]
