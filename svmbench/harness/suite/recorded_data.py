"""A data source that a suite identifies by name and hash, and the search for its files on this machine."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from ...errors import InvalidInput
from .data_references import list_names, replace_names
from .snapshots import SnapshotType, hash_snapshot, read_snapshot


class RecordedData(BaseModel):
    """A table in `data` or `test`.

    `source` is what `load` takes, and `hashes` has the SHA-256 of each file that it reads, by relative path.
    For data that was in memory, `source` is the file of its snapshot, which `type` and `arguments` describe.
    `directory` is that of the suite file.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    source: str
    hashes: dict[str, str]
    type: SnapshotType | None = None
    arguments: dict[str, Any] = {}
    directory: Path = Path()

    def __str__(self) -> str:
        return self.source


class HashMismatch(InvalidInput):
    """A file exists but has other contents. Unlike a missing file, this is an error even in an optional block."""


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def open_source(source: Any) -> Iterator[Any]:
    """Yields an argument of `load`, or a Problem. Any `source` but a RecordedData is yielded as it is."""
    if not isinstance(source, RecordedData):
        yield source
        return
    from ...data.resolution import provide_local_files

    if source.type:
        path = _locate_file(source, source.source)
        yield read_snapshot(path, source.type, source.arguments)
        return
    names = [source.source] if source.source in source.hashes else list_names(source.source)
    paths = {
        reference: _locate_file(source, reference)
        for reference in source.hashes
        if reference in names or not _is_downloaded_instead(source, reference)
    }
    # A file that `source` does not name by its path was in $SVMBENCH_DATA.
    with provide_local_files([path for reference, path in paths.items() if reference not in names]):
        yield replace_names(source.source, {name: str(paths[name]) for name in names if name in paths})


def _list_candidates(data: RecordedData, reference: str) -> list[Path]:
    from ...data.resolution import DATA_DIRECTORY_VARIABLE

    directories = ["", os.environ.get(DATA_DIRECTORY_VARIABLE, "")]
    paths = [data.directory / reference]
    paths += [Path(directory, name) for directory in directories for name in (reference, Path(reference).name)]
    return [path for path in dict.fromkeys(path.expanduser().absolute() for path in paths) if path.is_file()]


def _is_downloaded_instead(data: RecordedData, reference: str) -> bool:
    """Whether `reference` was a local copy of a public data set, and this machine has none."""
    from ...data.downloads import LIBSVM_CATALOG
    from ...data.resolution import strip_extensions

    return strip_extensions(Path(reference).name) in LIBSVM_CATALOG and not _list_candidates(data, reference)


def _locate_file(data: RecordedData, reference: str) -> Path:
    """The first candidate that has the recorded hash."""
    expected_hash = data.hashes.get(reference)
    mismatches = []
    for path in _list_candidates(data, reference):
        actual_hash = hash_snapshot(read_snapshot(path, data.type, data.arguments)) if data.type else hash_file(path)
        if actual_hash == expected_hash:
            return path
        mismatches.append(f"{path} has the hash {actual_hash}")
    if mismatches:
        raise HashMismatch(
            f"the data differs from the recorded {reference}, whose hash is {expected_hash}: {mismatches[0]}; "
            "supply the original file, or run the suite on other data with `svmbench run SUITE --data FILE`"
        )
    message = (
        f"the suite needs the data file {reference} (hash {expected_hash}), which was recorded but not included; "
        "put it in the current directory or in $SVMBENCH_DATA"
    )
    if data.type:
        writer = "DataFrame.to_parquet" if data.type == "DataFrame" else "numpy.savez(file, X=X, y=y)"
        message += f". It was a {data.type} in memory: sb.run(include_data=True) writes the file, as does {writer}"
    raise InvalidInput(message)
