"""Weights for a mixture of proxies, from the chances that each gave to held-out answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from likeus.core.arrays import Bools, Floats, Ints
from likeus.proxies.learned.validation import CrossValidation
from likeus.proxies.stack.parts import BASE_RATE, TWIN, UNIFORM
from likeus.stats.mixture import fit_weights

PSEUDO_ANSWERS = 5.0
"""How many answers the starting weights are worth."""
STARTING_WEIGHT = {UNIFORM: 0.1, BASE_RATE: 0.3, TWIN: 3.0}
"""Others start at 1. The twin has already learned from the answers that the base rate counts."""
TRIVIAL = (UNIFORM, BASE_RATE)
FEW_PEOPLE = 100
CAUTION = 15.0
"""How much stronger the prior is where the twin rests on a theory, and the rest on few people."""
SHORT_HISTORY = 30
"""Caution fades as people give more answers than this, since each then tests the parts well."""
CLEAR_LEAD = 3.0
"""Caution fades once a part leads the twin by so many standard errors."""
FIRM_LEAD = 2.0
MOST_QUESTIONS = 20_000


def design_effect(values: Floats, who: Ints) -> float:
    """How many of one person's answers say as much as one independent answer. A row per measure."""
    gaps = values - values.mean(axis=1, keepdims=True)
    by_person = sum((np.bincount(who, row) ** 2).sum() for row in gaps)
    return max(1.0, float(by_person / ((gaps**2).sum() + 1e-12)))


def clearest_lead(gains: Floats, who: Ints) -> float:
    """The largest mean gain of any row, in standard errors over people."""
    person = np.unique(who, return_inverse=True)[1]
    totals = np.array([np.bincount(person, row) for row in gains])
    errors = totals.std(axis=1) + 1e-9
    return float((totals.mean(axis=1) / errors).max() * np.sqrt(totals.shape[1] - 1))


@dataclass(frozen=True, eq=False)
class HeldOutChances:
    """Each part's chances for the held-out cases that all of them were asked."""

    cv: CrossValidation
    names: list[str]
    chances: Floats
    tested: Bools

    @classmethod
    def of(cls, cv: CrossValidation, chances: dict[str, Floats]) -> Self:
        table = np.maximum(np.array(list(chances.values())), 1e-12)
        return cls(cv, list(chances), table, ~np.isnan(table).any(axis=0))

    def weights(
        self, among: Bools, without: str | None = None, near: Floats | None = None
    ) -> Floats:
        """`near` are weights found on other questions. The models start from their shares there."""
        start = np.array([STARTING_WEIGHT.get(n, 1.0) * (n != without) for n in self.names])
        models = np.array([name not in TRIVIAL for name in self.names]) & (start > 0)
        if near is not None:
            start[models] = start[models].sum() * near[models] / near[models].sum()
        questions = np.flatnonzero(among & self.tested)
        questions = questions[:: len(questions) // MOST_QUESTIONS + 1]
        counts = self.cv.decisions.weights[self.cv.rows[questions]]
        prior = PSEUDO_ANSWERS * start / start.sum()
        chances, who = self.chances[:, questions], self.cv.unit[self.cv.rows[questions]]
        weights = _most_likely(chances, counts, prior)
        people = len(np.unique(self.cv.unit))
        if people >= FEW_PEOPLE or not len(questions) or not models.any():
            return weights
        # Many answers from a few people say less than their number about who predicts best.
        shares = chances[models] / np.einsum("p,pa->a", weights, chances)
        strength = design_effect(shares - shares.mean(axis=0), who)
        if self._has_minds:
            gains = np.log(chances[models] / chances[self.names.index(TWIN)])
            caution = CAUTION * (1 - people / FEW_PEOPLE)
            caution *= min(1.0, SHORT_HISTORY * people / len(self.cv.unit))
            strength *= max(1.0, caution / max(1.0, clearest_lead(gains, who) / CLEAR_LEAD) ** 2)
        return _most_likely(chances, counts, np.where(models, strength, 1) * prior)

    @cached_property
    def _has_minds(self) -> bool:
        decisions = self.cv.decisions
        return any(decisions.rulebook.task(name).minds for name in decisions.rows["task"].unique())

    def mixed(self, weights: Floats) -> Floats:
        return np.asarray(np.einsum("p,pa->a", weights, self.chances))

    def gains_from(self, name: str) -> bool:
        usual = ~self.cv.is_kind("new")
        with_it, without = (
            self.cv.log_loss(self.mixed(self.weights(usual, left_out)), self.tested)
            for left_out in (None, name)
        )
        return with_it < without

    def clearly_beats(self, other: Self) -> bool:
        """With each one's own weights. Some gain comes from fitting those alone."""
        usual = ~self.cv.is_kind("new")
        mine, theirs = (stack.mixed(stack.weights(usual)) for stack in (self, other))
        who = self.cv.unit[self.cv.rows[self.tested]]
        return clearest_lead(np.log(mine / theirs)[None, self.tested], who) > FIRM_LEAD

    def report(self, weights: Floats, among: Bools) -> list[str]:
        """What each part added, as a table. `among` are the questions behind the weights."""
        cv = self.cv
        shown = among & cv.is_kind("next") & self.tested
        together = cv.log_loss(self.mixed(weights), shown)
        width = max(map(len, self.names))
        lines = [
            "Log loss of the next answer in cross-validation, in nats (lower is better):",
            f"  {'part':<{width}}  weight   alone  all but it",
        ]
        for name, weight, chances in zip(self.names, weights, self.chances, strict=True):
            rest = cv.log_loss(self.mixed(self.weights(among, without=name)), shown)
            alone = cv.log_loss(chances, shown)
            lines.append(f"  {name:<{width}}  {weight:6.0%}  {alone:6.3f}  {rest:10.3f}")
        return [*lines, f"  {'together':<{width}}  {1:6.0%}  {together:6.3f}"]


def _most_likely(chances: Floats, counts: Floats, prior: Floats) -> Floats:
    """`chances` is parts x answers. A part with no pseudo-counts in `prior` gets no weight."""
    used = prior > 0
    found, start = np.zeros(len(used)), prior[used] / prior.sum()
    found[used] = fit_weights(np.log(chances[used].T), counts, start, pseudo_counts=prior[used])
    return found
