"""Decimal marks and thousands separators in the cells of a table."""

from typing import Any

import pyarrow.compute as pc

from svmbench.errors import InvalidInput

DECIMAL_MARKS = {"comma": ",", "point": "."}

_THOUSANDS_SEPARATORS = {"comma": "[.' ’\u00a0\u202f]", "point": "[,' ’\u00a0\u202f]"}  # for each decimal mark
_GROUPED_DIGITS = {name: rf"[1-9]\d{{0,2}}({separator}\d{{3}})+" for name, separator in _THOUSANDS_SEPARATORS.items()}
NUMBER_PATTERNS = {
    name: rf"^\s*[-+]?(({_GROUPED_DIGITS[name]}|\d+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?\s*$"
    for name, mark in DECIMAL_MARKS.items()
}
_AMBIGUOUS_PATTERN = r"^\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*$"


def detect_decimal_mark(cells: Any, separator: str, decimal: str | None) -> str:
    """Return "comma" or "point" for the strings `cells`. Raise InvalidInput if they are inconsistent or ambiguous."""
    examples, ambiguous_examples = {}, {}
    allows_grouping = decimal is not None
    for name, mark in DECIMAL_MARKS.items():
        candidates = cells.filter(pc.match_substring(cells, mark))
        numbers = candidates.filter(pc.match_substring_regex(candidates, NUMBER_PATTERNS[name]))
        is_ambiguous = pc.match_substring_regex(numbers, _AMBIGUOUS_PATTERN)
        if len(unambiguous_numbers := numbers.filter(pc.invert(is_ambiguous))):
            examples[name] = unambiguous_numbers[0]
        if len(ambiguous_numbers := numbers.filter(is_ambiguous)):
            ambiguous_examples[name] = ambiguous_numbers[0]
        allows_grouping |= bool(pc.any(pc.match_substring_regex(numbers, _GROUPED_DIGITS[name])).as_py())

    # Beside a number such as 1,931.3, the mark in 1,406 is a thousands separator. Beside 1.5 alone, it may be either.
    if decimal is not None:
        examples.setdefault(decimal, f"decimal={decimal}")
    marks = examples if allows_grouping else ambiguous_examples | examples
    if len(marks) > 1:
        advice = "write numbers with one decimal mark"
        if len(examples) == 1:
            advice += f" or, if the other is a thousands separator, add [decimal={next(iter(examples))}] to the name"
        raise InvalidInput(f"the file has both {marks['comma']} and {marks['point']}; {advice}")
    # A point is a thousands separator only in locales with decimal commas, which separate fields by semicolons.
    name = next(iter(marks), "comma" if separator == ";" else "point")
    if marks and not examples and (name == "comma" or separator == ";"):
        other_name = "point" if name == "comma" else "comma"
        raise InvalidInput(
            f"{marks[name]} could have a decimal {name} or a thousands separator; "
            f"add [decimal={name}] to the name for the first, or [decimal={other_name}] for the second"
        )
    return name


def normalize_numbers(cells: Any, decimal: str) -> Any:
    """Return the strings `cells`, in which numbers have a decimal point and no thousands separator."""
    is_number = pc.match_substring_regex(cells, NUMBER_PATTERNS[decimal])
    if not pc.any(is_number).as_py():
        return cells
    ungrouped = pc.replace_substring_regex(cells, _THOUSANDS_SEPARATORS[decimal], "")
    return pc.if_else(is_number, pc.replace_substring(ungrouped, ",", "."), cells)
