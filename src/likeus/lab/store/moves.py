"""Moves. One is open until the turn that it belongs to is resolved, answered or not."""

import time
from sqlite3 import Row

from likeus.lab.store.database import Table


class Moves(Table):
    def asked_of(self, person: int, move: int) -> Row | None:
        """The move with its game's `arm` and `place`, if it is this person's."""
        return self._sql.one(
            "SELECT moves.*, arm, place FROM moves JOIN games ON game = games.id"
            " WHERE moves.id = ? AND person = ?",
            *(move, person),
        )

    def current(self, game: int, person: int) -> Row | None:
        return self._sql.one(
            "SELECT * FROM moves WHERE person = ? AND game = ? AND NOT resolved", person, game
        )

    def open_in(self, game: int) -> set[int]:
        moves = self._sql.all("SELECT id FROM moves WHERE game = ? AND NOT resolved", game)
        return {move for (move,) in moves}

    def open_of(self, person: int) -> list[Row]:
        """In any game that is not over."""
        return self._sql.all(
            "SELECT moves.* FROM moves JOIN games ON game = games.id"
            " WHERE person = ? AND NOT resolved AND NOT over",
            person,
        )

    def keeping_others_waiting(self, opened_before: float) -> list[Row]:
        return self._sql.all(
            "SELECT * FROM moves INDEXED BY moves_open WHERE NOT resolved AND answered IS NULL"
            " AND person IS NOT NULL AND opened < ?"
            " AND (SELECT count(*) FROM seats WHERE game = moves.game AND holder IS NULL) > 1",
            opened_before,
        )

    def awaiting_programs(self) -> list[Row]:
        return self._sql.all(
            "SELECT moves.id, game, seat, holder, arm, place FROM moves INDEXED BY moves_open"
            " JOIN games ON game = games.id"
            " WHERE NOT resolved AND answered IS NULL AND holder IS NOT NULL ORDER BY moves.id"
        )

    def of_seat(self, game: int, seat: int) -> list[Row]:
        return self._sql.all(
            "SELECT facts, choice FROM moves WHERE game = ? AND seat = ? ORDER BY id", game, seat
        )

    def since_payoff(self, game: int, seat: int) -> list[Row]:
        return self._sql.all(
            "SELECT facts, choice FROM moves WHERE game = ?1 AND seat = ?2 AND id > ifnull((SELECT"
            " max(id) FROM moves WHERE game = ?1 AND seat = ?2 AND instr(facts, ?3)), 0)"
            " ORDER BY id",
            *(game, seat, '"outcome_payoff":'),
        )

    def is_first(self, move: Row) -> bool:
        first = "SELECT min(id) FROM moves WHERE game = ? AND seat = ?"
        return bool(self._sql.value(first, move["game"], move["seat"]) == move["id"])

    def resolved_of(self, game: int, person: int) -> list[Row]:
        return self._sql.all(
            "SELECT prompt, choice FROM moves WHERE person = ? AND game = ? AND resolved"
            " ORDER BY id",
            *(person, game),
        )

    def answered_in(self, game: int) -> list[Row]:
        return self._sql.all(
            "SELECT * FROM moves WHERE game = ? AND answered IS NOT NULL ORDER BY id", game
        )

    def answered_in_part(self, arm: int, place: int) -> list[Row]:
        """A program's answer counts once it has been played, and a person's at once."""
        return self._sql.all(
            "SELECT moves.* FROM moves JOIN games ON game = games.id WHERE arm = ? AND place = ?"
            " AND answered IS NOT NULL AND (resolved OR person IS NOT NULL) ORDER BY moves.id",
            *(arm, place),
        )

    def count_human_answers(self) -> int:
        return int(self._sql.value("SELECT count(answered) FROM moves WHERE person IS NOT NULL"))

    def add(self, game: int, seat: int, facts: str, prompt: str | None = None) -> None:
        """Open a move for whoever holds the seat now."""
        self._sql.run(
            "INSERT INTO moves (game, seat, person, holder, taken_over, facts, prompt, opened)"
            " SELECT game, seat, iif(holder IS NULL, person, NULL), holder, taken_over, ?, ?, ?"
            " FROM seats WHERE game = ? AND seat = ?",
            *(facts, prompt, time.time(), game, seat),
        )

    def save_answer(
        self,
        move: int,
        choice: str | None,
        notes: str | None,
        *,
        reaction_ms: int | None = None,
        source: str | None = None,
    ) -> None:
        self._sql.run(
            "UPDATE moves SET choice = ?, notes = ?, reaction_ms = ?, source = ?, answered = ?"
            " WHERE id = ?",
            *(choice, notes, reaction_ms, source, time.time(), move),
        )

    def save_outcome(self, move: int, facts: str) -> None:
        self._sql.run("UPDATE moves SET facts = ? WHERE id = ?", facts, move)

    def resolve_turn(self, game: int, keep_prompts: bool) -> None:
        self._sql.run(
            "UPDATE moves SET resolved = 1, prompt = iif(?, prompt, NULL)"
            " WHERE game = ? AND NOT resolved",
            *(keep_prompts, game),
        )

    def cancel_turn(self, game: int) -> None:
        """Only people's answers stay."""
        self._sql.run(
            "DELETE FROM moves WHERE game = ? AND NOT resolved"
            " AND (answered IS NULL OR person IS NULL)",
            game,
        )

    def delete(self, move: int) -> None:
        self._sql.run("DELETE FROM moves WHERE id = ?", move)
