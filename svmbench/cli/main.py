"""The `svmbench` program: maps every exception to an exit status, so that 1, 3 and 4 are only ever verdicts."""

import os
import sys
import traceback
from contextlib import suppress
from io import TextIOWrapper

from ..errors import SvmbenchError
from .exit_statuses import BROKEN_PIPE_STATUS, ERROR_STATUS, INTERRUPT_STATUS

TRACEBACK_VARIABLE = "SVMBENCH_TRACEBACK"


def main() -> None:
    try:
        if isinstance(sys.stdout, TextIOWrapper):  # None if the descriptor is closed
            sys.stdout.reconfigure(errors="backslashreplace")
        from .app import run_command  # here, so that Ctrl-C or an error during the import is handled too

        status = run_command(sys.argv[1:])
        print(end="", flush=True)
    except KeyboardInterrupt:
        status = INTERRUPT_STATUS
    except BaseException as error:  # a Rust extension's panic and a library's sys.exit are not Exceptions
        status = _report_error(error)
    _flush_streams()
    sys.exit(status)


def _report_error(error: BaseException) -> int:
    """Print one line on standard error, and return the exit status."""
    # Rich turns BrokenPipeError into SystemExit(1). Restoring SIGPIPE instead would let a dead worker's socket
    # kill this process.
    if isinstance(error.__context__ if isinstance(error, SystemExit) else error, BrokenPipeError):
        return BROKEN_PIPE_STATUS
    if isinstance(error, SvmbenchError | OSError):
        message = f"error: {error}"
    else:
        message = f"internal error: {type(error).__name__}: {error} (set {TRACEBACK_VARIABLE}=1 for the traceback)"
    with suppress(OSError):  # standard error may be unwritable too
        if os.environ.get(TRACEBACK_VARIABLE) == "1":
            traceback.print_exception(error)
        print(" ".join(message.split()), file=sys.stderr)
    return ERROR_STATUS


def _flush_streams() -> None:
    """Discard output that cannot be written, or Python's own flush at exit would fail with status 120."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
