import html
import json
import logging
import warnings

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

import likeus
from likeus.api._messages import keeping_messages, messages
from likeus.core.errors import note, quietly, warn
from likeus.engine.evaluate.scoring import Method, evaluate

STUDIES = 60


def grouped(groups, random, size=20):
    """Each item is a study. Groups and people both have an SD of 1.2, on a scale from 0 to 10."""
    item, group, member = np.indices((STUDIES, groups, size)).reshape(3, -1)
    group += groups * item
    choice = 4.5 + 1.2 * (
        random.normal(size=group.max() + 1)[group] + random.normal(size=len(group))
    )
    rows = {"person": group * size + member, "group": group, "item": item}
    return pl.DataFrame(rows | {"choice": choice.round().clip(0, 10)})


def truth(shift):
    shares = np.diff([0, *norm.cdf(np.arange(10) + 0.5, 4.5 + shift, 1.2 * 2**0.5), 1])
    item, choice = np.indices((STUDIES, 11)).reshape(2, -1)
    return pl.DataFrame(
        {"person": 0, "item": item, "choice": choice, "weight": 1e6 * shares[choice]}
    )


@pytest.mark.slow
@pytest.mark.parametrize("groups", [2, 5, 10])
def test_few_groups_seldom_give_a_false_verdict(groups):
    random = np.random.default_rng(groups)
    tables = (grouped(groups, random), truth(0), truth(1.01))
    humans, same, far = (t.with_columns(task=pl.lit("dictator"), seen_stakes=10) for t in tables)
    against = {"same": same, "at the margin": far}
    found = evaluate(humans, against=against, method=Method(margin=0.1)).verdicts
    assert found.filter(proxy="same", verdict="unlike people").height <= 3
    assert found.filter(proxy="at the margin", verdict="like people").height <= 3
    assert set(found["withheld"]) == {"too few groups" if groups < 5 else None}


def test_groups_that_all_agree_by_chance_are_not_taken_for_everyone(answers):
    """Where four groups in five give all, six such groups in a row come one time in four."""
    humans = answers([100] * 120, group=np.repeat(np.arange(6), 20))
    truth = answers([100, 0], weight=[8000, 2000])
    assert likeus.score(humans, against=truth).verdicts["low"][0] == 0


def test_a_proxy_s_few_groups_count_as_well(answers):
    against = answers([90] * 120, group=np.repeat(np.arange(2), 60))
    found = likeus.score(answers([10, 20] * 200), against=against).verdicts
    assert found["withheld"].to_list() == ["too few groups"]


@pytest.mark.slow
@pytest.mark.parametrize("side", ["people", "proxy", "predictions"])
@pytest.mark.parametrize(
    ("missing", "shift", "expected"),
    [
        (0.02, 0, "like people"),
        (0.3, 0, "missing answers"),
        (0.9, 0, "missing answers"),
        (0.2, 50, "unlike people"),
        (0.6, 50, "missing answers"),
    ],
)
def test_a_verdict_holds_whatever_the_missing_answers_were(answers, side, missing, shift, expected):
    given = pl.when(pl.col("person") // 4 % 100 >= 100 * missing)
    humans = answers([0, 10, 20, 50] * 1000)
    other = humans.with_columns(pl.col("choice") + shift, source=pl.lit("model"))
    if side == "predictions":
        options = [shift + amount for amount in (0, 10, 20, 50)]
        other = humans.with_columns(options=options, probs=given.then(pl.lit([0.25] * 4)))
    elif side == "people":
        humans = humans.with_columns(given.then("choice"))
    else:
        other = other.with_columns(given.then("choice"))
    card = likeus.score(humans, against=other, margin=0.05)
    for found in (card.verdicts, card.overall):
        assert (found["withheld"][0] or found["verdict"][0]) == expected
    assert card.missing["missing"].to_list() == [pytest.approx(4000 * missing)]


def test_a_proxy_that_answers_one_condition_in_three_does_not_pass(answers):
    humans = answers([0, 50] * 1500, condition=np.repeat([*"abc"], 1000))
    other = humans.with_columns(pl.when(condition="a").then("choice"), source=pl.lit("model"))
    assert likeus.score(humans, against=other).verdicts["withheld"][0] == "missing answers"


def test_a_column_for_each_condition_has_no_missing_answers(answers):
    given = [0, 50] * 500
    wide = pl.DataFrame({"gave_a": given + [None] * 1000, "gave_b": [None] * 1000 + given})
    card = likeus.score(wide, against=answers(given), choice="gave_{condition}", task="dictator")
    assert card.verdicts["verdict"].to_list() == ["like people"] * 2


@pytest.mark.slow
def test_the_baseline_is_the_study_s_first_condition_or_else_the_table_s(answers, tmp_path):
    names = "".join(f'[[conditions]]\nname = "{name}"\n' for name in "abc")
    (study := tmp_path / "study.toml").write_text(f'[[tasks]]\nname = "dictator"\n{names}')
    humans = answers(list(range(60)), condition=[*"cab"] * 20)
    guesses = humans.with_columns(choice=30)
    for how, first in (
        ({"study": study}, "a"),
        ({}, "c"),
        ({"study": study, "baseline": "b"}, "b"),
    ):
        assert set(likeus.score(humans, proxy="base-rate", **how).effects["versus"]) == {first}
        assert set(likeus.estimate(humans, guesses, **how)["baseline"]) == {None, first}


@pytest.mark.slow
def test_the_json_and_the_report_say_what_the_terminal_says(answers, cli, tmp_path):
    humans = answers([10, 20, None] * 20, group=[*"ab"] * 30)
    humans.write_csv(table := tmp_path / "people.csv")
    out, page = tmp_path / "out.json", tmp_path / "out.html"
    flags = ["--group", "group", "--recode", "7=8", "--json", out]
    for command in (["estimate", "--predictions", table], ["score", "--proxy", "uniform"]):
        extra = ["--report", page] * (command[0] == "score")
        _, shown, told = cli(command[0], table, *command[1:], *flags, *extra)
        said = [line[9:] for line in told.splitlines() if line.startswith("warning: ")]
        content = json.loads(out.read_text())
        assert sorted(said) == sorted(content["warnings"])
        assert any("--recode changed nothing" in line for line in said)
    assert any("No verdict on uniform" in line for line in said)
    assert all(line in html.unescape(page.read_text()) for line in said)
    assert all(line in " ".join(shown.split()) for line in content["summary"])
    assert "uniform: No verdict: too few groups." in content["summary"][-1]


def test_messages_are_kept_whatever_the_caller_silences(caplog):
    @keeping_messages()
    def command():
        with quietly():
            warn("not the user's concern")
        warn("careful")
        note("so you know")
        return messages()

    with caplog.at_level(logging.WARNING), warnings.catch_warnings(record=True) as shown:
        assert command() == {"warnings": ["careful"], "notes": ["so you know"]}
    assert not shown
    with pytest.warns(likeus.LikeusWarning, match="careful"):
        command()
