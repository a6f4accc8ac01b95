"""Play in arrays gives the rows that play through tables does, and makes no table unasked."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import likeus
from likeus import rl
from likeus.core.coded import Codebook, Coded
from likeus.core.columns import tidy
from likeus.core.memo import Memo, Memos
from likeus.core.proxy import Answers, Players
from likeus.core.seeding import keyed, uniform
from likeus.domains.games.rules import machine
from likeus.domains.persuasion.rules.task import Persuasion
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import StandIn, stand_in
from likeus.files.study import build_study
from likeus.games import Game

DILEMMA = {"name": "prisoners-dilemma"}
HOTELS = {"name": "persuasion", "reviews": "generated", "rounds": 4, "games": 2}
TASKS = {
    "beyond memory": DILEMMA | {"rounds": 11, "episodes": 2, "groups": 2},
    "chance": DILEMMA | {"continuation": 0.6, "error": 0.2, "episodes": 2, "groups": 1},
    "scripts": DILEMMA | {"rounds": 3, "episodes": 2, "groups": 1, "players": ["proxy", "grim"]},
    "strangers": {
        "name": "centipede",
        "nodes": 3,
        "rounds": 3,
        "matching": "stranger",
        "groups": 2,
    },
    "amounts": {"name": "trust", "stakes": 3, "rounds": 3},
    "a list": {"name": "holt-laury", "rounds": 2},
    "persuasion": HOTELS | {"expert": ["132", "any"]},
}


class Forgetful(likeus.Proxy):
    """The population, with a tenth of its answers missing."""

    def players(self, keys):
        own = stand_in("population").proxy.players(keys)

        class Dropping(Players):
            def act(self, situations):
                answers, lost = own.act(situations), uniform(keyed(situations.keys, "lost")) < 0.1
                return Answers(np.where(lost, -1, answers.chosen), answers.notes)

        return Dropping(self)


@pytest.fixture
def through_tables(monkeypatch):
    """Minds then read each person's whole table at every move, as they do to predict."""

    def switch():
        for kind in (Game, Persuasion):
            monkeypatch.setattr(kind, "coded", None)

    return switch


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_simulated_rows_are_those_of_play_through_tables(task, through_tables):
    twice = {"conditions": [{"name": "a"}, {"name": "b"}], "assignment": "within"}
    study = build_study({"tasks": [task]} | (twice if task is TASKS["scripts"] else {}), "study")
    run = Simulation(study, StandIn("some", Forgetful()), 40, 3, {"grim": stand_in("grim")})
    whole, batched = run.run(), run.run(batch_people=24)
    through_tables()
    plain = run.run()
    assert 0 < plain["choice"].null_count() < plain.height / 4
    for rows in (whole, batched):
        assert_frame_equal(tidy(rows), tidy(plain))


def trace(env, steps):
    seen, info = env.reset(seed=5)
    found = [seen]
    for actions in np.random.default_rng(0).integers(2, size=(steps, env.num_envs)):
        *arrays, info = env.step(actions)
        found += [*arrays, info["action_mask"], info["text"].tolist()]
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "role", "values"),
    [
        ("prisoners-dilemma", None, {"continuation": 0.3}),
        ("centipede", "second", {"nodes": 3, "rounds": 2}),
        ("persuasion", None, {"reviews": "generated", "rounds": 2}),
    ],
)
def test_environments_make_no_table_and_go_as_they_do_through_tables(
    name, role, values, monkeypatch, through_tables
):
    pytest.importorskip("gymnasium")
    given = {"role": role, "set": values, "autoreset_mode": "SameStep"}
    batch, single = rl.vector_env(name, 3, **given), rl.gym_env(name, role=role, set=values)
    batch.reset(seed=1), single.reset(seed=1), single.step(0)  # Loads the minds and the hotels.
    with monkeypatch.context() as patch:
        for kind in (pl.DataFrame, pl.Series):
            patch.setattr(kind, "__init__", lambda *_, **__: pytest.fail("A table was made."))
        batch.reset(seed=0), single.reset(seed=0), single.step(0)
        # Long enough to use up the episodes that are opened together.
        coded = trace(batch, 20)
    assert single.decisions().height
    through_tables()
    np.testing.assert_equal(coded, trace(rl.vector_env(name, 3, **given), 20))


@pytest.mark.slow
def test_rows_are_the_same_when_what_was_kept_is_dropped(monkeypatch):
    study = build_study({"tasks": [TASKS["amounts"]]}, "study")
    run = Simulation(study, stand_in("population"), 20)
    kept = run.run()
    monkeypatch.setattr(machine, "MOST_LINES", 0)
    assert_frame_equal(run.run(), kept, check_column_order=False)


@pytest.mark.parametrize("shape", [(3,), (500,), (1, 3), (500, 3)])
@pytest.mark.parametrize("most_bytes", [0, 1e9])
def test_a_memo_computes_each_key_once_while_it_has_room(shape, most_bytes):
    memo, random, computed = Memo(most_bytes), np.random.default_rng(0), []

    def compute(keys):
        computed.extend(map(str, keys))
        return keys * 2

    for _ in range(20):
        keys = random.integers(-9, 9, size=shape)
        np.testing.assert_array_equal(memo.get(keys, compute), keys * 2)
    assert (len(set(computed)) == len(computed)) or not most_bytes


def test_a_memo_survives_a_failure():
    memo = Memo()
    with pytest.raises(ZeroDivisionError):
        memo.get(np.array([1, 2]), lambda _: 1 / 0)
    assert memo.get(np.array([3, 2]), np.negative).tolist() == [-3, -2]


def test_a_column_that_comes_to_hold_text_spells_its_numbers():
    book = Codebook({"round": np.array([1, 2]), "seen_move": np.array([5.0, np.nan])})
    book.add({"seen_move": Coded(np.array([1]), ["in", "out"]), "seen_pie": np.array([0.5])})
    expected = [(None, "out", 0.5), (1, "5", None), (2, None, None)]
    lines = np.array([2, 0, 1])
    assert book.table(lines).rows() == [tuple(row.values()) for row in book.rows(lines)] == expected


def test_memos_make_way_when_together_they_hold_too_much():
    memos, computed = Memos(most_bytes=10**6), []

    def compute(keys):
        computed.append(len(keys))
        return np.zeros((len(keys), 100_000))

    for kind in ("a", "b", "a", "c", "a"):
        memos.get(kind, np.array([1]), compute)
    assert len(computed) == 4


@pytest.mark.slow
def test_to_simulate_a_game_needs_no_compiler():
    code = "import likeus,sys; likeus.simulate('stag-hunt', set={'rounds': 2}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "polars" in loaded.split()
    assert "numba" not in loaded.split()
