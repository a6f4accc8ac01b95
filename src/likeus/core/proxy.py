"""What a stand-in must do, and how it takes a seat in play."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.coded import Codebook, TableCodebook
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.core.extent import Background, Extent
from likeus.core.roster import Roster
from likeus.core.seeding import pick, uniform
from likeus.core.situations import Situations
from likeus.core.task import Task


class NeedsData(InputError):
    """A proxy was asked about a task on which it has learned nothing."""


@dataclass(frozen=True)
class ProxyRequest:
    """How the user asked for a proxy."""

    argument: str | None = None
    """What follows the colon, as in `fixed:30`."""
    shipped: bool = True
    """Whether it may start from what likeus learned on its own data sets."""
    prior: "Proxy | None" = None
    """A fitted proxy to start from instead."""
    seed: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)
    """The command's other options, such as `base_url`. Each proxy reads those that it knows."""
    prior_rosters: tuple[Roster, ...] = ()
    """The people whom `prior` has seen."""

    def refuse_argument(self, name: str) -> None:
        if self.argument is not None:
            raise InputError(f"{name} takes nothing after a colon, as in ':{self.argument}'.")


class Answers:
    """What players did: an option's index for each situation, or -1 for a missing answer."""

    def __init__(self, chosen: Ints, notes: pl.DataFrame | Codebook | None = None) -> None:
        self.chosen = chosen
        self.coded_notes = TableCodebook(notes) if isinstance(notes, pl.DataFrame) else notes

    @cached_property
    def notes(self) -> pl.DataFrame | None:
        """Columns to carry along in the rows, such as a model's raw reply."""
        book = self.coded_notes
        return None if book is None else book.table(np.arange(book.size))


class Players:
    """A proxy's people in play. These ones draw each answer from `predict`."""

    def __init__(self, proxy: "Proxy") -> None:
        self.proxy = proxy

    def act(self, situations: Situations) -> Answers:
        assert situations.keys is not None
        return Answers(pick(checked_predict(self.proxy, situations), uniform(situations.keys)))

    def write(self, situations: Situations) -> Answers:
        """Answer a question that takes free text, as the note `outcome_text`. These cannot."""
        return Answers(np.full(len(situations), -1, dtype=np.int64))

    def observe(self, seats: Ints, outcomes: pl.DataFrame) -> None:
        """Hear what followed the seats' latest answers. It is also in their later history."""


class Proxy:
    """A distribution over one person's next answer. Only `predict` must be written."""

    kind: ClassVar[str] = ""
    """The name under which the class is registered, and so saved."""
    scripted: ClassVar[bool] = False
    """A fixed strategy that fills a seat and stands for no person."""
    reads_guesses: ClassVar[bool] = False
    """Whether `fit` also takes the rows that have no answer, for their `guess_*` columns."""

    @classmethod
    def create(cls, request: ProxyRequest) -> "Proxy":
        request.refuse_argument(cls.kind or "This proxy")
        return cls()

    def fit(self, decisions: Decisions) -> None:
        """Learn from human rows, all of which have an answer unless it `reads_guesses`."""

    def predict(self, situations: Situations) -> Floats:
        """One row of probabilities for each situation, one column for each option."""
        raise NotImplementedError

    def predict_or_nan(self, situations: Situations) -> Floats:
        """As `predict`, with a row of NaN where there is no answer, as when a model refuses."""
        return checked_predict(self, situations)

    def predict_exact(self, situations: Situations) -> Floats | None:
        """As `predict`; or None, and nothing is drawn, if some row would have to be sampled."""
        return checked_predict(self, situations) if self.exact else None

    def players(self, keys: Keys) -> Players:
        """One player for each key. Whatever is drawn once for a person comes from their key."""
        return Players(self)

    def traits(self, people: Ints, keys: Keys) -> pl.DataFrame | None:
        """The `trait_*` columns of simulated people, who are numbered from 0."""
        return None

    @property
    def exact(self) -> bool:
        """Whether `predict` gives the very distribution, rather than an estimate from draws."""
        return True

    @property
    def calls_model(self) -> bool:
        """Whether a prediction may ask a language model, and so take time or money."""
        return False

    @property
    def has_seen(self) -> tuple[Roster, ...]:
        """The people behind whatever was learned before `fit`."""
        return ()

    @property
    def learns(self) -> bool:
        """Whether `fit` does anything."""
        return type(self).fit is not Proxy.fit

    def remember(self, extents: tuple[Extent, ...]) -> None:
        """Hear what `fit` was just given. Only a proxy whose fits add up needs to keep that."""

    def background(self, task: Task) -> Background:
        """What its answers to a task rest on, other than its latest fit."""
        return Background()

    def summary(self) -> list[str]:
        """What fitting found, in lines for the user."""
        return []

    def state(self) -> dict[str, Any]:
        """All that was learned, as nested dicts and lists of JSON values and NumPy arrays."""
        return {}

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        return cls()


def checked_predict(proxy: Proxy, situations: Situations) -> Floats:
    probabilities = np.asarray(proxy.predict(situations), dtype=np.float64)
    name = type(proxy).__name__
    shape = (len(situations), len(situations.options))
    if probabilities.shape != shape:
        raise ValueError(f"{name}.predict gave the shape {probabilities.shape}, not {shape}.")
    if not ((probabilities >= 0).all() and np.allclose(probabilities.sum(axis=1), 1, atol=1e-5)):
        raise ValueError(f"{name}.predict gave probabilities that do not sum to 1.")
    return probabilities
