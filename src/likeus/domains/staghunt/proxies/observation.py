"""A view as the numbers that a learning agent gets, each from -1 to 1.

In order: the hunter's row and column, the share of the game that is left; for each other hunter,
stag and hare (hares nearest first) how far down, how far right and how many steps away it is; the
partner's steps to the first stag; both hunters' last moves as down and right; and the summary in
`perception`. A gap of x cells is x / (1 + |x|). Steps are -1 for what is not in sight.
"""

import numpy as np

from likeus.core.compiled import inlined, kernel
from likeus.domains.staghunt.minds.perception import AVERAGES, Singles, View, partner_in
from likeus.domains.staghunt.rules.physics import as_pair, is_pair, pieces_in
from likeus.domains.staghunt.rules.world import SHIFTS, Ground, Rules

_SHIFTS = np.array(SHIFTS, dtype=np.float32)


def observation_size(rules: Rules) -> int:
    return 3 * rules.pieces + 5 + AVERAGES


def observation_names(rules: Rules) -> list[str]:
    kinds = {"other": rules.hunters - 1, "stag": rules.stags, "hare": rules.hares}
    pieces = [f"{kind}{number + 1}" for kind, count in kinds.items() for number in range(count)]
    return [
        *("row", "col", "rounds_left"),
        *(f"{piece}_{way}" for piece in pieces for way in ("down", "right", "steps")),
        "partner_steps_to_stag",
        *(f"{who}_moved_{way}" for who in ("own", "partner") for way in ("down", "right")),
        *("partner_hunts", "partner_forages", "partner_leaning"),
        *("own_leaning", "own_aim", "recent_stags"),
    ]


def observe(rules: Rules, ground: Ground, view: View) -> Singles:
    numbers = np.empty((len(view.scenes), observation_size(rules)), dtype=np.float32)
    _observe(rules, ground, view, numbers)
    return numbers


@kernel
def _observe(rules: Rules, ground: Ground, view: View, numbers: Singles) -> None:
    if is_pair(rules, 3):
        _write(as_pair(rules, 3), ground, view, numbers)
    elif is_pair(rules, 2):
        _write(as_pair(rules, 2), ground, view, numbers)
    else:
        _write(rules, ground, view, numbers)


@inlined
def _write(rules: Rules, ground: Ground, view: View, numbers: Singles) -> None:
    # Unsigned indices spare the check for negative ones, which is a large part of the work.
    at = np.uint64
    pieces, first_hare, nowhere = (
        at(pieces_in(rules)),
        at(rules.hunters + rules.stags),
        at(len(ground.row)),
    )
    across, each_round = 2 / (rules.size - 1), 1 / rules.rounds
    for game in range(len(numbers)):
        scene, out = view.scenes[game], numbers[game]
        here = at(max(scene[0], 0))
        gaps = ground.gaps[here]
        out[0], out[1] = ground.row[here] * across - 1, ground.col[here] * across - 1
        out[2] = max(rules.rounds + 1 - view.rounds[game], 0) * each_round
        for piece in range(at(1), pieces):
            gap, place = gaps[min(at(np.int64(scene[piece])), nowhere)], at(piece)
            if piece >= first_hare:
                place, mine = first_hare, gap[3]
                for other in range(first_hare, pieces):
                    theirs = gaps[min(at(np.int64(scene[other])), nowhere), 3]
                    place += at((theirs < mine) | (theirs == mine) & (other < piece))
            slot = at(3) * place
            out[slot], out[slot + at(1)], out[slot + at(2)] = gap[0], gap[1], gap[2]
        rest, partner = out[at(3) * pieces :], partner_in(rules, ground, view.scenes, game)
        rest[0] = ground.gaps[scene[partner], scene[rules.hunters], 2] if partner >= 0 else -1
        for hunter in range(2):
            move = at(view.moves[game, hunter])
            rest[1 + 2 * hunter], rest[2 + 2 * hunter] = _SHIFTS[move, 0], _SHIFTS[move, 1]
        for average in range(AVERAGES):
            rest[5 + average] = view.averages[game, average]
