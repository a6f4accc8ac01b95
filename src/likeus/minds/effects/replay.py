"""Stand-ins in the place of a pilot's people, with their conditions and traits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Bools, Floats, Ints, Keys, distinct_rows, groups_of
from likeus.core.coded import CodedRows
from likeus.core.decisions import Decisions
from likeus.core.live import is_coded
from likeus.core.options import Options
from likeus.core.proxy import Answers, Players, Proxy
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import generator, keyed, pick, uniform
from likeus.core.situations import Situations
from likeus.core.task import Task, UnknownTask
from likeus.engine.design.task import Design
from likeus.engine.evaluate.variants import columns_made, divide
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import StandIn
from likeus.files.study import Block, Study
from likeus.minds.effects.covariates import MOST_VARIANTS
from likeus.minds.effects.effect import MOST_MEASURES, measures_of

FEWEST_PEOPLE = 120
MOST_FIRST_MOVES = 4_000
ANSWERS_PER_VARIANT = 60
"""What it costs to think a variant through, so that thousands of problems are sampled."""

Chooser = Callable[[Keys], Callable[[Situations], tuple[Floats, Ints]]]
"""From people's keys, to their chances in a situation and the number of each one's mind."""
Game = tuple[Task, pl.DataFrame]


@dataclass(frozen=True, eq=False)
class Measured:
    rows: pl.DataFrame
    values: Floats
    """By row and measure."""
    stratum: Ints
    """The same for a pilot's row and the simulated ones that take its place."""
    weights: Floats

    def where(self, keep: Bools) -> "Measured":
        arrays = self.values[keep], self.stratum[keep], self.weights[keep]
        return Measured(self.rows.filter(keep), *arrays)

    def means(self, groups: Ints) -> Floats:
        """By group and measure."""
        totals = [np.bincount(groups, self.weights * values) for values in self.values.T]
        return np.asarray(np.transpose(totals / (np.bincount(groups, self.weights) + 1e-300)))


@dataclass(frozen=True, eq=False)
class Replay:
    pilot: Measured
    played: dict[str, set[str]]
    """For each task, the columns that play fills in."""
    first_moves: Decisions
    games: list[Game]
    seed: int
    answers: int
    """Simulated in one run, for first moves and again for repeated play."""

    @classmethod
    def of(cls, decisions: Decisions, seed: int, answers: int, repeated: bool = True) -> Self:
        decisions = decisions.filter((decisions.weights > 0) & (decisions.answers >= 0))
        rows = decisions.rows.with_columns(_wanted=True, who=decisions.who).with_row_index("_row")
        firsts, games, played = [np.zeros(0, dtype=np.int64)], [], {}
        for (name,), part in rows.partition_by("task", as_dict=True).items():
            first, later, played[name] = _divide(part, decisions.rulebook)
            firsts.append(first["_row"].to_numpy())
            games += later
        opening = generator(seed, "replay").permutation(np.concatenate(firsts))[:MOST_FIRST_MOVES]
        opening = opening[
            _variant_numbers(decisions.take(opening)) < answers // ANSWERS_PER_VARIANT
        ]
        games = games if repeated and len(games) <= MOST_VARIANTS else []
        places, strata, count = [opening], [np.arange(len(opening))], len(opening)
        for number, (task, part) in enumerate(games):
            kinds, kind = distinct_rows(part, _turn(part, played[task.label]))
            places.append(part["_row"].to_numpy())
            strata.append(count + kind)
            games[number] = task, part.with_columns(stratum=pl.Series(count + kind))
            count += kinds.height
        used = decisions.take(place := np.concatenate(places))
        values = np.zeros((len(used), MOST_MEASURES))
        for code, members in groups_of(used.option_set):
            values[members] = measures_of(used.option_sets[code])[used.answers[members]]
        group = pl.when("repeated").then(pl.col("group").first().over("who"))
        own = used.rows.with_columns(
            ascending=np.array([*map(_ascending, used.option_sets)])[used.option_set],
            who=decisions.who[place],
            repeated=np.arange(len(used)) >= len(opening),
        ).with_columns(cluster=pl.coalesce("group " + group, pl.col("who").cast(pl.String)))
        pilot = Measured(own, values, np.concatenate(strata), used.weights)
        return cls(pilot, played, used.take(np.arange(len(opening))), games, seed, answers)

    def run(self, chooser: Chooser) -> Measured:
        """Expected answers, each with its `mind` and `variances`. Every run draws alike."""
        parts = [*self._ask(chooser), *(self._play(chooser, *game) for game in self.games)]
        rows = pl.concat(parts, how="diagonal_relaxed")
        stratum = rows["stratum"].to_numpy()
        real = np.bincount(self.pilot.stratum, self.pilot.weights)
        weights = real[stratum] / np.bincount(stratum)[stratum]
        return Measured(rows, rows["values"].to_numpy(), stratum, weights)

    def _ask(self, chooser: Chooser) -> Iterator[pl.DataFrame]:
        count = len(self.first_moves)
        stratum = np.tile(np.arange(count), max(self.answers // max(count, 1), 4))
        copies, recorder = self.first_moves.take(stratum), _Recorder(chooser)
        unanswered = copies.rows.with_columns(choice=pl.lit(None, pl.String))
        players = recorder.players(keyed(self.seed, np.arange(len(stratum))))
        for seats, situations in replace(copies, rows=unanswered).situations():
            players.act(replace(situations, seats=seats, keys=keyed(seats)))
            yield _table([recorder.log.pop()]).with_columns(stratum=stratum[seats])

    def _play(self, chooser: Chooser, task: Task, rows: pl.DataFrame) -> pl.DataFrame:
        given = rows.unique("who", keep="first", maintain_order=True)
        made = (*self.played[task.label], *task.parameter_columns())
        recorder = _Recorder(chooser, given.select("^(seen|trait)_.*$").drop(made, strict=False))
        each = max(rows.height / given.height, rows["round"].n_unique())
        people = max(round(self.answers / len(self.games) / each), FEWEST_PEOPLE)
        rulebook = self.first_moves.rulebook | Rulebook.of([task] * isinstance(task, Design))
        study = Study(((Block(task, rows["condition"][0]),),), rulebook)
        Simulation(study, StandIn("", recorder), people, self.seed).play(range(people))
        turn = _turn(rows, self.played[task.label])
        strata = rows.select(*turn, "stratum").unique(turn)
        runs = (_table(list(run)) for _, run in groupby(recorder.log, _codebook))
        log = pl.concat(runs, how="diagonal_relaxed")
        return log.join(strata, turn, nulls_equal=True, maintain_order="left")


def _divide(rows: pl.DataFrame, rules: Rulebook) -> tuple[pl.DataFrame, list[Game], set[str]]:
    """One task's first moves, its variants that must be played, and the columns that play fills."""
    task = rules.variant(rows.row(0, named=True))
    if not isinstance(task, UnknownTask) and task.minds is not None:
        made = columns_made(task) - set(task.parameter_columns())
        return *divide(rows, rules), made
    made = {name for name in rows.columns if not name.startswith(("condition", "trait_"))}
    if rows["who"].is_unique().all():
        return rows, [], made
    arms = rows.partition_by("condition")
    return (
        rows.clear(),
        [(Design.learn(Decisions.of(arm, rules), False), arm) for arm in arms],
        made,
    )


def _variant_numbers(decisions: Decisions) -> Ints:
    """In order of appearance."""
    tasks = map(decisions.rulebook.task, decisions.rows["task"].unique())
    parameters = sorted({name for task in tasks for name in task.parameter_columns()})
    return distinct_rows(decisions.rows, ["task", *parameters])[1]


def _ascending(options: Options) -> bool:
    return bool((np.diff(measures_of(options)[:, 0]) > 0).all())


def _turn(rows: pl.DataFrame, played: set[str]) -> list[str]:
    """The columns that say where in a game both real and simulated rows stand."""
    names = ["role", "item"] + ["round"] * (not rows["round"].has_nulls())
    return ["task", *(name for name in names if name in played)]


class _Expected(NamedTuple):
    situations: Situations
    values: Floats
    variances: Floats
    minds: Ints


def _codebook(turn: _Expected) -> object:
    """Turns that share one make a single table, which costs little more than that of one turn."""
    situations = turn.situations
    return situations.coded.book if is_coded(situations) and situations.coded else situations


def _table(turns: list[_Expected]) -> pl.DataFrame:
    situations, *parts = zip(*turns, strict=True)
    values, variances, minds = (pl.Series(np.concatenate(part)) for part in parts)
    if len(turns) == 1:
        rows = situations[0].rows
    else:
        coded = (own.coded for own in situations)
        seats, books, lines = zip(*coded, strict=True)
        table = CodedRows(np.concatenate(seats), books[0], np.concatenate(lines)).table()
        rows = situations[0].session.table(table, np.concatenate([s.seats for s in situations]))
    rows = columns.complete(rows[columns.known_before(rows.columns)], [*columns.CELL, "round"])
    return rows.with_columns(values=values, variances=variances, mind=minds)


@dataclass(eq=False)
class _Recorder(Proxy):
    chooser: Chooser
    people: pl.DataFrame = field(default_factory=pl.DataFrame)
    log: list[_Expected] = field(default_factory=list)

    def traits(self, people: Ints, keys: Keys) -> pl.DataFrame | None:
        if not self.people.width:
            return None
        return self.people[(keys % np.uint64(self.people.height)).astype(np.int64)]

    def players(self, keys: Keys) -> Players:
        return _Recording(self, keys)


class _Recording(Players):
    def __init__(self, recorder: _Recorder, keys: Keys) -> None:
        self._log, self._choose = recorder.log, recorder.chooser(keys)

    def act(self, situations: Situations) -> Answers:
        assert situations.keys is not None
        chances, minds = self._choose(situations)
        means = chances @ (measures := measures_of(situations.options))
        self._log.append(_Expected(situations, means, chances @ measures**2 - means**2, minds))
        return Answers(pick(chances, uniform(situations.keys)))
