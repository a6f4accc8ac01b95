"""What people do to the record: joining, answering, leaving, timing out and being deleted.

All of it runs on the server's one event loop, each change in one transaction, so that two requests
can never interleave.
"""

import hashlib
import json
import math
import secrets
import time
from collections.abc import Mapping

from likeus.core.options import label_of
from likeus.lab.plan import Part, Plan
from likeus.lab.presence import Presence, Signal
from likeus.lab.prompts import checked_choice, in_own_words
from likeus.lab.recruitment import identifier_in
from likeus.lab.refusal import Refusal
from likeus.lab.seating import Matchmaker
from likeus.lab.settings import Check
from likeus.lab.store import Row, Store

PATIENCE_SECONDS = 15
"""How long a game must have been failing before its people may go on without it."""
READING_TIME = 3
"""Multiplies the time for a first answer, if the instructions come only with it."""
_CODE_LETTERS = "ACDEFHJKLMNPRTUVWXY34679"
_ENDED = ("done", "left", "displaced")


class Lab:
    def __init__(self, plan: Plan, store: Store) -> None:
        self.plan, self.store, self.settings, self.name = plan, store, plan.settings, store.name
        self.presence, self.work = Presence(), Signal()
        self.seating = Matchmaker(plan, store, self.presence, self.work)
        self.closing = False
        self.problems: dict[str, str] = {}
        """What is failing now, by the work that it holds up."""
        self.held_up: dict[int, float] = {}
        """By failing game, the time from which its people may go on without it."""

    def close(self) -> None:
        self.closing = True
        self.presence.notify_all()

    def part(self, row: Row) -> Part:
        part: Part = self.plan.arms[row["arm"]][row["place"]]
        return part

    def person(self, session: str, identifier: str | None) -> Row | None:
        if (found := self.store.people.by_session(self._key(session, identifier))) is not None:
            self.presence.mark_seen(found["id"])
        return found

    @property
    def full(self) -> bool:
        return self._to_displace() is None

    def join(self, session: str, recruitment: Mapping[str, str]) -> None:
        people, identifier = self.store.people, identifier_in(recruitment)
        if self.person(session, identifier) is not None:
            return
        if people.has_identifier(identifier):
            # An identifier is no secret, so it must not open someone's session.
            raise Refusal(409, "You have already started in another browser. Please go on there.")
        if (idle := self._to_displace()) is None:
            raise Refusal(409, "This study is full.")
        sizes = people.count_by_arm(active_since=time.time() - self.settings.idle_seconds)
        arm = min(range(len(self.plan.arms)), key=lambda a: (sizes[a], secrets.randbits(32)))
        code = self.settings.completion_code or "".join(
            secrets.choice(_CODE_LETTERS) for _ in range(8)
        )
        with self.store.transaction():
            for other in idle:
                self.seating.hand_over(other, keep_answer=True)
                people.mark_displaced(other)
                self.presence.notify(other)
            key = self._key(session, identifier)
            person = people.add(key, identifier, json.dumps(recruitment), code, arm)
            self.presence.mark_seen(person)
            self.seating.enter(person, arm, 0)

    def proceed(self, person: Row, stage: str, answers: Mapping[str, str]) -> dict[str, str]:
        """Go on from a page of text, or give the hints for the checks that were failed.

        A second click names a stage that has passed.
        """
        if stage != stage_of(person):
            return {}
        checks, phase = self.checks_due(person), person["phase"]
        wrong = {c.question: c.hint for c in checks if not c.accepts(answers.get(c.question, ""))}
        with self.store.transaction():
            for check in (check for check in checks if check.question in answers):
                mistake = check.question in wrong
                self.store.checks.add(person, check.question, mistake, passed=not wrong)
                self.presence.notify(person["id"])
            if wrong:
                return wrong
            if phase == "instructions":
                self.seating.enqueue(person["id"], self.part(person))
            elif phase in ("result", "replaced") or (not checks and self._may_skip(person)):
                self.seating.hand_over(person["id"], keep_answer=True)
                self.seating.enter(person["id"], person["arm"], person["place"] + 1)
        return {}

    def checks_due(self, person: Row) -> list[Check]:
        checks = self.part(person).briefing.checks_for(person["role"])
        if not checks or person["phase"] not in ("instructions", "playing"):
            return []
        passed = self.store.checks.passed(person)
        return [check for check in checks if check.question not in passed]

    def mark_held_up(self, game: int) -> None:
        self.held_up.setdefault(game, time.time() + PATIENCE_SECONDS)
        self.presence.notify(*self.store.seats.people_in(game))

    def answer(self, person: Row, move_id: int, choice: str, reaction_ms: int | None) -> None:
        """The first answer stands, and giving the same one again changes nothing."""
        if (move := self.store.moves.asked_of(person["id"], move_id)) is None:
            raise Refusal(409, "This question is no longer open.")
        if self.checks_due(person):
            raise Refusal(409, "Please answer the questions about the instructions first.")
        prompt = json.loads(move["prompt"] or "{}")
        choice, noted = self.part(move).exits.get(choice) or in_own_words(prompt, choice)
        notes = json.dumps(noted) if noted else None
        if move["answered"] is not None:
            if move["choice"] in (choice.strip(), label_of(choice)) and move["notes"] == notes:
                return
            raise Refusal(409, "You had already answered this question. Your first answer stands.")
        checked = checked_choice(prompt, choice)
        with self.store.transaction():
            self.store.moves.save_answer(move_id, checked, notes, reaction_ms=reaction_ms)
            self.store.people.mark_active(person["id"])
        self.work.notify()

    def leave(self, person: Row) -> None:
        if person["phase"] not in _ENDED:
            with self.store.transaction():
                self.seating.hand_over(person["id"], keep_answer=True)
                self.seating.set_phase(person["id"], "left")

    def delete(self, person: int) -> None:
        if not self.store.people.exists(person):
            raise Refusal(404, f"There is no participant {person}.")
        with self.store.transaction():
            self.seating.hand_over(person, keep_answer=False)
            # Someone who has left may have an answer that their partners' turn still needs.
            for move in self.store.moves.open_of(person):
                self.store.moves.add(move["game"], move["seat"], move["facts"])
            # A program's rows repeat the moves of the person whom it met.
            self.store.games.delete_played_alone(person)
            self.store.people.delete(person)
        self.store.unpurged = True
        self.presence.notify(person)

    def apply_timeouts(self) -> None:
        """Seat those who have waited long enough, and replace those who keep others waiting."""
        self.store.purge()
        with self.store.transaction():
            for room in self.store.people.waiting_rooms():
                self.seating.seat_waiting(self.part(room))
            opened_before = time.time() - self.settings.answer_seconds
            for move in self.store.moves.keeping_others_waiting(opened_before):
                if (deadline := self.deadline(move)) is not None and deadline < time.time():
                    self.seating.hand_over(move["person"], keep_answer=True)
                    self.seating.set_phase(move["person"], "replaced")
                    self.store.people.mark_timed_out(move["person"])

    def deadline(self, move: Row) -> float | None:
        """There is none unless another person is kept waiting. A restart starts it afresh."""
        if len(self.store.seats.people_in(move["game"])) < 2:
            return None
        seconds, game = self.settings.answer_seconds, self.store.games.unfinished(move["game"])
        if game and self.part(game).briefing.late and self.store.moves.is_first(move):
            seconds *= READING_TIME
        return max(float(move["opened"]), self.presence.started) + seconds

    def _may_skip(self, person: Row) -> bool:
        return person["phase"] == "playing" and (
            self.held_up.get(person["game"], math.inf) <= time.time()
        )

    def _key(self, session: str, identifier: str | None) -> str:
        """People who share a browser have one cookie. The first has it, and others add their id."""
        if identifier is None:
            return _hashed(session)
        first, own = self.store.people.by_session(_hashed(session)), f"{session} {identifier}"
        shared = first["identifier"] != identifier if first else self._has_joined(own)
        return _hashed(own if shared else session)

    def _has_joined(self, session: str) -> bool:
        return self.store.people.by_session(_hashed(session)) is not None

    def _to_displace(self) -> list[int] | None:
        """The idle people whose place a newcomer would take; None if too few are idle."""
        if (needed := self.store.people.count_enrolled() + 1 - self.settings.places) <= 0:
            return []
        if (since := time.time() - self.settings.idle_seconds) < self.presence.started:
            return None
        idle = self.store.people.longest_idle(since, needed)
        return idle if len(idle) == needed else None


def stage_of(person: Row) -> str:
    return f"{person['place']}-{person['phase']}"


def _hashed(session: str) -> str:
    return hashlib.sha256(session.encode()).hexdigest()
