"""Detection of a delimited table's separator, header and column types from its first lines."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import multimode

from svmbench.data.conventions import LABEL_NAMES, MISSING_TOKENS
from svmbench.data.limits import MAX_COLUMNS
from svmbench.errors import InvalidInput

from .number_format import NUMBER_PATTERNS

# Before other characters, # may begin a cell such as #N/A. That line is a comment only if it does not fit the table.
COMMENT_PATTERN = re.compile(r"^ *#+(?: .*)?$")
_NUMBER_PATTERN = re.compile("|".join([*NUMBER_PATTERNS.values(), "[-+]?inf"]), re.IGNORECASE)

Row = list[str]


@dataclass(frozen=True)
class TableLayout:
    separator: str
    column_names: Row | None  # None if there is no header
    numeric_mask: list[bool]  # for each column, whether most of its values are numbers
    data_offset: int  # the number of lines before the data
    preamble_row_count: int  # how many of those are neither blank nor the header

    @property
    def column_count(self) -> int:
        return len(self.numeric_mask)

    @property
    def required_column_count(self) -> int:
        """How many fields a row must have. It may omit trailing columns that the header leaves unnamed."""
        names = self.column_names
        return max(j + 1 for j in range(self.column_count) if j == 0 or not names or names[j])


class _ColumnProfile:
    """The values of each column in a sample of data rows, against which other rows are classified."""

    def __init__(self, data_rows: list[Row]) -> None:
        self.unique_values = [set(column) - MISSING_TOKENS for column in zip(*data_rows, strict=True)]
        self.numeric_mask = [2 * sum(map(_is_number, values)) > len(values) for values in self.unique_values]
        self.nonempty_column_count = sum(map(bool, self.unique_values))

    def has_numeric_data(self, row: Row) -> bool:
        """Whether `row` has a number in a numeric column."""
        return any(is_numeric and _is_number(cell) for cell, is_numeric in zip(row, self.numeric_mask, strict=False))

    def is_complete(self, row: Row, max_blank_count: int = 0) -> bool:
        return sum(map(bool, row)) >= max(2, self.nonempty_column_count - max_blank_count)

    def is_header_like(self, row: Row) -> bool:
        """Whether `row` has no numeric data or, if no column is numeric, no value that occurs in its column."""
        if any(self.numeric_mask):
            return not self.has_numeric_data(row)
        return not any(cell in values for cell, values in zip(row, self.unique_values, strict=False))

    def find_name_tokens(self, row: Row) -> set[str]:
        """Return, in lower case, the non-numeric cells of `row` that are not categories of their column."""
        return {
            cell.lower()
            for cell, is_numeric, values in zip(row, self.numeric_mask, self.unique_values, strict=False)
            if _is_text(cell) and (is_numeric or cell not in values)
        }


def parse_records(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[tuple[int, Row]]:
    """Yield the number of the last line and the fields of each row that is neither blank nor a comment."""
    lines = (COMMENT_PATTERN.sub("", line) for line in lines)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line_number = 0
    try:
        for row in reader:
            line_number = reader.line_num
            if any(map(str.strip, row)):
                yield line_number, row
    except csv.Error as error:
        raise InvalidInput(
            f"line {line_number + 1} opens a quote that is not closed at the end of a field: {error}"
        ) from None


def detect_layout(first_lines: list[str], header: bool | None) -> TableLayout:
    """Infer the layout from `first_lines`. `header` states whether there is a header, or is None to detect that."""
    if not any(parse_records(first_lines, ",")):
        raise InvalidInput("the file is empty")
    separator = _detect_separator(first_lines)
    records = [(number, [cell.strip() for cell in row]) for number, row in parse_records(first_lines, separator)]
    data_rows = _get_second_half([row for _, row in records if len(row) > 1])
    column_count = min(multimode(map(len, data_rows)))
    if column_count > MAX_COLUMNS:
        raise InvalidInput(
            f"the table has {column_count} columns, which exceeds the limit of {MAX_COLUMNS:,}; use the LIBSVM format"
        )
    profile = _ColumnProfile([row for row in data_rows if len(row) == column_count])
    records = [(number, row) for number, row in records if len(row) == column_count or not row[0].startswith("#")]
    line_numbers, rows = [number for number, _ in records], [row for _, row in records]

    # The table starts at rows[start], which is its header if it has one.
    first_data_index = next(
        (i for i, row in enumerate(rows) if profile.is_complete(row) and not profile.is_header_like(row)), len(rows)
    )
    start = _find_text_header(rows[:first_data_index], profile)
    if start is None:
        last_candidate = min(first_data_index, len(rows) - 1)
        start = next((i for i in range(last_candidate) if profile.has_numeric_data(rows[i])), last_candidate)
        data_offset = line_numbers[start] - 1
        if header is not False and (names := _parse_comment_header(first_lines[:data_offset], separator, profile)):
            return TableLayout(separator, names, profile.numeric_mask, data_offset, start)
        if header is None:
            header = _is_numeric_header(rows[start], line_numbers[start], rows[start + 1 :], profile)
    if header is False:
        return TableLayout(separator, None, profile.numeric_mask, line_numbers[start - 1] if start else 0, start)
    names = _parse_header(rows[start], line_numbers[start], profile)
    return TableLayout(separator, names, profile.numeric_mask, line_numbers[start], start)


def _detect_separator(first_lines: list[str]) -> str:
    """Of the separators that split most lines, return the one that yields the largest fraction of numeric cells."""
    numeric_fractions: dict[str, float] = {}
    for separator in "\t;|, ":
        if separator == " " and numeric_fractions:
            break  # whitespace is only a fallback
        if any(separator in line for line in first_lines):
            rows = _get_second_half([row for _, row in parse_records(first_lines, separator)])
            if 2 * sum(len(row) > 1 for row in rows) > len(rows):
                cells = [cell.strip() for row in rows[-20:] for cell in row]
                numeric_fractions[separator] = sum(map(_is_number, cells)) / len(cells)
    if not numeric_fractions:
        raise InvalidInput("the file is neither LIBSVM text nor a table with a label and at least one feature")
    return max(numeric_fractions, key=lambda separator: numeric_fractions[separator])


def _find_text_header(rows: list[Row], profile: _ColumnProfile) -> int | None:
    """Return the index of the most likely header among `rows`, which precede the data.

    A row with a conventional label name is preferred, and then the row with the most distinct names.
    """
    scores = {}
    for i, row in enumerate(rows):
        # One blank is allowed, because a column of row names may be unnamed.
        is_candidate = profile.is_complete(row, max_blank_count=1) and profile.is_header_like(row)
        if is_candidate and (tokens := profile.find_name_tokens(row)):
            scores[i] = (bool(tokens & LABEL_NAMES), len(set(row) - {""}))
    return max(scores, key=lambda i: scores[i], default=None)


def _is_numeric_header(row: Row, line_number: int, later_rows: list[Row], profile: _ColumnProfile) -> bool:
    """Whether a first row that contains numbers is nevertheless a header, as in `400,410,420,class`."""
    unexpected_tokens = {
        cell.lower()
        for j, (cell, values) in enumerate(zip(row, profile.unique_values, strict=False))
        if _is_text(cell) and not any(j < len(later_row) and later_row[j] == cell for later_row in later_rows)
        if profile.numeric_mask[j] or 4 * len(values) <= len(later_rows) or cell.lower() in LABEL_NAMES
    }
    if unexpected_tokens & LABEL_NAMES:
        return True
    # pandas names the columns 0, 1, 2, ... by default, after an unnamed column if it writes the index.
    name_count = len(row) if row[0] else len(row) - 1
    is_index_sequence = len(row) > 2 and [cell for cell in row if cell] == [str(j) for j in range(name_count)]
    if unexpected_tokens or is_index_sequence:
        raise InvalidInput(
            f"line {line_number} could be a header or data; add [header=true] or [header=false] to the name"
        )
    return False


def _parse_comment_header(lines: list[str], separator: str, profile: _ColumnProfile) -> Row | None:
    """Return the names in the last of `lines`, if it is a comment that names each column, as numpy.savetxt writes."""
    if not lines or not COMMENT_PATTERN.match(lines[-1]):
        return None
    names = [cell.strip() for _, row in parse_records([lines[-1].lstrip("# ")], separator) for cell in row]
    return names if len(names) == len(profile.unique_values) and all(map(_is_text, names)) else None


def _parse_header(names: Row, line_number: int, profile: _ColumnProfile) -> Row:
    """Return one name per column; that of an unnamed column is empty."""
    column_count = len(profile.unique_values)
    name_count = max(j + 1 for j, name in enumerate(names) if name)
    if name_count == column_count - 1 == len(names) and profile.unique_values[-1]:
        names = ["", *names]  # R omits the header field of the row names
    elif name_count > column_count or any(profile.unique_values[len(names) :]):
        raise InvalidInput(
            f"the header in line {line_number} has {name_count} names, but the rows have {column_count} fields"
        )
    return (names + [""] * column_count)[:column_count]


def _get_second_half(rows: list[Row]) -> list[Row]:
    """Return the rows that are assumed to follow any preamble and header."""
    return rows[len(rows) // 2 :]


def _is_number(cell: str) -> bool:
    return bool(_NUMBER_PATTERN.fullmatch(cell))


def _is_text(cell: str) -> bool:
    return cell not in MISSING_TOKENS and not _is_number(cell)
