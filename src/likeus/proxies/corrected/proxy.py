"""A blend of a language model, the population, the pilot and a uniform guess."""

from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, warn
from likeus.core.proxy import Answers, NeedsData, Players, Proxy, ProxyRequest, checked_predict
from likeus.core.roster import Roster
from likeus.core.seeding import keyed, pick, uniform
from likeus.core.situations import Situations
from likeus.engine.standin import proxy_from_json, proxy_to_json, stand_in
from likeus.proxies.baselines import Uniform
from likeus.proxies.corrected.blend import MODEL, PILOT, POPULATION, UNIFORM, Blend
from likeus.proxies.corrected.fitting import Correction, can_play, correct
from likeus.proxies.corrected.smoothing import pilot_rates, widen
from likeus.proxies.corrected.tally import Tally
from likeus.proxies.corrected.voices import Live, Voices, restore_voices
from likeus.proxies.population.proxy import Population

_PARTS = ("the pilot", "a uniform guess", "the population", "the model")


class Corrected(Proxy):
    kind = "corrected"

    def __init__(self, voices: Voices, population: Proxy | None = None, seed: int = 0) -> None:
        self.voices = voices
        self.population = population
        self.seed = seed
        self._correction: Correction | None = None

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        if not request.argument:
            raise InputError(
                "Say which model to correct, as in corrected:openai:MODEL, or run likeus fit PILOT "
                "--proxy with a language model or a table of its recorded answers."
            )
        model = stand_in(request.argument, request).proxy
        return cls.around(Live.of(model, request.seed), request)

    @classmethod
    def around(cls, voices: Voices, request: ProxyRequest) -> Self:
        started = request.shipped or request.prior is not None
        population = Population.create(replace(request, argument=None)) if started else None
        return cls(voices, population, request.seed)

    @property
    def correction(self) -> Correction:
        if self._correction is None:
            raise NeedsData("A correction needs a pilot: likeus fit PILOT --proxy LLM.")
        return self._correction

    def fit(self, decisions: Decisions) -> None:
        self._correction = correct(decisions, self.voices, self.population, self.seed)

    def predict(self, situations: Situations) -> Floats:
        blended = self._blended(situations, self.weights(situations))
        if len(silent := np.flatnonzero(np.isnan(blended[:, 0]))):
            warn(
                f"The model gave no answer for {len(silent):,} of {len(situations):,} rows of "
                f"'{situations.task.label}'. The other parts of the blend predict them."
            )
            rest = situations.take(silent)
            blended[silent] = self._blended(rest, self.weights(rest, with_model=False))
        return blended

    def _blended(self, situations: Situations, weights: Floats) -> Floats:
        blended = np.zeros((len(situations), len(situations.options)))
        for part in (PILOT, UNIFORM, POPULATION, MODEL):
            # A part with no weight is never asked, so a useless model costs nothing further.
            if len(rows := np.flatnonzero(weights[:, part])):
                blended[rows] += weights[rows, part, None] * self.part(part, situations.take(rows))
        return blended

    def part(self, part: int, situations: Situations, draws: Floats | None = None) -> Floats:
        """One part's probabilities; NaN where the model gives no answer.

        With `draws`, the model speaks as one persona in each row.
        """
        options = situations.options
        if part == PILOT:
            return pilot_rates(self.correction.pilot, situations)
        if part == UNIFORM:
            return np.full((len(situations), len(options)), 1 / len(options))
        if part == POPULATION:
            assert self.population is not None
            return checked_predict(self.population, situations)
        blend = self._blend(situations)
        personas = self.correction.personas if blend.reweighted else np.ones(self.voices.size)
        if draws is not None:
            return widen(self.voices.speak(situations, personas, draws), options, blend.width)
        mixed = np.full((len(situations), len(options)), np.nan)
        for block in self.voices.blocks(situations):
            mixed[block.positions] = block.mixed(personas[None, :])
        return widen(mixed, options, blend.width)

    def weights(self, situations: Situations, with_model: bool = True) -> Floats:
        """The weight of each part in each row, given which parts can speak to it."""
        pilot = self.correction.pilot
        weights = np.tile(self._blend(situations).weights, (len(situations), 1))
        plays = can_play(self.population, situations)
        able = np.ones_like(weights, dtype=bool)
        able[:, POPULATION], able[:, MODEL] = plays, with_model & self.voices.covers(situations)
        weights[:, PILOT] += (weights * ~able).sum(axis=1)
        weights *= able
        for key, rows in pilot.cells(situations.rows):
            # A row with no condition asks for people in general, as the pooled pilot gives.
            if key[: 3 if key[3] is None else 4] in pilot:
                continue
            cell = " / ".join(filter(None, key[:4]))
            others = weights[rows[0]] * [0, 0, 1, 1]
            if not others.any() and plays:
                others[POPULATION] = 1
            if others.any():
                warn(f"Not validated: the pilot has no answers in {cell}.")
                weights[rows] += weights[rows, PILOT, None] * others / others.sum()
                weights[rows, PILOT] = 0
            elif key[:2] in pilot:
                warn(f"The pilot has no answers in {cell}. Its other answers are pooled instead.")
            else:
                raise NeedsData(
                    f"The pilot has no answers in {cell}, and neither the model nor the "
                    "population can stand in for it. Fit on a pilot that includes it."
                )
        return weights

    def _blend(self, situations: Situations) -> Blend:
        """A task that the pilot lacks is treated like the one with the most people."""
        blends = self.correction.blends
        return blends.get(situations.rows["task"][0]) or max(
            blends.values(), key=lambda b: b.people
        )

    def players(self, keys: Keys) -> Players:
        return _BlendedPlayers(self, keys)

    @property
    def calls_model(self) -> bool:
        return isinstance(self.voices, Live) and self.voices.model.calls_model and self._uses_model

    @property
    def _uses_model(self) -> bool:
        """Before fitting it does, since fitting asks the model."""
        found = self._correction
        return found is None or any(blend.weights[MODEL] for blend in found.blends.values())

    @property
    def has_seen(self) -> tuple[Roster, ...]:
        return self.population.has_seen if self.population else ()

    def summary(self) -> list[str]:
        lines = []
        for task, blend in self.correction.blends.items():
            shares = (f"{name} {w:.0%}" for name, w in zip(_PARTS, blend.weights, strict=True))
            gain, low, high = blend.gain
            lines += [
                f"{task}, from {blend.people:,} people. Weights: {', '.join(shares)}.",
                "  Error on people left out (lower is better; the uniform guess is the control):",
                *(f"    {name:<31}{error:.4f}" for name, error in blend.errors.items()),
                f"  Adding the model changes it by {-gain:+.1%} ({-high:+.1%} to {-low:+.1%}).",
                f"  {self._verdict(blend)}",
            ]
        return lines

    def _verdict(self, blend: Blend) -> str:
        if not blend.weights[MODEL]:
            return "The model adds next to nothing to the control here, so it gets no weight."
        changes = [f"with its {self.voices.size:,} personas reweighted"] * blend.reweighted
        changes += [f"widened by {blend.width:.0%} of the range"] * bool(blend.width)
        doubt = "" if blend.gain[1] > 0 else " The pilot is too small to be sure that it helps."
        return f"The model is used {' and '.join(changes) or 'as it is'}.{doubt}"

    def state(self) -> dict[str, Any]:
        voices = self.voices
        if isinstance(voices, Live) and not self._uses_model:
            # The file then opens with no key, server or download.
            voices = Live(Uniform(), voices.personas)
        return {
            "voices": voices.state(),
            "population": self.population and proxy_to_json(self.population),
            "pilot": self.correction.pilot.state(),
            "personas": self.correction.personas,
            "blends": {task: asdict(blend) for task, blend in self.correction.blends.items()},
        }

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        population = state["population"] and proxy_from_json(state["population"], request)
        proxy = cls(restore_voices(state["voices"], request), population, request.seed)
        blends = {task: Blend(**blend) for task, blend in state["blends"].items()}
        personas = np.asarray(state["personas"], dtype=np.float64).reshape(proxy.voices.size)
        shares = np.array([blend.weights for blend in blends.values()]).reshape(-1, len(_PARTS))
        if not (shares.min() >= 0 and np.allclose(shares.sum(axis=1), 1) and personas.min() > 0):
            raise ValueError("its weights are out of range")
        proxy._correction = Correction(Tally.restore(state["pilot"]), personas, blends)
        return proxy


class _BlendedPlayers(Players):
    """Each person keeps one part of the blend, and within it one persona or one mind."""

    def __init__(self, proxy: Corrected, keys: Keys) -> None:
        super().__init__(proxy)
        self.blend = proxy
        self.part_draws = uniform(keyed(keys, "part"))
        self.persona_draws = uniform(keyed(keys, "persona"))
        self.minds = proxy.population and proxy.population.players(keys)

    def act(self, situations: Situations) -> Answers:
        assert situations.seats is not None
        assert situations.keys is not None
        parts = pick(self.blend.weights(situations), self.part_draws[situations.seats])
        chosen = np.full(len(situations), -1, dtype=np.int64)
        for part in np.unique(parts):
            rows = np.flatnonzero(parts == part)
            if part == POPULATION and self.minds:
                chosen[rows] = self.minds.act(situations.take(rows)).chosen
            else:
                draws = self.persona_draws[situations.seats[rows]]
                probabilities = self.blend.part(int(part), situations.take(rows), draws)
                answered = ~np.isnan(probabilities[:, 0])
                rows = rows[answered]
                chosen[rows] = pick(probabilities[answered], uniform(situations.keys[rows]))
        return Answers(chosen)

    def observe(self, seats: Ints, outcomes: pl.DataFrame) -> None:
        if self.minds:
            self.minds.observe(seats, outcomes)
