"""Free-running play in the place of real people. No stand-in sees an answer of theirs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Bools, Ints, Keys, groups_of
from likeus.core.errors import Origin
from likeus.core.progress import track
from likeus.core.proxy import Players, Proxy, checked_predict
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import generator, keyed
from likeus.core.task import Task
from likeus.engine.match import Match
from likeus.engine.simulation import Simulation
from likeus.engine.standin import StandIn
from likeus.files.study import Block, Study
from likeus.scoring.clusters import numbered
from likeus.scoring.forecast import expected
from likeus.scoring.sample import FACTOR, Rows, Sample

PEOPLE = 2_000
"""How many play in each condition by default, unless that would pass `ANSWERS` in all."""
ANSWERS = 300_000
FEWEST_PEOPLE = 200
MOST_SAMPLED_PEOPLE = 1_000
MOST_VARIANTS = 300
_TURNS_PROBED = 12
Arm = tuple[str, str | None]


@dataclass(frozen=True, eq=False)
class FreePlay:
    standin: StandIn
    rulebook: Rulebook
    seed: int = 0
    people: int | None = None
    share: float = 1.0
    """The part of the default number of people to use, when several folds each play some."""
    seated: Mapping[Arm, Block] = field(default_factory=dict)
    """Where a study seats other players beside people."""
    partners: Mapping[str, StandIn] = field(default_factory=dict)
    unplayable: frozenset[Arm] = frozenset()

    def run(self, rows: pl.DataFrame, wanted: Bools) -> tuple[list[Sample], Bools]:
        """The stand-in's own answers in the place of the `wanted` rows, and which it covered."""
        rows = rows.with_columns(_wanted=pl.Series(wanted)).with_row_index("_row")
        covered = np.zeros(rows.height, dtype=np.bool_)
        openings, games = [], []
        for part in rows.partition_by("task"):
            if part["_wanted"].any():
                first, later = self._divide(part)
                openings.append(first.filter("_wanted"))
                games += later
        samples = []
        if (first := pl.concat(openings)).height:
            covered[first["_row"].to_numpy()] = True
            samples += self._open(first)
        played = []
        for task, block in track(games, f"Playing {self.standin.name}"):
            covered[block["_row"].to_numpy()] = True
            played.append(self._play(task, block, len(games)))
        if played:
            samples.append(self._counted(pl.concat(played, how="diagonal_relaxed")))
        return samples, covered

    def _divide(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, list[tuple[Task, pl.DataFrame]]]:
        """One task's first moves that nothing precedes, and its variants that must be played."""
        label = rows["task"][0]
        for condition in {condition for task, condition in self.unplayable if task == label}:
            rows = rows.filter(pl.col("condition").ne_missing(condition))
        if rows.is_empty():
            return rows, []
        task = self.rulebook.variant(rows.row(0, named=True))
        made = _columns_made(task) if _has_rules(task) else None
        if made is None:
            return rows.clear(), []
        tags = [name for name in ("role", "item") if name not in made]
        block = numbered(rows, ["condition", *tags, *task.parameter_columns()])[1]
        named_items = "item" in tags and rows["item"].null_count() == 0
        again = pl.col("weight").is_null() & (pl.len().over("_block", "person", "role") > 1)
        later = (pl.col("round") > 1).fill_null(False) | (again & (not named_items))
        if self.standin.proxy.kind == "uniform":
            later = pl.col("_row") < 0  # Its play is known exactly, in every round.
        rows = rows.with_columns(_block=block).with_columns(_later=later.any().over("_block"))
        first = rows.filter(~pl.col("_later"))
        if first.height and task.replay(first) is None:
            parts = first.partition_by("condition")
            first = pl.concat([first.clear(), *(p for p in parts if self._replay(p) is not None)])
        blocks = rows.filter("_later", pl.col("_wanted").any().over("_block")).partition_by(
            "_block"
        )
        games = [(self._replay(part), part) for part in blocks if len(blocks) <= MOST_VARIANTS]
        return first, [(game, part) for game, part in games if game is not None]

    def _replay(self, rows: pl.DataFrame) -> Task | None:
        return self.rulebook.variant(rows.row(0, named=True)).replay(rows)

    def _open(self, rows: pl.DataFrame) -> Iterator[Sample]:
        """What is answered with no history, by those who saw what these people saw."""
        names = [*columns.known_before(rows.columns), "options"]
        first, kind = numbered(rows, names)
        counts = np.bincount(kind, rows["weight"].fill_null(1.0).to_numpy())
        blank = rows.select(name for name in names if name in rows)[first]
        proxy = self.standin.proxy
        if not proxy.exact or proxy.traits(np.arange(1), keyed(self.seed)) is not None:
            yield self._ask(blank, counts)
            return
        decisions = self.standin.read(blank.with_columns(person=pl.lit("")), self.rulebook)
        for positions, situations in decisions.situations():
            probabilities = checked_predict(proxy, situations)
            yield expected(
                situations.rows, situations.options, probabilities, counts[positions], False
            )

    def _ask(self, blank: pl.DataFrame, counts: np.ndarray) -> Sample:
        """One drawn answer from each of some stand-ins, for each cell."""
        asked, seats = [], []
        for _, members in groups_of(numbered(blank, columns.CELL)[1]):
            count = self._count(counts[members].sum(), 1, 1)
            places = (np.arange(count) + 0.5) / count * counts[members].sum()
            asked.append(members[np.searchsorted(np.cumsum(counts[members]), places)])
            seats.append(generator(self.seed, "seats", int(members[0])).permutation(count))
        rows, who, proxy = blank[np.concatenate(asked)], np.concatenate(seats), self.standin.proxy
        people = np.arange(who.max() + 1)
        keys = keyed(self.seed, people, 0)
        if (traits := proxy.traits(people, keyed(keys, "traits"))) is not None:
            rows = rows.with_columns(traits[who].get_columns())
        decisions = self.standin.read(rows.with_columns(person=pl.Series(who)), self.rulebook)
        players, choices = proxy.players(keyed(keys, "mind")), decisions.rows["choice"].clone()
        for positions, situations in track(
            [*decisions.situations()], f"Asking {self.standin.name}"
        ):
            own = keyed(keys[who[positions]], positions)
            answers = players.act(replace(situations, seats=who[positions], keys=own))
            choices.scatter(positions, situations.options.at(answers.chosen))
        return self._counted(decisions.rows.with_columns(choices))

    def _play(self, task: Task, rows: pl.DataFrame, games: int) -> pl.DataFrame:
        """Play one variant, and weight its rounds as people's rows weight them."""
        first = rows.row(0, named=True)
        seated = self.seated.get((first["task"], first["condition"]))
        players = seated.players if seated else ()
        if players and len(players) != len(task.seats):
            players = players[: len(task.seats)] * max(1, len(task.seats) // len(players))
        block = Block(task, first["condition"], players)
        humans = rows["person"].n_unique() if first["weight"] is None else rows["weight"].sum()
        each = rows.height / rows["person"].n_unique() if first["weight"] is None else 1
        each = max(each, rows["round"].n_unique())
        standin = replace(
            self.standin, proxy=_Placed(self.standin.proxy, rows, _columns_made(task))
        )
        study = Study(((block,),), self.rulebook)
        people = self._count(float(humans), each, games)
        played = Simulation(study, standin, people, self.seed, self.partners).run()
        played = played.filter(~pl.col("person").str.starts_with("script-"), source=standin.name)
        played = played.with_columns(
            pl.lit(first[tag], pl.String).alias(tag)
            for tag in ("role", "item")
            if played[tag].null_count() == played.height
        )
        strata = ["role", "item"] + ["round"] * (rows["round"].null_count() == 0)
        real = (
            rows.filter("_wanted").group_by(strata).agg(_real=pl.col("weight").fill_null(1).sum())
        )
        if played["round"].null_count():
            real, strata = real.group_by("role", "item").agg(pl.col("_real").sum()), strata[:2]
        played = played.join(real, strata, nulls_equal=True, maintain_order="left")
        return played.with_columns((pl.col("_real") / pl.len().over(strata)).alias(FACTOR))

    def _count(self, humans: float, answers_each: float, games: int) -> int:
        if self.people is not None:
            return max(1, round(self.people * self.share))
        if not self.standin.proxy.exact:
            return max(1, round(min(humans, MOST_SAMPLED_PEOPLE * self.share)))
        affordable = ANSWERS / answers_each / games
        return round(max(FEWEST_PEOPLE, min(PEOPLE, affordable)) * self.share)

    def _counted(self, rows: pl.DataFrame) -> Sample:
        rules = self.standin.rulebook | self.rulebook
        return Sample.of(Rows(rows, Origin(self.standin.name)), rules, self.seed)


def _has_rules(task: Task) -> bool:
    return type(task).start is not Task.start


def _columns_made(task: Task) -> set[str]:
    """The columns that play fills in, found by playing a few turns."""
    match, made = Match(task, keyed(0)), set()
    for _ in range(_TURNS_PROBED):
        if not match.finished:
            turn = match.turn
            made |= {name for name in turn.columns if turn[name].null_count() < turn.height}
            match.answer(match.waiting, np.zeros(turn.height, dtype=np.int64))
            match.advance()
    return made


class _Placed(Proxy):
    """A proxy whose people have real people's traits, and see what all of them saw."""

    def __init__(self, inner: Proxy, rows: pl.DataFrame, made: set[str]) -> None:
        self.inner = inner
        own = {*made, *(name for name in rows.columns if rows[name].null_count())}
        constant = [
            name
            for name in rows.columns
            if name.startswith("seen_") and name not in own and rows[name].n_unique() == 1
        ]
        traits = [n for n in rows.columns if n.startswith("trait_") and rows[n].count()]
        self.people = rows.unique("person", keep="first", maintain_order=True).select(
            *constant, *traits
        )

    def players(self, keys: Keys) -> Players:
        return self.inner.players(keys)

    def traits(self, people: Ints, keys: Keys) -> pl.DataFrame | None:
        own = self.inner.traits(people, keys)
        if not self.people.width:
            return own
        drawn = self.people[(keys % np.uint64(self.people.height)).astype(np.int64)]
        return drawn if own is None else drawn.with_columns(own.get_columns())
