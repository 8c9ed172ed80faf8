"""`run`, `verify` and `conform` classify the same solutions as wrong."""

import pytest

import svmbench as sb
from svmbench.conformance.case import ConformanceCase
from svmbench.conformance.case_runner import CaseRunner


@sb.solver("scaled", ladder=[1e-9])
def solve_scaled(problem, tol, factor):
    """The optimum of the rows x = ±1 is w = 1."""
    return sb.Solution(w=[factor])


@pytest.mark.parametrize(
    ("C", "factor", "is_wrong"), [(1, 1.002, False), (1, 1.02, True), (1e6, 0.9995, False), (1e6, 0.95, True)]
)
def test_every_command_applies_the_same_rule(C, factor, is_wrong):
    problem, solver = sb.Problem([[1.0], [-1.0]], [1, -1], C=C), solve_scaled.with_options(factor=factor)
    expected_verdict = "wrong" if is_wrong else "inaccurate"
    assert sb.run(data=problem, solvers=[solver], analyze=False).runs.verdict[0] == expected_verdict
    assert sb.verify(solver(problem), problem.X, problem.y).verdict == expected_verdict
    with CaseRunner(solver, timeout=20) as runner:
        assert (runner.run_case(ConformanceCase("two rows", problem)).outcome == "wrong") == is_wrong
