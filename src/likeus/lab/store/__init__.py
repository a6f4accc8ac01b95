"""The lab's database, and all of its SQL. It is the only record: a restart rebuilds nothing."""

from pathlib import Path
from sqlite3 import Connection, OperationalError, Row

from likeus.lab.store.activity import Activity
from likeus.lab.store.checks import Checks
from likeus.lab.store.database import Database
from likeus.lab.store.games import Games
from likeus.lab.store.moves import Moves
from likeus.lab.store.people import People
from likeus.lab.store.recaps import Recaps
from likeus.lab.store.seats import Seats

__all__ = ["OperationalError", "Row", "Store"]


class Store(Database):
    def __init__(self, path: Path, connection: Connection) -> None:
        super().__init__(path, connection)
        self.people, self.games = People(self._sql), Games(self._sql)
        self.seats, self.moves = Seats(self._sql), Moves(self._sql)
        self.activity = Activity(self._sql)
        self.recaps, self.checks = Recaps(self._sql), Checks(self._sql)
