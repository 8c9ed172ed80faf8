"""OSQP: the alternating direction method of multipliers."""

from typing import Any

import numpy as np
import osqp
from scipy import sparse

from svmbench.kernels.functions import KERNELS
from svmbench.model.formulations import FORMULATIONS
from svmbench.model.problem import INTERCEPTS, LOSSES, Problem
from svmbench.model.solution import Solution
from svmbench.registry import solver

from .common.qp import FORMS, build_qp
from .common.tolerances import build_osqp_settings

OsqpStatus = osqp.SolverStatus
INFEASIBLE_STATUSES = (OsqpStatus.OSQP_PRIMAL_INFEASIBLE, OsqpStatus.OSQP_PRIMAL_INFEASIBLE_INACCURATE)
UNBOUNDED_STATUSES = (OsqpStatus.OSQP_DUAL_INFEASIBLE, OsqpStatus.OSQP_DUAL_INFEASIBLE_INACCURATE)


@solver(
    "osqp",
    formulations=FORMULATIONS,
    losses=LOSSES,
    kernels=KERNELS,
    intercepts=INTERCEPTS,
    sparse=True,
    weights=True,
    packages=["osqp"],
    choices={"form": FORMS},
    max_matrix_order=4000,  # beyond that, one call takes about a minute or more
)
def solve(problem: Problem, tol: float | None, form: str | None = None) -> Solution:
    qp = build_qp(problem, form, memory_factor=10)
    bounded = qp.bounded_indices
    # OSQP has no bounds on variables, only constraint rows.
    A = sparse.vstack([qp.A, sparse.eye(len(qp.q), format="csr")[bounded]], format="csc")
    row_lower, row_upper = np.r_[qp.row_lower, qp.lower[bounded]], np.r_[qp.row_upper, qp.upper[bounded]]
    P = qp.P if qp.is_primal else sparse.csc_matrix(np.triu(qp.P))

    model = osqp.OSQP(algebra="builtin")  # otherwise it selects MKL or CUDA where one is installed
    model.setup(P, qp.q, A, row_lower, row_upper, verbose=False, **build_osqp_settings(problem, tol))
    result = model.solve(raise_error=False)

    info, row_count = result.info, qp.A.shape[0]
    details: dict[str, Any] = {"iterations": info.iter, "setup_seconds": info.setup_time, "message": info.status}
    if info.status_val in INFEASIBLE_STATUSES + UNBOUNDED_STATUSES:
        ray = -result.prim_inf_cert[:row_count] if qp.is_primal else result.dual_inf_cert
        return qp.build_failure(
            info.status_val in INFEASIBLE_STATUSES, info.status_val in UNBOUNDED_STATUSES, ray, **details
        )
    return qp.build_solution(result.x, -result.y[:row_count], info.status_val == OsqpStatus.OSQP_SOLVED, **details)
