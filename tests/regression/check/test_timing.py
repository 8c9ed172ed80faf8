"""Which times `check` compares, and how it reports the others."""

import copy
import re
from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd
import pytest

import svmbench as sb
from svmbench.regression.check import exports
from svmbench.regression.check.accuracy import loosen_tolerance
from svmbench.regression.check.baseline import Baseline
from svmbench.regression.check.directory_comparison import compare_results
from svmbench.regression.check.runner import run_check

# On x = ±1 with C = 1 the optimum is w = 1, and w = 1 + error has a gap of about twice the error.
PROBLEM = sb.Problem([[1.0], [-1.0]], [1, -1])
PLUGIN = """
import time
import svmbench as sb

@sb.solver({name!r}, ladder={tolerances})
def solve(problem, tol):
    tol = tol or 1e-2
    time.sleep({seconds})
    return sb.Solution(w=[1 + {error}], b=0.0)
"""
TOLERANCES = [1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7]
STALLED_ERROR = "max(tol, 1e-4)"

pytestmark = pytest.mark.slow


def write_plugin(directory, error, seconds="0", tolerances=TOLERANCES, name="mine"):
    path = directory / f"{name}.py"
    path.write_text(PLUGIN.format(name=name, tolerances=tolerances, seconds=seconds, error=error))
    return path


def make_suite(*solvers):
    return {"data": [PROBLEM], "solvers": list(solvers)}


def write_baseline(path, suite):
    """With a threshold far above any noise, and far below a sleep in a call that takes microseconds."""
    assert run_check(suite, path, update=True).status == 0
    path.write_text(path.read_text().replace("\t1.25", "\t10"))


def get_kinds(result):
    return {change.solver: change.kind for change in result.changes}


def test_baseline_catches_slowdown_of_solver_that_misses_the_target(tmp_path):
    path, suite = tmp_path / "baseline.tsv", make_suite(write_plugin(tmp_path, STALLED_ERROR))
    write_baseline(path, suite)
    (entry,) = Baseline.read(path).entries.values()
    assert entry.verdict == "inaccurate" and entry.time > 0
    assert run_check(suite, path).status == 0
    write_plugin(tmp_path, STALLED_ERROR, seconds="0.02")
    assert run_check(suite, path).status == 3


def test_baseline_times_are_compared_at_the_baseline_accuracy(tmp_path):
    path, suite = tmp_path / "baseline.tsv", make_suite(write_plugin(tmp_path, "max(tol, 1e-3)"))
    write_baseline(path, suite)
    # Slow at 1e-2, which makes the harness skip 1e-3; and slow where it is more accurate than it was.
    write_plugin(tmp_path, "(1e-3 if 1e-4 <= tol <= 1e-3 else tol)", seconds="0 if tol == 1e-3 else 0.11")
    result = run_check(suite, path)
    assert (result.status, get_kinds(result), len(result.compared_ratios)) == (0, {"mine": "better"}, 1)

    write_plugin(tmp_path, "1e-5", seconds="0.02")
    result = run_check(suite, path)
    assert (result.status, get_kinds(result)) == (4, {"mine": "untimed"})
    assert "no two calls have the same accuracy" in str(result)
    assert get_kinds(run_check(suite, path, update=True)) == {"mine": "untimed"}


def test_baseline_catches_slower_and_less_accurate_solver(tmp_path):
    path = tmp_path / "baseline.tsv"
    suite = make_suite(write_plugin(tmp_path, STALLED_ERROR), write_plugin(tmp_path, "0", name="exact"))
    write_baseline(path, suite)
    write_plugin(tmp_path, "max(tol, 5e-4)", seconds="0.02")
    result = run_check(suite, path)
    assert (result.status, get_kinds(result)["mine"]) == (3, "slower")
    assert "takes at least" in str(result) and "less accurate" in str(result)

    write_plugin(tmp_path, "max(tol, 5e-4)")
    assert get_kinds(run_check(suite, path))["mine"] == "untimed"


def test_baseline_without_times_is_inconclusive_unless_timing_is_off(tmp_path):
    path, suite = tmp_path / "baseline.tsv", make_suite(write_plugin(tmp_path, "0"))
    assert run_check(suite, path, update=True, timing=False).status == 0
    result = run_check(suite, path)
    assert result.status == 4 and "--no-timing" in str(result) and "0 of 1 times compared" in result.summary
    assert ElementTree.fromstring(exports.format_junit(result))[0].get("errors") == "1"
    assert run_check(suite, path, timing=False).status == 0
    write_plugin(tmp_path, "1")
    assert run_check(suite, path).status == 1


def test_case_without_a_baseline_time_is_named(tmp_path):
    path = tmp_path / "baseline.tsv"
    suite = make_suite(write_plugin(tmp_path, STALLED_ERROR), write_plugin(tmp_path, "0", name="exact"))
    write_baseline(path, suite)
    path.write_text(re.sub(r"(\tinaccurate\t\S+\t\S+\t)\S+", r"\1-", path.read_text()))
    result = run_check(suite, path)
    assert (result.status, get_kinds(result)["mine"]) == (0, "untimed")
    assert "the baseline has no time for this case" in str(result) and "1 of 2 times compared" in result.summary
    assert ElementTree.fromstring(exports.format_junit(result))[0].get("skipped") == "1"


def test_loosening_stops_at_a_tried_or_less_accurate_tolerance():
    gaps = {1e-2: 1e-2, 1e-3: 1e-3, 1e-4: 1e-4, 1e-5: 1e-4, 1e-6: 1e-4}
    assert loosen_tolerance(1e-6, TOLERANCES, {1e-2: 1e-2, 1e-6: 1e-4}, 1e-4, gaps.get) == 1e-4
    assert loosen_tolerance(1e-6, TOLERANCES, {1e-5: 1e-2, 1e-6: 1e-4}, 1e-4, gaps.get) == 1e-6
    assert loosen_tolerance(None, TOLERANCES, {None: 1e-4}, 1e-4, gaps.get) is None


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A real run. The tests replace its times, so that they do not depend on the machine."""
    directory = tmp_path_factory.mktemp("plugins")
    solvers = [write_plugin(directory, "0", tolerances=[1e-9], name=name) for name in ("exact", "control")]
    solvers += [
        write_plugin(directory, STALLED_ERROR, name="stalled"),
        write_plugin(directory, "tol / 50", name="precise"),
    ]
    solvers += [
        write_plugin(directory, "1e-5", tolerances=[1e-9], name="fixed"),
        write_plugin(directory, "1", name="bad"),
    ]
    return sb.run(make_suite(*solvers), repeat=5, defaults=False, analyze=False)


def set_seconds(results, **seconds_by_solver):
    """Only these solvers, with these times for their last calls and the first of them for any earlier calls."""
    runs, steps = (table[table.solver.isin(seconds_by_solver)].copy() for table in (results.runs, results.steps))
    for solver, seconds in seconds_by_solver.items():
        indices = steps.index[steps.solver == solver]
        steps.loc[indices, "seconds"] = seconds[0]
        steps.loc[indices[-len(seconds) :], "seconds"] = seconds
    return replace(results, runs=runs, steps=steps)


def rename_solver(results, name):
    return replace(results, runs=results.runs.assign(solver=name), steps=results.steps.assign(solver=name))


STABLE_SECONDS, NOISY_SECONDS = [1.0, 1.01, 0.99, 1.02, 0.98], [1.0, 3.0, 0.3, 9.0, 0.6]


@pytest.mark.parametrize(
    ("old", "new", "kind", "ratio", "status"),
    [
        (STABLE_SECONDS, [1.05, 1.04, 1.06, 1.03, 1.07], "same", 1.05, 0),
        (STABLE_SECONDS, [1.0, 1.0, 1.0, 1.0, 90.0], "same", 1, 0),
        (NOISY_SECONDS, NOISY_SECONDS, "same", 1, 0),
        ([1.0, 1.0, 1.0, 1.0, 90.0], [5.0] * 5, "slower", 5, 3),
        (STABLE_SECONDS, [5.0, 5.0, 5.0, 5.0, 90.0], "slower", 5, 3),
        (STABLE_SECONDS, [5.0, 5.0, 5.0, 5.0, 0.1], "slower", 5, 3),
        (STABLE_SECONDS, [5.0, 9.0, 20.0, 3.0, 2.0], "slower", 5, 3),
        (STABLE_SECONDS, [0.5] * 5, "faster", 0.5, 0),
        (STABLE_SECONDS, NOISY_SECONDS, "noisy", 1, 4),
        (NOISY_SECONDS, [1.5] * 5, "noisy", 1.5, 4),
    ],
)
def test_directories_report_ratio_of_medians(results, old, new, kind, ratio, status):
    result = compare_results(set_seconds(results, exact=old), set_seconds(results, exact=new))
    assert (result.changes[0].kind, result.status) == (kind, status)
    assert result.changes[0].ratio == pytest.approx(ratio) and f"{ratio:.2f}x" in str(result)
    assert ("too noisy" in str(result)) == (kind == "noisy")


def test_noisy_and_wrong_cases_are_not_counted_as_compared(results):
    old = set_seconds(results, exact=STABLE_SECONDS, control=STABLE_SECONDS, bad=[1.0])
    result = compare_results(old, set_seconds(results, exact=NOISY_SECONDS, control=STABLE_SECONDS, bad=[1.0]))
    assert get_kinds(result) == {"bad": "untimed", "control": "same", "exact": "noisy"}
    assert result.status == 0 and "1 of 3 times compared" in result.summary


@pytest.mark.parametrize(
    ("solver", "old", "new", "kind"),
    [
        ("stalled", [0.01, 0.02, 0.03, 0.04], [0.31, 0.32, 0.33, 0.34], "slower"),
        ("stalled", [0.01, 0.02, 0.03, 0.04], [0.0101, 0.0201, 0.0301, 0.4], "same"),
        ("fixed", [0.001], [0.301], "slower"),
        ("fixed", [0.001], [0.002], "noisy"),
        ("fixed", [1.0], [1.1], "same"),
    ],
)
def test_directories_compare_solver_that_misses_the_target(results, solver, old, new, kind):
    results = replace(results, steps=results.steps[results.steps.repeat == 0])
    result = compare_results(set_seconds(results, **{solver: old}), set_seconds(results, **{solver: new}))
    assert get_kinds(result) == {solver: kind}


@pytest.mark.parametrize(("old_refines", "seconds", "kind"), [(True, 1.0, "same"), (False, 2.0, "slower")])
def test_tolerance_refined_in_one_directory_is_ignored(results, old_refines, seconds, kind):
    old, new = set_seconds(results, exact=[1.0]), set_seconds(results, exact=[seconds])
    refined = old if old_refines else new
    refined_steps = refined.steps[refined.steps.verdict == "optimal"].assign(tol=0.3, seconds=0.5)
    refined.steps = pd.concat([refined.steps, refined_steps])
    assert get_kinds(compare_results(old, new)) == {"exact": kind}


def test_directories_compare_at_the_accuracy_that_both_reach(results):
    old = rename_solver(set_seconds(results, stalled=[1.0]), "mine")
    # Its first call is as accurate as the old run's best. The later ones are more accurate, and slow.
    new = rename_solver(set_seconds(results, precise=[1.0]), "mine")
    new.steps.loc[new.steps.tol < 1e-2, "seconds"] = 50.0
    old.steps["gap"] = old.steps.gap.clip(lower=3e-4)
    result = compare_results(old, new)
    assert (result.status, get_kinds(result), result.compared_ratios) == (0, {"mine": "better"}, [1])

    result = compare_results(old, rename_solver(set_seconds(results, fixed=[50.0]), "mine"))
    assert (result.status, get_kinds(result)) == (4, {"mine": "untimed"})


@pytest.mark.parametrize("control", [None, "control"])
@pytest.mark.parametrize(
    ("new_seconds", "kind", "status"), [(0.3, "slower", 3), (0.01, "untimed", 0), (0.001, "untimed", 0)]
)
def test_less_accurate_directory_can_only_be_slower(results, control, new_seconds, kind, status):
    old = set_seconds(results, fixed=[0.01], exact=STABLE_SECONDS, control=STABLE_SECONDS)
    new = set_seconds(results, fixed=[new_seconds], exact=STABLE_SECONDS, control=STABLE_SECONDS)
    for table in (new.runs, new.steps):
        table.loc[table.solver == "fixed", "gap"] *= 5
    result = compare_results(old, new, control=control)
    assert (get_kinds(result)["fixed"], result.status) == (kind, status)


def test_different_machines_require_a_control(results):
    old, new = (
        set_seconds(results, exact=STABLE_SECONDS, control=STABLE_SECONDS),
        set_seconds(results, exact=[3.0], control=[3.0]),
    )
    new.provenance = copy.deepcopy(new.provenance)
    new.provenance["machines"][0]["cpu"] = "another processor"
    result = compare_results(old, new)
    assert result.status == 4 and "--control" in str(result)
    assert compare_results(old, new, timing=False).status == 0
    result = compare_results(old, new, control="control")
    assert (result.status, result.compared_ratios) == (0, [1])
    assert get_kinds(result) == {"control": "untimed", "exact": "same"}
    assert (
        compare_results(
            old, set_seconds(results, exact=STABLE_SECONDS, control=NOISY_SECONDS), control="control"
        ).status
        == 4
    )
    with pytest.raises(sb.SvmbenchError, match="unknown control solver"):
        compare_results(old, set_seconds(results, exact=STABLE_SECONDS), control="control")
