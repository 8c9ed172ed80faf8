"""The record of an archive, which is kept in the store's provenance."""

from dataclasses import dataclass, field
from typing import Any

PROVENANCE_KEY = "archive"


@dataclass
class Manifest:
    """All paths are relative to the results directory.

    `files` has the SHA-256 of each file that svmbench wrote and may replace. Copies of data are not among them.
    `errors` are the reasons why the suite cannot be run again, and `notices` are repeated when it is.
    `has_user_data` is whether this suite or an earlier one in the directory stored a user's data.
    """

    suite: str = ""
    requirements: str = ""
    files: dict[str, str] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    python: str = ""
    svmbench_source: str = ""
    has_user_data: bool = False

    @classmethod
    def from_provenance(cls, provenance: dict[str, Any]) -> Manifest:
        """An empty manifest if there is no archive."""
        record = provenance.get(PROVENANCE_KEY, {})
        return cls(**{name: record[name] for name in cls.__dataclass_fields__ if name in record})
