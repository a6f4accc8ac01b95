"""Ten rounds of two 2x2 games: people against GPT-4, and language models against each other."""

import polars as pl

from likeus.core.columns import HUMAN
from likeus.domains.games.data._shared import dilemma_move, dilemma_parameters, stacked
from likeus.files.datasets import DataSet, File

ROUNDS = 10
_MODELS = {
    "act_gpt4": "gpt-4",
    "act_gpt4_predictfirst": "gpt-4-prompted",
    "act_gpt3": "davinci-gpt3",
    "act_gpt35": "davinci-gpt35",
    "act_claude": "claude",
    "act_llama2": "llama-2",
}


def _read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    plays = _models(data_set) if part else _humans(data_set)
    dilemma = pl.col("game") == "PD"
    table = {"reward": 8.0, "temptation": 10.0, "punishment": 5.0}

    def move(played_j: pl.Expr) -> pl.Expr:
        place = played_j.replace_strict({True: "A", False: "B"}, default=None)
        return pl.when(dilemma).then(dilemma_move(played_j)).otherwise(place)

    return plays.with_columns(
        *dilemma_parameters(**{name: pl.when(dilemma).then(v) for name, v in table.items()}),
        person=pl.col("person").cast(pl.String),
        task=pl.col("game").replace({"PD": "prisoners-dilemma", "BoS": "battle-of-the-sexes"}),
        role=pl.when(~dilemma).then("role"),
        choice=move(pl.col("choice")),
        seen_rounds=pl.lit(ROUNDS, pl.Int64),
        outcome_other_choice=move(pl.col("outcome_other_choice")),
    ).drop("game")


def _humans(data_set: DataSet) -> pl.DataFrame:
    # The opponent's move follows from the person's move and score. Four rows fit neither move.
    table = pl.DataFrame(
        {
            "game": ["PD"] * 4 + ["BoS"] * 4,
            "action": [1, 1, 0, 0] * 2,
            "score": [8, 0, 10, 5, 7, 0, 0, 10],
            "outcome_other_choice": [True, False] * 4,
        }
    )
    rows = pl.read_csv(data_set.path("human_experiment/analysis/repgames.csv"))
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


def _models(data_set: DataSet) -> pl.DataFrame:
    matches = stacked(
        pl.read_csv(data_set.path(path)).with_columns(game=pl.lit(game))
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


GPT4_OPPONENTS = DataSet(
    name="humans-vs-gpt4-2x2",
    citation=(
        "Akata, Schulz, Coda-Forno, Oh, Bethge and Schulz (2025). Playing repeated games with "
        "large language models. Nature Human Behaviour. arXiv:2305.16867."
    ),
    terms="The repository is under the MIT License, copyright Elif Akata.",
    repository="eliaka/repeatedgames",
    commit="224a605a21127cac69763f990e077f7b05abd422",
    reader=_read,
    parts={"models": "Language models playing each other and fixed strategies"},
    files=(
        File(
            "bos/experiment_bos.csv",
            "4ce6fb9c94789816185f0f48409406366a95b10e2c791734948d6d33800bb438",
        ),
        File(
            "human_experiment/analysis/repgames.csv",
            "f3c3d46a2e34f85f950bfdffd0d04d6c6fc748268c14e5700646e44b2d42d11a",
        ),
        File(
            "pd/experiment_pd.csv",
            "24450f41d8fdbd715f58ee3ffbb203748e94980e7964765cae16a3c5cf61bb1d",
        ),
    ),
)
