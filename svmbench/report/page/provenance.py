"""The provenance of a run as lines of text."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..escaping import replace_control_characters


def flatten_provenance(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """Yield the entries of nested records as pairs of a key path and a line of text."""
    if isinstance(value, list) and any(isinstance(item, Mapping) for item in value):
        value = dict(enumerate(value, 1))
    if isinstance(value, Mapping) and (len(path) < 2 or any(isinstance(item, Mapping) for item in value.values())):
        for key, item in value.items():
            yield from flatten_provenance(item, (*path, str(key)))
    elif value not in (None, [], {}, ""):
        yield replace_control_characters(" › ".join(path)), replace_control_characters(_format_provenance_value(value))


def _format_provenance_value(value: Any) -> str:
    if isinstance(value, Mapping):
        return "; ".join(
            f"{key}: {_format_provenance_value(item)}" for key, item in value.items() if item not in (None, [], {}, "")
        )
    return ", ".join(map(_format_provenance_value, value)) if isinstance(value, list | tuple) else str(value)
