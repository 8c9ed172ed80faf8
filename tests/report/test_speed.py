"""Times, ratios and the sentences about them."""

from dataclasses import replace

import numpy as np
import pytest
from helpers.synthetic_results import make_results

from svmbench.report.findings import build_findings
from svmbench.report.speed_findings import describe_speed
from svmbench.report.summary import Summary


def make_runs(solver, times, **columns):
    """One run for each of `times`; None is a timeout."""
    return [
        {"problem": f"p{index}", "solver": solver, "seconds": seconds, "verdict": "optimal" if seconds else "timeout"}
        | columns
        for index, seconds in enumerate(times)
    ]


def get_speed_paragraph(runs):
    return build_findings(Summary(make_results(runs)))["Speed"]


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (1e-2, ["1e-2"]),
        (1e-3, ["1e-3"]),
        (1e-4, ["1e-3", "1e-4"]),
        (1e-6, ["1e-3", "1e-6"]),
        (9.99e-7, ["1e-3", "1e-6", "9.99e-7"]),
    ],
)
def test_reported_targets(target, expected):
    times = Summary(make_results(make_runs("a", [1.0]), target=target)).times
    assert list(times.filter(like="seconds")) == [f"seconds_{label}" for label in expected]


def test_ratio_over_common_problems_with_misses_counted():
    runs = make_runs("a", [1.0, 1.0, 100.0, 5.0, None]) + make_runs("b", [4.0, 9.0, None, None, 7.0])
    summary = Summary(make_results(runs))
    (row,) = summary.headline_comparisons.itertuples()
    assert (row.solver, row.reference, row.both_solved, row.missed, row.reference_missed) == ("b", "a", 2, 2, 1)
    assert row.ratio == pytest.approx(6)
    assert summary.solvers.slowdown.tolist() == summary.solvers.slowdown_when_right.tolist() == [1, row.ratio]
    paragraph = build_findings(summary)["Speed"]
    assert "b 6.0× (95% CI" in paragraph and "2 problems; 2 not reached; 1 not reached by a)" in paragraph


def test_solver_that_reaches_only_loose_target_has_time_and_ratio():
    runs = make_runs("tight", [2.0, 8.0]) + make_runs("loose", [None, None], verdict="inaccurate")
    timings = [run | {"target": 1e-6} for run in runs] + [
        run | {"target": 1e-3} for run in make_runs("tight", [1.0, 4.0]) + make_runs("loose", [2.0, 8.0])
    ]
    summary = Summary(make_results(runs, timings=timings))
    row = summary.times.set_index("solver").loc["loose"]
    assert (row["reached_1e-3"], row["seconds_1e-3"], row["reached_1e-6"]) == (2, pytest.approx(4), 0)
    findings = build_findings(summary)
    assert "loose reached 1e-3 on 2 of 2 problems and 1e-6 on none." in findings["Right"]
    assert findings["Speed"].startswith("Time to 1e-3 as a multiple of tight's") and "loose 2.0×" in findings["Speed"]


def test_results_without_timings_use_times_of_runs():
    summary = Summary(make_results(make_runs("a", [1.0]) + make_runs("b", [3.0]), timings=[]))
    assert summary.solvers.slowdown.tolist() == pytest.approx([1, 3])


def test_reference_is_not_solver_of_easy_problems_only():
    runs = make_runs("partial", [0.1] * 6 + [None] * 2) + make_runs("slow", [2.0] * 8) + make_runs("full", [1.0] * 8)
    paragraph = get_speed_paragraph(runs)
    assert "multiple of full's" in paragraph and "partial 0.1×" in paragraph
    assert "full was faster than slow" in paragraph and "partial was faster than full" in paragraph
    assert "fastest" not in paragraph


@pytest.mark.parametrize("problem_count", [1, 4])
def test_few_problems_establish_no_difference(problem_count):
    paragraph = get_speed_paragraph(make_runs("a", [1.0] * problem_count) + make_runs("b", [10.0] * problem_count))
    assert "b 10.0×" in paragraph and "not established: a test needs 5 problems" in paragraph
    assert "faster" not in paragraph and "fastest" not in paragraph


def test_constant_offset_between_processes_is_no_difference():
    assert "not established" in get_speed_paragraph(make_runs("a", [1.0] * 50) + make_runs("b", [1.03] * 50))


def test_solver_above_thread_limit_is_fastest_only_with_caveat():
    runs = make_runs("a", [1.0] * 6, exceeds_threads=True) + make_runs("b", [2.0] * 6) + make_runs("c", [3.0] * 6)
    findings = build_findings(Summary(make_results(runs)))
    assert "a (on more cores than allowed) was the fastest" in findings["Speed"]
    assert "a used more cores than the thread limit" in findings["Notes"]


def test_unranked_problems_count_for_correctness_only():
    runs = make_runs("a", [1.0, 900.0, 1.0]) + make_runs("b", [2.0, 1.0, None])
    summary = Summary(make_results([run | {"ranked": run["problem"] == "p0"} for run in runs]))
    table = summary.solvers
    assert (table.right.tolist(), table.fastest.tolist()) == ([3, 2], [1, 0])
    assert table.mean_seconds.tolist() == table.slowdown.tolist() == pytest.approx([1, 2])
    assert summary.headline_comparisons.missed.tolist() == [0]


def test_no_ranked_problem():
    assert "not compared" in get_speed_paragraph(make_runs("a", [1.0], ranked=False))


def simulate_summaries(true_times, problem_count, trial_count):
    """Problems differ a hundredfold in difficulty, and each time has independent log-normal noise of 20%."""
    rng = np.random.default_rng(0)
    runs = [run for solver, seconds in true_times.items() for run in make_runs(solver, [seconds] * problem_count)]
    results = make_results(runs, timings=[run | {"target": 1e-3} for run in runs], target=1e-3)
    for _ in range(trial_count):
        difficulty = np.tile(rng.lognormal(-3, 1.5, problem_count), len(true_times))
        seconds = results.runs.seconds * difficulty * rng.lognormal(0, 0.2, len(runs))
        tables = {name: getattr(results, name).assign(seconds=seconds) for name in ("runs", "timings")}
        yield Summary(replace(results, **tables))


@pytest.mark.parametrize(
    ("times", "problem_count", "trial_count"),
    [([1, 1], 3, 200), ([1, 2], 8, 200), ([1, 1.1, 2, 5], 20, 100), ([1] * 6, 8, 100)],
)
def test_intervals_cover_true_ratio(times, problem_count, trial_count):
    true_times = dict(zip("abcdef", times, strict=False))
    is_covered = [
        row.ratio_low <= true_times[row.solver] / true_times[row.reference] <= row.ratio_high
        for summary in simulate_summaries(true_times, problem_count, trial_count)
        for row in summary.comparisons.itertuples()
    ]
    assert 0.90 <= np.mean(is_covered) <= 0.99


@pytest.mark.parametrize(("solver_count", "problem_count"), [(2, 5), (2, 12), (2, 50), (6, 5), (6, 20)])
def test_twins_rarely_called_different(solver_count, problem_count):
    summaries = simulate_summaries(dict.fromkeys("abcdef"[:solver_count], 1), problem_count, 50)
    assert np.mean(["fast" in " ".join(describe_speed(summary)) for summary in summaries]) <= 0.1


def test_twice_as_fast_called_faster():
    summaries = simulate_summaries({"slow": 2, "quick": 1}, 8, 30)
    assert all("quick was faster than slow" in build_findings(summary)["Speed"] for summary in summaries)
