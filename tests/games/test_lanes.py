"""Minds run side by side, against NumPy and against the same minds run one at a time."""

import math

import numpy as np
import polars as pl
import pytest
from numba import njit

import likeus
from likeus.core.decisions import Decisions
from likeus.domains.games.minds import lanes
from likeus.domains.games.minds.model import GAME_MINDS


def test_exp_and_log_are_exact_to_the_last_digits():
    @njit
    def apply(arrays):
        given, exps, logs = lanes.opened(arrays)
        for i in range(len(given)):
            exps[i] = math.exp(given[i])
            logs[i] = math.log(exps[i])

    given = np.concatenate([np.linspace(-590, 590, 4000), np.linspace(-1, 1, 4000)])
    exps, logs = lanes.blank(1000), lanes.blank(1000)
    apply((lanes.dealt(given, 0), exps, logs))
    np.testing.assert_allclose(lanes.numbers(exps).ravel(), np.exp(given), rtol=2e-13)
    np.testing.assert_allclose(lanes.numbers(logs).ravel(), given, rtol=1e-13, atol=1e-15)


@pytest.mark.parametrize(
    ("task", "settings", "first_round"),
    [
        ("prisoners-dilemma", {"rounds": 3, "episodes": 2}, 1),
        ("public-goods", {"rounds": 4}, 1),
        ("prisoners-dilemma", {"rounds": 5}, 3),
        ("trust", {}, 1),
    ],
)
def test_many_minds_at_once_are_each_mind_alone(task, settings, first_round):
    rows = likeus.simulate(task, "uniform", people=8, set=settings)
    decisions = Decisions.of(rows.filter(pl.col("round").fill_null(1) >= first_round))
    # Not a whole number of groups of lanes.
    minds = GAME_MINDS.values(np.random.default_rng(0).standard_normal((19, 25)))
    alone = np.empty((len(decisions), len(minds)))
    for positions, situations in decisions.situations():
        for j in range(len(minds)):
            chances = GAME_MINDS.act(situations, minds, np.full(len(positions), j))
            alone[positions, j] = chances[np.arange(len(positions)), decisions.answers[positions]]
    expected = [np.log(alone[decisions.who == person]).sum(axis=0) for person in range(8)]
    found = GAME_MINDS.likelihood(decisions.past.history, np.arange(8))(minds)
    np.testing.assert_allclose(found, expected, rtol=1e-5)
