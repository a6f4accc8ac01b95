"""A user's own expert: a Python function, or any proxy, such as a language model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Bools, Ints, Keys, groups_of
from likeus.core.errors import InputError
from likeus.core.options import Options
from likeus.core.proxy import Proxy, ProxyRequest
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import keyed
from likeus.core.situations import Situations
from likeus.core.task import Row, State, Task
from likeus.domains.persuasion.rules.hotels import Hotels
from likeus.engine.play.journal import Journal
from likeus.engine.standin import stand_in
from likeus.files.study import load_attribute
from likeus.proxies.trained.policy import TrainedAgent

OWN = -1
"""In the place of a rule or a review: an expert, or a text, of the user's own."""
_KNOWN = (*columns.CELL, *columns.TIME)


@dataclass(frozen=True)
class ExpertView:
    """What an expert knows when it must send a review."""

    reviews: tuple[str, ...]
    scores: tuple[float, ...]
    good: bool
    round: int
    points: int
    expert_points: int
    went: tuple[bool, ...]
    """Whether the person went, in each earlier round of this game."""
    was_good: tuple[bool, ...]
    """Whether the hotel was good, in each earlier round of this game."""

    @classmethod
    def of(cls, state: State, pools: Ints, hotels: Hotels, good: Bools) -> list["ExpertView"]:
        names = ("round", "hotels", "points", "expert_points", "went")
        each = (*(state[name][pools] for name in names), good[state["hotels"][pools]])
        views = []
        for now, visited, own, its, went, fine in zip(*(a.tolist() for a in each), strict=True):
            reviews, scores = hotels.offers[visited[now]]
            earlier = tuple(went[:now]), tuple(fine[:now])
            views.append(cls(reviews, scores, fine[now], now + 1, own, its, *earlier))
        return views


Expert = Callable[[Sequence[ExpertView], Keys], list[int | str]]
"""Gives, for each view, the place of a review or a text of its own."""


def own_expert(name: str, options: Mapping[str, Any]) -> Expert | TrainedAgent:
    if ".py:" not in name:
        proxy = stand_in(name, ProxyRequest(options=options)).proxy
        if isinstance(proxy, TrainedAgent):
            return proxy
        return lambda views, keys: _ask(proxy, name, views, keys)
    function = load_attribute(name)
    if not callable(function):
        raise InputError(f"{name} is not a function.")
    return lambda views, _: [_checked(function(view), view, name) for view in views]


def send(state: State, pools: Ints, sent: Sequence[int | str], hotels: Hotels) -> None:
    """Show each pool a text, or the review at a place among its hotel's."""
    places = np.array([OWN if isinstance(own, str) else own for own in sent], dtype=np.int64)
    reviews = hotels.listed[state["hotels"][pools, state["round"][pools]], places]
    state["review"][pools] = np.where(places == OWN, OWN, reviews)
    texts = np.array([own if isinstance(own, str) else "" for own in sent], dtype=np.str_)
    state["written"] = state["written"].astype(np.result_type(state["written"], texts), copy=False)
    state["written"][pools] = texts


def _checked(sent: object, view: ExpertView, name: str) -> int | str:
    if isinstance(sent, str):
        return sent
    if isinstance(sent, Integral) and 0 <= int(sent) < len(view.reviews):
        return int(sent)
    raise InputError(
        f"{name} returned {sent!r:.60}. An expert returns a review's place, from 0 to "
        f"{len(view.reviews) - 1}, or a text of its own."
    )


class _ExpertsChoice(Task):
    name = "persuasion-expert"

    def instructions(self, role: str | None) -> str:
        return (
            "You advise a traveller about one hotel in each round. You see its reviews and their "
            "scores, and pass on the text of one review. The traveller then goes or stays away, "
            "and finds out whether the hotel was good. You earn a point each time they go. They "
            "earn a point for going to a good hotel or for avoiding a bad one."
        )

    def question(self, row: Row) -> str:
        return str(row["seen_view"])


def _ask(proxy: Proxy, name: str, views: Sequence[ExpertView], keys: Keys) -> list[int | str]:
    task = _ExpertsChoice()
    rulebook = Rulebook.of([task])
    chosen = np.empty(len(views), dtype=np.int64)
    for count, members in groups_of(np.array([len(view.reviews) for view in views])):
        seats = np.arange(len(members))
        no_past = partial(Journal(len(members), rulebook).past, seats)
        rows = pl.DataFrame({"seen_view": [worded(views[place]) for place in members]})
        rows = columns.complete(rows.with_columns(task=pl.lit(task.name)), _KNOWN)
        situations = Situations(
            rows, Options.span(1, count), rulebook, no_past, seats, keys[members]
        )
        chosen[members] = proxy.players(keyed(keys[members], "mind")).act(situations).chosen
    if (chosen < 0).any():
        raise InputError(f"The expert {name} gave a reply that names no review, so play stopped.")
    return list(chosen.tolist())


def worded(view: ExpertView) -> str:
    now = f"Round {view.round}: this hotel is {'good' if view.good else 'bad'}.\n"
    return _earlier(view.went, view.was_good) + now + _listing(view.reviews, view.scores)


@lru_cache(maxsize=4096)
def _earlier(went: tuple[bool, ...], was_good: tuple[bool, ...]) -> str:
    return "".join(
        f"Round {number}: the traveller {'went to' if gone else 'avoided'} a "
        f"{'good' if good else 'bad'} hotel.\n"
        for number, (gone, good) in enumerate(zip(went, was_good, strict=True), 1)
    )


@lru_cache(maxsize=4096)
def _listing(reviews: tuple[str, ...], scores: tuple[float, ...]) -> str:
    lines = [
        f"Review {number} (score {score:g}): {review}"
        for number, (review, score) in enumerate(zip(reviews, scores, strict=True), 1)
    ]
    return "\n".join([*lines, "Which review do you pass on?"])
