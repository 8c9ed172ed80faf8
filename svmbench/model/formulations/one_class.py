"""One-class SVM: separates the rows from the origin, and ν bounds the fraction with f(x) < 0."""

from ..standard_form import StandardForm, build_loss_arrays, get_constant_arrays
from .formulation import FormInputs, Formulation, Task


def build_standard_form(inputs: FormInputs) -> StandardForm:
    rows, ones, zeros = get_constant_arrays(len(inputs.weights))
    return StandardForm(rows, ones, zeros, *build_loss_arrays(inputs.weights, "l1", 1.0), sum_fraction=inputs.nu)


FORMULATION = Formulation(
    "one-class",
    Task.OUTLIER_DETECTION,
    ("nu",),
    build_standard_form,
    zero_explanation="the origin is inside the reduced convex hull of the rows; use a larger nu, or the rbf kernel",
)
