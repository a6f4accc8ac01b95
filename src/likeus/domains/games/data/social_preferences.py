"""A panel who made the same 117 choices between allocations twice, three months apart."""

import polars as pl

from likeus.domains.games.data._shared import csv, stacked
from likeus.files.datasets import DataSet

_FOLDER = "bruhin-fehr-schunk-2019/original_replication_files"
_TRAITS = {
    "bf_consciousness": "conscientiousness",
    "bf_openness": "openness",
    "bf_extraversion": "extraversion",
    "bf_agreeableness": "agreeableness",
    "bf_neuroticism": "neuroticism",
    "cogabil": "cognitive_score",
    "pe_monthinc": "monthly_income",
    "pe_age": "age",
    "pe_female": "female",
}
_FIELDS = {"natsci": "natural science", "law": "law", "socsci": "social science", "med": "medicine"}


def read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    reader = {None: _allocations, "trust": _trust, "reward-punishment": _reward_punishment}[part]
    rows = reader(data_set).join(_traits(data_set), on="sid", how="left", maintain_order="left")
    return rows.with_columns(person="sid").drop("sid")


def _table(data_set: DataSet, name: str) -> pl.DataFrame:
    return csv(data_set, f"{_FOLDER}/{name}.csv")


def _allocations(data_set: DataSet) -> pl.DataFrame:
    """Each choice is a game of one round, so only the rows' order records the order of play."""
    rows = stacked(
        _table(data_set, f"choices_exp{visit}").with_columns(episode=pl.lit(visit, pl.Int64))
        for visit in (1, 2)
    )
    return rows.sort("sid", "episode", -pl.col("dg"), "order").select(
        "sid",
        "episode",
        pl.col("self_x", "other_x", "self_y", "other_y").name.prefix("seen_"),
        task=pl.lit("allocation"),
        item=pl.col("gid").cast(pl.String),
        choice=pl.when(pl.col("choice_x") == 1).then(pl.lit("X")).otherwise(pl.lit("Y")),
        seen_partner_was=pl.when(pl.col("q") == 1)
        .then(pl.lit("kind"))
        .when(pl.col("v") == 1)
        .then(pl.lit("unkind")),
        position=pl.int_range(1, pl.len() + 1).over("sid", "episode"),
    )


def _trust(data_set: DataSet) -> pl.DataFrame:
    return _table(data_set, "choices_trustgames").select(
        "sid",
        task=pl.lit("honouring-trust"),
        item=pl.format("cost-{}", "cost"),
        choice="trustworthy",
        seen_cost="cost",
    )


def _reward_punishment(data_set: DataSet) -> pl.DataFrame:
    move = pl.col("pgoesleft_kind").replace_strict({1: "kind", 0: "unkind"})
    return _table(data_set, "choices_rpgames").select(
        "sid",
        task=pl.lit("reward-punishment"),
        item=pl.format("{}-{}", "ug_id", move),
        choice="reward_punish",
        seen_self="payoff_r",
        seen_other="payoff_p",
        seen_partner_was=move,
    )


def _traits(data_set: DataSet) -> pl.DataFrame:
    studies = (
        pl.when(pl.col(f"pe_D1_stud_{code}") == 1).then(pl.lit(name))
        for code, name in _FIELDS.items()
    )
    return _table(data_set, "subjects").select(
        "sid",
        *(pl.col(upstream).alias(f"trait_{name}") for upstream, name in _TRAITS.items()),
        trait_field=pl.coalesce(*studies, pl.lit("other")),
    )
