"""The nodes of a game tree: read, checked, and put in an order in which they can be played."""

import json
import math
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

from likeus.core.errors import InputError, nearest
from likeus.core.options import Options, label_of
from likeus.core.settings import Settings
from likeus.domains.games.rules.mistakes import MOST_STAGES, NO_MOVE

MOST_ENDINGS = 2_000


class _Written(Settings):
    """A move leads to the node that it names, or ends the game with a payoff for each player."""

    moves: dict[str, Any]
    player: str | None = None
    chance: dict[str, float | str] | None = None
    information: str | None = None
    ask: str | None = None


@dataclass(eq=False)
class TreeNode:
    name: str
    path: tuple[tuple["TreeNode", int], ...]
    """The nodes that lead here, each with the place of the move made there."""
    player: str | None = None
    moves: tuple[str, ...] = ()
    odds: tuple[float, ...] = ()
    payoffs: tuple[float, ...] = ()
    information: str = ""
    ask: str | None = None
    children: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class TreeNodes:
    nodes: list[TreeNode]
    """The root is first, and endings are among them."""
    turns: list[list[int]]
    """In the order of play: each information set, and the chance nodes that can share one draw."""


@lru_cache(maxsize=64)
def read_nodes(text: str, player_names: str) -> TreeNodes:
    given, players = json.loads(text), json.loads(player_names)
    written = {name: _Written.parse(node, f"the node '{name}'") for name, node in given.items()}
    if sum(len(node.moves) - 1 for node in written.values()) >= MOST_ENDINGS:
        raise InputError(f"the tree has more than {MOST_ENDINGS:,} endings, which is the limit.")
    nodes, reached = [TreeNode(next(iter(written)), ())], {next(iter(written))}
    for node in nodes:
        if node.payoffs:
            continue
        _fill(node, written[node.name], players)
        for place, target in enumerate(written[node.name].moves.values()):
            child = TreeNode(target if isinstance(target, str) else "", (*node.path, (node, place)))
            where = f"the move '{node.moves[place]}' of '{node.name}'"
            if not isinstance(target, str):
                child.payoffs = _payoffs(target, players, where)
            elif target not in written:
                raise InputError(f"{where} leads to no node '{target}'. {nearest(target, written)}")
            elif target in reached:
                raise InputError(f"{where} leads to '{target}', which is already in the tree.")
            reached.add(child.name)
            node.children.append(len(nodes))
            nodes.append(child)
    if stray := [name for name in written if name not in reached]:
        raise InputError(f"no move leads to '{stray[0]}'. Play starts at the first node listed.")
    if any(node.payoffs and not any(above.player for above, _ in node.path) for node in nodes):
        raise InputError(NO_MOVE)
    return TreeNodes(nodes, _turns(nodes))


def _fill(node: TreeNode, written: _Written, players: list[str]) -> None:
    where = f"the node '{node.name}'"
    if len(node.path) >= MOST_STAGES:
        raise InputError(f"the tree is more than {MOST_STAGES} moves deep, which is the limit.")
    if (written.player is None) == (written.chance is None):
        raise InputError(f"{where} needs either a 'player' or 'chance'.")
    if written.player is not None and written.player not in players:
        hint = nearest(written.player, players)
        raise InputError(f"{where} has '{written.player}', who is not in 'player_names'. {hint}")
    node.moves = tuple(map(label_of, written.moves))
    if not node.moves or "" in node.moves or len(set(node.moves)) < len(node.moves):
        raise InputError(f"{where} needs 'moves', each with a name of its own.")
    node.player, node.ask = written.player, written.ask
    node.information = written.information or node.name
    if written.chance is not None:
        if written.chance.keys() != written.moves.keys():
            raise InputError(f"{where} needs a chance for each of its moves, and for no other.")
        node.odds = tuple(number(written.chance[move]) for move in written.moves)
        if not (all(odds >= 0 for odds in node.odds) and abs(sum(node.odds) - 1) < 1e-3):
            raise InputError(f"the chances of {where} must be numbers that sum to 1.")


def number(given: object) -> float:
    """Also from a fraction such as "1/3". NaN if it is neither."""
    try:
        value = float(Fraction(str(given)) if "/" in str(given) else str(given))
    except (ValueError, ZeroDivisionError, OverflowError):
        return math.nan
    return value if math.isfinite(value) else math.nan


def _payoffs(given: object, players: list[str], where: str) -> tuple[float, ...]:
    payoffs = tuple(map(number, given)) if isinstance(given, list) else ()
    if len(payoffs) != len(players) or any(map(math.isnan, payoffs)):
        raise InputError(
            f"{where} must name a node, or list a payoff for each of {', '.join(players)}."
        )
    return payoffs


def _turns(nodes: list[TreeNode]) -> list[list[int]]:
    def key(node: TreeNode) -> tuple[bool, str]:
        return (True, node.information) if node.player else (False, node.name)

    sets: dict[tuple[bool, str], list[int]] = {}
    order = TopologicalSorter[tuple[bool, str]]()
    for index, node in enumerate(nodes):
        if node.moves:
            sets.setdefault(key(node), []).append(index)
            order.add(key(node), *(key(parent) for parent, _ in node.path[-1:]))
            first = nodes[sets[key(node)][0]]
            if (first.player, first.moves) != (node.player, node.moves):
                raise InputError(
                    f"'{first.name}' and '{node.name}' share their information, so they need the "
                    f"same player and the same moves in the same order: {Options(first.moves)}."
                )
    try:
        order.prepare()
    except CycleError as error:
        raise InputError(
            f"the information set '{error.args[1][0][1]}' comes both before and after itself or "
            "another, so the moves cannot be put in one order in time."
        ) from None
    turns: list[list[int]] = []
    while ready := sorted(order.get_ready(), key=lambda ready: sets[ready][0]):
        draws = [index for ours in ready if not ours[0] for index in sets[ours]]
        turns += [draws] * bool(draws) + [sets[ours] for ours in ready if ours[0]]
        order.done(*ready)
    if len(turns) > MOST_STAGES:
        raise InputError(
            f"the tree has {len(turns):,} information sets and draws. The limit is {MOST_STAGES}."
        )
    return turns
