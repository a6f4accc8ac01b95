"""What must hold for any minds, so these are drawn from the prior."""

import json

import numpy as np
import polars as pl
import pytest

from likeus.core.decisions import Decisions
from likeus.core.minds import MindModel
from likeus.core.registry import registry
from likeus.domains.games.minds.model import GAME_MINDS
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import StandIn
from likeus.files.study import Study
from likeus.minds.mixture import Mixture
from likeus.proxies.population.proxy import Population

MIXTURE = Mixture.before_data(GAME_MINDS, 8)
ROW = np.array([[7, 0, 3], [5, 4, 1], [2, 9, 6]])
COLUMN = np.array([[7, 8, 0], [1, 4, 6], [3, 2, 5]])
REPEATED = {
    "prisoners-dilemma": {"continuation": 0.6, "episodes": 2},
    "trust": {"stakes": 5, "rounds": 3},
    "alternating-offers": {"stakes": 6, "rounds": 3},
    "public-goods": {"stakes": 4, "group_size": 3, "punishment": 3, "rounds": 3},
    "first-price-auction": {"high": 5, "rounds": 3, "matching": "stranger", "groups": 2},
}
each_game = pytest.mark.parametrize("name", REPEATED)


def simulation(name, people=6):
    population = Population(shipped=False)
    population.mixtures["games"] = MIXTURE
    study = Study.of(registry().tasks[name](**REPEATED[name]))
    return Simulation(study, StandIn("human", population), people)


def twin(rows):
    return simulation("trust").proxy.predict(Decisions.of(rows))["probs"].to_list()


def in_matrix(row, column):
    seen = {"seen_row": json.dumps(row.tolist()), "seen_column": json.dumps(column.tolist())}
    rows = [{"person": role, "task": "matrix", "role": role} | seen for role in ("row", "column")]
    return np.array(twin(pl.DataFrame(rows)))


@pytest.mark.slow
@pytest.mark.parametrize("unit", [0.01, 1000])
def test_the_unit_of_payoffs_does_not_matter(unit):
    plain = in_matrix(ROW, COLUMN)
    assert np.ptp(plain) > 0.1
    np.testing.assert_allclose(in_matrix(unit * ROW, unit * COLUMN), plain, atol=1e-5)


def test_the_order_of_moves_does_not_matter():
    rows, columns, plain = [2, 0, 1], [1, 0, 2], in_matrix(ROW, COLUMN)
    found = in_matrix(ROW[rows][:, columns], COLUMN[rows][:, columns])
    np.testing.assert_allclose(found, [plain[0, rows], plain[1, columns]], atol=1e-5)


def test_the_side_of_the_table_does_not_matter():
    np.testing.assert_allclose(in_matrix(COLUMN.T, ROW.T)[::-1], in_matrix(ROW, COLUMN), atol=1e-5)


@pytest.mark.slow
@each_game
def test_a_prediction_sees_neither_its_own_row_nor_later_ones(name):
    rows = simulation(name).run()
    own = rows.filter(person=rows["person"][0])
    whole = twin(rows)[: own.height]
    hidden = [column for column in own.columns if column.startswith(("choice", "outcome_"))]
    for place in range(own.height):
        asked = pl.concat([own.head(place), own[place].drop(hidden)], how="diagonal")
        np.testing.assert_allclose(twin(asked)[-1], whole[place], atol=1e-5)


@pytest.mark.slow
@each_game
def test_the_chances_in_play_are_those_from_the_table(name, monkeypatch):
    remembering, gaps = type(GAME_MINDS).actor, []

    def both(model, people):
        in_play, rereading = (actor(model, people) for actor in (remembering, MindModel.actor))

        def act(situations, minds, mind_of_row):
            chances = in_play(situations, minds, mind_of_row)
            gaps.append(np.abs(chances - rereading(situations, minds, mind_of_row)).max())
            return chances

        return act

    monkeypatch.setattr(type(GAME_MINDS), "actor", both)
    simulation(name).run()
    assert len(gaps) >= 3
    assert max(gaps) < 1e-5


@pytest.mark.slow
@each_game
def test_the_size_of_a_batch_does_not_change_the_rows(name):
    whole = simulation(name, 12).run()
    assert simulation(name, 12).run(batch_people=4).select(whole.columns).equals(whole)


@pytest.mark.slow
@each_game
def test_the_likelihood_is_the_product_of_a_minds_chances(name):
    decisions = Decisions.of(simulation(name).run())
    logs = np.zeros((6, 2))
    for positions, situations in decisions.situations():
        for mind in range(2):
            chances = GAME_MINDS.act(situations, MIXTURE.minds, np.full(len(positions), mind))
            given = chances[np.arange(len(positions)), decisions.answers[positions]]
            np.add.at(logs[:, mind], decisions.who[positions], np.log(given))
    found = MIXTURE.likelihood(decisions.past.history, np.arange(6))[:, :2]
    np.testing.assert_allclose(found, logs, rtol=1e-4, atol=1e-4)
