"""The kinds of plot in a scorecard, each from one of its tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from likeus.report import figures
from likeus.report.drawing import Spec
from likeus.report.figures import (
    BEHIND,
    GREY,
    GUESS,
    INK,
    MARGIN,
    OWN_COLOUR,
    PALE,
    PEOPLE,
    Key,
    data,
    quantity,
)

BINS = 20
MOST_BARS = 25
MOST_OPTIONS = 12
MOST_POINTS = 1_500
ENOUGH_ANSWERS, ENOUGH_SHARE = 30, 0.2
TALLEST_SPIKE = 2
_SQUARE = {"width": figures.WIDTH - 64, "height": 220}
_FIGURES = ("value", "low", "high")


@dataclass(frozen=True)
class Units:
    """What a mean is called on an axis. Tables hold it as a share of the range."""

    title: str
    span: tuple[float, float] | None = None
    """The answers at 0 and 1, if the plot is in the answers' own units."""

    def applied(self, rows: pl.DataFrame, differences: bool = False) -> pl.DataFrame:
        low, high = self.span or (0, 1)
        return rows.with_columns(pl.col(_FIGURES) * (high - low) + (0 if differences else low))


def distances(verdicts: pl.DataFrame, key: Key, top: float) -> Spec:
    """Each proxy's distance in each `label`, against the margin and a uniform guess."""
    once = verdicts.unique("label", keep="first", maintain_order=True)
    parts = [
        verdicts.select("label", *_FIGURES, who="proxy"),
        once.select("label", value="baseline", who=pl.lit(GUESS)),
        once.select("label", value="margin", who=pl.lit(MARGIN)),
    ]
    title = "Distance from people, as a share of the range"
    if (unordered := verdicts["metric"] == "total_variation").any():
        title = "Total variation from people" if unordered.all() else f"{title} (or TV)"
    return figures.dots(pl.concat(parts, how="diagonal"), key, title, True, (0, top))


def beside_people(table: pl.DataFrame, field: str, by: Sequence[str]) -> pl.DataFrame:
    """Rows for people, each proxy and the guess, from a table that has them side by side."""
    once = table.unique(by, keep="first", maintain_order=True)

    def side(rows: pl.DataFrame, who: pl.Expr, *columns: str) -> pl.DataFrame:
        return rows.select(*by, who=who, **dict(zip(_FIGURES, columns, strict=True)))

    parts = [
        side(once, pl.lit(PEOPLE), "human", "human_low", "human_high"),
        side(table, pl.col("proxy"), field, f"{field}_low", f"{field}_high"),
    ]
    if "guess" not in table:
        parts.append(once.select(*by, who=pl.lit(figures.NO_EFFECT), value=0.0))
    elif "uniform" not in table["proxy"]:
        parts.append(side(once, pl.lit(GUESS), "guess", "guess", "guess"))
    return pl.concat(parts, how="diagonal")


def option_shares(cell: pl.DataFrame, key: Key, top: float) -> Spec:
    """For answers that are words, with the rarest of very many left out."""
    size = pl.max_horizontal("people", "share").max()
    sizes = cell.group_by("option", maintain_order=True).agg(size=size)
    common = sizes.filter(pl.col("size").rank("ordinal", descending=True) <= MOST_OPTIONS)
    cell = cell.join(common, "option", "semi", maintain_order="left")
    once = cell.unique("option", keep="first", maintain_order=True)
    parts = [(once, "people", pl.lit(PEOPLE)), (cell, "share", pl.col("proxy"))]
    parts += [(once, "guess", pl.lit(GUESS))] * bool(cell["people"].count())
    rows = pl.concat(part.select(label="option", value=name, who=who) for part, name, who in parts)
    title = "Share of answers" + f", for the {MOST_OPTIONS} commonest" * (len(common) < len(sizes))
    return figures.dots(rows.with_columns(low=None, high=None), key, title, True, (0, top))


def _sides(cell: pl.DataFrame) -> list[pl.DataFrame]:
    first = cell.filter(pl.col("proxy") == cell["proxy"][0])
    real = bool(first["people"].count())
    sides = [first.with_columns(proxy=pl.lit(PEOPLE), share="people")] * real
    sides += cell.partition_by("proxy", maintain_order=True)
    if real and "uniform" not in cell["proxy"]:
        sides.append(first.with_columns(proxy=pl.lit(GUESS), share="guess"))
    return sides


def ceiling(cell: pl.DataFrame) -> float:
    """The top of a histogram's scale. A spike would flatten people's answers, so it is cut off."""
    if not cell["numeric"].all():
        return float(cell.select(pl.max_horizontal("people", "share", "guess").max()).item())
    peaks = [float(side["share"].to_numpy().max()) for side in _sides(_binned(cell))]
    return min(1.0, 1.1 * max(peak for peak in peaks if peak <= TALLEST_SPIKE * peaks[0]))


def histograms(
    cell: pl.DataFrame, key: Key, asked: str, top: float, captions: Mapping[str, Sequence[str]]
) -> Spec:
    """One panel each for people, the proxies and a uniform guess, with people behind all."""
    cell = _binned(cell)
    labels = cell.sort("position")["option"].unique(maintain_order=True).to_list()
    specs = []
    for side in _sides(cell):
        name, spikes = side["proxy"][0], side.filter(pl.col("share") > top + 1e-9)["share"]
        cut = f"cut off: {', '.join(f'{share:.0%}' for share in spikes)}"
        title = [name, *captions.get(name, ()), *[cut] * (len(spikes) > 0)]
        specs.append(_histogram(side, key, labels, top) | {"title": title})
    if cell["people"].count():
        specs[0]["layer"].append(key.points([BEHIND]) | {"data": {"values": []}})
    return figures.panels(specs, asked, "Share of answers")


def _histogram(rows: pl.DataFrame, key: Key, labels: list[str], top: float) -> dict[str, Any]:
    name = rows["proxy"][0]
    ticks = max(1, min(4, 16 // max(len(label.strip("\u200b")) for label in labels) - 1))
    few = sum(map(len, labels)) <= 11
    axis = {"labelAngle": 0, "values": labels[:: 1 if few else -(-(len(labels) - 1) // ticks) or 1]}
    x = {"field": "option", "type": "ordinal", "title": None, "axis": axis}
    x["scale"] = {"domain": labels, "paddingInner": 0.08}
    y = quantity("share", percent=True) | {"scale": {"domain": [0, top], "clamp": True}}
    y["axis"]["tickCount"] = 3
    bars = [(key.colour(name), 1.0, "share")]
    if name != PEOPLE and rows["people"].count():
        bars = [(PALE, 1.0, "people"), (key.colour(name), 0.55, "share")]
    layers: list[Spec] = [
        {
            "mark": {"type": "bar", "color": colour, "width": {"band": band}},
            "encoding": {"x": x, "y": y | {"field": field, "stack": None}},
        }
        for colour, band, field in bars
    ]
    return {"data": data(rows.select("option", "share", "people")), "layer": layers}


def path_rows(table: pl.DataFrame) -> pl.DataFrame:
    """Without the last rounds of games that end at random, which hold too few people to draw."""
    answers = pl.col("answers")
    enough = (answers >= ENOUGH_ANSWERS) | (answers >= ENOUGH_SHARE * answers.max().over("label"))
    return beside_people(table.filter(enough), "mean", ["label", "round"])


def paths(rows: pl.DataFrame, shown: Sequence[str], key: Key, units: Units) -> Spec:
    """A panel for each `label` that is `shown`, on scales that would hold all the others too."""
    rows = key.coloured(units.applied(rows))
    ends = rows.select(pl.min("round"), last=pl.max("round")).row(0)
    x = quantity("round") | {"scale": {"domain": ends, "nice": False}}
    x["axis"] |= {"tickMinStep": 1, "format": "d", "grid": False}
    low, high = units.span or (0, 1)
    reach = pl.concat([rows[name] for name in _FIGURES]).drop_nulls().to_numpy()
    y = quantity("value", percent=units.span is None)
    y["scale"] = {"domain": [min(low, float(reach.min())), max(high, float(reach.max()))]}
    own = {"x": x, "detail": {"field": "who"}}
    line = own | {"y": y, "stroke": OWN_COLOUR}
    guess = pl.col("who") == GUESS
    size = 28 if ends[1] - ends[0] <= (24 if len(shown) == 1 else 10) else 9
    specs = []
    for label in shown:
        part = rows.filter(label=label).drop("label")
        band = own | {"y": y | {"field": "low"}, "y2": {"field": "high"}, "fill": OWN_COLOUR}
        dashed = {"type": "line", "strokeWidth": 1, "strokeDash": [4, 3]}
        layers = [
            {"mark": {"type": "area", "opacity": 0.15}, "encoding": band},
            {"data": data(part.filter(guess)), "mark": dashed, "encoding": line},
            {"mark": {"type": "line", "strokeWidth": 1.5}, "encoding": line},
            key.points(rows["who"], size, lines=True, x=x, y=y),
        ]
        specs.append({"title": [label], "data": data(part.filter(~guess)), "layer": layers})
    return figures.panels(specs, "Round", units.title)


def scatter(means: pl.DataFrame, key: Key) -> Spec:
    """Each cell's mean among people, and in each proxy's answers."""
    rows = means.select("human", "mean", who="proxy")
    rows = rows.filter(pl.int_range(pl.len()).over("who") % (1 + len(rows) // MOST_POINTS) == 0)
    x = quantity("human", "People's mean, as a share of the range", percent=True)
    y = quantity("mean", "Stand-ins' mean, as a share of the range", percent=True)
    points = key.points(rows["who"], 35 if rows.height < 200 else 14, x=x, y=y)
    points["mark"]["opacity"] = 0.65
    return {**_SQUARE, "data": data(rows), "layer": [_diagonal(x, y), points]}


def calibration(table: pl.DataFrame, key: Key) -> Spec:
    x = quantity("confidence", "Probability given to the likeliest option", percent=True)
    y = quantity("accuracy", "How often it was chosen", percent=True)
    rows = key.coloured(table.select("confidence", "accuracy", "low", "high", who="proxy"))
    return {**_SQUARE, "data": data(rows), "layer": [_diagonal(x, y), *_lines(rows, key, x, y)]}


def history(table: pl.DataFrame, key: Key) -> Spec:
    same = pl.col("shortest") == pl.col("longest")
    span = pl.when(same).then(pl.col("shortest").cast(pl.String))
    length = span.otherwise(pl.format("{}-{}", "shortest", "longest"))
    rows = table.sort("shortest").select(
        "history", "gain", "low", "high", length=length, who="proxy"
    )
    x: dict[str, Any] = {"field": "length", "type": "ordinal"}
    x |= {"title": "Earlier answers of the person", "sort": [*dict.fromkeys(rows["length"])]}
    x["axis"] = {"labelAngle": 0 if rows["length"].n_unique() <= 7 else -45}
    y = quantity("gain", "Log loss saved over other people's rates (nats)")
    line, *others = _lines(rows, key, x, y)
    legend = {"title": "History", "symbolType": "stroke", "symbolStrokeColor": INK}
    dash = {"field": "history", "legend": legend | {"symbolFillColor": "transparent"}}
    line["encoding"] |= {"strokeDash": dash}
    return {**_SQUARE, "data": data(key.coloured(rows)), "layer": [line, *others]}


def _lines(rows: pl.DataFrame, key: Key, x: Spec, y: Spec) -> list[dict[str, Any]]:
    own = {"x": x, "y": y, "stroke": OWN_COLOUR, "detail": {"field": "who"}}
    limits = own | {"y": {**y, "field": "low"}, "y2": {"field": "high"}}
    return [
        {"mark": "line", "encoding": own},
        {"mark": {"type": "rule", "opacity": 0.5}, "encoding": limits},
        key.points(rows["who"], 35, x=x, y=y),
    ]


def _diagonal(x: Spec, y: Spec) -> Spec:
    return {
        "data": {"values": [{x["field"]: end, y["field"]: end} for end in (0, 1)]},
        "mark": {"type": "line", "color": GREY, "strokeDash": [4, 3], "strokeWidth": 1},
        "encoding": {"x": x, "y": y},
    }


def _binned(cell: pl.DataFrame) -> pl.DataFrame:
    """At most a few dozen bars: numbers go in steps of a twentieth of the range."""
    if cell["option"].n_unique() <= MOST_BARS:
        return cell
    step = (pl.col("position") * BINS + 0.5 + 1e-9).floor().clip(-BINS, 2 * BINS).alias("step")
    off = (pl.col("position") * BINS - pl.col("step")).abs()
    named = cell.with_columns(step).with_columns(pl.col("option").sort_by(off).first().over("step"))
    real = pl.when(pl.col("people").count() > 0).then(pl.col("people").sum())
    sums = named.group_by("proxy", "step", maintain_order=True).agg(
        pl.col("share", "guess").sum(), people=real
    )
    # Steps that hold no option keep their place, so that the axis stays even.
    ends = pl.col("step").cast(pl.Int64)
    steps = sums.select(step=pl.int_range(ends.min(), ends.max() + 1).cast(pl.Float64))
    steps = steps.join(named.select("step", "option").unique(), "step", "left").sort("step")
    every = sums.select("proxy").unique(maintain_order=True).join(steps, how="cross")
    blank = pl.lit("\u200b").repeat_by((pl.col("step") + BINS + 1).cast(pl.UInt32)).list.join("")
    return every.join(sums, ["proxy", "step"], "left", maintain_order="left").with_columns(
        pl.col("option").fill_null(blank), pl.col("share", "guess").fill_null(0), position="step"
    )
