import copy

import numpy as np
import pytest

import likeus
from benchmarks.scripted_server import ScriptedServer
from likeus import rl
from likeus.core.errors import RunStopped
from likeus.domains.staghunt.rules.task import GridStagHunt

gymnasium = pytest.importorskip("gymnasium")
pytest.importorskip("pettingzoo")
pytestmark = pytest.mark.filterwarnings("ignore:.*Not able to test alternative render modes")

TASKS = [
    ("stag-hunt-grid", {"rounds": 4}),
    ("prisoners-dilemma", {"rounds": 3}),
    ("trust", {"rounds": 2}),
    ("persuasion", {"reviews": "generated", "rounds": 3}),
]


def episode(env, label, seed=None):
    env.reset(seed=seed)
    rewards, ended = [], False
    while not ended:
        _, reward, ended, *_ = env.step(env.action_labels.index(label))
        rewards.append(reward)
    return rewards


@pytest.mark.slow
@pytest.mark.parametrize(("task", "values"), TASKS)
def test_gymnasiums_checker_passes(task, values):
    from gymnasium.utils.env_checker import check_env

    mode = "rgb_array" if task == "stag-hunt-grid" else "ansi"
    teammate = "population" if task == "stag-hunt-grid" else "uniform"
    check_env(rl.gym_env(task, teammate, set=values, render_mode=mode))


@pytest.mark.slow
@pytest.mark.parametrize(("task", "values"), TASKS)
def test_pettingzoos_checkers_pass(task, values):
    from pettingzoo.test import parallel_api_test, parallel_seed_test

    parallel_api_test(rl.parallel_env(task, set=values), num_cycles=10)
    parallel_seed_test(lambda: rl.parallel_env(task, set=values), num_cycles=10)


def test_a_defector_gains_once_from_tit_for_tat():
    env = rl.gym_env("prisoners-dilemma", "tit-for-tat", set={"rounds": 3})
    temptation, punishment = env.task.temptation, env.task.punishment
    assert episode(env, "defect") == [temptation, punishment, punishment]
    env.reset()
    seen = dict(zip(env.observation_names, env.step(1)[0], strict=True))
    assert seen["round"] == 2
    assert seen["choice=defect"] == seen["outcome_other_choice=cooperate"] == 1
    assert seen["outcome_other_choice=defect"] == 0


def test_a_second_mover_sees_the_first_and_is_held_to_its_options():
    env = rl.gym_env("trust", "fixed:10", role="trustee")
    observation, info = env.reset(seed=0)
    assert observation[env.observation_names.index("seen_sent")] == 10
    assert (len(env.action_labels), info["action_mask"].sum()) == (301, 31)
    env.step(300)
    assert env.decisions()["choice"].to_list() == ["10", "30"]


@pytest.mark.slow
def test_each_episode_draws_a_new_person_and_the_seed_repeats_them():
    env = rl.gym_env("trust", role="trustee")

    def offers():
        return [tuple(env.reset(seed=seed)[0]) for seed in (4, *[None] * 7)]

    assert offers() == offers()
    assert len(set(offers())) > 2


def test_the_learner_can_be_the_agent_that_people_face():
    def reward(person):
        env = rl.gym_env(
            "persuasion", person, set={"reviews": "generated", "rounds": 4, "target": 4}
        )
        return sum(episode(env, env.action_labels[-1], seed=0))

    assert (reward("fixed:go"), reward("fixed:stay")) == (4, 0)


def test_the_expert_reads_the_reviews_and_picks_any_or_writes(tmp_path):
    file = tmp_path / "hotels.csv"
    file.write_text("hotel,text,score\n1,Dull,8\n1,Superb,10\n1,Fine,9\n2,Dirty,2\n2,Lovely,7")
    values = {"reviews": str(file), "rounds": 2, "target": 2}
    env = rl.gym_env("persuasion", "fixed:go", set=values)
    seen, info = env.reset(seed=0)
    reviews, seen = info["reviews"], dict(zip(env.observation_names, seen, strict=True))
    assert all(review in info["text"] for review in reviews)
    assert info["action_mask"].sum() == 3 + len(reviews)
    assert seen["seen_score_2"] == {"Superb": 10, "Lovely": 7}[reviews[1]]
    assert seen["seen_tone_2"] > seen["seen_tone_1"]
    assert env.step(env.action_labels.index("review 2"))[4]["ending"] == ""
    *_, ended, _, info = env.step("best")
    assert (ended, info["ending"]) == (True, "lost")
    assert env.decisions()["seen_text"].to_list() == [reviews[1], "best"]


def test_the_expert_and_the_person_take_turns_in_a_parallel_environment():
    values = {"reviews": "generated", "rounds": 3, "target": 2}
    env = rl.parallel_env("persuasion", set=values)
    infos = env.reset(seed=0)[1]
    earned = 0
    while env.agents:
        assert (infos["expert"]["asked"], infos["player"]["asked"]) == (True, False)
        assert not infos["player"]["text"]
        good = "this hotel is good" in infos["expert"]["text"]
        infos = env.step({"expert": "Trust me.", "player": 0})[4]
        assert "Trust me." in infos["player"]["text"]
        _, rewards, _, _, infos = env.step({"player": int(good)})
        assert rewards == {"expert": good, "player": 1}
        earned += 1
    assert (earned, infos["expert"]["ending"]) == (2, "won")
    for players, agents in (({"player": "uniform"}, ["expert"]), ({"expert": "23"}, ["player"])):
        assert rl.parallel_env("persuasion", players, set=values).possible_agents == agents


@pytest.mark.parametrize(
    ("task", "values", "players"),
    [
        ("persuasion", {"reviews": "generated", "expert": "openai:expert"}, {}),
        ("public-goods", {"rounds": 1}, {"player_0": "openai:one", "player_1": "openai:two"}),
    ],
)
def test_the_models_of_an_environment_share_one_budget(task, values, players, tmp_path):
    def play(env):
        for seed in range(9):
            env.reset(seed=seed)
            while env.agents:
                env.step(dict.fromkeys(env.agents, 1))

    with ScriptedServer("1") as server, pytest.raises(RunStopped, match="budget"):  # noqa: PT012
        options = {"base_url": server.url, "cache": tmp_path / "cache", "method": "sample"}
        play(rl.parallel_env(task, players, set=values, max_calls=5, **options))
    assert len(server.requests) == 5


def test_stand_ins_can_fill_some_seats_of_a_parallel_environment():
    env = rl.parallel_env("public-goods", {"player_0": "fixed:20", "player_1": "fixed:20"})
    env.reset(seed=0)
    _, rewards, ended, *_ = env.step({"player_2": 0, "player_3": 20})
    assert rewards["player_2"] - rewards["player_3"] == 20
    assert ended == {"player_2": True, "player_3": True}


def test_any_task_has_a_vector_environment():
    batch = rl.vector_env("prisoners-dilemma", 3, "fixed:cooperate")
    batch.reset(seed=0)
    rewards = batch.step(np.array([0, 1, 0]))[1]
    assert rewards[1] > rewards[0] == rewards[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "role", "values", "mode"),
    [
        ("prisoners-dilemma", None, {"continuation": 0.6}, "NextStep"),
        ("trust", "trustee", {"continuation": 0.5}, "SameStep"),
        ("persuasion", None, {"reviews": "generated", "rounds": 3, "games": 2}, "SameStep"),
    ],
)
def test_games_of_uneven_length_go_together_as_they_do_alone(task, role, values, mode):
    together = rl.vector_env(task, 3, role=role, set=values, autoreset_mode=mode)
    env = rl.gym_env(task, role=role, set=values)
    alone = gymnasium.vector.SyncVectorEnv([lambda: copy.copy(env)] * 3, autoreset_mode=mode)
    np.testing.assert_equal(together.reset(seed=7), alone.reset(seed=7))
    endings = []
    for actions in np.random.default_rng(0).integers(env.action_space.n, size=(10, 3)):
        (*ours, info), (*theirs, told) = together.step(actions), alone.step(actions)
        np.testing.assert_equal(ours, theirs)
        np.testing.assert_equal(info["action_mask"], told["action_mask"])
        assert info["text"].tolist() == told["text"].tolist()
        endings.append(ours[2].sum())
    assert {1, 2} & set(endings)
    for one, other in zip(together.call("decisions"), alone.call("decisions"), strict=True):
        assert one[["round", "choice"]].equals(other[["round", "choice"]])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: rl.gym_env("trust", role="trusty"), "Did you mean 'trustee'"),
        (lambda: rl.gym_env("trust", render_mode="rgb_array"), "shown as ansi"),
        (lambda: rl.animate("trust", out="trust.gif"), "no pictures"),
        (lambda: rl.train("stag-hunt-grid", out="agent.zip"), "must end in .likeus"),
        (lambda: rl.train("stag-hunt-grid", preset="crowd"), "pass set={'preset': 'crowd'}"),
        (lambda: rl.vector_env("stag-hunt-grid", 0), "at least 1"),
    ],
)
def test_bad_arguments_are_explained(call, cause):
    with pytest.raises(likeus.InputError, match=cause):
        call()


def test_a_renamed_subclass_of_the_grid_keeps_its_observations():
    class Mine(GridStagHunt):
        name = "mine"

    mine, grid = (rl.gym_env(task, "uniform") for task in (Mine(), GridStagHunt()))
    assert mine.observation_space == grid.observation_space
    assert "rgb_array" in mine.metadata["render_modes"]
