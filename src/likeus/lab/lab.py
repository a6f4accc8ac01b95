"""What people do to the record: joining, answering, leaving, timing out and being deleted.

All of it runs on the server's one event loop, each change in one transaction, so that two requests
can never interleave.
"""

import hashlib
import json
import secrets
import time
from collections.abc import Mapping

from likeus.core.options import label_of
from likeus.lab.plan import Part, Plan
from likeus.lab.presence import Presence, Signal
from likeus.lab.prompts import checked_choice, in_own_words
from likeus.lab.refusal import Refusal
from likeus.lab.seating import Matchmaker
from likeus.lab.store import Row, Store

IDENTIFIERS = ("PROLIFIC_PID", "id")
RECRUITMENT = (*IDENTIFIERS, "STUDY_ID", "SESSION_ID")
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

    def close(self) -> None:
        self.closing = True
        self.presence.notify_all()

    def part(self, row: Row) -> Part:
        part: Part = self.plan.arms[row["arm"]][row["place"]]
        return part

    def person(self, session: str) -> Row | None:
        if (found := self.store.people.by_session(_hashed(session))) is not None:
            self.presence.mark_seen(found["id"])
        return found

    @property
    def full(self) -> bool:
        return self._to_displace() is None

    def join(self, session: str, recruitment: Mapping[str, str]) -> None:
        if self.person(session) is not None:
            return
        people, identifier = self.store.people, identifier_in(recruitment)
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
            person = people.add(_hashed(session), identifier, json.dumps(recruitment), code, arm)
            self.presence.mark_seen(person)
            self.seating.enter(person, arm, 0)

    def proceed(self, person: Row, stage: str) -> None:
        """Go on from a page of text. A second click names a stage that has passed."""
        if stage != stage_of(person):
            return
        with self.store.transaction():
            if person["phase"] == "instructions":
                self.seating.enqueue(person["id"], self.part(person))
            elif person["phase"] in ("result", "replaced"):
                self.seating.enter(person["id"], person["arm"], person["place"] + 1)

    def answer(self, person: Row, move_id: int, choice: str, reaction_ms: int | None) -> None:
        """The first answer stands, and giving the same one again changes nothing."""
        if (move := self.store.moves.asked_of(person["id"], move_id)) is None:
            raise Refusal(409, "This question is no longer open.")
        prompt = json.loads(move["prompt"])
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
        return max(float(move["opened"]), self.presence.started) + self.settings.answer_seconds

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


def identifier_in(recruitment: Mapping[str, str]) -> str | None:
    return next((recruitment[name] for name in IDENTIFIERS if recruitment.get(name)), None)


def _hashed(session: str) -> str:
    return hashlib.sha256(session.encode()).hexdigest()
