"""Survey experiments from the TESS programme, and the effects that models predicted for them."""

import warnings
from pathlib import Path

import polars as pl

from likeus.core.columns import HUMAN
from likeus.files.datasets import DataSet, File, converted
from likeus.files.downloads import LocalFile

EFFECTS = "derived/effects.csv"
_ANSWERS = "data/rct_responses.RDS"
_STIMULI, _QUESTIONS = "data/conditions.csv", "data/outcomes.csv"
_WORDING = "insperatum/predicting-effects-with-llms/419537d11cf49c5fe85affd1131871c28b56c6d2"
_TRAITS = {
    "trait_gender": "GENDER",
    "trait_race": "race_4",
    "trait_party": "pid_3",
    "trait_age": "age_5",
    "trait_education": "EDUC4",
    "trait_ideology": "ideo_3",
}
_MOST_POINTS = 101


def _unnested(path: Path) -> pl.DataFrame:
    import rdata

    with warnings.catch_warnings(action="ignore"):  # Of tibble classes that it has no use for.
        outcomes = rdata.read_rds(path).to_dict("records")
    parts = []
    for outcome in outcomes:
        data = outcome["data"]
        labels = {
            name: [value if isinstance(value, str) else None for value in data[column]]
            for name, column in ({"condition": "condition.name"} | _TRAITS).items()
            if column in data
        }
        part = pl.DataFrame(labels, dict.fromkeys(labels, pl.String)).with_columns(
            choice=pl.Series(data["y"].to_numpy(dtype=float), nan_to_null=True),
            task=pl.lit(outcome["study"]),
            item=pl.lit(outcome["outcome.name"]),
            low=outcome["outcome.min"],
            high=outcome["outcome.max"],
        )
        parts.append(part)
    return pl.concat(parts, how="diagonal")


def _read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """Upstream has no identifiers, so each answer is a person of its own."""
    rows = converted(data_set.path(_ANSWERS), _unnested).with_row_index("person", 1)
    low, high = pl.col("low").cast(pl.Int64), pl.col("high").cast(pl.Int64)
    listed = (high - low < _MOST_POINTS) & (pl.col("choice") % 1 == 0).all().over("task", "item")
    rows = rows.drop_nulls(["choice", "condition"]).with_columns(
        pl.col("person").cast(pl.String),
        source=pl.lit(HUMAN),
        options=pl.int_ranges(pl.when(listed).then(low), high + 1),
    )
    if part == "worded":
        for path, key, kind, name in (
            (_STIMULI, "condition", "condition", "seen_stimulus"),
            (_QUESTIONS, "item", "outcome", "seen_question"),
        ):
            sheet = pl.read_csv(data_set.path(path), infer_schema=False)
            text = sheet.select(task="study", **{key: f"{kind}.name", name: f"{kind}.text"})
            text = text.unique(["task", key], keep="first")
            rows = rows.join(text, ["task", key], "left", maintain_order="left")
    return rows.drop("low", "high")


TESS = DataSet(
    name="tess-experiments",
    citation=(
        "Ashokkumar, Hewitt, Ghezae and Willer (2026). Large language models can predict the "
        "results of social science experiments. Nature, doi:10.1038/s41586-026-10742-x."
    ),
    terms="The answers are under CC0 1.0. No licence is stated for the wording.",
    repository="insperatum/predicting-social-science-experiments-archive",
    commit="e726f97bd4e440028a5597964226ef4dd2d7d47c",
    reader=_read,
    parts={"worded": "With the text of each stimulus and question, in seen_* columns"},
    files=(
        File(_ANSWERS, "4c7e28206585972bc8ee2d6ea838204f0a5679febd0591105a7553375ba1b36b"),
        File(_STIMULI, "cc996658cc9ab2bb5243c70da291637f9d6b89a066f564f4a022e4ba852c0268"),
        File(_QUESTIONS, "3ee9d3093cb31c2ac29e921b93cdc2dbad6bd9330a79ef5d905822857a741de0"),
        LocalFile(EFFECTS, "7de570c3bead05249183b27a29cf6dae28b7431ad8b37ca9228344a88010b75b"),
    ),
    elsewhere=dict.fromkeys((_STIMULI, _QUESTIONS), _WORDING),
)
