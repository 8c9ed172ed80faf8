"""How LIBSVM, and the libraries that follow it, name each formulation and scale its solution."""

from typing import Any

import numpy as np

from ..model.formulations import FORMULATIONS
from ..model.problem import Problem
from ..model.solution import Solution
from ..numerics.arrays import Array

# In the order of svm-train's option -s.
ESTIMATOR_NAMES = {
    "c-svc": "SVC",
    "nu-svc": "NuSVC",
    "one-class": "OneClassSVM",
    "epsilon-svr": "SVR",
    "nu-svr": "NuSVR",
}
SVM_TYPES = {name.replace("-", "_"): name for name in ESTIMATOR_NAMES}
DEFAULT_TOL = 1e-3


def get_estimator_arguments(problem: Problem) -> dict[str, Any]:
    """The kernel's settings, and those of C, nu and epsilon that the formulation has."""
    names = ("kernel", "gamma", "degree", "coef0", *FORMULATIONS[problem.formulation].parameters)
    return {name: getattr(problem, name) for name in names}


def get_cost_factor(loss: str) -> float:
    """A Problem's C divided by LIBLINEAR's, whose squared loss has no factor ½."""
    return 2.0 if loss == "l2" else 1.0


def compute_solution_scale(problem: Problem, dual_coef: Array, tol: float | None) -> float:
    """The ρ by which LIBSVM divided a nu-SVC solution, and otherwise 1.

    The optimal ρ is not negative, but the computed one can be, by `tol` and the rounding of float32 kernel values.
    A more negative factor is not LIBSVM's, so the solution keeps its sign.
    """
    if problem.formulation != "nu-svc":
        return 1.0
    with np.errstate(all="ignore"):
        scale = float(problem.form.tau / (dual_coef @ problem.y))
    if not 0 < abs(scale) < np.inf:
        return 1.0
    if scale < 0:
        rounding = np.finfo(np.float32).eps * problem.form.tau * np.abs(problem.k.diagonal(problem.X)).max()
        return scale if -scale <= (tol or DEFAULT_TOL) + rounding else -scale
    return scale


def build_standard_solution(
    problem: Problem, dual_coef: Array, b: float, tol: float | None, **details: Any
) -> Solution:
    """LIBSVM's solution, in the scale of the standard form."""
    scale = compute_solution_scale(problem, dual_coef, tol)
    return Solution(dual_coef=scale * dual_coef, b=scale * b, **details)
