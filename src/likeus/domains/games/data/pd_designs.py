"""The repeated prisoner's dilemma under 30 designs, pooled from eight studies."""

import polars as pl

from likeus.core.columns import HUMAN
from likeus.domains.games.data._shared import (
    dilemma_move,
    dilemma_parameters,
    dilemma_payoff,
    r_data_frame,
)
from likeus.files.datasets import DataSet, File

_TABLE = {
    "reward": pl.col("r"),
    "sucker": pl.col("s"),
    "temptation": pl.col("t"),
    "punishment": pl.col("p"),
}


def _read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    rows = r_data_frame(data_set.path("data/NV_games.rda"))
    rows = rows.with_columns(match=(pl.col("period") == 1).cum_sum())
    intended, other = pl.col("my.decision") == "coop", _next("other.decision1") == 1
    paid, flips, known_end = _next("my.payoff1"), pl.col("error") > 0, pl.col("infin") == 0
    # Moves flip only in the FR designs, where the payoff shows whether the cost, p, was borne.
    without_cost = pl.when(other).then(pl.col("t") - pl.col("p")).otherwise(0.0)
    own = pl.when(flips).then(paid < without_cost - pl.col("p") / 2).otherwise(intended)
    # Random payoffs are recorded in each study's own units. This puts them in the table's.
    drawn = pl.when(pl.col("data") == "KS").then((paid + 2.2) / 10).otherwise(paid - 0.005)
    payoff = pl.when(pl.col("risk") == 1).then(drawn).otherwise(dilemma_payoff(own, other, _TABLE))
    return rows.select(
        *dilemma_parameters(
            **{name: value.round(6) for name, value in _TABLE.items()},
            error=pl.col("error"),
            # Designs of known length code `delta` unevenly, so their length stands in for it.
            continuation=pl.when(~known_end).then("delta"),
            rounds=pl.when(known_end).then(pl.col("period").max().over("group")).cast(pl.Int64),
        ),
        person=pl.col("match").cast(pl.String),
        source=pl.lit(HUMAN),
        task=pl.lit("prisoners-dilemma"),
        condition=pl.col("group").cast(pl.Int64).cast(pl.String),
        round=pl.col("period").cast(pl.Int64),
        choice=dilemma_move(intended),
        seen_r1=pl.col("r1").round(6),
        seen_r2=pl.col("r2").round(6),
        seen_random_payoffs=pl.when(pl.col("risk") == 1).then(1),
        seen_continuous_time=pl.when(pl.col("contin") == 1).then(1),
        outcome_other_choice=dilemma_move(other),
        outcome_own_move=pl.when(flips).then(dilemma_move(own)),
        outcome_payoff=payoff.round(6),
        study="data",
    )


def _next(lagged: str) -> pl.Expr:
    """This round's value, which only the next round's row records."""
    return pl.col(lagged).shift(-1).over("match")


PD_DESIGNS = DataSet(
    name="pd-30-designs",
    citation=(
        "Nay and Vorobeychik (2016). Predicting Human Cooperation. PLOS ONE 11(5), e0155656. "
        "Also cite the studies that it pools: Andreoni and Miller; Bereby-Meyer and Roth; Dal Bo; "
        "Dal Bo and Frechette; Duffy and Ochs; Friedman and Oprea; Fudenberg, Rand and Dreber; "
        "Kunreuther and others."
    ),
    terms=(
        "The repository is under the MIT License, copyright John Nay and Jonathan Gilligan. "
        "It does not restate the terms of the eight original studies."
    ),
    repository="JohnNay/datafsm",
    commit="c2e55eab12f1a24d3a5b09a9b42aeefff8bc5be4",
    reader=_read,
    warning=(
        "In pd-30-designs a person is one player in one match, so one real person is many, and "
        "intervals are too narrow. Its DF and FR rows overlap with repeated-pd."
    ),
    files=(
        File(
            "data/NV_games.rda", "30d120c026f859341ce07d5982e92961ea82e9dfbe5e2034af8977dfa27b0785"
        ),
    ),
)
