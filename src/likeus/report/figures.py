"""The parts of a plot that can stand alone, in a paper's column or on a phone.

These are Vega-Lite specifications. Users' text goes in as data and titles, never as code.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import polars as pl

from likeus.report.drawing import Spec
from likeus.report.lettering import text_width, wrapped

WIDTH = 324
"""In pixels. With its padding, a plot is 3.5 inches wide."""
LINE = 13
PEOPLE, GUESS, MARGIN, NO_EFFECT = "Real people", "Uniform guess", "Margin", "No effect"
BEHIND, ALONE = "Real people, repeated behind the others", "People alone"
INK, GREY, PALE = "#333333", "#8a8a8a", "#d9d9d9"
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b5ea7", "#8c6d31")
_SHAPES = ("square", "diamond", "triangle-up", "triangle-down", "cross", "triangle-right", "circle")
_UPRIGHT = "M-.25,-1.3H.25V1.3H-.25Z"
_DASHES = "M-1.6,-.2H-.3V.2H-1.6ZM.3,-.2H1.6V.2H.3Z"
_FIXED = {
    PEOPLE: (INK, "circle"),
    ALONE: (INK, "circle"),
    BEHIND: (PALE, "square"),
    MARGIN: ("#c5e5c5", "M-1.3,-1.3H1.3V1.3H-1.3Z"),
    GUESS: (GREY, _UPRIGHT),
    NO_EFFECT: (GREY, _UPRIGHT),
    "uniform": (GREY, "cross"),
}
OWN_COLOUR = {"field": "colour", "type": "nominal", "scale": None, "legend": None}
"""For `stroke` or `fill`. As `color`, it would be mixed into the key."""


@dataclass(frozen=True)
class Key:
    """Each name keeps its colour throughout a report, and its shape for print in grey."""

    names: Sequence[str]

    @property
    def _looks(self) -> dict[str, tuple[str, str]]:
        own = (name for name in dict.fromkeys(self.names) if name not in _FIXED)
        return _FIXED | dict(zip(own, zip(cycle(_COLOURS), cycle(_SHAPES)), strict=False))

    def colour(self, name: str) -> str:
        return self._looks[name][0]

    def coloured(self, rows: pl.DataFrame) -> pl.DataFrame:
        """With the `colour` of each row's `who`, for marks that stay out of the legend."""
        colours = {name: colour for name, (colour, _) in self._looks.items()}
        return rows.with_columns(colour=pl.col("who").replace_strict(colours))

    def points(
        self, shown: Iterable[str], size: float = 45, lines: bool = False, **place: Any
    ) -> dict[str, Any]:
        """A layer with a point for each row's `who`. Its legend has all that is `shown`."""
        names = [*dict.fromkeys(shown)]
        widest = max(map(text_width, names))
        legend = {"title": None, "symbolSize": 70, "labelLimit": WIDTH - 65}
        legend |= {"columns": max(1, int((WIDTH - 30) // (widest + 24))), "symbolOpacity": 1}
        known = self._looks | ({GUESS: (GREY, _DASHES)} if lines else {})
        looks = zip(*(known[name] for name in names), strict=True)
        who = {"field": "who", "type": "nominal", "legend": legend}
        encoding = {
            channel: who | {"scale": {"domain": names, "range": [*look]}}
            for channel, look in zip(("color", "shape"), looks, strict=True)
        }
        mark = {"type": "point", "filled": True, "size": size, "opacity": 1}
        return {"mark": mark, "encoding": encoding | place}


def data(rows: pl.DataFrame) -> dict[str, Any]:
    digits = pl.col(pl.Float64).fill_nan(None).round_sig_figs(6)
    return {"values": rows.with_columns(digits).to_dicts()}


def quantity(
    field: str, title: str | None = None, percent: bool = False, room: float = WIDTH - 50
) -> dict[str, Any]:
    """A channel, whose title is wrapped to `room`."""
    axis = {"tickCount": 4} | ({"format": "~%"} if percent else {})
    named = title and wrapped(title, room, max_lines=4)
    return {"field": field, "type": "quantitative", "title": named, "axis": axis}


def titled(spec: Spec, title: str, *notes: str) -> Spec:
    """With all that a reader must know inside the picture."""
    heading = {
        "text": wrapped(title, WIDTH / 1.08, 12, max_lines=4),
        "subtitle": [line for note in notes if note for line in wrapped(note, WIDTH)],
        "anchor": "start",
        "frame": "bounds",
        "offset": 10,
    }
    return {**spec, "title": heading}


def dots(
    rows: pl.DataFrame, key: Key, title: str, percent: bool = False, span: Sequence[float] = ()
) -> Spec:
    """Under each `label`, the `value` of each `who`, with a line from `low` to `high`.

    `MARGIN` is a band from 0, and `GUESS` and `NO_EFFECT` are upright lines.
    """
    backdrop = pl.col("who").is_in([MARGIN, GUESS, NO_EFFECT])
    rows = key.coloured(rows.drop_nulls("value"))
    names = rows.filter(~backdrop)["who"].unique(maintain_order=True).to_list()
    labels = rows["label"].unique(maintain_order=True)
    lines = [wrapped(label, WIDTH - 10, max_lines=3) if label else [] for label in labels]
    # Names share a line if no label has two of them.
    apart = rows.filter(~backdrop)["label"].is_duplicated().any()
    depth = 9 * (len(names) if apart else 1) + 4
    bands = pl.DataFrame({"label": labels, "text": ["\n".join(own) for own in lines]})
    bands = bands.with_columns(above=pl.Series([LINE * len(own) + 6 for own in lines]))
    bands = bands.with_columns(bottom=(pl.col("above") + depth).cum_sum())
    bands = bands.with_columns(top=pl.col("bottom") - depth)
    bands = bands.with_columns(y=pl.col("top") - pl.col("above") + 6)
    place = pl.col("who").replace_strict(names, range(len(names)), default=0)
    rows = rows.join(bands.select("label", "top", "bottom"), "label", maintain_order="left")
    rows = rows.with_columns(y=pl.col("top") + 6.5 + 9 * place * apart)
    x = quantity("value", title, percent, WIDTH - 10)
    x["scale"] = {"nice": True} | ({"domain": span} if span else {})
    y, top = ({"field": name, "type": "quantitative", "scale": None} for name in ("y", "top"))
    across = {"x": x, "y": top, "y2": {"field": "bottom"}}
    limits = {"x": x | {"field": "low"}, "x2": {"field": "high"}, "y": y, "stroke": OWN_COLOUR}
    text = {"type": "text", "align": "left", "baseline": "top", "lineBreak": "\n", "x": 0}
    upright = rows.filter(backdrop, pl.col("who") != MARGIN)
    layers = [
        (rows.filter(who=MARGIN), "rect", across | {"x2": {"datum": 0}, "fill": OWN_COLOUR}),
        (upright, {"type": "rule", "size": 2}, across | {"stroke": OWN_COLOUR}),
        (rows.filter(~backdrop).drop_nulls("low"), {"type": "rule", "size": 1.5}, limits),
        (bands, text, {"y": y, "text": {"field": "text"}}),
    ]
    drawn = [{"data": data(own), "mark": m, "encoding": e} for own, m, e in layers if own.height]
    shown = [*names, *rows["who"].unique(maintain_order=True)]
    points = key.points(shown, x=x, y=y) | {"data": data(rows.filter(~backdrop))}
    return {"width": WIDTH - 8, "height": bands["bottom"][-1] + 4, "layer": [*drawn, points]}


def panels(specs: Sequence[Spec], x_title: str, y_title: str) -> Spec:
    """Two abreast, with one title for each axis. The caller gives all the same scales."""
    columns = min(len(specs), 2)
    height = 150 if columns == 1 else 90
    beside = wrapped(y_title, (height + 30) * -(-len(specs) // columns), max_lines=4)
    width = (WIDTH - LINE * len(beside) - 52 - 18 * (columns - 1)) // columns
    sized = []
    for place, spec in enumerate(specs):
        name, *notes = spec["title"]
        heading = {"text": wrapped(name, width / 1.08, max_lines=3), "fontSize": 11, "offset": 4}
        heading |= {"subtitle": [line for note in notes for line in wrapped(note, width + 12)]}
        heading |= {"anchor": "start", "frame": "group", "subtitlePadding": 2}
        layers = [_unlabelled(layer) if place % columns else layer for layer in spec["layer"]]
        sized.append({**spec, "title": heading, "width": width, "height": height, "layer": layers})
    plain = {"fontSize": 11, "fontWeight": "normal", "anchor": "middle", "offset": 4}
    grid = {"concat": sized, "columns": columns, "spacing": {"row": 12, "column": 18}}
    grid["title"] = plain | {"text": beside, "orient": "left"}
    below = plain | {"text": wrapped(x_title, WIDTH - 60, max_lines=5), "orient": "bottom"}
    return {"vconcat": [{"vconcat": [grid], "title": below}]}


def _unlabelled(layer: Spec) -> Spec:
    if "axis" not in (y := layer["encoding"].get("y", {})):
        return layer
    y = y | {"axis": y["axis"] | {"labels": False}}
    return {**layer, "encoding": layer["encoding"] | {"y": y}}


def narrowed(spec: Spec, title: str, *notes: str) -> Spec:
    """A plot from elsewhere, such as a task's own, at a column's width and with a title."""
    own = spec.get("title")
    spec = titled(_with_wrapped_axes(spec), title, own if isinstance(own, str) else "", *notes)
    # Labels of rows break at spaces.
    lines = r"split(trim(replace(datum.label, regexp('(.{1,26})( +|$)', 'g'), '$1\n')), '\n')"
    rows = {"labelExpr": lines, "labelLimit": 150, "labelLineHeight": 11}
    rows |= {"labelOffset": {"expr": "datum.label.length > 26 ? -5 : 0"}}
    config = {"axisYDiscrete": rows, "legend": {"columns": 2, "labelLimit": 130}}
    spec = {**spec, "config": config | spec.get("config", {})}
    if "facet" in spec:
        return {**spec, "columns": max(1, WIDTH // (spec["spec"].get("width", WIDTH) + 30))}
    if "mark" in spec or "layer" in spec:
        return {**spec, "width": WIDTH, "autosize": {"type": "fit-x"}}
    return spec


def _with_wrapped_axes(spec: Spec) -> Spec:
    changed = {**spec}
    if "layer" in spec:
        changed["layer"] = [*map(_with_wrapped_axes, spec["layer"])]
    for name, channel in spec.get("encoding", {}).items():
        if name in ("x", "y") and isinstance(channel.get("title"), str):
            lines = {"title": wrapped(channel["title"], WIDTH / 2)}
            changed["encoding"] = changed["encoding"] | {name: channel | lines}
    return changed
