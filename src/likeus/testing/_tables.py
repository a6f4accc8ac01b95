"""Invented tables with enough pattern in them that a proxy has reason to read the history."""

from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import Floats
from likeus.core.proxy import Proxy
from likeus.core.registry import registry
from likeus.core.seeding import generator
from likeus.core.situations import Situations
from likeus.core.task import Task
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import StandIn
from likeus.files.study import Study

PEOPLE = 64
ROUNDS = 4


def survey(seed: int) -> pl.DataFrame:
    """Ordered, numeric and categorical items, at two visits, in two conditions."""
    rng = generator(seed, "survey")
    leaning, treated = rng.normal(size=PEOPLE), np.arange(PEOPLE) % 2
    parts = []
    for visit in (1, 2):
        for item in ("agree", "trust", "amount", "colour"):
            felt = leaning + 0.5 * treated + rng.normal(0, 0.5, PEOPLE)
            choice = (3 + felt).round().clip(1, 5).astype(int).astype(str)
            if item == "amount":
                choice = (5 + 2 * felt).round().clip(0, 10).astype(int).astype(str)
            if item == "colour":
                choice = np.array(["red", "blue", "green"])[np.digitize(felt, [-0.4, 0.6])]
            parts.append(_people(choice, item=pl.lit(item), episode=visit))
    condition = pl.when(pl.col("person") % 2 == 0).then(pl.lit("control")).otherwise(pl.lit("told"))
    age = pl.Series((40 + 8 * leaning).round())
    rows = pl.concat(part.with_columns(trait_age=age) for part in parts)
    return _finished(rows.with_columns(condition=condition), "invented survey")


def bets(seed: int) -> pl.DataFrame:
    """Rounds with no item: people weigh the odds, and tend to bet again after a win."""
    rng = generator(seed, "bets")
    boldness, won, parts = rng.normal(size=PEOPLE), np.zeros(PEOPLE), []
    for number in range(1, ROUNDS + 1):
        odds = rng.choice([0.2, 0.5, 0.8], PEOPLE)
        bet = boldness + 3 * (odds - 0.5) + 1.5 * won + rng.normal(0, 0.5, PEOPLE) > 0
        won = bet * np.where(rng.random(PEOPLE) < odds, 1.0, -1.0)
        choice = np.where(bet, "bet", "pass")
        parts.append(_people(choice, round=number, seen_odds=odds, outcome_won=won))
    return _finished(pl.concat(parts), "invented bets")


def repeated_game() -> Task | None:
    """The first registered game in which two like players choose between two options."""
    for name in registry().tasks.summaries:
        kind = registry().tasks[name]
        task: Task | None = kind() if "rounds" in kind.model_fields else None
        if task and tuple(task.seats) == (None, None) and len(task.options({}) or ()) == 2:
            return task.with_parameters({"rounds": ROUNDS})
    return None


def played(task: Task, seed: int) -> pl.DataFrame:
    rows = Simulation(Study.of(task), StandIn("habit", _Habit()), PEOPLE, seed).run()
    return rows.filter(~pl.col("person").str.starts_with("script")).drop("source")


class _Habit(Proxy):
    """Mostly stays where it was in the range of options."""

    def predict(self, situations: Situations) -> Floats:
        past, places = situations.past, situations.options.positions
        last = past.latest(pl.DataFrame({"place": past.history.positions}))["place"].to_numpy()
        weights = np.exp(-2 * np.nan_to_num(np.abs(last[:, None] - places)))
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _people(choice: object, **others: Any) -> pl.DataFrame:
    return pl.DataFrame({"person": np.arange(PEOPLE), "choice": choice}).with_columns(**others)


def _finished(rows: pl.DataFrame, task: str) -> pl.DataFrame:
    return rows.sort("person", maintain_order=True).with_columns(task=pl.lit(task))
