import json
import math

import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.power import TTestIndPower, TTestPower
from statsmodels.stats.proportion import power_proportions_2indep

import likeus
from likeus.stats.power.formulas import TwoArms


def pilot(count=40):
    rng = np.random.default_rng(3)
    treated = np.arange(count) % 2
    return pl.DataFrame(
        {
            "person": np.arange(count),
            "condition": np.where(treated, "nudge", "control"),
            "choice": np.round(rng.normal(30 + 8 * treated, 10)),
        }
    )


def arms(rows):
    return (rows.filter(condition=name)["choice"].to_numpy() for name in ("nudge", "control"))


@pytest.mark.parametrize("effect", [0.05, 0.3, 1.2])
@pytest.mark.parametrize(("power", "alpha"), [(0.8, 0.05), (0.95, 0.005)])
def test_t_tests_agree_with_statsmodels(effect, power, alpha):
    for test, theirs in (("two-sample t", TTestIndPower()), ("paired t", TTestPower())):
        design = TwoArms(test=test, effect=3 * effect, sds=(3, 3), alpha=alpha)
        assert design.size(power) == math.ceil(theirs.solve_power(effect, power=power, alpha=alpha))
        assert design.power(12) == pytest.approx(theirs.power(effect, 12, alpha))


def test_a_pilot_gives_its_own_effect_and_a_more_cautious_plan():
    a, b = arms(pilot())
    size = (a.mean() - b.mean()) / math.sqrt((a.var(ddof=1) + b.var(ddof=1)) / 2)
    measured, cautious = likeus.plan(pilot()).to_dicts()
    needed = math.ceil(TTestIndPower().solve_power(size, power=0.8, alpha=0.05))
    assert (measured["people_per_condition"], measured["people"]) == (needed, 2 * needed)
    assert measured["validated"]
    assert cautious["people"] > measured["people"]
    for point in measured["curve"]:
        expected = TTestIndPower().power(size, point["people_per_condition"], 0.05)
        assert point["power"] == pytest.approx(expected)


def test_the_same_people_in_both_conditions_are_paired():
    rows = pilot().with_columns(pl.col("person") // 2)
    a, b = arms(rows)
    first = likeus.plan(rows, effect=4).row(0, named=True)
    needed = TTestPower().solve_power(4 / (a - b).std(ddof=1), power=0.8, alpha=0.05)
    assert (first["test"], first["people"]) == ("paired t", math.ceil(needed))


def test_repeats_and_groups_add_no_power():
    rows = pilot()
    needed = likeus.plan(rows, effect=5)["people"][0]
    assert likeus.plan(pl.concat([rows, rows]), effect=5, within="row")["people"][0] == needed
    pairs = pl.concat([rows, rows.with_columns(pl.col("person") + 40)])
    assert likeus.plan(pairs.with_columns(group=pl.col("person") % 40), effect=5)["people"][0] == (
        2 * needed
    )


def test_shares_agree_with_statsmodels():
    rows = pl.DataFrame({"person": range(50), "choice": ["agree"] * 10 + ["disagree"] * 40})
    found, _ = likeus.plan(rows, effect=0.15).to_dicts()
    size = found["people_per_condition"]
    reached = [power_proportions_2indep(0.15, 0.2, n).power for n in (size - 1, size)]
    assert reached[0] < 0.8 <= reached[1]
    with pytest.raises(likeus.InputError, match="percentage points"):
        likeus.plan(rows, effect=15)


def test_a_simulation_is_unvalidated(cli, tmp_path):
    pilot().with_columns(source=pl.lit("model")).write_csv(table := tmp_path / "simulated.csv")
    status, out, err = cli("plan", table, "--effect", 4, "--json", tmp_path / "plan.json")
    plans = {p["scenario"]: p for p in json.loads((tmp_path / "plan.json").read_text())["plans"]}
    assert status == 0
    assert "unvalidated" in out
    assert "unvalidated" in err
    ratio = plans["half the effect, wider spread"]["people"] / plans["as given"]["people"]
    assert ratio == pytest.approx(9, rel=0.03)


def test_people_outrank_stand_ins_in_one_table():
    simulated = pilot().with_columns(pl.col("choice") * 0, source=pl.lit("model"))
    assert likeus.plan(pl.concat([simulated, pilot()], how="diagonal")).equals(likeus.plan(pilot()))


def test_an_effect_alone_is_enough():
    assert likeus.plan(effect=0.5)["people_per_condition"][0] == 64


def test_answers_with_no_spread_give_no_size():
    with pytest.warns(likeus.LikeusWarning, match="no size"):
        plans = likeus.plan(pilot().with_columns(choice=50), effect=5)
    assert plans["people"].null_count() == plans.height


@pytest.mark.parametrize("flags", [[], ["--effect", 0], ["--effect", 1, "--power", 80]])
def test_bad_goals_are_refused(cli, flags):
    status, _, err = cli("plan", *flags)
    assert status == 2
    assert err.startswith("error:")


def test_a_rise_in_a_rare_answer_is_not_planned_as_its_fall():
    rare = pl.DataFrame({"person": range(100), "choice": ["no"] * 90 + ["yes"] * 10})
    plans = likeus.plan(rare, effect=0.1)
    size = plans.filter(option="yes")["people_per_condition"].item()
    powers = [power_proportions_2indep(0.1, 0.1, n).power for n in (size - 1, size)]
    assert powers[0] < 0.8 <= powers[1]
    assert plans.filter(option="no")["people_per_condition"].item() < size


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sds", "sizes", "effect"), [((1, 4), (20, 4), 2), ((4, 1), (20, 4), 6), ((3, 1), (1, 1), 5)]
)
def test_unlike_arms_get_the_power_that_welchs_test_has(sds, sizes, effect):
    rng, parts = np.random.default_rng(0), []
    for name, sd, size in zip(("nudge", "control"), sds, sizes, strict=True):
        means = np.repeat(sd * stats.zscore(rng.normal(size=12), ddof=1), size)
        group = np.repeat(range(12), size)
        parts.append(pl.DataFrame({"condition": name, "group": group, "choice": means}))
    first = likeus.plan(pl.concat(parts).with_row_index("person"), effect=effect).row(0, named=True)

    def simulated(people):
        a, b = (rng.normal(0, sd, (people // g, 20_000)) for sd, g in zip(sds, sizes, strict=True))
        return (stats.ttest_ind(a + effect, b, equal_var=False).pvalue < 0.05).mean()

    assert first["test"] == "Welch t"
    needed = first["people_per_condition"]
    assert simulated(needed - max(sizes)) < 0.8 < simulated(needed)
    for point in first["curve"]:
        assert point["power"] == pytest.approx(simulated(point["people_per_condition"]), abs=0.012)
