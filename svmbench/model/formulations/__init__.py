"""The five SVM formulations. Each module builds the standard form of one."""

from collections.abc import Iterable

from ...errors import InvalidInput, build_unknown_name_error
from . import c_svc, epsilon_svr, nu_svc, nu_svr, one_class
from .formulation import Formulation, Task

FORMULATIONS: dict[str, Formulation] = {
    module.FORMULATION.name: module.FORMULATION for module in (c_svc, epsilon_svr, nu_svr, nu_svc, one_class)
}
DEFAULT_FORMULATION = c_svc.FORMULATION.name


def get_formulation(name: str) -> Formulation:
    if name not in FORMULATIONS:
        raise build_unknown_name_error("formulation", name, FORMULATIONS)
    return FORMULATIONS[name]


def get_loading_task(name: str) -> Task | None:
    """The `task` of `load` for a formulation. None for classification, so that real-valued targets are recognised."""
    task = get_formulation(name).task
    return None if task == Task.CLASSIFICATION else task


def require_used_parameters(formulation_names: Iterable[str], parameters: Iterable[str]) -> None:
    """Raise InvalidInput if one of `parameters` would be ignored by all of the formulations."""
    used = {parameter for name in formulation_names for parameter in get_formulation(name).parameters}
    if unused := sorted(set(parameters) - used):
        users = ", ".join(name for name, formulation in FORMULATIONS.items() if unused[0] in formulation.parameters)
        raise InvalidInput(f"{unused[0]} applies only to these formulations: {users}; choose one with --formulation")
