"""The wrapped libraries on the formulations other than C-SVC, against independently computed optima."""

import shutil
from importlib.util import find_spec
from itertools import product

import numpy as np
import pytest
from helpers.reference_cases import build_case_problem, list_formulation_cases
from scipy import sparse
from sklearn.svm import LinearSVR

import svmbench as sb
from svmbench.certificate.certificate import compute_certificate
from svmbench.formats.libsvm_conventions import compute_solution_scale
from svmbench.testing import assert_optimal

QP_SPECS = [f"{name}[form={form}]" for name in ("osqp", "piqp", "cvxpy", "scipy") for form in ("primal", "dual")]
SVM_SPECS = ["libsvm", "libsvm[gram=true]", "liblinear", "svm-train", "onedal"]
MARKS = {
    "svm-train": pytest.mark.skipif(not shutil.which("svm-train"), reason="needs libsvm-tools"),
    "onedal": pytest.mark.skipif(not find_spec("onedal"), reason="needs scikit-learn-intelex"),
}
SVM_TRAIN, ONEDAL = (pytest.param(spec, marks=mark) for spec, mark in MARKS.items())
RNG = np.random.default_rng(0)
X = np.maximum(RNG.normal(size=(30, 3)), -0.5) + 0.5
TARGETS = X @ [1, -2, 0.5] + RNG.normal(size=30)
LABELS = np.arange(30) % 2
WEIGHTS = RNG.choice([0, 0.5, 1, 3], 30)


def assert_matches_case(spec, case, tol):
    problem = build_case_problem(case)
    solution = sb.solve(problem, spec, tol)
    certificate, _ = compute_certificate(problem, solution, lower=case["objective"])
    size = certificate.zero_scale or abs(case["objective"])
    assert certificate.primal == pytest.approx(case["objective"], abs=1e-5 * size)
    if solution.alpha is not None:
        assert certificate.dual == pytest.approx(case["objective"], abs=1e-5 * size)
        assert certificate.repair < 1e-5 or certificate.zero_scale


def is_offered(spec, settings):
    if spec in QP_SPECS:
        return settings["kernel"] == "linear" or "dual" in spec
    if (spec == "liblinear") == (settings.get("intercept", "free") == "free") or settings.get("loss") == "l2":
        return False
    if spec == "svm-train":
        return "sample_weight" not in settings
    return (spec, settings["formulation"]) != ("onedal", "one-class")


def list_offered_cases(specs, with_zero_optimum):
    """The well-scaled cases that each solver offers."""
    for spec, case_parameter in product(specs, list_formulation_cases("cases")):
        (case,) = case_parameter.values
        is_well_scaled = case["problem"].get("C", 1) <= 10 and case["file"] != "offset_targets.csv"
        if is_well_scaled and (with_zero_optimum or case["objective"]) and is_offered(spec, case["problem"]):
            yield pytest.param(spec, case, id=f"{spec}-{case_parameter.id}", marks=MARKS.get(spec, ()))


@pytest.mark.parametrize(("spec", "case"), list(list_offered_cases(QP_SPECS, with_zero_optimum=True)))
def test_qp_library_reaches_known_optimum(spec, case):
    assert_matches_case(spec, case, 1e-12 if spec.startswith("scipy") else 1e-9)


@pytest.mark.parametrize(("spec", "case"), list(list_offered_cases(SVM_SPECS, with_zero_optimum=False)))
def test_svm_library_reaches_known_optimum(spec, case):
    assert_matches_case(spec, case, 1e-8)


@pytest.mark.parametrize("formulation", ["epsilon-svr", "nu-svr", "nu-svc"])
@pytest.mark.parametrize("spec", ["libsvm", ONEDAL])
def test_sparse_rows_with_weights(spec, formulation):
    y = LABELS if formulation == "nu-svc" else TARGETS
    problem = sb.Problem(sparse.csr_array(X), y, kernel="rbf", formulation=formulation, sample_weight=WEIGHTS)
    assert sb.certify(problem, sb.solve(problem, spec, 1e-9)).gap < 1e-5


def test_liblinear_squared_loss_has_half_the_cost():
    problem = sb.Problem(X, TARGETS, "l2", 2, formulation="epsilon-svr", epsilon=0.3, intercept="penalized")
    expected = LinearSVR(loss="squared_epsilon_insensitive", C=1, epsilon=0.3).fit(X, TARGETS)
    assert np.array_equal(sb.solve(problem, "liblinear").w, expected.coef_)
    weighted = problem.replace(sample_weight=WEIGHTS)
    assert_optimal(weighted, sb.solve(weighted, "liblinear", 1e-9))


@pytest.mark.parametrize("spec", ["libsvm", "liblinear", SVM_TRAIN])
def test_model_without_support_vectors(spec):
    intercept = "none" if spec == "liblinear" else "free"
    problem = sb.Problem(X, TARGETS, formulation="epsilon-svr", epsilon=20, intercept=intercept)
    assert sb.certify(problem, sb.solve(problem, spec)).gap < 1e-12


@pytest.mark.parametrize("spec", ["libsvm", SVM_TRAIN])
@pytest.mark.parametrize("formulation", ["one-class", "nu-svc"])
def test_infinite_offset_at_maximum_nu_is_an_error(spec, formulation):
    with pytest.raises(sb.SvmbenchError, match="nu is at its maximum"):
        sb.solve(sb.Problem(X, LABELS, formulation=formulation, nu=1), spec)


@pytest.mark.parametrize(
    ("spec", "settings"),
    [
        ("libsvm", {"formulation": "epsilon-svr", "loss": "l2"}),
        ("libsvm", {"formulation": "one-class", "nu": 1, "sample_weight": WEIGHTS}),
        ("liblinear", {"formulation": "nu-svr"}),
        ("onedal", {"formulation": "one-class"}),
        ("svm-train", {"formulation": "nu-svc", "class_weight": {1: 2}}),
    ],
)
def test_problem_that_is_not_offered_is_unsupported(spec, settings):
    with pytest.raises(sb.Unsupported):
        sb.solve(sb.Problem(X, LABELS, **settings), spec)


@pytest.mark.parametrize(("rho", "expected"), [(0.5, 0.5), (-1e-4, -1e-4), (-0.5, 0.5)])
def test_nu_svc_scale_is_negative_only_within_tolerance(rho, expected):
    problem = sb.Problem(X, LABELS, formulation="nu-svc")
    assert compute_solution_scale(problem, problem.y / 2 / rho, 1e-3) == pytest.approx(expected)
