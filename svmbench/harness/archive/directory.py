"""Writes an archive's files into a results directory, and never replaces or deletes a file of the user's."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from hashlib import sha256
from itertools import count
from pathlib import Path

from ...results.hashing import hash_values
from ..plugins.serialization import ARCHIVED_PLUGINS_DIRECTORY
from ..suite.recorded_data import hash_file

DATA_DIRECTORY = "data"
TEMPORARY_FILE_NAME = ".archive.new"


class ArchiveDirectory:
    """Each `add_` method returns a free relative path. Nothing changes on disk until the last two methods are called.

    A file is svmbench's own if `previous_hashes`, from the previous manifest, has its path and its present hash.
    """

    def __init__(self, root: Path, previous_hashes: Mapping[str, str]) -> None:
        self._root = root.resolve()
        self._own_hashes = {name: digest for name, digest in previous_hashes.items() if self._has_hash(name, digest)}
        self._contents: dict[str, bytes] = {}
        self._data: dict[str, bytes | Path] = {}

    @property
    def hashes(self) -> dict[str, str]:
        return {name: sha256(content).hexdigest() for name, content in self._contents.items()}

    def get_relative_path(self, path: Path) -> str:
        return os.path.relpath(path, self._root)

    def add_file(self, name: str, text: str) -> str:
        name = _find_name(name, lambda name: name in self._own_hashes or not os.path.lexists(self._root / name))
        self._contents[name] = text.encode(errors="replace")
        return name

    def add_plugin(self, stem: str, files: Mapping[str, bytes]) -> str:
        """The directory's name depends on the contents, so a plugin that runs from there is not rewritten."""
        digest = hash_values({name: sha256(content).hexdigest() for name, content in files.items()})[:8]
        parent = _find_name(ARCHIVED_PLUGINS_DIRECTORY, self._can_be_directory)
        directory = _find_name(f"{parent}/{stem.replace('.', '_')}-{digest}", self._has_only_own_files)
        self._contents |= {f"{directory}/{name}": content for name, content in files.items()}
        return directory

    def add_data(self, name: str, content: bytes | Path) -> str:
        """The file keeps `name`, which problem ids contain. A different file of that name gets a subdirectory."""
        digest = _hash_content(content)
        parent = _find_name(DATA_DIRECTORY, self._can_be_directory)
        for number in count(1):
            directory = parent if number == 1 else f"{parent}/{number}"
            path = f"{directory}/{name}"
            if path in self._data:
                if _hash_content(self._data[path]) == digest:
                    break
            elif self._has_hash(path, digest):
                break
            elif self._can_be_directory(directory) and not os.path.lexists(self._root / path):
                self._data[path] = content
                break
        return path

    def remove_stale_files(self, input_paths: Iterable[Path]) -> None:
        """Delete the previous archive's files that changed. A plugin stays if it is edited or among `input_paths`."""
        hashes, input_paths = self.hashes, [path.resolve() for path in input_paths]
        stale_names = [name for name, digest in self._own_hashes.items() if hashes.get(name) != digest]
        for name in {"/".join(name.split("/")[:2]) for name in stale_names}:
            path = self._root / name
            if "/" not in name:
                path.unlink()
            elif self._has_only_own_files(name) and not any(other.is_relative_to(path) for other in input_paths):
                shutil.rmtree(path)

    def write_files(self) -> None:
        """Each file appears complete or not at all."""
        temporary_path = self._root / TEMPORARY_FILE_NAME
        for name, content in (self._data | self._contents).items():
            if not (path := self._root / name).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                temporary_path.unlink(missing_ok=True)
                if isinstance(content, Path):
                    shutil.copyfile(content, temporary_path)
                else:
                    temporary_path.write_bytes(content)
                temporary_path.rename(path)

    def _has_hash(self, name: str, digest: str) -> bool:
        """False for a path that has a symbolic link or leaves the directory."""
        path = self._root / name
        is_inside = path.resolve() == path and path.is_relative_to(self._root)
        return is_inside and path.is_file() and hash_file(path) == digest

    def _can_be_directory(self, name: str) -> bool:
        path = self._root / name
        return not path.is_symlink() and (path.is_dir() or not path.exists())

    def _has_only_own_files(self, name: str) -> bool:
        """True for a directory that does not exist. Python's and numba's caches are ignored."""
        paths = (path.relative_to(self._root) for path in (self._root / name).rglob("*") if not path.is_dir())
        return self._can_be_directory(name) and all(
            str(path) in self._own_hashes or "__pycache__" in path.parts for path in paths
        )


def _hash_content(content: bytes | Path) -> str:
    return hash_file(content) if isinstance(content, Path) else sha256(content).hexdigest()


def _find_name(name: str, is_available: Callable[[str], bool]) -> str:
    return next(filter(is_available, _generate_names(Path(name))))


def _generate_names(path: Path) -> Iterator[str]:
    yield str(path)
    yield from (str(path.with_stem(f"{path.stem}-{number}")) for number in count(2))
