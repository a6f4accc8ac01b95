"""The SQLite file: opening and checking it, transactions, and getting them onto the disk."""

import asyncio
import os
import secrets
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from likeus.core.errors import InputError
from likeus.lab.store.schema import APPLICATION, FORMAT, SCHEMA, UPGRADES


class Statements:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.row_factory = sqlite3.Row

    def run(self, sql: str, *values: object) -> int:
        """Execute a statement, and give the identifier of the row that it inserted."""
        return self._connection.execute(sql, values).lastrowid or 0

    def all(self, sql: str, *values: object) -> list[sqlite3.Row]:
        return self._connection.execute(sql, values).fetchall()

    def one(self, sql: str, *values: object) -> sqlite3.Row | None:
        return next(iter(self.all(sql, *values)), None)

    def value(self, sql: str, *values: object) -> Any:
        row = self.one(sql, *values)
        return None if row is None else row[0]


class Table:
    """The queries about one table."""

    def __init__(self, sql: Statements) -> None:
        self._sql = sql


class Database:
    """One connection, for one thread at a time."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path, self._connection = path, connection
        self._sql = Statements(connection)
        self._flushing: asyncio.Task[None] | None = None
        self._commits, self._flushed = 0, -1
        self.unpurged = True
        """Whether the log may hold deleted rows. After a crash it may."""

    @classmethod
    @contextmanager
    def serving(cls, path: Path, fingerprint: str) -> Iterator[Self]:
        """Open or create the file, for this process alone to write."""
        with _connected(path, create=True) as connection, _sole_writer(path):
            store = cls(path, connection)
            if store._sql.value("SELECT count(*) FROM sqlite_master") == 0:
                connection.executescript(
                    f"BEGIN; {SCHEMA} PRAGMA user_version = 1;"
                    f"PRAGMA application_id = {APPLICATION};"
                    f"INSERT INTO study VALUES ('', '{secrets.token_hex(4)}'); COMMIT;"
                )
            store._check_format()
            # A commit outlives the process at once, and a power cut once `flushed` has returned.
            # Deleted text is overwritten with zeros.
            connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON;"
                "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
                "PRAGMA wal_autocheckpoint = 10000;"
            )
            if store._sql.value("SELECT count(*) FROM people") == 0:
                store._sql.run("UPDATE study SET fingerprint = ?", fingerprint)
            store._check_study(fingerprint)
            store._upgrade()
            yield store

    @classmethod
    @contextmanager
    def reading(cls, path: Path, fingerprint: str) -> Iterator[Self]:
        """The file as it is at one moment, even while a server writes to it."""
        if not path.is_file():
            raise InputError(f"There is no database {path}. Has the study been served?")
        with _connected(path, create=False) as connection:
            store = cls(path, connection)
            store._sql.run("BEGIN")
            store._check_format()
            store._check_study(fingerprint)
            if store._format == FORMAT:
                yield store
                return
            # An older server may be writing to it, so only a copy is upgraded.
            with closing(sqlite3.connect(":memory:", check_same_thread=False)) as copy:
                connection.backup(copy)
                (store := cls(path, copy))._upgrade()
                yield store

    @property
    def name(self) -> str:
        """Random, and fixed when the file was made."""
        return str(self._sql.value("SELECT name FROM study"))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connection:
            self._sql.run("BEGIN IMMEDIATE")
            yield
        self._commits += 1

    async def flushed(self) -> None:
        """Wait until every commit so far is on the disk itself. Callers share one wait for it."""
        needed = self._commits
        while self._flushed < needed:
            if self._flushing is None or self._flushing.done():
                self._flushing = asyncio.create_task(self._flush_log())
            await asyncio.shield(self._flushing)

    async def _flush_log(self) -> None:
        covered = self._commits
        await asyncio.to_thread(_flush, f"{self.path.resolve()}-wal")
        self._flushed = covered

    def purge(self) -> None:
        """Empty the write-ahead log of deleted rows, unless a reader is still using it."""
        if not self.unpurged:
            return
        # Waiting for the reader would stall every request.
        timeout = self._sql.value("PRAGMA busy_timeout")
        self._sql.all("PRAGMA busy_timeout = 0")
        try:
            self.unpurged = bool(self._sql.value("PRAGMA wal_checkpoint(TRUNCATE)"))
        finally:
            self._sql.all(f"PRAGMA busy_timeout = {timeout}")

    @property
    def _format(self) -> int:
        return int(self._sql.value("PRAGMA user_version"))

    def _upgrade(self) -> None:
        for old in range(self._format, FORMAT):
            script = f"BEGIN; {UPGRADES[old]} PRAGMA user_version = {old + 1}; COMMIT;"
            self._connection.executescript(script)

    def _check_format(self) -> None:
        if self._sql.value("PRAGMA application_id") != APPLICATION:
            raise InputError(f"{self.path} is not a database of the lab.")
        if not 1 <= (found := self._format) <= FORMAT:
            raise InputError(
                f"{self.path} has format {found}, and this likeus reads format {FORMAT}. "
                "Upgrade likeus to open it."
            )

    def _check_study(self, fingerprint: str) -> None:
        if self._sql.value("SELECT fingerprint FROM study") != fingerprint:
            raise InputError(
                f"{self.path} holds answers to other tasks or conditions than the study file now "
                "has. Undo the change, or start afresh with --database NEW.sqlite."
            )


def _flush(log: str) -> None:
    """What SQLite's FULL mode does inside each commit, where it would stall every request."""
    handle = os.open(log, os.O_RDWR)
    try:
        if sys.platform == "darwin":
            import fcntl

            fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
        else:
            os.fsync(handle)
    finally:
        os.close(handle)


@contextmanager
def _connected(path: Path, create: bool) -> Iterator[sqlite3.Connection]:
    try:
        if create and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"Cannot open {path}: {error}.") from None
    try:
        try:
            connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
        except sqlite3.DatabaseError as error:
            raise InputError(f"Cannot open {path}: {error}.") from None
        yield connection
    finally:
        connection.close()


@contextmanager
def _sole_writer(path: Path) -> Iterator[None]:
    """A lock that the system lets go of when the process dies, on every platform."""
    lock = sqlite3.connect(f"{path}-lock", timeout=0, isolation_level=None, check_same_thread=False)
    try:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise InputError(f"Another server is using {path}. Stop it first.") from None
        yield
    finally:
        lock.close()
