"""The 1,179 rule-based experts: decision trees over four conditions, with three actions.

The conditions are those of the app that people played, not those of the authors' simulator.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from likeus.core.arrays import Bools, Ints
from likeus.core.errors import InputError
from likeus.core.task import State

ACTIONS = ("best", "middle", "worst")
CONDITIONS = {
    "good": "the hotel is good",
    "was_good": "the last hotel was good",
    "went": "the person went last round",
    "ahead": "the person is ahead",
}
"""A condition's place is its bit in a situation's code."""
USUAL_TARGET = 9

Tree = str | tuple[str, "Tree", "Tree"]
"""An action, or a condition with what to do if it holds and if it does not."""

STUDY: dict[str, tuple[Tree, int]] = {
    "132": (("good", "best", ("was_good", "worst", "middle")), 10),
    "23": (("was_good", "best", "middle"), 9),
    "107": (("good", ("went", "middle", "best"), "worst"), 9),
    "43": (("ahead", "middle", ("good", "best", "worst")), 9),
    "17": (("went", "best", "middle"), 9),
    "93": (("went", ("good", "best", "worst"), "middle"), 9),
    "3": (("good", "best", "worst"), 10),
    "0": ("best", 7),
    "2": ("middle", 9),
    "5": (("good", "best", "middle"), 8),
    "59": (("good", "middle", ("ahead", "best", "worst")), 8),
    "19": (("went", "middle", "best"), 9),
}
"""The study's experts under its own numbers, with their targets. The smaller group met the first
six, in this order."""


@dataclass(frozen=True)
class Rule:
    name: str
    description: str
    actions: tuple[int, ...]
    """The place in `ACTIONS` for each of the 16 situations."""
    target: int = USUAL_TARGET
    """The points out of ten that win a game against it."""


@dataclass(frozen=True, eq=False)
class Space:
    """All the rules. The arrays align with `rules`."""

    rules: tuple[Rule, ...]
    places: dict[str, int]
    actions: Ints
    targets: Ints

    def place(self, name: str) -> int:
        if name not in self.places:
            raise InputError(
                f"There is no expert '{name}'. Give one of the study's ({', '.join(STUDY)}), "
                f"r1 to r{len(self.rules) - len(STUDY)}, FILE.py:FUNCTION or a language model."
            )
        return self.places[name]


def conditions(state: State, pools: Ints, good: Bools) -> tuple[Bools, Bools, Bools, Bools]:
    """Whether each of `CONDITIONS` holds. `good` says which hotels are."""
    played = state["round"][pools]
    return (
        good[state["hotels"][pools, played]],
        (played == 0) | good[state["hotels"][pools, played - 1]],
        (played > 0) & state["went"][pools, played - 1],
        state["points"][pools] > state["expert_points"][pools],
    )


def situation_code(good: Bools, was_good: Bools, went: Bools, ahead: Bools) -> Ints:
    return np.asarray(good + 2 * was_good + 4 * went + 8 * ahead, dtype=np.int64)


@cache
def space() -> Space:
    """Trees that act alike are one rule. Those outside the study are r1, r2, ... by size."""
    distinct: dict[tuple[int, ...], Tree] = {}
    for tree in sorted(_trees(2, tuple(CONDITIONS)), key=lambda tree: len(_tests(tree))):
        distinct.setdefault(_actions(tree), tree)
    rules = [
        Rule(name, _describe(tree), _actions(tree), target)
        for name, (tree, target) in STUDY.items()
    ]
    for rule in rules:
        del distinct[rule.actions]
    rules += [
        Rule(f"r{number}", _describe(tree), actions)
        for number, (actions, tree) in enumerate(distinct.items(), 1)
    ]
    return Space(
        tuple(rules),
        {rule.name: place for place, rule in enumerate(rules)},
        np.array([rule.actions for rule in rules], dtype=np.int64),
        np.array([rule.target for rule in rules], dtype=np.int64),
    )


def _trees(depth: int, unused: tuple[str, ...]) -> Iterator[Tree]:
    """Every tree up to this depth in which no condition appears twice."""
    yield from ACTIONS
    for condition in unused if depth else ():
        rest = tuple(other for other in unused if other != condition)
        for yes in _trees(depth - 1, rest):
            left = tuple(other for other in rest if other not in _tests(yes))
            yield from ((condition, yes, no) for no in _trees(depth - 1, left))


def _tests(tree: Tree) -> tuple[str, ...]:
    return () if isinstance(tree, str) else (tree[0], *_tests(tree[1]), *_tests(tree[2]))


def _actions(tree: Tree) -> tuple[int, ...]:
    if isinstance(tree, str):
        return (ACTIONS.index(tree),) * 16
    bit = list(CONDITIONS).index(tree[0])
    yes, no = _actions(tree[1]), _actions(tree[2])
    return tuple((yes if code >> bit & 1 else no)[code] for code in range(16))


def _describe(tree: Tree) -> str:
    if isinstance(tree, str):
        return f"Always the {tree} review."
    return f"If {CONDITIONS[tree[0]]}: {_branch(tree[1])}. Otherwise: {_branch(tree[2])}."


def _branch(tree: Tree) -> str:
    if isinstance(tree, str):
        return f"the {tree} review"
    return f"the {tree[1]} review if {CONDITIONS[tree[0]]}, else the {tree[2]}"
