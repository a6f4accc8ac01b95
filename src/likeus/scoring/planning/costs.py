"""What a study costs in people, answers and money, and designs in order of that."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.scoring.effects.measures import QUESTION
from likeus.scoring.planning.goal import COSTS, Goal

RANKED_WITHIN = ("source", *QUESTION, "option", "scenario")


class Payouts(NamedTuple):
    """For one person, in the mean."""

    answers: float
    points: float | None

    @classmethod
    def of(cls, answers: Decisions, goal: Goal) -> "Payouts":
        weights = answers.weights
        people = weights[np.unique(answers.who, return_index=True)[1]].sum()
        paid = answers.rows.get_column("outcome_payoff", default=pl.Series([None] * len(answers)))
        paid = paid.cast(pl.Float64, strict=False).fill_nan(None)
        if goal.point_value and not paid.count():
            raise InputError("--point-value needs payoffs, in a column outcome_payoff. Use --cost.")
        points = float(paid.fill_null(0).to_numpy() @ weights / people) if paid.count() else None
        return cls(float(weights.sum() / people), points)


def costs(people: int, payouts: Payouts, goal: Goal) -> dict[str, Any]:
    """Everyone is paid in full, whether or not they drop out."""
    points = None if payouts.points is None else people * payouts.points
    money = people * (goal.cost or 0) + max(points or 0, 0) * (goal.point_value or 0)
    return {
        "study_people": people,
        "answers": round(people * payouts.answers),
        "points": points,
        "cost": round(money, 2) if goal.priced else None,
    }


def ranked(plans: pl.DataFrame, goal: Goal) -> pl.DataFrame:
    """With `rank` 1 for the cheapest `design`, for each question and scenario, and in that order.

    A design costs what its hardest comparison needs. One that has no size ranks after those that
    have, and between equal costs the better power, or the stronger evidence, wins.
    """
    cost, keys = pl.col(COSTS[goal.ranked_by]), [*RANKED_WITHIN, "design"]
    designs = plans.group_by(keys, maintain_order=True).agg(
        lacking=cost.is_null().mean(),
        cost=cost.max(),
        evidence=-pl.col("evidence").min(),
        power=-pl.col("power_reached").min(),
    )
    designs = designs.drop_nulls("cost").sort(
        "lacking", "cost", "evidence", "power", maintain_order=True
    )
    designs = designs.select(*keys, rank=pl.int_range(1, pl.len() + 1).over(RANKED_WITHIN))
    found = plans.drop("rank").join(designs, keys, "left", nulls_equal=True, maintain_order="left")
    question = RANKED_WITHIN[:-1]
    found = found.with_row_index("row").with_columns(ranked_by=pl.lit(goal.ranked_by))
    order = (
        pl.col("rank").is_null().all().over(question),
        pl.col("row").min().over(question),
        pl.col("rank").first().over(*question, "design"),
        "row",
    )
    return found.sort(order, nulls_last=True).select(plans.columns)
