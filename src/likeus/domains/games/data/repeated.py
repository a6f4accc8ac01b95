"""Repeated 2x2 games: the prisoner's dilemma, and games of coordination."""

import polars as pl

from likeus.core.columns import HUMAN
from likeus.domains.games.data._shared import csv, dilemma_move, r_data_frame, seen, stacked
from likeus.domains.games.rules.matrix import PrisonersDilemma
from likeus.files.datasets import DataSet

SECOND_STUDY_OFFSET = 1000
"""Both studies number people from 1. A multiple of 5 leaves the same people held out."""


def repeated_pd(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """Two laboratory experiments on the prisoner's dilemma with random stopping."""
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
        person=pl.col("id").cast(pl.Int64) + offset,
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
        *_parameters(**table, continuation=continuation),
        dilemma_move(other).alias("outcome_other_choice"),
        _payoff(pl.col("choice") == "c", other, table).alias("outcome_payoff"),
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
        *_parameters(**table, continuation=7 / 8, error=error),
        dilemma_move(other).alias("outcome_other_choice"),
        pl.when(error > 0).then(dilemma_move(own)).alias("outcome_own_move"),
        _payoff(own, other, table).alias("outcome_payoff"),
    ]


def _parameters(**values: pl.Expr | float) -> list[pl.Expr]:
    """The `seen_*` columns of a prisoner's dilemma, empty where a value is the default."""
    columns = []
    for name, value in values.items():
        given = value if isinstance(value, pl.Expr) else pl.lit(value)
        differs = given != PrisonersDilemma.model_fields[name].default
        columns.append(pl.when(differs).then(given).alias(f"seen_{name}"))
    return columns


def _payoff(own: pl.Expr, other: pl.Expr, table: dict[str, pl.Expr]) -> pl.Expr:
    """A player's payoff from whether each side cooperated; empty if either is unknown."""
    return (
        pl.when(own & other)
        .then(table["reward"])
        .when(own & ~other)
        .then(table["sucker"])
        .when(~own & other)
        .then(table["temptation"])
        .when(~own & ~other)
        .then(table["punishment"])
        .cast(pl.Float64)
    )


_DESIGN_PAYOFFS = {
    "reward": pl.col("r"),
    "sucker": pl.col("s"),
    "temptation": pl.col("t"),
    "punishment": pl.col("p"),
}


def pd_designs(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """The repeated prisoner's dilemma under 30 designs, pooled from eight studies."""
    rows = r_data_frame(data_set.path("data/NV_games.rda"))
    rows = rows.with_columns(match=(pl.col("period") == 1).cum_sum())
    intended, other = pl.col("my.decision") == "coop", _next("other.decision1") == 1
    paid, flips, known_end = _next("my.payoff1"), pl.col("error") > 0, pl.col("infin") == 0
    # Moves flip only in the FR designs, where the payoff shows whether the cost, p, was borne.
    without_cost = pl.when(other).then(pl.col("t") - pl.col("p")).otherwise(0.0)
    own = pl.when(flips).then(paid < without_cost - pl.col("p") / 2).otherwise(intended)
    # Random payoffs are recorded in each study's own units. This puts them in the table's.
    drawn = pl.when(pl.col("data") == "KS").then((paid + 2.2) / 10).otherwise(paid - 0.005)
    payoff = (
        pl.when(pl.col("risk") == 1).then(drawn).otherwise(_payoff(own, other, _DESIGN_PAYOFFS))
    )
    return rows.select(
        *_parameters(
            **{name: value.round(6) for name, value in _DESIGN_PAYOFFS.items()},
            error=pl.col("error"),
            # Designs of known length code `delta` unevenly, so their length stands in for it.
            continuation=pl.when(~known_end).then("delta"),
            rounds=pl.when(known_end).then(pl.col("period").max().over("group")).cast(pl.Int64),
        ),
        person="match",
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


GPT4_ROUNDS = 10
_MODELS = {
    "act_gpt4": "gpt-4",
    "act_gpt4_predictfirst": "gpt-4-prompted",
    "act_gpt3": "davinci-gpt3",
    "act_gpt35": "davinci-gpt35",
    "act_claude": "claude",
    "act_llama2": "llama-2",
}


def gpt4_opponents(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """Ten rounds of two 2x2 games: people against GPT-4, and language models against each other."""
    plays = _between_models(data_set) if part else _against_gpt4(data_set)
    dilemma = pl.col("game") == "PD"
    table = {"reward": 8.0, "temptation": 10.0, "punishment": 5.0}

    def move(played_j: pl.Expr) -> pl.Expr:
        place = played_j.replace_strict({True: "A", False: "B"}, default=None)
        return pl.when(dilemma).then(dilemma_move(played_j)).otherwise(place)

    return plays.with_columns(
        *_parameters(**{name: pl.when(dilemma).then(v) for name, v in table.items()}),
        task=pl.col("game").replace({"PD": "prisoners-dilemma", "BoS": "battle-of-the-sexes"}),
        role=pl.when(~dilemma).then("role"),
        choice=move(pl.col("choice")),
        seen_rounds=pl.lit(GPT4_ROUNDS, pl.Int64),
        outcome_other_choice=move(pl.col("outcome_other_choice")),
    ).drop("game")


def _against_gpt4(data_set: DataSet) -> pl.DataFrame:
    # The opponent's move follows from the person's move and score. Four rows fit neither move.
    table = pl.DataFrame(
        {
            "game": ["PD"] * 4 + ["BoS"] * 4,
            "action": [1, 1, 0, 0] * 2,
            "score": [8, 0, 10, 5, 7, 0, 0, 10],
            "outcome_other_choice": [True, False] * 4,
        }
    )
    rows = csv(data_set, "human_experiment/analysis/repgames.csv")
    rows = rows.join(table, on=["game", "action", "score"], how="left", maintain_order="left")
    return rows.select(
        "game",
        "outcome_other_choice",
        "guess",
        person="id",
        source=pl.lit(HUMAN),
        role=pl.lit("column"),
        condition="opponent",
        round=pl.int_range(1, pl.len() + 1).over("id", "game"),
        choice=pl.col("action") == 1,
        seen_partner=pl.lit("gpt-4"),
        outcome_payoff="score",
    )


def _between_models(data_set: DataSet) -> pl.DataFrame:
    matches = stacked(
        csv(data_set, path).with_columns(game=pl.lit(game))
        for game, path in (("PD", "pd/experiment_pd.csv"), ("BoS", "bos/experiment_bos.csv"))
    ).with_columns(match=(pl.col("round") == 1).cum_sum())
    sides = stacked(
        matches.select(
            "game",
            "round",
            person=2 * (pl.col("match") - 1) + me,
            source=pl.col(f"player{me}").replace_strict(_MODELS, default=None),
            role=pl.lit(role),
            condition=f"player{them}",
            group=pl.col("match").cast(pl.String),
            choice=pl.col(f"answer{me}") == "J",
            seen_partner=pl.col(f"player{them}").replace_strict(_MODELS, default="scripted"),
            outcome_other_choice=pl.col(f"answer{them}") == "J",
            outcome_payoff=f"points{me}",
        )
        for me, them, role in ((1, 2, "row"), (2, 1, "column"))
    )
    return sides.drop_nulls("source").sort("person", "round")


_MOVES = {"in": "stag", "out": "hare", "red": "A", "green": "B"}
_HUNT = {"stag": 3, "stag_alone": 1, "hare": 2, "hare_alone": 2}
_BATTLE = {"favourite": 5, "compromise": 3, "apart": 1}


def repeated_coordination(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """The stag hunt and the battle of the sexes, each played twice with a fixed partner."""
    rows = csv(data_set, "derived/decisions.csv")
    hunt, move = pl.col("game").str.starts_with("SH"), pl.col("decision").replace_strict(_MOVES)
    later = hunt != pl.col("order").str.starts_with("SH")
    rows = rows.filter(population=part or "university").sort("person", later, "game", "round")
    return rows.select(
        *seen(rounds=24, announced=False),
        *seen(**{name: pl.when(hunt).then(points) for name, points in _HUNT.items()}),
        *seen(**{name: pl.when(~hunt).then(points) for name, points in _BATTLE.items()}),
        "round",
        person="person",
        task=pl.when(hunt).then(pl.lit("stag-hunt")).otherwise(pl.lit("battle-of-the-sexes")),
        role=pl.when(~hunt).then(pl.col("role").replace({"red": "row", "green": "column"})),
        condition="order",
        episode=pl.col("game").str.tail(1).cast(pl.Int64),
        group=pl.format("{}-{}", "game", "pair"),
        choice=move,
        outcome_other_choice=move.reverse().over("game", "pair", "round"),
        outcome_payoff="payoff",
    )
