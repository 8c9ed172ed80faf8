import io
from dataclasses import replace

import pytest
from helpers.synthetic_results import make_random_results, make_results
from rich.console import Console

from svmbench.report.terminal import print_summary
from svmbench.results.tables import build_table


def capture_summary(results):
    stream = io.StringIO()
    print_summary(results, Console(file=stream, width=200))
    return stream.getvalue()


def capture_words(results):
    return " ".join(capture_summary(results).split())


def make_timed_runs(times):
    """`times` has, for each solver, its seconds on each problem, or None for a timeout."""
    return [
        {"problem": f"p{index}", "solver": solver, "seconds": seconds, "verdict": "optimal" if seconds else "timeout"}
        for solver in times
        for index, seconds in enumerate(times[solver])
    ]


def test_markup_and_escape_codes_not_interpreted():
    name = "[red]a[/b]:smile:"
    output = capture_summary(
        make_results([{"problem": "[/p]", "solver": name, "verdict": "crash", "message": "[/m] \x1b[2J"}])
    )
    assert output.count(name) == 2
    assert "[/p]" in output and "[/m]" in output
    assert "\x1b" not in output


@pytest.mark.parametrize("target", [1e-6, 2.5e-10])
def test_length_is_bounded(target):
    results = make_random_results([f"cvxpy[solver=S{index}]" for index in range(40)], ["x" * 500, *"abcdefg"])
    results.provenance["target"] = target
    lines = capture_summary(results).splitlines()
    assert len(lines) <= 45 and max(map(len, lines)) <= 80
    assert "The report has 28 more solvers." in " ".join(lines)


def test_run_like_quick_fits_one_screen():
    """Two lines remain for the report's path and the prompt."""
    solvers = ["smo", "ipm", "libsvm", "osqp", "cvxpy", "scipy"]
    runs = make_timed_runs({solver: [3**index] * 23 for index, solver in enumerate(solvers)})
    runs[0] |= {"own": True}
    runs[50] |= {"emulated": True}
    runs[-1] |= {"verdict": "inaccurate", "message": "stopped without finding that the classes are not separable"}
    steps, pairs = [{"problem": "p0", "solver": "smo", "tol": 1e-3}], [{"problem": "p0", "n_differ": 36}]
    models = [
        {"dataset": "satimage[subsample=600,scale=standard,positive=3]", "test_accuracy": 0.952},
        {"dataset": "wave[n=40,split=0.25]", "test_rmse": 0.139},
    ]
    lines = capture_summary(
        replace(make_results(runs, steps, pairs), models=build_table("models", models))
    ).splitlines()
    assert len(lines) <= 22 and max(map(len, lines)) <= 80


def test_ratio_has_its_misses():
    output = capture_words(make_results(make_timed_runs({"a": [1.0, 1.0, 1.0], "b": [4.0, 9.0, None]})))
    assert "b 2/3 6 s 2/3 6 s 6.0× on 2, missed 1" in output
    assert "Every run but one was right: b timed out on p2." in output


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ({"a": [1] * 5, "b": [3] * 5, "c": [4] * 5}, "by paired tests, a was the fastest."),
        (
            {"a": [2], "b": [1]},
            "the shortest time is that of b, but the difference is not established: a test needs 5 problems.",
        ),
        (
            {"a": [1, 2] * 3, "b": [2, 1.1] * 3},
            "the shortest time is that of a, but the difference is not established.",
        ),
        (
            {"a": [2] * 3, "b": [1, 1, None], "c": [2] * 3},
            "the shortest time is that of b, but the difference is not established",
        ),
        (
            {"a": [1, 2] * 3, "b": [2, 1.1] * 3, "c": [9, 18] * 3},
            "by a paired test, a was faster than c. A difference from a is not established for b.",
        ),
        ({"a": [3] * 6, "b": [1] * 5 + [None], "c": [3] * 6}, "by a paired test, b was faster than a."),
        ({"a": [1], "b": [None]}, "no two solvers have a time on the same ranked problem."),
    ],
)
def test_fastest_needs_paired_test(times, expected):
    assert f"At a gap of 1e-3 and 1e-6: {expected}" in capture_words(make_results(make_timed_runs(times)))


def test_each_accuracy_has_its_fastest_solver():
    runs = make_timed_runs({"a": [2] * 5, "b": [8] * 5})
    timings = [run | {"target": 1e-6} for run in runs]
    timings += [run | {"target": 1e-3} for run in make_timed_runs({"a": [2] * 5, "b": [1] * 5})]
    output = capture_words(make_results(runs, timings=timings))
    assert "At a gap of 1e-3: by a paired test, b was faster than a." in output
    assert "At a gap of 1e-6: by a paired test, a was faster than b." in output


def test_conditions_and_failures_are_named():
    runs = make_timed_runs({"a": [1, 1, 1], "b": [1, None, None], "c": [1, 1, None]})
    runs[0] |= {"own": True}
    runs[3] |= {"emulated": True}
    runs[6] |= {"verdict": "wrong", "message": "b has the wrong sign", "exceeds_threads": True}
    steps = [{"problem": "p0", "solver": "c", "tol": 1e-3, "false_claim": True}]
    output = capture_words(make_results(runs, steps))
    for expected in (
        "Tolerances were tightened to reach it.",
        "a* 3/3",
        "* svmbench's own.",
        "1 emulated run of b is not scored.",
        "c used more cores than the thread limit",
        "a was always right. c (on 1 problem) was wrong. b (on 2 problems) and c (on 1) timed out.",
        "c was wrong on p0 (b has the wrong sign).",
        "c made a false claim of success on 1 problem.",
    ):
        assert expected in output


def test_test_scores_are_of_certified_models():
    models = [
        {"dataset": "digits", "certified": True, "test_accuracy": 0.95},
        {"dataset": "digits", "certified": True, "test_accuracy": 0.975},
        {"dataset": "digits", "certified": False, "test_accuracy": 0.1},
        {"dataset": "wave", "certified": False, "test_rmse": 0.25},
    ]
    results = replace(make_results(make_timed_runs({"a": [1]})), models=build_table("models", models))
    assert "digits has a test accuracy of 95.0% to 97.5%. wave has a test RMSE of 0.25." in capture_words(results)


def test_long_label_breaks_before_its_options():
    times = {"block_apg[restart=False]": [1, 1, 1], "b": [400, 400, None]}
    first_cells = [
        line.split()[0] for line in capture_summary(make_results(make_timed_runs(times))).splitlines() if line
    ]
    assert first_cells[first_cells.index("block_apg") + 1] == "[restart=False]"
