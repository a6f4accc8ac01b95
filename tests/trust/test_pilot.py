import zipfile

import numpy as np
import polars as pl
import pytest
from scipy import stats

import likeus
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import StandIn, own_study, stand_in
from likeus.files.study import read_study
from likeus.scoring.effects.simulated import simulated_effects

pytestmark = pytest.mark.slow


def shop(people=30, names=("usual", "sale"), seed=0):
    rng, treated = np.random.default_rng(seed), np.arange(people) % 2
    return pl.DataFrame(
        {
            "person": np.arange(people) + 1,
            "task": "shop",
            "item": "a",
            "condition": np.array(names)[treated],
            "seen_price": np.arange(people) % 9 + 1,
            "seen_colour": np.array(["red", "blue", "green"])[np.arange(people) % 3],
            "trait_age": 20 + np.arange(people) % 10,
            "choice": rng.normal(50 + 10 * treated, 10).round(),
        }
    )


def study_of(path, *names, task='name = "dictator"'):
    path.write_text(
        f"[[tasks]]\n{task}\n" + "".join(f"[[conditions]]\nname = {n}\n" for n in names)
    )
    return path


def interval(table, **settings):
    return likeus.plan(table, **settings).select("low", "high").row(0)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    likeus.fit(shop(), "base-rate", out=(path := tmp_path_factory.mktemp("fit") / "shop.likeus"))
    return path


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"seen_price": 8.5}, None),
        ({"seen_price": 12}, "extrapolated: seen_price 12 is beyond 1 to 9"),
        ({"trait_age": 70}, "extrapolated: trait_age 70 is beyond 20 to 29"),
        ({"seen_colour": "pink"}, "guess: new seen_colour 'pink'"),
        ({"trait_height": 3}, "guess: new column trait_height"),
        ({"condition": "gift"}, "guess: new condition 'gift'"),
        ({"condition": None}, "guess: no condition"),
        ({"item": "b"}, "guess: new item 'b'"),
        ({"trait_age": None}, None),
        ({"seen_price": None}, "guess: no seen_price"),
        ({"options": "[50, 500]"}, "guess: new option '500'"),
        ({"choice": 500}, "guess: new option '500'"),
    ],
)
def test_a_prediction_says_what_the_pilot_lacked(saved, change, said):
    usual = shop().head(1).with_columns(choice=None)
    asked = usual.with_columns(person=99, **{k: pl.lit(v) for k, v in change.items()})
    rows = likeus.predict(pl.concat([usual, asked], how="diagonal_relaxed"), saved)
    if said is None:
        assert "beyond_pilot" not in rows.columns
    else:
        assert rows["beyond_pilot", "task_validated"].rows() == [(None, True), (said, False)]


def test_a_new_task_is_a_guess_or_refused(saved):
    asked = shop().head(1).with_columns(task=pl.lit("dictator"))
    rows = likeus.predict(asked, likeus.fit(shop(), "uniform"))
    assert rows["beyond_pilot", "task_validated"].row(0) == ("guess: new task 'dictator'", False)
    with pytest.raises(likeus.InputError, match="no answers to 'dictator'"):
        likeus.predict(asked, saved)


def test_marked_predictions_are_read_back(saved, tmp_path):
    others = shop(60, seed=1).with_columns(pl.col("person") + 100, pl.col("seen_price") + 2)
    likeus.predict(others.with_columns(choice=None), saved, out=(path := tmp_path / "p.csv"))
    assert pl.read_csv(path)["beyond_pilot"].count() == (others["seen_price"] > 9).sum()
    assert likeus.estimate(others.head(30), path)["predicted"].to_list() == [15, 15, 30]
    assert likeus.score(others, against=path, people=20).scores.height


def test_a_game_says_it_of_parameters_and_conditions(tmp_path):
    fitted = likeus.fit(
        shop().select("person", "condition", "choice", task=pl.lit("dictator")), "base-rate"
    )
    study = study_of(tmp_path / "s.toml", '"USUAL"', '"sale"\nstakes = 200', '"gift"')
    rows = likeus.simulate(study, fitted, people=60)
    assert rows["condition", "beyond_pilot", "task_validated"].head(3).rows() == [
        ("usual", None, True),
        ("sale", "extrapolated: stakes 200 is beyond 100", False),
        ("gift", "guess: new condition 'gift'", False),
    ]
    # Nothing is known of these effects, so any that the scales allow is possible.
    assert simulated_effects(rows)["low", "high"].rows() == [(-100, 200), (-100, 100)]


def test_a_new_condition_adds_the_pilots_error_to_the_shipped_one(shipped, tmp_path):
    pilot = shop(8).select("person", "choice", task=pl.lit("dictator"))
    study = study_of(tmp_path / "s.toml", '"a"', '"b"')
    rows = likeus.simulate(study, likeus.fit(pilot, "population"), people=200)
    halves = [np.ptp(interval(table)) / 2 for table in (rows, rows.drop("pilot_summary"))]
    own = stats.t.ppf(0.975, 7) * stats.sem(pilot["choice"].to_numpy())
    assert halves[0] ** 2 == pytest.approx(halves[1] ** 2 + 2 * own**2, rel=1e-3)


@pytest.mark.parametrize(("people", "suffix"), [(400, "csv"), (400, "xlsx"), (21_000, "parquet")])
def test_a_plan_has_the_pilots_interval_however_many_stand_in(saved, people, suffix, tmp_path):
    likeus.simulate(
        "shop", saved, people=people, out=(path := tmp_path / f"s.{suffix}"), stream=True
    )
    sale, usual = (shop().filter(condition=name)["choice"].to_numpy() for name in ("sale", "usual"))
    low, high = stats.ttest_ind(sale, usual, equal_var=False).confidence_interval()
    assert interval(path) == pytest.approx((low, high), rel=1e-4)
    assert interval(path, baseline="sale") == pytest.approx((-high, -low), rel=1e-4)
    for goal in ({}, {"effect": 5}):
        own, real = (likeus.plan(t, **goal).filter(scenario="cautious") for t in (path, shop()))
        assert own["people"].item() >= real["people"].item()


@pytest.mark.parametrize("kind", ["within", "words", "groups"])
def test_other_designs_have_their_pilots_interval_too(kind, tmp_path):
    pilot, task = shop(48).select("person", "task", "condition", "choice"), "shop"
    if kind == "within":
        pilot = pilot.with_columns((pl.col("person") - 1) // 2)
    elif kind == "words":
        pilot = pilot.with_columns(
            choice=pl.Series(["no", "maybe", "yes"]).gather(np.digitize(pilot["choice"], [50, 60]))
        )
    else:
        group = pl.col("person") % 2 + (pl.col("person") - 1) // 8 * 2
        pilot = pl.concat(
            pilot.with_columns(
                pl.col("choice") // 6 + n, task=pl.lit("public-goods"), group=group, round=n
            )
            for n in (1, 2, 3)
        )
        task = study_of(
            tmp_path / "s.toml", '"usual"', '"sale"', task='name = "public-goods"\nrounds = 3'
        )
    rows = likeus.simulate(task, likeus.fit(pilot, "base-rate"), people=800)
    own, real = (
        likeus.plan(t).filter(scenario="as measured").sort("option") for t in (rows, pilot)
    )
    assert own["test"].str.contains("paired").all() == (kind == "within")
    ends = [np.minimum(real["low"], own["effect"]), np.maximum(real["high"], own["effect"])]
    assert pytest.approx(np.array(ends), rel=1e-4) == own["low", "high"].to_numpy().T


def test_an_effect_between_any_two_of_many_conditions_is_no_surer():
    pilot = shop(80).with_columns(condition=pl.format("c{}", pl.col("person") % 8))
    rows = likeus.simulate("shop", likeus.fit(pilot, "base-rate"), people=400)
    own, real = (likeus.plan(t, baseline="c4").drop_nulls("low") for t in (rows, pilot))
    assert own["condition"].equals(real["condition"])
    assert own["pilot_people"].to_list() == [10] * 7
    assert ((own["low"] <= real["low"] + 1e-3) & (own["high"] >= real["high"] - 1e-3)).all()


def test_stand_ins_do_not_narrow_an_estimate(saved):
    rows = likeus.simulate("shop", saved, people=400)
    found = likeus.estimate(shop(100, seed=1), rows)
    assert found["low", "high"].rows() == found["alone_low", "alone_high"].rows()
    with pytest.raises(likeus.InputError):
        likeus.estimate(rows, rows)


@pytest.fixture(scope="module")
def townsfolk():
    rng, count = np.random.default_rng(2), 400
    age = rng.normal(40, 10, count)
    job = np.where(
        age + rng.normal(0, 5, count) < 33, "student", rng.choice(["baker", "nurse"], count)
    )
    return pl.DataFrame(
        {
            "person": np.arange(count),
            "task": "dictator",
            "trait_age": age,
            "trait_income": 1000 * (age + rng.normal(0, 10, count)),
            "trait_job": job,
            "trait_Gender": np.where(
                rng.random(count) < np.where(job == "nurse", 0.8, 0.3), "F", "M"
            ),
            "trait_story": [f"CANARY {n} wrote this" for n in range(count)],
            "choice": 10,
        }
    )


def test_stand_ins_have_traits_like_the_pilots_and_nobodys_own(townsfolk, tmp_path):
    likeus.fit(townsfolk, "base-rate", out=(path := tmp_path / "a.likeus"))
    rows = likeus.simulate("dictator", path, people=4000)
    figures = {
        "age": pl.col("trait_age").mean() / 100,
        "spread": pl.col("trait_age").std() / 20,
        "link": pl.corr("trait_age", "trait_income"),
        "students": (pl.col("trait_job") == "student").mean(),
        "young": pl.col("trait_age").filter(trait_job="student").mean() / 40,
        "nurses": (pl.col("trait_Gender") == "F").filter(trait_job="nurse").mean(),
    }
    assert rows.select(**figures).row(0) == pytest.approx(
        townsfolk.select(**figures).row(0), abs=0.06
    )
    assert {"trait_story", "beyond_pilot"}.isdisjoint(rows.columns)
    assert set(rows["trait_age"]).isdisjoint(townsfolk["trait_age"])
    with zipfile.ZipFile(path) as archive:
        content = archive.read("index.json").decode()
    assert not any(str(own) in content for own in ("CANARY", *townsfolk["trait_income"]))
    run = Simulation(read_study(study_of(tmp_path / "s.toml", '"a"')), StandIn.load(path), 30)
    assert run.run(7).equals(run.run())


class ByGender(likeus.Proxy):
    def predict(self, situations):
        return np.eye(101)[np.where(situations.rows["trait_Gender"] == "F", 40, 12)]


def test_personas_reach_the_proxy_and_other_traits_go_with_them(townsfolk):
    personas = pl.DataFrame({"gender": ["f", "M"], "job": ["student", "baker"]})
    rows = likeus.simulate(
        "dictator", likeus.fit(townsfolk, ByGender()), people=600, personas=personas
    )
    assert rows["trait_Gender", "trait_job", "choice"].unique().sort("choice").rows() == [
        ("M", "baker", 12),
        ("F", "student", 40),
    ]
    ages = (t.filter(trait_job="student")["trait_age"].mean() for t in (rows, townsfolk))
    assert next(ages) == pytest.approx(next(ages), abs=2.5)
    with pytest.raises(likeus.InputError, match="nothing about traits"):
        likeus.simulate("dictator", "uniform", personas=personas)


@pytest.mark.parametrize("seed", range(4))
def test_a_table_begins_in_the_studys_order(seed, tmp_path):
    path = study_of(tmp_path / "s.toml", '"z"', '"a"', '"m"', task='name = "ultimatum"')
    rows = Simulation(read_study(path), stand_in("uniform"), 60, seed).run(batch_people=6)
    assert rows["condition"].unique(maintain_order=True).to_list() == ["z", "a", "m"]
    assert set(likeus.plan(rows)["baseline"]) == {"z"}
    assert set(likeus.plan(rows.sort("condition"), study=path)["baseline"]) == {"z"}


def test_a_fit_keeps_its_tables_order(saved):
    arms = own_study("shop", saved, {}).arms
    first = [b.task.plan.steps["condition"][int(b.task.plan.starts[0])] for (b,) in arms]
    assert first == ["usual", "sale"]
    crossed = shop(40, ("z", "a")).with_columns((pl.col("person") - 1) // 2)
    crossed = pl.concat([crossed.head(20), crossed.tail(20).reverse()])
    fitted = likeus.fit(crossed, "base-rate", within="condition")
    assert {
        likeus.simulate("shop", fitted, people=2, seed=s)["condition"][0] for s in range(6)
    } == {"z"}
