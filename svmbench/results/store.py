"""The results directory's SQLite file. An entry is committed at once, and only measuring it again replaces it."""

import fcntl
import json
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ..errors import InvalidInput, SvmbenchError
from .environment import Machine
from .records import StoreRecord

STORE_FILENAME = "svmbench.sqlite"
FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"SVMB")
HEADER_SIZE = 100
_MAGIC = b"SQLite format 3\0"

_SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE provenance (record TEXT NOT NULL);
CREATE TABLE machines (id INTEGER PRIMARY KEY, record TEXT NOT NULL UNIQUE);
CREATE TABLE problems (problem TEXT PRIMARY KEY, position INTEGER, digest TEXT NOT NULL, header TEXT NOT NULL);
CREATE TABLE entries (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL, environment TEXT NOT NULL, machine INTEGER NOT NULL REFERENCES machines,
    record TEXT NOT NULL, arrays BLOB NOT NULL
);
CREATE INDEX entries_by_key ON entries (key);
-- The entries that nothing has superseded. Those of the latest suite are shown.
CREATE TABLE current (
    problem TEXT, kind TEXT, name TEXT, position INTEGER NOT NULL, shown INTEGER NOT NULL,
    entry INTEGER NOT NULL REFERENCES entries, PRIMARY KEY (problem, kind, name)
) WITHOUT ROWID;
"""


class EntryMatch(NamedTuple):
    entry_id: int
    environment: str
    machine: Machine


class StoredProblem(NamedTuple):
    """`columns` describe the problem in the result tables."""

    digest: str
    columns: dict[str, Any]


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._machines = {
            machine_id: json.loads(record) for machine_id, record in connection.execute("SELECT * FROM machines")
        }

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make several writes or reads atomic. A nested transaction joins the outer one."""
        if self._connection.in_transaction:
            yield
            return
        with self._connection:
            self._connection.execute("BEGIN")
            yield

    def begin_suite(self, provenance: dict[str, Any]) -> None:
        """Hide all entries. `show_entry` restores those that the new suite reuses."""
        self.set_provenance(provenance)
        self._connection.execute("UPDATE current SET shown = 0")
        self._connection.execute("UPDATE problems SET position = NULL")

    def set_provenance(self, provenance: dict[str, Any]) -> None:
        self._connection.execute("UPDATE provenance SET record = ?", [_encode_json(provenance)])

    def add_problem(self, problem: str, position: int, digest: str, columns: dict[str, Any]) -> None:
        if self._connection.execute(
            "SELECT 1 FROM problems WHERE problem = ? AND digest != ?", [problem, digest]
        ).fetchone():
            self._connection.execute("DELETE FROM current WHERE problem = ?", [problem])
        self._connection.execute(
            "REPLACE INTO problems VALUES (?, ?, ?, ?)", [problem, position, digest, _encode_json(columns)]
        )

    def supersede_entry(self, kind: str, problem: str, name: str) -> None:
        self._connection.execute(
            "DELETE FROM current WHERE problem = ? AND kind = ? AND name = ?", [problem, kind, name]
        )

    def find_entries(self, key: str) -> list[EntryMatch]:
        """The entries with this key, oldest first."""
        rows = self._connection.execute("SELECT id, environment, machine FROM entries WHERE key = ? ORDER BY id", [key])
        return [
            EntryMatch(entry_id, environment, self._machines[machine_id]) for entry_id, environment, machine_id in rows
        ]

    def get_record(self, entry_id: int) -> dict[str, Any]:
        return dict(
            json.loads(self._connection.execute("SELECT record FROM entries WHERE id = ?", [entry_id]).fetchone()[0])
        )

    def get_arrays(self, entry_id: int) -> bytes:
        return bytes(self._connection.execute("SELECT arrays FROM entries WHERE id = ?", [entry_id]).fetchone()[0])

    def show_entry(self, entry_id: int, kind: str, problem: str, name: str, position: int) -> None:
        self._connection.execute(
            "REPLACE INTO current VALUES (?, ?, ?, ?, 1, ?)", [problem, kind, name, position, entry_id]
        )

    def put_entry(self, entry: StoreRecord) -> None:
        with self.transaction():
            machine_id = self._register_machine(entry.machine)
            # Delete the entry that this one completes or measures again.
            self._connection.execute("DELETE FROM entries WHERE key = ? AND machine = ?", [entry.key, machine_id])
            values = [entry.key, entry.environment, machine_id, _encode_json(entry.record), entry.arrays]
            entry_id = self._connection.execute("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?)", values).lastrowid
            self.show_entry(entry_id or 0, entry.kind, entry.problem, entry.name, entry.position)

    def read_entries(
        self, problem: str | None = None, *, include_hidden: bool = False, include_arrays: bool = True
    ) -> Iterator[StoreRecord]:
        """The shown entries in the suite's order; with `include_hidden`, those of earlier suites after them."""
        query = f"""
            SELECT kind, problem, name, current.position, key, environment, machine, record,
                {"arrays" if include_arrays else "x''"}
            FROM current JOIN entries ON entry = id LEFT JOIN problems USING (problem)
            WHERE shown >= :min_shown {"" if problem is None else "AND problem = :problem"}
            ORDER BY problems.position NULLS LAST, problems.rowid, shown DESC, current.position
        """
        rows = self._connection.execute(query, {"min_shown": 0 if include_hidden else 1, "problem": problem})
        for kind, problem_id, name, position, key, environment, machine_id, record, arrays in rows:
            machine = self._machines[machine_id]
            yield StoreRecord(kind, problem_id, name, position, key, environment, machine, json.loads(record), arrays)

    def get_problems(self) -> dict[str, StoredProblem]:
        rows = self._connection.execute("SELECT problem, digest, header FROM problems")
        return {problem: StoredProblem(digest, json.loads(columns)) for problem, digest, columns in rows}

    def get_provenance(self) -> dict[str, Any]:
        return dict(json.loads(self._connection.execute("SELECT record FROM provenance").fetchone()[0]))

    def count_hidden_runs(self) -> int:
        return int(
            self._connection.execute("SELECT count(*) FROM current WHERE kind = 'run' AND NOT shown").fetchone()[0]
        )

    def _register_machine(self, machine: Machine) -> int:
        for machine_id, stored_machine in self._machines.items():
            if stored_machine == machine:
                return int(machine_id)
        machine_id = self._connection.execute(
            "INSERT INTO machines VALUES (NULL, ?)", [_encode_json(machine)]
        ).lastrowid
        self._machines[machine_id] = machine
        return machine_id or 0


def check_directory(directory: Path) -> bool:
    """Whether `directory` has a store. A foreign, newer or truncated file is rejected before SQLite can modify it."""
    if not (directory / STORE_FILENAME).exists():
        if directory.is_file():
            raise InvalidInput(f"{directory} is a file, but results need a directory")
        if other_path := directory.exists() and next(
            (path for path in directory.iterdir() if path.name[0] != "."), None
        ):
            raise InvalidInput(
                f"{directory} is not a directory of svmbench results (it contains {other_path.name}); choose another"
            )
        return False
    # While a log exists, the header may count pages that are only in the log.
    has_log = any((directory / f"{STORE_FILENAME}-{suffix}").exists() for suffix in ("wal", "journal"))
    with (directory / STORE_FILENAME).open("rb") as file:
        header = file.read(HEADER_SIZE)  # https://sqlite.org/fileformat.html
        size = os.fstat(file.fileno()).st_size
    if len(header) < HEADER_SIZE and _MAGIC.startswith(header[: len(_MAGIC)]):
        raise _build_corruption_error(directory, f"it is truncated to {size} bytes")
    if not header.startswith(_MAGIC) or int.from_bytes(header[68:72]) != APPLICATION_ID:
        raise InvalidInput(f"{directory / STORE_FILENAME} was not written by svmbench; choose another directory")
    if (version := int.from_bytes(header[60:64])) > FORMAT_VERSION:
        raise InvalidInput(
            f"{directory} has results of format {version}, newer than this svmbench reads ({FORMAT_VERSION})"
        )
    expected_size = int.from_bytes(header[16:18]) * int.from_bytes(header[28:32])  # page size × page count
    if size < expected_size and not has_log:
        raise _build_corruption_error(directory, f"it is truncated to {size} of {expected_size} bytes")
    return True


def _is_corruption(error: sqlite3.Error) -> bool:
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return primary_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _build_corruption_error(directory: Path, cause: str) -> InvalidInput:
    return InvalidInput(
        f"{directory / STORE_FILENAME} is damaged: {cause}; replace it with an intact copy, "
        f"or rename the directory {directory} and run the suite again"
    )


@contextmanager
def open_store_for_reading(directory: Path) -> Iterator[Store]:
    """A snapshot of the store, even while a run is writing to it."""
    if not check_directory(directory):
        raise InvalidInput(f"there are no results in {directory}")
    try:
        with ExitStack() as stack:
            try:
                connection = stack.enter_context(_begin_reading(directory))
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
                    raise
                # After a killed run, SQLite must write beside the store to recover it, so a copy is opened instead.
                copy_directory = Path(stack.enter_context(TemporaryDirectory()))
                for path in directory.glob(f"{STORE_FILENAME}*"):
                    shutil.copyfile(path, copy_directory / path.name)
                connection = stack.enter_context(_begin_reading(copy_directory))
            yield Store(connection)
    except sqlite3.Error as error:
        if _is_corruption(error):
            raise _build_corruption_error(directory, str(error)) from error
        raise InvalidInput(f"the results in {directory} cannot be read: {error}") from error


@contextmanager
def _begin_reading(directory: Path) -> Iterator[sqlite3.Connection]:
    with closing(_open_database(directory / STORE_FILENAME)) as connection:
        connection.executescript("BEGIN; SELECT 1 FROM provenance")
        yield connection


@contextmanager
def open_store_for_writing(directory: Path | None, provenance: dict[str, Any]) -> Iterator[Store]:
    """The store in `directory`, created if necessary and locked for this process. For None, an in-memory store."""
    try:
        with ExitStack() as stack:
            if directory is None:
                connection = stack.enter_context(closing(_create_empty_database(provenance)))
            else:
                stack.enter_context(_lock_directory(directory, provenance))
                connection = stack.enter_context(closing(_open_database(directory / STORE_FILENAME)))
                # A commit to the write-ahead log survives a kill without waiting for the disk.
                connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
                stack.callback(_checkpoint_log, connection)
            yield Store(connection)
    except sqlite3.Error as error:
        if directory and _is_corruption(error):
            raise _build_corruption_error(directory, str(error)) from error
        raise SvmbenchError(
            f"cannot write to {directory}: {error}; finished runs are kept, and the same command resumes"
        ) from error


@contextmanager
def _lock_directory(directory: Path, provenance: dict[str, Any]) -> Iterator[None]:
    check_directory(directory)
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InvalidInput(
                f"another run is writing to {directory}; wait for it, or choose another directory"
            ) from None
        if not check_directory(directory):
            with closing(_create_empty_database(provenance)) as database, (directory / ".new").open("wb") as file:
                file.write(database.serialize())
                file.flush()
                os.fsync(file.fileno())
            (directory / ".new").rename(directory / STORE_FILENAME)
        yield


def _create_empty_database(provenance: dict[str, Any]) -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", isolation_level=None)
    connection.executescript(_SCHEMA)
    connection.execute("INSERT INTO provenance VALUES (?)", [_encode_json(provenance)])
    return connection


def _open_database(path: Path) -> sqlite3.Connection:
    # Even a reader may have to roll back a killed writer's changes. Without write access, SQLite opens read-only.
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True, isolation_level=None, timeout=30)


def _checkpoint_log(connection: sqlite3.Connection) -> None:
    """Leave a single file, which can be copied, and opened on a read-only disk."""
    with suppress(sqlite3.Error):  # a reader or a full disk; the log is then read along with the file
        connection.executescript("PRAGMA busy_timeout = 200; PRAGMA journal_mode = DELETE")


_encode_json = json.JSONEncoder(separators=(",", ":"), default=lambda scalar: scalar.item()).encode
