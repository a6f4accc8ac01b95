"""Frames of a game as pixels, and paths and heat maps as Vega-Lite specifications."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Floats
from likeus.domains.staghunt.rules.hunt import Hunt
from likeus.domains.staghunt.rules.world import Cells
from likeus.engine.rl.seats import Frame

Spec = dict[str, Any]
PIXELS = 56
_GRASS, _LINE, _WALL = (238, 243, 230), (216, 223, 208), (84, 88, 84)
_CATCH = (253, 224, 120)
_HUNTERS = ((37, 99, 235), (147, 51, 234), (22, 140, 74), (234, 120, 12))
_STAG, _HARE = (140, 84, 36), (128, 128, 128)
_SHOWN = ("blue", "purple", "stag", "hare")
_PANEL = 110


def frame(task: Hunt, cells: Cells, catches: Sequence[int] = ()) -> Frame:
    """Pieces on their cells. The cells of `catches`, where prey was just caught, are gold."""
    tiles = np.full((task.size**2, PIXELS, PIXELS, 3), _WALL, dtype=np.uint8)
    tiles[task.ground.open] = _GRASS
    tiles[list(catches)] = _CATCH
    tiles[:, [0, -1]], tiles[:, :, [0, -1]] = _LINE, _LINE
    *hunters, stag, hare = zip(_shapes(), (*_HUNTERS, _STAG, _HARE), strict=True)
    looks = hunters[: task.hunters] + [stag] * task.stags + [hare] * task.rules.hares
    for cell, (cover, colour) in zip(cells[::-1], looks[::-1], strict=True):
        if cell >= 0:
            tiles[cell] = np.round((1 - cover) * tiles[cell] + cover * colour)
    side = task.size * PIXELS
    return (
        tiles.reshape(task.size, task.size, PIXELS, PIXELS, 3).swapaxes(1, 2).reshape(side, side, 3)
    )


@cache
def _shapes() -> Floats:
    """How much of each pixel the four hunters, a stag and a hare cover.

    Each hunter has its own corner of a cell, so that pieces that share one all show.
    """
    fine = 3
    y, x = (np.mgrid[: fine * PIXELS, : fine * PIXELS] + 0.5) / (fine * PIXELS)

    def oval(across: float, down: float, width: float, height: float) -> Bools:
        return np.asarray(((x - across) / width) ** 2 + ((y - down) / height) ** 2 <= 1)

    out = abs(x - 0.5)
    beams, tines = abs(out + 0.55 * y - 0.34) < 0.035, abs(y - 0.24) < 0.025
    antlers = (beams | tines & (abs(out - 0.28) < 0.1)) & (y > 0.08) & (y < 0.5)
    stag = oval(0.5, 0.64, 0.17, 0.26) | antlers
    hare = oval(0.5, 0.66, 0.18, 0.16) | oval(0.42, 0.4, 0.05, 0.17) | oval(0.58, 0.4, 0.05, 0.17)
    corners = ((0.25, 0.73), (0.75, 0.73), (0.25, 0.27), (0.75, 0.27))
    shapes = np.array([*(oval(*corner, 0.21, 0.21) for corner in corners), stag, hare])
    return np.asarray(shapes.reshape(-1, PIXELS, fine, PIXELS, fine, 1).mean(axis=(2, 4)))


def heat_maps(task: Hunt, visits: Mapping[str, Cells], title: str) -> Spec:
    """The share of time spent in each cell, with one panel for each name."""
    values = [
        {"who": name, "row": cell // task.size, "column": cell % task.size, "share": float(share)}
        for name, cells in visits.items()
        for cell, share in enumerate(_shares(task, cells))
    ]
    legend = {"format": "%", "title": "Share of moves"}
    colour = {"field": "share", "type": "quantitative", "legend": legend}
    panel = {
        "mark": "rect",
        "encoding": {
            "x": {"field": "column", "type": "ordinal", "axis": None},
            "y": {"field": "row", "type": "ordinal", "axis": None},
            "color": colour | {"scale": {"scheme": "blues", "zero": True}},
        },
    }
    return _panels(values, panel, list(visits), title)


def path_maps(
    task: Hunt, start: Mapping[str, Cells], paths: Mapping[str, Cells], title: str
) -> Spec:
    """Walks from a layout, with one panel for each name. Each row of cells is one walk.

    A dot marks where a walk ends.
    """
    kinds = ["blue"] + ["purple"] * (task.hunters - 1) + ["stag"] * task.stags
    kinds += ["hare"] * task.rules.hares
    values: list[Spec] = []
    for name, walks in paths.items():
        for cell, kind in zip(start[name].tolist(), kinds, strict=True):
            row, column = divmod(cell, task.size)
            values += [{"who": name, "piece": kind, "row": row, "column": column}] * (cell >= 0)
        for number, walk in enumerate(walks.tolist()):
            # A small offset for each walk keeps those that coincide apart.
            offset = 0.4 * ((number + 0.5) / len(walks) - 0.5)
            places = (divmod(cell, task.size) for cell in walk if cell >= 0)
            values += [
                {"who": name, "walk": number, "step": step, "row": r + offset, "column": c + offset}
                for step, (r, c) in enumerate(places)
            ]
            values[-1]["last"] = True
    edges = [cell - 0.5 for cell in range(task.size + 1)]
    axis = {"values": edges, "labels": False, "ticks": False, "title": None, "domain": False}
    place = {
        channel: {
            **{"field": field, "type": "quantitative", "axis": axis | {"grid": True}},
            "scale": {"domain": [edges[0], edges[-1]], "nice": False, "reverse": channel == "y"},
        }
        for channel, field in (("x", "column"), ("y", "row"))
    }
    colours = [f"rgb{colour}" for colour in (*_HUNTERS[:2], _STAG, _HARE)]
    shapes = ["circle", "circle", "triangle-up", "square"]
    piece = {"field": "piece", "type": "nominal", "title": "At the start"}
    lines = {
        "transform": [{"filter": "isValid(datum.walk)"}],
        "mark": {"type": "line", "color": colours[0], "opacity": 0.55, "strokeWidth": 1.3},
        "encoding": place | {"detail": {"field": "walk"}, "order": {"field": "step"}},
    }
    ends = {
        "transform": [{"filter": "datum.last"}],
        "mark": {"type": "circle", "color": "#1e293b", "size": 14, "opacity": 0.9},
        "encoding": place,
    }
    pieces = {
        "transform": [{"filter": "isValid(datum.piece)"}],
        "mark": {"type": "point", "filled": True, "size": 130, "opacity": 0.9},
        "encoding": {
            **place,
            "color": piece | {"scale": {"domain": _SHOWN, "range": colours}},
            "shape": piece | {"scale": {"domain": _SHOWN, "range": shapes}},
        },
    }
    return _panels(values, {"layer": [lines, pieces, ends]}, list(paths), title)


def of_rows(task: Hunt, rows: pl.DataFrame) -> list[tuple[str, Spec]]:
    """Where each source's hunters stood, and how the first of them began."""
    sources = {str(name): part for (name,), part in rows.group_by("source", maintain_order=True)}
    visits = {name: task.scenes(part)[:, 0] for name, part in sources.items()}
    # Simulated people are numbered afresh in each condition.
    one_game = [pl.col(c).eq_missing(pl.first(c)) for c in ("person", "condition", "episode")]
    firsts = {
        name: task.scenes(part.filter(one_game).sort("round").head(15))
        for name, part in sources.items()
    }
    starts = {name: scenes[0] for name, scenes in firsts.items()}
    walks = {name: scenes[None, :, 0] for name, scenes in firsts.items()}
    return [
        ("Where the hunters stood.", heat_maps(task, visits, "")),
        (
            "Up to 15 opening moves of one hunter from each source.",
            path_maps(task, starts, walks, ""),
        ),
    ]


def _shares(task: Hunt, cells: Cells) -> Floats:
    counts = np.bincount(cells[cells >= 0], minlength=task.size**2)
    return np.asarray(counts / max(counts.sum(), 1))


def _panels(values: list[Spec], panel: Spec, order: list[str], title: str) -> Spec:
    # A model's name is told apart by its end, and only that much fits.
    header = {
        "title": None,
        "labelLimit": _PANEL + 20,
        "labelExpr": "peek(split(datum.value, '/'))",
    }
    return {
        "title": title,
        "data": {"values": values},
        "facet": {"field": "who", "type": "nominal", "sort": order, "header": header},
        "columns": 5,
        "spec": {"width": _PANEL, "height": _PANEL, **panel},
    }
