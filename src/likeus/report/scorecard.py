"""A scorecard as one self-contained page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from likeus.core import columns
from likeus.core.columns import CELL
from likeus.core.findings import Section
from likeus.core.rulebook import Rulebook
from likeus.report import summary, tables
from likeus.report.charts import GUESS, PEOPLE, Charts
from likeus.report.findings import side_by_side
from likeus.report.page import Page, Plot
from likeus.report.tables import Grid, interval, number, where
from likeus.scoring.answers.matching import match
from likeus.scoring.answers.sample import Rows, Sample, learned_rules
from likeus.scoring.figures.distributions import MARGIN_PEOPLE, histograms
from likeus.scoring.scorecard import Scorecard, deciding
from likeus.scoring.trust import marks_in, statements
from likeus.scoring.verdicts import FITTED

MOST_TASKS = 30
MOST_HISTOGRAMS = 8
MOST_CURVES = 30
MOST_DETAILS = 600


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
) -> str:
    """`intro` and `methods` are paragraphs to add.

    `unvalidated` holds simulated rows of tasks that no human answers stand beside. They come
    after the verdicts, or else follow the `opening`.
    """
    extra = _simulated(unvalidated, rulebook or Rulebook())
    told = _statements(unvalidated)
    page = Page()
    charts = Charts(list(dict.fromkeys([*card.proxies, *extra.get_column("proxy", default=[])])))
    shown = tables.overview(card)
    # A flattered distance would be drawn as a pass.
    verdicts = summary.verdicts(card).filter(pl.col("withheld").ne_missing(FITTED))
    tasks = card.scores["task"].unique(maintain_order=True)
    grids = [tables.individuals(shown), tables.differences(card), tables.models(card)]
    return page.render(
        "scorecard.html",
        title=title,
        opening=opening,
        leading=[
            (side_by_side(section), [page.plot(chart, section.title) for chart in section.charts])
            for section in (opening.sections if opening else ())
        ],
        intro=intro,
        warnings=[warning for warning in card.warnings if warning not in card.gaps],
        gaps=[*card.gaps, *card.notes],
        standings=summary.standings(card),
        overview=[page.plot(charts.distances(verdicts), "distances")] if verdicts.height else [],
        matrix=summary.matrix(card),
        tasks=[_task(name, card, shown, page, charts) for name in tasks.head(MOST_TASKS)],
        tasks_left_out=max(0, len(tasks) - MOST_TASKS),
        grids=[grid for grid in grids if grid.rows],
        individual_plots=[*_individual_plots(card, page, charts)],
        unvalidated=[
            _unvalidated(part, told.get(part["task"][0], []), page, charts)
            for part in (extra.partition_by("task", maintain_order=True) if extra.height else [])
        ],
        margin=card.settings.get("margin"),
        margin_people=MARGIN_PEOPLE,
        settings=card.settings,
        methods=[*card.methods, *methods],
        citations=citations,
    )


def _task(name: str, card: Scorecard, shown: pl.DataFrame, page: Page, charts: Charts) -> _Task:
    def own(table: pl.DataFrame) -> pl.DataFrame:
        return table.filter(task=name) if table.height else table

    scores, shown = own(card.scores), own(shown)
    plots = [*_shape_plots(own(card.histograms), own(card.means), deciding(scores), page, charts)]
    if name in card.pictures:
        plots += [page.plot(spec, name, caption) for caption, spec in card.pictures[name]()]
    if (rounds := _first_cells(own(card.rounds), MOST_CURVES)).height:
        caption = "Choices by round, with 95% intervals. The stand-ins' are simulated"
        caption += ", from real histories." if rounds["conditioned"].any() else "."
        plots.append(page.plot(charts.rounds(rounds), f"{name} by round", caption))
    if (effects := _first_cells(own(card.effects), MOST_CURVES)).height:
        versus = effects["versus"].unique(maintain_order=True).fill_null("no condition")
        measure = effects["measure"][0] if effects["measure"].n_unique() == 1 else "mean"
        title = f"Effect on the {measure}"
        caption = f"Each condition minus {' or '.join(versus.head(3))}, with 95% intervals."
        plots.append(page.plot(charts.levels(effects, "effect", title), f"{name} effects", caption))
    cells = scores.select(CELL).n_unique()
    about = f"It has {cells:,} cells. The JSON output has every one." * (cells > MOST_HISTOGRAMS)
    known = own(card.trust)
    marks = ["not validated"] * (known.height > 0 and not known["task_validated"].any())
    marks += ["conditioned"] * bool(scores["conditioned"].any())
    grids = [tables.spread(shown), tables.effects(own(card.effects)), _details(shown)]
    notes = [*tables.trust(known), *tables.notes(scores)]
    return _Task(name, marks, about, plots, notes, [g for g in grids if g.rows])


def _shape_plots(
    shapes: pl.DataFrame, means: pl.DataFrame, verdicts: pl.DataFrame, page: Page, charts: Charts
) -> Iterator[Plot]:
    if shapes.is_empty():
        return
    name, cells = shapes["task"][0], means.select(CELL).n_unique()
    binary = shapes.height <= 2 * means.height
    if cells > MOST_HISTOGRAMS:
        caption = "Each dot is one cell's mean. On the line, the proxy agrees with people."
        yield page.plot(charts.scatter(means), f"{name} means", caption)
    if binary and 1 < cells <= MOST_CURVES and means["measure"].n_unique() == 1:
        spec = charts.levels(means, "mean", means["measure"][0].capitalize())
        yield page.plot(spec, f"{name} rates", "People and each proxy, with 95% intervals.")
        return
    most = MOST_HISTOGRAMS if cells <= MOST_HISTOGRAMS else 3
    for cell in _first_cells(shapes, most).partition_by(CELL, maintain_order=True):
        records = verdicts.join(cell.head(1), CELL, "semi", nulls_equal=True).to_dicts()
        captions = {record["proxy"]: _panel_caption(record) for record in records}
        captions[PEOPLE] = [f"{records[0][n]:,.0f} {n}" for n in ("people", "answers")]
        captions[GUESS] = ["baseline", f"distance {number(records[0]['baseline'])}"]
        label = where(cell.row(0, named=True))
        caption = f"{label}: the share of answers at each choice. Pale bars repeat people's."
        yield page.plot(charts.histograms(cell, captions), label, caption)


def _panel_caption(record: tables.Record) -> list[str]:
    kind = "simulated" if record["simulated"] else "real"
    kind += ", conditioned" * record["conditioned"]
    return [f"{kind}; distance {number(record['value'])}", tables.verdict(record)]


def _first_cells(table: pl.DataFrame, count: int) -> pl.DataFrame:
    if table.is_empty():
        return table
    first = table.select(CELL).unique(maintain_order=True).head(count)
    return first.join(table, CELL, nulls_equal=True, maintain_order="left_right")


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


def _individual_plots(card: Scorecard, page: Page, charts: Charts) -> Iterator[Plot]:
    def informed(table: pl.DataFrame) -> pl.DataFrame:
        return table.filter(pl.col("proxy") != "uniform") if table.height else table

    if (history := informed(card.history)).height:
        caption = (
            "A twin is personal if it gains as it learns more of a person, and loses that gain "
            "when it is given someone else's history."
        )
        yield page.plot(charts.history(history), "gain by history", caption)
    if (calibration := informed(card.calibration)).height:
        caption = "Calibration. Below the line, a proxy is surer than it should be."
        yield page.plot(charts.calibration(calibration), "calibration", caption)


def _simulated(rows: pl.DataFrame | None, rulebook: Rulebook) -> pl.DataFrame:
    """Histograms of rows that have no people beside them."""
    found = [pl.DataFrame()]
    if rows is not None and rows.height:
        rows = columns.complete(rows).filter(~pl.col("person").str.starts_with("script-"))
        for part in rows.partition_by("source", maintain_order=True):
            sample = Sample.of(Rows(part), learned_rules(part, rulebook))
            if (matching := match(sample, sample)) is not None:
                shapes = histograms(matching, sample, sample)
                nobody = pl.lit(None, pl.Float64)
                found.append(shapes.with_columns(proxy=pl.lit(part["source"][0]), people=nobody))
    return pl.concat(found, how="diagonal")


def _statements(rows: pl.DataFrame | None) -> dict[str, list[str]]:
    told: dict[str, list[str]] = {}
    for part in [] if rows is None else columns.complete(rows).partition_by("source"):
        for task, _, sentence in statements(marks_in(part), part["source"][0]):
            told.setdefault(task, []).append(sentence)
    return told


def _unvalidated(shapes: pl.DataFrame, notes: list[str], page: Page, charts: Charts) -> _Task:
    name, panels = shapes["task"][0], []
    for cell in _first_cells(shapes, MOST_HISTOGRAMS).partition_by(CELL, maintain_order=True):
        label = where(cell.row(0, named=True))
        captions = dict.fromkeys(cell["proxy"], [label, "simulated, not validated"])  # noqa: RUF024
        spec = charts.histograms(cell, captions)
        panels += spec["concat"]
    plot = page.plot({**spec, "concat": panels, "columns": 4}, name)
    return _Task(name, ["simulated", "not validated"], "", [plot], notes)
