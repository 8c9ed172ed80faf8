"""Detection of a text file's format from its content."""

import re
from pathlib import Path
from typing import Any

from .text_io import get_first_lines, read_text

_LIBSVM_LINE_PATTERN = re.compile(r"\S*(\s+(\d+|qid):[^\s:,]+)+\s*")


def read_text_file(path: Path, header: bool | None = None, decimal: str | None = None) -> Any:
    """Read a file of `index:value` pairs as LIBSVM, and any other text file as a delimited table."""
    content = read_text(path)
    # Each parser is imported on demand, because its library is slow to import: scikit-learn or pyarrow.
    if _is_libsvm_text(get_first_lines(content)):
        from .libsvm import parse_libsvm

        return parse_libsvm(content)
    from .delimited import parse_delimited

    return parse_delimited(content, header, decimal)


def _is_libsvm_text(lines: list[str]) -> bool:
    """Whether at least half of the lines with several tokens, ignoring comments, have the LIBSVM syntax."""
    uncommented_lines = (line.partition("#")[0] for line in lines)
    data_lines = [line for line in uncommented_lines if len(line.split()) > 1]
    match_count = sum(bool(_LIBSVM_LINE_PATTERN.fullmatch(line)) for line in data_lines)
    return match_count > 0 and 2 * match_count >= len(data_lines)
