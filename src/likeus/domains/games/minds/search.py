"""The search of a table's history for the rounds that are remembered. Play has no need of it."""

import numpy as np
from numba import njit

from likeus.core.arrays import Bools, Ints
from likeus.domains.games.minds.placing import NONE

POINT, MEETING, TIME, OPENING, OBSERVATION = range(5)
"""The columns of a log, which has a line for each of a person's answers in games."""


@njit(cache=True)
def remembered(
    log: Ints, starts: Ints, stops: Ints, point: Ints, meeting: Ints, time: Ints, most: int
) -> tuple[Ints, Bools]:
    """The latest rounds with the present partners or, failing those, first rounds with others."""
    observations = np.full((len(starts), most), NONE)
    partners = np.zeros(len(starts), dtype=np.bool_)
    for i in range(len(starts)):
        count = 0
        for row in range(stops[i] - 1, starts[i] - 1, -1):
            if point[i] == NONE or count == most:
                break
            if log[row, POINT] != point[i] or (time[i] != NONE and log[row, TIME] == time[i]):
                continue
            same = meeting[i] != NONE and log[row, MEETING] == meeting[i]
            if same and (partners[i] or not count):
                partners[i] = True
            elif partners[i]:
                break
            elif not log[row, OPENING]:
                continue
            observations[i, count] = log[row, OBSERVATION]
            count += 1
    return observations, partners
