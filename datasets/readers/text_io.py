"""Reading of a text file, which may be compressed, into UTF-8 bytes."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from io import BytesIO
from mmap import ACCESS_COPY, mmap
from pathlib import Path
from typing import Any

import chardet

from svmbench.data.limits import MAX_BYTES, MAX_LINE_LENGTH
from svmbench.errors import InvalidInput
from svmbench.numerics.resources import require_memory

ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
ENCODING_SAMPLE_BYTES = 32_000_000
FIRST_LINE_COUNT = 300

type Content = bytes | mmap  # search it with `find`: on an mmap, `in` is a Python loop over the bytes

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


def read_text(path: Path) -> Content:
    """Return the content of the file as UTF-8, with LF line endings."""
    try:
        content = _decompress_content(_map_file(path), path.name)
    except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
        raise InvalidInput(f"the file is corrupt or unreadable: {error}") from None
    sample = content[:ENCODING_SAMPLE_BYTES]
    encoding = chardet.detect(sample, max_bytes=ENCODING_SAMPLE_BYTES, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise InvalidInput("the file is not text, and its extension names no binary format that svmbench reads")
    if encoding not in ("ascii", "utf-8"):
        content = str(content, encoding, errors="backslashreplace").encode()
    return content if content.find(b"\r") < 0 else bytes(content).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _map_file(path: Path) -> Content:
    """Copying a table into memory would take a third as long as parsing it. An empty file cannot be mapped."""
    with path.open("rb") as file:
        return mmap(file.fileno(), 0, access=ACCESS_COPY) if path.stat().st_size else b""


def _decompress_content(content: Content, file_name: str) -> Content:
    """The size limits are checked while decompressing, because the size is not known in advance."""
    open_stream = next((opener for magic, opener in _DECOMPRESSORS.items() if content[: len(magic)] == magic), None)
    if open_stream is None:
        return content
    output = BytesIO()
    with open_stream(BytesIO(content)) as stream:
        while block := stream.read(MAX_LINE_LENGTH):
            is_one_line = len(block) == MAX_LINE_LENGTH and b"\n" not in block and b"\r" not in block
            if is_one_line or output.tell() > MAX_BYTES:
                raise _build_size_error()
            output.write(block)
            require_memory(2 * output.tell(), f"reading {file_name}")
    return output.getvalue()


def iterate_byte_lines(content: Content) -> Iterator[bytes]:
    start = 0
    while start < len(content):
        end = content.find(b"\n", start) + 1 or len(content)
        if end - start >= MAX_LINE_LENGTH:
            raise _build_size_error()
        yield content[start:end]
        start = end


def iterate_lines(content: Content) -> Iterator[str]:
    return (line.decode(errors="backslashreplace") for line in iterate_byte_lines(content))


def get_first_lines(content: Content) -> list[str]:
    """Return enough lines to detect the format and the layout. Blank lines and comments do not count."""
    lines, line_count, size = [], 0, 0
    for line in iterate_lines(content):
        lines.append(line)
        line_count += not line.isspace() and not line.startswith("# ")
        size += len(line)
        if line_count == FIRST_LINE_COUNT or (size > 200_000 and line_count > 10):
            break
    return lines


def _build_size_error() -> InvalidInput:
    return InvalidInput(
        f"the text exceeds the limit of {MAX_LINE_LENGTH / 1e6:g} MB per line or {MAX_BYTES / 1e9:g} GB in total"
    )
