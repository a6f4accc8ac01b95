"""What every report shares: templates, and plots as SVG that needs no network."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import vl_convert
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

Spec = Mapping[str, Any]
_STYLE = {
    "font": "Helvetica, Arial, sans-serif",
    "aria": False,
    "view": {"stroke": None},
    "axis": {"gridColor": "#ececec", "domainColor": "#999", "tickColor": "#999", "labelLimit": 260},
    "style": {"guide-title": {"fontWeight": "normal", "fontSize": 11}},
    "legend": {"orient": "bottom", "labelLimit": 260, "labelFontSize": 11},
}
_TAG = re.compile(r"<[^>]+>")
_OWN_ID = re.compile(r'(\bid="|url\(#)')


@dataclass(frozen=True)
class Plot:
    svg: Markup
    link: str
    file_name: str
    caption: str


@dataclass
class Page:
    plots: int = field(default=0, init=False)

    def plot(self, spec: Spec, name: str, caption: str = "") -> Plot:
        """Draw a Vega-Lite specification. Vega escapes all the text in it."""
        self.plots += 1
        styled = {**spec, "config": {**_STYLE, **spec.get("config", {})}}
        svg = vl_convert.vegalite_to_svg(styled, allowed_base_urls=[])
        # Each plot numbers its gradients and clips from 0, and one page holds many.
        own = _TAG.sub(lambda tag: _OWN_ID.sub(rf"\g<1>plot{self.plots}-", tag[0]), svg)
        stem = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:60] or "plot"
        return Plot(Markup(own), data_link(svg.encode(), "image/svg+xml"), f"{stem}.svg", caption)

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
