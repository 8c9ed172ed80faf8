"""Epsilon-SVR: regression with no loss within epsilon of a target. A row has one dual variable for each side."""

import numpy as np

from ...numerics.arrays import freeze_array
from ..standard_form import StandardForm, build_loss_arrays
from .formulation import INTERCEPTS, FormInputs, Formulation, Task


def build_standard_form(inputs: FormInputs) -> StandardForm:
    n, epsilon = len(inputs.y), inputs.epsilon
    signed_targets = np.concatenate([inputs.y, -inputs.y])
    linear_terms = signed_targets - epsilon
    rounded_epsilon = signed_targets - linear_terms  # Knuth's TwoSum recovers the rounding error exactly
    errors = (signed_targets - (linear_terms + rounded_epsilon)) + (rounded_epsilon - epsilon)
    return StandardForm(
        freeze_array(np.tile(np.arange(n), 2)),
        freeze_array(np.repeat([1.0, -1.0], n)),
        freeze_array(linear_terms),
        *build_loss_arrays(freeze_array(np.tile(inputs.weights, 2)), inputs.loss, inputs.C),
        is_paired=True,
        linear_term_errors=freeze_array(errors) if errors.any() else None,
    )


FORMULATION = Formulation(
    "epsilon-svr",
    Task.REGRESSION,
    ("C", "epsilon"),
    build_standard_form,
    ("l1", "l2"),
    INTERCEPTS,
    zero_explanation="a constant model has every target within epsilon; use a smaller epsilon",
)
