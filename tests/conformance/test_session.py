import shlex
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from helpers.seeded_bugs import BUGS, CORRECT_SOLVER_PATH, write_seeded_bug
from scipy import sparse

import svmbench as sb
from svmbench.analysis.reference import compute_reference
from svmbench.conformance.case import ConformanceCase, load_case, save_case
from svmbench.conformance.case_generation import build_fixed_cases, generate_random_cases
from svmbench.conformance.case_result import CaseResult
from svmbench.conformance.case_runner import CaseRunner
from svmbench.conformance.coverage import get_inconclusive_reason
from svmbench.conformance.session import run_conformance
from svmbench.conformance.shrinking import shrink_problem
from svmbench.registry import find_solver

LONG_TIMEOUTS = {"budget": 300, "timeout": 20}  # so that machine load changes no outcome
EXPECTED_CAUSES = {
    "rho_for_b": "b has the wrong sign",
    "b_zero_without_free_rows": "no support vector is free",
    "c_doubled": "2 C in place of C",
    "c_over_n": "C / n in place of C",
    "l2_without_the_half": "2 C in place of C",
    "c_off_by_a_thousandth": "1.001 C",
    "weights_ignored": "weights are ignored",
    "intercept_penalised": "intercept is penalised",
    "multipliers_grouped_by_class": "wrong order",
    "signed_multipliers": "alpha is signed",
    "w_without_labels": "w is not Σ α y x",
    "gamma_as_one_over_two_sigma_squared": "gamma = 0.15",
}
PLAIN_CASE = build_fixed_cases(find_solver(CORRECT_SOLVER_PATH))[0]

pytestmark = pytest.mark.slow


def write_plugin(directory, body, declarations=""):
    path = directory / "mine.py"
    header = f"import numpy as np, svmbench as sb\n@sb.solver('mine', {declarations})\ndef solve(problem, tol):\n"
    path.write_text(header + "".join(f"    {line}\n" for line in body.splitlines()))
    return path


def run_cli(*arguments, cwd=None):
    command = [sys.executable, "-m", "svmbench", *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd)


# These two take many seconds to shrink; benchmarks/regression_bugs.py runs them with the rest.
@pytest.mark.parametrize("bug", [bug for bug in BUGS if not bug.startswith(("endless", "rows_past"))])
def test_seeded_bug_is_detected_and_shrunk(bug, tmp_path):
    result = run_conformance(write_seeded_bug(bug, tmp_path), **LONG_TIMEOUTS)
    assert result.status == 1
    assert result.failures[0].result.case.problem.n <= 10
    if bug in EXPECTED_CAUSES:
        assert EXPECTED_CAUSES[bug] in result.failures[0].cause


@pytest.mark.parametrize("solver", ["smo", "ipm"])
def test_built_in_solvers_pass_every_fixed_case(solver):
    with CaseRunner(solver, threshold=1e-6, timeout=60) as runner:
        results = [runner.run_case(case) for case in build_fixed_cases(runner.solver)]
    assert [result.case.name for result in results if result.outcome not in ("right", "skipped")] == []
    assert sum(result.outcome == "skipped" for result in results) <= 2


CVXPY_BODY = """import cvxpy as cp
w, b = cp.Variable(problem.d), cp.Variable()
loss = cp.sum(cp.pos(1 - cp.multiply(problem.y, problem.X @ w + b)))
cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + problem.C * loss)).solve(solver="CLARABEL")
return sb.Solution(w=w.value, b=b.value)"""
# The far end of the interval of b, and another vertex of the optimal α where there is one.
OTHER_OPTIMUM_BODY = """optimum = sb.analyze(problem)
return sb.Solution((optimum.witnesses or [optimum.solution])[-1].alpha, optimum.solution.w, optimum.b_interval[1])"""


@pytest.mark.parametrize("body", [None, CVXPY_BODY, OTHER_OPTIMUM_BODY], ids=["textbook", "cvxpy", "other optimum"])
def test_correct_solvers_conform(body, tmp_path):
    with CaseRunner(write_plugin(tmp_path, body) if body else CORRECT_SOLVER_PATH, timeout=20) as runner:
        cases = [*build_fixed_cases(runner.solver), *islice(generate_random_cases(runner.solver, 0), 40)]
        outcomes = [runner.run_case(case).outcome for case in cases]
    assert not {"wrong", "stalled"} & set(outcomes) and outcomes.count("right") > 0.9 * len(cases)


def test_known_optima_and_relations_match_reference():
    cases = [case for case in build_fixed_cases(find_solver("smo")) if case.optimum is not None or case.base_problem]
    assert len({case.name.split("/")[1] for case in cases if case.name.startswith("relation")}) == 18
    for case in cases:
        expected = compute_reference(case.base_problem).objective if case.base_problem else case.optimum
        expected *= case.optimum_factor
        assert compute_reference(case.problem).objective == pytest.approx(expected, rel=1e-9), case.name


def test_cases_respect_solver_declarations(tmp_path):
    solver = find_solver(write_plugin(tmp_path, "pass"))
    problems = [case.problem for case in [*build_fixed_cases(solver), *islice(generate_random_cases(solver, 1), 100)]]
    assert {(problem.loss, problem.kernel, problem.intercept, problem.active.is_weighted) for problem in problems} == {
        ("l1", "linear", "free", False)
    }
    assert {1e-6, 1e6} <= {problem.C for problem in problems}
    for declarations in ("losses={'hard'}", "kernels={'sigmoid'}", "kernels={'precomputed'}, intercepts={'none'}"):
        solver = find_solver(write_plugin(tmp_path, "pass", declarations))
        assert build_fixed_cases(solver) and next(generate_random_cases(solver, 0))


def test_random_cases_are_determined_by_seed():
    checksums = [
        [case.problem.X.sum() for case in islice(generate_random_cases(find_solver(CORRECT_SOLVER_PATH), seed), 9)]
        for seed in (1, 1, 2)
    ]
    assert checksums[0] == checksums[1] != checksums[2]


@pytest.mark.parametrize(
    ("body", "outcome", "condition"),
    [
        ("return sb.Solution(w=np.zeros(problem.d), status='stopped')", "unconverged", "primal optimality"),
        ("return sb.Solution(w=np.zeros(problem.d))", "wrong", "primal optimality"),
        ("return sb.Solution(status='infeasible')", "wrong", "status"),
        # The error decreases with tol, but slowly.
        (
            "s = sb.solve(problem, 'ipm', 1e-12); return sb.Solution(w=s.w * (1 + 3 * tol**0.3), b=s.b)",
            "unconverged",
            None,
        ),
        ("s = sb.solve(problem, 'ipm', 1e-12); return sb.Solution(s.alpha / 2, s.w, s.b)", "wrong", None),
        ("s = sb.solve(problem, 'ipm', 1e-12); return sb.Solution(w=s.w, b=s.b + 0.003)", "stalled", None),
        ("return sb.Solution(w=np.resize([1e308, -1e308], problem.d))", "stalled", "primal optimality"),
        ("import os; os.abort()", "wrong", "no crash"),
        ("return None", "wrong", "no error"),
        ("raise sb.Unsupported('not today')", "skipped", ""),
    ],
)
def test_outcome_classification(tmp_path, body, outcome, condition):
    with CaseRunner(write_plugin(tmp_path, body), timeout=20) as runner:
        result = runner.run_case(PLAIN_CASE)
    assert result.outcome == outcome and condition in (None, result.condition)


def test_hang_affects_only_one_case(tmp_path):
    with CaseRunner(write_seeded_bug("endless_on_zero_curvature", tmp_path), timeout=1) as runner:
        conflict = ConformanceCase("conflict", sb.Problem([[1.0], [1.0], [2.0]], [1, -1, 1]))
        assert runner.run_case(conflict, retry_on_timeout=False).condition == "no hang"
        assert runner.run_case(PLAIN_CASE).outcome == "right"


def test_state_dependent_failure_is_diagnosed(tmp_path):
    body = "calls = globals().setdefault('calls', []); calls.append(1); s = sb.solve(problem, 'ipm', tol)\n"
    result = run_conformance(
        write_plugin(tmp_path, body + "return sb.Solution(w=s.w, b=s.b + (len(calls) > 12))"), **LONG_TIMEOUTS
    )
    assert "earlier calls" in result.failures[0].cause


def test_shrinking_reaches_minimal_problem():
    X = np.random.default_rng(0).normal(size=(40, 5))
    X[17, 3] = 99.123
    problem = sb.Problem(X, np.arange(40) % 2, sample_weight=np.arange(1, 41))
    shrunk = shrink_problem(problem, lambda candidate: candidate.X.max() > 50, lambda: False)
    assert (shrunk.n, shrunk.d, shrunk.X.max(), shrunk.is_weighted) == (2, 1, 99, False)


def test_saved_case_round_trip_and_format_versions(tmp_path):
    X = sparse.csr_array(np.random.default_rng(0).normal(size=(3, 2)))
    problem = sb.Problem(X, [1, -1, 1], "l2", 1 / 3, "poly", gamma=0.1, sample_weight=[1, 0.7, 0])
    save_case(ConformanceCase("mine", problem), tmp_path / "case.json")
    loaded = load_case(tmp_path / "case.json").problem
    assert loaded.settings == problem.settings and loaded.is_sparse
    assert (loaded.X != X).nnz == 0 and loaded.weights.tolist() == [1, 0.7, 0]
    format_1_text = """{"format": 1, "case": "c", "settings": {"loss": "hard"}, "defaults": false, "leeway": 1,
        "sparse": false, "y": [1, -1], "X": [[1], [0]]}"""
    (tmp_path / "first.json").write_text(format_1_text)
    assert load_case(tmp_path / "first.json").problem.loss == "hard"
    (tmp_path / "first.json").write_text(format_1_text.replace('"format": 1', '"format": 2'))
    with pytest.raises(sb.SvmbenchError, match="format is 2"):
        load_case(tmp_path / "first.json")


def test_replay_command_fails_until_bug_is_fixed(tmp_path):
    path = write_seeded_bug("rho_for_b", tmp_path)
    process = run_cli("conform", path.name, cwd=tmp_path)
    assert process.returncode == 1
    _, *command = shlex.split(process.stdout.partition("reproduce")[2].splitlines()[0])
    replay = run_cli(*command, cwd=tmp_path)
    assert replay.returncode == 1 and "1 wrong" in replay.stdout
    Path(path).write_text(CORRECT_SOLVER_PATH.read_text())
    assert run_cli(*command, cwd=tmp_path).returncode == 0


def test_exit_statuses_without_wrong_solution(tmp_path):
    path = write_plugin(tmp_path, "return sb.Solution(status='stopped')")
    assert run_cli("conform", path, "--budget", "2").returncode == 4
    assert run_conformance(path, budget=2, strict=True).status == 1
    path.write_text("import absent_module")
    for arguments in ([path], ["smoo"], ["smo", "--replay", path], ["smo", "--budget", "0"]):
        process = run_cli("conform", *arguments)
        assert (process.returncode, process.stderr.count("\n")) == (2, 1)


def test_fixed_cases_ignore_budget(tmp_path):
    # A budget that has expired before the second case stands for a solver of any slowness.
    path = write_plugin(tmp_path, "return sb.solve(problem, 'ipm', tol)")
    result = run_conformance(path, budget=1e-9, timeout=20)
    assert (result.status, result.not_run_count) == (0, 0)
    assert [case_result.case.name for case_result in result.case_results] == [
        case.name for case in build_fixed_cases(find_solver(path))
    ]
    assert (
        run_conformance(write_seeded_bug("sparse_values_taken_as_one", tmp_path), budget=1e-9, timeout=20).status == 1
    )


@pytest.mark.parametrize("statement", ["return sb.Solution(status='stopped')", "raise sb.Unsupported('too large')"])
def test_solver_right_on_few_cases_is_inconclusive(tmp_path, statement):
    path = write_plugin(tmp_path, f"if problem.n > 4: {statement}\nreturn sb.solve(problem, 'ipm', tol)")
    result = run_conformance(path, budget=1, timeout=20)
    assert result.outcome_counts["right"] > 0 and result.status == 4
    assert "mine is inconclusive (right on" in str(result) and "conforms" not in str(result)


@pytest.mark.parametrize(
    ("counts", "is_conclusive"),
    [
        ({"right": 75, "unconverged": 25}, True),
        ({"right": 74, "unconverged": 13, "imprecise": 13}, False),
        ({"right": 25, "skipped": 75}, True),
        ({"right": 24, "skipped": 76}, False),
        ({"right": 1}, True),
        ({}, False),
    ],
)
def test_required_number_of_right_cases(counts, is_conclusive):
    results = [CaseResult(PLAIN_CASE, outcome) for outcome, count in counts.items() for _ in range(count)]
    assert (get_inconclusive_reason(results) is None) == is_conclusive
