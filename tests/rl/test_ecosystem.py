"""Gymnasium's registry, pickling, and the names of observations."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from likeus import rl

gymnasium = pytest.importorskip("gymnasium")
pytest.importorskip("pettingzoo")
OWN = f"{Path(__file__).parents[2] / 'examples' / 'volunteer.py'}:Volunteer"
TASKS = [
    ("stag-hunt-grid", {}),
    ("prisoners-dilemma", {"rounds": 3}),
    ("persuasion", {"reviews": "generated"}),
]


def opening(env):
    """Of any of the three kinds of environment."""
    first = env.reset(seed=3)[0]
    if isinstance(first, dict):
        return first, env.step(dict.fromkeys(first, 1))[:3]
    return first, env.step(np.ones(first.shape[:-1], dtype=np.int64)[()])[:3]


@pytest.mark.slow
@pytest.mark.parametrize(("task", "values"), TASKS)
def test_made_and_pickled_environments_go_as_the_plain_ones(task, values):
    name = f"likeus/{task}-v0"
    for plain, made in (
        (rl.gym_env(task, set=values), gymnasium.make(name, set=values)),
        (rl.vector_env(task, 2, set=values), gymnasium.make_vec(name, 2, set=values)),
        (rl.parallel_env(task, set=values), rl.parallel_env(task, set=values)),
    ):
        np.testing.assert_equal(opening(made), expected := opening(plain))
        np.testing.assert_equal(opening(pickle.loads(pickle.dumps(made))), expected)
        seen, names = expected[0], plain.observation_names
        for agent in seen if isinstance(seen, dict) else ():
            assert len(set(names[agent])) == len(seen[agent])
        assert isinstance(seen, dict) or len(set(names)) == seen.shape[-1]


@pytest.mark.slow
def test_your_own_game_reaches_a_process_that_never_loaded_it():
    env = gymnasium.make("likeus/task-v0", task=OWN, teammate="fixed:wait").unwrapped
    opening(env)
    code = "import pickle, sys; e = pickle.load(sys.stdin.buffer); e.reset(); print(e.step(1)[1])"
    done = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(env), capture_output=True
    )
    assert done.stdout.strip() == b"6.0", done.stderr.decode()


def test_the_grids_names_are_in_the_order_of_its_numbers():
    env = rl.gym_env("stag-hunt-grid", "hunter:closest", set={"layout": "a1 d1 a2 e5 b2"})
    env.reset(seed=0)
    seen = env.step(env.action_labels.index("right"))[0]
    seen = dict(zip(env.observation_names, seen, strict=True))
    expected = {"row": -1, "col": -0.5, "rounds_left": 0.95, "own_moved_right": 1}
    expected |= {"stag1_down": 0.5, "stag1_right": -0.5, "hare1_down": 0.5, "hare1_right": 0}
    assert {name: seen[name] for name in expected} == pytest.approx(expected)
