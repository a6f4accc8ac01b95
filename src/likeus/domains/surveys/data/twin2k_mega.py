"""The Twin-2K-500 mega-study: the panel's later studies, which their twins also took."""

import polars as pl

from likeus.core.columns import HUMAN
from likeus.domains.surveys.data.twin2k import TWIN2K, long_form, traits
from likeus.files.datasets import DataSet, File

_FOLDER = "post_metric_calculation"
_OUTCOMES = f"{_FOLDER}/dv_variables_summary.csv"
_HUMANS = f"{_FOLDER}/post_processing_caliberation/combined_dv_human.csv"
_TWINS = f"{_FOLDER}/post_processing_caliberation/combined_dv_llm.csv"
GUESS = "guess_gpt_4_1"


def _options(answers: pl.Series, low: float | None, high: float | None) -> list[int] | None:
    """None for an average of several answers."""
    if low is None or high is None or (answers % 1 != 0).any():
        return None
    # One study's seven points are coded with gaps, up to 9.
    inside = answers.is_between(low, high).all()
    return [*range(int(low), int(high) + 1)] if inside else sorted(map(int, answers.unique()))


def _read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    answers = long_form(data_set.path(_HUMANS), "choice")
    guesses = long_form(data_set.path(_TWINS), GUESS)
    outcomes = pl.read_csv(data_set.path(_OUTCOMES), null_values="nan")
    # The summary gives these eight points, but the survey has seven.
    profile = pl.col("DV_variable").str.starts_with("Profile")
    outcomes = outcomes.with_columns(DV_max=pl.when(profile).then(7).otherwise("DV_max"))
    facts = pl.DataFrame(
        {
            "task": "-".join(study.lower().split()),
            "item": item,
            "options": _options(answers.filter(item=item)["choice"], low, high),
        }
        for study, item, low, high in outcomes.rows()
    )
    rows = (
        facts.join(answers, "item", maintain_order="left_right")
        .join(guesses, ["person", "item"], "left", maintain_order="left")
        .join(traits(), "person", maintain_order="left")
        .with_columns(pl.col("person").cast(pl.String), source=pl.lit(HUMAN))
    )
    if part == "panel":
        earlier = TWIN2K.read("questions").join(rows, "person", "semi", maintain_order="left")
        rows = pl.concat([earlier.select(rows.columns), rows], how="vertical_relaxed")
    return rows.sort(pl.col("person").cast(pl.Int64), maintain_order=True)


MEGA = DataSet(
    name="twin2k-mega",
    citation=(
        "Peng and others (2025). Digital twins as funhouse mirrors: five key distortions. "
        "arXiv:2509.19088. The traits are those of twin2k."
    ),
    terms="The repository is under Apache-2.0. No separate terms are stated for the data.",
    repository="TianyiPeng/Twin-2K-500-Mega-Study",
    commit="1b84feea57320dd1abbbce2fe4a26f3f4e56fe44",
    reader=_read,
    parts={"panel": "Each person's earlier answers in twin2k:questions, and then the studies"},
    files=(
        File(_OUTCOMES, "6ade8349b5f0780feb5024b9a90e88b3ccc431869119e229d1794154c6ab5313"),
        File(_HUMANS, "b94ffc6887c8bb03184fa33e4a2fa6c6ee26490db67d277a61cb6608213295f0"),
        File(_TWINS, "9996b240398e824db66b3e0b51cd401cc93a70e07e774051cb42f3d1dc1ef3ed"),
    ),
)
