"""Free-running play in the place of real people. No stand-in sees an answer of theirs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import cycle, islice

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Bools, Floats, Ints, Keys, groups_of
from likeus.core.errors import Origin
from likeus.core.progress import track
from likeus.core.proxy import Players, Proxy
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import generator, keyed
from likeus.core.task import Task
from likeus.engine.design.task import Design
from likeus.engine.evaluate.variants import columns_made, divide
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import StandIn
from likeus.files.study import Block, Study
from likeus.scoring.answers.forecast import Expected
from likeus.scoring.answers.sample import FACTOR, Rows, Sample
from likeus.stats.clusters import numbered

PEOPLE = 2_000
"""How many play in each condition by default, unless that would pass `ANSWERS` in all."""
ANSWERS = 300_000
FEWEST_PEOPLE = 200
MOST_SAMPLED_PEOPLE = 1_000
Arm = tuple[str, str | None]


@dataclass(frozen=True, eq=False)
class Played:
    answers: list[Sample]
    covered: Bools
    """The human rows whose place was taken."""
    pictured: list[pl.DataFrame]
    """The rows themselves, for tasks that draw `pictures` of play."""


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
    costly: bool = False
    """Each answer takes a call to a language model, so no more play than people did."""

    def run(self, rows: pl.DataFrame, wanted: Bools) -> Played:
        """The stand-in's own answers in the place of the `wanted` rows."""
        rows = rows.with_columns(_wanted=pl.Series(wanted)).with_row_index("_row")
        covered = np.zeros(rows.height, dtype=np.bool_)
        openings, games = [], []
        for part in rows.partition_by("task"):
            if part["_wanted"].any():
                for condition in {c for task, c in self.unplayable if task == part["task"][0]}:
                    part = part.filter(pl.col("condition").ne_missing(condition))
                first, later = divide(part, self.rulebook, self.standin.proxy.kind == "uniform")
                openings.append(first.filter("_wanted").select(rows.columns))
                games += later
        samples = []
        if (first := pl.concat(openings)).height:
            covered[first["_row"].to_numpy()] = True
            samples += self._open(first)
        played = []
        for task, block in track(games, f"Playing {self.standin.name}"):
            covered[block["_row"].to_numpy()] = True
            played.append(self._play(task, block, len(games)))
        if played := [part for part in played if part.height]:
            samples.append(self._counted(pl.concat(played, how="diagonal_relaxed")))
        drawn = [
            part for part in played if hasattr(self.rulebook.task(part["task"][0]), "pictures")
        ]
        return Played(samples, covered, drawn)

    def _open(self, rows: pl.DataFrame) -> list[Sample]:
        """What is answered with no history, by those who saw what these people saw."""
        names = [*columns.known_before(rows.columns), "options"]
        first, kind = numbered(rows, names)
        counts = np.bincount(kind, rows["weight"].fill_null(1.0).to_numpy()).astype(np.float64)
        blank = rows.select(name for name in names if name in rows)[first]
        proxy = self.standin.proxy
        if proxy.exact and proxy.traits(np.arange(1), keyed(self.seed)) is None:
            decisions = self.standin.read(blank.with_columns(person=pl.lit("")), self.rulebook)
            expected = Expected(decisions.rows)
            for positions, batch in decisions.situations():
                chances = proxy.predict_exact(batch)
                if chances is None or not proxy.exact:
                    break
                expected.add(positions, batch.options, chances, counts[positions])
            else:
                return expected.samples(conditioned=False)
        return [self._ask(blank, counts)]

    def _ask(self, blank: pl.DataFrame, counts: Floats) -> Sample:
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
        first, arms = rows.row(0, named=True), rows["condition"].n_unique()
        seated = self.seated.get((first["task"], first["condition"]))
        players = tuple(islice(cycle(seated.players), len(task.seats))) if seated else ()
        block = Block(task, first["condition"] if arms == 1 else None, players)
        humans = rows["person"].n_unique() if first["weight"] is None else rows["weight"].sum()
        each = rows.height / rows["person"].n_unique() if first["weight"] is None else 1
        each = max(each, rows["round"].n_unique())
        people = self._count(float(humans) / arms, each, games * arms) * arms
        standin = replace(self.standin, proxy=_WithRealTraits(self.standin.proxy, rows, task))
        study = Study(((block,),), self.rulebook | Rulebook.of([task] * isinstance(task, Design)))
        played = Simulation(study, standin, people, self.seed, self.partners).run()
        played = played.filter(~pl.col("person").str.starts_with("script-"), source=standin.name)
        played = played.with_columns(
            pl.lit(first[tag], pl.String).alias(tag)
            for tag in ("role", "item")
            if played[tag].null_count() == played.height
        )
        timed = rows["round"].null_count() == 0 and played["round"].null_count() == 0
        strata = ["condition", "role", "item"] + ["round"] * timed
        real = rows.filter("_wanted").group_by(strata).agg(_n=pl.col("weight").fill_null(1).sum())
        played = played.join(real, strata, nulls_equal=True, maintain_order="left")
        return played.with_columns((pl.col("_n") / pl.len().over(strata)).alias(FACTOR))

    def _count(self, humans: float, answers_each: float, games: int) -> int:
        if self.people is not None:
            return max(1, round(self.people * self.share))
        if self.costly or not self.standin.proxy.exact:
            return max(1, round(min(humans, MOST_SAMPLED_PEOPLE * self.share)))
        affordable = ANSWERS / answers_each / games
        return round(max(FEWEST_PEOPLE, min(PEOPLE, affordable)) * self.share)

    def _counted(self, rows: pl.DataFrame) -> Sample:
        rules = self.standin.rulebook | self.rulebook
        return Sample.of(Rows(rows, Origin(self.standin.name)), rules, self.seed)


class _WithRealTraits(Proxy):
    """A proxy whose people have real people's traits, and see what all of them saw."""

    def __init__(self, inner: Proxy, rows: pl.DataFrame, task: Task) -> None:
        self.inner = inner
        given = rows.drop(columns_made(task), *task.parameter_columns(), strict=False)
        constant = [
            column.name
            for column in given.select(pl.col("^seen_.*$"))
            if column.n_unique() == 1 and column.count()
        ]
        traits = [column.name for column in given.select(pl.col("^trait_.*$")) if column.count()]
        people = given.unique("person", keep="first", maintain_order=True)
        self.people = people.select(*constant, *traits)

    def players(self, keys: Keys) -> Players:
        return self.inner.players(keys)

    def traits(self, people: Ints, keys: Keys) -> pl.DataFrame | None:
        own = self.inner.traits(people, keys)
        if not self.people.width:
            return own
        drawn = self.people[(keys % np.uint64(self.people.height)).astype(np.int64)]
        return drawn if own is None else drawn.with_columns(own.get_columns())
