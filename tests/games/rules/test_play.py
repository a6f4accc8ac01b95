"""What all games share: missing answers, seeds, matching, columns and wording."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import likeus
from likeus.core.decisions import Decisions
from likeus.core.rulebook import Rulebook
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import stand_in
from likeus.files.study import Study

ROOT = Path(__file__).parents[3]
SABOTAGE = f"{Path(__file__).with_name('sabotage.py')}:Sabotage"


@pytest.mark.parametrize(
    ("name", "parameters", "turns"),
    [
        ("prisoners-dilemma", {}, [["defect", None]]),
        ("prisoners-dilemma", {"error": 0.1}, [[None, "defect"]]),
        ("trust", {}, [[None]]),
        ("public-goods", {}, [[1, 2, None, 4]]),
        ("public-goods", {"punishment": 3}, [[1, 2, None, 4]]),
        ("public-goods", {"punishment": 3, "group_size": 2}, [[1, 2], [None, 0]]),
        ("centipede", {}, [["pass"], [None]]),
        ("alternating-offers", {}, [[5], [None]]),
        ("second-price-auction", {}, [[None, 3]]),
        ("tree", {}, [["in"], [None]]),
        ("holt-laury", {}, [[None]] * 10),
    ],
)
def test_nothing_rests_on_a_missing_answer(game, play, name, parameters, turns):
    _, told = play(game(name, **parameters), turns)
    assert "outcome_payoff" in told.columns
    assert all(column.is_null().all() for column in told.drop("seat"))


def test_a_missing_answer_spoils_only_its_own_group_and_round(game, play):
    rows, told = play(game("trust", groups=2, rounds=2), [[None, 10], [5], [20, None], [6]])
    assert [row["round"] for row in rows] == [1, 1, 1, 2, 2, 2]
    assert told["outcome_payoff"].drop_nulls().sort().to_list() == [54, 86]


def test_a_round_without_a_move_leaves_the_last_outcome_alone():
    rows = likeus.simulate("response", "uniform", people=60, set={"rounds": 4})
    paid = rows.filter(role="second").select("choice", "outcome_payoff")
    assert set(paid.rows()) == {("left", 400), ("right", 375)}


@pytest.mark.slow
def test_the_same_seed_gives_the_same_rows_whatever_the_batch(game, any_game):
    played = game(any_game[0], **any_game[1], continuation=0.4, matching="stranger", groups=2)
    people, proxy = 3 * len(played.seats), stand_in("uniform")
    whole, batched = (
        Simulation(Study.of(played), proxy, people, 5).run(size) for size in (people, 1)
    )
    assert_frame_equal(whole, batched, check_column_order=False)


@pytest.mark.slow
def test_every_game_is_read_back_from_a_file_and_worded(game, any_game, tmp_path):
    name, parameters = any_game
    out, own = tmp_path / "rows.csv", name == SABOTAGE
    rows = likeus.simulate(name, "uniform", people=16, set=parameters | {"rounds": 2}, out=out)
    assert rows["choice"].null_count() == 0
    if not own:
        assert likeus.predict(out, "uniform").height == rows.height
    for _, situations in Decisions.of(rows, Rulebook.of([game(name)] * own)).situations():
        wording = situations.wording(len(situations) - 1)
        assert wording.question.endswith("?")
        for text in (wording.instructions, *wording.earlier, wording.question):
            assert not [flaw for flaw in ("None", "nan ", "unknown", "{", "_") if flaw in text]
        for told in (*wording.earlier, wording.question):
            assert len(set(sentences := told.split(". "))) == len(sentences)


@pytest.mark.slow
def test_the_population_plays_every_game(any_game):
    name, parameters = any_game
    rows = likeus.simulate(name, people=4, set=parameters | {"rounds": 2})
    assert rows["choice"].null_count() == 0


@pytest.mark.parametrize(
    ("name", "parameters", "columns"),
    [
        ("dictator", {}, ""),
        ("allocation", {}, ""),
        ("ultimatum", {}, "role group outcome_other_choice outcome_result"),
        (
            "ultimatum",
            {"response": "answer"},
            "role group seen_offer seen_response outcome_other_choice outcome_result",
        ),
        ("trust", {}, "role group seen_sent outcome_other_choice"),
        ("public-goods", {}, "group outcome_others_mean"),
        ("prisoners-dilemma", {}, "group outcome_other_choice"),
        ("stag-hunt", {"error": 0.1}, "group seen_error outcome_other_choice outcome_own_move"),
        ("matrix", {"row": [[1, 2], [0, 1]]}, "role group seen_row_ab outcome_other_choice"),
        ("beauty-contest", {}, "group outcome_others_mean"),
        ("travellers-dilemma", {}, "group outcome_other_choice"),
        ("centipede", {}, "role item group seen_node outcome_result"),
        ("bomb-risk", {}, "outcome_result"),
        ("lottery", {}, ""),
    ],
)
def test_the_first_games_keep_their_columns(name, parameters, columns):
    rows = likeus.simulate(name, "uniform", people=20, set=parameters)
    always = {"person", "source", "task", "round", "choice", "outcome_payoff"}
    assert {c for c in rows.columns if not c.startswith("task_")} == always | {*columns.split()}
    assert rows.schema.get("outcome_other_choice", pl.String) == pl.String


def test_what_a_declared_game_shows(game, play):
    played = game(SABOTAGE)
    rows, told = play(played, [["work", "rest", "work"], [2, 0, 0], [0, 1, 0]])
    skills = [row["seen_skill"] for row in rows[:3]]
    seen = {name: value for name, value in rows[3].items() if name.startswith("seen_")}
    assert seen == {
        "seen_skill": skills[0],
        "seen_target": 2,
        "seen_own_effort": "work",
        "seen_target_effort": "rest",
        "seen_others_effort_rest": 1,
        "seen_others_effort_work": 1,
    }
    assert [row["item"] for row in rows] == [None] * 3 + ["harm"] * 6
    assert told["outcome_received_harm"].to_list() == [1, 2, 0]
    assert told["outcome_payoff"].to_list() == [skills[0] - 2 - 4, -1 - 8, skills[2]]
    assert "This is about player 2." in played.question(rows[3])


def test_the_example_of_punishment_agrees_with_the_built_in_game(game, play):
    turns = [[20, 10, 5, 0], [0, 1, 2, 0], [0, 3, 0, 1], [5, 0, 0, 0]]
    _, own = play(game(f"{ROOT}/examples/punishment.py:Punishment"), turns)
    _, built_in = play(game("public-goods", multiplier=1.6, punishment=3), turns)
    assert own["outcome_payoff"].to_list() == pytest.approx(built_in["outcome_payoff"].to_list())


@pytest.mark.parametrize(
    ("name", "turns", "recap"),
    [
        (
            "response",
            [["enter"], ["left"]],
            "The first player chose enter. You chose left. You earned 400 points.",
        ),
        (
            "centipede",
            [["pass"], ["take"]],
            "On turn 2 you chose to take. Result: taken at turn 2. You earned 80 points.",
        ),
        (
            "minimum-effort",
            [[3] * 14],
            "You chose 3. The smallest effort was 3. You earned 0.9 points.",
        ),
    ],
)
def test_the_last_mover_is_told_each_thing_once(game, play, name, turns, recap):
    rows, told = play(game(name), turns)
    assert game(name).recap(rows[-1] | told.row(-1, named=True)) == recap


def test_a_player_is_told_the_payoffs_from_their_own_side(game):
    matrix = game("matrix", row=[[1, 2], [3, 4]], column=[[5, 6], [7, 8]], row_moves=["up", "down"])
    assert "you choose A and they choose down, you get 7 points and they get 3" in matrix.rules(
        "column"
    )


def test_random_stopping_gives_geometric_lengths():
    rows = likeus.simulate("prisoners-dilemma", "uniform", people=4000, set={"continuation": 0.75})
    lengths = rows.group_by("person").len()["len"]
    assert lengths.mean() == pytest.approx(4, abs=0.25)
    assert (lengths == 1).mean() == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize(("matching", "meets_many"), [("partner", False), ("stranger", True)])
def test_matching(matching, meets_many):
    parameters = {"rounds": 8, "matching": matching}
    rows = likeus.simulate("11-20-request", "uniform", people=20, set=parameters)
    pairs = rows.join(rows, on=["group", "round"]).filter(
        pl.col("person") != pl.col("person_right")
    )
    assert pairs.height == rows.height
    assert (pairs["outcome_other_choice"].cast(int) == pairs["choice_right"]).all()
    partners = pairs.group_by("person").agg(pl.col("person_right").n_unique())["person_right"]
    assert ((partners > 1) == meets_many).all()


@pytest.mark.parametrize(("strategy", "moves"), [("tit-for-tat", "ccdc"), ("grim", "ccdd")])
def test_scripted_players(strategy, moves):
    rows = pl.DataFrame(
        {
            "person": "p",
            "task": "prisoners-dilemma",
            "episode": [1, 1, 1, 1, 2],
            "choice": "cooperate",
            "outcome_other_choice": ["cooperate", "defect", "cooperate", "defect", "defect"],
        }
    )
    probs = likeus.predict(rows, strategy)["probs"]
    assert "".join("cd"[np.argmax(p)] for p in probs.to_list()) == moves + "c"
