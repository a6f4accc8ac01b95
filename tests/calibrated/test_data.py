"""The readers, against the checks that each data set's source publishes."""

import polars as pl
import pytest

import likeus
from likeus.proxies.llm.personas import Personas

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_data")]


def mean_correlation(rows, guess):
    found = rows.group_by("task", "item").agg(r=pl.corr("choice", guess))["r"].drop_nans()
    return found.mean()


def test_twin2k_has_its_answers_and_its_twins_correlation():
    rows = likeus.data("twin2k")
    assert (rows.height, rows["person"].n_unique()) == (194_466, 2_058)
    assert mean_correlation(rows, "guess_gpt_4_1") == pytest.approx(0.243, abs=0.002)
    assert (
        rows.drop_nulls("options")
        .select(pl.col("options").list.contains(pl.col("choice")))
        .min()
        .item()
    )


def test_the_mega_study_has_its_pairs_and_their_correlation():
    rows = likeus.data("twin2k-mega")
    assert (rows.height, rows["task"].n_unique(), rows["item"].n_unique()) == (129_751, 19, 163)
    assert mean_correlation(rows, "guess_gpt_4_1") == pytest.approx(0.218, abs=0.001)


def test_personas_are_the_panels_people_whole():
    rows = likeus.data("twin2k:demographics").unique("person", maintain_order=True)
    table = Personas.of("twin2k:demographics").table
    assert table.shape == (2_058, 12)
    assert table.equals(rows.select("^trait_.*$"))


def test_tess_gives_a_published_effect():
    rows = likeus.data("tess-experiments")
    assert (rows.height, rows["task"].n_unique()) == (229_154, 71)
    own = rows.filter(task="AnsonBRIEF60", item="blue_collar_positivity")
    means = dict(own.group_by("condition").agg(pl.col("choice").mean()).rows())
    span = own["options"][0].max() - own["options"][0].min()
    effect = (means["Treatment group 1"] - means["Control group 1"]) / span
    assert effect == pytest.approx(-0.038062, abs=1e-5)
