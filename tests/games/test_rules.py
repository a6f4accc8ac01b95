"""Payoffs against cases worked by hand, played through the same machine as everything else."""

import numpy as np
import polars as pl
import pytest

import likeus
from likeus.core.decisions import Decisions
from likeus.core.registry import registry
from likeus.core.seeding import keyed
from likeus.domains.games.rules.game import Game
from likeus.engine.match import Match

GAMES = [name for name in registry().tasks.summaries if issubclass(registry().tasks[name], Game)]


def play(name, turns, **parameters):
    """Each turn lists the answers of the seats that must move. Gives the last outcomes."""
    match = Match(registry().tasks[name].parse(parameters, name), keyed(0))
    for answers in turns:
        options = [match.option_sets[code] for code in match.option_set]
        chosen = [-1 if a is None else o.index(a) for o, a in zip(options, answers, strict=True)]
        assert all(index >= 0 for index, a in zip(chosen, answers, strict=True) if a is not None)
        match.answer(np.arange(len(chosen)), np.array(chosen))
        outcomes = match.advance().outcomes
    assert match.finished
    return outcomes.sort("seat")


@pytest.mark.parametrize(
    ("name", "parameters", "turns", "payoffs"),
    [
        ("dictator", {}, [[30]], [70]),
        ("dictator", {"stakes": 10}, [[10]], [0]),
        ("allocation", {"self_x": 7, "self_y": 9}, [["Y"]], [9]),
        ("ultimatum", {}, [[40, 40]], [60, 40]),
        ("ultimatum", {}, [[39, 40]], [0, 0]),
        ("ultimatum", {"response": "answer"}, [[10], ["accept"]], [90, 10]),
        ("ultimatum", {"response": "answer"}, [[10], ["reject"]], [0, 0]),
        ("trust", {}, [[50], [60]], [110, 90]),
        ("trust", {"stakes": 10, "multiplier": 2}, [[10], [20]], [20, 0]),
        ("trust", {}, [[0], [0]], [100, 0]),
        ("public-goods", {}, [[20, 10, 10, 0]], [20, 30, 30, 40]),
        ("public-goods", {"group_size": 2, "multiplier": 1.5}, [[20, 0]], [15, 35]),
        ("prisoners-dilemma", {}, [["cooperate", "cooperate"]], [3, 3]),
        ("prisoners-dilemma", {}, [["cooperate", "defect"]], [0, 5]),
        ("prisoners-dilemma", {"punishment": 2}, [["D", "d"]], [2, 2]),
        ("stag-hunt", {}, [["stag", "stag"]], [5, 5]),
        ("stag-hunt", {"hare_alone": 4}, [["hare", "stag"]], [4, 0]),
        ("battle-of-the-sexes", {}, [["A", "A"]], [10, 7]),
        ("battle-of-the-sexes", {}, [["B", "B"]], [7, 10]),
        ("battle-of-the-sexes", {}, [["A", "B"]], [0, 0]),
        ("matrix", {"row": [[1, 2], [3, 4]], "column": [[5, 6], [7, 8]]}, [["B", "A"]], [3, 7]),
        # The mean is 45, so the target is 30.
        ("beauty-contest", {"group_size": 3}, [[10, 35, 90]], [0, 100, 0]),
        ("beauty-contest", {"group_size": 3}, [[20, 40, 75]], [50, 50, 0]),
        ("11-20-request", {}, [[19, 20]], [39, 20]),
        ("11-20-request", {}, [[20, 18]], [20, 18]),
        ("travellers-dilemma", {}, [[80, 100]], [82, 78]),
        ("travellers-dilemma", {"bonus": 5}, [[60, 60]], [60, 60]),
        ("centipede", {}, [["take"]], [40, 10]),
        ("centipede", {}, [["pass"], ["take"]], [20, 80]),
        ("centipede", {}, [["pass"], ["pass"], ["take"]], [160, 40]),
        ("centipede", {}, [["pass"]] * 4, [640, 160]),
        ("bomb-risk", {}, [[0]], [0]),
        ("bomb-risk", {}, [[100]], [0]),
        ("lottery", {}, [["A"]], [40]),
    ],
)
def test_payoffs(name, parameters, turns, payoffs):
    assert play(name, turns, **parameters)["outcome_payoff"].to_list() == pytest.approx(payoffs)


@pytest.mark.parametrize(
    ("name", "turns"),
    [
        ("prisoners-dilemma", [["defect", None]]),
        ("trust", [[None]]),
        ("public-goods", [[1, 2, None, 4]]),
        ("centipede", [["pass"], [None]]),
    ],
)
def test_no_payoff_rests_on_a_missing_answer(name, turns):
    assert play(name, turns)["outcome_payoff"].is_null().all()


def test_chance_pays_at_its_stated_odds():
    bombs = likeus.simulate("bomb-risk", "fixed:30", people=4000, set={"points_per_box": 2})
    assert set(bombs["outcome_payoff"]) == {0, 60}
    assert (bombs["outcome_result"] == "bomb").mean() == pytest.approx(0.3, abs=0.025)
    lottery = likeus.simulate("lottery", "fixed:B", people=4000, set={"b": [[0.2, 9], [0.8, -1]]})
    assert (lottery["outcome_payoff"] == 9).mean() == pytest.approx(0.2, abs=0.02)
    noisy = likeus.simulate("prisoners-dilemma", "fixed:cooperate", people=4000, set={"error": 0.1})
    assert (noisy["outcome_other_choice"] == "defect").mean() == pytest.approx(0.1, abs=0.015)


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


@pytest.mark.parametrize("name", GAMES)
def test_every_game_is_played_read_back_and_worded(name):
    rows = likeus.simulate(name, people=20, set={"rounds": 2})
    assert rows["choice"].null_count() == 0
    for _, situations in Decisions.of(rows).situations():
        wording = situations.wording(len(situations) - 1)
        assert wording.question.endswith("?")
        assert "None" not in " ".join([wording.instructions, *wording.earlier, wording.question])


def test_a_player_is_told_the_payoffs_from_their_own_side():
    game = registry().tasks["matrix"](row=[[1, 2], [3, 4]], column=[[5, 6], [7, 8]])
    assert "you choose A and they choose B, you get 7 points and they get 3" in game.rules("column")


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
