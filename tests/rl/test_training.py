"""Training on any task, checked against best responses that are known."""

import numpy as np
import polars as pl
import pytest

import likeus
from likeus import rl
from likeus.core.decisions import Decisions
from likeus.core.rulebook import Rulebook
from likeus.proxies.trained.policy import RolePolicy

pytest.importorskip("sb3_contrib")
pytestmark = pytest.mark.slow
DILEMMA = "prisoners-dilemma"
ITEM = {"name": "tea", "kind": "categorical", "text": "Tea?", "options": ["yes", "no"]}


def test_a_saved_agent_observes_what_the_learner_did(any_game):
    compare_observations(*any_game)


@pytest.mark.parametrize("name", ["centipede", "tree", "response", "trust"])
def test_so_it_does_after_a_round_in_which_it_may_have_had_no_move(name):
    compare_observations(name, {"rounds": 8})


def compare_observations(name, parameters):
    random = np.random.default_rng(0)
    env = rl.gym_env(name, "uniform", set=parameters)
    env = rl.gym_env(name, "uniform", set=parameters, role=env.task.seats[-1])
    env.interface.as_recorded = True
    policy = RolePolicy(env.action_labels, env.interface.features, None)
    (seen, info), observed, ended = env.reset(seed=0), [], False
    while not ended:
        observed.append(seen)
        seen, _, ended, _, info = env.step(random.choice(np.flatnonzero(info["action_mask"])))
    rows = env.decisions().filter(seat=env.seat).with_columns(person=pl.lit("1"))
    for positions, situations in Decisions.of(rows, Rulebook.of([env.task])).situations():
        np.testing.assert_allclose(policy.observations(situations), np.array(observed)[positions])


def test_against_tit_for_tat_it_defects_only_at_the_end(tmp_path):
    values, file = {"rounds": 3, "reward": 4, "temptation": 5}, tmp_path / "agent.likeus"
    values |= {"punishment": 1, "sucker": 0}
    rl.train(DILEMMA, "tit-for-tat", set=values, steps=30_000, out=file)
    study = {"tasks": [{"name": DILEMMA, **values, "players": ["tit-for-tat", str(file)]}]}
    rows = likeus.simulate(study, people=200).filter(pl.col("source") != "tit-for-tat")
    defects = rows.group_by("round").agg((pl.col("choice") == "defect").mean()).sort("round")
    np.testing.assert_allclose(defects["choice"], [0, 0, 1], atol=0.1)


@pytest.mark.parametrize(("reward", "best"), [("own", "defect"), ("team", "cooperate")])
def test_the_reward_decides_what_is_learned(reward, best):
    agent = rl.train(DILEMMA, "uniform", reward=reward, steps=20_000)
    assert (likeus.simulate(DILEMMA, agent, people=200)["choice"] == best).mean() > 0.9


def test_self_play_trains_every_role_and_keeps_to_the_options():
    agent = rl.train("trust", "self", set={"amount": 3}, steps=48_000)
    rows = likeus.simulate("trust", agent, people=1000, set={"amount": 3})
    assert rows["choice"].null_count() == 0
    assert (rows.filter(pl.col("seen_sent") > 0)["choice"] == 0).mean() > 0.8


def test_an_agent_says_what_it_was_not_trained_for():
    agent = rl.train("ultimatum", "uniform", steps=1)
    with pytest.raises(likeus.InputError, match="trained as responder, and cannot play proposer"):
        likeus.simulate("ultimatum", agent, people=2)
    with pytest.raises(likeus.InputError, match="trained on 'ultimatum'"):
        likeus.simulate("dictator", agent, people=2)


@pytest.mark.parametrize(
    ("task", "partner", "cause"),
    [
        ({"tasks": [{"name": "poll", "items": [ITEM]}]}, "uniform", "no reward"),
        (DILEMMA, "openai:any", "imitation of it first"),
        ("persuasion", "self", "cannot face itself"),
    ],
)
def test_what_cannot_be_trained_is_explained(task, partner, cause):
    with pytest.raises(likeus.InputError, match=cause):
        rl.train(task, partner, set={"reviews": "generated"} if task == "persuasion" else {})


def test_the_vec_env_goes_as_stable_baselines_own_does():
    from stable_baselines3.common.vec_env import DummyVecEnv

    values = {"continuation": 0.5}
    ours = rl.sb3_env(DILEMMA, 3, "uniform", set=values)
    theirs = DummyVecEnv([lambda: rl.gym_env(DILEMMA, "uniform", set=values)] * 3)
    assert ours.seed(5) == theirs.seed(5)
    np.testing.assert_equal(ours.reset(), theirs.reset())
    endings = 0
    for actions in np.random.default_rng(0).integers(2, size=(8, 3)):
        np.testing.assert_equal(found := ours.step(actions), theirs.step(actions))
        np.testing.assert_equal(ours.env_method("action_masks"), theirs.env_method("action_masks"))
        endings += found[2].sum()
    assert 0 < endings < 24


def test_a_copy_knows_moves_that_its_teacher_never_meets_in_self_play():
    copy = rl.distil(DILEMMA, "tit-for-tat", games=150, set={"rounds": 4})
    env = rl.vector_env(DILEMMA, 100, copy, set={"rounds": 4})
    env.reset(seed=0)
    echo = env.observation_names.index("outcome_other_choice=defect")
    replies = [env.step(np.full(100, action))[0][:, echo].mean() for action in (1, 0, 1, 1)]
    np.testing.assert_allclose(replies, [0, 1, 0, 1], atol=0.1)
    assert not copy.extents
