"""A small game in extensive form, given as data. Each information set is a stage."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from likeus.core.arrays import Floats, Ints
from likeus.core.options import Options
from likeus.domains.games.rules.cells import Names, decoded
from likeus.domains.games.rules.game import Game
from likeus.domains.games.rules.stages import Chance, Labels, Move, Play, Stages, Told, places_of
from likeus.domains.games.rules.tree_nodes import TreeNode, TreeNodes, read_nodes
from likeus.domains.games.rules.wording import either

_ENTRY = {
    "entry": {"player": "first", "moves": {"out": [1, 5], "in": "reply"}},
    "reply": {"player": "second", "moves": {"fight": [0, 0], "share": [2, 2]}},
}


def _as_json(given: object) -> str:
    nodes = decoded(given)
    if not (isinstance(nodes, dict) and nodes and all(isinstance(n, dict) for n in nodes.values())):
        raise ValueError(
            'It must be a table of nodes, such as entry = {player = "first", moves = {out = [1, 5]'
            ', in = "reply"}}'
        )
    return json.dumps(nodes, ensure_ascii=False, default=str)


class Tree(Game):
    """Any small game tree. The default is a game of entry and deterrence."""

    name = "tree"
    player_names: Names = '["first", "second"]'
    """In the order of the payoffs."""
    nodes: Annotated[str, BeforeValidator(_as_json)] = json.dumps(_ENTRY)

    @model_validator(mode="after")
    def _check(self) -> Self:
        read_nodes(self.nodes, self.player_names)
        return self

    @property
    def roles(self) -> Sequence[str]:
        return self._walk.movers

    @property
    def bystanders(self) -> int:  # type: ignore[override]
        return len(self._walk.names) - len(self.roles)

    @property
    def stages(self) -> Stages:
        return [self._stage(turn) for turn in range(len(self._walk.turns))]

    def payoffs(self, play: Play) -> Floats:
        return self._walk.payoffs[self._walk.node(play)]

    def disclose(self, play: Play) -> Told:
        return {"result": Labels(self._walk.ending[self._walk.node(play)], self._walk.endings)}

    def rules(self, role: str | None) -> str:
        names = self._walk.names
        lines = [
            f"The players are {either(names, 'and')}. You are {role}. At each of your turns you "
            "are told what you know of the earlier moves. The game ends in one of these ways."
        ]
        endings = (node for node in self._walk.nodes if node.payoffs)
        for node in sorted(endings, key=lambda node: [place for _, place in node.path]):
            paid = [f"{name} gets {n:g}" for name, n in zip(names, node.payoffs, strict=True)]
            lines.append(f"If {_condition(node)}, then {either(paid, 'and')}.")
        return "\n\n".join(lines)

    @property
    def _walk(self) -> "_Walk":
        return _walk(self.nodes, self.player_names)

    def _stage(self, turn: int) -> Move | Chance:
        walk = self._walk
        here = [walk.nodes[index] for index in walk.turns[turn]]
        name, options = _name(turn), walk.options[turn]
        if here[0].player is None:
            width = len(options)

            def odds(play: Play) -> Floats:
                node = walk.node(play)
                drawing = (walk.turn[node] == turn)[:, None]
                return np.where(drawing, walk.odds[node, :width], np.arange(width) == 0)

            return Chance(name, options, odds, hidden=True)
        ask = next((node.ask for node in here if node.ask), f"{_known(here)}What do you choose?")
        return Move(
            name,
            options,
            by=here[0].player,
            when=(lambda play: walk.turn[walk.node(play)] == turn) if turn else None,
            sees=[],
            ask=_literal(ask),
            recap=_literal(_known(here).replace("You know", "You knew", 1)) + "You chose {choice}.",
            item=here[0].information,
        )


class _Walk:
    """The tree in arrays, with a row for each node."""

    def __init__(self, tree: TreeNodes, names: list[str]) -> None:
        self.nodes, self.turns, self.names = tree.nodes, tree.turns, names
        moving = {node.player for node in self.nodes}
        self.movers = tuple(name for name in names if name in moving)
        count, widest = len(self.nodes), max(len(node.moves) for node in self.nodes)
        self.turn, self.options = np.full(count, -1), list[Options]()
        for turn, indices in enumerate(self.turns):
            self.turn[indices], first = turn, self.nodes[indices[0]]
            places = range(max(len(self.nodes[index].moves) for index in indices))
            self.options.append(Options.of(first.moves if first.player else places))
        self.children = np.zeros((count, widest), dtype=np.int64)
        self.odds, payoffs = np.zeros((count, widest)), np.full((count, len(names)), np.nan)
        for index, node in enumerate(self.nodes):
            self.children[index, : len(node.children)] = node.children
            self.odds[index, : len(node.odds)] = node.odds
            payoffs[index, : len(node.payoffs)] = node.payoffs
        self.payoffs: Floats = payoffs[:, np.argsort([n not in moving for n in names], stable=True)]
        self.ending: Floats = np.cumsum(self.turn < 0, dtype=np.float64) - 1
        paths = (node.path for node in self.nodes if node.payoffs)
        self.endings = Options(tuple(", ".join(_step(*step) for step in path) for path in paths))

    def node(self, play: Play) -> Ints:
        """Where each group stands after the stages that `play` holds."""
        node = np.zeros(len(play[_name(0)]) if play else 1, dtype=np.int64)
        for turn, name in enumerate(play):
            if len(here := np.flatnonzero(self.turn[node] == turn)):
                here = here[~np.isnan(moves := play[name])[here]]
                node[here] = self.children[node[here], places_of(moves[here], self.options[turn])]
        return node


@lru_cache(maxsize=64)
def _walk(nodes: str, player_names: str) -> _Walk:
    return _Walk(read_nodes(nodes, player_names), json.loads(player_names))


def _name(turn: int) -> str:
    return f"turn-{turn + 1}"


def _step(node: TreeNode, place: int) -> str:
    return f"{node.player or 'chance'} chose {node.moves[place]}"


def _condition(ending: TreeNode) -> str:
    steps = (
        f"{node.player or 'chance'} chooses {node.moves[place]}"
        + (f" ({100 * node.odds[place]:.4g}%)" if node.odds else "")
        for node, place in ending.path
    )
    return either(list(steps), "and")


def _known(nodes: list[TreeNode]) -> str:
    """What all paths to an information set share, or each path if that would say too little."""
    paths = [[_step(*step) for step in node.path] for node in nodes]
    if len({len(path) for path in paths}) == 1:
        steps = [dict.fromkeys(step) for step in zip(*paths, strict=True)]
        if np.prod([float(len(step)) for step in steps]) == len(paths):
            shared = [next(iter(step)) for step in steps if len(step) == 1]
            return f"You know that {either(shared, 'and')}. " if shared else ""
    stories = "; or ".join(", ".join(path) for path in paths)
    return f"You know only that one of these happened: {stories}. "


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
