"""The `corrected` proxy: `auto`, with a language model's personas as one more part."""

from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Floats, Ints, Keys, distinct_rows, groups_of
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, warn
from likeus.core.extent import Background
from likeus.core.proxy import Answers, NeedsData, Players, Proxy, ProxyRequest
from likeus.core.seeding import keyed, pick, uniform
from likeus.core.situations import Situations
from likeus.core.task import Task
from likeus.engine.standin import stand_in
from likeus.proxies.baselines import BaseRate
from likeus.proxies.learned.validation import CrossValidation
from likeus.proxies.stack import release
from likeus.proxies.stack.auto import Auto
from likeus.proxies.stack.calibration import (
    MODEL,
    TaskCalibration,
    calibrate,
    cross_validate,
    widen,
)
from likeus.proxies.stack.parts import BASE_RATE, LEARNED, PRIOR, TWIN, UNIFORM
from likeus.proxies.stack.personas import LivePersonas, PersonaSource, restore_personas

FEWEST_PEOPLE = 5


class Corrected(Auto):
    """If the model gets no weight in any task it is dropped, and what is left is `auto`."""

    kind = "corrected"

    def __init__(self, request: ProxyRequest, source: PersonaSource | None = None) -> None:
        options = {**request.options, "llm": None, "stack": None, "simulated": None}
        super().__init__(replace(request, argument=None, options=options))
        self.source = source
        self.persona_weights = np.ones(source.size if source else 0)
        self.tasks: list[TaskCalibration] = []
        """The one with the most people comes first, and serves for tasks that the pilot lacks."""
        self._released_state: dict[str, Any] | None = None

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        if not request.argument:
            raise InputError(
                "Say which model to correct, as in corrected:openai:MODEL, or run likeus fit PILOT "
                "--proxy with a language model or a table of its recorded answers."
            )
        model = stand_in(request.argument, request).proxy
        return cls(request, LivePersonas.of(model, request.seed))

    def was_fitted_on(self, task: str) -> bool:
        return any(own.task == task for own in self.tasks) or super().was_fitted_on(task)

    def fit(self, decisions: Decisions) -> None:
        if self.source is None:
            super().fit(decisions)
            return
        people = decisions.rows.select("task", who=decisions.who, count=decisions.weights).unique()
        if (count := people.unique("who")["count"].sum()) < FEWEST_PEOPLE:
            raise InputError(
                f"A correction needs a pilot of at least {FEWEST_PEOPLE} people; "
                f"this one has {count:g}."
            )
        cv = CrossValidation.of(decisions, self._request.seed)
        self.persona_weights, by_variant = cross_validate(self.source, cv)
        others = self._fit_parts(decisions, cv)
        tasks = people.group_by("task").sum().sort("count", "task", descending=True)["task"]
        found = [calibrate(task, cv, others, by_variant) for task in tasks]
        self.tasks, self._released_state = [task for task, _ in found], None
        report = [line for _, lines in found for line in lines]
        if any(task.weights[-1] for task in self.tasks):
            self._summary = report
        else:
            self.tasks, self._summary = [], [*self._summary, *report]
            self._keep_effects(decisions, others)

    def predict(self, situations: Situations) -> Floats:
        if not self._parts:
            raise NeedsData("A correction needs a pilot: likeus fit PILOT --proxy LLM.")
        return super().predict(situations)

    def predict_parts(self, situations: Situations) -> dict[str, Floats]:
        predicted = super().predict_parts(situations)
        if not self.tasks:
            return predicted
        model = self.predict_model(situations)
        silent = np.isnan(model[:, 0]).sum()
        if silent and self.calls_model and self._task(situations).weights[-1]:
            warn(
                f"The model gave no answer for {silent:,} of {len(situations):,} rows of "
                f"'{situations.task.label}'. The other parts predict them."
            )
        return predicted | {MODEL: model}

    def predict_model(self, situations: Situations, draws: Floats | None = None) -> Floats:
        """NaN where it has no answer, or no weight. With `draws`, each row is one persona's."""
        task = self._task(situations)
        mixed = np.full((len(situations), len(situations.options)), np.nan)
        if self.source is None or not task.weights[-1]:
            return mixed
        weights = self.persona_weights if task.reweighted else np.ones(self.source.size)
        if draws is not None:
            mixed = self.source.one_each(situations, weights, draws)
        else:
            for given in self.source.answers(situations):
                mixed[given.positions] = given.mixed(weights)
        return widen(mixed, situations.options, task.width)

    def _task(self, situations: Situations) -> TaskCalibration:
        return next((t for t in self.tasks if t.task == situations.rows["task"][0]), self.tasks[0])

    def _row_weights(self, situations: Situations, predicted: dict[str, Floats]) -> Floats:
        """A part with no answer leaves its weight to the pilot's base rate.

        In a cell that the pilot lacks, the parts that know only the pilot would show no effect, so
        they leave theirs to the rest.
        """
        if not self.tasks:
            return super()._row_weights(situations, predicted)
        names, pilot = np.array(list(predicted)), self._parts[BASE_RATE]
        assert isinstance(pilot, BaseRate | release.SmoothedPilot)
        able = np.column_stack([~np.isnan(part[:, 0]) for part in predicted.values()])
        weights = able * self._task(situations).weights
        weights[:, names == BASE_RATE] += (1 - weights.sum(axis=1, keepdims=True)).clip(0)
        pooled = np.isin(names, [BASE_RATE, LEARNED, *([] if situations.task.minds else [TWIN])])
        informed = ~pooled & (names != UNIFORM)
        cells, cell_of_row = distinct_rows(situations.rows, columns.CELL)
        for code, rows in groups_of(cell_of_row):
            if pilot.has_cell(cells.row(code, named=True)):
                continue
            cell = " / ".join(filter(None, cells.row(code)))
            rest = weights[rows] * informed
            rest = np.where(rest.any(axis=1)[:, None], rest, able[rows] * informed)
            moved = rest.any(axis=1)
            if not (moved | able[rows][:, names == BASE_RATE][:, 0]).all():
                raise NeedsData(
                    f"The pilot has no answers in {cell}, and neither the model nor the "
                    "population can stand in for it. Fit on a pilot that includes it."
                )
            pooling = "" if moved.all() else " Its other answers are pooled instead."
            warn(f"Not validated: the pilot has no answers in {cell}.{pooling}")
            rows, rest = rows[moved], rest[moved] / rest[moved].sum(axis=1, keepdims=True)
            weights[rows] = weights[rows] * ~pooled + (weights[rows] @ pooled)[:, None] * rest
        return np.asarray(weights)

    def players(self, keys: Keys) -> Players:
        # Counts update the mixture as a whole, so no single part could play them.
        if not self.tasks or (self._counts and len(self._counts.counts.keys)):
            return super().players(keys)
        return _OnePartEach(self, self._parts, keys)

    def parts_in_play(self, situations: Situations, draws: Floats) -> dict[str, Ints]:
        """The rows that each part answers. A live model is not asked until it is chosen."""
        # Whether the other parts can answer depends on the task alone, so one row shows it.
        first = super().predict_parts(situations.take(np.zeros(1, dtype=np.int64)))
        able = {name: part[:, :1].repeat(len(situations), axis=0) for name, part in first.items()}
        live = isinstance(self.source, LivePersonas) and self._task(situations).weights[-1]
        able[MODEL] = np.ones((len(situations), 1)) if live else self.predict_model(situations)
        chosen = pick(self._row_weights(situations, able), draws)
        return {list(able)[part]: rows for part, rows in groups_of(chosen)}

    @property
    def calls_model(self) -> bool:
        """Before fitting it does, since fitting asks the model."""
        used = not self._parts or any(task.weights[-1] for task in self.tasks)
        return used and isinstance(self.source, LivePersonas) and self.source.model.calls_model

    def background(self, task: Task) -> Background:
        """The population's record says nothing of a mixture with a model."""
        return Background() if self.tasks or not self._parts else super().background(task)

    def state(self) -> dict[str, Any]:
        if self._released_state is not None:
            return self._released_state
        if not (self.source and self.tasks):
            # The file then opens with no key, server or download.
            return super().state()
        model = {"source": self.source.state(), "persona_weights": self.persona_weights}
        return super().state() | model | {"tasks": list(map(asdict, self.tasks))}

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        if "blends" in state:
            parts, upgraded = release.upgrade(state, request)
            proxy = cls(replace(request, shipped=False, prior=parts.get(PRIOR)))
            proxy._parts, proxy._summary, proxy._released_state = parts, upgraded["summary"], state
            state = upgraded
        else:
            proxy = super().restore(state, request)
        if "source" in state:
            proxy.source = restore_personas(state["source"], request)
            personas = np.array(state["persona_weights"], float).reshape(proxy.source.size)
            proxy.persona_weights = personas
            proxy.tasks = [TaskCalibration(**task) for task in state["tasks"]]
            size = len(proxy._parts) + (proxy._booster is not None) + 1
            shares = np.array([t.weights for t in proxy.tasks]).reshape(len(proxy.tasks), size)
            if not (shares.min() >= 0 and np.allclose(shares.sum(1), 1) and personas.min() > 0):
                raise ValueError("its weights are out of range")
        return proxy


class _OnePartEach(Players):
    """Each person keeps one part, and within it one persona or one mind."""

    def __init__(self, stack: Corrected, parts: dict[str, Proxy], keys: Keys) -> None:
        super().__init__(stack)
        self._stack, self._keys = stack, keys
        self._players = {name: part.players(keys) for name, part in parts.items()}

    def act(self, situations: Situations) -> Answers:
        assert situations.seats is not None
        assert situations.keys is not None
        stack, people = self._stack, self._keys[situations.seats]
        chosen = np.full(len(situations), -1, dtype=np.int64)
        for name, rows in stack.parts_in_play(situations, uniform(keyed(people, "part"))).items():
            own = situations.take(rows)
            if name in self._players:
                chosen[rows] = self._players[name].act(own).chosen
                continue
            if name == MODEL:
                chances = stack.predict_model(own, uniform(keyed(people[rows], "persona")))
            else:
                chances = Auto.predict_parts(stack, own)[name]
            answered = ~np.isnan(chances[:, 0])
            rows = rows[answered]
            chosen[rows] = pick(chances[answered], uniform(situations.keys[rows]))
        return Answers(chosen)

    def observe(self, seats: Ints, outcomes: pl.DataFrame) -> None:
        for players in self._players.values():
            players.observe(seats, outcomes)
