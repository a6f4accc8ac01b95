"""Cognitive models: what a domain supplies so that `population` can fit and play it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints
from likeus.core.history import History
from likeus.core.situations import Situations

LogLikelihood = Callable[[Floats], NDArray[np.float32]]
"""From minds (minds x parameters) to each person's log-likelihood (people x minds)."""
Actor = Callable[[Situations, Ints], Floats]
"""From situations in play, and the mind of each, to that mind's probabilities."""


@dataclass(frozen=True, eq=False)
class Shift:
    """What a row's condition, traits and seen values do to every mind."""

    scores: Floats
    """Added to its standard scores."""
    slide: float = 0
    """A share of the scale, added to its answer. People do go where no motive would take them."""

    def slid(self, chances: NDArray[Any]) -> NDArray[Any]:
        """Chances whose second axis is the options, in ascending order."""
        if not self.slide:
            return chances
        count = chances.shape[1]
        stride = 5 if count > 40 else 1  # Round answers stay round.
        whole, part = divmod(self.slide * (count - 1) / stride, 1)
        moves = np.full((count, count), _STRAY / count, dtype=chances.dtype)
        for strides, share in ((whole, 1 - part), (whole + 1, part)):
            ends = (np.arange(count) + int(strides) * stride).clip(0, count - 1)
            moves[ends, np.arange(count)] += (1 - _STRAY) * share
        return np.asarray(np.moveaxis(np.tensordot(moves, chances, (1, 1)), 0, 1), order="C")


_STRAY = 1e-3
Shifts = Callable[[pl.DataFrame], tuple[list[Shift], Ints]]
"""From rows to their distinct shifts, and which one each row has."""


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


class MindModel:
    """A family of minds. A mind is a row of parameter values, in the order of `parameters`.

    It reads the rows of every task whose `minds` is this model, and passes over the others.
    """

    name: ClassVar[str]
    parameters: ClassVar[tuple[Parameter, ...]]
    shipped: ClassVar[Path | None] = None
    """The `.likeus` file of the population fitted to this domain's training people."""
    left_out: ClassVar[Path | None] = None
    """A JSON file of problems, each predicted by a population fitted without its family."""
    quick: ClassVar[bool] = False
    """Whether a few thousand minds cost little beside a booster, so that `auto` keeps them all."""

    def likelihood(self, history: History, people: Ints) -> LogLikelihood:
        """Prepare to score the whole histories of `people` (values of `history.who`)."""
        raise NotImplementedError

    def predict(self, situations: Situations, minds: Floats, weights: Floats) -> Floats:
        """The twin: each mind's prediction, weighted by how well it explains the person's past."""
        raise NotImplementedError

    def act(self, situations: Situations, minds: Floats, mind_of_row: Ints) -> Floats:
        """The probabilities of one given mind for each situation."""
        raise NotImplementedError

    def actor(self, minds: Floats, people: int) -> Actor:
        """`act` for so many people, who keep their minds and whose pasts only grow."""
        return lambda situations, mind_of_row: self.act(situations, minds, mind_of_row)

    def notes(
        self, situations: Situations, minds: Floats, mind_of_row: Ints, chosen: Ints
    ) -> pl.DataFrame | None:
        """What minds say in play beside their answers, for `Task.hear`."""
        return None

    def shifted(self, shifts: Shifts) -> "MindModel | None":
        """The model in which a row's minds are shifted; None if it cannot be done."""
        return None

    def pool_shifts(self) -> dict[str, Floats]:
        """For each pool of participants that differed, what it adds to minds' standard scores."""
        return {}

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
