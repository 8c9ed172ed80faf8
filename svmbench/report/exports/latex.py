"""LaTeX tables that fit a page. Each is a plain `tabular` in ASCII, which needs no package and suits any engine."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest
from typing import NamedTuple

import pandas as pd

from .. import formatting
from .text_layout import COLUMN_INCHES, MAX_HEIGHT_INCHES, PAGE_INCHES, estimate_width, wrap_text

_FONT_POINTS, _LINE_POINTS, _PADDING_POINTS, _ROW_GAP_POINTS = 8, 9.5, 4, 2
_EM_PER_INCH = 72.27 / _FONT_POINTS
_COLUMN_GAP = 2 * _PADDING_POINTS / _FONT_POINTS  # in em, like every width here
_MIN_WRAPPED_WIDTH = 12.0
_MAX_KEY_COUNT = 3
_BOLD_WIDTH_FACTOR = 1.2

_GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma sigma tau upsilon "
    "varphi chi psi omega"
)
_ESCAPES = {
    **{symbol: f"\\{symbol}" for symbol in "&%#_{}"},
    # After the \\ that ends a row, LaTeX would parse these as its arguments.
    **{symbol: f"{{{symbol}}}" for symbol in "[]*"},
    **{symbol: f"${symbol}$" for symbol in "<>|"},
    **{"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", '"': "''", "`": r"\`{}"},
    # In text mode, these two come from a font that many installations have only as a bitmap.
    **{"$": r"$\$$", "†": r"$\dagger$"},
    **{"–": "--", "−": "$-$", "×": r"$\times$", "…": r"\ldots{}", "‖": r"$\|$", "≤": r"$\le$", "≥": r"$\ge$"},
    **{"·": r"$\cdot$", "’": "'", "“": "``", "”": "''"},
    **{"ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "ı": r"\i{}"},
    **{"æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}"},
    **{chr(ord("α") + index): f"$\\{name}$" for index, name in enumerate(_GREEK_NAMES.split()) if name != "o"},
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


class Cell(NamedTuple):
    """`detail` is set on a line below `text`."""

    text: str
    is_bold: bool = False
    detail: str = ""


@dataclass
class Column:
    """A text column is aligned left and may wrap. Any other is aligned right."""

    heading: str
    cells: list[Cell]
    is_text: bool
    max_width: float = field(init=False)
    min_width: float = field(init=False)

    def __post_init__(self) -> None:
        self.heading = _spell_code_points(self.heading)
        self.cells = [cell._replace(text=_spell_code_points(cell.text)) for cell in self.cells]
        widths = [estimate_width(word) for word in re.split(r" |(?=\[)", self.heading)]
        for cell in set(self.cells):
            widths += (
                estimate_width(cell.text) * (_BOLD_WIDTH_FACTOR if cell.is_bold else 1),
                estimate_width(cell.detail),
            )
        self.max_width = max(widths)
        self.min_width = min(self.max_width, _MIN_WRAPPED_WIDTH) if self.is_text else self.max_width


def iterate_table_pages(table: pd.DataFrame) -> Iterator[str]:
    columns = []
    for name, values in table.items():
        texts, is_numeric = (
            [formatting.format_cell(name, value) for value in values],
            formatting.is_numeric_column(values),
        )
        cells = [Cell(re.sub("^-", "−", text) if is_numeric else text) for text in texts]
        columns.append(Column(formatting.format_heading(name), cells, is_text=not is_numeric))
    key_counts = (count for count in range(1, _MAX_KEY_COUNT) if not table.iloc[:, :count].duplicated().any())
    return iterate_pages(columns, key_count=next(key_counts, _MAX_KEY_COUNT))


def iterate_pages(columns: Sequence[Column], notes: Sequence[str] = (), key_count: int = 1) -> Iterator[str]:
    """Split a table by columns and by rows. Every page has `notes`, and the `key_count` columns that identify a row."""
    groups = _group_columns(columns[:key_count], columns[key_count:])
    tables = [_TableLayout(group, notes) for group in groups]
    row_count, start = len(columns[0].cells), 0
    while start < row_count:
        end = min(table.find_page_end(start) for table in tables)
        yield from (table.format_page(range(start, end)) for table in tables)
        start = end


def escape_latex(text: str) -> str:
    # TeX would join consecutive hyphens into a dash.
    parts = re.split("(?<=-)(?=-)", _spell_code_points(text))
    return "{}".join("".join(str(_escape_character(character)) for character in part) for part in parts)


class _TableLayout:
    """Lines are broken here and not by TeX, so that the height of a page is known."""

    def __init__(self, columns: Sequence[Column], notes: Sequence[str]) -> None:
        self._columns, self._widths = columns, _assign_widths(columns)
        self._width = sum(self._widths) + _COLUMN_GAP * len(columns)
        if notes:
            self._width = max(self._width, COLUMN_INCHES * _EM_PER_INCH)
        # Widths are overestimates, and a note that is wider than its table would stretch the last column.
        note_width = 0.9 * self._width - _COLUMN_GAP
        self._note_lines = [line for note in notes if note for line in wrap_text(_spell_code_points(note), note_width)]
        headings = [wrap_text(column.heading, width)[::-1] for column, width in zip(columns, self._widths, strict=True)]
        self._heading_lines = [list(map(escape_latex, line)) for line in zip_longest(*headings, fillvalue="")][::-1]

    def find_page_end(self, start: int) -> int:
        """Return the index after the last row of the page that begins at `start`."""
        height = (len(self._heading_lines) + len(self._note_lines) + 2) * _LINE_POINTS
        for index in range(start, len(self._columns[0].cells)):
            height += len(self._format_row(index)) * _LINE_POINTS + _ROW_GAP_POINTS
            if height > MAX_HEIGHT_INCHES * 72.27 and index > start:
                return index
        return len(self._columns[0].cells)

    def format_page(self, indices: range) -> str:
        row_count = len(self._columns[0].cells)
        environment = "table" if self._width <= COLUMN_INCHES * _EM_PER_INCH else "table*"
        alignments = "".join("l" if column.is_text else "r" for column in self._columns)
        notes = self._note_lines
        if len(indices) < row_count:
            notes = [*notes, f"Rows {indices.start + 1:,}–{indices.stop:,} of {row_count:,}."]
        rows = list(map(self._format_row, indices))
        gap = f"[{_ROW_GAP_POINTS}pt]" if any(len(row) > 1 for row in rows) else ""
        strut = r"\rule{0pt}{9pt}"  # keeps the text clear of the rule above it
        lines = [
            f"% In a two-column paper, \\input this file inside the environment {environment}.",
            rf"{{\fontsize{{{_FONT_POINTS}}}{{{_LINE_POINTS}}}\selectfont\setlength{{\tabcolsep}}{{{_PADDING_POINTS}pt}}%",
            rf"\begin{{tabular}}{{{alignments}}}",
            r"\hline",
            strut + _join_lines(self._heading_lines),
            r"\hline",
            strut + f"{gap}\n".join(map(_join_lines, rows)),
            r"\hline",
            *(
                rf"\multicolumn{{{len(alignments)}}}{{l}}{{{strut * (index == 0)}{escape_latex(note)}}} \\"
                for index, note in enumerate(notes)
            ),
            r"\end{tabular}}",
        ]
        return "\n".join(lines) + "\n"

    def _format_row(self, index: int) -> list[Sequence[str]]:
        """Return the row's lines, each with one escaped string for each column."""
        cells = []
        for column, width in zip(self._columns, self._widths, strict=True):
            text, is_bold, detail = column.cells[index]
            lines = list(map(escape_latex, wrap_text(text, width) if width < column.max_width else [text]))
            if is_bold:
                lines = [rf"\textbf{{{line}}}" for line in lines]
            cells.append([*lines, escape_latex(detail)] if detail else lines)
        return list(zip_longest(*cells, fillvalue=""))


def _join_lines(lines: Sequence[Sequence[str]]) -> str:
    return "\n".join(" & ".join(line) + r" \\" for line in lines)


def _group_columns(keys: Sequence[Column], others: Sequence[Column]) -> list[list[Column]]:
    """Return the fewest groups of about equal length in which, with `keys`, the columns fit the page's width."""
    for group_count in range(1, len(others) + 2):
        bounds = [-(-len(others) * index // group_count) for index in range(group_count + 1)]
        groups = [[*keys, *others[start:end]] for start, end in pairwise(bounds)]
        if all(
            sum(column.min_width + _COLUMN_GAP for column in group) <= PAGE_INCHES * _EM_PER_INCH for group in groups
        ):
            break
    return groups


def _assign_widths(columns: Sequence[Column]) -> list[float]:
    """Narrow the widest text columns until the table fits the page."""
    limit = PAGE_INCHES * _EM_PER_INCH
    while True:
        widths = [max(column.min_width, min(column.max_width, limit)) for column in columns]
        if sum(widths) + _COLUMN_GAP * len(columns) <= PAGE_INCHES * _EM_PER_INCH or limit < _MIN_WRAPPED_WIDTH:
            return widths
        limit -= 0.5


def _spell_code_points(text: str) -> str:
    """Replace each character that has no LaTeX form with its code point, as in (U+4E2D)."""
    if text.isascii():
        return text
    return "".join(
        character if _escape_character(character) else f"(U+{ord(character):04X})"
        for character in unicodedata.normalize("NFC", text)
    )


def _escape_character(character: str) -> str | None:
    if character in _ESCAPES or character.isascii():
        return _ESCAPES.get(character, character)
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    return None
