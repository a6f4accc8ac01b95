"""Real people's arguments with a known side, on two topics."""

import csv
from typing import NamedTuple

import numpy as np
import polars as pl

from likeus.core.arrays import Floats
from likeus.core.decisions import held_out
from likeus.domains.beliefs.data import remesh
from likeus.domains.beliefs.rules.reading.judge import side_features
from likeus.domains.beliefs.rules.transcript import one_line
from likeus.files.datasets import DataSet, File
from likeus.text.entailment import EntailmentModel

BASIC_INCOME = "a universal basic income"
HUMAN_RIGHTS = "making the defense of human rights globally a goal of American policy"
TAUGHT = 240
"""Arguments from each topic. A side has five weights, so more would only take longer."""
_RAW = File(
    ".dat/obedient_twins/raw_data/response.csv",
    "cac0739969b228e4532b4bce2ed231c8d08da5721b6612682ed297c65860bc2d",
)
_TWINS = File(
    "post_metric_calculation/post_processing_caliberation/combined_dv_llm.csv",
    "9996b240398e824db66b3e0b51cd401cc93a70e07e774051cb42f3d1dc1ef3ed",
)


class Sides(NamedTuple):
    """A logistic model of `side_features`."""

    slopes: Floats
    biases: Floats


def _read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    with data_set.path(_RAW.path).open(encoding="utf-8-sig", newline="") as file:
        records = [record for record in csv.DictReader(file) if record["TWIN_ID"].isdigit()]
    twins = pl.read_csv(data_set.path(_TWINS.path), infer_schema=False).select(
        person=pl.col("TWIN_ID").str.strip_suffix(".0"),
        twin_change=pl.col("task 1 - attitude_change").cast(pl.Float64),
    )
    return pl.DataFrame(
        {
            "person": record["TWIN_ID"],
            "text": one_line(record["argument"]),
            "is_for": record["side3"] == "in support",
            "before": float(record["attitude_1"]),
            "after": float(record["new_att_1"]),
        }
        for record in records
    ).join(twins, on="person", how="left", maintain_order="left")


_OBEDIENT_TWINS = DataSet(
    name="twin2k-mega",
    citation="Peng and others, Digital Twins as Funhouse Mirrors, arXiv:2509.19088.",
    terms="Apache-2.0.",
    repository="TianyiPeng/Twin-2K-500-Mega-Study",
    commit="1b84feea57320dd1abbbce2fe4a26f3f4e56fe44",
    files=(_RAW, _TWINS),
    reader=_read,
)


def basic_income() -> pl.DataFrame:
    """Each person argued for the side that they were given, and rated before and after.

    `twin_change` is how far their recorded LLM twin moved towards the side that it argued.
    """
    return _with_split(_read(_OBEDIENT_TWINS, None))


def human_rights() -> pl.DataFrame:
    """People's reasons for their own yes or no."""
    rows = remesh.table(remesh.REMESH, "foreign-intervention", "participants").select(
        person="Participant Id",
        stance=pl.col("^Do you believe that defending human rights.*$"),
        text=pl.col("^Please explain why you chose.*$").map_elements(one_line, pl.String),
    )
    answered = pl.col("stance").is_in(["Yes", "No"]) & (pl.col("text") != "--")
    return _with_split(rows).filter(answered).with_columns(is_for=pl.col("stance") == "Yes")


def by_policy() -> dict[str, pl.DataFrame]:
    return {BASIC_INCOME: basic_income(), HUMAN_RIGHTS: human_rights()}


def features(rows: pl.DataFrame, policy: str, network: EntailmentModel) -> Floats:
    return np.array([side_features(text, policy, network) for text in rows["text"]], np.float64)


def fit_sides(
    topics: dict[str, pl.DataFrame], network: EntailmentModel, count: int = TAUGHT
) -> Sides:
    """From training people. Each side counts alike, since its share belongs to the topic."""
    from sklearn.linear_model import LogisticRegression

    taught = {policy: rows.filter(~pl.col("held_out"))[:count] for policy, rows in topics.items()}
    model = LogisticRegression(C=0.1, class_weight="balanced").fit(
        np.vstack([features(rows, policy, network) for policy, rows in taught.items()]),
        np.concatenate([rows["is_for"] for rows in taught.values()]),
    )
    return Sides(model.coef_.T, model.intercept_)


def _with_split(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(held_out=held_out(rows["person"]))
