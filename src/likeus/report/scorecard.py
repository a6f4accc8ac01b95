"""A scorecard as one self-contained page."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import polars as pl

from likeus.core import columns
from likeus.core.columns import CELL
from likeus.core.findings import Section
from likeus.core.rulebook import Rulebook
from likeus.core.words import counted
from likeus.report import summary, tables
from likeus.report.drawing import Spec
from likeus.report.figures import Key
from likeus.report.findings import section_charts, side_by_side
from likeus.report.page import Page, Plot
from likeus.report.scorecard_charts import MOST_HISTOGRAMS, CardCharts, simulated_charts
from likeus.report.tables import Grid, interval, number, where
from likeus.report.view import ResultView, by_name
from likeus.scoring.figures.distributions import MARGIN_PEOPLE
from likeus.scoring.scorecard import Scorecard
from likeus.scoring.trust import marks_in, statements

MOST_DETAILS = 600
_SENTENCE_END = re.compile(r"(?<=[.?!]) +(?=[A-Z])")
_ADVICE = re.compile(r"(?<![^\s(`])--[a-z]|The JSON output")


@dataclass(frozen=True)
class _Task:
    """One task's part of the page."""

    name: str
    marks: Sequence[str]
    about: str
    plots: Sequence[Plot]
    notes: Sequence[str] = ()
    grids: Sequence[Grid] = field(default_factory=list)


@dataclass(frozen=True)
class Opening:
    """What comes before the verdicts on a page that leads with new tasks."""

    intro: str
    sections: Sequence[Section]


def render_scorecard(
    card: Scorecard,
    title: str,
    *,
    opening: Opening | None = None,
    intro: Sequence[str] = (),
    citations: Sequence[str] = (),
    methods: Sequence[str] = (),
    unvalidated: pl.DataFrame | None = None,
    rulebook: Rulebook | None = None,
    advice: bool = True,
) -> str:
    """`intro` and `methods` are paragraphs to add.

    `unvalidated` holds simulated rows of tasks that no human answers stand beside. They come
    after the verdicts, or else follow the `opening`. Without `advice`, the page names no flag and
    no other output, for readers who did not run the command.
    """

    def told(lines: Iterable[str]) -> list[str]:
        return [*filter(None, lines if advice else map(without_advice, lines))]

    extra = columns.complete(unvalidated) if unvalidated is not None else pl.DataFrame()
    sources = extra.get_column("source", default=pl.Series()).unique(maintain_order=True)
    page, charts = Page(), CardCharts(card, Key([*dict.fromkeys([*card.proxies, *sources])]))
    shown = tables.overview(card)
    grids = [tables.individuals(shown), tables.differences(card), tables.models(card)]
    tasks = [_task(name, shown, page, charts) for name in charts.tasks]
    hidden = card.scores["task"].n_unique() - len(tasks)
    return page.render(
        "scorecard.html",
        title=title,
        opening=opening,
        leading=[
            (side_by_side(section), page.charts(section_charts(section)))
            for section in (opening.sections if opening else ())
        ],
        intro=intro,
        warnings=told(warning for warning in card.warnings if warning not in card.gaps),
        gaps=told([*card.gaps, *card.notes]),
        standings=summary.standings(card),
        overview=page.charts(charts.overview()),
        matrix=summary.matrix(card),
        tasks=[replace(task, notes=told(task.notes)) for task in tasks],
        tasks_left_out=counted(hidden, "more task") if hidden else "",
        grids=[grid for grid in grids if grid.rows],
        individual_plots=page.charts(charts.individuals()),
        unvalidated=[
            _unvalidated(part, rulebook or Rulebook(), page, charts.key)
            for part in (extra.partition_by("task", maintain_order=True) if extra.height else [])
        ],
        margin=card.settings.get("margin"),
        margin_people=MARGIN_PEOPLE,
        floors=card.scores["floor"].count() > 0,
        settings=card.settings,
        methods=told([*card.methods, *methods]),
        citations=citations,
        no_json=not advice,
    )


def without_advice(text: str) -> str:
    """Without the sentences that name a flag or another output."""
    return " ".join(part for part in _SENTENCE_END.split(text) if not _ADVICE.search(part))


def view(card: Scorecard) -> ResultView:
    if card.scores.is_empty():
        calls = card.planned_calls
        rows = [["" if cell is None else str(cell) for cell in row] for row in calls.rows()]
        return ResultView(
            "A dry run's planned calls", calls, [Grid("Calls", "", calls.columns, rows)]
        )

    def charts() -> dict[str, Spec]:
        return by_name(CardCharts(card, Key(card.proxies)).every())

    lines = [
        f"{one.proxy}: {one.headline}. {one.detail} {heading}".rstrip()
        for heading, group in summary.standings(card)
        for one in group
    ]
    grids = [summary.matrix(card), tables.individuals(tables.overview(card))]
    title = f"Scorecard of {summary.some(card.proxies, 4)}: {counted(len(card.scores), 'record')}"
    grids, brief = [grid for grid in grids if grid.rows], summary.brief_matrix(card)
    return ResultView(
        title, card.scores, grids, [*lines, *card.warnings], charts, brief if brief.rows else None
    )


def _task(name: str, shown: pl.DataFrame, page: Page, charts: CardCharts) -> _Task:
    def own(table: pl.DataFrame) -> pl.DataFrame:
        return table.filter(task=name) if table.height else table

    card = charts.card
    scores, shown, known = own(card.scores), own(shown), own(card.trust)
    cells = scores.select(CELL).n_unique()
    about = f"It has {cells:,} cells." * (cells > MOST_HISTOGRAMS)
    marks = ["not validated"] * (known.height > 0 and not known["task_validated"].any())
    marks += ["conditioned"] * bool(scores["conditioned"].any())
    grids = [tables.spread(shown), tables.effects(own(card.effects)), _details(shown)]
    notes = [*tables.trust(known), *tables.notes(scores)]
    plots = page.charts(charts.of_task(name))
    return _Task(name, marks, about, plots, notes, [g for g in grids if g.rows])


def _details(shown: pl.DataFrame) -> Grid:
    rows = [
        [
            where(record),
            record["proxy"],
            tables.NAMES[record["metric"]],
            interval(record),
            number(record["baseline"], record["metric"]),
            number(record["floor"], record["metric"]),
            tables.verdict(record) or ", ".join(record["options"] or ()),
        ]
        for record in shown.head(MOST_DETAILS).to_dicts()
    ]
    about = "Shares and distances are in percent, and log loss is in nats."
    header = ("", "proxy", "metric", "value [95% interval]", "uniform guess", "noise floor", "")
    return Grid("Every figure", about, header, rows, shown.height - len(rows))


def _unvalidated(rows: pl.DataFrame, rulebook: Rulebook, page: Page, key: Key) -> _Task:
    notes = [
        sentence
        for part in rows.partition_by("source")
        for _, _, sentence in statements(marks_in(part), part["source"][0])
    ]
    charts = simulated_charts(rows, rulebook, key, "simulated, not validated")
    plots = page.charts(islice(charts, MOST_HISTOGRAMS))
    return _Task(rows["task"][0], ["simulated", "not validated"], "", plots, notes)
