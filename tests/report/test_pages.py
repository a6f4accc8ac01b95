import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import polars as pl
import pytest

import likeus
from likeus.core.findings import Figure, Findings, Section
from likeus.report.findings import render_findings
from likeus.report.scorecard import render_scorecard

MARKUP = '<script>alert("x")</script>{{7*7}}'


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


def repeated(source, choices, task=MARKUP):
    return pl.DataFrame(
        {"person": p, "source": source, "task": task, "condition": f"{MARKUP}{p % 2}", "round": r}
        | {"choice": choices[(p // 2 + r) % len(choices)]}
        for p in range(20)
        for r in (1, 2, 3)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "choices", [[MARKUP, "b"], [MARKUP, "b", "c"], [0, 1, 2, 3], range(0, 900, 7)]
)
def test_a_report_is_self_contained_and_keeps_text_as_text(choices, tmp_path):
    path = tmp_path / "report.html"
    against = repeated(MARKUP, choices[:2])
    likeus.score(repeated("human", choices), against=against, proxy="uniform", report=path)
    page = Parsed(path.read_text(encoding="utf-8"))
    assert "script" not in page.tags
    assert all(link.startswith(("#", "data:")) for link in page.links)
    for words in (MARKUP, "simulated", "conditioned", "not validated", "by round", "minus"):
        assert words in page.text
    saved = [base64.b64decode(link.split(",")[1]) for link in page.links if link[0] != "#"]
    assert len(saved) == page.tags.count("svg") >= 4
    assert all(ElementTree.fromstring(svg).tag.endswith("svg") for svg in saved)


@pytest.mark.slow
def test_many_items_stay_readable_and_unscored_tasks_are_marked():
    def survey(step):
        return pl.DataFrame(
            {"person": p, "item": f"q{i}", "choice": (p * step + i) % 5}
            for p in range(7)
            for i in range(300)
        )

    card = likeus.score(survey(1), against={"other": survey(2)})
    extra = repeated("population", [11, 20], "beauty-contest")
    page = Parsed(render_scorecard(card, "Title", citations=["Cited, 2020"], unvalidated=extra))
    assert page.tags.count("tr") < 40
    for words in ("300 cells", "Cited, 2020", "beauty-contest", "simulated, not validated"):
        assert words in page.text


def test_findings_show_targets_charts_and_pictures():
    chart = {"mark": "bar", "data": {"values": [{"a": MARKUP}]}, "encoding": {"x": {"field": "a"}}}
    figures = [
        Figure(MARKUP, 0.31, 0.3, 0.32, "at most 0.3", False, {"guess": 0.5}),
        Figure("b", None),
    ]
    section = Section("Part", "How.", figures, [chart], [("A picture", b"GIF89a")])
    page = Parsed(render_findings(Findings("Title", [section], ["A note."])))
    assert "script" not in page.tags
    assert page.links[-1].startswith("data:image/gif")
    for words in ("0.31 [0.3, 0.32]", "missed", "guess = 0.5", "not measured", "A note."):
        assert words in page.text
