"""`initial_solution` and `solve_path`, as a solver's function and as a user see them."""

import numpy as np
import pytest
from scipy import sparse

import svmbench as sb

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 3))
Y = np.sign(X[:, 0] + RNG.normal(size=40))
WEIGHTS = np.arange(40) % 4 > 0
DECLARATIONS = {"weights": True, "kernels": ["linear", "rbf"], "formulations": ["c-svc", "epsilon-svr"]}


def make_recording_solver(**declarations):
    """A solver with a warm start, and the list of the (problem, initial_solution) that it receives."""
    calls = []

    @sb.solver("recording", **DECLARATIONS, **declarations)
    def solver(problem, tol, initial_solution=None, scale=1):
        calls.append((problem, initial_solution))
        return sb.Solution(np.full(problem.form.signs.shape, scale * problem.C), b=problem.C)

    return solver, calls


@pytest.mark.parametrize("formulation", ["c-svc", "epsilon-svr"])
@pytest.mark.parametrize("name", ["alpha", "dual_coef"])
def test_initial_solution_is_mapped_to_active_rows(formulation, name):
    solver, calls = make_recording_solver()
    problem = sb.Problem(sparse.csr_array(X), Y, formulation=formulation, sample_weight=WEIGHTS)
    previous = sb.solve(sb.Problem(X, Y, formulation=formulation), "smo")
    sb.solve(problem, solver, initial_solution=sb.Solution(**{name: getattr(previous, name)}, b=previous.b))
    [(received_problem, received)] = calls
    assert received.problem is received_problem and received.b == previous.b
    np.testing.assert_array_equal(received.dual_coef, previous.dual_coef[WEIGHTS])
    np.testing.assert_array_equal(received.alpha, previous.alpha.reshape(-1, 40)[:, WEIGHTS].ravel())


def test_solver_cannot_modify_callers_initial_solution():
    solver, calls = make_recording_solver()
    previous = sb.solve(sb.Problem(X, Y), "smo")
    sb.solve(sb.Problem(X, Y), solver, initial_solution=previous)
    for name in ("alpha", "dual_coef", "w"):
        assert not np.shares_memory(getattr(calls[0][1], name), getattr(previous, name))


@pytest.mark.parametrize(
    ("initial_solution", "message"),
    [
        (np.zeros(40), "must be a svmbench.Solution, not ndarray"),
        (sb.Solution(np.zeros(39)), r"alpha has the shape \(39,\), not \(40,\)"),
        (sb.Solution(w=np.zeros(4)), r"w has the shape \(4,\), not \(3,\)"),
        (sb.Solution(), "needs alpha or dual_coef"),
        (sb.Solution(np.zeros(40), b=np.nan), "NaN or infinity"),
    ],
)
def test_invalid_initial_solution_is_rejected(initial_solution, message):
    with pytest.raises(sb.SvmbenchError, match=message):
        sb.solve(sb.Problem(X, Y), make_recording_solver()[0], initial_solution=initial_solution)


def test_solver_without_parameter_rejects_initial_solution():
    with pytest.raises(sb.SvmbenchError, match="libsvm has no warm start"):
        sb.solve(sb.Problem(X, Y), "libsvm", initial_solution=sb.Solution(np.zeros(40)))


def test_initial_solution_is_not_an_option():
    solver, _ = make_recording_solver()
    assert [parameter.name for parameter in solver.option_parameters] == ["scale"]
    with pytest.raises(sb.SvmbenchError, match="not an option of recording"):
        sb.solve(sb.Problem(X, Y), "recording[initial_solution=1]")


def test_path_starts_each_C_from_previous_solution():
    solver, calls = make_recording_solver()
    problem = sb.Problem(X, Y)
    solutions = sb.solve_path(problem, np.array([10, 0.1, 1, 10]), solver)
    assert [(solution.problem.C, solution.b) for solution in solutions] == [(10, 10), (0.1, 0.1), (1, 1), (10, 10)]
    assert [(call.C, initial and initial.b) for call, initial in calls] == [(0.1, None), (1, 0.1), (10, 1)]
    assert all(solution.problem.X is problem.X for solution in solutions)


def test_path_starts_cold_after_malformed_solution():
    solver, calls = make_recording_solver()
    sb.solve_path(sb.Problem(X, Y), [1, 2], solver, scale=np.nan)
    assert [initial for _, initial in calls] == [None, None]


def test_path_function_receives_shared_active_rows_and_options():
    received = []

    def solve_path(problems, tol, scale):
        received.extend(problems)
        for problem in problems:
            yield sb.Solution(np.full(problem.n, scale * problem.C), b=tol)

    solver, calls = make_recording_solver(path=solve_path)
    problem = sb.Problem(sparse.csr_array(X), Y, sample_weight=WEIGHTS)
    solutions = sb.solve_path(problem, [2, 1], solver, 0.5, scale=3)
    assert not calls and [problem.C for problem in received] == [1, 2]
    assert received[0].X is received[1].X and received[0].X.shape == (30, 3) and not received[0].is_sparse
    np.testing.assert_array_equal([solution.alpha for solution in solutions], [6 * WEIGHTS, 3 * WEIGHTS])
    assert solutions[0].b == 0.5 and sb.solve_path(problem, [], solver) == []


def test_path_function_that_ends_early_is_an_error():
    solver, _ = make_recording_solver(path=lambda problems, tol: [sb.Solution(np.zeros(40))])
    with pytest.raises(sb.SvmbenchError, match=r"no svmbench\.Solution for problem 2 of 2"):
        sb.solve_path(sb.Problem(X, Y), [1, 2], solver)


@pytest.mark.parametrize(("solver", "tol"), [("smo", 1e-8), ("libsvm", 1e-8)])
def test_every_point_of_path_is_certified(solver, tol):
    problem = sb.Problem(X, Y, kernel="rbf", sample_weight=WEIGHTS)
    C_values = [1, 10, 0.1]
    for C, solution in zip(C_values, sb.solve_path(problem, C_values, solver, tol), strict=True):
        assert sb.certify(problem.replace(C=C), solution).gap <= 1e-6


def test_iterative_solver_is_warm_started_along_path():
    initial_solutions = []

    @sb.solver("generator")
    def solver(problem, tol, initial_solution=None):
        initial_solutions.append(initial_solution)
        yield sb.solve(problem, "smo", 1e-9)

    first, second = sb.solve_path(sb.Problem(X, Y), [1, 2], solver)
    assert first.status == second.status == "optimal" and initial_solutions[0] is None
    np.testing.assert_array_equal(initial_solutions[1].alpha, first.alpha)


@pytest.mark.parametrize(
    ("settings", "C_values", "message"),
    [
        ({}, 1.0, "must be a sequence"),
        ({}, [1, -1], "C must be"),
        ({"loss": "hard"}, [1], "does not depend on"),
        ({"formulation": "nu-svc"}, [1], "does not depend on"),
    ],
)
def test_invalid_path_is_rejected(settings, C_values, message):
    with pytest.raises(sb.SvmbenchError, match=message):
        sb.solve_path(sb.Problem(X, Y, **settings), C_values, "smo")
