"""Seen numbers and traits shift a fitted proxy as they shifted the people."""

import numpy as np
import polars as pl
import pytest

import likeus
from likeus.proxies.population.latent.spline import NumberSpline


def means(rows, standin):
    predicted = likeus.predict(rows.with_columns(choice=None), standin)
    pairs = zip(predicted["options"], predicted["probs"], strict=True)
    return np.array([options.cast(float).dot(probs) for options, probs in pairs])


def ratings(prices, truth, people=120):
    """Each person rates the items a and b twice, at random prices."""
    random = np.random.default_rng(0)
    price, item = random.choice(prices, (people, 4)), np.tile(list("abab"), (people, 1))
    score = truth(price, item) + random.normal(0, 0.5, (people, 1))
    score += random.normal(0, 0.7, score.shape)
    return pl.DataFrame(
        {
            "person": np.repeat(range(people), 4),
            "task": "shop",
            "item": item.ravel(),
            "seen_price": price.ravel(),
            "choice": score.round().clip(0, 10).astype(int).ravel(),
        }
    )


def asked(prices, item="a"):
    prices = np.array(prices, dtype=float)
    people = [f"new-{n}" for n in range(len(prices))]
    return pl.DataFrame({"person": people, "task": "shop", "item": item, "seen_price": prices})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("proxy", "prices"), [("population", [2, 8]), ("learned", [2, 8]), ("auto", [2, 5, 8])]
)
def test_a_number_is_interpolated_and_its_trend_goes_on(proxy, prices, tmp_path):
    likeus.fit(ratings(prices, lambda price, _: 7.5 - price / 2), proxy, out=tmp_path / "a.likeus")
    at = np.array([1, 2, 3.5, 5, 7.5, 8, 8.5, 10, 1e9, 1e12])
    found = means(asked(at), tmp_path / "a.likeus")
    assert (np.diff(found[:8]) < 0).all()
    assert found[1:6] == pytest.approx(7.5 - at[1:6] / 2, abs=0.4)
    assert found[7] > found[8] == pytest.approx(found[9])


@pytest.mark.slow
def test_a_bend_is_followed_in_prediction_and_in_play():
    standin = likeus.fit(ratings([1, 3, 5, 7], lambda p, _: 7 - abs(p - 5)), "population")
    assert means(asked([1, 2, 4, 5, 6, 7]), standin) == pytest.approx([3, 4, 6, 7, 6, 5], abs=0.3)
    played = likeus.simulate("shop", standin, people=500)
    by_price = played.group_by("seen_price").agg(pl.col("choice").cast(float).mean())
    assert by_price.sort("seen_price")["choice"].to_list() == pytest.approx([3, 5, 7, 5], abs=0.3)


@pytest.mark.slow
def test_each_item_may_have_its_own_slope():
    table = ratings(
        [2, 5, 8], lambda price, item: 5 + np.where(item == "a", 1, -1) * (price - 5) / 2
    )
    standin = likeus.fit(table, "population")
    assert means(asked([3, 7]), standin) == pytest.approx([4, 6], abs=0.3)
    assert means(asked([3, 7], "b"), standin) == pytest.approx([6, 4], abs=0.3)


def test_counts_at_a_few_prices_say_what_lies_between():
    table = pl.DataFrame(
        {
            "person": "all",
            "task": "shop",
            "item": "a",
            "seen_price": [2, 2, 4, 4, 6, 6],
            "choice": [1, 0] * 3,
            "weight": [180, 20, 100, 100, 20, 180],
        }
    )
    found = means(asked([2, 3, 4, 5, 6]), likeus.fit(table))
    # On a probit line through 0.9 and 0.5, halfway is 0.74.
    assert found == pytest.approx([0.9, 0.74, 0.5, 0.26, 0.1], abs=0.05)


def test_no_knot_is_one_persons_value():
    rows = pl.DataFrame({"seen_x": [1.0, 1, 1, 2, 2, 50]})
    number = NumberSpline.learn(rows, "seen_x", np.arange(6), np.ones(6))
    assert np.array(number.knots) * number.spread + number.centre == pytest.approx([1, 18], 1e-4)


@pytest.mark.parametrize("column", ["trait_gender", "condition"])
def test_a_strong_effect_in_a_small_pilot_is_kept(column):
    given = 5 * np.random.default_rng(0).normal([8, 2.5] * 15, 1.5).round().clip(0)
    table = pl.DataFrame({"person": range(30), column: ["f", "m"] * 15, "choice": given})
    found = means(table.head(2), likeus.fit(table, "population"))
    assert found == pytest.approx(given.reshape(-1, 2).mean(axis=0), abs=2.5)


@pytest.mark.slow
def test_the_numbers_of_recurring_items_do_no_harm_to_a_later_visit(real_data):
    rows = likeus.data("social-preferences").with_columns(task=pl.lit("plain table"))
    rows = rows.select(pl.exclude("^trait_.*$"))

    def loss(rows):
        is_tested, later = pl.col("person").cast(int) % 5 == 0, pl.col("episode") == 2
        tested, standin = rows.filter(is_tested), likeus.fit(rows.filter(~is_tested), "population")
        blank = tested.with_columns(choice=pl.when(~later).then("choice"))
        chance = likeus.predict(blank, standin).filter(later)["probs"].list.first().to_numpy()
        return -np.log(np.where(tested.filter(later)["choice"] == "X", chance, 1 - chance)).mean()

    assert loss(rows) < loss(rows.drop(pl.selectors.matches("^seen_.*_[xy]$")))
