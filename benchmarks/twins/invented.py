"""Two-arm pilots of invented people, who follow plain rules and share nothing with our minds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from scipy.optimize import brentq

from likeus.core.arrays import Floats

ARMS = ("control", "treated")
MANY = 60_000
ROUNDS, GROUP_SIZE = 6, 3
Random = np.random.Generator


def _dictator(bent: Floats, random: Random) -> pl.DataFrame:
    given = (5 * np.round((30 + 15 * bent) / 5)).clip(0, 100)
    return pl.DataFrame({"person": np.arange(len(bent)), "choice": given})


def _trust(bent: Floats, random: Random) -> pl.DataFrame:
    """The treatment acts on investors alone, and reaches trustees through what they are sent."""
    pairs = np.arange(len(bent) // 2)
    sent = (5 * np.round((40 + 15 * bent[::2]) / 5)).clip(0, 100)
    back = np.round(3 * sent * random.normal(0.35, 0.08, len(pairs)).clip(0, 1))
    investors = {"person": 2 * pairs, "role": "investor", "choice": sent}
    investors |= {"outcome_other_choice": back, "outcome_payoff": 100 - sent + back}
    trustees = {"person": 2 * pairs + 1, "role": "trustee", "choice": back, "seen_sent": sent}
    trustees |= {"outcome_payoff": 3 * sent - back}
    roles = (pl.DataFrame(role | {"group": pairs, "round": 1}) for role in (investors, trustees))
    return pl.concat(roles, how="diagonal")


def _public_goods(bent: Floats, random: Random) -> pl.DataFrame:
    """Each gives halfway between what they like to give and what the others last gave."""
    liked = others = (8 + 4 * bent).reshape(-1, GROUP_SIZE)
    person, rounds = np.arange(len(bent)), []
    for number in range(1, ROUNDS + 1):
        given = np.round((liked + others) / 2 - 0.3 * number + random.normal(0, 2, liked.shape))
        pot = (given := given.clip(0, 20)).sum(axis=1, keepdims=True)
        others, payoff = (pot - given) / (GROUP_SIZE - 1), 20 - given + 1.6 * pot / GROUP_SIZE
        told = {"outcome_others_mean": others.ravel(), "outcome_payoff": payoff.ravel()}
        who = {"person": person, "group": person // GROUP_SIZE, "round": number}
        rounds.append(pl.DataFrame(who | {"choice": given.ravel()} | told))
    return pl.concat(rounds).with_columns(seen_rounds=ROUNDS, seen_group_size=GROUP_SIZE)


def _ratings(bent: Floats, random: Random) -> pl.DataFrame:
    levels = {"a": 3.0, "b": 3.4, "c": 3.8, "d": 3.2}
    answers = (
        (item, np.round(level + 0.8 * bent + random.normal(0, 0.7, len(bent))).clip(1, 7))
        for item, level in levels.items()
    )
    person = np.arange(len(bent))
    return pl.concat(pl.DataFrame({"person": person, "item": i, "choice": c}) for i, c in answers)


@dataclass(frozen=True, eq=False)
class Invented:
    task: str
    play: Callable[[Floats, Random], pl.DataFrame]
    """From each person's standard score on what the treatment lifts, to one arm's rows."""
    together: int = 1
    role: str | None = None
    """Whose answers are measured."""
    parameters: dict[str, Any] = field(default_factory=dict)

    def pilot(self, people: int, size: float, random: Random) -> pl.DataFrame:
        """About so many people, with an effect of `size` standard deviations."""
        count = round(people / 2 / self.together) * self.together
        lifts = (0, _lift(self, size))
        arms = (self._arm(name, count, up, random) for name, up in zip(ARMS, lifts, strict=True))
        return pl.concat(arms)

    def effect(self, rows: pl.DataFrame) -> float:
        """Treated less control, in standard deviations of people's mean answers in the control."""
        control, treated = (self._means(rows.filter(condition=arm)).mean() for arm in ARMS)
        return float((treated - control) / _untreated(self).std())

    def truth(self, size: float, item: str | None) -> float:
        """The effect on one item, in the answer's own units."""
        return _mean(self, _lift(self, size), item) - _mean(self, 0, item)

    def _arm(self, name: str, count: int, lift: float, random: Random) -> pl.DataFrame:
        rows = self.play(random.standard_normal(count) + lift, random)
        units = (
            pl.format("{}-{}", pl.lit(name), n).alias(n) for n in ("person", "group") if n in rows
        )
        return rows.with_columns(*units, task=pl.lit(self.task), condition=pl.lit(name))

    def _means(self, rows: pl.DataFrame) -> Floats:
        rows = rows.filter(role=self.role) if self.role else rows
        return rows.group_by("person").agg(pl.col("choice").mean())["choice"].to_numpy()


def _many(invented: Invented, lift: float) -> Floats:
    return invented._means(invented._arm("", MANY, lift, np.random.default_rng(0)))


@cache
def _mean(invented: Invented, lift: float, item: str | None) -> float:
    rows = invented._arm("", MANY, lift, np.random.default_rng(0))
    return float(invented._means(rows.filter(item=item) if item else rows).mean())


@cache
def _untreated(invented: Invented) -> Floats:
    return _many(invented, 0)


@cache
def _lift(invented: Invented, size: float) -> float:
    wanted = _untreated(invented).mean() + size * _untreated(invented).std()
    return size and brentq(lambda lift: _many(invented, lift).mean() - wanted, 0, 3, xtol=0.002)


INVENTED = (
    Invented("dictator", _dictator),
    Invented("trust", _trust, 2, "trustee"),
    Invented("public-goods", _public_goods, GROUP_SIZE, None, {"rounds": ROUNDS, "group_size": 3}),
    Invented("ratings", _ratings),
)
