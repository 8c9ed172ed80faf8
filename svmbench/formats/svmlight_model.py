"""SVMlight's model file. It does not record C, epsilon, the cost ratio, nor whether it classifies or regresses."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InvalidInput
from .libsvm_model import LibsvmModel
from .model_text import parse_sparse_vectors, report_damaged_file

HEADER_LINE_COUNT = 11


@dataclass(frozen=True)
class SvmlightModel(LibsvmModel):
    """`document_count` is the number of dual variables: one for each training row, or two for regression."""

    document_count: int

    @classmethod
    def parse(cls, text: str, formulation: str = "c-svc") -> SvmlightModel:
        if formulation not in ("c-svc", "epsilon-svr"):
            raise InvalidInput(f"an SVMlight model is c-svc or epsilon-svr, not {formulation}")
        with report_damaged_file("SVMlight"):
            lines = [line.partition("#")[0].split() for line in text.splitlines() if line.strip()]
            kernel_type, degree, gamma, factor, constant = (float(line[0]) for line in lines[1:6])
            kernel = _build_kernel(kernel_type, degree, gamma, factor, constant)
            _, document_count, line_count, threshold = (float(line[0]) for line in lines[7:HEADER_LINE_COUNT])
            lines = lines[HEADER_LINE_COUNT:]
            if len(lines) != line_count - 1 or not text.endswith(("\n", "\r", "#")):
                raise ValueError(f"it is truncated, or its header does not fit its {len(lines)} support vectors")
            coefficients = np.array([[line[0] for line in lines]], dtype=float)
            is_classifier = formulation == "c-svc"
            return cls(
                formulation,
                labels=[1, -1] if is_classifier else [],
                kernel=kernel,
                rho=np.array([threshold]),
                class_indices=(is_classifier & (coefficients[0] < 0)).astype(np.intp),
                coefficients=coefficients,
                vectors=parse_sparse_vectors([line[1:] for line in lines]),
                document_count=int(document_count),
            )


def _build_kernel(kernel_type: float, degree: float, gamma: float, factor: float, constant: float) -> dict[str, Any]:
    """The arguments are svm_learn's -t, -d, -g, -s and -r. Only rbf uses -g; the factor on x·z is -s."""
    match kernel_type:
        case 0:
            return {"kernel": "linear"}
        case 1:
            return {"kernel": "poly", "gamma": factor, "degree": degree, "coef0": constant}
        case 2:
            return {"kernel": "rbf", "gamma": gamma}
        case 3:
            return {"kernel": "sigmoid", "gamma": factor, "coef0": constant}
    raise InvalidInput(f"the SVMlight model has the kernel type {kernel_type:g}; only -t 0 to 3 can be verified")
