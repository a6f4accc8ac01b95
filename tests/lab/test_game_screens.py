"""Payoffs, rounds, history and results, as each kind of game shows them."""

from pathlib import Path

import pytest

from tests.lab.browsing import OPEN, PHONE, SHORT_PHONE, begin, enter, fits_across, in_sight, press

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect
OWN = Path(__file__).parents[2] / "examples" / "punishment.py"
STUDY = f"""
[[tasks]]
name = "prisoners-dilemma"
rounds = 2
players = ["proxy", "tit-for-tat"]

[[tasks]]
name = "trust"
players = ["proxy", "fixed:50"]

[[tasks]]
name = '{OWN}:Punishment'
group_size = 3
players = ["proxy", "fixed:5", "fixed:5"]
"""


def test_games_show_their_payoffs_rounds_history_and_results(serve, visit):
    page = begin(visit(serve(STUDY).url, **PHONE))
    expect(page.locator(".when")).to_have_text("Round 1 of 2")
    expect(page.locator(".payoffs td").nth(2)).to_have_text("You get 5They get 0")
    press(page, "defect")
    expect(page.locator(".earlier li")).to_have_text(
        "Round 1 of 2You chose defect. The other player chose cooperate. You earned 5 points."
    )
    press(page, "defect")
    expect(page.locator(".all li").first).to_contain_text("You earned 1 point.")
    press(page, "Continue")

    press(page, "Start")
    page.locator(f"{OPEN} [type=number]").fill("40")
    page.get_by_label("The other player (returned) 0 to 120").fill("100")
    expect(page.locator("output")).to_have_text("You get 160They get 20")
    press(page, "Confirm")
    expect(page.locator("main")).to_contain_text("You sent 40, it became 120, and 50 came back.")
    press(page, "Continue")

    press(page, "Start")
    enter(page, 10)
    page.get_by_label("You, at player 2 (punish)").select_option("2")
    # 10 kept, 0.4 of a pot of 20, and 2 spent.
    expect(page.locator("output .own")).to_have_text("You get 16")
    assert fits_across(page)
    for spent in ("2", "0"):
        page.get_by_role("button", name=spent, exact=True, disabled=False).press("Enter")
    expect(page.locator("main")).to_contain_text("Contribution: you chose 10. You spent 2 on")
    expect(page.locator("main")).to_contain_text("Over all parts so far, you have 102 points.")


def test_the_hotels_say_what_a_button_does_and_how_each_game_ended(serve, visit, tmp_path):
    (tmp_path / "good.csv").write_text("hotel,score,text\n1,9,Quiet.\n2,9,Clean.\n")
    game = f"reviews = '{tmp_path / 'good.csv'}'\nrounds = 2\ntarget = 2\ngames = 3"
    page = begin(visit(serve(f'[[tasks]]\nname = "persuasion"\n{game}').url, **PHONE))
    lost = "You lost game 1, with 1 point. The target was 2."
    for button in ("Stay away", "Go to the hotel"):
        press(page, button)
    expect(page.locator(".headline")).to_have_text(lost)
    expect(page.locator(".when")).to_contain_text("Game 2 of at most 3, round 1 of 2")
    assert fits_across(page)
    for _ in range(2):
        press(page, "Go to the hotel")
    won = "You won game 2, with 2 points. The target was 2."
    expect(page.locator("[data-phase=result] .headline")).to_have_text([lost, won])


def test_a_catch_is_shown_beside_the_board(serve, visit):
    hunt = 'preset = "crowd"\nrounds = 3\nlayout = "a1 e5 e1 b1"\nplayers = ["proxy", "uniform"]'
    page = begin(visit(serve(f'[[tasks]]\nname = "stag-hunt-grid"\n{hunt}').url, **SHORT_PHONE))
    press(page, "right")
    expect(page.locator(".headline")).to_have_text("You caught a hare in round 1: 1 point.")
    expect(page.get_by_role("heading")).to_have_text("Round 2 of 3")
    assert all(in_sight(page, part) for part in (".headline", ".pad", ".arena .chip"))


def test_a_study_can_keep_payoffs_from_its_players(serve):
    game = 'proxy = "uniform"\n[[tasks]]\nname = "trust"\n[lab]\npartners = "proxy"\npayoffs = '
    for whose, payees in (("own", ["You"]), ("none", None)):
        person = serve(f'{game}"{whose}"').join().proceed()
        move = person.move()
        asked = person.http.post("/api/payoffs", json={"move": move["id"], "values": {}})
        assert asked.json() == move["payoffs"]
        assert (move["payoffs"] and move["payoffs"]["payees"]) == payees


def test_checks_come_before_play_and_their_mistakes_are_listed(serve):
    lab = serve("lab/punishment.toml")
    person = lab.join()
    questions = [check["question"] for check in person.view()["checks"]]
    for answers, phase in ((["20", "yes"], "instructions"), (["30", "yes"], "playing")):
        assert person.proceed(dict(zip(questions, answers, strict=True))).view()["phase"] == phase
    assert lab.rows("people")["check_mistakes"].to_list() == [1]


def test_an_interview_waits_for_no_batch(cli, tmp_path):
    status, _, said = cli("interview", "zoning", "--out", tmp_path / "a.csv", "--batch")
    assert (status, "--batch" in said) == (2, True)
