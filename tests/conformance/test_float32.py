"""A solver that declares float32 is held to what rounding explains, and to no less."""

from dataclasses import replace

import numpy as np
import pytest
from helpers.seeded_bugs import CORRECT_SOLVER_PATH, convert_to_float32, write_seeded_bug

import svmbench as sb
from svmbench.analysis.reference import compute_reference
from svmbench.analysis.verdicts.claims import breaks_tolerance
from svmbench.analysis.verdicts.evaluation import evaluate_solution
from svmbench.analysis.verdicts.tolerance import Tolerance
from svmbench.conformance.case_runner import CaseRunner
from svmbench.conformance.session import run_conformance
from svmbench.regression.check.runner import run_check
from svmbench.report.findings import build_findings
from svmbench.report.summary import Summary
from svmbench.testing import assert_optimal

ROUNDED_OPTIMUM_PLUGIN = """
import numpy as np, svmbench as sb

def round_optimum(problem):
    optimum = sb.solve(problem, "smo", tol=1e-11)
    return sb.Solution(alpha=optimum.alpha.astype(np.float32), b=np.float32(optimum.b))

@sb.solver("declared", kernels={"linear", "rbf"}, precision="float32")
def declared(problem, tol):
    return round_optimum(problem)

@sb.solver("undeclared", kernels={"linear", "rbf"}, ladder=[1e-12])
def undeclared(problem, tol):
    return round_optimum(problem)

@sb.solver("iterative", kernels={"rbf"}, precision="float32")
def iterative(problem, tol):
    yield round_optimum(problem)

@sb.solver("accurate", kernels={"rbf"}, precision="float32", ladder=[1e-5, 1e-10])
def accurate(problem, tol):
    optimum = sb.solve(problem, "smo", tol=1e-11)
    return sb.Solution(alpha=optimum.alpha, b=optimum.b + (tol or 0) / 10)
"""


@pytest.fixture(scope="module")
def plugin_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("float32") / "rounded.py"
    path.write_text(ROUNDED_OPTIMUM_PLUGIN)
    return path


def make_problem(offset=0.0, **settings):
    rng = np.random.default_rng(0)
    y = np.resize([1, -1], 40)
    return sb.Problem(rng.normal(size=(40, 3)) + 0.5 * y[:, None] + offset, y, **settings)


def round_solution(solution):
    return sb.Solution(dual_coef=solution.dual_coef.astype(np.float32), b=np.float32(solution.b))


def evaluate_final_solution(problem, solution, precision):
    reference = compute_reference(problem)
    return evaluate_solution(problem, solution, reference, 1e-6, Tolerance.from_tol(1e-12), precision)


@pytest.mark.parametrize(
    "settings",
    [
        {"C": 1e3},
        {"C": 100, "loss": "l2", "kernel": "poly", "coef0": 1},
        {"loss": "hard", "kernel": "rbf"},
        {"formulation": "epsilon-svr", "C": 100, "kernel": "rbf"},
        {"formulation": "nu-svr", "C": 100},
        {"formulation": "nu-svc", "kernel": "rbf"},
        {"formulation": "one-class", "kernel": "rbf"},
    ],
    ids=str,
)
def test_optimum_of_rounded_data_passes_and_a_shifted_intercept_fails(settings):
    problem = make_problem(**settings)
    rounded_problem = problem.replace(X=problem.X.astype(np.float32))
    solution = round_solution(compute_reference(rounded_problem).solution.bind_problem(rounded_problem))
    evaluation = assert_optimal(problem, solution, tol=1e-12, precision="float32")
    assert evaluation.gap <= evaluation.applied_target < 0.01
    with pytest.raises(AssertionError, match="not optimal"):
        assert_optimal(problem, solution, tol=1e-12)
    with pytest.raises(AssertionError, match="not optimal"):
        assert_optimal(problem, replace(solution, b=solution.b + 0.3), precision="float32")


def test_multipliers_are_held_to_a_tighter_target_than_the_model():
    problem = sb.Problem([[1.0], [-1.0]], [1, -1], C=1e3)  # α = (½, ½), w = 1, b = 0 and the optimum is ½
    model_error = evaluate_final_solution(problem, sb.Solution([0.5, 0.5], w=[1], b=5e-8), "float32")
    dual_error = evaluate_final_solution(problem, sb.Solution([0.505, 0.505], w=[1]), "float32")
    assert model_error.gap == pytest.approx(1e-4, rel=1e-3) and dual_error.gap == pytest.approx(1e-4, rel=1e-3)
    assert (model_error.verdict, dual_error.verdict) == ("optimal", "inaccurate")


def test_error_over_one_percent_is_explained_but_not_optimal():
    problem = sb.Problem([[10_001.0], [9_999.0]], [1, -1], C=10)  # α = (½, ½) and b = −10,000
    solution = sb.Solution([np.nextafter(np.float32(0.5), np.float32(1)), 0.5], b=-1e4)
    assert evaluate_final_solution(problem, solution, "float64").verdict == "wrong"
    evaluation = evaluate_final_solution(problem, solution, "float32")
    assert evaluation.verdict == "inaccurate" and "float32 rounding can explain" in evaluation.message
    assert not breaks_tolerance(problem, solution, evaluation, "gap", 1e-6)


def test_model_without_multipliers_gets_no_allowance_for_kernel_values():
    problem = make_problem(offset=100)
    optimum = compute_reference(problem).solution.bind_problem(problem)
    solution = sb.Solution(w=optimum.w.astype(np.float32), b=np.float32(optimum.b))
    primal_target = assert_optimal(problem, solution, precision="float32").applied_target
    assert primal_target < assert_optimal(problem, optimum, precision="float32").applied_target / 10


def test_unknown_precision_is_refused():
    with pytest.raises(sb.SvmbenchError, match="unknown precision 'float16'"):
        assert_optimal(make_problem(), sb.Solution(w=[0, 0, 0]), precision="float16")


@pytest.mark.slow
def test_rounded_optimum_conforms_only_if_it_declares_float32(plugin_path):
    result = run_conformance(f"{plugin_path}:declared", budget=1, timeout=20, strict=True)
    assert result.status == 0 and "at float32 accuracy, conforms" in str(result)
    assert result.outcome_counts["skipped"] <= 2
    with CaseRunner(f"{plugin_path}:undeclared", timeout=20) as runner:
        (case,) = (case for case in runner.fixed_cases if case.name == "input/C=1e+06/l1-linear")
        assert runner.run_case(case).outcome == "wrong"


@pytest.mark.slow
def test_solver_with_rounded_data_and_kernel_fails_no_case(tmp_path):
    (tmp_path / "rounded.py").write_text(convert_to_float32(CORRECT_SOLVER_PATH.read_text()))
    assert run_conformance(tmp_path / "rounded.py", budget=1, timeout=20).status == 0


# The bugs with the smallest errors; benchmarks/regression_bugs.py --precision float32 runs all of them.
@pytest.mark.slow
@pytest.mark.parametrize("bug", ["c_off_by_a_thousandth", "b_rounded", "jitter_on_the_diagonal", "tolerance_ignored"])
def test_seeded_bug_is_detected_in_float32(bug, tmp_path):
    with CaseRunner(write_seeded_bug(bug, tmp_path, "float32"), timeout=20) as runner:
        assert any(runner.run_case(case).is_failure for case in runner.fixed_cases)


@pytest.mark.slow
def test_run_states_the_applied_target_and_times_only_proved_accuracy(plugin_path):
    results = sb.run(data=[make_problem(kernel="rbf", C=1e3)], solvers=[plugin_path], repeat=1, analyze=False)
    runs = results.runs.set_index("solver")
    assert runs.verdict.to_dict() == {
        "declared": "optimal", "undeclared": "inaccurate", "iterative": "optimal", "accurate": "optimal",
    }  # fmt: skip
    declared = runs.loc["declared"]
    assert declared.precision == "float32" and runs.applied_target["undeclared"] == 1e-6
    assert 1e-6 < declared.gap <= declared.applied_target and declared.seconds > 0
    assert f"float32 target {declared.applied_target:g}" in declared.message
    assert list(results.timings.query("target == 1e-6").dropna(subset="seconds").solver) == ["accurate"]
    summary = Summary(results)
    assert summary.solvers.set_index("solver").fastest["declared"] == 0
    assert "declared declares float32" in build_findings(summary)["Right"]


@pytest.mark.slow
def test_check_ignores_a_change_within_the_float32_target(tmp_path):
    def check_solver(source, **options):
        (tmp_path / "mine.py").write_text(source)
        solvers = [f"{tmp_path / 'mine.py'}:{name}" for name in ("accurate", "iterative")]
        suite = {"data": [make_problem(kernel="rbf", C=1e3)], "solvers": solvers}
        return run_check(suite, tmp_path / "baseline.tsv", timing=False, **options)

    assert check_solver(ROUNDED_OPTIMUM_PLUGIN, update=True).status == 0
    assert (tmp_path / "baseline.tsv").read_text().count("\toptimal\t") == 2
    assert check_solver(ROUNDED_OPTIMUM_PLUGIN.replace("(tol or 0) / 10", "3e-6")).status == 0
    assert check_solver(ROUNDED_OPTIMUM_PLUGIN.replace("(tol or 0) / 10", "1e-2")).status == 1
