"""What every report shares: templates, and plots as SVG that needs no network."""

import base64
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from likeus.core.errors import warn
from likeus.report.drawing import Chart, draw
from likeus.report.drawing import Spec as Spec
from likeus.report.quickjs_vega import NoRenderer

_TAG = re.compile(r"<[^>]+>")
_OWN_ID = re.compile(r'(\bid="|url\(#)')


@dataclass(frozen=True)
class Plot:
    svg: Markup
    link: str
    file_name: str
    caption: str
    title: str
    """For those who cannot see it."""


@dataclass
class Page:
    plots: int = field(default=0, init=False)

    def plot(self, spec: Spec, name: str, caption: str = "") -> Plot:
        """Draw a Vega-Lite specification. Vega escapes all the text in it."""
        self.plots += 1
        try:
            svg = draw(spec)
        except NoRenderer as error:
            warn(f"The report lacks plots. {error}")
            return Plot(Markup(), "", "", f"Not drawn: {name}.", name)
        # Each plot numbers its gradients and clips from 0, and one page holds many.
        own = _TAG.sub(lambda tag: _OWN_ID.sub(rf"\g<1>plot{self.plots}-", tag[0]), svg)
        stem = re.sub(r"[\W_]+", "-", name.lower()).strip("-")[:60] or "plot"
        link = data_link(svg.encode(), "image/svg+xml")
        return Plot(Markup(own), link, f"{stem}.svg", caption, name)

    def charts(self, charts: Iterable[Chart]) -> list[Plot]:
        return [self.plot(chart.spec, chart.name) for chart in charts]

    def render(self, template: str, **values: Any) -> str:
        templates = Environment(
            loader=PackageLoader("likeus.report"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return templates.get_template(template).render(version=version("likeus"), **values)


def data_link(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
