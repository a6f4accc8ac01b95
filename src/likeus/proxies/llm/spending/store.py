"""The SQLite file that holds every reply, what each run has spent, and the batches sent."""

import json
import math
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from likeus.core.errors import InputError
from likeus.proxies.llm.backends.calls import Reply

FORMAT = 1
LOCK_SECONDS = 60
KEYS_AT_ONCE = 500
_TABLES = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, reply TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS ledger (run TEXT PRIMARY KEY, calls INTEGER, cost REAL);
    CREATE TABLE IF NOT EXISTS batches (
        name TEXT PRIMARY KEY, model BLOB, id TEXT, sent REAL, run TEXT, calls TEXT
    );
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""


class BatchedCall(NamedTuple):
    """What is needed to bill and store its reply, perhaps in a later run."""

    input_tokens: int
    limit: int
    held: float
    sent: str
    caveats: Sequence[str]


class OpenBatch(NamedTuple):
    name: str
    id: str
    """The server's; empty until it is known."""
    sent: float
    run: str
    calls: dict[str, BatchedCall]
    """By their keys, in hexadecimal."""


class ReplyStore:
    """Safe for threads and for processes. Each write is committed before it returns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        with self._using():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(
                path, timeout=LOCK_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._prepare()

    def __del__(self) -> None:
        if hasattr(self, "_db"):
            self._db.close()

    def find(self, keys: Sequence[bytes]) -> dict[bytes, Reply]:
        found = {}
        with self._using():
            for start in range(0, len(keys), KEYS_AT_ONCE):
                some = keys[start : start + KEYS_AT_ONCE]
                query = f"SELECT key, reply FROM replies WHERE key IN ({','.join('?' * len(some))})"
                for key, text in self._db.execute(query, some).fetchall():
                    found[key] = Reply.from_json(text)
        return found

    def keep(self, key: bytes, reply: Reply) -> Reply:
        """Store a reply. If another process was first, its reply stands, so that both agree."""
        with self._using():
            insert = "INSERT OR IGNORE INTO replies VALUES (?, ?)"
            if self._db.execute(insert, (key, reply.to_json())).rowcount:
                return reply
        return self.find([key])[key]

    def reserve(self, run: str, cost: float, max_calls: int | None, max_cost: float | None) -> bool:
        """Enter one call at its highest possible cost, unless that would break a limit."""
        limits = [math.inf if limit is None else limit for limit in (max_calls, max_cost)]
        with self._using():
            self._db.execute("INSERT OR IGNORE INTO ledger VALUES (?, 0, 0)", (run,))
            update = (
                "UPDATE ledger SET calls = calls + 1, cost = cost + ? "
                "WHERE run = ? AND calls < ? AND cost + ? <= ?"
            )
            return bool(self._db.execute(update, (cost, run, limits[0], cost, limits[1])).rowcount)

    def charge(self, run: str, cost: float, calls: int = 0) -> None:
        """Enter what is spent whatever the limits say. A refund is a negative charge."""
        with self._using():
            self._db.execute("INSERT OR IGNORE INTO ledger VALUES (?, 0, 0)", (run,))
            update = "UPDATE ledger SET calls = calls + ?, cost = cost + ? WHERE run = ?"
            self._db.execute(update, (calls, cost, run))

    def spent(self, run: str) -> tuple[int, float]:
        with self._using():
            query = "SELECT calls, cost FROM ledger WHERE run = ?"
            calls, cost = self._db.execute(query, (run,)).fetchone() or (0, 0.0)
        return calls, cost

    def open_batch(self, model: bytes, batch: OpenBatch) -> None:
        row = (batch.name, model, batch.id, batch.sent, batch.run, json.dumps(batch.calls))
        with self._using():
            # This entry must outlast a power cut too.
            self._db.execute("PRAGMA synchronous = FULL")
            self._db.execute("INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?)", row)
            self._db.execute("PRAGMA synchronous = NORMAL")

    def name_batch(self, name: str, batch_id: str) -> None:
        with self._using():
            self._db.execute("UPDATE batches SET id = ? WHERE name = ?", (batch_id, name))

    def open_batches(self, model: bytes) -> list[OpenBatch]:
        """The oldest first."""
        query = "SELECT name, id, sent, run, calls FROM batches WHERE model = ? AND calls NOTNULL"
        with self._using():
            rows = self._db.execute(f"{query} ORDER BY rowid", (model,)).fetchall()
        return [
            OpenBatch(
                name, id_, sent, run, {k: BatchedCall(*c) for k, c in json.loads(calls).items()}
            )
            for name, id_, sent, run, calls in rows
        ]

    def other_batch_ids(self, name: str) -> set[str]:
        with self._using():
            rows = self._db.execute("SELECT id FROM batches WHERE name != ?", (name,))
            return {batch_id for (batch_id,) in rows}

    def close_batch(self, name: str, replies: Mapping[bytes, Reply]) -> bool:
        """Store its replies, all or none. False if another process has closed it."""
        rows = [(key, reply.to_json()) for key, reply in replies.items()]
        with self._using(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.executemany("INSERT OR IGNORE INTO replies VALUES (?, ?)", rows)
            close = "UPDATE batches SET calls = NULL WHERE name = ? AND calls NOTNULL"
            return bool(self._db.execute(close, (name,)).rowcount)

    def _prepare(self) -> None:
        found, tables = self._db.execute(
            "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
        ).fetchone()
        if found != FORMAT and (found or tables):
            raise InputError(
                f"{self.path} is not a cache that this likeus can read. Name another with --cache."
            )
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                # A change of journal mode does not wait for other processes as writes do.
                self._db.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        self._db.execute("PRAGMA synchronous = NORMAL")
        if not self._db.execute("SELECT 1 FROM sqlite_master WHERE name = 'batches'").fetchone():
            self._db.executescript(_TABLES)

    @contextmanager
    def _using(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            raise InputError(
                f"Cannot use the cache {self.path}: {error}. Name another with --cache."
            ) from None
