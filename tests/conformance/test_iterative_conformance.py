"""`conform` on generators and on solvers with an iteration limit. Each ends by itself, so no outcome needs a clock."""

import json
from dataclasses import replace

import pytest
from helpers import first_order_solvers, iterative_solvers

import svmbench as sb
from svmbench.conformance.case import ConformanceCase, load_case, save_case
from svmbench.conformance.case_result import CaseResult
from svmbench.conformance.case_runner import CaseRunner
from svmbench.conformance.coverage import get_inconclusive_reason
from svmbench.conformance.session import run_conformance

METHODS = first_order_solvers.__file__
TIMEOUT = 60  # so that machine load changes no outcome

pytestmark = pytest.mark.slow


def run_cases(spec, *prefixes, iteration_count=None, threshold=1e-5, timeout=TIMEOUT):
    """The first fixed case whose name starts with each prefix; without prefixes, all fixed cases."""
    with CaseRunner(spec, threshold, timeout) as runner:
        selected = [next(case for case in runner.fixed_cases if case.name.startswith(prefix)) for prefix in prefixes]
        cases = selected or runner.fixed_cases
        return [runner.run_case(replace(case, iteration_count=iteration_count)) for case in cases]


def write_plugin(directory, source):
    path = directory / "mine.py"
    path.write_text(f"import numpy as np, svmbench as sb\n{source}")
    return path


@pytest.mark.parametrize("method", ["pegasos", "sdca", "descent", "sgd_classifier"])
def test_correct_method_is_right_on_most_cases_and_wrong_on_none(method):
    results = run_cases(f"{METHODS}:{method}", iteration_count=1000, threshold=1e-2)
    assert not [result.case.name for result in results if result.is_failure]
    assert get_inconclusive_reason(results) is None


@pytest.mark.parametrize("options", ["step_factor=1e-6", "step_factor=0.01,decay=1", "step_factor=0"])
def test_slow_method_near_optimum_of_smaller_cost_is_unconverged(options):
    results = run_cases(f"{METHODS}:descent[epochs=2000,{options}]", "input/plain", "input/no-free-vector")
    assert [result.outcome for result in results] == ["unconverged"] * 2


@pytest.mark.parametrize(
    ("solver", "case_name", "cause"),
    [
        ("sdca[bug=half_C]", "input/plain", "C / 2 in place of C"),
        ("sdca[bug=double_C]", "input/no-free-vector", "2 C in place of C"),
        ("sdca[bug=C_over_n]", "input/plain", "C / n in place of C"),
        ("sdca[bug=l2]", "input/plain", "it solves the l2 problem"),
        ("sdca[bug=squared_hinge]", "input/plain", "squared hinge"),
        ("sdca[bug=no_weights]", "input/class-weights", "weights are ignored"),
        ("descent[bug=penalized_intercept]", "input/one-positive", "intercept is penalised"),
        ("descent[bug=no_intercept]", "input/plain", "intercept is left out"),
        ("pegasos[bug=half_C]", "input/no-free-vector", "C / 2 in place of C"),
        ("pegasos[bug=C_over_n]", "input/plain", "C / n in place of C"),
        ("sgd_classifier[bug=no_intercept]", "input/plain", "intercept is left out"),
    ],
)
def test_convergence_to_another_optimum_is_wrong(solver, case_name, cause):
    (result,) = run_cases(f"{METHODS}:{solver}", case_name, iteration_count=3000)
    assert result.outcome == "wrong" and cause in result.cause


def test_passing_the_optimum_within_a_loose_threshold_is_not_right():
    (result,) = run_cases(f"{METHODS}:descent[bug=double_C,epochs=3000]", "input/no-free-vector", threshold=1e-2)
    assert result.outcome == "wrong" and "2 C" in result.cause


@pytest.mark.parametrize(
    ("iterate", "outcome", "cause"),
    [
        ("sb.Solution(w=optimum.w, b=-optimum.b)", "wrong", "b has the wrong sign"),
        ("sb.Solution(w=optimum.w + [0.5, -0.9, 0.7], b=optimum.b)", "unconverged", ""),
        ("sb.Solution(w=optimum.w, b=optimum.b + 0.003)", "imprecise", ""),
        ("sb.Solution(status='stopped')", "unconverged", ""),
        ("sb.Solution(status='infeasible')", "wrong", ""),
        ("sb.Solution(w=optimum.w[1:])", "wrong", ""),
    ],
)
def test_generator_that_ends_early_is_classified(tmp_path, iterate, outcome, cause):
    source = "@sb.solver('mine')\ndef solve(problem, tol):\n    optimum = sb.solve(problem, 'ipm', 1e-10)\n"
    (result,) = run_cases(write_plugin(tmp_path, f"{source}    yield from [{iterate}] * 5"), "input/plain")
    assert result.outcome == outcome and cause in (result.cause or "")


@pytest.mark.parametrize(
    ("fault", "condition"),
    [("diverge", "well-formed"), ("tuple", "no error"), ("raise", "no error"), ("hang", "no hang")],
)
def test_fault_after_valid_iterates_is_wrong(fault, condition):
    spec = f"{iterative_solvers.__file__}:faulty[fault={fault}]"
    (result,) = run_cases(spec, "input/plain", timeout=1 if fault == "hang" else TIMEOUT)
    assert (result.outcome, result.condition) == ("wrong", condition)


@pytest.mark.parametrize("keyword", ["return", "yield"])
def test_seeds_differ_between_cases_and_saved_failure_has_its_seed(tmp_path, keyword):
    source = f"@sb.solver('mine')\ndef solve(problem, tol, seed=0):\n    assert seed % 3, seed\n    {keyword} "
    path = write_plugin(tmp_path, source + "sb.solve(problem, 'ipm', 1e-10)")
    result = run_conformance(path, budget=1e-9, timeout=TIMEOUT, out=tmp_path)
    assert len({case_result.case.seed for case_result in result.case_results}) == len(result.case_results)
    (failure,) = result.failures
    fields = json.loads(failure.path.read_text())
    assert str(fields["seed"]) in failure.result.detail
    assert run_conformance(path, replay=[failure.path], timeout=TIMEOUT).status == 1
    failure.path.write_text(json.dumps(fields | {"seed": 1}))
    assert run_conformance(path, replay=[failure.path], timeout=TIMEOUT).status == 0
    failure.path.write_text(json.dumps(fields | {"seed": "1"}))
    with pytest.raises(sb.SvmbenchError, match="seed must be an integer"):
        load_case(failure.path)


def test_saved_failure_is_replayed_to_the_same_iterate(tmp_path):
    spec = f"{METHODS}:pegasos[bug=half_C]"
    (original,) = run_cases(spec, "input/no-free-vector", iteration_count=3000)
    save_case(original.case, tmp_path / "case.json")
    result = run_conformance(spec, replay=[tmp_path / "case.json"])
    assert result.status == 1 and "C / 2" in str(result)
    assert result.case_results[0].detail == original.detail


@pytest.mark.parametrize(
    ("error", "advice"), [(3e-4, "--threshold=0.001"), (8e-4, "--threshold=0.01"), (0.02, "raise --timeout")]
)
def test_inconclusive_reason_suggests_threshold(error, advice):
    case = ConformanceCase("mine", sb.Problem([[0], [1]], [-1, 1]))
    results = [CaseResult(case, "unconverged", error=case_error) for case_error in (1e-4, error, error, 5.0)]
    assert advice in get_inconclusive_reason(results)
