"""Rates of choice between 13,006 pairs of lotteries."""

import json
from collections import defaultdict

import numpy as np
import polars as pl

from likeus.core.arrays import Floats
from likeus.core.columns import HUMAN
from likeus.domains.games.data._shared import stacked
from likeus.domains.games.rules.lottery_features import Gambles
from likeus.files.datasets import DataSet, File

CHOICES_A_PERSON = 5
_Pairs = list[tuple[float, float]]


def _read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    rates = pl.read_csv(data_set.path("c13k_selections.csv"), infer_schema_length=None)
    problems = json.loads(data_set.path("c13k_problems.json").read_bytes())
    a = [_as_shown(problems[str(row)]["A"], False) for row in range(rates.height)]
    b = [_as_shown(problems[str(row)]["B"], hidden) for row, hidden in enumerate(rates["Amb"])]
    feedback = pl.col("Feedback")
    shown = rates.select(
        person=pl.col("Problem").cast(pl.String),
        source=pl.lit(HUMAN),
        task=pl.lit("lottery"),
        condition=pl.when(feedback).then(pl.lit("feedback")).otherwise(pl.lit("no-feedback")),
        item=pl.col("Problem").cast(pl.String),
        seen_a=pl.Series([json.dumps(pairs) for pairs in a]),
        seen_b=pl.Series([json.dumps(pairs) for pairs in b]),
        seen_ambiguous=pl.col("Amb"),
        seen_feedback=feedback,
        seen_block="Block",
        # Only the payoffs shown after each choice reveal how the lotteries go together.
        seen_correlation=pl.when(feedback).then("Corr"),
        people="n",
    )
    shown = shown.hstack(_summaries(Gambles.read(shown["seen_a"]), Gambles.read(shown["seen_b"])))
    answers = CHOICES_A_PERSON * rates["n"]
    rows = stacked(
        shown.with_columns(
            choice=pl.lit(choice), weight=(answers * share).round(9)
        ).with_row_index()
        for choice, share in (("A", 1 - rates["bRate"]), ("B", rates["bRate"]))
    )
    return rows.filter(pl.col("weight") > 0).sort("index", "choice").drop("index")


def _as_shown(pairs: _Pairs, odds_hidden: bool) -> _Pairs:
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


CHOICES13K = DataSet(
    name="choices13k",
    citation=(
        "Peterson, Bourgin, Agrawal, Reichman and Griffiths (2021). Using large-scale experiments "
        "and machine learning to discover theories of human decision-making. Science 372, "
        "1209-1214. Bourgin, Peterson, Reichman, Russell and Griffiths (2019). Cognitive model "
        "priors for predicting human decisions. PMLR 97, 5133-5141."
    ),
    terms="No licence is stated. The authors ask research users to cite both papers.",
    repository="jcpeterson/choices13k",
    commit="582d85521f3b0f246401ddb5cbb2682c84257652",
    reader=_read,
    warning=(
        "choices13k gives rates, and each person chose five times on a problem. Intervals that "
        "treat its weights as separate answers are too narrow."
    ),
    files=(
        File(
            "c13k_problems.json", "c6bdb0ae7e0d0ca127b649b4996a7a49b3d0c4c43e5f9a851677fe4527276632"
        ),
        File(
            "c13k_selections.csv",
            "e21941718b83fd97a5997545489a66ce27bec3b3f62700a0774fb5f997fea5c7",
        ),
    ),
)
