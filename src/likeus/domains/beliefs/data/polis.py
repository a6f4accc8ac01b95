"""Votes on short statements in four public consultations."""

import polars as pl

from likeus.core.columns import HUMAN
from likeus.files.datasets import DataSet, File

AGREE, PASS = 1, 0
REJECTED = -1
WITHOUT_TEXT = "american-assembly.bowling-green"
"""One of its statements accuses a named person, so its statements are never fetched."""
CONVERSATIONS = {
    WITHOUT_TEXT: "2,031 people on the future of a town in Kentucky (no wording)",
    "scoop-hivemind.biodiversity": "536 people on protecting nature in New Zealand",
    "scoop-hivemind.affordable-housing": "381 people on housing in New Zealand",
    "brexit-consensus": "204 people on leaving the European Union",
}
_PEOPLE_APART = 10_000
"""Identifiers are local to a conversation. A multiple of 5 keeps the same people held out."""


def _read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    names = [part] if part else list(CONVERSATIONS)
    tables = [
        _conversation(data_set, name).with_columns(pl.col("person") + place * _PEOPLE_APART)
        for place, name in enumerate(names)
    ]
    return pl.concat(tables, how="diagonal").with_columns(
        pl.col("person", "item").cast(pl.String), source=pl.lit(HUMAN)
    )


def _conversation(data_set: DataSet, name: str) -> pl.DataFrame:
    """The matrix holds each person's last vote. Its totals are left out: they count every vote."""
    matrix = pl.read_csv(data_set.path(f"{name}/participants-votes.csv"), infer_schema=False)
    statements = [column for column in matrix.columns if column.isdigit()]
    votes = (
        matrix.unpivot(statements, index="participant", variable_name="item", value_name="choice")
        .rename({"participant": "person"})
        .filter(pl.col("choice") != "")
        .cast(pl.Int64)
        .with_columns(task=pl.lit(name))
    )
    if name == WITHOUT_TEXT:
        return votes.sort("person", "item")
    wording = pl.read_csv(data_set.path(f"{name}/comments.csv")).select(
        "moderated", item="comment-id", seen_statement=pl.col("comment-body").str.strip_chars()
    )
    times = (
        pl.read_csv(data_set.path(f"{name}/votes.csv"))
        .group_by(person="voter-id", item="comment-id")
        .agg(pl.col("timestamp").max())
    )
    return (
        votes.join(wording, on="item", how="left")
        .join(times, on=["person", "item"], how="left")
        .sort("person", "timestamp", "item")
        .drop("timestamp")
    )


POLIS = DataSet(
    name="polis",
    citation=(
        "Data gathered with the Polis software (compdemocracy.org/polis) and published by The "
        "Computational Democracy Project. Case studies, under compdemocracy.org/case-studies: "
        "2018-kentucky, 2017-scoop-hivemind-affordable-housing, 2019-scoop-hivemind-biodiversity "
        "and 2017-brexit-consensus."
    ),
    terms=(
        "Sub-licensed under CC BY 4.0, with attribution to The Computational Democracy Project. "
        "Its README gives the wording to use when you publish."
    ),
    repository="compdemocracy/openData",
    commit="0bc2ce0f32c673f68da20b57bce15c457aa787b5",
    reader=_read,
    parts=CONVERSATIONS,
    files=(
        File(
            "american-assembly.bowling-green/participants-votes.csv",
            "63c6e30c36d9f5338516f3a0c77b08e3518c20b707b321e26c54cd6218a2ab4d",
        ),
        File(
            "brexit-consensus/comments.csv",
            "f9a341a6acadd8277458ed1ec1280508450dcc53f23cfdad9baf92a538bbd74c",
        ),
        File(
            "brexit-consensus/participants-votes.csv",
            "6b0c991962566a450735362208be1e1459485b57f5e13ba36501f3c8eabea349",
        ),
        File(
            "brexit-consensus/votes.csv",
            "088d3063eb821de6974259ca249887c8b80793d476f16ef502835317e3aeedc4",
        ),
        File(
            "scoop-hivemind.affordable-housing/comments.csv",
            "f559586c28eb933d1954df35b7b449af011754393d0d835f82d4c29a40c712eb",
        ),
        File(
            "scoop-hivemind.affordable-housing/participants-votes.csv",
            "6093abe7445a57ee7ada598951c14e922ca8415ca9f5c9b48e4ff68bcdce6870",
        ),
        File(
            "scoop-hivemind.affordable-housing/votes.csv",
            "9a16d6b22ed2a53ac80f56bdcb82a03ddf430dcd4e6ebeec6ece79110c21e55b",
        ),
        File(
            "scoop-hivemind.biodiversity/comments.csv",
            "de84b8c9d9b4b70d4929ee0603aa242ba60f53cc456dbf03a62719f1abc16165",
        ),
        File(
            "scoop-hivemind.biodiversity/participants-votes.csv",
            "58aaff458ef8dc5679e683e990c8aab3c56bcca82a7929b06b1559d4a04f29e0",
        ),
        File(
            "scoop-hivemind.biodiversity/votes.csv",
            "4798567ec583fc9a826f08dbddafdd3099e9f26e660c313a14b12c73859922d0",
        ),
    ),
)
