"""Resolution of a name or a path to a data source: a plugin, a file, a file in $SVMBENCH_DATA, or a download."""

import inspect
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from math import isfinite
from numbers import Real
from pathlib import Path
from typing import Any

from ..errors import InvalidInput, build_unknown_name_error
from ..model.solver import get_signature
from ..numerics.resources import require_memory
from ..registry import DATASET_GROUP, BrokenPlugin, get_entry_points, load_entry_point
from .downloads import LIBSVM_CATALOG, NAMES_WITH_TEST_PART, CatalogEntry, fetch_libsvm, fetch_openml
from .limits import MAX_BYTES

READER_GROUP = "svmbench.readers"
DATA_DIRECTORY_VARIABLE = "SVMBENCH_DATA"
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz")

_provided_files: ContextVar[tuple[Path, ...]] = ContextVar("provided_files", default=())


@dataclass(frozen=True)
class DataSource:
    """`function(**options)` returns a Dataset or a DataFrame. `test_name` names the accompanying test set."""

    name: str
    function: Callable[..., Any]
    test_name: str | None = None
    published_shape: tuple[int, int] | None = None  # a LIBSVM file omits trailing features that are always 0

    @property
    def default_options(self) -> dict[str, Any]:
        """The options that `function` accepts, with their default values."""
        return {name: parameter.default for name, parameter in get_signature(self.function).parameters.items()}

    def check_option_names(self, names: Iterable[str], also_suggest: Iterable[str] = ()) -> None:
        """Raise InvalidInput if `function` does not accept one of `names`."""
        valid_names = self.default_options.keys()
        if unknown_names := set(names) - valid_names:
            raise build_unknown_name_error(f"option of {self.name}", min(unknown_names), [*valid_names, *also_suggest])

    def read(self, options: dict[str, Any]) -> Any:
        self.check_option_names(options)
        defaults = self.default_options
        with prefix_errors(self.name):
            return self.function(**{key: _coerce_option(key, value, defaults[key]) for key, value in options.items()})


def _coerce_option(name: str, value: Any, default: Any) -> Any:
    """Convert `value` losslessly to the type of a bool, int or float `default`: n=1e6 is valid, and n=2.5 is not."""
    option_type = type(default)
    expected = {bool: "true or false", int: "an integer", float: "a number"}.get(option_type)
    if expected is None:
        return value
    if isinstance(value, Real) and isfinite(value) and option_type(value) == value:
        return option_type(value)
    raise InvalidInput(f"{name} must be {expected}, not {value!r}")


@contextmanager
def prefix_errors(source_name: str) -> Iterator[None]:
    """Prefix the message of any InvalidInput with `source_name`."""
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{source_name}: {error}") from None


def _build_openml_source(name: str, key: str) -> DataSource:
    return DataSource(name, partial(fetch_openml, key, _load_reader("arff")))


def _build_libsvm_source(name: str, key: str) -> DataSource:
    if key not in LIBSVM_CATALOG and "/" not in key:
        raise build_unknown_name_error("LIBSVM data set", key, LIBSVM_CATALOG)
    entry = LIBSVM_CATALOG.get(key, CatalogEntry(key))
    test_name = f"libsvm:{key}.t" if key in NAMES_WITH_TEST_PART else None
    return DataSource(name, partial(fetch_libsvm, entry, _load_reader("libsvm")), test_name, entry.shape)


# For a name of the form `prefix:key`, the function that builds its source from the full name and the key.
REMOTE_SOURCE_BUILDERS: dict[str, Callable[[str, str], DataSource]] = {
    "libsvm": _build_libsvm_source,
    "openml": _build_openml_source,
}


def find_source(source: str | os.PathLike[str]) -> DataSource:
    """Resolve `source` as a plugin's name, a path, a name in $SVMBENCH_DATA or a download, in that order."""
    if isinstance(source, str) and source in get_entry_points(DATASET_GROUP):
        return DataSource(source, load_entry_point(get_entry_points(DATASET_GROUP)[source]))
    path = Path(os.path.expanduser(source))
    if os.path.isfile(path):
        return DataSource(path.name, _bind_reader(path))
    name, local_files = os.fspath(source), list_local_files()
    if name in local_files:
        return _build_local_source(name, local_files)
    prefix, colon, key = name.partition(":")
    if colon and prefix in REMOTE_SOURCE_BUILDERS:
        return REMOTE_SOURCE_BUILDERS[prefix](name, key)
    if name in LIBSVM_CATALOG:
        return _build_libsvm_source(name, name)
    if os.path.isdir(path):
        raise InvalidInput(f"{path} is a directory, not a data file")
    if len(path.parts) > 1 or strip_extensions(name) != name:
        raise InvalidInput(f"there is no file {path}")
    raise build_unknown_name_error("data set", name, {*get_entry_points(DATASET_GROUP), *local_files, *LIBSVM_CATALOG})


def _build_local_source(name: str, local_files: dict[str, list[Path]]) -> DataSource:
    paths = local_files[name]
    if len(paths) > 1:
        raise InvalidInput(f"{name} is ambiguous: it matches {', '.join(map(str, paths))}; pass the path")
    test_name = f"{name}.t" if f"{name}.t" in local_files else None
    published_shape = LIBSVM_CATALOG[name].shape if name in LIBSVM_CATALOG else None
    return DataSource(name, _bind_reader(paths[0]), test_name, published_shape)


def describe_datasets() -> dict[str, str]:
    """Return a one-line description for each name that `load` accepts."""
    descriptions = {}
    for name, entry_point in sorted(get_entry_points(DATASET_GROUP).items()):
        try:
            descriptions[name] = (inspect.getdoc(load_entry_point(entry_point)) or "").partition("\n")[0]
        except BrokenPlugin as error:
            descriptions[name] = str(error)
    for name, paths in list_local_files().items():
        if not name.endswith(".t"):
            descriptions.setdefault(name, f"{paths[0].name} in ${DATA_DIRECTORY_VARIABLE}")
    for name, entry in LIBSVM_CATALOG.items():
        if not name.endswith(".t"):
            test_part = f"; test part {name}.t" if f"{name}.t" in LIBSVM_CATALOG else ""
            descriptions.setdefault(name, f"{entry.remote_path}, downloaded from the LIBSVM collection{test_part}")
    return descriptions


def _bind_reader(path: Path) -> Callable[..., Any]:
    """Check the file's size, and return the reader for its extension with `path` bound as the first argument."""
    byte_count = path.stat().st_size
    if byte_count > MAX_BYTES:
        raise InvalidInput(f"{path} is {byte_count / 1e9:.3g} GB, which exceeds the limit of {MAX_BYTES / 1e9:g} GB")
    require_memory(2 * byte_count, f"reading {path.name}")
    return partial(_load_reader(_get_extension(_strip_compression_suffix(path.name))), path)


def _load_reader(extension: str) -> Any:
    readers = get_entry_points(READER_GROUP)
    return load_entry_point(readers.get(extension, readers["txt"]))


def list_local_files() -> dict[str, list[Path]]:
    """Return the files in $SVMBENCH_DATA by data set name: a1a.t.svm.xz has the name a1a.t."""
    setting = os.environ.get(DATA_DIRECTORY_VARIABLE, "")
    data_directory = Path(setting).expanduser()
    files: dict[str, list[Path]] = {}
    if setting and data_directory.is_dir():
        for path in sorted(data_directory.iterdir()):
            if path.is_file() and not path.name.startswith(".") and path.suffix not in (".json", ".md"):
                files.setdefault(strip_extensions(path.name), []).append(path)
    return files | {strip_extensions(path.name): [path] for path in _provided_files.get()}


@contextmanager
def provide_local_files(paths: Iterable[Path]) -> Iterator[None]:
    """Resolve names as if `paths` were in $SVMBENCH_DATA, in place of any files of the same names there."""
    with _provided_files.set((*_provided_files.get(), *paths)):
        yield


def _get_extension(path: Path) -> str:
    return path.suffix.lower().lstrip(".")


def _strip_compression_suffix(file_name: str) -> Path:
    return Path(Path(file_name).stem if file_name.lower().endswith(COMPRESSION_SUFFIXES) else file_name)


def strip_extensions(file_name: str) -> str:
    """Remove a compression suffix, and then an extension that has a registered reader."""
    path = _strip_compression_suffix(file_name)
    return path.stem if _get_extension(path) in get_entry_points(READER_GROUP) else path.name
