"""Cognitive models: what a domain supplies so that `population` can fit and play it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.coded import Codebook
from likeus.core.history import History
from likeus.core.situations import Situations

Act = Callable[[Situations, Floats, Ints], Floats]
"""From situations, minds and the mind of each situation, to that mind's probabilities."""


@dataclass(frozen=True)
class Parameter:
    """One way in which minds differ. Before any data it is normal, on the scale of `link`."""

    name: str
    mean: float
    spread: float
    link: Literal["identity", "log", "logit"] = "identity"
    words: tuple[str, str] = ("low", "high")
    """What to call a person who is low on it, and one who is high."""

    def value(self, scores: Floats) -> Floats:
        """The parameter at each standard score of its prior."""
        raw = self.mean + self.spread * scores
        if self.link == "log":
            return np.exp(raw)
        return 1 / (1 + np.exp(-raw)) if self.link == "logit" else raw

    def score(self, values: Floats) -> Floats:
        """The inverse of `value`."""
        if self.link != "identity":
            values = np.log(values if self.link == "log" else values / (1 - values))
        return (values - self.mean) / self.spread


class Chances(NamedTuple):
    """What every mind would do at some of the moments that it was asked about."""

    places: Ints
    """Which moments, by their place among those asked about."""
    entries: Ints
    """Each one's entry in the table. Alike moments may share one."""
    table: NDArray[np.float32]
    """By entry, option and mind."""
    answers: Ints | None = None
    """For rows of a history, the option chosen; None if the table holds that option alone."""


class Steps:
    """A set of minds that go through a history, with whatever state they carry."""

    def observe(self, rows: Ints) -> Iterable[Chances]:
        """At some rows of the history, leaving out those of other models' tasks.

        If minds carry a state, a person's rows come in order, over one call or several.
        """
        raise NotImplementedError

    def foresee(self, places: Ints) -> Iterable[Chances]:
        """At some of the situations. Each one's past is empty, or ends in the latest `observe`."""
        raise NotImplementedError


class MindModel:
    """A family of minds. A mind is a row of parameter values, in the order of `parameters`.

    It gives the chances of the options at a moment: under every mind (`read`), or under one
    (`act`). From those, `likeus.minds` makes the likelihood, the twin and play.
    """

    name: ClassVar[str]
    parameters: ClassVar[tuple[Parameter, ...]]
    shipped: ClassVar[Path | None] = None
    """The `.likeus` file of the population fitted to this domain's training people."""
    left_out: ClassVar[Path | None] = None
    """A JSON file of problems, each predicted by a population fitted without its family."""
    quick: ClassVar[bool] = False
    """Whether a few thousand minds cost little beside a booster, so that `auto` keeps them all."""
    drift: ClassVar[float] = 0.0
    """A twin's chance, after each answer, that the person has become another mind."""
    can_shift: ClassVar[bool] = False
    """Whether a pilot's conditions and traits shift its minds, which must then carry no state."""
    cells_at_once: ClassVar[int] = 2**17
    """Moments times minds in one call to its `Steps`. By default, few enough to stay in cache."""

    def read(self, history: History, situations: Situations | None) -> Callable[[Floats], Steps]:
        """Work out all that does not depend on a mind. The result takes any set of minds."""
        raise NotImplementedError

    def act(self, situations: Situations, minds: Floats, mind_of_row: Ints) -> Floats:
        """The probabilities of one given mind for each situation."""
        raise NotImplementedError

    def actor(self, people: int) -> Act:
        """`act` for so many people in play, whose pasts only grow."""
        return self.act

    def priors(
        self, rows: pl.DataFrame, minds: Floats, weights: Floats
    ) -> Iterable[tuple[Floats, Ints]]:
        """The minds' weights before any answer, each with the rows that start from them."""
        return [(weights, np.arange(rows.height))]

    def notes(
        self, situations: Situations, minds: Floats, mind_of_row: Ints, chosen: Ints
    ) -> Codebook | None:
        """What minds say in play beside their answers, for `Task.hear`."""
        return None

    def pool_shifts(self) -> dict[str, Floats]:
        """For each pool of participants that differed, what it adds to minds' standard scores."""
        return {}

    def learn(self, rows: pl.DataFrame) -> "MindModel":
        """The model to fit to these rows, with whatever all minds alike take from them."""
        return self

    def unlike(self, rows: pl.DataFrame) -> Bools:
        """Which rows show a text unlike those that it was fitted on."""
        return np.zeros(rows.height, dtype=np.bool_)

    def state(self) -> dict[str, Any]:
        """What was fitted for all minds alike, which is saved with them."""
        return {}

    def restore(self, state: dict[str, Any]) -> "MindModel":
        """The model with this `state`."""
        return self

    def upgrade(self, saved: dict[str, Any]) -> dict[str, Any]:
        """A population that an earlier release saved, in today's parameters."""
        return saved

    def values(self, scores: Floats) -> Floats:
        """Minds from their standard scores."""
        return np.column_stack([p.value(scores[:, i]) for i, p in enumerate(self.parameters)])

    def scores(self, minds: Floats) -> Floats:
        return np.column_stack([p.score(minds[:, i]) for i, p in enumerate(self.parameters)])
