"""Validates the declarations of a solver, which `svmbench.solver` documents."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..errors import build_unknown_name_error
from ..kernels.functions import KERNELS
from ..model.formulations import FORMULATIONS
from ..model.problem import INTERCEPTS, LOSSES
from ..model.solver import Precision, Stopping

# For each declaration that is a set: the name of one element, and the allowed elements.
SET_DECLARATIONS = {
    "losses": ("loss", LOSSES),
    "kernels": ("kernel", KERNELS),
    "intercepts": ("intercept", INTERCEPTS),
    "formulations": ("formulation", tuple(FORMULATIONS)),
    "emulated_losses": ("loss", LOSSES),
}


def validate_declarations(declarations: Mapping[str, Any]) -> dict[str, Any]:
    """The same keys, with the values that the fields of a Solver have."""
    fields = dict(declarations)
    for key, value in declarations.items():
        if key in SET_DECLARATIONS:
            fields[key] = _validate_names(value, *SET_DECLARATIONS[key])
        elif key in ("precision", "stopping"):
            enum = Precision if key == "precision" else Stopping
            _validate_names([value], key, tuple(enum))
            fields[key] = enum(value)
        elif key in ("ladder", "packages", "warm_up"):
            fields[key] = tuple(value)
        elif key == "choices":
            fields[key] = {option: tuple(values) for option, values in (value or {}).items()}
    return fields


def _validate_names(names: Iterable[str], kind: str, choices: tuple[str, ...]) -> frozenset[str]:
    declared = frozenset([names] if isinstance(names, str) else names)
    if unknown_names := declared.difference(choices):
        raise build_unknown_name_error(kind, min(unknown_names, key=str), choices)
    return declared
