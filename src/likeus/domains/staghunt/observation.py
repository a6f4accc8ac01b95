"""A view as the numbers that a learning agent gets, each from -1 to 1.

In order: the hunter's row and column, the share of the game that is left; for each other hunter,
stag and hare (hares nearest first) how far down, how far right and how many steps away it is; the
partner's steps to the first stag; both hunters' last moves as down and right; and the summary in
`perception`. A gap of x cells is x / (1 + |x|). Steps are -1 for what is not in sight.
"""

import numpy as np

from likeus.domains.staghunt.perception import AVERAGES, Singles, View, partner_in
from likeus.domains.staghunt.physics import kernel
from likeus.domains.staghunt.world import SHIFTS, Ground, Rules

_WIDEST = 20
_GAPS = np.arange(-_WIDEST, _WIDEST**2 + 1)
_SQUASHED = (_GAPS / (1 + abs(_GAPS))).astype(np.float32)
_SHIFTS = np.array(SHIFTS, dtype=np.float32)
_FAR = 1 << 10


def observation_size(rules: Rules) -> int:
    return 3 * rules.pieces + 5 + AVERAGES


def observe(rules: Rules, ground: Ground, view: View) -> Singles:
    numbers = np.empty((len(view.scenes), observation_size(rules)), dtype=np.float32)
    _observe(rules, ground, view, numbers)
    return numbers


@kernel
def _observe(rules: Rules, ground: Ground, view: View, numbers: Singles) -> None:
    pieces, first_hare = view.scenes.shape[1], rules.hunters + rules.stags
    across, each_round = np.float32(2 / (rules.size - 1)), np.float32(1 / rules.rounds)
    for game in range(len(numbers)):
        scene, out = view.scenes[game], numbers[game]
        here = max(scene[0], 0)
        row, col, steps = ground.row[here], ground.col[here], ground.steps[here]
        out[0], out[1] = min(row * across - 1, 1), min(col * across - 1, 1)
        out[2] = min(max(rules.rounds + 1 - view.rounds[game], 0) * each_round, 1)
        for piece in range(1, pieces):
            cell, place = scene[piece], piece
            if piece >= first_hare:
                place = first_hare
                mine = (steps[cell] if cell >= 0 else _FAR) * pieces + piece
                for other in range(first_hare, pieces):
                    there = scene[other]
                    place += (steps[there] if there >= 0 else _FAR) * pieces + other < mine
            if cell >= 0:
                out[3 * place] = _SQUASHED[_WIDEST + ground.row[cell] - row]
                out[3 * place + 1] = _SQUASHED[_WIDEST + ground.col[cell] - col]
                out[3 * place + 2] = _SQUASHED[_WIDEST + steps[cell]]
            else:
                out[3 * place], out[3 * place + 1], out[3 * place + 2] = 0, 0, -1
        partner, stag, rest = (
            partner_in(rules, ground, view.scenes, game),
            scene[rules.hunters],
            3 * pieces,
        )
        out[rest] = -1
        if partner >= 0 and stag >= 0:
            out[rest] = _SQUASHED[_WIDEST + ground.steps[scene[partner], stag]]
        for hunter in range(2):
            out[rest + 1 + 2 * hunter] = _SHIFTS[view.moves[game, hunter], 0]
            out[rest + 2 + 2 * hunter] = _SHIFTS[view.moves[game, hunter], 1]
        for place in range(AVERAGES):
            out[rest + 5 + place] = view.averages[game, place]
