"""Errors that a user can cause. The command line prints each as one line and exits with status 2."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class SvmbenchError(Exception):
    """The base class of errors that are caused by the input, not by a bug in svmbench.

    Parameters
    ----------
    *args
        The message, as for `Exception`.
    """


class InvalidInput(SvmbenchError, ValueError):
    """Invalid data, or an invalid name or parameter value."""


class Unsupported(SvmbenchError):
    """A solver does not support this kind of problem.

    Parameters
    ----------
    *args
        The message, which names the unsupported feature.
    """


class NotEnoughMemory(SvmbenchError, MemoryError):
    """An operation needs more memory than is free, and was not attempted.

    Parameters
    ----------
    *args
        The message, which names the operation and the memory that it needs.
    """


class NotSeparable(SvmbenchError):
    """A hard-margin problem has no solution.

    Parameters
    ----------
    alpha : ndarray of shape (n,)
        The proof of infeasibility: nonzero multipliers that satisfy the dual constraints.
    margin_bound : float
        An upper bound on ‖w(α)‖ / Σα, and so on every margin. It is zero to within rounding.
    """

    def __init__(self, alpha: Any, margin_bound: float) -> None:
        super().__init__(alpha, margin_bound)
        self.alpha = alpha
        self.margin_bound = margin_bound

    def __str__(self) -> str:
        return (
            f"the classes are not separable (no margin exceeds {self.margin_bound:.1e}), "
            "so the hard-margin problem has no solution; use the loss l1 or l2"
        )


def require_type(value: object, expected_type: type, source: str) -> None:
    """Raise InvalidInput unless `value` is an `expected_type`. `source` says how to obtain one."""
    if not isinstance(value, expected_type):
        raise InvalidInput(f"expected a {expected_type.__name__}, not {type(value).__name__}; it comes from {source}")


def build_unknown_name_error(kind: str, name: object, choices: Iterable[str]) -> InvalidInput:
    """Return the error for a `name` that is not in `choices`, suggesting the closest match."""
    names = sorted(choices)
    close_matches = get_close_matches(str(name).lower(), names, n=1)
    hint = f"did you mean {close_matches[0]!r}?" if close_matches else f"choose from {', '.join(names) or 'none'}"
    return InvalidInput(f"unknown {kind} {name!r}; {hint}")
