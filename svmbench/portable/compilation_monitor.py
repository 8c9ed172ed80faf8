"""Inside a worker: excludes the time spent on imports and numba compilation from the timeout of a call."""

import os
import socket
import sys
import threading
import time
from typing import Any

from ..imports import is_own_dispatcher
from .messages import DeadlineExtension, send_message

MAX_EXCLUDED_SECONDS = 300.0  # maximum seconds of one call that are excluded from `timeout`
MAX_IMPORT_INTERVAL_SECONDS = 0.5  # the time between two imports that are closer than this counts as importing


class CompilationMonitor:
    """Observes the imports and numba compilations of the call in progress, and sends deadline extensions for them.

    It is installed on `sys.meta_path`, where it finds no module but is queried for every new one.
    """

    def __init__(self) -> None:
        self.channel: socket.socket | None = None  # set during a call
        self.compilation_count = 0  # includes loads from numba's disk cache
        self._lock = threading.RLock()
        self._is_listener_registered = False
        self._compiler_lock_depth = 0
        self._last_import_time = self._extension_end_time = self._remaining_seconds = 0.0

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        os.register_at_fork(after_in_child=lambda: setattr(self, "channel", None))

    def get_load_counts(self) -> tuple[int, int]:
        """The numbers of imported modules and of compilations so far."""
        return len(sys.modules), self.compilation_count

    def begin_call(self, channel: socket.socket) -> None:
        self.channel = channel
        self._last_import_time = 0.0
        self._remaining_seconds = MAX_EXCLUDED_SECONDS
        self._register_listener()

    def end_call(self) -> None:
        with self._lock:
            self.channel = None

    def find_spec(self, *_: Any) -> None:
        self._register_listener()
        now = time.monotonic()
        interval, self._last_import_time = now - self._last_import_time, now
        if interval < MAX_IMPORT_INTERVAL_SECONDS and not self._compiler_lock_depth:
            self.extend_deadline(interval)

    def notify(self, event: Any) -> None:
        """numba calls this for each kind of event that `_register_listener` subscribes to."""
        if event.kind == "numba:compile":
            if event.is_start and is_own_dispatcher(event.data["dispatcher"]):
                self.extend_deadline(0.0, is_own_compilation=True)
        elif event.is_start:
            self._compiler_lock_depth += 1
            if self._compiler_lock_depth == 1:
                self.compilation_count += 1
                self._extension_end_time = time.monotonic() + self._remaining_seconds
                self.extend_deadline(self._remaining_seconds)  # in advance; the unused part is subtracted below
        elif self._compiler_lock_depth:
            self._compiler_lock_depth -= 1
            if not self._compiler_lock_depth:
                self.extend_deadline(time.monotonic() - self._extension_end_time)

    def _register_listener(self) -> None:
        """Does nothing until other code has imported numba."""
        event_module = sys.modules.get("numba.core.event")
        if not self._is_listener_registered and event_module and hasattr(event_module, "register"):
            self._is_listener_registered = True
            members = {"notify": staticmethod(self.notify), "on_start": None, "on_end": None}
            listener = type("Listener", (event_module.Listener,), members)()
            for kind in ("numba:compiler_lock", "numba:compile"):
                event_module.register(kind, listener)

    def extend_deadline(self, seconds: float, is_own_compilation: bool = False) -> None:
        with self._lock:
            if self.channel:
                seconds = min(seconds, self._remaining_seconds)
                self._remaining_seconds -= seconds
                send_message(self.channel, DeadlineExtension(seconds, is_own_compilation))


compilation_monitor = CompilationMonitor()
