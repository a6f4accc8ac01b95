"""Running a study with stand-ins: who goes to which arm, pool and seat."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Ints, Keys
from likeus.core.errors import InputError
from likeus.core.progress import track
from likeus.core.seeding import keyed
from likeus.engine.play.match import Match
from likeus.engine.play.room import Room, Seating
from likeus.engine.standin import StandIn
from likeus.engine.workers import spread
from likeus.files.atomic import PathLike
from likeus.files.parts import Parts
from likeus.files.study import Block, Study, earlier_episodes

BATCH_PEOPLE = 20_000
MOST_PEOPLE = 100_000_000


@dataclass(frozen=True)
class Simulation:
    """People are assigned to the arms one layer at a time, and within an arm to pools in order.

    A batch is a range of layers that no pool crosses, so batches can run in any order or place.
    A last pool that is short of people is filled with extras, whose rows are dropped.
    """

    study: Study
    proxy: StandIn
    people: int
    seed: int = 0
    partners: Mapping[str, StandIn] = field(default_factory=dict)
    """The other proxies and scripted players that the study names."""
    personas: Callable[[Ints, Keys], pl.DataFrame | None] | None = None
    """Gives traits to people, from their numbers and keys."""

    def run(self, batch_people: int = BATCH_PEOPLE) -> pl.DataFrame:
        batches = list(self.batches(batch_people))
        parts = track(spread(self.play, batches), "Simulating", len(batches))
        return pl.concat(parts, how="diagonal_relaxed")

    def stream(self, out: PathLike, run: str, dress: Callable[[pl.DataFrame], pl.DataFrame]) -> int:
        """Write the rows a batch at a time, and count them. The same `run` resumes a killed one."""
        batches = list(self.batches(BATCH_PEOPLE))
        parts = Parts.open(out, len(batches), run)
        missing = parts.missing()
        try:
            played = spread(self.play, [batches[number] for number in missing])
            for number, rows in zip(
                missing, track(played, "Simulating", len(missing)), strict=True
            ):
                parts.add(number, dress(rows))
        finally:
            parts.abandon_if_empty()
        return parts.join()

    def batches(self, batch_people: int = BATCH_PEOPLE) -> Iterator[range]:
        if self.people < 1:
            raise InputError(f"The number of people must be at least 1, not {self.people}.")
        if self.people > MOST_PEOPLE:
            raise InputError(f"{self.people:,} people are too many: the limit is {MOST_PEOPLE:,}.")
        arms = self.study.arms
        unit = math.lcm(*(len(self._people_seats(block)) for arm in arms for block in arm))
        layers = -(-self.people // len(arms))
        size = max(1, batch_people // (unit * len(arms))) * unit
        for first in range(0, layers, size):
            yield range(first, min(first + size, layers))

    def play(self, layers: range) -> pl.DataFrame:
        """The rows of one batch, person by person. A scripted player follows its pool's first."""
        parts = [self._play_arm(arm, layers) for arm in range(len(self.study.arms))]
        if len(parts) == 1:
            return parts[0][1]
        order = np.concatenate([numbers for numbers, _ in parts]).argsort(kind="stable")
        return pl.concat([rows for _, rows in parts], how="diagonal_relaxed")[order]

    def _play_arm(self, arm: int, layers: range) -> tuple[Ints, pl.DataFrame]:
        """The number of each row's person, and the rows."""
        blocks = self.study.arms[arm]
        sizes = [len(self._people_seats(block)) for block in blocks]
        count = max(-(-len(layers) // size) * size for size in sizes)
        present = _Participants(self._assign(arm, layers.start + np.arange(count)))
        names = [None, *self.partners]
        seatings: list[tuple[Ints, Ints]] = []
        for block, size in zip(blocks, sizes, strict=True):
            pools = -(-len(layers) // size)
            who = present.seat(pools, len(block.task.seats), self._people_seats(block))
            in_pool = [names.index(name) for name in block.players] or [0] * who.shape[1]
            seatings.append((who, np.tile(in_pool, pools)))
        standins = [self.proxy, *self.partners.values()]
        keys = keyed(self.seed, present.numbers, present.scripted)
        people = present.numbers, keyed(keys, "traits")
        traits = self.proxy.traits(*people, self.personas(*people) if self.personas else None)
        rulebook = self.proxy.rulebook | self.study.rulebook
        room = Room([standin.proxy for standin in standins], keys, rulebook, traits)
        pool_of_row: list[Ints] = []
        before = earlier_episodes(blocks)
        for place, (block, (who, holders)) in enumerate(zip(blocks, seatings, strict=True)):
            leaders = present.numbers[who].min(axis=1)
            own, turns = keyed(self.seed, "pool", place, leaders), leaders // len(self.study.arms)
            match = Match(block.task, state=block.task.enrol(own, turns, self.seed))
            turns_before, first = len(room.journal.played), self._people_seats(block)[0]
            room.play(match, Seating(who.ravel(), holders, block.condition, before[place]))
            asked = (played.turn.seats for played in room.journal.played[turns_before:])
            pool_of_row += [who[seats // who.shape[1], first] for seats in asked]
        if not pool_of_row:
            raise InputError("Nobody was asked a question: the study's logic leads past them all.")
        who_of_row, rows = room.journal.rows()
        order = present.in_order(who_of_row, self.people)
        who_of_row, leader_of_row = who_of_row[order], np.concatenate(pool_of_row)[order]
        rows, called = rows.drop("seat")[order], present.names()
        rows = rows.with_columns(
            person=called[who_of_row],
            source=pl.Series([standin.name for standin in standins])[rows["proxy"]],
            group=called[leader_of_row] + "-" + rows["group"],
        )
        return present.numbers[who_of_row], columns.complete(rows.drop("proxy"))

    def _assign(self, arm: int, layers: Ints) -> Ints:
        """The person whom each layer gives to an arm. Every full layer gives one to each."""
        arms = len(self.study.arms)
        shuffled = keyed(self.seed, "arm", layers[:, None], np.arange(arms)).argsort(axis=1)
        shuffled[layers == 0] = np.arange(arms)  # So that the table begins in the study's order.
        return layers * arms + shuffled[:, arm]

    def _people_seats(self, block: Block) -> list[int]:
        """The seats that count as people: all but the scripted ones, unless none would be left."""
        everyone = list(range(len(block.task.seats)))
        holders = [self.partners[name] if name else self.proxy for name in block.players]
        return [seat for seat, held in enumerate(holders) if not held.proxy.scripted] or everyone


class _Participants:
    """Everyone in one arm's room: its people first, then a scripted player for each such seat."""

    def __init__(self, people: Ints) -> None:
        self.numbers = people
        """A person's number in the study. A scripted player has that of its pool's first person."""
        self.scripted = np.zeros(len(people), dtype=np.int64)
        """0 for a person, and otherwise what tells a pool's scripted players apart."""
        self._issued = 0

    def seat(self, pools: int, seats: int, people_seats: list[int]) -> Ints:
        who = np.empty((pools, seats), dtype=np.int64)
        who[:, people_seats] = np.arange(pools * len(people_seats)).reshape(pools, -1)
        leaders = self.numbers[who[:, people_seats[0]]]
        for seat in sorted(set(range(seats)) - set(people_seats)):
            self._issued += 1
            who[:, seat] = len(self.numbers) + np.arange(pools)
            self.numbers = np.concatenate([self.numbers, leaders])
            self.scripted = np.concatenate([self.scripted, np.full(pools, self._issued)])
        return who

    def in_order(self, who_of_row: Ints, people: int) -> Ints:
        """The rows of the study's first `people`, person by person."""
        places = np.empty(len(self.numbers), dtype=np.min_scalar_type(len(self.numbers)))
        places[np.lexsort((self.scripted, self.numbers))] = np.arange(len(places))
        order = places[who_of_row].argsort(kind="stable")
        return order[(self.numbers < people)[who_of_row[order]]]

    def names(self) -> pl.Series:
        names = pl.Series(self.numbers + 1).cast(pl.String)
        if not self._issued:
            return names
        scripts = "script-" + names + "-" + pl.Series(self.scripted).cast(pl.String)
        return scripts.zip_with(pl.Series(self.scripted > 0), names)
