"""Hunters that follow a fixed rule.

`follow_stag`, `closest` and `random` are the partners in the human data. The first two step toward
the nearest stag or hare by straight-line distance, and move at random once they are on it.
`nearer_prey` is ours: it walks to the nearest prey, the stag on a tie, and waits there.
"""

from likeus.core.arrays import Ints, Keys
from likeus.core.compiled import inlined, kernel, key_at, unit
from likeus.domains.staghunt.rules.physics import Small, any_move
from likeus.domains.staghunt.rules.world import SCRIPTS, Cells, Ground, Rules

AT_RANDOM = -1
_FOLLOW_STAG, _CLOSEST, _NEARER_PREY = map(SCRIPTS.index, ("follow_stag", "closest", "nearer_prey"))


@inlined
def _intended(rules: Rules, ground: Ground, script: int, seat: int, cells: Cells, game: int) -> int:
    here, first_hare = max(cells[game, seat], 0), rules.hunters + rules.stags
    first, stop, table = rules.hunters, cells.shape[1], ground.squared
    if script == _FOLLOW_STAG:
        stop = first_hare
    elif script == _CLOSEST:
        first = first_hare
    elif script == _NEARER_PREY:
        table, company = ground.steps, -1
        for hunter in range(rules.hunters):
            company += _sees(rules, ground, here, cells[game, hunter])
        first = rules.hunters if company else first_hare
    else:
        return AT_RANDOM
    found, least = AT_RANDOM, 1 << 20
    for piece in range(first, stop):
        cell = cells[game, piece]
        if _sees(rules, ground, here, cell):
            found = ground.toward[here, cell] if table[here, cell] < least else found
            least = min(least, table[here, cell])
    return AT_RANDOM if least == 0 and script != _NEARER_PREY else found


@inlined
def _sees(rules: Rules, ground: Ground, here: int, there: int) -> bool:
    if there < 0 or rules.sight >= 2 * rules.size - 2:
        return there >= 0
    apart = abs(ground.row[here] - ground.row[there]) + abs(ground.col[here] - ground.col[there])
    return bool(apart <= rules.sight)


@kernel
def intend(rules: Rules, ground: Ground, script: int, scenes: Cells, moves: Ints) -> None:
    """A script's move in each scene, or AT_RANDOM."""
    for row in range(len(scenes)):
        moves[row] = _intended(rules, ground, script, 0, scenes, row)


@kernel
def follow(
    rules: Rules,
    ground: Ground,
    script: int,
    seat: int,
    cells: Cells,
    keys: Keys,
    rounds: Ints,
    moves: Small,
) -> None:
    """Make one seat's move in each game."""
    for game in range(len(cells)):
        move = _intended(rules, ground, script, seat, cells, game)
        if move == AT_RANDOM:
            draw = unit(key_at(keys[game], rounds[game] - 1))
            move = any_move(ground, max(cells[game, seat], 0), draw)
        moves[game, seat] = move
