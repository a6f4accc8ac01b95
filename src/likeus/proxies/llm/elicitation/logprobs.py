"""Getting options' log-probabilities out of a back end, in as few calls as it allows."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from likeus.proxies.llm.backends.calls import Call, Messages, Reply
from likeus.proxies.llm.backends.dialect import USUAL_TOP
from likeus.proxies.llm.elicitation.token_tree import OptionChances, Top, Walk, is_end, lists_along
from likeus.proxies.llm.layout import OptionLayout

WIDE_TOP = 200
TOKENS = 8
MOST_ROUNDS = 12
DOUBT_ALLOWED = 0.01
Ask = Callable[[Sequence[Call]], list[Reply]]
Prompt = tuple[Messages, OptionLayout]


class Scored(NamedTuple):
    estimate: OptionChances | None
    """None if the reply held no log-probabilities for the answer."""
    reply: Reply


def score_locally(prompts: Sequence[Prompt], ask: Ask, temperature: float) -> list[Scored]:
    calls = [Call(m, 0, "", temperature, 0, tuple(layout.spellings)) for m, layout in prompts]
    found = []
    for (_, layout), reply in zip(prompts, ask(calls), strict=True):
        estimate = None
        if reply.scores is not None:
            options = list(layout.spellings.values())
            summed = np.bincount(options, reply.scores, len(layout.options))
            estimate = OptionChances(summed.astype(np.float64))
        found.append(Scored(estimate, reply))
    return found


class ServerScorer:
    """What the server can do is found by trying. The tries are cached as any call is."""

    def __init__(self, flexible: bool) -> None:
        self.lists: bool | None = None
        """Whether the server gives log-probabilities at all."""
        self._widens: bool | None = None if flexible else False
        self._continues: bool | None = None if flexible else False

    def score(self, prompts: Sequence[Prompt], ask: Ask, temperature: float) -> list[Scored]:
        calls = [Call(messages, TOKENS, top=USUAL_TOP) for messages, _ in prompts]
        if self.lists is None:
            self._learn(ask(calls[:1]))
        if self.lists is False:
            return [Scored(None, Reply())] * len(prompts)
        replies = ask(calls)
        self._learn(replies)
        trees = {
            i: _Tree(calls[i], prompts[i][1], reply, temperature)
            for i, reply in enumerate(replies)
            if _usable(reply)
        }
        self._widen([tree for tree in trees.values() if tree.too_narrow()], ask)
        doubtful = [tree for tree in trees.values() if tree.walk().doubt() > DOUBT_ALLOWED]
        if doubtful and self._continues is None:
            self._continues = doubtful[0].is_continued(ask)
        if doubtful and self._continues:
            _walk_together(doubtful, ask)
            # Only now may it show that the branches which were listed hold too little.
            narrow = [tree for tree in doubtful if tree.too_narrow()]
            self._widen(narrow, ask)
            _walk_together(narrow, ask)
        return [
            Scored(trees[i].walk().estimate() if i in trees else None, reply)
            for i, reply in enumerate(replies)
        ]

    def _learn(self, replies: list[Reply]) -> None:
        """A reply that a filter withheld says nothing of what the server can do."""
        telling = [reply for reply in replies if reply.finish not in ("planned", "refused")]
        if self.lists is None and telling:
            self.lists = any(map(_usable, telling))

    def _widen(self, trees: list["_Tree"], ask: Ask) -> None:
        """Ask again for a longer list, where much probability lay beyond the first."""
        if trees and self._widens is None:
            (reply,) = ask([trees[0].call._replace(top=WIDE_TOP)])
            self._widens = len(lists_along("", reply).get("", ())) > USUAL_TOP
        if trees and self._widens:
            calls = [tree.call._replace(top=WIDE_TOP) for tree in trees]
            for tree, reply in zip(trees, ask(calls), strict=True):
                if _usable(reply):
                    tree.lists |= lists_along("", reply)


class _Tree:
    """What is known of the replies to one prompt."""

    def __init__(self, call: Call, layout: OptionLayout, reply: Reply, temperature: float) -> None:
        self.call, self.layout, self.temperature = call, layout, temperature
        self.lists = lists_along("", reply)
        self.to_the_end = False
        self._drawn = reply.positions[0][0] if reply.positions else ""

    def walk(self) -> Walk:
        return Walk(self.layout, self.lists, self.temperature, self.to_the_end)

    def too_narrow(self) -> bool:
        unlisted = 1 - sum(math.exp(score) for _, score in self.lists[""])
        if len(self.lists[""]) != USUAL_TOP or unlisted <= DOUBT_ALLOWED:
            return False
        walk = self.walk()
        return walk.estimate().guessed - walk.doubt(trusting_merges=True) > DOUBT_ALLOWED

    def continuation(self, start: str) -> Call:
        return self.call._replace(messages=(*self.call.messages, ("assistant", start)))

    def is_continued(self, ask: Ask) -> bool:
        """Whether the server goes on from a reply's start, rather than beginning a new one."""
        start = self._drawn
        if start not in self.lists or not start.strip():
            walk = self.walk()
            start = start if start.strip() else max(walk.open, key=walk.open.__getitem__)
        (reply,) = ask([self.continuation(start)])
        got = lists_along(start, reply).get(start)
        if got is None:
            return False
        if start in self.lists:
            return _distance(got, self.lists[start]) < min(0.1, _distance(got, self.lists[""]))
        # The first reply ended here, so one that goes on from here may end at once.
        return any(is_end(token) and score > math.log(0.01) for token, score in got)


def _walk_together(trees: list[_Tree], ask: Ask) -> None:
    for tree in trees:
        tree.to_the_end |= tree.walk().doubt(trusting_merges=True) > DOUBT_ALLOWED
    for _ in range(MOST_ROUNDS):
        wanted = [(tree, start) for tree in trees for start in tree.walk().branches()]
        if not wanted:
            return
        replies = ask([tree.continuation(start) for tree, start in wanted])
        for (tree, start), reply in zip(wanted, replies, strict=True):
            tree.lists = lists_along(start, reply) | tree.lists
        trees = list(dict.fromkeys(tree for tree, start in wanted if start in tree.lists))


def _usable(reply: Reply) -> bool:
    """A thinking model's first token belongs to its thinking, and not to its answer."""
    listed = bool(reply.positions and reply.positions[0][1])
    return listed and not reply.thought and reply.finish != "refused"


def _distance(first: Top, second: Top) -> float:
    a, b = dict(first), dict(second)
    chances = ((math.exp(a.get(t, -math.inf)), math.exp(b.get(t, -math.inf))) for t in a | b)
    return sum(abs(p - q) for p, q in chances) / 2
