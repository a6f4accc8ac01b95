"""Results at a prompt and in a notebook."""

import datetime
import sys

import pandas as pd
import polars as pl
import pytest

import likeus
from likeus.core.findings import Figure, Findings, Section
from likeus.core.words import counted, plural
from likeus.engine.standin import StandIn

MARKUP = "<img src=x onerror=alert(1)>\x1b[2J"
PEOPLE = pl.DataFrame(
    {"person": f"{MARKUP}{p}", "task": "dictator", "condition": ("control", MARKUP)[p % 2]}
    | {"choice": 10 * (p % 5) + 5 * (p % 2)}
    for p in range(120)
)
FIGURE = Figure(MARKUP, 0.3, 0.2, 0.4, "at most 0.5", True, {"guess": 0.6})
RESULTS = {
    "scorecard": lambda: likeus.score(PEOPLE, proxy="uniform"),
    "estimates": lambda: likeus.estimate(PEOPLE[:60], PEOPLE.with_columns(pl.col("choice") + 1)),
    "description": lambda: likeus.describe(PEOPLE),
    "fit": lambda: likeus.fit(PEOPLE, "base-rate"),
    "ranking": lambda: likeus.rank(
        PEOPLE.with_columns(task=pl.lit("offers"), choice=pl.col("choice") // 10 % 2),
        proxy="base-rate",
    ),
    "findings": lambda: Findings("Title", [Section("Part", "How.", [FIGURE] * 100)]),
}


@pytest.fixture(autouse=True)
def _no_pyarrow(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)


@pytest.mark.slow
@pytest.mark.parametrize("make", RESULTS.values(), ids=RESULTS)
def test_a_result_shows_plots_and_converts_itself(make):
    result = make()
    assert 2 < len(repr(result).splitlines()) <= 16
    assert "\x1b" not in repr(result)
    html = result._repr_html_()
    assert "&lt;img src=x" in html
    assert "<img" not in html + result.plot()._repr_svg_()
    assert html.count("<tr>") < 50
    frame = likeus.to_pandas(result)
    assert isinstance(frame, pd.DataFrame)
    assert len(frame) > 0
    assert frame.equals(result.to_pandas())


@pytest.mark.slow
def test_a_plot_is_saved_by_its_extension(tmp_path, words_in):
    estimates = RESULTS["estimates"]()
    assert estimates.plots == ["dictator effects", "dictator means"]
    plot = estimates.plot()
    for suffix, start in (("svg", b"<svg"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF")):
        plot.save(tmp_path / f"plot.{suffix}")
        assert (tmp_path / f"plot.{suffix}").read_bytes().startswith(start)
    for words in ("People alone", "reference condition, control", "do you give"):
        assert words in words_in(plot.svg)
    with pytest.raises(likeus.InputError, match=r"\.svg, \.png or \.pdf"):
        plot.save(tmp_path / "plot.bmp")
    with pytest.raises(likeus.InputError, match="Did you mean 'dictator means'"):
        estimates.plot("dictator mean")


@pytest.mark.slow
def test_a_saved_fit_plots_the_game_that_its_pilot_played(tmp_path, words_in):
    pilot = PEOPLE.drop("condition").with_columns(seen_stakes=50)
    likeus.fit(pilot, "base-rate", out=tmp_path / "pilot.likeus")
    fit = StandIn.load(tmp_path / "pilot.likeus")
    assert fit.to_pandas()["people"].tolist() == [120]
    assert "stakes = 50" in words_in(fit.plot().svg)


def test_estimates_are_still_a_polars_table():
    estimates = RESULTS["estimates"]()
    assert isinstance(estimates, pl.DataFrame)
    assert type(estimates.head(1)) is type(estimates.select("value")) is pl.DataFrame
    assert estimates.filter(quantity="effect")["alone_value"].item() == pytest.approx(5)


def test_any_table_keeps_its_values_in_pandas():
    table = pl.DataFrame(
        {
            "id": [2**60 + 1, None],
            "round": [1, 2],
            "share": [0.5, None],
            "text": ["José", None],
            "flag": [True, None],
            "probs": [[0.25, 0.75], [1.0, 0.0]],
            "curve": [[{"n": 2}], None],
            "when": [datetime.datetime(2020, 1, 2), None],
        }
    )
    frame = likeus.to_pandas(table)
    assert {name: frame[name][0] for name in frame} == table.row(0, named=True)
    assert frame.iloc[1].isna().tolist() == [cell is None for cell in table.row(1)]
    assert frame["round"].dtype == "int64"
    assert [*likeus.to_pandas(table.clear())] == table.columns


def test_predictions_go_to_pandas_and_back():
    predicted = likeus.predict(PEOPLE, proxy="uniform")
    frame = likeus.to_pandas(predicted)
    assert frame["probs"][0] == pytest.approx([1 / 101] * 101)
    assert likeus.estimate(PEOPLE[:60], frame).equals(likeus.estimate(PEOPLE[:60], predicted))


def test_without_pandas_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(likeus.InputError, match="pip install pandas"):
        likeus.to_pandas(PEOPLE)


def test_plurals():
    told = [counted(n, "real person") for n in (0, 1, 1200)]
    assert told == ["0 real people", "1 real person", "1,200 real people"]
    words = ("reply", "day", "match", "is", "row")
    assert [plural(2, word) for word in words] == ["replies", "days", "matches", "are", "rows"]
