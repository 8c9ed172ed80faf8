import numpy as np
import pytest
from helpers.synthetic_results import make_results

from svmbench.report.figures import build_figures
from svmbench.report.figures.convergence import MAX_CURVE_POINTS, MAX_ERROR, compute_curves
from svmbench.report.summary import Summary

pytestmark = pytest.mark.filterwarnings("error")


def make_trajectory(errors, repeat=0, **columns):
    return [
        {"solver": "sgd", "repeat": repeat, "iterate": epoch, "iterations": epoch, "seconds": epoch / 10}
        | {"primal_error": error, "gap": 0.1, **columns}
        for epoch, error in enumerate(errors, 1)
    ]


def make_summary(steps):
    runs = [{"problem": "p", "solver": solver} for solver in dict.fromkeys(step["solver"] for step in steps)]
    return Summary(make_results(runs, [step | {"problem": "p"} for step in steps]))


@pytest.mark.parametrize("x_column", ["seconds", "iterations"])
def test_finished_trajectory_stays_in_median_and_band(x_column):
    trajectories = [[1, 1e-7], [2, 1e-2, 1e-3], [3, 1, 1]]
    steps = [step for repeat, errors in enumerate(trajectories) for step in make_trajectory(errors, repeat)]
    curve = compute_curves(make_summary(steps), x_column)
    assert curve.error.tolist() == [2, 1e-2, 1e-3]
    assert (curve.error_low.tolist(), curve.error_high.tolist()) == ([1, 1e-7, 1e-7], [3, 1, 1])


def test_errors_outside_log_axis():
    steps = make_trajectory([np.inf, np.nan, 0.0, -1e-12]) + make_trajectory([np.nan] * 5, verdict="wrong")[4:]
    curve = compute_curves(make_summary(steps), "iterations")
    assert curve.iterations.tolist() == [1, 3, 4, 5]
    assert curve.error.tolist() == pytest.approx([MAX_ERROR, 1e-8, 1e-8, MAX_ERROR])


def test_tolerance_curve_is_loose_to_tight_without_default_call():
    calls = [(1e-4, 30, 1e-5), (np.nan, 20, 0.5), (1e-2, 10, 1e-3), (1e-4, 50, 3e-5)]
    steps = [{"solver": "lib", "tol": tol, "iterations": count, "primal_error": error} for tol, count, error in calls]
    curve = compute_curves(make_summary(steps + make_trajectory([1])), "iterations").query("solver == 'lib'")
    assert curve.iterations.tolist() == [10, 40]
    assert curve.error.tolist() == pytest.approx([1e-3, 2e-5])
    assert compute_curves(make_summary(steps), "iterations").empty


def test_long_trajectory_floods_no_figure():
    figures = build_figures(make_summary(make_trajectory(1 / np.arange(1, 1000))))
    assert len(figures["convergence_time"].data) == MAX_CURVE_POINTS
    assert "accuracy" not in figures
