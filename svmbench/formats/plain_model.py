"""Plain files of w and b, or of α and b: JSON, NPZ, named numbers, or numbers alone."""

import io
import json
import re
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ..errors import InvalidInput

FORMS = "a LIBSVM, LIBLINEAR, SVMlight or OpenCV model, or w and b, or alpha or dual_coef and b, as text, JSON or NPZ"


def parse_npz(content: bytes) -> dict[str, Any]:
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            return {name: array.tolist() for name, array in arrays.items()}
    except AttributeError, BadZipFile, ValueError:
        raise InvalidInput("the model file is an archive, but not an NPZ of plain arrays") from None


def parse_text(text: str, n: int, d: int) -> dict[str, Any]:
    """The values that the text names. Numbers alone are w, or α, and then b."""
    if text.lstrip().startswith("{"):
        try:
            return dict(json.loads(text))
        except ValueError as error:
            raise InvalidInput(f"the model file is not valid JSON: {error}") from None
    values_by_name: dict[str, list[float]] = {}
    name = ""
    for token in re.findall(r"[^\s,;:=\[\]]+", re.sub(r"#.*", "", text)):
        if token in ("w", "alpha", "dual_coef", "b") and token not in values_by_name:
            name = token
            values_by_name[name] = []
            continue
        try:
            values_by_name.setdefault(name, []).append(float(token))
        except ValueError:
            raise InvalidInput(f"the model file has {token[:30]!r} where a number should be; give {FORMS}") from None
    if list(values_by_name) != [""]:
        if "" in values_by_name:
            raise InvalidInput("the model file names some of its numbers, but not the first ones")
        return values_by_name
    *vector, b = values_by_name[""]
    if n == d or len(vector) not in (n, d):
        raise InvalidInput(
            f"the model file holds {len(vector) + 1} numbers, where w and b take {d + 1} and alpha and b take {n + 1}; "
            "name them, as in 'w 0.5 -2' and 'b 1'"
        )
    return {"w" if len(vector) == d else "alpha": vector, "b": b}
