"""Where files are cached, also for a user who can write neither to the installation nor to a home directory."""

import os
import stat
from pathlib import Path
from tempfile import gettempdir, mkdtemp


def get_cache_path(relative_path: Path | str) -> Path:
    """The user's cache directory is replaced by a temporary one if it lacks the file and cannot be written."""
    cache_home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    path = Path(os.path.expanduser(os.environ.get("SVMBENCH_CACHE") or cache_home / "svmbench"), relative_path)
    has_no_home = path.parts[0] == "~"
    is_writable = os.access(next(filter(os.path.exists, path.absolute().parents)), os.W_OK)
    if os.path.isfile(path) or (is_writable and not has_no_home):
        return path
    return create_temporary_cache_directory() / relative_path


def create_temporary_cache_directory() -> Path:
    """Return this user's directory under $TMPDIR, which later processes reuse. Raise OSError if there can be none."""
    directory = Path(gettempdir(), f"svmbench-cache-{os.getuid()}")
    directory.mkdir(mode=0o700, exist_ok=True)
    status = directory.lstat()
    # Compiled code is loaded from it, so one that another user created or can write to is not safe.
    is_private = status.st_uid == os.getuid() and status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) == 0
    return directory if is_private else Path(mkdtemp(prefix="svmbench-cache-"))
