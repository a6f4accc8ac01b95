"""Who holds each seat of a game: a person, or a program."""

from sqlite3 import Row

from likeus.lab.store.database import Table


class Seats(Table):
    def in_part(self, arm: int, place: int) -> list[Row]:
        return self._sql.all(
            "SELECT seats.* FROM seats JOIN games ON game = id WHERE arm = ? AND place = ?",
            *(arm, place),
        )

    def count_people_by_seat(self, arm: int, place: int) -> dict[int, int]:
        counted = self._sql.all(
            "SELECT seat, count(person) FROM seats JOIN games ON game = id"
            " WHERE arm = ? AND place = ? GROUP BY seat",
            *(arm, place),
        )
        return {row[0]: row[1] for row in counted}

    def people_in(self, game: int) -> list[int]:
        """Those who still hold their seats."""
        seated = self._sql.all("SELECT person FROM seats WHERE game = ? AND holder IS NULL", game)
        return [person for (person,) in seated]

    def with_latest_moves(self, game: int) -> list[Row]:
        """Each `seat`, whether a `human` has it, and its latest move if it has had one."""
        return self._sql.all(
            "SELECT seats.seat, seats.holder IS NULL AS human, id, facts, choice, notes, resolved"
            " FROM seats LEFT JOIN moves ON id ="
            " (SELECT max(id) FROM moves WHERE game = seats.game AND seat = seats.seat)"
            " WHERE seats.game = ?",
            game,
        )

    def points(self, game: int, person: int) -> float | None:
        points: float | None = self._sql.value(
            "SELECT points FROM seats WHERE person = ? AND game = ?", person, game
        )
        return points

    def total_points(self, person: int) -> float | None:
        total: float | None = self._sql.value(
            "SELECT sum(points) FROM seats WHERE person = ?", person
        )
        return total

    def add(
        self, game: int, seat: int, *, person: int | None = None, holder: str | None = None
    ) -> None:
        self._sql.run(
            "INSERT INTO seats (game, seat, person, holder) VALUES (?, ?, ?, ?)",
            *(game, seat, person, holder),
        )

    def add_points(self, game: int, seat: int, points: float) -> None:
        """A person earns nothing by the moves of a program that took their seat."""
        self._sql.run(
            "UPDATE seats SET points = ifnull(points, 0) + ?"
            " WHERE game = ? AND seat = ? AND holder IS NULL",
            *(points, game, seat),
        )

    def hand_over(self, game: int, person: int, holder: str, this_turn: bool) -> None:
        """Give a person's seat to a program, from this turn or from the next."""
        first_move = self._sql.value(
            "SELECT iif(?, min(id), max(id) + 1) FROM moves WHERE game = ? AND NOT resolved",
            *(this_turn, game),
        )
        self._sql.run(
            "UPDATE seats SET holder = ?, taken_over = ? WHERE game = ? AND person = ?",
            *(holder, first_move or 1, game, person),
        )
