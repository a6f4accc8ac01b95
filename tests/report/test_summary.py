import json
import re

import polars as pl
import pytest

import likeus
from likeus.report.summary import matrix, standings

pytestmark = pytest.mark.slow


def table(source, **choices):
    return pl.DataFrame(
        {"person": person, "source": source, "task": task.replace("_", "-"), "choice": choice}
        for task, answers in choices.items()
        for person, choice in enumerate(answers)
    )


def test_proxies_are_ranked_only_on_cells_that_all_answered():
    spread = [0, 50] * 500
    card = likeus.score(
        table("human", dictator=spread, bomb_risk=spread, beauty_contest=[10, 20, 30]),
        against=[
            table("far", dictator=[50] * 200, bomb_risk=[100] * 200),
            table("near", dictator=spread, bomb_risk=spread, beauty_contest=[100] * 3),
        ],
    )
    (everyone, (near, far)), (some, (alone,)) = standings(card)
    assert everyone == "All were compared on dictator and bomb-risk."
    assert (near.proxy, near.headline, near.tone) == (
        "near",
        "Like people in both comparisons",
        "like",
    )
    assert (far.headline, far.tone) == ("Unlike people in both comparisons", "unlike")
    assert "mean distance from people is 50.0 [" in far.detail
    assert some == "Only near was compared on beauty-contest."
    assert "distance from people is 80.0 [" in alone.detail
    assert card.overall.sort("value")["value"].to_list() == pytest.approx([0, 0.5, 0.8])


def test_people_who_were_fitted_on_are_named_as_the_reason_for_no_verdict():
    humans = table("human", mood=[1, 2, 2, 5] * 200)
    ((heading, (standing,)),) = standings(
        likeus.score(humans, proxy=likeus.fit(humans, "base-rate"))
    )
    assert (heading, standing.headline) == ("", "No verdict: same people")
    assert "learned from these same people" in standing.detail


def test_the_headline_is_in_the_metrics_of_the_table():
    # Every answer differs, by a tenth of the range: total variation would say 100.
    def side(source, shift, colours):
        amounts = [str(10 + shift), str(50 + shift)] * 30
        return table(source, colour=colours * 15, dictator=amounts, bomb_risk=amounts)

    people = side("human", 0, ["red", "green", "blue", "blue"])
    card = likeus.score(people, against=side("model", 10, ["red", "green", "green", "blue"]))
    ((_, (standing,)),) = standings(card)
    assert "have an order, its mean distance from people is 10.0 [" in standing.detail
    assert "have no order, its total variation from people is 25.0 [" in standing.detail
    shown = {row[0]: row[1].partition("\n")[2][:4] for row in matrix(card).rows}
    assert (shown["all (pooled)"], shown["colour (TV)"]) == ("10.0", "25.0")


def test_unordered_items_of_a_long_survey_keep_their_verdicts(survey):
    def side(source, shift):
        rows = survey(source, shift)
        parties = rows.filter(pl.col("item").str.starts_with("party"))
        return pl.concat([rows, *(parties.with_columns(pl.col("item") + n) for n in "ab")])

    card = likeus.score(side("human", 0), against=side("model", 1))
    means = card.verdicts.group_by("metric", maintain_order=True).agg(pl.mean("value"))["value"]
    ordered, unordered = (row[:2] for row in matrix(card).rows)
    assert (ordered[0], unordered[0]) == ("attitudes (pooled)", "attitudes (pooled, TV)")
    for mean, row in zip(means, (ordered, unordered), strict=True):
        assert f"\n{100 * mean:.1f} [" in row[1]
        assert f"from people is {100 * mean:.1f} [" in card.summary[-1]


def test_one_person_is_not_set_beside_other_people(cli, tmp_path, contributions):
    contributions("human", 12).filter(person=0).write_csv(tmp_path / "one.csv")
    files = ("--report", tmp_path / "one.html", "--json", tmp_path / "one.json")
    _, printed, _ = cli("score", tmp_path / "one.csv", "--proxy", "uniform", *files)
    page = (tmp_path / "one.html").read_text(encoding="utf-8")
    assert ">1 person<" in page
    for told in (page, " ".join(printed.split())):
        assert not re.search(r"other (real )?people|\b1 (real )?people", told)
    records = json.loads((tmp_path / "one.json").read_text())["scores"]
    assert {record["floor"] for record in records} == {None}


def test_a_report_can_leave_out_advice_about_flags(cli, tmp_path):
    table("human", mood=[1, 2, 2, 5] * 5).write_csv(tmp_path / "mood.csv")
    command = (
        "score",
        tmp_path / "mood.csv",
        "--proxy",
        "base-rate",
        "--report",
        tmp_path / "r.html",
    )
    for flags, advised in (((), True), (("--no-advice",), False)):
        cli(*command, *flags)
        page = (tmp_path / "r.html").read_text(encoding="utf-8")
        assert "so it is cross-validated by person" in page
        assert bool(re.search(r" --[a-z]", page)) == advised
