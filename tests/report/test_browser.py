import os
import shutil

import pytest

import likeus
from likeus.core.findings import Findings
from likeus.domains.games.demo import demo
from likeus.report.findings import render_findings

pytestmark = pytest.mark.slow
PHONE = 390
MODEL = "openai:meta-llama/Llama-3.3-70B-Instruct-Turbo"
# Each picture's right edge and scale, and whether any text reaches beyond it.
PICTURES = """pictures => pictures.map(svg => {
    const box = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")].map(text => text.getBoundingClientRect());
    const cut = texts.some(t => t.width && (t.left < box.left - 1 || t.right > box.right + 1));
    return [box.right, box.width / svg.getAttribute("width"), cut];
})"""


@pytest.fixture(scope="module")
def phone():
    if (chromium := shutil.which("chromium")) is None:
        reason = "There is no chromium on the PATH"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        yield browser.new_page(viewport={"width": PHONE, "height": 800}, offline=True)
        browser.close()


def assert_nothing_is_cut_off(phone, fewest):
    pictures = phone.locator("svg").evaluate_all(PICTURES)
    assert len(pictures) >= fewest
    assert all(right <= PHONE and scale > 0.99 and not cut for right, scale, cut in pictures)
    assert phone.evaluate("document.documentElement.scrollWidth") == PHONE


@pytest.mark.parametrize(
    ("table", "settings", "name"),
    [("contributions", (12, 10, 11), "public-goods"), ("survey", (0, 1, 1), "attitudes")],
)
def test_on_a_phone_plots_are_whole_and_verdicts_keep_their_names(
    phone, request, tmp_path, table, settings, name
):
    sides = map(request.getfixturevalue(table), ("human", MODEL, "twin"), settings)
    likeus.score(next(sides), against=[*sides], report=tmp_path / "report.html")
    phone.goto((tmp_path / "report.html").as_uri())
    assert_nothing_is_cut_off(phone, 5)
    rows = phone.locator("#verdicts + .row tbody tr").all()
    assert len(rows) >= 2
    for row in rows:
        assert row.locator("th").inner_text().startswith(name)
        boxes = [cell.bounding_box() for cell in row.locator("th, td").all()]
        assert all(0 <= box["x"] < box["x"] + box["width"] <= PHONE for box in boxes)


def test_a_benchmarks_own_plot_fits_a_phone(phone):
    phone.set_content(render_findings(Findings("New games", demo().left_out)))
    assert_nothing_is_cut_off(phone, 1)
