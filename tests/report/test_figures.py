"""A saved plot can go into a paper as it is."""

import re

import polars as pl
import pytest

import likeus
from likeus.report.lettering import text_width, wrapped

COLUMN = 3.5 * 96
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def card(contributions):
    return likeus.score(contributions("human", 12), against=contributions("model", 10))


def points(spec):
    """The rows that a plot's last layer draws, in its first panel."""
    while "layer" not in spec:
        spec = (spec.get("vconcat") or spec["concat"])[0]
    return pl.DataFrame(spec["layer"][-1].get("data", spec.get("data"))["values"])


@slow
def test_the_path_over_rounds_has_people_beside_stand_ins_in_the_games_own_units(card, words_in):
    plot = card.plot("public-goods by round")
    drawn = points(plot.spec)
    assert drawn.filter(who="Real people")["value"].to_list() == pytest.approx(range(13, 3, -1))
    assert drawn.filter(who="model")["value"].to_list() == pytest.approx(range(11, 1, -1))
    for words in ("How many points do you put into the pot?", "control (reference)", "Round"):
        assert words in words_in(plot.svg)


@slow
def test_an_effect_is_in_points_and_names_its_reference(card, words_in):
    plot = card.plot("public-goods effects")
    assert points(plot.spec)["value"].to_list() == pytest.approx([3, 3])
    assert "minus the reference condition, control" in words_in(plot.svg)


@slow
def test_every_plot_names_its_game_has_a_key_and_is_readable_in_a_column(card, words_in):
    assert len(card.plots) == 5
    for svg in (card.plot(name).svg for name in card.plots):
        assert all(words in words_in(svg) for words in ("public-goods", "model"))
        assert "role-legend" in svg
        assert int(re.search(r'width="(\d+)"', svg)[1]) <= COLUMN
        assert min(map(float, re.findall(r'font-size="([\d.]+)px', svg))) * 72 / 96 >= 8


@slow
def test_panels_and_conditions_share_a_scale_and_a_spike_is_labelled(contributions, words_in):
    stuck = contributions("model", 10).with_columns(choice=20)
    card = likeus.score(contributions("human", 12), against=stuck)
    plots = [card.plot(name) for name in card.plots if name.startswith("public-goods / ")]
    scales = {
        (*layer["encoding"]["y"]["scale"]["domain"],)
        for plot in plots
        for panel in plot.spec["vconcat"][0]["vconcat"][0]["concat"]
        for layer in panel["layer"]
        if "y" in layer["encoding"]
    }
    assert len(plots) == 2
    assert [*scales] == [pytest.approx((0, 0.11))]
    assert all("cut off: 100%" in words_in(plot.svg) for plot in plots)


@slow
def test_axes_have_each_roles_question_or_the_users_own_column(words_in):
    rows = pl.DataFrame({"person": range(20), "choice": [0, 10, 20, 30] * 5})
    roles = [rows.with_columns(role=pl.lit("investor"))]
    roles += [rows.with_columns(role=pl.lit("trustee"), seen_sent=40)]
    card = likeus.score(pl.concat(roles, how="diagonal"), task="trust", proxy="uniform")
    told = words_in(card.plot("trust / trustee").svg)
    assert "trust, role: trustee" in told
    assert "How many points do you return?" in told
    assert "sent" not in told
    own = likeus.score(rows.rename({"choice": "donation"}), choice="donation", proxy="uniform")
    assert "donation" in words_in(own.plot(own.plots[1]).svg)


@slow
def test_of_many_items_the_furthest_are_shown(survey, words_in):
    card = likeus.score(survey("human", 0), against=survey("model", 1))
    assert len(card.plots) <= 7
    assert points(card.plot("attitudes furthest").spec)["label"][0].startswith("q7_")
    assert "item: q7_" in words_in(card.plot(card.plots[3]).svg)


@slow
def test_a_surveys_plots_quote_its_items(tmp_path, words_in):
    texts = {f"q{n}": f"Think of street {n}. How safe is it?" for n in range(10)}
    items = (
        f'{{name = "{name}", kind = "likert", text = "{text}"}}' for name, text in texts.items()
    )
    study = tmp_path / "study.toml"
    study.write_text(f'[[tasks]]\nname = "questionnaire"\nitems = [{", ".join(items)}]')
    rows = pl.DataFrame(
        {
            "person": p,
            "task": "questionnaire",
            "item": item,
            "choice": 1 + p % 2 * (item != "q4") * 6,
        }
        for p in range(20)
        for item in texts
    )
    card = likeus.score(rows, proxy="uniform", study=study)
    assert f"q4: {texts['q4']}" in words_in(card.plot("questionnaire furthest").svg)
    assert texts["q4"] in words_in(card.plot("questionnaire / q4").svg)


@slow
def test_predictions_alone_have_plots_and_a_report(contributions, tmp_path):
    people = contributions("human", 12)
    predicted = likeus.predict(people, proxy=likeus.fit(contributions("human", 11), "base-rate"))
    card = likeus.score(people, against={"guesses": predicted}, report=tmp_path / "report.html")
    assert "calibration" in card.plots
    assert "guesses" in repr(card)


@pytest.mark.parametrize("text", ["word " * 90 + "end", "W" * 300 + "end", "語" * 200 + "end"])
def test_long_text_is_wrapped_and_keeps_its_end(text):
    lines = wrapped(text, 120, max_lines=3)
    assert len(lines) == 3
    assert max(map(text_width, lines)) <= 120
    assert lines[-1].startswith("…")
    assert lines[-1].endswith("end")
