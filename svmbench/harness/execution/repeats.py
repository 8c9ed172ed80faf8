"""How often the timed call of a run is repeated, and in which order."""

from collections.abc import Callable, Iterator
from random import Random

# Unless `repeat` is set, a call is repeated twice for each time that it fits into REPEAT_SECONDS.
REPEAT_SECONDS = 1.0
MAX_REPEATS = 7


def choose_repeat_count(seconds: float) -> int:
    """The number of timed calls, if `repeat` is not set, for a call that takes `seconds`."""
    return min(MAX_REPEATS, 1 + 2 * round(REPEAT_SECONDS / max(seconds, 1e-9)))


def order_repeats[R](runs: list[R], is_finished: Callable[[R], bool], rng: Random) -> Iterator[R]:
    """Yields the unfinished runs round-robin, which spreads any drift in the machine's speed evenly over the solvers.

    Each round is shuffled, since a call is faster after a similar one has warmed the caches. No run is yielded twice
    in a row while another is unfinished.
    """
    previous = runs[-1] if runs else None
    while unfinished := [run for run in runs if not is_finished(run)]:
        rng.shuffle(unfinished)
        if unfinished[0] is previous:
            unfinished.reverse()
        yield from unfinished
        previous = unfinished[-1]
