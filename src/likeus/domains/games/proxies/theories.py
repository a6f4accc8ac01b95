"""The two textbook accounts of play, as proxies: the baselines that a referee will ask for.

Both are selfish and risk-neutral, and neither learns. Precision is per unit of a move's stakes,
the range of all that it may pay anyone.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from likeus.core.arrays import Floats, groups_of
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.core.options import number_in
from likeus.core.proxy import NeedsData, Proxy, ProxyRequest
from likeus.core.seeding import generator
from likeus.core.situations import Situations
from likeus.domains.games.minds.lookahead import RANDOM, Belief, Lookahead
from likeus.domains.games.minds.placing import InfoSetIndex
from likeus.domains.games.minds.prospects import softmax
from likeus.domains.games.minds.views import InfoSet

LEVELS = 4
MOST_FITTED = 150
"""Of more problems than this, a fit uses a random sample."""
MOST_PRECISION, MOST_STEPS, SETTLED, UNSETTLED = 200.0, 3_000, 1e-4, 0.05


class _Theory(Proxy):
    names: ClassVar[tuple[str, ...]]
    shipped: ClassVar[tuple[float, ...]]
    """Fitted by scripts/fit_games.py, on the training games of the matrix data sets."""
    unfitted: ClassVar[tuple[float, ...]]
    bounds: ClassVar[tuple[tuple[float, float], ...]]

    def __init__(self, values: Sequence[float] | None = None, seed: int = 0) -> None:
        self.values, self.seed = tuple(map(float, values or self.shipped)), seed
        fits = zip(self.values, self.bounds, strict=False)
        if len(self.values) != len(self.names) or not all(a <= v <= b for v, (a, b) in fits):
            ranges = (
                f"{n} ({a:g} to {b:g})" for n, (a, b) in zip(self.names, self.bounds, strict=True)
            )
            raise InputError(f"After its colon, {self.kind} takes {', '.join(ranges)}.")

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        if request.argument is None:
            return cls(cls.shipped if request.shipped else cls.unfitted, request.seed)
        numbers = (number_in(part.strip()) for part in request.argument.split(","))
        return cls([np.nan if number is None else number for number in numbers], request.seed)

    def belief(self, look: Lookahead) -> Belief:
        """How everyone plays."""
        raise NotImplementedError

    def predict(self, situations: Situations) -> Floats:
        infosets, count = InfoSetIndex(situations.rulebook), len(situations)
        placed = infosets.place(
            situations.rows, np.zeros(count, dtype=np.int64), [situations.options]
        )
        if (placed.infoset < 0).any():
            raise NeedsData(f"{self.kind} plays games, and '{situations.task.label}' is not one.")
        policies = [
            look.cached((self.kind, self.values), lambda: self.belief(look)).policy(look, infoset)  # noqa: B023
            for look, infoset in infosets.listed
        ]
        return np.array(policies)[placed.infoset]

    def fit(self, decisions: Decisions) -> None:
        """By maximum likelihood, with every problem counting alike."""
        from scipy.optimize import minimize

        infosets = InfoSetIndex(decisions.rulebook)
        placed = infosets.place(decisions.rows, decisions.option_set, decisions.option_sets)
        if (placed.infoset < 0).any():
            raise NeedsData(f"{self.kind} can be fitted to games only.")
        problems = []
        for number, rows in groups_of(placed.infoset):
            look, infoset = infosets.listed[number]
            counts = np.bincount(
                decisions.answers[rows], decisions.weights[rows], len(infoset.options)
            )
            problems.append((look.form, infoset, counts / (counts.sum() or 1)))
        some = np.sort(generator(self.seed, self.kind).permutation(len(problems))[:MOST_FITTED])

        def loss(values: Floats) -> float:
            trial, total = type(self)(values.tolist()), 0.0
            looks = {problems[i][0]: Lookahead(problems[i][0]) for i in some}
            beliefs = {form: trial.belief(look) for form, look in looks.items()}
            for form, infoset, shares in (problems[i] for i in some):
                total -= shares @ np.log(beliefs[form].policy(looks[form], infoset) + 1e-9)
            return total / len(some)

        options: dict[str, Any] = {"xatol": 0.02, "fatol": 1e-4, "maxfev": 40 * len(self.values)}
        # SciPy's own first steps are 5% of each value, so a value of 0 would never move.
        steps = np.vstack([np.zeros(len(self.values)), np.diag(self.unfitted)])
        options["initial_simplex"] = self.values + steps
        best = minimize(
            loss, self.values, method="Nelder-Mead", bounds=self.bounds, options=options
        )
        self.values = tuple(best.x.tolist())

    def summary(self) -> list[str]:
        return [f"{name}: {value:.3g}" for name, value in zip(self.names, self.values, strict=True)]

    def state(self) -> dict[str, Any]:
        return {"values": list(self.values)}

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        return cls(state["values"], request.seed)


class Hierarchy(_Theory):
    """The quantal cognitive hierarchy with a spike at level 0 (Wright and Leyton-Brown 2017)."""

    kind = "hierarchy"
    names = ("precision", "depth", "spike")
    shipped, unfitted = (10.4, 1.33, 0.0), (10.0, 1.5, 0.1)
    bounds = ((0, MOST_PRECISION), (0, 10), (0, 1))

    def belief(self, look: Lookahead) -> Belief:
        precision, depth, spike = self.values
        shares = np.cumprod([1, *(depth / np.arange(1, LEVELS + 1))])
        shares = (1 - spike) * shares / shares.sum()
        shares[0] += spike
        below: Belief = RANDOM
        for level in range(1, LEVELS + 1):
            below = _UpTo(below, precision, shares[level] / shares[: level + 1].sum())
        return below


class _UpTo(Belief):
    """All levels up to one, which replies to those below it and is this share of them all."""

    aims = True

    def __init__(self, below: Belief, precision: float, share: float) -> None:
        self.below, self.precision, self.share = below, precision, share

    def policy(self, look: Lookahead, infoset: InfoSet) -> Floats:
        def blend() -> Floats:
            reply = softmax(self.precision * _payoffs(look, infoset, self.below))
            return self.share * reply + (1 - self.share) * self.below.policy(look, infoset)

        return look.cached((self, infoset), blend)


class Equilibrium(_Theory):
    """The logit equilibrium (McKelvey and Palfrey 1995), which nears Nash's as precision grows."""

    kind = "equilibrium"
    names = ("precision",)
    shipped, unfitted = (3.11,), (5.0,)
    bounds = ((0, MOST_PRECISION),)

    def belief(self, look: Lookahead) -> Belief:
        """From random play, by small extragradient steps, which do not circle a mixed one."""
        infosets = [
            infoset
            for point in look.form.points
            for infoset in look.infosets.representatives(point)
        ]
        (precision,) = self.values
        odds = {infoset: np.zeros(len(infoset.options)) for infoset in infosets}
        rate, gap = 1 / (1 + precision / 2), 0.0
        for _ in range(min(MOST_STEPS, round(40 / rate))):
            replies = _Logit(odds, precision).replies(look)
            gap = max(np.abs(softmax(replies[n]) - softmax(odds[n])).sum() / 2 for n in infosets)
            if gap < SETTLED:
                break
            ahead = {n: odds[n] + rate * (replies[n] - odds[n]) for n in infosets}
            replies = _Logit(ahead, precision).replies(look)
            odds = {n: odds[n] + rate * (replies[n] - odds[n]) for n in infosets}
        if gap > UNSETTLED:
            raise InputError(
                f"No logit equilibrium of '{look.game.label}' was found at precision "
                f"{precision:g}. Try a lower one, as in equilibrium:{precision / 2:g}."
            )
        return _Logit(odds, precision)


class _Logit(Belief):
    aims = True

    def __init__(self, odds: dict[InfoSet, Floats], precision: float) -> None:
        self.odds, self.precision = odds, precision

    def policy(self, look: Lookahead, infoset: InfoSet) -> Floats:
        known = self.odds.get(infoset)
        return softmax(self.precision * _payoffs(look, infoset, self) if known is None else known)

    def replies(self, look: Lookahead) -> dict[InfoSet, Floats]:
        replies = {infoset: self.precision * _payoffs(look, infoset, self) for infoset in self.odds}
        look.forget(self)
        return replies


def _payoffs(look: Lookahead, infoset: InfoSet, belief: Belief) -> Floats:
    def expected(belief: Belief) -> Floats:
        seen = look.prospects(infoset, belief, belief)
        return seen.mean(seen.own)

    stakes = look.cached(
        ("stakes", infoset), lambda: look.prospects(infoset, look.any_play, look.any_play).stakes
    )
    if look.infosets.needs_no_belief(infoset):
        return look.cached(("payoffs", infoset), lambda: expected(RANDOM)) / stakes
    return expected(belief) / stakes
