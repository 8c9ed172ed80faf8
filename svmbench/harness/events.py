"""The progress events of a run."""

import sys
from typing import NamedTuple


class Event(NamedTuple):
    """One progress event, as passed to the `on_event` callback of `svmbench.run`.

    Parameters
    ----------
    kind : str
        "data": `text` describes a data set that was loaded.
        "notice": `text` is a message for the user.
        "plan": `runs` is the number of runs that remain.
        "solving": `solver` has started on `problem`.
        "run": the run of `solver` on `problem` is finished and stored, and `text` is its verdict.
    text : str
        The description, message or verdict.
    problem : str
        The id of the problem.
    solver : str
        The label of the solver.
    runs : int
        The number of remaining runs.
    """

    kind: str
    text: str = ""
    problem: str = ""
    solver: str = ""
    runs: int = 0


def print_notices(event: Event) -> None:
    if event.kind == "notice":
        print(f"svmbench: {event.text}", file=sys.stderr)
