"""What goes wrong for real participants: waiting, hasty taps, bad connections and small screens."""

import pytest

from likeus.domains.beliefs.rules.interviewer import Interviewer
from tests.lab.browsing import (
    OPEN,
    PATIENT,
    PHONE,
    SHORT_PHONE,
    begin,
    box_of,
    enter,
    fits_across,
    in_sight,
    press,
)

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect
ALONE = '[lab]\npartners = "proxy"'
DILEMMA = f'proxy = "grim"\n[[tasks]]\nname = "prisoners-dilemma"\nrounds = 30\n{ALONE}'
HUNT = 'proxy = "uniform"\n[[tasks]]\nname = "stag-hunt-grid"\npreset = "crowd"\n'
LAG = """
const direct = fetch, wait = () => new Promise((wake) => setTimeout(wake, 75));
window.fetch = (...asked) =>
  wait().then(() => direct(...asked)).then((reply) => wait().then(() => reply));
"""


def choices(lab):
    return lab.rows().filter(source="human")["choice"].to_list()


def test_roles_are_given_when_people_are_matched(serve, visit):
    lab = serve(f'[[tasks]]\nname = "trust"\n[[tasks]]\nname = "stag-hunt"\n{PATIENT}')
    first = visit(lab.url)
    press(first, "I agree")
    expect(first.locator("main")).to_contain_text("multiplied by 3")
    assert "You are the" not in first.inner_text("main")
    # The second consents while the first seems to be away.
    lab.lab.presence._seen.clear()
    second = begin(visit(lab.url, **PHONE))
    press(first, "Start")
    for page in (first, second):
        expect(page.locator(".matched")).to_contain_text("A partner has been found. You are the")
    investor, trustee = sorted((first, second), key=lambda p: "trustee" in p.inner_text(".matched"))
    enter(investor, 40)
    enter(trustee, 50)
    for page in (investor, trustee):
        press(page, "Continue")
        expect(page.locator(".matched")).to_contain_text("Partners change between parts")
        press(page, "Start")
    for page, before in ((investor, 110), (trustee, 70)):
        expect(page.locator("#total")).to_have_text(f"{before} points in all")
        press(page, "stag")
    for page, total in ((investor, 115), (trustee, 75)):
        press(page, "Continue")
        expect(page.locator("main")).to_contain_text(f"You earned {total} points in all")
    assert set(lab.rows()["partners"]) == {"human"}


def test_checks_come_once_the_instructions_are_known_and_must_be_passed(serve, visit):
    checks = """
        [[lab.checks]]
        question = "What do you get at A together?"
        role = "row"
        answer = 10
        hint = "It is your favourite."
        [[lab.checks]]
        question = "Do you see their choice first?"
        options = ["yes", "no"]
        answer = "no"
    """
    lab = serve(f'[[tasks]]\nname = "battle-of-the-sexes"\n{PATIENT}{checks}')
    pages = [visit(lab.url, **PHONE) for _ in range(2)]
    press(pages[0], "I agree")
    expect(pages[0].locator("main")).to_contain_text("told your role and its instructions")
    assert "you get" not in pages[0].inner_text("main")
    press(pages[0], "Start")
    begin(pages[1])
    for page in pages:
        page.get_by_label("no", exact=True).check()
    column, row = sorted(pages, key=lambda page: page.get_by_role("textbox").count())
    press(column, "Continue")
    press(column, "B")
    cookie = row.context.cookies()[0]
    skipping = lab.join(headers={"Cookie": f"{cookie['name']}={cookie['value']}"})
    assert skipping.send(skipping.move(), "A").status_code == 409
    assert "favourite" not in str(skipping.seen)
    row.get_by_role("textbox").fill("7")
    press(row, "Continue")
    expect(row.get_by_text("That is not right. It is your favourite.")).to_be_visible()
    assert fits_across(row)
    row.get_by_role("textbox").fill("10.0")
    press(row, "Continue")
    press(row, "B")
    expect(row.locator(".total")).to_have_text("7 points")
    with lab.lab.store.reading(lab.database, lab.lab.plan.fingerprint) as store:
        assert sorted(person["check_mistakes"] for person in store.people.with_totals()) == [0, 1]


def test_a_double_tap_is_one_answer_and_an_offline_one_outlives_a_reload(serve, visit):
    lab = serve(DILEMMA)
    page = begin(visit(lab.url, **SHORT_PHONE))
    page.locator(OPEN).wait_for()
    # The page's clock stands still, so that a slow machine cannot part the taps any further.
    page.clock.install(time=0)
    page.clock.pause_at(60)
    box = page.get_by_role("button", name="defect").bounding_box()
    place = (box["x"] + 10, box["y"] + 10)
    page.touchscreen.tap(*place)
    while lab.rows().filter(source="human").get_column("outcome_payoff", default=[None])[0] is None:
        page.wait_for_timeout(20)
    page.wait_for_timeout(200)
    page.clock.run_for(440)
    expect(page.locator("#question")).to_contain_text("Round 1")
    page.touchscreen.tap(*place)
    page.clock.resume()
    expect(page.locator("#question")).to_contain_text("Round 2")
    assert choices(lab) == ["defect"]

    page.route("**/api/answer*", lambda route: route.abort())
    press(page, "cooperate")
    expect(page.locator("#alert")).to_contain_text("kept on this device")
    page.evaluate("scrollTo(0, 9999)")
    assert in_sight(page, "#alert")
    link, window = page.url, page.context
    page.close()
    (page := window.new_page()).goto(link)
    expect(page.locator("#question")).to_contain_text("Round 3")
    assert choices(lab) == ["defect", "cooperate"]


def test_people_who_share_a_browser_each_keep_their_place(serve, visit):
    lab = serve('[[tasks]]\nname = "dictator"')
    first = begin(visit(f"{lab.url}/?id=José"))
    second = first.context.new_page()
    second.goto(f"{lab.url}/?id==1+1")
    expect(second.get_by_role("heading")).to_have_text("This link does not work")
    second.goto(f"{lab.url}/?id=other")
    expect(second.get_by_role("heading")).to_have_text("Before you begin")
    first.reload()
    first.locator(OPEN).wait_for()
    enter(begin(second), 20)
    enter(first, 30)
    expect(first.locator(".total")).to_have_text("70 points")
    expect(second.locator(".total")).to_have_text("80 points")
    assert lab.rows("people")["identifier"].to_list() == ["José", "other"]


def test_an_interview_counts_cuts_nothing_and_can_be_left_if_it_fails(serve, visit, monkeypatch):
    monkeypatch.setattr("likeus.lab.lab.PATIENCE_SECONDS", 0)
    monkeypatch.setattr(Interviewer, "hears", lambda *_: 1 / 0)
    lab = serve("lab/interview.toml")
    page = begin(visit(lab.url, **SHORT_PHONE))
    expect(page.locator(".when")).to_contain_text("Question 1 of at most")
    page.keyboard.insert_text("é" * 2003)
    press(page, "Send")
    expect(page.locator(".count")).to_contain_text("3 characters too long")
    for _ in range(3):
        page.get_by_role("textbox").press("Backspace")
    press(page, "Send")
    expect(page.locator(".trouble")).to_contain_text("Something has gone wrong")
    assert page.locator(".dots").count() == 0
    press(page, "Go on without this part")
    page.locator("#code").wait_for()
    assert lab.rows("transcripts")["answer"].to_list() == ["é" * 2000]


def test_long_options_fit_a_narrow_phone(serve, visit):
    moves = '["Cooperation", "Compromising", "Confrontation"]'
    table = "[[1, 2], [3, 4], [5, 6]]"
    game = f'name = "matrix"\nrow_moves = {moves}\nrow = {table}\ncolumn = {table}'
    lab = serve(f'[[tasks]]\n{game}\nplayers = ["proxy", "uniform"]')
    page = begin(visit(lab.url, **PHONE))
    page.locator(OPEN).wait_for()
    assert fits_across(page)


def test_quick_steps_are_all_taken_on_a_slow_connection_and_a_short_screen(serve, visit):
    hunt = 'name = "stag-hunt-grid"\npreset = "crowd"\nrounds = 9\nlayout = "c3"'
    lab = serve(f'[[tasks]]\n{hunt}\nplayers = ["proxy", "uniform"]')
    page = visit(lab.url, **SHORT_PHONE)
    page.add_init_script(LAG)
    page.reload()
    begin(page).locator(OPEN).wait_for()
    page.keyboard.press("ArrowUp")
    page.locator(".chip:visible").wait_for()
    assert all(in_sight(page, part) for part in (".pad", ".board", ".arena .chip"))
    # On a busy machine a round may take so long that early steps would be dropped as stale.
    page.evaluate("() => { const now = performance.now(); performance.now = () => now }")
    keys = [box_of(page, f".key{place}") for place in (0, 3, 1, 0)]
    for key in ("Down", "Left", "Right", "Down"):
        page.keyboard.press(f"Arrow{key}")
    for box in keys:
        page.touchscreen.tap(box["x"] + 20, box["y"] + 20)
    page.locator("main[data-phase=result]").wait_for()
    assert choices(lab) == ["up", "down", "left", "right", "down", "up", "right", "left", "up"]


def test_instructions_that_were_read_are_not_given_again(serve):
    person = serve(HUNT + ALONE).join()
    assert "Stags move too." in person.view()["instructions"]
    view = person.proceed().view(lambda view: view["phase"] == "playing")
    assert (view["matching"], view["unread"]) == ("A partner has been found.", False)


def test_late_instructions_a_long_address_and_a_mistyped_link_fit_a_phone(serve, visit):
    lab = serve(f'{HUNT}{PATIENT}\ncontact = "{"a" * 60}@example.org"')
    lab.join().proceed()
    page = begin(visit(lab.url, **SHORT_PHONE))
    page.locator(OPEN).wait_for()
    expect(page.locator(".matched")).to_have_text("A partner has been found.")
    expect(page.locator(".card").first).to_contain_text("Stags move too.")
    assert box_of(page, ".board")["width"] > 200
    assert fits_across(page)
    page.goto(f"{lab.url}/).")
    expect(page.get_by_role("heading")).to_have_text("This link does not work")
