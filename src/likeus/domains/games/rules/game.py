"""What all games share: groups, rounds, episodes, matching and random stopping."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field

from likeus.core.arrays import Bools, Floats, Ints, Keys, distinct_rows, groups_of, numbers_in
from likeus.core.minds import MindModel
from likeus.core.options import Options, label_of
from likeus.core.registry import registry
from likeus.core.seeding import keyed, uniform
from likeus.core.task import Row, State, Task
from likeus.domains.games.rules.stage import Stage, thinned

Outcomes = dict[str, NDArray[Any] | pl.Series]
"""By name, one value for each player of each group: a (groups, players) array or a flat Series."""
GROUPS_WHEN_MIXING = 5
MOST_RESPONSES = 101
UNSTATED_HORIZON = 4.0
"""The rounds expected ahead where a table runs past the length that it states."""


class Game(Task):
    """A game in which everyone moves at once. Write `options`, `payoffs` and `rules`.

    `choices` is always a (groups, players) array of the chosen numbers, or of the options' places
    where they are text, with NaN for a player who has not answered. A game with several moves in
    a round also overrides `movers`, `sees` and `stage`.
    """

    unrecorded: ClassVar[tuple[str, ...]] = ("episodes", "groups")

    rounds: int = Field(1, ge=1, le=10_000)
    """Rounds in an episode, or those that are certain if `continuation` is set."""
    continuation: float = Field(0, ge=0, le=0.999)
    """The chance of a further round."""
    episodes: int = Field(1, ge=1, le=10_000)
    """How many times the game is played. Partners are drawn anew for each."""
    matching: Literal["partner", "stranger"] = "partner"
    groups: int | None = Field(None, ge=1, le=1_000)
    """How many groups make a pool, within which partners are drawn."""

    @property
    def roles(self) -> Sequence[str | None]:
        """The role of each player in a group."""
        return (None,) * int(getattr(self, "group_size", 2))

    def payoffs(self, choices: Floats) -> Floats:
        """Each player's payoff."""
        raise NotImplementedError

    def rules(self, role: str | None) -> str:
        """One round's rules, as told to a player."""
        return super().instructions(role)

    def movers(self, move: Ints, choices: Floats) -> Bools:
        """Who must answer at each group's `move`, counted from 0 within the round."""
        return np.broadcast_to((move == 0)[:, None], choices.shape)

    def sees(self, move: Ints, choices: Floats) -> dict[str, Floats]:
        """What each group's movers are shown, by name; NaN where it does not apply."""
        return {}

    def kept(self, move: Ints, values: Floats) -> Floats:
        """What an answer leaves in `choices`."""
        return values

    def resolve(self, choices: Floats, luck: Keys) -> Outcomes:
        """What players learn when a round ends. `luck` has a random key for each group."""
        return {"payoff": self.payoffs(choices), **self.disclose(choices)}

    def disclose(self, choices: Floats) -> Outcomes:
        """What each player is told of the others' moves."""
        players = choices.shape[1]
        if players > 2:
            return {"others_mean": (choices.sum(axis=1, keepdims=True) - choices) / (players - 1)}
        return {"other_choice": self.spell(choices[:, ::-1])} if players == 2 else {}

    def spell(self, choices: Floats) -> pl.Series:
        """Choices as their labels, flattened."""
        options = self._options_of(self.roles[0])
        flat = choices.ravel()
        if options.numeric:
            numbers, which = np.unique(np.nan_to_num(flat), return_inverse=True)
            return Options.of(numbers.tolist()).at(np.where(np.isnan(flat), -1, which))
        return options.at(np.nan_to_num(flat, nan=-1).astype(np.int64))

    def stage(self, row: Row) -> Stage:
        """The payoffs of each own option when all the others make one same move."""
        me = self.roles.index(row["role"]) if row.get("role") in self.roles else 0
        mine = self._options_of(self.roles[me])
        if len(self.roles) == 1:
            own = self.payoffs(mine.values[:, None])
            return Stage(own, odds=np.ones_like(own))
        them = 1 if me == 0 else 0
        theirs = thinned(self._options_of(self.roles[them]), MOST_RESPONSES)
        choices = np.empty((len(mine), len(theirs), len(self.roles)))
        choices[:] = theirs.values[None, :, None]
        choices[:, :, me] = mine.values[:, None]
        paid = self.payoffs(choices.reshape(-1, len(self.roles))).reshape(choices.shape)
        others = len(self.roles) - 1
        other = (paid.sum(axis=2) - paid[:, :, me]) / others
        return Stage(paid[:, :, me], other, theirs, others=others, mutual=True)

    def others_move(self, rows: pl.DataFrame, responses: Options) -> Floats:
        """The others' move in answered rows, on the scale of `responses`; NaN if unknown."""
        mean = numbers_in(rows, "outcome_others_mean")
        if "outcome_other_choice" not in rows.columns:
            return mean
        if responses.numeric:
            single = numbers_in(rows, "outcome_other_choice")
        else:
            single = np.append(responses.values, np.nan)[
                responses.find(rows["outcome_other_choice"])
            ]
        return np.where(np.isnan(single), mean, single)

    def rounds_ahead(self, round_numbers: Floats) -> Floats:
        """How many more rounds a player can expect with the same partners."""
        if self.matching == "stranger":
            return np.zeros_like(round_numbers)
        certain = np.maximum(self.rounds - round_numbers, 0)
        if not self.continuation:
            return np.where(round_numbers > self.rounds, UNSTATED_HORIZON, certain)
        return certain + self.continuation / (1 - self.continuation)

    @property
    def minds(self) -> MindModel:
        model: MindModel = registry().minds["games"]
        return model

    @property
    def seats(self) -> Sequence[str | None]:
        mixing = len(self.roles) > 1 and (self.matching == "stranger" or self.episodes > 1)
        return tuple(self.roles) * (self.groups or (GROUPS_WHEN_MIXING if mixing else 1))

    def slip(self) -> str | None:
        kind = type(self)
        if kind.options is Task.options or (
            kind.payoffs is Game.payoffs and kind.resolve is Game.resolve
        ):
            return "a game needs the methods options and payoffs."
        if self.cues or kind.movers is not Game.movers or kind.resolve is not Game.resolve:
            return super().slip()
        offered = [self.options({"role": role}) for role in self.roles]
        firsts = [options.values[0] for options in offered if isinstance(options, Options)]
        if len(firsts) < len(offered):
            return "options must return Options.of([...]) or Options.span(low, high)."
        # More groups than players, so that swapped axes show.
        choices = np.tile(firsts, (len(firsts) + 1, 1)).astype(np.float64)
        if (shape := np.shape(self.payoffs(choices))) != choices.shape:
            return (
                "payoffs must give a row for each group and a column for each player. For choices "
                f"of shape {choices.shape} it gave {shape}."
            )
        return super().slip()

    def replay(self, rows: pl.DataFrame) -> Self | None:
        if "seen_partner" in rows.columns and rows["seen_partner"].is_not_null().any():
            return None
        spans = rows.group_by("person").agg(pl.col("episode").n_unique())
        played = {"episodes": int(np.median(spans["episode"].to_numpy()))}
        if not self.continuation:
            played["rounds"] = max(self.rounds, int(numbers_in(rows, "round", 1).max()))
        return self.with_parameters(played)

    def instructions(self, role: str | None) -> str:
        return " ".join(filter(None, (self.rules(role), self._repetition())))

    def question(self, row: Row) -> str:
        return f"{self._when(row)}{self.ask(row)}"

    def ask(self, row: Row) -> str:
        return super().question(row)

    def recap(self, row: Row) -> str:
        told = [f"{self._when(row)}You chose {row['choice']}."]
        for column, sentence in self.news.items():
            if (value := row.get(column)) is not None:
                shown = round(value, 2) if isinstance(value, float) else value
                told.append(sentence.format(label_of(shown)))
        return " ".join(told)

    news: ClassVar[dict[str, str]] = {
        "seen_offer": "The offer was {}.",
        "seen_sent": "The investor had sent {}.",
        "outcome_own_move": "Your move was carried out as {}.",
        "outcome_other_choice": "The other player chose {}.",
        "outcome_others_mean": "The others chose {} on average.",
        "outcome_result": "Result: {}.",
        "outcome_payoff": "You earned {} points.",
    }
    """The sentence for each thing that a player may have been told."""

    def start(self, keys: Keys) -> State:
        shape = (len(keys), len(self.seats) // len(self.roles), len(self.roles))
        return {
            "key": keys.copy(),
            "episode": np.ones(len(keys), dtype=np.int64),
            "round": np.ones(len(keys), dtype=np.int64),
            "move": np.zeros(len(keys), dtype=np.int64),
            "choices": np.full(shape, np.nan),
        }

    def turn(self, state: State) -> pl.DataFrame:
        pools, groups, players = np.nonzero(self._moving(state))
        seats = self._seating(state)[pools, groups, players]
        order = np.argsort(seats)
        pools, groups, players = pools[order], groups[order], players[order]
        rows = [
            pl.Series("seat", seats[order]),
            pl.Series("round", state["round"][pools]),
            pl.Series("role", self.roles, dtype=pl.String)[players],
        ]
        if self.episodes > 1:
            rows.append(pl.Series("episode", state["episode"][pools]))
        if len(self.roles) > 1:
            group = pl.Series(groups + 1).cast(pl.String)
            for name in ["round"] * (self.matching == "stranger") + ["episode"] * (
                self.episodes > 1
            ):
                group = pl.Series(state[name][pools]).cast(pl.String) + "-" + group
            rows.append(group.alias("group"))
        shown = self.sees(state["move"][pools], state["choices"][pools, groups])
        rows += [pl.Series(f"seen_{name}", seen, nan_to_null=True) for name, seen in shown.items()]
        return pl.DataFrame(rows)

    def step(self, state: State, turn: pl.DataFrame, answers: Ints) -> pl.DataFrame:
        seating = self._seating(state)
        place = np.empty(seating.size, dtype=np.int64)
        place[seating.ravel()] = np.arange(seating.size)
        pools, groups, players = np.unravel_index(place[turn["seat"].to_numpy()], seating.shape)
        values = self.kept(state["move"][pools], self._values(turn, answers))
        state["choices"][pools, groups, players] = values
        moved = np.zeros(len(seating), dtype=np.bool_)
        moved[pools] = True
        state["move"][moved] += 1
        done = np.flatnonzero(moved & ~self._moving(state).any(axis=(1, 2)))
        now = keyed(state["key"][done], state["episode"][done], state["round"][done])
        luck = keyed(now[:, None], "luck", np.arange(seating.shape[1])).ravel()
        outcomes = self._outcomes(state["choices"][done].reshape(-1, len(self.roles)), luck)
        goes_on = (state["round"][done] < self.rounds) | (uniform(now) < self.continuation)
        state["episode"][done] += ~goes_on
        state["round"][done] = np.where(goes_on, state["round"][done] + 1, 1)
        state["move"][done], state["choices"][done] = 0, np.nan
        return pl.DataFrame([*outcomes, pl.Series("seat", seating[done].ravel())])

    def _outcomes(self, choices: Floats, luck: Keys) -> pl.DataFrame:
        if not len(choices):
            return pl.DataFrame()
        told = self.resolve(choices, luck)
        # No payoff may rest on an answer that was never given.
        told["payoff"] = np.where(self.incomplete(choices)[:, None], np.nan, told["payoff"])
        return pl.DataFrame(
            [
                values.alias(f"outcome_{name}")
                if isinstance(values, pl.Series)
                else pl.Series(f"outcome_{name}", values.ravel(), nan_to_null=True)
                for name, values in told.items()
            ]
        )

    def incomplete(self, choices: Floats) -> Bools:
        """The groups whose round lacks an answer that it needed."""
        return np.asarray(np.isnan(choices).any(axis=1))

    def _moving(self, state: State) -> Bools:
        choices = state["choices"]
        move = np.repeat(state["move"], choices.shape[1])
        asked = self.movers(move, choices.reshape(-1, choices.shape[2])).reshape(choices.shape)
        return np.asarray(asked & (state["episode"] <= self.episodes)[:, None, None])

    def _seating(self, state: State) -> Ints:
        """The seat at each place of each group. People keep their role and change groups."""
        pools, groups, players = state["choices"].shape
        seats = np.arange(pools * groups * players).reshape(pools, groups, players)
        if groups == 1:
            return seats
        meeting = keyed(
            state["key"], state["episode"], state["round"] * (self.matching == "stranger")
        )
        lots = keyed(meeting[:, None, None], "lot", seats[0])
        return np.take_along_axis(seats, lots.argsort(axis=1), axis=1)

    def _values(self, turn: pl.DataFrame, answers: Ints) -> Floats:
        values = np.empty(len(answers))
        kinds, kind_of_row = distinct_rows(turn, ["role", *self.cues])
        for kind, members in groups_of(kind_of_row):
            options = self.options(kinds.row(kind, named=True))
            assert options is not None
            values[members] = np.append(options.values, np.nan)[answers[members]]
        return values

    def _options_of(self, role: str | None) -> Options:
        options = self.options({"role": role})
        assert options is not None
        return options

    def _when(self, row: Row) -> str:
        if self.rounds == 1 and not self.continuation and row.get("episode") is None:
            return ""
        game = "" if row.get("episode") is None else f"Game {row['episode']}, "
        return f"{game}round {row.get('round') or 1}. ".capitalize()

    def _repetition(self) -> str:
        if self.rounds == 1 and not self.continuation:
            return "The game has one round."
        length = f"The game has {self.rounds} rounds."
        if self.continuation:
            start = "After each round" if self.rounds == 1 else f"From round {self.rounds} on"
            length = f"{start}, there is a {100 * self.continuation:g}% chance of one more round."
        if len(self.roles) == 1:
            return length
        same = self.matching == "partner"
        return f"{length} {'You stay with the same' if same else 'Each round you meet new'} people."
