"""Preferences over payoffs, from choices that rest on no belief about other players.

Inequity aversion is that of Fehr and Schmidt (1999). Risk aversion is the r of x^(1-r), in the
classes of Holt and Laury (2002), and loss aversion the lambda of Tversky and Kahneman (1992).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from likeus.core.arrays import Floats, Ints
from likeus.core.traits import Evidence, Trait, separation
from likeus.domains.games.minds.lookahead import RANDOM, Lookahead
from likeus.domains.games.minds.prospects import Prospects
from likeus.domains.games.minds.views import InfoSet
from likeus.domains.games.rules.stages import Chance
from likeus.domains.games.traits.choices import Choices, best_options, lapsing, near, on_scale

PRECISIONS = np.array([3_000, 300, 80, 30, 12, 5])
"""Of the logit, per unit of the stakes."""
MISSES = np.array([0.004, 0.015, 0.04, 0.08, 0.15, 0.3])
"""The same kinds of noise on a scale, where a logit would take any amount for indifference."""


@dataclass(frozen=True, eq=False)
class Scale:
    name: str
    grid: Floats
    neutral: float
    """Someone whose choices could not show the trait is taken to have this."""
    cuts: tuple[float, ...]
    types: tuple[str, ...]

    @property
    def origin(self) -> int:
        return int(np.abs(self.grid - self.neutral).argmin())


ALPHA = Scale(
    "alpha",
    np.r_[-0.45, -0.3, -0.2:0.21:0.05, 0.3:1.05:0.1, 1.2, 1.5, 1.8, 2.2, 2.6, 3.1, 3.7, 4.5],
    0,
    (0.25,),
    ("little averse to being behind", "averse to being behind"),
)
BETA = Scale(
    "beta",
    np.r_[-0.5, -0.35, -0.2, -0.1:0.46:0.05, 0.49, 0.51, 0.55, 0.6:0.91:0.1, 0.98],
    0,
    (0.5,),
    ("prefers a lead to an equal split", "prefers an equal split to a lead"),
)
CRRA = Scale(
    "crra",
    np.arange(-10, 16) / 10,
    0,
    (-0.15, 0.15),
    ("risk-seeking", "risk-neutral", "risk-averse"),
)
LAMBDA = Scale(
    "lambda",
    np.r_[0.5, 0.65, 0.8:1.45:0.1, 1.55:2.4:0.15, 2.5, 2.75, 3, 3.3, 3.7, 4.2, 5],
    1,
    (1.15,),
    ("not loss-averse", "loss-averse"),
)
Utility = Callable[[Prospects], Floats]
"""By the first trait, the second and the option, in units of the stakes."""


def inequity(choices: Choices) -> Evidence | None:
    # With rounds to come, a choice may be meant to teach the partner.
    players = np.array([look.form.players for look, _ in choices.infosets])[choices.placed.infoset]
    rows = choices.at(divides, (choices.placed.horizon == 0) | (players == 1))
    return _evidence(choices, rows, (ALPHA, BETA), _fehr_schmidt)


def risk(choices: Choices) -> Evidence | None:
    return _evidence(choices, choices.at(_gambles), (CRRA, LAMBDA), _prospect_value)


def divides(look: Lookahead, infoset: InfoSet) -> bool:
    """Whether others are paid, and the best option is so whatever they do."""
    if infoset.point.stage.aimed or look.form.players + look.game.bystanders == 1:
        return False
    if look.infosets.needs_no_belief(infoset):
        return True
    if infoset.point.stage is not look.form.moving[-1]:
        return False
    seen = look.cases(infoset, RANDOM)[0]
    for alpha, beta in ((0, 0), (0.5, 0.25), (4.5, 0), (0, 0.98), (4.5, 0.98)):
        cases = (seen.own - alpha * seen.behind - beta * seen.ahead).reshape(len(seen.grid), -1)
        if not (cases >= cases.max(axis=0) - 1e-9).all(axis=1).any():
            return False
    return True


def _gambles(look: Lookahead, infoset: InfoSet) -> bool:
    """Whether a lone player's last move is among known chances, paid at once, with some gain."""
    rules = (stage.rule for stage in look.form.stages)
    unknown = any(isinstance(rule, Chance) and not rule.known for rule in rules)
    if (
        unknown
        or look.form.players + look.game.bystanders > 1
        or not look.infosets.decisive(infoset)
    ):
        return False
    seen = look.prospects(infoset, RANDOM, RANDOM)
    return bool(seen.own.max() > 0 and not seen.delay.any())


def _fehr_schmidt(seen: Prospects) -> Floats:
    own, behind, ahead = (seen.mean(x) / seen.stakes for x in (seen.own, seen.behind, seen.ahead))
    return np.asarray(own - ALPHA.grid[:, None, None] * behind - BETA.grid[:, None] * ahead)


def _prospect_value(seen: Prospects) -> Floats:
    """Among gains it is the certainty equivalent, so that noise means the same at every r."""
    gains, losses = (np.maximum(sign * seen.own / seen.top, 0) for sign in (1, -1))
    worth = []
    for r in CRRA.grid:
        # From r = 1 on, a payoff of nothing would be infinitely bad.
        power = (1 - r or 1e-4) if seen.own.min() > 0 else max(1 - r, 0.05)
        value = seen.mean(gains**power)
        if losses.any():
            worth.append(value - LAMBDA.grid[:, None] * seen.mean(losses**power))
        else:
            worth.append(np.tile(value ** (1 / power), (len(LAMBDA.grid), 1)))
    return np.asarray(np.array(worth) * seen.top / seen.stakes)


def _evidence(
    choices: Choices, rows: Ints, scales: tuple[Scale, Scale], utility: Utility
) -> Evidence | None:
    first, second = scales

    def model(number: int) -> tuple[Floats, Floats]:
        look, infoset = choices.infosets[number]
        worth = utility(look.prospects(infoset, RANDOM, RANDOM))
        best = best_options(worth[:, second.origin]), best_options(worth[first.origin])
        apart = [separation(b, b[s.origin]).max() for b, s in zip(best, scales, strict=True)]
        if on_scale(infoset):
            weights = near(best_options(worth), infoset, MISSES)
        else:
            gaps = (worth - worth.max(axis=2, keepdims=True))[:, :, None] * PRECISIONS[:, None]
            weights = np.exp(np.maximum(gaps, -40))
        return lapsing(weights).reshape(-1, len(infoset.options)), np.array(apart)

    if not len(rows):
        return None
    who, pattern, logs, shown = choices.weigh(
        rows, choices.placed.infoset[rows], model, MISSES < 0.05
    )
    grid = logs.reshape(len(logs), len(first.grid), len(second.grid), -1)
    grid[~shown[:, 0]] = grid[~shown[:, 0]][:, [first.origin]]
    grid[~shown[:, 1]] = grid[~shown[:, 1]][:, :, [second.origin]]
    values = (x.ravel() for x in np.meshgrid(first.grid, second.grid, PRECISIONS, indexing="ij"))
    traits = tuple(
        Trait(scale.name, own.round(6), scale.types, np.searchsorted(scale.cuts, own), could)
        for scale, own, could in zip(scales, values, shown.T, strict=False)
    )
    return Evidence(who, pattern, logs, np.full(logs.shape[1], 1 / logs.shape[1]), traits)
