"""The file that `cv::ml::SVM::save` writes in OpenCV 3 and later: XML, YAML or JSON. It records every setting."""

import re
from dataclasses import dataclass
from itertools import combinations
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml
from scipy import sparse

from ..errors import InvalidInput
from ..numerics.arrays import Array
from .libsvm_model import LibsvmModel
from .model_text import report_damaged_file

ROOT_NAME = "opencv_ml_svm"
SVM_TYPES = {
    "C_SVC": "c-svc",
    "NU_SVC": "nu-svc",
    "ONE_CLASS": "one-class",
    "EPS_SVR": "epsilon-svr",
    "NU_SVR": "nu-svr",
}
KERNEL_TYPES = ("LINEAR", "POLY", "RBF")
_PARAMETER_NAMES = {"C": "C", "nu": "nu", "p": "epsilon"}


@dataclass(frozen=True)
class OpencvModel(LibsvmModel):
    """For the linear kernel the file holds no multipliers: `vectors` has the w of each pair, and no `coefficients`.

    `parameters` holds those of C, nu and epsilon that the formulation has.
    """

    parameters: dict[str, float]
    class_weights: Array
    tol: float
    iteration_limit: int | None

    @classmethod
    def parse(cls, text: str) -> OpencvModel:
        with report_damaged_file("OpenCV"):
            node = _parse_storage(text)[ROOT_NAME]
            formulation, kernel = SVM_TYPES[node["svmType"]], dict(node["kernel"])
            if (kernel_type := kernel.pop("type")) not in KERNEL_TYPES:
                raise InvalidInput(
                    f"the OpenCV model has the kernel {kernel_type}; only {', '.join(KERNEL_TYPES)} can be verified"
                )
            labels = _parse_numbers(node["class_labels"]["data"]).astype(int).tolist() if "class_labels" in node else []
            vectors = np.array([_parse_numbers(vector) for vector in node["support_vectors"]], dtype=np.float32)
            pairs = list(zip(combinations(range(len(labels) or 2), 2), node["decision_functions"], strict=True))
            if vectors.shape != (int(node["sv_total"]), int(node["var_count"])) or not np.isfinite(vectors).all():
                raise ValueError("its support vectors do not fit sv_total and var_count, or are not finite")
            class_indices = np.zeros(len(vectors), np.intp)
            coefficients, W = np.zeros((max(len(labels) - 1, 1), len(vectors))), []
            for (i, j), function in pairs:
                alpha = _parse_numbers(function["alpha"])
                indices = _parse_numbers(function["index"]).astype(int) if labels else np.arange(len(vectors))
                W.append(alpha @ vectors[indices])
                is_later_class = (alpha < 0) & bool(labels)
                class_indices[indices] = np.where(is_later_class, j, i)
                coefficients[np.where(is_later_class, i, j - 1), indices] = alpha
            is_linear, criteria = kernel_type == "LINEAR", node["term_criteria"] or {}
            columns = sparse.csr_array(np.array(W) if is_linear else vectors, dtype=float)
            return cls(
                formulation,
                labels,
                kernel={"kernel": kernel_type.lower()} | {name: float(value) for name, value in kernel.items()},
                rho=np.array([function["rho"] for _, function in pairs], dtype=float),
                class_indices=class_indices,
                coefficients=np.empty((0, 0)) if is_linear else coefficients,
                vectors=columns,
                parameters={name: float(node[key]) for key, name in _PARAMETER_NAMES.items() if key in node},
                class_weights=_parse_numbers(node["class_weights"]["data"])
                if "class_weights" in node
                else np.ones(len(labels)),
                tol=float(criteria.get("epsilon", 0)),
                iteration_limit=int(criteria["iterations"]) if "iterations" in criteria else None,
            )


def _parse_storage(text: str) -> Any:
    """Nested dicts and lists of strings. JSON is a subset of YAML, and the base loader constructs no objects."""
    try:
        if text.lstrip().startswith("<"):
            return _convert_element(ElementTree.fromstring(text.lstrip()))
        # OpenCV departs from YAML in its directive, and omits the space after a colon within braces.
        return yaml.load(re.sub(r"(?<=\w):", ": ", text.removeprefix("%YAML:1.0")), yaml.CBaseLoader)
    except (ElementTree.ParseError, yaml.YAMLError) as error:
        raise ValueError(" ".join(str(error).split())) from None


def _convert_element(element: ElementTree.Element) -> Any:
    if len(element) == 0:
        return (element.text or "").strip()
    if element[0].tag == "_":
        return [_convert_element(child) for child in element]
    return {child.tag: _convert_element(child) for child in element}


def _parse_numbers(node: str | list[str]) -> Array:
    return np.array(node.split() if isinstance(node, str) else node, dtype=float)
