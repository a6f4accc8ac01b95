"""Levels of reasoning, in Poisson proportions (Camerer, Ho and Chong 2004).

The plain terms blend the kinds of player in `beliefs`. The biases are for those who work out an
exact reply and keep to it (Costa-Gomes and Crawford 2006).
"""

import numpy as np

from likeus.core.arrays import Floats
from likeus.domains.games.minds.moment import Moment
from likeus.domains.games.minds.prospects import best_of
from likeus.domains.games.minds.terms import (
    Coefficient,
    InitialBias,
    InitialUtility,
    strength,
    trait,
)


def _reply_to(moment: Moment, belief: int) -> Floats:
    seen = moment.prospects[belief]
    return moment.calculating * moment.standing_out * best_of(seen.mean(seen.own))


def _puzzle(moment: Moment) -> float:
    return (1 - moment.decisive - moment.aimed) * moment.calculating


def _followed(moment: Moment) -> Floats:
    """Own payoff if the others reply to each option as is best for them."""
    own, other = moment.by_case(moment.cases.own), moment.by_case(moment.cases.other)
    replies = other >= other.max(axis=1, keepdims=True) - 1e-9
    return moment.cases.between((own * replies).sum(axis=1) / replies.sum(axis=1))


def _regrets(moment: Moment) -> Floats:
    own = moment.by_case(moment.cases.own)
    return np.asarray(own.max(axis=0) - own)


def _stable(moment: Moment) -> Floats:
    """Own payoff, above the worst, in the best pure equilibrium that each option is part of."""
    own, other = moment.by_case(moment.cases.own), moment.by_case(moment.cases.other)
    mutual = (_regrets(moment) < 1e-9) & (other >= other.max(axis=1, keepdims=True) - 1e-9)
    pair = moment.strategic * (moment.others == 1)
    return pair * moment.cases.between((mutual * (own - own.min() + 1e-6)).max(axis=1))


TERMS = (
    Coefficient(strength("depth", -0.7, 1, "unstrategic", "steps ahead of others")),
    Coefficient(
        strength("empathy", -0.7, 1, "blind to what tempts others", "alive to what tempts others")
    ),
    Coefficient(strength("faith", -0.7, 1, "one to expect no fairness", "one to expect fairness")),
    InitialBias(
        trait("first_step", 0.1, 0.4, "loose about a first step", "exact about a first step"),
        lambda m: m.strategic * _reply_to(m, 0),
    ),
    InitialBias(
        trait("second_step", 0, 0.4, "loose about a second step", "exact about a second step"),
        lambda m: m.strategic * _reply_to(m, 2),
    ),
    InitialBias(
        trait("maximising", 0.2, 0.5, "content with less than the most", "set on the most"),
        lambda m: (1 - m.strategic - m.aimed) * _reply_to(m, 0),
    ),
    InitialBias(
        trait("equilibrium", 0, 0.4, "blind to equilibrium", "drawn to equilibrium"),
        lambda m: m.calculating * m.standing_out * np.sign(_stable(m)),
    ),
    InitialUtility(
        trait("selection", 0, 0.2, "content with any equilibrium", "after the best one"), _stable
    ),
    # Colman and Bacharach (1997): choose as if the others could see it.
    InitialUtility(
        trait("leadership", 0, 0.2, "one to follow", "one to expect others to follow"),
        lambda m: m.strategic * (_followed(m) - m.usual),
    ),
    # Loomes and Sugden (1982).
    InitialUtility(
        trait("regret", 0, 0.2, "free of regret", "anxious not to regret"),
        lambda m: (
            (m.aimed - 1) * m.cases.between(_regrets(m).max(axis=1) - _regrets(m).mean(axis=1))
        ),
    ),
    InitialBias(
        trait("tallying", 0.3, 0.7, "heedless of what wins most often", "drawn to frequent wins"),
        lambda m: _puzzle(m) * m.cases.between((_regrets(m) < 1e-9).mean(axis=1)),
    ),
    InitialBias(
        trait("vigilance", 0.3, 0.7, "blind to dominance", "quick to see dominance"),
        lambda m: -_puzzle(m) * m.standing_out * m.dominated,
    ),
)
