"""Run SVM solvers side by side, prove which are right, and explain every difference."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import NotEnoughMemory, NotSeparable, SvmbenchError, Unsupported

if TYPE_CHECKING:
    from .analysis.capacity import structural_risk
    from .analysis.certify import certify
    from .analysis.comparison import compare
    from .analysis.optimum import Optimum, analyze
    from .analysis.solving import solve, solve_path
    from .api import rerun, run
    from .certificate.certificate import Certificate
    from .data.loading import load
    from .external.verification import verify
    from .kernels.gram_projection import project_gram
    from .model.dataset import Dataset
    from .model.problem import Problem
    from .model.solution import Solution
    from .model.solver import Solver
    from .registry import solver
    from .results.tables import Results, read_results
    from .study.estimators import CertifiedSVC

# Names load on first use, so that `svmbench --help` and the pytest plugin import no numerical library.
_DEFINING_MODULES = {
    "Certificate": "certificate.certificate",
    "CertifiedSVC": "study.estimators",
    "Dataset": "model.dataset",
    "Optimum": "analysis.optimum",
    "Problem": "model.problem",
    "Results": "results.tables",
    "Solution": "model.solution",
    "Solver": "model.solver",
    "analyze": "analysis.optimum",
    "certify": "analysis.certify",
    "compare": "analysis.comparison",
    "load": "data.loading",
    "project_gram": "kernels.gram_projection",
    "read_results": "results.tables",
    "rerun": "api",
    "run": "api",
    "solve": "analysis.solving",
    "solve_path": "analysis.solving",
    "solver": "registry",
    "structural_risk": "analysis.capacity",
    "verify": "external.verification",
}

__all__ = [
    "Certificate", "CertifiedSVC", "Dataset", "NotEnoughMemory", "NotSeparable", "Optimum", "Problem", "Results",
    "Solution", "Solver", "SvmbenchError", "Unsupported", "analyze", "certify", "compare", "load",
    "project_gram", "read_results", "rerun", "run", "solve", "solve_path", "solver", "structural_risk", "verify",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _DEFINING_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_DEFINING_MODULES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
