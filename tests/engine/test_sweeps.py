import json
from pathlib import Path

import polars as pl
import pytest

import likeus
from likeus.engine.sweep.designs import designs
from likeus.files.study import build_study

GOODS = {"name": "public-goods", "rounds": 2}
TWO = {"tasks": [GOODS], "conditions": [{"name": "low"}, {"name": "high", "stakes": 40}]}
TOML = '[[tasks]]\nname = "public-goods"\n[[conditions]]\nname = "<b>low"\n'
TOML += '[[conditions]]\nname = "high"\nstakes = 60\n'


def values(design, name):
    return [[getattr(block.task, name) for block in arm] for arm in design.study.arms]


def measured(plans):
    return plans.filter(scenario="as measured").to_dicts()


def test_values_are_crossed_and_reach_every_condition():
    swept = designs(build_study(TWO, ""), ["rounds=1,5", "assignment=between,within", "rounds=9"])
    assert [tuple(own.values.values()) for own in swept] == [
        (rounds, how) for rounds in (1, 5, 9) for how in ("between", "within")
    ]
    assert values(swept[2], "rounds") == [[5], [5]]
    assert values(swept[3], "stakes") == [[20, 40], [40, 20]]


def test_a_treatments_own_parameter_is_varied_in_that_treatment():
    study = build_study(TWO, "")
    assert values(designs(study, "stakes=80")[0], "stakes") == [[20], [80]]
    assert values(designs(study, {"low.stakes": [5]})[0], "stakes") == [[5], [40]]


def test_scripted_partners_keep_their_seats_in_a_larger_pool():
    seated = {"name": "prisoners-dilemma", "players": ["proxy", "grim"]}
    (design,) = designs(build_study({"tasks": [seated]}, ""), {"groups": [2]})
    assert design.study.arms[0][0].players == (None, "grim", None, "grim")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--vary", "round=1,2"], "Did you mean 'rounds'"),
        (["--vary", "rounds"], "KEY=A,B"),
        (["--vary", "rounds="], "no values"),
        (["--vary", "rounds=0,1"], "rounds=0"),
        (["--vary", "assignment=within"], "two [[conditions]]"),
        (["--vary", f"rounds={','.join(map(str, range(1, 300)))}"], "the limit is 200"),
        (["--people", 10**12], "the limit is"),
    ],
)
@pytest.mark.parametrize("command", ["plan", "simulate"])
def test_a_bad_sweep_is_refused_at_once(cli, command, flags, message):
    status, _, err = cli(command, "public-goods", *flags)
    assert status == 2
    assert message in err


@pytest.mark.slow
def test_a_simulated_sweep_has_each_designs_own_rows():
    rows = likeus.simulate(TWO, people=16, vary={"group_size": [2, 4]})
    alone = likeus.simulate(TWO, people=16, set={"group_size": 2})
    assert rows.filter(design="group_size=2")["choice"].equals(alone["choice"])
    assert (rows["person"].n_unique(), rows["condition"].n_unique()) == (32, 4)


@pytest.mark.slow
def test_designs_are_ranked_by_money_with_the_games_payouts(cli, tmp_path):
    (study := tmp_path / "study.toml").write_text(TOML)
    out, page = tmp_path / "plan.json", tmp_path / "plan.html"
    flags = ["--vary", "rounds=1,3", "--test", "rank", "--cost", 12, "--point-value", 0.5]
    status, shown, _ = cli("plan", study, *flags, "--people", 400, "--json", out, "--report", page)
    assert status == 0
    first, second = (
        p for p in json.loads(out.read_text())["plans"] if p["scenario"] == "as measured"
    )
    assert [(p["design"], p["rank"]) for p in (first, second)] == [
        ({"rounds": 1}, 1),
        ({"rounds": 3}, 2),
    ]
    rows = likeus.simulate(study, people=2000, seed=5, set={"rounds": 3})
    paid = 12 + 0.5 * rows["outcome_payoff"].sum() / 2000
    assert second["cost"] == pytest.approx(second["people"] * paid, rel=0.03)
    assert second["answers"] == 3 * second["people"]
    assert first["people_per_condition"] % 4 == 0
    assert first["chance_of_success"] < first["power_reached"]
    for told in (f"{first['people']} people", "Mann-Whitney", "seed 0", "rounds=1", "stakes=60"):
        assert told in first["preregistration"]
    assert first["preregistration"] in shown
    assert "<svg" in page.read_text()
    assert "<b>low" not in page.read_text()


@pytest.mark.slow
def test_workers_give_the_same_plans():
    flags = {"vary": {"assignment": ["between", "within"]}, "people": 80, "set": {"rounds": 1}}
    plans = likeus.plan(TWO, **flags)
    assert plans.equals(likeus.plan(TWO, workers=2, **flags))
    within = next(p for p in measured(plans) if p["design"] == {"assignment": "within"})
    assert (within["test"], within["people"]) == ("paired t", within["people_per_condition"])
    assert "assignment=within" in repr(plans)
    assert "designs" in plans.plots
    assert len(plans.to_pandas()) == plans.height


@pytest.mark.slow
def test_one_condition_is_compared_with_the_study_as_written():
    plans = likeus.plan({"tasks": [{"name": "dictator"}]}, vary={"stakes": [100, 200]}, people=500)
    doubled, same = measured(plans)
    assert (doubled["design"], doubled["baseline"]) == ({"stakes": 200}, "as written")
    assert doubled["effect"] > 10
    assert (same["effect"], same["people"], same["flags"]) == (0, None, ["changes nothing"])


@pytest.mark.slow
def test_people_in_other_roles_are_counted():
    study = {
        "tasks": [{"name": "ultimatum"}],
        "conditions": [{"name": "a"}, {"name": "b", "stakes": 200}],
    }
    (plan,) = measured(likeus.plan(study, measure="proposer", people=200))
    assert plan["people_per_condition"] == 2 * plan["units"][0]


def test_floors_and_ceilings_are_flagged():
    gifts = {"none": [0] * 6 + [30] * 4, "fair": [40, 50] * 5, "all": [100] * 9 + [50]}
    rows = pl.concat(pl.DataFrame({"condition": c, "choice": own}) for c, own in gifts.items())
    plans = likeus.plan(rows.with_row_index("person"), task="dictator", baseline="fair")
    assert {p["condition"]: p["flags"] for p in measured(plans)} == {
        "none": ["floor in none: 60% of answers are the lowest"],
        "all": ["ceiling in all: 90% of answers are the highest"],
    }


@pytest.mark.slow
def test_longer_games_tell_two_proxies_apart_sooner():
    study = {"tasks": [{"name": "prisoners-dilemma"}]}
    plans = likeus.plan(study, proxy=["population", "uniform"], vary="rounds=1,8", people=400)
    assert plans["design"].to_list() == [{"rounds": 8}, {"rounds": 1}]
    assert plans["evidence"][0] > plans["evidence"][1]
    alike = likeus.plan(study, proxy=["uniform", "uniform"], people=20).row(0, named=True)
    assert (alike["people"], alike["flags"]) == (None, ["the proxies agree"])


@pytest.mark.slow
def test_a_fitted_proxy_is_sized_by_its_effect_and_doubted_by_its_pilot(tmp_path):
    (study := tmp_path / "ask.toml").write_text(
        'conditions = [{name = "a"}, {name = "b"}]\n[[tasks]]\nname = "ask"\n'
        'items = [{name = "fair", kind = "likert", text = "Fair?"}]\n'
    )
    answers = [2, 3, 4, 5, 6] * 6 + [3, 4, 5, 6, 7] * 6
    pilot = pl.DataFrame({"condition": ["a"] * 30 + ["b"] * 30, "choice": answers})
    pilot = pilot.with_row_index("person").with_columns(item=pl.lit("fair"))
    fitted = likeus.fit(pilot, proxy="base-rate", study=study)
    (plan,) = measured(likeus.plan(study, proxy=fitted, people=2000))
    own = likeus.plan(pilot, effect=plan["effect"]).row(0, named=True)
    assert plan["people"] == pytest.approx(own["people"], rel=0.08)
    assert plan["chance_of_success"] == pytest.approx(own["chance_of_success"], abs=0.04)
    assert (plan["flags"], plan["pilot_people"]) == ([], 30)


@pytest.mark.slow
def test_those_who_are_never_asked_are_recruited_too_and_are_no_group():
    survey = Path(__file__).parents[2] / "examples" / "cups.qsf"
    plans = likeus.plan(survey, proxy="uniform", effect=1, measure="view_1", people=400)
    plan = plans.row(0, named=True)
    # A coin decides who consents.
    assert plan["people_per_condition"] / plan["units"][0] == pytest.approx(2, rel=0.2)
    assert plan["group_size"] == 1
    assert "group" not in plan["preregistration"]
