"""Choices under risk and over time, made alone."""

import json
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import polars as pl
from pydantic import BeforeValidator, Field, model_validator

from likeus.core.arrays import Floats
from likeus.core.errors import InputError
from likeus.core.options import Options
from likeus.core.situations import Situations
from likeus.core.task import Row
from likeus.domains.games.rules.cells import table_of
from likeus.domains.games.rules.game import Alone, Game
from likeus.domains.games.rules.lottery_features import lottery_features
from likeus.domains.games.rules.stages import Chance, Labels, Move, Play, Stages, Told

TENTHS = Options.span(0.1, 1, 0.1)


class BombRisk(Alone):
    """Each box opened pays, unless one of them holds the bomb."""

    name = "bomb-risk"
    boxes: int = Field(100, ge=2, le=10_000)
    points_per_box: float = Field(1, gt=0)

    @property
    def stages(self) -> Stages:
        return [
            Move("opened", Options.span(0, self.boxes), ask="How many boxes do you open?"),
            Chance("bomb", [0, 1], self._odds),
        ]

    def payoffs(self, play: Play) -> Floats:
        return self.points_per_box * play["opened"] * (1 - play["bomb"])

    def disclose(self, play: Play) -> Told:
        return {"result": Labels(play["bomb"], Options(("safe", "bomb")))}

    def rules(self, role: str | None) -> str:
        return (
            f"There are {self.boxes} closed boxes, and a bomb is hidden at random in one. You say "
            f"how many to open. Points earned for each opened box: {self.points_per_box:g}. If "
            "the bomb is in one of them, you earn nothing in that round."
        )

    def result_text(self, row: Row) -> str:
        where = "among them" if row["outcome_result"] == "bomb" else "elsewhere"
        return f"You opened {row['choice']} of the {self.boxes} boxes, and the bomb was {where}."

    def _odds(self, play: Play) -> Floats:
        risk = play["opened"] / self.boxes
        return np.column_stack([1 - risk, risk])


def _as_json(gamble: object) -> str:
    if (pairs := table_of(gamble)) is None or pairs.shape[1] != 2:
        raise ValueError("A lottery lists [probability, payoff] pairs, as in [[0.5, 0], [0.5, 9]]")
    if (pairs[:, 0] < 0).any() or abs(pairs[:, 0].sum() - 1) > 1e-3:
        raise ValueError("A lottery's probabilities must sum to 1")
    return json.dumps(pairs.tolist())


Gamble = Annotated[str, BeforeValidator(_as_json)]
"""[probability, payoff] pairs. They are kept as JSON text, which fits in one cell of a table."""


class Lottery(Alone):
    """A choice between two lotteries."""

    name = "lottery"
    news: ClassVar[dict[str, str]] = Game.news | {
        "outcome_forgone_payoff": "The other lottery would have paid {}."
    }
    a: Gamble = "[[1.0, 40.0]]"
    b: Gamble = "[[0.5, 100.0], [0.5, 0.0]]"
    ambiguous: bool = False
    """Whether B's probabilities are hidden."""
    forgone: bool = False
    """Whether players learn what the other lottery would have paid."""

    @property
    def stages(self) -> Stages:
        a, b = self._gambles()
        return [
            Move("choice", Options(("A", "B"))),
            Chance("a", range(len(a)), a[:, 0]),
            Chance("b", range(len(b)), b[:, 0], known=not self.ambiguous),
        ]

    def payoffs(self, play: Play) -> Floats:
        return np.where(play["choice"] == 0, *self._drawn(play))

    def disclose(self, play: Play) -> Told:
        forgone = np.where(play["choice"] == 1, *self._drawn(play))
        return {"forgone_payoff": forgone} if self.forgone else {}

    def particulars(self, row: Row) -> dict[str, Any]:
        a, b = self._gambles()
        chances, payoffs = np.concatenate([a, b]).T
        shape = {
            "lowest payoff": payoffs.min(),
            "highest payoff": payoffs.max(),
            "lowest chance": chances[chances > 0].min(),
            "outcomes": max(len(a), len(b)),
        }
        return {k: v for k, v in super().particulars(row).items() if k not in ("a", "b")} | shape

    def features(self, situations: Situations) -> pl.DataFrame:
        return lottery_features(situations.rows, self.a, self.b, self.ambiguous)

    def rules(self, role: str | None) -> str:
        return "You choose between two lotteries, and earn what the chosen one pays."

    def ask(self, row: Row) -> str:
        a, b = (
            ", ".join(f"{payoff:g} points with chance {100 * p:.4g}%" for p, payoff in pairs)
            for pairs in self._gambles()
        )
        if self.ambiguous:
            payoffs = " or ".join(f"{payoff:g}" for payoff in self._gambles()[1][:, 1])
            b = f"{payoffs} points, with chances that you are not told"
        return f"A pays {a}. B pays {b}. Which do you choose?"

    def _drawn(self, play: Play) -> tuple[Floats, Floats]:
        a, b = self._gambles()
        return a[play["a"].astype(np.int64), 1], b[play["b"].astype(np.int64), 1]

    def _gambles(self) -> tuple[Floats, Floats]:
        return np.array(json.loads(self.a)), np.array(json.loads(self.b))


class HoltLaury(Alone):
    """Ten choices between a safer and a riskier lottery, one of them paid (Holt and Laury 2002)."""

    name = "holt-laury"
    news: ClassVar[dict[str, str]] = Game.news | {
        "outcome_paid_chance": "The line with a {:.0%} chance was drawn to be paid."
    }
    multiplier: float = Field(1, gt=0)
    """Scales all four prizes. The paper has 1, 20, 50 and 90."""
    a_high: float = 2
    a_low: float = 1.6
    b_high: float = 3.85
    b_low: float = 0.1

    @property
    def stages(self) -> Stages:
        (a_low, a_high), (b_low, b_high) = self._prizes()
        ask = (
            f"A pays {a_high:g} points with a chance of {{chance:.0%}}, and otherwise {a_low:g}. "
            f"B pays {b_high:g} with the same chance, and otherwise {b_low:g}. Which do you choose?"
        )
        recap = "At a chance of {chance:.0%} you chose {choice}."
        return [
            Chance("chance", TENTHS, listed=True),
            Move("choice", self._sides, ask=ask, recap=recap),
            Chance("high", [0, 1], lambda play: np.c_[1 - play["chance"], play["chance"]]),
        ]

    def payoffs(self, play: Play) -> Floats:
        side, high = play["choice"].astype(np.int64), play["high"].astype(np.int64)
        return np.asarray(self._prizes()[side, high])

    def disclose(self, play: Play) -> Told:
        return {"paid_chance": play["chance"]}

    def rules(self, role: str | None) -> str:
        return (
            "You go down a list of ten lines, and on each choose between two lotteries, A and B. "
            "The chance of their higher prizes rises from 10% to 100%. At the end one line is "
            "drawn at random, and you earn what the lottery that you chose there pays."
        )

    def _sides(self, chance: float) -> Options:
        if TENTHS.index(chance) < 0:
            raise InputError(f"seen_chance must be one of {TENTHS}, not {chance}.")
        return Options(("A", "B"))

    def _prizes(self) -> Floats:
        prizes = np.array([[self.a_low, self.a_high], [self.b_low, self.b_high]])
        return np.asarray(self.multiplier * prizes).round(10)


class SoonerLater(Alone):
    """Less soon, or more later. The defaults are an item of Kirby, Petry and Bickel (1999)."""

    name = "sooner-later"
    sooner: float = 55
    later: float = 75
    sooner_days: float = Field(0, ge=0)
    later_days: float = Field(61, ge=0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.sooner_days > self.later_days:
            raise ValueError("'sooner_days' must not be above 'later_days'")
        return self

    @property
    def stages(self) -> Stages:
        sooner = f"{self.sooner:g} points {_in_days(self.sooner_days)}"
        later = f"{self.later:g} points {_in_days(self.later_days)}"
        ask = f"Sooner pays {sooner}. Later pays {later}. Which do you choose?"
        recap = f"Between {sooner} and {later}, you chose {{choice}}."
        return [Move("choice", Options(("sooner", "later")), ask=ask, recap=recap)]

    def payoffs(self, play: Play) -> Floats:
        return np.where(play["choice"] == 0, self.sooner, self.later)

    def delays(self, play: Play) -> Floats:
        return np.where(play["choice"] == 0, self.sooner_days, self.later_days)

    def rules(self, role: str | None) -> str:
        return "You choose between two payments. Either is certain to be made on its day."


def _in_days(days: float) -> str:
    return {0: "today", 1.0: "tomorrow"}.get(days, f"in {days:g} days")
