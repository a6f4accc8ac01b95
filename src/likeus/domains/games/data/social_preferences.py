"""A panel who made the same 117 choices between allocations twice, three months apart."""

import polars as pl

from likeus.core.columns import HUMAN
from likeus.domains.games.data._shared import stacked
from likeus.files.datasets import DataSet, File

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


def _read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    reader = {None: _allocations, "trust": _trust, "reward-punishment": _reward_punishment}[part]
    rows = reader(data_set).join(_traits(data_set), on="sid", how="left", maintain_order="left")
    return rows.with_columns(person=pl.col("sid").cast(pl.String), source=pl.lit(HUMAN)).drop("sid")


def _table(data_set: DataSet, name: str) -> pl.DataFrame:
    return pl.read_csv(data_set.path(f"{_FOLDER}/{name}.csv"), infer_schema_length=None)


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


SOCIAL_PREFERENCES = DataSet(
    name="social-preferences",
    citation=(
        "Bruhin, Fehr and Schunk (2019). The Many Faces of Human Sociality: Uncovering the "
        "Distribution and Stability of Social Preferences. Journal of the European Economic "
        "Association 17(4), 1025-1069."
    ),
    terms=(
        "The authors name no licence and ask that the paper be cited. Redistributed under the "
        "MIT License by Massimiliano Pozzi and Salvatore Nunnari."
    ),
    repository="MassimilianoPozzi/python_julia_structural_behavioral_economics",
    commit="698797ccd6505a91e917de20eec0c277adc1b278",
    reader=_read,
    parts={
        "trust": "Whether each person honours trust, at ten costs",
        "reward-punishment": "How much each person rewards or punishes a partner",
    },
    files=(
        File(
            "bruhin-fehr-schunk-2019/original_replication_files/choices_exp1.csv",
            "786d33d0ba1c2a6abbf33172940f54a0d81b7c774d35584273499b79bd92fd8a",
        ),
        File(
            "bruhin-fehr-schunk-2019/original_replication_files/choices_exp2.csv",
            "fe030fff54c12eca3b18f0c2120b836c6ed19f2e60916d691aab55abd4bbd464",
        ),
        File(
            "bruhin-fehr-schunk-2019/original_replication_files/choices_rpgames.csv",
            "e4114d33c3ec05e5cdc9800de3bc84d6e97171cc4af045048d070423ce3d0661",
        ),
        File(
            "bruhin-fehr-schunk-2019/original_replication_files/choices_trustgames.csv",
            "0428835452038c3eb6bed746c5f993ab9757d12fe4f934d4770592ec0c77acdd",
        ),
        File(
            "bruhin-fehr-schunk-2019/original_replication_files/subjects.csv",
            "c910bbfc3f219eee8162b4760f1ee1fbfd1e237d9dd494e9eadddd8525d9a814",
        ),
    ),
)
