"""A fit keeps what the pilot shows. Every pilot here is invented."""

import numpy as np
import polars as pl
import pytest

import likeus
from benchmarks.twins.invented import INVENTED
from likeus.stats.shrinkage import Clusters, Term, shrunk_fits

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::likeus.core.errors.LikeusWarning"),
]
DICTATOR, TRUST, PUBLIC_GOODS, RATINGS = INVENTED


def dictators(means, seed=0, **columns):
    noise = np.random.default_rng(seed).normal(0, 7, len(means))
    choice = (5 * np.round((means + noise) / 5)).clip(0, 100)
    rows = {"person": np.arange(len(means)), "task": "dictator", "choice": choice}
    return pl.DataFrame(rows | columns)


def predicted_means(rows, proxy):
    predicted = likeus.predict(rows, proxy)
    return (predicted["options"] * predicted["probs"]).list.sum().to_numpy()


def strangers(**columns):
    rows = pl.DataFrame(columns).with_row_index("person", 1000)
    return rows.with_columns(task=pl.lit("dictator"), choice=None)


def two_arms(tmp_path, task, **parameters):
    lines = ["[[tasks]]", f'name = "{task}"', *(f"{k} = {v}" for k, v in parameters.items())]
    lines += [f'[[conditions]]\nname = "{name}"' for name in ("control", "treated")]
    (tmp_path / "study.toml").write_text("\n".join(lines))
    return tmp_path / "study.toml"


def test_a_condition_survives_saving_and_simulation(tmp_path):
    pilot = dictators(np.tile([15, 47], 15), condition=["control", "treated"] * 15)
    likeus.fit(pilot, out=tmp_path / "m.likeus")
    rows = likeus.simulate(two_arms(tmp_path, "dictator"), tmp_path / "m.likeus", people=4000)
    for arm in ("control", "treated"):
        ours, theirs = (t.filter(condition=arm)["choice"] for t in (rows, pilot))
        assert ours.mean() == pytest.approx(theirs.mean(), abs=3)
        assert ours.std() < pilot["choice"].std()


def test_a_trait_shifts_people_and_idle_ones_do_not():
    random = np.random.default_rng(1)
    idle = {f"trait_{n}": random.normal(size=40) for n in "abcdefgh"}
    pilot = dictators(np.tile([41, 12], 20), trait_gender=["F", "M"] * 20, **idle)
    fitted = likeus.fit(pilot, "population")
    found = predicted_means(strangers(trait_gender=["F", "M"]), fitted)
    assert found == pytest.approx([pilot["choice"][n::2].mean() for n in (0, 1)], abs=3)
    others = predicted_means(strangers(**{k: v[:20] for k, v in idle.items()}), fitted)
    assert others.std() < 2


def test_a_seen_number_is_interpolated_and_goes_on_beyond_the_pilot():
    price = np.tile([1.0, 5.0, 9.0], 14)
    fitted = likeus.fit(dictators(60 - 4 * price, seen_price=price), "population")
    asked = np.array([1.0, 3.0, 5.0, 8.5, 9.0, 11.0])
    found = predicted_means(strangers(seen_price=asked), fitted)
    assert (np.diff(found) < 0).all()
    assert found[:5] == pytest.approx(60 - 4 * asked[:5], abs=4)


def test_a_twin_carries_a_person_from_one_condition_into_another():
    own = np.repeat(np.random.default_rng(2).normal(0, 10, 24), 2)
    pilot = dictators(own + np.tile([25, 50], 24), condition=["control", "treated"] * 24)
    pilot = pilot.with_columns(person=pl.col("person") // 2, episode=pl.col("person") % 2 + 1)
    fitted = likeus.fit(pilot, "population")
    first = pl.DataFrame({"condition": ["control"], "episode": [1], "choice": [25]})

    def second(condition):
        rows = pl.concat([first, pl.DataFrame([[condition, 2, None]], first.schema, orient="row")])
        return predicted_means(rows.with_columns(person=99, task=pl.lit("dictator")), fitted)[1]

    assert second("treated") - second("control") > 15


@pytest.mark.parametrize("invented", [TRUST, PUBLIC_GOODS], ids=["partner", "rounds"])
def test_an_effect_carries_through_play(invented, tmp_path):
    pilot = invented.pilot(48, 1.5, np.random.default_rng(3))
    study = two_arms(tmp_path, invented.task, **invented.parameters)
    rows = likeus.simulate(study, likeus.fit(pilot, "population"), people=2400)
    low, high = sorted([invented.effect(pilot), 1.5])
    assert 0.85 * low < invented.effect(rows) < 1.1 * high
    last = [table.filter(pl.col("round") == pl.col("round").max()) for table in (rows, pilot)]
    assert invented.effect(last[0]) > 0.6 * invented.effect(last[1])


def kept(values, arm, person, group):
    clusters = Clusters(np.ones(len(values)), person, group)
    terms = [Term(np.ones((len(arm), 1))), Term((arm - arm.mean())[:, None])]
    return shrunk_fits(values, terms, clusters)


def test_shrinkage_beats_the_difference_of_means_and_keeps_a_large_effect():
    random, arm, person = np.random.default_rng(4), np.tile([0.0, 1.0], 15), np.arange(30)
    ours, plain = [], []
    for effect in (0, 0.5, 1.5):
        for _ in range(120):
            values = random.normal(size=30) + effect * arm
            ours.append(np.diff(kept(values, arm, person, person)[0][1, :2])[0] - effect)
            plain.append(values[1::2].mean() - values[::2].mean() - effect)
    assert np.mean(np.square(ours)) < 0.95 * np.mean(np.square(plain))
    assert np.mean(ours[-120:]) > -0.2 * 1.5


def test_more_answers_from_the_same_groups_are_no_more_evidence():
    values, arm = np.array([0.1, 1.3, -0.9, 0.2, 0.7, 1.0, -0.4, -0.5]), np.tile([0.0, 1.0], 4)
    each = np.arange(8)
    once = kept(values, arm, each, each)[1][1]
    again = kept(*(np.repeat(a, 20) for a in (values, arm, each, each)))[1][1]
    as_strangers = kept(np.repeat(values, 20), np.repeat(arm, 20), *[np.arange(160)] * 2)[1][1]
    assert again == pytest.approx(once)
    assert as_strangers > 0.95 > 0.8 > once


def test_auto_shrinks_an_unclear_effect_in_an_unknown_task_and_keeps_a_clear_one(tmp_path):
    random = np.random.default_rng(5)
    drawn = [RATINGS.pilot(30, 0, random) for _ in range(20)]
    unclear = min(drawn, key=lambda pilot: abs(RATINGS.effect(pilot) - 0.4))
    for pilot, low, high in ((unclear, 0.45, 0.9), (RATINGS.pilot(30, 2, random), 0.9, 1.05)):
        likeus.fit(pilot, out=tmp_path / "ratings.likeus")
        rows = likeus.simulate("ratings", tmp_path / "ratings.likeus", people=8000)
        assert low < RATINGS.effect(rows) / RATINGS.effect(pilot) < high


def test_people_who_go_where_no_mind_would_are_followed():
    pilot = dictators(np.tile([58, 85], 15), condition=["control", "treated"] * 15)
    found = predicted_means(strangers(condition=["control", "treated"]), likeus.fit(pilot))
    assert found == pytest.approx([pilot["choice"][n::2].mean() for n in (0, 1)], abs=3)


@pytest.mark.parametrize("assignment", ["between", "within"])
def test_a_plan_from_the_simulation_is_near_the_plan_from_the_pilot(assignment, tmp_path):
    within = assignment == "within"
    own = np.random.default_rng(6).normal(0, 9, 40)
    pilot = dictators(
        (np.repeat(own[:20], 2) if within else own) + np.tile([30, 45], 20),
        condition=["control", "treated"] * 20,
    )
    if within:
        pilot = pilot.with_columns(person=pl.col("person") // 2, episode=pl.col("person") % 2 + 1)
    study = two_arms(tmp_path, "dictator")
    study.write_text(f'assignment = "{assignment}"\n{study.read_text()}')
    rows = likeus.simulate(study, likeus.fit(pilot), people=4000)
    ours, theirs = (likeus.plan(table).row(0, named=True) for table in (rows, pilot))
    assert ours["effect"] == pytest.approx(theirs["effect"], rel=0.15)
    assert ours["sd"] == pytest.approx(theirs["sd"], rel=0.02)
    assert (ours["low"], ours["high"]) == pytest.approx((theirs["low"], theirs["high"]), rel=0.001)


def test_a_line_through_a_parameter_does_not_run_on_for_ever():
    stakes = np.tile([100, 110], 15)
    pilot = dictators(np.tile([20, 45], 15), seen_stakes=stakes)
    found = predicted_means(strangers(seen_stakes=[120, 200]), likeus.fit(pilot, "population"))
    assert found[1] / 200 == pytest.approx(found[0] / 120, abs=0.05)
    assert found[1] / 200 < 0.65
