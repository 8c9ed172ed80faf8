"""Excel workbooks. A sheet is read as delimited text is, since it has the same titles, headers and numbers as text."""

from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd
from python_calamine import CalamineError

from svmbench.errors import InvalidInput, build_unknown_name_error

from .binary import require_archive_memory
from .delimited import parse_delimited


def read_excel(path: Path, sheet: str | None = None, header: bool | None = None, decimal: str | None = None) -> Any:
    """Read the sheet named `sheet`, which is required if several sheets have content."""
    try:
        require_archive_memory(path)
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")
    except (BadZipFile, CalamineError) as error:
        raise InvalidInput(f"the file is not an xlsx workbook, or is encrypted or corrupt: {error}") from None
    names = [name for name, cells in sheets.items() if cells.size] if sheet is None else [str(sheet)]
    if not names:
        raise InvalidInput("the workbook is empty")
    if len(names) > 1:
        raise InvalidInput(f"the workbook has the sheets {', '.join(map(repr, names))}; add [sheet=NAME] to the name")
    if names[0] not in sheets:
        raise build_unknown_name_error("sheet", sheet, sheets)
    text = sheets[names[0]].to_csv(sep="\t", header=False, index=False, lineterminator="\n")
    return parse_delimited(text.encode(), header, decimal)
