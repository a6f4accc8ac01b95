import numpy as np
import pytest

import likeus
from benchmarks.staghunt.plain import PlainHunt
from likeus import rl
from likeus.core.seeding import keyed, uniform
from likeus.engine.rl.seats import episode_key, person_keys
from likeus.engine.standin import StandIn, stand_in

gymnasium = pytest.importorskip("gymnasium")
TASK = "stag-hunt-grid"


def stream(key):
    """The draws that the compiled game takes from a key: SplitMix64, applied again and again."""
    state = int(key[0])
    while True:
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        state = (state ^ state >> 27) * 0x94D049BB133111EB % 2**64
        state ^= state >> 31
        yield (state >> 11) / 2**53


class Uncompiled(likeus.Proxy):
    """Hides what a proxy is, so that it must play through tables."""

    def __init__(self, name):
        self.players = stand_in(name).proxy.players


@pytest.mark.slow
def test_the_batch_equals_plain_python_step_by_step():
    games, rewards = 12, []
    batch = rl.vector_env(TASK, games, "hunter:follow_stag", set={"preset": "crowd"})
    seen, _ = batch.reset(seed=5)
    plain, keys = [PlainHunt() for _ in range(games)], [episode_key(5 + i) for i in range(games)]
    for game, key, expected in zip(plain, keys, seen, strict=True):
        game.draw = stream(keyed(key, 0)).__next__
        assert game.reset() == pytest.approx(expected, abs=1e-5)
    for number, actions in enumerate(np.random.default_rng(0).integers(5, size=(60, games)), 1):
        seen, reward, ended, *_ = batch.step(actions)
        for i, (game, key) in enumerate(zip(plain, keys, strict=True)):
            game.draw = stream(keyed(key, number)).__next__
            game.partner_draw = uniform(keyed(person_keys(key, 1), number - 1)).item
            observation, *rest = game.step(actions[i])
            assert observation == pytest.approx(seen[i], abs=1e-5)
            assert rest == [reward[i], ended[i]]
        rewards += reward.tolist()
    assert {1, 5} <= set(rewards)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("teammate", "role", "values", "mode"),
    [
        ("population", "purple", {"preset": "crowd", "rounds": 8}, "NextStep"),
        (
            "population",
            "blue",
            {"hunters": 3, "sight": 3, "size": 4, "walls": "b2", "rounds": 6},
            "SameStep",
        ),
        ("hunter:random", "purple", {"preset": "crowd", "rounds": 5, "hare_roam": 0.5}, "SameStep"),
        ("planner", "blue", {"size": 3, "partner": "nearer_prey"}, "NextStep"),
        ("hunter:nearer_prey", "purple", {"preset": "crowd", "rounds": 9}, "NextStep"),
    ],
)
def test_the_batch_equals_the_plain_environment_across_episodes(teammate, role, values, mode):
    given = {"role": role, "set": values}
    batch = rl.vector_env(TASK, 2, teammate, autoreset_mode=mode, **given)
    plain = gymnasium.vector.SyncVectorEnv(
        [lambda: rl.gym_env(TASK, Uncompiled(teammate), **given)] * 2, autoreset_mode=mode
    )
    assert (batch.reset(seed=3)[0] == plain.reset(seed=3)[0]).all()
    endings = 0
    for actions in np.random.default_rng(1).integers(5, size=(20, 2)):
        (seen, *ours, info), (expected, *theirs, told) = batch.step(actions), plain.step(actions)
        going = ~ours[1] | (mode == "SameStep")
        assert np.array_equal(ours, theirs)
        assert (seen == expected).all()
        assert (info["action_mask"] == told["action_mask"])[going].all()
        for game in np.flatnonzero(told.get("_final_obs", [])):
            assert (info["final_obs"][game] == told["final_obs"][game]).all()
        assert batch.observation_space.contains(seen)
        endings += ours[1].sum()
    assert endings >= 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("players", "values"),
    [
        ({"blue": "population"}, {"preset": "crowd", "rounds": 7}),
        ({"green": "uniform"}, {"hunters": 3, "sight": 2, "size": 3, "rounds": 9}),
        ({"purple": "hunter:closest"}, {"size": 3, "rounds": 9}),
    ],
)
def test_a_compiled_episode_equals_one_that_is_played_through_tables(players, values):
    def played(players):
        env = rl.parallel_env(TASK, players, set=values, render_mode="ansi")
        random, told = np.random.default_rng(2), []
        for seed in (0, None):
            told.append(env.reset(seed=seed))
            while env.agents:
                told += [env.render(), env.step({a: random.integers(5) for a in env.agents})]
        return told

    through_tables = played({role: Uncompiled(name) for role, name in players.items()})
    np.testing.assert_equal(played(players), through_tables)


def test_a_compiled_episode_gives_its_rows_at_any_point():
    envs = [
        rl.gym_env(TASK, p, set={"preset": "crowd"}) for p in ("planner", Uncompiled("planner"))
    ]
    for env in envs:
        env.reset(seed=1)
    for actions in ([1, 4], [3, 0, 0]):
        for env in envs:
            for action in actions:
                env.step(action)
        assert envs[0].decisions().equals(envs[1].decisions())
    assert envs[0].decisions().height == 10


@pytest.mark.parametrize("actions", [[0, 5], [-1, 0], [0], [0.0, 1.0]])
def test_the_batch_refuses_actions_that_are_not_moves(actions):
    batch = rl.vector_env(TASK, 2, "uniform")
    batch.reset(seed=0)
    with pytest.raises(likeus.InputError, match="from 0 to 4"):
        batch.step(actions)


@pytest.mark.slow
def test_a_slow_proxy_is_distilled_into_one_that_the_batch_can_play(tmp_path):
    class Downward(likeus.Proxy):
        def predict(self, situations):
            liking = [9.0 if label == "down" else 1.0 for label in situations.options.labels]
            return np.tile(np.array(liking) / sum(liking), (len(situations), 1))

    with pytest.raises(likeus.InputError, match="distil"):
        rl.vector_env(TASK, 2, Downward())
    rl.distil(TASK, Downward(), games=30, set={"rounds": 5}, out=tmp_path / "copy.likeus")
    rows = likeus.simulate(TASK, "uniform", people=20, seed=9, set={"rounds": 3})
    copied, taught = (
        np.concatenate(likeus.predict(rows, proxy)["probs"].to_list())
        for proxy in (tmp_path / "copy.likeus", Downward())
    )
    assert abs(copied - taught).mean() < 0.02
    rl.vector_env(TASK, 2, tmp_path / "copy.likeus").reset()


@pytest.mark.slow
def test_a_trained_teammate_beats_chance_and_survives_saving(tmp_path):
    pytest.importorskip("stable_baselines3")
    from likeus.domains.staghunt.data.crowd import CROWD
    from likeus.domains.staghunt.proxies.policies import Script
    from likeus.domains.staghunt.rl.batch import tally

    def reward(agent):
        return tally(CROWD, [Script("random"), agent], keyed(0, np.arange(100)))["reward"][
            :, 1
        ].mean()

    trained = rl.train(
        CROWD, "hunter:random", reward="own", steps=150_000, out=tmp_path / "agent.likeus"
    )
    assert reward(StandIn.load(tmp_path / "agent.likeus").proxy) == reward(trained.proxy)
    assert reward(trained.proxy) > 1.5 * reward(Script("random"))


@pytest.mark.slow
def test_the_shortest_training_still_learns():
    pytest.importorskip("stable_baselines3")
    trained = rl.train(TASK, "hunter:random", steps=1).proxy
    # Biases start at zero.
    assert all(bias.any() for bias in trained.network.biases)


def test_frames_show_each_piece_on_its_cell(tmp_path):
    from PIL import Image

    values = {"layout": "a1 e1 c1 a5 e5", "walls": "c3"}
    env = rl.gym_env(TASK, "planner", set=values, render_mode="rgb_array")
    env.reset(seed=0)
    tiles = env.render().reshape(5, 56, 5, 56, 3).swapaxes(1, 2).reshape(25, -1)
    assert np.flatnonzero((tiles != tiles[1]).any(axis=1)).tolist() == [0, 2, 4, 12, 20, 24]
    rl.animate(TASK, "planner", set=values, out=tmp_path / "hunt.gif")
    film = Image.open(tmp_path / "hunt.gif")
    assert film.n_frames == 3
    film.seek(2)
    corners = np.array(film.convert("RGB"))[4::56, 4::56].reshape(25, 3)
    assert np.flatnonzero((corners != corners[1]).any(axis=1)).tolist() == [2, 12]
