"""scipy.optimize.minimize: general nonlinear programming, with exact derivatives."""

import warnings
from typing import Any

import numpy as np
from scipy import optimize

from svmbench.kernels.functions import KERNELS
from svmbench.model.formulations import FORMULATIONS
from svmbench.model.problem import INTERCEPTS, LOSSES, Problem
from svmbench.model.solution import Solution
from svmbench.numerics.arrays import Array
from svmbench.numerics.resources import require_memory
from svmbench.registry import solver

from .common.qp import FORMS, QP, build_qp

MAX_ITERATIONS = 5000


@solver(
    "scipy",
    formulations=FORMULATIONS,
    losses=LOSSES,
    kernels=KERNELS,
    intercepts=INTERCEPTS,
    sparse=True,
    weights=True,
    ladder=(1e-4, 1e-6, 1e-8, 1e-10, 1e-12, 1e-14, 1e-16),
    packages=["scipy"],
    choices={"method": ("SLSQP", "trust-constr"), "form": FORMS},
    max_rows=400,  # beyond that, its dense methods take minutes where the others take a second
)
def solve(problem: Problem, tol: float | None, method: str = "SLSQP", form: str | None = None) -> Solution:
    """Neither method detects infeasibility, so the status is never `infeasible`."""
    run_method = _run_slsqp if method == "SLSQP" else _run_trust_constr
    qp = build_qp(problem, form, memory_factor=4)
    with warnings.catch_warnings(action="ignore"):  # overflow and singular steps, which precede a failure
        result, multipliers = run_method(qp, tol)
    return qp.build_solution(result.x, multipliers, result.success, iterations=result.nit, message=result.message)


def _run_slsqp(qp: QP, tol: float | None) -> tuple[Any, Array]:
    row_count, size = qp.A.shape
    require_memory(8 * (11 * size + 5 * row_count) * size, f"SLSQP's dense workspace for {size} variables")
    options = {} if tol is None else {"ftol": tol, "maxiter": MAX_ITERATIONS}
    result = _minimize_qp(qp, qp.A.toarray(), method="SLSQP", options=options)
    return result, result.multipliers[:row_count]


def _run_trust_constr(qp: QP, tol: float | None) -> tuple[Any, Array]:
    options = {} if tol is None else {"gtol": tol, "xtol": tol, "barrier_tol": tol, "maxiter": MAX_ITERATIONS}
    result = _minimize_qp(
        qp, qp.A, method="trust-constr", hess=lambda x: qp.P, options=options | {"sparse_jacobian": True}
    )
    return result, -result.v[0] if qp.A.shape[0] else np.zeros(0)


def _minimize_qp(qp: QP, A: Any, **arguments: Any) -> Any:
    def compute_value_and_gradient(x: Array) -> tuple[float, Array]:
        Px = qp.P @ x
        return x @ (Px / 2 + qp.q), Px + qp.q

    return optimize.minimize(
        compute_value_and_gradient,
        np.zeros(len(qp.q)),
        jac=True,
        bounds=optimize.Bounds(qp.lower, qp.upper) if qp.bounded_indices.size else None,
        constraints=[optimize.LinearConstraint(A, qp.row_lower, qp.row_upper)] if A.shape[0] else [],
        **arguments,
    )
