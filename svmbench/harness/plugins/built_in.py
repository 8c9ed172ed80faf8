"""Which solvers depend on nothing but svmbench's source and the library versions that a run records."""

import sys

from ...model.solver import Solver
from ...registry import SOLVER_GROUP, get_entry_points, parse_spec
from .serialization import Spec


def is_built_in(solver: Solver, spec: Spec) -> bool:
    """Called in the worker that has opened `spec`."""
    if isinstance(spec, str):
        # A plugin file or another distribution may modify a built-in solver and re-export it.
        entry_point = get_entry_points(SOLVER_GROUP).get(parse_spec(spec)[0])
        if not (entry_point and entry_point.dist and entry_point.dist.name == "svmbench"):
            return False
    module_name = getattr(solver.function, "__module__", None) or ""
    if not module_name.startswith("svmbench.solvers."):
        return False
    module = sys.modules[module_name]
    if solver.function is not module.solve.function:  # functools.wraps copies __module__
        return False
    return solver.is_self_contained is None or solver.is_self_contained(solver.options)
