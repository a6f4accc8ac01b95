"""The SQLite file that holds every reply and what each run has spent."""

import math
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from likeus.core.errors import InputError
from likeus.proxies.llm.backends.calls import Reply

FORMAT = 1
LOCK_SECONDS = 60
KEYS_AT_ONCE = 500
_TABLES = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, reply TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS ledger (run TEXT PRIMARY KEY, calls INTEGER, cost REAL);
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""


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
        if not found:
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
