"""The shipped population in games that users brought, within bounds that any good fit keeps."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import likeus
from likeus.domains.games.minds.model import GAME_MINDS
from likeus.engine.standin import stand_in
from likeus.games import Game, Move, Options
from likeus.scoring.left_out import coverage

VOLUNTEER = f"{Path(__file__).parents[3] / 'examples' / 'volunteer.py'}:Volunteer"


def chances(proxy="population", **row):
    asked = pl.DataFrame([{"person": "new", "choice": None} | row])
    return likeus.predict(asked, proxy)["probs"][0].to_numpy()


def test_most_gamble_to_avoid_a_large_sure_loss():
    # Kahneman and Tversky (1979) found 92%.
    assert chances(task="lottery", seen_a="[[1,-3000]]", seen_b="[[0.8,-4000],[0.2,0]]")[1] > 0.6


def test_the_ends_of_a_beauty_contest_are_rare():
    guesses = chances(task="beauty-contest", seen_multiplier=0.5)
    assert guesses[0] < 0.1
    assert guesses[100] < 0.05
    assert 15 < guesses @ np.arange(101) < 45


class Favour(Game):
    """The first player moves twice, and the second does best by matching the first move."""

    name = "favour"

    @property
    def roles(self):
        return ("first", "second")

    @property
    def stages(self):
        return [
            Move("lead", Options.span(0, 1), by="first"),
            Move("follow", Options.span(0, 1), by="second"),
            Move("tip", Options.span(0, 3), by="first"),
        ]

    def payoffs(self, play):
        met = 10 * (play["lead"] == play["follow"])
        return np.column_stack([3 + met - play["tip"], met + play["tip"]])

    def rules(self, role):
        return "You each get 10 points if the second matches the first, who may then tip."


def test_a_second_mover_responds_in_a_game_of_ones_own():
    rows = likeus.simulate(Favour(), people=400)
    first, second = rows.filter(role="first"), rows.filter(role="second")
    assert first["item"].value_counts().sort("item").rows() == [(None, 200), ("tip", 200)]
    follows = dict(second.group_by("seen_lead").agg(pl.col("choice").cast(float).mean()).rows())
    assert follows[1] - follows[0] > 0.6


def test_fewer_volunteer_in_a_larger_group():
    pair, crowd = (
        (likeus.simulate(VOLUNTEER, people=3000, set={"group_size": n})["choice"] != "wait").mean()
        for n in (2, 10)
    )
    assert pair > crowd + 0.1


@pytest.mark.slow
def test_a_pool_is_the_population_with_its_shift(tmp_path):
    usual = stand_in("population").proxy.mixture(GAME_MINDS)
    shift = usual.model.pool_shifts()["public-goods-360"]
    pool = stand_in("population:public-goods-360").proxy.mixture(GAME_MINDS)
    np.testing.assert_allclose(np.median(pool.scores - usual.scores, axis=0), shift, atol=1e-5)
    pooled = chances("population:public-goods-360", task="public-goods")
    assert np.abs(pooled - chances(task="public-goods")).sum() > 0.02
    stand_in("population:public-goods-360").save(tmp_path / "pool.likeus")
    np.testing.assert_allclose(
        chances(tmp_path / "pool.likeus", task="public-goods"), pooled, atol=1e-3
    )


def test_a_pool_is_not_validated_by_other_peoples_answers():
    assert likeus.simulate("dictator", people=2)["task_validated"].all()
    rows = likeus.simulate("dictator", people=2, proxy="population:public-goods-360")
    assert not rows["task_validated"].any()


def test_a_mistyped_pool_is_named():
    with pytest.raises(ValueError, match=r"no pool 'public-goods-36'.*public-goods-360"):
        stand_in("population:public-goods-36")


@pytest.mark.parametrize("kind", ["distance", "effect"])
def test_the_stated_error_covers_families_that_it_was_built_without(kind):
    shares = coverage(GAME_MINDS.left_out)[f"{kind}_covered"].drop_nulls()
    assert len(shares) >= 8
    assert shares.mean() >= 0.9
