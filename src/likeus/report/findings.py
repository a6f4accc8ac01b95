"""A benchmark's findings as one self-contained page."""

from collections.abc import Iterator

import polars as pl

from likeus.core.findings import Figure, Findings, Section
from likeus.report.drawing import Chart, Spec
from likeus.report.figures import Key, dots, narrowed, titled
from likeus.report.page import Page, data_link
from likeus.report.tables import Grid
from likeus.report.view import ResultView, by_name


def render_findings(findings: Findings) -> str:
    page = Page()
    sections = [
        {
            "grid": _grid(section),
            "plots": page.charts(section_charts(section, findings.title)),
            "images": [(caption, _image(content)) for caption, content in section.images],
        }
        for section in findings.sections
    ]
    return page.render(
        "findings.html", title=findings.title, sections=sections, notes=findings.notes
    )


def view(findings: Findings) -> ResultView:
    def charts() -> dict[str, Spec]:
        own = (
            chart
            for section in findings.sections
            for chart in section_charts(section, findings.title)
        )
        return by_name(own) or by_name(map(_figure_chart, measured))

    every = [figure for section in findings.sections for figure in section.figures]
    measured = [figure for figure in every if figure.value is not None]
    records = findings.to_dict()["figures"]
    frame = pl.DataFrame(
        [r | {"beside": beside(f)} for r, f in zip(records, every, strict=True)],
        infer_schema_length=None,
    )
    grids = [*map(_grid, findings.sections)]
    return ResultView(findings.title, frame, grids, findings.notes, charts)


def section_charts(section: Section, *notes: str) -> Iterator[Chart]:
    for place, spec in enumerate(section.charts, 1):
        name = section.title + f" {place}" * (len(section.charts) > 1)
        yield Chart(name, narrowed(spec, section.title, *notes))


def _figure_chart(figure: Figure) -> Chart:
    """One for each figure, since a section's figures need not share a unit."""
    rows = [
        {
            "label": "",
            "who": "measured",
            "value": figure.value,
            "low": figure.low,
            "high": figure.high,
        }
    ]
    rows += [{"label": "", "who": name, "value": value} for name, value in figure.beside.items()]
    schema = dict.fromkeys(("value", "low", "high"), pl.Float64) | {
        "label": pl.String,
        "who": pl.String,
    }
    table = pl.DataFrame(rows, schema, strict=False)
    note = "The line is a 95% interval." * (figure.low is not None)
    note += f" The target is {figure.target}." * bool(figure.target)
    return Chart(
        figure.name, titled(dots(table, Key([*table["who"]]), figure.name), figure.name, note)
    )


def _grid(section: Section) -> Grid:
    limits = any(figure.low is not None for figure in section.figures)
    header = ("", "measured" + " [95% interval]" * limits, "target", "", "beside it")
    return Grid(section.title, section.method, header, [*map(_row, section.figures)])


def side_by_side(section: Section) -> Grid:
    """The population's figures to one decimal, with a column for each thing beside them."""
    names = list(dict.fromkeys(name for figure in section.figures for name in figure.beside))
    rows = []
    for figure in section.figures:
        limits = figure.low is not None and figure.high is not None
        measured = _short(figure.value) + f" [{_short(figure.low)}, {_short(figure.high)}]" * limits
        rows.append([figure.name, measured, *(_short(figure.beside.get(name)) for name in names)])
    return Grid(section.title, section.method, ("", "population [95% interval]", *names), rows)


def _short(value: float | None) -> str:
    return "" if value is None else f"{value:.1f}"


def _row(figure: Figure) -> list[str]:
    measured = number(figure.value)
    if figure.low is not None and figure.high is not None:
        measured += f" [{number(figure.low)}, {number(figure.high)}]"
    met = {None: "", True: "met", False: "missed"}[figure.met]
    return [figure.name, measured, figure.target or "", met, beside(figure)]


def beside(figure: Figure) -> str:
    return "; ".join(f"{name} = {number(value)}" for name, value in figure.beside.items())


def number(value: float | None) -> str:
    if value is None:
        return "not measured"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _image(content: bytes) -> str:
    return data_link(content, "image/gif" if content.startswith(b"GIF") else "image/png")
