import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

import likeus
from likeus.stats.estimates import CellAnswers, difference, mean


def independent(answers, predictions):
    return CellAnswers(answers, predictions, np.arange(len(answers)), np.ones(len(answers)))


def people(seed=0, count=1200, quality=0.9):
    """Two arms, 3 apart. `guess` follows the answer as closely as `quality` says, 5 too high."""
    rng = np.random.default_rng(seed)
    taste, noise, other = rng.normal(size=(3, count))
    treated = np.arange(count) % 2
    return pl.DataFrame(
        {
            "person": np.arange(count),
            "condition": np.where(treated, "nudge", "control"),
            "choice": np.round(20 + 3 * treated + 4 * taste + noise, 2),
            "guess": 25 + 4 * (quality * taste + np.sqrt(1 - quality**2) * other),
        }
    )


def guesses(rows):
    return rows.with_columns(choice="guess").drop("guess")


def row(table, quantity, condition):
    return table.filter(quantity=quantity, condition=condition).row(0, named=True)


@pytest.mark.slow
@pytest.mark.parametrize("quality", [0.9, 0.5, 0.0, -0.7])
def test_agrees_with_ppi_python(quality):
    from ppi_py import ppi_mean_ci

    rows = people(count=8000, quality=quality).filter(condition="control")
    y, f = rows["choice"].to_numpy(), rows["guess"].to_numpy()
    low, high = (end.item() for end in ppi_mean_ci(y[:800], f[:800], f[800:], alpha=0.05))
    found = likeus.estimate(rows[:800], guesses(rows)).row(0, named=True)
    assert (found["low"], found["high"]) == pytest.approx((low, high), abs=0.03 * (high - low))


def test_people_alone_are_the_textbook_intervals():
    rows = people()[:50]
    table = likeus.estimate(rows, guesses(people()))
    a, b = (rows.filter(condition=name)["choice"] for name in ("nudge", "control"))
    for found, test in (
        (row(table, "mean", "nudge"), stats.ttest_1samp(a, 0)),
        (row(table, "effect", "nudge"), stats.ttest_ind(a, b, equal_var=False)),
    ):
        assert (found["alone_low"], found["alone_high"]) == pytest.approx(
            tuple(test.confidence_interval())
        )
        assert found["worth"] > found["people"]


@pytest.mark.slow
@pytest.mark.parametrize("quality", [0.9, 0.0, -0.7])
def test_small_pilots_are_covered_and_never_wider(quality):
    rng = np.random.default_rng(1)
    covered = 0
    for _ in range(1000):
        taste, noise, other = rng.normal(size=(3, 100))
        y = np.where(np.arange(100) < 20, taste + noise / 2, np.nan)
        sample = independent(y, 2 + quality * taste + np.sqrt(1 - quality**2) * other)
        found = mean(sample)
        covered += found.low < 0 < found.high
        assert found.width <= mean(sample.alone()).width
    assert 930 <= covered <= 970


def test_repeating_a_persons_answer_adds_no_precision():
    rows = people()
    thrice = pl.concat(rows.with_columns(round=n) for n in (1, 2, 3))
    once = likeus.estimate(rows[:60], guesses(rows))
    again = likeus.estimate(thrice.filter(pl.col("person") < 60), guesses(thrice))
    assert again["low"].to_list() == pytest.approx(once["low"].to_list())


def test_a_group_counts_once():
    rows = people()[:40].drop("condition")
    twins = pl.concat([rows, rows.with_columns(pl.col("person") + 40)])
    twins = twins.with_columns(group=pl.col("person") % 40)
    found = likeus.estimate(twins, guesses(twins))
    expected = stats.ttest_1samp(rows["choice"], 0).confidence_interval()
    assert (found["low"][0], found["high"][0]) == pytest.approx(tuple(expected))


def test_within_people_effects_are_paired():
    rng = np.random.default_rng(0)
    before = rng.normal(size=15) * 10
    after = before + rng.normal(1, 1, 15)
    nothing = np.full(15, np.nan)
    found = difference(independent(after, nothing), independent(before, nothing))
    expected = stats.ttest_rel(after, before).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(expected))


def test_weighted_rows_are_counts_and_unanimity_keeps_an_interval():
    tally = pl.DataFrame(
        {"person": "all", "condition": ["a", "a", "b"], "choice": ["yes", "no", "no"]}
    ).with_columns(weight=pl.Series([30, 70, 20]))
    table = likeus.estimate(tally, tally).filter(option="yes")
    for name, (k, n) in {"a": (30, 100), "b": (0, 20)}.items():
        found = row(table, "mean", name)
        wilson = stats.binomtest(k, n).proportion_ci(method="wilson")
        assert (found["value"], found["people"]) == (pytest.approx(k / n), n)
        assert (found["low"], found["high"]) == pytest.approx(tuple(wilson), abs=0.002)


class Echo(likeus.Proxy):
    """Repeats the person's last answer, and without one says 90."""

    def predict(self, situations):
        last = situations.past.latest(situations.past.history.rows)["choice"].fill_null("90")
        return np.eye(len(situations.options))[situations.options.find(last)]


def test_predictions_that_saw_earlier_answers_are_set_aside():
    rows = pl.concat(people(count=300).with_columns(round=n) for n in range(4)).select(
        "person",
        "round",
        task=pl.lit("dictator"),
        choice=pl.when(pl.col("person") < 40).then(pl.col("choice").round()),
    )
    with pytest.warns(likeus.LikeusWarning, match="900 of 1,200 predictions are set aside"):
        found = likeus.estimate(rows, likeus.predict(rows, Echo())).row(0, named=True)
    assert found["value"] == found["alone_value"]
    assert found["note"] == "all alike"


def test_earlier_answers_that_everyone_gave_may_be_used():
    everyone = people(count=600).select("person", choice=pl.col("choice").round())
    earlier = everyone.with_columns(task=pl.lit("bomb-risk"))
    later = pl.concat(
        everyone.with_columns(
            task=pl.lit("dictator"),
            round=n,
            choice=pl.when(pl.col("person") < 40).then(pl.col("choice") + pl.col("person") % 3),
        )
        for n in (1, 2)
    )
    predicted = likeus.predict(pl.concat([earlier, later], how="diagonal"), Echo())
    with pytest.warns(likeus.LikeusWarning, match="600 of 1,800"):
        found = likeus.estimate(later, predicted).row(0, named=True)
    assert found["low"] < everyone["choice"].mean() + 1 < found["high"]
    assert found["worth"] > 100


def test_the_output_of_predict_helps_with_shares(cli, tmp_path):
    rng = np.random.default_rng(0)
    chance = rng.choice([0.05, 0.95], 1000)
    rows = pl.DataFrame(
        {
            "id": np.arange(1000),
            "vote": np.where(rng.random(1000) < chance, "yes", "no"),
            "options": '["yes", "no"]',
            "probs": [json.dumps([p, 1 - p]) for p in chance],
        }
    ).with_columns(vote=pl.when(pl.col("id") < 80).then("vote"))
    rows.write_csv(both := tmp_path / "both.csv")
    flags = ["--person", "id", "--choice", "vote", "--json", tmp_path / "out.json"]
    status, out, _ = cli("estimate", both, "--predictions", both, *flags)
    saved = json.loads((tmp_path / "out.json").read_text())
    assert (status, saved["format"]) == (0, 1)
    assert "share yes" in out
    assert saved["estimates"][0]["low"] < 0.5 < saved["estimates"][0]["high"]
    assert saved["estimates"][0]["worth"] > 80


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (pl.col("person") + 5000, "no match"),
        (pl.col("choice") + 4 * (pl.col("person") >= 100), "unlike"),
        (pl.when(pl.col("person") < 100).then("choice"), "nobody else"),
    ],
)
def test_unusable_predictions_leave_the_people_alone(change, note):
    with pytest.warns(likeus.LikeusWarning, match="answers alone"):
        table = likeus.estimate(people()[:100], guesses(people()).with_columns(change))
    assert table["low"].equals(table["alone_low"])
    assert row(table, "mean", "control")["note"] == note


def test_a_copy_of_the_answers_is_noticed():
    with pytest.warns(likeus.LikeusWarning, match="own answers"):
        likeus.estimate(people()[:60], people())


def test_bad_input_is_explained():
    rows = people()
    with pytest.raises(likeus.InputError, match="Did you mean 'control'"):
        likeus.estimate(rows[:50], guesses(rows), baseline="contrl")
    with pytest.raises(likeus.InputError, match="which condition"):
        likeus.estimate(rows[:50], guesses(rows).drop("condition"))
    lopsided = rows.with_columns(options=pl.lit(["1", "2"]), probs=pl.lit([0.5, 0.9]))
    with pytest.raises(likeus.InputError, match="summing to 1"):
        likeus.estimate(rows[:50], lopsided)
