"""The output of `--json`. Its keys are a public format, and equal the attribute names of the Python interface."""

import json
from math import isfinite
from typing import Any

from ..analysis.optimum import Optimum
from ..certificate.certificate import Certificate
from ..external.verification_result import Verification
from ..model.solution import Solution


def print_json(value: Any) -> None:
    print(json.dumps(_convert_to_json(value)))


def serialize_optimum(optimum: Optimum) -> dict[str, Any]:
    return {
        "objective": optimum.objective,
        "solution": optimum.solution,
        "certificate": optimum.certificate,
        "b_interval": optimum.b_interval,
        "b_textbook": optimum.b_textbook,
        "alpha_unique": optimum.alpha_unique,
        "roles": optimum.roles,
        "support_range": optimum.support_range,
        "witnesses": optimum.witnesses,
        "row_margins": optimum.row_margins,
        "w_norm": optimum.w_norm,
        "margin": optimum.margin,
        "radius": optimum.radius,
        "vc_bound": optimum.vc_bound,
        "training_errors": optimum.training_errors,
        "margin_violations": optimum.margin_violations,
        "rho_interval": optimum.rho_interval,
        "epsilon_interval": optimum.epsilon_interval,
        "equivalent_C": optimum.equivalent_C,
        "note": optimum.note,
    }


def _serialize_solution(solution: Solution) -> dict[str, Any]:
    return {
        "alpha": solution.alpha,
        "dual_coef": solution.dual_coef,
        "w": solution.w,
        "b": solution.b,
        "status": solution.status,
        "iterations": solution.iterations,
        "setup_seconds": solution.setup_seconds,
        "message": solution.message,
    }


def _serialize_certificate(certificate: Certificate) -> dict[str, Any]:
    return {
        "lower": certificate.lower,
        "upper": certificate.upper,
        "gap": certificate.gap,
        "w_error": certificate.w_error,
        "primal": certificate.primal,
        "dual": certificate.dual,
        "primal_floor": certificate.primal_floor,
        "dual_ceiling": certificate.dual_ceiling,
        "rounding": certificate.rounding,
        "scaling": certificate.scaling,
        "scaling_floor": certificate.scaling_floor,
        "repair": certificate.repair,
        "w_norm": certificate.w_norm,
        "w_residual": certificate.w_residual,
        "kkt_violation": certificate.kkt_violation,
        "equality_residual": certificate.equality_residual,
        "box_violation": certificate.box_violation,
        "n_zero": certificate.n_zero,
        "n_free": certificate.n_free,
        "n_bounded": certificate.n_bounded,
        "defect": certificate.defect,
        "rho": certificate.rho,
        "zero_scale": certificate.zero_scale,
    }


def _serialize_verification(verification: Verification) -> dict[str, Any]:
    return {
        **_serialize_certificate(verification),
        "verdict": verification.verdict,
        "message": verification.message,
        "optimum": verification.optimum,
        "optimum_gap": verification.optimum_gap,
        "excess": verification.excess,
        "n_rows": verification.n_rows,
        "n_changed": verification.n_changed,
        "max_change": verification.max_change,
        "settings": verification.settings,
        "parts": verification.parts,
        "free_intercept_ratio": verification.free_intercept_ratio,
        "free_intercept_optimum": verification.free_intercept_optimum,
        "notes": verification.notes,
    }


def _convert_to_json(value: Any) -> Any:
    """Convert `value` recursively to JSON's types. Infinity and NaN, which JSON lacks, become None."""
    if isinstance(value, Verification):  # a subclass of Certificate, so it is tested first
        value = _serialize_verification(value)
    elif isinstance(value, Certificate):
        value = _serialize_certificate(value)
    elif isinstance(value, Solution):
        value = _serialize_solution(value)
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _convert_to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_to_json(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value
