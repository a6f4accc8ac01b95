"""The `auto` proxy."""

from typing import Any, Self

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Floats, Keys
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.core.extent import Background, Extent
from likeus.core.guesses import has_guess
from likeus.core.proxy import Answers, NeedsData, Players, Proxy, ProxyRequest
from likeus.core.roster import Roster
from likeus.core.seeding import keyed
from likeus.core.situations import Situations
from likeus.core.task import Task
from likeus.engine.standin import proxy_from_json, proxy_to_json
from likeus.minds.effects.effect import Effect, tilted
from likeus.minds.effects.fitting import tilts_for
from likeus.proxies.calibrated.panel import Panel
from likeus.proxies.keys import find, label_keys, short
from likeus.proxies.learned.counts import Counts
from likeus.proxies.learned.priors import predict_or_nan, simulated_people
from likeus.proxies.learned.training import Booster, train
from likeus.proxies.learned.validation import CrossValidation
from likeus.proxies.population.proxy import Population
from likeus.proxies.stack.parts import (
    LEARNED,
    PANEL,
    PRIOR,
    TWIN,
    UNIFORM,
    choose_parts,
    needs_stack,
    panel_without_guesses,
)
from likeus.proxies.stack.twin import twin_from
from likeus.proxies.stack.weights import TRIVIAL, HeldOutChances

FORMAT = 1
FEWEST_ANSWERS_TO_BOOST = 120
FEWEST_NEW_QUESTIONS = 200
MOST_LOSS_OF_MINDS = 1.5
"""Over the best part's. Beyond it, people follow a rule that no mind has."""


class Auto(Proxy):
    """A mixture of the base rate, the twin, a booster and any other proxies that it is given.

    Each part is tested on people whom it was not fitted on, and weighted by how well it does.
    """

    kind = "auto"
    reads_guesses = True

    def __init__(self, request: ProxyRequest | None = None) -> None:
        self._request = request or ProxyRequest()
        self._parts: dict[str, Proxy] = {}
        """Empty before fitting."""
        self._booster: Booster | None = None
        self._guides: list[str] = []
        """The parts whose predictions the booster reads."""
        self._weights = np.empty((2, 0))
        """A column for each part and then the booster. Rows: cells met in training, and others."""
        self._met = np.empty(0, np.uint32)
        """Hashes of the tasks, and of their items and conditions, that training had."""
        self._counts: Counts | None = None
        self.tilts: tuple[Effect, ...] = ()
        self._played_by_minds: tuple[str, ...] = ()
        """Tasks in which the twin's minds are the players."""
        self._has_seen: tuple[Roster, ...] = ()
        self._summary: list[str] = []

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        request.refuse_argument(cls.kind)
        return cls(request)

    @property
    def population(self) -> Population:
        """The twin inside, which can also describe people and serve as a prior."""
        twin = self._parts.get(TWIN) or twin_from(self._request)
        assert isinstance(twin, Population)
        return twin

    def was_fitted_on(self, task: str) -> bool:
        return bool(np.isin(short(_cells(pl.DataFrame({"task": [task]}))[0]), self._met)[0])

    @property
    def uses_guesses(self) -> bool:
        return PANEL in self._parts

    def fit(self, decisions: Decisions) -> None:
        guessed = has_guess(decisions.rows).to_numpy()
        answered = decisions.filter(decisions.answered)
        if guessed.any() and not needs_stack(self._request, answered):
            self._fit_panel(decisions.filter(decisions.answered | guessed))
            return
        cv = CrossValidation.of(answered, self._request.seed)
        chances = self._fit_parts(answered, decisions.filter(guessed & ~decisions.answered), cv)
        self._keep_effects(answered, chances)

    def _fit_panel(self, decisions: Decisions) -> None:
        panel = Panel.create(self._request)
        panel.fit(decisions)
        self._parts, self._weights, self._summary = {PANEL: panel}, np.ones((2, 1)), panel.summary()
        self._met = np.unique(short(np.concatenate(_cells(decisions.rows))))
        self._booster, self._counts, self._guides = None, None, []
        self.tilts = self._played_by_minds = ()

    @property
    def _alone(self) -> Proxy | None:
        """The part that answers by itself, if one does."""
        if not self._parts:
            return self.population
        return self._parts[PANEL] if self._parts.keys() == {PANEL} else None

    def _fit_parts(
        self, decisions: Decisions, unanswered: Decisions, cv: CrossValidation
    ) -> dict[str, Floats]:
        """Fit and weight the parts. Returns the chance that each gave to the held-out answers."""
        parts = choose_parts(self._request, decisions, unanswered)
        self._has_seen = tuple(roster for part in parts for roster in part.rosters)
        simulated = simulated_people(self._request, decisions)
        for part in parts:
            if part.fresh is not None:
                part.proxy.fit(decisions)
        testable = cv.folds > 1 and bool(cv.batches)
        chances = {p.name: p.chances(cv) if testable else np.ones(len(cv.rows)) for p in parts}
        guides = [part for part in parts if part.guides]
        self._booster, notes = None, []
        enough = len(cv.decisions) >= FEWEST_ANSWERS_TO_BOOST
        if testable and (enough or simulated is not None):
            trained = train(cv, lambda e: [p.held_out(e, cv) for p in guides], simulated)
            notes = trained.summary()
            if enough or trained.booster.pretrained is not None:
                self._booster, chances[LEARNED] = trained.booster, trained.chances
        for part in parts:
            if part.costly and not HeldOutChances.of(cv, chances).gains_from(part.name):
                notes.append(f"'{part.name}' added nothing, so it is left out and never called.")
                del chances[part.name]
        tasks = pl.concat([decisions.rows["task"], unanswered.rows["task"]]).unique()
        # Minds can answer what the pilot lacks, so there the guesses must earn their place.
        optional = PANEL in chances and all(decisions.rulebook.task(t).minds for t in tasks)
        if optional and not (testable and _guesses_help(cv, chances)):
            notes.append("The guesses added too little to the other parts, so they are left out.")
            del chances[PANEL]
        held_out = HeldOutChances.of(cv, chances)
        new = cv.is_kind("new")
        usual = unusual = held_out.weights(~new)
        if (new & held_out.tested).sum() >= FEWEST_NEW_QUESTIONS:
            unusual = held_out.weights(new, near=usual)
        self._parts = {part.name: part.proxy for part in parts if part.name in chances}
        self._guides, self._weights = [part.name for part in guides], np.array([usual, unusual])
        self._met = np.unique(short(np.concatenate(_cells(decisions.rows))))
        self._counts = Counts.fit(cv, held_out.mixed(usual))
        self.tilts = self._played_by_minds = ()
        report = held_out.report(usual, ~new) if testable else []
        self._summary = [*report, *notes, *self.population.summary()]
        return chances

    def _keep_effects(self, decisions: Decisions, chances: dict[str, Floats]) -> None:
        """Mixing dilutes a clear effect, and no part shrinks an unclear one."""
        names = decisions.rows["task"].unique(maintain_order=True)
        plain = [name for name in names if decisions.rulebook.task(name).minds is None]
        if not self.calls_model:
            rows = decisions.filter(pl.col("task").is_in(plain))
            self.tilts = tilts_for(self.predict, rows, self._request.seed)
        if not self.population.only_predicts and self._parts.keys() <= {*TRIVIAL, TWIN}:
            effects = (e for mixture in self.population.mixtures.values() for e in mixture.effects)
            losses = {name: -np.nansum(np.log(own + 1e-12)) for name, own in chances.items()}
            apt = losses[TWIN] <= MOST_LOSS_OF_MINDS * min(losses.values())
            tasks = {str(effect.move["task"]) for effect in effects if apt or effect.covariates}
            self._played_by_minds = tuple(sorted(tasks))

    def players(self, keys: Keys) -> Players:
        if self._parts and self._alone:
            return self._alone.players(keys)
        return _AutoPlayers(self, keys, self._played_by_minds)

    def predict(self, situations: Situations) -> Floats:
        if self._alone:
            return self._alone.predict(situations)
        if not len(situations):
            return np.empty((0, len(situations.options)))
        parts = self.predict_parts(situations)
        mixed = self.combine(situations, parts)
        if TWIN in parts and (minds := situations.task.minds):
            # The booster would credit such a text for its length. Minds credit it with nothing.
            unlike = self.population.mixture(minds).model.unlike(situations.rows)
            mixed = np.where(unlike[:, None], parts[TWIN], mixed)
        return mixed

    def predict_parts(self, situations: Situations) -> dict[str, Floats]:
        """What each part predicts on its own; NaN where it knows nothing of the task."""
        predicted = {name: predict_or_nan(part, situations) for name, part in self._parts.items()}
        if self._booster is not None:
            guides = [predicted[name] for name in self._guides]
            predicted[LEARNED] = self._booster.predict(situations, guides)
        return predicted

    def combine(self, situations: Situations, predicted: dict[str, Floats]) -> Floats:
        """The prediction, from those of the parts."""
        mixed = np.zeros((len(situations), len(situations.options)))
        weights = self._row_weights(situations, predicted)
        for weight, part in zip(weights.T, predicted.values(), strict=True):
            mixed += weight[:, None] * np.nan_to_num(part)
        mixed /= mixed.sum(axis=1, keepdims=True)
        counted = self._counts.update(situations, mixed) if self._counts else mixed
        return tilted(self.tilts, situations, counted)

    def _row_weights(self, situations: Situations, predicted: dict[str, Floats]) -> Floats:
        task, item, condition = (find(self._met, keys) >= 0 for keys in _cells(situations.rows))
        met = item & condition
        if self._booster is not None:
            met &= ~self._booster.layout.has_new_text(situations.rows)
        if task.all():
            weights = self._weights[np.where(met, 0, 1)]
            if PANEL in predicted and not situations.task.minds:
                # Where nobody answered, the other parts would only repeat what others did.
                guessed = ~(item & condition) & ~np.isnan(predicted[PANEL][:, 0])
                weights[guessed] = [float(name == PANEL) for name in predicted]
            return np.asarray(weights)
        # The weights say nothing of a task that training lacked, so one part answers alone.
        for name in (*[PANEL] * (not situations.task.minds), TWIN, PRIOR, "llm", LEARNED):
            if name in predicted and not np.isnan(predicted[name]).any():
                return np.tile([float(part == name) for part in predicted], (len(situations), 1))
        label = situations.task.label
        raise NeedsData(f"auto was not fitted on '{label}'. Fit it on a pilot of that task first.")

    @property
    def exact(self) -> bool:
        return all(part.exact for part in self._parts.values())

    @property
    def calls_model(self) -> bool:
        if not self._parts:
            return bool(self._request.options.get("llm"))
        return any(part.calls_model for part in self._parts.values())

    @property
    def has_seen(self) -> tuple[Roster, ...]:
        parts = self._parts.values() or [self.population]
        rosters = (*self._has_seen, *(roster for part in parts for roster in part.has_seen))
        return tuple(dict.fromkeys(rosters))

    def remember(self, extents: tuple[Extent, ...]) -> None:
        self.population.remember(extents)

    def background(self, task: Task) -> Background:
        by_guesses = self.uses_guesses and (self._alone or not task.minds)
        return (self._parts[PANEL] if by_guesses else self.population).background(task)

    def summary(self) -> list[str]:
        return self._summary

    def state(self) -> dict[str, Any]:
        if not self._parts:
            raise InputError(f"{self.kind} must be fitted before it is saved.")
        return {
            "format": FORMAT,
            "parts": {name: proxy_to_json(part) for name, part in self._parts.items()},
            "guides": self._guides,
            "booster": self._booster and self._booster.state(),
            "weights": self._weights,
            "met": self._met,
            "counts": self._counts and self._counts.state(),
            "tilts": [tilt.state() for tilt in self.tilts],
            "played_by_minds": self._played_by_minds,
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
        stacked = {UNIFORM, TWIN, *state["guides"]} <= parts.keys()
        if LEARNED in parts or not (stacked or parts.keys() == {PANEL}):
            raise ValueError("its parts do not match")
        if stacked and not isinstance(parts[TWIN], Population):
            raise ValueError("its twin is not a population")
        proxy = cls(request)
        proxy._parts, proxy._booster, proxy._weights = parts, booster, weights
        proxy._guides = list(state["guides"])
        proxy._met = np.array(state["met"], np.uint32).ravel()
        proxy._counts = Counts.restore(state["counts"]) if state["counts"] else None
        proxy.tilts = tuple(map(Effect.restore, state.get("tilts", ())))
        proxy._played_by_minds = tuple(state.get("played_by_minds", ()))
        proxy._summary = list(map(str, state["summary"]))
        return proxy


class _AutoPlayers(Players):
    def __init__(self, auto: Auto, keys: Keys, played_by_minds: tuple[str, ...]) -> None:
        super().__init__(auto)
        self._tasks, self._minds = played_by_minds, auto.population.players(keys)

    def act(self, situations: Situations) -> Answers:
        by_minds = situations.task.label in self._tasks
        return self._minds.act(situations) if by_minds else super().act(situations)


def _guesses_help(cv: CrossValidation, chances: dict[str, Floats]) -> bool:
    others = {name: own for name, own in chances.items() if name != PANEL}
    controls = (others, others | {PANEL: panel_without_guesses().chances(cv)})
    stack = HeldOutChances.of(cv, chances)
    return all(stack.clearly_beats(HeldOutChances.of(cv, control)) for control in controls)


def _cells(rows: pl.DataFrame) -> list[Keys]:
    task, role, condition, item = (label_keys(rows, name) for name in columns.CELL)
    return [keyed(task), keyed(task, role, "item", item), keyed(task, "condition", condition)]
