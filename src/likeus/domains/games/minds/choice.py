"""From cues and parameters to the chance of each option.

`xp` is NumPy in use and torch in the fitting script, so that both run this one formula.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from likeus.domains.games.minds.blocks import CueBlock
from likeus.domains.games.minds.cues import (
    BIASES,
    HISTORY_BIASES,
    HISTORY_UTILITIES,
    INITIAL_BIASES,
    INITIAL_UTILITIES,
    OUTCOME_UTILITIES,
    PRECISIONS,
)
from likeus.domains.games.minds.mechanisms import TERMS

PARAMETERS = tuple(term.parameter for term in TERMS)
_PLACE = {parameter.name: place for place, parameter in enumerate(PARAMETERS)}
Array = Any
Dot = Callable[[Array, Array | None, Array], Array]
"""From cues, the row of them that each context has (or its own), and weights by mind, to a sum
by context, option and mind."""


@dataclass(frozen=True)
class CueWeights:
    """By mind and cue."""

    utility: Array
    initial_bias: Array
    bias: Array
    precision: Array
    history_utility: Array
    hindsight: Array
    history_bias: Array
    learning: Array
    lapse: Array

    @classmethod
    def of(cls, xp: Any, minds: Array) -> "CueWeights":
        def named(name: str) -> Array:
            return minds[:, _PLACE[name], None]

        def of(terms: Any) -> Array:
            return minds[:, [_PLACE[term.parameter.name] for term in terms]]

        def join(*parts: Array) -> Array:
            return xp.concatenate(parts, axis=1)

        def times_utilities(shares: Array) -> Array:
            return (shares[:, :, None] * utilities[:, None, :]).reshape(len(minds), -1)

        depth, one = named("depth"), xp.ones_like(named("depth"))
        utilities = join(one, of(OUTCOME_UTILITIES))
        beliefs = join(one, named("empathy"), depth, depth**2 / 2, named("faith"))
        return cls(
            join(
                times_utilities(beliefs / beliefs.sum(axis=1, keepdims=True)), of(INITIAL_UTILITIES)
            ),
            of(INITIAL_BIASES),
            of(BIASES),
            join(xp.log(named("precision")), of(PRECISIONS)),
            of(HISTORY_UTILITIES),
            times_utilities(join(named("recency"), 1 - named("recency"))),
            of(HISTORY_BIASES),
            named("learning"),
            named("lapse"),
        )


def for_all(cues: Array, rows: Array | None, weights: Array) -> Array:
    """Every mind in every context."""
    sums = (cues.reshape(-1, cues.shape[2]) @ weights.T).reshape(*cues.shape[:2], -1)
    return sums if rows is None else sums[rows]


class CueSums(NamedTuple):
    """Cues times weights, by context, option and mind. Some are None if nothing is remembered."""

    utility: Array
    initial_bias: Array
    bias: Array
    precision: Array
    history_utility: Array
    hindsight: Array | None
    history_bias: Array | None
    learning: Array | None
    lapse: Array


def chances(xp: Any, block: CueBlock, weights: CueWeights, dot: Dot = for_all) -> Array:
    """By context, option and mind."""

    def recalled(cues: Array, on: Array) -> Array | None:
        return None if block.hindsight is None else dot(cues, None, on)

    sums = CueSums(
        dot(block.utility, block.infoset, weights.utility),
        dot(block.initial_bias, block.infoset, weights.initial_bias),
        dot(block.bias, block.infoset, weights.bias),
        dot(block.precision, block.infoset, weights.precision),
        dot(block.history_utility, None, weights.history_utility),
        recalled(block.hindsight, weights.hindsight),
        recalled(block.history_bias, weights.history_bias),
        recalled(block.evidence, weights.learning),
        dot(xp.ones_like(block.evidence), None, weights.lapse),
    )
    return combined(xp, sums)


def combined(xp: Any, sums: CueSums) -> Array:
    utility, odds, lapse = sums.utility, sums.initial_bias, sums.lapse
    if sums.learning is not None:
        fresh = 1 / (1 + sums.learning)
        utility = sums.hindsight + fresh * (utility - sums.hindsight)
        odds = fresh * odds + sums.history_bias
    odds = odds + sums.bias + xp.exp(sums.precision) * (utility + sums.history_utility)
    raised = xp.exp(xp.clip(odds - xp.amax(odds, axis=1, keepdims=True), -40, None))
    return raised * ((1 - lapse) / raised.sum(axis=1, keepdims=True)) + lapse / raised.shape[1]
