"""Replaces a suite's files and in-memory data by names and hashes, and copies the data if that was requested."""

import os
import re
from itertools import count
from pathlib import Path
from typing import Any

from ...registry import DATASET_GROUP, get_entry_points
from ..suite.data_references import find_file, find_named_files, list_names, replace_names
from ..suite.recorded_data import RecordedData, hash_file, open_source
from ..suite.snapshots import describe_snapshot, hash_snapshot, serialize_snapshot
from .directory import ArchiveDirectory


class DataRecorder:
    """`hashes` has every recorded file, by its path in the suite. `packages` are those that provide data sets."""

    def __init__(self, directory: ArchiveDirectory, include_data: bool) -> None:
        self._directory, self._include_data = directory, include_data
        self.hashes: dict[str, str] = {}
        self.packages: set[str] = set()
        self._records: dict[int, Any] = {}  # by the id of the source, which several blocks may share

    def record_source(self, source: Any) -> Any:
        """The value of `data` or `test` in the resolved suite, for a source that could be loaded."""
        if id(source) not in self._records:
            with open_source(source) as opened:
                is_named = isinstance(opened, str | os.PathLike)
                self._records[id(source)] = self._record_files(opened) if is_named else self._record_snapshot(opened)
        return self._records[id(source)]

    def record_skipped_source(self, source: Any) -> Any:
        """The same, for an optional source that could not be loaded."""
        if isinstance(source, RecordedData):
            return source.model_dump(exclude={"directory"}, exclude_defaults=True)
        if not isinstance(source, str | os.PathLike):
            return self.record_source(source)
        paths = [name for name in list_names(source) if not re.match(r"\w+:", name)]
        return replace_names(os.fspath(source), {path: Path(path).name for path in paths})

    def _record_files(self, source: str | os.PathLike[str]) -> Any:
        references, hashes = {}, {}
        for name in list_names(source):
            if path := find_file(source if name == os.fspath(source) else name):
                digest = hash_file(path)
                references[name] = self._add_file(path.name, digest, path)
                hashes[references[name]] = digest
            elif paths := find_named_files(name):
                for path in paths:
                    digest = hash_file(path)
                    hashes[self._add_file(path.name, digest, path)] = digest
            elif (entry_point := get_entry_points(DATASET_GROUP).get(name)) and entry_point.dist:
                self.packages.add(entry_point.dist.name)
        spec = replace_names(os.fspath(source), references)
        return {"source": spec, "hashes": hashes} if hashes else spec

    def _record_snapshot(self, source: Any) -> dict[str, Any]:
        snapshot_type, arguments = describe_snapshot(source)
        stem = re.sub(r"[^\w-]+", "_", arguments.get("name", "")).strip("_")[:100] or snapshot_type.lower()
        digest = hash_snapshot(source)
        file_name = f"{stem}.parquet" if snapshot_type == "DataFrame" else f"{stem}.npz"
        reference = self._add_file(file_name, digest, serialize_snapshot(source) if self._include_data else b"")
        return {"source": reference, "hashes": {reference: digest}, "type": snapshot_type, "arguments": arguments}

    def _add_file(self, name: str, digest: str, content: bytes | Path) -> str:
        """The file's path in the suite. A second file with one name is 2/NAME."""
        if self._include_data:
            reference = self._directory.add_data(name, content)
        else:
            candidates = (name if number == 1 else f"{number}/{name}" for number in count(1))
            reference = next(path for path in candidates if self.hashes.get(path, digest) == digest)
        self.hashes[reference] = digest
        return reference
