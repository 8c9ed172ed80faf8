"""Delimited text, such as CSV and TSV, through pyarrow's parser."""

import re
from collections import deque
from contextlib import suppress
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from svmbench.data.conventions import MISSING_TOKENS
from svmbench.data.limits import MAX_LINE_LENGTH
from svmbench.errors import InvalidInput

from .number_format import DECIMAL_MARKS, detect_decimal_mark, normalize_numbers
from .table_layout import COMMENT_PATTERN, TableLayout, detect_layout, parse_records
from .text_io import Content, get_first_lines, iterate_byte_lines, iterate_lines


def parse_delimited(content: Content, header: bool | None = None, decimal: str | None = None) -> Any:
    """Return a DataFrame, with numbered columns if there is no header. `header` and `decimal` resolve ambiguity."""
    if decimal not in (None, *DECIMAL_MARKS):
        raise InvalidInput(f"decimal must be comma or point, not {decimal!r}")
    if header not in (None, True, False):
        raise InvalidInput(f"header must be true or false, not {header!r}")
    first_lines = get_first_lines(content)
    layout = detect_layout(first_lines, None if header is None else bool(header))
    records = parse_records(first_lines[layout.data_offset :], layout.separator)
    first_cells = pa.array([cell for _, row in records for cell in row], pa.string())
    content = _remove_comments_and_padding(content, layout.separator, "".join(first_lines))

    try:
        first_decimal = detect_decimal_mark(first_cells, layout.separator, decimal)
    except InvalidInput:  # later lines may resolve the ambiguity
        first_decimal = None
    table = _read_table(content, layout, first_decimal)

    # Each distinct string is processed once.
    columns = table.columns
    encoded_columns = {
        j: column.combine_chunks().dictionary_encode() for j, column in enumerate(columns) if column.type == pa.string()
    }
    cells = pa.chunked_array([first_cells, *(encoded.dictionary for encoded in encoded_columns.values())])
    if pc.any(pc.match_substring(cells, "\n")).as_py():
        _check_quotes(content, layout)
    decimal = detect_decimal_mark(cells, layout.separator, decimal)
    for j, encoded in encoded_columns.items():
        columns[j] = normalize_numbers(encoded.dictionary, decimal).take(encoded.indices)
    frame = pa.table(columns, names=table.column_names).to_pandas(split_blocks=True)
    frame.columns = layout.column_names or range(layout.column_count)
    if layout.preamble_row_count:
        noun = "line" if layout.preamble_row_count == 1 else "lines"
        frame.attrs["svmbench"] = {"notes": [f"skipped {layout.preamble_row_count} {noun} above the table"]}
    return frame


def _remove_comments_and_padding(content: Content, separator: str, sample: str) -> Content:
    """pyarrow does not support comments, repeated separators or spaces before a quote. Line numbers are preserved."""
    if content.find(b"#") >= 0:
        content = re.sub(COMMENT_PATTERN.pattern.encode(), b"", content, flags=re.MULTILINE)
    if separator == " ":
        content = b"\n".join(b" ".join(line.split()) for line in iterate_byte_lines(content))
    elif ' "' in sample:
        content = re.sub(rb'(^|%b) +"' % re.escape(separator.encode()), rb'\1"', content, flags=re.MULTILINE)
    return content


def _read_table(content: Content, layout: TableLayout, decimal: str | None) -> Any:
    """All cells are read as strings if `decimal` is None, or if a numeric column has a cell that is no plain number."""
    if decimal is not None:
        with suppress(pa.ArrowInvalid):
            return _parse_table(content, layout, decimal)
    try:
        return _parse_table(content, layout, None)
    except pa.ArrowInvalid as error:
        raise InvalidInput(f"the table cannot be read: {str(error).splitlines()[0][:200]}") from None


def _parse_table(content: Content, layout: TableLayout, decimal: str | None) -> Any:
    """Parse the numeric columns as numbers with the mark `decimal`, or as strings if that is None."""
    column_types = {
        str(j): pa.float64() if is_numeric and decimal else pa.string()
        for j, is_numeric in enumerate(layout.numeric_mask)
    }
    irregular_rows = {}

    def record_irregular_row(row: Any) -> str:
        irregular_rows[row.text.partition("\n")[0]] = row
        return "skip"

    def parse_content(text: Content, invalid_row_handler: Any) -> Any:
        data_start = sum(map(len, islice(iterate_byte_lines(text), layout.data_offset)))
        if data_start == len(text):
            raise InvalidInput("the table has no rows of data")
        # A block must hold the longest row, and each block costs time for every column.
        block_size = min(MAX_LINE_LENGTH, max(2**20, 20_000 * layout.column_count)) if decimal else MAX_LINE_LENGTH
        return csv.read_csv(
            pa.py_buffer(text).slice(data_start),
            csv.ReadOptions(column_names=list(column_types), block_size=block_size),
            csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=text.find(b'"') >= 0,
                invalid_row_handler=invalid_row_handler,
            ),
            csv.ConvertOptions(
                column_types=column_types, null_values=MISSING_TOKENS, decimal_point=DECIMAL_MARKS[decimal or "point"]
            ),
        )

    table = parse_content(content, record_irregular_row)
    return parse_content(_repair_rows(content, layout, irregular_rows), None) if irregular_rows else table


def _repair_rows(content: Content, layout: TableLayout, irregular_rows: dict[str, Any]) -> bytes:
    """Give each of `irregular_rows`, keyed by its first line, the right number of fields, or raise InvalidInput."""
    _check_quotes(content, layout)
    lines = [line.removesuffix("\n") for line in iterate_lines(content)]
    for i in range(layout.data_offset, len(lines)):
        if (row := irregular_rows.get(lines[i])) is None:
            continue
        surplus = row.actual_columns - layout.column_count
        fields = lines[i].split(layout.separator)
        if lines[i].startswith("#") or not any(map(str.strip, fields)):
            lines[i] = ""
        elif surplus > 0 and not any(field.strip(' "') for field in fields[-surplus:]):
            lines[i] = layout.separator.join(fields[:-surplus])
        elif surplus < 0 and row.actual_columns >= layout.required_column_count:
            lines[i] += layout.separator * -surplus
        else:
            noun = "field" if row.actual_columns == 1 else "fields"
            raise InvalidInput(f"line {i + 1} has {row.actual_columns} {noun}, but the table has {layout.column_count}")
    return "\n".join(lines).encode()


def _check_quotes(content: Content, layout: TableLayout) -> None:
    """Raise InvalidInput for an unclosed quote, with which pyarrow would merge all following rows into one cell."""
    if content.find(b'"') >= 0:
        lines = ("\n" if i < layout.data_offset else line for i, line in enumerate(iterate_lines(content)))
        deque(parse_records(lines, layout.separator, strict=True), maxlen=0)
