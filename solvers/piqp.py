"""PIQP: a proximal interior-point method."""

from typing import Any

import numpy as np
import piqp

from svmbench.kernels.functions import KERNELS
from svmbench.model.formulations import FORMULATIONS
from svmbench.model.problem import INTERCEPTS, LOSSES, Problem
from svmbench.model.solution import Solution
from svmbench.registry import solver

from .common.qp import FORMS, build_qp
from .common.tolerances import INTERIOR_POINT_TOLERANCES, build_piqp_settings


@solver(
    "piqp",
    formulations=FORMULATIONS,
    losses=LOSSES,
    kernels=KERNELS,
    intercepts=INTERCEPTS,
    sparse=True,
    weights=True,
    ladder=INTERIOR_POINT_TOLERANCES,
    packages=["piqp"],
    choices={"form": FORMS},
)
def solve(problem: Problem, tol: float | None, form: str | None = None) -> Solution:
    qp = build_qp(problem, form, memory_factor=10)
    model = piqp.SparseSolver() if qp.is_primal else piqp.DenseSolver()
    for name, value in (build_piqp_settings(problem, tol) | {"compute_timings": True}).items():
        setattr(model.settings, name, value)
    if qp.is_primal:
        model.setup(P=qp.P, c=qp.q, G=qp.A, h_l=qp.row_lower, h_u=qp.row_upper, x_l=qp.lower, x_u=qp.upper)
    else:
        # P is symmetric, and its transpose has PIQP's column-major layout.
        model.setup(P=qp.P.T, c=qp.q, A=qp.A.toarray(), b=qp.row_lower, x_l=qp.lower, x_u=qp.upper)
    status, result = model.solve(), model.result

    info = result.info
    details: dict[str, Any] = {"iterations": info.iter, "setup_seconds": info.setup_time, "message": status.name}
    is_infeasible, is_unbounded = status == piqp.PIQP_PRIMAL_INFEASIBLE, status == piqp.PIQP_DUAL_INFEASIBLE
    if is_infeasible or is_unbounded:
        # PIQP returns no certificate of infeasibility, but α has diverged along the ray.
        return qp.build_failure(is_infeasible, is_unbounded, result.z_l if qp.is_primal else result.x, **details)
    multipliers = result.z_l if qp.is_primal else np.negative(result.y)
    return qp.build_solution(result.x, multipliers, status == piqp.PIQP_SOLVED, **details)
