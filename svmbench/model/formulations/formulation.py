"""What distinguishes one formulation from another."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ...numerics.arrays import Array
from ..standard_form import StandardForm
from ..verdicts import PlainStrEnum

LOSSES = ("hard", "l1", "l2")
INTERCEPTS = ("free", "none", "penalized")


class Task(PlainStrEnum):
    """What y is: two classes, real targets, or nothing."""

    CLASSIFICATION = "classification"
    REGRESSION = "regression"
    OUTLIER_DETECTION = "outlier detection"


class FormInputs(NamedTuple):
    """`y` (±1, or the targets) and `weights` ≥ 0 are read-only, with the shape (n,)."""

    y: Array
    weights: Array
    loss: str
    C: float
    nu: float
    epsilon: float


@dataclass(frozen=True)
class Formulation:
    """`parameters` are those of C, nu and epsilon that it uses. `validate` raises InvalidInput.

    `zero_explanation` says what an optimum of 0 means, if it can have one.
    """

    name: str
    task: Task
    parameters: tuple[str, ...]
    build_standard_form: Callable[[FormInputs], StandardForm]
    losses: tuple[str, ...] = ("l1",)
    intercepts: tuple[str, ...] = ("free",)
    validate: Callable[[FormInputs], None] = lambda inputs: None
    zero_explanation: str = ""
