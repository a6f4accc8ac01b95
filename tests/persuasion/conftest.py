import numpy as np
import pytest

from likeus.core.seeding import keyed
from likeus.domains.persuasion.rules.task import Persuasion
from likeus.engine.play.match import Match


@pytest.fixture
def hotels_file(tmp_path):
    """Six good hotels and six bad ones. A review's text names its hotel and its place."""
    lines = ["hotel,text,score"]
    for hotel in range(12):
        kind, scores = ("good", (7, 9, 10)) if hotel % 2 else ("bad", (3, 6, 9))
        for place, score in zip(("worst", "middle", "best"), scores, strict=True):
            lines.append(f"{hotel},{kind} {hotel} {place},{score}")
    path = tmp_path / "hotels.csv"
    path.write_text("\n".join(lines))
    return str(path)


@pytest.fixture
def play(hotels_file):
    """Play one person by `choose(row) -> 0, 1, -1 or "quit"`; gives rows with their outcomes."""

    def run(choose, **parameters):
        task = Persuasion(reviews=hotels_file, **parameters)
        match, rows = Match(task, keyed("test")), []
        while not match.finished:
            answer = choose(match.turn.row(0, named=True))
            if answer == "quit":
                task.hear(match.state, np.array([0]), match.turn.select(outcome_quit=1))
            match.answer(np.array([0]), np.array([0 if answer == "quit" else int(answer)]))
            step = match.advance()
            rows.append(step.rows.row(0, named=True) | step.outcomes.row(0, named=True))
        return rows

    return run
