"""What a hunter has seen so far, whatever its mind: the scene, the one before, and a summary.

The summary includes a belief about the partner's goal, by Bayes' rule over its moves: it hunts the
stag, takes hares or wanders, and may change its mind at any step.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from likeus.core.arrays import Bools, Ints
from likeus.core.compiled import inlined, kernel
from likeus.domains.staghunt.rules.physics import Small, as_pair, is_pair, nearest, pieces_in, sure
from likeus.domains.staghunt.rules.world import NOWHERE, STAG, STAY, Cells, Ground, Rules

Singles = NDArray[np.float32]
PARTNER_HUNTS, PARTNER_FORAGES, PARTNER_LEANING, OWN_LEANING, OWN_AIM, RECENT_STAGS = range(6)
AVERAGES = 6
"""Two beliefs; how much more each hunter has stepped toward the stag than toward a hare; how
often the hunter has stepped toward either; and its recent catches of stags."""
SWITCHING = 0.03
RECENCY = 0.1
_ON_PURPOSE, _BY_CHANCE = 0.9, 0.45
"""How often a step nears a prey that is the goal, and one that is not."""
_EVIDENCE = np.array([(1 - _ON_PURPOSE) / (1 - _BY_CHANCE), _ON_PURPOSE / _BY_CHANCE])


class View(NamedTuple):
    """One row for each hunter who is about to move."""

    scenes: Cells
    before: Cells
    """The last scene; all NOWHERE at the start of a game."""
    averages: Singles
    waited: Singles
    """How much of late the hunter has been at or beside a stag, since it last caught one."""
    moves: Small
    """The hunter's last move and its partner's."""
    rounds: Ints
    may_stay: Bools

    @classmethod
    def blank(cls, rules: Rules, size: int) -> Self:
        return cls(
            np.full((size, rules.pieces), NOWHERE, dtype=np.int16),
            np.full((size, rules.pieces), NOWHERE, dtype=np.int16),
            np.zeros((size, AVERAGES), dtype=np.float32),
            np.zeros(size, dtype=np.float32),
            np.full((size, 2), STAY, dtype=np.int8),
            np.ones(size, dtype=np.int64),
            np.ones(size, dtype=np.bool_),
        )

    def take(self, rows: Ints) -> "View":
        return View(*(part[rows] for part in self))  # type: ignore[arg-type]


@inlined
def partner_in(rules: Rules, ground: Ground, scenes: Cells, row: int) -> int:
    """The other hunter who is best placed to help with the first stag; -1 if none is in sight."""
    if rules.hunters == 2:
        return 1 if scenes[row, 1] >= 0 else -1
    stag = scenes[row, rules.hunters]
    return nearest(
        ground.steps, stag if stag >= 0 else scenes[row, 0], scenes, row, 1, rules.hunters
    )


@inlined
def _neared(ground: Ground, view: View, row: int, hunter: int, first: int, stop: int) -> int:
    """Whether a hunter's last step took it nearer to the nearest of some prey, or kept it there."""
    then, here = sure(view.before[row, hunter]), sure(view.scenes[row, hunter])
    was = now = 1 << 20
    for piece in range(first, stop):
        cell = view.before[row, piece]
        if cell >= 0:
            was, now = min(was, ground.steps[then, cell]), min(now, ground.steps[here, cell])
    return int((now < was) | (was == 0) & (now == 0))


@inlined
def _forget(view: View, row: int) -> None:
    for piece in range(view.before.shape[1]):
        view.before[row, piece] = NOWHERE
    for place in range(AVERAGES):
        view.averages[row, place] = 1 / 3 if place <= PARTNER_FORAGES else 0
    view.moves[row, 0] = view.moves[row, 1] = STAY
    view.waited[row] = 0


@inlined
def _notice(rules: Rules, ground: Ground, view: View, row: int, move: int, caught: int) -> None:
    """Bring a row's summary up to date, from its two scenes."""
    averages, first_hare, pieces = view.averages, rules.hunters + rules.stags, pieces_in(rules)
    view.moves[row, 0], view.moves[row, 1] = move, STAY
    averages[row, RECENT_STAGS] += RECENCY * (caught // STAG - averages[row, RECENT_STAGS])
    if view.scenes[row, 0] < 0:
        return
    beside = False
    for piece in range(rules.hunters, first_hare):
        stag = view.scenes[row, piece]
        beside |= (stag >= 0) & (ground.steps[sure(view.scenes[row, 0]), max(stag, 0)] <= 1)
    waited = view.waited[row] + RECENCY * (int(beside) - view.waited[row])
    view.waited[row] = waited * (caught < STAG)
    to_stag = _neared(ground, view, row, 0, rules.hunters, first_hare)
    to_hare = _neared(ground, view, row, 0, first_hare, pieces)
    averages[row, OWN_LEANING] += RECENCY * (to_stag - to_hare - averages[row, OWN_LEANING])
    averages[row, OWN_AIM] += RECENCY * ((to_stag | to_hare) - averages[row, OWN_AIM])
    partner = partner_in(rules, ground, view.before, row)
    if partner < 0 or view.scenes[row, partner] < 0:
        return
    view.moves[row, 1] = ground.toward[
        sure(view.before[row, partner]), sure(view.scenes[row, partner])
    ]
    to_stag = _neared(ground, view, row, partner, rules.hunters, first_hare)
    to_hare = _neared(ground, view, row, partner, first_hare, pieces)
    averages[row, PARTNER_LEANING] += RECENCY * (to_stag - to_hare - averages[row, PARTNER_LEANING])
    hunts, forages = averages[row, PARTNER_HUNTS], averages[row, PARTNER_FORAGES]
    wanders = 1 - hunts - forages
    hunts, forages = hunts * _EVIDENCE[sure(to_stag)], forages * _EVIDENCE[sure(to_hare)]
    scale = (1 - SWITCHING) / (hunts + forages + wanders)
    averages[row, PARTNER_HUNTS] = hunts * scale + SWITCHING / 3
    averages[row, PARTNER_FORAGES] = forages * scale + SWITCHING / 3


@inlined
def _look(
    rules: Rules,
    ground: Ground,
    seat: int,
    games: Ints,
    cells: Cells,
    rounds: Ints,
    moves: Small,
    caught: Small,
    view: View,
) -> None:
    for place in range(len(games)):
        game = max(games[place], 0)
        here = cells[game, seat]
        for piece in range(pieces_in(rules)):
            cell = cells[game, sure(piece - (piece <= seat) if piece else seat)]
            if rules.sight < 2 * rules.size - 2:
                rows_apart = abs(ground.row[max(cell, 0)] - ground.row[max(here, 0)])
                apart = rows_apart + abs(ground.col[max(cell, 0)] - ground.col[max(here, 0)])
                cell = cell if apart <= rules.sight else NOWHERE
            view.before[game, piece] = view.scenes[game, piece]
            view.scenes[game, piece] = cell if here >= 0 else NOWHERE
        view.rounds[game] = rounds[game]
        view.may_stay[game] = seat > 0 or not rules.must_move
        if rounds[game] == 1:
            _forget(view, game)
        else:
            _notice(rules, ground, view, game, moves[game, seat], caught[game, seat])


@kernel
def look(
    rules: Rules,
    ground: Ground,
    seat: int,
    games: Ints,
    cells: Cells,
    rounds: Ints,
    moves: Small,
    caught: Small,
    view: View,
) -> None:
    """Update one seat's view of some games, once for each round."""
    if is_pair(rules, 3):
        _look(as_pair(rules, 3), ground, sure(seat), games, cells, rounds, moves, caught, view)
    elif is_pair(rules, 2):
        _look(as_pair(rules, 2), ground, sure(seat), games, cells, rounds, moves, caught, view)
    else:
        _look(rules, ground, seat, games, cells, rounds, moves, caught, view)


@kernel
def recollect(
    rules: Rules, ground: Ground, view: View, previous: Ints, moves: Small, caught: Small
) -> None:
    """Fill in a view from its scenes. `previous` is the earlier row of the same game, or -1."""
    for row in range(len(previous)):
        earlier = previous[row]
        if earlier < 0:
            _forget(view, row)
            continue
        for piece in range(view.scenes.shape[1]):
            view.before[row, piece] = view.scenes[earlier, piece]
        for place in range(AVERAGES):
            view.averages[row, place] = view.averages[earlier, place]
        view.waited[row] = view.waited[earlier]
        _notice(rules, ground, view, row, moves[earlier], caught[earlier])
