"""The compiled simulator: minds against rule-based experts, on several threads."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.proxy import Proxy, ProxyRequest
from likeus.core.seeding import keyed, text_key
from likeus.domains.persuasion.minds import kernels
from likeus.domains.persuasion.minds.model import READERS, by_parameter, notes_of
from likeus.domains.persuasion.minds.reading import read_cues, tone_of
from likeus.domains.persuasion.rules.experts import space
from likeus.domains.persuasion.rules.task import Persuasion
from likeus.proxies.population.proxy import Population

_SHARES_PER_THREAD = 4
_EXPERTS_REHEARSED, _GAMES_REHEARSED = 4, 8


@dataclass(frozen=True, eq=False)
class Crowd:
    """Simulated people, with the keys that `likeus.simulate` gives them under the same seed."""

    pool_keys: Keys
    person_keys: Keys
    minds: Floats
    """One row of parameters for each person."""

    @classmethod
    def of(cls, population: Population, people: int, seed: int) -> "Crowd":
        numbers, mixture = np.arange(people), population.mixture(READERS)
        keys = keyed(seed, numbers, 0)
        minds = mixture.minds[mixture.draw(keyed(keys, "mind"))]
        return cls(keyed(seed, "pool", 0, numbers), keys, minds)


@dataclass(frozen=True, eq=False)
class Simulator:
    task: Persuasion
    threads: int | None = None
    """By default, as many as Numba may use."""

    def totals(self, crowd: Crowd, rules: Ints) -> Floats:
        """`kernels.TOTALS` for each rule and person. Everyone meets each rule afresh."""
        people = len(crowd.minds)
        person = np.tile(np.arange(people), len(rules))
        met = np.repeat(rules, people)[:, None]
        threads = self.threads or numba.config.NUMBA_NUM_THREADS
        shares = np.array_split(np.arange(len(person)), threads * _SHARES_PER_THREAD)
        with ThreadPoolExecutor(threads) as pool:
            parts = pool.map(lambda share: self._play(crowd, person[share], met[share]), shares)
            return np.concatenate(list(parts)).reshape(len(rules), people, len(kernels.TOTALS))

    def tally(
        self, proxy: Proxy, experts: Sequence[str], people: int, seed: int
    ) -> pl.DataFrame | None:
        """`totals` as a table, under the names that `likeus rank` uses; None without minds."""
        if not isinstance(proxy, Population):
            return None
        crowd = Crowd.of(proxy, people, seed)
        rules = np.array([space().place(name) for name in experts], dtype=np.int64)
        totals = self.totals(crowd, rules).reshape(-1, len(kernels.TOTALS))
        expert = np.repeat(np.arange(len(experts)), len(crowd.minds))
        return pl.DataFrame(totals, kernels.TOTALS, orient="row").with_columns(
            agent=pl.Series(experts, dtype=pl.String).gather(expert), agent_payoff="acceptance"
        )

    def rows(self, crowd: Crowd) -> pl.DataFrame:
        """The decisions table of the crowd's careers against the task's own experts."""
        person, rules = np.arange(len(crowd.minds)), self.task.rules_met(crowd.pool_keys)
        lengths = self._play(crowd, person, rules)[:, 0].astype(np.int64)
        record = np.empty((lengths.sum(), len(kernels.RECORD)), dtype=np.int64)
        self._play(crowd, person, rules, record)
        column = dict(zip(kernels.RECORD, record.T, strict=True))
        who = np.repeat(person, lengths)
        rule = rules[who, column["met"]]
        target, left = self.task.targets[rule], column["way"] == kernels.QUITS
        went = (column["way"] < kernels.QUITS).astype(np.int64)
        rows = pl.DataFrame(
            {
                "person": pl.Series(who + 1).cast(pl.String),
                "condition": pl.Series(list(space().places)).gather(rule),
                "episode": column["episode"] + 1,
                "round": column["round"] + 1,
                "choice": pl.Series(["stay", "go"]).gather(went),
                "seen_points": column["points"],
                "seen_expert_points": column["expert_points"],
                "seen_target": target,
                "seen_spare": self.task.rounds - column["round"] + column["points"] - target,
                "outcome_good": pl.Series(column["good"]).scatter(np.flatnonzero(left), None),
                "outcome_payoff": (went == column["good"]) * (1 - left),
                "outcome_agent_payoff": went,
            }
        ).hstack(notes_of(column["way"]))
        constants = {"task": self.task.label, "source": "population"}
        constants |= self.task.recorded_parameters() | {"reviews": self.task.hotels.origin}
        rows = rows.with_columns(pl.lit(value).alias(name) for name, value in constants.items())
        return rows.hstack(self.task.hotels.seen[column["review"]])

    def rehearse(self, prior: Proxy | None, rows: int, seed: int) -> pl.DataFrame:
        """About `rows` simulated answers, from people who meet experts from the whole space."""
        everyone = self.task.with_parameters(
            {"expert": ["any"] * _EXPERTS_REHEARSED, "games": _GAMES_REHEARSED}
        )
        population = Population.create(ProxyRequest(None, False, prior))
        table = Simulator(everyone).rows(Crowd.of(population, rows // 50 + 1, seed))
        return table.filter(pl.col("person").is_in(table["person"].head(rows).unique().implode()))

    @cached_property
    def tones(self) -> Floats:
        return tone_of(read_cues(self.task.hotels.seen))

    def _play(self, crowd: Crowd, person: Ints, rules: Ints, record: Ints | None = None) -> Floats:
        hotels, totals = self.task.hotels, np.zeros((len(person), len(kernels.TOTALS)))
        kernels.play(
            (crowd.pool_keys[person], crowd.person_keys[person], person, rules),
            by_parameter(crowd.minds),
            (space().actions, self.task.targets),
            (self.task.good, hotels.picks, self.tones),
            (self.task.games, self.task.rounds),
            np.uint64(text_key("way")),
            np.full(len(hotels), -1),
            np.empty((0, len(kernels.RECORD)), dtype=np.int64) if record is None else record,
            totals,
        )
        return totals
