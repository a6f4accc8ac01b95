import numpy as np
import pytest

from likeus.core.seeding import keyed
from likeus.engine.play.match import Match
from likeus.files.study import build_study


def _game(name, **parameters):
    return build_study({"tasks": [{"name": str(name), **parameters}]}, "").arms[0][0].task


def _play(game, turns, seed=0):
    """Each turn lists the answers of the seats that must move. Gives rows and last outcomes."""
    match, rows = Match(game, keyed(seed)), []
    for answers in turns:
        options = [match.option_sets[code] for code in match.option_set]
        chosen = [-1 if a is None else o.index(a) for o, a in zip(options, answers, strict=True)]
        assert all(index >= 0 for index, a in zip(chosen, answers, strict=True) if a is not None)
        match.answer(np.arange(len(chosen)), np.array(chosen))
        step = match.advance()
        rows += step.rows.to_dicts()
    assert match.finished
    return rows, step.outcomes.sort("seat")


@pytest.fixture
def game():
    return _game


@pytest.fixture
def play():
    return _play
