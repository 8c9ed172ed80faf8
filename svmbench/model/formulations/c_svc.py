"""C-SVC: binary classification, with one dual variable for each row."""

from ..standard_form import StandardForm, build_loss_arrays, get_constant_arrays
from .formulation import INTERCEPTS, LOSSES, FormInputs, Formulation, Task


def build_standard_form(inputs: FormInputs) -> StandardForm:
    rows, ones, _ = get_constant_arrays(len(inputs.y))
    return StandardForm(rows, inputs.y, ones, *build_loss_arrays(inputs.weights, inputs.loss, inputs.C))


FORMULATION = Formulation("c-svc", Task.CLASSIFICATION, ("C",), build_standard_form, LOSSES, INTERCEPTS)
