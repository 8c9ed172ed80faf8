"""The numba decorators for all of svmbench's loops. They cache on disk, and print a notice when compiling."""

import gc
import os
import sys
import zlib
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import config, event
from numba.extending import register_jitable

from ..imports import is_own_dispatcher
from .cache_directories import create_temporary_cache_directory
from .compilation_notice import COMPILATION_NOTICE


def _prepare_cache() -> bool:
    """Return whether compiled loops can be cached. numba tries the installation and the home directory."""
    try:
        numba.njit(cache=True)(_prepare_cache)  # locates the cache, and compiles nothing
    except RuntimeError:
        try:
            os.environ["NUMBA_CACHE_DIR"] = str(create_temporary_cache_directory() / "numba")
        except OSError:
            return False
        config.reload_config()
    return True


_CAN_CACHE = _prepare_cache()
_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_SHARED_DIRECTORIES = _PACKAGE_DIRECTORY / "numerics", _PACKAGE_DIRECTORY / "kernels"


@cache
def _read_compiled_sources(directory: Path) -> dict[Path, bytes]:
    """The modules that import this one, this one itself, and `arrays`, whose constants are compiled into loops."""
    sources = {path: path.read_bytes() for path in sorted(directory.glob("[a-z]*.py"))}
    return {path: code for path, code in sources.items() if b".jit import" in code or path.stem in ("arrays", "jit")}


def read_dependencies(directory: Path) -> dict[Path, bytes]:
    """Return the source files whose names a compiled function in `directory` may use."""
    directories = *_SHARED_DIRECTORIES, directory
    return {path: code for directory in directories for path, code in _read_compiled_sources(directory).items()}


@cache
def _compute_checksum(directory: Path) -> int:
    return zlib.crc32(b"".join(read_dependencies(directory).values()))


def compile_function[F: Callable[..., Any]](*signature: Any, **options: Any) -> Callable[[F], F]:
    """`numba.njit`, releasing the GIL and dividing as IEEE 754 does, which lets loops vectorise.

    Return only numbers and plain tuples of them to Python. To build an array or a named tuple, numba runs Python code,
    where a pending KeyboardInterrupt is raised; numba does not check for that, and crashes.
    """
    options = {"cache": _CAN_CACHE, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True} | options

    def decorate(function: F) -> F:
        # numba detects a change only in the function's own file. It names the cache files after __qualname__.
        if options["cache"]:
            function.__qualname__ += f"_{_compute_checksum(Path(function.__code__.co_filename).parent):x}"
        return cast(F, numba.njit(*signature, **options)(function))

    return decorate


def compile_on_first_call[F: Callable[..., Any]](signature: tuple[Any, ...]) -> Callable[[F], F]:
    """`compile_function` for one `signature`, for a function that only Python calls.

    numba compiles or loads an explicit signature at once, which would slow every import of the module.
    """

    def decorate(function: F) -> F:
        get_dispatcher = cache(lambda: compile_function(signature)(function))

        @wraps(function)
        def call_compiled(*arguments: Any) -> Any:
            return get_dispatcher()(*arguments)

        return cast(F, call_compiled)

    return decorate


def compile_loop[F: Callable[..., Any]](function: F) -> F:
    """Compile a loop that allocates nothing, and so needs no reference counting."""
    return compile_function(_nrt=False)(function)


def compile_reassociated[F: Callable[..., Any]](function: F) -> F:
    """Compile a loop whose sums may be reordered, so that they vectorise."""
    return compile_function(fastmath={"contract", "reassoc", "nsz"})(function)


def compile_contracted[F: Callable[..., Any]](function: F) -> F:
    """Compile a loop with fused multiply-adds. Its sums keep their order."""
    return compile_function(fastmath={"contract"})(function)


def compile_subroutine[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """Compile a function that only compiled loops call, never Python.

    One that is called for every tile needs `forceinline`: a call copies seven words for each array argument.
    """
    return compile_function(_nrt=False, no_cpython_wrapper=True, cache=False, **options)


def allow_compiled_calls[F: Callable[..., Any]](function: F) -> F:
    """Let compiled code call `function`. A call from Python still runs it as Python."""
    return cast(F, register_jitable(function))


class _CompilationListener(event.Listener):  # type: ignore[misc]
    """numba calls this for every compilation in the process, those of other code included."""

    notice_printed = False
    gc_paused_for: Any = None  # the compilation that disabled garbage collection, which saves a sixth of its time

    def on_start(self, start_event: Any) -> None:
        if not is_own_dispatcher(start_event.data["dispatcher"]):
            return
        if not self.notice_printed:
            self.notice_printed = True
            print(f"svmbench: {COMPILATION_NOTICE}", file=sys.stderr)
        if gc.isenabled():
            gc.disable()
            self.gc_paused_for = start_event.data

    def on_end(self, end_event: Any) -> None:
        if end_event.data is self.gc_paused_for:
            gc.enable()


event.register("numba:compile", _CompilationListener())
