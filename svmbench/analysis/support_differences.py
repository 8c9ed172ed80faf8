"""The cause of each difference between two support sets, as one code for each row. Importing this loads no numba."""

import base64
import zlib

import numpy as np
from numpy.typing import NDArray

from ..model.verdicts import Role
from ..numerics.arrays import Mask

type Codes = NDArray[np.uint8]

# A code is an index into these arrays. Codes are stored, so the order is fixed. 0 is a row in both sets or in neither.
ROLES = np.array(["", Role.UNDECIDED, Role.OPTIONAL, Role.ESSENTIAL, Role.ESSENTIAL, Role.NEVER, Role.NEVER])
CAUSES = np.array(["", "undecided", "optional", "threshold", "error", "threshold", "error"])


def classify_differences(differs: Mask, is_large: Mask, roles: NDArray[np.str_]) -> Codes:
    """Return each row's code. `is_large` marks the rows whose multiplier is not small in at least one solution."""
    conditions = [~differs, roles == Role.UNDECIDED, roles == Role.OPTIONAL, roles == Role.ESSENTIAL]
    return np.select(conditions, [0, 1, 2, 3 + is_large], 5 + is_large).astype(np.uint8)


def compress_codes(codes: Codes) -> str:
    """Return text for a JSON record. Most codes are 0, so it takes about one character for each row that differs."""
    return base64.b64encode(zlib.compress(codes.tobytes())).decode()


def decompress_codes(text: str) -> Codes:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8)
