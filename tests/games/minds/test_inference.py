"""What a mover has seen, and what it implies, in games where one answer is plainly right."""

import numpy as np
import polars as pl
import pytest

import likeus
from likeus import Options
from likeus.core.errors import InputError
from likeus.games import Chance, Game, Move

NO_YES = Options.of(["no", "yes"])
PROXIES = pytest.mark.parametrize("proxy", ["population", "hierarchy:50,3,0"])


class Own(Game):
    name = "own"

    def rules(self, role):
        return "Rules."


class Pair(Own):
    @property
    def roles(self):
        return ("first", "second")


def share_of_yes(game, proxy, where, people=200):
    rows = likeus.simulate(game, proxy, people=people, seed=1).filter(where)
    assert rows.height > 10
    return (rows["choice"] == "yes").mean()


class Herd(Pair):
    """The first knows the truth, and both are paid for naming it."""

    @property
    def stages(self):
        return [
            Chance("truth", [0, 1], private="first"),
            Move("lead", NO_YES, by="first"),
            Move("follow", NO_YES, by="second"),
        ]

    def payoffs(self, play):
        return 10.0 * np.column_stack([play[m] == play["truth"] for m in ("lead", "follow")])


@PROXIES
def test_a_move_tells_of_what_its_maker_knew(proxy):
    assert share_of_yes(Herd(), proxy, pl.col("seen_lead") == "yes") > 0.7
    assert share_of_yes(Herd(), proxy, pl.col("seen_lead") == "no") < 0.3


class Alarm(Pair):
    """The first speaks only in danger."""

    @property
    def stages(self):
        return [
            Chance("danger", [0, 1], [0.3, 0.7], private="first"),
            Move("shout", NO_YES, by="first", when=lambda play: play["danger"] == 1),
            Move("go", NO_YES, by="second"),
        ]

    def payoffs(self, play):
        return 10 + np.column_stack([0 * play["go"], play["go"] * (10 - 20 * play["danger"])])


@PROXIES
def test_silence_is_news(proxy):
    silent = (pl.col("role") == "second") & pl.col("seen_shout").is_null()
    assert share_of_yes(Alarm(), proxy, silent) > 0.7


class Majority(Own):
    """After a public vote, each is paid for naming the winner."""

    group_size: int = 15

    @property
    def stages(self):
        return [Move("vote", NO_YES), Move("winner", NO_YES)]

    def payoffs(self, play):
        won = play["vote"].mean(axis=1, keepdims=True) > 0.5
        return 10.0 * (play["winner"] == won)


@pytest.mark.slow
@PROXIES
def test_a_count_is_heeded_where_pasts_are_sampled(proxy):
    assert share_of_yes(Majority(), proxy, pl.col("seen_others_vote_yes") > 7, 300) > 0.85
    assert share_of_yes(Majority(), proxy, pl.col("seen_others_vote_yes") < 7, 300) < 0.15


class Coin(Own):
    """A hidden coin follows many hidden values, and a rare disaster can be insured against."""

    disaster: float = 0

    @property
    def roles(self):
        return (None,)

    @property
    def stages(self):
        return [
            Chance("many", range(240), hidden=True),
            Chance("coin", [0, 1], hidden=True),
            Move("call", NO_YES),
        ]

    def payoffs(self, play):
        struck = (play["many"] == 7) & (play["coin"] == 0) & (play["call"] == 0)
        return 1.0 * (play["call"] == play["coin"]) - self.disaster * struck


def test_hidden_draws_keep_their_chances():
    assert share_of_yes(Coin(), "population", True, 1000) == pytest.approx(0.5, abs=0.07)
    assert share_of_yes(Coin(disaster=5000), "population", True) > 0.6


class Rare(Pair):
    @property
    def stages(self):
        return [
            Move("demand", Options.span(0, 100)),
            Move("again", NO_YES, when=lambda play: (play["demand"] == 50).all(axis=1)),
        ]

    def payoffs(self, play):
        fits = play["demand"].sum(axis=1, keepdims=True) <= 100
        return play["demand"] * fits + 50 * np.nan_to_num(play["again"])


@pytest.mark.slow
def test_a_stage_that_random_play_seldom_reaches_is_played_and_scored(tmp_path):
    rows = likeus.simulate(Rare(rounds=2), people=200, seed=1)
    assert (rows.filter(item="again")["choice"] == "yes").mean() > 0.6
    study = tmp_path / "study.toml"
    study.write_text(f"[[tasks]]\nname = '{__file__}:Rare'\n")
    people = rows.with_columns(source=pl.lit("human"))
    card = likeus.score(people, proxy=["population"], study=study)
    assert "again" in card.scores["item"]


class Unequal(Own):
    @property
    def stages(self):
        return [Chance("coin", [0, 1], hidden=True), Move("act", NO_YES)]

    def payoffs(self, play):
        return 10 + play["act"] * np.array([10, -10])


def test_unlike_seats_need_roles():
    with pytest.raises(InputError, match="its own name in `roles`"):
        likeus.simulate(Unequal(), people=2)
