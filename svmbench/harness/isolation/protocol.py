"""The result that a worker sends to its parent."""

from typing import Any, NamedTuple

from ...model.verdicts import Verdict


class CallResult(NamedTuple):
    """A call's value, or its failure: timeout, memory, crash, error or unsupported."""

    value: Any = None
    failure: Verdict | None = None
    message: str = ""
    is_invalid_input: bool = False  # the error was an InvalidInput
