"""The reference for "stag or hare": an exact solution of the hunt as a game of two choices.

Each hunter walks a shortest path to the stag or to a hare, and a reward loses 30% of its worth
with each step. Hunting the stag together and taking a hare each can both be equilibria. The
planner picks the one that is risk dominant (Harsanyi and Selten 1988): the one with the larger
product of what the two hunters would lose by leaving it alone. Prey is taken to stand still.
"""

import numpy as np

from likeus.core.arrays import Bools, Floats
from likeus.domains.staghunt.rules.world import Cells, Ground, Rules

DISCOUNT = 0.7
_TIE = 1e-12


def stag_margin(rules: Rules, ground: Ground, scenes: Cells) -> Floats:
    """From -1 (clearly a hare) to 1 (clearly the stag). Near 0 the choice is ambiguous."""
    return _solve(rules, ground, scenes)[0]


def targets(rules: Rules, ground: Ground, scenes: Cells) -> Bools:
    """Which of the stags and hares are best to walk to."""
    margin, stags, hares = _solve(rules, ground, scenes)
    hunts = margin[:, None] > 0
    worth = np.hstack([np.where(hunts, stags, 0), np.where(hunts, 0, hares)])
    return np.asarray((worth >= worth.max(axis=1, keepdims=True) - _TIE) & (worth > 0))


def best_moves(rules: Rules, ground: Ground, scenes: Cells) -> Floats:
    """Every first move of a shortest path to a best target, equally often."""
    here, prey = scenes[:, 0], scenes[:, rules.hunters :]
    leads = ground.leads[here]
    after = np.where(leads[:, :, None] < 0, np.inf, ground.steps[leads[:, :, None], prey[:, None]])
    best = (after == after.min(axis=1, keepdims=True)) & targets(rules, ground, scenes)[:, None]
    moves = np.where(best.any(axis=(1, 2))[:, None], best.any(axis=2), leads >= 0)
    return np.asarray(moves / moves.sum(axis=1, keepdims=True))


def _solve(rules: Rules, ground: Ground, scenes: Cells) -> tuple[Floats, Floats, Floats]:
    """The margin, and the worth to the hunter of each stag and of each hare."""
    hunters, prey = scenes[:, : rules.hunters, None], scenes[:, None, rules.hunters :]
    # A catch takes a move, even for a hunter who is already on the cell.
    walks = np.where((hunters < 0) | (prey < 0), np.inf, np.maximum(ground.steps[hunters, prey], 1))
    helper = 1 + walks[:, 1:, : rules.stags].min(axis=2).argmin(axis=1)
    mine, theirs = walks[:, 0], walks[np.arange(len(scenes)), helper]
    stags = rules.stag_reward * DISCOUNT ** np.maximum(mine, theirs)[:, : rules.stags]
    mine, theirs = mine[:, rules.stags :], theirs[:, rules.stags :]
    gains, losses, hares = [], [], []
    for own, other in ((mine, theirs), (theirs, mine)):
        worth = rules.hare_reward * DISCOUNT**own
        claimed = np.arange(rules.hares) == other.argmin(axis=1)[:, None]
        hares.append(np.where(claimed & (other < own), 0, worth))
        gains.append(np.maximum(stags.max(axis=1) - worth.max(axis=1), 0))
        losses.append(hares[-1].max(axis=1))
    together, apart = gains[0] * gains[1], losses[0] * losses[1]
    margin = np.where(together > 0, (together - apart) / np.maximum(together + apart, 1e-300), -1.0)
    return margin, stags, hares[0]
