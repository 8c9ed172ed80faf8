"""LIBLINEAR's model file. It does not record C, epsilon or class weights."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import InvalidInput
from ..numerics.arrays import Array
from .model_text import parse_labels, report_damaged_file, split_sections


class SolverType(NamedTuple):
    formulation: str
    loss: str
    is_dual: bool
    default_tol: float


SOLVER_TYPES = {
    "L2R_L2LOSS_SVC_DUAL": SolverType("c-svc", "l2", True, 0.1),
    "L2R_L2LOSS_SVC": SolverType("c-svc", "l2", False, 0.01),
    "L2R_L1LOSS_SVC_DUAL": SolverType("c-svc", "l1", True, 0.1),
    "L2R_L2LOSS_SVR": SolverType("epsilon-svr", "l2", False, 1e-4),
    "L2R_L2LOSS_SVR_DUAL": SolverType("epsilon-svr", "l2", True, 0.1),
    "L2R_L1LOSS_SVR_DUAL": SolverType("epsilon-svr", "l1", True, 0.1),
}


@dataclass(frozen=True)
class LiblinearModel:
    """W: (1 or classes, features), with one more column if bias ≥ 0. A regression model has no `labels`."""

    labels: list[float]
    solver_type: SolverType
    bias: float
    W: Array

    @property
    def formulation(self) -> str:
        return self.solver_type.formulation

    @classmethod
    def parse(cls, text: str) -> LiblinearModel:
        with report_damaged_file("LIBLINEAR"):
            header, lines = split_sections(text, "w")
            if (kind := header["solver_type"][0]) not in SOLVER_TYPES:
                raise InvalidInput(f"the model's solver_type is {kind}; only -s 1, 2, 3, 11, 12 and 13 can be verified")
            solver_type, bias = SOLVER_TYPES[kind], float(header["bias"][0])
            labels = parse_labels(header) if solver_type.formulation == "c-svc" else []
            shape = (int(header["nr_feature"][0]) + (bias >= 0), len(labels) if len(labels) > 2 else 1)
            if len(lines) != shape[0] or not text.endswith("\n"):
                raise ValueError(f"it is truncated, or its header does not fit its {len(lines)} weights")
            return cls(labels, solver_type, bias, np.array(lines, dtype=float).reshape(shape).T)
