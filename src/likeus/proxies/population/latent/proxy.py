"""A population of latent people, learned from a table alone."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.special import ndtri

from likeus.core.arrays import Floats, Ints, Keys, spans
from likeus.core.decisions import Decisions
from likeus.core.history import History, Past
from likeus.core.proxy import Answers, NeedsData, Players, Proxy, ProxyRequest
from likeus.core.seeding import keyed, pick, uniform
from likeus.core.situations import Situations
from likeus.core.words import counted
from likeus.proxies.choice_tree import ChoiceTree, tree_of
from likeus.proxies.keys import exact_keys
from likeus.proxies.population.latent.blend import TypeBlend, TypeEvidence
from likeus.proxies.population.latent.coding import CodedTrait, Coding, NodeRows
from likeus.proxies.population.latent.fitting import TrainingSteps
from likeus.proxies.population.latent.model import FactorModel
from likeus.proxies.population.latent.selection import best_size, compare_sizes, held_out_folds
from likeus.proxies.population.latent.spline import NumberSpline
from likeus.proxies.population.latent.twin import FactorPosterior, filter_answers
from likeus.proxies.population.latent.types import Types, partitions_for
from likeus.proxies.population.latent.words import factor_meanings, in_words

LAPSE = 1e-3
"""The chance of an answer at random, which keeps any one answer from being thought impossible."""
HISTORY_ROWS_AT_ONCE = 200_000
STEPS_AT_ONCE = 50_000
_Filtered = tuple[FactorPosterior, TypeEvidence | None]


class Latent(Proxy):
    """People differ along a few factors, or by type, and in their own way on each question."""

    kind = "latent"

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed
        self._coding = Coding({})
        self._model: FactorModel | None = None
        self._blend: TypeBlend | None = None
        self._conditions: dict[str, list[str | None]] = {}
        self._losses: dict[int, float] = {}
        self._meanings: list[str] = []

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        request.refuse_argument(cls.kind)
        return cls(request.seed)

    @property
    def tasks(self) -> tuple[str, ...]:
        """The tasks that it was fitted on."""
        return tuple(self._conditions)

    @property
    def factors(self) -> int:
        return self._model.factors if self._model else 0

    def fit(self, decisions: Decisions, like: "Latent | None" = None) -> None:
        """`like` lends its numbers of factors and types, which saves the search for them."""
        data = decisions.take(decisions.order)
        data = data.filter((data.answers >= 0) & (data.weights > 0))
        met = data.rows.select("task", "condition").unique().sort("task", "condition")
        self._conditions = dict(met.group_by("task", maintain_order=True).agg("condition").rows())
        self._coding = Coding.learn(data.rows, data.who, data.weights)
        steps = self._coding.answered(data.rows, data.answers, data.option_set, data.option_sets)
        self._model, self._blend, self._losses, self._meanings = None, None, {}, []
        if not len(steps):
            return
        sample = TrainingSteps(steps, data.who[steps.row], data.weights[steps.row])
        if like is not None:
            self._model = sample.fit(min(like.factors, sample.people - 1), self.seed)
            if like._blend and (types := self._types(sample, like._blend.types.sizes)):
                self._blend = replace(like._blend, types=types)
            return
        folds = held_out_folds(sample, self.seed)
        self._losses, models = compare_sizes(sample, folds, self.seed)
        self._model = sample.fit(best_size(self._losses), self.seed)
        self._meanings = factor_meanings(self._model, steps, data)
        # Types count people, and a weighted row is not one.
        has_people = folds and (data.weights == 1).all()
        if has_people and (types := self._types(sample, partitions_for(sample.people))):
            self._blend = TypeBlend.choose(types, list(zip(folds, models, strict=True)), self.seed)

    def _types(self, sample: TrainingSteps, sizes: Ints) -> Types | None:
        assert self._model is not None
        base = self._model.base(sample.steps)
        return Types.fit(sample.steps, sample.who, base, self.seed, sizes)

    def predict(self, situations: Situations) -> Floats:
        self._check(situations)
        count, tree = len(situations.options), tree_of(situations.options, ordinal=True)
        probabilities = np.full((len(situations), count), 1 / count)
        if self._model is None or count == 1:
            return probabilities
        for members, (posterior, evidence), start, stop in self._posteriors(situations.past):
            for part in _batches(len(members), tree):
                asked = self._coding.asked(situations.rows[members[part]], tree)
                known = self._model.coefficients(asked)
                row = part[asked.row]
                mean, variance = posterior.expect(asked, known, start[row], stop[row])
                chances = self._model.chances(asked, mean, variance, known.spread)
                if self._blend and evidence:
                    now = posterior.latest(start[row], stop[row])
                    base = self._model.base_chances(asked, known)
                    chances = self._blend.twin(asked, evidence, now, base, chances)
                probabilities[members[part]] = _of_options(chances, tree)
        return probabilities

    def estimates(self, past: Past) -> tuple[Floats, Floats]:
        """The mean and standard deviation of each factor, from each situation's earlier answers."""
        mean, deviation = np.zeros((2, len(past.start), self.factors))
        for members, (posterior, _), start, stop in self._posteriors(past) if self.factors else ():
            now = posterior.latest(start, stop)
            mean[members] = posterior.mean[now]
            deviation[members] = np.sqrt(np.einsum("nii->ni", posterior.covariance)[now])
        return mean, deviation

    def describe(self, decisions: Decisions) -> pl.DataFrame:
        """Each person's factors after all their answers, in standard scores with 95% intervals."""
        own = decisions.filter(pl.col("weight").is_null() & pl.col("task").is_in(self.tasks))
        # With traits, a factor would be only what these leave unexplained.
        history = replace(own, rows=own.rows.select(pl.exclude("^trait_.*$"))).past.history
        people, first = np.unique(own.who, return_index=True)
        bounds = (np.searchsorted(history.who, people + after) for after in (0, 1))
        mean, deviation = self.estimates(Past(history, *bounds))
        return in_words(own.rows["person"].gather(first), mean, deviation, self._meanings)

    def players(self, keys: Keys) -> Players:
        return _LatentPeople(self, keys)

    def given_people(self, situations: Situations, keys: Keys, began_in: Keys) -> Floats:
        """The probabilities of the latent person whom each row's key stands for."""
        self._check(situations)
        count, tree = len(situations.options), tree_of(situations.options, ordinal=True)
        probabilities = np.full((len(situations), count), 1 / count)
        if self._model is None or count == 1:
            return probabilities
        factors = _normal(keyed(keys[:, None], "factor", np.arange(self.factors)))
        for part in _batches(len(situations), tree):
            asked = self._coding.asked(situations.rows[part], tree)
            known, row = self._model.coefficients(asked), part[asked.row]
            if self._blend and self._blend.played >= 0:
                base = self._model.base_chances(asked, known)
                chances = self._blend.play(asked, keys[row], began_in[row], base)
            else:
                own = _normal(keyed(keys[row], "view", asked.question))
                mean = known.intercept + (known.loadings * factors[row]).sum(1) + known.own_sd * own
                chances = self._model.chances(asked, mean, known.noise, known.spread)
            probabilities[part] = _of_options(chances, tree)
        return probabilities

    def summary(self) -> list[str]:
        tasks = ", ".join(self.tasks)
        if not self._losses:
            return [f"{tasks}: too few people answered more than once to learn how they differ."]
        lines = [
            f"{tasks}: people differ along {counted(self.factors, 'latent factor')}. Log loss on "
            f"the held-out people who chose that number: {self._losses[self.factors]:.3f}, against "
            f"{self._losses[0]:.3f} with none.",
            *(f"Factor {n}: {meaning}." for n, meaning in enumerate(self._meanings, 1)),
        ]
        if blend := self._blend:
            lines.append(f"Sorting people into types as well cuts that loss by {blend.saving:.1%}.")
            if blend.played >= 0:
                count = blend.types.sizes[blend.played]
                lines.append(f"{count} types do better than factors, so simulation draws on them.")
        return lines

    def state(self) -> dict[str, Any]:
        return {
            "format": 1,
            "seen": self._coding.seen,
            "traits": [[t.column, str(t.level), t.centre, t.spread] for t in self._coding.traits],
            "numbers": [list(number) for number in self._coding.numbers],
            "model": self._model and asdict(self._model),
            "blend": self._blend and asdict(self._blend),
            "conditions": self._conditions,
            "losses": list(self._losses.items()),
            "meanings": self._meanings,
        }

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        if state["format"] != 1:
            raise ValueError("its latent population is of a newer format")
        proxy = cls(request.seed)
        seen = {name: sorted(map(float, edges)) for name, edges in state["seen"].items()}
        traits = tuple(
            CodedTrait(str(c), int(k), float(m), float(s)) for c, k, m, s in state["traits"]
        )
        if not all(0 <= t.level < 2**64 and abs(t.centre) < 1e100 > t.spread > 0 for t in traits):
            raise ValueError("a trait is out of range")
        numbers = tuple(
            NumberSpline(str(c), float(m), float(s), tuple(sorted(map(float, knots))))
            for c, m, s, knots in state.get("numbers", ())
        )
        if not all(np.isfinite([n.centre, *n.knots]).all() and n.spread > 0 for n in numbers):
            raise ValueError("a seen number is out of range")
        proxy._coding = Coding(seen, traits, numbers)
        if state["model"] is not None:
            proxy._model = FactorModel.restore(state["model"], proxy._coding)
        if state.get("blend") is not None:
            proxy._blend = TypeBlend.restore(state["blend"], len(traits))
        proxy._conditions = {
            task: [c and str(c) for c in dict.fromkeys(met)]
            for task, met in state["conditions"].items()
        }
        proxy._losses = {int(size): float(loss) for size, loss in state["losses"]}
        proxy._meanings = [str(meaning) for meaning in state["meanings"]]
        sizes = proxy._losses.keys() or {0}
        if len(proxy._meanings) != proxy.factors or not {0, proxy.factors} <= sizes:
            raise ValueError("its factors do not match their descriptions")
        return proxy

    def _check(self, situations: Situations) -> None:
        task = situations.rows["task"][0]
        if task not in self._conditions:
            raise NeedsData(f"This proxy has seen no answers to '{task}'. Fit it on a pilot first.")

    def _posteriors(self, past: Past) -> Iterator[tuple[Ints, _Filtered, Ints, Ints]]:
        """Situations in groups, each with its people's posteriors and their spans of rows."""
        history = past.history
        if len(history) <= HISTORY_ROWS_AT_ONCE:
            everything = np.arange(len(history))
            posterior = history.derived(self._model, lambda: self._filter(history, everything))
            yield np.arange(len(past.start)), posterior, past.start, past.stop
            return
        starts, person = np.unique(past.start, return_inverse=True)
        stops = starts.copy()
        np.maximum.at(stops, person, past.stop)
        batch = np.cumsum(stops - starts) // HISTORY_ROWS_AT_ONCE
        for number in np.unique(batch):
            members, chosen = np.flatnonzero(batch[person] == number), batch == number
            posterior = self._filter(history, spans(starts[chosen], stops[chosen]))
            yield members, posterior, past.start[members], past.stop[members]

    def _filter(self, history: History, rows: Ints) -> _Filtered:
        assert self._model is not None
        rows = rows[history.rows["task"].is_in(self.tasks).to_numpy()[rows]]
        steps: NodeRows = self._coding.answered(
            history.rows[rows], history.answers[rows], history.option_set[rows], history.option_sets
        )
        steps = replace(steps, row=rows[steps.row])
        who = history.who[steps.row]
        posterior = filter_answers(self._model, steps, who)
        if self._blend is None:
            return posterior, None
        return posterior, self._blend.evidence(self._model, steps, who, posterior.log_loss)


class _LatentPeople(Players):
    """Each player is one latent person, drawn from their key and kept."""

    def __init__(self, proxy: Latent, keys: Keys) -> None:
        super().__init__(proxy)
        self._latent, self._keys = proxy, keys
        self._began_in = np.zeros_like(keys)
        self._new = np.ones(len(keys), dtype=np.bool_)

    def act(self, situations: Situations) -> Answers:
        assert situations.seats is not None
        assert situations.keys is not None
        seats = situations.seats
        new = self._new[seats]
        self._began_in[seats[new]] = exact_keys(situations.rows, "condition")[new]
        self._new[seats] = False
        chances = self._latent.given_people(situations, self._keys[seats], self._began_in[seats])
        return Answers(pick(chances, uniform(situations.keys)))


def _batches(rows: int, tree: ChoiceTree) -> list[Ints]:
    return np.array_split(np.arange(rows), min(rows, 1 + rows * len(tree) // STEPS_AT_ONCE))


def _of_options(chances: Floats, tree: ChoiceTree) -> Floats:
    product = tree.probabilities(chances)
    product += LAPSE / product.shape[1]
    return np.asarray(product / product.sum(axis=1, keepdims=True))


def _normal(keys: Keys) -> Floats:
    return np.asarray(ndtri(uniform(keys).clip(1e-12)))
