"""Displays a run's events on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from ..harness.events import Event


@contextmanager
def display_progress() -> Iterator[Callable[[Event], None]]:
    """Yield an `on_event` callback that draws a progress bar on a terminal, or else logs every 10% of the runs."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    description_column = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1))
    columns = BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), description_column
    # A low refresh rate limits interference with the solver that is being timed.
    bar = Progress(*columns, console=console, transient=True, expand=True, refresh_per_second=2)
    task = bar.add_task("", total=None)

    def handle_event(event: Event) -> None:
        if event.kind == "data":
            console.print(event.text, soft_wrap=True)
        elif event.kind == "notice":
            console.print(f"svmbench: {event.text}", soft_wrap=True)
        elif event.kind == "plan":
            bar.update(task, total=event.runs)
            if console.is_terminal:
                bar.start()
        elif event.kind == "solving":
            bar.update(task, description=f"{event.solver} on {event.problem}")
        elif event.kind == "run":
            bar.advance(task)
            completed, total = int(bar.tasks[0].completed), int(bar.tasks[0].total or 1)
            is_new_decile = 10 * completed // total > 10 * (completed - 1) // total
            if not console.is_terminal and completed <= total and is_new_decile:
                console.print(f"{completed} of {total} runs")

    try:
        yield handle_event
    finally:
        if bar.live.is_started:
            bar.stop()
