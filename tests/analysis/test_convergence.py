"""When a simulated iterative solver is sampled and stopped."""

from itertools import pairwise
from math import inf, nan

import pytest

from svmbench.analysis.convergence import Progress, sample_iterates


def sample_simulated_iterates(
    compute_errors, seconds_per_iteration=0.01, timeout=60, is_generator=True, last_count=inf, setup_seconds=0
):
    """Returns the stop reason and the sampled iteration counts."""
    counts = []

    def take_sample(count):
        if count > last_count:
            return None
        counts.append(count)
        primal_error, dual_error = compute_errors(count)
        verdict = "optimal" if primal_error <= 1e-6 else "inaccurate"
        return Progress(count, setup_seconds + count * seconds_per_iteration, verdict, primal_error, dual_error)

    return sample_iterates(take_sample, timeout, is_generator), counts


def test_stops_within_one_sample_of_target():
    reason, counts = sample_simulated_iterates(
        lambda count: (0.9**count, nan)
    )  # 0.9 ** 132 is the first power below 1e-6
    assert reason == "target" and counts[-2] < 132 <= counts[-1] <= 1.2 * 132
    assert counts[:5] == [1, 2, 3, 4, 5] and all(later > earlier for earlier, later in pairwise(counts))


def test_slow_convergence_is_no_plateau():
    reason, counts = sample_simulated_iterates(lambda count: (count**-0.1, nan))
    assert reason == "timeout" and len(counts) < 50


def test_dual_progress_is_no_plateau():
    assert sample_simulated_iterates(lambda count: (inf, 1 / count))[0] == "timeout"


@pytest.mark.parametrize("errors", [(0.3, nan), (inf, nan), (nan, nan), (0.3, -1e-16)])
def test_constant_error_is_plateau(errors):
    reason, counts = sample_simulated_iterates(lambda count: errors)
    assert reason == "plateau" and counts[-1] <= 120


def test_short_initial_phase_without_progress_is_no_plateau():
    assert (
        sample_simulated_iterates(lambda count: (min(1, (5000 / count) ** 4), nan), seconds_per_iteration=1e-5)[0]
        == "target"
    )


def test_set_up_does_not_count_towards_plateau():
    assert sample_simulated_iterates(lambda count: (float(count < 5000), nan), 1e-5, setup_seconds=2)[0] == "target"


def test_growing_dual_objective_is_no_plateau():
    assert sample_simulated_iterates(lambda count: (float(count < 5000), 1 - count / 10_000))[0] == "target"


def test_library_that_ignores_its_limit_is_stopped_before_overflow():
    reason, counts = sample_simulated_iterates(lambda count: (0.3, nan), seconds_per_iteration=0, is_generator=False)
    assert reason == "plateau" and counts[-1] < 2**31


def test_no_restart_expected_to_time_out():
    reason, counts = sample_simulated_iterates(lambda count: (1 / count, nan), is_generator=False)
    assert reason == "timeout" and 4000 <= counts[-1] <= 6000


def test_finite_generator_ends():
    assert sample_simulated_iterates(lambda count: (1 / count, nan), last_count=3) == ("ended", [1, 2, 3])
