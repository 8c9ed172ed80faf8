"""The flags with which `check` and `conform` write files for CI systems."""

from pathlib import Path
from typing import Annotated

from typer import Option

JUnitPath = Annotated[Path | None, Option("--junit", metavar="FILE", help="Write JUnit XML here.")]
MarkdownPath = Annotated[Path | None, Option("--markdown", metavar="FILE", help="Write a Markdown summary here.")]


def write_export(path: Path | None, text: str) -> None:
    """Write `text` unless `path` is None, as it is when the flag is omitted."""
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
