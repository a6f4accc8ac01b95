"""What `likeus demo` shows of the games."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from likeus.core.findings import Demo, Figure, Section
from likeus.core.registry import registry
from likeus.domains.games.data.norms import norms
from likeus.domains.games.evaluation.left_out import by_family

# Labels that mean something without the paper at hand.
_CONDITIONS = {
    f"D{code}R{reward}": f"{chance}% chance to go on, reward {reward}"
    for code, chance in (("5", 50), ("75", 75))
    for reward in (32, 40, 48)
} | {"Base": "against GPT-4"}
_NOTES = (
    "In a repeated game, only each person's first recorded move is compared. In the prisoner's "
    "dilemma with a chance to go on, the records hold only late matches, so people were "
    "experienced. The stand-ins play their first match.",
)
_NEW_GAMES: dict[str, dict[str, Any]] = {
    "cournot": {"demand": 30, "capacity": 30},
    "first-price-auction": {"high": 20},
    "second-price-auction": {"high": 20},
}
"""Small ones, which are quick to think through."""
_LEFT_OUT = (
    "The population was fitted afresh without each family of games, and then played it. The "
    "distance from people's answers runs from 0 to 100, and smaller is closer. The hierarchy is "
    "the textbook model of steps of reasoning, and the noise floor is what sampling alone gives. "
    "All families were in view while the minds were designed, so a really new game may go worse."
)
_COLOURS = {"population": "#0072b2", "hierarchy": "#e69f00", "uniform guess": "#777777"}


def demo() -> Demo:
    condition = pl.col("condition")
    rows = norms("held-out").filter(condition.is_null() | condition.is_in(list(_CONDITIONS)))
    # The games that most people know come first, and the small samples last.
    places = {name: place for place, name in enumerate(registry().tasks.summaries)}
    order = (condition.is_not_null(), pl.col("task").replace_strict(places))
    rows = rows.sort(*order, maintain_order=True)
    return Demo(
        rows.with_columns(condition.replace(_CONDITIONS)),
        [registry().tasks[name](**parameters) for name, parameters in _NEW_GAMES.items()],
        rows["citation"].unique(maintain_order=True).to_list(),
        _NOTES,
        [_left_out()],
    )


def _left_out() -> Section:
    figures = by_family()
    return Section("Games left out of the fit", _LEFT_OUT, figures, [_chart(figures)])


def _chart(figures: Sequence[Figure]) -> dict[str, Any]:
    points = [
        {"family": figure.name, "who": who, "distance": distance}
        for figure in figures
        for who, distance in {"population": figure.value, **figure.beside}.items()
        if who in _COLOURS
    ]
    ranges = [{"family": f.name, "distance": f.low, "high": f.high} for f in figures]
    who = {"field": "who", "type": "nominal", "title": None}
    scale = {"domain": list(_COLOURS)}
    return {
        "title": "Each family was left out of the fit, and then played. Lines are 95% intervals.",
        "height": {"step": 26},
        "encoding": {
            "y": {
                "field": "family",
                "type": "nominal",
                "sort": None,
                "title": None,
                "axis": {"grid": True},
            },
            "x": {
                "field": "distance",
                "type": "quantitative",
                "title": "Distance from people, in percent of the range",
            },
        },
        "layer": [
            {
                "data": {"values": ranges},
                "mark": {"type": "rule", "color": _COLOURS["population"], "strokeWidth": 2},
                "encoding": {"x2": {"field": "high"}},
            },
            {
                "data": {"values": points},
                "mark": {"type": "point", "filled": True, "size": 70, "opacity": 1},
                "encoding": {
                    "color": who | {"scale": scale | {"range": list(_COLOURS.values())}},
                    "shape": who | {"scale": scale | {"range": ["circle", "diamond", "square"]}},
                },
            },
        ],
    }
