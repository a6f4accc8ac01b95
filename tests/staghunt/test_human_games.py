import json

import numpy as np
import polars as pl
import pytest

import likeus
from likeus.core.decisions import Decisions, held_out
from likeus.core.errors import LikeusWarning
from likeus.core.seeding import keyed
from likeus.domains.staghunt.data.crowd import CROWD, STAG_HUNT_GRID, moves_only, read_log
from likeus.domains.staghunt.minds.model import GRID_MINDS
from likeus.domains.staghunt.rules.physics import advance
from likeus.domains.staghunt.rules.scripts import AT_RANDOM, intend
from likeus.domains.staghunt.rules.world import SCRIPTS
from likeus.engine.standin import StandIn

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def log(real_data):
    return read_log(STAG_HUNT_GRID)


@pytest.fixture(scope="module")
def rows(real_data):
    return STAG_HUNT_GRID.read()


def played(rules, cells, moves, seed=0):
    cells, games = cells.copy(), len(cells)
    caught, keys = np.zeros((games, 2), dtype=np.int8), keyed(seed, np.arange(games))
    rounds, moves = np.ones(games, dtype=np.int64), np.ascontiguousarray(moves, dtype=np.int8)
    advance(rules, CROWD.ground, keys, rounds, moves, cells, caught, np.zeros((games, 2)))
    return cells, caught


def test_only_moves_and_the_partner_are_kept_of_the_upstream_file():
    record = {"computerAction": 37, "humanAction": 39, "stagAction": 32, "stateCoords": [0] * 12}
    upstream = {
        "all-games": {"a": {"behavior": "random", "worker": "secret"}, "b": {"worker": "secret"}},
        "humanModel": {"a": [None, record | {"note": "secret"}]},
    }
    kept = json.loads(moves_only(json.dumps(upstream).encode()))
    assert kept == {"all-games": {"a": {"behavior": "random"}}, "humanModel": {"a": [None, record]}}


def test_the_table_has_the_published_catches(rows):
    assert (Decisions.of(rows).answers >= 0).sum() == 11_520
    games = rows.group_by("person", "condition").agg(pl.sum("outcome_stag", "outcome_hare"))
    means = games.group_by("condition").agg(
        pl.len(), pl.mean("outcome_stag").round(2), pl.mean("outcome_hare").round(1)
    )
    assert sorted(means.rows()) == [
        ("closest", 50, 0.58, 18.9),
        ("ddqn", 21, 2.48, 16.3),
        ("follow_stag", 46, 5.41, 13.2),
        ("random", 56, 0.52, 19.0),
        ("sarl ddqn", 19, 2.42, 14.5),
    ]


def test_replaying_the_logged_moves_gives_the_logged_games(log, rows):
    # The stag is given its logged move and then held still.
    cells = log.cells.copy()
    cells[:, 2] = log.reached[:, 2]
    after, caught = played(
        CROWD.rules._replace(stag_approach=0.0, stag_roam=0.0), cells, log.moves[:, :2]
    )
    assert ((caught[:, 0] >> 1) == rows["outcome_stag"].to_numpy()).all()
    assert ((caught[:, 0] & 1) != rows["outcome_hare"].to_numpy()).sum() <= 5
    going_on = np.flatnonzero(log.rounds["round"].to_numpy() < 60)
    stayed = after[going_on] == cells[going_on]
    stayed[:, :2] = True
    agrees = after[going_on] == log.cells[going_on + 1]
    assert (agrees | ~stayed).mean(axis=0).min() > 0.975
    was_moved = log.cells[going_on + 1] != cells[going_on]
    assert was_moved[~stayed].mean() > 0.975


def test_the_stag_moves_as_the_logged_one_did(log):
    def habits(ends):
        start, steps = log.cells[:, 2], CROWD.ground.steps
        nearer = [steps[ends, log.cells[:, h]] < steps[start, log.cells[:, h]] for h in (0, 1)]
        return np.mean([ends == start, abs(ends - start) == 5, *nearer], axis=1)

    ends, caught = played(CROWD.rules, log.cells, log.moves[:, :2])
    ends = np.where(caught[:, 0] >> 1, ends[:, 0], ends[:, 2])
    assert habits(ends) == pytest.approx(habits(log.reached[:, 2]), abs=0.02)


@pytest.mark.parametrize("partner", ["follow_stag", "closest"])
def test_the_scripts_make_the_logged_partners_moves(log, partner):
    met = (log.rounds["condition"] == partner).to_numpy()
    scenes = np.ascontiguousarray(log.cells[met][:, [1, 0, 2, 3, 4, 5]])
    moves = np.empty(met.sum(), dtype=np.int64)
    intend(CROWD.rules, CROWD.ground, SCRIPTS.index(partner), scenes, moves)
    assert (moves == log.moves[met, 1])[moves != AT_RANDOM].mean() > 0.98


def test_the_shipped_population_saw_the_training_people_only(rows):
    shipped, held = StandIn.load(GRID_MINDS.shipped), held_out(rows["person"])
    assert shipped.share_seen(Decisions.of(rows.filter(~held))) == pytest.approx(1)
    assert shipped.share_seen(Decisions.of(rows.filter(held))) == 0


def test_predicting_the_shipped_populations_own_people_warns(rows):
    firsts = rows.filter(~held_out(rows["person"])).unique("person", keep="first")
    with pytest.warns(LikeusWarning, match="fitted on about 100%"):
        likeus.predict(firsts, "population")
