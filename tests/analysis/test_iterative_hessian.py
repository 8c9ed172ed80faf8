"""Refinement and roles by conjugate gradients, against dense linear algebra and the rank-revealing factorisation."""

import numpy as np
import pytest
from scipy import sparse

import svmbench as sb
from svmbench.analysis import iterative_hessian, reduced_hessian, solving
from svmbench.analysis.iterative_hessian import IterativeHessian, build_hessian
from svmbench.analysis.reference import compute_reference

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 12))
Y = np.sign(X[:, 0] + RNG.normal(size=300))
WIDE_X = sparse.random_array((300, 2000), density=0.02, rng=RNG)
PROBLEMS = {
    "rbf": sb.Problem(X, Y, C=10, kernel="rbf"),
    "l2": sb.Problem(X, Y, "l2", kernel="rbf", intercept="penalized"),
    "nu-svc": sb.Problem(X, Y, kernel="rbf", formulation="nu-svc", nu=0.3),
    "epsilon-svr": sb.Problem(X, X[:, 0] + Y, kernel="rbf", formulation="epsilon-svr"),
    "text": sb.Problem(WIDE_X, Y, intercept="none"),
    "precomputed": sb.Problem(sb.Problem(X, Y, kernel="rbf").gram() * 1e-30, Y, C=1e31, kernel="precomputed"),
}


def limit_memory(monkeypatch, byte_count):
    """Small problems take the path of large ones, with panels of 32 columns."""
    monkeypatch.setattr(iterative_hessian, "ITERATIVE_THRESHOLD_ROWS", 10)
    monkeypatch.setattr(iterative_hessian, "PANEL_WIDTH", 32)
    monkeypatch.setattr(reduced_hessian, "MEMORY_CHECK_THRESHOLD_BYTES", 0)
    for module in (iterative_hessian, reduced_hessian):
        monkeypatch.setattr(module, "get_free_memory", lambda: byte_count)


@pytest.mark.parametrize("byte_count", [3e5, 1e9])
@pytest.mark.parametrize("fixes_total", [False, True])
def test_newton_step_solves_kkt_system(monkeypatch, byte_count, fixes_total):
    limit_memory(monkeypatch, byte_count)
    problem, variables = PROBLEMS["rbf"], np.arange(250)
    hessian = build_hessian(problem, variables + 5, fixes_total)
    assert len(hessian.factor.panels) == (8 if byte_count == 1e9 else 3)
    hessian = build_hessian(problem, variables, fixes_total, previous=hessian)
    sums = np.array([np.ones(250), Y[:250]])[: 1 + fixes_total]
    system = np.block([[problem.gram(variables, variables), sums.T], [sums, np.zeros((len(sums), len(sums)))]])
    residual = np.sin(variables)
    expected = np.linalg.solve(system, np.r_[residual, np.zeros(len(sums))])[:250]
    step = hessian.compute_newton_step(residual, np.zeros(250))
    np.testing.assert_allclose(step, expected, atol=1e-4 * np.abs(expected).max())
    np.testing.assert_allclose(sums @ step, 0, atol=1e-10)


@pytest.mark.parametrize("byte_count", [1e5, 1e9])
def test_single_dependent_row_is_detected(monkeypatch, byte_count):
    limit_memory(monkeypatch, byte_count)
    rows = WIDE_X.toarray()
    assert IterativeHessian.from_problem(sb.Problem(rows, Y), np.arange(300), False)
    rows[0] = (rows[1] + rows[2]) / 2
    assert IterativeHessian.from_problem(sb.Problem(rows, Y), np.arange(300), False) is None


@pytest.mark.parametrize("name", PROBLEMS)
def test_roles_agree_with_factorization_if_matrix_exceeds_memory(monkeypatch, name):
    expected = sb.analyze(PROBLEMS[name])
    limit_memory(monkeypatch, 1e5)
    monkeypatch.setattr(solving, "LOOSE_START_THRESHOLD_ROWS", 10)
    monkeypatch.setattr(solving, "LOOSE_START_THRESHOLD_FREE_ROWS", 10)
    optimum = sb.analyze(PROBLEMS[name])
    assert optimum.certificate.gap < 1e-10 and optimum.alpha_unique
    assert optimum.roles.tolist() == expected.roles.tolist()


@pytest.mark.parametrize("byte_count", [1e5, 1e9])
def test_rows_that_trade_alpha_are_never_essential(monkeypatch, byte_count):
    """A row midway between two free rows of its class can take α from both."""
    rows = WIDE_X.toarray()
    alpha = sb.solve(sb.Problem(rows, Y, C=100), "ipm", 1e-10).alpha
    pair = np.argsort(-alpha * (Y > 0))[:2]
    problem = sb.Problem(sparse.csr_array(np.vstack([rows, rows[pair].mean(axis=0)])), np.r_[Y, 1], C=100)
    limit_memory(monkeypatch, byte_count)
    optimum = sb.analyze(problem)
    assert optimum.roles[-1] == ("optional" if byte_count == 1e9 else "undecided") and not optimum.alpha_unique


def test_warm_started_reference_equals_cold_one(monkeypatch):
    monkeypatch.setattr(solving, "WARM_START_THRESHOLD_ROWS", 10)
    rows = np.r_[:300, :20]
    problem = sb.Problem(X[rows], Y[rows], kernel="rbf", sample_weight=rows % 7 > 0)
    table = sb.structural_risk(problem, [10, 0.1, 1])
    expected = [compute_reference(problem.replace(C=C)).objective for C in (10, 0.1, 1)]
    np.testing.assert_allclose(table.objective, expected, rtol=1e-12)
