"""Where a mind can pick up a past instead of living through it again."""

from typing import NamedTuple

import numpy as np

from likeus.core.arrays import Ints
from likeus.core.seeding import keyed
from likeus.domains.games.minds import moments as m


class Bookmarks(NamedTuple):
    """A bookmark is a row that holds a mind's memories and log-likelihood. -1 stands for none."""

    starts: Ints
    """Each person's first moment to be walked."""
    resumed: Ints
    """The bookmark from which each person starts."""
    left: Ints
    """The bookmark that is filled after each moment."""


def shared_beginnings(moments: Ints, bounds: Ints) -> Bookmarks:
    """Bookmarks by which a beginning which people share is walked once."""
    lengths, answered = np.diff(bounds), moments[:, m.ANSWER] >= 0

    def so_far(values: Ints) -> Ints:
        running = np.concatenate([np.zeros(1, values.dtype), np.cumsum(values)])
        return np.asarray(running[1:] - np.repeat(running[bounds[:-1]], lengths))

    lived = keyed(so_far(answered.astype(np.int64)), *(moments[:, c] for c in m.LIVED))
    past = so_far(lived.view(np.int64) * answered)
    _, first, alike = np.unique(past, return_index=True, return_inverse=True)
    first = first[alike]
    needed = np.flatnonzero((first == np.arange(len(past))) | (moments[:, m.SLOT] >= 0))
    following = np.append(needed, len(past))[np.searchsorted(needed, bounds[:-1])]
    starts = np.minimum(following, bounds[1:])
    late = starts > bounds[:-1]
    resumed, left = np.full(len(starts), -1), np.full(len(past), -1)
    marked, resumed[late] = np.unique(first[starts[late] - 1], return_inverse=True)
    left[marked] = np.arange(len(marked))
    return Bookmarks(starts, resumed, left)
