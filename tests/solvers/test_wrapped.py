"""Each wrapped library, on every kind of problem that it declares, against optima found by enumeration."""

from functools import cache
from importlib.util import find_spec
from itertools import product

import numpy as np
import pytest
from helpers.enumeration import find_optimum_by_enumeration
from helpers.reference_cases import build_case_problem, list_reference_cases
from scipy import sparse
from sklearn.svm import SVC, LinearSVC

import svmbench as sb
from svmbench.model.problem import INTERCEPTS, LOSSES
from svmbench.registry import find_solver

QP_SPEC_PREFIXES = ["osqp[", "piqp[", "cvxpy[", "scipy[", "scipy[method=trust-constr,"]
SPECS = [f"{prefix}form={form}]" for prefix in QP_SPEC_PREFIXES for form in ("primal", "dual")]
SPECS += [f"cvxpy[solver={name}]" for name in ("SCS", "HIGHS", "OSQP", "PIQP")]
SPECS += ["libsvm", "libsvm[gram=true]", "liblinear"]
SPECS += ["onedal", "onedal[dense=true]"] if find_spec("onedal") else []

X = np.array([[2.3, 1, 0], [0, 3.1, 1], [1.5, 0.6, 0.9], [3, 3, 0], [0, 0, 0.5], [0.4, 0, 2], [1.1, 0, 1.7]])
Y = [1, 1, 1, 1, -1, -1, -1]
WEIGHTS = [1, 2, 0.5, 1, 3, 1, 0.25]


@cache
def build_example(loss, kernel, intercept, weighted):
    """The weighted problems are also the sparse ones."""
    rows = X @ X.T if kernel == "precomputed" else sparse.csr_array(X) if weighted else X
    settings = {"gamma": 0.3, "degree": 2, "coef0": 0.5, "intercept": intercept}
    problem = sb.Problem(rows, Y, loss, 0.8, kernel, sample_weight=WEIGHTS if weighted else None, **settings)
    return problem, *find_optimum_by_enumeration(problem)


def generate_supported_cases():
    for spec, loss, intercept in product(SPECS, LOSSES, INTERCEPTS):
        variants = [("linear", False), ("linear", True), ("rbf", True)]
        variants += [("poly", False), ("precomputed", False)] if intercept == "free" else []
        for kernel, weighted in variants:
            solver = find_solver(spec)
            is_expressible = kernel == "linear" or "primal" not in spec
            if is_expressible and loss in solver.losses and kernel in solver.kernels and intercept in solver.intercepts:
                yield spec, loss, kernel, intercept, weighted


@pytest.mark.parametrize(("spec", "loss", "kernel", "intercept", "weighted"), list(generate_supported_cases()))
def test_solution_matches_enumerated_optimum(spec, loss, kernel, intercept, weighted):
    problem, alpha, decisions = build_example(loss, kernel, intercept, weighted)
    solution = sb.solve(problem, spec, tol=1e-12 if spec.startswith("scipy") else 1e-9)
    # trust-constr stops without driving its barrier to zero.
    accuracy = 1e-3 if "trust-constr" in spec else 1e-5
    assert solution.decision_function(problem.X) == pytest.approx(decisions, abs=accuracy)
    if spec != "liblinear":
        assert solution.alpha == pytest.approx(alpha, abs=accuracy * alpha.max())
    assert solution.status == "optimal" or spec.startswith("scipy")
    assert solution.iterations >= 0


@pytest.mark.parametrize("case", list_reference_cases("data", lambda case: case["file"] == "heart_scale.svm.xz"))
@pytest.mark.parametrize("spec", ["piqp", "piqp[form=dual]", "cvxpy", "osqp", "libsvm"])
def test_certificate_matches_known_optimum(spec, case):
    problem = build_case_problem(case)
    certificate = sb.certify(problem, sb.solve(problem, spec, tol=1e-8))
    assert [certificate.lower, certificate.upper] == pytest.approx([case["objective"]] * 2, rel=1e-4)


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("name", ["osqp", "piqp", "cvxpy"])
def test_hard_margin_xor_is_infeasible(name, form):
    problem = sb.Problem([[1, 1], [-1, -1], [1, -1], [-1, 1]], [1, 1, -1, -1], "hard")
    solution = sb.solve(problem, name, form=form)
    assert solution.status == "infeasible"
    if (name, form) != ("cvxpy", "dual"):
        assert solution.alpha / solution.alpha.sum() == pytest.approx([0.25] * 4, abs=1e-4)


def test_libsvm_terminates_on_infeasible_problem():
    assert sb.solve(sb.Problem([[0.0], [1], [2]], [1, -1, 1], "hard"), "libsvm").status == "stopped"


def test_tol_none_uses_library_defaults():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(60, 3)), rng.choice([-1.0, 1.0], 60)
    solution = sb.solve(sb.Problem(rows, labels, kernel="rbf"), "libsvm")
    assert solution.b == pytest.approx(SVC().fit(rows, labels).intercept_[0], rel=1e-9)
    solution = sb.solve(sb.Problem(rows, labels, "l2", C=2, intercept="penalized"), "liblinear")
    assert np.array_equal(solution.w, LinearSVC().fit(rows, labels).coef_[0])


def test_libsvm_support_indices_with_zero_weights():
    problem, alpha, _ = build_example("l1", "precomputed", "free", False)
    rows = np.vstack([[9, 9, 9], X])
    padded = sb.Problem(rows @ rows.T, [-1, *Y], C=problem.C, kernel="precomputed", sample_weight=[0] + [1] * 7)
    assert sb.solve(padded, "libsvm", tol=1e-9).alpha == pytest.approx([0, *alpha], abs=1e-5)


@pytest.mark.parametrize(
    "spec", ["osqp[form=dual]", "piqp[form=dual]", "cvxpy[form=dual]", "scipy", "libsvm[gram=true]"]
)
def test_insufficient_memory_raises(spec, monkeypatch):
    monkeypatch.setenv("SVMBENCH_MEMORY_GB", "2")
    with pytest.raises(sb.NotEnoughMemory, match="needs about"):
        sb.solve(sb.Problem(np.arange(1e5)[:, None], np.arange(100_000) % 2), spec)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("osqp[form=duel]", "did you mean 'dual'"),
        ("scipy[method=slsq]", "did you mean 'slsqp'"),
        ("cvxpy[solver=clarabell]", "did you mean 'clarabel'"),
        ("cvxpy[solver=SCIPY]", "cannot pass a quadratic program"),
        ("libsvm[gram=no]", "choose from false, true"),
        ("piqp[form=primal]", "needs the linear kernel"),
    ],
)
def test_invalid_option_error_message(spec, message):
    with pytest.raises(sb.SvmbenchError, match=message):
        sb.solve(sb.Problem(X, Y, kernel="rbf"), spec)


def test_highs_solves_after_thread_count_changes(monkeypatch):
    problem, _, decisions = build_example("l1", "linear", "free", False)
    for thread_count in ("2", "1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", thread_count)
        solution = sb.solve(problem, "cvxpy[solver=HIGHS]", tol=1e-9)
        assert solution.decision_function(problem.X) == pytest.approx(decisions, abs=1e-5)
