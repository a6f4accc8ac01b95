"""The compiled simulator: minds against rule-based experts, on several threads."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numba
import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.proxy import Proxy, ProxyRequest
from likeus.core.seeding import keyed, text_key, uniform
from likeus.domains.persuasion.minds import kernels, model
from likeus.domains.persuasion.minds.live import PAST
from likeus.domains.persuasion.minds.model import READERS, Readers, by_parameter, notes_of
from likeus.domains.persuasion.minds.reading import Review, messages_of, unlike
from likeus.domains.persuasion.rules.experts import space
from likeus.domains.persuasion.rules.own_experts import OWN
from likeus.domains.persuasion.rules.task import Persuasion
from likeus.engine.rank.progress import stages
from likeus.proxies.population.proxy import Population
from likeus.text.known import KnownTexts

_SHARES_PER_THREAD = 4
_EXPERTS_REHEARSED, _GAMES_REHEARSED = 4, 8


@dataclass(frozen=True, eq=False)
class Crowd:
    """Simulated people, with the keys that `likeus.simulate` gives them under the same seed."""

    pool_keys: Keys
    person_keys: Keys
    minds: Floats
    """One row of parameters for each person."""
    known: KnownTexts | None
    """The texts that the minds were fitted on."""

    @classmethod
    def of(cls, population: Population, people: int, seed: int) -> "Crowd":
        numbers, mixture = np.arange(people), population.mixture(READERS)
        keys = keyed(seed, numbers, 0)
        minds = mixture.minds[mixture.draw(keyed(keys, "mind"))]
        assert isinstance(mixture.model, Readers)
        return cls(keyed(seed, "pool", 0, numbers), keys, minds, mixture.model.known)


@dataclass(frozen=True, eq=False)
class Simulator:
    task: Persuasion
    threads: int | None = None
    """By default, as many as Numba may use."""
    _messages: dict[KnownTexts | None, Floats] = field(default_factory=dict, repr=False)

    def totals(self, crowd: Crowd, rules: Ints) -> Floats:
        """`kernels.TOTALS` for each rule and person. Everyone meets each rule afresh."""
        people = len(crowd.minds)
        person = np.tile(np.arange(people), len(rules))
        met = np.repeat(rules, people)[:, None]
        self.messages(crowd)
        threads = self.threads or numba.config.NUMBA_NUM_THREADS
        shares = np.array_split(np.arange(len(person)), threads * _SHARES_PER_THREAD)
        with ThreadPoolExecutor(threads) as pool:
            parts = pool.map(lambda share: self._play(crowd, person[share], met[share]), shares)
            return np.concatenate(list(parts)).reshape(len(rules), people, len(kernels.TOTALS))

    def careers(self, crowd: Crowd, known: KnownTexts | None = None) -> Floats:
        """Each person's `kernels.TOTALS` against the task's experts, which may be anyone's own,
        and then how many messages were unlike the `known` ones. It plays as the engine does.
        """
        task, minds, people = self.task, crowd.minds, len(crowd.minds)
        state, totals = task.start(crowd.pool_keys), np.zeros((people, len(kernels.TOTALS) + 1))
        pasts, continues = np.zeros((people, PAST)), np.zeros(people, dtype=np.int64)
        step = 0
        while len(seats := task.playing(state)):
            shown, which = self._shown(state["review"][seats], state["written"][seats])
            messages, own = messages_of(shown, crowd.known)[which], pasts[seats]
            standings = np.column_stack([task.spare(state)[seats], state["points"][seats]]) * 1.0
            states = model.states_from(own, continues[seats], messages, standings)
            ways, keys = model.ways_of(states, minds, seats), keyed(crowd.person_keys[seats], step)
            went = uniform(keys) >= 1 - ways @ model.GOING
            way = model.way_taken(ways, went, keys)
            state["leaving"][seats] = way == kernels.QUITS
            met, episode = state["met"][seats], state["episode"][seats]
            good, scored, _, left = task.advance(state, seats, went.astype(np.int64))
            events = np.column_stack([went, np.where(left, -1, good), np.isin(way, kernels.CLICKS)])
            kernels.pasts_after(own, continues[seats], messages, events * 1.0, own)
            pasts[seats], step = own, step + 1
            same_game = state["episode"][seats] == episode
            continues[seats] = (state["met"][seats] == met) * (1 + same_game)
            tone = messages[:, 0] * ~left
            odd = unlike(shown, known)[which] if known else 0 * seats
            added = [np.ones(len(seats)), went, scored, tone * good, tone * ~good, odd]
            totals[seats] += np.column_stack(added)
        return totals

    def tally(
        self, proxy: Proxy, experts: Sequence[str], people: int, seed: int, known: KnownTexts | None
    ) -> pl.DataFrame | None:
        """Totals for rules and functions, as `likeus rank` names them; None without minds."""
        if not isinstance(proxy, Population):
            return None
        crowd = Crowd.of(proxy, people, seed)
        rules = [name for name in experts if name in space().places]
        own = [name for name in experts if name not in space().places]
        parts = []
        if rules:
            totals = self.totals(crowd, np.array([space().places[name] for name in rules]))
            picked = [self.task.hotels.texts[review] for review in self.task.hotels.picks.ravel()]
            odd = unlike(picked, known).mean() if known else 0.0
            parts += [*np.concatenate([totals, odd * totals[:, :, :1]], axis=2)]
        for name in stages(own, "Playing", len(own)):
            parts.append(Simulator(self.task.facing(name)).careers(crowd, known))
        agent = pl.Series(rules + own).gather(np.repeat(np.arange(len(experts)), people))
        table = pl.DataFrame(np.concatenate(parts), [*kernels.TOTALS, "unlike"], orient="row")
        return table.with_columns(agent=agent, agent_payoff="acceptance")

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
        ).hstack(notes_of(column["way"]).table(np.arange(len(who))))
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

    def messages(self, crowd: Crowd) -> Floats:
        """What the crowd takes from each review that a rule can pick."""
        if crowd.known not in self._messages:
            texts, picks = self.task.hotels.texts, self.task.hotels.picks.ravel()
            messages = np.zeros((len(texts), 3))
            messages[picks] = messages_of([texts[review] for review in picks], crowd.known)
            self._messages[crowd.known] = messages
        return self._messages[crowd.known]

    def _shown(self, reviews: Ints, written: NDArray[np.str_]) -> tuple[list[Review], Ints]:
        """The distinct messages, and which one each person got."""
        texts, places = self.task.hotels.texts, dict[Review, int]()
        each = (
            (None, None, text) if review == OWN else texts[review]
            for review, text in zip(reviews.tolist(), written.tolist(), strict=True)
        )
        which = np.array([places.setdefault(shown, len(places)) for shown in each])
        return list(places), which

    def _play(self, crowd: Crowd, person: Ints, rules: Ints, record: Ints | None = None) -> Floats:
        hotels, totals = self.task.hotels, np.zeros((len(person), len(kernels.TOTALS)))
        kernels.play(
            (crowd.pool_keys[person], crowd.person_keys[person], person, rules),
            by_parameter(crowd.minds),
            (space().actions, self.task.targets),
            (self.task.good, hotels.picks, self.messages(crowd)),
            (self.task.games, self.task.rounds),
            np.uint64(text_key("way")),
            np.full(len(hotels), -1),
            np.empty((0, len(kernels.RECORD)), dtype=np.int64) if record is None else record,
            totals,
        )
        return totals
