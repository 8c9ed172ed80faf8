"""The commands as an unprivileged user who can write neither to the installation nor to a home directory."""

import json
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
import sysconfig
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import svmbench as sb

NOBODY = 65534
SOURCE_ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.slow


def set_writable(directory, is_writable):
    subprocess.run(["chmod", "-R", "u+w" if is_writable else "a+rX,a-w", directory], check=True)


@pytest.fixture(scope="module")
def machine():
    """A copy of the package without its caches, a home directory, and writable `work` and `tmp` directories."""
    with TemporaryDirectory() as name:  # unlike pytest's, other users can reach it
        root, ignore = Path(name), shutil.ignore_patterns("__pycache__")
        for source, target in {"svmbench": "", "solvers": "solvers", "datasets": "datasets"}.items():
            shutil.copytree(SOURCE_ROOT / source, root / "install" / "svmbench" / target, ignore=ignore)
        for directory in "home", "work", "tmp":
            (root / directory).mkdir()
        set_writable(root, False)
        (root / "work").chmod(0o777)
        (root / "tmp").chmod(0o777)
        yield root
        set_writable(root, True)


def run_python(machine, *arguments):
    """The environment's own link to the interpreter may lead through root's home directory, so it is resolved."""
    interpreter, libraries = Path(sys.executable).resolve(), Path(sysconfig.get_path("purelib"))
    is_root = os.getuid() == 0
    if is_root and not all(path.stat().st_mode & stat.S_IXOTH for path in [*interpreter.parents, *libraries.parents]):
        pytest.skip("an unprivileged user cannot reach this interpreter or its libraries")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}
    import_path = f"{machine / 'install'}{os.pathsep}{libraries}"
    environment |= {"HOME": machine / "home", "TMPDIR": machine / "tmp", "PYTHONPATH": import_path}
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if is_root else {}
    process = subprocess.run(
        [interpreter, *arguments], cwd=machine / "work", env=environment, capture_output=True, text=True, **user
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


def test_analyze_and_run(machine):
    assert str(machine) in run_python(machine, "-c", "import svmbench; print(svmbench.__file__)")
    optimum = json.loads(run_python(machine, "-m", "svmbench", "analyze", "planted", "--json"))
    assert optimum["certificate"]["gap"] < 1e-9
    run_python(machine, "-m", "svmbench", "run", "--data", "planted", "--solver", "libsvm", "--solver", "piqp")
    assert sb.read_results(machine / "work" / "results").runs.verdict.tolist() == ["optimal", "optimal"]
    assert list((machine / "tmp").rglob("*.nbi")), "the compiled loops are cached for the next process"


@pytest.mark.parametrize("suffixes", [[""], ["", "-wal"]], ids=["no log", "uncheckpointed log"])
def test_store_in_wal_mode_opens_from_read_only_directory(suffixes, machine, tmp_path):
    sb.run(data=["two_points"], solvers=["piqp"], out=tmp_path, report=False)
    (directory := machine / "work" / f"killed-{len(suffixes)}").mkdir()
    with closing(sqlite3.connect(tmp_path / "svmbench.sqlite", isolation_level=None)) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE only_in_log (x)")
        for suffix in suffixes:
            shutil.copy(tmp_path / f"svmbench.sqlite{suffix}", directory)
    set_writable(directory, False)
    script = "import sys, svmbench; print(*svmbench.read_results(sys.argv[1]).runs.verdict)"
    assert run_python(machine, "-c", script, directory) == "optimal\n"
