"""A saved mixture of a pilot's histogram, a uniform guess, a population and a model's personas."""

from typing import Any, Self

import numpy as np

from likeus.core import columns
from likeus.core.arrays import Floats, Keys, distinct_rows, groups_of
from likeus.core.errors import InputError, warn
from likeus.core.options import Options
from likeus.core.proxy import Answers, NeedsData, Players, Proxy, ProxyRequest
from likeus.core.seeding import keyed, pick, uniform
from likeus.core.situations import Situations
from likeus.engine.standin import proxy_from_json
from likeus.proxies.learned.priors import predict_or_nan
from likeus.proxies.stack.upgrade.counts import KEY, AnswerCounts
from likeus.proxies.stack.upgrade.personas import LivePersonas, restore_personas

PARTS = PILOT, UNIFORM, POPULATION, MODEL = range(4)
WIDTH, SMOOTHED_ANSWERS = 0.1, 3.0


class Corrected(Proxy):
    kind = "corrected"

    def __init__(self, state: dict[str, Any], request: ProxyRequest) -> None:
        self._state, self._counts = state, AnswerCounts.restore(state["pilot"])
        self.population = state["population"] and proxy_from_json(state["population"], request)
        self.source = restore_personas(state["voices"], request)
        self._personas = np.array(state["personas"], float).reshape(self.source.size)
        self._blends = dict(sorted(state["blends"].items(), key=lambda pair: -pair[1]["people"]))
        shares = np.array([blend["weights"] for blend in self._blends.values()], float)
        sound = shares.shape[1] == len(PARTS) and np.allclose(shares.sum(axis=1), 1)
        if not (sound and shares.min() >= 0 and self._personas.min() > 0):
            raise ValueError("its weights are out of range")

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        raise InputError("corrected is only opened from a file. Use calibrated:openai:MODEL.")

    def predict(self, situations: Situations) -> Floats:
        parts = self.parts(situations, self.model(situations))
        return np.asarray(
            np.einsum("rp,prk->rk", self.weights(situations, parts), np.nan_to_num(parts))
        )

    def parts(self, situations: Situations, model: Floats) -> Floats:
        """NaN where one has no answer."""
        even = np.full(model.shape, 1 / len(situations.options))
        minds = predict_or_nan(self.population, situations) if self.population else even * np.nan
        return np.array([self._pilot(situations), even, minds, model])

    def model(self, situations: Situations, draws: Floats | None = None) -> Floats:
        """With `draws`, each row is one persona's."""
        blend = self._blend(situations)
        mixed = np.full((len(situations), len(situations.options)), np.nan)
        if not blend["weights"][MODEL]:
            return mixed
        weights = self._personas if blend["reweighted"] else np.ones(self.source.size)
        if draws is not None:
            mixed = self.source.one_each(situations, weights, draws)
        else:
            for given in self.source.answers(situations):
                mixed[given.positions] = given.mixed(weights)
        return _widened(mixed, situations.options, blend["width"])

    def _blend(self, situations: Situations) -> dict[str, Any]:
        return dict(self._blends.get(situations.rows["task"][0], next(iter(self._blends.values()))))

    def _pilot(self, situations: Situations) -> Floats:
        """Each cell leans on wider ones by one answer, and is then a little widened."""
        options = situations.options
        rates = np.full((len(situations), len(options)), np.nan)
        for key, rows in self._counts.keys_of(situations.rows):
            found, prior, answers = np.full((1, len(options)), 1 / len(options)), 1e-9, 0.0
            for length in range(2, len(KEY) + 1):
                counts = self._counts.by_speaker(key[:length], options)[1].sum(axis=0)
                found = (counts + prior * found) / (counts.sum() + prior)
                prior, answers = 1.0, counts.sum() or answers
            share = SMOOTHED_ANSWERS / (answers + 2 * SMOOTHED_ANSWERS)
            if key[:2] in self._counts:
                rates[rows] = (1 - share) * found + share * _widened(found, options, WIDTH)
        return rates

    def weights(self, situations: Situations, parts: Floats) -> Floats:
        """A silent part leaves its weight to the pilot, and in a new cell the pilot to the rest."""
        able = ~np.isnan(parts[:, :, 0].T)
        weights = able * np.array(self._blend(situations)["weights"])
        weights[:, PILOT] += (1 - weights.sum(axis=1)).clip(0)
        informed = np.isin(PARTS, [POPULATION, MODEL])
        cells, cell_of_row = distinct_rows(situations.rows, columns.CELL)
        for code, rows in groups_of(cell_of_row):
            cell = cells.row(code, named=True)
            if tuple(cell[n] for n in KEY[: 3 if cell["condition"] is None else 4]) in self._counts:
                continue
            where, rest = " / ".join(filter(None, cell.values())), weights[rows] * informed
            rest = np.where(rest.any(axis=1)[:, None], rest, able[rows] * informed)
            moved = rest.any(axis=1)
            if not (moved | able[rows, PILOT]).all():
                raise NeedsData(f"The pilot has no answers in {where}. Fit on one that has.")
            warn(f"Not validated: the pilot has no answers in {where}.")
            rows, rest = rows[moved], rest[moved] / rest[moved].sum(axis=1, keepdims=True)
            weights[rows] += weights[rows, PILOT, None] * rest
            weights[rows, PILOT] = 0
        return np.asarray(weights)

    def players(self, keys: Keys) -> Players:
        return _OnePartEach(self, keys)

    @property
    def exact(self) -> bool:
        return not self.calls_model

    @property
    def calls_model(self) -> bool:
        used = any(blend["weights"][MODEL] for blend in self._blends.values())
        return used and isinstance(self.source, LivePersonas) and self.source.model.calls_model

    def summary(self) -> list[str]:
        lines, names = [], ("pilot", "uniform", "population", "model")
        for task, blend in self._blends.items():
            shares = (f"{n} {w:.0%}" for n, w in zip(names, blend["weights"], strict=True))
            lines.append(f"{task}: {', '.join(shares)}")
            lines += [f"  Error of {name}: {error:.4f}" for name, error in blend["errors"].items()]
        return lines

    def state(self) -> dict[str, Any]:
        return self._state

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        return cls(state, request)


class _OnePartEach(Players):
    """Each person keeps one part, and within it one persona or one mind."""

    proxy: Corrected

    def __init__(self, proxy: Corrected, keys: Keys) -> None:
        super().__init__(proxy)
        self._keys, self._minds = keys, (proxy.population or Proxy()).players(keys)

    def act(self, situations: Situations) -> Answers:
        assert situations.seats is not None
        assert situations.keys is not None
        proxy, people = self.proxy, self._keys[situations.seats]
        # A live model is not asked until it is chosen.
        unasked = np.ones((len(situations), len(situations.options)))
        parts = proxy.parts(situations, unasked if proxy.calls_model else proxy.model(situations))
        part = pick(proxy.weights(situations, parts), uniform(keyed(people, "part")))
        chances = parts[part, np.arange(len(part))]
        if len(rows := np.flatnonzero(part == MODEL)):
            draws = uniform(keyed(people[rows], "persona"))
            chances[rows] = proxy.model(situations.take(rows), draws)
        chosen = np.where(np.isnan(chances[:, 0]), -1, pick(chances, uniform(situations.keys)))
        if len(rows := np.flatnonzero(part == POPULATION)):
            chosen[rows] = self._minds.act(situations.take(rows)).chosen
        return Answers(chosen)


def _widened(probabilities: Floats, options: Options, width: float) -> Floats:
    """Each option spread over its neighbours, with an SD of `width` of the range."""
    if not width or not options.ordered:
        return probabilities
    used = np.flatnonzero(probabilities.any(axis=0))
    kernel = np.exp(-0.5 * ((options.positions[used, None] - options.positions) / width) ** 2)
    return np.asarray(probabilities[:, used] @ (kernel / kernel.sum(axis=1, keepdims=True)))
