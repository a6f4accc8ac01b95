"""The researcher's page, in Chromium. Participants here have no browser."""

import re
import time

import polars as pl
import pytest

from likeus.lab import scorecard

pytestmark = pytest.mark.slow

expect = pytest.importorskip("playwright.sync_api").expect
DICTATOR = '[[tasks]]\nname = "dictator"\n'
TWO_PARTS = f'[[tasks]]\nname = "prisoners-dilemma"\nrounds = 1\n{DICTATOR}[lab]\n'
CELLS = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
PLACES = "cells => cells.map(cell => JSON.stringify(cell.getBoundingClientRect()))"
INTERVIEW = '[[tasks]]\nname = "beliefs"\ntopic = "zoning"\n'
ARROWS = """svg => {
  const boxes = [...svg.querySelectorAll(".node")].map(node =>
    [node.textContent, node.querySelector("rect").getBBox()]);
  const near = ({ x, y }, reach) => boxes.filter(([, box]) =>
    x > box.x - reach && x < box.x + box.width + reach
    && y > box.y - reach && y < box.y + box.height + reach).map(([name]) => name);
  return [...svg.querySelectorAll(".arrow")].map(arrow => {
    const path = arrow.querySelector("path"), length = path.getTotalLength();
    const along = Array.from({ length: 201 }, (_, at) => path.getPointAtLength(length * at / 200));
    return {
      from: near(along[0], 3), to: near(arrow.querySelector("polygon").points[0], 3),
      behind: along.flatMap(point => near(point, -1)), length,
    };
  });
}"""


def refresh(page):
    page.evaluate("dispatchEvent(new Event('hashchange'))")


def table(page, rows):
    refresh(page)
    expect(page.locator("#people tbody tr")).to_have_count(rows)
    header, *found = page.locator("#people tr").evaluate_all(CELLS)
    return [dict(zip(header, row, strict=True)) for row in found]


def downloaded(page, act):
    with page.expect_download() as download:
        act()
    return pl.read_csv(download.value.path())


def test_someone_who_missed_a_deadline_and_finished_is_paid(serve, visit):
    lab = serve(f"{TWO_PARTS}answer_seconds = 900")
    prompt, slow = lab.join("?id=ann").proceed(), lab.join("?id=bob").proceed()
    prompt.answer("defect")
    lab.stop()
    lab.study.write_text(f"{TWO_PARTS}answer_seconds = 0.1")
    lab.start()
    slow.view(lambda view: view["phase"] == "replaced")
    page = visit(lab.researcher_link)
    row = table(page, 2)[1]
    assert (row["Status"], row["Part"], row["Code"]) == ("timed out", "1. prisoners-dilemma", "")
    code = slow.finish()["code"]
    refresh(page)
    expect(page.locator("#people")).to_contain_text(code)
    assert table(page, 2)[1]["Status"] == "finished*"
    assert table(page, 2)[1]["Part"].startswith("2. dictator")
    assert page.locator("#tiles b").all_inner_texts()[:3] == ["1", "1", "0"]
    paid = downloaded(page, page.get_by_role("link", name="Payment list").click)
    found = paid.select("identifier", "status", "code", "missed_deadline").rows()
    assert found == [("ann", "active", None, False), ("bob", "finished", code, True)]


def test_the_table_keeps_still_and_finds_and_names_people(serve, visit):
    lab = serve(f'{DICTATOR}[lab]\nplaces = 9\ncompletion_code = "C2K"')
    for name in ("5f2aa", "bob", "20481234"):
        lab.join(f"?id={name}").finish()
    page = visit(lab.researcher_link)
    assert [row["Last seen"] for row in table(page, 3)] == ["now"] * 3
    (delete := page.get_by_role("button", name="Delete participant 2")).focus()
    before = page.locator("#people tbody td").evaluate_all(PLACES)
    lab.join(f"?id={'long' * 20}").http.post("/api/leave", json={})
    assert [row["No."] for row in table(page, 4)] == ["1", "2", "3", "4"]
    assert page.locator("#people tbody td").evaluate_all(PLACES)[: len(before)] == before
    expect(delete).to_be_focused()
    searches = {"2": "2", "2k": "", "c2k": "123", "5F2": "1", "20481": "3", "ob": "2", "": "1234"}
    for sought, numbers in searches.items():
        page.get_by_role("searchbox").fill(sought)
        assert "".join(row["No."] for row in table(page, len(numbers))) == numbers
    delete.click()
    expect(page.get_by_role("dialog")).to_contain_text("Delete participant 2 (bob)?")
    page.get_by_role("button", name="Delete for good").click()
    assert [row["No."] for row in table(page, 3)] == ["1", "3", "4"]


def test_export_goes_on_after_a_restart_with_a_new_token(serve, visit, monkeypatch):
    lab = serve(f"{DICTATOR}[lab]\nplaces = 1")
    lab.join().finish(lambda move: "30")
    page = visit(lab.researcher_link)
    expect(page.locator("#tiles")).to_contain_text(re.compile(r"of 1 place(?!s)"))
    lab.stop()
    monkeypatch.setitem(lab.start.__globals__, "TOKEN", "the-token-of-the-next-start")
    with monkeypatch.context() as later:
        later.setattr("likeus.lab.researcher.time", type("Clock", (), {"time": ten_minutes_on}))
        lab.start()
        bookmark = page.context.new_page()
        bookmark.goto(f"{lab.url}/researcher/export/decisions.csv")
        expect(bookmark.get_by_role("button", name="Sign in")).to_be_visible()
        bookmark.close()
        page.get_by_role("link", name="Export CSV").click()
        expect(field := page.get_by_label("researcher's link")).to_be_focused()
        field.fill(lab.researcher_link)
        field.press("Enter")
        expect(page.get_by_text("not accepted")).to_be_visible()
        field.fill(f"{lab.url}/researcher?token=the-token-of-the-next-start")
        assert downloaded(page, lambda: field.press("Enter"))["choice"].to_list() == [30]
        expect(field).to_be_hidden()
        assert table(page, 1)[0]["Last seen"] == "10 min ago"


def ten_minutes_on():
    return time.time() + 600


def test_no_arrow_passes_behind_a_box_and_loops_are_drawn(serve, visit, monkeypatch):
    lab = serve(INTERVIEW)
    lab.join().proceed().move()
    page, long = visit(f"{lab.researcher_link}#interviews"), '<b>"a" -> b; ' + "long " * 30
    shortcut = ["ab", "bc", "cs", "as", "ds"]
    loops = ["ab", "ba", "bc", "ca", "cc", "cs", "as", ("s", long), (long, "a")]
    chain = [*zip("abcdefg", "bcdefgs", strict=True), *((name, "s") for name in "abcdef")]
    for pairs in (shortcut, loops, chain):
        edges = [{"source": a, "target": b, "weight": -0.5, "quote": ""} for a, b in pairs]
        conversation = type(lab.lab.plan.parts[0].conversation)
        monkeypatch.setattr(conversation, "graph", lambda self, state, edges=edges: edges)
        refresh(page)
        expect(page.locator("#graph .arrow")).to_have_count(len(pairs))
        arrows = page.locator("#graph svg").evaluate(ARROWS)
        assert [(a["from"], a["to"]) for a in arrows] == [([a], [b]) for a, b in pairs]
        assert not any(arrow["behind"] for arrow in arrows)
        assert min(arrow["length"] for arrow in arrows) > 20
    for edge, confidence in zip(edges, (0.4, 0.9), strict=False):
        edge.update(weight=0, confidence=confidence)
    refresh(page)
    said = ["a may move b (side unknown)", "b does not move c (0.00)"]
    expect(page.locator(".quotes li")).to_contain_text(said)


def test_the_scorecard_suits_one_person_and_keeps_its_tables_open(
    serve, visit, monkeypatch, score_here
):
    score_here("population")
    monkeypatch.setattr(scorecard, "PAUSE_SECONDS", 0)
    arms = '[[conditions]]\nname = "small"\n[[conditions]]\nname = "large"\nstakes = 200\n'
    lab = serve(DICTATOR + arms)
    lab.join().finish(lambda move: "30")
    page = visit(f"{lab.researcher_link}#scorecard")
    report = page.frame_locator("#report")
    expect(page.locator("#scoring")).to_contain_text("on 1 answer,")
    (last := report.locator("details").last).locator("summary").click()
    title, said = last.locator("summary").inner_text(), report.locator("body").text_content()
    assert not re.search(r"\b1 (real )?(people|answers)|other real people|--[a-z]", said)
    headline = re.search(r"\d+\.\d", report.locator(".standing").first.inner_text())[0]
    assert headline in report.locator(".beside table").first.text_content()
    tables, steps = report.locator("details").count(), page.evaluate("history.length")
    lab.join().finish(lambda move: "50")
    expect(report.locator("details")).not_to_have_count(tables)
    expect(report.locator("details[open] summary")).to_have_text([title])
    assert page.evaluate("history.length") == steps
