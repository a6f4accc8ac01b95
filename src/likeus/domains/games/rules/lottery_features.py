"""What theories of risky choice say of a pair of lotteries, as features for learned proxies.

The ideas are those of cumulative prospect theory (Tversky and Kahneman 1992) and of the sampling
tools in BEAST (Erev, Ert, Plonsky, Cohen and Cohen 2017). Nothing here is fitted.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, distinct_rows, numbers_in

_LUCK = (np.arange(200) + 0.5) / 200
_PROSPECTS = ((0.88, 0.65, 2.25), (0.5, 1.0, 1.0), (0.8, 0.6, 1.0), (0.25, 0.8, 1.0))
"""The power of the value function, the curvature of probability weights, and loss aversion."""


@dataclass(frozen=True)
class Gambles:
    """Payoffs in rising order, filled out to one width with the top payoff at no chance."""

    chances: Floats
    payoffs: Floats

    @classmethod
    def read(cls, texts: Iterable[str]) -> Self:
        """From JSON lists of [probability, payoff] pairs."""
        listed = [sorted((x, p) for p, x in json.loads(text) if p > 0) for text in texts]
        width = max(map(len, listed))
        table = np.array([pairs + [(pairs[-1][0], 0)] * (width - len(pairs)) for pairs in listed])
        return cls(table[:, :, 1].astype(np.float64), table[:, :, 0].astype(np.float64))

    def evened(self, where: Floats | float = 1.0) -> "Gambles":
        """With every possible payoff equally likely."""
        even = (self.chances > 0) / (self.chances > 0).sum(axis=1, keepdims=True)
        return Gambles(np.where(np.reshape(where, (-1, 1)) > 0, even, self.chances), self.payoffs)

    def mean(self, values: Floats) -> Floats:
        return np.asarray((self.chances * values).sum(axis=1))

    def by_luck(self) -> Floats:
        """The payoff at each level of luck, from worst to best."""
        passed = (np.cumsum(self.chances, axis=1)[:, None, :-1] <= _LUCK[:, None]).sum(axis=2)
        return np.take_along_axis(self.payoffs, passed, axis=1)

    def shape(self) -> dict[str, Floats]:
        mean = self.mean(self.payoffs)
        gaps = self.payoffs - mean[:, None]
        spread = np.sqrt(self.mean(gaps**2))
        likeliest = self.payoffs[np.arange(len(mean)), self.chances.argmax(axis=1)]
        return {
            "mean": _felt(mean),
            "spread": _felt(spread),
            "skew": _felt(self.mean(gaps**3) / (spread + 1e-6) ** 3),
            "worst": _felt(self.payoffs[:, 0]),
            "best": _felt(self.payoffs[:, -1]),
            "likeliest": _felt(likeliest),
            "mean loss": _felt(self.mean(np.minimum(self.payoffs, 0))),
            "entropy": -self.mean(np.log(self.chances + 1e-12)),
            "top chance": self.chances.max(axis=1),
            "chance of gain": self.mean(np.where(self.payoffs > 0, 1.0, 0.0)),
            "chance of nothing": self.mean(np.where(self.payoffs == 0, 1.0, 0.0)),
            "share of losses": self.evened().mean(np.where(self.payoffs < 0, 1.0, 0.0)),
        }

    def prospect(self, power: float, curvature: float, loss_aversion: float) -> Floats:
        def weight(chance: Floats) -> Floats:
            p = np.clip(chance.round(9), 0, 1)
            return np.asarray(
                p**curvature / (p**curvature + (1 - p) ** curvature) ** (1 / curvature)
            )

        at_most = np.cumsum(self.chances, axis=1)
        below = at_most - self.chances
        gains = weight(1 - below) - weight(1 - at_most)
        losses = -loss_aversion * (weight(at_most) - weight(below))
        felt = np.where(self.payoffs >= 0, gains, losses) * np.abs(self.payoffs) ** power
        return np.asarray(felt.sum(axis=1))


def lottery_features(rows: pl.DataFrame, a: str, b: str, ambiguous: bool) -> pl.DataFrame:
    """How B compares with A in each row. The arguments stand in for what a row does not state."""
    stated = pl.DataFrame(
        {
            "hidden": numbers_in(rows, "seen_ambiguous", float(ambiguous)),
            "correlation": numbers_in(rows, "seen_correlation", 0),
        }
    ).with_columns(
        (rows[column].fill_null(default) if column in rows else pl.lit(default)).alias(column)
        for column, default in (("seen_a", a), ("seen_b", b))
    )
    pairs, pair_of_row = distinct_rows(stated, stated.columns)
    hidden = pairs["hidden"].to_numpy()
    first, second = Gambles.read(pairs["seen_a"]), Gambles.read(pairs["seen_b"]).evened(hidden)
    found = _comparisons(first, second, hidden, pairs["correlation"].to_numpy())
    found = chain(found, _shapes(first, second), _meetings(first, second))
    return pl.DataFrame({name: values.round(9) for name, values in found})[pair_of_row]


def _comparisons(
    a: Gambles, b: Gambles, hidden: Floats, correlation: Floats
) -> Iterator[tuple[str, Floats]]:
    from scipy.special import ndtr

    worst, best = (a.payoffs[:, 0], b.payoffs[:, 0]), (a.payoffs[:, -1], b.payoffs[:, -1])
    span = np.maximum(*best) - np.minimum(*worst) + 1e-6
    size = np.maximum(np.abs(np.maximum(*best)), np.abs(np.minimum(*worst))) + 1e-6
    lucky_a, lucky_b = a.by_luck(), b.by_luck()
    gap, even_gap = lucky_b - lucky_a, b.evened().by_luck() - a.evened().by_luck()
    sign_gap = (np.sign(lucky_b) - np.sign(lucky_a)) * span[:, None]
    mean_gap = b.mean(b.payoffs) - a.mean(a.payoffs)
    wary_gap = mean_gap - 0.3 * hidden * (b.mean(b.payoffs) - worst[1])
    distance = np.abs(gap).mean(axis=1) + 1e-6
    yield "gap over span", wary_gap / span
    yield "gap over size", wary_gap / size
    yield "gap over distance", np.clip(mean_gap / distance, -1, 1)
    yield "gap over spread", np.tanh(wary_gap / (gap.std(axis=1) + 1e-6))
    yield "gap squashed", np.tanh(wary_gap / 5)
    yield "worst gap", (worst[1] - worst[0]) / span
    yield "best gap", (best[1] - best[0]) / span
    yield "worst ratio", (worst[1] - worst[0]) / (np.abs(worst[0]) + np.abs(worst[1]) + 1e-6)
    yield "best ratio", (best[1] - best[0]) / (np.abs(best[0]) + np.abs(best[1]) + 1e-6)
    yield "worst sign", np.sign(worst[1]) - np.sign(worst[0])
    yield "safe from loss", (worst[1] >= 0) * 1.0 - (worst[0] >= 0)
    yield "best sign", np.sign(best[1]) - np.sign(best[0])
    yield "median gap", np.median(gap, axis=1) / span
    for place in (10, 50, 150, 190):
        yield f"gap at luck {place}", _felt(gap[:, place])
    yield "spread gap", (lucky_b.std(axis=1) - lucky_a.std(axis=1)) / span
    yield "span", np.log(span)
    yield "level", (a.mean(a.payoffs) + b.mean(b.payoffs)) / size
    yield "dominance", (gap.min(axis=1) >= 0) * 1.0 - (gap.max(axis=1) <= 0)
    yield "sure dominance", (worst[1] >= best[0]) * 1.0 - (worst[0] >= best[1])
    yield "certainty", (worst[1] == best[1]) * 1.0 - (worst[0] == best[0])
    apart = np.sign(b.payoffs[:, None, :] - a.payoffs[:, :, None])
    independent = a.mean((b.chances[:, None, :] * apart).sum(axis=2))
    together = np.sign(gap).mean(axis=1)
    opposed = np.sign(lucky_b[:, ::-1] - lucky_a).mean(axis=1)
    yield "ahead", np.select([correlation > 0, correlation < 0], [together, opposed], independent)
    tools = {"luck": gap, "even": even_gap, "sign": sign_gap}
    for name, drawn in tools.items():
        yield f"{name} gap", drawn.mean(axis=1) / span
        yield f"{name} ahead", np.sign(drawn).mean(axis=1)
    tools["worst"] = (worst[1] - worst[0])[:, None]
    for name, drawn in tools.items():
        yield f"{name} vote", ndtr((wary_gap[:, None] + drawn) / 5).mean(axis=1)
    for place, (power, curvature, aversion) in enumerate(_PROSPECTS):
        felt = b.prospect(power, curvature, aversion) - a.prospect(power, curvature, aversion)
        yield f"prospect {place}", felt / size**power
        yield f"prospect {place} squashed", np.tanh(felt / np.sqrt(distance**power + 1))


def _shapes(a: Gambles, b: Gambles) -> Iterator[tuple[str, Floats]]:
    for (name, of_a), of_b in zip(a.shape().items(), b.shape().values(), strict=True):
        yield f"{name} of A", of_a
        yield f"{name} of B", of_b
        yield f"{name}, B less A", of_b - of_a


def _meetings(a: Gambles, b: Gambles) -> Iterator[tuple[str, Floats]]:
    """Each payoff of B against each of A, for people who heed the odds fully, partly or not."""
    x, y = a.payoffs[:, :, None], b.payoffs[:, None, :]
    both = a.chances[:, :, None] * b.chances[:, None, :]
    feelings = {
        "small lead": np.tanh((y - x) / 2),
        "large lead": np.tanh((y - x) / 10),
        "relative lead": (y - x) / (np.abs(x) + np.abs(y) + 1),
        "felt lead": _felt(y) - _felt(x),
        "root lead": np.sign(y - x) * np.sqrt(np.abs(y - x)),
    }
    for heed in (1, 0.5, 0):
        weights = (both > 0) * both**heed
        weights /= weights.sum(axis=(1, 2), keepdims=True)
        for name, felt in feelings.items():
            yield f"{name} {heed}", (weights * felt).sum(axis=(1, 2))
        lead, distance = ((weights * gap).sum(axis=(1, 2)) for gap in (y - x, np.abs(y - x)))
        yield f"regret {heed}", lead / (distance + 1e-6)


def _felt(amounts: Floats) -> Floats:
    return np.asarray(np.sign(amounts) * np.log1p(np.abs(amounts)))
