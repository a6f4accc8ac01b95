"""Two laboratory experiments on the prisoner's dilemma with random stopping."""

import polars as pl

from likeus.core.columns import HUMAN
from likeus.domains.games.data._shared import (
    dilemma_move,
    dilemma_parameters,
    dilemma_payoff,
    r_data_frame,
    stacked,
)
from likeus.files.datasets import DataSet, File

SECOND_STUDY_OFFSET = 1000
"""Both studies number people from 1. A multiple of 5 leaves the same people held out."""


def _read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    if part is not None:
        return _study(data_set, part, 0)
    return stacked(
        _study(data_set, name, offset).with_columns(study=pl.lit(name))
        for name, offset in (("DF2011", 0), ("FRD2012", SECOND_STUDY_OFFSET))
    )


def _study(data_set: DataSet, name: str, offset: int) -> pl.DataFrame:
    rows = r_data_frame(data_set.path(f"data/{name}.rda")).sort("id", "game", "period")
    return rows.select(
        *(_dal_bo_frechette() if name == "DF2011" else _fudenberg_rand_dreber()),
        person=(pl.col("id").cast(pl.Int64) + offset).cast(pl.String),
        source=pl.lit(HUMAN),
        task=pl.lit("prisoners-dilemma"),
        episode=pl.col("game").cast(pl.Int64),
        round=pl.col("period").cast(pl.Int64),
        choice=dilemma_move(pl.col("choice") == "c"),
    )


def _dal_bo_frechette() -> list[pl.Expr]:
    treatment = pl.col("treatment")
    table = {
        "reward": treatment.str.extract(r"R(\d+)").cast(pl.Float64),
        "sucker": pl.lit(12.0),
        "temptation": pl.lit(50.0),
        "punishment": pl.lit(25.0),
    }
    continuation = ("0." + treatment.str.extract(r"D(\d+)")).cast(pl.Float64)
    other = pl.col("other.choice") == "c"
    return [
        treatment.alias("condition"),
        *dilemma_parameters(**table, continuation=continuation),
        dilemma_move(other).alias("outcome_other_choice"),
        dilemma_payoff(pl.col("choice") == "c", other, table).alias("outcome_payoff"),
    ]


def _fudenberg_rand_dreber() -> list[pl.Expr]:
    cost, error = 2.0, pl.col("error").cast(pl.Float64)
    benefit = cost * pl.col("bc").cast(pl.Float64)
    table = {
        "reward": benefit - cost,
        "sucker": pl.lit(-cost),
        "temptation": benefit,
        "punishment": pl.lit(0.0),
    }
    # What was carried out is recorded in the next round's row, so a match's last round lacks it.
    own, other = (
        pl.col(name).shift(-1).over("id", "game") == "c" for name in ("last.choice", "last.other")
    )
    return [
        pl.col("treatment").cast(pl.Int64).cast(pl.String).alias("condition"),
        *dilemma_parameters(**table, continuation=7 / 8, error=error),
        dilemma_move(other).alias("outcome_other_choice"),
        pl.when(error > 0).then(dilemma_move(own)).alias("outcome_own_move"),
        dilemma_payoff(own, other, table).alias("outcome_payoff"),
    ]


REPEATED_PD = DataSet(
    name="repeated-pd",
    citation=(
        "Dal Bo and Frechette (2011). The Evolution of Cooperation in Infinitely Repeated Games: "
        "Experimental Evidence. American Economic Review 101(1), 411-429. Fudenberg, Rand and "
        "Dreber (2012). Slow to Anger and Fast to Forgive: Cooperation in an Uncertain World. "
        "American Economic Review 102(2), 720-749."
    ),
    terms="CC BY 4.0, copyright American Economic Association. Redistributed by Fabian Dvorak.",
    repository="fdvorak/stratEst",
    commit="c05aae64eadc8f5e2bbf8b98b14b884f5b393be7",
    reader=_read,
    parts={
        "DF2011": "Six treatments that vary the reward and the chance of a further round",
        "FRD2012": "Six treatments that vary the benefit and the chance that a move is flipped",
    },
    files=(
        File("data/DF2011.rda", "bf6d5db8cbee54cda28615382fe4097495d1f18b5e79c2812eec0bcd8ebfd821"),
        File(
            "data/FRD2012.rda", "eb615d722281000db1b360d33da4bfff3693aa8703f7ae6a36be8b500415fd92"
        ),
    ),
)
