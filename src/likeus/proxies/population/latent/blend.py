"""How far to trust the types beside the factors: overall, and then for each person."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.seeding import keyed, pick, uniform
from likeus.proxies.population.latent.coding import Probes
from likeus.proxies.population.latent.model import Model, checked
from likeus.proxies.population.latent.sizing import LEAST_GAIN, Trial
from likeus.proxies.population.latent.twin import follow
from likeus.proxies.population.latent.types import Types

SHARES = (0.1, 0.25, 0.5, 0.75, 0.95)
EAGERNESS = 0.2
"""How fast a person's answers move trust to whichever predicted them better. Bayes would be 1."""


@dataclass(frozen=True, eq=False)
class Trace:
    """After each probe, and last before any: log likelihoods, and the types' lead over factors."""

    evidence: Floats
    lead: Floats


@dataclass(frozen=True, eq=False)
class Blend:
    types: Types
    sortings: Floats
    """The weight of each way of sorting people."""
    share: float
    played: int
    """The sorting that simulated people are drawn from, or -1 where factors did better.

    One model plays, since an average of models that each hold part of a correlation weakens it.
    """
    saving: float
    """The share of the held-out log loss that the types saved."""

    @classmethod
    def choose(
        cls, types: Types, trials: Sequence[tuple[Trial, Model]], seed: int
    ) -> "Blend | None":
        """None unless types help with held-out people."""
        by_sorting, by_factors, people = [], [], []
        for number, (trial, model) in enumerate(trials):
            train = trial.sample
            fitted = Types.fit(train.probes, train.who, model.base(train.probes), seed, types.sizes)
            if fitted is None:
                return None
            by_sorting.append(_by_sorting(fitted, model, trial.test, trial.who)[0])
            by_factors.append(np.exp(-follow(model, trial.test, trial.who).surprise))
            people.append(trial.who + (number << 40))
        chances, plain, who = map(np.concatenate, (by_sorting, by_factors, people))
        sortings = np.full(len(types.sizes), 1 / len(types.sizes))
        for _ in range(150):
            sortings *= (chances / (chances @ sortings)[:, None]).mean(axis=0)
        typed = chances @ sortings
        gains = np.log(typed / plain)
        trust = expit(logit(SHARES) + EAGERNESS * (_running(gains, who) - gains)[:, None])
        losses = -np.log(trust * typed[:, None] + (1 - trust) * plain[:, None]).mean(axis=0)
        alone, without = -np.log(chances).mean(axis=0), -np.log(plain).mean()
        if losses.min() >= without * (1 - LEAST_GAIN):
            return None
        played = int(alone.argmin()) if alone.min() < without * (1 - LEAST_GAIN) else -1
        saving = float(1 - losses.min() / without)
        return cls(types, sortings, SHARES[losses.argmin()], played, saving)

    def trace(self, model: Model, probes: Probes, who: Ints, surprise: Floats) -> Trace:
        chances, evidence = _by_sorting(self.types, model, probes, who)
        lead = _running(np.log(chances @ self.sortings) + surprise, who)
        return Trace(np.vstack([evidence, np.zeros(evidence.shape[1])]), np.append(lead, 0))

    def twin(self, asked: Probes, trace: Trace, now: Ints, base: Floats, plain: Floats) -> Floats:
        """The factors' probabilities, `plain`, blended with the types' as of probes `now`."""
        weights = self.types.beliefs(asked.condition, asked.traits, trace.evidence[now])
        typed = self.types.chances(asked, weights * self.sortings.repeat(self.types.sizes), base)
        trust = expit(logit(self.share) + EAGERNESS * trace.lead[now])[:, None]
        return np.asarray(trust * typed + (1 - trust) * plain)

    def play(self, asked: Probes, keys: Keys, began_in: Keys, base: Floats) -> Floats:
        """The probabilities of the type that each probe's key stands for."""
        sizes = self.types.sizes
        first = sizes[: self.played].sum()
        shares = self.types.beliefs(began_in, asked.traits)[:, first : first + sizes[self.played]]
        weights = np.zeros((len(asked), sizes.sum()))
        weights[np.arange(len(asked)), first + pick(shares, uniform(keyed(keys, "type")))] = 1
        return self.types.chances(asked, weights, base)

    def state(self) -> dict[str, Any]:
        return {**vars(self), "types": self.types.state()}

    @classmethod
    def restore(cls, state: dict[str, Any], traits: int) -> "Blend":
        types = Types.restore(state["types"], traits)
        sortings = checked(state["sortings"], np.float64, len(types.sizes))
        share, played = float(state["share"]), int(state["played"])
        is_weights = sortings.min() >= 0 and abs(sortings.sum() - 1) < 1e-6
        if not (is_weights and 0 < share < 1 and -1 <= played < len(sortings)):
            raise ValueError("its weights are out of range")
        return cls(types, sortings, share, played, float(state["saving"]))


def _by_sorting(types: Types, model: Model, probes: Probes, who: Ints) -> tuple[Floats, Floats]:
    """Each answer's chance under each sorting, given the earlier ones; and the evidence after."""
    likelihoods = types.likelihoods(probes, model.base(probes))
    logs = np.log(likelihoods)
    evidence = _running(logs, who)
    weighted = types.beliefs(probes.condition, probes.traits, evidence - logs) * likelihoods
    return np.add.reduceat(weighted, np.cumsum(types.sizes) - types.sizes, axis=1), evidence


def _running(values: Floats, who: Ints) -> Floats:
    """For each row, the sum of the same person's rows up to and with it. `who` ascends."""
    sums = np.cumsum(values, axis=0)
    first = np.searchsorted(who, who)
    return np.asarray(sums - sums[first] + values[first])
