"""The Solution of a fitted estimator."""

from typing import Any

import numpy as np

from ..errors import SvmbenchError
from ..formats.libsvm_conventions import build_standard_solution
from ..model.formulations.formulation import Task
from ..model.problem import Problem
from ..model.solution import Solution
from ..model.verdicts import Status
from ..portable.estimators import FittedAttributes


def get_status(attributes: FittedAttributes) -> Status:
    return Status.OPTIMAL if attributes.has_converged else Status.STOPPED


def build_solution(attributes: FittedAttributes, problem: Problem, tol: float | None, **details: Any) -> Solution:
    """The estimator was fitted on `problem.y`. `details` are further arguments of Solution, and take precedence."""
    details = {"status": get_status(attributes), "iterations": attributes.iterations} | details
    if attributes.intercept.size != 1:
        raise SvmbenchError(f"intercept_ has {attributes.intercept.size} values, not 1")
    sign = problem.y[0] if attributes.is_first_label_positive and problem.task == Task.CLASSIFICATION else 1.0
    b = sign * attributes.intercept.item()
    if attributes.coef is not None:
        return Solution(w=sign * attributes.coef, b=b, **details)
    if attributes.dual_coef.size != attributes.support.size:
        raise SvmbenchError(
            f"dual_coef_ has {attributes.dual_coef.size} values, but support_ {attributes.support.size}"
        )
    # A sum, since a regression model may list a row once for each side of the tube.
    dual_coef = np.zeros(problem.n)
    np.add.at(dual_coef, attributes.support, sign * attributes.dual_coef.ravel())
    return build_standard_solution(problem, dual_coef, b, tol, **details)
