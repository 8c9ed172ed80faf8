"""auto returns, bit for bit, the solution of the solver that suits the problem."""

import numpy as np
import pytest
from helpers.text_problems import make_text_problem

import svmbench as sb
from svmbench.analysis.solving import solve_path
from svmbench.solvers.auto import SwitchRule, _try_ipm_on_candidates


def make_dense_problem(row_count, column_count, **settings):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, column_count))
    return sb.Problem(X, X[:, 0] + rng.normal(size=row_count) > 0, **settings)


@pytest.mark.parametrize(
    ("problem", "expected_solver"),
    [
        (make_text_problem(), "dcd"),
        (make_text_problem(formulation="epsilon-svr", loss="l2"), "dcd"),
        (make_text_problem(loss="hard"), "ipm"),
        (make_text_problem(formulation="nu-svr"), "ipm"),
        (make_dense_problem(100, 3), "ipm"),
        (make_dense_problem(5000, 10), "ipm"),
        (make_dense_problem(1000, 150, C=1e-4), "dcd"),
        (make_dense_problem(1000, 150, C=100), "ipm"),  # after a switch
        (make_dense_problem(100, 3, kernel="rbf"), "smo"),
        (make_dense_problem(100, 3, kernel="poly", formulation="nu-svc"), "smo"),
    ],
    ids=repr,
)
def test_selected_solver(problem, expected_solver):
    solution = sb.solve(problem, "auto")
    assert solution.status == "optimal" and sb.certify(problem, solution).gap <= 1e-6
    assert np.array_equal(solution.alpha, sb.solve(problem, expected_solver, 1e-6).alpha)


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_infeasible_hard_margin(kernel):
    assert sb.solve(make_dense_problem(60, 2, loss="hard", kernel=kernel), "auto").status == "infeasible"


def test_unreachable_tol_is_stopped_with_an_accurate_solution():
    problem = make_dense_problem(100, 3)
    solution = sb.solve(problem, "auto", 1e-18)
    assert solution.status == "stopped" and sb.certify(problem, solution).gap < 1e-11


@pytest.mark.parametrize("problem", [make_text_problem(), make_dense_problem(200, 3, kernel="rbf")], ids=repr)
def test_initial_solution_and_path(problem):
    accurate, cold = sb.solve(problem, "auto", 1e-9), sb.solve(problem, "auto")
    assert sb.solve(problem, "auto", initial_solution=accurate).iterations <= cold.iterations / 4
    for C, solution in zip([2, 0.5, 1], solve_path(problem, [2, 0.5, 1], "auto"), strict=True):
        assert sb.certify(problem.replace(C=C), solution).gap <= 1e-6


@pytest.mark.parametrize(
    ("compute_gap", "expected_work"),
    [
        (lambda work: 1.0, 10),  # no progress
        (lambda work: 0.5**work, None),  # it needs a work of 20
        (lambda work: 0.877**work, None),  # 105 in all, but less than ipm's 100 remains when it may first switch
        (lambda work: 0.95**work, 10),
        (lambda work: max(0.5**work, 0.5**15), 25),  # a stall from 15 on
    ],
)
def test_switch_rule(compute_gap, expected_work):
    should_switch = SwitchRule(ipm_work=100, tol=1e-6)
    unconverged = (work for work in range(5, 1000, 5) if compute_gap(work) > 1e-6)
    switches = (work for work in unconverged if should_switch(work, compute_gap(work), lambda: np.ones(10, bool)))
    assert next(switches, None) == expected_work and should_switch.candidates is None


@pytest.mark.parametrize(
    ("ipm_work", "candidate_count", "expected_switch"), [(1e9, 1, True), (1e9, 6, False), (1e7, 1, False)]
)
def test_switch_to_few_candidates(ipm_work, candidate_count, expected_switch):
    """dcd's remaining work is half of `ipm_work`, which is for all 10 rows."""
    should_switch, candidates = SwitchRule(ipm_work, tol=1e-14), np.arange(10) < candidate_count
    assert should_switch(0.2 * ipm_work, 1e-4, lambda: candidates) == expected_switch
    assert (should_switch.candidates is candidates) == expected_switch


@pytest.mark.parametrize("settings", [{}, {"loss": "l2", "intercept": "none"}, {"formulation": "epsilon-svr"}], ids=str)
def test_ipm_on_candidates_is_accepted_only_if_certified(settings):
    problem = make_dense_problem(200, 3, sample_weight=np.linspace(1, 2, 200), **settings)
    support = np.abs(sb.solve(problem, "ipm", 1e-12).dual_coef) > 1e-7
    assert not support.all()
    assert sb.certify(problem, _try_ipm_on_candidates(problem, 1e-8, support)).gap <= 1e-8
    assert _try_ipm_on_candidates(problem, 1e-8, support & (np.arange(200) > 20)) is None
    assert _try_ipm_on_candidates(problem, 1e-8, problem.y == 1) is None
