"""Recognise the format of a model file by its content. Nothing is ever unpickled."""

import re
from pathlib import Path
from typing import Any

from ..errors import InvalidInput
from .liblinear_model import LiblinearModel
from .libsvm_model import LibsvmModel
from .opencv_model import ROOT_NAME, OpencvModel
from .plain_model import parse_npz, parse_text
from .svmlight_model import SvmlightModel

type ModelFile = LibsvmModel | LiblinearModel | dict[str, Any]

HEAD_SIZE = 4096  # the bytes that identify a format
_PLAIN_ADVICE = "write its w and b, or its alpha and b, to a text file"
_R_ADVICE = f"write it with e1071's write.svm, or {_PLAIN_ADVICE}"
# A pattern for the start of the file, the format's name, and what to do instead.
_UNSUPPORTED_FORMATS = (
    (rb"RD[XAB][23]\n|[XAB]\n(\x00{3}[\x02\x03]|[23]\n)", "an R data file", _R_ADVICE),
    (rb"\x1f\x8b|BZh\d|\xfd7zXZ", "a compressed file", f"decompress it; for an R data file, {_R_ADVICE}"),
    (rb"\xac\xed\x00\x05", "a serialised Java object, such as a Weka model", _PLAIN_ADVICE),
    (rb".*^(SMO|SMOreg)\s+Kernel used:", "Weka's description of a model", _PLAIN_ADVICE),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _PLAIN_ADVICE),
    (rb"\x89HDF", "an HDF5 file", _PLAIN_ADVICE),
    (rb"\x93NUMPY", "an NPY file", "save w and b by name with numpy.savez"),
    (rb"\x08[\x01-\x20]\x12.*onnx", "an ONNX model", _PLAIN_ADVICE),
    (rb"\s*<.*<PMML", "a PMML model", _PLAIN_ADVICE),
    (rb".*opencv-ml-svm", "a model of OpenCV 2", "train it with OpenCV 3 or later"),
    (rb"%YAML:1\.0|\s*<.*<opencv_storage", "an OpenCV file without an SVM", "give the file that SVM.save wrote"),
    (rb"SVM-(multiclass|struct|perf|HMM|rank)", "a model of SVMstruct", "it solves another problem"),
)


def read_model_file(path: Path, n: int, d: int, formulation: str | None) -> ModelFile:
    """The training data has `n` rows and `d` features. `formulation` applies if the format does not record one."""
    if not path.is_file():
        raise InvalidInput(f"there is no model file {path}")
    content = path.read_bytes()
    if content.startswith(b"PK"):
        return parse_npz(content)
    if content.startswith(b"\x80") or path.suffix in (".pkl", ".pickle", ".joblib"):
        raise InvalidInput(
            f"{path.name} is a pickle, and loading one runs code; if you trust it, load it yourself and call sb.verify"
        )
    text = content.decode("utf-8-sig", errors="replace")
    if re.match(r"\s*svm_type\s", text):
        return LibsvmModel.parse(text)
    if re.match(r"\s*solver_type\s", text):
        return LiblinearModel.parse(text)
    if re.match(r"\s*SVM-light Version", text):
        return SvmlightModel.parse(text, formulation or "c-svc")
    if ROOT_NAME in text[:HEAD_SIZE]:
        return OpencvModel.parse(text)
    for pattern, name, advice in _UNSUPPORTED_FORMATS:
        if re.match(pattern, content[:HEAD_SIZE], re.DOTALL | re.MULTILINE):
            raise InvalidInput(f"{path.name} is {name}, which svmbench does not read; {advice}")
    return parse_text(text, n, d)
