"""Participants, and where each is in the study."""

import time
from collections import Counter
from sqlite3 import Row

from likeus.lab.store.database import Table


class People(Table):
    def exists(self, person: int) -> bool:
        return self._sql.one("SELECT 1 FROM people WHERE id = ?", person) is not None

    def has_identifier(self, identifier: str | None) -> bool:
        return self._sql.one("SELECT 1 FROM people WHERE identifier = ?", identifier) is not None

    def by_session(self, session_hash: str) -> Row | None:
        return self._sql.one("SELECT * FROM people WHERE session = ?", session_hash)

    def with_totals(self) -> list[Row]:
        """Everyone, with their `answers`, `points` and `check_mistakes`."""
        return self._sql.all(
            "SELECT *, (SELECT count(answered) FROM moves WHERE person = people.id) AS answers,"
            " (SELECT sum(mistakes) FROM checks WHERE person = people.id) AS check_mistakes,"
            " (SELECT sum(points) FROM seats WHERE person = people.id) AS points FROM people"
        )

    def count_enrolled(self) -> int:
        """Those who have a completion code, or could still get one."""
        return int(
            self._sql.value("SELECT count(*) FROM people WHERE phase NOT IN ('left', 'displaced')")
        )

    def count_by_arm(self, active_since: float) -> Counter[int]:
        """Those who have finished or are still at it."""
        counted = self._sql.all(
            "SELECT arm, count(*) FROM people WHERE phase NOT IN ('left', 'displaced')"
            " AND phase != 'replaced' AND (phase = 'done' OR active > ?) GROUP BY arm",
            active_since,
        )
        return Counter({row[0]: row[1] for row in counted})

    def longest_idle(self, since: float, limit: int) -> list[int]:
        """Time spent waiting for the server or for a partner is not idle."""
        idle = self._sql.all(
            "SELECT id FROM people WHERE active < ?"
            " AND (phase IN ('instructions', 'result', 'replaced') OR phase = 'playing' AND EXISTS"
            " (SELECT 1 FROM moves WHERE person = people.id AND answered IS NULL AND opened < ?))"
            " ORDER BY active LIMIT ?",
            *(since, since, limit),
        )
        return [person for (person,) in idle]

    def roles_to_be_seated(self, arm: int, place: int) -> list[str]:
        reading = self._sql.all(
            "SELECT role FROM people WHERE phase = 'instructions' AND arm = ? AND place = ?",
            *(arm, place),
        )
        return [role for (role,) in reading]

    def waiting(self, arm: int, place: int) -> list[Row]:
        """The longest wait first."""
        return self._sql.all(
            "SELECT * FROM people WHERE phase = 'waiting' AND arm = ? AND place = ?"
            " ORDER BY active",
            *(arm, place),
        )

    def waiting_rooms(self) -> list[Row]:
        """Each `arm` and `place` at which someone waits."""
        return self._sql.all("SELECT DISTINCT arm, place FROM people WHERE phase = 'waiting'")

    def playing(self, game: int) -> list[Row]:
        return self._sql.all("SELECT * FROM people WHERE phase = 'playing' AND game = ?", game)

    def current_game(self, person: int) -> int | None:
        game: int | None = self._sql.value(
            "SELECT game FROM people WHERE id = ? AND phase = 'playing'", person
        )
        return game

    def add(
        self, session_hash: str, identifier: str | None, recruitment: str, code: str, arm: int
    ) -> int:
        now = time.time()
        return self._sql.run(
            "INSERT INTO people (session, identifier, recruitment, code, arm, joined, active)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(session_hash, identifier, recruitment, code, arm, now, now),
        )

    def set_phase(self, person: int, phase: str) -> None:
        self._sql.run(
            "UPDATE people SET phase = ?, active = ? WHERE id = ?", phase, time.time(), person
        )

    def set_part(self, person: int, place: int, role: str) -> None:
        self._sql.run(
            "UPDATE people SET place = ?, role = ?, game = NULL WHERE id = ?", place, role, person
        )

    def set_game(self, person: int, game: int, role: str) -> None:
        self._sql.run("UPDATE people SET game = ?, role = ? WHERE id = ?", game, role, person)

    def mark_active(self, person: int) -> None:
        self._sql.run("UPDATE people SET active = ? WHERE id = ?", time.time(), person)

    def mark_displaced(self, person: int) -> None:
        self._sql.run("UPDATE people SET phase = 'displaced' WHERE id = ?", person)

    def mark_timed_out(self, person: int) -> None:
        self._sql.run("UPDATE people SET replaced = 1 WHERE id = ?", person)

    def delete(self, person: int) -> None:
        """Their moves go with them."""
        self._sql.run("DELETE FROM people WHERE id = ?", person)
