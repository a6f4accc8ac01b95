import json
import re

import polars as pl
import pytest

import likeus
from likeus.scoring.left_out import LeftOut

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shipped")]
STATED = re.compile(r"in tasks that it had not seen, off by \d+, from \d+ to \d+")


@pytest.fixture
def study(tmp_path):
    def write(task, key, *values):
        text = f'[[tasks]]\nname = "{task}"\n'
        text += "".join(f'[[conditions]]\nname = "c{v}"\n{key} = {v}\n' for v in values)
        (tmp_path / "study.toml").write_text(text)
        return tmp_path / "study.toml"

    return write


def test_a_simulation_says_what_stands_behind_it(cli):
    _, out, err = cli("simulate", "dictator", "--people", 2)
    assert err.startswith("population was fitted to people in dictator")
    assert (len(err.splitlines()), "new_task_error" in out) == (1, False)
    _, out, err = cli("simulate", "dictator", "--people", 2, "--set", "stakes=500")
    assert "Not validated" in err
    assert "stakes = 500" in err
    assert STATED.search(err)
    assert "new_task_error_high" in out
    _, out, err = cli("simulate", "dictator", "--people", 2, "--proxy", "uniform")
    assert "error here is unknown" in err


def test_scripted_players_are_not_validated_and_get_no_sentence(cli, tmp_path):
    text = '[[tasks]]\nname = "prisoners-dilemma"\nplayers = ["proxy", "grim"]'
    (path := tmp_path / "study.toml").write_text(text)
    assert len(cli("simulate", path, "--people", 2)[2].splitlines()) == 1
    assert likeus.simulate(path, people=2).filter(source="grim")["new_task_error"].count() == 0


def test_a_streamed_run_says_the_same(cli, study, tmp_path):
    path, out = study("dictator", "stakes", 100, 200), tmp_path / "rows.parquet"
    _, _, err = cli("simulate", path, "--people", 20_010, "--out", out)
    assert err.count("in dictator (condition c200) with stakes = 200") == 1
    assert "c200 minus c100" in err
    assert pl.read_parquet(out).equals(likeus.simulate(path, people=20_010))


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx", "jsonl"])
def test_a_plans_interval_includes_the_stand_ins_error(cli, study, shipped, tmp_path, suffix):
    table = tmp_path / f"rows.{suffix}"
    path = study("public-goods", "multiplier", 1.2, 3)
    _, _, err = cli("simulate", path, "--people", 800, "--out", table)
    plan = likeus.plan(table).row(0, named=True)
    bare = likeus.simulate(path, people=800).drop("^.*_error.*$")
    chance = likeus.plan(bare).row(0, named=True)
    error = LeftOut.read(shipped.left_out).effect
    added = 20 * error.base + error.growth * abs(plan["effect"])
    half = (added**2 + (chance["high"] - chance["effect"]) ** 2) ** 0.5
    assert (plan["high"] - plan["effect"], plan["effect"] - plan["low"]) == pytest.approx(
        (half, half), rel=0.01
    )
    assert (plan["includes_error"], chance["includes_error"]) == (True, False)
    assert f"is {plan['low']:.3g} to {plan['high']:.3g}." in err
    assert "unknown" in chance["trust"]
    assert STATED.search(cli("plan", table)[1])


def test_an_effect_on_a_share_has_its_error_as_a_share(study, shipped):
    rows = likeus.simulate(study("prisoners-dilemma", "reward", 2, 4), people=400)
    plan = likeus.plan(rows).row(0, named=True)
    assert plan["effect"] - plan["low"] > LeftOut.read(shipped.left_out).effect.base
    assert -1 <= plan["low"] < plan["high"] <= 1


def test_an_error_in_the_level_does_not_cancel_between_ranges(study):
    plan = likeus.plan(likeus.simulate(study("dictator", "stakes", 100, 1000), people=400))
    assert plan["high"][0] - plan["effect"][0] > 900 * plan["new_task_error_high"][0]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_score_states_it_for_each_proxy(cli, study, shipped, tmp_path, suffix):
    path, table = study("dictator", "stakes", 100, 200), tmp_path / f"rows.{suffix}"
    likeus.simulate(path, people=60, out=table)
    humans = likeus.simulate(path, people=60, seed=1).drop("source")
    humans.write_csv(people := tmp_path / "people.csv")
    proxies = ("--proxy", "population", "--proxy", "uniform")
    files = ("--json", tmp_path / "s.json", "--report", tmp_path / "s.html")
    _, out, _ = cli("score", people, "--against", table, *proxies, *files)
    saved = json.loads((tmp_path / "s.json").read_text())
    flags = {(r["proxy"], r["condition"]): r["validated"] for r in saved["scores"]}
    recorded, played = "population (rows)", "population"
    assert {key for key, flag in flags.items() if flag} == {(recorded, "c100"), (played, "c100")}
    assert not any(record["validated"] for record in saved["pooled"])
    errors = {r["proxy"]: r["new_task_error"] for r in saved["trust"]}
    assert (errors[recorded], errors["uniform"]) == (errors[played], None)
    error = LeftOut.read(shipped.left_out).effect
    for effect in saved["effects"]:
        if effect["proxy"] == "uniform":
            assert effect["expected_low"] is None
        else:
            chance = effect["effect"] - effect["effect_low"]
            own = error.base + error.growth * abs(effect["effect"])
            half = effect["effect"] - effect["expected_low"]
            assert half == pytest.approx((chance**2 + own**2) ** 0.5, rel=0.02)
    for text in (" ".join(out.split()), (tmp_path / "s.html").read_text()):
        assert len(STATED.findall(text)) == 2
        assert "uniform on dictator" in text
        assert "with its error" in text


def test_other_real_people_get_no_mark():
    rows = likeus.simulate("dictator", people=20).drop("source")
    card = likeus.score(rows, against={"others": rows.tail(15)})
    assert card.trust.is_empty()
