"""Every game is an environment, in each of its roles."""

import numpy as np
import pytest

from likeus import rl
from likeus.games import Tree

pytest.importorskip("gymnasium")
pytest.importorskip("pettingzoo")


@pytest.mark.slow
def test_a_learner_is_paid_what_the_table_says(any_game):
    name, parameters = any_game
    random = np.random.default_rng(0)
    roles = dict.fromkeys(rl.gym_env(name, "uniform", set=parameters).task.roles)
    for role in roles:
        env = rl.gym_env(name, "uniform", role=role, set=parameters)
        for seed in range(2):
            (seen, info), earned, ended = env.reset(seed=seed), 0, False
            while not ended:
                assert seen in env.observation_space
                action = random.choice(np.flatnonzero(info["action_mask"]))
                seen, reward, ended, _, info = env.step(action)
                earned += reward
            rows = env.decisions()
            assert rows["choice"].null_count() == 0
            if len(own := rows.filter(seat=env.task.roles.index(role))):
                assert earned == pytest.approx(own["outcome_payoff"].sum())


@pytest.mark.slow
def test_all_seats_can_learn_at_once(any_game):
    from pettingzoo.test import parallel_api_test

    name, parameters = any_game
    parallel_api_test(rl.parallel_env(name, set=parameters), num_cycles=12)


@pytest.mark.parametrize("name", ["holt-laury", "alternating-offers", "first-price-auction"])
def test_games_of_several_stages_go_together(name):
    batch = rl.vector_env(name, 3, "uniform")
    _, info = batch.reset(seed=0)
    endings = 0
    for _ in range(12):
        _, _, ended, _, info = batch.step(info["action_mask"].argmax(axis=1))
        endings += ended.sum()
    assert endings >= 3


def test_a_bidder_observes_their_own_value():
    env = rl.gym_env("first-price-auction", "fixed:0")
    value = env.reset(seed=3)[0][env.observation_names.index("seen_value")]
    assert env.step(1)[1] == value - 1


def test_a_rare_move_has_its_actions():
    nodes = {
        "luck": {"chance": {"x": 0.9999, "y": 0.0001}, "moves": {"x": "usual", "y": "rare"}},
        "usual": {"player": "me", "moves": {"a": [0], "b": [1]}},
        "rare": {"player": "me", "moves": {"c": [0], "d": [1]}},
    }
    env = rl.gym_env(Tree(player_names=["me"], nodes=nodes), "uniform")
    assert env.action_labels == ("a", "b", "c", "d")
    assert "item=rare" in env.observation_names
