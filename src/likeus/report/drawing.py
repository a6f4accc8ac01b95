"""A Vega-Lite specification as a picture."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import vl_convert

from likeus.core.errors import InputError
from likeus.files.atomic import PathLike, replacing
from likeus.report import quickjs_vega

Spec = Mapping[str, Any]
DOTS_PER_INCH = 300
_STYLE: dict[str, Any] = {
    "font": "Helvetica, Arial, sans-serif",
    "aria": False,
    "view": {"stroke": None},
    "axis": {"gridColor": "#ececec", "domainColor": "#999", "tickColor": "#999", "labelLimit": 260},
    "style": {"guide-title": {"fontWeight": "normal"}, "guide-label": {"fontSize": 11}},
    "title": {"fontSize": 12, "subtitleFontSize": 11, "subtitleColor": "#444"},
    "legend": {"orient": "bottom", "labelLimit": 260, "offset": 10},
}
_STYLE["legend"]["layout"] = {"bottom": {"direction": "vertical", "frame": "bounds", "margin": 6}}


def draw(spec: Spec) -> str:
    """As SVG. Vega escapes all the text in it."""
    config = {**_STYLE, **spec.get("config", {})}
    config["legend"] = _STYLE["legend"] | config["legend"]
    styled = {**spec, "config": config}
    if quickjs_vega.needed():
        return quickjs_vega.vegalite_to_svg(styled)
    return vl_convert.vegalite_to_svg(styled, allowed_base_urls=[])


@dataclass(frozen=True, repr=False)
class Chart:
    """One plot. A notebook shows it."""

    name: str
    spec: Spec
    """Its Vega-Lite specification, with the data inline."""

    @cached_property
    def svg(self) -> str:
        return draw(self.spec)

    def save(self, path: PathLike) -> None:
        """Write it as SVG, PNG or PDF, by the extension."""
        match Path(path).suffix.lower():
            case ".svg":
                content = self.svg.encode()
            case ".png":
                content = vl_convert.svg_to_png(self.svg, ppi=DOTS_PER_INCH)
            case ".pdf":
                content = vl_convert.svg_to_pdf(self.svg)
            case _:
                raise InputError(f"{path}: a plot's name must end in .svg, .png or .pdf.")
        with replacing(path) as scratch:
            scratch.write_bytes(content)

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Plot {self.name!r}. Write it with .save('plot.pdf'), or as .svg or .png.>"
