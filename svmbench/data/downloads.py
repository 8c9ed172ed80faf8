"""Downloads from the LIBSVM collection and OpenML. A file enters the cache only after it passes validation."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from ..errors import DownloadError, InvalidInput
from ..numerics.cache_directories import get_cache_path

LIBSVM_URL = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets"
OPENML_URL = "https://www.openml.org"


@dataclass(frozen=True)
class CatalogEntry:
    """The path of a file in the LIBSVM collection, and its published shape if known."""

    remote_path: str
    shape: tuple[int, int] | None = None


@dataclass(frozen=True)
class _OpenMLDescription:
    url: str
    md5: str
    label: str | None
    ignored_columns: list[str]


# Keyed by file name, without the directory and the compression suffix.
LIBSVM_CATALOG = {
    re.sub(r"^.*/|\.bz2$", "", remote_path): CatalogEntry(remote_path, (row_count, feature_count))
    for remote_path, row_count, feature_count in [
        ("binary/a1a", 1605, 123),
        ("binary/a1a.t", 30956, 123),
        ("binary/a6a", 11220, 123),
        ("binary/a6a.t", 21341, 123),
        ("binary/a9a", 32561, 123),
        ("binary/a9a.t", 16281, 123),
        ("binary/australian", 690, 14),
        ("binary/breast-cancer", 683, 10),
        ("binary/cod-rna", 59535, 8),
        ("binary/cod-rna.t", 271617, 8),
        ("binary/colon-cancer.bz2", 62, 2000),
        ("binary/covtype.libsvm.binary.bz2", 581012, 54),
        ("binary/diabetes", 768, 8),
        ("binary/fourclass", 862, 2),
        ("binary/german.numer", 1000, 24),
        ("binary/gisette_scale.bz2", 6000, 5000),
        ("binary/heart_scale", 270, 13),
        ("binary/ijcnn1.bz2", 49990, 22),
        ("binary/ijcnn1.t.bz2", 91701, 22),
        ("binary/ionosphere_scale", 351, 34),
        ("binary/leu.bz2", 38, 7129),
        ("binary/leu.t.bz2", 34, 7129),
        ("binary/mushrooms", 8124, 112),
        ("binary/news20.binary.bz2", 19996, 1355191),
        ("binary/phishing", 11055, 68),
        ("binary/rcv1_train.binary.bz2", 20242, 47236),
        ("binary/real-sim.bz2", 72309, 20958),
        ("binary/skin_nonskin", 245057, 3),
        ("binary/sonar_scale", 208, 60),
        ("binary/splice", 1000, 60),
        ("binary/splice.t", 2175, 60),
        ("binary/svmguide1", 3089, 4),
        ("binary/svmguide1.t", 4000, 4),
        ("binary/svmguide3", 1243, 22),
        ("binary/svmguide3.t", 41, 22),
        ("binary/w1a", 2477, 300),
        ("binary/w1a.t", 47272, 300),
        ("binary/w8a", 49749, 300),
        ("binary/w8a.t", 14951, 300),
        ("multiclass/letter.scale", 15000, 16),
        ("multiclass/letter.scale.t", 5000, 16),
        ("multiclass/mnist.bz2", 60000, 780),
        ("multiclass/pendigits", 7494, 16),
        ("multiclass/pendigits.t", 3498, 16),
        ("multiclass/usps.bz2", 7291, 256),
        ("multiclass/usps.t.bz2", 2007, 256),
    ]
}
# These load their test part by default. The others load it only with `test=NAME.t`.
NAMES_WITH_TEST_PART = frozenset(["a1a", "a9a", "svmguide1", "svmguide3"])


def fetch_libsvm(entry: CatalogEntry, read: Callable[[Path], Any]) -> Any:
    """Return `read(path)` for a file of the LIBSVM collection, downloading it unless it is cached."""
    if not re.fullmatch(r"(binary|multiclass|regression)(/\w[\w.-]*)+", entry.remote_path):
        raise InvalidInput(
            "expected a file with its directory (binary, multiclass or regression), as in libsvm:binary/a2a"
        )

    def read_and_validate(path: Path) -> Any:
        data = read(path)
        n, d = data.X.shape
        if entry.shape and (n != entry.shape[0] or d > entry.shape[1]):
            raise InvalidInput(f"the shape is {n} × {d}, not {entry.shape[0]} × {entry.shape[1]}")
        return data

    url = f"{_get_base_url('SVMBENCH_LIBSVM_URL', LIBSVM_URL)}/{entry.remote_path}"
    return _fetch_cached(url, Path("libsvm", entry.remote_path), read_and_validate)


def fetch_openml(id_or_name: str, read: Callable[[Path], Any]) -> Any:
    """Return the OpenML table with this id, or the first active version with this name.

    The checksum, the label column and the columns to drop come from OpenML's description.
    """
    if not re.fullmatch(r"\w[\w.()-]*", id_or_name):
        raise InvalidInput("expected an OpenML id or name, as in openml:61 or openml:iris")
    if id_or_name.isdecimal():
        dataset_id = id_or_name
    else:
        endpoint = f"list/data_name/{quote(id_or_name)}/status/active/limit/100"
        dataset_id = _query_openml(endpoint, f"named-{id_or_name}", _parse_first_version_id)
    description = _query_openml(dataset_id, dataset_id, _parse_description)

    def read_and_validate(path: Path) -> Any:
        with path.open("rb") as stream:
            md5 = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
        if md5 != description.md5:
            raise InvalidInput(f"the MD5 checksum is {md5}, but OpenML lists {description.md5!r}")
        return read(path)

    frame = _fetch_cached(description.url, Path("openml", f"{dataset_id}.arff"), read_and_validate)
    frame.attrs["svmbench"] = {
        "label": description.label,
        "drop": description.ignored_columns,
        "notes": [f"OpenML data set {dataset_id}"],
    }
    return frame


def _parse_first_version_id(response: Any) -> str:
    first_version = min(response["data"]["dataset"], key=lambda dataset: int(dataset["version"]))
    return str(int(first_version["did"]))


def _parse_description(response: Any) -> _OpenMLDescription:
    fields = response["data_set_description"]
    ignored_columns = []
    for key in ("row_id_attribute", "ignore_attribute"):
        names = fields.get(key) or []  # a comma-separated string or a list
        ignored_columns += [name.strip('"') for name in (names.split(",") if isinstance(names, str) else names)]
    label = fields.get("default_target_attribute")
    return _OpenMLDescription(fields["url"], fields["md5_checksum"], label, ignored_columns)


def _query_openml[T](endpoint: str, cache_name: str, parse: Callable[[Any], T]) -> T:
    def read_response(path: Path) -> T:
        try:
            return parse(json.loads(path.read_bytes()))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InvalidInput(f"invalid OpenML response ({type(error).__name__}: {error})") from None

    url = f"{_get_base_url('SVMBENCH_OPENML_URL', OPENML_URL)}/api/v1/json/data/{endpoint}"
    return _fetch_cached(url, Path("openml", f"{cache_name}.json"), read_response)


def _get_base_url(environment_variable: str, default: str) -> str:
    return (os.environ.get(environment_variable) or default).rstrip("/")


def _fetch_cached[T](url: str, relative_path: Path, read: Callable[[Path], T]) -> T:
    """Read `relative_path` from the cache, or download `url` and cache it if `read` accepts it."""
    path = get_cache_path(relative_path)
    if path.is_file():
        try:
            return read(path)
        except InvalidInput as error:
            raise InvalidInput(f"the cached file {path} is corrupt, so delete it: {error}") from None
    if os.environ.get("SVMBENCH_OFFLINE", "0") not in ("", "0"):
        raise DownloadError(f"cannot download {url} while SVMBENCH_OFFLINE is set; put the data set in $SVMBENCH_DATA")
    from .http_transfer import download_file  # imports ssl and Rich, which a local file does not need

    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as temporary_directory:
        temporary_path = Path(temporary_directory, path.name)
        download_file(url, temporary_path)
        try:
            result = read(temporary_path)
        except InvalidInput as error:
            raise DownloadError(f"the download from {url} was discarded: {error}") from None
        temporary_path.replace(path)
    return result
