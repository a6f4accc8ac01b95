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
        later = self.gives_roles_late(part)
        role = "" if later else self._roles(part, 1)[0]
        self.store.people.set_part(person, place, role)
        if later or part.briefing.instructions(role) or part.briefing.checks_for(role):
            self.set_phase(person, "instructions")
        else:
            self.enqueue(person, part)

    def enqueue(self, person: int, part: Part) -> None:
        self.set_phase(person, "waiting")
        self.seat_waiting(part)

    def seat_waiting(self, part: Part) -> None:
        waiting = self.store.people.waiting(part.arm, part.place)
        if not self.waits_for_people(part):
            for person in waiting:
                self._start_game(part, [person])
            return
        waiting = [person for person in waiting if person["id"] in self.presence]
        while waiting:
            pool = waiting[: part.vacancies.total()]
            waited = time.time() - max(waiting[0]["active"], self.presence.started)
            if len(pool) < part.vacancies.total() and waited < self.settings.wait_seconds:
                return
            self._start_game(part, pool)
            waiting = waiting[len(pool) :]

    def end_game(self, game: int) -> None:
        self.store.games.end(game)
        for person in self.store.people.playing(game):
            if self.store.recaps.latest(game, person["id"], 1):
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

    def waits_for_people(self, part: Part) -> bool:
        return self.settings.partners == "people" and part.vacancies.total() > 1

    def gives_roles_late(self, part: Part) -> bool:
        """A role given before the waiting room could leave two people with the same one."""
        return self.waits_for_people(part) and len(part.vacancies) > 1

    def _roles(self, part: Part, count: int) -> list[str]:
        """For people who are seated together: each role evenly, the least played one first."""
        vacancies, roles, played = part.vacancies, list[str](), Counter[str]()
        if len(vacancies) == 1:
            return [*vacancies] * count
        if count < vacancies.total():
            for seat, people in self.store.seats.count_people_by_seat(part.arm, part.place).items():
                played[part.roles[seat]] += people
            played.update(self.store.people.roles_to_be_seated(part.arm, part.place))
        for _ in range(count):
            order = {
                role: (roles.count(role) / seats, played[role] / seats, secrets.randbits(32))
                for role, seats in vacancies.items()
            }
            roles.append(min(order, key=order.__getitem__))
        # Who came first must not decide who gets which.
        return secrets.SystemRandom().sample(roles, count)

    def _start_game(self, part: Part, pool: list[Row]) -> None:
        told = not self.waits_for_people(part) and pool[0]["role"] in part.vacancies
        roles = [pool[0]["role"]] if told else self._roles(part, len(pool))
        unseated = {person["id"]: role for person, role in zip(pool, roles, strict=True)}
        game = self.store.games.add(part.arm, part.place)
        for seat, (role, holder) in enumerate(zip(part.roles, part.holders, strict=True)):
            person = next((p for p in unseated if holder is None and unseated[p] == role), None)
            if person is None:
                self.store.seats.add(game, seat, holder=holder or OWN)
                continue
            del unseated[person]
            self.store.seats.add(game, seat, person=person)
            self.store.people.set_game(person, game, role)
            self.set_phase(person, "playing")
        self.work.notify()
