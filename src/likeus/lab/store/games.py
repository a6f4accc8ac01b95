"""Games and conversations, each with its saved state."""

from sqlite3 import Row

from likeus.lab.store.database import Table


class Games(Table):
    def unfinished(self, game: int) -> Row | None:
        return self._sql.one("SELECT * FROM games WHERE id = ? AND NOT over", game)

    def started(self, game: int) -> Row | None:
        return self._sql.one("SELECT * FROM games WHERE id = ? AND state IS NOT NULL", game)

    def ready_to_advance(self) -> list[Row]:
        """Those in which no seat has still to answer, the longest wait first."""
        return self._sql.all(
            "SELECT * FROM games WHERE NOT over AND NOT EXISTS (SELECT 1 FROM moves INDEXED BY"
            " moves_open WHERE game = games.id AND NOT resolved AND answered IS NULL)"
            " ORDER BY (SELECT max(answered) FROM moves INDEXED BY moves_open"
            " WHERE game = games.id AND NOT resolved)"
        )

    def started_by_person(self) -> list[Row]:
        """A row for each `person` in each game, without the state."""
        return self._sql.all(
            "SELECT id, arm, place, person, over FROM games JOIN seats ON game = id"
            " WHERE state IS NOT NULL AND person IS NOT NULL ORDER BY id"
        )

    def states_by_seat(self, arm: int, place: int) -> list[Row]:
        return self._sql.all(
            "SELECT id, state, person FROM games JOIN seats ON game = id"
            " WHERE arm = ? AND place = ? AND state IS NOT NULL",
            *(arm, place),
        )

    def add(self, arm: int, place: int) -> int:
        return self._sql.run("INSERT INTO games (arm, place) VALUES (?, ?)", arm, place)

    def save_state(self, game: int, state: bytes | None) -> None:
        self._sql.run("UPDATE games SET state = ? WHERE id = ?", state, game)

    def end(self, game: int) -> None:
        self._sql.run("UPDATE games SET over = 1 WHERE id = ?", game)

    def delete_played_alone(self, person: int) -> None:
        """The games in which this was the only person, with their seats and moves."""
        self._sql.run(
            "DELETE FROM games WHERE id IN (SELECT game FROM seats WHERE person = ?)"
            " AND NOT EXISTS (SELECT 1 FROM seats WHERE game = games.id AND person != ?)",
            *(person, person),
        )
