"""Advances the generator of an iterative solver, in the process that runs it."""

import inspect
from collections.abc import Callable
from functools import singledispatch
from itertools import islice
from time import perf_counter
from typing import Any


def is_generator_function(function: Callable[..., Any]) -> bool:
    """Also true for a decorated generator function, and for an object whose `__call__` is one."""
    return any(map(inspect.isgeneratorfunction, (function, inspect.unwrap(function), type(function).__call__)))


@singledispatch
def advance_iterates(iterates: Any, count: int, timeout: float) -> tuple[int, float, Any]:
    """Take `count` iterates, or fewer after `timeout` seconds. Returns their number, their seconds and the last one."""
    taken_count, seconds, latest, start = 0, 0.0, None, perf_counter()
    for latest in islice(iterates, count):  # noqa: B007
        taken_count, seconds = taken_count + 1, perf_counter() - start
        if seconds >= timeout:
            break
    return taken_count, seconds, latest
