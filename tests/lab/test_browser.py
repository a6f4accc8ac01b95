"""Chromium plays each domain to the completion code, and the export is scored and fitted."""

import csv
import io
import json
import re

import polars as pl
import pytest

from tests.lab.browsing import OPEN, PATIENT, PHONE, begin, press

pytestmark = pytest.mark.slow

expect = pytest.importorskip("playwright.sync_api").expect
MARKUP = 'Higher rents make me oppose it. <img src=x onerror="alert(1)"><b id="typed">Really</b>'
INTERVIEW = """
[[tasks]]
name = "beliefs"
most_questions = 2
topic.name = "flats"
topic.policy = "building flats"
topic.reasons = [{ name = "rents", text = "rents" }]
topic.evidence = [{ name = "fell", text = "Rents fell elsewhere." }]
"""
FORMULA = "=1+2 I worry about traffic and parking"


def play(page, answer):
    """Answer until the part ends. An answer disables its controls before it is sent."""
    ended = "main[data-phase=result], main[data-phase=done]"
    while True:
        page.locator(f"{OPEN}, {ended}").first.wait_for()
        if page.locator(ended).count():
            return
        answer(page)


def completes(page):
    expect(page.locator("#code")).to_have_text(re.compile(r"^\w{8}$"))


def tab_to(page, text):
    for _ in range(15):
        page.keyboard.press("Tab")
        if (
            page.evaluate("(at => at.dataset.label ?? at.textContent)(document.activeElement)")
            == text
        ):
            return page.keyboard.press("Enter")
    return pytest.fail(f"The keyboard does not reach {text}")


@pytest.fixture
def exported(cli, tmp_path):
    """The downloaded table, once `score` and `fit` have taken it as it is."""

    def check(lab, proxy="population"):
        table, scores = tmp_path / "answers.csv", tmp_path / "scores.json"
        table.write_bytes(lab.researcher.get("/export/decisions.csv").content)
        status, _, said = cli("score", table, "--proxy", proxy, "--people", 8, "--json", scores)
        assert status == 0, said
        assert json.loads(scores.read_text())["scores"]
        status, _, said = cli("fit", table, "--out", tmp_path / "a.likeus")
        assert status == 0, said
        return pl.read_csv(table, infer_schema_length=None)

    return check


def test_two_browsers_play_a_game_through_reloads_and_a_restart(serve, visit, exported):
    game = '[[tasks]]\nname = "public-goods"\ngroup_size = 2\nrounds = 2'
    lab = serve(f'proxy = "uniform"\n{game}\n{PATIENT}')
    first = visit(f"{lab.url}/?PROLIFIC_PID=abc")
    expect(first.get_by_text("may be a computer program")).to_be_visible()
    begin(first)
    expect(first.get_by_role("heading")).to_have_text("Waiting for other players")
    second, other_tab = begin(visit(lab.url, **PHONE)), first.context.new_page()
    other_tab.goto(first.url)
    first.locator(f"{OPEN} [type=number]").fill("7")
    first.get_by_role("button", name="Confirm").dblclick()
    first.reload()
    expect(first.locator("[type=number]")).to_have_value("7")
    second.locator(f"{OPEN} [type=number]").fill("12")
    lab.stop()
    press(second, "Confirm")
    expect(second.get_by_role("alert")).to_contain_text("connection was lost")
    lab.start()
    first.goto("about:blank")
    first.go_back()
    for page, amount in ((other_tab, "0"), (second, "20")):
        expect(page.locator("#question")).to_contain_text("Round 2")
        page.locator(f"{OPEN} [type=number]").fill(amount)
        press(page, "Confirm")
    for page in (first, second):
        press(page, "Continue")
        completes(page)
    rows = exported(lab)
    assert rows.select("person", "choice").rows() == [(1, 7), (1, 0), (2, 12), (2, 20)]
    assert (rows["reaction_ms"] > 0).all()
    researcher = visit(f"{lab.researcher_link}#scorecard")
    expect(researcher.frame_locator("#report").locator("figure svg").first).to_be_visible()
    researcher.get_by_role("link", name="Progress").click()
    press(researcher, "Delete participant 1")
    press(researcher, "Delete for good")
    expect(researcher.locator("#people tbody tr")).to_have_count(1)
    assert lab.rows()["person"].to_list() == ["2", "2"]


def test_the_persuasion_game_by_keyboard_alone(serve, visit, exported):
    lab = serve('[[tasks]]\nname = "persuasion"\nreviews = "generated"\ngames = 2\ntarget = 10')
    page = visit(lab.url)
    for phase, button in (("consent", "I agree to take part"), ("instructions", "Start")):
        page.locator(f"main[data-phase={phase}]").wait_for()
        tab_to(page, button)
    for game, choice in enumerate(("go", "stay"), 1):
        for round, buttons in enumerate(([choice], ["Give up this game", "End it"]), 1):
            expect(page.locator("#question")).to_contain_text(
                f"Game {game} of at most 2, round {round}"
            )
            for button in buttons:
                tab_to(page, button)
    page.locator("main[data-phase=result]").wait_for()
    tab_to(page, "Continue")
    completes(page)
    rows = exported(lab).select("choice", "outcome_quit")
    assert rows.rows() == [("go", 0), ("stay", 1), ("stay", 0), ("stay", 1)]


def test_the_stag_hunt_with_arrow_keys_on_a_small_screen(serve, visit, exported):
    hunt = '[[tasks]]\nname = "stag-hunt-grid"\npreset = "crowd"\nrounds = 4\n'
    lab = serve(f'{hunt}[lab]\npartners = "proxy"')
    page, pressed = begin(visit(lab.url, **PHONE)), []

    def move(page):
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        pressed.append(
            page.locator(f"{OPEN} .pad button:enabled").first.get_attribute("data-label")
        )
        page.keyboard.press(f"Arrow{pressed[-1].title()}")

    play(page, move)
    press(page, "Continue")
    completes(page)
    rows = exported(lab)
    assert rows.filter(source="human")["choice"].to_list() == pressed
    assert rows["source"].to_list() == ["human"] * 4 + ["population"] * 4


def test_two_people_hunt_together_and_neither_sees_a_pending_move(serve, visit):
    hunt = '[[tasks]]\nname = "stag-hunt-grid"\nlayout = "b3 d3 c3 a1 e1"\nrounds = 3\n'
    lab = serve(hunt + PATIENT)
    pages = [begin(visit(lab.url)), begin(visit(lab.url, **PHONE))]
    for page in pages:
        page.locator(OPEN).wait_for()
    blue, purple = sorted(pages, key=lambda page: "blue hunter" in page.inner_text(".legend"))
    before = purple.inner_html(".field")
    blue.keyboard.press("ArrowRight")
    expect(blue.get_by_text("Waiting for the other players")).to_be_visible()
    purple.reload()
    purple.locator(OPEN).wait_for()
    assert purple.inner_html(".field") == before
    purple.get_by_role("button", name="left").click()
    for page in pages:
        expect(page.locator(".total")).to_have_text("5 points")
        press(page, "Continue")
        completes(page)
    rows = lab.rows().sort("role").select("role", "choice", "partners", "outcome_payoff")
    assert rows.rows() == [("blue", "right", "human", 5), ("purple", "left", "human", 5)]


def test_what_is_typed_in_an_interview_stays_text(serve, visit, exported, score_here):
    score_here("uniform")
    lab = serve(INTERVIEW)
    page, opening = begin(visit(lab.url)), [MARKUP]

    def answer(page):
        if page.locator(f"{OPEN} textarea").count():
            page.keyboard.insert_text(opening.pop() if opening else FORMULA)
            page.keyboard.press("Enter")
        else:
            page.locator(f"{OPEN} .option").first.press("Enter")

    play(page, answer)
    completes(page)
    researcher = visit(f"{lab.researcher_link}#interviews")
    expect(researcher.locator("#transcript .said").first).to_have_text(MARKUP)
    expect(researcher.locator("#graph svg")).to_be_visible()
    assert researcher.locator("#typed, img").count() == 0
    researcher.get_by_role("link", name="Scorecard").click()
    expect(researcher.locator("#scoring")).to_contain_text("Cannot score population")
    expect(researcher.frame_locator("#report").locator("figure svg").first).to_be_visible()
    rows = exported(lab, "graph-twin")
    assert MARKUP in rows["trait_interview"][0]
    assert rows["reaction_ms"].null_count() == 0
    for table in ("decisions", "transcripts"):
        text = lab.researcher.get(f"/export/{table}.csv").text
        cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
        assert f"'{FORMULA}" in cells
        assert not any(cell.startswith("=") for cell in cells)
