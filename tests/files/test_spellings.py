"""Names match whatever their letter case."""

import numpy as np
import polars as pl
import pytest

import likeus
from likeus.api._inputs import Inputs
from likeus.core.errors import InputError
from likeus.engine.standin import StandIn
from likeus.files import archive
from likeus.files.tables import read_table

PILOT = pl.DataFrame(
    {
        "person": range(80),
        "task": "Offer",
        "role": "Buyer",
        "item": "Q1",
        "condition": ["Control", "Treat"] * 40,
        "trait_Gender": ["F", "F", "M", "M"] * 20,
        "choice": ["No", "Yes", "No", "No"] * 20,
    }
)
STUDY = """[[tasks]]
name = "Mood"
items = [{name = "Calm", text = "Calm?", kind = "categorical", options = ["Yes", "No"]}]
[[conditions]]
name = "Control"
[[conditions]]
name = "Treat"
stimulus = "Breathe."
"""


def lowered(table):
    return table.with_columns(pl.col(pl.String).str.to_lowercase()).rename(str.lower)


@pytest.mark.slow
@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("proxy", ["learned", "base-rate"])
def test_a_saved_proxy_reads_another_spelling(proxy, released, tmp_path):
    path = tmp_path / "p.likeus"
    likeus.fit(PILOT, proxy, prior="none", out=path)
    if released:
        content = archive.unpack(path, "")
        scales = [scale for scale in content["scales"] if "spellings" not in scale]
        archive.save(path, content | {"format": 1, "scales": scales})
    asked = PILOT.head(4).with_columns(pl.col("person") + 100)
    same, other = (likeus.predict(table, path) for table in (asked, lowered(asked)))
    yes = np.array(other["probs"].to_list())[:, 1]
    assert other["probs"].equals(same["probs"])
    assert yes[1] > yes[0] + 0.3
    assert proxy == "base-rate" or yes[1] > yes[3] + 0.3
    assert other.select(lowered(asked).columns).equals(lowered(asked))


@pytest.mark.slow
def test_a_fitted_proxy_scores_the_same_on_another_spelling():
    fitted = likeus.fit(PILOT, "learned", prior="none")
    others = PILOT.with_columns(pl.col("person") + 100)
    same, other = (likeus.score(t, proxy=fitted, people=40) for t in (others, lowered(others)))
    assert other.scores["value"].equals(same.scores["value"])


def test_categories_are_respelled_without_being_saved(tmp_path):
    towns = pl.Series("trait_town", ["McAllen TX"] * 79 + ["Tiny"])
    likeus.fit(PILOT.with_columns(towns), "base-rate", out=tmp_path / "p.likeus")
    assert "allen" not in str(archive.unpack(tmp_path / "p.likeus", "")).lower()
    fitted = StandIn.load(tmp_path / "p.likeus").rulebook
    rows = Inputs.of({}).table(lowered(PILOT.with_columns(towns)), fitted=fitted).rows
    assert rows["trait_town"].tail(2).to_list() == ["McAllen TX", "tiny"]


def test_a_table_takes_a_studys_spellings(tmp_path):
    (tmp_path / "s.toml").write_text(STUDY)
    table = lowered(PILOT.drop("role")).with_columns(task=pl.lit("mood"), item=pl.lit("CALM"))
    rows = Inputs.of({}, tmp_path / "s.toml").table(table).rows
    assert rows.select("task", "item", "condition").row(1) == ("Mood", "Calm", "Treat")
    with pytest.raises(InputError, match="The study describes Mood"):
        Inputs.of({}, tmp_path / "s.toml").table(PILOT)
    (tmp_path / "s.toml").write_text(STUDY.replace("Control", "treat"))
    with pytest.raises(InputError, match="two conditions are named"):
        Inputs.of({}, tmp_path / "s.toml")


def test_a_table_takes_a_built_in_tasks_spellings():
    table = pl.DataFrame({"person": [1], "role": "Proposer", "seen_Stakes": 10, "choice": 4})
    predicted = likeus.predict(table, "uniform", task="Ultimatum")
    assert predicted["options"].to_list() == [list(range(11))]
    assert predicted.select(table.columns).equals(table)


@pytest.mark.slow
def test_two_tables_are_compared_under_the_first_ones_spellings():
    def scores(against):
        return likeus.score(PILOT, against=against).scores.filter(metric="total_variation")

    other = PILOT.with_columns(pl.col("person") + 100, choice=pl.Series(["Yes", "Yes"] * 40))
    found = scores(lowered(other))
    assert dict(found.select("condition", "value").rows()) == {"Control": 1, "Treat": 0.5}


def test_two_spellings_in_one_table_are_one():
    items = [f"q{n}" for n in range(300)]
    table = pl.DataFrame({"person": range(301), "item": [*items, "Q7"], "choice": 1})
    assert read_table(table).rows["item"].n_unique() == 300
    halves = {"person": [1, 2], "choice": 1, "trait_Age": [30, None], "trait_age": [None, 40]}
    rows = read_table(pl.DataFrame(halves)).rows
    assert rows.select("^trait_.*$").to_dict(as_series=False) == {"trait_Age": [30, 40]}
    both = {"person": [1], "choice": 1, "seen_R": [3], "seen_r": [1]}
    assert Inputs.of({}).table(pl.DataFrame(both)).rows.select("seen_R", "seen_r").row(0) == (3, 1)
