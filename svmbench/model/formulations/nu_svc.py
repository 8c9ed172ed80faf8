"""Nu-SVC: binary classification in which the margin ρ is a variable, and ν bounds the fraction of margin errors."""

from fractions import Fraction
from math import fsum, nextafter

from ...errors import InvalidInput
from ..standard_form import StandardForm, build_loss_arrays, get_constant_arrays
from .formulation import FormInputs, Formulation, Task

LIMIT_TOLERANCE = 1e-14  # a ν that exceeds its limit by less, relatively, is taken to mean the limit


def clip_nu(inputs: FormInputs) -> float:
    """Return ν, but at most 2 min(V₊, V₋) / V: beyond that, the smaller class cannot supply its half of Σα."""
    if inputs.nu < 1 - abs(inputs.weights @ inputs.y) / inputs.weights.sum() - 1e-6:  # the exact limit is slow
        return inputs.nu
    sums = []
    for sign in (1, -1):
        weights = inputs.weights[inputs.y == sign].tolist()
        rounded_sum = fsum(weights)
        sums.append(Fraction(rounded_sum) + Fraction(fsum([*weights, -rounded_sum])))
    limit = 2 * min(sums) / sum(sums)
    return min(inputs.nu, float(limit) if float(limit) <= limit else nextafter(float(limit), 0))


def validate_nu(inputs: FormInputs) -> None:
    if inputs.nu > (max_nu := clip_nu(inputs)) * (1 + LIMIT_TOLERANCE):
        raise InvalidInput(
            f"nu={inputs.nu:g} is infeasible: nu-svc needs nu ≤ {max_nu:.6g}, twice the smaller class's fraction of "
            "the total weight"
        )


def build_standard_form(inputs: FormInputs) -> StandardForm:
    rows, _, zeros = get_constant_arrays(len(inputs.y))
    nu, loss_arrays = clip_nu(inputs), build_loss_arrays(inputs.weights, "l1", 1.0)
    return StandardForm(rows, inputs.y, zeros, *loss_arrays, sum_fraction=nu / 2, has_rho=True)


FORMULATION = Formulation(
    "nu-svc",
    Task.CLASSIFICATION,
    ("nu",),
    build_standard_form,
    validate=validate_nu,
    zero_explanation="nu is so small that the reduced convex hulls of the classes intersect; use a larger nu",
)
