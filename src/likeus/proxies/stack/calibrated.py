"""The `calibrated` proxy: a language model guesses each answer, and the guess is calibrated."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, warn
from likeus.core.extent import Background, Extent
from likeus.core.guesses import has_guess
from likeus.core.proxy import Answers, Players, Proxy, ProxyRequest
from likeus.core.roster import Roster
from likeus.core.situations import Situations
from likeus.core.task import Task, UnknownTask
from likeus.engine.standin import proxy_from_json, proxy_to_json, stand_in
from likeus.proxies.calibrated.panel import Panel
from likeus.proxies.llm import is_model

GUESS = "guess_model"


class Calibrated(Proxy):
    """Before fitting it is the shipped calibration. After, it is `auto` with the guesses."""

    kind = "calibrated"
    reads_guesses = True

    def __init__(self, request: ProxyRequest, model: Proxy | None = None) -> None:
        self._request = replace(request, argument=None)
        self.model = model
        """Without one, the guesses are those that the table has."""
        self.reader: Proxy = Panel.create(self._request)

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        if request.argument is None:
            return cls(request)
        if not is_model(request.argument) and ".py:" not in request.argument:
            raise InputError(
                f"'{request.argument}' is not a language model with its provider, as in "
                "calibrated:openai:MODEL. For a table's own guess_* columns, use calibrated alone."
            )
        return cls(request, stand_in(request.argument, request).proxy)

    def fit(self, decisions: Decisions) -> None:
        # The stack is slow to import, and a simulation has no use for it.
        from likeus.proxies.stack.auto import Auto

        self.reader = auto = Auto(self._request)
        auto.fit(decisions if self.model is None else self._filled(decisions, self.model))
        if not auto.uses_guesses:
            # The saved file then opens with no key, server or download.
            self.model = None

    def _filled(self, decisions: Decisions, model: Proxy) -> Decisions:
        """A panel's earlier questions may have no wording, and then have no guesses."""
        guesses = pl.Series(GUESS, [None] * len(decisions), pl.List(pl.Float64))
        batches = list(decisions.situations())
        worded = [batch for batch in batches if not isinstance(batch[1].task, UnknownTask)]
        parts = [self._guesses(model, situations) for _, situations in worded or batches]
        places = np.concatenate([positions for positions, _ in worded or batches])
        index = np.arange(len(decisions))
        index[places] = len(decisions) + np.arange(len(places))
        guesses = pl.concat([guesses, *parts]).gather(index)
        if not guesses.count():
            raise InputError(
                "The model gave no readable answer to any of the table's questions. likeus predict "
                "shows its replies."
            )
        return replace(decisions, rows=decisions.rows.with_columns(guesses))

    @staticmethod
    def _guesses(model: Proxy, situations: Situations) -> pl.Series:
        chances = model.predict_or_nan(situations)
        if silent := int(np.isnan(chances[:, 0]).sum()):
            warn(
                f"The model gave no readable answer for {silent:,} of {len(situations):,} rows of "
                f"'{situations.task.label}', so they have no guess."
            )
        listed = pl.Series(GUESS, chances).arr.to_list()
        return pl.select(pl.when(pl.Series(~np.isnan(chances[:, 0]))).then(listed)).to_series()

    def _with_guesses(self, situations: Situations) -> Situations:
        if self.model is None or not len(situations) or situations.options.written:
            return situations
        guesses = self._guesses(self.model, situations)
        return replace(situations, rows=situations.rows.with_columns(guesses))

    def predict(self, situations: Situations) -> Floats:
        situations = self._with_guesses(situations)
        guessed = has_guess(situations.rows)
        if isinstance(self.reader, Panel) and guessed.any() and not guessed.all():
            # Models refuse now and then, and one such row must not stop a table.
            warn(f"Some rows of '{situations.task.label}' have no guess, so all options are alike.")
            size = len(situations.options)
            chances, own = np.full((len(situations), size), 1 / size), guessed.arg_true().to_numpy()
            chances[own] = self.reader.predict(situations.take(own))
            return chances
        return self.reader.predict(situations)

    def predict_or_nan(self, situations: Situations) -> Floats:
        return self.reader.predict_or_nan(self._with_guesses(situations))

    def players(self, keys: Keys) -> Players:
        calibrated = self.reader.players(keys)
        if self.model is None:
            return calibrated
        return _CalibratedPlayers(self, self.model.players(keys), calibrated)

    def traits(self, people: Ints, keys: Keys) -> pl.DataFrame | None:
        return self.model.traits(people, keys) if self.model else None

    @property
    def population(self) -> Proxy:
        population: Proxy = self.reader.population  # type: ignore[attr-defined]
        return population

    @property
    def exact(self) -> bool:
        return self.model is None or self.model.exact

    @property
    def calls_model(self) -> bool:
        return self.model is not None and self.model.calls_model

    @property
    def has_seen(self) -> tuple[Roster, ...]:
        return self.reader.has_seen

    def remember(self, extents: tuple[Extent, ...]) -> None:
        self.reader.remember(extents)

    def background(self, task: Task) -> Background:
        return self.reader.background(task)

    def summary(self) -> list[str]:
        return self.reader.summary()

    def state(self) -> dict[str, Any]:
        model = self.model and proxy_to_json(self.model)
        return {"model": model, "reader": proxy_to_json(self.reader)}

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        proxy = cls(request, proxy_from_json(state["model"], request) if state["model"] else None)
        proxy.reader = proxy_from_json(state["reader"], request)
        return proxy


class _CalibratedPlayers(Players):
    """One call for each answer. Where the model refuses, the answer is missing."""

    def __init__(self, proxy: Proxy, model: Players, calibrated: Players) -> None:
        super().__init__(proxy)
        self._model, self._calibrated = model, calibrated

    def act(self, situations: Situations) -> Answers:
        raw = self._model.act(situations)
        guesses = situations.options.at(raw.chosen).alias(GUESS)
        chosen, answered = raw.chosen.copy(), np.flatnonzero(raw.chosen >= 0)
        if len(answered):
            guessed = replace(situations, rows=situations.rows.with_columns(guesses))
            chosen[answered] = self._calibrated.act(guessed.take(answered)).chosen
        notes = raw.notes.get_columns() if isinstance(raw.notes, pl.DataFrame) else []
        return Answers(chosen, pl.DataFrame([*notes, guesses]))

    def write(self, situations: Situations) -> Answers:
        return self._model.write(situations)

    def observe(self, seats: Ints, outcomes: pl.DataFrame) -> None:
        self._model.observe(seats, outcomes)
        self._calibrated.observe(seats, outcomes)
