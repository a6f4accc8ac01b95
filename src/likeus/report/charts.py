"""The scorecard's plots, as Vega-Lite specifications. Users' text goes in as data only."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from likeus.report.drawing import Spec
from likeus.report.tables import where

PEOPLE, GUESS = "Real people", "Uniform guess"
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b5ea7", "#8c6d31")
_INK, _GREY, _PALE = "#333333", "#8a8a8a", "#d9d9d9"
BINS = 20
MOST_BARS = 25
MOST_POINTS = 1_500
WIDEST_BAND = 0.6
TALLEST_SPIKE = 2


def _x(field: str, title: str | None, **more: Any) -> dict[str, Any]:
    axis = {"format": ".0%", "tickCount": 5}
    return {"field": field, "type": "quantitative", "title": title, "axis": axis} | more


def _data(rows: pl.DataFrame) -> dict[str, Any]:
    return {"values": rows.with_columns(pl.col(pl.Float64).round(5)).to_dicts()}


def _labelled(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(
        label=pl.Series([where(row) for row in rows.to_dicts()], dtype=pl.String)
    )


@dataclass(frozen=True)
class Charts:
    """Each proxy keeps its colour throughout a report."""

    proxies: Sequence[str]

    def colour(self, present: Sequence[str], legend: bool = True) -> dict[str, Any]:
        colours = {PEOPLE: _INK, GUESS: _GREY, "uniform": _GREY}
        others = [name for name in self.proxies if name not in colours]
        colours |= {name: _COLOURS[n % len(_COLOURS)] for n, name in enumerate(others)}
        names = list(dict.fromkeys(present))
        scale = {"domain": names, "range": [colours[name] for name in names]}
        key = {"title": None, "columns": 5, "symbolOpacity": 1} if legend else None
        return {"field": "proxy", "type": "nominal", "scale": scale, "legend": key}

    def distances(self, verdicts: pl.DataFrame) -> Spec:
        """Each proxy's distance with its interval, against the margin and a uniform guess."""
        rows = _labelled(verdicts).select(
            "label", "proxy", "value", "low", "high", "margin", "baseline"
        )
        cells = rows.unique("label", keep="first", maintain_order=True)
        y = {"field": "label", "type": "nominal", "title": None, "sort": cells["label"].to_list()}
        step = 10 + 8 * rows["proxy"].n_unique()
        title = "Distance from people (green: within the margin; grey bar: a uniform guess)"
        behind = [
            ({"type": "bar", "color": "#dcefdc"}, "margin"),
            ({"type": "tick", "color": _GREY, "thickness": 2, "size": step - 5}, "baseline"),
        ]
        layers = [
            {"data": _data(cells), "mark": mark, "encoding": {"x": _x(field, title), "y": y}}
            for mark, field in behind
        ]
        dots = self._dots(rows, "value", title, y)
        return {"width": 560, "height": step * cells.height, "layer": [*layers, *dots]}

    def _dots(self, rows: pl.DataFrame, field: str, title: str, y: Spec) -> list[Spec]:
        names = rows["proxy"].unique(maintain_order=True).to_list()
        offset = {"field": "proxy", "type": "nominal", "sort": names}
        shared = {"y": y, "yOffset": offset, "color": self.colour(names)}
        limits = {"x": _x("low", title), "x2": {"field": "high"}}
        dot = {"type": "point", "filled": True, "size": 45, "opacity": 1}
        return [
            {
                "data": _data(rows),
                "mark": {"type": "rule", "strokeWidth": 1.5},
                "encoding": shared | limits,
            },
            {"data": _data(rows), "mark": dot, "encoding": shared | {"x": _x(field, title)}},
        ]

    def levels(self, table: pl.DataFrame, field: str, title: str) -> Spec:
        """People's figure and each proxy's, cell by cell: a mean, or an effect."""
        table = _labelled(table)
        if "guess" not in table:
            table = table.with_columns(guess=0.0)
        rows = _long(table, field, ["label"]).filter(pl.col("proxy") != GUESS)
        cells = table.unique("label", keep="first", maintain_order=True).select("label", "guess")
        y = {"field": "label", "type": "nominal", "title": None, "sort": cells["label"].to_list()}
        step = 10 + 8 * rows["proxy"].n_unique()
        title = f"{title} (grey bar: a uniform guess)"
        mark = {"type": "tick", "color": _GREY, "thickness": 2, "size": step - 5}
        guess = {"data": _data(cells), "mark": mark, "encoding": {"x": _x("guess", title), "y": y}}
        layers = [guess, *self._dots(rows, "value", title, y)]
        return {"width": 480, "height": step * cells.height, "layer": layers}

    def histograms(self, cell: pl.DataFrame, captions: dict[str, list[str]]) -> Spec:
        """One panel each for people, the proxies and a uniform guess, with people behind all."""
        cell = _binned(cell)
        first = cell.filter(pl.col("proxy") == cell["proxy"][0])
        real = bool(first["people"].count())
        panels = [first.with_columns(proxy=pl.lit(PEOPLE), share="people")] * real
        panels += cell.partition_by("proxy", maintain_order=True)
        if real and "uniform" not in cell["proxy"]:
            panels.append(first.with_columns(proxy=pl.lit(GUESS), share="guess"))
        names = [panel["proxy"][0] for panel in panels]
        # Panels share one scale, unless a spike would flatten people's answers.
        peaks = [float(panel["share"].to_numpy().max()) for panel in panels]
        top = max(peak for peak in peaks if peak <= TALLEST_SPIKE * peaks[0])
        specs = [
            self._panel(
                panel, captions.get(name, []) + ["on a taller scale"] * (peak > top), max(peak, top)
            )
            for panel, name, peak in zip(panels, names, peaks, strict=True)
        ]
        columns = len(names) if len(names) <= 6 else 4
        independent = {"scale": {"color": "independent"}}
        return {"concat": specs, "columns": columns, "spacing": 14, "resolve": independent}

    def _panel(self, rows: pl.DataFrame, subtitle: list[str], top: float) -> Spec:
        name, labels = rows["proxy"][0], rows["option"].to_list()
        upright = len(labels) <= 4 or rows["numeric"][0]
        axis: dict[str, Any] = {"labelAngle": 0 if upright else -45, "labelLimit": 70}
        if rows["numeric"][0] and len(labels) > 7:
            axis = {"labelAngle": 0, "values": labels[:: -(-(len(labels) - 1) // 4)]}
        x = {"field": "option", "type": "ordinal", "sort": labels, "title": None, "axis": axis}
        y = {"axis": {"format": ".0%", "tickCount": 3}, "scale": {"domain": [0, top], "nice": 3}}
        own = {
            "type": "bar",
            "color": self.colour([name])["scale"]["range"][0],
            "width": {"band": 1},
        }
        layers = [(own, "share")]
        if name != PEOPLE and rows["people"].count():
            behind = {"type": "bar", "color": _PALE, "width": {"band": 1}}
            layers = [(behind, "people"), (own | {"width": {"band": 0.55}}, "share")]
        return {
            "data": _data(rows.select("option", "share", "people")),
            "width": 150,
            "height": 105,
            "title": {
                "text": name,
                "subtitle": subtitle or " ",
                "fontSize": 12,
                "subtitleFontSize": 10,
                "limit": 185,
            },
            "layer": [
                {"mark": mark, "encoding": {"x": x, "y": _x(field, None, **y)}}
                for mark, field in layers
            ],
        }

    def rounds(self, table: pl.DataFrame) -> Spec:
        rows = _long(_labelled(table), "mean", ["label", "round"])
        # The last rounds of games that end at random hold too few people to draw.
        band_width, early = pl.col("high") - pl.col("low"), pl.col("round") <= 5
        usual = band_width.filter(early).max().over("label")
        rows = rows.filter(early | (band_width < pl.max_horizontal(WIDEST_BAND, 1.25 * usual)))
        if "uniform" in rows["proxy"]:
            rows = rows.filter(pl.col("proxy") != GUESS)
        labels = rows["label"].unique(maintain_order=True).to_list()
        x: dict[str, Any] = {"field": "round", "type": "quantitative", "title": "Round"}
        x |= {"axis": {"tickMinStep": 1, "format": "d"}, "scale": {"zero": False, "nice": False}}
        title = table["measure"][0].capitalize()
        shared = {"x": x, "color": self.colour(rows["proxy"].to_list())}
        band = shared | {"y": _x("low", title), "y2": {"field": "high"}}
        layers = [
            {"mark": {"type": "area", "opacity": 0.13}, "encoding": band},
            {
                "mark": {"type": "line", "strokeWidth": 1.8},
                "encoding": shared | {"y": _x("value", title)},
            },
        ]
        return {
            "data": _data(rows),
            "facet": {"field": "label", "type": "nominal", "title": None, "sort": labels},
            "columns": 3,
            "spec": {"width": 250, "height": 140, "layer": layers},
            "resolve": {"scale": {"x": "independent"}},
        }

    def scatter(self, means: pl.DataFrame) -> Spec:
        """Each cell's mean among people, and in each proxy's answers."""
        names = means["proxy"].unique(maintain_order=True).to_list()
        rows = means.select("proxy", "human", "mean").gather_every(1 + means.height // MOST_POINTS)
        x, y = _x("human", "People's mean"), _x("mean", "Proxy's mean")
        dots = {"x": x, "y": y, "color": self.colour(names)}
        mark = {"type": "circle", "size": 40 if rows.height < 200 else 14, "opacity": 0.65}
        layers = [
            _diagonal("human", "mean", x, y),
            {"data": _data(rows), "mark": mark, "encoding": dots},
        ]
        return {"width": 280, "height": 280, "layer": layers}

    def calibration(self, table: pl.DataFrame) -> Spec:
        x = _x("confidence", "Probability given to the likeliest option")
        y = _x("accuracy", "How often it was chosen")
        rows = table.select("proxy", "confidence", "accuracy", "low", "high")
        layers = self._line(rows, x, y, self.colour(table["proxy"].to_list()))
        return {
            "width": 280,
            "height": 280,
            "layer": [_diagonal("confidence", "accuracy", x, y), *layers],
        }

    def history(self, table: pl.DataFrame) -> Spec:
        same = pl.col("shortest") == pl.col("longest")
        span = pl.when(same).then(pl.col("shortest").cast(pl.String))
        rows = table.sort("shortest").select(
            "proxy", "history", "gain", "low", "high",
            length=span.otherwise(pl.format("{}-{}", "shortest", "longest")),
        )  # fmt: skip
        x: dict[str, Any] = {
            "field": "length",
            "type": "ordinal",
            "title": "Earlier answers of the person",
        }
        x |= {
            "sort": rows["length"].unique(maintain_order=True).to_list(),
            "axis": {"labelAngle": 0},
        }
        y = _x("gain", "Log loss saved over other people's rates (nats)", axis={"tickCount": 5})
        line, bars = self._line(rows, x, y, self.colour(table["proxy"].to_list()))
        key = {"title": "History", "symbolType": "stroke", "symbolStrokeColor": _INK}
        key |= {"symbolFillColor": "transparent"}
        dash = {"field": "history", "type": "nominal", "legend": key}
        line = {**line, "encoding": line["encoding"] | {"strokeDash": dash}}
        return {"width": 420, "height": 260, "layer": [line, bars]}

    @staticmethod
    def _line(rows: pl.DataFrame, x: Spec, y: Spec, colour: Spec) -> list[Spec]:
        limits = {"x": x, "y": {**y, "field": "low"}, "y2": {"field": "high"}, "color": colour}
        line = {"x": x, "y": y, "color": colour}
        return [
            {"data": _data(rows), "mark": {"type": "line", "point": True}, "encoding": line},
            {"data": _data(rows), "mark": {"type": "rule", "opacity": 0.5}, "encoding": limits},
        ]


def _diagonal(first: str, second: str, x: Spec, y: Spec) -> Spec:
    return {
        "data": {"values": [{first: end, second: end} for end in (0, 1)]},
        "mark": {"type": "line", "color": _GREY, "strokeDash": [4, 3], "strokeWidth": 1},
        "encoding": {"x": x, "y": y},
    }


def _long(table: pl.DataFrame, field: str, key: list[str]) -> pl.DataFrame:
    """Rows for people, each proxy and the guess, from a table that has them side by side."""
    once = table.unique(key, keep="first", maintain_order=True)

    def side(rows: pl.DataFrame, name: pl.Expr, *columns: str) -> pl.DataFrame:
        return rows.select(
            *key, proxy=name, **dict(zip(("value", "low", "high"), columns, strict=True))
        )

    return pl.concat(
        [
            side(once, pl.lit(PEOPLE), "human", "human_low", "human_high"),
            side(table, pl.col("proxy"), field, f"{field}_low", f"{field}_high"),
            side(once, pl.lit(GUESS), "guess", "guess", "guess"),
        ]
    )


def _binned(cell: pl.DataFrame) -> pl.DataFrame:
    """At most a few dozen bars: numbers in steps of a twentieth, and rare labels left out."""
    if cell["option"].n_unique() <= MOST_BARS:
        return cell
    if not cell["numeric"][0]:
        size = pl.max_horizontal("people", "share").max().over("option")
        return cell.filter(size.rank("ordinal", descending=True).over("proxy") <= MOST_BARS)
    step = (pl.col("position") * BINS + 0.5 + 1e-9).floor().clip(-BINS, 2 * BINS).alias("step")
    off = (pl.col("position") * BINS - pl.col("step")).abs()
    named = cell.with_columns(step).with_columns(pl.col("option").sort_by(off).first().over("step"))
    real = pl.when(pl.col("people").count() > 0).then(pl.col("people").sum())
    sums = named.group_by("proxy", "step", maintain_order=True).agg(
        pl.col("option", "numeric").first(), pl.col("share", "guess").sum(), people=real
    )
    # Steps that hold no option keep their place, so that the axis stays even.
    ends = pl.col("step").cast(pl.Int64)
    steps = sums.select(step=pl.int_range(ends.min(), ends.max() + 1).cast(pl.Float64))
    every = sums.select("proxy").unique(maintain_order=True).join(steps, how="cross")
    blank = pl.lit("\u200b").repeat_by((pl.col("step") + BINS + 1).cast(pl.UInt32)).list.join("")
    return every.join(sums, ["proxy", "step"], "left", maintain_order="left").with_columns(
        pl.col("option").fill_null(blank), pl.col("share", "guess").fill_null(0), numeric=True
    )
