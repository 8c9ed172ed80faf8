"""The range file that `svm-scale -s` writes: a section `x` for the features, after an optional `y` for the targets."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InvalidInput
from ..numerics.arrays import Array, Indices


@dataclass(frozen=True)
class ScaleRanges:
    """Each row of `feature_ranges` is mapped to `feature_limits`, and `target_range` to `target_limits`.

    Each range and each limit is (minimum, maximum). `feature_numbers` are those of the LIBSVM data file.
    """

    feature_limits: Array
    feature_numbers: Indices
    feature_ranges: Array
    target_limits: Array | None = None
    target_range: Array | None = None

    @classmethod
    def read(cls, path: Path) -> ScaleRanges:
        tokens = path.read_text("utf-8-sig", errors="replace").split()
        try:
            targets = ()
            if tokens[:1] == ["y"]:
                targets, tokens = tuple(_parse_ranges(tokens[1:5], 2)), tokens[5:]
            if tokens[:1] != ["x"]:
                raise ValueError("it has no section x")
            (limits,), features = _parse_ranges(tokens[1:3], 2), _parse_ranges(tokens[3:], 3)
            if limits[0] == limits[1] or np.any(features[:, 0] % 1):
                raise ValueError("its limits are equal, or a feature number is not an integer")
        except ValueError as error:
            raise InvalidInput(f"{path.name} is not a range file of svm-scale: {error}") from None
        return cls(limits, features[:, 0].astype(np.intp), features[:, 1:], *targets)


def _parse_ranges(tokens: list[str], column_count: int) -> Array:
    """Rows that end with a minimum and a maximum."""
    if not tokens or len(tokens) % column_count:
        raise ValueError("it is truncated")
    rows = np.array(tokens, dtype=float).reshape(-1, column_count)
    if not np.isfinite(rows).all() or np.any(rows[:, -2] > rows[:, -1]):
        raise ValueError("a range is reversed or not finite")
    return rows
