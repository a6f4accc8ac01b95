"""Taking people from part to part: roles, the waiting room, seats, and handing a seat over.

Each change happens inside its caller's transaction.
"""

import secrets
import time
from collections import Counter

from likeus.lab.plan import OWN, Part, Plan
from likeus.lab.presence import Presence, Signal
from likeus.lab.store import Row, Store


class Matchmaker:
    def __init__(self, plan: Plan, store: Store, presence: Presence, work: Signal) -> None:
        self.plan, self.store, self.settings = plan, store, plan.settings
        self.presence, self.work = presence, work

    def set_phase(self, person: int, phase: str) -> None:
        self.store.people.set_phase(person, phase)
        self.presence.notify(person)

    def enter(self, person: int, arm: int, place: int) -> None:
        if place == len(self.plan.arms[arm]):
            self.set_phase(person, "done")
            return
        part = self.plan.arms[arm][place]
        role = self._role(person, part)
        self.store.people.set_part(person, place, role)
        if part.instructions[role]:
            self.set_phase(person, "instructions")
        else:
            self.enqueue(person, part)

    def enqueue(self, person: int, part: Part) -> None:
        self.set_phase(person, "waiting")
        self.seat_waiting(part)

    def seat_waiting(self, part: Part) -> None:
        waiting = self.store.people.waiting(part.arm, part.place)
        if self.settings.partners == "proxy" or part.vacancies.total() == 1:
            for person in waiting:
                self._start_game(part, [person])
            return
        waiting = [person for person in waiting if person["id"] in self.presence]
        while waiting:
            pool = [
                person
                for role, count in part.vacancies.items()
                for person in [p for p in waiting if p["role"] == role][:count]
            ]
            waited = time.time() - max(waiting[0]["active"], self.presence.started)
            if len(pool) < part.vacancies.total() and waited < self.settings.wait_seconds:
                return
            self._start_game(part, pool)
            waiting = [person for person in waiting if person not in pool]

    def end_game(self, game: int) -> None:
        self.store.games.end(game)
        has_result = self.store.moves.any_recap(game)
        for person in self.store.people.playing(game):
            if has_result:
                self.set_phase(person["id"], "result")
            else:
                self.enter(person["id"], person["arm"], person["place"] + 1)

    def hand_over(self, person: int, keep_answer: bool) -> None:
        """Give someone's seat to the proxy, or end the game if nobody else is in it."""
        if (game := self.store.people.current_game(person)) is None:
            return
        move = self.store.moves.current(game, person)
        if move is not None and keep_answer and move["answered"] is not None:
            move = None
        self.store.seats.hand_over(game, person, OWN, this_turn=move is not None)
        if not (others := self.store.seats.people_in(game)):
            self.store.games.end(game)
            self.store.moves.cancel_turn(game)
            return
        if move is not None:
            self.store.moves.delete(move["id"])
            self.store.moves.add(game, move["seat"], move["facts"])
        self.presence.notify(*others)
        self.work.notify()

    def _role(self, person: int, part: Part) -> str:
        """The role that those about to be paired lack most, or else the one played least."""
        vacancies = part.vacancies
        if len(vacancies) == 1:
            return next(iter(vacancies))
        unseated = Counter(
            other["role"]
            for other in self.store.people.unseated(part.arm, part.place)
            if other["id"] != person and other["id"] in self.presence
        )
        everyone = unseated.copy()
        for seat, count in self.store.seats.count_people_by_seat(part.arm, part.place).items():
            everyone[part.roles[seat]] += count
        counts = [unseated, everyone] if self.settings.partners == "people" else [everyone]
        return min(
            vacancies,
            key=lambda role: (*(c[role] / vacancies[role] for c in counts), secrets.randbits(32)),
        )

    def _start_game(self, part: Part, pool: list[Row]) -> None:
        game, unseated = self.store.games.add(part.arm, part.place), list(pool)
        for seat, (role, holder) in enumerate(zip(part.roles, part.holders, strict=True)):
            person = next((p for p in unseated if holder is None and p["role"] == role), None)
            if person is None:
                self.store.seats.add(game, seat, holder=holder or OWN)
                continue
            unseated.remove(person)
            self.store.seats.add(game, seat, person=person["id"])
            self.store.people.set_game(person["id"], game)
            self.set_phase(person["id"], "playing")
        self.work.notify()
