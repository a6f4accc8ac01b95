"""Payoffs against cases worked by hand, played through the same machine as everything else."""

import numpy as np
import polars as pl
import pytest

import likeus

SANCTIONS = {"group_size": 3, "multiplier": 1.5}
WIDE = {"row": [[1, 2, 3], [4, 5, 6]], "column": [[7, 8, 9], [10, 11, 12]]}
FIFTY = {"low": 50, "high": 50, "bid_limit": 100, "group_size": 3}
CASES = [
    ("dictator", {}, [[30]], [70]),
    ("dictator", {"stakes": 10}, [[10]], [0]),
    ("dictator", {"stakes": 5, "take": 1, "endowment": 5}, [[-1]], [11]),
    ("dictator", {"stakes": 5, "take": 3}, [[2]], [6]),
    ("allocation", {"self_x": 7, "self_y": 9}, [["Y"]], [9]),
    ("ultimatum", {}, [[40, 40]], [60, 40]),
    ("ultimatum", {}, [[39, 40]], [0, 0]),
    ("ultimatum", {"response": "answer"}, [[10], ["accept"]], [90, 10]),
    ("ultimatum", {"response": "answer"}, [[10], ["reject"]], [0, 0]),
    ("alternating-offers", {}, [[40], ["accept"]], [60, 40]),
    ("alternating-offers", {}, [[40], ["reject"], [20], ["accept"]], [20, 30]),
    ("alternating-offers", {}, [[40], ["reject"], [50], ["reject"]], [0, 0]),
    ("alternating-offers", {"offers": 3}, [[1], ["reject"]] * 2 + [[5], ["accept"]], [20, 5]),
    ("trust", {}, [[50], [60]], [110, 90]),
    ("trust", {"stakes": 10, "multiplier": 2}, [[10], [20]], [20, 0]),
    ("trust", {}, [[0], [0]], [100, 0]),
    ("trust", {"stakes": 10, "amount": 10, "trustee_stakes": 10}, [[10], [12]], [12, 28]),
    # (120 - 60) * 0.4, and 60 - 20 - 4.
    ("gift-exchange", {}, [[60], [0.4]], [24, 36]),
    ("gift-exchange", {"effort_cost": 2}, [[20], [1]], [100, -36]),
    ("response", {}, [["out"]], [750, 0]),
    ("response", {}, [["enter"], ["left"]], [400, 400]),
    ("response", {}, [["enter"], ["right"]], [750, 375]),
    ("centipede", {}, [["take"]], [40, 10]),
    ("centipede", {}, [["pass"], ["take"]], [20, 80]),
    ("centipede", {}, [["pass"], ["pass"], ["take"]], [160, 40]),
    ("centipede", {}, [["pass"]] * 4, [640, 160]),
    ("centipede", {"increment": 5, "small_increment": 1}, [["pass"], ["take"]], [21, 85]),
    ("public-goods", {}, [[20, 10, 10, 0]], [20, 30, 30, 40]),
    ("public-goods", {"group_size": 2, "multiplier": 1.5}, [[20, 0]], [15, 35]),
    ("public-goods", {"group_size": 2, "all_or_nothing": True}, [[20, 0]], [20, 40]),
    # 15, 25 and 35 before sanctions. Each deals with the next player first, and then the other.
    # Player 1 spends 4 on player 3; player 2 spends 2 on player 3; player 3 spends 1 on player 1.
    (
        "public-goods",
        SANCTIONS | {"punishment": 3},
        [[20, 10, 0], [0, 2, 1], [4, 0, 0]],
        [15 - 4 - 3, 25 - 2, 35 - 1 - 18],
    ),
    (
        "public-goods",
        SANCTIONS | {"punishment": 3, "reward": 2},
        [[20, 10, 0], [0, 0, 0], [1, 0, 0], [0, 0, 5], [0, 3, 0]],
        [15 - 1 + 16, 25 - 3, 35 - 3 - 5],
    ),
    ("prisoners-dilemma", {}, [["cooperate", "cooperate"]], [3, 3]),
    ("prisoners-dilemma", {}, [["cooperate", "defect"]], [0, 5]),
    ("prisoners-dilemma", {"punishment": 2}, [["D", "d"]], [2, 2]),
    ("stag-hunt", {}, [["stag", "stag"]], [5, 5]),
    ("stag-hunt", {"hare_alone": 4}, [["hare", "stag"]], [4, 0]),
    ("battle-of-the-sexes", {}, [["A", "A"]], [10, 7]),
    ("battle-of-the-sexes", {}, [["B", "B"]], [7, 10]),
    ("battle-of-the-sexes", {}, [["A", "B"]], [0, 0]),
    ("matrix", {"row": [[1, 2], [3, 4]], "column": [[5, 6], [7, 8]]}, [["B", "A"]], [3, 7]),
    ("matrix", WIDE, [["B", "C"]], [6, 12]),
    ("matrix", WIDE | {"row_moves": ["up", "down"]}, [["down", "A"]], [4, 10]),
    ("matrix", WIDE | {"column_moves": [50, 5, 20]}, [["A", 20]], [3, 9]),
    ("tree", {}, [["out"]], [1, 5]),
    ("tree", {}, [["in"], ["share"]], [2, 2]),
    # The mean is 45, so the target is 30.
    ("beauty-contest", {"group_size": 3}, [[10, 35, 90]], [0, 100, 0]),
    ("beauty-contest", {"group_size": 3}, [[20, 40, 75]], [50, 50, 0]),
    ("11-20-request", {}, [[19, 20]], [39, 20]),
    ("11-20-request", {}, [[20, 18]], [20, 18]),
    ("11-20-request", {"version": "cycle"}, [[20, 11]], [40, 11]),
    ("11-20-request", {"version": "costless"}, [[12, 13]], [37, 17]),
    ("travellers-dilemma", {}, [[80, 100]], [82, 78]),
    ("travellers-dilemma", {"bonus": 5}, [[60, 60]], [60, 60]),
    # Table A of Van Huyck, Battalio and Beil (1990).
    ("minimum-effort", {"group_size": 3}, [[7, 7, 7]], [1.3, 1.3, 1.3]),
    ("minimum-effort", {"group_size": 3}, [[7, 4, 1]], [0.1, 0.4, 0.7]),
    # The goals are 0.7 * 500 and 1.3 * 350, and the second misses by 45.
    ("guessing", {}, [[350, 500]], [300, 250.5]),
    ("guessing", {}, [[100, 900]], [47, 23]),
    ("lottery-contest", {}, [[30, 0]], [170, 100]),
    ("all-pay-auction", {"group_size": 3}, [[30, 31, 5]], [70, 169, 95]),
    ("all-pay-auction", {"revision": 1}, [[10, 40], [41]], [159, 60]),
    ("first-price-auction", FIFTY, [[30, 42, 10]], [0, 8, 0]),
    ("first-price-auction", FIFTY | {"ties": "split"}, [[30, 10, 30]], [10, 0, 10]),
    ("second-price-auction", FIFTY, [[30, 42, 10]], [0, 20, 0]),
    ("second-price-auction", FIFTY, [[90, 60, 10]], [-10, 0, 0]),
    ("cournot", {}, [[33, 33]], [1089, 1089]),
    ("cournot", {"group_size": 3, "slope": 2, "cost": 10}, [[5, 10, 15]], [150, 300, 450]),
    ("cournot", {}, [[80, 30]], [-80, -30]),
    ("bomb-risk", {}, [[0]], [0]),
    ("bomb-risk", {}, [[100]], [0]),
    ("lottery", {}, [["A"]], [40]),
    ("holt-laury", {"a_low": 2, "multiplier": 20}, [["A"]] * 10, [40]),
    ("sooner-later", {}, [["sooner"]], [55]),
    ("sooner-later", {"later": 80}, [["later"]], [80]),
]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "parameters", "turns", "payoffs"), CASES)
def test_payoffs(game, play, name, parameters, turns, payoffs):
    _, told = play(game(name, **parameters), turns)
    assert told["outcome_payoff"].to_list() == pytest.approx(payoffs)


def test_every_built_in_game_has_a_case_and_is_exported(game, any_game):
    if (name := any_game[0]) in likeus.list("tasks")["name"]:
        assert name in {case[0] for case in CASES}
        assert type(game(name)).__name__ in likeus.games.__all__


@pytest.mark.parametrize(
    ("name", "parameters", "moves", "payoffs"),
    [
        ("dictator", {"stakes": 5, "take": 1, "endowment": 5}, [-1], [11, 4]),
        ("allocation", {}, [0], [100, 20]),
    ],
)
def test_those_who_never_move_are_paid_too(game, name, parameters, moves, payoffs):
    assert game(name, **parameters).form.payoffs(np.array([moves], float)).tolist() == [payoffs]


def test_the_later_payment_is_delayed(game):
    form = game("sooner-later", sooner_days=7, later_days=30).form
    assert form.game.delays(form.play(np.array([[0.0], [1.0]]))).tolist() == [7, 30]


def test_chance_pays_at_its_stated_odds():
    bombs = likeus.simulate("bomb-risk", "fixed:30", people=4000, set={"points_per_box": 2})
    assert set(bombs["outcome_payoff"]) == {0, 60}
    assert (bombs["outcome_result"] == "bomb").mean() == pytest.approx(0.3, abs=0.025)
    lottery = likeus.simulate("lottery", "fixed:B", people=4000, set={"b": [[0.2, 9], [0.8, -1]]})
    assert (lottery["outcome_payoff"] == 9).mean() == pytest.approx(0.2, abs=0.02)
    noisy = likeus.simulate("prisoners-dilemma", "fixed:cooperate", people=4000, set={"error": 0.1})
    assert (noisy["outcome_other_choice"] == "defect").mean() == pytest.approx(0.1, abs=0.015)


def test_a_contest_is_won_in_proportion_to_the_bid(tmp_path):
    study = tmp_path / "study.toml"
    study.write_text('[[tasks]]\nname = "lottery-contest"\nplayers = ["proxy", "fixed:30"]')
    rows = likeus.simulate(study, "fixed:10", people=3000).filter(choice=10)
    assert set(rows["outcome_payoff"]) == {90, 190}
    assert (rows["outcome_result"] == "won").mean() == pytest.approx(0.25, abs=0.025)


def test_values_are_private_draws_and_a_tie_has_one_winner():
    rows = likeus.simulate("first-price-auction", "fixed:20", people=4000)
    won = rows["outcome_result"] == "won"
    assert (rows["outcome_payoff"] == won * (rows["seen_value"] - 20)).all()
    assert set(rows["seen_value"]) == set(range(101))
    assert (won.to_numpy().reshape(-1, 2).sum(axis=1) == 1).all()
    assert won.gather_every(2).mean() == pytest.approx(0.5, abs=0.04)
    assert abs(np.corrcoef(rows["seen_value"].to_numpy().reshape(-1, 2).T)[0, 1]) < 0.07


def test_a_list_asks_every_line_and_pays_one():
    rows = likeus.simulate("holt-laury", "uniform", people=3000)
    assert rows["seen_chance"].to_list()[:10] == [line / 10 for line in range(1, 11)]
    assert rows["item"].to_list()[:10] == [f"line-{line}" for line in range(1, 11)]
    paid = rows.drop_nulls("outcome_payoff")
    assert (paid.height, set(paid["item"])) == (3000, {"line-10"})
    drawn = paid.select("person", "outcome_payoff", seen_chance="outcome_paid_chance").join(
        rows.select("person", "seen_chance", "choice"), on=["person", "seen_chance"]
    )
    prizes = set(drawn.select("choice", "outcome_payoff").rows())
    assert prizes == {("A", 2), ("A", 1.6), ("B", 3.85), ("B", 0.1)}
    lines = drawn.group_by("seen_chance").agg(pl.len(), high=(pl.col("outcome_payoff") >= 2).mean())
    assert lines["len"].to_list() == pytest.approx([300] * 10, abs=55)
    assert lines["high"].to_list() == pytest.approx(lines["seen_chance"].to_list(), abs=0.09)
