"""HugAgent's metrics, on rows of any origin.

A row has `participant`, `seen_topic`, `seen_asks`, `options`, `is_start` (the starting stance),
`gold` (the answers that count as right) and `guess` (empty where a proxy gave none).
"""

from dataclasses import astuple, dataclass

import numpy as np
import polars as pl

from likeus.core.findings import Figure
from likeus.domains.beliefs.rules.questions import DIRECTION, LOWERS, RAISES, STANCE
from likeus.stats.resampling import percentiles, resample

RANDOM, HUMAN = 0.476867, 0.850242
"""The combined score of the paper's random predictor, and of people against themselves."""
NO_ANSWER_COSTS = 6.0
DRAWS = 200
MEDIAN = pl.col("options").list.get(
    pl.col("probs").list.eval(pl.element().cum_sum() < 0.5).list.sum()
)
"""The median of each row's prediction."""
_NAMES = (
    "belief state: accuracy",
    "belief update: accuracy within tolerance",
    "belief update: mean absolute error (five-point units)",
    "directional accuracy",
    "did they change: accuracy",
    "which way: accuracy",
    "combined score (ATI; random 0, people 100)",
)


def utility(state: float, update: float, error: float, directional: float) -> float:
    closeness = float(np.clip(1 - error / 3, 0, 1))
    return state / 2 + directional / 4 + update / 8 + closeness / 8


def combined(state: float, update: float, error: float, directional: float) -> float:
    """The average-to-individual score, from accuracies as fractions."""
    return 100 * (utility(state, update, error, directional) - RANDOM) / (HUMAN - RANDOM)


@dataclass(frozen=True)
class Metrics:
    """Each is a mean over topics, and NaN where no row bears on it."""

    state: float
    update: float
    error: float
    directional: float
    detection: float
    direction: float
    combined: float

    @classmethod
    def of(cls, rows: pl.DataFrame) -> "Metrics":
        return cls._of(_marked(rows))

    @classmethod
    def _of(cls, marked: pl.DataFrame) -> "Metrics":
        paired = pl.col("detection").is_not_null()
        topics = (
            marked.group_by("seen_topic")
            .agg(pl.col("state", "update", "error", "detection", "direction").mean())
            .with_columns(direction=pl.when(paired).then(pl.col("direction").fill_null(0)))
            .with_columns(directional=0.3 * pl.col("detection") + 0.7 * pl.col("direction"))
        )
        names = ("state", "update", "error", "directional", "detection", "direction")
        means = topics.select(pl.col(*names).mean().fill_null(np.nan)).row(0)
        return cls(**dict(zip(names, means, strict=True)), combined=combined(*means[:4]))


def figures(rows: pl.DataFrame, beside: dict[str, pl.DataFrame], seed: int = 0) -> list[Figure]:
    """The metrics, with intervals that resample people, beside those of other guesses."""
    marked = _marked(rows)
    people = marked.partition_by("participant")
    draws = resample(len(people), DRAWS, seed, "metrics")
    resampled = np.array([astuple(Metrics._of(pl.concat(people[i] for i in d))) for d in draws])
    others = {name: astuple(Metrics.of(other)) for name, other in beside.items()}
    found = []
    for place, (name, value) in enumerate(zip(_NAMES, astuple(Metrics._of(marked)), strict=True)):
        if np.isnan(value):
            found.append(Figure(name, None))
            continue
        limits = percentiles(value, resampled[:, place] if len(people) > 1 else np.empty(0))
        rivals = {other: values[place] for other, values in others.items()}
        found.append(Figure.of(name, limits, rivals))
    return found


def with_guesses(predicted: pl.DataFrame) -> pl.DataFrame:
    """The median of a rating, and the likelier of "raises" and "lowers"."""
    raises = pl.col("probs").list.last() >= pl.col("probs").list.first()
    sign = pl.when(raises).then(pl.lit(RAISES)).otherwise(pl.lit(LOWERS))
    guess = pl.when(pl.col("seen_asks") == DIRECTION).then(sign).otherwise(MEDIAN)
    return predicted.with_columns(
        guess=pl.when(pl.col("probs").list.first().is_not_nan()).then(guess)
    )


def _marked(rows: pl.DataFrame) -> pl.DataFrame:
    def number(label: pl.Expr) -> pl.Expr:
        return label.cast(pl.Float64, strict=False)

    is_state, options = pl.col("seen_asks") == DIRECTION, pl.col("options")
    truth, guess = number(pl.col("gold").list.first()), number(pl.col("guess"))
    unit = (
        pl.when(number(options.list.last()) - number(options.list.first()) > 5).then(2).otherwise(1)
    )
    error = ((guess - truth).abs() / unit).fill_null(NO_ANSWER_COSTS)
    sitting = ["participant", "seen_topic", *["episode"] * ("episode" in rows.columns)]
    changed, foreseen = (v - v.filter("is_start").first().over(sitting) for v in (truth, guess))
    paired = (pl.col("seen_asks") == STANCE) & ~pl.col("is_start")
    right = pl.col("gold").list.contains(pl.col("guess")).fill_null(False)
    return rows.select(
        "participant",
        "seen_topic",
        state=pl.when(is_state).then(right),
        update=pl.when(~is_state).then(error <= 1),
        error=pl.when(~is_state).then(error),
        detection=pl.when(paired).then((changed == 0) == (foreseen == 0)),
        direction=pl.when(paired & (changed != 0) & (foreseen != 0)).then(changed * foreseen > 0),
    )
