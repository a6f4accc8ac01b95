"""Minds in the place of a pilot's people, with their conditions and traits."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core import proxy as proxies
from likeus.core.arrays import Bools, Floats, Ints, Keys, distinct_rows, groups_of
from likeus.core.decisions import Decisions
from likeus.core.options import Options
from likeus.core.seeding import generator, keyed, pick, uniform
from likeus.core.situations import Situations
from likeus.core.task import Task
from likeus.engine.evaluate_play import FreePlay, _columns_made
from likeus.engine.simulation import Simulation
from likeus.engine.standin import StandIn
from likeus.files.study import Block, Study
from likeus.proxies.population.mixture import Mixture

ANSWERS = 24_000
"""Simulated in one run, for first moves and again for repeated play."""
FEWEST_PEOPLE = 120
MOST_VARIANTS = 24
MOST_FIRST_MOVES = 4_000
MOST_MEASURES = 5
_TURN = ("role", "item", "round")


@dataclass(frozen=True, eq=False)
class Answers:
    rows: pl.DataFrame
    values: Floats
    """By row and measure: a place on the scale, or whether each unordered option was taken."""
    stratum: Ints
    """The same for a pilot's row and the simulated ones that take its place."""
    weights: Floats
    minds: Ints

    def where(self, keep: Bools) -> "Answers":
        arrays = (self.values, self.stratum, self.weights, self.minds)
        return Answers(self.rows.filter(keep), *(array[keep] for array in arrays))


@dataclass(frozen=True, eq=False)
class Replay:
    pilot: Answers
    played: dict[str, set[str]]
    """For each task, the columns that play fills in."""
    first_moves: Decisions
    games: list[tuple[Task, pl.DataFrame]]
    seed: int
    effort: float

    @classmethod
    def of(cls, decisions: Decisions, seed: int, effort: float) -> Self:
        rows = decisions.rows.with_columns(_wanted=True, who=decisions.who).with_row_index("_row")
        rows = rows.filter(pl.col("weight").fill_null(1) > 0)
        play = FreePlay(StandIn("", proxies.Proxy()), decisions.rulebook)
        firsts, games, played = [], [], {}
        for part in rows.partition_by("task"):
            task = decisions.rulebook.variant(part.row(0, named=True))
            played[task.label] = _columns_made(task) - set(task.parameter_columns())
            first, later = play._divide(part)
            firsts.append(first["_row"].to_numpy())
            games += later
        first = generator(seed, "replay").permutation(np.concatenate(firsts))[:MOST_FIRST_MOVES]
        games = sorted(games, key=lambda game: -game[1].height)[:MOST_VARIANTS]
        places, strata, count = [first], [np.arange(len(first))], len(first)
        for number, (task, part) in enumerate(games):
            kinds, kind = distinct_rows(part, _turn(part, played[task.label]))
            places.append(part["_row"].to_numpy())
            strata.append(count + kind)
            games[number] = task, part.with_columns(stratum=pl.Series(count + kind))
            count += kinds.height
        used = decisions.take(place := np.concatenate(places).astype(np.int64))
        values = np.zeros((len(used), MOST_MEASURES))
        for code, members in groups_of(used.option_set):
            values[members] = _measures(used.option_sets[code])[used.answers[members]]
        values = values[:, : max(_width(used.option_sets[c]) for c in {0, *used.option_set})]
        group = pl.when("repeated").then(pl.col("group").first().over("who"))
        own = used.rows.with_columns(
            who=decisions.who[place], repeated=np.arange(len(used)) >= len(first)
        ).with_columns(cluster=pl.coalesce("group " + group, pl.col("who").cast(pl.String)))
        pilot = Answers(own, values, np.concatenate(strata), used.weights, place * 0)
        return cls(pilot, played, used.take(np.arange(len(first))), games, seed, effort)

    def run(self, mixture: Mixture) -> Answers:
        """The expected answers of the same people, by the same draws, under this mixture."""
        parts = [*self._ask(mixture), *(self._play(mixture, *game) for game in self.games)]
        rows = pl.concat(parts, how="diagonal_relaxed")
        stratum = rows["stratum"].to_numpy()
        real = np.bincount(self.pilot.stratum, self.pilot.weights)
        values = rows["values"].to_numpy()[:, : self.pilot.values.shape[1]]
        weights = real[stratum] / np.bincount(stratum)[stratum]
        return Answers(rows, values, stratum, weights, rows["mind"].to_numpy())

    def _ask(self, mixture: Mixture) -> Iterator[pl.DataFrame]:
        count = len(self.first_moves)
        stratum = np.tile(np.arange(count), max(round(ANSWERS * self.effort / max(count, 1)), 4))
        copies = self.first_moves.take(stratum)
        unanswered = copies.rows.with_columns(choice=pl.lit(None, pl.String))
        recorder = _Recorder(mixture)
        players = recorder.players(keyed(self.seed, np.arange(len(stratum))))
        for seats, situations in replace(copies, rows=unanswered).situations():
            players.act(replace(situations, seats=seats, keys=keyed(seats)))
            yield recorder.log.pop().with_columns(stratum=stratum[seats])

    def _play(self, mixture: Mixture, task: Task, rows: pl.DataFrame) -> pl.DataFrame:
        given = rows.unique("who", keep="first", maintain_order=True)
        made = (*self.played[task.label], *task.parameter_columns())
        recorder = _Recorder(mixture, given.select("^(seen|trait)_.*$").drop(made, strict=False))
        each = max(rows.height / given.height, rows["round"].n_unique())
        people = max(round(ANSWERS * self.effort / len(self.games) / each), FEWEST_PEOPLE)
        study = Study(((Block(task, rows["condition"][0]),),), self.first_moves.rulebook)
        Simulation(study, StandIn("", recorder), people, self.seed).play(range(people))
        turn = _turn(rows, self.played[task.label])
        strata = rows.select(*turn, "stratum").unique(turn)
        log = pl.concat(recorder.log, how="diagonal_relaxed")
        return log.join(strata, turn, nulls_equal=True, maintain_order="left")


def _turn(rows: pl.DataFrame, played: set[str]) -> list[str]:
    """The columns that say where in a game both real and simulated rows stand."""
    timed = not rows["round"].has_nulls()
    return ["task", *(name for name in _TURN if name in played and (timed or name != "round"))]


def _width(options: Options) -> int:
    return 1 if options.ordered else int(np.clip(len(options) - 1, 1, MOST_MEASURES))


def _measures(options: Options) -> Floats:
    """By option and measure."""
    measures = np.zeros((len(options), MOST_MEASURES))
    if options.ordered:
        measures[:, 0] = options.positions
        return measures
    return np.eye(len(options), MOST_MEASURES, k=-1)


@dataclass(eq=False)
class _Recorder(proxies.Proxy):
    mixture: Mixture
    people: pl.DataFrame = field(default_factory=pl.DataFrame)
    log: list[pl.DataFrame] = field(default_factory=list)

    def traits(self, people: Ints, keys: Keys) -> pl.DataFrame | None:
        if not self.people.width:
            return None
        return self.people[(keys % np.uint64(self.people.height)).astype(np.int64)]

    def players(self, keys: Keys) -> proxies.Players:
        return _Recording(self, keys)


class _Recording(proxies.Players):
    def __init__(self, recorder: _Recorder, keys: Keys) -> None:
        self._log, self._minds = recorder.log, recorder.mixture.draw(keys)
        self._actor = recorder.mixture.actor(len(keys))

    def act(self, situations: Situations) -> proxies.Answers:
        assert situations.keys is not None
        minds = self._minds[situations.seats]
        chances = self._actor(situations, minds)
        rows = columns.complete(situations.rows, [*columns.CELL, "round"])
        values = pl.Series(chances @ _measures(situations.options))
        self._log.append(rows.with_columns(values=values, mind=minds))
        return proxies.Answers(pick(chances, uniform(situations.keys)))
