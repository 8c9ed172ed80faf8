"""Describes the installed solvers. A worker imports them, so that a broken one does not affect the others."""

from ...kernels.functions import KERNELS
from ...model.formulations import FORMULATIONS
from ...model.problem import INTERCEPTS, LOSSES
from ...registry import SOLVER_GROUP, find_solver, get_entry_points
from ..isolation.solver_process import IMPORT_SECONDS, SolverProcess, format_import_failure


def describe_solvers() -> dict[str, str]:
    """Maps each solver's name to its capabilities and options, or to the reason why it is unavailable."""
    descriptions = {}
    with SolverProcess() as worker:
        for name in sorted(get_entry_points(SOLVER_GROUP)):
            result = worker.call(_describe_solver, name, timeout=IMPORT_SECONDS)
            descriptions[name] = (
                f"unavailable: {format_import_failure(result.failure, result.message)}"
                if result.failure
                else result.value
            )
    return descriptions


def _describe_solver(name: str) -> str:
    solver = find_solver(name)
    capabilities = [
        _describe_subset("formulations", solver.formulations, tuple(FORMULATIONS)),
        _describe_subset("losses", solver.losses, LOSSES),
        _describe_subset("kernels", solver.kernels, KERNELS),
        _describe_subset("intercepts", solver.intercepts, INTERCEPTS),
    ]
    if solver.weights:
        capabilities.append("weights")
    if solver.sparse:
        capabilities.append("sparse")
    if options := [parameter.name for parameter in solver.option_parameters]:
        capabilities.append(f"options {', '.join(options)}")
    return "; ".join(capabilities)


def _describe_subset(kind: str, supported: frozenset[str], all_values: tuple[str, ...]) -> str:
    if supported == set(all_values):
        return f"all {kind}"
    return f"{kind} {', '.join(value for value in all_values if value in supported)}"
