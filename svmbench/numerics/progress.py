"""Shows on a terminal what a long call is doing. A short call pays only for an append to a list."""

import os
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from functools import wraps
from time import monotonic, sleep
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

DELAY_SECONDS = 1.5  # a shorter call shows nothing
REFRESH_SECONDS = 0.1


class _Display:
    """`stages` describes the calls in progress, outermost first. A thread draws them, so that no loop has to."""

    def __init__(self) -> None:
        self.stages: list[str] = []
        self._start = 0.0
        self._lock = threading.RLock()  # a KeyboardInterrupt at the start of a `with` can leave it acquired
        self._is_polling = False
        self._line: Progress | None = None

    def begin_stage(self, description: str) -> None:
        with self._lock:
            if not self.stages:
                self._start = monotonic()
            self.stages.append(description)
            if not self._is_polling:
                self._is_polling = True
                threading.Thread(target=self._poll, name="svmbench-progress", daemon=True).start()

    def end_stage(self, depth: int) -> None:
        del self.stages[depth:]
        with self._lock:
            if self._line and not self.stages:
                line, self._line = self._line, None
                line.stop()

    def _poll(self) -> None:
        """Ends when it finds no call in progress, so that an idle program has no extra thread."""
        while True:
            sleep(REFRESH_SECONDS)
            with self._lock:
                if not (stages := list(self.stages)):
                    self._is_polling = False
                    return
                if (seconds := monotonic() - self._start) >= DELAY_SECONDS:
                    self._draw(f"{': '.join(stages)} ({seconds:.0f} s)")

    def _draw(self, text: str) -> None:
        from multiprocessing import parent_process

        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn

        if parent_process():  # the workers of a pool share one terminal, and would overwrite each other
            return
        if self._line is None:
            console = Console(stderr=True)
            columns = SpinnerColumn("line"), TextColumn("{task.description}", markup=False)
            self._line = Progress(*columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False)
            self._line.add_task(text)
            self._line.start()
        self._line.update(self._line.task_ids[0], description=text, refresh=True)


_display = _Display()
if hasattr(os, "register_at_fork"):  # a forked process has no polling thread, and may inherit a held lock
    os.register_at_fork(after_in_child=lambda: _Display.__init__(_display))


def _is_displayed() -> bool:
    if threading.current_thread() is not threading.main_thread():
        return False
    try:
        return bool(_display.stages) or sys.stderr.isatty()
    except AttributeError, ValueError:  # standard error is None, is no file, or is closed
        return False


def show_progress[**P, R](description: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Decorate a function that may run for seconds. Its `description` follows those of its decorated callers."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def call_with_progress(*arguments: P.args, **keywords: P.kwargs) -> R:
            if not _is_displayed():
                return function(*arguments, **keywords)
            depth = len(_display.stages)
            try:
                _display.begin_stage(description)
                return function(*arguments, **keywords)
            finally:
                _display.end_stage(depth)

        return call_with_progress

    return decorate


def track_progress[T](items: Collection[T], noun: str) -> Iterator[T]:
    """Yield `items`, and append a count such as "problem 3 of 11" to the description of the decorated caller."""
    stages = _display.stages if _is_displayed() and _display.stages else [""]
    index, description = len(stages) - 1, stages[-1]
    for number, item in enumerate(items, 1):
        stages[index] = f"{description}, {noun} {number} of {len(items)}" if len(items) > 1 else description
        yield item
    stages[index] = description
