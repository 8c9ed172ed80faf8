"""The interior-point method, checked against known optima and the certificate."""

from itertools import islice, product

import numpy as np
import pytest
from helpers.enumeration import find_optimum_by_enumeration
from helpers.newton_systems import SYSTEMS
from helpers.reference_cases import build_case_problem, list_reference_cases
from scipy import sparse
from sklearn.datasets import load_breast_cancer

import svmbench as sb
from svmbench.model.problem import INTERCEPTS, LOSSES
from svmbench.solvers.common import constraint_matrix
from svmbench.solvers.ipm import strategies
from svmbench.solvers.ipm.conjugate_gradient import ConjugateGradientSystem, IterationLimitExceeded
from svmbench.solvers.ipm.predictor_corrector import follow_central_path
from svmbench.solvers.ipm.step_loops import ALPHA


def is_linear(case):
    return case["problem"]["kernel"] == "linear"


def make_blobs(n, d, seed=0, separation=1.0, density=1.0):
    rng = np.random.default_rng(seed)
    y = np.where(np.arange(n) % 3, -1, 1)
    X = rng.normal(size=(n, d)) + separation * y[:, None] / np.sqrt(d)
    return (X if density == 1 else sparse.csr_array(X * (rng.random((n, d)) < density))), y


def solve_and_assert_certified(problem, tol=None):
    solution = sb.solve(problem, "ipm", tol)
    certificate = sb.certify(problem, solution)
    assert solution.status == "optimal"
    assert certificate.gap <= (tol or 1e-8)
    return certificate


def solve_and_assert_infeasible(problem):
    solution = sb.solve(problem, "ipm")
    assert solution.status == "infeasible"
    assert solution.alpha.min() >= 0
    beta = solution.alpha * problem.y / solution.alpha.sum()
    assert np.linalg.norm(beta @ problem.X) <= 1e-12 * abs(problem.X).max()
    assert problem.intercept == "none" or abs(beta.sum()) <= 1e-12


@pytest.mark.parametrize("case", list_reference_cases("cases", is_linear) + list_reference_cases("data", is_linear))
def test_known_optima(case):
    problem = build_case_problem(case)
    if not case.get("separable", True):
        return solve_and_assert_infeasible(problem)
    for tol in 1e-3, 1e-8:
        assert solve_and_assert_certified(problem, tol).upper == pytest.approx(case["objective"], rel=1.001 * tol)
    return None


@pytest.mark.parametrize("is_projected", [True, False])
@pytest.mark.parametrize(
    ("system", "loss", "intercept"),
    [
        (system, loss, intercept)
        for system, loss, intercept in product(SYSTEMS, LOSSES, INTERCEPTS)
        if (system, intercept) != ("reflected", "free")
    ],
)
def test_newton_system_converges_to_enumerated_optimum(system, loss, intercept, is_projected):
    X, y = make_blobs(6, 9, seed=1, density=0.6)
    problem = sb.Problem(X, y, loss, 0.3, intercept=intercept, sample_weight=[1, 2, 0.6, 1.1, 3, 1.3])
    alpha, decisions = find_optimum_by_enumeration(problem)
    newton_system = SYSTEMS[system](problem)
    path = follow_central_path(problem, newton_system, 1.0, is_projected)
    assert any(gap_estimate < 1e-15 for *_, gap_estimate in islice(path, 25))
    model = newton_system.evaluate_model(newton_system.V[ALPHA])
    assert newton_system.V[ALPHA] == pytest.approx(alpha, abs=1e-7)
    assert X @ model.w + model.b == pytest.approx(decisions, abs=1e-7)


@pytest.mark.parametrize("d", [1, 2, 3, 4, 5, 12, constraint_matrix.BLAS_THRESHOLD_COLUMNS])
@pytest.mark.parametrize(
    "matrix_type", [constraint_matrix.DenseConstraintMatrix, constraint_matrix.SparseConstraintMatrix]
)
def test_normal_matrix_against_numpy(matrix_type, d):
    X, y = make_blobs(constraint_matrix.BLOCK_ROW_COUNT + 37, d, density=0.5)
    A = np.c_[X.toarray(), np.ones(len(y))]
    theta, diagonal = np.linspace(0.1, 3, len(y)), np.arange(d + 1.0)
    M = matrix_type(sb.Problem(X, y, intercept="penalized")).build_normal_matrix(theta, diagonal)
    assert np.tril(M) == pytest.approx(np.tril(A.T * theta @ A + np.diag(diagonal)), abs=1e-10)


@pytest.mark.parametrize("shape", [(2, 1), (200, 5), (30, 200)], ids=str)
@pytest.mark.parametrize("C", [1e-6, 1, 1e8])
@pytest.mark.parametrize("loss", ["l1", "l2"])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-4, 0), (1e4, 0), (1, 1e4)])
def test_extreme_scales(shape, C, loss, scale, offset):
    X, y = make_blobs(*shape)
    solve_and_assert_certified(sb.Problem(X * scale + offset, y, loss, C))


@pytest.mark.parametrize("intercept", ["none", "penalized"])
def test_offset_without_free_intercept(intercept):
    X, y = make_blobs(100, 20, separation=2)
    solve_and_assert_certified(sb.Problem(X + 1e4, y, C=100, intercept=intercept))


@pytest.mark.parametrize("X", [np.zeros((4, 2)), sparse.csr_array((4, 300))], ids=["dense", "sparse"])
def test_rows_of_zeros(X):
    y = [1, 1, 1, -1]
    assert solve_and_assert_certified(sb.Problem(X, y)).upper == pytest.approx(2)  # b = 1, and one row has a slack of 2
    solve_and_assert_infeasible(sb.Problem(X, y, "hard"))


def test_raw_breast_cancer_is_separable():
    problem = sb.Problem(*load_breast_cancer(return_X_y=True), "hard")
    assert solve_and_assert_certified(problem).upper == pytest.approx(292126013.5, rel=1e-8)


@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize("shape", [(300, 4), (20, 100)], ids=str)
def test_conflicting_duplicate_is_infeasible(shape, intercept):
    X, y = make_blobs(*shape, separation=8)
    X[1] = X[0]
    solve_and_assert_infeasible(sb.Problem(X, y, "hard", intercept=intercept))


def test_large_sparse_data_uses_conjugate_gradient():
    X = sparse.random_array((20_000, 1_000_000), density=1e-5, rng=0, format="csr")
    problem = sb.Problem(X, np.arange(20_000) % 2)
    assert isinstance(next(strategies.select_strategies(problem, allow_projected=True)).system, ConjugateGradientSystem)
    solve_and_assert_certified(problem)


def test_conjugate_gradient_iteration_limit():
    problem = sb.Problem(*make_blobs(50, 80, density=0.2))
    with pytest.raises(IterationLimitExceeded):
        list(follow_central_path(problem, ConjugateGradientSystem(problem, max_iterations=5), 1.0, True))


def test_unreachable_tolerance_returns_best_iterate():
    problem = sb.Problem(*make_blobs(500, 10))
    solution = sb.solve(problem, "ipm", 1e-20)
    assert solution.status == "stopped"
    assert solution.iterations < 40
    assert sb.certify(problem, solution).gap < 1e-12


def test_tight_solution_has_maximal_support():
    X = [[1, -1], [1, 0], [1, 1], [-1, -1], [-1, 0], [-1, 1], [3, 0]]
    alpha = sb.solve(sb.Problem(X, [1, 1, 1, -1, -1, -1, 1], C=10), "ipm", 1e-12).alpha
    assert alpha[:6].min() > 0.05
    assert alpha[6] < 1e-10
