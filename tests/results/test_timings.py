"""Times to each accuracy, and their confidence intervals."""

from math import isnan, nan

import numpy as np
import pytest

from svmbench.results.calls import CallRecord
from svmbench.results.timings import build_timing_rows, estimate_time, list_targets


def make_call(gap, seconds, tol=None, repeat_index=0, iterate=None, verdict=None):
    verdict = verdict or ("optimal" if gap <= 1e-4 else "inaccurate")
    return CallRecord(tol, repeat_index, "optimal", verdict, "", gap, seconds, seconds, None, 0, 0, None, None, iterate)


def get_column(calls, column):
    return [row[column] for row in build_timing_rows(calls, 1e-4)]


@pytest.mark.parametrize(
    ("target", "expected"),
    [(1e-4, [1e-2, 1e-3, 1e-4]), (3e-4, [1e-2, 1e-3, 3e-4]), (1e-2, [1e-2]), (0.5, [0.5])],
)
def test_targets_run_from_one_percent_to_target(target, expected):
    assert list_targets(target) == expected


def test_each_accuracy_has_fastest_sufficient_tolerance():
    calls = [make_call(5e-3, 1.0, 1e-2), make_call(2e-4, 3.0, 1e-3), make_call(5e-4, 2.0, None)]
    assert get_column(calls, "seconds") == pytest.approx([1.0, 2.0, nan], nan_ok=True)
    assert get_column(calls, "tol") == [1e-2, None, None]
    assert get_column(calls, "success_rate") == [1, 1, 0]


def test_accuracy_needs_every_repeat():
    calls = [make_call(gap, 1.0, 1e-3, index) for index, gap in enumerate([1e-5, 5e-3, 1e-5, 5e-4])]
    assert get_column(calls, "seconds") == pytest.approx([1.0, nan, nan], nan_ok=True)
    assert get_column(calls, "success_rate") == [1, 0.75, 0.5]


def test_wrong_solution_reaches_no_accuracy():
    assert all(map(isnan, get_column([make_call(5e-3, 1.0, 1e-8, verdict="wrong")], "seconds")))


def test_proof_of_infeasibility_reaches_every_accuracy():
    assert get_column([make_call(nan, 2.0, 1e-2, verdict="infeasible")], "seconds") == [2.0, 2.0, 2.0]


def test_trajectory_timed_at_first_iterate_within_accuracy():
    gaps_by_repeat = [[0.5, 5e-3, 0.1, 5e-4], [5e-3, 5e-4, 5e-5], [0.5, 0.5, 5e-4, 1e-3]]
    iterates = [
        make_call(gap, 10.0 * number, None, repeat_index, number)
        for repeat_index, gaps in enumerate(gaps_by_repeat)
        for number, gap in enumerate(gaps, 1)
    ]
    assert get_column(iterates, "seconds") == pytest.approx([20.0, 30.0, nan], nan_ok=True)
    assert get_column(iterates, "success_rate") == pytest.approx([1, 1, 1 / 3])


def test_single_time_has_no_interval():
    assert estimate_time([2.0]) == pytest.approx((2.0, nan, nan), nan_ok=True)


def test_interval_matches_tabulated_quantile():
    # The logarithms are -1, 0 and 1, and t(0.975, 2) is 4.303.
    half_width = 4.303 / np.sqrt(3)
    assert estimate_time([1 / np.e, 1, np.e]) == pytest.approx((1, np.exp(-half_width), np.exp(half_width)), rel=1e-3)


@pytest.mark.parametrize("repeat_count", [2, 3, 5, 7, 20])
@pytest.mark.parametrize("noise", ["lognormal", "interrupted"])
def test_interval_covers_true_median(noise, repeat_count):
    rng = np.random.default_rng(0)

    def draw_times(*shape):
        times = 0.2 * rng.lognormal(0, 0.05, shape)
        if noise == "interrupted":  # one call in ten is delayed
            times *= 1 + (rng.random(shape) < 0.1) * rng.exponential(0.3, shape)
        return times

    truth = np.median(draw_times(1_000_000))
    intervals = [estimate_time(times) for times in draw_times(1000, repeat_count).tolist()]
    assert 0.90 <= np.mean([low <= truth <= high for _, low, high in intervals]) <= 0.99
