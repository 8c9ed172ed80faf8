"""`conform` on the formulations other than C-SVC."""

import zlib
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
import pytest
from helpers.seeded_bugs import FORMULATION_BUGS, FORMULATIONS_SOLVER_PATH, write_seeded_bug

import svmbench as sb
from svmbench.conformance.case import ConformanceCase, load_case, save_case
from svmbench.conformance.case_generation import build_fixed_cases, generate_random_cases
from svmbench.conformance.case_result import CaseResult
from svmbench.conformance.case_runner import CaseRunner
from svmbench.conformance.coverage import get_inconclusive_reason
from svmbench.conformance.failure_report import diagnose_failure
from svmbench.conformance.session import run_conformance
from svmbench.conformance.shrinking import shrink_problem
from svmbench.registry import find_solver

FORMULATIONS = ["epsilon-svr", "nu-svr", "nu-svc", "one-class"]
TIMEOUT = 60  # so that machine load changes no outcome
# A fixed case that exposes each bug, and its diagnosis. benchmarks/regression_bugs.py runs the whole of `conform`.
EXPECTED_FAILURES = {
    "svr_dual_coef_negated": ("input/plain/epsilon-svr-l1-rbf", "dual_coef has the wrong sign"),
    "epsilon_as_tube_width": ("input/plain/epsilon-svr-l2-linear", "epsilon / 2"),
    "zero_epsilon_taken_as_default": ("input/epsilon=0/epsilon-svr-l1-linear", "the default, 0.1"),
    "nu_svr_sum_without_c": ("input/plain/nu-svr-l1-linear", "C is left out of Σα"),
    "weights_left_out_of_the_sum": ("input/row-weights/nu-svc-l1-rbf", "weights are left out of Σα"),
    "one_class_sum_truncated": ("input/plain/one-class-l1-rbf", "0.95238 nu"),
    "nu_level_from_one_sign": ("input/plain/nu-svc-l1-linear", "b is off by rho"),
    "level_infinite_with_all_at_bound": ("input/nu=1/one-class-l1-linear", "only b is wrong"),
    "epsilon_ignored": ("input/plain/epsilon-svr-l1-linear", "epsilon is ignored"),
    "epsilon_left_out_of_b": ("input/plain/epsilon-svr-l1-linear", "b is off by epsilon"),
    "svr_dual_coef_unsigned": ("input/plain/nu-svr-l1-rbf", "dual_coef has no sign"),
    "svr_c_over_n": ("input/plain/epsilon-svr-l1-linear", "C / n in place of C"),
    "svr_targets_cast_to_integers": ("input/plain/nu-svr-l1-linear", "truncated to integers"),
    "nu_svc_sum_halved_twice": ("input/plain/nu-svc-l1-rbf", "nu / 2 in place of nu"),
    "nu_svc_b_not_divided_by_rho": ("input/plain/nu-svc-l1-linear", "only one of them is divided by rho"),
    "nu_not_multiplied_by_n": ("input/plain/one-class-l1-rbf", "nu / n in place of nu"),
    "one_class_scaled_to_unit_sum": ("input/plain/one-class-l1-rbf", "scaled to Σα = 1;"),
    "one_class_rho_for_b": ("input/plain/one-class-l1-linear", "b has the wrong sign"),
    "weights_left_out_of_the_bounds": ("input/row-weights/one-class-l1-rbf", "left out of the bounds"),
}
ITERATIVE_PLUGIN = f"""
import svmbench as sb

@sb.solver("mine", formulations={FORMULATIONS})
def solve(problem, tol, factor=1):
    optimum = sb.solve(problem.replace(nu=problem.nu * factor, epsilon=problem.epsilon * factor), "piqp", 1e-10)
    for iteration in range(100):
        yield sb.Solution(w=optimum.w + 0.1**iteration, b=optimum.b)
"""


def declare_solver(**declarations):
    return sb.solver("mine", **declarations)(lambda problem, tol: None)


@cache
def get_textbook_cases():
    return {case.name: case for case in build_fixed_cases(find_solver(FORMULATIONS_SOLVER_PATH))}


def test_every_bug_has_an_expected_failure():
    assert EXPECTED_FAILURES.keys() == FORMULATION_BUGS.keys()


@pytest.mark.parametrize("bug", EXPECTED_FAILURES)
def test_seeded_bug_is_detected_and_diagnosed(bug, tmp_path):
    case_name, cause = EXPECTED_FAILURES[bug]
    with CaseRunner(write_seeded_bug(bug, tmp_path), timeout=TIMEOUT) as runner:
        result = runner.run_case(get_textbook_cases()[case_name])
    assert result.is_failure and cause in diagnose_failure(result, runner.threshold)


def test_correct_solver_passes_the_cases_that_expose_the_bugs():
    with CaseRunner(FORMULATIONS_SOLVER_PATH, timeout=TIMEOUT) as runner:
        for case_name in {case_name for case_name, _ in EXPECTED_FAILURES.values()}:
            assert runner.run_case(get_textbook_cases()[case_name]).outcome == "right", case_name


def test_c_svc_cases_do_not_depend_on_other_formulations():
    def list_names(formulations):
        cases = build_fixed_cases(replace(find_solver("ipm"), formulations=frozenset(formulations)))
        return [case.name for case in cases if case.problem.formulation == "c-svc"], len(cases)

    (names, case_count), (names_among_all, total_count) = list_names(["c-svc"]), list_names(["c-svc", *FORMULATIONS])
    assert names == names_among_all and total_count < 2.1 * case_count
    # Users' test selections and expected failures refer to these ids.
    assert zlib.crc32(" ".join(case.name for case in build_fixed_cases(declare_solver())).encode()) == 2819499054


@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_single_formulation_gets_every_kind_of_case(formulation):
    solver = declare_solver(formulations={formulation}, kernels={"linear", "rbf"})
    cases = [*build_fixed_cases(solver), *islice(generate_random_cases(solver, 0), 10)]
    assert {case.problem.formulation for case in cases} == {formulation}
    assert len({case.name for case in cases}) == len(cases)
    assert {case.name.split("/")[0] for case in cases} == {"input", "default-tolerance", "known", "relation", "random"}
    kernel_counts = Counter(case.problem.kernel for case in cases)
    assert min(kernel_counts["linear"], kernel_counts["rbf"]) > 25


def test_declarations_without_a_valid_problem_give_no_case():
    solver = declare_solver(formulations={"nu-svc"}, losses={"l2"})
    assert build_fixed_cases(solver) == list(generate_random_cases(solver, 0)) == []


def test_each_attempted_formulation_needs_enough_right_cases():
    def get_reason(one_class_outcome):
        return get_inconclusive_reason(
            [
                CaseResult(case, one_class_outcome if case.problem.formulation == "one-class" else "right")
                for case in get_textbook_cases().values()
            ]
        )

    assert "fixed one-class cases" in get_reason("unconverged")
    assert get_reason("right") is get_reason("skipped") is None


@pytest.mark.parametrize(
    ("statement", "outcome"),
    [
        ("raise ValueError('rho is 0')", "unconverged"),
        ("return sb.Solution(status='stopped')", "unconverged"),
        ("return sb.Solution(w=[0.005, 0])", "imprecise"),
        ("return sb.Solution(w=[5, 5])", "wrong"),
    ],
)
def test_zero_optimum_fails_a_solver_only_by_the_verdict(statement, outcome, tmp_path):
    path = tmp_path / "mine.py"
    header = "import svmbench as sb\n@sb.solver('mine', formulations={'one-class'})\ndef solve(problem, tol):\n"
    path.write_text(f"{header}    {statement}")
    with CaseRunner(path, timeout=TIMEOUT) as runner:
        assert runner.run_case(get_textbook_cases()["known/origin-inside-hull/one-class-l1-linear"]).outcome == outcome


@pytest.mark.parametrize(("factor", "outcome", "cause"), [(1, "right", ""), (0.5, "wrong", " / 2")])
def test_iterative_solver_is_classified_by_its_limit(factor, outcome, cause, tmp_path):
    (path := tmp_path / "mine.py").write_text(ITERATIVE_PLUGIN)
    with CaseRunner(f"{path}:mine[factor={factor}]", timeout=TIMEOUT) as runner:
        for formulation in FORMULATIONS:
            result = runner.run_case(get_textbook_cases()[f"input/plain/{formulation}-l1-linear"])
            assert result.outcome == outcome and cause in (result.cause or ""), formulation


@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_saved_case_round_trip(formulation, tmp_path):
    problem = get_textbook_cases()[f"input/row-weights/{formulation}-l1-rbf"].problem
    save_case(ConformanceCase("mine", problem), tmp_path / "case.json")
    loaded = load_case(tmp_path / "case.json").problem
    assert loaded.settings == problem.settings
    assert all(np.array_equal(getattr(loaded, name), getattr(problem, name)) for name in ("X", "y", "weights"))


def test_shrinking_rounds_targets():
    problem = sb.Problem(np.eye(4), [0.12, 7.77, -0.3, 1.5], formulation="nu-svr")
    assert shrink_problem(problem, lambda candidate: candidate.y.max() > 5, lambda: False).y.tolist() == [8]


def test_failure_is_shrunk_saved_and_replayed(tmp_path):
    path = write_seeded_bug("epsilon_left_out_of_b", tmp_path)
    failure = run_conformance(path, budget=300, timeout=TIMEOUT, out=tmp_path).failures[0]
    assert failure.result.case.problem.n <= 4 and "formulation='epsilon-svr'" in str(failure)
    assert run_conformance(path, replay=[failure.path], timeout=TIMEOUT).status == 1
    assert run_conformance(FORMULATIONS_SOLVER_PATH, replay=[failure.path], timeout=TIMEOUT).status == 0
