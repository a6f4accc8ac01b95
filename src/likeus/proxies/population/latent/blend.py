"""How far to trust the types beside the factors: overall, and then for each person."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.seeding import keyed, pick, uniform
from likeus.proxies.population.latent.coding import NodeRows
from likeus.proxies.population.latent.model import FactorModel, checked
from likeus.proxies.population.latent.selection import MIN_GAIN, HeldOutFold
from likeus.proxies.population.latent.twin import filter_answers
from likeus.proxies.population.latent.types import Types
from likeus.stats.mixture import fit_weights

SHARES = (0.1, 0.25, 0.5, 0.75, 0.95)
TEMPERING = 0.2
"""How fast a person's answers move trust to whichever predicted them better. Bayes would be 1."""


@dataclass(frozen=True, eq=False)
class TypeEvidence:
    """After each step, and last before any: log likelihoods, and the types' lead over factors."""

    log_likelihood: Floats
    lead: Floats


@dataclass(frozen=True, eq=False)
class TypeBlend:
    types: Types
    sortings: Floats
    """The weight of each partition of people into types."""
    share: float
    played: int
    """The partition that simulated people are drawn from, or -1 where factors did better.

    One model plays, since an average of models that each hold part of a correlation weakens it.
    """
    saving: float
    """The share of the held-out log loss that the types saved."""

    @classmethod
    def choose(
        cls, types: Types, folds: Sequence[tuple[HeldOutFold, FactorModel]], seed: int
    ) -> "TypeBlend | None":
        """None unless types help with held-out people."""
        by_partition, by_factors, people = [], [], []
        for number, (fold, model) in enumerate(folds):
            train = fold.sample
            fitted = Types.fit(train.steps, train.who, model.base(train.steps), seed, types.sizes)
            if fitted is None:
                return None
            by_partition.append(_by_partition(fitted, model, fold.test, fold.who)[0])
            by_factors.append(np.exp(-filter_answers(model, fold.test, fold.who).log_loss))
            people.append(fold.who + (number << 40))
        chances, plain, who = map(np.concatenate, (by_partition, by_factors, people))
        sortings = fit_weights(np.log(chances))
        typed = chances @ sortings
        gains = np.log(typed / plain)
        trust = expit(logit(SHARES) + TEMPERING * (_running(gains, who) - gains)[:, None])
        losses = -np.log(trust * typed[:, None] + (1 - trust) * plain[:, None]).mean(axis=0)
        alone, without = -np.log(chances).mean(axis=0), -np.log(plain).mean()
        if losses.min() >= without * (1 - MIN_GAIN):
            return None
        played = int(alone.argmin()) if alone.min() < without * (1 - MIN_GAIN) else -1
        saving = float(1 - losses.min() / without)
        return cls(types, sortings, SHARES[losses.argmin()], played, saving)

    def evidence(
        self, model: FactorModel, steps: NodeRows, who: Ints, log_loss: Floats
    ) -> TypeEvidence:
        chances, total = _by_partition(self.types, model, steps, who)
        lead = _running(np.log(chances @ self.sortings) + log_loss, who)
        return TypeEvidence(np.vstack([total, np.zeros(total.shape[1])]), np.append(lead, 0))

    def twin(
        self, asked: NodeRows, evidence: TypeEvidence, now: Ints, base: Floats, plain: Floats
    ) -> Floats:
        """The factors' probabilities, `plain`, blended with the types' as of steps `now`."""
        weights = self.types.posterior(asked.condition, asked.traits, evidence.log_likelihood[now])
        typed = self.types.chances(asked, weights * self.sortings.repeat(self.types.sizes), base)
        trust = expit(logit(self.share) + TEMPERING * evidence.lead[now])[:, None]
        return np.asarray(trust * typed + (1 - trust) * plain)

    def play(self, asked: NodeRows, keys: Keys, began_in: Keys, base: Floats) -> Floats:
        """The probabilities of the type that each step's key stands for."""
        sizes = self.types.sizes
        first = sizes[: self.played].sum()
        shares = self.types.posterior(began_in, asked.traits)[:, first : first + sizes[self.played]]
        weights = np.zeros((len(asked), sizes.sum()))
        weights[np.arange(len(asked)), first + pick(shares, uniform(keyed(keys, "type")))] = 1
        return self.types.chances(asked, weights, base)

    @classmethod
    def restore(cls, state: dict[str, Any], traits: int) -> "TypeBlend":
        types = Types.restore(state["types"], traits)
        sortings = checked(state["sortings"], np.float64, len(types.sizes))
        share, played = float(state["share"]), int(state["played"])
        is_weights = sortings.min() >= 0 and abs(sortings.sum() - 1) < 1e-6
        if not (is_weights and 0 < share < 1 and -1 <= played < len(sortings)):
            raise ValueError("its weights are out of range")
        return cls(types, sortings, share, played, float(state["saving"]))


def _by_partition(
    types: Types, model: FactorModel, steps: NodeRows, who: Ints
) -> tuple[Floats, Floats]:
    """Each answer's chance under each partition, given the earlier ones; and the evidence after."""
    likelihoods = types.likelihoods(steps, model.base(steps))
    logs = np.log(likelihoods)
    total = _running(logs, who)
    weighted = types.posterior(steps.condition, steps.traits, total - logs) * likelihoods
    return np.add.reduceat(weighted, np.cumsum(types.sizes) - types.sizes, axis=1), total


def _running(values: Floats, who: Ints) -> Floats:
    """For each row, the sum of the same person's rows up to and with it. `who` ascends."""
    sums = np.cumsum(values, axis=0)
    first = np.searchsorted(who, who)
    return np.asarray(sums - sums[first] + values[first])
