"""Which problems an estimator solves, inferred from its parameters; and the arguments that state one of them."""

import re
from typing import Any

import numpy as np

from ..errors import InvalidInput
from ..formats.libsvm_conventions import ESTIMATOR_NAMES, get_cost_factor, get_estimator_arguments
from ..model.problem import Problem
from ..model.solver import DEFAULT_TOLERANCES
from ..portable.estimators import EstimatorInterface

# The parameters that define the problem, which every solver of a run shares.
PROBLEM_PARAMETERS = (
    "C", "nu", "epsilon", "kernel", "gamma", "degree", "coef0", "loss", "class_weight", "fit_intercept",
    "intercept_scaling", "penalized_intercept",
)  # fmt: skip
LINEAR_TOLERANCES = (1.0, 1e-1, *DEFAULT_TOLERANCES)
MAX_ITERATIONS = 10_000_000

_FORMULATIONS_BY_CLASS = {name: formulation for formulation, name in ESTIMATOR_NAMES.items()}
_FORMULATIONS_BY_CLASS |= {"LinearSVC": "c-svc", "LinearSVR": "epsilon-svr"}
_LOSS_NAMES = ("hinge", "squared_hinge", "epsilon_insensitive", "squared_epsilon_insensitive")
_KERNEL_PARAMETERS = {
    "linear": set(),
    "rbf": {"gamma"},
    "sigmoid": {"gamma", "coef0"},
    "poly": {"gamma", "coef0", "degree"},
    "precomputed": {"gamma", "coef0", "degree"},  # no parameter shows it, so it is assumed of the complete interface
}


def infer_formulation(interface: EstimatorInterface) -> str | None:
    """None if nothing shows that the estimator is an SVM: LogisticRegression also has C and `coef_`."""
    parameters, class_names = interface.parameters, [name for _, name in interface.lineage]
    if known_name := next((name for name in class_names if name in _FORMULATIONS_BY_CLASS), None):
        return _FORMULATIONS_BY_CLASS[known_name]
    has_svm_name = any(re.search("sv[cmr]", name, re.IGNORECASE) for name in class_names)
    is_svm = "kernel" in parameters or _has_loss_parameter(interface) or has_svm_name
    if not is_svm or interface.lineage[0][0].startswith("sklearn.linear_model"):
        return None
    if "C" in parameters:
        return "nu-svr" if "nu" in parameters else "epsilon-svr" if "epsilon" in parameters else "c-svc"
    if "nu" not in parameters:
        return None
    if "oneclass" in class_names[0].lower():
        return "one-class"
    is_classifier = interface.fit_parameters.get("y") or "class_weight" in parameters or "SVC" in class_names[0]
    return "nu-svc" if is_classifier else "one-class"


def require_standard_penalty(interface: EstimatorInterface) -> None:
    parameters = interface.parameters
    if parameters.get("penalty") in ("l1", "elasticnet") or parameters.get("multi_class") == "crammer_singer":
        name = interface.lineage[0][1]
        raise InvalidInput(f"a {name} with penalty='l1' or multi_class='crammer_singer' solves another problem")


def infer_declarations(interface: EstimatorInterface) -> dict[str, Any]:
    """Arguments of `svmbench.solver`. `formulations` is empty if it cannot be inferred."""
    parameters, formulation = interface.parameters, infer_formulation(interface)
    has_kernel, is_from_sklearn = "kernel" in parameters, interface.is_derived_from("sklearn.svm")
    losses = ["l1"]
    if _has_loss_parameter(interface):
        losses = ["l2"] if parameters.get("dual") is False else ["l1", "l2"]  # LIBLINEAR's primal needs a smooth loss
    stopping = "tolerance"
    if "tol" not in parameters and "max_iter" in parameters:
        stopping = "iterations"
    elif "tol" in parameters and has_kernel and is_from_sklearn:
        stopping = "kkt"
    kernels = [kernel for kernel, names in _KERNEL_PARAMETERS.items() if names <= parameters.keys()]
    return {
        "formulations": [formulation] if formulation else [],
        "losses": losses,
        "kernels": kernels if has_kernel else ["linear"],
        "intercepts": _infer_intercepts(interface),
        "sparse": interface.has_sparse_tag or is_from_sklearn,  # the tag is new in scikit-learn 1.6
        "weights": "sample_weight" in interface.fit_parameters,
        "stopping": stopping,
        "ladder": (DEFAULT_TOLERANCES if has_kernel else LINEAR_TOLERANCES) if "tol" in parameters else (),
    }


def _has_loss_parameter(interface: EstimatorInterface) -> bool:
    return interface.parameters.get("loss") in _LOSS_NAMES


def _infer_intercepts(interface: EstimatorInterface) -> list[str]:
    parameters = interface.parameters
    if "penalized_intercept" in parameters:
        intercepts = ["free", "penalized"]
    else:
        intercepts = ["penalized" if "intercept_scaling" in parameters else "free"]
    return [*intercepts, "none"] if "fit_intercept" in parameters else intercepts


def get_problem_arguments(interface: EstimatorInterface, problem: Problem) -> dict[str, Any]:
    """The values of those PROBLEM_PARAMETERS that the estimator has. Weights are passed to `fit`."""
    arguments = get_estimator_arguments(problem) | {
        "class_weight": None,
        "fit_intercept": problem.intercept != "none",
        "intercept_scaling": 1.0,
        "penalized_intercept": problem.intercept == "penalized",
    }
    if problem.loss == "hard":
        arguments["C"] = np.inf
    if _has_loss_parameter(interface):
        arguments |= get_loss_arguments(problem) if problem.loss != "hard" else {"loss": "hinge"}
    return {name: value for name, value in arguments.items() if name in interface.parameters}


def get_loss_arguments(problem: Problem) -> dict[str, Any]:
    """`loss` and `C` in LIBLINEAR's convention."""
    loss = "hinge" if problem.formulation == "c-svc" else "epsilon_insensitive"
    return {"loss": loss if problem.loss == "l1" else f"squared_{loss}", "C": problem.C / get_cost_factor(problem.loss)}
