"""Everything that changes the record: joining, seating, answering, leaving and deleting.

All of it runs on the server's one event loop, each change in one transaction, so that two requests
can never interleave.
"""

import asyncio
import hashlib
import json
import secrets
import time
from collections import Counter
from collections.abc import Mapping
from sqlite3 import Row

from likeus.core.options import label_of
from likeus.lab.plan import OWN, Part, Plan
from likeus.lab.prompts import checked_choice
from likeus.lab.refusal import Refusal
from likeus.lab.store import Store

PRESENT_SECONDS = 25
"""An open page asks for news more often than this."""
IDENTIFIERS = ("PROLIFIC_PID", "id")
RECRUITMENT = (*IDENTIFIERS, "STUDY_ID", "SESSION_ID")
_CODE_LETTERS = "ACDEFHJKLMNPRTUVWXY34679"
_ENDED = ("done", "left", "displaced")


class Bell:
    """Wakes whoever waits. Take `next` before looking, so that no ring is missed."""

    def __init__(self) -> None:
        self.next = asyncio.Event()

    def ring(self) -> None:
        self.next.set()
        self.next = asyncio.Event()


class Lab:
    def __init__(self, plan: Plan, store: Store) -> None:
        self.plan, self.store, self.settings = plan, store, plan.settings
        self.name: str = store.value("SELECT name FROM study")
        self.started = time.time()
        self.work = Bell()
        self.closing = False
        self.problems: dict[str, str] = {}
        """What is failing now, by the work that it holds up."""
        self._bells: dict[int, Bell] = {}
        self._seen: dict[int, float] = {}

    def bell(self, person: int) -> Bell:
        return self._bells.setdefault(person, Bell())

    def close(self) -> None:
        self.closing = True
        for bell in self._bells.values():
            bell.ring()

    def part(self, row: Row) -> Part:
        part: Part = self.plan.arms[row["arm"]][row["place"]]
        return part

    def person(self, session: str) -> Row | None:
        found = self.store.one("SELECT * FROM people WHERE session = ?", _hashed(session))
        if found is not None:
            self._seen[found["id"]] = time.time()
        return found

    def present(self, person: int) -> bool:
        return time.time() - self._seen.get(person, 0) < PRESENT_SECONDS

    def arm_sizes(self) -> Counter[int]:
        """People who have finished or are still at it."""
        counted = self.store.all(
            "SELECT arm, count(*) FROM people WHERE phase NOT IN ('left', 'displaced')"
            " AND NOT replaced AND (phase = 'done' OR active > ?) GROUP BY arm",
            time.time() - self.settings.idle_seconds,
        )
        return Counter({row[0]: row[1] for row in counted})

    @property
    def full(self) -> bool:
        return self._in_the_way() is None

    def _in_the_way(self) -> list[int] | None:
        """The idle people whose place a newcomer would take; None if too few are idle.

        Everyone who has a completion code, or could still get one, holds a place.
        """
        held = self.store.value(
            "SELECT count(*) FROM people WHERE phase NOT IN ('left', 'displaced')"
        )
        if (needed := held + 1 - self.settings.places) <= 0:
            return []
        # Nobody loses their place for time spent waiting for the server or for a partner.
        if (since := time.time() - self.settings.idle_seconds) < self.started:
            return None
        idle = self.store.all(
            "SELECT id FROM people WHERE active < ?"
            " AND (phase IN ('instructions', 'result', 'replaced') OR phase = 'playing' AND EXISTS"
            " (SELECT 1 FROM moves WHERE person = people.id AND answered IS NULL AND opened < ?))"
            " ORDER BY active LIMIT ?",
            *(since, since, needed),
        )
        return [person for (person,) in idle] if len(idle) == needed else None

    def join(self, session: str, recruitment: Mapping[str, str]) -> None:
        if self.person(session) is not None:
            return
        identifier = identifier_in(recruitment)
        if self.store.one("SELECT 1 FROM people WHERE identifier = ?", identifier):
            # An identifier is no secret, so it must not open someone's session.
            raise Refusal(409, "You have already started in another browser. Please go on there.")
        if (idle := self._in_the_way()) is None:
            raise Refusal(409, "This study is full.")
        sizes, now = self.arm_sizes(), time.time()
        arm = min(range(len(self.plan.arms)), key=lambda a: (sizes[a], secrets.randbits(32)))
        code = self.settings.completion_code or "".join(
            secrets.choice(_CODE_LETTERS) for _ in range(8)
        )
        with self.store.transaction():
            for other in idle:
                self._hand_over(other, keep_answer=True)
                self.store.run("UPDATE people SET phase = 'displaced' WHERE id = ?", other)
                self.bell(other).ring()
            person = self.store.run(
                "INSERT INTO people (session, identifier, recruitment, code, arm, joined, active)"
                " VALUES (?, ?, ?, ?, ?, ?, ?)",
                *(_hashed(session), identifier, json.dumps(recruitment), code, arm, now, now),
            )
            self._seen[person] = now
            self._enter(person, arm, 0)

    def proceed(self, person: Row, stage: str) -> None:
        """Go on from a page of text. A second click names a stage that has passed."""
        if stage != stage_of(person):
            return
        with self.store.transaction():
            if person["phase"] == "instructions":
                self._queue(person["id"], self.part(person))
            elif person["phase"] in ("result", "replaced"):
                self._enter(person["id"], person["arm"], person["place"] + 1)

    def answer(self, person: Row, move_id: int, choice: str, reaction_ms: int | None) -> None:
        """The first answer stands, and giving the same one again changes nothing."""
        move = self.store.one(
            "SELECT moves.*, arm, place FROM moves JOIN games ON game = games.id"
            " WHERE moves.id = ? AND person = ?",
            *(move_id, person["id"]),
        )
        if move is None:
            raise Refusal(409, "This question is no longer open.")
        choice, noted = self.part(move).exits.get(choice, (choice, None))
        notes = noted and json.dumps(noted)
        if move["answered"] is not None:
            if move["choice"] in (choice.strip(), label_of(choice)) and move["notes"] == notes:
                return
            raise Refusal(409, "You had already answered this question. Your first answer stands.")
        checked, now = checked_choice(json.loads(move["prompt"]), choice), time.time()
        with self.store.transaction():
            self.store.run(
                "UPDATE moves SET choice = ?, notes = ?, reaction_ms = ?, answered = ?"
                " WHERE id = ?",
                *(checked, notes, reaction_ms, now, move_id),
            )
            self.store.run("UPDATE people SET active = ? WHERE id = ?", now, person["id"])
        self.work.ring()

    def leave(self, person: Row) -> None:
        if person["phase"] not in _ENDED:
            with self.store.transaction():
                self._hand_over(person["id"], keep_answer=True)
                self._set_phase(person["id"], "left")

    def delete(self, person: int) -> None:
        if not self.store.one("SELECT 1 FROM people WHERE id = ?", person):
            raise Refusal(404, f"There is no participant {person}.")
        with self.store.transaction():
            self._hand_over(person, keep_answer=False)
            # Someone who has left may have an answer that their partners' turn still needs.
            pending = (
                "SELECT moves.* FROM moves JOIN games ON game = games.id"
                " WHERE person = ? AND NOT resolved AND NOT over"
            )
            for move in self.store.all(pending, person):
                self.open_move(move["game"], move["seat"], move["facts"], None)
            # A program's rows echo the moves of the person whom it met.
            self.store.run(
                "DELETE FROM games WHERE id IN (SELECT game FROM seats WHERE person = ?)"
                " AND NOT EXISTS (SELECT 1 FROM seats WHERE game = games.id AND person != ?)",
                *(person, person),
            )
            self.store.run("DELETE FROM people WHERE id = ?", person)
        self.store.unpurged = True
        self.bell(person).ring()

    def keep_time(self) -> None:
        """Seat those who have waited long enough, and replace those who keep others waiting."""
        self.store.purge()
        with self.store.transaction():
            queues = "SELECT DISTINCT arm, place FROM people WHERE phase = 'waiting'"
            for queue in self.store.all(queues):
                self._seat(self.part(queue))
            for move in self.store.all(
                "SELECT * FROM moves INDEXED BY moves_open WHERE NOT resolved AND answered IS NULL"
                " AND person IS NOT NULL AND opened < ?"
                " AND (SELECT count(*) FROM seats WHERE game = moves.game AND holder IS NULL) > 1",
                time.time() - self.settings.answer_seconds,
            ):
                if (deadline := self.deadline(move)) is not None and deadline < time.time():
                    self._hand_over(move["person"], keep_answer=True)
                    self._set_phase(move["person"], "replaced")
                    self.store.run("UPDATE people SET replaced = 1 WHERE id = ?", move["person"])

    def deadline(self, move: Row) -> float | None:
        """There is none unless another person is kept waiting. A restart starts it afresh."""
        if len(self.people_at(move["game"])) < 2:
            return None
        return max(float(move["opened"]), self.started) + self.settings.answer_seconds

    def people_at(self, game: int) -> list[int]:
        seated = "SELECT person FROM seats WHERE game = ? AND holder IS NULL"
        return [person for (person,) in self.store.all(seated, game)]

    def open_move(self, game: int, seat: int, facts: str, prompt: str | None) -> None:
        self.store.run(
            "INSERT INTO moves (game, seat, person, holder, taken_over, facts, prompt, opened)"
            " SELECT game, seat, iif(holder IS NULL, person, NULL), holder, taken_over, ?, ?, ?"
            " FROM seats WHERE game = ? AND seat = ?",
            *(facts, prompt, time.time(), game, seat),
        )

    def finish(self, game: int) -> None:
        self.store.run("UPDATE games SET over = 1 WHERE id = ?", game)
        told = self.store.one("SELECT 1 FROM moves WHERE game = ? AND recap IS NOT NULL", game)
        for person in self.store.all(
            "SELECT * FROM people WHERE phase = 'playing' AND game = ?", game
        ):
            if told:
                self._set_phase(person["id"], "result")
            else:
                self._enter(person["id"], person["arm"], person["place"] + 1)

    def _set_phase(self, person: int, phase: str) -> None:
        self.store.run(
            "UPDATE people SET phase = ?, active = ? WHERE id = ?", phase, time.time(), person
        )
        self.bell(person).ring()

    def _enter(self, person: int, arm: int, place: int) -> None:
        if place == len(self.plan.arms[arm]):
            self._set_phase(person, "done")
            return
        part = self.plan.arms[arm][place]
        role = self._role(person, part)
        self.store.run(
            "UPDATE people SET place = ?, role = ?, game = NULL WHERE id = ?", place, role, person
        )
        if part.instructions[role]:
            self._set_phase(person, "instructions")
        else:
            self._queue(person, part)

    def _role(self, person: int, part: Part) -> str:
        """The role that those about to be paired lack most, or else the one played least."""
        vacancies = part.vacancies
        if len(vacancies) == 1:
            return next(iter(vacancies))
        unseated = Counter(
            row["role"]
            for row in self.store.all(
                "SELECT id, role FROM people WHERE phase IN ('instructions', 'waiting')"
                " AND arm = ? AND place = ? AND id != ?",
                *(part.arm, part.place, person),
            )
            if self.present(row["id"])
        )
        everyone = unseated.copy()
        for seat, count in self.store.all(
            "SELECT seat, count(person) FROM seats JOIN games ON game = id"
            " WHERE arm = ? AND place = ? GROUP BY seat",
            *(part.arm, part.place),
        ):
            everyone[part.roles[seat]] += count
        counts = [unseated, everyone] if self.settings.partners == "people" else [everyone]
        return min(
            vacancies,
            key=lambda role: (*(c[role] / vacancies[role] for c in counts), secrets.randbits(32)),
        )

    def _queue(self, person: int, part: Part) -> None:
        self._set_phase(person, "waiting")
        self._seat(part)

    def _seat(self, part: Part) -> None:
        waiting = self.store.all(
            "SELECT * FROM people WHERE phase = 'waiting' AND arm = ? AND place = ?"
            " ORDER BY active",
            *(part.arm, part.place),
        )
        if self.settings.partners == "proxy" or part.vacancies.total() == 1:
            for person in waiting:
                self._open_game(part, [person])
            return
        waiting = [person for person in waiting if self.present(person["id"])]
        while waiting:
            pool = [
                person
                for role, count in part.vacancies.items()
                for person in [p for p in waiting if p["role"] == role][:count]
            ]
            waited = time.time() - max(waiting[0]["active"], self.started)
            if len(pool) < part.vacancies.total() and waited < self.settings.wait_seconds:
                return
            self._open_game(part, pool)
            waiting = [person for person in waiting if person not in pool]

    def _open_game(self, part: Part, pool: list[Row]) -> None:
        game = self.store.run("INSERT INTO games (arm, place) VALUES (?, ?)", part.arm, part.place)
        standing = list(pool)
        for seat, (role, holder) in enumerate(zip(part.roles, part.holders, strict=True)):
            person = next((p for p in standing if holder is None and p["role"] == role), None)
            if person is None:
                self.store.run(
                    "INSERT INTO seats (game, seat, holder) VALUES (?, ?, ?)",
                    *(game, seat, holder or OWN),
                )
                continue
            standing.remove(person)
            self.store.run(
                "INSERT INTO seats (game, seat, person) VALUES (?, ?, ?)", game, seat, person["id"]
            )
            self.store.run("UPDATE people SET game = ? WHERE id = ?", game, person["id"])
            self._set_phase(person["id"], "playing")
        self.work.ring()

    def _hand_over(self, person: int, keep_answer: bool) -> None:
        """Give someone's seat to the proxy, or end the game if nobody else is in it."""
        game = self.store.value(
            "SELECT game FROM people WHERE id = ? AND phase = 'playing'", person
        )
        if game is None:
            return
        move = self.store.one(
            "SELECT * FROM moves WHERE game = ? AND person = ? AND NOT resolved", game, person
        )
        if move is not None and keep_answer and move["answered"] is not None:
            move = None
        since = self.store.value(
            "SELECT iif(?, min(id), max(id) + 1) FROM moves WHERE game = ? AND NOT resolved",
            *(move is not None, game),
        )
        self.store.run(
            "UPDATE seats SET holder = ?, taken_over = ? WHERE game = ? AND person = ?",
            *(OWN, since or 1, game, person),
        )
        if not (others := self.people_at(game)):
            self.store.run("UPDATE games SET over = 1 WHERE id = ?", game)
            self.store.run(
                "DELETE FROM moves WHERE game = ? AND NOT resolved"
                " AND (answered IS NULL OR person IS NULL)",
                game,
            )
            return
        if move is not None:
            self.store.run("DELETE FROM moves WHERE id = ?", move["id"])
            self.open_move(game, move["seat"], move["facts"], None)
        for other in others:
            self.bell(other).ring()
        self.work.ring()


def stage_of(person: Row) -> str:
    return f"{person['place']}-{person['phase']}"


def identifier_in(recruitment: Mapping[str, str]) -> str | None:
    return next((recruitment[name] for name in IDENTIFIERS if recruitment.get(name)), None)


def _hashed(session: str) -> str:
    return hashlib.sha256(session.encode()).hexdigest()
