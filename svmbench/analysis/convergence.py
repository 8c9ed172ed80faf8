"""Which iterates of an iterative solver are certified, and when it is stopped."""

from collections.abc import Callable
from math import ceil, inf
from typing import NamedTuple

from ..model.verdicts import CERTIFIED_VERDICTS, VALID_VERDICTS, PlainStrEnum, Verdict

# The ratio between consecutive sampled iteration counts. It is larger if each sample needs a call from the start.
GENERATOR_GROWTH, RESTART_GROWTH = 1.2, 1.5

# A plateau: while the iteration count grew PLATEAU_SPAN-fold, neither the best primal nor the best dual error fell
# below PLATEAU_RATIO of its value, and the best dual objective, if positive, grew by less than 1 / PLATEAU_RATIO.
# A stochastic method may begin with such a phase, so a plateau also needs MIN_PLATEAU_ITERATIONS, and either
# MIN_PLATEAU_SECONDS after its set-up (at most a tenth of the timeout) or SUFFICIENT_ITERATIONS.
PLATEAU_RATIO, PLATEAU_SPAN = 0.9, 10
MIN_PLATEAU_ITERATIONS, MIN_PLATEAU_SECONDS, SUFFICIENT_ITERATIONS = 32, 1.0, 1_000_000


class StopReason(PlainStrEnum):
    TARGET = "target"
    PLATEAU = "plateau"
    TIMEOUT = "timeout"
    ENDED = "ended"  # the solver has no further iterate, failed, or returned a wrong one


class Progress(NamedTuple):
    """A sampled iterate. `seconds` is the solver's time to reach it, and an unknown error is NaN."""

    iteration_count: int
    seconds: float
    verdict: Verdict
    primal_error: float
    dual_error: float


def sample_iterates(
    take_sample: Callable[[int], Progress | None], timeout: float, is_generator: bool, stops_at_plateau: bool = True
) -> StopReason:
    """Call `take_sample` with geometrically growing iteration counts. It returns None if there is no such iterate."""
    growth = GENERATOR_GROWTH if is_generator else RESTART_GROWTH
    samples: list[Progress] = []
    while sample := take_sample(ceil(growth * samples[-1].iteration_count) if samples else 1):
        samples.append(sample)
        if sample.verdict in CERTIFIED_VERDICTS:
            return StopReason.TARGET
        if sample.verdict not in VALID_VERDICTS:
            break
        if stops_at_plateau and _is_plateau(samples, timeout):
            return StopReason.PLATEAU
        # A call from the start cannot be interrupted, so none is made that is expected to time out.
        if sample.seconds * (1 if is_generator else growth) >= timeout:
            return StopReason.TIMEOUT
    return StopReason.ENDED


def describe_stop(reason: StopReason, iteration_count: int) -> str:
    """Empty if the target was reached."""
    descriptions = {
        StopReason.PLATEAU: "stopped at a plateau",
        StopReason.TIMEOUT: "stopped by the timeout",
        StopReason.ENDED: "ended",
    }
    return f"{descriptions[reason]} at iteration {iteration_count:,}" if reason in descriptions else ""


def _is_plateau(samples: list[Progress], timeout: float) -> bool:
    last = samples[-1]
    has_run_long_enough = last.iteration_count >= MIN_PLATEAU_ITERATIONS and (
        last.seconds - samples[0].seconds >= min(MIN_PLATEAU_SECONDS, timeout / 10)
        or last.iteration_count >= SUFFICIENT_ITERATIONS
    )
    earlier = [sample for sample in samples if sample.iteration_count * PLATEAU_SPAN <= last.iteration_count]
    (primal_error, dual_error), (earlier_primal, earlier_dual) = _get_best_errors(samples), _get_best_errors(earlier)
    has_improved = (
        primal_error < PLATEAU_RATIO * earlier_primal
        or dual_error < PLATEAU_RATIO * earlier_dual
        or 0 < PLATEAU_RATIO * (1 - dual_error) > 1 - earlier_dual  # the dual objective, while it is far too small
    )
    return has_run_long_enough and not has_improved


def _get_best_errors(samples: list[Progress]) -> tuple[float, float]:
    """The smallest primal and dual errors. `min` keeps its first argument against NaN; rounding can go below 0."""
    primal_error = min([inf, *(sample.primal_error for sample in samples)])
    dual_error = min([inf, *(sample.dual_error for sample in samples)])
    return max(primal_error, 0), max(dual_error, 0)
