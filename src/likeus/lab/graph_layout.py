"""Where the boxes and arrows of a belief graph go. Graphviz's `dot` decides, and the page draws."""

import math
import threading
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from likeus.core.errors import import_extra

BOX_WIDTH, LINE_HEIGHT, PADDING = 150, 15, 16
LETTERS_PER_LINE, MOST_LINES = 19, 4
PAGE_WIDTH = 560
POINTS_PER_INCH = 72
_GRAPHVIZ = threading.Lock()
"""It keeps global state."""

Edges = Sequence[Mapping[str, Any]]


def layout(edges: Edges) -> dict[str, Any]:
    """`boxes`, and an arrow for each edge: the control points of its `curve`, and its `tip`.

    Causes stand to the left of what they act on, or above it if a long chain fits better so.
    """
    with _GRAPHVIZ:
        across = _laid_out(edges, "LR")
        if across["width"] <= PAGE_WIDTH:
            return across
        return min(across, _laid_out(edges, "TB"), key=lambda drawing: drawing["width"])


def _laid_out(edges: Edges, direction: str) -> dict[str, Any]:
    # Graphviz gets numbers, so that nothing a person wrote is ever parsed.
    names = [*dict.fromkeys(edge[end] for edge in edges for end in ("source", "target"))]
    graph = import_extra("pygraphviz", "lab").AGraph(directed=True, strict=False)
    try:
        graph.graph_attr.update(rankdir=direction, nodesep=0.25, ranksep=0.6)
        graph.node_attr.update(shape="box", fixedsize=True, label="")
        graph.node_attr["width"] = BOX_WIDTH / POINTS_PER_INCH
        for number, name in enumerate(names):
            graph.add_node(number, height=_height(name) / POINTS_PER_INCH)
        ends = [(names.index(edge["source"]), names.index(edge["target"])) for edge in edges]
        for number, pair in enumerate(ends):
            graph.add_edge(*pair, key=str(number))
        graph.layout("dot")
        left, bottom, right, top = map(float, graph.graph_attr["bb"].split(","))

        def point(text: str) -> tuple[float, float]:
            x, y = map(float, text.removeprefix("e,").split(","))
            return round(x - left, 1), round(top - y, 1)

        boxes, arrows = [], []
        for number, name in enumerate(names):
            (x, y), height = point(graph.get_node(number).attr["pos"]), _height(name)
            corner = {"x": x - BOX_WIDTH / 2, "y": y - height / 2}
            boxes.append({"name": name, **corner, "width": BOX_WIDTH, "height": height})
        for number, pair in enumerate(ends):
            route = graph.get_edge(*pair, key=str(number)).attr["pos"].replace("\\\n", "")
            tip, *curve = map(point, route.split())
            arrows.append({"curve": curve, "tip": tip})
        return {"width": right - left, "height": top - bottom, "boxes": boxes, "arrows": arrows}
    finally:
        graph.close()


def _height(name: str) -> int:
    letters = sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in name)
    return PADDING + LINE_HEIGHT * min(max(2, math.ceil(letters / LETTERS_PER_LINE)), MOST_LINES)
