"""cvxpy, as an interface to any solver that it has installed. The measured time includes its canonicalisation."""

import warnings
from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import highspy
import numpy as np

from svmbench.errors import Unsupported
from svmbench.kernels.functions import KERNELS
from svmbench.model.formulations import FORMULATIONS
from svmbench.model.problem import INTERCEPTS, LOSSES, Problem
from svmbench.model.solution import Solution
from svmbench.registry import solver as declare_solver

from .common import tolerances
from .common.qp import FORMS, QP, build_qp

# Any other solver runs at its defaults, whatever the tolerance.
SETTINGS_BUILDERS = {
    "CLARABEL": tolerances.build_clarabel_settings,
    "HIGHS": tolerances.build_highs_settings,
    "OSQP": tolerances.build_osqp_settings,
    "PIQP": tolerances.build_piqp_settings,
    "SCS": tolerances.build_scs_settings,
}


def _uses_declared_package(options: Mapping[str, Any]) -> bool:
    return "solver" not in options or str(options["solver"]).upper() in SETTINGS_BUILDERS


@declare_solver(
    "cvxpy",
    formulations=FORMULATIONS,
    losses=LOSSES,
    kernels=KERNELS,
    intercepts=INTERCEPTS,
    sparse=True,
    weights=True,
    ladder=tolerances.INTERIOR_POINT_TOLERANCES,
    packages=["cvxpy", "clarabel", "highspy", "osqp", "piqp", "scs"],
    choices={"solver": cp.installed_solvers(), "form": FORMS},
    max_matrix_order=5000,  # beyond that, one call takes about a minute or more
    is_self_contained=_uses_declared_package,
)
def solve(problem: Problem, tol: float | None, solver: str = "CLARABEL", form: str | None = None) -> Solution:
    qp = build_qp(problem, form, memory_factor=24)
    x, row_constraints, model = _build_model(qp)
    settings = SETTINGS_BUILDERS[solver](problem, tol) if solver in SETTINGS_BUILDERS else {}
    if solver == "HIGHS":
        # HiGHS keeps the thread count of its first solve in this process, and fails if `threads` differs from it.
        highspy.Highs.resetGlobalScheduler(True)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # the status has the same information
            model.solve(solver=solver, **settings)
    except cp.SolverError as error:
        if model.compilation_time is None:
            raise Unsupported(f"cvxpy cannot pass a quadratic program to solver={solver}") from error
        return qp.build_failure(is_infeasible=False, is_unbounded=False, ray=None, message=f"{solver} failed")

    stats, status = model.solver_stats, model.status
    details: dict[str, Any] = {
        "iterations": stats.num_iters,
        "setup_seconds": model.compilation_time + (stats.setup_time or 0),
        "message": status,
    }
    multipliers = row_constraints[0].dual_value if row_constraints else np.zeros(0)
    if x.value is None:
        # `infeasible_or_unbounded` sets both flags; for either form, only one can be true.
        ray = multipliers if qp.is_primal else None
        return qp.build_failure("infeasible" in status, "unbounded" in status, ray, **details)
    return qp.build_solution(x.value, multipliers if qp.is_primal else -multipliers, status == cp.OPTIMAL, **details)


def _build_model(qp: QP) -> tuple[Any, list[Any], Any]:
    x = cp.Variable(len(qp.q))
    row_constraints = []
    if qp.A.shape[0]:
        row_constraints.append(qp.A @ x >= qp.row_lower if qp.is_primal else qp.A @ x == qp.row_lower)
    lower_bounded, upper_bounded = qp.bounded_indices, np.flatnonzero(np.isfinite(qp.upper))
    bounds = [x[lower_bounded] >= qp.lower[lower_bounded]] if lower_bounded.size else []
    bounds += [x[upper_bounded] <= qp.upper[upper_bounded]] if upper_bounded.size else []
    # A Problem is convex. cvxpy's own test has an absolute tolerance, and rejects valid Gram matrices.
    objective = cp.quad_form(x, qp.P, assume_PSD=True) / 2 + qp.q @ x
    return x, row_constraints, cp.Problem(cp.Minimize(objective), row_constraints + bounds)
