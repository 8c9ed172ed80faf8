"""Maps `tol` to the settings of each QP library, whether it is called directly or through cvxpy.

Without a tolerance a library keeps its defaults. With one it also gets the settings under which
it performs best: higher iteration limits, polishing, and a strict tolerance for infeasibility.
"""

from typing import Any

from svmbench.model.problem import Problem
from svmbench.numerics.resources import get_thread_count

# These libraries measure a gap against max(1, objective), so a tiny optimum needs the tightest tolerances.
INTERIOR_POINT_TOLERANCES = (1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10, 1e-12, 1e-14, 1e-16)

Settings = dict[str, Any]


def _get_infeasibility_tolerance(problem: Problem, tol: float, default: float) -> float:
    """Return the tolerance for a certificate of infeasibility. A soft-margin problem is always feasible."""
    return min(tol, default) if problem.loss == "hard" else 1e-16


def build_osqp_settings(problem: Problem, tol: float | None) -> Settings:
    if tol is None:
        return {}
    infeasibility_tol = _get_infeasibility_tolerance(problem, tol, 1e-4)
    tolerances = {"eps_abs": tol, "eps_rel": tol, "eps_prim_inf": infeasibility_tol, "eps_dual_inf": infeasibility_tol}
    return tolerances | {"max_iter": 200_000, "polishing": True}


def build_piqp_settings(problem: Problem, tol: float | None) -> Settings:
    if tol is None:
        return {}
    # Residuals reach rounding level long before the gap does, so a tolerance below 1e-13 is unattainable.
    residuals = dict.fromkeys(("eps_abs", "eps_rel"), max(tol, 1e-13))
    return residuals | {"eps_duality_gap_abs": tol, "eps_duality_gap_rel": max(tol, 1e-13), "max_iter": 500}


def build_clarabel_settings(problem: Problem, tol: float | None) -> Settings:
    thread_settings = {"max_threads": get_thread_count()}
    if tol is None:
        return thread_settings
    infeasibility_tol = _get_infeasibility_tolerance(problem, tol, 1e-8)
    tolerances = {"tol_gap_abs": tol, "tol_gap_rel": tol, "tol_feas": max(tol, 1e-13)}
    return (
        thread_settings
        | tolerances
        | {"tol_infeas_abs": infeasibility_tol, "tol_infeas_rel": infeasibility_tol, "max_iter": 500}
    )


def build_scs_settings(problem: Problem, tol: float | None) -> Settings:
    return (
        {}
        if tol is None
        else {"eps_abs": tol, "eps_rel": tol, "eps_infeas": _get_infeasibility_tolerance(problem, tol, 1e-7)}
    )


def build_highs_settings(problem: Problem, tol: float | None) -> Settings:
    thread_settings = {"threads": get_thread_count()}
    if tol is None:
        return thread_settings
    feasibility = dict.fromkeys(("primal_feasibility_tolerance", "dual_feasibility_tolerance"), max(tol, 1e-10))
    # The default adds 1e-7 to the Hessian, which changes the problem; with less, HiGHS may cycle.
    return thread_settings | feasibility | {"qp_regularization_value": min(tol, 1e-7), "qp_iteration_limit": 200_000}
