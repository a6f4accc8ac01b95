"""The `auto` proxy."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core import columns
from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.core.extent import Background, Extent
from likeus.core.proxy import Answers, NeedsData, Players, Proxy, ProxyRequest
from likeus.core.roster import Roster
from likeus.core.seeding import keyed
from likeus.core.situations import Situations
from likeus.core.task import Task
from likeus.engine.standin import proxy_from_json, proxy_to_json
from likeus.minds.effects.effect import Effect, tilted
from likeus.minds.effects.fitting import tilts_for
from likeus.proxies.hybrid.parts import LEARNED, TWIN, choose_parts
from likeus.proxies.hybrid.stacking import TRIVIAL, Stack
from likeus.proxies.hybrid.twin import twin_from
from likeus.proxies.learned.counts import Counts
from likeus.proxies.learned.hashing import find, label_keys, short
from likeus.proxies.learned.priors import attempt, simulated_people
from likeus.proxies.learned.training import Booster, train
from likeus.proxies.learned.trial import Trial
from likeus.proxies.population.proxy import Population

FORMAT = 1
FEWEST_ANSWERS_TO_BOOST = 120
FEWEST_NEW_QUESTIONS = 200
MOST_ROWS_FOR_MINDS = 10_000
"""From fewer, a booster's free play drifts, and loses effects that shifted minds keep."""


@dataclass(frozen=True, eq=False)
class _Blend:
    parts: dict[str, Proxy]
    guides: list[str]
    booster: Booster | None
    weights: Floats
    """A column for each part and then the booster. Rows: cells met in training, and new ones."""
    met: NDArray[np.uint32]
    """Hashes of the tasks, and of their items and conditions, that training had."""
    counts: Counts
    tilts: tuple[Effect, ...] = ()
    played_by_minds: tuple[str, ...] = ()
    """Tasks in which the twin's minds are the players."""


class Auto(Proxy):
    """A mixture of the base rate, the twin, a booster and any other proxies that it is given.

    Each part is tested on people whom it was not fitted on, and weighted by how well it does.
    """

    kind = "auto"

    def __init__(self, request: ProxyRequest | None = None) -> None:
        self._request = request or ProxyRequest()
        self._has_seen: tuple[Roster, ...] = ()
        self._blend: _Blend | None = None
        self._summary: list[str] = []

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        request.refuse_argument(cls.kind)
        return cls(request)

    @property
    def population(self) -> Population:
        """The twin inside, which can also describe people and serve as a prior."""
        twin = self._blend.parts[TWIN] if self._blend else twin_from(self._request)
        assert isinstance(twin, Population)
        return twin

    def was_fitted_on(self, task: str) -> bool:
        key = _cells(pl.DataFrame({"task": [task]}))[0]
        return self._blend is not None and bool(find(self._blend.met, key)[0] >= 0)

    def fit(self, decisions: Decisions) -> None:
        trial = Trial.of(decisions, self._request.seed)
        parts = choose_parts(self._request, decisions)
        self._has_seen = tuple(roster for part in parts for roster in part.rosters)
        simulated = simulated_people(self._request, decisions)
        for part in parts:
            if part.fresh is not None:
                part.proxy.fit(decisions)
        testable = trial.folds > 1 and bool(trial.exams)
        chances = {
            p.name: p.chances(trial) if testable else np.ones(len(trial.rows)) for p in parts
        }
        guides = [part for part in parts if part.guides]
        booster, notes = None, []
        enough = len(trial.decisions) >= FEWEST_ANSWERS_TO_BOOST
        if testable and (enough or simulated is not None):
            trained = train(trial, lambda exam: [p.sit(exam, trial) for p in guides], simulated)
            notes = trained.summary()
            if enough or trained.booster.tutor is not None:
                booster, chances[LEARNED] = trained.booster, trained.chances
        for part in [part for part in parts if part.costly]:
            if not Stack.of(trial, chances).gains_from(part.name):
                notes.append(f"'{part.name}' added nothing, so it is left out and never called.")
                parts.remove(part)
                del chances[part.name]
        stack = Stack.of(trial, chances)
        new = trial.asked("new")
        usual = unusual = stack.weights(~new)
        if (new & stack.tested).sum() >= FEWEST_NEW_QUESTIONS:
            unusual = stack.weights(new, near=usual)
        self._blend = _Blend(
            {part.name: part.proxy for part in parts},
            [part.name for part in guides],
            booster,
            np.array([usual, unusual]),
            np.unique(short(np.concatenate(_cells(decisions.rows)))),
            Counts.fit(trial, stack.mixed(usual)),
        )
        self._keep_effects(decisions)
        self._summary = [
            *(stack.report(usual) if testable else []),
            *notes,
            *self.population.summary(),
        ]

    def _keep_effects(self, decisions: Decisions) -> None:
        """Mixing waters a clear effect down, and no part shrinks an unclear one."""
        assert self._blend is not None
        names = decisions.rows["task"].unique(maintain_order=True)
        plain = [name for name in names if decisions.rulebook.task(name).minds is None]
        if not self.calls_model:
            rows = decisions.filter(pl.col("task").is_in(plain))
            tilts = tilts_for(self.predict, rows, self._request.seed)
            self._blend = replace(self._blend, tilts=tilts)
        if len(decisions) <= MOST_ROWS_FOR_MINDS and self._blend.parts.keys() <= {*TRIVIAL, TWIN}:
            effects = (e for mixture in self.population.mixtures.values() for e in mixture.effects)
            shifted = sorted({str(effect.move["task"]) for effect in effects})
            self._blend = replace(self._blend, played_by_minds=tuple(shifted))

    def players(self, keys: Keys) -> Players:
        return _Players(self, keys, self._blend.played_by_minds if self._blend else ())

    def predict(self, situations: Situations) -> Floats:
        if self._blend is None:
            return self.population.predict(situations)
        if not len(situations):
            return np.empty((0, len(situations.options)))
        return self.combine(situations, self.predict_parts(situations))

    def combine(self, situations: Situations, predicted: dict[str, Floats]) -> Floats:
        """The prediction, from those of the parts."""
        assert self._blend is not None
        blend = self._blend
        task, item, condition = (find(blend.met, keys) >= 0 for keys in _cells(situations.rows))
        if not task.all():
            return self._on_new_task(situations, predicted)
        met = item & condition
        if blend.booster is not None:
            met &= ~blend.booster.norms.layout.has_new_text(situations.rows)
        weights = blend.weights[np.where(met, 0, 1)]
        mixed = np.zeros((len(situations), len(situations.options)))
        for weight, part in zip(weights.T, predicted.values(), strict=True):
            mixed += weight[:, None] * np.nan_to_num(part)
        counted = blend.counts.update(situations, mixed / mixed.sum(axis=1, keepdims=True))
        return tilted(blend.tilts, situations, counted)

    def predict_parts(self, situations: Situations) -> dict[str, Floats]:
        """What each part predicts on its own; NaN where it knows nothing of the task."""
        assert self._blend is not None
        blend = self._blend
        predicted = {name: attempt(part, situations) for name, part in blend.parts.items()}
        if blend.booster is not None:
            guides = [predicted[name] for name in blend.guides]
            predicted[LEARNED] = blend.booster.predict(situations, guides)
        return predicted

    def _on_new_task(self, situations: Situations, predicted: dict[str, Floats]) -> Floats:
        """The weights say nothing of a task that training lacked, so one part answers alone."""
        label = situations.task.label
        for name in (TWIN, "prior", "llm", LEARNED):
            if name in predicted and not np.isnan(predicted[name]).any():
                return predicted[name]
        raise NeedsData(f"auto was not fitted on '{label}'. Fit it on a pilot of that task first.")

    def traits(self, people: Ints, keys: Keys) -> pl.DataFrame | None:
        return self.population.traits(people, keys)

    @property
    def exact(self) -> bool:
        return self._blend is None or all(part.exact for part in self._blend.parts.values())

    @property
    def calls_model(self) -> bool:
        if self._blend is None:
            return bool(self._request.options.get("llm"))
        return any(part.calls_model for part in self._blend.parts.values())

    @property
    def has_seen(self) -> tuple[Roster, ...]:
        parts = self._blend.parts.values() if self._blend else [self.population]
        rosters = (*self._has_seen, *(roster for part in parts for roster in part.has_seen))
        return tuple(dict.fromkeys(rosters))

    def remember(self, extents: tuple[Extent, ...]) -> None:
        self.population.remember(extents)

    def background(self, task: Task) -> Background:
        return self.population.background(task)

    def summary(self) -> list[str]:
        return self._summary

    def state(self) -> dict[str, Any]:
        blend = self._blend
        if blend is None:
            raise InputError("auto must be fitted before it is saved.")
        return {
            "format": FORMAT,
            "parts": {name: proxy_to_json(part) for name, part in blend.parts.items()},
            "guides": blend.guides,
            "booster": blend.booster and blend.booster.state(),
            "weights": blend.weights,
            "met": blend.met,
            "counts": blend.counts.state(),
            "tilts": [tilt.state() for tilt in blend.tilts],
            "played_by_minds": blend.played_by_minds,
            "summary": self._summary,
        }

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        if state["format"] != FORMAT:
            raise InputError("its auto proxy was saved by a newer likeus.")
        parts = {name: proxy_from_json(part, request) for name, part in state["parts"].items()}
        booster = Booster.restore(state["booster"]) if state["booster"] else None
        weights = np.array(state["weights"], float).reshape(2, len(parts) + (booster is not None))
        if not ((weights > 0) & (weights <= 1)).all():
            raise ValueError("its weights are out of range")
        if LEARNED in parts or not {"uniform", TWIN, *state["guides"]} <= parts.keys():
            raise ValueError("its parts do not match")
        if not isinstance(parts[TWIN], Population):
            raise ValueError("its twin is not a population")
        proxy = cls(request)
        met = np.array(state["met"], np.uint32).ravel()
        counts = Counts.restore(state["counts"])
        tilts = tuple(map(Effect.restore, state.get("tilts", ())))
        guides, played = list(state["guides"]), tuple(state.get("played_by_minds", ()))
        proxy._blend = _Blend(parts, guides, booster, weights, met, counts, tilts, played)
        proxy._summary = list(map(str, state["summary"]))
        return proxy


class _Players(Players):
    def __init__(self, auto: Auto, keys: Keys, played_by_minds: tuple[str, ...]) -> None:
        super().__init__(auto)
        self._tasks, self._minds = played_by_minds, auto.population.players(keys)

    def act(self, situations: Situations) -> Answers:
        by_minds = situations.task.label in self._tasks
        return self._minds.act(situations) if by_minds else super().act(situations)


def _cells(rows: pl.DataFrame) -> list[Keys]:
    task, role, condition, item = (label_keys(rows, name) for name in columns.CELL)
    return [keyed(task), keyed(task, role, "item", item), keyed(task, "condition", condition)]
