"""Simulated panels, whose people and twins follow known rules."""

import numpy as np
import polars as pl
import pytest

import likeus
from likeus.core.decisions import Decisions
from likeus.engine.evaluate.diagnostics import TwinCases
from likeus.proxies.calibrated.calibration import shipped

SEVEN = [*range(1, 8)]


def rating(scores):
    return np.clip(np.round(4 + 1.4 * scores), 1, 7)


def panel(people=500, pilot=0, twin_noise=1.5, seed=0):
    """`new` follows a taste that the earlier answers show, and a trait that twins ignore."""
    random = np.random.default_rng(seed)
    taste, age = random.normal(size=(2, people))
    base = {"person": np.arange(people), "trait_age": 45 + 12 * age}

    def asked(task, item, truth, twin):
        guess = rating((twin + random.normal(0, twin_noise, people)) / np.hypot(1, twin_noise))
        truth = rating(truth + random.normal(0, 0.5, people))
        return pl.DataFrame(base | {"task": task, "item": item, "truth": truth, "guess_x": guess})

    earlier = [asked("earlier", f"q{n}", 0.8 * taste, taste) for n in range(8)]
    rows = pl.concat([*earlier, asked("later", "new", 0.6 * taste + 0.6 * age, taste)])
    shown = (pl.col("task") == "earlier") | (pl.col("person") < pilot)
    return rows.with_columns(choice=pl.when(shown).then("truth"), options=pl.lit(SEVEN))


def predicted(rows, fitted):
    found = likeus.predict(rows, fitted)
    found = found.with_columns(mean=(pl.col("options") * pl.col("probs")).list.sum())
    return found.filter(pl.col("choice").is_null())


def correlation(rows, name="mean"):
    return rows.select(pl.corr(name, "truth")).item()


@pytest.mark.slow
def test_earlier_answers_improve_on_the_twin_and_a_pilot_on_both():
    alone, piloted = (predicted(rows, likeus.fit(rows)) for rows in (panel(), panel(pilot=60)))
    assert correlation(alone) > correlation(alone, "guess_x") + 0.1
    assert correlation(piloted) > correlation(alone) + 0.2
    slope = piloted.select(pl.cov("mean", "truth") / pl.col("mean").var()).item()
    assert slope == pytest.approx(1, abs=0.25)


@pytest.mark.slow
def test_telling_people_apart_keeps_the_calibrated_shares():
    rows = panel()
    found = predicted(rows, likeus.fit(rows))
    guesses = np.bincount(found["guess_x"].cast(int) - 1) / len(found)
    expected = shipped().spread(guesses[None], likeus.Options.of(SEVEN))[0]
    assert np.mean(found["probs"].to_list(), axis=0) == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("agrees", "least", "most"), [(True, 0.85, 1), (False, 0.25, 0.42)])
def test_a_pilot_shows_how_far_to_follow_a_guess_with_no_order(agrees, least, most):
    random = np.random.default_rng(1)
    truth, other = random.choice(["tea", "cola", "milk"], (2, 400))
    rows = pl.DataFrame(
        {"person": range(400), "truth": truth, "guess_x": truth if agrees else other}
    )
    rows = rows.with_columns(choice=pl.when(pl.col("person") < 100).then("truth"))
    found = likeus.predict(rows, likeus.fit(rows)).slice(100)
    own = [p[o.index(g)] for o, p, g in found.select("options", "probs", "guess_x").rows()]
    assert least < np.mean(own) < most


@pytest.mark.slow
def test_a_question_leans_on_an_earlier_one_that_is_worded_alike():
    random = np.random.default_rng(2)
    words = [
        " ".join("".join(random.choice([*"abcdefgh"], 6)) for _ in range(6)) for _ in range(60)
    ]
    scores = random.normal(size=(60, 300))
    scores = np.vstack([scores, 0.7 * scores[0] + 0.7 * random.normal(size=300)])
    rows = pl.DataFrame(
        {
            "person": np.tile(np.arange(300), 61),
            "item": np.repeat(np.arange(61), 300),
            "seen_question": np.repeat([*words, words[0] + " again"], 300),
            "truth": rating(scores).ravel(),
        }
    ).with_columns(choice=pl.when((pl.col("item") < 60) | (pl.col("person") < 25)).then("truth"))
    worded, plain = (
        correlation(predicted(own, likeus.fit(own, "panel")))
        for own in (rows, rows.drop("seen_question"))
    )
    assert worded > plain + 0.1


@pytest.mark.slow
def test_a_prediction_sees_no_later_row_and_survives_saving(tmp_path):
    rows = panel(120, pilot=120)
    fitted = likeus.fit(rows, out=(saved := tmp_path / "panel.likeus"))
    before = np.array(likeus.predict(rows, fitted)["probs"].to_list())
    changed = rows.with_columns(choice=pl.when(pl.col("item") >= "q4").then(1).otherwise("choice"))
    after = np.array(likeus.predict(changed, saved)["probs"].to_list())
    assert after[: 5 * 120] == pytest.approx(before[: 5 * 120])
    assert np.abs(after[5 * 120 :] - before[5 * 120 :]).max() > 0.1


@pytest.mark.slow
@pytest.mark.parametrize("one_task", [False, True])
def test_estimate_says_what_the_twins_are_worth(one_task, recwarn):
    rows = panel(1500, twin_noise=0.5)
    rows = rows.with_columns(task=pl.lit("all")) if one_task else rows
    predictions = likeus.predict(rows, likeus.fit(rows)).filter(item="new")
    assert not [w for w in recwarn if "Do not score" in str(w.message)]
    answers = rows.filter(item="new").head(150).with_columns(choice="truth")
    (found,) = likeus.estimate(answers, predictions=predictions).to_dicts()
    assert found["note"] is None
    assert 20 < found["worth"] < 150


def test_the_controls_of_diagnose_take_a_persons_guesses_too():
    rows = panel(6, pilot=6).with_columns(guess_x="person").cast({"options": pl.List(pl.String)})
    decisions = Decisions.of(rows)
    cases = TwinCases.of(decisions, decisions.rows["task"] == "later", reorder=False)
    swapped = cases.swapped().targets
    assert swapped["guess_x"].to_list() == [1, 2, 3, 4, 5, 0]
    assert cases.shortened(0).targets["guess_x"].count() == 0
    assert cases.shortened(0.5).targets["guess_x"].count() == 6
