"""Stand-ins in PettingZoo's own environments, against the same environments played by hand."""

import pickle

import numpy as np
import polars as pl
import pytest

import likeus
from benchmarks.scripted_server import ScriptedServer
from likeus import rl

pytest.importorskip("pygame")
tictactoe = pytest.importorskip("pettingzoo.classic.tictactoe.tictactoe")
rps = pytest.importorskip("pettingzoo.classic.rps.rps")
HANDS = ["rock", "paper", "scissors"]


class Lowest(likeus.Proxy):
    def predict(self, situations):
        return np.eye(len(situations.options))[[0] * len(situations)]


def hands(rounds=3):
    def describe(seen):
        return f"The other's last hand: {[*HANDS, 'none'][seen]}."

    env = rps.parallel_env(max_cycles=rounds)
    return rl.from_pettingzoo(env, "hands", actions=HANDS, describe=describe)


def turns(env, moves, **reset):
    """What `last` shows one agent, who makes `moves`. Any other takes the lowest free cell."""
    (agent, own), shown = next((a, iter(m)) for a, m in moves.items()), []
    env.reset(seed=0, **reset)
    for mover in env.agent_iter():
        seen, reward, ended, *_ = env.last()
        shown += [(seen, reward, ended)] * (mover == agent)
        env.step(None if ended else next(own) if mover == agent else seen["action_mask"].argmax())
    return shown


@pytest.mark.parametrize(
    ("moves", "reward"),
    [
        ({"player_1": [6, 7, 8]}, 1),
        ({"player_2": [6, 7]}, -1),
        ({"player_2": [0]}, -1),  # An illegal move, which the environment itself punishes.
    ],
)
def test_a_learner_sees_what_it_would_in_the_plain_environment(moves, reward):
    (other,) = {"player_1", "player_2"} - moves.keys()
    shown = turns(rl.wrap(tictactoe.env(), {other: Lowest()}), moves)
    np.testing.assert_equal(shown, turns(tictactoe.env(), moves))
    assert shown[-1][1:] == (reward, True)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seat", [0, 1])
def test_pettingzoos_checkers_pass(seat):
    from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test

    def board():
        return rl.wrap(tictactoe.env, {f"player_{seat + 1}": "uniform"})

    def simultaneous():
        return rl.wrap(hands(), {f"player_{seat}": "uniform"})

    api_test(board(), 20)
    api_test(rl.wrap(rps.env(max_cycles=3), {f"player_{seat}": "uniform"}), 10)
    parallel_api_test(simultaneous(), 10)
    seed_test(board, 10)
    parallel_seed_test(simultaneous, 10)


def test_the_log_holds_only_peoples_moves_with_what_they_saw_and_got(tmp_path):
    env = rl.wrap(tictactoe.env, {"player_2": Lowest()})
    turns(env, {"player_1": [6, 7, 8]}, people={"player_1": "ann"})
    turns(env, {"player_1": [6, 7, 8]})
    turns(env, {"player_1": [4, 5, 7]}, people={"player_1": "ann"})
    rows = env.decisions(tmp_path / "log.csv")
    assert rows["person", "source", "role"].unique().rows() == [("ann", "human", "player_1")]
    assert rows["episode"].to_list() == [1, 1, 1, 2, 2, 2]
    assert rows["choice"].str.tail(1).to_list() == list("678457")
    assert rows["outcome_payoff"].to_list() == [0, 0, 1, 0, 0, -1]
    assert rows["options"][1].to_list() == [f"action {cell}" for cell in (1, 2, 3, 4, 5, 7, 8)]
    assert [name for name, value in rows.row(1, named=True).items() if value == 1] == [
        *("episode", "seen_observation_0_0_1", "seen_observation_2_0_0")
    ]
    again = rl.wrap(tictactoe.env)
    turns(again, {"player_1": [6, 7, 8]}, people={"player_1": "bo"})
    with pytest.raises(likeus.InputError, match="may hold people's moves"):
        again.decisions(tmp_path / "log.csv")


@pytest.mark.slow
def test_a_rule_in_a_log_is_learned_and_played_in_the_other_seat(tmp_path):
    game = rl.from_pettingzoo(rps.parallel_env(max_cycles=5))
    random = np.random.default_rng(0)
    env = rl.wrap(game, {"player_1": "uniform"})
    for person in range(40):
        seen, _ = env.reset(seed=person, people={"player_0": person})
        while env.agents:
            last = int(seen["player_0"])
            seen, *_ = env.step({"player_0": random.integers(3) if last == 3 else (last + 1) % 3})
    env.decisions(tmp_path / "log.csv")
    likeus.fit(tmp_path / "log.csv", "learned", out=tmp_path / "people.likeus")
    marks = likeus.simulate(game, tmp_path / "people.likeus", people=2)["role", "task_validated"]
    assert {*marks.rows()} == {("player_0", True), ("player_1", False)}
    env, beaten = rl.wrap(game, {"player_0": tmp_path / "people.likeus"}), []
    env = pickle.loads(pickle.dumps(env))
    for seed in range(5):
        env.reset(seed=seed)
        rewards = [env.step({"player_1": seed % 3})[1]["player_1"] for _ in range(5)]
        beaten += [reward == -1 for reward in rewards[1:]]
        assert not env.agents
    assert np.mean(beaten) > 0.8


@pytest.mark.slow
def test_a_model_reads_the_description_and_its_copy_needs_no_model(tmp_path):
    with ScriptedServer("Answer: paper") as server:
        options = {"base_url": server.url, "cache": tmp_path / "cache", "method": "sample"}
        copy = rl.distil(hands(), "openai:any", games=9, **options)
    assert "last hand: paper." in str(server.requests)
    env = rl.wrap(rl.from_pettingzoo(rps.parallel_env, "hands", actions=HANDS), {"player_1": copy})
    env.reset(seed=0)
    assert np.mean([env.step({"player_0": 2})[1]["player_0"] for _ in range(10)]) > 0.7


@pytest.mark.slow
def test_it_is_a_task_like_any_other():
    game = rl.from_pettingzoo(tictactoe.env)
    rows = likeus.simulate(game, Lowest(), people=4)
    totals = rows.group_by("role").agg(pl.len(), pl.col("outcome_payoff").sum()).sort("role")
    assert totals.rows() == [("player_1", 8, 2), ("player_2", 6, -2)]
    batch = rl.vector_env(game, 2, Lowest(), role="player_2")
    assert batch.reset(seed=0)[1]["action_mask"].tolist() == [[0] + [1] * 8] * 2


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: rl.wrap(rps.env, {"player1": "uniform"}), "Did you mean 'player_1'"),
        (lambda: rl.wrap("rps"), "Give a PettingZoo environment"),
        (lambda: rl.wrap(rps.env, {"player_0": "population"}).reset(), "no data on 'rps"),
        (lambda: rl.wrap(rps.env, {"player_0": "openai:any"}).reset(), "`describe`"),
        (lambda: rl.wrap(rps.env).decisions(), "Say who plays"),
        (lambda: rl.from_pettingzoo(rps.env, actions=["a"]), "has 3 actions"),
        (lambda: rl.from_pettingzoo(rps.env, "trust"), "built-in task"),
    ],
)
def test_bad_arguments_are_explained(call, cause):
    with pytest.raises(likeus.InputError, match=cause):
        call()
