"""The files that a data source such as `train.csv[test=test.csv]` refers to, and whether its data is the user's."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...registry import DATASET_GROUP, get_entry_points, parse_spec


def list_names(source: str | os.PathLike[str]) -> list[str]:
    """The name or path of `source` without its options, and then that of its option `test`, if it has one."""
    if os.path.isfile(source):
        return [os.fspath(source)]
    name, options = parse_spec(os.fspath(source))
    return [name, *list_names(options["test"])] if isinstance(options.get("test"), str) else [name]


def replace_names(source: str, replacements: Mapping[str, str]) -> str:
    """`source` with the names of `list_names` replaced. Its other options keep their spelling."""
    if not replacements:
        return source
    names = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    pattern = rf"(^\s*|[\[,]\s*test\s*=\s*['\"]?)({names})(?=['\"]?\s*(?:[\[\],]|$))"
    return re.sub(pattern, lambda match: match[1] + replacements[match[2]], source)


def find_file(name: str | os.PathLike[str]) -> Path | None:
    """The file that `load` reads if `name` is a path."""
    path = Path(os.path.expanduser(name))
    return path if name not in get_entry_points(DATASET_GROUP) and os.path.isfile(path) else None


def find_named_files(name: str) -> list[Path]:
    """The files that `load` reads if `name` is in $SVMBENCH_DATA: the training set, and any test set."""
    from ...data.resolution import list_local_files

    if name in get_entry_points(DATASET_GROUP) or name not in (local_files := list_local_files()):
        return []
    return [*local_files[name], *local_files.get(f"{name}.t", [])]


def is_user_data(source: Any) -> bool:
    """False only for svmbench's generators and bundled sets, and for downloads from public repositories."""
    if not isinstance(source, str) or find_file(source):
        return True
    name = parse_spec(source)[0]
    if entry_point := get_entry_points(DATASET_GROUP).get(name):
        return not (entry_point.dist and entry_point.dist.name == "svmbench")
    return bool(find_file(name) or find_named_files(name))
