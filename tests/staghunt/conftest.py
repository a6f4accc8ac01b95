import numpy as np
import pytest

from likeus.core.seeding import keyed
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.engine.play.match import Match


@pytest.fixture
def game():
    """One game from a layout, and a function that plays a round and gives its outcomes."""

    def start(**parameters):
        match = Match(GridStagHunt(**parameters), keyed(0))

        def play(*moves):
            sets = [match.option_sets[code] for code in match.option_set]
            chosen = [options.index(move) for options, move in zip(sets, moves, strict=True)]
            match.answer(np.arange(len(moves)), np.array(chosen))
            return match.advance().outcomes

        return match, play

    return start
