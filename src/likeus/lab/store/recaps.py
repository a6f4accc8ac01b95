"""What each person was told after each round."""

from sqlite3 import Row

from likeus.lab.store.database import Table


class Recaps(Table):
    def latest(self, game: int, person: int, limit: int) -> list[Row]:
        return self._sql.all(
            "SELECT text, headline FROM recaps WHERE person = ? AND game = ?"
            " ORDER BY id DESC LIMIT ?",
            *(person, game, limit),
        )

    def add(self, game: int, seat: int, text: str, headline: str | None) -> None:
        self._sql.run(
            "INSERT INTO recaps (game, person, text, headline) SELECT game, person, ?, ?"
            " FROM seats WHERE game = ? AND seat = ? AND holder IS NULL",
            *(text, headline, game, seat),
        )
