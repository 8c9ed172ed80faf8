"""Real libraries, with the files in examples/."""

from pathlib import Path

import pytest

import svmbench as sb
from svmbench.conformance.session import run_conformance

EXAMPLES = Path(__file__).parents[2] / "examples"

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"])
def test_sklearn_estimator_conforms_with_known_failures(name):
    result = run_conformance(f"sklearn.svm:{name}", budget=1, known_failures=EXAMPLES / "sklearn-known-failures.txt")
    assert result.status == 0, str(result)


@pytest.mark.parametrize("library", ["skglm", "rehline"])
def test_short_plugin_is_certified(library):
    pytest.importorskip(library)
    path = EXAMPLES / f"{library}_svc.py"
    assert len(path.read_text().splitlines()) <= 10
    data = sb.load("overlap[n=100,d=5]")
    problem = sb.Problem(data.X, data.y, C=3, intercept="none")
    assert sb.certify(problem, sb.solve(problem, path, tol=1e-9)).gap < 1e-6
