import json

import numpy as np
import polars as pl
import pytest

import likeus

pytestmark = pytest.mark.slow


class Repeats(likeus.Proxy):
    """Is 90% sure of the last answer that it was shown to the same item, and else has no idea."""

    def predict(self, situations):
        chances = np.full((len(situations), 2), 0.5)
        for place, item in enumerate(situations.rows["item"]):
            if len(same := situations.past.of(place).filter(pl.col("item") == item)):
                chances[place] = [0.9, 0.1] if same["choice"][-1] == "0" else [0.1, 0.9]
        return chances


def test_the_four_diagnostics_by_hand():
    rows = pl.DataFrame(
        {"person": p, "episode": visit, "item": item, "choice": p % 2, "trait_age": 20 + p}
        for p in range(20)
        for visit in (1, 2)
        for item in "abcd"
    )
    sections = likeus.diagnose(rows, Repeats()).sections
    losses = [[f.beside["log loss"] for f in s.figures if f.beside] for s in sections]
    right, blind, wrong = -np.log([0.9, 0.5, 0.1])
    assert losses[0] == pytest.approx([right, (right + blind) / 2, (right + 3 * blind) / 4, blind])
    assert losses[1] == pytest.approx([right, blind])
    assert losses[2] == pytest.approx([right, right, blind])
    assert losses[3] == pytest.approx([right, wrong])


def test_answers_with_many_values_are_scored_at_the_nearest_option():
    random = np.random.default_rng(0)
    rows = pl.DataFrame(
        {"person": p, "round": r, "choice": round(random.normal(50, 10), 3)}
        for p in range(100)
        for r in range(1, 5)
    )
    figure = likeus.diagnose(rows, "uniform").sections[0].figures[0]
    assert figure.beside["log loss"] == pytest.approx(np.log(200), abs=0.1)


def test_interviews_on_two_topics(cli, believers, tmp_path):
    other = likeus.simulate("beliefs", proxy="believers", people=20, set={"topic": "healthcare"})
    table, figures = tmp_path / "both.parquet", tmp_path / "figures.json"
    both = pl.concat([believers, other]).with_columns(source=pl.lit("believers"))
    both.write_parquet(table)
    status, shown, _ = cli("diagnose", table, "--proxy", "graph-twin", "--json", figures)
    assert (status, "SYNTHETIC" in shown) == (0, True)
    gaps = {
        figure["name"].partition(":")[0]: figure["value"]
        for figure in json.loads(figures.read_text())["figures"]
        if "population" in figure["name"]
    }
    assert gaps["own context"] < 0 < gaps["swapped context"]
    assert gaps["own topic"] < gaps["other topics"]
    assert gaps["all of it"] < gaps["25% of it"] < gaps["none of it"]


def test_an_unknown_column_is_named(believers):
    with pytest.raises(likeus.InputError, match="seen_step"):
        likeus.diagnose(believers, "graph-twin", ask="seen_stp=1")


def test_the_figures_and_the_report_cannot_share_a_file(believers, tmp_path):
    with pytest.raises(ValueError, match="both"):
        likeus.diagnose(believers, json=tmp_path / "out", report=tmp_path / "out")
