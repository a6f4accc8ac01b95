"""Choices between pairs of lotteries, as people saw them."""

import json
from collections import defaultdict
from collections.abc import Iterable
from math import comb
from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import Floats
from likeus.domains.games.data._shared import counted, csv, seen, stacked
from likeus.domains.games.rules.lottery_features import Gambles
from likeus.files.datasets import DataSet

Pairs = list[tuple[float, float]]


def lottery_columns(a: Iterable[Pairs], b: Iterable[Pairs], hidden: pl.Series) -> pl.DataFrame:
    """The `seen_*` columns of each problem. `hidden` says where B's odds were not shown."""
    shown = pl.DataFrame(
        {
            "seen_a": [json.dumps(_as_shown(pairs, False)) for pairs in a],
            "seen_b": [json.dumps(_as_shown(*one)) for one in zip(b, hidden, strict=True)],
            "seen_ambiguous": hidden,
        }
    )
    return shown.hstack(_summaries(Gambles.read(shown["seen_a"]), Gambles.read(shown["seen_b"])))


def _as_shown(pairs: Pairs, odds_hidden: bool) -> Pairs:
    """Possible payoffs in rising order. Hidden odds are replaced by equal ones."""
    chances: dict[float, float] = defaultdict(float)
    for chance, payoff in pairs:
        if chance > 0:
            chances[payoff] += chance
    return [
        (round(1 / len(chances) if odds_hidden else chances[payoff], 10), payoff)
        for payoff in sorted(chances)
    ]


def _summaries(a: Gambles, b: Gambles) -> pl.DataFrame:
    """Plain numbers for learners that cannot read a lottery, all computed from what was shown."""
    found: dict[str, Floats] = {}
    for name, lottery in (("a", a), ("b", b)):
        chances, payoffs = lottery.chances, lottery.payoffs
        mean = lottery.mean(payoffs)
        found |= {
            f"{name}_mean": mean,
            f"{name}_sd": np.sqrt((chances * (payoffs - mean[:, None]) ** 2).sum(axis=1)),
            f"{name}_low": payoffs[:, 0],
            f"{name}_high": payoffs[:, -1],
            f"{name}_chance_low": chances[:, 0],
            f"{name}_chance_high": (chances * (payoffs == payoffs[:, -1:])).sum(axis=1),
            f"{name}_chance_loss": (chances * (payoffs < 0)).sum(axis=1),
            f"{name}_outcomes": (chances > 0).sum(axis=1),
        }
    for summary in ("mean", "sd", "low", "high"):
        found[f"gap_{summary}"] = found[f"b_{summary}"] - found[f"a_{summary}"]
    together = a.chances[:, :, None] * b.chances[:, None, :]
    ahead = np.sign(b.payoffs[:, None, :] - a.payoffs[:, :, None])
    found["gap_chance_ahead"] = (together * ahead).sum(axis=(1, 2))
    return pl.DataFrame({f"seen_{name}": values.round(6) for name, values in found.items()})


CHOICES_A_PERSON = 5


def choices13k(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """Rates of choice between 13,006 pairs of lotteries."""
    rates = csv(data_set, "c13k_selections.csv")
    problems = json.loads(data_set.path("c13k_problems.json").read_bytes())
    a, b = ([problems[str(row)][side] for row in range(rates.height)] for side in "AB")
    feedback = pl.col("Feedback")
    shown = rates.select(
        person="Problem",
        task=pl.lit("lottery"),
        condition=pl.when(feedback).then(pl.lit("feedback")).otherwise(pl.lit("no-feedback")),
        item=pl.col("Problem").cast(pl.String),
        seen_feedback=feedback,
        seen_block="Block",
        # Only the payoffs shown after each choice reveal how the lotteries go together.
        seen_correlation=pl.when(feedback).then("Corr"),
        people="n",
    ).hstack(lottery_columns(a, b, rates["Amb"]))
    answers = CHOICES_A_PERSON * rates["n"]
    return counted(shown, {"A": answers * (1 - rates["bRate"]), "B": answers * rates["bRate"]})


NOMINAL_ANSWERS = 500
"""Five trials by each of 100 people."""
_MIDDLE_ROUNDS = {2: 3, 3: 8, 4: 13, 5: 18}
"""For each block with feedback, its middle trial, counted from the first with feedback."""


def cpc18(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """Rates of choice between 210 pairs of lotteries, in five blocks of five trials."""
    rates = csv(data_set, "src/CPC18 BEASTsd R/CPC18_EstSet210.csv")
    a, b = ([_lottery(row, side) for row in rates.iter_rows(named=True)] for side in "ab")
    problems = lottery_columns(a, b, rates["Amb"] == 1).with_columns(
        person=rates["GameID"], task=pl.lit("lottery"), item=rates["GameID"].cast(pl.String)
    )
    blocks = []
    for block in range(1, 6):
        feedback, share = block in _MIDDLE_ROUNDS, rates[f"B.{block}"]
        shown = problems.with_columns(
            *seen(block=block, feedback=feedback),
            *(seen(rounds=20, forgone=True, correlation=pl.lit(rates["Corr"])) if feedback else ()),
            condition=pl.lit("feedback" if feedback else "no-feedback"),
            round=pl.lit(_MIDDLE_ROUNDS.get(block, 1), pl.Int64),
        )
        counts = {"A": NOMINAL_ANSWERS * (1 - share), "B": NOMINAL_ANSWERS * share}
        blocks.append(counted(shown, counts))
    return stacked(blocks).sort("person", maintain_order=True)


def _lottery(problem: dict[str, Any], side: str) -> Pairs:
    mean, chance = problem[f"H{side}"], problem[f"pH{side}"]
    spread = _spread(problem[f"LotShape{side.upper()}"], problem[f"LotNum{side.upper()}"])
    high = [(chance * share, float(mean + offset)) for share, offset in spread]
    return [*high, (1 - chance, float(problem[f"L{side}"]))]


def _spread(shape: str, count: int) -> Pairs:
    """The chances of the high outcome's parts, and their distances from its mean."""
    if shape in ("-", "Symm"):
        return [(comb(count - 1, i) / 2 ** (count - 1), i - (count - 1) / 2) for i in range(count)]
    sign = {"R-skew": 1, "L-skew": -1}[shape]
    return [(0.5 ** min(i, count - 1), sign * (2**i - count - 1)) for i in range(1, count + 1)]
