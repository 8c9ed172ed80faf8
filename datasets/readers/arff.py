"""Weka's ARFF, dense or sparse, with the grammar of Weka's own reader."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise
from math import nan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from svmbench.errors import InvalidInput
from svmbench.numerics.resources import require_memory

from .text_io import Content, iterate_lines, read_text

# A quoted string, a word, a comment, or a brace or a stray quote. Commas are whitespace.
_TOKEN_PATTERN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\s,%'"{}]+|%.*|[^\s,]""")
_NUMERIC_TYPES = ("numeric", "real", "integer")  # Weka stores all three as floating-point numbers
_DEFAULT_DATE_FORMAT = "yyyy-MM-dd'T'HH:mm:ss"
_DATE_DIRECTIVES = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "EEEE": "%A", "E": "%a",
    "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "Z": "%z", "X": "%z",
}  # fmt: skip

type Lines = Iterator[tuple[int, list[str]]]  # the number and the tokens of each line that has any


@dataclass
class _Attribute:
    """Every value is a number: a date is milliseconds since 1970, and a string is its index in `levels`."""

    name: str
    type: str
    levels: dict[str, int] = field(default_factory=dict)
    date_format: str = ""

    def parse_value(self, token: str) -> float:
        if token == "?":
            return nan
        text = _unquote_token(token)
        if self.type == "string":
            return self.levels.setdefault(text, len(self.levels))
        try:
            if self.type == "nominal":
                return self.levels[text]
            if self.type == "date":
                date = datetime.strptime(text, self.date_format)
                return 1000 * date.replace(tzinfo=date.tzinfo or UTC).timestamp()
            return float(text.replace("_", " "))  # Python alone reads 2_1 as 21
        except KeyError, ValueError:
            expected = {"nominal": "a declared value", "date": "a date in the declared format"}.get(
                self.type, "a number"
            )
            raise InvalidInput(f"{text[:40]!r} is not {expected} of the attribute {self.name!r}") from None

    def build_categories(self, values: Any) -> Any:
        return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), list(self.levels) or [""])


def read_arff(path: Path) -> Any:
    """Return a DataFrame. Its numeric columns are sparse if any row is."""
    lines = _tokenize_lines(read_text(path))
    attributes = _parse_header(lines)
    values, indices, row_starts = array("d"), array("i"), [0]
    is_sparse = False
    for line_number, tokens in lines:
        try:
            is_sparse |= tokens[0] == "{"
            row_indices, row_tokens = _split_row(tokens, len(attributes))
            values.extend([attributes[j].parse_value(token) for j, token in zip(row_indices, row_tokens, strict=True)])
        except InvalidInput as error:
            raise _build_syntax_error(line_number, str(error)) from None
        indices.extend(row_indices)
        row_starts.append(len(values))
    table = sparse.csr_array((values, indices, row_starts), shape=(len(row_starts) - 1, len(attributes))).tocsc()

    # An omitted value is 0, which for a nominal attribute is its first level. Levels 0 and 1 equal their indices.
    is_numeric = [a.type in (*_NUMERIC_TYPES, "date") or list(a.levels) == ["0", "1"] for a in attributes]
    dense_column_count = is_numeric.count(False) if is_sparse else len(attributes)
    require_memory(24 * table.shape[0] * dense_column_count, f"reading {path.name}")
    columns = {}
    for j, attribute in enumerate(attributes):
        column = table[:, j : j + 1]
        if not is_numeric[j]:
            columns[j] = attribute.build_categories(column.toarray().ravel())
        else:
            columns[j] = pd.arrays.SparseArray.from_spmatrix(column) if is_sparse else column.toarray().ravel()
    return pd.DataFrame(columns, copy=False).set_axis([attribute.name for attribute in attributes], axis="columns")


def _tokenize_lines(content: Content) -> Lines:
    for line_number, line in enumerate(iterate_lines(content), 1):
        tokens = _TOKEN_PATTERN.findall(line)
        if tokens and tokens[-1].startswith("%"):
            tokens.pop()
        if tokens:
            yield line_number, tokens


def _unquote_token(token: str) -> str:
    if token[0] not in "'\"" or len(token) == 1:
        return token
    return re.sub(r"\\(.)", lambda match: {"n": "\n", "r": "\r", "t": "\t"}.get(match[1], match[1]), token[1:-1])


def _parse_header(lines: Lines) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for line_number, (keyword, *tokens) in lines:
        if keyword.lower() == "@data" and attributes and not tokens:
            return attributes
        if keyword.lower() == "@attribute" and len(tokens) > 1:
            attributes.append(_parse_attribute(line_number, *tokens))
        elif keyword.lower() != "@relation":
            raise _build_syntax_error(line_number, "expected @relation, @attribute with a name and a type, or @data")
    raise InvalidInput("the file is not valid ARFF: it has no @data line")


def _parse_attribute(line_number: int, name: str, type_name: str, *arguments: str) -> _Attribute:
    """Weka ignores what follows a numeric type, such as the range in `integer [0,9]`."""
    name, type_name = _unquote_token(name), type_name.lower()
    if type_name == "{" and arguments[-1:] == ("}",):
        levels = dict.fromkeys(map(_unquote_token, arguments[:-1]))
        return _Attribute(name, "nominal", {level: k for k, level in enumerate(levels)})
    if type_name == "date":
        java_format = _unquote_token(arguments[0]) if arguments else _DEFAULT_DATE_FORMAT
        return _Attribute(name, "date", date_format=_convert_date_format(java_format))
    if type_name not in (*_NUMERIC_TYPES, "string"):
        raise _build_syntax_error(line_number, f"the type of {name!r} must be numeric, string, date or {{values}}")
    return _Attribute(name, type_name)


def _convert_date_format(java_format: str) -> str:
    """Translate a pattern of Java's SimpleDateFormat for `strptime`."""

    def convert_field(match: re.Match[str]) -> str:
        return _DATE_DIRECTIVES.get(match[0]) or _DATE_DIRECTIVES.get(match[0][0]) or match[0].strip("'")

    return re.sub(r"'[^']*'|([a-zA-Z])\1*", convert_field, java_format)


def _split_row(tokens: list[str], attribute_count: int) -> tuple[Any, list[str]]:
    """Return the attribute indices and the value tokens of a dense or sparse row."""
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        if not re.fullmatch(r"1\.?0*", tokens[-2]):
            raise InvalidInput(f"the row has the weight {tokens[-2][:40]}, and svmbench reads no weights from a file")
        tokens = tokens[:-3]
    if tokens[0] != "{":
        if len(tokens) != attribute_count:
            raise InvalidInput(f"expected {attribute_count} values before any %, but the row has {len(tokens)}")
        return range(attribute_count), tokens
    index_tokens = tokens[1:-1:2]
    if tokens[-1] != "}" or len(tokens) % 2 or not all(token.isdecimal() and len(token) < 10 for token in index_tokens):
        raise InvalidInput("a sparse row must have the form {index value, ...}")
    indices = list(map(int, index_tokens))
    if any(current <= previous for previous, current in pairwise([*indices, attribute_count])):
        raise InvalidInput(f"the indices of a sparse row must be ascending and below {attribute_count}")
    return indices, tokens[2:-1:2]


def _build_syntax_error(line_number: int, cause: str) -> InvalidInput:
    return InvalidInput(f"line {line_number} cannot be read as ARFF: {cause}")
