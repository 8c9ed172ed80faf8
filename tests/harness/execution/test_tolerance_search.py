"""The order of calls and the resulting verdict, for simulated solvers."""

from itertools import cycle
from math import inf, isnan, nan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmbench.harness.execution.run_history import Candidate, RunHistory
from svmbench.harness.execution.tolerance_search import is_tightest, search_tolerance
from svmbench.harness.suite.schema import Settings
from svmbench.model.solver import DEFAULT_TOLERANCES
from svmbench.results.calls import CallRecord
from svmbench.results.timings import select_timed_calls


def simulate_run(simulate_call, status="optimal", refine=False, **settings):
    """`simulate_call(tol)` gives the gap and the seconds that a call needs."""
    history, settings = RunHistory(1e-6), Settings(refine=refine, **settings)

    def call_solver(tol, timeout):
        gap, seconds = simulate_call(tol)
        tightest = is_tightest(DEFAULT_TOLERANCES, tol)
        verdict = "optimal" if gap <= 1e-6 else "wrong" if tightest and gap > 0.01 else "inaccurate"
        repeat_index, is_completed = len(history.get_calls(tol)), seconds <= timeout
        call = CallRecord(tol, repeat_index, status, verdict, "", gap, seconds, seconds, None, 1, 1, None)
        if not is_completed:
            call = call._replace(status=None, verdict="timeout", gap=nan, seconds=timeout)
        history.add_call(Candidate(call, ({"gap": gap}, b"") if is_completed else None, {"gap": call.gap}, tightest))

    search_tolerance(DEFAULT_TOLERANCES, settings, history, call_solver)
    while repeated_call := history.find_call_to_repeat(settings.repeat):
        call_solver(repeated_call.tol, settings.timeout)
        search_tolerance(DEFAULT_TOLERANCES, settings, history, call_solver)
    return history


@given(factor=st.floats(1e-4, 1e5), power=st.sampled_from([0.7, 1, 2]), base=st.sampled_from([1e-3, 0.2, 1]))
def test_loosest_certified_tolerance_timed(factor, power, base):
    def simulate_call(tol):
        return (inf, base) if tol is None else (factor * tol**power, base * (1 + DEFAULT_TOLERANCES.index(tol)))

    row = simulate_run(simulate_call).build_row()
    certified = [tol for tol in DEFAULT_TOLERANCES if simulate_call(tol)[0] <= 1e-6]
    assert (row["verdict"] == "optimal") == bool(certified)
    if certified:
        assert (row["tol"], row["seconds"]) == (certified[0], simulate_call(certified[0])[1])


def test_only_slow_solver_skips_tolerances():
    slow, fast = (
        simulate_run(lambda tol, seconds=seconds: (100 * (tol or 1) * 0.9, seconds), repeat=1, defaults=False)
        for seconds in (1, 1e-3)
    )
    assert [call.tol for call in fast.calls] == list(DEFAULT_TOLERANCES[:7])
    assert len(slow.calls) < 6 and min(call.tol for call in slow.get_timed_calls()) >= 1e-8


@given(seconds=st.lists(st.floats(0, 30), min_size=10, max_size=10), gap=st.sampled_from([1e-5, 1e-2, inf]))
def test_uncertified_solver_costs_at_most_three_timeouts(seconds, gap):
    history = simulate_run(lambda tol: (gap, seconds[(*DEFAULT_TOLERANCES, None).index(tol)]), timeout=10)
    assert sum(call.seconds for call in history.calls) <= 30 + 1e-9


def test_defaults_timed_when_fastest():
    row = simulate_run(lambda tol: (1e-7, 1.0) if tol is None else (1e-9, 2.0), repeat=3).build_row()
    assert (row["tol"], row["seconds"], row["repeats"]) == (None, 1.0, 3)
    assert (row["gap"], row["timed_gap"], row["default_gap"]) == (1e-9, 1e-7, 1e-7)


def test_timeout_at_defaults_keeps_certified_tolerance():
    row = simulate_run(lambda tol: (0, inf) if tol is None else (1e-9, 1.0), repeat=5).build_row()
    assert (row["verdict"], row["seconds"], row["repeats"], row["default_status"]) == ("optimal", 1.0, 5, "timeout")
    assert "timeout at its defaults" in row["message"]


def test_timeout_in_repeat_refutes_tolerance():
    responses = iter([(1e-9, 1.0), (0, inf), (0, inf)])
    history = simulate_run(lambda tol: next(responses), repeat=5)
    row = history.build_row()
    assert (row["verdict"], row["repeats"], history.select_candidate().packed_solution) == ("timeout", 0, None)
    assert isnan(row["seconds"]) and row["message"] == "only 1 of 2 calls certified at tol=0.01"


@given(gaps=st.lists(st.sampled_from([0, 1e-9, 1e-7, 1e-7, 1e-4, 0.5, None]), min_size=1), repeat=st.integers(1, 5))
def test_row_consistent_for_any_gap_sequence(gaps, repeat):
    """None is a timeout."""
    responses = cycle((0, inf) if gap is None else (gap, 1e-3) for gap in gaps)
    history = simulate_run(lambda tol: next(responses), repeat=repeat)
    row, packed_solution = history.build_row(), history.select_candidate().packed_solution
    verdicts = {call.tol: {repeated.verdict for repeated in history.get_calls(call.tol)} for call in history.calls}
    assert (row["verdict"] == "optimal") == ({"optimal"} in verdicts.values()) == (row["seconds"] > 0)
    assert packed_solution[0]["gap"] == row["gap"] if packed_solution else row["verdict"] == "timeout"
    if row["verdict"] == "optimal":
        assert (verdicts[row["tol"]], row["repeats"]) == ({"optimal"}, repeat)
        assert row["gap"] <= row["timed_gap"] <= 1e-6
    else:
        assert not row["gap"] <= 1e-6
        assert DEFAULT_TOLERANCES[-1] in verdicts or any(
            "timeout" in tol_verdicts for tol_verdicts in verdicts.values()
        )


def test_best_solution_kept_after_timeout():
    history = simulate_run(lambda tol: (tol or 1, 0.01 if (tol or 1) >= 1e-4 else inf))
    row = history.build_row()
    assert (row["verdict"], row["gap"], history.select_candidate().packed_solution[0]["gap"]) == (
        "inaccurate",
        1e-4,
        1e-4,
    )
    assert isnan(row["seconds"]) and "timeout at tol=1e-05" in row["message"]


@pytest.mark.parametrize("seconds", [1e-3, 1, 30])
def test_false_success_reaches_tightest_tolerance(seconds):
    assert simulate_run(lambda tol: (0.5, seconds)).build_row()["verdict"] == "wrong"


def test_search_stops_at_solver_iteration_limit():
    assert len(simulate_run(lambda tol: (1e-3, 1), status="stopped", defaults=False, repeat=1).calls) == 2


@pytest.mark.parametrize(("seconds", "repeats"), [(1e-4, 7), (1, 3), (30, 1)])
def test_repeat_count_depends_on_call_time(seconds, repeats):
    assert simulate_run(lambda tol: (0, seconds)).build_row()["repeats"] == repeats


def simulate_power_law(tol, factor=3.0):
    """The gap is proportional to `tol`, and each power of ten doubles the time."""
    return (inf, 1e-3) if tol is None else (factor * tol, 0.01 * tol**-0.3)


@given(factor=st.floats(0.011, 1000), accuracy=st.sampled_from([1e-2, 1e-3, 1e-4, 1e-5, 1e-6]))
def test_refined_tolerance_within_factor_two_of_loosest_sufficient(factor, accuracy):
    history = simulate_run(lambda tol: simulate_power_law(tol, factor), refine=True, repeat=2, timeout=1000)
    timed_calls = select_timed_calls(history.calls, accuracy)
    assert len(timed_calls) == 2
    assert accuracy / factor / 2 <= timed_calls[0].tol <= accuracy / factor * (1 + 1e-9)


def test_no_refinement_where_no_time_could_be_saved():
    history = simulate_run(lambda tol: (3 * (tol or 1), 1e-3), refine=True, repeat=1, defaults=False)
    assert {call.tol for call in history.calls} <= set(DEFAULT_TOLERANCES)


def test_failure_at_refined_tolerance_keeps_declared_one():
    def simulate_call(tol):
        return simulate_power_law(tol) if tol in (*DEFAULT_TOLERANCES, None) else (0, inf)

    row = simulate_run(simulate_call, refine=True, repeat=1, timeout=10).build_row()
    assert (row["verdict"], row["tol"]) == ("optimal", 1e-7)


@given(seconds=st.floats(0.01, 3), factor=st.floats(0.01, 1e9))
def test_refinement_stays_within_search_budget(seconds, factor):
    def simulate_call(tol):
        return factor * tol, seconds * tol**-0.1

    history = simulate_run(simulate_call, refine=True, repeat=1, defaults=False, timeout=10)
    assert sum(call.seconds for call in history.calls) <= 20 + 1e-9


def test_stalled_solver_that_hangs_costs_no_full_timeout():
    history = simulate_run(lambda tol: (1e-3, inf if tol == 1e-12 else 0.01), repeat=1)
    assert [(call.tol, call.seconds) for call in history.calls if call.verdict == "timeout"] == [(1e-12, 2.0)]


def test_improving_solver_keeps_full_timeout():
    history = simulate_run(lambda tol: (1e5 * (tol or 1), 50 if tol == 1e-12 else 0.01), repeat=1)
    assert history.build_row()["verdict"] == "optimal"
