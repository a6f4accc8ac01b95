"""What the lab shows of a declared game, against payoffs worked out by hand."""

from pathlib import Path

import numpy as np

import likeus
from likeus.domains.games.rules.page import GamePage
from likeus.files.study import build_study
from likeus.games import Chance, Game, Move, Options, Trust

POKER = Path(__file__).parent / "rules" / "poker.efg"


class Haggle(Game):
    name = "haggle"

    @property
    def roles(self):
        return ("seller", "buyer")

    @property
    def stages(self):
        return [
            Chance("value", [4, 10], private="buyer"),
            Move("price", Options.span(0, 20), by="seller"),
            Move("reply", Options.of(["buy", "leave"]), by="buyer"),
        ]

    def payoffs(self, play):
        gains = np.column_stack([play["price"], play["value"] - play["price"]])
        return gains * (play["reply"] == 0)[:, None]

    def rules(self, role):
        return f"You are the {role}."


def page(name, **parameters):
    study = build_study({"tasks": [{"name": str(name), **parameters}]}, "")
    return GamePage(study.arms[0][0].task.form)


def paid(page, rows, seat, *values):
    """Fill in a calculator from the top."""
    supposed = {}
    for place, value in enumerate(values):
        supposed[page.payoffs(rows, seat, supposed, True)["fields"][place]["key"]] = str(value)
    return page.payoffs(rows, seat, supposed, True)["paid"]


def test_a_table_has_ones_own_moves_down_the_side():
    game = page("matrix", row=[[1, 2], [3, 4]], column=[[5, 6], [7, 8]])
    shown = game.payoffs([{"role": "column"}], 1, {}, True)
    assert shown["table"] == [["A", ["5", "1"], ["7", "3"]], ["B", ["6", "2"], ["8", "4"]]]
    assert game.payoffs([{"role": "column"}], 1, {}, False)["table"][0] == ["A", ["5"], ["7"]]


def test_later_moves_and_their_options_follow_from_what_is_supposed():
    trust, investor = page("trust"), [{"role": "investor"}]
    assert paid(trust, investor, 0, 40, 50) == ["110", "70"]
    assert paid(trust, investor, 0, 40, 121) is None
    assert paid(trust, [{"role": "trustee", "seen_sent": 40.0}], 1, 50) == ["70", "110"]


def test_what_a_player_cannot_see_stays_open():
    game = GamePage(Haggle().form)
    assert paid(game, [{"role": "seller"}], 0, 7, "buy") == ["7", "-3 or 3"]
    buyer = [{"role": "buyer", "seen_value": 10.0, "seen_price": 7.0}]
    assert game.payoffs(buyer, 1, {}, True)["table"][0] == ["buy", ["3"], ["7"]]
    poker = page(POKER)
    (call,) = (point for point in poker.task.form.points if point.role == "Bob")
    table = poker.payoffs([{"role": "Bob", "item": call.item}], 1, {}, True)["table"]
    assert table[0][:2] == ["call", ["-2 or 2"]]


def test_odds_are_shown_only_where_players_are_told_them():
    assert paid(page("bomb-risk"), [{}], 0, 30) == ["0 (30%) or 30 (70%)"]
    hidden = page("lottery", b=[[1, 100], [0, 5]], ambiguous=True)
    assert hidden.payoffs([{}], 0, {}, True)["table"][1] == ["B", ["5 or 100"]]


def test_a_second_stage_starts_from_the_first():
    game = page("public-goods", group_size=3, punishment=3)
    seen = {"item": "punish", "seen_own_contribution": 10.0, "seen_others_mean_contribution": 10.0}
    rows = [
        {"choice": "10"},
        seen | {"seen_target": 2, "seen_target_contribution": 5.0, "choice": "4"},
        seen | {"seen_target": 3, "seen_target_contribution": 15.0},
    ]
    # 10 kept and 20 from the pot, less 4 and 1 spent, less 3 for each of 2 x 2 points received.
    assert paid(game, rows, 0, 1, 2) == ["13"]


def test_a_result_has_the_names_of_the_stages():
    row = {"role": "seller", "round": 3, "choice": "1"}
    told = row | {"outcome_payoff": 1.0, "outcome_reply": "buy"}
    assert GamePage(Haggle(rounds=10).form).result([told], told, 0).text == (
        "Round 3 of 10\nPrice: you chose 1. Reply: the other player chose buy. You earned 1 point."
    )


def test_a_length_that_players_are_not_told_is_not_shown():
    for secret in ({"announced": False}, {"continuation": 0.5}):
        game = page("stag-hunt", rounds=10, **secret)
        assert game.prompt({"round": 3})["when"] == "Round 3"


def test_a_changed_game_does_not_borrow_its_parents_sentence():
    class Worded(Trust):
        def result_text(self, row):
            return f"You parted with {row['choice']}."

    class Taxed(Worded):
        def payoffs(self, play):
            return super().payoffs(play) / 2

    told = {"role": "investor", "round": 1, "choice": "40", "outcome_payoff": 55.0}
    texts = [GamePage(kind().form).result([told], told, 0).text for kind in (Worded, Taxed)]
    assert texts == [
        "You parted with 40. You earned 55 points.",
        "Sent: you chose 40. You earned 55 points.",
    ]


def test_what_a_last_move_is_said_to_pay_is_what_it_paid(any_game):
    game = page(any_game[0], **any_game[1])
    played = likeus.simulate(game.task, "uniform", people=len(game.task.seats), seed=1)
    for (person,), own in played.head(40).group_by("person", maintain_order=True):
        rows = [row | {"choice": str(row["choice"])} for row in own.iter_rows(named=True)]
        seat, last = int(person) - 1, rows[-1]
        shown = game.payoffs(rows, seat, {}, False)
        assert "None" not in game.result(rows, last, seat).text
        if len(shown.get("fields", "")) == 1 and (said := paid(game, rows, seat, last["choice"])):
            assert f"{round(last['outcome_payoff'], 2):g}" in said[0].split()
