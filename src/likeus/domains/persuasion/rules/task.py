"""The repeated hotel game (Shapira and others 2025)."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from pydantic import Field, PrivateAttr, field_validator, model_validator

from likeus.core.arrays import Bools, Ints, Keys, groups_of, numbers_in
from likeus.core.coded import (
    Codebook,
    Coded,
    CodedRows,
    CodedTurn,
    Column,
    TableCodebook,
    overrides,
)
from likeus.core.errors import InputError
from likeus.core.options import Options
from likeus.core.proxy import Proxy
from likeus.core.registry import registry
from likeus.core.seeding import keyed
from likeus.core.situations import Situations
from likeus.core.task import Row, State, Task
from likeus.domains.persuasion.minds.reading import read_cues, tone_of
from likeus.domains.persuasion.rules import wording
from likeus.domains.persuasion.rules.coded import ShownBook
from likeus.domains.persuasion.rules.expert_seat import ExpertSeat
from likeus.domains.persuasion.rules.experts import USUAL_TARGET, conditions, situation_code, space
from likeus.domains.persuasion.rules.hotels import Hotels, load_hotels, study_is_here
from likeus.domains.persuasion.rules.own_experts import OWN, Expert, ExpertView, own_expert, send
from likeus.domains.persuasion.rules.page import HotelPage
from likeus.engine.standin import SUFFIX
from likeus.proxies.trained.policy import TrainedAgent
from likeus.text.known import KnownTexts

_SPELLINGS = {"stay": ("false", "0", "Stay away"), "go": ("true", "1", "Go to the hotel")}
"""Each answer's last is what a button should say, since "stay" could mean at the hotel."""
OPTIONS = Options(
    tuple(_SPELLINGS), aliases=tuple((a, label) for label, own in _SPELLINGS.items() for a in own)
)
_OFFERED = [OPTIONS]
ANY = "any"
HOSTED = "agent"
"""An expert outside the task, which answers through `host`."""
OUTCOMES = ("outcome_good", "outcome_payoff", "outcome_agent_payoff", "outcome_quit")
MOST_GAMES_REPLAYED = 30
_COUNTERS = ("met", "game", "episode", "round", "points", "expert_points", "rule", "review")


class Persuasion(Task):
    """An expert shows one review of a hotel, and the person goes there or stays away.

    A person plays each expert until a game reaches its target, or for `games` games.
    """

    name = "persuasion"
    mind_model = "persuasion"
    unrecorded = ("expert", "games", "reviews")
    accepts: ClassVar[str] = "go"
    exits: ClassVar = {"Give up this game": ("stay", {"outcome_quit": 1})}
    """The lab's button for it: the answer that it gives, and the notes for `hear`."""

    expert: tuple[str, ...] = Field(("132",), min_length=1)
    """Who is met, in order: a rule's name, "any", FILE.py:FUNCTION or a language model."""
    games: int = Field(1, ge=1, le=1000)
    rounds: int = Field(10, ge=1, le=100)
    target: int | None = Field(None, ge=1)
    """The points that win a game. By default, the expert's own."""
    reviews: str | None = None
    """"study", "generated" or a table. By default, the study's if they are on this machine."""
    good_score: float = 8
    _expert_options: Mapping[str, Any] = PrivateAttr(default_factory=dict)

    @field_validator("expert", mode="before")
    @classmethod
    def _listed(cls, value: object) -> tuple[str, ...]:
        return tuple(map(str, value)) if isinstance(value, list | tuple) else (str(value),)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.target is not None and self.target > self.rounds:
            raise ValueError("'target' cannot be more than 'rounds'")
        for name in self.expert:
            if name != ANY and not _is_own(name):
                space().place(name)
        return self

    @property
    def episodes(self) -> int:
        return self.games * len(self.expert)

    @cached_property
    def hotels(self) -> Hotels:
        hotels = load_hotels(self.reviews)
        if len(hotels) < self.rounds:
            raise InputError(
                f"{hotels.origin} has {len(hotels)} hotels, and a game of {self.rounds} rounds "
                "needs one for each round. Add hotels or set fewer rounds."
            )
        return hotels

    @cached_property
    def good(self) -> Bools:
        # A mean of exactly 8 can fall just short in floating point.
        return self.hotels.means >= self.good_score - 1e-9

    @cached_property
    def targets(self) -> Ints:
        """The target against each rule, and last against a user's own expert."""
        usual = np.append(space().targets, USUAL_TARGET)
        if self.target is not None:
            return np.full_like(usual, self.target)
        return np.asarray(np.maximum(usual + self.rounds - 10, 1))

    def rules_met(self, keys: Keys) -> Ints:
        """For each pool, the place in the space of each expert that it meets, or `OWN`."""
        rules = np.full((len(keys), len(self.expert)), OWN)
        for met, name in enumerate(self.expert):
            if name == ANY:
                rules[:, met] = keyed(keys, "expert", met) % np.uint64(len(space().rules))
            elif not _is_own(name):
                rules[:, met] = space().place(name)
        return rules

    def options(self, row: Row) -> Options:
        return OPTIONS

    def instructions(self, role: str | None) -> str:
        return wording.instructions(self.rounds, self.good_score)

    def question(self, row: Row) -> str:
        return wording.question(row, self.rounds, self.episodes)

    def recap(self, row: Row) -> str:
        return wording.recap(row, self.rounds, self.episodes)

    def ending(self, row: Row) -> str | None:
        return wording.ending(row, self.rounds)

    def lab_page(self) -> HotelPage:
        return HotelPage(self, self.rounds, self.games, len(self.expert))

    def start(self, keys: Keys) -> State:
        state: State = {name: np.zeros(len(keys), dtype=np.int64) for name in _COUNTERS}
        state |= {
            "key": keys.copy(),
            "hotels": np.zeros((len(keys), self.rounds), dtype=np.int64),
            "went": np.zeros((len(keys), self.rounds), dtype=np.bool_),
            "leaving": np.zeros(len(keys), dtype=np.bool_),
            "written": np.full(len(keys), ""),
        }
        self._next_hotel(state, np.arange(len(keys)))
        return state

    def playing(self, state: State) -> Ints:
        return np.flatnonzero(state["met"] < len(self.expert))

    def spare(self, state: State) -> Ints:
        """The mistakes that each person can still afford."""
        reach: Ints = self.rounds - state["round"] + state["points"]
        return reach - self.targets[state["rule"]]

    @property
    def coded(self) -> "_CodedPersuasion | None":
        return None if overrides(self, Persuasion) else _CodedPersuasion(self)

    def turn(self, state: State) -> pl.DataFrame:
        return _CodedPersuasion(self).turn(state).table()

    def hear(self, state: State, seats: Ints, notes: pl.DataFrame) -> None:
        noted = CodedRows(seats, TableCodebook(notes), np.arange(len(seats)))
        _CodedPersuasion(self).hear(state, noted)

    def step(self, state: State, turn: pl.DataFrame, answers: Ints) -> pl.DataFrame:
        return _CodedPersuasion(self).outcomes(state, turn["seat"].to_numpy(), answers).table()

    def advance(self, state: State, seats: Ints, answers: Ints) -> tuple[Bools, ...]:
        """`step` in arrays. It gives the `OUTCOMES`."""
        played = state["round"][seats]
        good = self.good[state["hotels"][seats, played]]
        went, left = answers == 1, state["leaving"][seats] & (answers == 0)
        scored = (answers >= 0) & (went == good) & ~left
        state["went"][seats, played], state["leaving"][seats] = went, False
        state["points"][seats] += scored
        state["expert_points"][seats] += went
        state["round"][seats] += 1
        won = state["points"][seats] >= self.targets[state["rule"][seats]]
        over = seats[won | left | (played + 1 == self.rounds)]
        state["episode"][over] += 1
        state["game"][over] += 1
        moving_on = seats[won | (state["game"][seats] == self.games)]
        state["met"][moving_on] += 1
        state["game"][moving_on] = 0
        for name in ("round", "points", "expert_points"):
            state[name][over] = 0
        self._next_hotel(state, seats[state["met"][seats] < len(self.expert)])
        return good, scored, went, left

    def replay(self, rows: pl.DataFrame) -> Self | None:
        met = rows["condition"].drop_nulls().unique(maintain_order=True).to_list()
        if not met or not set(met) <= space().places.keys():
            return None
        tries = rows.group_by("person", "condition").agg(pl.col("episode").n_unique())["episode"]
        games = min(int(tries.to_numpy().max()), MOST_GAMES_REPLAYED)
        return self.with_parameters({"expert": met, "games": games})

    def particulars(self, row: Row) -> dict[str, Any]:
        # `condition` names the expert, unless a study has put its own name there.
        met = row.get("condition")
        if "expert" in self.model_fields_set and met not in space().places:
            met = ", ".join(self.expert)
        reviews = self.reviews or ("study" if study_is_here() else "generated")
        return super().particulars(row) | {"expert": met, "reviews": reviews}

    def agents(self) -> dict[str, str]:
        return {rule.name: rule.description for rule in space().rules}

    def facing(self, agent: str) -> Self:
        return self.with_parameters({"expert": agent}, f"The agent '{agent}'")

    def equipped(self, options: Mapping[str, Any]) -> Self:
        """A copy whose expert, if it is a language model, has this server, budget and cache."""
        if not any(_is_own(name) and ".py:" not in name for name in self.expert):
            return self
        copy = self.with_parameters({"expert": self.expert})
        copy._expert_options = options
        return copy

    def hosting(self) -> Self:
        return self.facing(HOSTED)

    @property
    def has_own_agent(self) -> bool:
        return "expert" in self.model_fields_set and self.expert != (HOSTED,)

    @cached_property
    def host(self) -> ExpertSeat:
        return ExpertSeat(self.hotels, self.good)

    def conduct(self, rows: pl.DataFrame) -> pl.DataFrame:
        """How favourable the shown review sounded, at good hotels and at bad ones."""
        tone, good = tone_of(read_cues(rows)), numbers_in(rows, "outcome_good")
        return pl.DataFrame({"tone_if_good": tone * (good == 1), "tone_if_bad": tone * (good == 0)})

    # The three methods below load Numba, which playing the game does not need.

    def tally(
        self, proxy: Proxy, agents: Sequence[str], people: int, seed: int, known: KnownTexts | None
    ) -> pl.DataFrame | None:
        if not (quick := [name for name in agents if name in space().places or ".py:" in name]):
            return None
        simulator = registry().simulators[Persuasion.name](self)
        totals: pl.DataFrame | None = simulator.tally(proxy, quick, people, seed, known)
        return totals

    def rehearse(self, proxy: Proxy | None, rows: int, seed: int) -> pl.DataFrame:
        """Simulated people against experts from the whole space, to train on beside real ones."""
        table: pl.DataFrame = (
            registry().simulators[Persuasion.name](self).rehearse(proxy, rows, seed)
        )
        return table

    def features(self, situations: Situations) -> pl.DataFrame:
        from likeus.domains.persuasion.minds.features import features_of

        return features_of(situations)

    @cached_property
    def _own_experts(self) -> dict[str, Expert | TrainedAgent]:
        names = (name for name in self.expert if _is_own(name) and name != HOSTED)
        return {name: own_expert(name, self._expert_options) for name in names}

    def _next_hotel(self, state: State, pools: Ints) -> None:
        """Draw each pool's next hotel, and let its expert choose the review."""
        played, met = state["round"][pools], state["met"][pools]
        now = keyed(state["key"][pools], state["episode"][pools], played)
        hotel = self._unvisited(now, state["hotels"][pools], played)
        rule = self.rules_met(state["key"][pools])[np.arange(len(pools)), met]
        state["hotels"][pools, played], state["rule"][pools] = hotel, rule
        code = situation_code(*conditions(state, pools, self.good))
        state["review"][pools] = self.hotels.picks[hotel, space().actions[rule, code]]
        own = np.flatnonzero(rule == OWN)
        for place, members in groups_of(met[own]):
            if self.expert[place] != HOSTED:
                self._consult(state, self.expert[place], pools[own[members]], now[own[members]])

    def _unvisited(self, keys: Keys, visited: Ints, played: Ints) -> Ints:
        hotel = np.empty(len(keys), dtype=np.int64)
        visited = np.where(np.arange(self.rounds) < played[:, None], visited, -1)
        again, attempt = np.arange(len(keys)), 0
        while len(again):
            hotel[again] = keyed(keys[again], attempt) % np.uint64(len(self.hotels))
            again, attempt = again[(visited[again] == hotel[again, None]).any(axis=1)], attempt + 1
        return hotel

    def _consult(self, state: State, name: str, pools: Ints, keys: Keys) -> None:
        expert, keys = self._own_experts[name], keyed(keys, "expert")
        if isinstance(expert, TrainedAgent):
            own = {column: values[pools] for column, values in state.items()}
            self.host.acts(own, expert.hosted(self.label, self.host, own, keys))
            state["review"][pools] = own["review"]
        else:
            views = ExpertView.of(state, pools, self.hotels, self.good)
            send(state, pools, expert(views, keys), self.hotels)


class _CodedPersuasion:
    def __init__(self, task: Persuasion) -> None:
        self._task = task
        self.self_contained = not any(_is_own(name) and name != HOSTED for name in task.expert)

    def turn(self, state: State) -> CodedTurn:
        task, rules = self._task, space().rules
        if not len(seats := task.playing(state)):
            return CodedTurn.none()
        rule, met = state["rule"][seats], state["met"][seats]
        experts, which = np.unique(np.where(rule == OWN, -1 - met, rule), return_inverse=True)
        names = [rules[own].name if own >= 0 else task.expert[-1 - own] for own in experts.tolist()]
        standing: dict[str, Column] = {
            "condition": Coded(which, names),
            "episode": state["episode"][seats] + 1,
            "round": state["round"][seats] + 1,
            "seen_points": state["points"][seats],
            "seen_expert_points": state["expert_points"][seats],
            "seen_target": task.targets[rule],
            "seen_spare": task.spare(state)[seats],
            "reviews": Coded(alike := np.zeros(len(seats), dtype=np.int64), [task.hotels.origin]),
        }
        book = ShownBook(standing, task.hotels, state["review"][seats], state["written"][seats])
        return CodedTurn([CodedRows(seats, book, np.arange(len(seats)))], seats, _OFFERED, alike)

    def hear(self, state: State, notes: CodedRows) -> None:
        """A player who stays away may also leave the game, with a note of `outcome_quit`."""
        if "outcome_quit" in notes.book.names:
            state["leaving"][notes.seats] = notes.book.numbers("outcome_quit", notes.lines) > 0

    def step(self, state: State, turn: CodedTurn, answers: Ints) -> CodedRows:
        return self.outcomes(state, turn.seats, answers)

    def outcomes(self, state: State, seats: Ints, answers: Ints) -> CodedRows:
        *_, left = told = self._task.advance(state, seats, answers)
        values = np.where(answers >= 0, told, np.nan)
        values[0, left] = np.nan
        book = Codebook(dict(zip(OUTCOMES, values, strict=True))).count_in(*OUTCOMES)
        return CodedRows(seats, book, np.arange(len(seats)))


def _is_own(name: str) -> bool:
    return name == HOSTED or ":" in name or name.endswith(SUFFIX) or name in registry().proxies
