"""People's own written views, and their votes on other people's, in three Remesh dialogues."""

import csv

import polars as pl

from likeus.core.columns import HUMAN
from likeus.domains.beliefs.rules.transcript import Turn, one_line, written
from likeus.files.datasets import DataSet, File

SESSIONS = {
    "campus-protests": "315 people on campus protests, and how they were handled",
    "foreign-intervention": "323 people on defending human rights abroad",
    "right-to-assemble": "318 people on what makes a protest appropriate",
}


def table(data_set: DataSet, session: str, kind: str) -> pl.DataFrame:
    """One of a session's files, without its preamble. Of columns with one name, the first."""
    folder, stem = session.replace("-", " ").capitalize(), session.replace("-", "_")
    with data_set.path(f"{folder}/{stem}_{kind}.csv").open(encoding="utf-8-sig", newline="") as f:
        header, *records = list(csv.reader(f))[11 if kind == "participants" else 8 :]
    return pl.DataFrame({name: [r[header.index(name)] for r in records] for name in header})


def texts(data_set: DataSet, session: str) -> pl.DataFrame:
    """Each answer that was put to the vote, with its author as `person`."""
    return table(data_set, session, "verbatim_map").select(
        person="Participant ID",
        item="Thought ID",
        seen_question=pl.col("Question Text").map_elements(one_line, pl.String),
        seen_statement=pl.col("Thought Text").map_elements(one_line, pl.String),
    )


def _read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    return pl.concat(_session(data_set, name) for name in ([part] if part else SESSIONS))


def _session(data_set: DataSet, name: str) -> pl.DataFrame:
    """The shares who agreed are left out, since they count every vote."""
    answers = texts(data_set, name)
    interviews = {
        person: written(Turn(*turn) for turn in own["seen_question", "seen_statement"].rows())
        for (person,), own in answers.group_by("person")
    }
    return (
        table(data_set, name, "binary")
        .select(
            person="Participant ID",
            item="Thought ID",
            choice=pl.col("Vote").replace_strict({"Disagree": 0, "Agree": 1}),
        )
        .unique(["person", "item"], keep="last", maintain_order=True)
        .join(answers.drop("person"), on="item", maintain_order="left")
        .with_columns(
            task=pl.lit(name),
            source=pl.lit(HUMAN),
            trait_interview=pl.col("person").replace_strict(interviews, default=None),
        )
    )


REMESH = DataSet(
    name="remesh-polarized",
    citation=(
        "Polarized issues data (github.com/akonya/polarized-issues-data), collected with Remesh "
        "in June 2024 for a workshop funded by the Peacetech and Polarization Lab, University of "
        "Notre Dame."
    ),
    terms="CC BY 4.0.",
    repository="akonya/polarized-issues-data",
    commit="b2c7e1487aeb05f36b0d998628f11ecc70f334e6",
    reader=_read,
    parts=SESSIONS,
    files=(
        File(
            "Campus protests/campus_protests_binary.csv",
            "247b2a68b0d15974413e40665860706e00ebcd8ac17f2a7b66b987fc69daff89",
        ),
        File(
            "Campus protests/campus_protests_participants.csv",
            "289088b545462c05f01d41e8cea4973ee4edf4021e24751c17030f208335ae2c",
        ),
        File(
            "Campus protests/campus_protests_verbatim_map.csv",
            "2cba5d8932d336b54a0c2b50268264a98577534eeb3cf7a4e022e5c1bbafcc46",
        ),
        File(
            "Foreign intervention/foreign_intervention_binary.csv",
            "0d41095c551fe228da0d7cabbc43bdf5f42daaedcd656c649cbabfc33985323b",
        ),
        File(
            "Foreign intervention/foreign_intervention_participants.csv",
            "26a592ca9eddfa372266bee121d6d63fb658f2e09ca3395c4d756df1ef34f837",
        ),
        File(
            "Foreign intervention/foreign_intervention_verbatim_map.csv",
            "b175a401f6a1066aebb01bd2884817fb9d3f08e9f148c7b628a27b1fe018fc99",
        ),
        File(
            "Right to assemble/right_to_assemble_binary.csv",
            "4dce0296b6ff6c8e7161c21963803c2d45561b620688a78d0ce0401c754cf617",
        ),
        File(
            "Right to assemble/right_to_assemble_participants.csv",
            "e96372b886fe730e35893b7ff39b9b1f68c58387d826c33cb1b7eda850b705f2",
        ),
        File(
            "Right to assemble/right_to_assemble_verbatim_map.csv",
            "f7d98cd03dc68432332fad1ed3a050dbf930ac9c8d62581fe60c0dacd7e07fc6",
        ),
    ),
)
