"""A benchmark's findings as one self-contained page."""

from likeus.core.findings import Figure, Findings, Section
from likeus.report.page import Page, data_link
from likeus.report.tables import Grid


def render_findings(findings: Findings) -> str:
    page = Page()
    sections = [
        {
            "grid": _grid(section),
            "plots": [page.plot(chart, section.title) for chart in section.charts],
            "images": [(caption, _image(content)) for caption, content in section.images],
        }
        for section in findings.sections
    ]
    return page.render(
        "findings.html", title=findings.title, sections=sections, notes=findings.notes
    )


def _grid(section: Section) -> Grid:
    limits = any(figure.low is not None for figure in section.figures)
    header = ("", "measured" + " [95% interval]" * limits, "target", "", "beside it")
    return Grid(section.title, section.method, header, [*map(_row, section.figures)])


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
