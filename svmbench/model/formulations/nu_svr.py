"""Nu-SVR: epsilon-SVR in which epsilon = −ρ is a variable, at a cost of C ν Σ weights for each unit."""

from dataclasses import replace

from ..standard_form import StandardForm
from . import epsilon_svr
from .formulation import FormInputs, Formulation, Task


def build_standard_form(inputs: FormInputs) -> StandardForm:
    form = epsilon_svr.build_standard_form(inputs._replace(epsilon=0.0))
    return replace(form, sum_fraction=inputs.nu / 4, has_rho=True)  # Σu counts each row twice


FORMULATION = Formulation(
    "nu-svr", Task.REGRESSION, ("C", "nu"), build_standard_form, zero_explanation="all targets are equal"
)
