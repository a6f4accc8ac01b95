"""What Gymnasium expects of every vector environment, beside its own `SyncVectorEnv`."""

import numpy as np
import pytest

from likeus import InputError, rl

gymnasium = pytest.importorskip("gymnasium")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize(
        ("task", "values"),
        [("prisoners-dilemma", {"continuation": 0.6}), ("stag-hunt-grid", {"rounds": 4})],
    ),
]


def both(task, values, mode):
    together = rl.vector_env(task, 3, "uniform", set=values, autoreset_mode=mode)
    single = [lambda: rl.gym_env(task, "uniform", set=values)]
    return together, gymnasium.vector.SyncVectorEnv(single * 3, autoreset_mode=mode)


def test_the_last_observation_and_info_come_with_a_restart(task, values):
    together, alone = both(task, values, "SameStep")
    together.reset(seed=1), alone.reset(seed=1)
    endings = 0
    for actions in np.random.default_rng(0).integers(2, size=(9, 3)):
        (_, _, ended, _, ours), theirs = together.step(actions), alone.step(actions)[4]
        assert ("final_info" in ours) == ended.any()
        for game in np.flatnonzero(ended):
            endings += 1
            np.testing.assert_equal(ours["final_obs"][game], theirs["final_obs"][game])
            np.testing.assert_equal(ours["_final_info"], theirs["_final_info"])
            own, other = ours["final_info"], theirs["final_info"]
            np.testing.assert_equal(own["_action_mask"], other["_action_mask"])
            np.testing.assert_equal(own["action_mask"][game], other["action_mask"][game])
    assert endings >= 6


def test_a_game_whose_seed_is_none_goes_on_to_its_next_episode(task, values):
    together, alone = both(task, values, "NextStep")
    together.reset(seed=[None, 1, None])
    for seeds in ([4, 5, 6], [None, 5, None], [7, None, None]):
        np.testing.assert_equal(together.reset(seed=seeds)[0], alone.reset(seed=seeds)[0])
        for actions in np.random.default_rng(0).integers(2, size=(3, 3)):
            np.testing.assert_equal(together.step(actions)[:4], alone.step(actions)[:4])
    with pytest.raises(InputError, match="one for each of the 3 games"):
        together.reset(seed=[None, 1])
