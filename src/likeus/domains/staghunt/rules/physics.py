"""How pieces are placed, move and are caught, compiled for batches of games.

Each game draws from its own stream, which starts afresh from the game's key at every round.
"""

import numpy as np
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.compiled import inlined, kernel, key_at, mix, unit
from likeus.domains.staghunt.rules.world import (
    HARE,
    NOTHING,
    NOWHERE,
    STAG,
    STAY,
    Cells,
    Ground,
    Rules,
)

Small = NDArray[np.int8]


@inlined
def sure(index: int) -> int:
    """A cell or move that is known not to be negative. Indexing by it skips the check for that."""
    return index & 0x7FFF


@inlined
def pieces_in(rules: Rules) -> int:
    return rules.hunters + rules.stags + rules.hares


@inlined
def is_pair(rules: Rules, hares: int) -> bool:
    """Whether two hunters who see everything hunt one stag and these hares, as in a preset."""
    counted = rules.hunters == 2 and rules.stags == 1 and rules.hares == hares
    return counted and rules.sight >= 2 * rules.size - 2


@inlined
def as_pair(rules: Rules, hares: int) -> Rules:
    """The same rules with those numbers as constants, so that loops over them compile away."""
    return Rules(
        size=rules.size,
        hunters=int(np.int64(2)),
        stags=int(np.int64(1)),
        hares=int(np.int64(hares)),
        rounds=rules.rounds,
        sight=2 * rules.size - 2,
        respawn=rules.respawn,
        must_move=rules.must_move,
        stag_reward=rules.stag_reward,
        hare_reward=rules.hare_reward,
        stag_approach=rules.stag_approach,
        stag_roam=rules.stag_roam,
        hare_roam=rules.hare_roam,
    )


@inlined
def any_move(ground: Ground, cell: int, draw: float) -> int:
    return sure(ground.choices[cell, 1 + sure(int(draw * ground.choices[cell, 0]))])


@inlined
def nearest(table: Cells, cell: int, cells: Cells, game: int, first: int, stop: int) -> int:
    """Which of some pieces is nearest by `table`, the first on a tie; -1 if none is there."""
    found, least = -1, 1 << 20
    for piece in range(first, stop):
        there = cells[game, piece]
        distance = table[cell, max(there, 0)] if there >= 0 else 1 << 20
        found = piece if distance < least else found
        least = min(least, distance)
    return found


@inlined
def _free_cell(ground: Ground, cells: Cells, game: int, luck: np.uint64) -> tuple[int, np.uint64]:
    while True:
        luck = mix(luck)
        cell = ground.open[sure(int(unit(luck) * len(ground.open)))]
        taken = False
        for piece in range(cells.shape[1]):
            taken |= cells[game, piece] == cell
        if not taken:
            return cell, luck


@kernel
def place(ground: Ground, layout: Cells, keys: Keys, games: Ints, cells: Cells) -> None:
    """Set up some games: pieces where the layout says, and the rest on random free cells."""
    for game in games:
        luck = key_at(keys[game], 0)
        for piece in range(len(layout)):
            cells[game, piece] = layout[piece]
        for piece in range(len(layout)):
            if layout[piece] < 0:
                cells[game, piece], luck = _free_cell(ground, cells, game, luck)


@inlined
def _move_prey(rules: Rules, ground: Ground, cells: Cells, game: int, luck: np.uint64) -> np.uint64:
    first_hare = rules.hunters + rules.stags
    for piece in range(rules.hunters, pieces_in(rules) if rules.hare_roam > 0 else first_hare):
        cell = cells[game, piece]
        if cell < 0:
            continue
        approach = rules.stag_approach if piece < first_hare else 0.0
        roam = rules.stag_roam if piece < first_hare else rules.hare_roam
        first = mix(luck)
        luck = mix(first)
        wander = any_move(ground, cell, unit(luck))
        hunter = cells[game, max(nearest(ground.squared, cell, cells, game, 0, rules.hunters), 0)]
        # Sums take the place of branches, which chance would make unforeseeable.
        mood = unit(first)
        chases, strays = (mood < approach) & (hunter != cell), mood < approach + roam
        move = STAY + strays * (wander - STAY)
        move += chases * (ground.toward[cell, max(hunter, 0)] - move)
        cells[game, piece] = ground.leads[cell, sure(move)]
    return luck


@inlined
def _catch(
    rules: Rules, ground: Ground, cells: Cells, caught: Small, game: int, luck: np.uint64
) -> None:
    first_hare = rules.hunters + rules.stags
    taken = 0
    for piece in range(rules.hunters, pieces_in(rules)):
        cell, present = cells[game, piece], 0
        for hunter in range(rules.hunters):
            present += cells[game, hunter] == cell
        if cell >= 0 and present >= (2 if piece < first_hare else 1):
            taken |= 1 << piece
            for hunter in range(rules.hunters):
                if cells[game, hunter] == cell:
                    caught[game, hunter] |= STAG if piece < first_hare else HARE
    if not taken:
        return
    for piece in range(pieces_in(rules)):
        if piece < rules.hunters:
            if caught[game, piece] != NOTHING and not rules.respawn:
                cells[game, piece] = NOWHERE
        elif taken >> piece & 1 and rules.respawn:
            cells[game, piece], luck = _free_cell(ground, cells, game, luck)
        elif taken >> piece & 1:
            cells[game, piece] = NOWHERE


@inlined
def _advance(
    rules: Rules,
    ground: Ground,
    keys: Keys,
    rounds: Ints,
    moves: Small,
    cells: Cells,
    caught: Small,
    rewards: Floats,
) -> None:
    for game in range(len(cells)):
        luck = _move_prey(rules, ground, cells, game, key_at(keys[game], rounds[game]))
        for hunter in range(rules.hunters):
            cell, move = cells[game, hunter], sure(moves[game, hunter])
            end = ground.leads[max(cell, 0), move]
            made = (cell >= 0) & (end >= 0)
            cells[game, hunter] = cell + made * (end - cell)
            moves[game, hunter] = STAY + made * (move - STAY)
            caught[game, hunter] = NOTHING
        _catch(rules, ground, cells, caught, game, luck)
        for hunter in range(rules.hunters):
            hare, stag = caught[game, hunter] & 1, caught[game, hunter] >> 1
            rewards[game, hunter] = hare * rules.hare_reward + stag * rules.stag_reward
        rounds[game] += 1


@kernel
def advance(
    rules: Rules,
    ground: Ground,
    keys: Keys,
    rounds: Ints,
    moves: Small,
    cells: Cells,
    caught: Small,
    rewards: Floats,
) -> None:
    """Play one round of every game. Everything moves at once, and a blocked move stays put.

    `moves` is left holding the moves as they were made. `caught` gets HARE, STAG or their sum.
    """
    if is_pair(rules, 3):
        _advance(as_pair(rules, 3), ground, keys, rounds, moves, cells, caught, rewards)
    elif is_pair(rules, 2):
        _advance(as_pair(rules, 2), ground, keys, rounds, moves, cells, caught, rewards)
    else:
        _advance(rules, ground, keys, rounds, moves, cells, caught, rewards)
